"""Prolog's arithmetic and tests on whole columns, wherever numpy gives the same.

Only the last digit of a function such as `log` may differ.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pyneuro.arrays import Array, distinct_rows, groups_of
from pyneuro.grounding.constants import ATOM, FLOAT, INTEGER, OTHER, SYMBOLS, Constants, are_small
from pyneuro.grounding.sets.frame import Frame
from pyneuro.grounding.sets.unifying import Unifier
from pyneuro.ir.terms import Compound, Constant, Term, Variable, variables_in

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    ">": operator.gt,
    "=<": operator.le,
    ">=": operator.ge,
    "=:=": operator.eq,
    "=\\=": operator.ne,
}
_ORDERINGS = {"@<": operator.lt, "@>": operator.gt, "@=<": operator.le, "@>=": operator.ge}
_TYPE_TESTS = {"atom": [ATOM], "integer": [INTEGER], "float": [FLOAT], "number": [INTEGER, FLOAT]}
EXACT = 1 << 53  # a float holds every integer up to this


class NotVectorised(Exception):
    """Prolog may give another result than numpy, or an error."""


def _quotient(left: Array, right: Array) -> Array:
    """Toward zero."""
    return (left - np.fmod(left, right)) // right


_OF_ANY: dict[tuple[str, int], Callable[..., Array]] = {
    ("+", 2): np.add,
    ("-", 2): np.subtract,
    ("*", 2): np.multiply,
    ("-", 1): np.negative,
    ("+", 1): np.positive,
    ("abs", 1): np.abs,
}
_OF_INTEGERS: dict[tuple[str, int], Callable[..., Array]] = {
    ("//", 2): _quotient,
    ("div", 2): np.floor_divide,
    ("mod", 2): np.mod,
    ("rem", 2): np.fmod,
    ("min", 2): np.minimum,
    ("max", 2): np.maximum,
}
_OF_FLOATS: dict[tuple[str, int], Callable[..., Array]] = {
    ("float", 1): np.positive,
    ("sqrt", 1): np.sqrt,
    ("log", 1): np.log,
    ("exp", 1): np.exp,
    ("asinh", 1): np.arcsinh,
    ("sin", 1): np.sin,
    ("cos", 1): np.cos,
}
_ROUNDINGS = {("floor", 1): np.floor, ("ceiling", 1): np.ceil, ("truncate", 1): np.trunc}


def evaluate(term: Term, frame: Frame, constants: Constants) -> Array:
    """A column of int64 or of float64."""
    match term:
        case Variable(number):
            return _numbers(frame.columns[number], constants)
        case Constant("integer", value) if abs(value) < SYMBOLS:
            return np.full(len(frame), value, np.int64)
        case Constant("float", value):
            return _finite(np.full(len(frame), value))
        case Compound("**", (base, Constant("integer", 2))):
            return evaluate(Compound("*", (base, base)), frame, constants)
        case Compound(name, arguments):
            operands = [evaluate(argument, frame, constants) for argument in arguments]
            try:
                with np.errstate(divide="raise", invalid="raise", over="raise", under="ignore"):
                    return _apply((name, len(operands)), operands)
            except FloatingPointError:
                pass
    raise NotVectorised


def evaluated_codes(term: Term, frame: Frame, constants: Constants) -> Array:
    """As `evaluate`, but a column may hold both integers and floats."""
    return _by_types([term], frame, lambda rows: constants.of_column(evaluate(term, rows, constants)))


def _by_types(terms: Sequence[Term], frame: Frame, result: Callable[[Frame], Array]) -> Array:
    """The result for each set of rows in which the terms' variables have one type each."""
    frame = frame.only([variable.number for variable in variables_in(*terms)])
    mixed = [codes < SYMBOLS for codes in frame.columns.values() if _is_mixed(codes)]
    if not mixed:
        return result(frame)
    found = np.empty(len(frame), np.int64)
    for _, rows in groups_of(distinct_rows([each.astype(np.int64) for each in mixed])[1]):
        found[rows] = result(frame.take(rows))
    return found


def _is_mixed(codes: Array) -> bool:
    return len(codes) > 1 and codes.min() < SYMBOLS <= codes.max()


def _numbers(codes: Array, constants: Constants) -> Array:
    if are_small(codes):
        return codes
    if codes.min() < SYMBOLS:  # integers among other things
        raise NotVectorised
    return _finite(constants.numbers(codes))


def _finite(numbers: Array) -> Array:
    if not np.isfinite(numbers).all():
        raise NotVectorised
    return numbers


def _size(numbers: Array) -> float:
    return float(np.abs(numbers).max(initial=0))


def _floats(numbers: Array) -> Array:
    if numbers.dtype == np.int64 and _size(numbers) >= EXACT:
        raise NotVectorised
    return numbers.astype(np.float64, copy=False)


def _apply(function: tuple[str, int], operands: list[Array]) -> Array:
    are_whole = all(each.dtype == np.int64 for each in operands)
    if are_whole and function in _OF_ANY:
        sizes = [_size(each) for each in operands]
        if (sizes[0] * sizes[-1] if function == ("*", 2) else sum(sizes)) < SYMBOLS / 2:
            return _OF_ANY[function](*operands)
    elif are_whole and function in _OF_INTEGERS:
        return _OF_INTEGERS[function](*operands)
    elif function in _OF_ANY or function in _OF_FLOATS:
        return (_OF_ANY | _OF_FLOATS)[function](*map(_floats, operands))
    elif function == ("/", 2) and not are_whole:  # of two integers, it may be either kind
        return np.divide(*map(_floats, operands))
    elif function in _ROUNDINGS and _size(operands[0]) < EXACT:
        return _ROUNDINGS[function](operands[0]).astype(np.int64)
    raise NotVectorised


def test(name: str, arguments: Sequence[Term], frame: Frame, unifier: Unifier) -> Array:
    """For each row, whether a comparison or a type test holds."""
    if name in _COMPARISONS:

        def compare(rows: Frame) -> Array:
            sides = [evaluate(side, rows, unifier.constants) for side in arguments]
            return np.asarray(
                _COMPARISONS[name](*(sides if sides[0].dtype == sides[1].dtype else map(_floats, sides)))
            )

        return _by_types(arguments, frame, compare).astype(bool, copy=False)
    codes = [unifier.codes(argument, frame) for argument in arguments]
    if name in _ORDERINGS:
        return np.asarray(_ORDERINGS[name](*np.split(unifier.calls.ranks(np.concatenate(codes)), 2)))
    if len(codes) == 2:  # ground terms are variants only if they are identical
        return np.asarray((codes[0] == codes[1]) == (name in ("==", "=@=")))
    kinds = unifier.constants.kinds(codes[0])
    if name not in _TYPE_TESTS or (name != "atom" and (kinds == OTHER).any()):
        raise NotVectorised
    return np.isin(kinds, _TYPE_TESTS[name])
