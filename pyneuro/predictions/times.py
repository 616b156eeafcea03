"""The time at which entities are scored."""

from contextlib import suppress

from pyneuro.data.binding.bound import BoundData
from pyneuro.data.columns import cells_of
from pyneuro.errors import DataError
from pyneuro.grounding.atom_columns import proved_atoms
from pyneuro.language.arguments import Argument, columns_behind
from pyneuro.language.goal_dates import GoalDates
from pyneuro.language.source import Source

Time = int | float  # a date is its seconds


def read_time(model: Source, bound: BoundData, argument: Argument, given: object) -> Time:
    """`given` is text, a number, or a date of Python, numpy or pandas."""
    time = cells_of([given], "the time").tolist()[0]
    dates = GoalDates(model, bound)
    if isinstance(time, str):
        return (
            dates.seconds(argument, time)
            if dates.holds_dates(argument)
            else read_time(model, bound, argument, _number(time))
        )
    behind = columns_behind(model.program, bound.sources, model.links, argument)
    if behind and behind[0].column.type == "float":
        return float(time)
    return int(time) if time % 1 == 0 else float(time)


def _number(text: str) -> Time:
    for kind in int, float:
        with suppress(ValueError):
            return kind(text)
    raise DataError(
        f"this model's times are numbers, and {text!r} is not one. If they are dates, write Column:date"
    )


def default_time(model: Source, bound: BoundData, key: str) -> Time:
    predicate = model.program.outputs[key].rows.default_time
    assert predicate is not None
    times = set(proved_atoms(model, bound, predicate).columns[0].tolist())
    if len(times) != 1 or not isinstance(time := times.pop(), int | float):
        raise DataError(f"the option default_time of {key} gives no one time for this data: give --at DATE")
    return time
