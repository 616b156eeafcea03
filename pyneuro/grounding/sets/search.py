"""Which atoms of a predicate hold, given some of their arguments. It records no proofs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from pyneuro.arrays import Array, Growing, offsets_of
from pyneuro.grounding.sets.facts import Matches
from pyneuro.grounding.sets.frame import ORIGIN, Frame, Goals
from pyneuro.grounding.sets.index import MISSING, Numbering
from pyneuro.ir.steps import Mode

_DEEPEST = 40  # searches inside each other

# For some goals: frames with ORIGIN, and the open arguments under their positions.
Derive = Callable[[str, Mode, Goals], Iterator[Frame]]


@dataclass(slots=True, eq=False)
class _Answers:
    """Those of every goal so far, for one predicate and mode."""

    columns: list[Growing]
    goals: Numbering = field(default_factory=Numbering)
    starts: Growing = field(default_factory=lambda: Growing(np.int64))
    sizes: Growing = field(default_factory=lambda: Growing(np.int64))
    count: int = 0


class _Cyclic(Exception):
    """Its argument is the predicate and mode whose outermost search is to start again, with tabling."""


class Search:
    def __init__(self, derive: Derive, tabled: Derive) -> None:
        """`tabled` takes over from `derive` where goals come round again, or the descent is long."""
        self._derive, self._tabled = derive, tabled
        self._cyclic: set[tuple[str, Mode]] = set()
        self._known: dict[tuple[str, Mode], _Answers] = {}
        self._open: list[tuple[tuple[str, Mode], Goals]] = []

    def answers(self, key: str, mode: Mode, given: Goals) -> tuple[Matches, Sequence[Array]]:
        if (key, mode) not in self._known:
            self._known[key, mode] = _Answers([Growing(np.int64) for is_given in mode if not is_given])
        known = self._known[key, mode]
        goals, kinds = given.distinct()
        numbers = known.goals.find(goals.columns, len(goals))
        if len(new := (numbers == MISSING).nonzero()[0]):
            numbers[new] = self._search(key, mode, goals.take(new), known)
        matches = Matches(known.starts.array[numbers][kinds], known.sizes.array[numbers][kinds], None)
        return matches, [column.array for column in known.columns]

    def _search(self, key: str, mode: Mode, goals: Goals, known: _Answers) -> Array:
        names = [ORIGIN, *(position for position, is_given in enumerate(mode) if not is_given)]
        found = Frame.joined(self._frames(key, mode, goals), names).distinct()[0]

        # An inner search may have answered some of these goals already.
        numbers = known.goals.find(goals.columns, len(goals))
        new = (numbers == MISSING).nonzero()[0]
        numbers[new] = known.goals.add(goals.take(new).columns, len(new))
        sizes = np.bincount(found.columns[ORIGIN], minlength=len(goals))
        known.starts.extend(known.count + offsets_of(sizes)[new])
        known.sizes.extend(sizes[new])
        for column, name in zip(known.columns, names[1:], strict=True):
            column.extend(found.columns[name])
        known.count += len(found)
        return numbers

    def _frames(self, key: str, mode: Mode, goals: Goals) -> list[Frame]:
        outer = [own for call, own in self._open if call == (key, mode)]
        if (key, mode) not in self._cyclic:
            if len(self._open) >= _DEEPEST or any(_are_same(goals, own) for own in outer):
                raise _Cyclic((key, mode) if outer else self._open[0][0])
            self._open.append(((key, mode), goals))
            try:
                return list(self._derive(key, mode, goals))
            except _Cyclic as cyclic:
                if outer or cyclic.args[0] != (key, mode):
                    raise
                self._cyclic.add((key, mode))
            finally:
                self._open.pop()
        return list(self._tabled(key, mode, goals))


def _are_same(one: Goals, other: Goals) -> bool:
    """Both are distinct and in order."""
    return len(one) == len(other) and all(map(np.array_equal, one.columns, other.columns))
