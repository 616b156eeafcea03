"""Facts that Prolog looks up here when a goal calls for them. Its side is grounding/fetching.pl."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from pyneuro.bridge import engine
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.binding.facts import Facts
from pyneuro.data.relation import COMMON
from pyneuro.grounding.constants import Constants
from pyneuro.grounding.facts import FactLoader, has_terms, relations
from pyneuro.grounding.sets.facts import Table
from pyneuro.grounding.sets.frame import Goals
from pyneuro.grounding.sets.indexed import Indexed
from pyneuro.ir.program import Cell

FEWEST_FACTS_TO_FETCH = 1000  # fewer are asserted as quickly
MOST_GOALS_TO_FETCH_FOR = 100  # more will probably read much of the data
_FACTS_A_PIECE = 1000


@dataclass(frozen=True, slots=True, weakref_slot=True, eq=False)
class _Deferred:
    constants: Constants
    facts: Facts
    world: int
    tables: Sequence[Table]  # those that can hold the world's facts


# Prolog holds only a number, since it would keep an object until its next collection of atoms.
_deferred: WeakValueDictionary[int, _Deferred] = WeakValueDictionary()
_numbers = itertools.count()


class FactFetcher(FactLoader):
    """It must outlive the goals that read its facts."""

    def __init__(self, module: str, data: BoundData) -> None:
        super().__init__(module, data)
        self._data = data
        self._kept: list[_Deferred] = []

    def defer(self, keys: Iterable[str], world: int) -> None:
        """As `add`, but goals pay only for the facts that they read. These cannot be dropped again."""
        small = []
        for key in keys:
            facts = self._data.facts[key]
            if (count := facts.most_in(world)) < FEWEST_FACTS_TO_FETCH:
                small.append(key)
                continue
            indexed = Indexed.of(self._data)
            self._kept.append(_Deferred(indexed.constants, facts, world, indexed.tables_of(facts, world)))
            _deferred[number := next(_numbers)] = self._kept[-1]
            engine.consult("grounding/fetching")
            goal = "pyneuro_fetching:defer_facts(M, Name/Arity, Source, Count)"
            engine.call(goal, M=self._module, Name=facts.name, Arity=facts.arity, Source=number, Count=count)
        self.add(small, world)


def matches(source: int, pattern: Sequence[Cell | None]) -> Iterator[list[Any]]:
    """The facts with the pattern's cells, in pieces: [is the only piece, has terms, rows of cells]."""
    own = _deferred[source]
    given = tuple(position for position, cell in enumerate(pattern) if cell is not None)
    codes = tuple(np.array([own.constants.code(cell)]) for cell in pattern if cell is not None)
    goal = Goals(1, None if own.world == COMMON else np.array([own.world]), codes)
    found = [(table, table.rows_of_one(given, goal)) for table in own.tables]
    is_small = sum(len(rows) for _, rows in found) <= _FACTS_A_PIECE
    gathered: list[list[Any]] = []
    for table, every in found:
        for start in range(0, len(every), _FACTS_A_PIECE):
            rows = every[start : start + _FACTS_A_PIECE]
            columns = [own.constants.cells(column[rows]) for column in table.columns]
            if own.facts.value_arrays and table.value_rows is not None:
                columns.append(table.value_rows[rows].tolist())
            gathered += map(list, zip(*columns, strict=True)) if columns else [[]]
            if not is_small:
                yield [False, has_terms(gathered), gathered]
                gathered = []
    if is_small:
        yield [True, has_terms(gathered), gathered]


def everything(source: int) -> Iterator[list[Any]]:
    return relations(_deferred[source].facts, _deferred[source].world)
