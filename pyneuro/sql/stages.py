"""A view is a graph of stages: subqueries that the database stores, and so never inlines.

Each has the column `one`, then keys `k0`, `k1`, ... and values `v0`, `v1`, ... Until the script is written,
SQL names a stage by its number between two NUL characters.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pyneuro.sql.dialects import Dialect
from pyneuro.sql.terms import Constant, Refusal

ONE = "1 AS one"
_REFERENCE = re.compile("\0(\\d+)\0")
_INLINE_ROWS = 32

Rows = tuple[tuple[Constant, ...], ...]


@dataclass(slots=True, eq=False)
class Stage:
    number: int
    where: str  # the rule that it was made for
    selects: list[str]  # a stage of demands gains one for each call
    joiner: str
    # For a table of constants, instead of selects.
    columns: tuple[str, ...] = ()
    rows: Rows = ()

    def __str__(self) -> str:
        return f"\0{self.number}\0"

    @property
    def sql(self) -> str:
        return f"\n{self.joiner} ".join(self.selects)


@dataclass(slots=True)
class Stages:
    dialect: Dialect
    where: str = ""  # the rule being translated
    made: list[Stage] = field(default_factory=list)
    known: dict[object, Stage] = field(default_factory=dict)

    def new(self, selects: Sequence[str] = (), joiner: str = "UNION") -> Stage:
        self.made.append(Stage(len(self.made), self.where, list(selects), joiner))
        return self.made[-1]

    def add(self, selects: Sequence[str], joiner: str = "UNION ALL") -> Stage:
        """The same query is the same stage."""
        if (key := (joiner, *selects)) not in self.known:
            self.known[key] = self.new(selects, joiner)
        return self.known[key]

    def columns(self, keys: Sequence[str], values: Sequence[str] = ()) -> str:
        named = [f"{sql} AS k{n}" for n, sql in enumerate(keys)] + [
            f"{sql} AS v{n}" for n, sql in enumerate(values)
        ]
        return self.listed(named)

    def listed(self, columns: Sequence[str]) -> str:
        if len(columns) >= self.dialect.columns:
            raise Refusal(
                f"a step needs {len(columns) + 1:,} columns, and {self.dialect.name} allows"
                f" {self.dialect.columns:,}"
            )
        return ", ".join([ONE, *columns])

    def constants(self, rows: Rows, keys: int) -> Stage:
        """Rows of one type for each column, the first `keys` of them keys."""
        if rows not in self.known:
            written = [[self.dialect.value(cell) for cell in row] for row in rows[: _INLINE_ROWS + 1]]
            selects = [f"SELECT {self.columns(row[:keys], row[keys:])}" for row in written]
            self.known[rows] = stage = self.new(selects if len(rows) <= _INLINE_ROWS else (), "UNION ALL")
            if not stage.selects:
                stage.rows = rows
                stage.columns = tuple(f"k{n}" if n < keys else f"v{n - keys}" for n in range(len(rows[0])))
        return self.known[rows]

    def read_by(self, sql: str) -> list[Stage]:
        return [self.made[int(number)] for number in _REFERENCE.findall(sql)]

    def below(self, sql: str) -> list[Stage]:
        """The stages that a query needs, each after those that it reads."""
        order: list[Stage] = []
        seen: set[Stage] = set()
        agenda = [(stage, False) for stage in reversed(self.read_by(sql))]
        while agenda:
            stage, ready = agenda.pop()
            if ready:
                order.append(stage)
            elif stage not in seen:
                seen.add(stage)
                agenda += [(stage, True), *((each, False) for each in reversed(self.read_by(stage.sql)))]
        return order

    def check_expansion(self, sql: str) -> None:
        limit = self.dialect.expansion
        sizes: dict[Stage, int] = {}
        for stage in self.below(sql) if limit else ():
            sizes[stage] = len(stage.sql) + sum(sizes[each] for each in self.read_by(stage.sql))
            if limit and sizes[stage] > limit:
                raise Refusal(
                    f"{self.dialect.name} copies a subquery for each use, and the layers up to this rule"
                    f" would grow to over {limit // 1_000_000} MB: use fewer layers, or postgres or duckdb",
                    stage.where,
                )


def with_names(sql: str, name: Callable[[int], str]) -> str:
    return _REFERENCE.sub(lambda found: name(int(found[1])), sql)
