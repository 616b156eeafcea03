"""The background's predicates, asked for whole columns: stored facts, and clauses that Prolog runs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyneuro.arrays import Array, Growing, mixed, offsets_of, owners_of, ranges
from pyneuro.discovery.programs import Key
from pyneuro.grounding.sets.index import Index

Positions = tuple[int, ...]
# For some distinct bindings of the positions: each one's number of answers or FAULTY, and the other columns.
Asker = Callable[[Positions, Sequence[Array], int], tuple[Array, list[Array]]]
FAULTY = -1


class Unusable(Exception):
    """A literal raises an error on these bindings, lacks an argument, or has too many answers."""


@dataclass(frozen=True, slots=True, eq=False)
class Answers:
    starts: Array
    sizes: Array
    index: Index | None
    columns: Sequence[Array]  # for the positions that were not given

    def rows(self) -> tuple[Array, Array]:
        """The binding of each answer, and its row in the columns."""
        places, offsets = ranges(self.starts, self.sizes)
        return owners_of(offsets), places if self.index is None else self.index.rows(places)


class Predicate(ABC):
    """One that differs between worlds has the world as one more, first, argument."""

    def __init__(self, key: Key, *, in_worlds: bool) -> None:
        self.key, self.in_worlds, self.width = key, in_worlds, key.arity + in_worlds
        self._of_one: dict[tuple[int | None, ...], list[tuple[int, ...]] | None] = {}

    def __repr__(self) -> str:
        return str(self.key)

    @abstractmethod
    def answers(self, given: Positions, columns: Sequence[Array], count: int) -> Answers: ...

    def holds(self, given: Positions, columns: Sequence[Array], count: int) -> Array:
        return self.answers(given, columns, count).sizes > 0

    def answers_of_one(self, pattern: tuple[int | None, ...]) -> list[tuple[int, ...]]:
        """The values of the arguments that are None."""
        if pattern not in self._of_one:
            given = tuple(k for k, each in enumerate(pattern) if each is not None)
            try:
                found = self.answers(given, [np.array([pattern[k]]) for k in given], 1)
                rows = found.rows()[1]
                columns = [column[rows].tolist() for column in found.columns]
                self._of_one[pattern] = list(zip(*columns, strict=True)) if columns else [()] * len(rows)
            except Unusable:
                self._of_one[pattern] = None
        if (known := self._of_one[pattern]) is None:
            raise Unusable
        return known


class Stored(Predicate):
    def __init__(self, key: Key, columns: Sequence[Array], count: int, *, in_worlds: bool) -> None:
        super().__init__(key, in_worlds=in_worlds)
        self.columns, self.count = columns, count
        self._indexes: dict[Positions, Index] = {}

    def _index(self, given: Positions) -> Index:
        if given not in self._indexes:
            self._indexes[given] = Index([self.columns[k] for k in given], self.count)
        return self._indexes[given]

    @cached_property
    def _by_key(self) -> tuple[int, Array] | None:
        """A position whose value names one fact, and for each symbol that fact's row, or else -1."""
        for position, column in enumerate(self.columns):
            if self.count and self._index((position,)).is_unique:
                rows = np.full(column.max() + 2, -1)
                rows[column] = np.arange(self.count)
                return position, rows
        return None

    def holds(self, given: Positions, columns: Sequence[Array], count: int) -> Array:
        if self._by_key is None or self._by_key[0] not in given:
            return super().holds(given, columns, count)
        rows = self._by_key[1].take(columns[given.index(self._by_key[0])], mode="clip")
        holds = rows >= 0
        for position, column in zip(given, columns, strict=True):
            if position != self._by_key[0]:
                holds &= self.columns[position][rows] == column
        return np.asarray(holds)

    def answers(self, given: Positions, columns: Sequence[Array], count: int) -> Answers:
        index = self._index(given)
        groups = index.groups(columns, count)
        starts = index.offsets[groups]
        others = [column for k, column in enumerate(self.columns) if k not in given]
        return Answers(starts, index.offsets[groups + 1] - starts, index, others)


class _Memo:
    """The answers for one pattern of given arguments. A binding is known by a hash of 64 bits."""

    def __init__(self, width: int) -> None:
        self.keys = np.array([np.iinfo(np.uint64).max])  # in order, and the last is none
        self.starts, self.sizes = np.zeros(1, np.int64), np.zeros(1, np.int64)
        self.columns, self._count = [Growing(np.int64) for _ in range(width)], 0

    def add(self, keys: Array, sizes: Array, columns: Sequence[Array]) -> None:
        offsets, places = offsets_of(sizes.clip(min=0)), self.keys.searchsorted(keys)
        self.keys, self.sizes = np.insert(self.keys, places, keys), np.insert(self.sizes, places, sizes)
        self.starts = np.insert(self.starts, places, self._count + offsets[:-1])
        for column, values in zip(self.columns, columns, strict=True):
            column.extend(values)
        self._count += int(offsets[-1])


class Defined(Predicate):
    """Prolog is asked once for each binding."""

    def __init__(self, key: Key, ask: Asker, *, in_worlds: bool) -> None:
        super().__init__(key, in_worlds=in_worlds)
        self._ask, self._memos = ask, dict[Positions, _Memo]()

    def answers(self, given: Positions, columns: Sequence[Array], count: int) -> Answers:
        memo = self._memos.get(given) or self._memos.setdefault(given, _Memo(self.width - len(given)))
        keys = np.zeros(count, np.uint64)
        for k, column in enumerate(columns):  # two symbols fit side by side
            keys = (mixed(keys) if k > 1 else keys << np.uint64(32)) + column.astype(np.uint64)
        places = memo.keys.searchsorted(keys)
        if len(missing := (memo.keys[places] != keys).nonzero()[0]):
            new, firsts = np.unique(keys[missing], return_index=True)
            memo.add(new, *self._ask(given, [column[missing[firsts]] for column in columns], len(new)))
            places = memo.keys.searchsorted(keys)
        sizes = memo.sizes[places]
        if sizes.min(initial=0) == FAULTY:
            raise Unusable
        return Answers(memo.starts[places], sizes, None, [column.array for column in memo.columns])
