"""A model from `pyneuro init` scores new rows with empty cells, and so do defaults in a source."""

import io
import random
from datetime import date, timedelta

import pandas as pd
import pytest
from sql_support import DIALECTS, connected
from user_support import mostly, save, values

import pyneuro
from pyneuro import Data, Model, ModelError
from pyneuro.scaffold import first_model

COLUMNS = {
    "shops": "id INTEGER, floor DOUBLE, town TEXT",
    "items": "id INTEGER, price DOUBLE",
    "people": "id INTEGER, shop_id INTEGER, day DATE, born DATE, age INTEGER, debt DOUBLE, plan TEXT,"
    " card_type INTEGER, member BOOLEAN, gone TEXT",
    "orders": "people_id INTEGER, item_id INTEGER, day DATE, amount DOUBLE, kind TEXT",
}
NAMES = {table: [each.split()[0] for each in columns.split(", ")] for table, columns in COLUMNS.items()}


def day(number):
    return str(date(2020, 1, 1) + timedelta(days=number))


def full_rows():
    """Only `debt` has empty cells."""
    rng = random.Random(0)
    people = []
    for k in range(40):
        numbers = [day(-rng.randrange(9000)), rng.randrange(80), rng.choice([None, rng.random()])]
        categories = [rng.choice("ab"), rng.randrange(3), rng.random() < 0.5]
        people.append([k, k % 6, day(100 + k), *numbers, *categories, ["stayed", "gone"][mostly(k % 2, k)]])
    return {
        "shops": [[k, rng.random(), "xy"[k % 2]] for k in range(6)],
        "items": [[k, rng.random()] for k in range(5)],
        "people": people,
        "orders": [[k % 40, k % 5, day(k), rng.random(), rng.choice("pq")] for k in range(90)],
    }


def holed(row, position, cell=None):
    return [*row[:position], cell, *row[position + 1 :]]


def new_rows():
    """Person 100 has every cell. The others differ in a cell of their own, their order or their shop."""
    person = [100, 0, day(150), day(-4000), 30, 0.5, "a", 1, True, None]
    order, rows = [100, 1, day(140), 0.9, "p"], full_rows()
    cases = [(person, order), (holed(person, 6, "unseen"), order), (holed(person, 1, 6), order)]
    cases += [(holed(person, position), order) for position in range(1, 9)]
    cases += [(person, holed(order, position)) for position in range(1, 5)]
    rows["shops"].append([6, None, None])
    rows["people"] = [holed(person, 0, 100 + k) for k, (person, _) in enumerate(cases)]
    rows["orders"] = [holed(order, 0, 100 + k) for k, (_, order) in enumerate(cases)]
    return rows


def frames(rows):
    return {name: pd.DataFrame(rows[name], columns=NAMES[name]) for name in rows}


def as_files(rows):
    for name, frame in frames(rows).items():
        frame.to_csv(text := io.StringIO(), index=False)
        save(f"new/{name}.csv", text.getvalue())
    return Data.load("new")


@pytest.fixture(scope="module")
def model():
    tables = frames(full_rows())
    tables["people"]["born"] = pd.to_datetime(tables["people"].born)
    data = Data.from_tables(tables)
    text = first_model(data, "people.gone", time=["people.day", "orders.day"], layers=2, width=2)
    model = Model.from_text(text).double()
    pyneuro.train(model, data, epochs=2)
    return model


def test_each_empty_cell_leaves_a_score_that_the_other_cells_make(model, empty_folder, caplog):
    rows = new_rows()
    scores = values(model, as_files(rows), "gone(P)")
    assert len(scores) == 15 and len(set(scores.values())) == 13
    assert scores["gone(100)"] == scores["gone(114)"]  # of two kinds of order, only one's share is read
    assert scores["gone(101)"] == scores["gone(108)"]  # a plan that is unseen, and one that is empty
    assert caplog.text.count("give no fact") == 1 and ": 1 for orders_by" in caplog.text  # it has no time
    assert values(model, Data.from_tables(frames(rows)), "gone(P)") == pytest.approx(scores)
    for person in rows["people"]:
        person[5] = 0.1 if person[5] else None
    changed = values(model, as_files(rows), "gone(P)")
    assert sum(changed[query] == scores[query] for query in scores) == 1


def test_whole_columns_and_tables_may_be_empty(model, empty_folder):
    rows = new_rows() | {"people": [[100, *[None] * 9], [101, *[None] * 9]], "orders": []}
    for data in (as_files(rows), Data.from_tables(frames(rows))):
        first, second = values(model, data, "gone(P)").values()
        assert 0 < first == second < 1
    with connected("sqlite", None) as database:
        for name, frame in frames(rows).items():  # as pandas reads the files, with floats for empty columns
            (frame.astype(float) if name == "people" else frame).to_sql(
                name, database.connection, index=False
            )
        database.deploy(model, only=["gone"])
        assert list(database.view("gone/1").values()) == [pytest.approx([first])] * 2


@pytest.mark.parametrize("dialect", DIALECTS)
def test_sql_scores_rows_with_empty_cells_as_torch_does(model, dialect, request):
    with connected(dialect, request) as database:
        for name, rows in new_rows().items():
            database.table(name, COLUMNS[name], rows)
        assert database.check(model, ["gone/1"], only=["gone"]) == 15


def test_a_source_reads_null_as_its_default(caplog):
    data = Data.from_tables(
        {"t": pd.DataFrame({"k": ["a", None, "c"], "v": [None, 2, 3], "w": [1, None, 1]})}
    )
    model = """
        :- input(v/1, []).  :- source(v/1, t, [k:text = none], [value(v:float = 7)]).
        :- input(w/1, []).  :- source(w/1, t, [k], [value(w), sparse]).
        y(K) <= v(K) + optional(w(K))."""
    assert values(model, data, "y(K)") == {"y(a)": 8, "y(c)": 4, "y(none)": 2}
    assert "give no fact" not in caplog.text


@pytest.mark.parametrize(
    "columns", ["[k = 1], [value(v)]", "[k:integer = 0.5], [value(v)]", "[k], [value(v:text = a)]"]
)
def test_a_default_must_be_of_its_columns_type(columns):
    with pytest.raises(ModelError, match="cannot read"):
        Model.from_text(f":- input(v/1, []).  :- source(v/1, t, {columns}).")
