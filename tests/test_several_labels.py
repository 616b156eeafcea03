"""Outputs with several labels, some of them missing."""

import json
import math
import sqlite3

import networkx as nx
import numpy as np
import pandas
import pytest
import torch
from click.testing import CliRunner
from sklearn import metrics
from torch_geometric.data import Data as PygData

import pyneuro
from pyneuro import Data, Graph, Model
from pyneuro.cli import main
from pyneuro.errors import DataError, ModelError, WeightsError
from pyneuro.training.settings import Settings
from pyneuro.training.splits import Splitter

HEADER = ":- use_module(library(pyneuro)).\n"
RULES = HEADER + ":- input(x/1, [2]).  :- output(y/1, {task}).  :- weight(w, [3,2]).\ny(I) <= w * x(I).\n"
NAMED = "labels([a, b, c])"
SPLITS = ":- splits(part/2).\npart(y(I), Part) :- ( I < 40 -> Part = train ; Part = test ).\n"
NAN = math.nan

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(80, 2))
NUMBERS = np.where(RANDOM.random((80, 3)) < [0, 0.3, 0.4], NAN, X @ RANDOM.normal(size=(2, 3)) + [0, -1, 0])
TRUTHS = np.where(np.isnan(NUMBERS), NAN, NUMBERS + RANDOM.normal(size=(80, 3)) > 0)
TRUTHS[40:, 2] *= 0  # one class in the test part

FEW = np.array([[1, 0, NAN], [NAN, NAN, NAN], [NAN, 1, 0]])  # the second atom has no label
FEW_X = "[1,2] :: x(0). [3,4] :: x(2).\n"
FROM_TABLE = """:- input(assay/4).  :- source(assay/4, assays, [id, a, b, c]).
[A, B, C] :: y(I) :- assay(I, A, B, C).
"""


def model_of(task=NAMED, more=""):
    return Model.from_text(RULES.format(task=task) + more).double()


def data_of(labels):
    ids = np.arange(len(labels))
    return Data.from_columns("x", ids, values=X[ids]) + Data.from_columns("y", ids, values=labels)


def frame_of(labels):
    return pandas.DataFrame(labels, columns=list("abc")).rename_axis("id").reset_index()


SOURCES = {
    "facts": (
        "",
        lambda: Data.from_text(
            "[1,0,missing] :: y(0). [missing,1.5NaN,missing] :: y(1). [missing,yes,no] :: y(2)."
        ),
    ),
    "facts with -1, twice": (
        "",
        lambda: Data.from_text("[1,-1,missing] :: y(0). [missing,1,-1] :: y(2). " * 2),
    ),
    "an array": ("", lambda: Data.from_columns("y", range(3), values=FEW)),
    "a tensor": (
        "",
        lambda: Data.from_columns("y", range(3), values=torch.tensor(np.where(FEW >= 0, FEW, -NAN)).float()),
    ),
    "lists": ("", lambda: Data.from_columns("y", [0, 2], values=[[True, False, None], [None, 1, 0]])),
    "a frame": ("", lambda: Data.from_frame("y", frame_of(FEW).astype("Int64"), value=list("abc"))),
    "a table": (FROM_TABLE, lambda: Data.from_tables({"assays": frame_of(FEW)})),
    "a table of bools": (
        FROM_TABLE,
        lambda: Data.from_tables({"assays": frame_of(FEW).astype(dict.fromkeys("abc", "boolean"))}),
    ),
    "a table by name, through a helper": (
        ":- input(assays/4).\nall(I, L) :- assays(I, A, B, C), L = [A, B, C].\nL :: y(I) :- all(I, L).\n",
        lambda: Data.from_tables({"assays": frame_of(FEW)}),
    ),
    "a table whose cells are tested": (
        FROM_TABLE.replace("[A, B, C] ::", "[A, B, L] ::").replace(
            "B, C).", "B, C), L = C, (C == missing -> true ; C < 5)."
        ),
        lambda: Data.from_tables({"assays": frame_of(FEW)}),
    ),
    "a fact for each label": (
        """:- input(result/3).
        entry(I, Name, Entry) :- ( result(I, Name, Known) -> Entry = Known ; Entry = missing ).
        L :: y(I) :- between(0, 2, I), maplist(entry(I), [a, b, c], L).
        """,
        lambda: Data.from_text("result(0, a, 1). result(0, b, 0). result(2, b, 1). result(2, c, 0)."),
    ),
}


@pytest.mark.parametrize("prover", ["goals", "sets"])
@pytest.mark.parametrize("source", SOURCES)
def test_every_source_gives_the_same_labels(source, prover):
    more, make = SOURCES[source]
    # The atom without a label needs neither a proof nor a part.
    model = model_of(more=more + FEW_X + ":- splits(part/2). part(y(0), train). part(y(2), test).")
    graph = model.ground(make(), prover=prover)
    assert graph.queries == ["y(0)", "y(2)"]
    assert graph.labels["y/1"].tobytes() == FEW[[0, 2]].tobytes()


def test_pygs_labels_for_each_graph_and_for_each_node():
    rules = HEADER + ":- input(x/1, [2]). :- weight(w, [3,2]). :- output(y/{}, labels(3)). y{} <= w * x(N)."
    graphs = [PygData(x=torch.ones(2, 2), y=torch.tensor(row)[None].float()) for row in FEW]
    graph = Model.from_text(rules.format(0, "")).ground(Data.from_pyg(graphs))
    assert graph.examples == ["0", "2"]
    np.testing.assert_array_equal(graph.labels["y/0"], FEW[[0, 2]])
    masks = {"train_mask": torch.tensor([True, True, False]), "test_mask": torch.tensor([False, False, True])}
    nodes = PygData(x=torch.ones(3, 2), y=torch.tensor(FEW), **masks)
    graph = Model.from_text(rules.format(1, "(N)")).ground(Data.from_pyg(nodes))
    assert (graph.queries, graph.parts) == (["y(0)", "y(2)"], ["train", "test"])
    np.testing.assert_array_equal(graph.labels["y/1"], FEW[[0, 2]])


def test_a_count_of_one_takes_a_number_or_a_list():
    model = Model.from_text(HEADER + ":- output(y/0, labels(1)). :- weight(w, []). y <= w.")
    graphs = [nx.Graph(y=label) for label in (1.0, NAN, 0.0)]
    graph = model.ground(Data.from_networkx(graphs) + Data.from_text(":- example(more). [1] :: y."))
    assert graph.labels["y/0"].tolist() == [[1], [0], [1]] and model(graph).shape == (3, 1)
    assert pyneuro.train(model, graph, epochs=1).labels["0"].count == 3


def known_pairs(labels, scores):
    return [(own[~np.isnan(own)], each[~np.isnan(own)]) for own, each in zip(labels.T, scores.T, strict=True)]


def test_binary_metrics_for_each_label_and_their_mean():
    model = model_of(more=SPLITS)
    result = pyneuro.train(model, data_of(TRUTHS), epochs=5, lr=0.1)
    scores = torch.sigmoid(torch.tensor(X[40:]) @ model.weights["w"].T).detach().numpy()
    pairs, frequencies = known_pairs(TRUTHS[40:], scores), np.nanmean(TRUTHS[:40], 0)
    for own, (truth, score), frequency in zip(result.labels.values(), pairs, frequencies, strict=True):
        assert own.count == len(truth)
        assert own.metrics["accuracy"] == pytest.approx(metrics.accuracy_score(truth, score >= 0.5))
        assert own.metrics["loss"] == pytest.approx(metrics.log_loss(truth, score, labels=[0, 1]))
        constant = np.full(len(truth), frequency)
        assert own.baseline["loss"] == pytest.approx(metrics.log_loss(truth, constant, labels=[0, 1]))
    for name, metric in (
        ("roc_auc", metrics.roc_auc_score),
        ("average_precision", metrics.average_precision_score),
    ):
        each = [metric(*pair) for pair in pairs[:2]]
        assert [own.metrics[name] for own in result.labels.values()] == pytest.approx(
            [*each, NAN], nan_ok=True
        )
        assert result.metrics[name] == pytest.approx(np.mean(each))
    assert result.metrics["f1"] == pytest.approx(
        np.mean([metrics.f1_score(t, s >= 0.5) for t, s in pairs[:2]])
    )
    assert result.metrics["loss"] == pytest.approx(
        metrics.log_loss(*map(np.concatenate, zip(*pairs, strict=True)))
    )
    assert result.baseline["average_precision"] == pytest.approx(np.mean([t.mean() for t, _ in pairs[:2]]))


def test_regression_metrics_for_each_target_and_their_mean():
    model = model_of("regression([a, b, c])", SPLITS)
    result = pyneuro.train(model, data_of(NUMBERS), epochs=5, lr=0.1)
    pairs = known_pairs(NUMBERS[40:], X[40:] @ model.weights["w"].detach().numpy().T)
    formulas = {
        "mae": metrics.mean_absolute_error,
        "rmse": metrics.root_mean_squared_error,
        "r2": metrics.r2_score,
    }
    for name, metric in formulas.items():
        each = [metric(*pair) for pair in pairs]
        assert [own.metrics[name] for own in result.labels.values()] == pytest.approx(each)
        assert result.metrics[name] == pytest.approx(np.mean(each))
    errors = np.abs(NUMBERS[40:] - np.nanmedian(NUMBERS[:40], 0))
    assert [own.baseline["mae"] for own in result.labels.values()] == pytest.approx(np.nanmean(errors, 0))
    squares = np.concatenate([(truth - score) ** 2 for truth, score in pairs])
    assert model.loss(model.ground(data_of(NUMBERS)).select(range(40, 80))).item() == pytest.approx(
        squares.mean()
    )


def test_a_label_that_is_never_known_or_an_atom_without_a_proof_spoils_nothing():
    labels = TRUTHS * [1, NAN, 1]
    data = data_of(labels) + Data.from_text("[1, missing, 1] :: y(99).")
    result = pyneuro.train(
        model_of(NAMED + ", [unproved(0.5)]", SPLITS), data, epochs=2, class_weights="balanced"
    )
    assert (result.count, result.labels["a"].count, result.labels["b"].count) == (41, 41, 0)
    assert all(map(math.isfinite, [*result.metrics.values(), *result.baseline.values()]))


def test_folds_share_out_a_rare_label():
    labels = np.stack([np.arange(80) % 2, np.arange(80) < 5, np.where(np.arange(80) < 60, NAN, 0)], 1)
    model = model_of()
    graph = model.ground(data_of(labels))
    for seed in range(3):
        folds = Splitter(model, graph, Settings(seed=seed)).folds(5)
        assert [labels[fold.test, 1].sum() for fold in folds] == [1] * 5
    result = pyneuro.cross_validate(model, graph, folds=2, epochs=1)
    each = [fold.labels["b"].metrics["roc_auc"] for fold in result.folds]
    assert (
        result.labels["b"].metrics["roc_auc"] == pytest.approx(np.mean(each))
        and result.labels["c"].count == 20
    )


def test_files_keep_the_labels_and_know_those_that_were_trained_on(tmp_path):
    model = model_of()
    model.ground(data_of(TRUTHS)).save(tmp_path / "graph")
    trained = pyneuro.train(model, Graph.load(tmp_path / "graph"), epochs=2)
    model.save(tmp_path / "w")
    loaded = model_of(more=FROM_TABLE)
    loaded.load(tmp_path / "w")
    table = Data.from_tables({"assays": frame_of(TRUTHS)}) + Data.from_columns("x", range(80), values=X)
    tested = pyneuro.evaluate(loaded, table)
    assert (tested.part, tested.count) == ("test", 16)
    assert (tested.metrics, tested.baseline) == (
        pytest.approx(trained.metrics),
        pytest.approx(trained.baseline),
    )
    with pytest.raises(WeightsError, match=r"trained as labels\(\[a,b,c\]\), but the model declares"):
        model_of("labels([b, a, c])").load(tmp_path / "w")


def test_answers_frames_and_explanations_name_the_labels():
    model, data = model_of(more=FEW_X), Data.from_columns("y", range(3), values=FEW)
    answers = model.predict(model.ground(data))
    logits = torch.tensor([1.0, 2.0]).double() @ model.weights["w"].T
    assert answers[0].value == pytest.approx(logits.sigmoid().tolist())
    assert answers.labels() == [[1, 0, None], [None, 1, 0]] and "[1, 0, missing]" in answers._repr_html_()
    frame = answers.to_frame(arguments=False)
    assert list(frame) == [
        "query",
        *(f"{kind}_{name}" for kind in ("score", "label") for name in "abc"),
        "proved",
    ]
    assert frame["score_b"][0] == answers[0].value[1] and frame["label_c"].isna().tolist() == [True, False]
    explained = model.why(None, "y(0)", component="b")
    assert (explained.measure, explained.result) == ("logit for b", pytest.approx(logits[1].item()))
    assert model.why(None, "y(0)").measure == f"logit for {'abc'[logits.argmax()]}"


def test_the_commands_and_sql_on_a_database_with_nulls(write, empty_folder):
    write(
        "m.pl",
        RULES.format(task=NAMED).replace("x(I).", "x(I), assay(I, _, _, _).")
        + FROM_TABLE
        + ":- source(x/1, assays, [id], [value([p, q])]).",
    )
    with sqlite3.connect("tox.sqlite") as connection:
        frame_of(TRUTHS).assign(p=X[:, 0], q=X[:, 1]).to_sql("assays", connection, index=False)

    def run(command, *options):
        return (
            CliRunner().invoke(main, [command, "m.pl", "tox.sqlite", *options], catch_exceptions=False).stdout
        )

    printed = run("train", "--epochs", "2")
    assert "Each label, with its baseline in parentheses:" in printed
    found = json.loads(run("test", "--weights", "m.safetensors", "--json"))
    assert list(found["labels"]) == list("abc") and found["labels"]["a"]["baseline"]["roc_auc"] == 0.5
    assert f"{found['labels']['a']['roc_auc']:.3f} (0.500)" in printed
    run("sql", "--weights", "m.safetensors", "--run")
    answers = run("query", "-q", "y(_)", "--weights", "m.safetensors", "--json").splitlines()
    rows = np.array(sorted(connection.execute("SELECT * FROM pyneuro_y")))
    connection.close()
    assert len(rows) == 80
    np.testing.assert_allclose(rows[:, 1:], [json.loads(line)["value"] for line in answers], atol=1e-5)


@pytest.mark.parametrize("body", ["x(I).", "x(I), assay(I, _, _, _)."])
def test_predict_scores_the_rows_whose_labels_are_all_missing(body):
    model = Model.from_text(RULES.format(task=NAMED).replace("x(I).", body) + FROM_TABLE)
    data = Data.from_tables({"assays": frame_of(FEW)}) + Data.from_columns("x", range(3), values=X[:3])
    frame = pyneuro.predict(model, data, untrained=True).to_frame()
    assert list(frame) == ["id", "score_a", "score_b", "score_c"]
    expected = model(model.ground(data, queries="y(1)"))[0].tolist()
    assert frame.to_numpy().tolist() == [pytest.approx([1, *expected])]


@pytest.mark.parametrize(
    ("task", "facts", "message"),
    [
        (NAMED, "[1, 0] :: y(0).", r"<data>:1: the value \[1,0\] of y\(0\) is not a list of 3 labels"),
        (NAMED, "1 :: y(0).", "is not a list of 3 labels"),
        (NAMED, "y(0).", "needs a value"),
        (NAMED, "[1, 2, 0] :: y(0).", "has 2 for the label b, which is not a binary label"),
        (NAMED, "[1, 0, nan] :: y(0).", "has nan for the label c.*Write missing for a gap"),
        (NAMED, "[1, 0, [1]] :: y(0).", "for the label c"),
        (NAMED, "[1, 1, 1] :: y(0).\n[1, 0, -1] :: y(2).", "<data>:2: y.2. has the label -1"),
        (NAMED, "[1, 0, missing] :: y(0). [1, 0, 1] :: y(0).", "has two values"),
        ("regression(3)", "[1, 1.0Inf, 0] :: y(0).", "for the label 1, which is not a finite number"),
        ("regression(3)", "[1, yes, 0] :: y(0).", "not a finite number"),
        ("regression", "[1, missing, 0] :: y(0).", r"declare the task regression\(3\)"),
    ],
)
def test_wrong_labels_are_refused(task, facts, message):
    with pytest.raises(DataError, match=message):
        model_of(task, FEW_X).ground(Data.from_text(facts))


def test_a_stray_cell_among_sparse_labels_is_the_one_that_is_named(write):
    table = write("assays.csv", "id,a,b,c\n0,,1,\n1,1,,\n2,?!,0,\n3,,,\n")
    with pytest.raises(DataError, match=r"of y\(2\) has \?! for the label a"):
        model_of(more=FROM_TABLE + FEW_X).ground(Data.load(table))


@pytest.mark.parametrize(
    ("task", "more", "message"),
    [
        ("labels([a, b])", "", r"needs y/1 to have the shape \[2\], but its rules give \[3\]"),
        ("labels(1000000000000)", "", "shape mismatch"),
        ("labels([a, b, a])", "", "must be distinct"),
        ("regression(0)", "", "or give their number"),
        (NAMED, FROM_TABLE + "y(I) <= B, assay(I, _, B, _).", "reads column 3 of assay/4, from which labels"),
    ],
)
def test_wrong_models_are_refused(task, more, message):
    with pytest.raises(ModelError, match=message):
        model_of(task, more)
