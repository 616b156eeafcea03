"""A saved grounding is refused once its data has changed."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from user_support import LINE, refusal, run_sql, save, succeeds

from pyneuro import Data, DataError, Graph, Model

pytestmark = pytest.mark.usefixtures("empty_folder")


@pytest.fixture(autouse=True)
def project(empty_folder):
    save("p/m.pl", LINE), save("p/data/x.csv", "id,v\na,1\n"), save("p/data/y.pl", "2 :: y(a).")
    succeeds("ground p/m.pl p/data --out p/g")


def with_the_same_size_and_time():
    status = Path("p/data/y.pl").stat()
    save("p/data/y.pl", "3 :: y(a).")
    os.utime("p/data/y.pl", ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda: save("p/data/x.csv", "id,v\na,100\n"), "x.csv has changed"),
        (with_the_same_size_and_time, "y.pl has changed"),
        (lambda: save("p/data/more.pl", "1 :: x(b)."), "more.pl is new"),
        (Path("p/data/y.pl").unlink, "y.pl is gone"),
    ],
)
def test_a_change_is_named(change, said):
    succeeds("ground p/m.pl p/data --out p/kept --snapshot")
    Graph.load("p/g").save("again"), shutil.copy("p/g", "moved")
    change()
    for command in ("train p/m.pl p/g", "test p/g --untrained", "train again", "train moved"):
        assert said in refusal(command)
    assert len(Graph.load("p/kept")) == 1


def test_touched_moved_or_absent_data_is_no_change():
    save("p/data/y.pl", "2 :: y(a).")
    shutil.copytree("p", "copy")
    save("p/data/y.pl", "5 :: y(a).")
    assert len(Graph.load("copy/g")) == 1
    shutil.rmtree("p"), shutil.rmtree("copy/data")
    assert len(Graph.load("copy/g")) == 1


def test_facts_count_as_of_loading_and_tables_as_of_grounding():
    data = Data.load("p/data")
    save("p/data/x.csv", "id,v\na,100\n")
    Model("p/m.pl").ground(data).save("g")
    assert len(Graph.load("g")) == 1
    save("p/data/y.pl", "30 :: y(a).")
    Model("p/m.pl").ground(data).save("g")
    with pytest.raises(DataError, match="y.pl has changed"):
        Graph.load("g")


def test_a_database_is_checked_with_its_log(caplog):
    run_sql("s.db", "PRAGMA journal_mode = WAL; CREATE TABLE x (id, v); INSERT INTO x VALUES ('a', 1);")
    succeeds("ground p/m.pl sqlite:///s.db p/data/y.pl --out g")
    assert len(Graph.load("g")) == 1
    with closing(sqlite3.connect("s.db", isolation_level=None)) as writer:
        writer.execute("UPDATE x SET v = 2")
        assert "s.db-wal" in refusal("train g")
        Model("p/m.pl").ground(Data.load(writer, "p/data/y.pl")).save("live")
    assert "s.db has changed" in refusal("train g")
    assert len(Graph.load("live")) == 1 and "rows as they were" in caplog.text


def test_it_repeats_the_remark_on_rows_that_gave_no_fact():
    save("p/data/x.csv", "id,v\na,1\nb,\n"), save("p/m.pl", LINE + ":- source(x/1, x, [id], [value(v)]).")
    assert "1 for x/1" in succeeds("ground p/m.pl p/data --out g").stderr
    assert "1 for x/1" in succeeds("train g --epochs 1").stderr
