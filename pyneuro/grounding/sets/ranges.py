"""A scan that is followed by comparisons, as in `sale(C, Then), Then < Now`, visits only that range.

The comparisons still run afterwards, so the range may be a little too wide.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from pyneuro.arrays import Array
from pyneuro.grounding.sets.arithmetic import NotVectorised, evaluate
from pyneuro.grounding.sets.constants import Constants
from pyneuro.grounding.sets.facts import Matches, Table
from pyneuro.grounding.sets.frame import Frame, Goals
from pyneuro.ir.steps import Compute, Filter, Step
from pyneuro.ir.terms import Compound, Term, Variable

_FLIPPED = {"<": ">", ">": "<", "=<": ">=", ">=": "=<", "=:=": "=:="}
_ROUNDING = 1e-14  # of the bounds' size: moving a term to the other side may change a float's last digits


def matches_in_range(
    arguments: Sequence[Term],
    given: tuple[int, ...],
    goals: Goals,
    table: Table,
    frame: Frame,
    later: Sequence[Step],
    constants: Constants,
) -> Matches | None:
    """None if no comparison bounds one of the scan's arguments."""
    if len(given) == len(arguments) or not later or not isinstance(later[0], Filter | Compute):
        return None
    for position, variable in enumerate(arguments):
        if position in given or not isinstance(variable, Variable):
            continue
        low = high = None
        for name, bound, slack in _bounds(variable, later, frame, constants):
            if name not in ("<", "=<"):
                low = bound - slack if low is None else np.maximum(low, bound - slack)
            if name not in (">", ">="):
                high = bound + slack if high is None else np.minimum(high, bound + slack)
        is_bounded = (low is not None or high is not None) and not table.index(given).is_unique
        if is_bounded and (order := table.value_order(given, position, constants)):
            return order.between(order.index.groups(table.key_columns(goals), len(goals)), low, high)
    return None


def _bounds(
    variable: Variable, later: Sequence[Step], frame: Frame, constants: Constants
) -> Iterator[tuple[str, Array, Array]]:
    """Each comparison of the variable with what is known: its name, that bound, and its possible error."""
    for step in later:
        if isinstance(step, Compute) and not frame.free(step.result):
            step = Filter("=:=", (step.result, step.expression))
        if isinstance(step, Compute):
            continue
        if not isinstance(step, Filter):
            return
        if step.name not in _FLIPPED:
            continue
        left, right = step.arguments
        for name, own, other in ((step.name, left, right), (_FLIPPED[step.name], right, left)):
            if not frame.free(other):
                try:
                    bound = evaluate(other, frame, constants).astype(np.float64)
                    yield from _solved(name, own, bound, np.abs(bound), variable, frame, constants)
                except NotVectorised:
                    continue


def _solved(
    name: str, own: Term, bound: Array, size: Array, variable: Variable, frame: Frame, constants: Constants
) -> Iterator[tuple[str, Array, Array]]:
    """From `own name bound`, where `own` is the variable plus or minus bound terms."""
    if own == variable:
        yield name, bound, size * _ROUNDING
    elif isinstance(own, Compound) and own.name in ("+", "-") and len(own.arguments) == 2:
        left, right = own.arguments
        if not frame.free(right):
            known = evaluate(right, frame, constants)
            moved = bound - known if own.name == "+" else bound + known
            yield from _solved(name, left, moved, size + np.abs(known), variable, frame, constants)
        elif not frame.free(left):
            known = evaluate(left, frame, constants)
            name, moved = (name, bound - known) if own.name == "+" else (_FLIPPED[name], known - bound)
            yield from _solved(name, right, moved, size + np.abs(known), variable, frame, constants)
