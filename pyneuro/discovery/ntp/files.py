"""Rules as Prolog text: those that the user gives, and the model file of those found."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import Template

from pyneuro.data.names import hint
from pyneuro.discovery.known import known_rules
from pyneuro.discovery.ntp.templates import SHAPES, Clause, Tally
from pyneuro.discovery.result import Discovered, Rule
from pyneuro.errors import ModelError
from pyneuro.prolog_text import atom, clause, directives, listed, term
from pyneuro.ties import ranked

_SURE = 1e-3  # how near 0 or 1 a confidence may start, for its logit to be finite


def known_clauses(text: str | None, relations: Sequence[str]) -> list[Clause]:
    shapes = {ways: shape for shape, ways in SHAPES.items()}
    advice = "a rule is p(X, Y) :- one of these: " + "; ".join(", ".join(_body(s, "qrs")) for s in SHAPES)
    known = []
    for place, head, ways, body in known_rules("paths", text, advice):
        if ways not in shapes:
            raise ModelError(f"{place}: {advice}")
        for name in (head, *body):
            if name not in relations:
                raise ModelError(f"{place}: the data has no {name}/2{hint(name, relations)}")
        if shapes[ways] == "implication" and body == (head,):
            raise ModelError(f"{place}: this rule only proves a fact from itself")
        known.append(Clause(relations.index(head), shapes[ways], tuple(map(relations.index, body))))
    return list(dict.fromkeys(known))


def _variables(shape: str) -> list[str]:
    return ["X", *"ZW"[: len(SHAPES[shape]) - 1], "Y"]


def _goal(name: str, first: str, second: str) -> str:
    return term(atom(name).removeprefix("(").removesuffix(")"), first, second)


def _body(shape: str, names: Sequence[str]) -> list[str]:
    variables = _variables(shape)
    return [
        _goal(name, *((a, b) if way == "ahead" else (b, a)))
        for name, way, a, b in zip(names, SHAPES[shape], variables, variables[1:], strict=False)
    ]


def write_rules(
    relations: Sequence[str], confidences: Mapping[Clause, float], tallies: Mapping[Clause, Tally]
) -> Discovered:
    """Each confidence becomes the first value of its rule's weight."""
    rules, blocks = [], []
    ordered = ranked(confidences, confidences.__getitem__, lambda each: each)
    for number, found in enumerate(ordered, 1):
        head, body = relations[found.head], _body(found.shape, [relations[p] for p in found.path])
        confidence = confidences[found]
        support, derived = tallies.get(found, (0, 0))
        rules.append(Rule(f"{_goal(head, 'X', 'Y')} :- {', '.join(body)}.", confidence, support, derived))
        start = min(max(confidence, _SURE), 1 - _SURE)
        conditions = [*body, term("is_set", listed(_variables(found.shape)))]
        value = f"sigmoid(odds({number}) + more * log(sum(1)))"
        lines = [
            f"% confidence {confidence:.3f}, support {support}" + (f" of {derived}" if derived else ""),
            f":- weight(odds({number}), [], [init({math.log(start / (1 - start)):.3f})]).",
            *clause(term("link", atom(head), "X", "Y"), "<=", conditions, [value]),
        ]
        blocks.append("\n".join(lines))
    text = Template(Path(__file__).with_name("rules.pl.in").read_text(encoding="utf-8")).substitute(
        inputs="\n".join(directives(*(f"input({atom(name)}/2)" for name in relations))),
        rules="\n\n".join(blocks),
        stated="\n".join(f"stated({atom(name)}, X, Y) :- {_goal(name, 'X', 'Y')}." for name in relations),
    )
    return Discovered("ntp", rules, text)
