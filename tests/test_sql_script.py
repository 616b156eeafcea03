"""The script that `pyneuro sql` writes: running it again, and what it leaves alone."""

# ruff: noqa: F811 (fixtures are imported)

import re
import runpy
import shlex
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest
from click.testing import CliRunner
from sql_support import assert_same, database, postgres, sqlite, torch_scores  # noqa: F401

import pyneuro
from pyneuro import sql
from pyneuro.cli import main
from pyneuro.errors import ExportError

ROOT = Path(__file__).parent.parent
RULES = ":- input(x/1, []). :- weight(e(_), %s). g(X) <= e(X) * x(X). h <= sum(g(_))."


@pytest.fixture
def model(build):
    def fixed(database, rules=RULES % "[]", seed=0):
        built = build(rules, seed)
        torch_scores(built, database.data, ["g/1"])
        return built

    return fixed


def table(database):
    database.table(
        "x", "a INTEGER, v DOUBLE", [(k, k / 40) for k in range(40)]
    )  # enough for a table of weights


def objects(database):
    """Their names, without the digest that tells one version from another."""
    own = {"mysql": "table_schema = DATABASE()"}.get(database.dialect, "table_name LIKE '%pyneuro%'")
    catalog = f"SELECT table_name FROM information_schema.tables WHERE {own}"
    rows = database.rows("SELECT name FROM sqlite_master" if database.dialect == "sqlite" else catalog)
    return sorted(re.sub(r"__[0-9a-f]{8}", "__", name) for (name,) in rows)


def test_a_later_script_replaces_the_earlier_one(model, database):
    table(database)
    script = sql.export(model(database), database.data)
    sql.run(script, database.connection)
    made = objects(database)
    sql.run(script, database.connection)
    assert database.check(model(database, seed=1)) == 41
    assert objects(database) == made
    assert database.check(model(database, RULES % "[2]")) == 41  # with other columns


def test_another_models_views_keep_their_weights(model, database):
    table(database)
    database.deploy(model(database))
    before = database.view("h/0")
    database.deploy(model(database, seed=1), prefix="other")
    database.deploy(model(database, seed=2), only=["g"])
    assert_same(database.view("h/0"), before)
    assert database.rows("SELECT value FROM other_h")[0][0] != pytest.approx(before[()][0])


@pytest.mark.parametrize("kind", ["VIEW", "TABLE"])
def test_a_name_that_is_taken_stops_the_script(model, database, kind):
    table(database)
    script = sql.export(model(database), database.data)
    name = "pyneuro_h" if kind == "VIEW" else re.search(r"pyneuro__\w+_t0", script)[0]
    if database.dialect == "postgres" and kind == "TABLE":
        database.rows("CREATE SCHEMA pyneuro")
        name = f"pyneuro.{name}"
    database.rows(f"CREATE {kind} {name} AS SELECT 5 AS mine")
    before = objects(database)
    with pytest.raises(ExportError, match="exists, and pyneuro did not make it"):
        sql.run(script, database.connection)
    assert objects(database) == before

    for statement in script.split(";\n\n"):  # as a shell does that carries on after an error
        with suppress(Exception):
            database.rows(statement)
    assert database.rows(f"SELECT * FROM {name}") == [(5,)]


@pytest.mark.parametrize("carries_on", [False, True])
def test_a_failed_script_leaves_the_earlier_views_working(model, database, carries_on):
    table(database)
    database.table("y", "a INTEGER", [(1,)])
    database.deploy(model(database))
    before, made = database.view("h/0"), objects(database)
    later = RULES.replace("sum(g(_))", "sum(g(X)), y(X)") % "[]" + " :- input(y/1)."
    script = sql.export(model(database, later, seed=1), database.data)
    database.rows("ALTER TABLE y RENAME TO gone")
    if carries_on:
        for statement in script.split(";\n\n"):
            with suppress(Exception):
                database.rows(statement)
    else:
        with pytest.raises(ExportError, match=r"\by\b"):
            sql.run(script, database.connection)
    assert_same(database.view("h/0"), before)
    assert len(database.view("g/1")) == 40
    database.rows("ALTER TABLE gone RENAME TO y")
    assert database.check(model(database, seed=2)) == 41
    assert objects(database) == made


def test_a_failed_script_keeps_the_callers_own_work(model, database):
    table(database)
    script = sql.export(model(database), database.data)
    database.rows("CREATE TABLE pyneuro_h (mine INTEGER)")
    database.rows("BEGIN")
    database.insert("pyneuro_h", [(5,)])
    with pytest.raises(ExportError, match="pyneuro did not make it"):
        sql.run(script, database.connection)
    assert database.rows("SELECT * FROM pyneuro_h") == [(5,)]


def test_a_view_of_the_same_name_elsewhere_is_left_alone(model, database):
    elsewhere = {
        "sqlite": ["ATTACH ':memory:' AS other"],
        "duckdb": ["CREATE SCHEMA other", "SET search_path = 'main,other'"],
    }
    if database.dialect not in elsewhere:
        pytest.skip("its script looks in one place, or stops at any such view")
    table(database)
    for statement in [*elsewhere[database.dialect], "CREATE VIEW other.pyneuro_h AS SELECT 5"]:
        database.rows(statement)
    assert database.check(model(database)) == 41
    assert database.rows("SELECT * FROM other.pyneuro_h") == [(5,)]


def test_postgres_keeps_other_functions_and_dependent_views(model, postgres):
    table(postgres)
    postgres.deploy(model(postgres))
    postgres.rows("CREATE VIEW report AS SELECT * FROM pyneuro_h")
    postgres.deploy(model(postgres, seed=1))
    assert postgres.rows("SELECT value FROM report") == postgres.rows("SELECT value FROM pyneuro.h()")
    postgres.rows("CREATE FUNCTION pyneuro.g(text) RETURNS int LANGUAGE sql AS 'SELECT 5'")
    with pytest.raises(ExportError, match=r"g\(text\) exists, and pyneuro did not make it"):
        postgres.deploy(model(postgres))


def test_one_name_with_two_arities_and_compound_arguments(build, sqlite):
    table(sqlite)
    built = build(":- input(x/1, []). g(f(X)) <= x(X). h(X) <= g(f(X)). h <= sum(h(_)).")
    script = sql.export(built, sqlite.data)
    assert "-- g/1 has no view: it has compound arguments." in script
    sql.run(script, sqlite.connection)
    assert sqlite.rows("SELECT value FROM pyneuro_h_0") == [(pytest.approx(19.5),)]
    assert len(sqlite.rows("SELECT arg1, value FROM pyneuro_h_1")) == 40


def test_mistakes_in_the_call(model, sqlite):
    table(sqlite)
    built = model(sqlite)
    for options, message in [
        ({"dialect": "oracle"}, "unknown SQL dialect oracle"),
        ({"only": ["hh"]}, "no neural predicate hh"),
        ({"prefix": "a b"}, "the prefix 'a b'"),
    ]:
        with pytest.raises(ExportError, match=message):
            sql.export(built, sqlite.data, **options)
    with pytest.raises(ExportError, match="exported for sqlite"):
        sql.run(sql.export(built, sqlite.data, "duckdb"), sqlite.connection)


def test_a_model_trained_on_files_runs_on_their_tables(build, write, database):
    folder = write("csv/x.csv", "a,day,v\n1,2020-01-02,0.5\n2,2020-01-03,1.5\n").parent
    database.table("x", "a INTEGER, day DATE, v DOUBLE", [(1, "2020-01-02", 0.5), (2, "2020-01-03", 1.5)])
    built = build(
        """:- input(x/2, []). :- input(y/1). :- source(y/1, sql("SELECT a FROM x WHERE v > 1"), [a]).
        g(A, Day) <= x(A, Day), y(A)."""
    )
    data = pyneuro.Data.load(folder)
    with pytest.raises(ExportError, match="say which dialect"):
        sql.export(built, data)
    sql.run(sql.export(built, data, database.dialect), database.connection)
    assert database.view("g/2") == torch_scores(built, data, ["g/2"])["g/2"] == {(2, 1578009600): [1.5]}


def test_the_manual(tmp_path, monkeypatch):
    """Its first `sql` block makes the database, and each later one prints the rows in its comments."""
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs" / "sql.md").read_text(), re.M | re.S)
    checked = 0
    for language, text in blocks:
        if language == "prolog":
            Path(re.match(r"% (\S+)", text)[1]).write_text(text)
        elif language == "python":
            exec(text, {})
        elif language == "console":
            for command in re.findall(r"^\$ pyneuro (.*)", text, re.M):
                arguments, _, file = command.partition(" > ")
                result = CliRunner().invoke(main, shlex.split(arguments), catch_exceptions=False)
                assert result.exit_code == 0, result.output
                if file:
                    Path(file).write_text(result.stdout)
        with closing(sqlite3.connect("shop.sqlite", isolation_level=None)) as connection:
            for file in re.findall(r"^\$ sqlite3 shop.sqlite < (\S+)", text, re.M):
                connection.executescript(Path(file).read_text())
            if language == "sql" and "pyneuro." not in text:
                before, _, query = text.partition("SELECT arg1")
                connection.executescript(before)
                if query:
                    rows = connection.execute("SELECT arg1" + query).fetchall()
                    assert ["|".join(map(str, row)) for row in rows] == re.findall(r"^-- (.*)", query, re.M)
                    checked += 1
    assert checked == 1


@pytest.mark.parametrize("server", [None, "postgres_url"])
def test_the_mutagenesis_example(data_folder, request, monkeypatch, capsys, server):
    url = [request.getfixturevalue(server)] if server else []
    monkeypatch.setattr(
        "sys.argv", ["deploy.py", str(data_folder / "mutagenesis" / "csv"), *url, "--epochs", "3"]
    )
    runpy.run_path(str(ROOT / "examples" / "database" / "deploy.py"), run_name="__main__")
    count, gap = re.search(r"(\d+) scores from SQL, at most (\S+) from", capsys.readouterr().out).groups()
    assert int(count) == 188 and float(gap) < 1e-5
