"""A view is a graph of stages: subqueries that the database stores, and so never inlines.

Each has the column `one`, then keys `k0`, `k1`, ... and values `v0`, `v1`, ...
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from sqlglot import exp

from pyneuro.ir.terms import Constant, Term
from pyneuro.sql.branches import Branch
from pyneuro.sql.dialects import Dialect
from pyneuro.sql.nodes import Node, column, named, only_table, select_all, union, verbatim
from pyneuro.sql.refusals import Refusal
from pyneuro.sql.relations import NO_ORIGINS, Relation, partition
from pyneuro.sql.terms import NIL, Cell, bundle

ONE = verbatim("1 AS one")
_INLINE_ROWS = 32

Rows = tuple[tuple[Constant, ...], ...]


@dataclass(eq=False)
class Stage:
    table: exp.Table  # how every query refers to it; the script gives it its final name
    where: str  # the rule that it was made for
    selects: list[Node]  # a stage of demands gains one for each call
    distinct: bool  # whether they are joined by UNION, or by UNION ALL
    # For a table of constants, instead of selects.
    columns: tuple[str, ...] = ()
    rows: Rows = ()

    @property
    def query(self) -> Node:
        return union(self.selects, distinct=self.distinct)

    @cached_property
    def reads(self) -> list["Stage"]:
        """Ask only once it has all its selects."""
        return read_by(*self.selects)

    @property
    def passes_over(self) -> list["Stage"]:
        """Those that it reads in a select without a join, and so only once however it is planned."""
        tables = (only_table(select) for select in self.selects)
        return [
            table.meta["stage"] for table in tables if isinstance(table, exp.Table) and "stage" in table.meta
        ]


@dataclass(slots=True)
class Stages:
    dialect: Dialect
    where: str = ""  # the rule being translated
    count: int = 0
    known: dict[object, Stage] = field(default_factory=dict)

    def new(self, selects: Sequence[Node] = (), *, distinct: bool = False) -> Stage:
        self.count += 1
        stage = Stage(exp.Table(this=f"stage{self.count}"), self.where, list(selects), distinct)
        stage.table.meta["stage"] = stage
        return stage

    def add(self, selects: Sequence[Node], *, distinct: bool = False) -> Stage:
        """The same query is the same stage."""
        if (key := (distinct, *selects)) not in self.known:
            self.known[key] = self.new(selects, distinct=distinct)
        return self.known[key]

    def columns(self, keys: Sequence[Node], values: Sequence[str] = ()) -> list[Node]:
        """The values are text, and become one leaf: a tensor's formulas are too large to be worth nodes."""
        if (count := 1 + len(keys) + len(values)) > self.dialect.columns:
            raise Refusal(
                f"a step needs {count:,} columns, and {self.dialect.name} allows {self.dialect.columns:,}"
            )
        listed = [ONE, *(_named_key(key, n) for n, key in enumerate(keys))]
        formulas = ", ".join(f"{sql} AS v{n}" for n, sql in enumerate(values))
        return [*listed, verbatim(formulas)] if values else listed

    def select(
        self, branch: Branch, keys: Sequence[Cell], values: Sequence[str] = (), *, distinct: bool = False
    ) -> exp.Select:
        query = branch.select(self.columns(list(map(self.dialect.value, keys)), values))
        return query.distinct(copy=False) if distinct else query

    def reading(self, *tables: Node) -> Branch:
        """The rows of all these stages, as `t0`."""
        source = tables[0] if len(tables) == 1 else self.add(list(map(select_all, tables))).table
        return Branch.over(self.dialect, Relation(source, NIL))

    def distinct(self, branches: Sequence[Branch], terms: Sequence[Term]) -> list[Relation]:
        """The distinct values that `terms` take in any of the branches."""
        return [
            Relation(
                self.add([self.select(*row, distinct=True) for row in part.rows], distinct=True).table,
                part.pattern,
                NO_ORIGINS.union(*(branch.origins for branch, _ in part.rows)),
            )
            for part in partition([(branch, branch.resolve(bundle(terms))) for branch in branches])
        ]

    def constants(self, rows: Rows, keys: int) -> Stage:
        """Rows of one type for each column, the first `keys` of them keys."""
        if (keys, rows) not in self.known:
            empty, written = Branch(self.dialect), self.dialect.constant
            selects = [
                self.select(empty, row[:keys], list(map(written, row[keys:]))) for row in rows[:_INLINE_ROWS]
            ]
            self.known[keys, rows] = stage = self.new(selects if len(rows) <= _INLINE_ROWS else ())
            if not stage.selects:
                stage.rows = rows
                stage.columns = tuple(f"k{n}" if n < keys else f"v{n - keys}" for n in range(len(rows[0])))
        return self.known[keys, rows]


@lru_cache(maxsize=256)  # most stages pass on the same few columns
def _named_key(key: Node, number: int) -> Node:
    return named(key, f"k{number}")


def key_columns(count: int) -> list[Node]:
    """Those of the stage that a branch reads as `t0`."""
    return [column(f"k{n}", "t0") for n in range(count)]


def read_by(*queries: Node) -> list[Stage]:
    """Once for each use."""
    tables = (table for query in queries for table in query.find_all(exp.Table))
    return [table.meta["stage"] for table in tables if "stage" in table.meta]


def below(*queries: Node) -> list[Stage]:
    """The stages that the queries need, each after those that it reads."""
    order: list[Stage] = []
    seen: set[Stage] = set()
    agenda = [(stage, False) for stage in reversed(read_by(*queries))]
    while agenda:
        stage, ready = agenda.pop()
        if ready:
            order.append(stage)
        elif stage not in seen:
            seen.add(stage)
            agenda += [(stage, True), *((each, False) for each in reversed(stage.reads))]
    return order
