"""Literals, bodies and clauses. A variable is a number: the head's come first."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from pyneuro.discovery.clauses.predicates import Predicate

WORLD = -1  # the variable for an example's world


class Symbol(NamedTuple):
    id: int


Argument = int | Symbol
Types = Mapping[int, str]  # of variables


@dataclass(frozen=True, slots=True)
class Atom:
    predicate: Predicate
    arguments: tuple[Argument, ...]
    inputs: tuple[int, ...] = ()  # the positions that must be bound
    size: float = 1.0  # what it adds to the length of a program


@dataclass(frozen=True, slots=True)
class Comparison:
    name: str  # ==, \==, <, >= or =<
    arguments: tuple[Argument, ...]  # a variable, and a variable or a constant
    size: float = 1.0

    @property
    def is_threshold(self) -> bool:
        return self.name in ("<", ">=") and isinstance(self.arguments[1], Symbol)


@dataclass(frozen=True, slots=True)
class Negation:
    body: "Body"
    size: float  # beside that of its body


Literal = Atom | Comparison | Negation
Body = tuple[Literal, ...]


@dataclass(frozen=True, slots=True)
class Clause:
    body: Body
    types: tuple[tuple[int, str], ...] = ()  # of its variables, if it is to be refined

    @property
    def size(self) -> float:
        """With the head."""
        return 1 + size_of(self.body)


def size_of(body: Body) -> float:
    return sum(each.size + (size_of(each.body) if isinstance(each, Negation) else 0) for each in body)


def variables_of(body: Body) -> Iterator[int]:
    """With repeats, and with those that are local to a negation."""
    for literal in body:
        if isinstance(literal, Negation):
            yield from variables_of(literal.body)
        else:
            yield from (each for each in literal.arguments if isinstance(each, int))


def renamed(body: Body, names: Mapping[int, Argument]) -> Body:
    def argument(own: Argument) -> Argument:
        return names.get(own, own) if isinstance(own, int) else own

    return tuple(
        replace(each, body=renamed(each.body, names))
        if isinstance(each, Negation)
        else replace(each, arguments=tuple(map(argument, each.arguments)))
        for each in body
    )
