"""What Prolog itself answers during an export."""

import itertools
from collections.abc import Sequence

from pyneuro.bridge import engine
from pyneuro.errors import PyneuroError
from pyneuro.ir.terms import Compound, Term, Variable, decode, encode
from pyneuro.sql.refusals import Refusal
from pyneuro.sql.terms import Dynamic, key_of, shown


def answers(module: str, goal: Term) -> list[Term]:
    """The instances that hold of a goal that reads no data. Each column counts as a free variable."""
    numbers = itertools.count(-1, -1)

    def general(term: Term) -> Term:
        if isinstance(term, Compound):
            return Compound(term.name, tuple(map(general, term.arguments)))
        return Variable(next(numbers)) if isinstance(term, Dynamic) else term

    engine.consult("databases/sql")
    try:
        found = engine.call("pyneuro_sql:answers(M, Goal, Found)", M=module, Goal=encode(general(goal)))[
            "Found"
        ]
    except PyneuroError as error:
        raise Refusal(f"{shown(goal)} raises an error: {error}") from None
    if found == "many":
        raise Refusal(f"{shown(goal)} has too many answers")
    if found == "unbound":
        raise Refusal(f"{key_of(goal)} is translated only for constants, and here it reads a column")
    return list(map(decode, found))


def parsed(texts: Sequence[str]) -> list[Term]:
    engine.consult("databases/sql")
    return list(map(decode, engine.call("pyneuro_sql:written(Texts, Terms)", Texts=list(texts))["Terms"]))


def is_tabled(module: str, key: str) -> bool:
    engine.consult("databases/sql")
    return bool(engine.call("pyneuro_sql:is_tabled(M, Key, Answer)", M=module, Key=key)["Answer"])
