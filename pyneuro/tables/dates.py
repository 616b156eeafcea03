"""Dates, as seconds since 1970 in UTC."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta

from pyneuro.data.columns import seconds_of
from pyneuro.tables.text import Unreadable

_EPOCH, _SECOND = datetime(1970, 1, 1), timedelta(seconds=1)
_TIME = r"(?:(?:T|,? +)(?P<time>\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>[AP]M)?"
_ZONE = r" ?(?P<zone>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?"
_YEAR_FIRST, _YEAR_LAST, _DAY_NAME, _NAME_DAY = _FORMS = [
    re.compile(day + _TIME + _ZONE, re.ASCII | re.IGNORECASE)
    for day in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<day>\d\d?)(?P<mark>[-/.])(?P<month>\d\d?)\2(?P<year>\d{4}|(?<=/)\d\d)",
        r"(?P<day>\d\d?)[ -](?P<month>[a-z]{3,9})[ -](?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3,9}) (?P<day>\d\d?),? (?P<year>\d{4})",
    )
]
_USUAL = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d)?", re.ASCII)
_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: k + 1 for k, name in enumerate(_NAMES.split()) for size in (3, 4, 9)}
_ISO = "write dates as 2024-01-31"


def moment_of(seconds: float) -> datetime:
    return _EPOCH + timedelta(seconds=seconds)


def _match(text: str) -> re.Match[str] | None:
    for form in _FORMS:
        if found := form.fullmatch(text.strip()):
            return found if found["month"].isdigit() or found["month"].lower() in _MONTHS else None
    return None


def is_date(text: str) -> bool:
    return bool(_USUAL.fullmatch(text) or _match(text))


def parse_dates(texts: Collection[str]) -> dict[str, int | float]:
    if all(map(_USUAL.fullmatch, texts)):
        with suppress(ValueError):  # the long way finds the cell
            return {text: (datetime.fromisoformat(text) - _EPOCH) // _SECOND for text in texts}
    matches = {}
    for text in texts:
        if (found := _match(text)) is None:
            raise Unreadable(text, f"is not a date: {_ISO}")
        if len(found["year"]) == 2:
            raise Unreadable(text, f"does not say its century: {_ISO}")
        matches[text] = found
    swapped = _month_first({text: found for text, found in matches.items() if found.re is _YEAR_LAST})
    return {
        text: _seconds(text, found, swapped and found.re is _YEAR_LAST) for text, found in matches.items()
    }


def _month_first(matches: dict[str, re.Match[str]]) -> bool:
    """One day above 12 settles it for the column. With dots, the day comes first everywhere."""
    day_first = [text for text, found in matches.items() if int(found["day"]) > 12 or found["mark"] == "."]
    month_first = [text for text, found in matches.items() if int(found["month"]) > 12]
    if day_first and month_first:
        raise Unreadable(month_first[0], f"is not a date if the day comes first, as in {day_first[0]!r}")
    if not (day_first or month_first):
        for text, found in matches.items():
            if int(found["day"]) != int(found["month"]):
                raise Unreadable(text, f"could have the day or the month first: {_ISO}")
    return bool(month_first)


def _seconds(text: str, found: re.Match[str], swapped: bool) -> int | float:
    day, month = int(found["day"]), _MONTHS.get(found["month"].lower()) or int(found["month"])
    if swapped:
        day, month = month, day
    written, rest = (found["time"] or "0:00").split(":", 1)
    hour = int(written) % 12 + 12 * (found["half"].upper() == "PM") if found["half"] else int(written)
    zone = found["zone"] if found["zone"] and not found["zone"].isalpha() else ""
    try:
        return seconds_of(
            datetime.fromisoformat(f"{found['year']}-{month:02}-{day:02}T{hour:02}:{rest}{zone}")
        )
    except ValueError:
        raise Unreadable(text, "is a date that does not exist") from None
