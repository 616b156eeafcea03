"""Dates that are written as text, as seconds since 1970 in UTC."""

import re
from collections.abc import Collection
from datetime import datetime, timedelta

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.columns import seconds_column
from pyneuro.data.relation import objects
from pyneuro.data.tables import duck
from pyneuro.data.tables.duck import Masked
from pyneuro.data.tables.text import Texts, Unreadable, matches

_NAMES = "january february march april may june july august september october november december"
_MONTH = "(?:{})".format("|".join(f"{name}|{name[:4]}|{name[:3]}" for name in _NAMES.split()))
_DAYS = (
    r"\d{4}(?:-\d\d?-|/\d\d?/|\.\d\d?\.)\d\d?",
    r"\d\d?(?:-\d\d?-|/\d\d?/|\.\d\d?\.)\d{4}|\d\d?/\d\d?/\d\d",
    rf"\d\d?[ -]{_MONTH}[ -](?:\d{{4}}|\d\d)",
    rf"{_MONTH} \d\d?,? \d{{4}}",
)
_TIME = r"(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?) ?([AP]M)? ?(?:Z|UTC|GMT|([+-])(\d\d)(?::?(\d\d))?)?"
DATE = rf"(?i:({'|'.join(_DAYS)})(?:(?:T|,? +){_TIME})?)"
_PARTS = ["day", "time", "half", "sign", "hours", "minutes"]  # the groups of DATE
_COUNT = r"-?\d+(\.\d+)?"
_SERIAL = r"([1-9]\d{3}|[1-7]\d{4})(\.\d+)?"
_DOUBTFUL = {
    r"\d\d?[ /-]\w+[ /-]\d\d(\D.*)?": "does not say its century",
    r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d": "could be a day or a count of seconds",
}
_EITHER_FIRST = r"\d\d?[-/]\d.*"
_ORDERS = {"dmy": "%d %m %Y", "mdy": "%m %d %Y"}
_ISO = "write dates as 2024-01-31"


def is_date(text: str) -> bool:
    return bool(re.fullmatch(DATE, text.strip(), re.ASCII))


def parse_dates(texts: Collection[str]) -> dict[str, int | float]:
    found = seconds(Texts.of(objects(list(texts)))).tolist() if texts else []
    return dict(zip(texts, found, strict=True))


def date_text(seconds: int | float) -> str | None:
    """As 2017-11-01 or 2017-11-01 08:30:00. None for a number that is beyond the years 1 to 9999."""
    try:
        return (datetime(1970, 1, 1) + timedelta(seconds=seconds)).isoformat(" ").removesuffix(" 00:00:00")
    except (OverflowError, ValueError):
        return None


def is_ambiguous(text: str) -> bool:
    """Whether it starts as 01/11/2017 does, where either the day or the month may come first."""
    return bool(re.fullmatch(_EITHER_FIRST, text.strip()))


def order_in(column: Texts | Array) -> str | None:
    """Whether a column of dates is written dmy or mdy. None if it has neither."""
    if not isinstance(column, Texts):
        column = Texts.of(objects([cell for cell in set(column.tolist()) if isinstance(cell, str)]))
    return _order(column.present) if column.present.first(matches(_EITHER_FIRST)) else None


def seconds(texts: Texts, *, has_counts: bool = False, order: str | None = None) -> Masked:
    """With `has_counts`, a number is a count of seconds. Without an `order`, the cells must show it."""
    moment = "TRY_CAST(cell AS TIMESTAMP)"
    if texts.castable != "date":
        texts = texts.present
        texts.refuse(f"NOT {matches(f'{DATE}|{_COUNT}' if has_counts else DATE)}", f"is not a date: {_ISO}")
        for pattern, cause in _DOUBTFUL.items():
            texts.refuse(matches(pattern), f"{cause}: {_ISO}")
        if texts.style:
            texts.refuse(matches(_SERIAL), f"could be a year or a spreadsheet's day: {_ISO}")
        counted = "make_timestamp(TRY_CAST(TRY_CAST(cell AS DECIMAL(30, 6)) * 1000000 AS BIGINT))"
        moment = f"CASE WHEN {matches(_COUNT)} THEN {counted} ELSE {_moment(order or _order(texts))} END"
    moments = texts.each(moment)
    if moments.count() < len(moments):
        texts.refuse(f"{moment} IS NULL AND {texts.is_present}", "is a date that does not exist")
    return np.ma.array(seconds_column(moments.filled(np.datetime64(0, "us"))), mask=moments.mask)


def _order(texts: Texts) -> str:
    """One day above 12 settles it for the column. With dots, the day comes first everywhere."""
    if texts.style and texts.style.options.dates:
        return texts.style.options.dates
    day_first = texts.first(matches(r"(1[3-9]|[23]\d)[-/]\d.*|\d\d?\.\d\d?\..*"))
    month_first = texts.first(matches(r"\d\d?[-/.](1[3-9]|[23]\d)[-/.].*"))
    if day_first and month_first:
        raise Unreadable(month_first, f"is not a date if the day comes first, as in {day_first}")
    if not (day_first or month_first):
        remedy = "put ?dates=dmy or ?dates=mdy after the file's name" if texts.style else _ISO
        differs = f"{matches(_EITHER_FIRST)} AND {_moment('dmy')} <> {_moment('mdy')}"
        texts.refuse(differs, f"could have the day or the month first: {remedy}")
    return "mdy" if month_first else "dmy"


def _moment(order: str) -> str:
    """SQL for the timestamp of a cell that matches DATE."""
    parts = f"regexp_extract(upper(cell), {duck.literal(f'^{DATE}$')}, {_PARTS})"
    day, time, half, sign, hours, minutes = (f"({parts}).{part}" for part in _PARTS)
    # Three words or numbers, with the month's name cut to three letters.
    day = rf"regexp_replace({day}, '([A-Z]{{3}})?[A-Z]*[-/., ]+', '\1 ', 'g')"
    formats = ["%Y %m %d", _ORDERS[order], "%d %b %Y", "%b %d %Y"]
    time = f"TRY_CAST(replace(coalesce(nullif({time}, ''), '0:00'), ',', '.') AS TIME)"
    shift = f"CASE {half} WHEN 'AM' THEN 0 WHEN 'PM' THEN 12 END + hour({time}) % 12 - hour({time})"
    zone = f"60 * TRY_CAST({sign} || {hours} AS INT) + CAST({sign} || '0' || {minutes} AS INT)"
    return (
        f"CAST(try_strptime({day}, {formats}) AS DATE) + {time}"
        f" + to_minutes(60 * coalesce({shift}, 0) - coalesce({zone}, 0))"
    )
