"""The declarations of a model's inputs, each with the table and columns that it takes."""

from collections.abc import Sequence
from dataclasses import dataclass

from pyneuro import prolog_text
from pyneuro.ir.program import WORDS
from pyneuro.prolog_text import atom, constant, directives, enclosed, term
from pyneuro.scaffold.names import Names
from pyneuro.scaffold.survey import Table


@dataclass(frozen=True, slots=True)
class Taken:
    """A column, as a source takes it."""

    name: str
    is_amount: bool = False  # whole numbers are read as floats, since a later row may have a fraction
    default: str | float | None = None  # what an empty cell reads as. Without one, its row gives no fact
    separator: str | None = None  # each of its words or items gives a fact

    def text(self, table: Table) -> str:
        """A key is read as the type of the column that it points to."""
        if self.name not in table.columns:
            return self.name  # ROWID
        if self.separator == WORDS:
            return term("words", atom(self.name))
        if self.separator is not None:
            return term("split", atom(self.name), atom(self.separator))
        column = table.columns[self.name]
        kind: str = "float" if self.is_amount and column.kind == "integer" else column.kind
        for key in table.keys:
            if self.name in key.columns:
                kind = key.parent.columns[key.references[key.columns.index(self.name)]].kind
        text = f"{atom(self.name)}:{kind}"
        return text if self.default is None else f"{text} = {constant(self.default)}"


def declare(
    name: str,
    table: Table,
    columns: Sequence[Taken],
    values: Sequence[Taken] = (),
    options: Sequence[str] = (),
) -> list[str]:
    key, several = f"{name}/{len(columns)}", len(values) > 1
    goals = [term("input", key)]
    if values:
        goals = [term("input", key, f"[{len(values)}]" if several else "[]"), term("standardize", key)]
        valued = [each.text(table) for each in values]
        options = [*(enclosed("value([", valued, "])") if several else [term("value", *valued)]), *options]
    source = [key, atom(table.name), *enclosed("[", [each.text(table) for each in columns], "]")]
    source += enclosed("[", options, "]") if options else []
    if len(term(":- source", *source)) < prolog_text.WIDTH:
        return directives(*goals, term("source", *source))
    return directives(*goals) + prolog_text.long_directive(enclosed("source(", source, ")"))


class Inputs:
    """Those without values that joins ask for. Two that take the same columns are one."""

    def __init__(self, names: Names, root: Table) -> None:
        self._names, self._root = names, root
        self._known: dict[tuple[Table, tuple[Taken, ...], tuple[str, ...]], str] = {}
        self._lines: list[str] = []

    def named(
        self, table: Table, columns: Sequence[Taken], *, of_labels: bool = False, is_distinct: bool = False
    ) -> str:
        # A predicted row is scored without its empty cells. Elsewhere, only new gaps are worth a remark.
        gaps = (table.columns[c.name] for c in columns if c.name in table.columns and c.default is None)
        is_sparse = table is self._root or not all(column.required for column in gaps)
        options = (*["sparse"] * is_sparse, *["earlier_outcomes"] * of_labels, *["distinct"] * is_distinct)
        if (key := (table, tuple(columns), options)) not in self._known:
            own = [each.name for each in columns if each.name in table.columns.keys() - table.identity]
            role = "outcome" if of_labels else "times" if is_distinct else "by"
            self._known[key] = self._names.predicate(table.name, role, *own[:1])
            self._lines += declare(self._known[key], table, columns, options=options)
        return self._known[key]

    def new_lines(self) -> list[str]:
        """The declarations of those that were first asked for since the last call."""
        lines, self._lines = self._lines, []
        return lines
