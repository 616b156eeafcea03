"""The interval to which later comparisons confine a variable, as `Then < Now` does after `sale(C, Then)`.

The comparisons still run afterwards, so an interval may be a little too wide.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce

import numpy as np

from pyneuro.arrays import Array
from pyneuro.grounding.constants import Constants
from pyneuro.grounding.sets.arithmetic import NotVectorised, evaluate
from pyneuro.grounding.sets.frame import Frame
from pyneuro.ir.steps import Call, Compute, Filter, Match, Step, inlined
from pyneuro.ir.terms import Compound, Term, Variable, variables_in

_FLIPPED = {"<": ">", ">": "<", "=<": ">=", ">=": "=<", "=:=": "=:="}
_ROUNDINGS = ("floor", "ceiling", "truncate", "round", "integer")
_ERROR = 1e-14  # of a number's size: moving a term to the other side may change a float's last digits
_EXACT = 1 << 53  # a float holds every integer below this
_LARGEST_DEFINITION = 20  # variables

Interval = tuple[Array | None, Array | None]  # for each row: the least and the greatest value, if any


@dataclass(frozen=True, slots=True, eq=False)
class _Bound:
    """Some term is `name` this value, give or take the error."""

    name: str
    value: Array
    error: Array

    def moved(self, value: Array, error: Array, *, flips: bool = False) -> "_Bound":
        error = error + (np.abs(self.value) + np.abs(value)) * _ERROR
        return _Bound(_FLIPPED[self.name] if flips else self.name, value, error)

    def edge(self, outward: int) -> Array:
        """The last value that may pass, going up (1) or down (-1)."""
        edge = self.value + outward * self.error
        if self.name not in ("<", ">"):
            return edge
        return np.where(self.error == 0, np.nextafter(edge, -outward * np.inf), edge)


class Ranges:
    """What the later steps demand of the variables that a frame has yet to bind."""

    def __init__(self, later: Sequence[Step], frame: Frame, constants: Constants) -> None:
        self._later, self._frame, self._constants = later, frame, constants

    def interval(self, variable: Variable) -> Interval | None:
        with np.errstate(all="ignore"):
            bounds = [b for b in self._bounds(variable) if np.isfinite(b.value + b.error).all()]
        lows = [bound.edge(-1) for bound in bounds if bound.name not in ("<", "=<")]
        highs = [bound.edge(1) for bound in bounds if bound.name not in (">", ">=")]
        low = reduce(np.maximum, lows) if lows else None
        return (low, reduce(np.minimum, highs) if highs else None) if bounds else None

    def compared_with(self, variable: Variable) -> set[Variable]:
        """The free variables that keep a comparison from bounding this one."""
        free = (
            self._frame.free(Compound(name, tuple(sides))) for name, *sides in self._comparisons(variable)
        )
        return {other for own in free if variable in own for other in own} - {variable}

    def _bounds(self, variable: Variable) -> Iterator[_Bound]:
        for name, left, right in self._comparisons(variable):
            for own_name, own, other in ((name, left, right), (_FLIPPED[name], right, left)):
                if self._frame.free(own) == [variable] and not self._frame.free(other):
                    with suppress(NotVectorised):
                        yield from self._solved(own, _Bound(own_name, *self._known(other)))

    def _comparisons(self, variable: Variable) -> Iterator[tuple[str, Term, Term]]:
        """With definitions written out: `Age is Now - Then, Age < 9` gives `Now - Then < 9`."""
        defined: dict[Term, Term] = {}

        def written(term: Term) -> Term:
            if isinstance(term, Compound):
                return Compound(term.name, tuple(map(written, term.arguments)))
            return defined.get(term, term)

        for step in inlined(self._later):
            match step:
                case Compute(result, term) | Match(result, term):
                    result, term = written(result), written(term)
                    if result == variable or self._frame.free(result) != [result]:
                        yield "=:=", result, term
                    elif len(list(variables_in(term))) <= _LARGEST_DEFINITION:
                        defined[result] = term
                case Filter(name, (left, right)) if name in _FLIPPED:
                    yield name, written(left), written(right)
                case Call("library", Compound("between", (low, high, number))):
                    yield "=<", written(low), written(number)
                    yield "=<", written(number), written(high)
                case Call("opaque" | "recursive"):  # it may have effects, so it must see every row
                    return

    def _known(self, term: Term) -> tuple[Array, Array]:
        """As floats, with their error. Unlike `evaluate` it adds dates, which mix integers and floats."""
        if isinstance(term, Compound) and term.name in ("+", "-") and len(term.arguments) == 2:
            (left, left_error), (right, right_error) = map(self._known, term.arguments)
            size = np.abs(left) + np.abs(right)
            error = left_error + right_error + np.where(size < _EXACT, 0, size * _ERROR)
            return left + right if term.name == "+" else left - right, error
        if isinstance(term, Variable):
            value = self._constants.numbers(self._frame.columns[term.number])
        else:
            value = evaluate(term, self._frame, self._constants).astype(np.float64)
        return value, np.where(np.abs(value) < _EXACT, 0, np.abs(value) * _ERROR)

    def _solved(self, own: Term, bound: _Bound) -> Iterator[_Bound]:
        """The bounds on the one free variable of `own` that follow from a bound on `own`."""
        match own:
            case Variable():
                yield bound
            case Compound("-", (inner,)):
                yield from self._solved(inner, bound.moved(-bound.value, bound.error, flips=True))
            case Compound("abs", (inner,)) if bound.name in ("<", "=<"):
                yield from self._solved(inner, bound)
                yield from self._solved(Compound("-", (inner,)), bound)
            case Compound(name, (inner,)) if name in ("float", *_ROUNDINGS):
                yield from self._solved(inner, bound.moved(bound.value, bound.error + (name in _ROUNDINGS)))
            case Compound(name, (left, right)) if not self._frame.free(right):
                yield from self._undone(name, left, *self._known(right), bound)
            case Compound("+" | "*" as name, (left, right)) if not self._frame.free(left):
                yield from self._undone(name, right, *self._known(left), bound)
            case Compound("-", (left, right)) if not self._frame.free(left):
                yield from self._undone("+", Compound("-", (right,)), *self._known(left), bound)

    def _undone(self, name: str, own: Term, known: Array, error: Array, bound: _Bound) -> Iterator[_Bound]:
        """The same for `own name known`."""
        if name in ("+", "-"):
            value = bound.value - known if name == "+" else bound.value + known
            yield from self._solved(own, bound.moved(value, bound.error + error))
        elif name in ("*", "/", "//", "div") and not error.any() and ((known > 0).all() or (known < 0).all()):
            factor = 1 / known if name == "*" else known
            error = (bound.error + (name in ("//", "div"))) * np.abs(factor)
            yield from self._solved(own, bound.moved(bound.value * factor, error, flips=known[0] < 0))
