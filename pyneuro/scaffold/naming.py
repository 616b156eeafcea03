"""The names of a model's predicates and weights, and the variables of their heads."""

from collections.abc import Iterable

from pyneuro.prolog_text import OPERATORS
from pyneuro.scaffold.inputs import Inputs
from pyneuro.scaffold.names import Names
from pyneuro.scaffold.survey import Table

NOW, THEN = "Now", "Then"


class Naming:
    def __init__(self, taken: Iterable[str], root: Table) -> None:
        self.predicates = Names(taken)
        self.inputs = Inputs(self.predicates, root)
        self._prefixes = Names(OPERATORS)
        self._tables: dict[Table, str] = {}
        self._parts: dict[tuple[Table, str], str] = {}

    def table(self, table: Table) -> str:
        if table not in self._tables:
            self._tables[table] = self._prefixes.predicate(table.name)
        return self._tables[table]

    def part(self, table: Table, part: str) -> str:
        """Something that belongs to a table. A column's part is its name after a dot."""
        if (table, part) not in self._parts:
            self._parts[table, part] = self.predicates.predicate(self.table(table), part)
        return self._parts[table, part]


def row_variables(table: Table, time: str | None = None, taken: Iterable[str] = ()) -> dict[str, str]:
    """For the columns that name a row. If the column `time` is among them, it is `Now`."""
    names, columns = Names([NOW, THEN, *taken]), table.naming_columns
    return {
        name: NOW if name == time else names.variable(name if len(columns) > 1 else table.name)
        for name in columns
    }
