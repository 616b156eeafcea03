"""The library's graph layers and pooling against PyG, and Scarselli's network against unrolling."""

import pytest
import torch
from library_support import (
    INPUTS,
    NODES,
    affine,
    both_ways,
    call,
    compare,
    gru_weights,
    perceptron,
    perceptron_weights,
)
from torch_geometric import nn as pyg

GROUPS = torch.arange(NODES) % 3
PART_OF = "part_of(N, G) :- raw(N), G is N mod 3.\n"
EACH_GROUP = ["h(0)", "h(1)", "h(2)"]


def gcn(w, g):
    return call(pyg.GCNConv(4, 3), {"lin.weight": w("w"), "bias": w("b")}, g.x, g.index)


def sage(w, g):
    return call(pyg.SAGEConv(4, 3), affine("lin_l.", w("w"), w("b")) | {"lin_r.weight": w("u")}, g.x, g.index)


def gin(w, g):
    return call(pyg.GINConv(perceptron(4, 3, 3)), perceptron_weights(w, "nn."), g.x, g.index)


def gine(w, g):
    parameters = perceptron_weights(w, "nn.") | affine("lin.", w("u"), w("d"))
    return call(pyg.GINEConv(perceptron(4, 3, 3), edge_dim=2), parameters, g.x, g.index, g.e)


def gat_weights(w):
    return {"lin.weight": w("w"), "att_src": w("s"), "att_dst": w("t"), "bias": w("b")}


def gat(w, g):
    return call(pyg.GATConv(4, 3, heads=len(w("s"))), gat_weights(w), g.x, g.index)


def gatv2(w, g):
    parameters = affine("lin_l.", w("w"), w("c")) | affine("lin_r.", w("u"), w("d"))
    parameters |= {"att": w("a"), "bias": w("b")}
    return call(pyg.GATv2Conv(4, 3, heads=len(w("a"))), parameters, g.x, g.index)


def edge_gat(w, g):
    layer = pyg.GATConv(4, 3, heads=2, edge_dim=2, add_self_loops=False, residual=True)
    parameters = gat_weights(w) | {"lin_edge.weight": w("v"), "att_edge": w("r"), "res.weight": w("u")}
    return call(layer, parameters, g.x, g.index, g.e)


def rgcn(w, g):
    parameters = {"weight": torch.stack([w(f"w({r})").T for r in range(3)]), "root": w("u").T, "bias": w("b")}
    layer = pyg.RGCNConv(4, 3, 3)
    torch.set_default_dtype(torch.float64)  # it starts its sum from zeros of the default type
    try:
        return call(layer, parameters, g.x, g.index, g.kind)
    finally:
        torch.set_default_dtype(torch.float32)


def sgc(w, g):
    return call(pyg.SGConv(4, 3, K=2), affine("lin.", w("w"), w("b")), g.x, g.index)


def appnp(_, g):
    return pyg.APPNP(K=3, alpha=0.1)(g.x, g.index)


def tag(w, g):
    parameters = {f"lins.{k}.weight": w(f"w({k})") for k in range(4)} | {"bias": w("b")}
    return call(pyg.TAGConv(4, 3, K=3), parameters, g.x, g.index)


def gated_graph(w, g):
    parameters = gru_weights(w, 4, "rnn.") | {"weight": torch.stack([w(f"w({k})").T for k in range(3)])}
    return call(pyg.GatedGraphConv(4, 3), parameters, g.x, g.index)


def bounded(matrix):
    return matrix * (0.9 / torch.linalg.matrix_norm(matrix, 2)).clamp(max=1)


def settled(w, g, messages):
    state = g.x.new_zeros(NODES, 5)
    for _ in range(120):
        heard = pyg.MeanAggregation()(messages(state[g.index[0]]), g.index[1], dim_size=NODES)
        state = torch.tanh(g.x @ w("u").T + w("d") + heard)
    return call(perceptron(9, 5, 3), perceptron_weights(w), torch.cat([state, g.x], 1))


def scarselli(w, g):
    labels = g.x[g.index[0]] @ w("sender").T + g.x[g.index[1]] @ w("receiver").T
    recur = bounded(w("recur"))
    return settled(w, g, lambda states: torch.tanh(states @ recur.T + labels))


def scarselli_positional(w, g):
    recur = torch.stack([bounded(w(f"recur({p})")) for p in range(3)])[g.kind]
    sender = torch.stack([w(f"sender({p})") for p in range(3)])[g.kind]
    return settled(
        w, g, lambda states: (recur @ states[..., None] + sender @ g.x[g.index[0], :, None])[..., 0]
    )


LAYERS = {
    "gcn(h, {X}, edge, 4, 3)": gcn,
    "sage(h, {X}, edge, 4, 3)": sage,
    "gin(h, {X}, edge, 4, 3)": gin,
    "gine(h, {X}, {BOND}, 4, 2, 3)": gine,
    "gat(h, {X}, edge, 4, 1, 3)": gat,
    "gat(h, {X}, edge, 4, 2, 3)": gat,
    "gatv2(h, {X}, edge, 4, 1, 3)": gatv2,
    "gatv2(h, {X}, edge, 4, 2, 3)": gatv2,
    "edge_gat(h, {X}, {BOND}, 4, 2, 2, 3)": edge_gat,
    "rgcn(h, {X}, typed, 4, 3)": rgcn,
    "sgc(h, {X}, edge, 4, 3, 2)": sgc,
    "appnp(h, {X}, edge, 3, 0.1)": appnp,
    "tag(h, {X}, edge, 4, 3, 3)": tag,
    "gated_graph(h, {X}, edge, 4, 3)": gated_graph,
    "scarselli(h, {X}, edge, 4, 5, 3)": scarselli,
    "scarselli_positional(h, {X}, typed, 4, 5, 3)": scarselli_positional,
}


@both_ways
@pytest.mark.parametrize("use", LAYERS)
def test_layer(build, use, stacked):
    compare(build, stacked, f":- {use}.", LAYERS[use])


@pytest.mark.parametrize("use", LAYERS)
def test_a_graph_without_edges(build, ask, use):
    model = build(INPUTS + f":- {use}.".format(X="raw", BOND="bond"))
    [value] = ask(model, "h(_)", data="[1, -2, 3, 4] :: raw(a).").values()
    assert torch.tensor(value).isfinite().all()


@both_ways
@pytest.mark.parametrize("how", ["sum", "mean", "max"])
def test_pooling(build, how, stacked):
    pool = {"sum": pyg.global_add_pool, "mean": pyg.global_mean_pool, "max": pyg.global_max_pool}[how]
    compare(build, stacked, f":- pool(h, {{X}}, raw, {how}).", lambda _, g: pool(g.x, None), ["h"], "h")
    by_group = PART_OF + f":- pool_by(h, {{X}}, part_of, {how})."
    compare(build, stacked, by_group, lambda _, g: pool(g.x, GROUPS), EACH_GROUP)


@both_ways
def test_attention_pooling(build, stacked):
    def twin(groups):
        layer = pyg.AttentionalAggregation(torch.nn.Linear(4, 1, bias=False))
        return lambda w, g: call(layer, {"gate_nn.weight": w("a")}, g.x, groups)

    compare(build, stacked, ":- attention_pool(h, {X}, raw, 4).", twin(GROUPS * 0), ["h"], "h")
    compare(build, stacked, PART_OF + ":- attention_pool_by(h, {X}, part_of, 4).", twin(GROUPS), EACH_GROUP)


@both_ways
def test_deep_sets(build, stacked):
    def twin(w, g):
        layer = pyg.DeepSetsAggregation(perceptron(4, 5, 5), perceptron(5, 5, 3))
        parameters = perceptron_weights(w, "local_nn.", "each_") | perceptron_weights(w, "global_nn.")
        return call(layer, parameters, g.x, GROUPS)

    compare(build, stacked, PART_OF + ":- deep_sets(h, {X}, part_of, 4, 5, 3).", twin, EACH_GROUP)


@both_ways
def test_layers_stack_into_a_graph_output(build, stacked):
    def twin(w, g):
        for layer in (gat, gcn):
            g.x = layer(lambda name, own=layer.__name__: w(f"{own}_{name}"), g)
            g.x = torch.cat([g.x, g.x[:, :1]], 1)
        return scarselli(lambda name: w(f"last_{name}"), g).mean(0, keepdim=True)

    rules = """:- gat(h_gat, {X}, edge, 4, 1, 3).  one(N) <= concat(h_gat(N), at(h_gat(N), 0)).
               :- gcn(h_gcn, one, edge, 4, 3).  two(N) <= concat(h_gcn(N), at(h_gcn(N), 0)).
               :- scarselli(h_last, two, edge, 4, 5, 3).  :- pool(h, h_last, h_last, mean)."""
    compare(build, stacked, rules, twin, ["h"], "h")
