"""What a database's name for a type says, beyond its kind."""

import re

_MYSQL_TYPES = {  # by the number that the protocol gives
    **dict.fromkeys((1, 2, 3, 9), "int"),
    **dict.fromkeys((0, 246), "decimal"),
    4: "float",
    5: "double",
    7: "timestamp",
    8: "bigint",
    10: "date",
    11: "time",
    12: "datetime",
    13: "year",
    16: "bit",
}
_TINYINT, _UNSIGNED, _BINARY, _JSON = 1, 32, 63, 245  # a type, a flag, a character set and a type


def is_any_number(sql_type: str) -> bool:
    """Whether it is a decimal that does not say how many places it has."""
    return sql_type.strip().lower() in ("numeric", "decimal", "number")


def passes_64_bits(sql_type: str) -> bool:
    """Whether it may hold a whole number that BIGINT does not."""
    name = sql_type.lower()
    if digits := re.match(r"(?:decimal|numeric)\((\d+)(?:, ?(\d+))?\)", name):
        return int(digits[1]) - int(digits[2] or 0) > 18
    return is_any_number(name) or bool(re.fullmatch(r"ubigint|u?hugeint|bigint.* unsigned.*", name))


def mysql_type(code: int, length: int, places: int, flags: int, character_set: int) -> str:
    """The name of the type of a result's column, as far as it matters here."""
    name = _MYSQL_TYPES.get(code, "blob" if character_set == _BINARY and code != _JSON else "text")
    if name == "decimal":  # the length counts the point and the sign
        return f"decimal({length - bool(places) - (not flags & _UNSIGNED)},{places})"
    if name == "timestamp":
        return f"timestamp({min(places, 6)})"
    if (code, length) == (_TINYINT, 1):
        return "tinyint(1)"
    return f"{name} unsigned" if name == "bigint" and flags & _UNSIGNED else name
