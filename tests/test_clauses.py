"""`discover clauses`: each file that it writes is judged on new examples, by Python's own concept."""

import json
import random
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from clause_problems import CONCEPTS, ancestors, list_problem, shelves
from click.testing import CliRunner

import pyneuro
from pyneuro import Data
from pyneuro.bridge import locate
from pyneuro.cli import main
from pyneuro.errors import DataError, TrainingError


def accuracy(found, data):
    return pyneuro.evaluate(found.model(), data if isinstance(data, Data) else Data.load(data)).metrics[
        "accuracy"
    ]


def in_plain_prolog(*files):
    goal = "forall(pos(A), A), forall(neg(A), \\+ A), writeln(right)"
    loads = ", ".join(f"consult('{file}')" for file in files)
    command = [
        locate.prepare().executable,
        "-f",
        "none",
        "--no-packs",
        "-q",
        "-g",
        f"style_check(-discontiguous), {loads}, {goal}",
        "-t",
        "halt",
    ]
    return subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)


@pytest.mark.parametrize(
    ("concept", "count", "literals"),
    [("threshold", 300, 4), ("negation", 200, 3), ("comparison", 200, 7), ("long", 1200, 8)],
)
def test_a_crisp_concept_without_a_bias(tmp_path, concept, count, literals):
    train, test = (shelves(tmp_path / str(seed), seed, CONCEPTS[concept], count) for seed in (0, 1))
    found = pyneuro.discover("clauses", Data.load(train))
    [rule] = found.rules
    assert rule.text.count("), ") + rule.text.count("<") + rule.text.count(">=") <= literals
    assert rule.support == rule.cases and found.training.right == found.training.count
    assert accuracy(found, test) > 0.99
    found.save(tmp_path / "rules.pl")
    assert in_plain_prolog(train / "bk.pl", train / "exs.pl", tmp_path / "rules.pl").stdout == "right\n"


@pytest.mark.parametrize("name", ["length", "sorted"])
def test_a_recursion_on_lists_carries_its_background(tmp_path, name):
    found = pyneuro.discover("clauses", Data.load(list_problem(tmp_path / "train", name, 0)))
    test = list_problem(tmp_path / "test", name, 1, count=30, longest=20)
    assert len(found.rules) == 2 and accuracy(found, test) == 1
    assert "snoc" not in found.text
    found.save(tmp_path / "rules.pl")
    for files in ([], [test / "bk.pl"]):
        printed = in_plain_prolog(*files, test / "exs.pl", tmp_path / "rules.pl")
        assert (printed.stdout, printed.stderr) == ("right\n", "")


def test_a_recursion_of_several_clauses(tmp_path):
    found = pyneuro.discover("clauses", Data.load(ancestors(tmp_path / "train", 0)), form="crisp", budget=600)
    assert len(found.rules) == 4 and accuracy(found, ancestors(tmp_path / "test", 1)) == 1


def test_wrong_labels_leave_the_program_as_it_is(tmp_path):
    data = Data.load(shelves(tmp_path / "train", 0, CONCEPTS["negation"], noise=0.1))
    found = pyneuro.discover("clauses", data, holdout=0, budget=600)
    assert [rule.text for rule in found.rules] == ["f(A) :- \\+ (on(A, B), colour(B, blue), open(B))."]
    assert found.held_out is None and found.training.right == round(300 * accuracy(found, data)) < 290


def test_a_graded_concept_gets_counts_and_means(tmp_path):
    train, test = (Data.load(shelves(tmp_path / str(seed), seed, CONCEPTS["graded"])) for seed in (0, 1))
    found = pyneuro.discover("clauses", train, holdout=0, budget=600)
    assert {"mean(C)" in rule.text for rule in found.rules[:2]} == {True, False}
    assert any("log(1 + sum(1)), on(A, _)." in rule.text for rule in found.rules[:2])
    assert found.training.right == round(300 * accuracy(found, train))
    assert accuracy(found, test) > 0.88
    assert pyneuro.train(found.model(), train, epochs=2).metrics["accuracy"] > 0.85


def test_the_search_and_the_written_file_score_alike(tmp_path):
    """With a fold held out, the trainer does not run, so the counts are the search's own."""
    folder = shelves(tmp_path / "data", 0, CONCEPTS["graded"])
    lines = (folder / "exs.pl").read_text().splitlines()
    labels = [
        f"example({line[4:-2]}, {1 if line[0] == 'p' else -1}, {k % 3})." for k, line in enumerate(lines)
    ]
    facts = Data.load(folder / "bk.pl")
    found = pyneuro.discover(
        "clauses", facts + Data.from_text("\n".join(labels)), fold=1, form="weighted", budget=600
    )
    assert found.held_out.count == 100
    assert found.held_out.right == round(
        100 * accuracy(found, facts + Data.from_text("\n".join(labels[1::3])))
    )


def test_amounts_that_lie_among_integer_ids():
    def staff(seed):
        draw = random.Random(seed)
        ages = {k: draw.randint(18, 80) for k in range(300)}
        bosses = {k: draw.randrange(300) for k in ages}
        return Data.from_text(
            "".join(
                f"age({k}, {ages[k]}). boss({k}, {boss}).\n"
                f"{int(ages[k] >= 40 and ages[boss] < 50)} :: restless({k}).\n"
                for k, boss in bosses.items()
            )
        )

    found = pyneuro.discover("clauses", staff(0))
    assert len(found.rules) == 1 and "\\+" not in found.rules[0].text and accuracy(found, staff(1)) > 0.97


def test_clauses_that_differ_in_their_constants_become_one():
    trains = Data.load(Path(__file__).parents[1] / "examples" / "trains" / "data.pl")
    found = pyneuro.discover("clauses", trains, known="next(I, J) :- J is I + 1.")
    assert ["next(" in rule.text for rule in found.rules] == [True] and accuracy(found, trains) == 1


@pytest.mark.parametrize("negatives", ["", "0 :: grand(p1, p2)."])
def test_a_relation_from_its_positive_examples(negatives):
    facts = "".join(f"parent(p{k // 2}, p{k}). likes(p{k}, p{k * 7 % 40}).\n" for k in range(2, 40))
    positives = "".join(f"1 :: grand(p{k // 4}, p{k}).\n" for k in range(4, 40) if k % 3)
    found = pyneuro.discover("clauses", Data.from_text(facts + positives + negatives))
    assert [rule.text for rule in found.rules] == ["grand(A, B) :- parent(A, C), parent(C, B)."]
    assert found.training.count == found.training.right == 24 + bool(negatives)
    assert "taken to be false" in found.remarks[0]
    assert accuracy(found, Data.from_text(facts + "1 :: grand(p1, p5). 0 :: grand(p5, p1).")) == 1


def test_ids_in_the_order_of_the_labels_are_no_evidence():
    draw = random.Random(0)
    text = "".join(f"size({k}, {draw.choice('ab')}). {int(k < 50)} :: big({k}).\n" for k in range(100))
    with pytest.raises(TrainingError, match="no clause that was tried explains"):
        pyneuro.discover("clauses", Data.from_text(text), form="crisp")


def worlds(seed):
    draw, text = random.Random(seed), "heavy(lead).\n"
    for world in range(60):
        parts = {(name, draw.choice(["lead", "cork", "wood"])) for name in "abc"}
        loose = draw.choice("abc")
        label = any(stuff == "lead" and name != loose for name, stuff in parts)
        text += f":- example({world}).\nloose({loose}).\n{int(label)} :: sinks.\n"
        text += "".join(f"part({name}, {stuff}).\n" for name, stuff in sorted(parts))
    return Data.from_text(text)


def test_worlds_and_known_rules():
    assert accuracy(pyneuro.discover("clauses", worlds(0)), worlds(1)) == 1
    found = pyneuro.discover("clauses", worlds(0), known="ballast(X) :- part(X, S), heavy(S), \\+ loose(X).")
    assert [rule.text for rule in found.rules] == ["sinks :- ballast(_)."]
    assert accuracy(found, worlds(1)) == 1


def shop(seed, *, dated=False):
    """A customer leaves if they are old and have had a late order. With dates, only an earlier one counts."""
    random = np.random.default_rng(seed)
    customers = pd.DataFrame(
        {"id": range(400), "age": random.integers(18, 80, 400), "day": random.integers(50, 90, 400)}
    )
    orders = pd.DataFrame({"id": range(1200), "customer_id": random.integers(400, size=1200)})
    orders["status"], orders["day"] = (
        random.choice(["late", "sent", "paid"], 1200),
        random.integers(100, size=1200),
    )
    late = orders[
        (orders.status == "late")
        & (orders.day < customers.day.to_numpy()[orders.customer_id] if dated else True)
    ]
    customers["left"] = np.where(customers.id.isin(late.customer_id) & (customers.age >= 40), "yes", "no")
    tables = {"customers": customers, "orders": orders}
    return {name: table if dated else table.drop(columns="day") for name, table in tables.items()}


def test_tables_from_the_command_line(tmp_path):
    for seed in (0, 1):
        (tmp_path / str(seed)).mkdir()
        for name, table in shop(seed).items():
            table.to_csv(tmp_path / str(seed) / f"{name}.csv", index=False)

    def run(*arguments):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    rules = tmp_path / "rules.pl"
    printed = json.loads(
        run("discover", "clauses", tmp_path / "0", "--target", "customers.left", "--out", rules, "--json")
    )
    [rule] = printed["rules"]
    assert "orders_status(" in rule["text"] and ">= 40" in rule["text"]
    assert json.loads(run("test", rules, tmp_path / "1", "--json"))["accuracy"] == 1
    assert run("predict", rules, tmp_path / "1", "--all").startswith("id,score\n0,")


@pytest.mark.parametrize("form", ["crisp", "weighted"])
def test_rules_from_a_database_run_in_it(form, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        for name, table in shop(0).items():
            table.to_sql(name, connection, index=False)
        data = Data.load(tmp_path / "shop.db")
        found = pyneuro.discover(
            "clauses", data, target="customers.left", positive="no", form=form, holdout=0
        )
        found.save(tmp_path / "rules.pl")
        result = CliRunner().invoke(
            main, ["sql", str(tmp_path / "rules.pl"), str(tmp_path / "shop.db"), "--run"]
        )
        assert result.exit_code == 0, result.output
        scores = dict(connection.execute("SELECT * FROM pyneuro_left"))
    stayed = shop(0)["customers"]["left"] == "no"
    assert np.mean([(scores.get(k, 0) > 0.5) == label for k, label in stayed.items()]) > 0.98


def test_a_dated_row_is_read_only_if_it_is_earlier():
    train, test = (Data.from_tables(shop(seed, dated=True)) for seed in (0, 1))
    found = pyneuro.discover("clauses", train, target="customers.left", time="customers.day orders.day")
    assert ["earlier_orders(" in rule.text for rule in found.rules] == [True]
    assert accuracy(found, test) == 1


def test_a_column_that_gives_the_target_away_is_refused():
    tables = shop(0)
    tables["customers"]["farewell"] = tables["customers"]["left"]
    with pytest.raises(DataError, match=r"--set ignore=customers\.farewell"):
        pyneuro.discover("clauses", Data.from_tables(tables), target="customers.left")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p(a).", "the data has no examples"),
        ("p(a). 1 :: q(a).", "q/1 has no negative examples"),
        (
            "p(a). 1 :: q(a). 0 :: r(a).",
            "--target must name one of the predicates that have labels: q/1, r/1",
        ),
        ("1 :: q(a). 0 :: q(b).", "no background to explain them with"),
        ("p(a). pos(q(a)). neg(q(a)).", r"q\(a\)"),
        ("p(a). cat :: q(a). dog :: q(b).", "cat"),
    ],
)
def test_a_problem_that_is_none_is_refused(text, message):
    with pytest.raises(pyneuro.PyneuroError, match=message):
        pyneuro.discover("clauses", Data.from_text(text))


@pytest.mark.parametrize(("name", "clauses"), [("zendo2", 2), ("trains3", 3), ("iggp-rps-next-score", 3)])
def test_public_problems(data_folder, name, clauses):
    found = pyneuro.discover("clauses", Data.load(data_folder / "ilp" / name), budget=600)
    assert len(found.rules) == clauses and found.held_out.right >= 0.98 * found.held_out.count
