"""Refuse a join that would come out empty only because one side says 1 and the other '1' or 1.0."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from decimal import Decimal
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from pyneuro.arrays import Array
from pyneuro.bridge import engine
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.binding.facts import Facts
from pyneuro.data.relation import column_of, exact_cell
from pyneuro.data.tables.dates import is_date, parse_dates
from pyneuro.data.tables.numbers import is_number
from pyneuro.data.tables.text import Unreadable
from pyneuro.errors import DataError
from pyneuro.ir.reach import reachable

Origin = tuple[Any, ...]  # as prolog/pyneuro/language/joins.pl describes; a constant also has its type
Origins = frozenset[Origin]
_DECIMAL = re.compile(r"[+-]?\d+(\.\d*)?", re.ASCII)
_SAMPLE = 100  # cells

HasAny = Callable[[Facts, int, Array], bool]  # whether a column, counted from 0, has one of these cells


def check_joins(
    module: str, data: BoundData, checked: Collection[str] = (), has_any: HasAny | None = None
) -> None:
    """The predicates in `checked` have passed this check together. `has_any` may save reading a column."""
    engine.consult("language/joins")
    trees = engine.in_thread(lambda: engine.call("pyneuro_joins:clause_trees(M, Trees)", M=module))["Trees"]
    flows, values = _Flows(trees), _Values(data, has_any)

    def is_new(*sides: Origin) -> bool:
        return any(side[0] == "column" and side[1] not in checked for side in sides)

    seen = set()
    for sides, where in flows.meetings.items():
        for pair in product(*(_sides(flows.ends(side)) for side in sides)):
            if pair not in seen and is_new(*pair):
                seen.add(pair)
                values.check_meeting(where, *pair)
    for origin, where in flows.numbers.items():
        for end in _sides(flows.ends(frozenset([origin]))):
            if end not in seen and is_new(end):
                seen.add(end)
                values.check_number(where, end)


def _sides(ends: Origins) -> list[Origin]:
    """Each column by itself, and all the constants as one more."""
    constants = frozenset(end[1:] for end in ends if end[0] == "constant")
    return sorted(end for end in ends if end[0] == "column") + [("constants", constants)] * bool(constants)


def _origins(listed: Iterable[list[Any]]) -> Origins:
    return frozenset((o[0], type(o[1]), o[1]) if o[0] == "constant" else tuple(o) for o in listed)


class _Flows:
    def __init__(self, trees: list[Any]) -> None:
        self.meetings: dict[tuple[Origins, Origins], str] = {}
        self.numbers: dict[Origin, str] = {}
        self.given: dict[Origin, Origins] = {}
        for clause, (where, tree) in enumerate(trees):
            bound = self._walk(tree, clause, where)
            self.given |= {("variable", clause, number): origins for number, origins in bound.items()}
        self.ends = cache(self._ends)

    def _walk(self, tree: list[Any], clause: int, where: str) -> dict[int, Origins]:
        """Note what meets what, and return what each variable gets."""
        bound: dict[int, Origins] = defaultdict(frozenset)
        match tree:
            case ["binds", number, origins]:
                bound[number] = _origins(origins)
            case ["meets", left, right]:
                self.meetings.setdefault((_origins(left), _origins(right)), where)
            case ["number", number]:
                self.numbers.setdefault(("variable", clause, number), where)
            case [joiner, trees]:
                for inner in trees:
                    for number, origins in self._walk(inner, clause, where).items():
                        if joiner == "and" and bound[number]:
                            self.meetings.setdefault((bound[number], origins), where)
                        bound[number] |= origins
        return bound

    def _ends(self, origins: Origins) -> Origins:
        reached = reachable(origins, lambda origin: self.given.get(origin, ()))
        return frozenset(origin for origin in reached if origin[0] != "variable")


def _loosely(cell: Any, dates: dict[str, int | float]) -> Any:
    """Equal for cells that a person would take for the same."""
    if not isinstance(cell, str):
        return cell
    text = cell.strip().casefold()
    if _DECIMAL.fullmatch(text):
        return Decimal(text) if float(text).is_integer() else float(text)
    return dates.get(cell, {"true": 1, "false": 0}.get(text, text))


def _is_quantity(text: str) -> bool:
    return is_number(text.strip()) or is_date(text)


class _Values:
    def __init__(self, data: BoundData, has_any: HasAny | None) -> None:
        self.data, self._has_any = data, has_any
        self.exact, self.loose = cache(self._exact), cache(self._loose)

    def _cells(self, side: Origin) -> list[Any]:
        if side[0] == "constants":
            return sorted((cell for _, cell in side[1]), key=repr)
        facts = self.data.facts.get(side[1])
        return facts.columns[side[2] - 1].tolist() if facts else []

    def _pieces(self, side: Origin) -> list[Array]:
        """The cells of `_cells`, without copying them."""
        if side[0] == "constants":
            return [column_of(self._cells(side))]
        facts = self.data.facts.get(side[1])
        return [layer.columns[side[2] - 1] for layer in facts.layers] if facts else []

    def _is_plainly_sound(self, left: Origin, right: Origin) -> bool:
        """Both are integers, one is empty, their starts meet, or a sample of the smaller is in the larger."""
        small, large = sorted((left, right), key=lambda side: sum(map(len, self._pieces(side))))
        pieces = self._pieces(small)
        if not pieces or all(piece.dtype == np.int64 for piece in (*pieces, *self._pieces(large))):
            return True
        starts = [
            {exact_cell(c) for own in self._pieces(side) for c in own[:_SAMPLE].tolist()}
            for side in (left, right)
        ]
        if not starts[0].isdisjoint(starts[1]):
            return True
        if self._has_any is None or large[0] == "constants":
            return False
        return any(self._has_any(self.data.facts[large[1]], large[2] - 1, own[:_SAMPLE]) for own in pieces)

    def _exact(self, side: Origin) -> set[Any]:
        """To Python 1 is 1.0, so floats are set apart."""
        return {(float, cell) if type(cell) is float else cell for cell in self._cells(side)}

    def _loose(self, side: Origin) -> dict[Any, Any]:
        cells, dates = dict.fromkeys(self._cells(side)), {}
        with suppress(Unreadable):
            dates = parse_dates([cell for cell in cells if isinstance(cell, str) and is_date(cell)])
        return {_loosely(cell, dates): cell for cell in cells}

    def _name(self, side: Origin) -> str:
        if side[0] == "constants":
            return "the model"
        return self.data.table_columns.get(side[1:], f"argument {side[2]} of {side[1]}")

    def _stray(self, side: Origin) -> str | None:
        """Why a column of numbers or dates is text: "" if nothing in it says. None for any other column."""
        if side[1:] not in self.data.table_columns:
            return None
        pieces = self._pieces(side)
        if not pieces or not isinstance(pieces[0][0], str):
            return None
        cells = self._cells(side)
        if set(map(type, cells)) != {str}:  # numbers, and the atom for a missing label
            return None
        words = {cell for cell in set(cells) if not _is_quantity(cell)}
        rows = [row for row, cell in enumerate(cells) if cell in words]
        if len(rows) * 2 > len(cells):
            return None
        if not rows:
            return ""
        facts = self.data.facts[side[1]]
        return f"{facts.locate(int(facts.rows[rows[0]]))[0]} has {cells[rows[0]]!r}"

    def check_meeting(self, where: str, left: Origin, right: Origin) -> None:
        if not {left[1:], right[1:]} & self.data.table_columns.keys():
            return
        if self._is_plainly_sound(left, right) or not self.exact(left).isdisjoint(self.exact(right)):
            return
        alike = next((key for key in self.loose(left) if key in self.loose(right)), None)
        if alike is None:
            return
        one, other = self.loose(left)[alike], self.loose(right)[alike]
        strays = [f" A column is text because {stray}." for stray in map(self._stray, (left, right)) if stray]
        raise DataError(
            f"{where}: this would match nothing: {self._name(left)} has {one!r} where {self._name(right)}"
            f" has {other!r}. {_fix(one, other, alike)}.{''.join(strays)}"
        )

    def check_number(self, where: str, side: Origin) -> None:
        if (stray := self._stray(side)) is None:
            return
        fix = "give it the type :integer, :float or :date in a source declaration"
        cause = f", because {stray}: correct that, or make it NULL" if stray else f": {fix}"
        raise DataError(f"{where}: this needs a number, but {self._name(side)} is text{cause}")


def _fix(one: Any, other: Any, alike: Any) -> str:
    if any(isinstance(cell, str) and is_date(cell) for cell in (one, other)):
        return "Give both one type in their source declarations, as in Column:date, or Column:text"
    if isinstance(alike, str):
        return "Spell both alike, as with trim() or lower() in a sql(...) source"
    return "Give both one type in their source declarations, as in Column:integer, or Column:text"
