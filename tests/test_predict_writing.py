"""What `predict` writes, read back by other programs; and what it may replace."""

import csv
import gzip
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from pathlib import Path

import duckdb
import pandas
import pytest
import sqlalchemy
from user_support import refusal, run_sql, save, save_table, select, succeeds

import pyneuro
from pyneuro.predictions import databases, files

RULES = """:- use_module(library(pyneuro)).
:- input(item/3, []).  :- source(item/3, items, [code, serial, day], [value(size)]).
:- output(y/3, regression).
y(Code, Serial, Day) <= item(Code, Serial, Day).
"""
CODES = ["007", 'a,"b"\nc', "é%s?", "-5"]
ITEMS = [(code, 2**60 + k, date(2024, 1, 1 + k), k + 0.5) for k, code in enumerate(CODES)]
EXPECTED = sorted(ITEMS)


@pytest.fixture(autouse=True)
def items(empty_folder, monkeypatch):
    monkeypatch.setenv("PYNEURO_CACHE", str(empty_folder / "cache"))
    save("m.pl", RULES)
    save_items(ITEMS)


def save_items(rows):
    Path("d").mkdir(exist_ok=True)
    with Path("d/items.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("code", "serial", "day", "size"), *rows])


def predict(options):
    return succeeds(f"predict m.pl d {options}")


def read_csv(name, opener=open, **options):
    with opener(name, "rt", newline="", encoding="utf-8") as file:
        return [tuple(row) for row in csv.reader(file, **options)]


def test_csv_keeps_each_key():
    expected = [("code", "serial", "day", "score"), *(tuple(map(str, row)) for row in EXPECTED)]
    assert "Wrote 4 rows to p.csv." in predict("--out p.csv").stderr
    assert read_csv("p.csv") == expected
    assert f'"007","{2**60}",2024-01-01,0.5' in Path("p.csv").read_text("utf-8")
    assert predict("").stdout == predict("--out -").stdout == Path("p.csv").read_text("utf-8")
    predict("--out p.tsv.gz")
    assert read_csv("p.tsv.gz", gzip.open, delimiter="\t") == expected


def test_text_is_no_formula_in_csv():
    formulas, harmless = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "'=1"], ["-", "-1.5", "+44", "a=b", "'tis"]
    save_items([(code, 1, "2024-01-01", 1) for code in formulas + harmless])
    assert "now start with an apostrophe: 5." in predict("--out p.csv").stderr
    assert {row[0] for row in read_csv("p.csv")[1:]} == {f"'{code}" for code in formulas} | set(harmless)
    predict("--out p.csv --verbatim")
    assert {row[0] for row in read_csv("p.csv")[1:]} == {*formulas, *harmless}


def test_a_time_with_a_zone_is_written_in_utc():
    save_items([("a", 1, "2024-01-01 08:30+02:00", 1)])
    assert predict("").stdout == 'code,serial,day,score\n"a",1,2024-01-01 06:30:00+00,1.0\n'


def test_parquet_keeps_the_types():
    predict("--out p.parquet")
    assert duckdb.sql("FROM 'p.parquet'").fetchall() == EXPECTED


@pytest.mark.parametrize("sql_type", ["DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"])
def test_a_time_keeps_its_type_and_a_long_number_its_digits(sql_type):
    row = f"true code, {10**30}::DECIMAL(38, 0) serial, '2024-01-01 00:00Z'::{sql_type} AS day, 1 size"
    duckdb.sql(f"COPY (SELECT {row}) TO 'items.parquet'")
    succeeds("predict m.pl items.parquet --out p.parquet")
    assert (
        duckdb.sql("SELECT code, serial, day FROM 'p.parquet'").types
        == duckdb.sql("FROM 'items.parquet'").types[:3]
    )
    assert duckdb.sql("SELECT score FROM 'p.parquet' NATURAL JOIN 'items.parquet'").fetchall() == [(1,)]


@pytest.mark.parametrize("zone", [None, UTC])
def test_a_frame_merges_with_its_table(zone):
    day = datetime(2024, 1, 1, 8, 30, 0, 250_000, zone)
    table = pandas.DataFrame({"code": ["a"], "serial": [1], "day": [day], "size": [2]})
    found = pyneuro.predict(pyneuro.Model("m.pl"), pyneuro.Data.from_tables({"items": table})).to_frame()
    assert table.merge(found).score.tolist() == [2]


@pytest.mark.parametrize("name", ["p.csv", "p.parquet", "d/p.csv"])
def test_only_our_own_predictions_are_replaced(name):
    duckdb.sql(f"COPY (SELECT 'a' code, 1 serial, 2 AS day, 3 score) TO '{name}'")
    before = Path(name).read_bytes()
    assert "it would replace" in refusal(f"predict m.pl d --out {name}")
    assert Path(name).read_bytes() == before
    Path(name).unlink()
    predict(f"--out {name}")
    save_items(ITEMS[:1])
    predict(f"--out {name}")
    assert duckdb.sql(f"SELECT count(*) FROM '{name}'").fetchall() == [(1,)]


def test_edited_predictions_need_force():
    predict("--out p.csv")
    save("p.csv", Path("p.csv").read_text("utf-8") + "my,own,notes,1\n")
    assert "--force" in refusal("predict m.pl d --out p.csv")
    predict("--out p.csv --force")
    assert len(read_csv("p.csv")) == 5


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("d/items.csv", "one of the files to read"),
        ("m.pl", "one of the files to read"),
        ("d", "it is a folder"),
        ("nowhere/p.csv", "No such file"),
        ("nowhere/p.sqlite", "No such file"),
        ("p.json", "name a .csv"),
        ("p.csv --table t", "is not a database"),
        ("p.sqlite --table a.b", "no schema"),
    ],
)
def test_places_that_force_does_not_open(out, cause):
    assert cause in refusal(f"predict m.pl d --force --out {out}")


def test_a_failure_leaves_the_earlier_file_whole(monkeypatch):
    predict("--out p.csv")
    before = Path("p.csv").read_bytes()

    def fail(_, draft, __):
        draft.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(files, "_copy", fail)
    assert "No space left" in refusal("predict m.pl d --out p.csv")
    assert Path("p.csv").read_bytes() == before and not list(Path().glob(".pyneuro*"))


@pytest.fixture(params=["sqlite", "duckdb", "postgres", "mysql"])
def url(request):
    is_file = request.param in ("sqlite", "duckdb")
    return f"{request.param}:///out.base" if is_file else request.getfixturevalue(f"{request.param}_url")


def execute(url, sql):
    if url.startswith("duckdb"):
        with duckdb.connect("out.base") as connection:
            return connection.execute(sql).fetchall()
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).begin() as connection:
        result = connection.exec_driver_sql(sql)
        return [tuple(row) for row in result] if result.returns_rows else []


def test_a_table_keeps_the_types_and_is_refilled(url):
    assert "table scores" in predict(f"--out {url} --table scores").stderr
    expected = [(*row[:2], str(row[2]) if url.startswith("sqlite") else row[2], row[3]) for row in EXPECTED]
    assert sorted(execute(url, "SELECT * FROM scores")) == expected
    execute(url, "CREATE VIEW high AS SELECT code FROM scores")
    save_items(ITEMS[:1])
    predict(f"--out {url} --table scores")
    assert execute(url, "SELECT * FROM high") == [("007",)]
    assert "table high" in refusal(f"predict m.pl d --out {url} --table high --force")


def test_another_table_needs_force(url):
    execute(url, "CREATE TABLE predictions AS SELECT 1 AS mine")
    assert "--force" in refusal(f"predict m.pl d --out {url}")
    assert execute(url, "SELECT * FROM predictions") == [(1,)]
    predict(f"--out {url} --force")
    save_table("d/items.csv", "code,serial,day,size", [(1, 2, "2024-01-01 08:30:00", 3)])  # other types
    predict(f"--out {url}")
    assert [tuple(map(str, row)) for row in execute(url, "SELECT * FROM predictions")] == [
        ("1", "2", "2024-01-01 08:30:00", "3.0")
    ]


@pytest.mark.parametrize("rows", [ITEMS[:1], [(1, 2, 3, 4)]], ids=["same columns", "others"])
def test_a_failure_leaves_the_earlier_table_whole(url, monkeypatch, rows):
    predict(f"--out {url}")
    before, insert = execute(url, "SELECT * FROM predictions"), databases.PredictionTable._insert

    def fail(self, session, *arguments):
        insert(self, session, *arguments)
        session.rows("SELECT * FROM absent")

    monkeypatch.setattr(databases.PredictionTable, "_insert", fail)
    save_items(rows)
    assert "absent" in refusal(f"predict m.pl d --out {url}")
    assert execute(url, "SELECT * FROM predictions") == before


def test_the_data_may_be_the_same_database_but_not_the_same_table(url):
    execute(url, "CREATE TABLE stock AS SELECT 5 AS code, 1 AS serial, 2 AS day, 3 AS size")
    execute(url, "CREATE VIEW items AS SELECT * FROM stock")
    for table in "items", "STOCK":
        assert "the model reads that table" in refusal(
            f"predict m.pl {url} --out {url} --table {table} --force"
        )
    for _ in range(2):
        succeeds(f"predict m.pl {url} --out {url}")
    assert execute(url, "SELECT * FROM predictions") == [(5, 1, 2, 3)]


def test_python_writes_to_an_open_connection_and_guards_its_inputs():
    found = pyneuro.predict(pyneuro.Model("m.pl"), pyneuro.Data.load("d"))
    run_sql("shop.db", "CREATE TABLE other (a)")
    with closing(sqlite3.connect("shop.db")) as connection:
        found.write(connection, "scores")
    assert select("shop.db", "SELECT sum(score) FROM scores") == [(8,)]
    with pytest.raises(pyneuro.DataError, match="one of the files to read"):
        found.write("d/items.csv", force=True)
