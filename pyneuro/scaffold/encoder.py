"""The rules that turn a row's own cells into a vector."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from pyneuro.prolog_text import clause, comment, constant, directives, filled, listed, term
from pyneuro.scaffold.features import Features
from pyneuro.scaffold.inputs import Taken, declare
from pyneuro.scaffold.joins import Join
from pyneuro.scaffold.names import Names, shown
from pyneuro.scaffold.naming import NOW, Naming, row_variables
from pyneuro.scaffold.paths import Clocks
from pyneuro.scaffold.survey import Column, Table
from pyneuro.scaffold.tokens import CYCLES, Tokens

MOST_DEVIATIONS = 6
WORD_DROPOUT = 0.3
_SYMBOLS = {"words": "word", "list": "item", "category": "value", "id": "value"}


def bounded(value: str) -> str:
    """A standardised input, such that no outlier can outweigh the rest."""
    return f"max(-{MOST_DEVIATIONS}, min({MOST_DEVIATIONS}, {value}))"


class Encoder:
    """A row with a NULL gives no fact, and any cell of a new row may be NULL.

    So a column has a default, or is an input of its own.
    """

    def __init__(self, table: Table, features: Features, naming: Naming, clocks: Clocks) -> None:
        self._table, self._features, self._naming, self._clocks = table, features, naming, clocks
        self._dense = [column for column in features.numbers if column in features.defaults]
        self._sparse = [column for column in features.numbers if column not in features.defaults]
        self._skewed = [column for column in self._dense if column in features.log_units]
        self._embedded = [each for each in features.tokens if each.kind not in CYCLES]
        self._identity = list(map(Taken, table.naming_columns))

    def _called(self, part: str) -> str:
        return self._naming.part(self._table, part)

    def _numbers(self) -> str:
        return self._called("numbers" if len(self._dense) > 1 else f".{self._dense[0].name}")

    def _logs(self, columns: Sequence[Column]) -> str:
        return self._called("logs" if len(columns) > 1 else f".{columns[0].name} log")

    def _of_tokens(self, tokens: Tokens, role: str = "") -> str:
        if self._names_rows(tokens):
            return self._called(role or "ids")
        return self._called(f".{tokens.column.name} {role or _SYMBOLS[tokens.kind]}")

    def _names_rows(self, tokens: Tokens) -> bool:
        return (tokens.column.name,) == self._table.naming_columns

    def inputs(self) -> list[str]:
        table, defaults, lines = self._table, self._features.defaults, []
        if table.is_stored:
            categories = [Taken(each.name, default=defaults[each]) for each in self._features.categories]
            lines += declare(self._called("row"), table, [*self._identity, *categories])
        if self._dense:
            values = [Taken(column.name, is_amount=True, default=defaults[column]) for column in self._dense]
            lines += declare(self._numbers(), table, self._identity, values)
        if self._skewed:
            lines += self._logarithms(self._skewed)
        for column in self._sparse:
            value = Taken(column.name, is_amount=True)
            lines += declare(self._called(f".{column.name}"), table, self._identity, [value], ["sparse"])
            lines += self._logarithms([column]) if column in self._features.log_units else []
        for tokens in self._embedded:
            if not self._names_rows(tokens):
                taken = Taken(tokens.column.name, separator=tokens.separator)
                lines += declare(self._of_tokens(tokens), table, [*self._identity, taken], options=["sparse"])
        return lines

    def _logarithms(self, columns: Sequence[Column]) -> list[str]:
        row, features = row_variables(self._table).values(), self._features
        name, names = self._logs(columns), Names(row)
        source = self._called("amounts" if columns[1:] else f".{columns[0].name} amount")
        key = f"{name}/{len(row)}"
        taken = [
            Taken(column.name, is_amount=True, default=features.defaults.get(column)) for column in columns
        ]
        cells = [names.quantity(column.name) for column in columns]
        logs = [names.quantity(f"log {column.name}") for column in columns]
        units = [constant(features.log_units[column]) for column in columns]
        sums = [
            f"{log} is asinh({cell} / {unit})" for log, cell, unit in zip(logs, cells, units, strict=True)
        ]
        lines = declare(source, self._table, [*self._identity, *taken], options=["sparse"])
        lines += directives(
            term("input", key, f"[{len(logs)}]" if logs[1:] else "[]"), term("standardize", key)
        )
        head = f"{listed(logs) if logs[1:] else logs[0]} :: {term(name, *row)}"
        return lines + clause(head, ":-", [term(source, *row, *cells)], sums)

    def rules(self, head: str, row: Mapping[str, str], width: int, prefix: str = "") -> list[str]:
        """A rule for the columns that have a default, and one for each other input.

        `row` has the head's variables. The weights are of the families whose names start with `prefix`.
        """
        arguments, names, lines = list(row.values()), Names(row.values()), []

        def linear(name: str, count: int, part: str) -> str:
            weight = self._called(f"{prefix}{part}") if count > 1 else f"{prefix}slope({name})"
            lines.extend(directives(term("weight", weight, f"[{width},{count}]")) if count > 1 else [])
            return f"{weight} * {bounded(term(name, *arguments))}"

        values = [term(f"{prefix}bias", self._naming.table(self._table))]
        if self._dense:
            values.append(linear(self._numbers(), len(self._dense), "slopes"))
        if self._skewed:
            values.append(linear(self._logs(self._skewed), len(self._skewed), "log slopes"))
        cells = {column.name: names.variable(column.name) for column in self._features.categories}
        values += [term(f"{prefix}embed", self._called(f".{name}"), cell) for name, cell in cells.items()]
        exists = [term(self._called("row"), *arguments, *cells.values())] * self._table.is_stored
        lines += clause(head, "<=", values + exists)
        for column in self._sparse:
            own = [self._called(f".{column.name}")]
            own += [self._logs([column])] if column in self._features.log_units else []
            lines += clause(head, "<=", [f"{prefix}bias({own[0]})", *(linear(name, 1, "") for name in own)])
        for tokens in self._embedded:
            lines += self._token_rule(tokens, head, row, prefix)
        parts = [
            each for each in self._features.tokens if each.kind in CYCLES and (prefix or not each.is_now)
        ]
        for _, own_parts in groupby(parts, key=lambda each: each.column):
            lines += self._calendar_rule(list(own_parts), head, row, prefix)
        return lines

    def _token_rule(self, tokens: Tokens, head: str, row: Mapping[str, str], prefix: str) -> list[str]:
        name = self._of_tokens(tokens)
        if self._names_rows(tokens):
            symbol, goals = row[tokens.column.name], []
        else:
            symbol = Names(row.values()).variable(_SYMBOLS[tokens.kind])
            goals = [term(name, *row.values(), symbol)]
        goals += [] if tokens.vocabulary is None else [term(self._of_tokens(tokens, "common"), symbol)]
        vector = term("vector", name, symbol)
        vector = term("dropout", vector, WORD_DROPOUT) if tokens.kind == "words" else vector
        value = f"{prefix}lift({name}) * {vector if tokens.separator is None else term('sum', vector)}"
        return clause(head, "<=", [value, *goals])

    def _calendar_rule(
        self, parts: Sequence[Tokens], head: str, row: Mapping[str, str], prefix: str
    ) -> list[str]:
        """They are parts of one date. Weekday 0 is a Thursday, as 1970-01-01 was."""
        names, column, is_now = Names([NOW, *row.values()]), parts[0].column, parts[0].is_now
        join = Join(self._table, names, self._clocks, row)
        date = join.time(wanted=NOW) if is_now else join.variable((), Taken(column.name))
        values, sums = [], []
        for kind in (each.kind for each in parts):
            name = self._called(kind if is_now else f".{column.name} {kind}")
            values.append(term(f"{prefix}embed", name, variable := names.variable(kind)))
            sums.append(f"{variable} is floor({date} / {CYCLES[kind][0]}) mod {CYCLES[kind][1]}")
        goals = join.goals(self._naming.inputs)
        return self._naming.inputs.new_lines() + clause(head, "<=", values, goals, sums)

    def vocabularies(self) -> list[str]:
        lines = []
        for tokens in (each for each in self._embedded if each.vocabulary is not None):
            title = f"{shown(self._table.name)}.{shown(tokens.column.name)}"
            lines += comment(f"The {_SYMBOLS[tokens.kind]}s of {title} that are common enough for a vector.")
            name = self._of_tokens(tokens, "common")
            lines += filled(f"{term(name, constant(each))}." for each in tokens.vocabulary or ())
        return lines
