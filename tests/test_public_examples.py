"""The examples of docs/examples.md, each at a tiny size."""

import random
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner

import pyneuro
from pyneuro import datasets

EXAMPLES = Path(__file__).parent.parent / "examples"
needs_data = pytest.mark.usefixtures("data_folder")


@pytest.fixture
def script(monkeypatch):
    """`script(example)` gives the names that its run.py defines."""

    def load(example, file="run.py"):
        monkeypatch.syspath_prepend(EXAMPLES / example)
        return runpy.run_path(str(EXAMPLES / example / file))

    return load


@pytest.fixture
def run(script, tmp_path, monkeypatch):
    """`run(example, options)` gives what the command prints."""
    monkeypatch.chdir(tmp_path)

    def invoke(example, options, file="run.py"):
        result = CliRunner().invoke(script(example, file)["main"], options, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        for plot in re.findall(r"Wrote (\S+)", result.stdout):
            assert Path(plot).read_bytes().startswith(b"\x89PNG")
        return result.stdout

    return invoke


def accuracy(printed):
    return float(re.search(r"Accuracy .*: (\S+)", printed)[1])


@pytest.mark.parametrize(("name", "numbers"), [("tied", 7), ("mirrored", 5), ("untied", 9)])
def test_only_the_tied_networks_are_symmetric(name, numbers):
    model = pyneuro.Model(EXAMPLES / "xor" / f"{name}.pl")
    graph = model.ground(pyneuro.Data.from_columns("run", range(12)))
    # The script takes each four queries for one run.
    assert graph.queries == [f"xor({run},{a},{b})" for run in range(12) for a in (0, 1) for b in (0, 1)]
    one, other = model(graph)[1:3]
    assert sum(parameter.numel() for parameter in model.parameters()) == 12 * numbers
    assert torch.isclose(one, other) == (name != "untied")


def test_xor(run):
    learnt = re.findall(r"(\d+) of 10 seeds", run("xor", "--seeds 10 --steps 150"))
    assert len(learnt) == 3 and "0" not in learnt


@needs_data
def test_cora(run):
    assert accuracy(run("cora", "--seeds 1 --epochs 30")) > 0.6  # the majority is 0.32


@needs_data
def test_nci1(run, monkeypatch):
    whole, count = datasets.arrays("NCI1"), 160
    # Active and inactive compounds lie in runs, so take some from all over.
    kept = whole.graph % 25 == 0
    edges = (kept.cumsum() - 1)[whole.edges[:, kept[whole.edges[0]]]]
    few = datasets.Graphs(whole.x[kept], edges, whole.y[::25], whole.graph[kept] // 25)
    order = np.random.default_rng(0).permutation(count)
    monkeypatch.setattr(datasets, "load", lambda _: few.facts())
    # It is measured on compounds that it has seen, as so few teach nothing about others.
    monkeypatch.setattr(datasets, "folds", lambda _: [datasets.Fold(order[:128], order[128:], order[:128])])
    assert accuracy(run("nci1", "--folds 1 --epochs 20")) > 0.7


@needs_data
def test_scarselli(run):
    printed = run("scarselli", "--epochs 3")
    assert sum(map(int, re.findall(r"on (\d+) molecules", printed))) == 188
    assert accuracy(printed) > 0.6


def test_twins_differ_in_their_label_only(script):
    import networkx as nx

    for task, make in script("beyond_message_passing", "twins.py")["TASKS"].items():
        for seed in range(5):
            twins = make(random.Random(seed))
            if task == "all-red team":
                assert [any(each.red >= {*team} for team in each.teams) for each in twins] == [False, True]
                pairs = [{(a, b) for t in each.teams for a in t for b in t if a != b} for each in twins]
                assert pairs[0] == pairs[1] == set(twins[0].graph.to_directed().edges)
            else:
                size = 3 if task == "triangle" else 5
                assert [size in map(len, nx.simple_cycles(each.graph)) for each in twins] == [False, True]
                assert [sorted(dict(each.graph.degree).values()) for each in twins] == [[3] * 12] * 2


def test_rules_separate_what_gin_cannot(run):
    printed = run("beyond_message_passing", "--pairs 12 --epochs 60")
    rows = re.findall(r"^(.+?) +(\w+) +([\d.]+) +([\d.]+)$", printed, re.M)
    found = {(task, model): (float(right), float(gap)) for task, model, right, gap in rows}
    for task, model in [("triangle", "rings"), ("ring of 5", "rings"), ("all-red team", "hyperedges")]:
        assert found[task, "gin"] == (0.5, 0)
        assert found[task, model][0] > 0.8
    assert found["all-red team", "rings"] == (0.5, 0)


@needs_data
def test_mnist_is_the_published_test_part():
    mnist = datasets.images("mnist")
    assert (mnist.x.shape, mnist.x.dtype, mnist.x.min(), mnist.x.max()) == ((10000, 1, 28, 28), "f4", 0, 1)
    assert np.bincount(mnist.y).tolist() == [980, 1135, 1032, 1010, 982, 892, 958, 1028, 974, 1009]
    assert datasets.load("mnist").counts() == {"image/1": 10000, "y/1": 10000}


def test_images_and_graphs_are_not_mistaken_for_each_other():
    with pytest.raises(pyneuro.DataError, match=r"use images\('mnist'\)"):
        datasets.arrays("mnist")
    with pytest.raises(pyneuro.DataError, match="not made of images"):
        datasets.images("cora")


def test_addition_is_the_convolution_of_two_readings(script):
    cnn = script("mnist_addition")["lenet"]()
    model = pyneuro.Model(EXAMPLES / "mnist_addition" / "addition.pl", networks={"cnn": cnn}).eval()
    images = 50 * torch.randn(2, 1, 28, 28, generator=torch.Generator().manual_seed(0))
    data = pyneuro.Data.from_columns("image", [0, 1], values=images.numpy())
    found = model(model.ground(data, queries=["addition(0, 1, Sum)"])).detach()
    assert found.numpy() == pytest.approx(np.convolve(*cnn(images).softmax(1).detach().numpy()), abs=1e-6)


@needs_data
def test_mnist_addition(run):
    assert accuracy(run("mnist_addition", "--pairs 1000 --epochs 4")) > 0.5  # chance is 0.1


@needs_data
def test_addition_with_carries_has_the_probabilities_of_addition_by_numbers(script):
    example, mnist = script("probabilities", "addition.py"), datasets.images("mnist")
    data, cnn = example["sums"](mnist, np.arange(24).reshape(6, 2, 2)), example["lenet"]()
    models = [
        pyneuro.Model(EXAMPLES / "probabilities" / name, networks={"cnn": cnn})
        for name in ("addition.pl", "carries.pl")
    ]
    torch.testing.assert_close(*(model(model.ground(data)).log() for model in models))
    assert example["accuracy"]("carries.pl", digits=1, count=2000, epochs=8, seed=0) > 0.5  # chance is 0.1


def test_roads_are_learnt_from_journeys(run):
    assert accuracy(run("probabilities", "--regions 60 --epochs 60", "paths.py")) > 0.75


def test_smokers_probabilities_are_learnt_from_partly_observed_worlds(script):
    example = script("probabilities", "smokers.py")
    assert example["learnt"](400, seed=0) == pytest.approx(example["TRUTH"], abs=0.1)
