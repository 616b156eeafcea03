"""The benchmark compares like with like: each rule model equals its twin in PyTorch Geometric."""

from dataclasses import replace

import numpy as np
import pytest
import torch

pytest.importorskip("torch_geometric")

from benchmarks import report, speed
from benchmarks.feeds import Feed, layouts
from benchmarks.inputs import random_graph
from benchmarks.measure import Row
from benchmarks.rules import rule_model
from benchmarks.twins import Twin
from pyneuro.datasets import Graphs
from pyneuro.datasets.graphs import distinct_edges

pytestmark = pytest.mark.filterwarnings("ignore:Sparse (CSR tensor support|invariant checks)")


def small_graphs():
    """Directed, with repeating features and some lone nodes."""
    random = np.random.default_rng(0)
    sources = random.integers(60, size=70)
    targets = sources // 5 * 5 + (sources + random.integers(1, 5, size=70)) % 5
    x = np.eye(2)[random.integers(2, size=60)]
    return Graphs(x, distinct_edges(sources, targets, 60), random.integers(2, size=12), np.arange(60) // 5)


def dense_graph():
    graphs = random_graph(60, degree=2)
    return replace(graphs, x=graphs.x.astype(np.float64))


def one_graph():
    graphs = dense_graph()
    return replace(graphs, x=np.where(graphs.x > 1.5, graphs.x, 0))


@pytest.mark.parametrize(
    ("kind", "make", "width"),
    [
        *((kind, small_graphs, 6) for kind in ("gcn", "sage", "gin")),
        ("gcn", one_graph, 6),
        ("sage", dense_graph, 6),
        ("gat", one_graph, 64),
    ],
)
def test_rules_equal_their_twin_in_outputs_and_gradients(kind, make, width):
    graphs = make()
    model = rule_model(kind, graphs, width)
    graph = model.ground(graphs.facts())
    torch.manual_seed(0)
    for parameter in model.parameters():  # biases start at zero, where a misplaced one would not show
        parameter.data.normal_(0.05, 0.3)
    twin = Twin(kind, graphs, width, model).double()
    model.double()
    assert len(twin.named) == len(list(twin.parameters()))
    for rows in (np.arange(len(graph)), np.array([7, 2, 3])):
        ours = graph.select(rows)
        model.zero_grad()
        model.loss(ours).backward()
        for layout in layouts(graphs):
            batch = Feed(kind, graphs, layout).select(rows)
            torch.testing.assert_close(model(ours), twin(batch).softmax(1))
            twin.zero_grad()
            twin.loss(batch).backward()
            for name, parameter in twin.named.items():
                torch.testing.assert_close(model.weights[name].grad.view_as(parameter), parameter.grad)
            assert all(layer_has_gradient(layer) for layer in twin.layers)


def layer_has_gradient(layer):
    return any(parameter.grad.any() for parameter in layer.parameters())


def test_cells_are_chosen_by_whole_segments():
    jobs = speed.chosen(["nci1/gin/64", "startup"], ["*/prebuilt"])
    cells = [cell for job in jobs for cell in job.cells()]
    assert cells == ["NCI1/gin/64/full", "NCI1/gin/64/reshuffled", "startup"]


def test_a_later_run_replaces_the_cells_that_it_shares(tmp_path):
    report.save(tmp_path / "a.json", [Row("kept", "s", 1.5), Row("again", "s", 2.5)], "here")
    report.save(tmp_path / "b.json", [Row("again", "s", 3.5)], "here")
    report.draw([tmp_path / "a.json", tmp_path / "b.json"], tmp_path)
    table = (tmp_path / "results.md").read_text()
    assert "1.5 s" in table and "3.5 s" in table and "2.5 s" not in table
