"""Rank a proof's facts by the shares that each has a part in."""

import numpy as np
from torch import Tensor

from pyneuro.arrays import Array
from pyneuro.explain.flow import all_shares
from pyneuro.explain.links import SELECTS, SUPPLIES, linked_goals, suppliers
from pyneuro.explain.results import Influence
from pyneuro.explain.shares import Common, Leaf, RuleShares
from pyneuro.explain.trace import RuleTrace, Trace
from pyneuro.explain.values import Values
from pyneuro.ir.program import Rule
from pyneuro.ties import ranked


def ranked_facts(trace: Trace, values: Values, multiplier: Tensor) -> tuple[Influence, ...]:
    # [groundings, goals] for each rule; NaN for a grounding that the proof does not use.
    by_rule = [np.full((len(each.texts), len(each.goals)), np.nan) for each in trace.rules]
    for shares in all_shares(values, trace.graph.predicates[0], trace.graph.asked.atoms, multiplier):
        _credit(
            values.program.rules[shares.number], trace.rules[shares.number], shares, by_rule[shares.number]
        )
    totals: dict[int, float] = {}
    for traced, credits in zip(trace.rules, by_rule, strict=True):
        for row in np.flatnonzero(~np.isnan(credits[:, :1])).tolist():
            for facts, credit in zip(traced.facts[row], credits[row].tolist(), strict=True):
                for fact in facts:
                    totals[fact] = totals.get(fact, 0.0) + credit / len(facts)
    influences = [Influence(trace.facts[k].text, total, trace.facts[k].where) for k, total in totals.items()]
    largest = max(map(abs, totals.values()), default=0.0)
    return tuple(ranked(influences, lambda each: abs(each.influence), lambda each: each.fact, largest))


def _credit(rule: Rule, traced: RuleTrace, shares: RuleShares, credits: Array) -> None:
    selection = shares.selection
    credits[selection.rows] = np.nan_to_num(credits[selection.rows])

    def by_grounding(part: Leaf | Common) -> Array:
        own = part.shares.cpu().double().numpy()
        return own if part.aggregator else (own / selection.sizes)[selection.owners]

    # A fact that names a member gets full credit only for how that member differs from the mean one.
    for common in shares.common:
        for goal in suppliers(rule, traced, common.slot):
            credits[selection.rows, goal] -= (SUPPLIES - SELECTS) * by_grounding(common)
    for leaf in shares.leaves:
        each = by_grounding(leaf)
        for goal, part in linked_goals(rule, traced, leaf).items():
            credits[selection.rows, goal] += part * each
