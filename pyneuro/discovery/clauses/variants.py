"""Clauses near a chosen one: with fewer literals or negations, and with each threshold at its best."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from pyneuro.arrays import Array
from pyneuro.discovery.clauses.bindings import Bindings
from pyneuro.discovery.clauses.literals import Body, Comparison, Negation, Symbol
from pyneuro.discovery.clauses.predicates import Unusable

_OPPOSITES = {"<": ">=", ">=": "<", "==": "\\==", "\\==": "=="}


def variants(body: Body, root: Bindings, gains: Array, most_rows: int) -> Iterator[tuple[Body, Array, bool]]:
    """Each with the examples that it covers, and whether a threshold was moved.

    `gains` says what covering each example is worth.
    """
    spans = [(start, start + count) for count in (1, 2, 3) for start in range(len(body) - count + 1)]
    lacking = (body[:start] + body[stop:] for start, stop in spans)
    for shorter in filter(None, [body, *lacking, *_affirmed(body)]):
        with suppress(Unusable):
            yield shorter, root.after(shorter, most_rows).covered, False
            tuned = shorter
            for position, literal in enumerate(shorter):
                if isinstance(literal, Comparison) and literal.is_threshold:
                    others = root.after(tuned[:position] + tuned[position + 1 :], most_rows)
                    tuned = (
                        *tuned[:position],
                        _best_threshold(literal, others, gains),
                        *tuned[position + 1 :],
                    )
            if tuned != shorter:
                yield tuned, root.after(tuned, most_rows).covered, shorter is body


def _affirmed(body: Body) -> Iterator[Body]:
    """Where a thing has just one of something, "none fails the test" is "one passes it"."""
    for position, literal in enumerate(body):
        match literal.body if isinstance(literal, Negation) else ():
            case (*reached, Negation(passed)) if reached:
                yield (*body[:position], *reached, *passed, *body[position + 1 :])
            case (*reached, Comparison(name) as test) if reached and name in _OPPOSITES:
                yield (
                    *body[:position],
                    *reached,
                    replace(test, name=_OPPOSITES[name]),
                    *body[position + 1 :],
                )


def _best_threshold(literal: Comparison, others: Bindings, gains: Array) -> Comparison:
    """`others` are the bindings of the rest of the clause."""
    variable, sign = literal.arguments[0], 1 if literal.name == ">=" else -1
    numbers = sign * others.symbols.numbers[others.column(variable)]
    counted = gains[others.covered] != 0
    if counted.sum() < 2 or np.isnan(numbers).any():
        return literal
    # An example stays covered until the threshold passes its best row.
    levels, places = np.unique(-np.maximum.reduceat(numbers, others.starts)[counted], return_inverse=True)
    if len(levels) < 2:
        return literal
    best = int(np.bincount(places, gains[others.covered][counted]).cumsum()[:-1].argmax())
    low, high = sorted((-sign * levels[best : best + 2]).tolist())
    [cut] = others.symbols.of_cells([roundest_between(low, high)]).tolist()
    return replace(literal, arguments=(variable, Symbol(cut)))


def roundest_between(low: float, high: float) -> int | float:
    """A number above `low` and at most `high`, near the middle and with few digits."""
    if high - low == 1 and high == round(high):
        return round(high)
    for digits in range(-15, 16):
        cut = round((low + high) / 2, digits)
        if abs(cut - (low + high) / 2) <= (high - low) / 4 and cut > low:
            return int(cut) if digits <= 0 else cut
    return high
