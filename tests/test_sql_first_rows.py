"""Ranges and `limit(K, order_by(...))` give torch's scores on all four databases, ties included."""

# ruff: noqa: F811 (fixtures are imported)

import random

import pytest
from sql_support import database, sqlite  # noqa: F401

from pyneuro import Model
from pyneuro.errors import ExportError

DECLARATIONS = """
:- input(ask/2).    :- source(ask/2, asks, [customer, day]).
:- input(sale/3).   :- source(sale/3, sales, [customer, item, day], [distinct]).
:- input(order/2).  :- source(order/2, sales, [id, customer]).
:- input(placed/2). :- source(placed/2, sales, [id, day]).
:- input(tag/2).    :- source(tag/2, tags, [item, name], [distinct]).
:- input(x/1, []).  :- source(x/1, items, [id], [value(size)]).
any(C, I, T) :- sale(C, I, T) ; order(I, C), placed(I, T).
before(T, Now) :- T < Now.
rank(b, 2). rank('B', 1). rank(a, 1).
g(I) <= 2 * x(I), I < 20.
"""
GOALS = [
    ("3", "desc(T)", "sale(C, I, T), T < Now"),
    ("C + 1", "asc(T), desc(I)", "sale(C, I, T), Age is Now - T, Age < 2"),
    ("2", "desc(T)", "order(I, C), placed(I, T), before(T, Now)"),
    ("5", "desc(T)", "any(C, I, T), \\+ tag(I, a), member(_, [1, 1])"),
    ("4", "asc(N), desc(T)", "sale(C, I, T), tag(I, N)"),
    ("3", "asc(R)", "rank(N, R), tag(I, N), (sale(C, I, _) -> true)"),
    ("3", "desc(T), asc(I)", "sale(C, I, T), g(I)"),
    ("2", "desc(I)", "tag(I, _)"),
]


def fill(database, seed):
    draw = random.Random(seed)
    database.table("asks", "customer INTEGER, day INTEGER", [(c, t) for c in range(4) for t in (0, 3, 9)])
    sales = [(n, draw.randrange(3), draw.randrange(8) * 3, draw.randrange(5)) for n in range(60)]
    database.table("sales", "id INTEGER PRIMARY KEY, customer INTEGER, item INTEGER, day INTEGER", sales)
    tags = [(n, draw.randrange(24), draw.choice("aBb")) for n in range(40)]
    database.table("tags", "id INTEGER PRIMARY KEY, item INTEGER, name TEXT", tags)
    database.table("items", "id INTEGER PRIMARY KEY, size DOUBLE", [(n, draw.random()) for n in range(60)])


def test_first_rows(database):
    fill(database, 0)
    rules = []
    for n, (count, keys, goal) in enumerate(GOALS):
        top = f"limit({count}, order_by([{keys}], ({goal})))"
        rules += [
            f"a{n}(C, Now) <= ask(C, Now), {top}, sum(x(I)).",
            f"b{n}(C, Now) <= sum(x(I) for {top}), ask(C, Now).",
        ]
    top = "limit(2, order_by([desc(T)], sale(C, I, T)))"
    rules += [
        f"last(C, I) :- {top}.\nhelped(C) <= ask(C, _), last(C, I), sum(g(I)).",
        f"each(C) <= sum(x(I)), ask(C, _), {top}.",  # x(I) binds I first
        "old(C) <= sum(x(I)), ask(C, _), sale(C, I, _), \\+ (last(C, J), J == I).",
        ":- input(latest/1, []).\nI :: latest(C) :- limit(1, order_by([desc(T)], sale(C, I, T))).",
        "computed(C) <= latest(C), ask(C, 0).",
    ]
    model = Model.from_text(DECLARATIONS + "\n".join(rules)).double()
    assert database.check(model) > 150


def test_ranges(database):
    fill(database, 1)
    goals = [
        "sale(C, I, T), T < Now, T >= Now - 2",
        "order(I, C), placed(I, T), before(T, Now), Age is (Now - T) / 2.0, Age =< 1",
        "From is Now - 2, sale(C, I, T), between(From, Now, T)",
    ]
    rules = [f"h{n}(C, Now) <= sum(x(I)), ask(C, Now), {goal}." for n, goal in enumerate(goals)]
    assert database.check(Model.from_text(DECLARATIONS + "\n".join(rules)).double()) > 30


def test_a_variable_that_a_fact_leaves_free(database):
    fill(database, 2)
    rules = "k(a, _). k(a, 1). k(b, _).\nh(X) <= k(X, _).\nn(X) <= sum(x(I)), tag(I, X), k(X, _)."
    assert database.check(Model.from_text(DECLARATIONS + rules).double(), ["h/1", "n/1"]) == 4


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("h(C, I) <= ask(C, _), limit(2, order_by([desc(T)], sale(C, I, T))).", "binds I, an argument"),
        ("h(C) <= ask(C, _), limit(2.5, order_by([desc(T)], sale(C, _, T))).", "needs an integer"),
        ("h(C) <= ask(C, _), limit(2, order_by([asc(T)], (sale(C, _, T) ; T = a))).", "differ in their"),
    ],
)
def test_refusals(sqlite, rule, cause):
    fill(sqlite, 0)
    with pytest.raises(ExportError, match=rf"<model>:\d+: .*{cause}"):
        sqlite.deploy(Model.from_text(DECLARATIONS + rule), only=["h"])
