"""RelBench's three tasks on the Formula 1 records, each as a folder of CSV files."""

import csv
import io
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from statistics import fmean
from typing import Any

from pyneuro.datasets.catalogue import CATALOGUE
from pyneuro.datasets.fetch import fetch
from pyneuro.errors import DataError
from pyneuro.files import AnyPath, write_atomically

Row = dict[str, Any]

FIRST_RACE, VALID_FROM, TEST_FROM = datetime(1950, 5, 13), datetime(2005, 1, 1), datetime(2010, 1, 1)
MOST_STEPS = 40  # of the validation part, and of the test part
TIMES = ("races.date", "qualifying.date", "task.date")  # the other tables take the time of their race

# What RelBench leaves out, besides URLs, positionText and the dates of practice.
LEFT_OUT = {
    "constructor_results": ("status",),
    "drivers": ("number", "code"),
    "qualifying": ("q1", "q2", "q3"),
    "races": ("time",),
    "results": ("time", "fastestLapTime", "fastestLapSpeed"),
}


@dataclass(frozen=True, slots=True)
class Task:
    """A driver's label at a time sums up `column` over their rows of `table` in the next `days`."""

    label: str
    table: str
    column: str
    days: int
    summary: Callable[[list[int]], float]


TASKS = {
    "driver-dnf": Task("dnf", "results", "statusId", 30, lambda cells: int(set(cells) != {1})),
    "driver-top3": Task("top3", "qualifying", "position", 30, lambda cells: int(min(cells) <= 3)),
    "driver-position": Task("position", "results", "positionOrder", 60, fmean),
}


def write_task(name: str, folder: AnyPath, *, frozen: bool = False) -> Path:
    """Make a folder with the records and `task.csv`: driverId, date, the label and split.

    `frozen` ends the records where the test begins, as RelBench does by default. `horizons.csv` says, for
    each date, up to when a model may read: that date, or if `frozen`, the start of its five-year period.
    A model that heeds it is trained on records that are as stale as those of its test.
    """
    if name not in TASKS:
        raise DataError(f"there is no Formula 1 task {name!r}; there are: {', '.join(TASKS)}")
    tables = {path.stem: _read(path) for path in fetch(CATALOGUE["f1"])}
    races = {race["raceId"]: race for race in tables["races"]}
    for race in races.values():
        race["date"] = datetime.fromisoformat(f"{race['date']} {race['time'] or '00:00'}")
    for row in tables["qualifying"]:
        row["date"] = races[row["raceId"]]["date"] - timedelta(days=1)

    def time_of(row: Row) -> datetime:
        return row.get("date") or (races[row["raceId"]]["date"] if "raceId" in row else datetime.min)

    task = TASKS[name]
    labels = _labels(task, [(time_of(row), row) for row in tables[task.table]])
    try:
        Path(folder).mkdir(parents=True)
        _write(Path(folder, "task.csv"), list(labels[0]), labels)
        dates = sorted({label["date"] for label in labels})
        horizons = [{"date": date, "known": _period(date) if frozen else date} for date in dates]
        _write(Path(folder, "horizons.csv"), ["date", "known"], horizons)
        for table, rows in tables.items():
            columns = [column for column in rows[0] if _is_kept(table, column)]
            kept = (row for row in rows if not frozen or time_of(row) <= TEST_FROM)
            _write(Path(folder, f"{table}.csv"), columns, kept)
    except OSError as error:
        raise DataError(f"cannot make the folder {folder}: {error.strerror}") from None
    return Path(folder)


def _labels(task: Task, timed: Sequence[tuple[datetime, Row]]) -> list[Row]:
    """Each part's times are a grid, so a row belongs to the window of at most one of them."""
    step = timedelta(days=task.days)
    cells = defaultdict(list)
    for time, row in timed:
        origin = TEST_FROM if time > TEST_FROM else VALID_FROM
        number = math.ceil((time - origin) / step) - 1  # of the window (start, start + step]
        start = origin + number * step
        split = "test" if origin == TEST_FROM else "train" if number < 0 else "valid"
        if number < MOST_STEPS and (split == "test" or start + step <= TEST_FROM):
            cells[start, int(row["driverId"]), split].append(int(row[task.column]))
    return [
        {"driverId": driver, "date": start, task.label: task.summary(own), "split": split}
        for (start, driver, split), own in sorted(cells.items())
        if start >= FIRST_RACE
    ]


def _period(date: datetime) -> datetime:
    return min(datetime(date.year - date.year % 5, 1, 1), TEST_FROM)


def _is_kept(table: str, column: str) -> bool:
    dropped = ("url", "positionText", *LEFT_OUT.get(table, ()))
    return column not in dropped and not column.endswith(("_date", "_time"))


def _read(path: Path) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return [
            {name: "" if cell == r"\N" else cell for name, cell in row.items()}
            for row in csv.DictReader(file)
        ]


def _write(path: Path, columns: list[str], rows: Iterable[Row]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)
    write_atomically(path, text.getvalue().encode(), DataError)
