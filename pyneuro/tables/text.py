"""Numbers that are written as text. A column is read as a whole, and an ambiguous one is refused."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

from pyneuro.language.program import cell_text


class Unreadable(Exception):
    """A cell that cannot be what it should be. The table adds its place."""

    def __init__(self, cell: Any, cause: str) -> None:
        shown = repr(cell) if isinstance(cell, str) else cell_text(cell)
        super().__init__(f"{shown if len(shown) <= 60 else f'{shown[:57]}...'} {cause}")
        self.cell, self.cause = cell, cause


@dataclass(frozen=True, slots=True)
class Style:
    """What a CSV file as a whole says about its numbers."""

    decimal_commas: bool = False


def _number(mark: str, groups: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{groups}]\d{{3}})+)" if groups else r"\d+"
    return re.compile(rf"[+\u2212-]?(?:{whole}(?:{mark}\d*)?|{mark}\d+)(?:[eE][+-]?\d{{1,3}})?", re.ASCII)


_SPACES = " '\u00a0\u202f\u2019"  # between thousands
_PLAIN = _number(r"\.", "")
_POINT = _number(r"\.", "," + _SPACES)
_COMMA = _number(",", "." + _SPACES)
_WHOLE = re.compile(r"[+\u2212-]?\d+", re.ASCII)
_PADDED = re.compile(r"0\d", re.ASCII)
_SIMPLE = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d+(?:[eE][+-]?\d\d?)?)?", re.ASCII)
_FROM_POINT = str.maketrans("\u2212", "-", "," + _SPACES)
_FROM_COMMA = str.maketrans("\u2212,", "-.", "." + _SPACES)


def simple_kind(texts: Collection[str], style: Style | None) -> Literal["integer", "float"] | None:
    """A short cut for the usual column, which `int` or `float` can read as it is."""
    if not texts or not all(map(_SIMPLE.fullmatch, texts)):
        return None
    if "." not in "".join(texts):
        return "integer"
    return None if style and style.decimal_commas else "float"


def is_number(text: str) -> bool:
    return bool(_POINT.fullmatch(text) or _COMMA.fullmatch(text))


def has_decimal_comma(text: str) -> bool:
    return "," in text and bool(_COMMA.fullmatch(text)) and not _POINT.fullmatch(text)


def is_padded(text: str) -> bool:
    """As an id such as 007 is."""
    return bool(_PADDED.match(text))


def are_whole(texts: Collection[str], style: Style) -> bool:
    if all(map(_WHOLE.fullmatch, texts)):
        return True
    try:
        return all(map(_WHOLE.fullmatch, plain_numbers(texts, style).values()))
    except Unreadable:
        return False


def plain_numbers(texts: Collection[str], style: Style | None) -> dict[str, str]:
    """Each number as Python spells it. Outside a file, only that spelling is one."""
    for text in texts:
        if not (is_number(text) if style else _PLAIN.fullmatch(text.strip())):
            raise Unreadable(text, "is not a number")
    table = _FROM_COMMA if style and _uses_commas(texts, style) else _FROM_POINT
    return {text: text.translate(table) for text in texts}


def _uses_commas(texts: Collection[str], style: Style) -> bool:
    if not style.decimal_commas and not any("," in text or text.count(".") > 1 for text in texts):
        return False
    marked = [text for text in texts if "." in text or "," in text]
    points = [text for text in marked if not _COMMA.fullmatch(text)]
    commas = [text for text in marked if not _POINT.fullmatch(text)]
    if points and commas:
        odd, usual = (points, commas) if len(points) < len(commas) else (commas, points)
        raise Unreadable(odd[0], f"and {usual[0]!r} have different decimal marks: use one")
    uses_commas = bool(commas) or (style.decimal_commas and not points)
    # The other mark parts thousands only if a cell such as 1.234,5 shows it.
    group = "." if uses_commas else ","
    if not any(group in text for text in points + commas):
        for text in marked:
            if group in text:
                raise Unreadable(
                    text,
                    f"could be {text.replace(group, '')} or a number with three decimals:"
                    " save the file with one decimal mark and nothing between thousands",
                )
    return uses_commas


def whole(cell: Any, number: str | float | Decimal) -> int:
    """Exactly, however long it is."""
    exact = Decimal(number)
    if not exact.is_finite() or exact != exact.to_integral_value():
        raise Unreadable(cell, "is not an integer")
    return int(exact)
