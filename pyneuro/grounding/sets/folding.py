"""Sums, least and greatest values of many ranges of one column, with the types that Prolog gives them."""

from dataclasses import dataclass

import numpy as np

from pyneuro.arrays import Array, stable_order
from pyneuro.grounding.constants import FLOAT, SYMBOLS, Constants
from pyneuro.grounding.sets.arithmetic import EXACT, NotVectorised, evaluate, evaluated_codes
from pyneuro.grounding.sets.frame import Frame
from pyneuro.ir.terms import Term

_BLOCK = 64
_OPERATIONS: dict[str, np.ufunc] = {"sum": np.add, "min": np.minimum, "max": np.maximum}


@dataclass(frozen=True, slots=True, eq=False)
class Numbers:
    """Integers, floats, or both as floats, as dates are where only some have a fraction."""

    values: Array
    is_float: Array | None = None  # only for both

    @staticmethod
    def of(expression: Term, frame: Frame, constants: Constants) -> "Numbers":
        try:
            return Numbers(evaluate(expression, frame, constants))
        except NotVectorised:
            codes = evaluated_codes(expression, frame, constants)
            return Numbers(constants.numbers(codes), constants.kinds(codes) == FLOAT)

    def as_floats(self) -> Array:
        """For comparing."""
        if self.values.dtype == np.int64 or self.is_float is not None:
            _require_below(EXACT, self.values, 1)
        return self.values.astype(np.float64, copy=False)

    def folded(self, name: str, starts: Array, stops: Array, constants: Constants) -> Array:
        """A code for each range. The sum of none is the integer 0, and their least is any code."""
        longest = int((stops - starts).max(initial=0)) if name == "sum" else 1
        with np.errstate(all="ignore"):
            found = fold_ranges(_OPERATIONS[name], self.values, starts, stops)
        if self.values.dtype == np.int64:
            _require_below(SYMBOLS, self.values, longest)
            return found
        is_float = stops > starts
        if not np.isfinite(found[is_float]).all():
            raise NotVectorised
        if self.is_float is not None:
            _require_below(EXACT, self.values, longest)
            if name == "sum":
                is_float = fold_ranges(np.add, self.is_float.astype(np.int64), starts, stops) > 0
            elif (self.values[self.is_float] % 1 == 0).any():  # of 1 and 1.0, only Prolog can choose
                raise NotVectorised
            else:
                is_float &= np.where(is_float, found, 0) % 1 != 0
        found = np.where(stops > starts, found, 0)
        if is_float.all():
            return constants.of_column(found)
        return np.where(is_float, constants.of_column(found), np.where(is_float, 0, found).astype(np.int64))


def _require_below(limit: int, values: Array, times: int) -> None:
    if max(float(values.max(initial=0)), -float(values.min(initial=0))) * times >= limit:
        raise NotVectorised


def fold_ranges(operation: np.ufunc, values: Array, starts: Array, stops: Array) -> Array:
    """`operation.reduce(values[start:stop])` for each range. Long ones are put together from whole blocks.

    Differences of running sums would be shorter, but one huge value would spoil all the ranges after it.
    """
    if (stops - starts).sum() <= _BLOCK * len(starts) + 4 * len(values):
        return _fold_each(operation, values, starts, stops)
    first, last = -(-starts // _BLOCK), stops // _BLOCK
    is_long = first < last
    blocks = operation.reduceat(values, np.arange(0, len(values), _BLOCK))
    heads = _fold_each(operation, values, starts, np.where(is_long, first * _BLOCK, stops))
    tails = _fold_each(operation, values, np.where(is_long, last * _BLOCK, stops), stops)
    middles = fold_ranges(operation, blocks, first.clip(max=last), last)
    return np.asarray(operation(operation(heads, middles), tails))


def _fold_each(operation: np.ufunc, values: Array, starts: Array, stops: Array) -> Array:
    limit = SYMBOLS if values.dtype == np.int64 else np.inf
    neutral = 0 if operation is np.add else limit if operation is np.minimum else -limit
    found = np.full(len(starts), neutral, values.dtype)
    filled = (stops > starts).nonzero()[0]
    if len(filled):
        # reduceat also folds from each range's end to the next one's start. Sorting keeps that short.
        if (np.diff(starts[filled]) < 0).any():
            filled = filled[stable_order(starts[filled])]
        edges = np.stack([starts[filled], stops[filled]], axis=1).ravel()
        found[filled] = operation.reduceat(np.append(values, values[:1]), edges)[::2]
    return found
