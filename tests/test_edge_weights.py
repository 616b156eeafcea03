"""Library models use the values on edges as PyG does, or refuse them."""

import math

import pytest
import torch
from library_support import NODES, affine, call, gru_weights, random_world
from torch_geometric import nn as pyg
from torch_geometric.data import Data as PyG

import pyneuro
from pyneuro import Data
from tests.user_support import run_sql, save, select, succeeds, values

TWINS = {
    "gcn(h, x, edge, 4, 3)": lambda w: (pyg.GCNConv(4, 3), {"lin.weight": w("w"), "bias": w("b")}),
    "sgc(h, x, edge, 4, 3, 2)": lambda w: (pyg.SGConv(4, 3, K=2), affine("lin.", w("w"), w("b"))),
    "appnp(h, x, edge, 3, 0.1)": lambda _: (pyg.APPNP(K=3, alpha=0.1), {}),
    "tag(h, x, edge, 4, 3, 2)": lambda w: (
        pyg.TAGConv(4, 3, K=2),
        {f"lins.{k}.weight": w(f"w({k})") for k in range(3)} | {"bias": w("b")},
    ),
    "gated_graph(h, x, edge, 4, 2)": lambda w: (
        pyg.GatedGraphConv(4, 2),
        gru_weights(w, 4, "rnn.") | {"weight": torch.stack([w(f"w({k})").T for k in range(2)])},
    ),
}
# Each is declared after the use.
EDGES = {
    "data": (":- input(edge/2, []).", "edge"),
    "learned": (":- input(raw/2, [1]).  edge(A, B) <= 1 * raw(A, B).", "raw"),
}


@pytest.mark.parametrize("kind", EDGES)
@pytest.mark.parametrize("use", TWINS)
def test_edge_weights_are_used_as_in_pyg(build, use, kind):
    world, (declaration, name) = random_world(0), EDGES[kind]
    weights = world.e[:, 0].abs()
    if kind == "data":  # node 1 has only a loop, and so the degree 0
        weights[(world.index[1] == 1) | (torch.arange(len(weights)) % 5 == 0)] = 0
    leaves = [weights.requires_grad_()] if kind == "learned" else []
    model = build(f":- activation(identity).  :- {use}.  :- input(x/1, [4]).  {declaration}")
    data = Data.from_columns("x", range(NODES), values=world.x.requires_grad_())
    data += Data.from_columns(name, *world.index, values=weights if leaves else weights.numpy())
    graph = model.ground(data, [f"h({node})" for node in range(NODES)])
    model.weights.fix(graph)
    expected = call(*TWINS[use](lambda name: model.weights[f"h_{name}"]), world.x, world.index, weights)
    found = [
        (each, torch.autograd.grad(each.sin().sum(), [world.x, *leaves, *model.parameters()]))
        for each in (model(graph), expected)
    ]
    torch.testing.assert_close(*found)
    facts = model.why(data, "h(3)").facts
    assert all(math.isfinite(each.influence) for each in facts)
    assert any(each.influence for each in facts if each.fact.startswith("x("))


def test_gcn_uses_edge_weights():
    index, weights = torch.tensor([[0, 1, 2, 0], [1, 2, 0, 2]]), torch.tensor([0.5, 0, 2, 1])
    graph, layer = PyG(torch.tensor([[1.0], [2], [3]]), index, edge_weight=weights), pyg.GCNConv(1, 1)
    model = pyneuro.Model.from_text(
        ":- input(x/1, [1]). :- input(edge_weight/2, []). :- gcn(h, x, edge_weight, 1, 1)."
    )
    layer.lin.weight.data.copy_(model.weights["h_w"])
    found = model(model.ground(Data.from_pyg(graph), "h(X)"))
    torch.testing.assert_close(found, layer(graph.x, index, weights).tanh())


@pytest.mark.usefixtures("empty_folder")
def test_in_sql_and_with_a_closure():
    save(
        "m.pl",
        """:- input(x/1, []).  :- source(x/1, nodes, [id], [value(x)]).
           :- input(road/3, []).  :- source(road/3, roads, [kind, a, b], [value(width)]).
           :- gcn(h, v, road(paved), 1, 1).  v(A) <= [x(A)].
           :- output(y/1, regression).  y(A) <= total(h(A)).  1 :: y(1).""",
    )
    run_sql(
        "s.sqlite",
        """CREATE TABLE nodes (id INT, x REAL); INSERT INTO nodes VALUES (1, 1), (2, -2), (3, 0.5);
           CREATE TABLE roads (kind TEXT, a INT, b INT, width REAL);
           INSERT INTO roads VALUES ('paved', 2, 1, 3), ('paved', 3, 3, 0),
                                    ('paved', 3, 2, 2), ('dirt', 1, 2, 9);""",
    )
    succeeds("train m.pl s.sqlite --epochs 1 --out w.safetensors")
    succeeds("sql m.pl s.sqlite --weights w.safetensors --run")
    model = pyneuro.Model("m.pl")
    model.load("w.safetensors")
    w, b = model.weights["h_w"].item(), model.weights["h_b"].item()
    expected = sorted(math.tanh(w * total + b) for total in (1 / 4 - 6 / 12**0.5, -2 / 3, 0))
    assert sorted(values(model, Data.load("s.sqlite"), "y(A)").values()) == pytest.approx(expected, abs=1e-6)
    found = select("s.sqlite", "SELECT value FROM pyneuro_y ORDER BY 1")
    assert [value for (value,) in found] == pytest.approx(expected, abs=1e-6)


VALUED = """
:- input(x/1, [2]).  :- input(mass/1, []).  :- input(edge/2, []).  :- input(arc/3, []).
:- input(bond/2, [3]).  :- input(node/1).  :- input(link/3).  :- input(near/2).
learned(A, B) <= sigmoid(dot(x(A), x(B))), near(A, B).
"""


@pytest.mark.parametrize(
    ("use", "key"),
    [
        *((f"{name}(h, x, edge, 2, 2)", "edge/2") for name in ("sage", "gin", "rnn", "gru", "lstm")),
        *(
            (f"{name}(h, x, edge, 2, 1, 2)", "edge/2")
            for name in ("gat", "gatv2", "scarselli", "transformer")
        ),
        ("attention(h, x, edge, 2, 1)", "edge/2"),
        ("deep_sets(h, x, edge, 2, 2, 2)", "edge/2"),
        ("pool_by(h, x, edge, sum)", "edge/2"),
        ("attention_pool_by(h, x, edge, 2)", "edge/2"),
        ("pool(h, x, mass, sum)", "mass/1"),
        ("attention_pool(h, x, mass, 2)", "mass/1"),
        ("rgcn(h, x, arc, 2, 2)", "arc/3"),
        ("scarselli_positional(h, x, arc, 2, 2, 2)", "arc/3"),
        ("interaction_network(h, x, x, arc, 2, 2, 2, 2)", "arc/3"),
        ("graph_network(e, v, u, x, x, 1, node, arc, 2, 2, 1, 2, sum)", "arc/3"),
        ("graph_network(e, v, u, x, x, 1, mass, link, 2, 2, 1, 2, sum)", "mass/1"),
        ("encode_process_decode(e, v, u, x, x, 1, node, arc, 2, 2, 1, 2, 1, 1, sum)", "arc/3"),
        ("sage(h, x, bond, 2, 2)", "bond/2"),
        ("sage(h, x, learned, 2, 2)", "learned/2"),
        ("sgc(h, x, bond, 2, 2, 1)", r"bond/2 has the shape \[3\]"),
    ],
)
def test_values_that_would_be_ignored_are_refused(build, use, key):
    with pytest.raises(pyneuro.ModelError, match=rf"<model>:2: {use.partition('(')[0]} .*{key}.* plain\(A"):
        build(f":- {use}.{VALUED}")


@pytest.mark.parametrize(
    "plain",
    ["plain(A, B) :- edge(A, B).", "plain(A, B) <= {edge(A, B)}, A \\== c.  plain(A, B) <= near(A, B)."],
)
def test_the_remedy_leaves_the_values_out(build, ask, plain):
    uses = ":- gcn(g, x, plain, 2, 2).  :- sage(h, g, plain, 2, 2).  :- pool(p, mass, mass, sum)."
    facts = "[1, 2] :: x(a).  [3, 1] :: x(b).  5 :: edge(a, b).  near(a, b)."
    assert ask(f"{VALUED}{uses} {plain} {facts}", "h(_)") == ask(
        f"{VALUED}{uses} plain(a, b). {facts}", "h(_)"
    )


def test_branches_that_do_not_close_are_refused(build):
    with pytest.raises(pyneuro.ModelError, match=":- else and :- endif"):
        build(":- template(t(h, e)). :- if_weighted(e/2). h <= 1. :- end_template. :- t(a, b).")


def test_the_expansion_of_a_weighted_use_is_the_same_model(build):
    model = build(f":- sgc(h, x, edge, 2, 2, 1).  :- pool(p, h, x, sum).{VALUED}")
    assert pyneuro.Model.from_text(model.source.expanded()).program.fingerprint == model.program.fingerprint
