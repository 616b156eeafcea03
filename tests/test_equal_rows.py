"""Equal rows are one fact, which is refused wherever that would change a result."""

import random

import networkx as nx
import pandas as pd
import pytest
from user_support import refusal, run_sql, save, save_table, succeeds, values

from pyneuro import Data, Model
from pyneuro.errors import DataError

pytestmark = pytest.mark.usefixtures("empty_folder")

PURCHASES = pd.DataFrame({"id": [1, 2, 3, 4], "who": ["ann", "ann", "ann", "bob"], "amount": [5, 5, 7, 2]})
DATA = Data.from_tables({"purchases": PURCHASES, "price": pd.DataFrame({"a": [5, 7, 2], "b": [1, 2, 3]})})
BUY = ":- input(buy/2). :- source(buy/2, purchases, [who, amount]). :- input(price/2).\n"
OTHERS = """:- input(each/3). :- source(each/3, purchases, [rowid, who, amount]).
:- input(buyer/1). :- source(buyer/1, purchases, [who]).
:- input(paid/2, []). :- source(paid/2, purchases, [who, amount], [value(amount)]).
"""


@pytest.mark.parametrize(
    "rules",
    [
        *(f"h(C) <= {name}(A), buy(C, A)." for name in ("sum", "mean", "std", "product", "logsumexp")),
        "h(C) <= A, buy(C, A).",
        "h(ann) <= sum(1), buy(_, 5).",
        "h(C) <= max(attend(A)), buy(C, A).",
        "h(C) <= sum(1), buyer(C).",
        "h(C) <= sum(1 for buy(C, _)), price(C, _).",
        "h(C) <= sum(paid(C, _)).",
        "h(C) <= sum(B), buy(C, A), price(A, B).",
        ":- input(s/1). :- source(s/1, purchases, [amount]).  h(A) <= sum(B), s(A), price(A, B).",
        "h(C) <= sum(A), (buy(C, A) ; price(C, A)).",
        "big(C, A) :- buy(C, A), A > 3.  via(C, A) :- big(C, A).  h(C) <= sum(A), via(C, A).",
        "gross(C, G) :- buy(C, A), G is 2 * A.  h(C) <= sum(G), gross(C, G).",
        "one(C, A) <= A, buy(C, A).  h(C) <= sum(one(C, _)).",
        ":- input(v/2, []).  A :: v(C, A) :- buy(C, A).  h(C) <= sum(v(C, _)).",
        "n(C, N) :- aggregate_all(count, buy(C, _), N).  h(C) <= N, n(C, N).",
        "of(C) :- buy(C, _).  h(C) <= N, findall(x, of(C), All), length(All, N).",
    ],
)
def test_equal_rows_are_refused_where_they_would_count(rules):
    with pytest.raises(
        DataError, match=r"purchases, row 1: .* as the frame purchases, row 0, .*rowid.*distinct"
    ):
        values(BUY + OTHERS + rules, DATA, "h(ann)")


@pytest.mark.parametrize(
    ("rules", "wanted"),
    [
        ("h(C) <= max(A) - min(A), buy(C, A).", 2),
        ("h(C) <= buy(C, _).", 1),
        ("h(C) <= sum(A), each(_, C, A).", 17),
        ("h(C) <= sum(A), buyer(C), each(_, C, A).", 17),
        ("h(C) <= sum(A for each(_, C, A)), buyer(C).", 17),
        ("s(C) <= sum(A for each(_, C, A)), buyer(C).  h(ann) <= sum(s(_)).", 19),
        ("at(I, C) <= A, buyer(C), each(I, _, A).  h(C) <= sum(at(_, C)).", 19),
        ("at(A, C) <= sum(B), buyer(C), price(A, B).  h(C) <= at(7, C).", 2),
        ("some(C) :- buy(C, A), A > 3.  h(ann) <= sum(1), some(_).", 1),
        ("h(C) <= sum(B), price(A, B), \\+ buy(C, A).", 3),
        ("h(C) <= sum(B), price(A, B), once(buy(C, A)).", 3),
        ("h(C) <= paid(C, 5).", 5),
        ("h(ann) <= sum(A), buy(bob, A).", 2),
        ("h(C) <= N, aggregate_all(max(A), buy(C, A), N).", 7),
        ("h(C) <= N, findall(A, buy(C, A), All), sort(All, Set), length(Set, N).", 2),
    ],
)
def test_equal_rows_pass_where_merging_changes_nothing(rules, wanted):
    assert values(BUY + OTHERS + rules, DATA, "h(ann)") == {"h(ann)": wanted}


def test_a_source_may_mean_distinct_rows():
    model = BUY.replace("amount])", "amount], [distinct])") + "h(C) <= sum(A), buy(C, A)."
    assert values(model, DATA, "h(ann)") == {"h(ann)": 12}


def test_a_mean_is_refused_or_is_that_of_the_rows():
    model = Model.from_text(":- input(t/2).\nh(C) <= mean(A), t(C, A).")
    draw, outcomes = random.Random(0), set()
    for _ in range(30):
        frame = pd.DataFrame([(draw.randrange(2), draw.randrange(3)) for _ in range(4)], columns=["c", "a"])
        try:
            found = values(model, Data.from_tables({"t": frame}), "h(C)")
        except DataError:
            outcomes.add("refused")
            assert frame.value_counts().groupby("c").nunique().max() > 1
        else:
            outcomes.add("with repeats" if frame.duplicated().any() else "without")
            assert found == pytest.approx({f"h({c})": a for c, a in frame.groupby("c").a.mean().items()})
    assert len(outcomes) == 3


def test_a_lookup_in_a_table_that_repeats_it_is_no_mean():
    model = """:- input(order/2). :- source(order/2, t, [id, who]).
        :- input(age/2). :- source(age/2, t, [who, age]).
        h(O) <= Age, order(O, C), age(C, Age)."""
    data = Data.from_tables({"t": pd.DataFrame({"id": [1, 2, 3], "who": ["a", "a", "b"], "age": [9, 9, 4]})})
    assert values(model, data, "h(O)") == {"h(1)": 9, "h(2)": 9, "h(3)": 4}


SPENT = ":- input(buy/2).\nspent(C) <= sum(A), buy(C, A).\n"


def test_a_table_by_name_is_refused_in_a_query_and_in_sql():
    save("m.pl", SPENT)
    save_table("buy.csv", "who,amount", [("ann", 5), ("ann", 7), ("ann", 5)])
    assert "buy.csv:4: this gives the same fact, buy(ann,5), as buy.csv:2, so m.pl:2" in refusal(
        "query m.pl buy.csv -q spent(ann)"
    )
    run_sql("s.sqlite", "CREATE TABLE buy (who TEXT, amount INT); INSERT INTO buy VALUES ('ann', 5);")
    succeeds("sql m.pl s.sqlite")
    run_sql("s.sqlite", "INSERT INTO buy VALUES ('ann', 5);")
    assert "table buy, row 2: this gives the same fact" in refusal("sql m.pl s.sqlite")


def test_columns_are_rows_but_facts_are_statements():
    with pytest.raises(DataError, match=r"row 1: .* numbers the rows"):
        values(SPENT, Data.from_frame("buy", PURCHASES, ["who", "amount"]), "spent(ann)")
    once = Data.from_columns("buy", ["ann"], [5])
    assert values(SPENT, once + once + Data.from_text("buy(ann, 5). buy(ann, 5)."), "spent(C)") == {
        "spent(ann)": 5
    }
    apart = Data.from_columns("buy", ["ann", "ann"], [5, 5], examples=[1, 2])
    assert values(SPENT, apart + Data.from_text(":- example(1). buy(ann, 5)."), "spent(C)") == {
        "spent(ann)": 5
    }


def test_parallel_edges_are_counted_by_number():
    data = Data.from_networkx(nx.MultiDiGraph([(0, 1), (0, 1), (2, 1)]))
    with pytest.raises(DataError, match=r"edge\(0,1\).*arc\(Edge, From, To\)"):
        values(":- input(edge/2). h(X) <= sum(1), edge(_, X).", data, "h(1)")
    assert values(":- input(arc/3). h(X) <= sum(1), arc(_, _, X).", data, "h(1)") == {"h(1)": 3}


def test_an_edge_list_is_a_set_unless_its_numbers_are_added_up(caplog):
    rows = Data.from_columns("buy", [1, 1, 1], [5, 5, 7])
    assert values(":- input(buy/2). n(C) <= sum(1), buy(C, _).", rows, "n(1)") == {"n(1)": 2}
    assert "Repeats count once" in caplog.text
    with pytest.raises(DataError, match="count the two as one"):
        values(SPENT, rows, "spent(1)")
