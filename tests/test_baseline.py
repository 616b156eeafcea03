"""The metrics against scikit-learn's, and the trivial baseline against its dummy estimators."""

import json
import math

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn import dummy, metrics

import pyneuro
from pyneuro import Data, Model
from pyneuro.cli import main
from pyneuro.training import Result, formulas

RULES = """:- use_module(library(pyneuro)).
:- input(x/1, [2]).  :- output(y/1, {task}).  :- weight(w, [{size},2]).
y(I) <= w * x(I).
"""
SPLITS = ":- splits(part/2).\npart(y(I), Part) :- ( I < 40 -> Part = train ; Part = test ).\n"
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(70, 2))
# The test part, from row 40 on, is unlike the training part.
LABELS = {
    "binary": (X[:, 0] > np.where(np.arange(70) < 40, 0.6, -0.6)).astype(int),
    "classes([0, 1, 2])": np.r_[RANDOM.choice(3, 40, p=[0.2, 0.6, 0.2]), RANDOM.choice(3, 30)],
    "regression": np.exp(X[:, 0]) + (np.arange(70) >= 40),
}


def model_of(task, more=SPLITS):
    return Model.from_text(RULES.format(task=task, size=3 if "classes" in task else 1) + more)


def data_of(task, rows=range(70)):
    rows = np.array(rows)
    return Data.from_columns("x", rows, values=X[rows]) + Data.from_columns(
        "y", rows, values=LABELS[task][rows]
    )


def by_dummies(task, train, test):
    x, new = np.zeros((len(train), 1)), np.zeros((len(test), 1))
    if task == "regression":
        mean, median = (
            dummy.DummyRegressor(strategy=s).fit(x, train).predict(new) for s in ("mean", "median")
        )
        squared = metrics.mean_squared_error(test, mean)
        mae, r2 = metrics.mean_absolute_error(test, median), metrics.r2_score(test, mean)
        return {"mae": mae, "rmse": math.sqrt(squared), "r2": r2, "loss": squared}
    fitted = dummy.DummyClassifier(strategy="prior").fit(x, train)
    guess, chances = fitted.predict(new), fitted.predict_proba(new)
    found = {"accuracy": metrics.accuracy_score(test, guess), "loss": metrics.log_loss(test, chances)}
    if task != "binary":
        return found | {"macro_f1": metrics.f1_score(test, guess, average="macro")}
    precision = metrics.average_precision_score(test, chances[:, 1])
    return found | {"f1": metrics.f1_score(test, guess), "roc_auc": 0.5, "average_precision": precision}


@pytest.mark.parametrize("seed", range(8))
def test_the_formulas_are_scikit_learns(seed):
    random = np.random.default_rng(seed)
    truth, scores = np.r_[True, False, random.random(30) < 0.3], random.random(32).round(1 + seed % 2)
    assert formulas.binary_metrics(truth, scores) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, scores >= 0.5),
            "f1": metrics.f1_score(truth, scores >= 0.5),
            "roc_auc": metrics.roc_auc_score(truth, scores),
            "average_precision": metrics.average_precision_score(truth, scores),
        }
    )
    truth, scores = random.choice(7, 9), random.random((9, 8))
    assert formulas.class_metrics(truth, scores) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, scores.argmax(1)),
            "macro_f1": metrics.f1_score(truth, scores.argmax(1), average="macro"),
        }
    )
    truth, scores = random.normal(size=(2, 9, 4))
    truth[:, : seed % 3], scores[:, 0] = 1, 1  # constant components, one of them predicted exactly
    assert formulas.regression_metrics(truth, scores) == pytest.approx(
        {
            "mae": metrics.mean_absolute_error(truth, scores),
            "rmse": math.sqrt(metrics.mean_squared_error(truth, scores)),
            "r2": metrics.r2_score(truth, scores),
        }
    )


@pytest.mark.parametrize("task", LABELS)
def test_the_baseline_comes_from_the_training_labels_alone(task, tmp_path):
    model, expected = model_of(task), pytest.approx(by_dummies(task, LABELS[task][:40], LABELS[task][40:]))
    assert pyneuro.train(model, data_of(task), epochs=1).baseline == expected
    model.save(tmp_path / "w.safetensors")
    loaded = model_of(task, "")
    loaded.load(tmp_path / "w.safetensors")
    assert pyneuro.evaluate(loaded, data_of(task, range(40, 70))).baseline == expected


def test_weights_from_elsewhere_have_a_baseline_only_beside_their_training_labels():
    expected = pytest.approx(by_dummies("binary", LABELS["binary"][:40], LABELS["binary"][40:]))
    assert pyneuro.evaluate(model_of("binary"), data_of("binary")).baseline == expected
    model = model_of("binary", "")
    assert pyneuro.evaluate(model, data_of("binary")).baseline == {}
    model.loss(model.ground(data_of("binary", range(40)))).backward()
    model.weights["w"].data -= model.weights["w"].grad
    assert pyneuro.evaluate(model, data_of("binary")).baseline == expected
    assert pyneuro.evaluate(model, data_of("binary", range(40, 70))).baseline == {}


def test_weights_that_are_reused_for_another_task_bring_no_baseline(tmp_path):
    model, other = model_of("binary", ""), model_of("regression", "")
    pyneuro.train(model, data_of("binary", range(20)), epochs=1)
    model.save(tmp_path / "w.safetensors")
    other.load(tmp_path / "w.safetensors", reuse=True)
    assert pyneuro.evaluate(other, data_of("regression", range(40, 70))).baseline == {}


def test_each_fold_has_its_own_baseline():
    model, labels = (
        model_of("regression", SPLITS.replace("train", "1").replace("test", "2")),
        LABELS["regression"],
    )
    result = pyneuro.cross_validate(model, data_of("regression"), epochs=1)
    each = [
        by_dummies("regression", *pair) for pair in ((labels[40:], labels[:40]), (labels[:40], labels[40:]))
    ]
    assert [fold.baseline for fold in result.folds] == list(map(pytest.approx, each))
    assert result.baseline["mae"] == pytest.approx(np.mean([fold["mae"] for fold in each]))
    assert result.baseline["mae_std"] == pytest.approx(np.std([fold["mae"] for fold in each]))


def test_a_stream_gives_its_baseline_without_another_pass():
    model, reads = model_of("regression", ""), []
    shards = [lambda k=k: reads.append(k) or data_of("regression", range(k, k + 20)) for k in (0, 20)]
    stream = pyneuro.Stream(model, shards, 8)
    reads.clear()
    result = pyneuro.train(model, stream, valid=data_of("regression", range(40, 70)), epochs=2)
    labels = LABELS["regression"]
    assert result.baseline == pytest.approx(by_dummies("regression", labels[:40], labels[40:]))
    assert sorted(reads) == [0, 0, 20, 20]


def test_a_class_that_training_never_met_has_a_finite_loss():
    facts = "[1,0] :: x(1). [1,0] :: x(50). 0 :: y(1). 1 :: y(50)."
    assert pyneuro.train(model_of("binary"), Data.from_text(facts), epochs=1).baseline[
        "loss"
    ] == pytest.approx(100)


def test_a_tie_does_not_beat_the_baseline_and_lower_errors_do():
    baseline = {"accuracy": 0.9, "roc_auc": 0.5, "y/1.mae": 2.0, "r2": math.nan, "loss": 0.3}
    own = {"accuracy": 0.9, "roc_auc": 0.7, "y/1.mae": 1.0, "r2": math.nan, "loss": 0.4}
    result = Result(own, "test", 9, baseline=baseline, baseline_is="guesses")
    assert result.remarks() == [
        "The baseline guesses.",
        "The model does not beat the baseline in accuracy, loss.",
    ]
    assert "does not beat" in result._repr_html_() and "0.500" in result._repr_html_()


def test_the_commands_print_the_baseline(write, empty_folder):
    facts = "".join(f"[0,0] :: x({i}). {5 + i % 3} :: y({i}).\n" for i in range(70))
    write("m.pl", RULES.format(task="regression", size=1) + SPLITS + facts)
    printed = CliRunner().invoke(main, ["train", "m.pl", "--epochs", "1", "--no-progress"]).stdout
    assert [line.split() for line in printed.splitlines()[1:3]] == [
        ["model", "baseline"],
        ["mae", "6.000", "0.667"],
    ]
    assert printed.endswith("The model does not beat the baseline in any metric.\n")
    tested = CliRunner().invoke(main, ["test", "m.pl", "--weights", "m.safetensors", "--json"])
    found = json.loads(tested.stdout)
    assert (found["mae"], found["baseline"]["mae"]) == pytest.approx((6, 2 / 3))
    assert "does not beat" in tested.stderr
