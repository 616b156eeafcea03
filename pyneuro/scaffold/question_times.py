"""The time of each table, where a question comes without --time, and the tables that cannot have one."""

import shlex
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from pyneuro.data.tables.dates import is_date
from pyneuro.errors import DataError
from pyneuro.ir.reach import reachable
from pyneuro.scaffold.clocks import DAY, Clock, find_clocks
from pyneuro.scaffold.names import is_id, shown, words
from pyneuro.scaffold.question import Question
from pyneuro.scaffold.survey import Column, Table, seconds_in
from pyneuro.scaffold.target import PARTS
from pyneuro.scaffold.timing import duration
from pyneuro.scaffold.undated import DATE_WORDS, TEXTS_TRIED, TIME_WORDS
from pyneuro.tables import TableSchema

# How the words of a date's name begin, if it says when a row came to be, or when something later happened.
BEGINNINGS = (
    *("creat", "start", "begin", "open", "placed", "order", "purchas", "sign", "join", "regist", "enrol"),
    *("insert", "record", "event", "occur", "issue", "post", "sent", "submit", "book", "admit", "admis"),
)
ENDINGS = (
    *("end", "last", "latest", "updat", "modif", "chang", "clos", "cancel", "delet", "expir", "due", "until"),
    *("ship", "deliver", "return", "refund", "churn", "left", "termin", "finish", "complet", "resolv"),
    *("requir", "estimat", "discharg", "death", "next"),
)
BIRTHS = ("birth", "born", "dob")
PERIODS = ("day", "week", "month", "quarter", "period")
UNIX_TIMES = 3e8, 4e9  # seconds, from 1979 to 2096
PRECEDED = 0.1  # a date that comes after more of the rows that point to its row is not when that came to be


@dataclass(slots=True)
class Dating:
    """What was settled for the user."""

    inferred: dict[Table, Column] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # tables, and why

    def remarks(self, used: Collection[Table]) -> list[str]:
        titles = ", ".join(column.title for table, column in self.inferred.items() if table in used)
        said = [f"Taken as the time from which a row and all its cells are known: {titles}."] * bool(titles)
        return said + [f"Left out {shown(name)}, as {why}." for name, why in self.left_out.items()]


def dated_otherwise(
    schemas: Mapping[str, TableSchema], subject: str, named: Collection[str]
) -> dict[str, str]:
    """Tables that only count weeks or the like, where the question's has dates. They need not be read.

    `subject` is the question's, and `named` has the tables and columns that the user's options speak for.
    """
    own = next((each for name, each in schemas.items() if _is_within(subject, name)), None)
    if own is None or not any(column.kind == "date" for column in own.columns):
        return {}
    ids, found = {column.name for column in own.columns if is_id(column.name)}, {}
    for name, schema in schemas.items():
        periods = [
            c.name for c in schema.columns if c.kind == "integer" and "".join(words(c.name)) in PERIODS
        ]
        has_dates = any(c.kind == "date" or _last_word(c.name) in DATE_WORDS for c in schema.columns)
        is_linked = any(c.name in ids and schema.primary_key != (c.name,) for c in schema.columns)
        if periods and is_linked and not has_dates and not any(_is_within(each, name) for each in named):
            found[name] = (
                f"its {shown(periods[0])} cannot be compared with dates, so it could tell the future"
            )
    return found


def find_horizon(within: str, table: Table, clocks: Mapping[Table, Clock]) -> float:
    """In the unit of the times. Numbers that plainly count days, weeks or Unix time may be asked in `14d`."""
    clock = clocks[table]
    while clock.column is None:
        clock = clocks[clock.sources[0].parent]
    unit, seconds = _last_word(clock.column.name), None
    if clock.column.kind == "date":
        seconds = 1.0
    elif within.strip()[-1:].isalpha():
        usual = np.nanmedian(clock.times)
        ticks = (each for each in (1.0, 0.001) if UNIX_TIMES[0] < usual * each < UNIX_TIMES[1])
        seconds = next(ticks, {"day": DAY, "week": 7 * DAY}.get(unit))
    if not (length := duration(within, "--within", dates=seconds is not None)):
        raise DataError(f"--within is how far the question looks ahead, so it cannot be {within}")
    return round(length / seconds, 6) if seconds else length


def _is_within(name: str, table: str) -> bool:
    return f"{name}.".casefold().startswith(f"{table}.".casefold())


def _last_word(name: str) -> str:
    return "".join(words(name)[-1:])


class TimeFinder:
    def __init__(
        self,
        tables: dict[str, Table],
        question: Question,
        given: Mapping[Table, Column],
        barred: dict[Column, str],
        timeless: Collection[Table | Column],
    ) -> None:
        self._tables, self._question, self._given = tables, question, given
        self._barred, self._timeless = barred, timeless
        self._needed = reachable([question.events.table], lambda table: (key.parent for key in table.keys))
        self._on_the_way = [table for table in self._needed if table is not question.entity]
        self.dates = (
            any(column.kind == "date" for column in given.values())
            if given
            else any(map(_holds_dates, (c for table in self._on_the_way for c in self._free(table))))
        )

    def clocks(self, dating: Dating, known: Collection[Table | Column]) -> dict[Table, Clock]:
        """It drops the tables that it leaves out, and bars the later dates of those that it gives a time."""
        for table in list(self._tables.values()):
            if table not in self._given and table not in self._timeless and (column := self._plain(table)):
                if column.kind == "text":
                    column.kind, column.values = "date", seconds_in(column)
                dating.inferred[table] = column
        times = {**self._given, **dating.inferred}
        for table, column in list(dating.inferred.items()):
            if self._is_preceded(table, times) or self._has_another_unit(column, times):
                del dating.inferred[table]
            elif (
                table not in self._needed and table not in known and (why := self._looks_ahead(table, column))
            ):
                dating.left_out[table.name] = f"{why}. To use it: --time {shlex.quote(column.title)}"
                self._drop(table)
                del dating.inferred[table]
        for table, column in dating.inferred.items():
            for other in self._candidates(table) if table not in known else ():
                if other not in known and other.is_numeric and (other.numbers() > column.numbers()).any():
                    self._barred[other] = "later than its row"
        clocks = find_clocks(self._tables, {**self._given, **dating.inferred})
        self._check_events(clocks)
        return clocks

    def _free(self, table: Table) -> list[Column]:
        columns = table.columns.values() if table.is_stored else ()
        return [column for column in columns if column not in self._barred and column not in self._timeless]

    def _candidates(self, table: Table) -> list[Column]:
        if self.dates:
            return [column for column in self._free(table) if _holds_dates(column)]
        numbers = (column for column in self._free(table) if column.kind in ("integer", "float"))
        named = (
            column for column in numbers if _last_word(column.name) in (*DATE_WORDS, *TIME_WORDS, "step")
        )
        # `delivery_time` may be a duration.
        return [c for c in named if _last_word(c.name) in (*DATE_WORDS, "at") or _begins_row(c, table)]

    def _plain(self, table: Table) -> Column | None:
        every = [column for column in self._candidates(table) if not _has_word(column, BIRTHS)]
        if len(every) == 1 and table is self._question.events.table:
            return every[0]
        left = [c for c in every if _has_table_name(c, table) or not _has_word(c, ENDINGS)]
        left = left if len(left) == 1 else [column for column in left if _begins_row(column, table)]
        return left[0] if len(left) == 1 else None

    def _is_preceded(self, table: Table, times: Mapping[Table, Column]) -> bool:
        if table is self._question.events.table or _begins_row(times[table], table):
            return False
        own = np.append(times[table].numbers(), np.nan)
        keys = (key for child in times for key in child.keys if key.parent is table and child.rows)
        return any((times[key.child].numbers() < own[key.pointers]).mean() > PRECEDED for key in keys)

    def _has_another_unit(self, column: Column, times: Mapping[Table, Column]) -> bool:
        """Numbers can be compared only if they count the same thing, as two columns of days do."""
        main = next((times[table] for table in self._on_the_way if table in times), column)
        units = {_last_word(each.name) for each in (main, column)}
        return not self.dates and len(units) > 1 and bool(units & {*PERIODS, "year", "season"})

    def _looks_ahead(self, table: Table, time: Column) -> str | None:
        """Labels, and sums over a period, are often dated by the start of the time that they tell of."""
        for column in table.columns.values():
            if 1 < len(column.values) <= 3 and all(str(cell).lower() in PARTS for cell in column.values):
                return f"its column {shown(column.name)} marks it as a table of labels, which tell the future"
        gaps = np.diff(np.sort(time.values))
        is_periodic = self.dates and len(gaps) > 1 and 1.5 * DAY < gaps.max() <= 1.15 * gaps.min()
        if is_periodic and any(table.is_unique((*key.columns, time.name)) for key in table.keys):
            is_panel = table.rows >= 3 * len(time.values)
            return "each of its rows may tell of the period after its time" if is_panel else None
        return None

    def _drop(self, table: Table) -> None:
        """With the tables that would have taken their time from it."""
        self._tables.pop(table.name, None)
        for other in list(self._tables.values()):
            keys, other.keys = other.keys, [key for key in other.keys if key.parent is not table]
            if keys != other.keys and other not in self._needed and not self._candidates(other):
                self._drop(other)

    def _check_events(self, clocks: Mapping[Table, Clock]) -> None:
        def is_dated(table: Table) -> bool:
            if table not in clocks or clocks[table].column is not None:
                return table in clocks
            parents = (key.parent for key in clocks[table].sources if key.parent in self._on_the_way)
            return not self._candidates(table) and any(map(is_dated, parents))

        if is_dated(table := self._question.events.table):
            return
        nearest = next(filter(None, map(self._candidates, self._on_the_way)), [])
        if not nearest and any(map(_holds_dates, self._free(self._question.entity))):
            raise DataError(
                f"the rows of {table.name} have no time but that of their row in "
                f"{self._question.entity.name}, so none comes after it. If a column gives them one, name it: "
                f"--time {table.name}.COLUMN"
            )
        options = " or ".join(f"--time {shlex.quote(column.title)}" for column in nearest)
        raise DataError(
            f"the question needs to know when each row of {table.name} came to be, and that is not plain "
            f"from the columns. Name the one that says so: {options or f'--time {table.name}.COLUMN'}"
        )


def _holds_dates(column: Column) -> bool:
    if column.kind != "text" or not column.values:
        return column.kind == "date" and bool(column.values)
    return all(map(is_date, column.values[:TEXTS_TRIED]))


def _has_word(column: Column, beginnings: tuple[str, ...]) -> bool:
    return any(word.startswith(beginnings) for word in words(column.name))


def _has_table_name(column: Column, table: Table) -> bool:
    """As `shipped_at` has in `shipments`, and `order_shipped_at` has not in `orders`."""
    own = [word for word in words(column.name) if word not in (*DATE_WORDS, *TIME_WORDS)]
    return all(any(word[:4] == other[:4] for other in words(table.name)) for word in own)


def _begins_row(column: Column, table: Table) -> bool:
    return _has_table_name(column, table) or (
        _has_word(column, BEGINNINGS) and not _has_word(column, ENDINGS)
    )
