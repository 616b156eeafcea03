"""Dates in goals. People write and read `churned(17,'2017-11-01')`, and the rules see seconds since 1970."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from pyneuro.bridge import engine
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.binding.catalog import Catalog
from pyneuro.data.relation import objects
from pyneuro.data.tables import dates
from pyneuro.data.tables.text import Texts, Unreadable
from pyneuro.errors import GroundingError
from pyneuro.language.arguments import Argument, TableColumn, columns_behind
from pyneuro.language.source import Source


class GoalDates:
    def __init__(self, source: Source, bound: BoundData) -> None:
        self._source, self._bound = source, bound
        self._date_columns = cache(self._find_date_columns)
        self.seconds = cache(self._seconds)

    def holds_dates(self, argument: Argument) -> bool:
        return bool(self._date_columns(argument))

    def in_seconds(self, goals: Sequence[str]) -> list[str]:
        """The goals as the rules need them."""

        def changed(argument: Argument, cell: Any) -> int | float | None:
            return self.seconds(argument, cell) if isinstance(cell, str) and re.search(r"\d", cell) else None

        # Every date has a year, and is either quoted or written with a dash or a slash.
        dated = [goal for goal in goals if re.search(r"\d{4}|/\d", goal) and re.search(r"""['"/-]""", goal)]
        read = self._changed(dated, changed)
        return [read.get(goal, goal) for goal in goals]

    def with_dates(self, atoms: Sequence[str]) -> list[str]:
        """Printed atoms as people read them. Each is a goal that asks for the same atom."""

        def changed(_: Argument, cell: Any) -> str | None:
            return dates.date_text(cell) if isinstance(cell, int | float) else None

        shown = self._changed(atoms, changed)
        return [shown.get(atom, atom) for atom in atoms]

    def _changed(self, texts: Sequence[str], change: Callable[[Argument, Any], Any]) -> dict[str, str]:
        """New texts, for those where `change` gives another cell at an argument that holds dates."""
        if not texts or not self._has_dates():
            return {}
        changes = {}
        for text, (key, cells) in zip(texts, self._for_each("goal_cells", texts), strict=True):
            new = [
                change((key, k), cell) if self.holds_dates((key, k)) else None for k, cell in enumerate(cells)
            ]
            if any(cell is not None for cell in new):
                changes[text] = new
        return dict(
            zip(changes, self._for_each("changed_goal", list(changes), list(changes.values())), strict=True)
        )

    def _for_each(self, predicate: str, texts: Sequence[str], cells: list[Any] | None = None) -> list[Any]:
        engine.consult("language/goal_texts")
        goal = f"maplist(pyneuro_goal_texts:{predicate}(M), Texts, {'' if cells is None else 'Cells, '}Found)"
        given = {"M": self._source.module, "Texts": list(map(engine.system_text, texts)), "Cells": cells}
        return list(engine.in_thread(lambda: engine.call(goal, **given))["Found"])

    def _has_dates(self) -> bool:
        program = self._source.program
        listed = [source.columns for source in (*program.sources.values(), *self._bound.sources.values())]
        listed += [output.rows.columns for output in program.outputs.values()]
        return any(column.type == "date" for columns in listed for column in columns)

    def _find_date_columns(self, argument: Argument) -> list[TableColumn]:
        """Empty unless the nearest column is of dates, since a general helper links all kinds of column."""
        found = columns_behind(self._source.program, self._bound.sources, self._source.links, argument)
        typed = [each for each in found if each.column.type != "any"]
        is_date = bool(typed) and typed[0].column.type == "date"
        return [each for each in typed if each.column.type == "date"] if is_date else []

    def _seconds(self, argument: Argument, text: str) -> int | float:
        try:
            return self._read(text, self._date_columns(argument))
        except Unreadable as error:
            raise GroundingError(
                f"argument {argument[1] + 1} of {argument[0]} holds dates, and {error}"
            ) from None

    def _read(self, text: str, columns: Sequence[TableColumn]) -> int | float:
        texts = Texts.of(objects([text]))
        order = self._order(columns) if dates.is_ambiguous(text) else None
        return dates.seconds(texts, order=order).tolist()[0]

    def _order(self, columns: Sequence[TableColumn]) -> str | None:
        """That of the day and the month, in the nearest column that is spelt like 01/11/2017."""
        read = [source for source in self._bound.sources.values() if source.kind == "table"]
        places = [(source.name, column.name) for source, column in columns if source and source in read]
        with Catalog(self._bound.stores) as catalog:
            orders = (
                dates.order_in(catalog.table(table).held(name)) for table, name in dict.fromkeys(places)
            )
            return next(filter(None, orders), None)
