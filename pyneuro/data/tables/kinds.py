"""The five kinds of column, and the kind that an SQL type declares."""

import re
from dataclasses import dataclass
from typing import Literal

from pyneuro.arrays import Array

Kind = Literal["integer", "float", "text", "date", "boolean"]

_TYPES: dict[Kind, str] = {
    "boolean": r"bool(ean)?|tinyint\(1\)",
    "integer": r"u?(tiny|small|medium|big|huge)?int(eger|\d+)?(\(\d+\))?"
    r"|(decimal|numeric)\(\d+(, ?0)?\)|year.*",
    "float": r"(real|float\d*|double( precision)?|decimal(?=\()|numeric(?=\())(\(.*\))?",
    "date": r"date|(datetime|timestamp)(?!.*\]).*",
    "text": r"(n?(var)?char(acter)?( varying)?|(tiny|medium|long)?text|string)(\(\d+\))?",
}


@dataclass(frozen=True, slots=True, eq=False)
class Cells:
    """A column. Dates are seconds. Text is objects, as are huge integers and seconds with fractions."""

    values: Array  # [rows] 0, False or "" where null
    null: Array  # [rows]
    kind: Kind


def declared_kind(sql_type: str) -> Kind | None:
    """None for a type that leaves it to the values, such as a bare NUMERIC."""
    name = re.sub(r" (unsigned|zerofill)", "", sql_type.strip().lower())
    return next((kind for kind, pattern in _TYPES.items() if re.fullmatch(pattern, name)), None)
