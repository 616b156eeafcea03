"""Names from a database, as words and as names of predicates and variables."""

import re
import unicodedata
from collections.abc import Iterable

from pyneuro.prolog_text import atom

ID_WORDS = ("id", "key", "uuid", "guid", "ref", "pk", "fk")


def words(name: str) -> list[str]:
    """`homeTeamID` and `Home team_id` both give home, team, id."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", plain)]


def singular(word: str) -> str:
    if word in ("movies", "cookies", "calories", "ties") or word.endswith(("ouses", "auses")):
        return word.removesuffix("s")
    for ending, replacement in (("ies", "y"), ("sses", "ss"), ("uses", "us"), ("xes", "x"), ("ches", "ch")):
        if word.endswith(ending):
            return word.removesuffix(ending) + replacement
    return word if word.endswith(("ss", "us", "is")) or len(word) < 3 else word.removesuffix("s")


def is_id(name: str) -> bool:
    spelt = [word for word in words(name) if not word.isdigit()]
    return bool(spelt) and spelt[-1] in ID_WORDS


def stem(name: str) -> str:
    """`household_id` without its id."""
    return " ".join(word for word in words(name) if word not in ID_WORDS)


def shown(name: str) -> str:
    """For a comment or a message."""
    return name if re.fullmatch(r"\w+", name) else atom(name)


class Names:
    """Gives out names that differ from each other and from those taken."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)

    def __contains__(self, name: str) -> bool:
        return name in self._taken

    def predicate(self, *parts: str) -> str:
        stem = "_".join(re.sub(r"_(?=\d)", "", "_".join(words(part))) for part in parts if words(part))
        return self._fresh(stem if stem[:1].isalpha() else f"t{stem}", "_")

    def variable(self, name: str) -> str:
        kept = [word for word in words(name) if word not in ID_WORDS] or words(name)
        stem = "".join(singular(word).capitalize() for word in kept)
        return self._fresh(stem if stem[:1].isalpha() else f"X{stem}", "")

    def quantity(self, phrase: str) -> str:
        """A variable with all the words of the phrase, as `SalesMean`."""
        stem = "".join(word.capitalize() for word in words(phrase))[:40]
        return self._fresh(stem if stem[:1].isalpha() else f"X{stem}", "")

    def _fresh(self, stem: str, joint: str) -> str:
        name, number = stem, 1
        while name in self._taken:
            number += 1
            name = f"{stem}{joint}{number}"
        self._taken.add(name)
        return name
