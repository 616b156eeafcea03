"""Training with class weights, against a loop with torch's own weighted losses."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from click.testing import CliRunner
from sklearn.utils.class_weight import compute_class_weight

import pyneuro
from pyneuro import Data, Model
from pyneuro.cli import main
from pyneuro.errors import TrainingError

RULES = """:- use_module(library(pyneuro)).
:- input(x/1, [2]).  :- output(y/1, {task}).  :- weight(w, [{size},2]).
y(I) <= w * x(I).
"""
SPLITS = ":- splits(part/2).\npart(y(I), P) :- ( I < 40 -> P = train ; I < 60 -> P = valid ; P = test ).\n"
TRAIN, VALID, TEST = slice(40), slice(40, 60), slice(60, 80)
BINARY, CLASSES, SEVERAL = "binary", "classes([0, 1, 2])", "labels([a, b, c])"

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(80, 2))
CHANCES = np.where(np.arange(80) < 40, 0.2, 0.6)  # only in the training part are the positives rare
LABELS = {
    BINARY: (RANDOM.random(80) < CHANCES).astype(float),
    CLASSES: RANDOM.binomial(2, CHANCES),
    SEVERAL: np.where(
        RANDOM.random((80, 3)) < [0, 0.3, 0.5], np.nan, RANDOM.random((80, 3)) < CHANCES[:, None]
    ),
}


def model_of(task, more=SPLITS):
    return Model.from_text(RULES.format(task=task, size=1 if task == BINARY else 3) + more).double()


def data_of(task, rows=slice(None)):
    ids = np.arange(80)[rows]
    return Data.from_columns("x", ids, values=X[ids]) + Data.from_columns("y", ids, values=LABELS[task][ids])


def balanced(labels):
    labels = labels[~np.isnan(labels)]
    return compute_class_weight("balanced", classes=np.unique(labels), y=labels)


def torch_loss(task, w, rows, weights):
    """`weights` has one for each class; for several labels it is [class, label]."""
    logits, labels = torch.tensor(X[rows]) @ w.T, torch.tensor(LABELS[task][rows])
    weights = torch.tensor(weights, dtype=torch.float64)
    if task == CLASSES:
        return F.cross_entropy(logits, labels, weight=weights)
    labels = labels.reshape(logits.shape)
    known = ~labels.isnan()
    each = F.binary_cross_entropy_with_logits(
        logits, labels.nan_to_num(), weights[0], pos_weight=weights[1] / weights[0], reduction="none"
    )
    return each[known].sum() / torch.where(labels == 1, weights[1], weights[0])[known].sum()


CASES = [
    (BINARY, "balanced", balanced(LABELS[BINARY][TRAIN])),
    (BINARY, {True: 5}, [1, 5]),
    (BINARY, "no=0.5, y/1.yes=3", [0.5, 3]),
    (CLASSES, "balanced", balanced(LABELS[CLASSES][TRAIN])),
    (CLASSES, {2: 7, "0": 0.5}, [0.5, 1, 7]),
    (SEVERAL, "balanced", np.stack([balanced(column) for column in LABELS[SEVERAL][TRAIN].T], 1)),
    (SEVERAL, "c=4,a=2", [[1, 1, 1], [2, 1, 4]]),
    (SEVERAL, None, np.ones((2, 3))),
]


@pytest.mark.parametrize(("task", "asked", "weights"), CASES)
def test_training_follows_torchs_weighted_loss_and_reports_the_plain_one(task, asked, weights):
    model = model_of(task)
    w = model.weights["w"].detach().clone().requires_grad_()
    optimizer, losses = torch.optim.Adam([w], lr=0.1, weight_decay=0.1), []
    for _ in range(4):
        optimizer.zero_grad()
        losses.append(loss := torch_loss(task, w, TRAIN, weights))
        loss.backward()
        optimizer.step()
    options = {"epochs": 4, "lr": 0.1, "weight_decay": 0.1, "patience": 0}
    result = pyneuro.train(model, data_of(task), class_weights=asked, **options)
    assert [epoch.train_loss for epoch in result.history] == pytest.approx([each.item() for each in losses])
    torch.testing.assert_close(model.weights["w"], w)
    assert result.metrics["loss"] == pytest.approx(torch_loss(task, w, TEST, np.ones_like(weights)).item())
    assert model.loss(model.ground(data_of(task, TEST))).item() == pytest.approx(result.metrics["loss"])


def test_validation_is_weighted_by_the_training_parts_weights():
    model = model_of(CLASSES)
    result = pyneuro.train(model, data_of(CLASSES), epochs=1, class_weights="balanced")
    logits, labels = torch.tensor(X[VALID]) @ model.weights["w"].T, torch.tensor(LABELS[CLASSES][VALID])
    weights = torch.tensor(balanced(LABELS[CLASSES][TRAIN]))
    expected = F.cross_entropy(logits, labels, weight=weights, reduction="none").mean()
    assert result.history[0].valid_loss == pytest.approx(expected.item())


@pytest.mark.parametrize(("task", "asked", "weights"), [CASES[0], CASES[4], CASES[5]])
def test_minibatches_and_streams_add_up_to_the_whole_weighted_loss(task, asked, weights):
    model, options = model_of(task), {"epochs": 1, "lr": 1e-12, "class_weights": asked}
    expected = pytest.approx(torch_loss(task, model.weights["w"], TRAIN, weights).item())
    assert pyneuro.train(model, data_of(task), batch_size=3, **options).history[0].train_loss == expected
    stream = pyneuro.Stream(model, [lambda: data_of(task, slice(9)), lambda: data_of(task, slice(9, 80))], 7)
    assert pyneuro.train(model, stream, **options).history[0].train_loss == expected


def test_each_fold_is_balanced_by_its_own_training_part():
    model = model_of(BINARY, ":- splits(part/2).\npart(y(I), K) :- K is I // 40.\n")
    result = pyneuro.cross_validate(model, data_of(BINARY), epochs=1, class_weights="balanced")
    for fold, rows in zip(result.folds, (slice(40, 80), TRAIN), strict=True):
        expected = torch_loss(BINARY, model.weights["w"], rows, balanced(LABELS[BINARY][rows]))
        assert fold.history[0].train_loss == pytest.approx(expected.item())


def test_a_checkpoint_resumes_only_with_its_own_class_weights(tmp_path):
    def run(epochs, **options):
        return pyneuro.train(model_of(SEVERAL), data_of(SEVERAL), epochs=epochs, batch_size=16, **options)

    run(2, class_weights={"a": 3}, checkpoint=tmp_path / "run")
    assert run(4, class_weights="a=3", checkpoint=tmp_path / "run") == run(4, class_weights={"a": 3})
    with pytest.raises(TrainingError, match=r"made with class_weights=\{'a': 3.0\}, not None"):
        run(5, checkpoint=tmp_path / "run")


@pytest.mark.parametrize(
    ("task", "asked", "message"),
    [
        (BINARY, "balance", "must be balanced, or a weight for each class"),
        (BINARY, "1=2,0", "must be balanced, or"),
        (BINARY, "1=2.0.1", "must be balanced, or"),
        (BINARY, [1, 2], "must be balanced, or"),
        (BINARY, "1=-2", "weight of 1 must be a positive number"),
        (BINARY, {1: float("nan")}, "must be a positive number"),
        (BINARY, "1=2,1=3", "names 1 twice"),
        (BINARY, "1=2,yes=3", "gives the class yes of y/1 two weights"),
        (SEVERAL, "d=2", r"names d, which is not a class: y/1 has \[a,b,c\]"),
        ("regression(3)", "balanced", "the model has none"),
    ],
)
def test_refusals(task, asked, message):
    with pytest.raises(TrainingError, match=message):
        pyneuro.train(model_of(task), data_of(task if task in LABELS else SEVERAL), class_weights=asked)


def test_the_command_says_that_scores_are_not_calibrated(write, empty_folder):
    facts = "".join(f"[1,0] :: x({i}). {int(i == 0)} :: y({i}).\n" for i in range(10))
    write("m.pl", RULES.format(task=BINARY, size=1) + facts)
    run = CliRunner().invoke(main, ["train", "m.pl", "--lr", "0.1", "--class-weights", "balanced"])
    assert "no longer calibrated probabilities" in run.stdout
    model = Model("m.pl")
    model.load("m.safetensors")
    assert model(model.ground(queries="y(0)")).item() == pytest.approx(0.5, abs=0.01)
