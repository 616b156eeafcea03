"""Bound data as tables of codes. They and their indexes last as long as the facts, and serve every thread."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from pyneuro.arrays import Array, owners_of
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.binding.facts import Facts, joined_cells
from pyneuro.data.binding.layers import Layer
from pyneuro.data.relation import COMMON
from pyneuro.grounding.constants import SYMBOLS, Constants
from pyneuro.grounding.sets.facts import Table
from pyneuro.grounding.sets.frame import Goals
from pyneuro.ir.program import Cell

_SPARE_CONSTANTS = 1 << 20  # those that queries and earlier facts may leave behind

_lock = threading.RLock()
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class _SharedConstants(Constants):
    def __init__(self) -> None:
        super().__init__()
        self.is_spoilt = False  # by an interruption while constants were added

    @property
    def count(self) -> int:
        return len(self._cells)

    @contextmanager
    def _adding(self) -> Iterator[None]:
        with _lock:
            was_spoilt, self.is_spoilt = self.is_spoilt, True
            yield
            self.is_spoilt = was_spoilt

    def code(self, cell: Cell) -> int:
        if type(cell) is int and -SYMBOLS < cell < SYMBOLS:
            return cell
        return (type(cell) is str and self._codes.get(cell)) or super().code(cell)

    def of_cells(self, cells: Sequence[Cell]) -> Array:
        with self._adding():
            return super().of_cells(cells)

    def _of_extreme_floats(self, numbers: Array) -> Array:
        with self._adding():
            return super()._of_extreme_floats(numbers)


class Indexed:
    """Bindings that share facts share one of these."""

    def __init__(self) -> None:
        self.constants = _SharedConstants()
        self._layers: WeakKeyDictionary[Layer, list[Table]] = WeakKeyDictionary()
        self._given: WeakKeyDictionary[Facts, Table] = WeakKeyDictionary()

    @staticmethod
    def of(data: BoundData) -> "Indexed":
        most = _SPARE_CONSTANTS + 2 * sum(len(facts) * facts.arity for facts in data.facts.values())
        with _lock:
            kept: Indexed | None = data.derived.get("indexed")
            if kept is None or kept.constants.is_spoilt or kept.constants.count > most:
                kept = data.derived["indexed"] = Indexed()
        return kept

    def tables(self, facts: Facts) -> list[Table]:
        """The common ones first."""
        tables = [table for layer in facts.layers for table in self._layer_tables(layer)]
        if len(facts.hidden):
            tables = [replace(table, hidden=facts.hidden) for table in tables]
        return sorted(tables, key=lambda table: table.worlds is not None)

    def adopt(self, layer: Layer, codes: Sequence[Array]) -> None:
        """Take a new layer whose columns' codes are known, which saves looking each text up."""
        self._layer_tables(layer, codes)

    def _layer_tables(self, layer: Layer, codes: Sequence[Array] = ()) -> list[Table]:
        if layer not in self._layers:
            columns = codes or [self.constants.of_column(column) for column in layer.columns]
            common, count = int(layer.offsets[1]), len(layer.rows)
            tables = [Table(common, None, [c[:common] for c in columns], layer.rows[:common])]
            if count > common:
                worlds = owners_of(layer.offsets[1:])
                tables.append(Table(len(worlds), worlds, [c[common:] for c in columns], layer.rows[common:]))
            self._layers[layer] = [table for table in tables if table.count]
        return self._layers[layer]

    def tables_of(self, facts: Facts, world: int) -> list[Table]:
        """Those of the common facts, or else those of the worlds."""
        return [table for table in self.tables(facts) if (table.worlds is None) == (world == COMMON)]

    def stored_rows(self, facts: Facts, columns: Sequence[Array], count: int, world: int) -> dict[int, int]:
        """For each of these atoms that is a fact in the world, by its position: the row that gave it."""
        found: dict[int, int] = {}
        codes = tuple(map(self.constants.of_column, columns))
        goals = Goals(count, np.full(count, world), codes)
        for table in self.tables_of(facts, COMMON) if world == COMMON else self.tables(facts):
            assert table.value_rows is not None
            for own, rows in table.shown(table.matches(tuple(range(len(codes))), goals).pieces()):
                positions = range(count) if own is None else own.tolist()
                found.update(zip(positions, table.value_rows[rows].tolist(), strict=True))
        return found

    def has_any(self, facts: Facts, position: int, cells: Array) -> bool:
        """Whether a common fact has one of these cells at that position. Hidden ones count."""
        goals = Goals(len(cells), None, (self.constants.of_column(cells),))
        return any(table.matches((position,), goals).total for table in self.tables_of(facts, COMMON))

    def given_rows(self, facts: Facts, given: Mapping[int, Array], worlds: Array | None = None) -> Array:
        """The rows with such cells, and if `worlds` is given in those, in order. Repeats are among them."""
        if facts not in self._given:
            columns, own_worlds = joined_cells(facts.parts)
            codes = [*map(self.constants.of_column, columns), own_worlds]
            self._given[facts] = Table(len(own_worlds), None, codes)
        wanted = {k: self.constants.of_column(column) for k, column in given.items()}
        if worlds is not None:
            wanted[facts.arity] = worlds
        goals = Goals(max(map(len, wanted.values()), default=1), None, tuple(wanted.values()))
        pieces = self._given[facts].matches(tuple(wanted), goals.distinct()[0]).pieces()
        return np.sort(np.concatenate([np.zeros(0, np.int64), *(rows for _, rows in pieces)]))

    def namesakes(self, facts: Facts, columns: Sequence[Array], worlds: Array) -> Array:
        """The rows that could give the same facts as these: a common fact is the same in every world."""
        is_common, found = worlds == COMMON, []
        if is_common.any():
            found.append(self.given_rows(facts, dict(enumerate(c[is_common] for c in columns))))
        if len(own := (~is_common).nonzero()[0]):
            twice = dict(enumerate(np.tile(column[own], 2) for column in columns))
            found.append(self.given_rows(facts, twice, np.append(worlds[own], np.full(len(own), COMMON))))
        return np.unique(np.concatenate(found))
