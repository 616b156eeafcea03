"""Graphs from PyG, networkx and dicts."""

import re
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest
import torch

from pyneuro import Data, DataError

nx = pytest.importorskip("networkx")
pyg = pytest.importorskip("torch_geometric.data")

ENTERING = """:- input(node/1).  :- input(arc/3).  :- input(edge_attr/1, []).  :- input(x/1, []).
              h(N) <= sum(edge_attr(E) * x(S) for arc(E, S, N)), node(N)."""


def facts(data, key):
    """Each fact as its world if it has one, its arguments, and its value if it has one."""
    return [
        (
            *([data.examples[each.worlds[row]]] if data.examples else []),
            *(column.tolist()[row] for column in each.columns),
            *([] if each.values is None else [each.values.tolist()[row]]),
        )
        for each in data.relations
        if each.key == key
        for row in range(len(each))
    ]


def values(model, data, goal="h(_)"):
    return model(model.ground(data, queries=goal)).tolist()


def chain(count, **more):
    edges = torch.stack([torch.arange(count - 1), torch.arange(1, count)])
    return pyg.Data(x=torch.arange(1.0, count + 1).view(-1, 1), edge_index=edges, **more)


def test_a_multigraph_is_the_same_from_each_source(build):
    senders, receivers, weights, x = [0, 0, 1, 1], [1, 1, 1, 0], [1.0, 2.0, 4.0, 8.0], [1.0, 10.0, 100.0]
    network = nx.MultiDiGraph()
    network.add_nodes_from((node, {"x": value}) for node, value in enumerate(x))
    network.add_weighted_edges_from(zip(senders, receivers, weights, strict=True), "attr")
    sources = {
        Data.from_pyg: pyg.Data(torch.tensor(x), torch.tensor([senders, receivers]), torch.tensor(weights)),
        Data.from_networkx: network,
        Data.from_graph_dicts: {"nodes": x, "edges": weights, "senders": senders, "receivers": receivers},
    }
    for read, graph in sources.items():
        data = read(graph)
        with pytest.raises(DataError, match=r"the same fact, edge\(0,1\)"):
            values(build(":- input(edge/2).  h(N) <= sum(1), edge(_, N)."), data)
        assert values(build(ENTERING), data) == [80, 43, 0]
        with pytest.raises(DataError, match=r"edge_attr\(0,1\) has two values"):
            values(build(":- input(edge_attr/2, []).  h(N) <= edge_attr(_, N)."), data)


@pytest.mark.parametrize("collect", [list, iter, pyg.Batch.from_data_list])
def test_many_graphs_are_worlds(collect):
    data = Data.from_pyg(collect([chain(n, y=torch.tensor([n % 2]), name=f"g{n}") for n in (1, 3, 2)]))
    assert facts(data, "y/0") == [("0", 1), ("1", 1), ("2", 0)]  # though the first has one node
    assert facts(data, "name/0") == [("0", "g1"), ("1", "g3"), ("2", "g2")]
    assert facts(data, "edge/2") == [("1", 0, 1), ("1", 1, 2), ("2", 0, 1)]
    assert facts(data, "x/1")[-2:] == [("2", 0, [1.0]), ("2", 1, [2.0])]


def test_a_data_set_trains_on_its_labels(build):
    from torch_geometric.datasets import KarateClub

    model = build(
        ":- input(x/1, [34]).  :- input(edge/2).  :- output(y/1, classes([0,1,2,3])).  :- splits(split/2)."
        " :- gcn(y, x, edge, 34, 4)."
    )
    graph = model.ground(Data.from_pyg(KarateClub()))
    assert graph.queries == ["y(0)", "y(4)", "y(8)", "y(24)"] and graph.parts == ["train"] * 4
    assert graph.labels["y/1"].tolist() == KarateClub()[0].y[[0, 4, 8, 24]].tolist()


def test_masks_become_splits(build):
    parts = torch.tensor([[0, 2], [1, 1], [2, 3], [3, 0]])
    masks = {f"{name}_mask": parts == k for k, name in enumerate(("train", "val", "test"))}
    graph = chain(4, y=torch.tensor([1, 0, 1, 0]), **masks)
    model = build(":- input(x/1, []).  :- output(y/1, binary).  :- splits(split/2).  y(N) <= x(N).")
    grounded = model.ground(data := Data.from_pyg(graph, split=1))
    assert dict(zip(grounded.queries, grounded.parts, strict=True)) == {
        "y(0)": "test",
        "y(1)": "valid",
        "y(3)": "train",
    }
    assert "y/2" not in data.counts()
    with pytest.raises(DataError, match="holds 2 splits"):
        Data.from_pyg(graph)


def test_types_are_arguments_and_pairs_have_labels():
    pairs = {"edge_label_index": torch.tensor([[2], [0]]), "edge_label": torch.tensor([1.0])}
    data = Data.from_pyg(chain(3, z=torch.tensor([6, 1, 6]), edge_type=torch.tensor([4, 5]), **pairs))
    assert facts(data, "z/2") == [(0, 6), (1, 1), (2, 6)]
    assert facts(data, "edge_type/3") == [(0, 1, 4), (1, 2, 5)]
    assert facts(data, "edge_label/2") == [(2, 0, 1.0)] and facts(data, "edge/2") == [(0, 1), (1, 2)]


def test_hetero_data_names_facts_by_type(build):
    graph = pyg.HeteroData(year=2020)
    graph["author"].num_nodes = 3
    graph["paper"].update({"x": torch.tensor([1.0, 2.0]), "y": torch.tensor([0, 1])})
    graph["paper"].train_mask = torch.tensor([False, True])
    graph["author", "writes", "paper"].edge_index = torch.tensor([[2, 2], [0, 1]])
    graph["author", "writes", "paper"].share = torch.tensor([0.5, 4.0])
    data = Data.from_pyg(graph)
    assert facts(data, "year/0") == [(2020,)] and facts(data, "paper_y/1") == [(1, 1)]
    assert data.counts()["split/2"] == 1
    model = build(
        """:- input(author/1).  :- input(paper_x/1, []).  :- input(author_writes_paper_share/2, []).
           h(A) <= sum(author_writes_paper_share(A, P) * paper_x(P) for true), author(A)."""
    )
    assert values(model, data) == [0, 0, 8.5]
    assert values(model, Data.from_pyg(pyg.Batch.from_data_list([graph, graph]))) == [0, 0, 8.5] * 2


def test_features_are_constants_unless_they_need_a_gradient(build):
    model, graphs = build(ENTERING), [chain(n, edge_attr=torch.ones(n - 1)) for n in (2, 3)]
    with pytest.raises(DataError, match="were a tensor"):
        model(model.ground(Data.from_pyg(graphs), queries="h(_)"), {"x": torch.ones(5)})
    replaceable = model.ground(Data.from_pyg(graphs, tensors="x"), queries="h(_)")
    assert model(replaceable, {"x": torch.arange(5.0) + 3}).tolist() == [0, 3, 0, 5, 6]

    x = graphs[1].x.requires_grad_()
    graph = model.ground(Data.from_pyg(graphs), queries="h(_)")
    with torch.no_grad():
        x *= 2  # as an optimiser would
    assert model(graph).tolist() == [0, 1, 0, 2, 4]
    model(graph).sum().backward()
    assert x.grad.flatten().tolist() == [1, 1, 0]


def test_networkx_keeps_names_and_gives_both_directions():
    graph = nx.Graph([("a", "b", {"weight": 2}), ("b", "b", {"weight": 0.5}), ("b", 7)], y="cat", raw={})
    graph.add_node("alone", colour="red", weight=[1, 2])
    data = Data.from_networkx(graph, skip="raw")
    assert facts(data, "node/1") == [("a",), ("b",), (7,), ("alone",)]
    assert facts(data, "edge/2") == [("a", "b"), ("b", "b"), ("b", 7), ("b", "a"), (7, "b")]
    assert facts(data, "edge_weight/2") == [("a", "b", 2), ("b", "b", 0.5), ("b", "a", 2)]
    assert facts(data, "edge_weight/1") == [(0, 2), (1, 0.5), (3, 2)]
    assert facts(data, "colour/2") == [("alone", "red")] and facts(data, "weight/1") == [("alone", [1, 2])]
    assert facts(data, "y/0") == [("cat",)]


def test_an_empty_graph_is_still_a_world():
    data = Data.from_networkx([nx.path_graph(2), nx.Graph(), nx.empty_graph(1)], examples=["a", "B", 3])
    assert data.examples == ["a", "'B'", "3"]
    assert facts(data, "node/1") == [("a", 0), ("a", 1), ("3", 0)]


def test_a_batch_of_dicts_is_its_graphs():
    graphs = [
        {"nodes": [[1.0], [2.0]], "edges": None, "senders": [1], "receivers": [0], "globals": [5.0, 6.0]},
        {"nodes": [[3.0], [4.0]], "edges": None, "senders": [0], "receivers": [1], "globals": [7.0, 8.0]},
    ]
    batch = namedtuple("GraphsTuple", "nodes edges senders receivers globals n_node n_edge")(
        np.arange(1.0, 5).reshape(4, 1), None, [1, 2], [0, 3], [[5.0, 6.0], [7.0, 8.0]], [2, 2], [1, 1]
    )
    for data in map(Data.from_graph_dicts, (graphs, batch)):
        assert facts(data, "arc/3") == [("0", 0, 1, 0), ("1", 0, 0, 1)]
        assert facts(data, "u/0") == [("0", [5, 6]), ("1", [7, 8])]
        assert facts(data, "x/1")[2] == ("1", 0, [3])
    assert Data.from_graph_dicts({"n_node": 2}).counts()["node/1"] == 2


def test_the_manual_runs():
    page = (Path(__file__).parent.parent / "docs" / "graphs.md").read_text(encoding="utf-8")
    blocks = re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)
    assert blocks
    exec("".join(blocks), {})


def changed_batch():
    batch = pyg.Batch.from_data_list([chain(2), chain(3)])
    batch.late = torch.ones(5)
    return batch


ON = torch.tensor([True, False])


@pytest.mark.parametrize(
    ("read", "cause"),
    [
        (lambda: Data.from_pyg(nx.path_graph(2)), "from_pyg takes .* not Graph"),
        (lambda: Data.from_pyg(torch.ones(2)), "from_pyg takes .* not Tensor"),
        (lambda: Data.from_pyg(pyg.Data(torch.ones(1, 1), torch.tensor([[0], [1]]))), "names the node 1"),
        (lambda: Data.from_pyg(pyg.Data(torch.ones(1, 1), torch.zeros(3, 2))), r"not \[2, edges\]"),
        (lambda: Data.from_pyg(chain(3, edge_attr=torch.ones(3))), "edge_attr needs a row for each edge"),
        (lambda: Data.from_pyg(chain(2, adj_t=torch.eye(2).to_sparse())), "adj_t is a sparse tensor"),
        (lambda: Data.from_pyg([chain(2, w=torch.ones(n)) for n in (4, 5)]), r"w differ in shape, \[4\]"),
        (lambda: Data.from_pyg(chain(2, y=ON, train_mask=ON, test_mask=ON)), "node 0 is in two of the masks"),
        (lambda: Data.from_pyg(changed_batch()), "late was set after batching"),
        (lambda: Data.from_pyg(chain(2), tensors="pos"), "tensors names pos, but its attributes are: x"),
        (lambda: Data.from_pyg([chain(2), chain(2)], examples=["a", "a"]), "2 distinct names"),
        (lambda: Data.from_pyg(chain(2, node=torch.ones(2))), "would be node/1"),
        (lambda: Data.from_networkx(chain(2)), "from_networkx takes"),
        (lambda: Data.from_networkx(nx.grid_2d_graph(2, 2)), "convert_node_labels_to_integers"),
        (lambda: Data.from_networkx(nx.Graph([(0, 1, {"a": 1}), (1, 2, {"a": "b"})])), "edge_a mixes"),
        (lambda: Data.from_networkx(nx.Graph([(0, 1, {"a": {}})])), "edge_a is not text"),
        (lambda: Data.from_graph_dicts([3]), "not int"),
        (lambda: Data.from_graph_dicts({"senders": [0], "receivers": [0]}), "n_node"),
        (lambda: Data.from_graph_dicts({"n_node": 2, "senders": [0]}), "differ in length"),
        (lambda: Data.from_graph_dicts({"n_node": 2, "edges": [1.0]}), "needs 0 rows"),
        (lambda: Data.from_graph_dicts({"n_node": 2, "senders": [0.5], "receivers": [0]}), "whole number"),
        (
            lambda: Data.from_graph_dicts(
                {"n_node": [1, 1], "n_edge": [1, 0], "senders": [0], "receivers": [1]}
            ),
            "in graph 0, receivers names the node 1",
        ),
    ],
)
def test_mistakes_are_named(read, cause):
    with pytest.raises(DataError, match=cause):
        read()
