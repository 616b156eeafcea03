"""The first few solutions of a goal in a given order: `limit(K, order_by(Keys, Goal))`.

Where a scan binds the first key, its rows come from an index in that order: K for each goal, then twice as
many for the goals that later steps left short, and so on. Otherwise all solutions are found and sorted.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import Protocol

import numpy as np

from pyneuro.arrays import Array, offsets_of, stable_order
from pyneuro.grounding.constants import are_small
from pyneuro.grounding.sets.arithmetic import NotVectorised, evaluate
from pyneuro.grounding.sets.facts import Matches, Table, ValueOrder
from pyneuro.grounding.sets.frame import ORIGIN, SPARE, Frame
from pyneuro.grounding.sets.index import distinct
from pyneuro.grounding.sets.lookups import Found, Lookup, Tables
from pyneuro.grounding.sets.ranges import Interval, Ranges
from pyneuro.grounding.sets.unifying import Unifier
from pyneuro.ir.steps import Ask, Call, Either, Scan, Step, Top, inlined, variables_of

_ASKER = SPARE - 1  # a column: the row that a slice was taken for


class Steps(Protocol):
    """What this needs of the runner."""

    unifier: Unifier

    def run(
        self, frame: Frame, steps: Sequence[Step], wanted: Collection[int], *, beyond: Sequence[Step] = ()
    ) -> Iterator[Frame]: ...

    def extended(
        self, frame: Frame, matches: Matches, found: Found, kept: frozenset[int], table: Table | None = None
    ) -> Iterator[Frame]: ...


@dataclass(frozen=True, slots=True, eq=False)
class _Ranking:
    """The facts of each group of an index, in the order of some keys. Ties keep the facts' own order."""

    order: ValueOrder
    ranks: Array  # of each fact
    sign: int  # -1 if the first key descends
    numbers: Array | None  # for each rank: the first key times the sign, if those are all numbers

    def between(self, groups: Array, interval: Interval | None) -> Matches:
        if interval is None or self.numbers is None:
            return self.order.between(groups, None, None)
        low, high = (None if edge is None else edge * self.sign for edge in interval[:: self.sign])
        first = None if low is None else self.numbers.searchsorted(low, "left")
        last = None if high is None else self.numbers.searchsorted(high, "right") - 1
        return self.order.between(groups, first, last)

    def ends_of_ties(self, groups: Array, places: Array) -> Array:
        """Where the facts end that tie with those at these places."""
        matches = self.order.between(groups, None, self.ranks[self.order.rows(places)])
        return matches.starts + matches.sizes


class TopSearch:
    def __init__(self, step: Top, inputs: Frame, runner: Steps, tables: Tables) -> None:
        self._step, self._inputs = step, inputs.numbered()
        self._runner, self._unifier, self._tables = runner, runner.unifier, tables
        self._steps = tuple(inlined(step.steps))
        self._answer = [ORIGIN, *(variable.number for variable in step.call.binds)]
        self._scans = list(self._ordered_scans())
        read = [
            *(key.variable for key in step.keys),
            *(v for scan in self._scans for v in variables_of(scan)),
        ]
        self._names = list(dict.fromkeys([*self._answer, *self._inputs.columns, *(v.number for v in read)]))
        every = (variable.number for own in self._steps for variable in variables_of(own))
        self._kept = frozenset([_ASKER, *self._names, *every])
        try:
            self._counts = evaluate(step.count, inputs, self._unifier.constants)
        except NotVectorised:
            self._counts = np.zeros(len(inputs), np.float64)

    def _ordered_scans(self) -> Iterator[Scan]:
        """Those before the first step with several solutions whose order only Prolog knows."""
        bound = set(self._inputs.columns)
        for step in self._steps:
            own = {variable.number for variable in variables_of(step)}
            if isinstance(step, Either) or (isinstance(step, Ask | Call) and not own <= bound):
                return
            if isinstance(step, Scan) and not own <= bound:
                yield step
            bound |= own

    def answers(self) -> Iterator[Frame]:
        """ORIGIN and the variables that the step binds. Rows may repeat."""
        unsure = np.arange(len(self._inputs))
        if self._counts.dtype == np.int64:
            pieces = self._solutions(self._inputs.where(self._counts > 0), self._steps)
            leaders = Frame.joined(
                (self._leaders(piece.only(self._names))[0] for piece in pieces), self._names
            )
            found, unsure = self._first(leaders)
            yield found
        yield from self._runner.run(self._inputs.take(unsure), [self._step.call], self._answer)

    def _solutions(self, frame: Frame, steps: Sequence[Step]) -> Iterator[Frame]:
        """Among them are the first ones of each input."""
        if not len(frame):
            return
        if not self._step.keys or not steps or not frame.free(key := self._step.keys[0].variable):
            yield from self._runner.run(frame, steps, self._names)
            return
        if isinstance(scan := steps[0], Scan):
            lookup = Lookup.of(self._tables(scan.key), scan.arguments, frame, self._unifier)
            if lookup.is_wide:
                lookup = lookup.joined(steps[1:], key.__eq__, frame, self._tables, self._unifier)
                if key in lookup.arguments:
                    for table in lookup.tables:
                        yield from self._in_slices(frame, steps, lookup, table)
                    return
        for piece in self._runner.run(frame, steps[:1], self._kept, beyond=steps[1:]):
            yield from self._solutions(piece, steps[1:])

    def _in_slices(
        self, frame: Frame, steps: Sequence[Step], lookup: Lookup, table: Table
    ) -> Iterator[Frame]:
        keys = list(takewhile(lambda key: key.variable in lookup.arguments, self._step.keys))
        columns = tuple((lookup.arguments.index(key.variable), key.is_descending) for key in keys)
        ranking, groups = self._ranking(table, lookup.given, columns), lookup.groups(table)
        interval = Ranges(steps, frame, self._unifier.constants).interval(keys[0].variable)
        matches = ranking.between(groups, interval)
        starts, stops = matches.starts.copy(), matches.starts + matches.sizes
        missing = self._counts[frame.columns[ORIGIN]]
        sizes = np.minimum(missing, matches.sizes)
        frame = frame.adding(_ASKER, np.arange(len(frame)))
        while len(short := ((missing > 0) & (starts < stops)).nonzero()[0]):
            ends = np.minimum(starts[short] + sizes[short], stops[short])
            if len(keys) < len(self._step.keys):  # a key from elsewhere decides among the ties
                ends = ranking.ends_of_ties(groups[short], ends - 1)
            taken = Matches(starts[short], ends - starts[short], ranking.order)
            for rows in self._runner.extended(
                frame.take(short), taken, lookup.found(table), self._kept, table
            ):
                for piece in self._runner.run(rows, steps, self._kept):
                    missing -= np.bincount(piece.columns[_ASKER], minlength=len(frame))
                    yield piece
            starts[short] = ends
            sizes[short] *= 2

    def _ranking(self, table: Table, given: tuple[int, ...], keys: tuple[tuple[int, bool], ...]) -> _Ranking:
        """Each key is a position, and whether it descends."""
        if (name := (_Ranking, given, keys)) not in table.derived:
            columns = [self._sortable(table.columns[k], is_descending) for k, is_descending in keys]
            rows, ranks = distinct(columns, table.count)
            sign = -1 if keys[0][1] else 1
            numbers = self._unifier.constants.numbers(table.columns[keys[0][0]][rows]) * sign
            order = ValueOrder(table.index(given), ranks)
            table.derived[name] = _Ranking(order, ranks, sign, None if np.isnan(numbers).any() else numbers)
        ranking: _Ranking = table.derived[name]
        return ranking

    def _sortable(self, codes: Array, is_descending: bool) -> Array:
        """Integers in the order of these terms. Prolog is asked unless they are distinct numbers."""
        if not are_small(codes):
            own, places = np.unique(codes, return_inverse=True)
            numbers, ranks = np.unique(self._unifier.constants.numbers(own), return_inverse=True)
            is_told = len(numbers) == len(own) and not np.isnan(numbers).any()
            codes = (ranks if is_told else self._unifier.calls.ranks(own))[places]
        return -codes if is_descending else codes

    def _leaders(self, found: Frame, further: Iterable[Array] = ()) -> tuple[Frame, Array]:
        """The first solutions of each input and all that tie with them, in order; and their ranks."""
        origins = found.columns[ORIGIN]
        keys = (
            self._sortable(found.columns[key.variable.number], key.is_descending) for key in self._step.keys
        )
        ranks = distinct([origins, *keys, *further], len(found))[1]
        order = stable_order(ranks)
        origins, ranks = origins[order], ranks[order]
        ahead = ranks.searchsorted(ranks) - origins.searchsorted(origins)
        is_kept = ahead < self._counts[origins]
        return found.take(order[is_kept]), ranks[is_kept]

    def _first(self, found: Frame) -> tuple[Frame, Array]:
        """The answers; and the inputs that are left out, as only Prolog can break their last tie."""
        found, ranks = self._leaders(found)
        if len(self._overfull(found)):
            found, ranks = self._leaders(found, map(partial(self._places, found), self._scans))
        if not len(overfull := self._overfull(found)):
            return found, overfull
        origins = found.columns[ORIGIN]
        answers = found.only(self._answer).distinct()[1]
        choices = np.bincount(ranks[distinct([ranks, answers], len(found))[0]])  # the answers of each rank
        unsure = overfull[choices[ranks[origins.searchsorted(overfull, "right") - 1]] > 1]
        return found.where(~np.isin(origins, unsure)), unsure

    def _overfull(self, found: Frame) -> Array:
        return (
            np.bincount(found.columns[ORIGIN], minlength=len(self._counts)) > self._counts.clip(0)
        ).nonzero()[0]

    def _places(self, found: Frame, scan: Scan) -> Array:
        """Where each solution's fact comes in Prolog's order."""
        lookup = Lookup.of(self._tables(scan.key), scan.arguments, found, self._unifier)
        places = np.zeros(len(found), np.int64)
        firsts = offsets_of(np.array([table.count for table in lookup.tables]))
        for table, matches, first in zip(lookup.tables, lookup.matches, firsts, strict=False):
            for own, rows in table.shown(matches.pieces()):
                places[slice(None) if own is None else own] = first + rows
        return places
