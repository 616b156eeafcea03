"""The rules that a user gives discovery as a start. Their text is read, never run."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from pyneuro.bridge import engine
from pyneuro.errors import ModelError


class KnownRule(NamedTuple):
    place: str  # for messages
    head: str
    ways: tuple[str, ...]  # whether the path follows each of the body's relations ahead or back
    body: tuple[str, ...]


def known_rules(form: Literal["compositions", "paths"], text: str | None, advice: str) -> Iterator[KnownRule]:
    """`advice` is the message for a clause that is not of that form."""
    if text is None:
        return
    engine.consult("discovery/known")
    rows = engine.call("pyneuro_known:known_rules(Form, Text, Rows)", Form=form, Text=text)["Rows"]
    for line, kind, found in rows:
        place = f"known rules, line {line}"
        if kind == "unreadable":
            raise ModelError(f"{place}: this is not Prolog: {found.replace('_', ' ')}")
        if kind == "other":
            raise ModelError(f"{place}: {advice}")
        head, ways, body = found
        yield KnownRule(place, str(head), tuple(ways), tuple(map(str, body)))
