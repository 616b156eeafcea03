"""Importance finds what was planted, agrees with scikit-learn, and never moves a row in time."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression
from user_support import refusal, save, save_table, succeeds

import pyneuro
from pyneuro.errors import DataError, TrainingError
from pyneuro.explain.importance import importance
from pyneuro.scaffold import first_model


def losses(effects):
    return {each.name: each.loss for each in effects}


def ranking(model, tables, **options):
    return importance(pyneuro.Model.from_text(model), pyneuro.Data.from_tables(tables), **options)


def test_a_flat_table_ranks_as_in_scikit_learn():
    random, slopes = np.random.default_rng(0), [0.5, 3.0, 0.0, -2.0, 1.0]
    cells = pd.DataFrame(random.normal(size=(1500, 5)), columns=list("abcde"))
    labels = cells @ slopes + random.normal(size=1500)
    fitted = LinearRegression().fit(cells, labels)
    model = f"""
        :- input(x/1, [5]).  :- source(x/1, t, [id], [value([a, b, c, d, e])]).
        :- input(label/2).  :- source(label/2, t, [id, label]).
        :- output(y/1, regression).  :- weight(w, [1,5], [init([{fitted.coef_.tolist()}])]).
        y(Id) <= w * x(Id).
        L :: y(Id) :- label(Id, L).
    """
    found = ranking(model, {"t": cells.assign(id=range(1500), label=labels)}, repeats=5)
    theirs = permutation_importance(
        fitted, cells, labels, scoring="neg_mean_squared_error", n_repeats=20, random_state=0
    ).importances_mean
    assert [each.column for each in found.columns] == list(cells.columns[np.argsort(-theirs)])
    for each in found.columns:
        assert each.loss == pytest.approx(theirs[cells.columns.get_loc(each.column)], rel=0.08, abs=0.005)
        assert each.error < 0.1 * each.loss + 0.005
    assert found.tables[0].loss == pytest.approx(theirs.sum(), rel=0.1)
    assert (found.count, found.metric_name) == (1500, "rmse") and found.columns[0].metric > 1


def test_an_init_model_ranks_the_planted_causes_above_noise():
    random, start = np.random.default_rng(0), pd.Timestamp("2024-01-01")
    customers = pd.DataFrame({"id": range(300), "region": random.choice(["north", "south"], 300)})
    customers["colour"] = random.choice(["red", "green"], 300)
    orders = pd.DataFrame({"id": range(6000), "customer_id": random.integers(300, size=6000)})
    orders["day"] = start + pd.to_timedelta(random.integers(180, size=6000), "D")
    orders["delay"] = random.normal(size=300)[orders.customer_id] + random.normal(0, 0.3, 6000)
    churn = pd.DataFrame([(c, start + pd.Timedelta(days=d)) for c in range(300) for d in range(60, 180, 15)])
    churn.columns = ["customer_id", "day"]
    risk = 2 * orders.groupby("customer_id").delay.mean() + 1.5 * (customers.region == "north")
    churn["left"] = risk[churn.customer_id].to_numpy() + random.normal(0, 0.7, len(churn)) > 0.75
    churn["noise"] = random.normal(size=len(churn))
    data = pyneuro.Data.from_tables({"customers": customers, "orders": orders, "churn": churn})
    model = pyneuro.Model.from_text(first_model(data, "churn.left", time=["churn.day", "orders.day"]))
    tested = pyneuro.train(model, data, epochs=15)

    found = importance(model, data)
    rises = losses(found.columns)
    assert (found.count, found.loss) == (tested.count, pytest.approx(tested.metrics["loss"], 1e-4))
    assert [each.table for each in found.tables][:2] == ["orders", "customers"]
    assert min(rises["orders.delay"], rises["orders.customer_id"]) > rises["customers.region"] > 0.05
    assert max(abs(rises.get(name, 0)) for name in ("churn.noise", "customers.colour")) < 0.03
    assert set(found.times) == {"churn.day", "orders.day"}
    assert importance(model, data, labels=40, repeats=1).count == 40
    assert importance(model, data, labels=40, seed=3) == importance(model, data, labels=40, seed=3)


ROWS = """
:- input(row/1).  :- source(row/1, t, [id]).
:- input(label/2).  :- source(label/2, t, [id, label]).
:- output(y/1, regression).
L :: y(Id) :- label(Id, L).
y(Id) <= 0, row(Id).
"""


@pytest.mark.parametrize(
    ("rules", "cells", "label"),
    [
        (":- source(x/2, t, [id, x], [sparse]).  y(Id) <= 1, x(Id, _X), _X > -1.", [0.0, None], [1, 0]),
        (":- source(x/2, t, [id, x]).  y(Id) <= 1, x(Id, yes).", ["yes", "no"], [1, 0]),
        (":- source(x/2, t, [id, words(x)]).  y(Id) <= 1, x(Id, good).", ["a good film", "bad"], [1, 0]),
        (
            ":- source(x/2, t, [id, x]).  :- weight(w(a), [], [init(1)]).  :- weight(w(b), [], [init(0)])."
            " y(Id) <= w(X), x(Id, X).",
            ["a", "b"],
            [1, 0],
        ),
        (
            ":- source(x/2, t, [id, x]).  y(Id) <= N, findall(X, (x(Id, X), X > 4), Xs), length(Xs, N).",
            [5, 3],
            [1, 0],
        ),
    ],
    ids=["emptiness", "a constant", "words", "a category", "findall"],
)
def test_a_column_that_tells_the_label_costs_half_when_shuffled(rules, cells, label):
    """A shuffled cell is of the other kind for half of the labels, which are then off by 1."""
    table = pd.DataFrame({"id": range(600), "x": cells * 300, "label": label * 300})
    found = ranking(f"{ROWS} :- input(x/2). {rules}", {"t": table})
    assert found.loss == 0 and losses(found.columns) == {"t.x": pytest.approx(0.5, abs=0.06)}


RACES = """
:- input(task/3).  :- source(task/3, task, [driver, now, label]).
:- input(asked/2).  :- source(asked/2, task, [driver, now]).
:- input(result/4).  :- source(result/4, results, [rowid, driver, race, points]).
:- input(race/2).  :- source(race/2, races, [id, year]).
:- output(y/2, regression).
:- input(form/2, []).
Sum :: form(D, Now) :- aggregate_all(sum(P), (result(_, D, R, P), race(R, Then), Then < Now), Sum).
y(D, Now) <= form(D, Now), asked(D, Now).
L :: y(D, Now) :- task(D, Now, L).
"""


def test_no_shuffle_brings_a_drivers_future_into_their_past():
    """Before the year 2 every driver has one result, worth nothing. Only later results tell the labels."""
    drivers = np.arange(200)
    skill = drivers % 2
    results = [(d, 0, 0.0) for d in drivers] + [(d, 1, 0.0) for d in drivers[skill == 1] for _ in range(5)]
    tables = {
        "task": pd.DataFrame({"driver": drivers, "now": 2, "label": skill}),
        "races": pd.DataFrame({"id": [0, 1], "year": [1, 3]}),
        "results": pd.DataFrame(results, columns=["driver", "race", "points"]),
    }
    found = ranking(RACES.replace("sum(P)", "sum(P + 1)"), tables)
    assert set(found.times) == {"task.now", "races.year", "results.race"}
    assert losses(found.columns) == {"results.driver": 0, "results.points": 0}


def test_a_key_counts_where_only_the_number_of_rows_does():
    counts = np.arange(300) % 3
    tables = {
        "t": pd.DataFrame({"id": range(300), "label": counts}),
        "visits": pd.DataFrame({"who": np.arange(300).repeat(counts)}),
    }
    rules = ":- input(visit/2).  :- source(visit/2, visits, [rowid, who]).  y(Id) <= sum(1), visit(_, Id)."
    [effect] = ranking(ROWS + rules, tables).columns
    assert (effect.name, effect.role) == ("visits.who", "key")
    assert effect.loss == pytest.approx(2 * counts.var(), rel=0.15)


def test_earlier_labels_are_shuffled_and_the_labels_are_not():
    table = pd.DataFrame({"id": range(800), "who": np.arange(800) % 400, "day": np.arange(800) // 400})
    table["label"] = table.who % 2
    rules = """
        :- input(own/3).  :- source(own/3, t, [id, who, day]).
        :- input(earlier/3).  :- source(earlier/3, t, [who, day, label], [earlier_outcomes]).
        y(Id) <= mean(L), own(Id, Who, Now), earlier(Who, Then, L), Then < Now.
        :- splits(part/2).
        part(y(Id), Part) :- ( Id < 400 -> Part = train ; Part = test ).
    """
    found = ranking(ROWS + rules, {"t": table})
    [effect] = [each for each in found.columns if each.column == "label"]
    assert (found.count, found.loss, found.times) == (400, 0, ("t.day",))
    assert (effect.role, effect.loss) == ("earlier labels", pytest.approx(0.5, abs=0.07))


def test_what_is_worked_out_from_a_time_is_ranked_though_the_time_stays():
    table = pd.DataFrame({"id": range(600), "at": np.arange(600), "label": np.arange(600) % 2})
    rules = """
        :- input(at/2).  :- source(at/2, t, [id, at]).
        y(Id) <= Shift, at(Id, Now), Shift is Now mod 2.
        y(Id) <= 0, at(Id, Now), at(_, Then), Then < Now, Then >= Now - 1.
    """
    found = ranking(ROWS + rules, {"t": table})
    [effect] = found.columns
    assert (effect.name, effect.role, found.times) == ("t.at", "as Shift", ("t.at",))
    assert effect.loss == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("by_goals", ["", ":- limit(inferences, 1000000)."], ids=["sets", "goals"])
def test_plain_facts_are_ranked_by_input(by_goals):
    """The label is the size of the node that the root points to."""
    random = np.random.default_rng(0)
    text = ""
    for world in range(150):
        sizes, target = random.normal(size=4).round(3), random.integers(4)
        facts = [
            f"{size} :: size({node}). {random.normal():.3f} :: mass({node})."
            for node, size in enumerate(sizes)
        ]
        text += f":- example({world}).\n{' '.join(facts)} root({target}). {sizes[target]} :: y.\n"
    model = pyneuro.Model.from_text(f"""
        :- input(size/1, []).  :- input(mass/1, []).  :- input(root/1).  :- output(y/0, regression).
        {by_goals}
        y <= size(N) + 0.01 * mass(N), root(N).
    """)
    found = importance(model, pyneuro.Data.from_text(text))
    expected = {"size/1 value": 2, "root/1 argument 1": 1.5, "mass/1 value": 0}
    assert losses(found.columns) == pytest.approx(expected, rel=0.25, abs=0.01)
    assert found.tables[-1].name == "mass/1"


def test_labels_that_were_trained_on_are_not_used():
    table = pd.DataFrame({"id": range(200), "x": np.arange(200) / 200, "label": np.arange(200) / 100})
    text = f"{ROWS} :- input(x/2). :- source(x/2, t, [id, x]). :- weight(w, []). y(Id) <= w * X, x(Id, X)."
    model, data = pyneuro.Model.from_text(text), pyneuro.Data.from_tables({"t": table})
    tested = pyneuro.train(model, data, epochs=2)
    assert importance(model, data).count == tested.count == 40
    pyneuro.train(model, data, epochs=2, holdout=0)
    with pytest.raises(TrainingError, match="trained on all these labels"):
        importance(model, data)
    with pytest.raises(DataError, match="takes a Data, not a Graph"):
        importance(model, model.ground(data))


@pytest.mark.usefixtures("empty_folder")
def test_the_command_and_the_prompt():
    save_table("d/t.csv", "id,x,label", [(k, k % 2, k % 2) for k in range(100)])
    rules = f"{ROWS} :- input(x/2). :- source(x/2, t, [id, x]). :- weight(w, [], [init(1)])."
    rules += " y(I) <= w * X, x(I, X)."
    save("m.pl", rules)
    [found] = succeeds("importance m.pl d --json --labels 50 --repeats 2").json
    assert (found["count"], found["repeats"], found["columns"][0]["column"]) == (50, 2, "x")
    printed = succeeds("importance m.pl d --seed 1").stdout
    launch, typed = [sys.executable, "-m", "pyneuro", "repl", "m.pl", "d"], "importance([seed(1)]).\n"
    assert printed in subprocess.run(launch, input=typed, capture_output=True, text=True, check=True).stdout
    save("m.pl", rules.replace(", [init(1)]", ""))
    assert "the weights are untrained" in refusal("importance m.pl d")


def test_a_ranking_is_measured_on_lists_of_its_candidates():
    """Each person likes the items of their own aisle, and the model knows it."""
    people = pd.DataFrame({"id": range(60), "aisle": np.arange(60) % 5, "size": np.arange(60) % 7})
    items = pd.DataFrame({"id": range(20), "aisle": np.arange(20) % 5})
    model = """
        :- input(person/3).  :- source(person/3, people, [id, aisle, size]).
        :- input(item/2).  :- source(item/2, items, [id, aisle]).
        :- output(likes/2, ranking(2), [candidates(offered/1), top(4)]).
        offered(I) :- item(I, _).
        likes(P, I) <= Fit + Size, person(P, A, Size), item(I, B), Fit is 9 - 9 * min(abs(A - B), 1).
        1 :: likes(P, I) :- person(P, A, _), item(I, C), A =:= C.
    """
    found = ranking(model, {"people": people, "items": items})
    assert (found.count, found.unit, found.metric_name, found.metric) == (60, "queries", "map@4", 1)
    changes = {each.name: each.metric for each in found.columns}
    assert changes["people.size"] == 0 and max(changes["people.aisle"], changes["items.aisle"]) < -0.6


def test_several_labels_with_gaps_and_proofs_that_are_lost():
    """A shuffle empties the cell of some labelled rows, which then keep their scores."""
    x = np.where(np.arange(400) < 200, np.arange(400) % 2, np.nan)
    table = pd.DataFrame({"id": range(400), "x": x, "a": x, "b": np.where(np.arange(400) % 4 < 2, x, np.nan)})
    model = """
        :- input(x/2).  :- source(x/2, t, [id, x], [sparse]).
        :- input(row/1).  :- source(row/1, t, [id]).
        :- input(a/2).  :- source(a/2, t, [id, a], [sparse]).
        :- input(b/2).  :- source(b/2, t, [id, b], [sparse]).
        :- output(y/1, regression([a, b])).  :- weight(w, [2], [init(1)]).
        y(Id) <= w * X, x(Id, X), row(Id).
        [A, B] :: y(Id) :- a(Id, A), ( b(Id, B) -> true ; B = missing ).
    """
    found = ranking(model, {"t": table}, repeats=10)
    assert (found.count, found.loss) == (200, 0)
    assert losses(found.columns) == {"t.x": pytest.approx(0.5 * 0.5, abs=0.04)}


def test_the_ids_of_a_factorisation_are_ranked():
    pairs = pd.DataFrame([(u, m, u % 2) for u in range(20) for m in range(20)], columns=["user", "film", "r"])
    model = """
        :- input(rated/3).  :- source(rated/3, ratings, [user, film, r]).  :- output(y/2, regression).
        :- weight(f(_), [], [init(0)]).
        y(User, Film) <= u(User), f(Film).
        R :: y(U, F) :- rated(U, F, R).
    """
    model += "".join(f":- weight(u({user}), [], [init({user % 2})]).\n" for user in range(20))
    found = ranking(model, {"ratings": pairs})
    assert losses(found.columns) == {"ratings.user": pytest.approx(0.5, abs=0.06), "ratings.film": 0}
