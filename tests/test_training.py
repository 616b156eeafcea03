import math

import numpy as np
import pytest
import torch

import pyneuro
from pyneuro import Data, Model
from pyneuro.errors import TrainingError
from pyneuro.training import TrainingInterrupted
from pyneuro.training.metrics import summarise
from pyneuro.training.settings import Settings
from pyneuro.training.splits import Splitter
from pyneuro.training.stopping import EarlyStopping

HEADER = ":- use_module(library(pyneuro)).\n"
LINEAR = """
:- input(x/1, [2]).
:- output(y/1, binary).
:- weight(w, [1,2]).
:- weight(b, []).
y(I) <= w * x(I), b.
"""
DECLARED = LINEAR + ":- input(part/2).\n:- splits(part/2).\n"
DROPOUT = LINEAR.replace("x(I)", "dropout(x(I), 0.3)")
POINTS = np.random.default_rng(0).normal(size=(200, 2)).round(3).tolist()


def model_of(text):
    return Model.from_text(HEADER + text)


def points(count, label=lambda i, a, b: int(a > b), extra=lambda i: ""):
    return Data.from_text(
        "\n".join(
            f"[{a},{b}] :: x({i}). {label(i, a, b)} :: y({i}). {extra(i)}"
            for i, (a, b) in enumerate(POINTS[:count])
        )
    )


def same_weights(first, second):
    return all(torch.equal(a, b) for a, b in zip(first.parameters(), second.parameters(), strict=True))


def splitter(text, data, **options):
    model = model_of(text)
    graph = model.ground(data)
    return graph, Splitter(model, graph, Settings(**options))


@pytest.mark.parametrize("batch_size", [None, 32])
def test_learns_and_reports_held_out_metrics(batch_size):
    result = pyneuro.train(model_of(LINEAR), points(200), epochs=40, lr=0.1, batch_size=batch_size)
    assert (result.part, result.count) == ("test", 40)
    assert set(result.metrics) == {"accuracy", "f1", "roc_auc", "average_precision", "loss"}
    assert result.metrics["accuracy"] >= 0.9
    assert result.history[-1].train_loss < result.history[0].train_loss


def test_xor_trains_on_all_and_says_so():
    model = model_of("""
        :- input(x/1, [2]). :- output(y/1, binary).
        :- weight(w, [8,2]). :- weight(c, [8]). :- weight(v, [1,8]).
        h(I) <= w * x(I), c.
        y(I) <= v * h(I).
    """)
    data = " ".join(f"[{a},{b}] :: x(i{a}{b}). {a ^ b} :: y(i{a}{b})." for a in (0, 1) for b in (0, 1))
    result = pyneuro.train(model, Data.from_text(data))
    assert (result.part, result.count, result.metrics["accuracy"]) == ("train", 4, 1.0)


def test_same_seed_same_result_and_the_callers_generator_is_untouched():
    data = points(60)
    models = [model_of(DROPOUT) for _ in range(3)]
    results = []
    for model, seed in zip(models, (1, 1, 2), strict=True):
        torch.rand(3)
        before = torch.get_rng_state()
        results.append(pyneuro.train(model, data, epochs=5, batch_size=16, seed=seed))
        assert torch.equal(before, torch.get_rng_state())
    assert results[0] == results[1] and same_weights(models[0], models[1])
    assert not same_weights(models[0], models[2])


def test_test_labels_do_not_reach_the_weights():
    def part(i):
        return f"part(y({i}), {'test' if i < 20 else 'train'})."

    honest, flipped = model_of(DECLARED), model_of(DECLARED)
    first = pyneuro.train(honest, points(100, extra=part), epochs=10)
    second = pyneuro.train(flipped, points(100, lambda i, a, b: int((a > b) != (i < 20)), part), epochs=10)
    assert same_weights(honest, flipped)
    assert first.count == 20
    assert first.metrics["accuracy"] == pytest.approx(1 - second.metrics["accuracy"])
    assert pyneuro.evaluate(honest, points(100, extra=part)).metrics == first.metrics


def test_stops_early_and_goes_back_to_the_best_epoch():
    # The validation labels are the opposite of the training ones.
    data = points(
        200,
        lambda i, a, b: int((a > b) != (i < 100)),
        lambda i: f"part(y({i}), {'valid' if i < 100 else 'train'}).",
    )
    result = pyneuro.train(model_of(DECLARED), data, lr=0.1, patience=5)
    assert result.part == "valid"
    assert len(result.history) == result.best_epoch + 5 < 200
    assert result.metrics["loss"] == pytest.approx(result.history[result.best_epoch - 1].valid_loss)


@pytest.mark.parametrize(("labels", "last_kept"), [(15, 19), (45, 4), (159, 0)])
def test_a_slowly_rising_validation_loss_is_followed_only_on_few_labels(labels, last_kept):
    stopping = EarlyStopping(patience=30)
    kept = [epoch for epoch in range(20) if stopping.accepts(1 / (1 + epoch), 1 + epoch / 100, labels)]
    assert kept == list(range(last_kept + 1))


def test_a_plateau_stops():
    stopping = EarlyStopping(patience=2)
    assert [stopping.accepts(1.0, 0.3, 15) for _ in range(3)] == [True, False, False]
    assert stopping.exhausted


def test_only_the_training_part_fixes_family_members():
    model = model_of("""
        :- input(part/2). :- splits(part/2). :- output(y/1, binary). :- weight(e(_), []).
        y(I) <= e(I).
    """)
    data = "1 :: y(a). 0 :: y(b). 1 :: y(c). part(y(a), train). part(y(b), train). part(y(c), test)."
    assert pyneuro.train(model, Data.from_text(data), epochs=2).missing_members == ("e(c)",)


def test_folds_partition_the_labels_in_proportion():
    graph, splits = splitter(LINEAR, points(100, lambda i, a, b: int(i < 20)))
    folds = splits.folds(5)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(100))
    for fold in folds:
        assert sorted(np.concatenate([fold.train, fold.valid, fold.test])) == list(range(100))
        assert (len(fold.valid), graph.labels["y/1"][fold.test].sum()) == (8, 4)


def test_a_world_stays_on_one_side_of_a_split():
    world = ":- example({}).\n[1,2] :: x(a). [2,1] :: x(b). 0 :: y(a). 1 :: y(b).\n"
    graph, splits = splitter(LINEAR, Data.from_text("".join(world.format(i) for i in range(40))))
    split = splits.single()
    sides = [{graph.examples[row] for row in rows} for rows in (split.train, split.valid, split.test)]
    assert all(sides) and sum(map(len, sides)) == 40


def test_declared_folds_mean_cross_validation_then_training_on_all():
    data = points(30, extra=lambda i: f"part(y({i}), {1 if i < 10 else 2}).")
    model, on_all = model_of(DECLARED), model_of(LINEAR)
    result = pyneuro.train(model, data, epochs=3)
    assert result.part == "folds" and [fold.count for fold in result.folds] == [10, 20]
    assert result.metrics["loss"] == pytest.approx(np.mean([fold.metrics["loss"] for fold in result.folds]))
    pyneuro.train(on_all, data, epochs=3, holdout=0)
    assert same_weights(model, on_all)
    with pytest.raises(TrainingError, match="3 folds were asked for, but the model declares 2"):
        pyneuro.train(model, data, folds=3)


def test_each_fold_starts_from_a_reset():
    data, trained = points(40), model_of(LINEAR)
    pyneuro.train(trained, data, epochs=10, lr=0.5)
    fresh, again = (pyneuro.cross_validate(m, data, folds=2, epochs=2) for m in (model_of(LINEAR), trained))
    assert fresh.metrics == again.metrics


def test_several_outputs():
    model = model_of("""
        :- input(x/1, [2]).
        :- output(side/1, classes([left, right])). :- output(y/1, regression). :- output(p/1, probability).
        :- weight(u, [2,2]). :- weight(v, [1,2]). :- weight(w, [1,2]).
        side(I) <= u * x(I).
        y(I) <= v * x(I).
        p(I) <= sigmoid(w * x(I)).
    """)

    def others(i):
        a, b = POINTS[i]
        return f"{'left' if a < 0 else 'right'} :: side({i}). {int(b > 0)} :: p({i})."

    data = points(100, lambda i, a, b: round(a - b, 3), others)
    metrics = pyneuro.train(model, data, epochs=80, lr=0.1).metrics
    graph = model.ground(data)
    measured = pyneuro.evaluate(model, graph, all_labels=True).metrics["loss"]
    assert measured == pytest.approx(model.loss(graph).item(), rel=1e-4)
    assert metrics["side/1.accuracy"] >= 0.9 and metrics["p/1.accuracy"] >= 0.9
    assert metrics["y/1.rmse"] < 0.1 and metrics["y/1.r2"] > 0.99


def test_ctrl_c_keeps_the_best_weights(monkeypatch):
    data, model, three_epochs = points(20), model_of(LINEAR), model_of(LINEAR)
    pyneuro.train(three_epochs, data, epochs=3)
    real_loss, calls = model.loss, iter(range(3))

    def loss(graph):
        if next(calls, None) is None:
            model.weights["w"].data.fill_(math.nan)  # as if in the middle of an update
            raise KeyboardInterrupt
        return real_loss(graph)

    monkeypatch.setattr(model, "loss", loss)
    with pytest.raises(TrainingInterrupted, match="epoch 3"):
        pyneuro.train(model, data)
    assert same_weights(model, three_epochs)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (LINEAR.replace("w * x(I)", "w * log(x(I))"), {}, "training loss is nan in epoch 1"),
        (LINEAR.replace("w * x(I), b", "total(x(I))").replace(":- weight", "% "), {}, "no weight to train"),
        (LINEAR.replace("y/1", "z/1").replace("y(I)", "z(I)"), {}, "no labelled atom of z/1"),
        (":- input(x/1, [2]).\nh(I) <= x(I).", {}, "declares no output"),
        (LINEAR, {"folds": 11}, "at most 10"),
        (LINEAR, {"folds": 1}, "at least 2"),
        (LINEAR, {"lr": math.nan}, "lr must be"),
        (LINEAR, {"epochs": 0}, "epochs must be"),
        (LINEAR, {"batch_size": 0}, "batch_size must be"),
    ],
)
def test_refusals(text, options, message):
    with pytest.raises(TrainingError, match=message):
        pyneuro.train(model_of(text), points(10), **options)


def test_an_unproved_label_stops_training_unless_the_output_allows_it():
    data = points(10, extra=lambda i: "0 :: y(nowhere).")
    with pytest.raises(pyneuro.PyneuroError, match=r"y\(nowhere\)"):
        pyneuro.train(model_of(LINEAR), data)
    allowed = model_of(LINEAR.replace("binary", "binary, [unproved(0)]"))
    result = pyneuro.train(allowed, data, epochs=2, batch_size=1)
    assert result.count == 11 and math.isfinite(result.metrics["loss"])


def test_a_fold_in_which_a_metric_is_undefined_is_left_out_of_its_mean():
    assert summarise([{"auc": 0.5}, {"auc": math.nan}, {"auc": 1.0}]) == {"auc": 0.75, "auc_std": 0.25}


@pytest.mark.parametrize("body", ["h(_)", "I1 for ({h(I)}, atom_length(I, I1))", "x(I) for link(I, _)"])
def test_the_result_does_not_depend_on_the_atoms_that_prolog_met_before(body):
    rules = f"""
        :- input(x/1, []). :- input(e/2). :- output(y/0, regression). :- weight(w, []). :- table link/2.
        link(I, J) :- e(I, J).
        h(I) <= w * x(I).
        y <= sum(dropout(w, 0.5) * {body}).
    """
    histories = set()
    for prefix in "pqr":  # new atoms, so at other addresses, in the same order
        facts = " ".join(f"{i} :: x({prefix}_{i}). e({prefix}_{i}, z)." for i in range(40))
        histories.add(pyneuro.train(model_of(rules), Data.from_text(f"{facts} 1 :: y."), epochs=2).history)
    assert len(histories) == 1
