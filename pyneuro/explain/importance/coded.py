"""Inputs whose arguments are the prover's codes, so that a shuffle moves integers and looks no text up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.binding.facts import Facts
from pyneuro.data.binding.layers import Layer, find_repeats
from pyneuro.data.relation import Relation, column_of
from pyneuro.explain.stored import Stored
from pyneuro.grounding.constants import FLOATS, SYMBOLS, are_small
from pyneuro.grounding.sets.indexed import Indexed


@dataclass(frozen=True, eq=False)
class Coded(Stored):
    indexed: Indexed

    @staticmethod
    def of(stored: Stored, indexed: Indexed) -> "Coded":
        return Coded(stored.key, stored.table, stored.columns, stored.facts, indexed)

    def _arguments(self) -> list[Array]:
        return list(map(self.indexed.constants.of_column, super()._arguments()))

    def facts_of(self, cells: Sequence[Array], worlds: Array) -> Facts | None:
        """Other facts of this input. Where two values have come to one atom, the first counts."""
        if not len(worlds):
            return None
        codes, parts, values = cells[: self.arity], cells[self.arity :], None
        if self.facts.value_arrays:
            shape = self.facts.value_arrays[0].shape[1:]
            values = np.stack(parts, 1).reshape(len(worlds), *shape) if parts else np.ones(len(worlds))
        arrays = () if values is None else (values,)
        part = Relation(self.facts.name, tuple(map(self._decoded, codes)), worlds, values, self.table)
        is_same = all(new is old for new, old in zip(codes, self.cells, strict=False))
        if is_same and np.array_equal(worlds, self.worlds):
            return replace(self.facts, parts=(part,), value_arrays=arrays)
        coded = Layer.of(*find_repeats(codes, worlds).without(codes, worlds))
        is_whole = np.array_equal(coded.rows, np.arange(len(worlds)))
        layer = replace(coded, columns=tuple(each if is_whole else each[coded.rows] for each in part.columns))
        self.indexed.adopt(layer, coded.columns)
        return Facts((part,), (part,), (layer,), arrays, len(worlds) - len(layer.rows), frozenset())

    def _decoded(self, codes: Array) -> Array:
        constants = self.indexed.constants
        if are_small(codes):
            return codes
        least, most = int(codes.min()), int(codes.max())
        if least >= FLOATS:
            return constants.numbers(codes)
        if least >= SYMBOLS and most < FLOATS:
            return column_of(constants.cells(np.arange(least, most + 1)))[codes - least]
        return column_of(constants.cells(codes))
