"""PostgreSQL's script. Its queries live in functions, which keep their plans and carry their own settings."""

from collections.abc import Iterator

from pyneuro.data.databases import sessions
from pyneuro.sql.dialects import real
from pyneuro.sql.script import MARK, TAKEN, Script, digest
from pyneuro.sql.stages import Stage
from pyneuro.sql.view import MANY, View

# Compiling thousands of products takes longer than running them.
_SETTINGS = "LANGUAGE plpgsql STABLE SET search_path FROM CURRENT" + "".join(
    f" SET {setting}"
    for setting in ("jit = off", "plan_cache_mode = force_generic_plan", *sessions.Postgres.SETTINGS)
)
# The planner knows nothing of a stage's rows, and may guess one where there are millions.
_FOR_MANY_ROWS = f"{_SETTINGS} SET enable_nestloop = off SET enable_mergejoin = off"


def _quoted(body: str) -> str:
    tag = "$pyneuro$"
    while tag in body:
        tag = f"{tag[:-1]}_$"
    return f"{tag}\n{body}\n{tag}"


def _functions_without(mark: str, among: str) -> str:
    return f"SELECT oid::regprocedure::text FROM pg_proc WHERE ({among}) AND strpos(prosrc, '{mark}') = 0"


class Postgres(Script):
    streaming = "NOT MATERIALIZED ({} OFFSET 0)"

    def table_name(self, stage: Stage) -> str:
        return self._in_schema(self.tables[stage])

    def _in_schema(self, name: str) -> str:
        return f"{self.dialect.identifier(self.prefix)}.{self.dialect.identifier(name)}"

    def statements(self) -> Iterator[str]:
        yield "BEGIN"
        yield "SET LOCAL client_encoding = 'UTF8'"
        yield "SET LOCAL client_min_messages = warning"
        # With "$user" in it, the functions would look for their tables elsewhere for each caller.
        path = "SELECT string_agg(quote_ident(name), ', ') FROM unnest(current_schemas(false)) AS name"
        yield self._block(f"PERFORM set_config('search_path', ({path}), true);")
        yield self._guard()
        schema = self.dialect.identifier(self.prefix)
        # IF NOT EXISTS would need the right to make a schema even where there is one.
        missing = f"to_regnamespace({self.dialect.string(schema)}) IS NULL"
        yield self._block(f"IF {missing} THEN CREATE SCHEMA {schema}; END IF;")
        for stage in self.tables:
            yield f"DROP TABLE IF EXISTS {self.table_name(stage)}"
            yield from self.constants(stage, self.table_name(stage))
            yield f"ANALYZE {self.table_name(stage)}"
        yield from self.questions()
        yield self._trial()
        for view in self.views:
            yield from self._view(view)
        yield "COMMIT"

    def _block(self, body: str, variables: str = "") -> str:
        return f"DO {_quoted(f'{variables}BEGIN {body} END')}"

    def _trial(self) -> str:
        """A function's mistakes show only when it is called, so try now to read the user's tables."""
        asked = [
            f"(SELECT {', '.join(view.asked_columns)} FROM {self.dialect.identifier(view.questions)})"
            for view in self.views
            if view.questions
        ]
        return self._block(
            "\n".join(f"PERFORM FROM {rows} AS t LIMIT 0;" for rows in [*self.sources, *asked])
        )

    def _functions(self, view: View) -> str:
        string, signatures = self.dialect.string, [(view.key, 0)]
        signatures += [(view.function, len(view.types))] * view.has_function
        signatures += [(view.function + MANY, len(view.asked))] * bool(view.many)
        return (
            f"pronamespace = to_regnamespace({string(self.dialect.identifier(self.prefix))}) AND"
            f" (proname::text, pronargs) IN ({', '.join(f'({string(name)}, {n})' for name, n in signatures)})"
        )

    def _other_arities(self, view: View) -> str:
        """Our functions from a model in which the predicate of this view had other arguments."""
        name, string = view.function, self.dialect.string
        if view.name != f"{self.prefix}_{name}":  # the name has several arities, each with its own view
            return "FALSE"
        endings = "/[0-9]+$" + f"|{MANY}$" * bool(view.many)
        return (
            f"pronamespace = to_regnamespace({string(self.dialect.identifier(self.prefix))})"
            f" AND regexp_replace(proname, '{endings}', '') = {string(name)} AND strpos(prosrc, '{MARK}') > 0"
        )

    def _guard(self) -> str:
        names = [
            *(self.dialect.identifier(view.name) for view in self.views),
            *map(self.table_name, self.tables),
        ]
        relations = (
            f"SELECT name FROM unnest(ARRAY[{self.listed(names)}]) AS name, to_regclass(name) AS relation"
            f" WHERE relation IS NOT NULL AND strpos(COALESCE(pg_get_viewdef(relation), ''), '{MARK}') = 0"
            f" AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = relation AND attname = '{MARK}')"
        )
        functions = " OR ".join(f"({self._functions(view)})" for view in self.views)
        others = _functions_without(MARK, functions)
        fail = f"RAISE EXCEPTION '%{TAKEN}', taken;"
        body = f"FOR taken IN {relations} UNION ALL {others} LOOP {fail} END LOOP;"
        return self._block(body, "DECLARE taken text; ")

    def _view(self, view: View) -> Iterator[str]:
        dialect, name = self.dialect, self.dialect.identifier(view.name)
        types = list(map(dialect.type_name, view.types))
        # A function names its own columns, so that a user's names cannot clash with anything in its query.
        own = view.columns if view.has_function else [f"c{n}" for n in range(len(view.columns))]
        columns = zip(own, view.columns.values(), strict=True)
        returns = f"RETURNS TABLE ({', '.join(f'{column} {kind}' for column, kind in columns)})"
        signature = f"{MARK} {digest(returns, *() if view.has_function else view.columns)}"
        # Replacing keeps the grants, and the user's own views on this one, but cannot change a column.
        changed = _functions_without(signature, f"({self._functions(view)}) OR ({self._other_arities(view)})")
        yield self._block(
            f"FOR stale IN {changed} LOOP DROP VIEW IF EXISTS {name};"
            " EXECUTE 'DROP FUNCTION ' || stale; END LOOP;",
            "DECLARE stale text; ",
        )

        def function(head: str, settings: str, body: str) -> str:
            source = f"#variable_conflict use_column\nBEGIN -- {signature}\n{body}\nEND"
            return f"CREATE OR REPLACE FUNCTION {head} {returns} {settings} AS {_quoted(source)}"

        every = f"{self._in_schema(view.key)}()"
        yield function(every, _FOR_MANY_ROWS, f"RETURN QUERY {self.query(view.select)};")
        titles = ", ".join(map(dialect.identifier, view.columns))
        yield f"CREATE OR REPLACE VIEW {name} ({titles}) AS SELECT * FROM {every} AS {MARK}"
        if view.has_function:
            head = f"{self._in_schema(view.function)}({', '.join(types)})"
            # One query of a ranking may have thousands of candidates.
            yield function(
                head, _FOR_MANY_ROWS if view.is_ranking else _SETTINGS, self._dispatch(view, every)
            )
        if view.many:
            arrays = ", ".join(f"{types[n]}[]" for n in view.asked)
            head = f"{self._in_schema(view.function + MANY)}({arrays})"
            yield function(head, _FOR_MANY_ROWS, f"RETURN QUERY {self.query(view.many)};")

    def _dispatch(self, view: View, every: str) -> str:
        numbers = range(1, len(view.types) + 1)
        matches = " AND ".join(f"(${n} IS NULL OR arg{n} = ${n})" for n in numbers) or "TRUE"
        lines = [
            f"IF {' AND '.join(f'${n + 1} IS NOT NULL' for n in positions)}"
            f" THEN RETURN QUERY {self.query(select)} WHERE {matches};\nELSE"
            for positions, select in view.given.items()
        ]
        lines += [f"RETURN QUERY SELECT * FROM {every} WHERE {matches};", *["END IF;"] * len(view.given)]
        if view.unproved is not None:
            scores = [self.dialect.cast(real(score), "float") for score in view.unproved]
            given = "".join(f" AND ${n} IS NOT NULL" for n in numbers)
            row = ", ".join([*(f"${n}" for n in numbers), *scores])
            lines.append(f"IF NOT FOUND{given} THEN RETURN QUERY SELECT {row}; END IF;")
        return "\n".join(lines)
