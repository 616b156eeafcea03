"""Relations: how bound terms are laid out as the rows of a table."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from pyneuro.ir.terms import Constant, Term
from pyneuro.sql.nodes import Node, column, verbatim
from pyneuro.sql.refusals import Refusal
from pyneuro.sql.terms import NUMBERS, Cell, Dynamic, leaves, map_leaves

T = TypeVar("T")

# The computed predicates that some rows come from. A predicate's demand must not come from itself.
Origins = frozenset[object]
NO_ORIGINS: Origins = frozenset()
_NO_SQL = verbatim("")


@dataclass(frozen=True, slots=True)
class Relation:
    """The pattern's dynamic leaves are its columns; constants take no column."""

    source: Node  # what stands after FROM
    pattern: Term
    origins: Origins = NO_ORIGINS
    repeats: bool = False  # whether two rows may be equal

    def row(self, alias: str) -> Term:
        """The pattern, with the columns of the table that has this alias."""
        columns = (Dynamic(key.type, column(key.sql.name, alias)) for key in keys_in(self.pattern))
        return _with_keys(self.pattern, columns)


@dataclass(frozen=True, slots=True)
class Part(Generic[T]):
    """Terms that fit one pattern: for each its owner, and the leaves that go in the key columns."""

    pattern: Term
    rows: list[tuple[T, list[Cell]]]


def column_leaves(types: Iterable[str], letter: str = "k") -> list[Dynamic]:
    return [Dynamic(kind, column(f"{letter}{n}")) for n, kind in enumerate(types)]


def keys_in(term: Term) -> list[Dynamic]:
    return [leaf for leaf in leaves(term) if isinstance(leaf, Dynamic)]


def pattern_of(term: Term) -> Term:
    """The pattern of a relation that holds `keys_in(term)`."""
    return _with_keys(term, iter(column_leaves(key.type for key in keys_in(term))))


def _with_keys(term: Term, keys: Iterator[Dynamic]) -> Term:
    return map_leaves(term, lambda leaf: next(keys) if isinstance(leaf, Dynamic) else leaf)


def shape_of(term: Term) -> Term:
    """The term with only a type for each leaf that a column can hold. A date counts as an integer."""
    return map_leaves(term, _type_only)


def _type_only(leaf: Cell) -> Term:
    return leaf if leaf.type == "other" else Dynamic("integer" if leaf.type == "date" else leaf.type, _NO_SQL)


def partition(owned: Sequence[tuple[T, Term]], *, split: bool = True) -> list[Part[T]]:
    """Sort bound terms into parts that no term can be in two of.

    A leaf that is constant in all terms of one shape stays in the pattern. Without `split`, it does only if
    it is the same constant.
    """
    shapes: dict[Term, list[tuple[T, list[Cell]]]] = {}
    for owner, term in owned:
        shapes.setdefault(shape_of(term), []).append((owner, list(leaves(term))))
    for one, other in itertools.combinations(shapes, 2):
        if map_leaves(one, _any_number) == map_leaves(other, _any_number):
            both = zip(leaves(one), leaves(other), strict=True)
            if all(a == b or "number" in (a.type, b.type) for a, b in both):
                raise uncertain_number()
    parts: dict[Term, Part[T]] = {}
    for shape, rows in shapes.items():
        columns = [_column_for(cells, split=split) for cells in zip(*(row for _, row in rows), strict=True)]
        for owner, row in rows:
            pairs = list(zip(columns, row, strict=True))
            pattern = pattern_of(_with_leaves(shape, [column or cell for column, cell in pairs]))
            keys = [cell for column, cell in pairs if column]
            parts.setdefault(pattern, Part(pattern, [])).rows.append((owner, keys))
    return list(parts.values())


def _column_for(cells: Sequence[Cell], *, split: bool) -> Dynamic | None:
    if all(isinstance(cell, Constant) for cell in cells) and (split or len(set(cells)) == 1):
        return None
    return Dynamic("date" if any(cell.type == "date" for cell in cells) else cells[0].type, _NO_SQL)


def _with_leaves(shape: Term, cells: Sequence[Cell]) -> Term:
    remaining = iter(cells)
    return map_leaves(shape, lambda _: next(remaining))


def _any_number(leaf: Cell) -> Term:
    return Dynamic("number", _NO_SQL) if leaf.type in NUMBERS else leaf


def uncertain_number() -> Refusal:
    return Refusal(
        "it matters here whether a number is an integer or a float, and the arithmetic may give either:"
        " wrap that in float/1, or divide with //"
    )
