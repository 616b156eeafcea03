"""No rule reads the labels' column, whatever SQL it comes through."""

# ruff: noqa: F811 (fixtures are imported)

import pandas as pd
import pytest
from sql_support import database  # noqa: F401
from user_support import refusal, run_sql, save, save_table

from pyneuro import Data, Model, tables
from pyneuro.errors import DataError

pytestmark = pytest.mark.usefixtures("empty_folder")

SCHEMA = """
    CREATE TABLE c (id INT, x INT, y INT); INSERT INTO c VALUES (1, 5, 0), (2, 6, 1);
    CREATE TABLE d (id INT, y INT); INSERT INTO d VALUES (1, 7), (2, 8);
    CREATE VIEW renamed AS SELECT id, x, y AS v FROM c;
    CREATE VIEW twice (id, v, honest) AS SELECT id, 2 * v, x FROM renamed;
    CREATE VIEW chosen AS SELECT id, x AS v FROM c WHERE y = 1;
"""


def model_text(feature, labels="c", options=""):
    feature, labels = (f'sql("{each}")' if " " in each else each for each in (feature, labels))
    return (
        f":- input(k/2). :- source(k/2, {labels}, [id, y]).\n"
        f":- input(f/1, []). :- source(f/1, {feature}, [id], [value(v){options}]).\n"
        ":- output(out/1, binary). :- weight(w, []).\nout(C) <= w * f(C).\nL :: out(C) :- k(C, L).\n"
    )


def resolved(*model, data=None):
    if data is None:
        run_sql("s.sqlite", SCHEMA)
    return set(tables.resolve(Model.from_text(model_text(*model)).program, data or Data.load("s.sqlite")))


@pytest.mark.parametrize(
    "feature",
    [
        "SELECT id, y AS v FROM c WHERE id >= 0",
        "SELECT T.ID AS id, T.Y + x AS v FROM main.C AS t",
        "SELECT * FROM (SELECT id, CASE WHEN y > 0 THEN 1 END AS v FROM c) AS s",
        "WITH a AS (SELECT * FROM c), b (id, v) AS (SELECT id, y FROM a) SELECT * FROM b",
        "SELECT id, c.y AS v FROM d JOIN c USING (id)",
        "SELECT id, (SELECT max(y) FROM c WHERE c.id = d.id) AS v FROM d",
        "SELECT id, y AS v FROM d UNION ALL SELECT id + 9, y FROM c",
        "SELECT id, avg(y) OVER (PARTITION BY x) AS v FROM c",
        "SELECT id, x AS v FROM c WHERE y = 1",
        "SELECT id, y AS v FROM d WHERE id IN (SELECT id FROM c WHERE y > 0)",
        "SELECT id, x AS v FROM c ORDER BY y LIMIT 1",
        "SELECT id, rank() OVER w AS v FROM c WINDOW w AS (ORDER BY y)",
        "renamed",
        "twice",
        "chosen",
        "SELECT * FROM chosen",
    ],
)
def test_the_label_column_is_seen_through_sql(feature):
    with pytest.raises(DataError, match=r"c\.y, from which labels are copied.*earlier_outcomes"):
        resolved(feature)


@pytest.mark.parametrize(
    "feature",
    [
        "SELECT id, x AS v FROM c WHERE y IS NOT NULL",
        "SELECT id, x AS v, y FROM c ORDER BY y",
        "SELECT c.id, d.y AS v FROM c JOIN d ON c.id = d.id",
        "WITH c AS (SELECT * FROM d) SELECT id, y AS v FROM c",
        "SELECT id, y AS v FROM d WHERE EXISTS (SELECT * FROM c WHERE c.id = d.id)",
        "SELECT id, count(*) AS v FROM c GROUP BY id",
        "SELECT id, honest AS v FROM twice",
    ],
)
def test_other_columns_pass(feature):
    assert resolved(feature) == {"k/2", "f/1"}


@pytest.mark.parametrize(
    "labels", ["SELECT id, y > 0 AS y FROM c WHERE x > 0", "SELECT id, v AS y FROM twice"]
)
def test_labels_are_traced_too(labels):
    with pytest.raises(DataError, match="labels are copied"):
        resolved("SELECT id, y AS v FROM c", labels)


def test_features_may_have_the_condition_that_the_labels_have():
    labels = "SELECT id, y FROM c WHERE y IN (0, 1)"
    assert resolved("SELECT id, x AS v FROM c AS t WHERE x > 0 AND t.y IN (0, 1)", labels) == {"k/2", "f/1"}
    with pytest.raises(DataError, match="whose rows are chosen by c.y"):
        resolved("SELECT id, x AS v FROM c WHERE y IN (1)", labels, data=Data.load("s.sqlite"))


def test_earlier_outcomes_may_be_meant():
    assert resolved("SELECT id + 1 AS id, y AS v FROM c", "c", ", earlier_outcomes") == {"k/2", "f/1"}


def test_files_and_frames_are_guarded():
    save_table("c.csv", "id,y", [(1, 0), (2, 1)])
    save("m.pl", model_text("SELECT id, y AS v FROM c WHERE id >= 0"))
    assert "m.pl:4: through f/1" in refusal("train m.pl c.csv")
    frames = Data.from_tables({"c": pd.DataFrame({"id": [1], "Y": [0]})})
    for feature in ("SELECT * FROM c AS t(id, v)", "SELECT id, COLUMNS('(?i)y') AS v FROM c"):
        with pytest.raises(DataError, match="labels are copied"):
            resolved(feature, data=frames)
    assert resolved("(SELECT id, 1 AS v, y FROM c)", data=frames) == {"k/2", "f/1"}


def test_each_database_shows_its_views(database):
    for statement in filter(str.strip, SCHEMA.split(";")):
        database.rows(statement)
    assert resolved("SELECT id, honest AS v FROM twice", data=database.data) == {"k/2", "f/1"}
    for feature in ("twice", "chosen", "SELECT * FROM renamed WHERE x > 0"):
        with pytest.raises(DataError, match=r"c\.y, from which labels are copied"):
            resolved(feature, data=database.data)
