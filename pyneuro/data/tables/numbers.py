"""Numbers that are written as text. A column is read as a whole, and an ambiguous one is refused."""

import re
from decimal import Decimal

import numpy as np

from pyneuro.data.relation import column_of
from pyneuro.data.tables import duck
from pyneuro.data.tables.duck import Masked
from pyneuro.data.tables.kinds import Kind
from pyneuro.data.tables.text import Texts, Unreadable, matches


def _number(mark: str, groups: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{groups}]\d{{3}})+)" if groups else r"\d+"
    return rf"[+{_MINUS}-]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d{{1,3}})?"


_MINUS = "\u2212"
_SPACES = " '\u00a0\u202f\u2019"  # between thousands
_GROUP = {".": ",", ",": "."}  # what may part thousands, beside each decimal mark
_WITH = {mark: _number(mark, group + _SPACES) for mark, group in _GROUP.items()}
NUMBER = "|".join(_WITH.values())


def is_number(text: str) -> bool:
    return bool(re.fullmatch(NUMBER, text, re.ASCII))


def shown_mark(text: str) -> str | None:
    """The decimal mark that a number must have: "," for 0,5 and "." for 0.5, but None for 1.200."""
    marks = [mark for mark, pattern in _WITH.items() if re.fullmatch(pattern, text, re.ASCII)]
    return marks[0] if len(marks) == 1 else None


def number_kind(texts: Texts) -> Kind:
    """For cells that all match NUMBER."""
    if texts.first(matches(r"[+-]?0\d.*")):  # an id such as 007
        return "text"
    try:
        if _plain(texts).all_match(r"[+-]?\d+"):
            return "integer"
    except Unreadable:  # it is refused when it is read, unless that is as text
        return "float"
    return "text" if texts.first(matches(r"-?\d{16,}")) else "float"  # as floats, two long ids could be one


def floats(texts: Texts) -> Masked:
    if texts.castable in ("integer", "float"):
        return texts.cast("DOUBLE")
    plain = _plain(texts.present)
    plain.refuse("isinf(TRY_CAST(cell AS DOUBLE))", "is too large for a float")
    return plain.cast("DOUBLE")


def integers(texts: Texts) -> Masked:
    """Exactly, however long they are."""
    if texts.castable == "integer":
        return texts.cast("BIGINT")
    plain = _plain(texts.present).changed(r"regexp_replace(cell, '(\d)\.0*$', '\1')")
    if plain.castable == "integer":
        return plain.cast("BIGINT")
    spelt = plain.each("cell")
    exact = list(map(Decimal, spelt.filled("0")))
    for row, number in enumerate(exact):
        if number != number.to_integral_value():
            raise Unreadable(texts.at(row), "is not an integer")
    return np.ma.array(column_of(list(map(int, exact))), mask=spelt.mask)


def _plain(texts: Texts) -> Texts:
    """Each number as Python spells it. Outside a file, only that spelling is one."""
    texts.refuse(f"NOT {matches(NUMBER if texts.style else _number('.', ''))}", "is not a number")
    mark = _decimal_mark(texts)
    old = duck.literal(_MINUS + mark + _GROUP[mark] + _SPACES)
    return texts.changed(f"translate(cell, {old}, '-.')")


def _decimal_mark(texts: Texts) -> str:
    if texts.style is None:
        return "."
    if said := texts.style.options.decimal:
        texts.refuse(f"NOT {matches(_WITH[said])}", f"is not a number with the decimal mark {said!r}")
        return said
    # A cell shows its mark by being no number with the other.
    shown = {mark: cell for mark in _WITH if (cell := texts.first(f"NOT {matches(_WITH[_GROUP[mark]])}"))}
    if len(shown) == 2:
        earlier, later = sorted(shown.values())
        raise Unreadable(later, f"and {earlier} have different decimal marks: use one")
    mark = next(iter(shown), texts.style.usual_mark)
    # The other mark parts thousands only if a cell such as 1.234,5 shows it.
    doubtful = _GROUP[mark] if mark else ".,"
    has_it = matches(f".*[{doubtful}].*")
    with_either = " AND ".join(map(matches, _WITH.values()))
    if (cell := texts.first(has_it)) and not texts.first(f"{has_it} AND NOT ({with_either})"):
        raise Unreadable(
            cell,
            f"could be {re.sub('[.,]', '', cell.text)} or a number with three decimals: say which"
            " decimal mark the file has, with ?decimal=comma or ?decimal=point after its name",
        )
    return mark or "."
