"""The script for MySQL and MariaDB, which cannot undo a CREATE or a DROP.

So it builds the new model beside the one in use, under names that hold a digest of its content. One RENAME
then swaps all the public views, and whatever no view reads any more is dropped. A client may carry on after
an error, so each step that could do harm checks the catalog first.

Each stage is a view: MariaDB allows only 64 in a WITH, and would merge them.
"""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from pyneuro.sql.dialects import MYSQL_COLLATION
from pyneuro.sql.nodes import printed, verbatim
from pyneuro.sql.script import MARK, TAKEN, Script, digest, marked
from pyneuro.sql.stages import ONE, Stage

_HERE = "table_schema = DATABASE()"
_NAMES = "SELECT table_name FROM information_schema.{} WHERE " + _HERE
_OWN = {
    "VIEW": _NAMES.format("views") + f" AND INSTR(view_definition, '{MARK}')",
    "TABLE": _NAMES.format("columns") + f" AND column_name = '{MARK}'",
}
_MARKED_ONE = verbatim(f"SIGN(LENGTH('{MARK}')) AS one")
_NOTHING = "'DO 0'"


class Mysql(Script):
    def version(self, needed: Sequence[Stage]) -> str:
        stages = (f"{printed(stage.table)} {stage.rows or printed(stage.query)}" for stage in needed)
        return digest(*stages, *(f"{view.name} {printed(view.select)}" for view in self.views))

    def step_name(self, number: int) -> str:
        return f"{self.private}_{number}"

    def step_sql(self, stage: Stage) -> str:
        """The mark is in its first column: MySQL nests only 63 queries, and `marked` would add one."""
        for select in stage.selects[0].find_all(exp.Select):
            if select.expressions[0] is ONE:
                select.set("expressions", [_MARKED_ONE, *select.expressions[1:]])
                return printed(stage.query)
        return marked(stage.query)

    def column_type(self, kind: str, longest: int = 191) -> str:
        text = f"VARCHAR({max(longest, 1)})" if longest <= 191 else "TEXT"
        # These two are types only in a cast.
        stored = {"CHAR": f"{text} CHARACTER SET utf8mb4 {MYSQL_COLLATION}", "SIGNED": "BIGINT"}
        name = self.dialect.type_name(kind)
        return stored.get(name, name)

    def statements(self) -> Iterator[str]:
        yield "SET NAMES utf8mb4"
        yield "SET @pyneuro_length = @@group_concat_max_len, group_concat_max_len = 1000000000"
        yield from self._guard([*self.names, *self.steps.values()])
        yield from self._sweep()
        for stage, name in self.tables.items():
            yield from self._table(stage, name)
        yield from self.questions()
        for sql, name in self.steps.items():
            create = self._text(self._create_view(name, sql))
            yield from _run(f"IF({self._exists(_OWN['VIEW'], name)}, {_NOTHING}, {create})")
        for view in self.views:
            yield self._create_view(self._aside(view.name, "new"), marked(view.select))
        yield from self._swap()
        yield from self._sweep()
        yield "SET group_concat_max_len = @pyneuro_length"
        yield "COMMIT"

    def _guard(self, names: Sequence[str]) -> Iterator[str]:
        """A script cannot raise an error, so this reads an unknown column whose name is the message."""
        others = "".join(f" AND table_name NOT IN ({own})" for own in _OWN.values())
        taken = f"{_NAMES.format('tables')} AND table_name IN ({self.listed(names)}){others} LIMIT 1"
        return _run(f"COALESCE(CONCAT('DO `', REPLACE(({taken}), '`', ''), '{TAKEN}`'), {_NOTHING})")

    def _aside(self, name: str, age: str) -> str:
        """The name that a public view or a table has while it is `new`, or once it is `old`."""
        return f"{self.private}_{age}{self.names.index(name)}"

    def _table(self, stage: Stage, name: str) -> Iterator[str]:
        """It gets its name only when it has all its rows."""
        new = self.dialect.identifier(self._aside(name, "new"))
        yield from self.constants(stage, new)
        ready = f"(SELECT COUNT({MARK}) FROM {new}) = {len(stage.rows)}"
        rename = self._text(f"RENAME TABLE {new} TO {self.table_name(stage)}")
        yield from _run(f"IF({ready} AND NOT {self._exists(_OWN['TABLE'], name)}, {rename}, {_NOTHING})")

    def _create_view(self, name: str, sql: str) -> str:
        return f"CREATE ALGORITHM = TEMPTABLE VIEW {self.dialect.identifier(name)} AS {sql}"

    def _swap(self) -> Iterator[str]:
        """It fails as a whole if a new view is missing, or if a name belongs to something else."""
        quoted, moves = self.dialect.identifier, []
        for view in self.views:
            name = quoted(view.name)
            away = self._text(f"{name} TO {quoted(self._aside(view.name, 'old'))}")
            moves.append(f"IF({self._exists(_OWN['VIEW'], view.name)}, {away}, NULL)")
            moves.append(self._text(f"{quoted(self._aside(view.name, 'new'))} TO {name}"))
        return _run(f"CONCAT('RENAME TABLE ', CONCAT_WS(', ', {', '.join(moves)}))")

    def _sweep(self) -> Iterator[str]:
        """Drop what was set aside, and each version that no other view reads."""
        private = f"table_name REGEXP '^{self.prefix}__[0-9a-f]{{8}}_(t|new|old)?[0-9]+$'"
        # A view of ours whose definition is hidden from this user may read any version.
        hidden = f"view_definition = '' AND INSTR(table_name, '{self.prefix}_') = 1"
        read = f"IF(MAX({hidden}), NULL, COALESCE(GROUP_CONCAT(view_definition), ''))"
        yield "SET @pyneuro_read = NULL"
        others = f"information_schema.views WHERE {_HERE} AND NOT {private}"
        yield f"SET @pyneuro_read = (SELECT {read} FROM {others})"
        version = f"LEFT(table_name, {len(self.private)})"
        unread = f"INSTR(CAST(@pyneuro_read AS BINARY), CAST({version} AS BINARY)) = 0"
        stale = f"{private} AND (table_name REGEXP '_(new|old)[0-9]+$' OR {unread})"
        # The last first: for each view that it drops, MySQL expands all those that are built on it.
        listed = "GROUP_CONCAT('`', table_name, '`' ORDER BY LENGTH(table_name) DESC, table_name DESC)"
        for kind, own in _OWN.items():
            drop = f"SELECT CONCAT('DROP {kind} ', {listed}) FROM ({own} AND {stale}) AS stale"
            yield from _run(f"COALESCE(({drop}), {_NOTHING})")

    def _exists(self, among: str, name: str) -> str:
        return f"EXISTS ({among} AND table_name = {self.dialect.string(name)})"

    def _text(self, statement: str) -> str:
        """A statement as a string, line by line so that it can still be read."""
        lines = [self.dialect.string(line) for line in statement.split("\n")]
        return (
            lines[0] if len(lines) == 1 else "CONCAT_WS(CHAR(10 USING utf8mb4),\n" + ",\n".join(lines) + ")"
        )


def _run(text: str) -> Iterator[str]:
    """Run the statement that an expression gives. If that fails, an earlier one is not run again."""
    yield from (f"SET @pyneuro = {_NOTHING}", f"SET @pyneuro = {text}")
    yield from ("PREPARE pyneuro FROM @pyneuro", "EXECUTE pyneuro")
