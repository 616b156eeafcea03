"""What was learnt, as a model file that carries the background clauses which it needs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pyneuro.arrays import Array
from pyneuro.discovery.clauses.applying import Applier
from pyneuro.discovery.clauses.boosting import Weighted
from pyneuro.discovery.clauses.features import Feature
from pyneuro.discovery.clauses.knowledge import Examples
from pyneuro.discovery.clauses.literals import Atom, Body, Negation
from pyneuro.discovery.clauses.proving import is_recursive
from pyneuro.discovery.clauses.symbols import Symbols
from pyneuro.discovery.clauses.task import Task
from pyneuro.discovery.clauses.wording import Worded, worded
from pyneuro.discovery.programs import IN_PYNEURO, Key, program_header, unused_name
from pyneuro.discovery.result import Rule
from pyneuro.prolog_text import constant, term


def _called(body: Body) -> Iterator[Key]:
    for literal in body:
        if isinstance(literal, Atom):
            yield literal.predicate.key
        elif isinstance(literal, Negation):
            yield from _called(literal.body)


def _is_open(body: Body) -> bool:
    """No literal binds the head."""
    return not body or not isinstance(body[0], Atom)


def _worded(task: Task, body: Body, recursive: str, symbols: Symbols, kept: int | None = None) -> Worded:
    """For tables a head is always bound, so that the rows can be listed, as an SQL view must."""
    text = worded(body, task.target, recursive, symbols, kept)
    if task.rows and _is_open(body):
        return replace(text, goals=[term(task.rows.quoted, *text.head), *text.goals])
    return text


def _needs(task: Task, bodies: Sequence[Body]) -> tuple[list[Key], list[str], list[Key]]:
    """The inputs, the lines of the background, and the predicates that those define."""
    used = [key for body in bodies for key in _called(body) if key != task.target]
    inputs, clauses = task.needs([*used, task.rows] if task.rows and any(map(_is_open, bodies)) else used)
    return inputs, [each.text for each in clauses], [Key.of(each.key) for each in clauses if each.key]


def _counted(text: str, are_right: Array) -> Rule:
    right, cases = int(are_right.sum()), len(are_right)
    return Rule(text, right / max(cases, 1), right, cases)


def crisp_file(applier: Applier, bodies: Sequence[Body], examples: Examples) -> tuple[list[Rule], str]:
    """A clause of a recursive program is counted on the examples that would be lost without it."""
    task, target, symbols = applier.task, applier.task.target, applier.symbols
    learnt = Key(unused_name(f"learnt_{target.name}", task.names), target.arity)
    proved, recurs, rules = applier.proved(bodies, examples), any(map(is_recursive, bodies)), {}
    for body in bodies:
        others = [each for each in bodies if each is not body]
        own = proved & ~applier.proved(others, examples) if recurs else applier.proved([body], examples)
        text = _worded(task, body, target.quoted, symbols).text(target.quoted)
        rules[body] = _counted(text, examples.labels[own])
    order = sorted(rules, key=lambda body: (is_recursive(body), -rules[body].support, rules[body].text))

    inputs, background, defined = _needs(task, bodies)
    outcomes = {"labels": examples.labels.tolist(), "proved": proved.tolist()}
    lines = [
        "% A program that `pyneuro discover clauses` learnt. It is a model, and loads in plain Prolog too.",
        "",
        *program_header(target, learnt, inputs, task.declarations(inputs), taken=task.names, **outcomes),
        "",
        *[f":- table {learnt.indicator}."] * recurs,
    ]
    for body in order:
        lines.append(f"% right in {rules[body].support} of {rules[body].cases}")
        lines += _worded(task, body, learnt.quoted, symbols).lines(learnt.quoted)
    if background:  # plain Prolog may have loaded it already
        first = next((key for key in defined if key not in inputs and not key.is_built_in), None)
        guard = [f":- if(({IN_PYNEURO} ; \\+ current_predicate({first.indicator})))."] if first else []
        lines += ["", "% From the background.", *guard, *background, *[":- endif."] * bool(guard)]
    return [rules[body] for body in order], "\n".join(lines) + "\n"


class WeightedFile:
    def __init__(self, applier: Applier, weighted: Weighted, examples: Examples) -> None:
        self._task, self._symbols, self._features = applier.task, applier.symbols, weighted.features
        self.labels, self.penalty = examples.labels, weighted.penalty
        self._spreads, self._cases = [], []
        for feature in self._features:
            values = applier.values(feature, examples)
            holds = applier.proved([feature.body], examples) if feature.kind == "mean" else values > 0
            higher = holds & (values > np.median(values[holds])) if holds.any() else holds
            self._spreads.append(values.std())
            self._cases.append(higher if higher.any() else holds)
        prefix, numbers = unused_name("w", self._task.names), range(1, len(self._features) + 1)
        self.names = [unused_name("bias", self._task.names), *(f"{prefix}({k})" for k in numbers)]

    def _lines(self, feature: Feature, weight: str) -> list[str]:
        target, averaged = self._task.target, feature.variable if feature.kind == "mean" else None
        text = _worded(self._task, feature.body, "", self._symbols, averaged)
        value = f"{weight} * log(1 + sum(1))" if feature.kind == "count" else weight
        if averaged is not None:
            shift = f"{'-' if feature.centre >= 0 else '+'} {constant(abs(feature.centre))}"
            value = f"{weight} * (mean({text.names[averaged]}) {shift}) / {constant(feature.scale)}"
        return text.lines(target.quoted, "<=", [value])

    def _rule(self, number: int, weight: float) -> Rule:
        """It speaks for the class of its sign where it holds, or where it is above its median."""
        text = " ".join(line.strip() for line in self._lines(self._features[number], f"{weight:.2f}"))
        return _counted(text, self.labels[self._cases[number]] == (weight > 0))

    def written(self, weights: Array) -> tuple[list[Rule], str]:
        task, (bias, *names) = self._task, self.names
        inputs, background, _ = _needs(task, [(), *(each.body for each in self._features)])
        order = np.argsort(-np.abs(weights[1:]) * self._spreads, kind="stable")
        rules = [self._rule(k, weights[k + 1]) for k in order]
        lines = [
            "% Weighted clauses that `pyneuro discover clauses` learnt, the strongest first.",
            "% Their sum is the logit.",
            "",
            ":- use_module(library(pyneuro)).",
            *task.declarations(inputs),
            f":- output({task.target.indicator}, binary).",
            "",
            f":- weight({bias}, [], [init({weights[0]:z.4f})]).",
            *_worded(task, (), "", self._symbols).lines(task.target.quoted, "<=", [bias]),
        ]
        for k, rule in zip(order, rules, strict=True):
            declaration = f":- weight({names[k]}, [], [init({weights[k + 1]:z.4f})])."
            lines += ["", f"{declaration}  % right in {rule.support} of {rule.cases}"]
            lines += self._lines(self._features[k], names[k])
        if background:
            lines += ["", "% From the background.", *background]
        return rules, "\n".join(lines) + "\n"
