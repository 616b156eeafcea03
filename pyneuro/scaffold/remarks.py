"""What `init` tells its user: why it stops, and what it chose or left out."""

import shlex
from collections.abc import Iterable, Mapping, Sequence

from pyneuro.prolog_text import comment, constant
from pyneuro.scaffold.design import Design
from pyneuro.scaffold.features import Features
from pyneuro.scaffold.names import shown
from pyneuro.scaffold.question_labels import LOTS, Asking
from pyneuro.scaffold.survey import Key, Table
from pyneuro.scaffold.target import Target
from pyneuro.scaffold.timing import duration_text, moment_text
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
            f"the target {target.title} is given away, so a model would test well and fail in use.",
            *(f"  {name} {cause}" for name, cause in leaks.items()),
            f"Leave out what is only known after the outcome: {_options('ignore', leaks)}",
            f"Keep what is really known when a prediction is made: {_options('known', leaks)}",
        ]
    return "\n".join(lines)


def _options(option: str, names: Iterable[str]) -> str:
    return " ".join(f"--{option} {shlex.quote(name)}" for name in names)


def what_is_predicted(design: Design) -> str:
    title = "".join(c if c.isprintable() else " " for c in design.walk.target.title)
    if design.asking is None:
        return title
    horizon = duration_text(design.asking.horizon, dates=design.timing.dates)
    return f"{title} within {horizon}, for {shown(design.asking.question.entity.name)}"


def who_exists(asking: Asking) -> str:
    entity = asking.question.entity
    each = f"each row of {shown(entity.name)}" if entity.is_stored else f"each {shown(entity.name)}"
    tables = " or ".join(shown(events.table.name) for events in asking.witnesses)
    return f"{each} that has an earlier row in {tables}" if tables else f"{each}, after its own time"


def about_question(design: Design) -> list[str]:
    if (asking := design.asking) is None:
        return []
    grid, dates, routes = asking.grid, design.timing.dates, asking.question.events.routes
    starts = ", ".join(
        f"{part} from {moment_text(times[0], dates=dates)}" for part, times in grid.parts.items()
    )
    sample = f", in a sample of {asking.lots / LOTS:.0%}" * (asking.lots < LOTS)
    said = [
        f"The question is asked of {who_exists(asking)}{sample}.",
        f"It has {len(grid.times):,} cut-offs, {duration_text(grid.step, dates=dates)} apart: {starts}.",
    ]
    if len(lasts := list(dict.fromkeys(route[-1] for route in routes))) > 1:
        titles = [key.child.columns[key.columns[0]].title for key in lasts]
        said.append(
            f"A row counts through any of {', '.join(titles)}. For one alone: {_options('for', titles[:1])}"
        )
    return said


def about_classes(target: Target) -> list[str]:
    if target.task != "binary" or target.question:
        return []
    if target.several:
        positives = ", ".join(f"{each.column.name} = {constant(each.classes[1])}" for each in target.several)
        return [f"The scores are the probabilities of {positives}."]
    negative, positive = map(constant, target.classes)
    return [f"Class 1 is {target.column.title} = {positive}, not {negative}: a score is its probability."]


def about_tables(design: Design) -> list[str]:
    walk = design.walk
    said = design.dating.remarks({*design.tables, *(t for history in design.tried for t in history.tables)})
    if walk.clocks and (timeless := [shown(each.name) for each in design.tables if each not in walk.clocks]):
        said.append(f"Without a time, and so taken as always known: {', '.join(timeless)}.")
    tried = {table for history in design.tried for table in history.tables}
    unused = [table for table in walk.features if table.is_stored and table not in design.tables]
    if names := [shown(table.name) for table in unused if table in tried]:
        said.append(f"Not used, as their history adds too little on the training labels: {', '.join(names)}.")
    if names := [shown(table.name) for table in unused if table not in tried]:
        said.append(f"Not used, as no message comes from them: {', '.join(names)}.")
    if design.timing.stale:
        period = duration_text(design.timing.stale[1], dates=design.timing.dates)
        said.append(
            f"The records end up to {period} before the held-out predictions. So that training is like that, "
            "the model reads them with a lag of up to that long."
        )
    return said


def about_labels(design: Design) -> list[str]:
    if design.walk.target.several:
        return []
    unit = "such as 14d or 8h, or 0s for at once" if design.timing.dates else "in the unit of the times"
    remark = (
        "Earlier labels are not used, and they are often the best input. To use them, say how long after its "
        f"time a label is known: --known-after DELAY, {unit}."
    )
    return (
        [remark]
        if design.walk.clocks and design.walk.target.table.is_stored and design.timing.known_after is None
        else []
    )


def table_comments(table: Table, walk: Walk) -> list[str]:
    """For the model file."""
    if not table.is_stored:
        return []
    clock, when = walk.clocks.get(table), ""
    if clock is not None and clock.column is not None:
        when = f", each at the time in {shown(clock.column.name)}"
    elif clock is not None:
        parents = " and ".join(shown(key.parent.name) for key in clock.sources)
        when = f", each at the {'latest time' if len(clock.sources) > 1 else 'time'} of its row in {parents}"
    lines = comment(f"{shown(table.name)}: {table.rows:,} rows{when}.")
    inferred = [f"key {', '.join(map(shown, table.identity))}"] if table.identity_inferred else []
    inferred += [about_key(key) for key in table.keys if key.origin == "inferred"]
    if inferred:
        lines += comment(f"Inferred: {'; '.join(inferred)}.", "  ")
    if unused := unused_columns(walk.features[table]):
        lines += comment(f"Not inputs: {unused}.", "  ")
    return lines


def about_dates(harmless: Sequence[Dated]) -> list[str]:
    titles = ", ".join(each.column.title for each in harmless)
    remark = f"Taken as timeless, as no date is later than a prediction that reads it: {titles}."
    return [remark] if harmless else []


def about_columns(design: Design) -> list[str]:
    obvious = "the target", "the splits"
    said = ((table, unused_columns(design.walk.features[table], obvious)) for table in design.tables)
    lines = [f"Left out of {shown(table.name)}: {columns}." for table, columns in said if columns]
    if refused := [column.title for each in design.walk.features.values() for column in each.refused]:
        lines.append(f"Their words or values add too little on the training labels: {', '.join(refused)}.")
    return lines


def unused_columns(features: Features, obvious: Sequence[str] = ()) -> str:
    said = {why: names for why, names in features.unused.items() if why not in obvious}
    return "; ".join(f"{', '.join(map(shown, names))} ({why})" for why, names in said.items())


def about_key(key: Key) -> str:
    parent = shown(key.parent.name) + " (which has no table)" * (not key.parent.is_stored)
    return f"{', '.join(map(shown, key.columns))} -> {parent}"
