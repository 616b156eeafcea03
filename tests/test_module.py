"""`Model` behaves as any torch module, and its weights can be stored."""

import copy
import gc
import json
import pickle
import threading

import pytest
import safetensors.torch
import torch

import pyneuro

RULES = """
:- input(kind/2).  :- input(edge/2).  :- output(y/1, classes([p, q])).
:- weight(e(_), [3]).  :- weight(m, [3,3]).  :- weight(out, [2,3]).  :- weight('a.b', []).
h(X) <= e(K), kind(X, K).
y(X) <= out * dropout(m * h(Y), 0.5), 'a.b', edge(X, Y).
"""
FACTS = """
kind(a, c).  kind(b, o).  kind(d, n).  edge(a, b).  edge(b, a).  edge(b, d).  edge(d, a).
p :: y(a).  q :: y(b).  q :: y(d).
"""


@pytest.fixture
def grounded():
    model = pyneuro.Model.from_text(RULES).eval()
    return model, model.ground(pyneuro.Data.from_text(FACTS))


def test_parameters_have_the_files_names(grounded):
    model, _ = grounded
    shapes = {name: tuple(parameter.shape) for name, parameter in model.named_parameters()}
    assert shapes == {
        "weights.e(_)": (3, 3),
        "weights.m": (3, 3),
        "weights.out": (2, 3),
        "weights.'a%2Eb'": (),
    }


def test_dropout_follows_the_mode(grounded):
    model, graph = grounded
    assert torch.equal(model(graph), model(graph))
    model.train()
    assert len({tuple(model(graph).flatten().tolist()) for _ in range(20)}) > 1


def test_one_graph_serves_every_float_type(grounded):
    model, graph = grounded
    single = model(graph)
    double = model.double()(graph)
    assert (single.dtype, double.dtype) == (torch.float32, torch.float64)
    torch.testing.assert_close(double.float(), single)


def test_batches_add_up_to_the_whole(grounded):
    model, graph = grounded
    whole = dict(zip(graph.queries, model(graph), strict=True))
    batches = list(graph.batches(2, shuffle=True, seed=1))
    assert sorted(query for batch in batches for query in batch.queries) == graph.queries
    for batch in batches:
        torch.testing.assert_close(model(batch), torch.stack([whole[query] for query in batch.queries]))
    torch.testing.assert_close(
        sum(model.loss(batch) * len(batch) for batch in batches) / 3, model.loss(graph)
    )


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))])
def test_copies_are_whole_and_apart(grounded, clone):
    model, graph = grounded
    before = model(graph)
    twin = clone(model)
    torch.testing.assert_close(twin(clone(graph)), before)
    with torch.no_grad():
        twin.weights["m"].zero_()
    assert not torch.equal(twin(twin.ground(pyneuro.Data.from_text(FACTS))), before)
    assert torch.equal(model(graph), before)


def test_a_state_dict_brings_the_members(grounded):
    model, graph = grounded
    other = pyneuro.Model.from_text(RULES, seed=5).eval()
    other.load_state_dict(model.state_dict())
    assert other.weights.members("e(_)") == ["e(c)", "e(n)", "e(o)"]
    assert torch.equal(other(graph), model(graph))


def test_members_can_change_while_an_old_loss_is_alive(grounded):
    model, graph = grounded
    old = model.loss(graph)
    model.reset()
    model.weights.fix(part := graph.select([0]))
    model.loss(part).backward()
    assert old.requires_grad and model.weights["e(_)"].grad.shape == (1, 3)


def test_a_parent_modules_optimiser_trains_families_fixed_later():
    parent = torch.nn.ModuleList([pyneuro.Model.from_text(RULES).eval()])
    optimizer = torch.optim.SGD(parent.parameters(), lr=1)
    graph = parent[0].ground(pyneuro.Data.from_text(FACTS))
    before = parent[0].weights["e(c)"].detach().clone()
    parent[0].loss(graph).backward()
    optimizer.step()
    assert not torch.equal(parent[0].weights["e(c)"], before)


def test_a_graph_of_other_rules_is_refused(grounded):
    with pytest.raises(pyneuro.ModelError, match="other rules"):
        pyneuro.Model.from_text(RULES.replace("0.5", "0.1"))(grounded[1])


def test_threads_ground_side_by_side(build, ask):
    model, results = build(":- input(x/1, []).  h <= sum(x(_))."), {}

    def work(n):
        results[n] = [ask(model, "h", data=f"{n} :: x(a).  {k} :: x(b).")["h"] for k in range(10)]

    threads = [threading.Thread(target=work, args=(n,)) for n in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {n: [n + k for k in range(10)] for n in range(4)}


def test_a_dropped_model_leaves_prolog(build):
    from pyneuro.bridge import engine

    module = build("h <= 1.").module
    gc.collect()
    build("h <= 2.")
    assert engine.call("(current_module(M) -> There = yes ; There = no)", M=module)["There"] == "no"


def test_a_registered_function(ask):
    pyneuro.register_function("halves", lambda x, y: torch.stack([x, y], -1) / 2, arity=2)
    assert ask(":- weight(w, [], [init(3)]).  :- activation(identity).  h <= halves(w, 4).", "h") == {
        "h": [1.5, 2]
    }
    with pytest.raises(pyneuro.ModelError, match="relu"):
        pyneuro.register_function("relu", torch.abs)


def test_weights_round_trip(grounded, tmp_path):
    model, graph = grounded
    model.save(tmp_path / "w")
    other = pyneuro.Model.from_text(RULES, seed=5).eval()
    other.load(tmp_path / "w")
    assert torch.equal(other(graph), model(graph))
    assert [path.name for path in tmp_path.iterdir()] == ["w"]


def test_version_one_files_open(tmp_path):
    """The layout is spelt out here, apart from the writer, so that a change to it cannot pass."""
    state = {
        "weights.e(_)": torch.tensor([1.0, 2.0]),
        "weights.e(_)#members": torch.tensor(list(b'["e(b)", "e(a)"]'), dtype=torch.uint8),
        "weights.w": torch.tensor(10.0),
    }
    about = {"format": "pyneuro-weights", "version": 1, "outputs": {"y/1": "regression"}}
    safetensors.torch.save_file(state, tmp_path / "w", {"pyneuro": json.dumps(about)})
    model = pyneuro.Model.from_text(
        ":- weight(e(_), []).  :- weight(w, []).  :- output(y/1, regression).  y(X) <= w * e(X)."
    )
    model.load(tmp_path / "w")
    assert model(model.ground(queries=["y(a)", "y(b)"])).tolist() == [20, 10]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (":- weight(m, [3,3]).", ":- weight(m, [3,3]).  :- weight(more, []).", "no weight more"),
        ("'a.b'", "renamed", "renamed"),
        ("3", "4", r"e\(_\) has the shape \[3\], but the model declares \[4\]"),
        ("[p, q]", "[q, p]", r"classes\(\[p,q\]\)"),
    ],
)
def test_weights_that_do_not_fit_change_nothing(grounded, tmp_path, old, new, cause):
    grounded[0].save(tmp_path / "w")
    other = pyneuro.Model.from_text(RULES.replace(old, new), seed=5)
    before = other.weights["m"].clone()
    with pytest.raises(pyneuro.WeightsError, match=cause):
        other.load(tmp_path / "w")
    assert torch.equal(other.weights["m"], before) and not other.weights.fixed


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda content: content[:-9], "not a whole"),
        (lambda content: b"", "not a whole"),
        (lambda content: content[:-40] + bytes([content[-40] ^ 1]) + content[-39:], "checksum is wrong"),
        (lambda content: content.replace(b'version\\": 2', b'version\\": 9'), "newer"),
        (lambda content: safetensors.torch.save({"m": torch.zeros(1)}), "not a pyneuro-weights"),
    ],
)
def test_a_spoilt_file_is_refused(grounded, tmp_path, spoil, cause):
    model, path = grounded[0], tmp_path / "w"
    model.save(path)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(pyneuro.WeightsError, match=cause):
        model.load(path)


def test_a_failed_save_leaves_the_old_file(grounded, tmp_path, monkeypatch):
    (tmp_path / "w").write_text("old")

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(pyneuro.WeightsError, match="No space"):
        grounded[0].save(tmp_path / "w", force=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_statistics_come_from_the_training_part_alone(build, ask):
    model = build(
        """:- input(x/1, []).  :- standardize(x/1).  :- output(f/1, regression).  :- splits(s/2).
           s(f(a), train).  s(f(b), train).  s(f(c), test).
           10 :: x(a).  30 :: x(b).  50 :: x(c).  1 :: f(a).  0 :: f(b).  0 :: f(c).  f(K) <= x(K)."""
    )
    model.ground()
    assert ask(model, "f(_)") == pytest.approx({"f(a)": -1, "f(b)": 1, "f(c)": 3})


def test_data_in_place_of_a_graph(build):
    with pytest.raises(pyneuro.GroundingError, match=r"call model.ground\(data\) first"):
        build("h <= 1.").predict(pyneuro.Data())
