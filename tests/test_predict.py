"""Which rows `predict` scores, and the names and types under which it gives them."""

import logging
import math
from datetime import date

import numpy as np
import pandas
import pytest
from repl_support import PYNEURO_REPL, Prompt
from user_support import refusal, save, save_table, succeeds

import pyneuro
from pyneuro.predictions import scoring

pytestmark = pytest.mark.usefixtures("empty_folder")

HEADER = ":- use_module(library(pyneuro)).\n"
BY_GOALS = ":- limit(depth, 1000).\n"  # which the prover of sets leaves to the other

# The score is the number of earlier visits, plus 100 for each earlier label that is true.
CHURN = """
:- input(row/2).      :- source(row/2, churn, [user_id:integer, t:date]).
:- input(user/1).     :- source(user/1, users, [id:integer]).
:- input(visit/2).    :- source(visit/2, visits, [user_id:integer, at:date]).
:- input(earlier/3).
:- source(earlier/3, churn, [user_id:integer, t:date, left:integer], [sparse, earlier_outcomes]).
:- input(label/3).    :- source(label/3, churn, [user_id:integer, t:date, left:integer], [sparse]).
:- input(split/3).    :- source(split/3, churn, [user_id:integer, t:date, split:text], [sparse]).
:- output(left/2, regression, [OPTIONS]).
:- splits(part/2).
left(U, Now) <= sum(1 for (visit(U, T), T < Now)) + sum(100 for (earlier(U, T2, 1), T2 < Now)), row(U, Now).
L :: left(U, Now) :- label(U, Now, L).
part(left(U, Now), Part) :- split(U, Now, Part).
"""
ENTITIES = "time(t), entities(user(user_id))"
LABELS = [(2, "2024-01-10", 1, "train"), (1, "2024-01-10", 0, "train"), (2, "2024-02-01", "", "")]


def churn(options=ENTITIES, header="user_id,t,left,split", more=""):
    save("m.pl", HEADER + more + CHURN.replace("OPTIONS", options))
    save_table("d/users.csv", "id,name", [(1, "ann"), (2, "bob"), (3, "cat")])
    save_table("d/visits.csv", "user_id,at", [(1, "2024-01-05"), (2, "2024-01-05"), (2, "2024-01-20")])
    if header:
        save_table("d/churn.csv", header, [row[: header.count(",") + 1] for row in LABELS])


def lines(options=""):
    return succeeds(f"predict m.pl d {options}").stdout.splitlines()


def frame(rules, data, **options):
    data = pyneuro.Data.from_text(data) if isinstance(data, str) else pyneuro.Data.from_tables(data)
    return pyneuro.predict(pyneuro.Model.from_text(HEADER + rules), data, **options).to_frame()


def rows(found):
    return [
        tuple(None if pandas.isna(cell) else cell for cell in row) for row in found.itertuples(index=False)
    ]


@pytest.mark.parametrize("more", ["", BY_GOALS])
def test_it_scores_the_rows_without_a_label_or_all_in_their_order(more):
    churn(more=more)
    assert lines() == ["user_id,t,score", "2,2024-02-01,102.0"]
    assert lines("--all")[1:] == ["2,2024-01-10,1.0", "1,2024-01-10,1.0", "2,2024-02-01,102.0"]


@pytest.mark.parametrize("more", ["", BY_GOALS])
def test_at_a_date_it_scores_each_entity(more):
    churn(more=more)
    assert lines("--at 2024-01-15")[1:] == ["1,2024-01-15,1.0", "2,2024-01-15,101.0", "3,2024-01-15,0.0"]
    assert lines("--at 2024-02-01")[2] == "2,2024-02-01,102.0"  # the table has this row
    assert lines("--at 2024-01-05T08:30")[1] == "1,2024-01-05 08:30:00,1.0"


def test_without_options_the_entities_are_those_of_the_table():
    churn(options="")
    assert lines("--at 2024-01-15")[1:] == ["2,2024-01-15,101.0", "1,2024-01-15,1.0"]


def test_the_columns_of_the_labels_and_the_splits_may_be_absent():
    churn(header="user_id,t")
    finished = succeeds("predict m.pl d")
    assert finished.stdout.splitlines()[1:] == ["2,2024-01-10,1.0", "1,2024-01-10,1.0", "2,2024-02-01,2.0"]
    assert "no churn.left, so the model sees none of the earlier labels" in finished.stderr


def test_the_table_of_labels_may_be_absent():
    churn(header=None)
    assert lines("--at 2024-02-01")[1:] == ["1,2024-02-01,1.0", "2,2024-02-01,2.0", "3,2024-02-01,0.0"]
    assert "no rows of churn. Add them; or give --at DATE" in refusal("predict m.pl d")


def test_it_says_what_to_do_if_every_row_has_a_label():
    churn()
    save_table("d/churn.csv", "user_id,t,left", [row[:3] for row in LABELS[:2]])
    message = refusal("predict m.pl d")
    assert (
        "all 2 rows have a label. Add rows to churn" in message and "--all" in message and "--at" in message
    )


def test_rows_without_a_key_and_repeats_are_counted():
    churn()
    save_table("d/churn.csv", "user_id,t,left", [(1, "2024-01-10", "")] * 3 + [("", "2024-01-10", "")])
    finished = succeeds("predict m.pl d")
    assert len(finished.stdout.splitlines()) == 2
    assert "user_id or t is empty: 1." in finished.stderr and "are scored once: 2." in finished.stderr


@pytest.mark.parametrize(
    "at", [date(2024, 1, 15), np.datetime64("2024-01-15"), pandas.Timestamp("2024-01-15")]
)
def test_python_takes_its_own_dates_and_gives_a_frame(at):
    churn()
    found = pyneuro.predict(pyneuro.Model("m.pl"), pyneuro.Data.load("d"), at=at).to_frame()
    assert rows(found)[1] == (2, pandas.Timestamp("2024-01-15"), 101)
    assert [dtype.kind for dtype in found.dtypes] == ["i", "M", "f"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--at 01/02/2024", "could have the day or the month first"),
        ("--at soon", "'soon' is not a date"),
        ("--at 2024-01-15 --all", "not both"),
        ("--output stays", "no output stays: choose from left/2"),
        ("--top 3", "only a ranking has best items"),
        ("--table t", "--table needs --out"),
    ],
)
def test_mistakes_in_the_options(options, cause):
    churn()
    assert cause in refusal(f"predict m.pl d {options}")


def test_random_weights_are_refused():
    save(
        "m.pl",
        HEADER + ":- input(x/1, []). :- output(y/1, binary). :- weight(w, []).\ny(A) <= w * x(A).\nx(a).",
    )
    assert "the weights are untrained" in refusal("predict m.pl")
    assert succeeds("predict m.pl --untrained").stdout.startswith('arg1,score\n"a",0.')
    with pytest.raises(pyneuro.WeightsError, match="untrained"):
        pyneuro.predict(pyneuro.Model("m.pl"))


FROM_CALLER = """
:- input(visit/2).  :- source(visit/2, visits, [who, day]).
:- output(busy/2, regression, [OPTIONS]).
busy(U, Now) <= sum(1 for (visit(U, T), T < Now)), known(U, Now).
known(U, Now) :- visit(U, T), T < Now.
next(Now) :- aggregate_all(max(T), visit(_, T), Last), Now is Last + 1.
1 :: busy(ann, 2) :- visit(ann, 1).
"""
VISITS = {"visits": pandas.DataFrame({"who": ["ann", "ann", "bob"], "day": [1, 4, 6]})}


@pytest.mark.parametrize("more", ["", BY_GOALS])
def test_a_model_may_take_its_time_from_the_caller(more):
    options = "columns([person, now:integer]), time(now), entities(known(person, now)), default_time(next/1)"
    rules = more + FROM_CALLER.replace("OPTIONS", options)
    assert list(frame(rules, VISITS).columns) == ["person", "now", "score"]
    assert rows(frame(rules, VISITS)) == [("ann", 7, 2), ("bob", 7, 1)]
    assert rows(frame(rules, VISITS, at="5")) == [("ann", 5, 2)]
    assert rows(frame(rules, VISITS, all_rows=True)) == [("ann", 2, 1), ("ann", 7, 2), ("bob", 7, 1)]
    with pytest.raises(pyneuro.DataError, match="no entity at that time"):
        frame(rules, VISITS, at=0)


def test_such_a_model_needs_no_options_if_its_times_are_dates():
    visits = VISITS["visits"].assign(day=lambda own: pandas.to_datetime(own.day, unit="D"))
    found = frame(FROM_CALLER.replace("OPTIONS", ""), {"visits": visits}, at="1970-01-06")
    assert list(found.columns) == ["who", "day", "score"]
    assert rows(found) == [("ann", pandas.Timestamp("1970-01-06"), 2)]


CUSTOMERS = """
:- input(customer/3).  :- source(customer/3, customers, [id, age, left]).
:- output(leaves/1, regression).
leaves(C) <= Age, customer(C, Age, _).
Left :: leaves(C) :- customer(C, _, Left).
"""


def test_a_rule_may_read_the_input_that_has_the_labels():
    customers = pandas.DataFrame({"id": ["a", "b", "c"], "age": [30, 40, 50], "left": [1, None, 0]})
    assert rows(frame(CUSTOMERS, {"customers": customers})) == [("b", 40)]
    without = {"customers": customers.drop(columns="left")}
    assert rows(frame(CUSTOMERS, without)) == [("a", 30), ("b", 40), ("c", 50)]
    with pytest.raises(pyneuro.DataError, match="the rules read age of each row of customers"):
        frame(CUSTOMERS, without, at="2024-01-01")


def test_the_labels_may_have_a_table_of_their_own():
    rules = """
    :- input(person/2).  :- source(person/2, people, [id, age]).
    :- input(film/1).    :- source(film/1, films, [id]).
    :- input(rated/3).   :- source(rated/3, ratings, [person_id, film_id, stars]).
    :- output(likes/2, regression).
    likes(P, F) <= Age, person(P, Age), film(F).
    """
    tables = {
        "people": pandas.DataFrame({"id": [1, 2], "age": [30, 40]}),
        "films": pandas.DataFrame({"id": [7]}),
    }
    assert list(frame(rules.replace(":- source(rated", "% "), tables).columns) == [
        "people_id",
        "films_id",
        "score",
    ]
    rules += "S :: likes(P, F) :- rated(P, F, S)."
    assert rows(frame(rules, tables)) == [(1, 7, 30), (2, 7, 40)]
    tables["ratings"] = pandas.DataFrame({"person_id": [1], "film_id": [7], "stars": [5]})
    assert frame(rules, tables).to_dict("list") == {"person_id": [2], "film_id": [7], "score": [40]}


def test_a_rowid_comes_with_the_rest_of_its_row():
    rules = """
    :- input(size/1, []).  :- source(size/1, sales, [rowid], [value(size)]).
    :- input(sold/2).      :- source(sold/2, sales, [rowid, price], [sparse]).
    :- output(price/1, regression).
    price(R) <= 2 * size(R).
    P :: price(R) :- sold(R, P).
    """
    sales = pandas.DataFrame({"size": [1, 2, 3], "Score": ["x", None, "z"], "price": [5, None, None]})
    found = frame(rules, {"sales": sales})
    assert list(found.columns) == ["rowid", "size", "Score", "score_"]
    assert rows(found) == [(2, 2, None, 4), (3, 3, "z", 6)]


@pytest.mark.parametrize("more", ["", BY_GOALS])
def test_worlds_and_classes(more):
    rules = ":- input(x/0, [2]). :- output(kind/0, classes([cat, 7])).\nkind <= x."
    facts = ":- example(1). [0, 0] :: x. cat :: kind. :- example(2). [0, 2] :: x. :- example(3). [3, 0] :: x."
    found = frame(more + rules, facts)
    assert list(found.columns) == ["example", "score_cat", "score_7", "predicted"]
    assert found.example.tolist() == [2, 3] and found.predicted.tolist() == ["7", "cat"]
    assert found.score_7.tolist() == pytest.approx([1 / (1 + math.exp(-2)), 1 / (1 + math.exp(3))])


@pytest.mark.parametrize(("options", "score"), [("", None), ("unproved(9)", 9)])
def test_rows_without_a_proof_stay_and_are_reported(caplog, options, score):
    rules = (
        f":- input(x/1, []). :- input(item/1). :- output(y/1, regression, [{options}{', ' * bool(options)}"
    )
    rules += "columns([name]), entities(item(name))]).\ny(A) <= x(A)."
    with caplog.at_level(logging.WARNING):
        assert rows(frame(rules, "item(a). item(f(b)). 2 :: x(a).")) == [("a", 2), ("f(b)", score)]
    assert "without a proof" in caplog.text and "1 of 2. The first is y(f(b))." in caplog.text


def test_batches_give_the_scores_of_one_grounding(monkeypatch):
    monkeypatch.setattr(scoring, "FIRST_BATCH", 7)
    monkeypatch.setattr(scoring, "GROUNDINGS_A_BATCH", 50)
    random = np.random.default_rng(0)
    rules = ":- input(edge/2). :- weight(e(_), [3]). :- output(y/1, regression).\ny(A) <= e(B), edge(A, B)."
    data = pyneuro.Data.from_columns("edge", *np.unique(random.integers(0, 90, (2, 300)), axis=1))
    model = pyneuro.Model.from_text(HEADER + rules)
    found = pyneuro.predict(model, data, untrained=True).to_frame()
    expected = model.predict(model.ground(data, "y(_)"))
    assert [f"y({number})" for number in found.arg1] == [answer.query for answer in expected]
    np.testing.assert_allclose(
        found[["score_0", "score_1", "score_2"]], [a.value for a in expected], atol=1e-6
    )


def shop(has_ids):
    random, days = np.random.default_rng(1), pandas.date_range("2024-01-01", periods=6, freq="10D")
    save_table(
        "d/users.csv", "user_id,joined", [(u, "2024-03-01" if u == 19 else "2023-01-01") for u in range(20)]
    )
    visits = [(random.integers(19), days[0].date() + pandas.Timedelta(days=k % 60)) for k in range(400)]
    save_table("d/visits.csv", "user_id,at", sorted(set(visits)))
    labels = [(u, day.date(), random.integers(2)) for day in days for u in range(18)]
    labels = [(k, *row)[not has_ids :] for k, row in enumerate(labels)]
    return "id," * has_ids + "user_id,t,left", labels


@pytest.mark.parametrize("has_ids", [False, True])
def test_a_model_of_init_scores_at_a_date_as_if_the_rows_were_there(has_ids):
    header, labels = shop(has_ids)
    save_table("d/churn.csv", header, labels)
    times = "--time churn.t --time visits.at --time users.joined"
    succeeds(f"init d --target churn.left {times} --known-after 5d --out m.pl")
    succeeds("train m.pl d --epochs 2 --out w")
    at = lines("--weights w --at 2024-02-25")
    assert at[0] == "user_id,t,score" and len(at) == 1 + 19  # one user joins later
    new = [(1000 + u, u, "2024-02-25", "")[not has_ids :] for u in range(19)]
    save_table("d/churn.csv", header, labels + new)
    scores = [[float(line.split(",")[-1]) for line in own[1:]] for own in (at, lines("--weights w"))]
    assert scores[0] == pytest.approx(scores[1], abs=1e-6) and len(set(scores[0])) > 5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("columns([a])", "one for each argument"),
        ("columns([a, b]), time(t)", "t is not among the output's columns"),
        ("entities(visit/2)", "write entities\\(Predicate\\(Column"),
        ("entities(person(who))", "does not define person/1"),
        ("default_time(next/1)", "beside time"),
    ],
)
def test_mistakes_in_the_declaration(options, cause):
    with pytest.raises(pyneuro.ModelError, match=cause):
        pyneuro.Model.from_text(HEADER + FROM_CALLER.replace("OPTIONS", options))


RANKING = """
:- input(seen/3, []).  :- source(seen/3, views, [user, film, day], [value(minutes)]).
:- input(user/1).      :- source(user/1, users, [user]).
:- input(film/1).      :- source(film/1, films, [film]).
:- output(likes/3, ranking(2), [candidates(film/1), top(2)OPTIONS]).
likes(U, F, Now) <= sum(seen(U, F, T)), T < Now.
1 :: likes(U, F, 5) :- seen(U, F, 5).
"""
VIEWS = {
    "users": pandas.DataFrame({"user": [1, 3, 2]}),
    "films": pandas.DataFrame({"film": ["a", "b", "c"]}),
    "views": pandas.DataFrame(
        {"user": [1, 1, 1, 3, 1], "film": list("abcaa"), "day": [1, 1, 1, 1, 5], "minutes": [1, 3, 2, 7, 9]}
    ),
}


def test_a_ranking_gives_a_row_for_each_of_the_best_items(caplog):
    rules = RANKING.replace("OPTIONS", ", columns([user, film, now]), time(now), entities(user(user))")
    found = frame(rules, VIEWS, at=6)
    assert list(found.columns) == ["user", "film", "now", "rank", "score"]
    assert rows(found) == [(1, "a", 6, 1, 10), (1, "b", 6, 2, 3), (2, None, 6, None, None), (3, "a", 6, 1, 7)]
    assert "1 of 3. The first is likes(2, _, 6)." in caplog.text
    assert frame(rules, VIEWS, at=2, top=3).film.tolist()[:3] == ["b", "c", "a"]


def test_without_entities_a_ranking_has_the_queries_of_its_labels():
    assert [row[:2] for row in rows(frame(RANKING.replace("OPTIONS", ""), VIEWS))] == [(1, "b"), (1, "c")]


def test_several_labels_have_a_column_each():
    rules = ":- input(x/1, [2]). :- output(y/1, labels([sweet, sour])).\ny(A) <= x(A)."
    assert frame(rules, "[0, 99] :: x(a).").to_dict("list") == {
        "arg1": ["a"],
        "score_sweet": [0.5],
        "score_sour": [1],
    }


def test_the_prompt_writes_predictions(empty_folder, monkeypatch):
    monkeypatch.setenv("PYNEURO_CACHE", str(empty_folder / "cache"))
    churn()
    prompt = Prompt([*PYNEURO_REPL, "m.pl", "d"], empty_folder)
    assert prompt.do("write_predictions('p.csv', [at(2024-01-05)])") == "Wrote 3 rows to p.csv.\n"
    assert (empty_folder / "p.csv").read_text().splitlines() == lines("--at 2024-01-05")
    assert "table scores" in prompt.do(
        "write_predictions('p.db', [all(true), table(scores), output(left/2)])"
    )
    assert "files to read" in prompt.error("write_predictions('d/users.csv', [force(true)])")
    assert "reset_facts" in prompt.error("add_fact(user(4)), write_predictions('p.csv')")
    prompt.close()


def test_a_table_that_rules_read_only_for_earlier_labels_does_not_limit_the_rows():
    rules = """
    :- input(link/2).   :- source(link/2, links, [a, b]).
    :- input(known/2).  :- source(known/2, labels, [node, y], [earlier_outcomes]).
    :- input(label/2).  :- source(label/2, labels, [node, y]).
    :- output(y/1, regression).
    y(A) <= mean(Y for (link(A, B), known(B, Y))), link(A, _).
    Y :: y(A) :- label(A, Y).
    """
    links, labels = pandas.DataFrame({"a": [1, 2], "b": [2, 1]}), pandas.DataFrame({"node": [1], "y": [5]})
    assert rows(frame(rules, {"links": links, "labels": labels})) == [(2, 5)]


def test_a_ranking_is_for_all_its_entities_whatever_their_labels():
    rules = """
    :- input(rated/3).  :- source(rated/3, views, [user, film, minutes]).
    :- input(user/1).   :- source(user/1, users, [user]).
    :- input(film/1).   :- source(film/1, films, [film]).
    :- output(likes/2, ranking(2), [candidates(film/1), top(1)OPTIONS]).
    likes(U, F) <= sum(1 for rated(_, F, _)), film(F), user(U).
    1 :: likes(U, F) :- rated(U, F, Minutes), Minutes > 5.
    """
    assert frame(rules.replace("OPTIONS", ""), VIEWS).user.tolist() == [1, 3]
    assert frame(rules.replace("OPTIONS", ", entities(user(user))"), VIEWS).user.tolist() == [1, 2, 3]


def test_a_saved_grounding_keeps_the_declaration():
    churn()
    succeeds("ground m.pl d --out g")
    declared = pyneuro.Model("m.pl").program.outputs["left/2"].rows
    assert pyneuro.Graph.load("g").program.outputs["left/2"].rows == declared and declared.time == "t"
