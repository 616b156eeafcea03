"""The rules that turn a row's own cells into a vector."""

from collections.abc import Sequence

from pyneuro.prolog_text import clause, directives, term
from pyneuro.scaffold.features import Features
from pyneuro.scaffold.inputs import Taken, declare
from pyneuro.scaffold.names import Names
from pyneuro.scaffold.naming import Naming
from pyneuro.scaffold.survey import Table


class Encoder:
    """A row with a NULL gives no fact, and any cell of a new row may be NULL.

    So a column has a default, or is an input of its own.
    """

    def __init__(self, table: Table, features: Features, naming: Naming) -> None:
        self._table, self._features, self._naming = table, features, naming
        self._dense = [column for column in features.numbers if column in features.defaults]
        self._sparse = [column for column in features.numbers if column not in features.defaults]

    def _called(self, part: str) -> str:
        return self._naming.part(self._table, part)

    def _numbers(self) -> str:
        return self._called("numbers" if len(self._dense) > 1 else f".{self._dense[0].name}")

    def inputs(self) -> list[str]:
        table, defaults = self._table, self._features.defaults
        if not table.is_stored:
            return []
        identity = list(map(Taken, table.naming_columns))
        categories = [Taken(column.name, default=defaults[column]) for column in self._features.categories]
        lines = declare(self._called("row"), table, [*identity, *categories])
        if self._dense:
            values = [Taken(column.name, is_amount=True, default=defaults[column]) for column in self._dense]
            lines += declare(self._numbers(), table, identity, values)
        for column in self._sparse:
            value = Taken(column.name, is_amount=True)
            lines += declare(self._called(f".{column.name}"), table, identity, [value], ["sparse"])
        return lines

    def rules(self, head: str, row: Sequence[str], width: int, prefix: str = "") -> list[str]:
        """A rule for the columns that have a default, and one for each other number.

        `row` are the head's variables. The weights are of the families whose names start with `prefix`.
        """
        names, lines = Names(row), []
        values = [term(f"{prefix}bias", self._naming.table(self._table))]
        if len(self._dense) > 1:
            slopes = self._called(f"{prefix}slopes")
            lines = directives(term("weight", slopes, f"[{width},{len(self._dense)}]"))
            values.append(f"{slopes} * {term(self._numbers(), *row)}")
        elif self._dense:
            values.append(f"{prefix}slope({self._numbers()}) * {term(self._numbers(), *row)}")
        cells = {column.name: names.variable(column.name) for column in self._features.categories}
        values += [term(f"{prefix}embed", self._called(f".{name}"), cell) for name, cell in cells.items()]
        exists = [term(self._called("row"), *row, *cells.values())] * self._table.is_stored
        lines += clause(head, "<=", values + exists)
        for name in (self._called(f".{column.name}") for column in self._sparse):
            lines += clause(
                head, "<=", [f"{prefix}bias({name})", f"{prefix}slope({name}) * {term(name, *row)}"]
            )
        return lines
