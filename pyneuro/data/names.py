"""Match the names that a model uses with those that the data has."""

import re
from collections.abc import Collection

from pyneuro.errors import DataError

_LISTED = 20


def folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip()).casefold()


def spelling(name: str, known: Collection[str], what: str) -> str | None:
    """The name itself, or else the one that differs only in case, or by a space or dash for `_`."""
    if name in known:
        return name
    found = [other for other in known if folded(other) == folded(name)]
    if len(found) > 1:
        either = " or ".join(map(repr, found))
        raise DataError(f"{what} {name} could be {either}: quote the one that you mean")
    return found[0] if found else None


def nearly(name: str, other: str) -> bool:
    """Whether one looks like a slip for the other: a plural, or a letter out of place."""
    short, long = sorted((folded(each).replace("_", "") for each in (name, other)), key=len)
    if short == long or (len(short) > 2 and long in (f"{short}s", f"{short}es", f"{short[:-1]}ies")):
        return True
    if len(short) < 4 or not one_letter_apart(name, other):
        return False
    # In a short word, another letter often makes another word.
    return len(short) < len(long) or sorted(short) == sorted(long) or len(short) > 6


def one_letter_apart(name: str, other: str) -> bool:
    """A letter is missing, wrong, or swapped with the next, as also in `likes` and `lives`."""
    short, long = sorted((folded(name), folded(other)), key=len)
    if len(short) < 3 or len(long) - len(short) > 1 or _series(short) == _series(long):
        return False
    if len(short) < len(long):
        return any(long[:k] + long[k + 1 :] == short for k in range(len(long)))
    wrong = [k for k in range(len(long)) if short[k] != long[k]]
    swapped = len(wrong) == 2 and wrong[1] - wrong[0] == 1 and sorted(short) == sorted(long)
    return swapped or (len(wrong) == 1 and len(long) > 3)


def _series(name: str) -> str:
    """The same for names that are meant to differ: ring5 and ring6, side_a and side_b, posx and posy."""
    words = re.sub(r"[yz]$", "x", name).split("_")
    return "_".join(re.sub(r"\d", "", word) for word in words if len(word) > 1)


def hint(name: str, known: Collection[str]) -> str:
    """The end of a message that says that `name` is not there."""
    if near := [other for other in known if nearly(name, other)]:
        return f": did you mean {near[0]}?"
    listed = ", ".join(list(known)[:_LISTED]) + (", ..." if len(known) > _LISTED else "")
    return f"; it has {listed or 'none at all'}"
