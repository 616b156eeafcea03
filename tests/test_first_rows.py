"""Ranges, and `limit(K, order_by(...))`: both provers agree, and sets visit only the rows that count."""

import random

import numpy as np
import pytest
from test_sets import same_both_ways

from pyneuro import Data, Model
from pyneuro.grounding.sets import facts

DECLARATIONS = """
:- input(ask/2). :- input(sale/3). :- input(order/2). :- input(placed/2). :- input(tag/2). :- input(x/1, []).
:- weight(w(_), []).
bought(C, I, T) :- sale(C, I, T).
any(C, I, T) :- sale(C, I, T) ; order(I, C), placed(I, T).
mine(C, I) :- sale(C, I, _).
sold(I, T) :- sale(_, I, T).
before(T, Now) :- T < Now.
twice(1). twice(1). twice(2).
:- table known/1.
known(I) :- tag(I, _).
"""
TIMES = {
    "integers": [str(n) for n in range(12)],
    "floats": ["0.5", "1.0", "2.25", "-0.0", "0.0", "3.5", "7.0", "9.75"],
    "dates": ["1", "1.0", "2", "2.5", "4", "6.5", "8", "9"],
    "large": [str((1 << 60) + n) for n in range(9)],
    "terms": ["a", "b", "'B'", "1", "2.0", "f(a)", '"s"', "[]"],
}
SOURCES = [
    *["sale(C, I, T)"] * 3,
    "bought(C, I, T)",
    "any(C, I, T)",
    "order(I, C), placed(I, T)",
    "placed(I, T), order(I, C)",
    "order(I, C), x(I), tag(I, G), placed(I, T)",
    "tag(I, G), sale(C, I, T)",
    "mine(C, I), placed(I, T)",
    "order(I, C), sold(I, T)",
]
FILTERS = [
    "tag(I, _)",
    "tag(I, 1)",
    "\\+ tag(I, 0)",
    "I mod 5 =:= 0",
    "(tag(I, 0) ; tag(I, 1))",
    "(tag(I, _) -> true ; I > 30)",
    "member(_, [1, 1])",
    "memberchk(C, [0, 0, 1])",
    "between(1, 2, _)",
    "twice(_)",
    "known(I)",
]
WINDOWS = [
    "T < Now",
    "T =< Now, T > Now - 4",
    "before(T, Now)",
    "From is Now - 3, T >= From",
    "Age is Now - T, Age > 0, Age < 5",
    "Age is (Now - T) / -2.0, Age >= -1",
    "abs(T - Now) =< 2",
    "floor(2 * (Now - T)) < 3",
    "T =:= Now",
]
WHOLE_WINDOWS = ["Low is Now - 9, between(Low, Now, T)", "(Now - T) // 3 =:= 1"]
KEYS = ["desc(T)", "desc(T)", "asc(T)", "desc(T), asc(I)", "asc(T), desc(I)", "desc(Now - T)", "asc(C)"]


def random_facts(draw, times, ids):
    lines = [f"sale({draw.randrange(2)}, {draw.choice(ids)}, {draw.choice(times)})." for _ in ids]
    lines += [f"order({i}, {draw.randrange(2)}). 0.{i} :: x({i})." for i in draw.sample(ids, len(ids))]
    lines += [f"placed({draw.choice(ids)}, {draw.choice(times)})." for _ in ids]
    lines += [f"tag({draw.choice(ids)}, {draw.randrange(3)})." for _ in ids]
    return "\n".join(lines) + "\n"


def random_data(draw, kind):
    times = TIMES[kind]
    text = "".join(f"ask({c}, {time}). " for c in range(3) for time in times)
    text += random_facts(draw, times, range(50))
    for world in range(draw.choice([0, 0, 2])):
        text += f":- example(w{world}).\n{random_facts(draw, times, range(40, 80))}"
    return text


def random_goal(draw, kind, *, windows):
    choices = WINDOWS + WHOLE_WINDOWS * (kind in ("integers", "large"))
    tests = draw.sample(FILTERS, draw.randrange(3)) + draw.sample(choices, windows * (kind != "terms"))
    draw.shuffle(tests)
    return ", ".join([draw.choice(SOURCES), *tests])


@pytest.mark.parametrize("seed", range(120))
def test_random_first_rows(seed):
    draw = random.Random(seed)
    kind = draw.choice(list(TIMES))
    goal, keys = random_goal(draw, kind, windows=draw.randrange(2)), draw.choice(KEYS)
    keys += ", desc(G)" * ("G)" in goal and draw.random() < 0.5)
    top = f"limit({draw.choice(['1', '3', '7', 'C', 'C + 1', '2.0'])}, order_by([{keys}], ({goal})))"
    rules = draw.choice(
        [
            f"h(C, Now) <= ask(C, Now), {top}, sum(w(I)).",
            f"h(C, Now) <= sum(x(I) for {top}), ask(C, Now).",
            f"last(C, Now, I) :- {top}.\nh(C, Now) <= ask(C, Now), last(C, Now, I), sum(w(I)).",
            f":- input(c/3, []).\nI :: c(C, Now, I) :- ask(C, Now), {top}.\nh(C, Now) <= sum(c(C, Now, _)).",
        ]
    )
    print(rules)
    graph = same_both_ways(DECLARATIONS + rules, random_data(draw, kind), "h(C, Now)")
    assert "goals" not in graph.report.ways


@pytest.mark.parametrize("seed", range(60))
def test_random_ranges(seed):
    draw = random.Random(seed)
    kind = draw.choice(list(TIMES)[:-1])
    value = draw.choice(["w(I)", "x(I)"])
    rules = f"h(C, Now) <= ask(C, Now), {random_goal(draw, kind, windows=1)}, sum({value})."
    print(rules)
    data = random_data(draw, kind)
    for asked in ("h(C, Now)", [f"h(0, {now})" for now in TIMES[kind][4:6]]):
        assert "goals" not in same_both_ways(DECLARATIONS + rules, data, asked).report.ways


@pytest.mark.parametrize(
    "goal",
    [
        "limit(4, order_by([desc(T)], (sale(C, I, T), T < Now)))",
        "limit(4, order_by([asc(T), desc(I)], (bought(C, I, T), before(Now, T), I mod 2 =:= 0)))",
        "limit(4, order_by([desc(T)], (order(I, C), placed(I, T), T =< Now)))",
        "limit(4, order_by([desc(T)], (placed(I, T), T < Now, order(I, C))))",
        "sale(C, I, T), T < Now, Age is (Now - T) / (2 * 1.5), Age =< 1",
        "sale(C, I, T), x(I), before(T, Now), From is Now - 3, T > From",
        "any(C, I, T), T < Now, T > Now - 3",
        "order(I, C), placed(I, T), T < Now, T > Now - 3",
        "mine(C, I), sold(I, T), T < Now, T > Now - 3",
        "From is Now - 20, sale(C, I, T), between(From, Now, T), T > Now - 3",
    ],
)
def test_only_a_few_rows_are_visited_for_each_goal(goal, monkeypatch):
    ids = np.arange(2000)
    times = np.random.default_rng(0).permutation(ids) // 2
    data = Data.from_columns("sale", ids * 0, ids, times) + Data.from_columns("order", ids, ids * 0)
    data += Data.from_columns("placed", ids, times) + Data.from_columns("x", ids, values=ids / 9)
    data += Data.from_columns("ask", ids[:100] * 0, ids[:100] * 10) + Data.from_columns("tag", [0], [0])
    model = Model.from_text(f"{DECLARATIONS}h(C, Now) <= ask(C, Now), {goal}, sum(x(I)).")
    visited, pieces = [], facts.Matches.pieces
    monkeypatch.setattr(facts.Matches, "pieces", lambda self: visited.append(self.total) or pieces(self))
    graph = model.ground(data, [f"h(0, {now})" for now in ids[:100] * 10], prover="sets")
    assert graph.proved.sum() >= 99 and set(graph.report.ways) == {"sets"}
    assert len(model.ground(data, "h(C, Now)", prover="sets")) == graph.proved.sum()
    assert max(visited) <= 4500  # of the 200,000 pairs


def test_first_rows_follow_facts_that_come_and_go():
    sales = Data.from_columns("sale", np.zeros(3000, int), np.arange(3000), np.arange(3000) // 4)
    rules = ":- input(sale/3).\nh <= limit(3, order_by([desc(T)], sale(0, I, T))), sum(I)."
    model, later = Model.from_text(rules), sales + Data.from_text("sale(0, 7, 749). sale(0, 5, 800).")
    earlier = Data.from_text("sale(0, 7, 749).") + sales
    for data, total in [(sales, 2996 + 2997 + 2998), (later, 5 + 2996 + 2997), (earlier, 7 + 2996 + 2997)]:
        assert model(model.ground(data, "h", prover="sets")).item() == total


@pytest.mark.parametrize(
    "top",
    [
        "limit(2, order_by([desc(T)], limit(5, order_by([asc(I)], sale(C, I, T)))))",
        "limit(infinite, order_by([desc(T)], sale(C, I, T)))",
        "limit(a, order_by([desc(T)], sale(C, I, T)))",
        "limit(2, order_by([down(1)], sale(C, I, T)))",
        "limit(2, order_by([desc(Free)], (sale(C, I, _), var(Free))))",
        "limit(2, order_by([desc(T)], (sale(C, I, T), T < _)))",
        "limit(2, order_by([desc(T)], (sale(C, I, T), T > 4, !)))",
    ],
)
def test_what_only_prolog_can_sort_or_refuse(top):
    rules = f"{DECLARATIONS}h(C) <= ask(C, 0), {top}, sum(w(I))."
    same_both_ways(rules, random_data(random.Random(0), "integers"), "h(C)")


def test_dates_with_and_without_a_fraction_need_no_call():
    rules = "h(C, Now) <= ask(C, Now), sale(C, I, T), T < Now, Age is (Now - T) / 2.0, Age < 2, sum(Age)."
    graph = same_both_ways(DECLARATIONS + rules, random_data(random.Random(1), "dates"), "h(C, Now)")
    assert len(graph) and "sets+calls" not in graph.report.ways


def test_a_helper_that_draws_a_number_runs_once():
    rules = """:- input(ask/2). :- input(order/2).
    mine(C, I) :- order(I, C).
    drawn(I, T) :- T is I + random_float.
    h(C, Now) <= ask(C, Now), mine(C, I), drawn(I, T), T < Now, sum(1)."""
    ids = np.arange(40)
    data = Data.from_columns("order", ids, ids * 0) + Data.from_columns("ask", ids * 0, ids + 1)
    model = Model.from_text(rules)
    assert model(model.ground(data, [f"h(0, {n + 1})" for n in ids], prover="sets")).tolist() == list(ids + 1)


def test_a_variable_that_a_fact_leaves_free():
    rules = "k(a, _). k(a, 1). k(b, _). j(X, Y) :- k(X, Y).\nh(X) <= sum(1), j(X, _)."
    assert same_both_ways(rules, None, "h(X)").report.ways == ("sets",)
