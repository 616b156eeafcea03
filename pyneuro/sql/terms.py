"""Prolog terms whose leaves may be SQL expressions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pyneuro.errors import ExportError


class Refusal(ExportError):
    """Something has no exact translation. The innermost rule or clause adds its place."""

    def __init__(self, cause: str, where: str | None = None) -> None:
        super().__init__(cause if where is None else f"{where}: cannot export to SQL: {cause}")
        self.cause, self.where = cause, where

    def at(self, where: str) -> "Refusal":
        return self if self.where else type(self)(self.cause, where)


class Stuck(Refusal):
    """A refusal that may go away once more variables are bound."""


@dataclass(frozen=True, slots=True, eq=False)
class Variable:
    name: str = "_"


@dataclass(frozen=True, slots=True)
class Constant:
    type: str  # text, integer, float; or other, for [], strings and rationals, with their text as the value
    value: Any


@dataclass(frozen=True, slots=True)
class Dynamic:
    """An atom or number that only the database knows."""

    # text, integer or float; date, an integer if it is whole and else a float; number, which may be either
    type: str
    sql: str


@dataclass(frozen=True, slots=True)
class Compound:
    name: str
    arguments: tuple["Term", ...]


Term = Variable | Constant | Dynamic | Compound

NIL = Constant("other", "[]")
TRUE = Constant("text", "true")
NUMBERS = ("integer", "float", "date", "number")


def constant(value: str | int | float) -> Constant:
    return Constant({str: "text", int: "integer", float: "float"}[type(value)], value)


def compound(name: str, *arguments: Term) -> Compound:
    return Compound(name, arguments)


def bundle(terms: Sequence[Term]) -> Compound:
    return Compound("", tuple(terms))


def decode(encoded: Any, variables: dict[int, Variable]) -> Term:
    """A term as prolog/pyneuro/databases/sql.pl gives it. New `variables` make a new copy."""
    match encoded:
        case ["variable", number, name]:
            return variables.setdefault(number, Variable(name))
        case ["compound", name, *parts]:
            return Compound(name, tuple(decode(part, variables) for part in parts))
        case ["other", written]:
            return Constant("other", written)
    return constant(encoded)


def encode(term: Term, numbers: dict[Variable, int]) -> Any:
    match term:
        case Variable():
            return ["variable", numbers.setdefault(term, len(numbers))]
        case Compound(name, arguments):
            return ["compound", name, *(encode(argument, numbers) for argument in arguments)]
    assert isinstance(term, Constant)
    return ["other", term.value] if term.type == "other" else term.value


def leaves(*terms: Term) -> Iterator[Term]:
    for term in terms:
        if isinstance(term, Compound):
            yield from leaves(*term.arguments)
        else:
            yield term


def map_leaves(term: Term, change: Callable[[Any], Term]) -> Term:
    if isinstance(term, Compound):
        return Compound(term.name, tuple(map_leaves(argument, change) for argument in term.arguments))
    return change(term)


def variables_of(*terms: Term) -> list[Variable]:
    return list(dict.fromkeys(leaf for leaf in leaves(*terms) if isinstance(leaf, Variable)))


def is_static(*terms: Term) -> bool:
    return all(isinstance(leaf, Constant) for leaf in leaves(*terms))


def arguments_of(goal: Term) -> tuple[Term, ...]:
    return goal.arguments if isinstance(goal, Compound) else ()


def key_of(goal: Term) -> str:
    """As in `edge/2`; empty for what cannot be called."""
    if isinstance(goal, Compound):
        return f"{goal.name}/{len(goal.arguments)}"
    return f"{goal.value}/0" if isinstance(goal, Constant) and goal.type == "text" else ""


def elements(term: Term) -> list[Term] | None:
    """The elements of a proper list."""
    found = []
    while isinstance(term, Compound) and key_of(term) == "[|]/2":
        first, term = term.arguments
        found.append(first)
    return found if term == NIL else None


def shown(term: Term) -> str:
    """For messages."""
    match term:
        case Variable(name):
            return name
        case Constant(_, value):
            return str(value)
        case Compound(name, (left, right)) if name == "is" or not (name[:1].isalpha() or name == "[|]"):
            return f"{shown(left)} {name} {shown(right)}"
        case Compound(name, arguments):
            items = elements(term)
            listed = ", ".join(map(shown, arguments if items is None else items))
            return f"{name}({listed})" if items is None else f"[{listed}]"
    return "_"
