"""The views of a ranking, and of an output that names its columns."""

# ruff: noqa: F811 (fixtures are imported)

import random
from datetime import UTC, datetime

import pytest
from sql_support import database, sqlite  # noqa: F401

import pyneuro
from pyneuro.errors import ExportError
from pyneuro.model.best import rank

DAY = 86400
SHOP = """
:- input(sale/4).     :- source(sale/4, sales, [id, customer, item, day:date]).
:- input(customer/1). :- source(customer/1, customers, [id]).
:- input(item/1).     :- source(item/1, items, [name]).
:- input(size/1, []). :- source(size/1, items, [name], [value(size)]).
:- input(bought/3, []).
N :: bought(C, I, Now) :- aggregate_all(count, (sale(_, C, I, T), T < Now), N).
tomorrow(Now) :- aggregate_all(max(T), sale(_, _, _, T), Last), Now is floor(Last) + 86400.
known(C, Now) :- customer(C), aggregate_all(count, (sale(_, C, _, T), T < Now), N), N > 0.
recent(C, I, Now) :- limit(4, order_by([desc(T), asc(I)], (sale(_, C, I, T), T < Now))).
any(C, I) :- customer(C), item(I), I \\== a.
"""
ROWS = "time(t), entities(known(who, t)), default_time(tomorrow/1)"
TOMORROW = datetime(2024, 1, 10)
NOW = int(TOMORROW.replace(tzinfo=UTC).timestamp())


def shop(database, rules):
    draw = random.Random(0)
    sales = [(n, draw.randrange(4), draw.choice("abBcde"), f"2024-01-0{1 + n % 9}") for n in range(50)]
    database.table("sales", "id INTEGER PRIMARY KEY, customer INTEGER, item TEXT, day DATE", sales)
    database.table("customers", "id INTEGER", [(n,) for n in range(5)])
    items = [(name, float(n % 2)) for n, name in enumerate("abBcd")]  # e has no size, and some scores tie
    database.table("items", "name TEXT, size DOUBLE", items)
    model = pyneuro.Model.from_text(SHOP + rules).double()
    database.deploy(model)
    return model


def best(model, database, *columns):
    found = rank(model, database.data, list(columns))
    rows = zip(
        found.arguments[0].tolist(),
        found.items.tolist(),
        found.scores.tolist(),
        found.ranks.tolist(),
        strict=True,
    )
    return sorted(rows)


@pytest.mark.parametrize("candidates", ["recent/3", "item/1"])
def test_a_ranking_gives_the_best_candidates_of_each_query(database, candidates):
    options = f"candidates({candidates}), top(3), columns([who:integer, what:text, t:date]), {ROWS}"
    model = shop(
        database,
        f":- output(buys/3, ranking(2), [{options}]).\nbuys(C, I, Now) <= bought(C, I, Now) + 0.5 * size(I).",
    )
    columns = f"arg1, arg2, value, {database.quoted('rank')}"
    database.insert("pyneuro_buys_queries", [(0, NOW - 4 * DAY), (1, NOW - 4 * DAY), (1, NOW - 4 * DAY)])
    expected = best(model, database, [0, 1], [NOW - 4 * DAY] * 2)
    assert sorted(database.rows(f"SELECT {columns} FROM pyneuro_buys")) == expected and len(expected) > 3

    expected = best(model, database, [0, 1, 2, 3], [NOW] * 4)
    today = database.rows(f"SELECT who, what, score, {database.quoted('rank')} FROM pyneuro_buys_predictions")
    assert sorted(today) == expected
    if database.dialect == "postgres":
        for call in (f"buys(2, NULL, {NOW})", f"buys_many(ARRAY[2], ARRAY[{NOW}])"):
            assert sorted(database.rows(f"SELECT {columns} FROM pyneuro.{call}")) == [
                row for row in expected if row[0] == 2
            ]


def test_candidates_that_list_their_queries_need_no_table(database):
    rules = """:- output(buys/2, ranking(2), [candidates(any/2), top(2)]).
    buys(C, I) <= size(I), sale(_, C, I, _)."""
    model = shop(database, rules)
    assert sorted(database.rows("SELECT * FROM pyneuro_buys")) == best(model, database, [0, 1, 2, 3, 4])


def test_predictions_have_their_own_names_and_follow_the_tables(database):
    rules = f""":- output(kind/2, classes([low, high]), [columns([who:integer, t:date]), {ROWS}]).
    kind(C, Now) <= [bought(C, a, Now), bought(C, b, Now)]."""
    model = shop(database, rules)
    for _ in range(2):
        expected = pyneuro.predict(model, database.data).to_frame().sort_values("who")
        rows = sorted(database.rows("SELECT who, t, score_high FROM pyneuro_kind_predictions"))
        assert [(who, str(t)[:19]) for who, t, _ in rows] == list(
            zip(expected.who, map(str, expected.t), strict=True)
        )
        assert [score for *_, score in rows] == pytest.approx(expected.score_high.tolist())
        database.rows("DELETE FROM sales WHERE customer = 3 OR day > '2024-01-05'")
        database.deploy(model)
    assert len(rows) == 3


def test_a_ranking_whose_queries_have_no_types_is_refused(sqlite):
    with pytest.raises(ExportError, match=r"<model>:\d+: .*nothing lists the queries of buys/2"):
        shop(
            sqlite,
            ":- output(buys/2, ranking(2), [candidates(item/1)]).\nbuys(C, I) <= size(I), customer(C).",
        )


def test_with_queries_a_view_scores_only_the_rows_of_a_table(database):
    rules = """:- output(h/1, regression).
    h(C) <= C + 1, customer(C)."""
    database.deploy(shop(database, rules), only=["h"], queries=True)
    database.insert("pyneuro_h_queries", [(1,), (3,), (9,)])
    assert database.view("h/1") == {(1,): [2], (3,): [4]}
