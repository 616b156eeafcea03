"""A Tally whose solutions are a range of rows, as those of "this customer's orders in the last 30 days" are.

A back end can then find each customer's rows once, in order, for all the ranges that are asked of them.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from pyneuro.ir.steps import Filter, Step, Tally, Top, inlined, variables_of
from pyneuro.ir.terms import Term, Variable, variables_in

_FLIPPED = {"<": ">", ">": "<", "=<": ">=", ">=": "=<"}


@dataclass(frozen=True, slots=True)
class Bound:
    """The window's variable is `name` this term, whose variables are bound before the Tally."""

    name: str  # <, >, =< or >=
    term: Term


@dataclass(frozen=True, slots=True)
class Window:
    keys: tuple[Variable, ...]  # the bound variables that the steps and the folds read
    steps: tuple[Step, ...]  # the Tally's, without the bounds
    variable: Variable
    bounds: tuple[Bound, ...]
    count: Term | None = None  # of the range, only so many rows count
    is_descending: bool = False  # and they are the last ones


def window_of(tally: Tally, bound: Collection[Variable]) -> Window | None:
    """`bound` are the variables that are bound before it."""
    steps = list(inlined(tally.steps))
    read = set(variables_in(*(fold.expression for fold in tally.folds)))
    top = steps[0] if len(steps) == 1 and isinstance(steps[0], Top) else None
    if top is not None:
        # Which of several tied rows are the first matters only to their other columns.
        if len(top.keys) != 1 or not read <= {top.keys[0].variable, *bound}:
            return None
        steps = list(inlined(top.steps))
    found = [(step, *each) for step in steps for each in _bounds(step, bound)]
    variables = [top.keys[0].variable] if top else [variable for _, variable, _ in found]
    if not variables:
        return None
    variable = max(variables, key=variables.count)
    own = {id(step): each for step, other, each in found if other == variable}
    rest = tuple(step for step in steps if id(step) not in own)
    read.update(each for step in rest for each in variables_of(step))
    keys = tuple(each for each in bound if each in read)
    if top is None:
        return Window(keys, rest, variable, tuple(own.values()))
    return Window(keys, rest, variable, tuple(own.values()), top.count, top.keys[0].is_descending)


def _bounds(step: Step, bound: Collection[Variable]) -> Iterator[tuple[Variable, Bound]]:
    if isinstance(step, Filter) and step.name in _FLIPPED:
        left, right = step.arguments
        for name, own, other in ((step.name, left, right), (_FLIPPED[step.name], right, left)):
            known = list(variables_in(other))
            if isinstance(own, Variable) and own not in bound and known and all(v in bound for v in known):
                yield own, Bound(name, other)
