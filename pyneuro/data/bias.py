"""What a learning problem has beside its facts and labels. None of it is run when it is read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from pyneuro.ir.program import Cell

IN, OUT, CONSTANT, EITHER, FIXED = "+", "-", "#", "?", "="

_COMMENT = re.compile(r"%\*.*?\*%|%[^\n]*|/\*.*?\*/", re.DOTALL)
_NAME = r"\s*([a-z_]\w*)\s*"
_ONE_VARIABLE = re.compile(
    r"#count\s*\{\s*\w+\s*:\s*var_type\(\s*\w+\s*,\s*\w+\s*,\s*([a-z]\w*)\s*\)\s*\}\s*(?:!=|>)\s*1\b"
)


@dataclass(frozen=True, slots=True)
class Mode:
    name: str
    roles: tuple[str, ...]
    types: tuple[Cell, ...] | None  # for a FIXED argument, its constant


@dataclass(frozen=True, slots=True)
class Clause:
    """A clause that is no ground fact, or a directive that such clauses may need."""

    key: str  # empty for a directive
    text: str
    names: Sequence[str]  # that it may call or declare
    where: str


@dataclass(eq=False)
class Bias:
    heads: list[Mode] = field(default_factory=list)
    bodies: list[Mode] = field(default_factory=list)
    is_complete: bool = True  # whether `bodies` lists all that a clause may use
    has_recursion: bool = False
    single_types: set[str] = field(default_factory=set)  # a clause has one variable of each
    clauses: list[Clause] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # directives, each with its place


def read_popper_bias(text: str) -> Bias:
    """Its facts, and the usual rules that allow constants and limit a type to one variable."""
    text = _COMMENT.sub(" ", text)
    statements = [each.strip() for each in re.split(r"(?<!\.)\.(?!\.)", text)]

    def facts(pattern: str) -> list[tuple[str, ...]]:
        return [found.groups() for each in statements if (found := re.fullmatch(pattern, each))]

    def tuples(name: str) -> dict[tuple[str, int], tuple[str, ...]]:
        listed = [
            (own, re.findall(r"\w+", items))
            for own, items in facts(rf"{name}\({_NAME},\s*\(?([\w\s,]*)\)?\s*\)")
        ]
        return {(own, len(items)): tuple(items) for own, items in listed}

    types, directions = tuples("type"), tuples("direction")

    def modes(kind: str) -> list[Mode]:
        keys = [(name, int(arity)) for name, arity in facts(rf"{kind}\({_NAME},\s*(\d{{1,3}})\s*\)")]
        roles = {key: tuple(IN if each == "in" else OUT for each in own) for key, own in directions.items()}
        return [Mode(key[0], roles.get(key, (EITHER,) * key[1]), types.get(key)) for key in keys]

    constants = [Mode(name, (EITHER,), (type_,)) for name, type_ in facts(rf"constant\({_NAME},{_NAME}\)")]
    made = [
        each
        for each in statements
        if each.startswith("body_pred") and ":-" in each and "constant(" not in each
    ]
    return Bias(
        modes("head_pred"),
        modes("body_pred") + constants,
        is_complete=not made,
        has_recursion="enable_recursion" in statements,
        single_types=set(_ONE_VARIABLE.findall(text)),
    )
