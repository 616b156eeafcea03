"""Rank a proof's facts: each atom hands its multiplier down once, summed over all the paths to it."""

from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from pyneuro.arrays import Array
from pyneuro.compiler.schedule import Block
from pyneuro.errors import ConvergenceError
from pyneuro.explain.links import SELECTS, SUPPLIES, linked_goals, suppliers
from pyneuro.explain.results import Influence
from pyneuro.explain.shares import Common, Leaf, RuleShares, rule_shares
from pyneuro.explain.trace import Trace
from pyneuro.explain.values import Values
from pyneuro.ir.forest import ABSENT
from pyneuro.ir.program import Read
from pyneuro.ties import ranked

_SETTLED = 1e-6  # what is left of a multiplier that goes round a fixpoint's loop


def ranked_facts(trace: Trace, values: Values, multiplier: Tensor) -> tuple[Influence, ...]:
    flow = _Flow(trace, values)
    flow.add(trace.graph.predicates[0], trace.graph.asked.atoms, multiplier)
    group_of = {key: group for group in values.program.groups for key in group}
    for group, blocks in groupby(reversed(values.blocks), lambda block: group_of[block.key]):
        flow.through(group, list(blocks))
    totals: dict[int, float] = {}
    for traced, credits in zip(trace.rules, flow.credits, strict=True):
        for row in np.flatnonzero(~np.isnan(credits[:, :1])).tolist():
            for facts, credit in zip(traced.facts[row], credits[row].tolist(), strict=True):
                for fact in facts:
                    totals[fact] = totals.get(fact, 0.0) + credit / len(facts)
    influences = [Influence(trace.facts[k].text, total, trace.facts[k].where) for k, total in totals.items()]
    largest = max(map(abs, totals.values()), default=0.0)
    return tuple(ranked(influences, lambda each: abs(each.influence), lambda each: each.fact, largest))


class _Flow:
    def __init__(self, trace: Trace, values: Values) -> None:
        self.trace, self.values = trace, values
        self.waiting = {key: torch.zeros_like(table) for key, table in values.tables.items()}
        # [groundings, goals] for each rule; NaN for a grounding that the proof does not use.
        self.credits = [np.full((len(each.texts), len(each.goals)), np.nan) for each in trace.rules]

    def add(self, key: str, atoms: Array, multipliers: Tensor) -> None:
        self.waiting[key].index_add_(0, self.values.place.index(self.values.rows[atoms]), multipliers)

    def through(self, group: tuple[str, ...], blocks: list[Block]) -> None:
        """Once, unless a fixpoint sends some of it round again."""
        fixpoints = {key: own for key in group if (own := self.values.program.predicates[key].fixpoint)}
        first = self._largest(blocks)
        for _ in range(max((each.max_steps for each in fixpoints.values()), default=1)):
            for block in blocks:
                self._hand_down(block)
            if self._largest(blocks) <= _SETTLED * first or not fixpoints:
                return
        key, settings = next(iter(fixpoints.items()))
        raise ConvergenceError(
            f"{settings.where}: the shares in the fixpoint of {key} do not settle within {settings.max_steps}"
            " steps: its rules are not a contraction on the way from zero to the limit"
        )

    def _largest(self, blocks: list[Block]) -> float:
        return max(float(self.waiting[key].abs().max()) for key in {block.key for block in blocks})

    def _hand_down(self, block: Block) -> None:
        rows = self.values.place.index(self.values.rows[block.atoms])
        multipliers = self.waiting[block.key][rows]
        self.waiting[block.key][rows] = 0
        for shares in rule_shares(self.values, block.key, block.atoms, multipliers):
            self._note(shares)

    def _note(self, shares: RuleShares) -> None:
        rule, credits = self.values.program.rules[shares.number], self.credits[shares.number]
        traced, selection = self.trace.rules[shares.number], shares.selection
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
            if (
                isinstance(leaf.expression, Read)
                and (key := rule.slots[leaf.expression.slot].key) in self.waiting
            ):
                column = self.values.forest.rules[shares.number].columns[leaf.expression.slot]
                atoms = column[selection.rows if leaf.aggregator else selection.starts]
                present = (atoms != ABSENT).nonzero()[0]
                self.add(key, atoms[present], leaf.multipliers[self.values.place.index(present)])
