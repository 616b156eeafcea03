"""`aggregate_all` of counts, sums, least and greatest values, for a whole frame of bindings.

Bindings that differ only in a range, such as one customer's windows of time, share their rows.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from pyneuro.arrays import Array, offsets_of, stable_order
from pyneuro.grounding.constants import Constants
from pyneuro.grounding.sets.arithmetic import NotVectorised
from pyneuro.grounding.sets.facts import ValueOrder
from pyneuro.grounding.sets.folding import Numbers
from pyneuro.grounding.sets.frame import ORIGIN, WORLD, Frame
from pyneuro.grounding.sets.index import Index
from pyneuro.grounding.sets.unsuitable import Unsuitable
from pyneuro.ir.steps import Step, Tally, variables_of
from pyneuro.ir.terms import Term, Variable, variables_in
from pyneuro.ir.windows import Window, window_of

_SHARED_BY = 2  # bindings for each key, on average, from which it pays to find all of a key's rows

Run = Callable[[Frame, Sequence[Step], Collection[int]], Iterator[Frame]]


@dataclass(slots=True, eq=False)
class _Solutions:
    """In an order in which those of each binding are a range."""

    rows: Frame
    numbers: dict[Term, Numbers] = field(default_factory=dict)

    def folded(self, step: Tally, starts: Array, stops: Array, constants: Constants) -> list[Array]:
        found = []
        for fold in step.folds:
            if fold.name == "count" or not len(self.rows):
                found.append(stops - starts)
                continue
            if fold.expression not in self.numbers:
                self.numbers[fold.expression] = Numbers.of(fold.expression, self.rows, constants)
            found.append(self.numbers[fold.expression].folded(fold.name, starts, stops, constants))
        return found


@dataclass(frozen=True, slots=True, eq=False)
class _Shared:
    """All the solutions of some keys, without the window's bounds."""

    keys: Index
    order: ValueOrder  # by the key's group in that index, and then by the window's variable
    solutions: _Solutions


class Tallies:
    def __init__(self, run: Run, constants: Constants, check_size: Callable[[int], None]) -> None:
        self._run, self._constants, self._check_size = run, constants, check_size
        self._shared: dict[int, _Shared] = {}  # by the step's id: a model keeps its steps

    def answers(self, step: Tally, inputs: Frame) -> tuple[Array, list[Array]]:
        """Whether it holds for each input, and each fold's results. Raises NotVectorised."""
        found = None
        bound = [each for each in dict.fromkeys(variables_of(step)) if each.number in inputs.columns]
        if window := window_of(step, bound):
            # Without its bounds the goal may meet a row that raises an error.
            with suppress(NotVectorised, Unsuitable):
                found = self._in_windows(step, window, inputs)
        starts, stops, results = found or self._one_by_one(step, inputs)
        needs_a_row = any(fold.name in ("min", "max") for fold in step.folds)
        return stops > starts if needs_a_row else np.ones(len(inputs), bool), results

    def _solutions(self, step: Tally, steps: Sequence[Step], frame: Frame, *others: Variable) -> Frame:
        read = variables_in(*(fold.expression for fold in step.folds), *others)
        names = list(dict.fromkeys([ORIGIN, *(variable.number for variable in read)]))
        pieces: list[Frame] = []
        for piece in self._run(frame.numbered(), steps, names):
            pieces.append(piece.only(names))
            self._check_size(sum(map(len, pieces)))
        return Frame.joined(pieces, names)

    def _one_by_one(self, step: Tally, inputs: Frame) -> tuple[Array, Array, list[Array]]:
        rows = self._solutions(step, step.steps, inputs)
        offsets = offsets_of(np.bincount(rows.columns[ORIGIN], minlength=len(inputs)))
        solutions = _Solutions(rows.take(stable_order(rows.columns[ORIGIN])))
        return offsets[:-1], offsets[1:], solutions.folded(step, offsets[:-1], offsets[1:], self._constants)

    def _in_windows(
        self, step: Tally, window: Window, inputs: Frame
    ) -> tuple[Array, Array, list[Array]] | None:
        asked = inputs.only([WORLD, *(key.number for key in window.keys)])
        columns = [asked.columns[name] for name in sorted(asked.columns)]
        shared = self._shared.get(id(step))
        if shared is None or not shared.keys.spans(columns, len(asked))[1].all():
            keys = asked.distinct()[0]
            if _SHARED_BY * len(keys) > len(asked):
                return None
            shared = self._shared[id(step)] = self._share(step, window, keys)
        owners = shared.keys.rows(shared.keys.spans(columns, len(asked))[0])
        matches = shared.order.between(
            shared.order.index.groups([owners], len(owners)), *self._edges(window, inputs)
        )
        starts, stops = matches.starts, matches.starts + matches.sizes
        if window.count is not None:
            count = Numbers.of(window.count, inputs, self._constants).values
            if count.dtype != np.int64:
                raise NotVectorised
            sizes = np.minimum(count.clip(min=0), matches.sizes)
            starts, stops = (stops - sizes, stops) if window.is_descending else (starts, starts + sizes)
        return starts, stops, shared.solutions.folded(step, starts, stops, self._constants)

    def _share(self, step: Tally, window: Window, keys: Frame) -> _Shared:
        rows = self._solutions(step, window.steps, keys, window.variable)
        numbers = Numbers.of(window.variable, rows, self._constants).as_floats()
        order = ValueOrder(Index([rows.columns[ORIGIN]], len(rows)), numbers)
        index = Index([keys.columns[name] for name in sorted(keys.columns)], len(keys))
        return _Shared(index, order, _Solutions(rows.take(order.rows(np.arange(len(rows))))))

    def _edges(self, window: Window, inputs: Frame) -> tuple[Array | None, Array | None]:
        """The least and the greatest value that pass."""
        lows: list[Array] = []
        highs: list[Array] = []
        for bound in window.bounds:
            edge, is_upper = Numbers.of(bound.term, inputs, self._constants).as_floats(), "<" in bound.name
            if "=" not in bound.name:
                edge = np.nextafter(edge, -np.inf if is_upper else np.inf)
            (highs if is_upper else lows).append(edge)
        return np.max(lows, axis=0) if lows else None, np.min(highs, axis=0) if highs else None
