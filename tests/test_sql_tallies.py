"""`aggregate_all` gives torch's scores on all four databases. PYNEURO_SQL_SEEDS=N tries more."""

# ruff: noqa: F811 (fixtures are imported)

import math
import os
import random

import pytest
from sql_support import database, postgres, sqlite  # noqa: F401

from pyneuro import Model, sql
from pyneuro.errors import ExportError

DECLARATIONS = """
:- input(ask/2).    :- source(ask/2, asks, [customer, day]).
:- input(sale/3).   :- source(sale/3, sales, [customer, item, day], [distinct]).
:- input(line/4).   :- source(line/4, sales, [rowid, customer, item, day]).
:- input(order/2).  :- source(order/2, sales, [id, customer]).
:- input(placed/2). :- source(placed/2, sales, [id, day]).
:- input(tag/2).    :- source(tag/2, tags, [item, name], [distinct]).
any(C, I, T) :- sale(C, I, T) ; order(I, C), placed(I, T).
before(T, Now) :- T < Now.
tag(3, a). tag(100, a).
"""
SOURCES = [
    "sale(C, I, T)",
    "line(_, C, I, T)",
    "line(_, _, I, T)",
    "any(C, I, T)",
    "order(I, C), placed(I, T)",
    "line(_, C, I, T), tag(I, _)",
]
FILTERS = ["I mod 2 =:= 0", "\\+ tag(I, a)", "member(_, [1, 1])", "(tag(I, a) ; tag(I, b))"]
MARKS = [
    "M is asinh(I - 2.5)",
    "( I == 3 -> M = 1 ; M = 0 )",
    "( tag(I, _) -> M = 1 ; M = 0 )",
    "( I < 3 -> M = 0.5 ; \\+ tag(I, b) -> M is I ** 2 / 4.0 ; M = 2.0 )",
    "( I < 3 -> M = 0.5 ; M = I )",
]
BOUNDS = [
    "T < Now",
    "before(T, Now), T >= Now - 3",
    "T =< Now, Now - 2.5 < T",
    "T > Now",
    "T < Now - 1, T < Now + C - 2, T >= Now - 4",
    "T < Now - 1, T > Now + 1",
    "T < Now, T =< Now - C",
    "abs(T - Now) < 2",
]
TEMPLATES = [
    ("count", "A", "0"),
    ("sum(T)", "A", "0"),
    ("sum(Now - T)", "A", "0"),
    ("max(T)", "A", "0"),
    ("min(T)", "A", "0"),
    ("min(T)", "A", "0"),
    ("max(M)", "A", "0"),
    ("r(count, sum(M))", "r(A, B)", "B"),
    ("r(sum(M * M), sum(T), sum(M))", "r(A, _, B)", "B"),
    ("r(sum(I), max(T), min(T))", "r(_, A, B)", "B"),
    ("r(count, sum(I))", "r(2, A)", "0"),
]
COUNTS = {"sqlite": 6, "duckdb": 3, "postgres": 4, "mysql": 2}
MORE = int(os.environ.get("PYNEURO_SQL_SEEDS", "0"))


def fill(database, draw, kind="INTEGER"):
    def day(number):
        return number if kind == "INTEGER" else number / 2

    asks = [(c, day(t)) for c in range(4) for t in (0, 3, 4, 9)]
    database.table("asks", f"customer INTEGER, day {kind}", asks)
    sales = [(n, draw.randrange(3), draw.randrange(6), day(draw.randrange(8))) for n in range(60)]
    database.table("sales", f"id INTEGER PRIMARY KEY, customer INTEGER, item INTEGER, day {kind}", sales)
    tags = [(draw.randrange(5), draw.choice("ab")) for _ in range(7)]
    database.table("tags", "item INTEGER, name TEXT", tags)


def random_rules(draw, n):
    template, result, second = draw.choice(TEMPLATES)
    goals = [draw.choice(SOURCES), *draw.sample(FILTERS, draw.randrange(2)), draw.choice(BOUNDS)]
    goal = ", ".join(goals + [draw.choice(MARKS)] * ("M" in template))
    if template in ("count", "min(T)", "max(T)", "sum(T)") and draw.random() < 0.6:
        rows = f"{draw.choice(SOURCES[:3])}, {draw.choice(BOUNDS)}"
        goal = f"limit({draw.choice('013C')}, order_by([{draw.choice(['asc', 'desc'])}(T)], ({rows})))"
    tally, value = f"aggregate_all({template}, ({goal}), {result})", f"[A, {second}]"
    computed = f":- input(c{n}/2, [2]).\n{value} :: c{n}(C, Now) :- {tally}.\n"
    return draw.choice(
        [
            f"h{n}(C, Now) <= ask(C, Now), {tally}, {value}.",
            f"h{n}(C, Now) <= ask(C, Now), \\+ ({tally}, A > 2).",
            *[f"{computed}h{n}(C, Now) <= ask(C, Now), c{n}(C, Now)."] * 2,
        ]
    )


@pytest.mark.parametrize(
    ("database", "seed"),
    [(name, seed) for name, count in COUNTS.items() for seed in range(MORE or count)],
    indirect=["database"],
)
def test_random_tallies(database, seed):
    draw = random.Random(f"{database.dialect} {seed}")
    fill(database, draw, ["INTEGER", "DOUBLE"][seed % 2])
    rules = "\n".join(random_rules(draw, n) for n in range(8))
    print(rules)
    assert database.check(Model.from_text(DECLARATIONS + rules).double()) > 16


SUMMARY = """
:- input(past/3, [3]).  :- standardize(past/3).
window(short, 2). window(long, 5). latest(last_1, 1). latest(last_4, 4).
since(_, Now, Span, Since) :- window(Span, Length), Since is Now - Length.
since(C, Now, Span, Since) :-
    latest(Span, K), aggregate_all(min(T), limit(K, order_by([desc(T)], (sale(C, _, T), T < Now))), Since).
[Rows, Age, Kinds] :: past(C, Now, Span) :-
    since(C, Now, Span, Since),
    aggregate_all(r(count, sum(T)), (line(_, C, _, T), T < Now, T >= Since), r(Count, Sum)),
    Rows is log(1 + Count), Age is (Count * Now - Sum) / max(Count, 1),
    aggregate_all(count, (sale(C, _, U), U < Now, U >= Since), Kinds).
:- output(h/2, regression).
1 :: h(C, Now) :- ask(C, Now).
"""


def summary(*spans):
    reads = " + ".join(f"total(past(C, Now, {span}))" for span in spans)
    return Model.from_text(f"{DECLARATIONS}{SUMMARY}h(C, Now) <= {reads}, ask(C, Now).").double()


def test_all_spans_of_a_summary_share_one_pass_over_its_rows(database):
    fill(database, random.Random(0))
    one, every = summary("last_1"), summary("short", "long", "last_1", "last_4")
    assert database.check(every) == 9
    assert database.check(one) == 9
    scripts = [sql.export(model, database.data) for model in (one, every)]
    assert scripts[0].count(" OVER ") == scripts[1].count(" OVER ") > 0


def test_a_constant_that_a_goal_needs_stays_one(sqlite):
    fill(sqlite, random.Random(0))
    rules = """:- input(c/2, []).
    N :: c(C, Power) :- aggregate_all(sum(I ** Power), sale(C, I, _), N).
    h(C) <= c(C, 1) + c(C, 2), ask(C, _)."""
    assert sqlite.check(Model.from_text(DECLARATIONS + rules).double()) == 4


def test_one_huge_value_spoils_no_later_range_and_times_add_up_exactly(database):
    draw = random.Random(0)
    sales = [(1_700_000_000 + n, draw.random() if n else 1e25) for n in range(3000)]
    database.table("sales", "t DOUBLE, v DOUBLE", sales)
    database.table("asks", "t DOUBLE", [(1_700_000_000 + n,) for n in (20, 1000, 2999)])
    rules = """
    :- input(sale/2).  :- source(sale/2, sales, [t, v]).  :- input(ask/1).  :- source(ask/1, asks, [t]).
    h(Now) <= [Sum, Ages], ask(Now),
        aggregate_all(r(sum(V), sum(T)), (sale(T, V), T < Now, T >= Now - 10), r(Sum, Times)),
        Ages is 10 * Now - Times."""
    database.deploy(Model.from_text(rules))
    found = database.view("h/1")
    assert len(found) == 3
    for (now,), (total, ages) in found.items():
        assert total == pytest.approx(math.fsum(v for t, v in sales if now - 10 <= t < now), abs=1e-10)
        assert ages == 55


def test_a_rowid_that_nothing_reads_is_not_computed(sqlite):
    fill(sqlite, random.Random(0))
    model = summary("short")
    assert sqlite.check(model) == 16
    assert "ROW_NUMBER" not in sql.export(model, sqlite.data, "postgres")


def test_a_tally_over_an_argument_of_the_head_is_refused(sqlite):
    fill(sqlite, random.Random(0))
    rules = "of(C, N) :- aggregate_all(count, sale(C, _, _), N), ask(C, _).\nh(C) <= N, of(C, N)."
    with pytest.raises(ExportError, match=r"<model>:\d+: .*ranges over C, an argument of the head"):
        sqlite.deploy(Model.from_text(DECLARATIONS + rules))
