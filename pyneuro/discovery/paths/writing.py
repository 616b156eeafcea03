"""The rules and the network as a model file, and as clauses for people."""

from collections.abc import Iterator, Mapping
from importlib.resources import files
from string import Template

import numpy as np
from torch import Tensor

from pyneuro.arrays import owners_of
from pyneuro.discovery.budget import Budget
from pyneuro.discovery.paths.combining import CANDIDATES, Network
from pyneuro.discovery.result import Rule
from pyneuro.grounding.path_rules.constant_rules import DOUBT
from pyneuro.grounding.path_rules.edges import NOTHING
from pyneuro.grounding.path_rules.evidence import EVIDENCE, PathRule, StepRules
from pyneuro.grounding.path_rules.wording import Wording
from pyneuro.prolog_text import INDENT, constant, filled, listed, term

_CONSTANT_RULES = 3  # listed for each step
_NO_ACCIDENT = 20  # facts that two rules both get right


def strength(rule: Rule | PathRule) -> float:
    return -rule.confidence * (rule.support if isinstance(rule, Rule) else rule.right)


def path_rules(rules: Mapping[int, StepRules], wording: Wording) -> list[Rule]:
    """Those that speak for a link. One that both directions have is listed once.

    So are paths with the same large counts, as the longer ones only take detours.
    """
    found: dict[str, Rule] = {}
    for step, own in rules.items():
        shortest: dict[object, PathRule] = {}
        for rule in sorted(own.paths, key=lambda each: len(each.path)):
            if not rule.right or rule.weight + rule.slope <= 0:
                continue
            first = shortest.setdefault((rule.right, rule.cases), rule)
            if rule.right < _NO_ACCIDENT or len(first.path) == len(rule.path):
                text = wording.rule(step, rule)
                found.setdefault(text, Rule(text, rule.confidence, rule.right, rule.cases))
    return list(found.values())


def constant_rules(rules: Mapping[int, StepRules], wording: Wording, budget: Budget) -> Iterator[Rule]:
    """The strongest of each step."""
    properties, nodes = wording.edges.properties, wording.edges.nodes
    for step, own in rules.items():
        if not budget.left:
            return
        bodies, constants, right = owners_of(own.supports.indptr), own.supports.indices, own.supports.data
        cases = properties.holders[bodies]
        strengths = right**2 / (cases + DOUBT) * (properties.rows[bodies] != (step ^ 1) * nodes + constants)
        for k in np.argsort(-strengths, kind="stable")[:_CONSTANT_RULES]:
            if strengths[k]:
                text = wording.constant_rule(step, constants[k], bodies[k])
                yield Rule(text, float(right[k] / (cases[k] + DOUBT)), int(right[k]), int(cases[k]))


def model_text(
    rules: Mapping[int, StepRules], constants: list[Rule], network: Network, wording: Wording
) -> str:
    def fact(step: int, rule: PathRule) -> str:
        body = (
            listed(map(wording.step, rule.path))
            if rule.has == NOTHING
            else term("has", wording.step(rule.has))
        )
        weights = map(constant, (rule.weight + 0.0, rule.slope + 0.0))
        return f"{term('rule', wording.step(step), body, *weights, rule.right, rule.cases)}."

    *names, last = EVIDENCE
    return Template(files(__package__).joinpath("rules.pl.in").read_text("utf-8")).substitute(
        candidates=CANDIDATES,
        size=len(EVIDENCE),
        width=len(network.bias),
        evidence="\n ".join(filled([*(f"{name}," for name in names), last])),
        evidence_again=f"\n{INDENT * 2} ".join(filled([*(f"{name}," for name in names), last], width=100)),
        direct=_numbers(network.direct),
        layer=listed([f",\n{INDENT}".join(map(_numbers, network.layer))]),
        bias=_numbers(network.bias),
        readout=_numbers(network.readout),
        constants="".join(
            f"%   {rule.text}  {rule.support} of {rule.cases}\n" for rule in sorted(constants, key=strength)
        ),
        rules="\n".join(
            fact(step, rule) for step, own in rules.items() for rule in sorted(own.rules, key=strength)
        ),
    )


def _numbers(values: Tensor) -> str:
    return listed(f"{each:z.4f}" for each in values.tolist())
