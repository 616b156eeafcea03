"""What `init` tells its user: why it stops, and what it chose or left out."""

import shlex
from collections.abc import Iterable, Mapping, Sequence

from pyneuro.prolog_text import constant
from pyneuro.scaffold.features import Features
from pyneuro.scaffold.names import shown
from pyneuro.scaffold.survey import Key
from pyneuro.scaffold.target import Target
from pyneuro.scaffold.undated import Dated
from pyneuro.scaffold.walk import Walk


def reasons_to_stop(target: Target, dated: Sequence[Dated], leaks: Mapping[str, str]) -> str:
    lines = []
    if dated:
        lines.append(
            "the task has a time, but some dates are in a table that has no --time, so a prediction could "
            "read its own future."
        )
    for each in dated:
        title = each.column.title
        lines += [
            f"  {title}",
            f"    if it says when the row came to be: {_options('time', [title])}",
            f"    if the row is known at any time, as with a birth date: {_options('timeless', [title])}",
            f"    to leave it out: {_options('ignore', [title if each.looked_up else each.table.name])}",
        ]
    if leaks:
        lines += [
            f"the target {target.column.title} is given away, so a model would test well and fail in use.",
            *(f"  {name} {cause}" for name, cause in leaks.items()),
            f"Leave out what is only known after the outcome: {_options('ignore', leaks)}",
            f"Keep what is really known when a prediction is made: {_options('known', leaks)}",
        ]
    return "\n".join(lines)


def _options(option: str, names: Iterable[str]) -> str:
    return " ".join(f"--{option} {shlex.quote(name)}" for name in names)


def about_classes(target: Target) -> list[str]:
    if target.task != "binary":
        return []
    negative, positive = map(constant, target.classes)
    return [f"Class 1 is {target.column.title} = {positive}, not {negative}: a score is its probability."]


def about_tables(walk: Walk) -> list[str]:
    said = []
    if walk.clocks and (timeless := [shown(table.name) for table in walk.tables if table not in walk.clocks]):
        said.append(f"Without a time, and so taken as always known: {', '.join(timeless)}.")
    if unused := [shown(table.name) for table in walk.features if table not in walk.tables]:
        said.append(f"Not used, as no message comes from them: {', '.join(unused)}.")
    for (key, layer), rows in walk.costly.items():
        step = f"{shown(key.child.name)}.{about_key(key)}"
        said.append(f"Left out of layer {layer}, as it would look at {rows:,} rows: {step}.")
    return said


def about_dates(harmless: Sequence[Dated]) -> list[str]:
    titles = ", ".join(each.column.title for each in harmless)
    remark = f"Taken as timeless, as no date is later than a prediction that reads it: {titles}."
    return [remark] if harmless else []


def about_columns(walk: Walk) -> list[str]:
    obvious = "the target", "the splits"
    said = ((table, unused_columns(walk.features[table], obvious)) for table in walk.encoded)
    return [f"Left out of {shown(table.name)}: {columns}." for table, columns in said if columns]


def unused_columns(features: Features, obvious: Sequence[str] = ()) -> str:
    said = {why: names for why, names in features.unused.items() if why not in obvious}
    return "; ".join(f"{', '.join(map(shown, names))} ({why})" for why, names in said.items())


def about_key(key: Key) -> str:
    return f"{', '.join(map(shown, key.columns))} -> {shown(key.parent.name)}"
