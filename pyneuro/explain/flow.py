"""The shares in a whole proof: each atom hands its multiplier down once, summed over all the paths to it."""

from collections.abc import Iterator
from itertools import groupby

import torch
from torch import Tensor

from pyneuro.arrays import Array
from pyneuro.compiler.schedule import Block
from pyneuro.errors import ConvergenceError
from pyneuro.explain.shares import RuleShares, rule_shares
from pyneuro.explain.values import Values
from pyneuro.ir.forest import ABSENT
from pyneuro.ir.program import Read

_SETTLED = 1e-6  # what is left of a multiplier that goes round a fixpoint's loop


def all_shares(values: Values, key: str, atoms: Array, multipliers: Tensor) -> Iterator[RuleShares]:
    """Of every rule below these atoms. In a fixpoint, a grounding comes once for each round."""
    flow = _Flow(values)
    flow.add(key, atoms, multipliers)
    group_of = {key: group for group in values.program.groups for key in group}
    for group, blocks in groupby(reversed(values.blocks), lambda block: group_of[block.key]):
        yield from flow.through(group, list(blocks))


class _Flow:
    def __init__(self, values: Values) -> None:
        self.values = values
        self.waiting = {key: torch.zeros_like(table) for key, table in values.tables.items()}

    def add(self, key: str, atoms: Array, multipliers: Tensor) -> None:
        self.waiting[key].index_add_(0, self.values.place.index(self.values.rows[atoms]), multipliers)

    def through(self, group: tuple[str, ...], blocks: list[Block]) -> Iterator[RuleShares]:
        """Once, unless a fixpoint sends some of it round again."""
        fixpoints = {key: own for key in group if (own := self.values.program.predicates[key].fixpoint)}
        first = self._largest(blocks)
        for _ in range(max((each.max_steps for each in fixpoints.values()), default=1)):
            for block in blocks:
                yield from self._hand_down(block)
            if self._largest(blocks) <= _SETTLED * first or not fixpoints:
                return
        key, settings = next(iter(fixpoints.items()))
        raise ConvergenceError(
            f"{settings.where}: the shares in the fixpoint of {key} do not settle within {settings.max_steps}"
            " steps: its rules are not a contraction on the way from zero to the limit"
        )

    def _largest(self, blocks: list[Block]) -> float:
        return max(float(self.waiting[key].abs().max()) for key in {block.key for block in blocks})

    def _hand_down(self, block: Block) -> Iterator[RuleShares]:
        rows = self.values.place.index(self.values.rows[block.atoms])
        multipliers = self.waiting[block.key][rows]
        self.waiting[block.key][rows] = 0
        for shares in rule_shares(self.values, block.key, block.atoms, multipliers):
            self._to_atoms(shares)
            yield shares

    def _to_atoms(self, shares: RuleShares) -> None:
        slots = self.values.program.rules[shares.number].slots
        for leaf in shares.leaves:
            if isinstance(leaf.expression, Read) and (key := slots[leaf.expression.slot].key) in self.waiting:
                atoms = self.values.forest.rules[shares.number].columns[leaf.expression.slot][
                    shares.rows(leaf)
                ]
                present = (atoms != ABSENT).nonzero()[0]
                self.add(key, atoms[present], leaf.multipliers[self.values.place.index(present)])
