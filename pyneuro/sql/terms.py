"""Prolog terms whose leaves may be SQL expressions."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from pyneuro.ir.terms import Compound, Constant, Term, Variable, variables_in
from pyneuro.sql.nodes import Node

NIL = Constant("other", "[]")
ANY = Constant("other", "_")  # an argument that is not given: it matches everything
NUMBERS = ("integer", "float", "date", "number")


@dataclass(frozen=True, slots=True)
class Dynamic(Variable):
    """A variable that the database binds, to an atom or a number."""

    number: int = field(default=-1, init=False, compare=False)
    name: str = field(default="_", init=False, compare=False)
    # text, integer or float; date, an integer if it is whole and else a float; number, which may be either
    type: str
    sql: Node


Cell = Constant | Dynamic  # a leaf of a bound term


def bundle(terms: Iterable[Term]) -> Compound:
    return Compound("", tuple(terms))


def leaves(term: Term) -> Iterator[Cell]:
    """Those of a bound term, from left to right."""
    if isinstance(term, Compound):
        for argument in term.arguments:
            yield from leaves(argument)
    else:
        assert isinstance(term, Cell)
        yield term


def map_leaves(term: Term, change: Callable[[Cell], Term]) -> Term:
    if isinstance(term, Compound):
        return Compound(term.name, tuple(map_leaves(argument, change) for argument in term.arguments))
    assert isinstance(term, Cell)
    return change(term)


def is_static(*terms: Term) -> bool:
    return not any(variables_in(*terms))


def is_bound(*terms: Term) -> bool:
    return all(isinstance(variable, Dynamic) for variable in variables_in(*terms))


def arguments_of(term: Term) -> tuple[Term, ...]:
    return term.arguments if isinstance(term, Compound) else ()


def key_of(goal: Term) -> str:
    """As in `edge/2`."""
    return f"{goal.value if isinstance(goal, Constant) else goal.name}/{len(arguments_of(goal))}"


def arity_of(key: str) -> int:
    return int(key.rpartition("/")[2])


def elements(term: Term) -> list[Term] | None:
    """The elements of a proper list."""
    found = []
    while key_of(term) == "[|]/2":
        first, term = arguments_of(term)
        found.append(first)
    return found if term == NIL else None


def shown(term: Term) -> str:
    """For messages."""
    if not isinstance(term, Compound):
        return str(term.value) if isinstance(term, Constant) else term.name
    if (items := elements(term)) is not None:
        return f"[{', '.join(map(shown, items))}]"
    parts = [shown(argument) for argument in term.arguments]
    is_infix = len(parts) == 2 and (term.name == "is" or not term.name[:1].isalpha())
    return f" {term.name} ".join(parts) if is_infix else f"{term.name}({', '.join(parts)})"
