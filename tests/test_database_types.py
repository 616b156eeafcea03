"""A table or query has its types from the database, so training and SQL agree on later rows too."""

# ruff: noqa: F811 (fixtures are imported)

import pytest
from sql_support import assert_same, database, postgres, sqlite, torch_scores  # noqa: F401
from user_support import run_sql, save, select, succeeds

from pyneuro import DataError, tables
from pyneuro.errors import ExportError

HUGE = 2**63 + 5


def source(query, *columns):
    """A model whose g has a row for each of the query's, and those of the table t if there is no query."""
    names, arity = ", ".join(f"C{n}" for n in range(len(columns))), len(columns)
    rows = f'sql("{query}")' if query else "t"
    declared = f":- input(p/{arity}). :- source(p/{arity}, {rows}, [{', '.join(columns)}])."
    return f"{declared}\ng({names}) <= p({names})."


def kinds(database, model):
    (found,) = tables.resolve(model.program, database.data).values()
    return [column.stored for column in found.columns]


def agreed(database, model):
    """The atoms of g, which the view that was deployed and torch must both give."""
    key = next(key for key in model.program.predicates if key.startswith("g/"))
    expected = torch_scores(model, database.data, [key])[key]
    assert_same(database.view(key), expected)
    return set(expected)


def test_a_query_without_rows_keeps_its_types_in_sql(empty_folder):
    save(
        "m.pl",
        """:- input(customer/1). :- input(refund/1, []).
        :- source(refund/1, sql("SELECT id, amount FROM payments WHERE amount < 0"), [id], [value(amount)]).
        s(C) <= 1, sum(refund(C) for refund(C)), customer(C).""",
    )
    run_sql(
        "s.sqlite",
        """CREATE TABLE customer (id INT); CREATE TABLE payments (id INT, amount REAL);
        INSERT INTO customer VALUES (1); INSERT INTO payments VALUES (1, 9);""",
    )
    succeeds("sql m.pl s.sqlite --run")
    run_sql("s.sqlite", "INSERT INTO payments VALUES (1, -5);")
    assert select("s.sqlite", "SELECT value FROM pyneuro_s") == [(-4,)]


@pytest.mark.parametrize("first", [[], ["7, NULL, NULL, NULL, NULL"], ["7, 'x', 3.00, false, '1970-01-05'"]])
def test_the_cells_of_today_do_not_choose_a_querys_types(build, database, first):
    database.table("t", "id INTEGER, code CHAR(5), price DECIMAL(8,2), open BOOLEAN, day DATE", [])
    for row in first:
        database.rows(f"INSERT INTO t VALUES ({row})")
    sums = "SELECT id, SUM(id) AS n, 2 * MAX(price) AS twice FROM t GROUP BY id"
    query = f"SELECT t.*, n, twice FROM t JOIN ({sums}) s ON s.id = t.id"
    model = build(source(query, "id", "code", "price", "open", "day", "n", "twice"))
    assert kinds(database, model) == ["integer", "text", "float", "boolean", "date", "integer", "float"]
    database.deploy(model)
    database.rows("INSERT INTO t VALUES (1, 'ab', 2.25, true, '1970-01-02')")
    assert (1, "ab", 2.25, "true", 86400, 1, 4.5) in agreed(database, model)


EXPRESSIONS = """
    i + 1; i / 2; i * r; -r; i % 2; i > 1; NOT i; i IN (1, 2); s LIKE 'a%'; s || i; i & 3; rowid; abs(i);
    round(i); length(s); upper(s); substr(s, 1); instr(s, 'a'); count(*); sum(DISTINCT i); sum(r); avg(i);
    total(i); max(s); min(i, 5); max(r, 0.5); coalesce(NULL, i, 0); ifnull(r, 1.5); nullif(i, 0);
    iif(i, 'a', s); CASE i WHEN 1 THEN 2 ELSE i END; CASE WHEN i THEN r END; CAST(s AS INTEGER);
    CAST(i AS REAL); CAST(i AS TEXT); strftime('%Y', 0); julianday('2020-01-01'); date('2020-01-01');
    group_concat(s); row_number() OVER (); lag(i, 0) OVER (); sum(r) FILTER (WHERE i);
    (SELECT max(u.r) FROM t u WHERE u.i = t.i); EXISTS (SELECT 1); 1e3"""


def test_sqlite_agrees_with_the_types_that_are_worked_out_for_it(build, sqlite):
    sqlite.rows("CREATE TABLE t (I UNSIGNED BIG INT, r DOUBLE, s CLOB)")
    listed = [f"{each} AS c{n}" for n, each in enumerate(EXPRESSIONS.split(";"))]
    sqlite.rows(f"CREATE VIEW v AS SELECT {', '.join(listed)} FROM t")
    names = [f"c{n}" for n in range(len(listed))]
    found = kinds(sqlite, build(source("WITH w AS (SELECT * FROM V) SELECT * FROM w WHERE 0", *names)))
    sqlite.insert("t", [(3, 2.5, "ab")])
    (actual,) = sqlite.rows(f"SELECT {', '.join(f'typeof({name})' for name in names)} FROM v")
    assert dict(zip(listed, found, strict=True)) == {
        each: type_.replace("real", "float") for each, type_ in zip(listed, actual, strict=True)
    }


@pytest.mark.parametrize(
    ("query", "kind"),
    [
        ("SELECT i AS c FROM t UNION ALL SELECT r FROM t", "float"),
        ("SELECT NULL AS c UNION SELECT i FROM t", "integer"),
        ("WITH RECURSIVE n(c) AS (SELECT i FROM t UNION SELECT c / 2 FROM n) SELECT c FROM n", "integer"),
        ("WITH RECURSIVE n(c) AS (SELECT i FROM t UNION SELECT c / 2.0 FROM n) SELECT c FROM n", "float"),
        ("WITH t AS (SELECT 0.5 AS i) SELECT i AS c FROM t WHERE 0", "float"),
        ("SELECT i AS c FROM t JOIN t u USING (i)", "integer"),
        ("SELECT i AS c FROM main.t", "integer"),
        ("SELECT coalesce(r, 0) AS c FROM t", "float"),
        ("SELECT date(d, '+1 day') AS c FROM t", "date"),
    ],
)
def test_sqlite_queries_of_several_parts(build, sqlite, query, kind):
    sqlite.table("t", "i INTEGER, r REAL, d DATE", [])
    assert kinds(sqlite, build(source(query, "c"))) == [kind]


def test_a_type_that_nothing_tells_is_asked_for(build, sqlite):
    sqlite.rows("CREATE TABLE t (a)")
    with pytest.raises(ExportError, match="nothing tells the type of column a.*a:integer"):
        sqlite.deploy(build(source("", "a")))
    sqlite.deploy(build(source("", "a:integer")))
    sqlite.insert("t", [(4,), ("5",), (2.5,), ("many",)])
    assert set(sqlite.view("g/1")) == {(4,), (5,)}


@pytest.mark.parametrize("name", ["sqlite", "postgres"])
@pytest.mark.parametrize("query", ["", "SELECT * FROM t"])
def test_a_bare_numeric_is_a_float_unless_it_is_a_key(build, request, name, query):
    database = request.getfixturevalue(name)
    database.table("t", "code NUMERIC PRIMARY KEY, shop_id NUMERIC, paid NUMERIC", [(2**53 + 1, 1, 3)])
    model = build(source(query, "code", "shop_id", "paid"))
    assert kinds(database, model) == ["integer", "integer", "float"]
    database.deploy(model)
    database.insert("t", [(2, 1, 2.5)])
    assert agreed(database, model) == {(2**53 + 1, 1, 3.0), (2, 1, 2.5)}


def test_a_bare_numeric_loses_no_digit(build, postgres):
    postgres.table("t", "code NUMERIC", [(HUGE,)])
    with pytest.raises(DataError, match=f"{HUGE}.*:integer"):
        build(source("", "code")).ground(postgres.data, [])
    model = build(source("", "code:integer"))
    postgres.deploy(model)
    assert agreed(postgres, model) == {(HUGE,)}


@pytest.mark.parametrize("query", ["t", 'sql("SELECT id FROM t WHERE id > 0")'])
def test_keys_beyond_64_bits_stay_exact(build, database, query):
    wide = {"duckdb": "UBIGINT", "postgres": "NUMERIC(20)", "mysql": "BIGINT UNSIGNED"}.get(database.dialect)
    database.table("t", f"id {wide or 'INTEGER'}", [(3,)])
    rules = f""":- input(p/1). :- source(p/1, {query}, [id]). :- weight(e(_), []).
        g(A, Half, Rest) <= e(A), p(A), A > 2, Half is A // 2, Rest is A mod 10."""
    model = build(rules)
    database.check(model)
    database.rows(f"INSERT INTO t VALUES ({HUGE}), ({HUGE + 1})")
    if wide is None:
        with pytest.raises(ExportError, match="beyond 64 bits"):
            database.deploy(model)
        return
    assert agreed(database, model) == {(3, 1, 3), (HUGE, HUGE // 2, 3), (HUGE + 1, HUGE // 2 + 1, 4)}
    database.rows("INSERT INTO t VALUES " + ", ".join(f"({HUGE + n})" for n in range(2, 40)))
    assert database.check(build(rules)) == 41  # with a table of weights for them


ZONES = {
    "duckdb": ("TIMESTAMPTZ", "SET TimeZone = '{}'", "UTC", "Asia/Tokyo", "epoch(seen)"),
    "postgres": ("TIMESTAMPTZ", "SET TimeZone = '{}'", "UTC", "Asia/Tokyo", "EXTRACT(EPOCH FROM seen)"),
    "mysql": ("TIMESTAMP(6) NULL", "SET time_zone = '{}'", "+00:00", "+09:00", "UNIX_TIMESTAMP(seen)"),
}


def test_times_do_not_follow_the_sessions_zone(build, database):
    if database.dialect not in ZONES:
        pytest.skip("SQLite has no zones")
    type_, set_zone, utc, tokyo, seconds = ZONES[database.dialect]
    database.rows(set_zone.format(utc))
    database.table(
        "t", f"id INTEGER, seen {type_}", [(1, "1970-01-02 20:00:00.5"), (2, "1970-01-03 01:00:00")]
    )
    database.rows(set_zone.format(tokyo))
    shown = database.rows("SELECT CAST(seen AS DATE) FROM t")
    columns = f"u.id, seen, CAST(seen AS DATE) AS day, {seconds} AS seconds"
    computing = f"SELECT {columns} FROM t u WHERE seen < '1970-01-03' AND seen < CURRENT_TIMESTAMP"
    as_text = "CAST(seen AS CHAR)" if database.dialect == "mysql" else "CAST(seen AS TEXT)"
    text = "1970-01-03 01:00:00" + (".000000" if database.dialect == "mysql" else "+00")
    for rules, expected in [
        (source("", "seen"), {(158400.5,), (176400,)}),
        (source("WITH u AS (SELECT seen FROM t) SELECT * FROM u", "seen"), {(158400.5,), (176400,)}),
        (source(f"SELECT {as_text} AS shown FROM t WHERE id = 2", "shown"), {(text,)}),
        (source(computing, "id", "seen", "day", "seconds"), {(1, 158400.5, 86400, 158400.5)}),
    ]:
        database.deploy(model := build(rules))
        assert agreed(database, model) == expected
    assert database.rows("SELECT CAST(seen AS DATE) FROM t") == shown


def test_no_cell_is_rounded_or_made_zero(build, database):
    database.table("t", "a DECIMAL(30,10), b TEXT", [(4, "1.5")])
    database.deploy(build(source("", "a:integer", "b:float")))
    database.insert("t", [(2.5, "2")] + [(6, "many")] * (database.dialect in ("sqlite", "mysql")))
    assert set(database.view("g/2")) == {(4, 1.5)}


def test_a_boolean_column_that_holds_a_count(build, database):
    if database.dialect not in ("sqlite", "mysql"):
        pytest.skip("its booleans are true or false")
    database.table("t", "a BOOLEAN", [(0,), (1,), (2,)])
    database.deploy(model := build(source("", "a:integer")))
    assert agreed(database, model) == {(0,), (1,), (2,)}
