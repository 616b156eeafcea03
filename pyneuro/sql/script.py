"""The statements that make the views.

Everything that a script makes has MARK in its definition. It replaces only what has the mark, and if one of
its names is taken by something else it fails and changes nothing.
"""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence

from pyneuro.errors import ExportError
from pyneuro.sql.dialects import Dialect
from pyneuro.sql.nodes import Node, printed, select_all, subquery
from pyneuro.sql.refusals import Refusal
from pyneuro.sql.stages import Stage, below, read_by
from pyneuro.sql.view import View

MARK = "made_by_pyneuro"
SEPARATOR = ";\n\n"  # ends each statement, and occurs in none
TAKEN = " exists, and pyneuro did not make it"
_STORED = "MATERIALIZED ({})"
_BATCH = 500  # rows in one INSERT


def digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:8]


class Script:
    create = "CREATE"
    streaming = ""  # how to write a query that is neither stored nor merged into the one that reads it

    def __init__(self, dialect: Dialect, views: Sequence[View], sources: Sequence[str], prefix: str) -> None:
        """`sources` are the inputs' rows, each as it may stand after FROM."""
        self.dialect, self.views, self.sources, self.prefix = dialect, views, sources, prefix
        needed = below(*(query for view in views for query in view.queries))
        self.private = f"{prefix}__{self.version(needed)}"
        tables = [stage for stage in needed if stage.rows]
        self.tables = {stage: f"{self.private}_t{n}" for n, stage in enumerate(tables)}
        self.steps: dict[str, str] = {}  # the name of each distinct query
        self._sql: dict[Stage, str] = {}
        for stage in needed:
            if stage.rows:
                name = self.table_name(stage)
            else:
                self._sql[stage] = self.step_sql(stage)
                name = self.steps.setdefault(self._sql[stage], self.step_name(len(self.steps)))
            stage.table.set("this", name)
        if dialect.expansion:
            self._check_expansion(dialect.expansion)

    def _check_expansion(self, limit: int) -> None:
        sizes: dict[Stage, int] = {}
        for stage, sql in self._sql.items():
            sizes[stage] = len(sql) + sum(sizes.get(each, 0) for each in stage.reads)
            if sizes[stage] > limit:
                raise Refusal(
                    f"{self.dialect.name} copies a subquery for each use, and the layers up to this rule"
                    f" would grow to over {limit // 1_000_000} MB: use fewer layers, or postgres or duckdb",
                    stage.where,
                )

    def version(self, needed: Sequence[Stage]) -> str:
        """It depends on the views' names, so only an export of the same predicates replaces the tables."""
        return digest(*sorted(view.name for view in self.views))

    def statements(self) -> Iterator[str]:
        raise NotImplementedError

    def text(self, notes: Sequence[str]) -> str:
        statements = list(self.statements())
        if any(SEPARATOR in statement for statement in statements):
            raise ExportError(
                "the query of a source has a semicolon before an empty line: remove one of them"
            )
        comments = "".join(f"-- {' '.join(note.split())}\n" for note in notes)
        return comments + "\n" + SEPARATOR.join(statements) + ";\n"

    def table_name(self, stage: Stage) -> str:
        return self.dialect.identifier(self.tables[stage])

    def step_name(self, number: int) -> str:
        return f"pyneuro_s{number}"

    def step_sql(self, stage: Stage) -> str:
        return printed(stage.query)

    def listed(self, names: Sequence[str]) -> str:
        return ", ".join(map(self.dialect.string, names)) or "NULL"

    def query(self, select: Node) -> str:
        """With its stages, each once."""
        steps = {self._sql[stage]: stage for stage in below(select) if not stage.rows}
        streamed = self._streamed(select, list(steps.values())) if self.streaming else set()
        common = ",\n".join(
            f"{self.steps[sql]} AS {(self.streaming if sql in streamed else _STORED).format(sql)}"
            for sql in steps
        )
        return f"WITH {common}\n{marked(select)}" if common else marked(select)

    def _streamed(self, select: Node, stages: Sequence[Stage]) -> set[str]:
        """The queries that one other reads, once and without a join, so that they need not be stored."""
        uses = Counter(
            self._sql.get(each)
            for each in [*read_by(select), *(each for stage in stages for each in stage.reads)]
        )
        alone = (self._sql.get(each) for stage in stages for each in stage.passes_over)
        return {sql for sql in alone if sql and uses[sql] == 1}

    def column_type(self, kind: str, longest: int = 191) -> str:
        """`longest` is the length of its longest text."""
        return self.dialect.type_name(kind)

    def constants(self, stage: Stage, name: str) -> Iterator[str]:
        types = [
            self.column_type(cells[0].type, max(len(str(cell.value)) for cell in cells))
            for cells in zip(*stage.rows, strict=True)
        ]
        columns = [f"{column} {kind}" for column, kind in zip(stage.columns, types, strict=True)]
        yield f"{self.create} TABLE {name} ({MARK} INTEGER, {', '.join(columns)})"
        for start in range(0, len(stage.rows), _BATCH):
            rows = (", ".join(map(self.dialect.literal, row)) for row in stage.rows[start : start + _BATCH])
            values = ",\n".join(f"(1, {row})" for row in rows)
            yield f"INSERT INTO {name} ({MARK}, {', '.join(stage.columns)}) VALUES\n{values}"
        if self.dialect.name != "duckdb" and not types[0].startswith("TEXT CHARACTER"):
            yield f"CREATE INDEX {self.dialect.identifier(self.tables[stage] + '_k')} ON {name} (k0)"

    def questions(self) -> Iterator[str]:
        """The user fills these, so they are never dropped."""
        for view in self.views:
            if view.questions:
                columns = ", ".join(
                    f"{name} {self.column_type(kind)}" for name, kind in view.asked_columns.items()
                )
                yield f"CREATE TABLE IF NOT EXISTS {self.dialect.identifier(view.questions)} ({columns})"

    def creations(self) -> Iterator[str]:
        for stage in self.tables:
            yield from self.constants(stage, self.table_name(stage))
        yield from self.questions()
        for view in self.views:
            yield f"{self.create} VIEW {self.dialect.identifier(view.name)} AS {self.query(view.select)}"

    @property
    def names(self) -> list[str]:
        return [*(view.name for view in self.views), *self.tables.values()]


def marked(query: Node) -> str:
    return printed(select_all(subquery(query), MARK))


class Sqlite(Script):
    def statements(self) -> Iterator[str]:
        checks = ", ".join(
            f"CONSTRAINT {self.dialect.identifier(name + TAKEN)} CHECK (name <> {self.dialect.string(name)})"
            for name in self.names
        )
        views = [self.dialect.identifier(view.name) for view in self.views]
        yield "BEGIN"
        yield (
            "CREATE TEMP TABLE pyneuro_taken AS SELECT name FROM (SELECT name, sql FROM sqlite_master"
            f" UNION ALL SELECT name, sql FROM sqlite_temp_master) WHERE INSTR(sql, '{MARK}') = 0"
        )
        yield f"CREATE TEMP TABLE pyneuro_guard (name TEXT NOT NULL COLLATE NOCASE, {checks})"
        yield "INSERT INTO temp.pyneuro_guard SELECT name FROM temp.pyneuro_taken"
        # Without `main`, a name may be that of something in an attached database.
        yield from (f"DROP VIEW IF EXISTS main.{name}" for name in views)
        yield from (f"DROP TABLE IF EXISTS main.{self.table_name(stage)}" for stage in self.tables)
        yield from self.creations()
        # SQLite finds a view's mistakes only in a statement that reads it. This one computes no row.
        yield "CREATE TEMP TABLE pyneuro_sound (name TEXT)"
        for name in views:
            yield f"INSERT INTO temp.pyneuro_sound SELECT IIF(changes() < 0, (SELECT 1 FROM {name}), NULL)"
        # SQLite's shell carries on after an error, so these roll back if either check has failed.
        yield "INSERT OR ROLLBACK INTO temp.pyneuro_guard SELECT name FROM temp.pyneuro_taken"
        unsound = f"(SELECT COUNT(*) FROM temp.pyneuro_sound) < {len(views)}"
        yield f"INSERT OR ROLLBACK INTO temp.pyneuro_guard SELECT NULL WHERE {unsound}"
        yield from (f"DROP TABLE temp.pyneuro_{name}" for name in ("guard", "taken", "sound"))
        yield "COMMIT"


class Duckdb(Script):
    create = "CREATE OR REPLACE"  # DROP would look along the search path, too
    streaming = "NOT MATERIALIZED ({})"

    def statements(self) -> Iterator[str]:
        own = "database_name IN (current_database(), 'temp') AND schema_name = current_schema()"
        yield "BEGIN"
        yield (
            f"SELECT error(name || '{TAKEN}') FROM (SELECT view_name AS name, sql FROM duckdb_views()"
            f" WHERE {own} UNION ALL SELECT table_name, sql FROM duckdb_tables() WHERE {own})"
            f" WHERE lower(name) IN ({self.listed([name.lower() for name in self.names])})"
            f" AND NOT contains(sql, '{MARK}')"
        )
        # DuckDB 1.2 commits the rest if a view cannot be made, so the script fails while a stand-in is left.
        pending = f"{MARK}_pending"
        for view in self.views:
            yield f"{self.create} VIEW {self.dialect.identifier(view.name)} AS SELECT 1 AS {pending}"
        yield from self.creations()
        left = f"duckdb_views() WHERE {own} AND contains(sql, '{pending}')"
        yield f"SELECT error(view_name || ' could not be made') FROM {left}"
        yield "COMMIT"
