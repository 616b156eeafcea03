"""Prolog terms, and the lists in which they cross the bridge."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class Variable:
    number: int  # from 0 in each body
    name: str = "_"


@dataclass(frozen=True, slots=True)
class Constant:
    type: Literal["text", "integer", "float", "other"]  # other: [], a string or a rational, as its text
    value: Any


@dataclass(frozen=True, slots=True)
class Compound:
    name: str
    arguments: tuple["Term", ...]


Term = Variable | Constant | Compound


def constant(value: str | int | float) -> Constant:
    if isinstance(value, str):
        return Constant("text", value)
    return Constant("integer" if isinstance(value, int) else "float", value)


def variables_in(*terms: Term) -> Iterator[Variable]:
    """With repeats, from left to right."""
    for term in terms:
        if isinstance(term, Variable):
            yield term
        elif isinstance(term, Compound):
            yield from variables_in(*term.arguments)


def decode(encoded: Any) -> Term:
    """A term as prolog/pyneuro/grounding/encoding.pl gives it."""
    match encoded:
        case ["variable", number, name]:
            return Variable(number, name)
        case ["compound", name, *arguments]:
            return Compound(name, tuple(map(decode, arguments)))
        case ["other", written]:
            return Constant("other", written)
    return constant(encoded)


def encode(term: Term) -> Any:
    match term:
        case Variable(number, name):
            return ["variable", number, name]
        case Compound(name, arguments):
            return ["compound", name, *map(encode, arguments)]
    return ["other", term.value] if term.type == "other" else term.value
