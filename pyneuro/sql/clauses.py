"""A model's rules and clauses as terms, and the goals that Prolog itself answers during an export."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pyneuro.bridge import engine
from pyneuro.errors import PyneuroError
from pyneuro.sql.terms import (
    Refusal,
    Term,
    Variable,
    arguments_of,
    decode,
    elements,
    encode,
    shown,
    variables_of,
)

if TYPE_CHECKING:
    from pyneuro.model.model import Model


@dataclass(frozen=True, slots=True)
class Item:
    goal: Term
    shared: frozenset[Variable]  # the variables that are not local to it


@dataclass(frozen=True, slots=True)
class Clause:
    where: str
    encoded: Sequence[Any]

    def copy(self) -> tuple[Term, Term, Term]:
        """The value, head and body, with new variables."""
        variables: dict[int, Variable] = {}
        value, head, body = (decode(part, variables) for part in self.encoded)
        return value, head, body


class Clauses:
    def __init__(self, model: "Model") -> None:
        self.module = model.module
        engine.consult("databases/sql")
        found = engine.call("pyneuro_sql:clauses(M, Clauses)", M=self.module)["Clauses"]
        self._rules = found["rules"]
        self.helpers, self.computed = _by_key(found["helpers"]), _by_key(found["computed"])
        self.opaque, self.tabled = set(found["opaque"]), set(found["tabled"])

    def rule(self, number: int) -> tuple[Term, list[Item], list[Term]]:
        """The head, the items, and the term of each slot."""
        variables: dict[int, Variable] = {}
        head, items, slots = (decode(part, variables) for part in self._rules[number])
        pairs = map(arguments_of, elements(items) or ())
        return head, [Item(goal, frozenset(variables_of(own))) for goal, own in pairs], elements(slots) or []

    def answers(self, goal: Term) -> list[Term]:
        """The instances that hold of a goal that reads no data."""
        try:
            found = engine.call("pyneuro_sql:answers(M, Goal, Found)", M=self.module, Goal=encode(goal, {}))
        except PyneuroError as error:
            raise Refusal(f"{shown(goal)} raises an error: {error}") from None
        if found["Found"] == "many":
            raise Refusal(f"{shown(goal)} has too many answers")
        return [decode(answer, {}) for answer in found["Found"]]


def parsed(texts: Sequence[str]) -> list[Term]:
    engine.consult("databases/sql")
    return [
        decode(term, {})
        for term in engine.call("pyneuro_sql:written(Texts, Terms)", Texts=list(texts))["Terms"]
    ]


def _by_key(clauses: Sequence[Sequence[Any]]) -> dict[str, list[Clause]]:
    found: dict[str, list[Clause]] = {}
    for key, where, *encoded in clauses:
        found.setdefault(key, []).append(Clause(where, encoded))
    return found
