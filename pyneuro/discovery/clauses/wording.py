"""Clauses as Prolog text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pyneuro.discovery.clauses.literals import (
    Argument,
    Atom,
    Body,
    Comparison,
    Literal,
    Negation,
    renamed,
    variables_of,
)
from pyneuro.discovery.clauses.predicates import Stored
from pyneuro.discovery.clauses.symbols import Symbols
from pyneuro.discovery.programs import Key, variable_text
from pyneuro.prolog_text import clause, term


@dataclass(frozen=True, slots=True)
class Worded:
    head: list[str]  # the arguments
    goals: list[str]
    names: dict[int, str]  # of the variables

    def lines(self, name: str, neck: str = ":-", values: Sequence[str] = ()) -> list[str]:
        groups = [each for each in (values, self.goals) if each]
        return clause(term(name, *self.head), neck, *groups or [["true"]])

    def text(self, name: str) -> str:
        """On one line."""
        return " ".join(line.strip() for line in self.lines(name)).replace(" :- true.", ".")


def worded(body: Body, target: Key, recursive: str, symbols: Symbols, kept: int | None = None) -> Worded:
    """A variable that must equal something is replaced by that, unless it is `kept`.

    A call of the target gets the name `recursive`.
    """
    body, replaced = _substituted(body, set(range(target.arity)), set(range(target.arity)), kept)
    head = [replaced.get(each, each) for each in range(target.arity)]
    used = dict.fromkeys(each for each in (*head, *variables_of(body)) if isinstance(each, int) and each >= 0)
    names = {variable: variable_text(number) for number, variable in enumerate(used)}

    def text(argument: Argument) -> str:
        return names[argument] if isinstance(argument, int) else symbols.text(argument.id)

    def goal(literal: Literal) -> str:
        if isinstance(literal, Comparison):
            left, right = map(text, literal.arguments)
            return f"{left} {'=' if literal.name == '==' else literal.name} {right}"
        if isinstance(literal, Negation):
            inner = ", ".join(map(goal, literal.body))
            return f"\\+ ({inner})" if literal.body[1:] else f"\\+ {inner}"
        key, arguments = literal.predicate.key, literal.arguments[literal.predicate.in_worlds :]
        return term(recursive if key == target else key.quoted, *map(text, arguments))

    return Worded(list(map(text, head)), list(map(goal, body)), names)


def _substituted(
    body: Body, seen: set[int], free: set[int], kept: int | None
) -> tuple[Body, dict[int, Argument]]:
    """Of the variables `seen`, only the `free` ones are replaced, and of the others those that facts bind.

    A predicate with clauses may answer otherwise once more is given.
    """
    replaced: dict[int, Argument] = {}
    seen, free, rest = set(seen), set(free), list[Literal]()
    for literal in body:
        if isinstance(literal, Negation):
            rest.append(replace(literal, body=_substituted(literal.body, seen, set(), kept)[0]))
            continue
        if isinstance(literal, Atom) and isinstance(literal.predicate, Stored):
            free |= set(variables_of((literal,))) - seen
        seen |= set(variables_of((literal,)))
        if isinstance(literal, Comparison) and literal.name == "==":
            left, right = literal.arguments
            variable, value = (right, left) if isinstance(right, int) else (left, right)
            is_untouched = variable not in (kept, *replaced, *replaced.values()) and value not in replaced
            if isinstance(variable, int) and variable in free and is_untouched:
                replaced[variable] = value
                continue
        rest.append(literal)
    return renamed(tuple(rest), replaced), replaced
