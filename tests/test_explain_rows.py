"""Explanations of models over tables name rows and cells. Shares are checked against pandas and by hand."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from user_support import save, save_table, succeeds

import pyneuro
from pyneuro.errors import GroundingError
from pyneuro.explain.results import Explanation, RowExplanation
from pyneuro.scaffold import first_model

CUSTOMERS = pd.DataFrame(
    {
        "id": [17, 18, 19],
        "region": ["north", "south", "<b>east</b>"],
        "age": [43.0, None, 30.0],
        "height": [180.0, 170.0, 160.0],
        "joined": pd.to_datetime(["2020-03-01", "2021-01-02", "2022-05-06"]),
    }
)
ORDERS = pd.DataFrame(
    {
        "id": [1, 2, 3, 4, 5],
        "customer": [17, 17, 17, 17, 18],
        "day": pd.to_datetime(["2024-01-01", "2024-01-20", "2024-01-26", "2024-02-10", "2024-03-01"]),
        "amount": [5.0, 10.0, 30.0, 99.0, 7.0],
        "late": ["no", "yes", "no", "yes", "no"],
    }
)
SHOP = pyneuro.Data.from_tables({"customers": CUSTOMERS, "orders": ORDERS})
INPUTS = """
:- input(customer/2).  :- source(customer/2, customers, [id, region]).
:- input(sizes/1, [2]).  :- source(sizes/1, customers, [id], [value([age:float = 40.0, height])]).
:- input(age/2).  :- source(age/2, customers, [id, age], [sparse]).
:- input(joined/2).  :- source(joined/2, customers, [id, joined]).
:- input(order/5).  :- source(order/5, orders, [id, customer, day, amount, late]).
"""
HISTORY = """
window(past_28d, 2419200).
:- input(recent/3, [6]).
[Rows, Mean, Total, Spread, Late, Age] :: recent(C, Now, Span) :-
    window(Span, Length), Since is Now - Length,
    aggregate_all(r(count, sum(Log), sum(A), sum(Log * Log), sum(IsLate), sum(Then)),
        (order(_, C, Then, A, L), Log is log(A), ( L == yes -> IsLate = 1 ; IsLate = 0 ),
        Then < Now, Then >= Since),
        r(N, Logs, Sum, Squares, Lates, Times)),
    Rows is log(1 + N), Mean is Logs / (N + 1.0), Total is asinh(Sum),
    Spread is Squares / (N + 1.0) - Mean ** 2,
    Late is Lates / (N + 1.0), Age is (N * Now - Times) / 1.0e6.
:- weight(w, [1,6], [init([[1, 2, 3, 4, 5, 6]])]).
y(C, Now) <= w * recent(C, Now, past_28d).
"""


def model_of(rules):
    arity = 2 if "y(C, Now)" in rules else 1
    return pyneuro.Model.from_text(f"{INPUTS} {rules} :- activation(y/{arity}, identity).")


def shares(why):
    return {f"{rows.text}: {part.text}": part.share for rows in why.rows for part in rows.parts}


def total(why):
    assert all(rows.share == pytest.approx(sum(part.share for part in rows.parts)) for rows in why.rows)
    return sum(rows.share for rows in why.rows) + sum(why.others.values()) + why.rest


def test_a_linear_model_gives_each_cell_its_term():
    model = model_of("""
        :- weight(w, [1,2], [init([[2, -1]])]).  :- weight(b, [1], [init(5)]).
        :- weight(by(north), [1], [init(7)]).  :- weight(by(south), [1], [init(1)]).
        y(C) <= w * sizes(C), by(Region), b, customer(C, Region).
    """)
    why = model.why(SHOP, "y(17)")
    assert shares(why) == {
        "customers row id = 17: height = 180": -180,
        "customers row id = 17: age = 43": 86,
        "customers row id = 17: region = north": 3,  # more than the mean region
    }
    assert (why.rest, why.result, why.rows[0].key) == (5 + 4, 86 - 180 + 7 + 5, {"id": 17})
    assert [(part.column, part.value) for part in why.rows[0].parts][1:] == [("age", 43), ("region", "north")]
    assert shares(model.why(SHOP, "y(18)"))["customers row id = 18: age is empty, and reads as 40"] == 80


def test_a_standardised_value_is_shown_as_the_table_has_it():
    model = model_of("""
        :- standardize(sizes/1).  :- weight(w, [1,2], [init(1)]).  :- output(y/1, regression).
        y(C) <= w * sizes(C).
        1 :: y(C) :- customer(C, _).
    """)
    model.ground(SHOP)
    height = (180 - CUSTOMERS.height.mean()) / CUSTOMERS.height.std(ddof=0)
    assert shares(model.why(SHOP, "y(17)"))["customers row id = 17: height = 180"] == pytest.approx(
        height, 1e-4
    )


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("y(C) <= (A - 40) / 10, age(C, A).", {"customers row id = 17: age = 43": 0.3}),
        ("y(C) <= L, age(C, A), L is log(A).", {"customers row id = 17: age = 43": np.log(43)}),
        (
            "years(C, Y) :- age(C, Y) ; order(_, C, _, Y, no), Y > 20.  y(C) <= sum(Y), years(C, Y).",
            {"customers row id = 17: age = 43": 43, "orders row id = 3: amount = 30": 30},
        ),
        (
            ":- input(logs/1, [1]). [L] :: logs(C) :- age(C, A), L is log(A).  y(C) <= logs(C).",
            {"customers row id = 17: age = 43": np.log(43)},
        ),
        (
            "y(C) <= Year, joined(C, T), Year is 1970 + T // 31557600.",
            {"customers row id = 17: Year = 2020, from joined = 2020-03-01": 2020},
        ),
        (
            "y(C) <= sum(A for limit(1, order_by([desc(T)], order(_, C, T, A, _)))).",
            {"orders row id = 4: amount = 99": 99},
        ),
        ("y(C) <= log(sum(1)), order(_, C, _, _, _).", {"orders with customer = 17: 4 rows": np.log(4)}),
        (
            "y(C) <= Most, aggregate_all(max(A), order(_, C, _, A, _), Most).",
            {"orders with customer = 17: Most: greatest amount = 99": 99},
        ),
        (
            "y(C) <= N, findall(O, order(O, C, _, _, _), Os), length(Os, N).",
            {"y(17): N = 4": 4},
        ),
    ],
)
def test_a_number_is_followed_to_its_cells(rules, expected):
    why = model_of(rules).why(SHOP, "y(17)")
    assert shares(why) == pytest.approx(expected, 1e-5)
    assert why.rest == pytest.approx(0, abs=1e-5)


def test_words_and_parts_of_a_date_that_choose_a_weight():
    films = pd.DataFrame({"id": [1], "title": ["Red Sky"], "day": pd.to_datetime(["2024-05-04"])})
    model = pyneuro.Model.from_text("""
        :- input(word/2).  :- source(word/2, films, [id, words(title)]).
        :- input(day/2).  :- source(day/2, films, [id, day]).
        :- weight(w(red), [], [init(3)]).  :- weight(w(sky), [], [init(-1)]).
        :- weight(d(2), [], [init(4)]).  :- weight(d(3), [], [init(0)]).  :- output(y/1, regression).
        y(F) <= sum(w(Word)), word(F, Word).
        y(F) <= d(Weekday), day(F, T), Weekday is T // 86400 mod 7.
    """)
    assert shares(model.why(pyneuro.Data.from_tables({"films": films}), "y(1)")) == {
        "films row id = 1: title has red": 2,
        "films row id = 1: title has sky": -2,
        "films row id = 1: Weekday of day = 2024-05-04": 2,
    }


def test_a_vector_for_each_id_is_booked_to_the_row_that_it_names():
    rules = """
        :- weight(own(17), [], [init(5)]).  :- weight(own(18), [], [init(1)]).  :- activation(h/1, identity).
        h(C) <= own(C).
        y(O) <= h(C), order(O, C, _, _, _), customer(C, _).
    """
    assert shares(model_of(rules).why(SHOP, "y(1)")) == {"customers row id = 17: id = 17": 2}


def test_a_count_of_filled_cells():
    rules = """
        y(Id) <= N, aggregate_all(sum(Has), (customer(C, _), C >= Id, ( age(C, _) -> Has = 1 ; Has = 0 )), N).
    """
    assert shares(model_of(rules).why(SHOP, "y(17)")) == {"customers: N: age is filled in 2 of 3 rows": 2}


@pytest.mark.usefixtures("empty_folder")
def test_a_ranking_explains_its_best_items_first():
    save_table("shop/items.csv", "id,price", [("a", 1), ("b", 3), ("c", 2)])
    save(
        "m.pl",
        """:- input(items/2).  :- output(buys/2, ranking(2), [candidates(item/1), top(2)]).
        item(I) :- items(I, _).
        buys(_, I) <= Price, items(I, Price).""",
    )
    found = succeeds("explain m.pl shop --json -q buys(ann,I)").json
    assert [(each["query"], each["measure"], each["rows"][0]["parts"][0]["text"]) for each in found] == [
        ("buys(ann,b)", "logit", "price = 3"),
        ("buys(ann,c)", "logit", "price = 2"),
    ]


def test_a_summary_says_which_rows_it_took_and_what_they_come_to():
    why = model_of(HISTORY).why(SHOP, "y(17, 1706745600)")
    [rows] = why.rows
    taken = ORDERS.query("customer == 17 and '2024-01-04' <= day < '2024-02-01'")
    assert (rows.table, rows.key, rows.count) == ("orders", {"customer": 17}, len(taken))
    assert (rows.dates, rows.latest) == (("2024-01-20", "2024-01-26"), ("row id = 3", "row id = 2"))
    assert {part.name: part.text for part in rows.parts} == {
        "Rows": "Rows: 2 rows",
        "Mean": f"Mean: mean amount = {taken.amount.mean():g}",
        "Total": f"Total: total amount = {taken.amount.sum():g}",
        "Spread": f"Spread: standard deviation of amount = {taken.amount.std(ddof=0):g}",
        "Late": "Late: late = yes in 1 of 2 rows",
        "Age": "Age: mean day = 2024-01-23, 9 days before 2024-02-01",
    }
    by_name = {part.name: part.share for part in rows.parts}
    assert (by_name["Rows"], by_name["Total"]) == pytest.approx((np.log(3), 3 * np.arcsinh(40)))
    assert (
        "orders with customer = 17, past_28d: 2 rows, 2024-01-20 to 2024-01-26 (latest: row id = 3, 2)"
        in str(why)
    )


def test_a_window_of_many_rows_is_summed_up_without_listing_them():
    count = 100_000
    orders = pd.DataFrame({"id": range(count), "customer": 17, "amount": 2.0, "late": "no"})
    orders["day"] = pd.Timestamp("2024-01-10") + pd.to_timedelta(range(count), "s")
    data = pyneuro.Data.from_tables({"customers": CUSTOMERS, "orders": orders})
    why = model_of(HISTORY + "z(C) <= mean(A), order(_, C, _, A, _).").why
    [rows] = why(data, "y(17, 1706745600)").rows
    assert (rows.count, rows.latest[0]) == (count, "row id = 99999")
    assert why(data, "y(17, 1706745600)", proof=True).proof.steps[0].text.startswith("recent(17,")
    each = why(data, "z(17)", steps=6)
    assert len(each.rows) == 3 and each.others == {"orders": pytest.approx(2 - 3 * 2 / count)}


@pytest.fixture(scope="module")
def churn():
    """Customers leave if they are in the north or their orders were late. Their age means nothing."""
    random, start = np.random.default_rng(0), pd.Timestamp("2024-01-01")
    customers = pd.DataFrame({"id": range(200), "region": random.choice(["north", "south"], 200)})
    customers["age"] = random.integers(20, 70, 200) + 0.5
    orders = pd.DataFrame({"id": range(4000), "customer_id": random.integers(200, size=4000)})
    orders["day"] = start + pd.to_timedelta(random.integers(180, size=4000), "D")
    orders["delay"] = random.normal(size=200)[orders.customer_id] + random.normal(0, 0.3, 4000)
    labels = pd.DataFrame([(c, start + pd.Timedelta(days=d)) for c in range(200) for d in range(60, 180, 20)])
    labels.columns = ["customer_id", "day"]
    risk = orders.groupby("customer_id").delay.mean() + (customers.region == "north") - 0.5
    labels["left"] = risk[labels.customer_id].to_numpy() + random.normal(0, 0.3, len(labels)) > 0
    data = pyneuro.Data.from_tables({"customers": customers, "orders": orders, "churn": labels})
    model = pyneuro.Model.from_text(first_model(data, "churn.left", time=["churn.day", "orders.day"]))
    pyneuro.train(model, data, epochs=15)
    return model, data, customers, orders


def test_shares_through_hidden_layers_add_up_and_follow_the_planted_causes(churn):
    model, data, customers, orders = churn
    regions, delays = [], []
    for customer in range(12):
        why = model.why(data, f"left({customer}, '2024-05-20')", steps=300)
        assert why.query == f"left({customer},'2024-05-20')"
        assert total(why) == pytest.approx(np.log(np.divide(why.score, np.subtract(1, why.score))), abs=0.01)
        parts = [part for rows in why.rows for part in rows.parts]
        regions.append(sum(part.share for part in parts if part.column == "region"))
        delays.append(sum(part.share for part in parts if part.column == "delay"))
        assert not any(word in str(why) for word in ("layer", "embed", "window(", "_by", "1716163200"))
    assert (np.array(regions) > 0).tolist() == (customers.region[:12] == "north").tolist()
    assert np.corrcoef(delays, orders.groupby("customer_id").delay.mean()[:12])[0, 1] > 0.9


def test_the_proof_stays_at_hand():
    model = model_of(":- weight(w, [], [init(2)]).  y(C) <= w * A, age(C, A).")
    why, whole = model.why(SHOP, "y(17)"), model.why(SHOP, "y(17)", proof=True)
    assert isinstance(why, RowExplanation) and isinstance(whole, Explanation)
    assert (why.proof, why.facts, why.to_dot()) == (whole.proof, whole.facts, whole.to_dot())
    stale = model.why(SHOP, "y(17)")
    model.weights["w"].data += 1
    with pytest.raises(GroundingError, match="has changed since it was explained"):
        _ = stale.proof


def test_rules_that_only_test_conditions_are_explained_by_their_proof():
    why = model_of(":- weight(w, [], [init(2)]).  y(C) <= w, customer(C, north).").why(SHOP, "y(17)")
    assert why.facts[0].fact == "customer(17,north)" and isinstance(why, Explanation)


def test_cells_stay_text_in_html():
    model = model_of(":- weight(by(_), [], [init(3)]).  y(C) <= by(R) + A, customer(C, R), age(C, A).")
    page = model.why(SHOP, "y(19)").to_html()
    assert "region = &lt;b&gt;east&lt;/b&gt;" in page and "<b>east" not in page and "age = 30" in page


@pytest.mark.parametrize(
    ("rules", "goal", "lacks"),
    [
        ("y(C) <= A, age(C, A).", "y(18)", "customers row id = 18: age is empty"),
        ("y(C) <= A, age(C, A).", "y(99)", "customers has no row with id = 99"),
        ("y(C) <= 1, customer(C, north).", "y(18)", "customers has no row with id = 18, region = north"),
        (
            "h(C) <= sum(A), order(_, C, _, A, _). y(C) <= h(C).",
            "y(19)",
            "orders has no row with customer = 19",
        ),
        (
            ":- input(last/2, [])."
            " T :: last(C, Now) :- aggregate_all(max(S), (order(_, C, S, _, _), S < Now), T)."
            " y(C, Now) <= last(C, Now), customer(C, _).",
            "y(18, '2024-02-01')",
            "last(18,'2024-02-01') fails: orders has no row with customer = 18 and day < 2024-02-01",
        ),
        ("y(C) <= sizes(C).", "sizes(99)", "customers has no row with id = 99"),
    ],
)
def test_why_not_names_the_missing_row_or_the_empty_cell(rules, goal, lacks):
    failure = model_of(rules).why_not(SHOP, goal)
    assert str(failure).endswith(lacks)
    assert lacks.rpartition("fails: ")[2].replace("<", "&lt;") in failure.to_html()


@pytest.mark.usefixtures("empty_folder")
def test_the_command_and_the_prompt_name_rows_by_their_line_where_there_is_no_key():
    save_table("shop/sales.csv", "customer,amount", [("ann", 5), ("bob", 7), ("ann", 11)])
    save(
        "m.pl",
        ":- input(sale/3). :- source(sale/3, sales, [rowid, customer, amount]).\n"
        "y(C) <= sum(A), sale(_, C, A).",
    )
    line = "+11.0  sales line 4: amount = 11"
    assert line in succeeds("explain m.pl shop -q y(ann) --html why.html").stdout
    [found] = succeeds("explain m.pl shop -q y(ann) --json").json
    assert (found["proved"], found["rows"][0]["where"]) == (True, "shop/sales.csv:4")
    assert found["rows"][1]["parts"] == [
        {"text": "amount = 5", "column": "amount", "value": 5, "name": "", "share": 5}
    ]
    assert "sale(3,ann,11)" in json.dumps(succeeds("explain m.pl shop -q y(ann) --json --proof").json)
    launch, typed = (
        [sys.executable, "-m", "pyneuro", "repl", "m.pl", "shop"],
        "why(y(ann)).\nwhy(y(ann), [proof(true)]).\n",
    )
    printed = subprocess.run(launch, input=typed, capture_output=True, text=True, check=True).stdout
    assert line in printed and "Facts by influence" in printed
