import hashlib
import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
import torch
from reference import Features, data_text, generate, model_text, open_queries

import pyneuro
from pyneuro import Data, DataError, Graph, Model, ModelError

RULES = """
:- input(x/1, [2]). :- input(edge/2). :- input(kind/3).
:- output(y/1, classes([a, f(b)]), [unproved(a)]).
:- splits(part/2).
:- weight(w, [2,2]). :- weight(e(_), [2]).
part(y(I), P) :- ( I < 2 -> P = test ; P = train ).
h(I) <= w * optional(x(I)), e(K) * Q, kind(I, K, Q).
y(I) <= h(I), w * sum(h(J) for edge(I, J)).
"""


def facts(count=8):
    text = "a :: y(999). "
    for i in range(count):
        text += f"kind({i}, k{i}, {i / 4}). edge({i}, {i // 2}). edge({i}, 0). edge({i}, 1). "
        text += f"{['a', 'f(b)'][i % 2]} :: y({i}). " + f"[{i}, 0.1] :: x({i}). " * (i != 3)
    return Data.from_text(":- example(one). " + text)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "graph.safetensors"


@pytest.mark.parametrize(
    "cut",
    [lambda g: g, lambda g: g.select([8, 5, 5]), lambda g: g.select([]), lambda g: g.select([7], 1, seed=0)],
    ids=["whole", "selected", "empty", "sampled"],
)
def test_a_loaded_graph_is_the_saved_one(build, path, cut):
    model = build(RULES)
    graph = cut(model.ground(facts()))
    graph.save(path)
    for copy in Graph.load(path), pickle.loads(pickle.dumps(graph.trimmed())):
        torch.testing.assert_close(model(copy), model(graph))
        assert (copy.queries, copy.examples, copy.parts) == (graph.queries, graph.examples, graph.parts)
        assert copy.report == graph.report
        np.testing.assert_equal(copy.labels, graph.labels)


@pytest.mark.parametrize("seed", range(12))
def test_a_random_program_keeps_its_values(path, seed):
    program = generate(seed, Features())
    model = Model.from_text(model_text(program, seed)).double().eval()
    graph = model.ground(Data.from_text(data_text(program)), open_queries(program))
    graph.save(path)
    loaded = Graph.load(path)
    scores = Model.from_graph(loaded).double().eval().scores(loaded)
    torch.testing.assert_close(scores, model.scores(graph), equal_nan=True)


def test_an_included_file_counts_by_its_clauses(write):
    def fingerprint(folder, rules):
        write(f"{folder}/rules.pl", rules)
        text = ":- use_module(library(pyneuro)). :- include(rules)."
        return Model(write(f"{folder}/model.pl", text)).program.fingerprint

    assert fingerprint("a", "p <= 1.") == fingerprint("b", "\np<=1. % one") != fingerprint("c", "p <= 2.")


def test_goals_are_saved_too(build, path):
    model = build(RULES)
    graph = model.ground(facts(), ["h(3)", "x(I)", "h(77)"])
    graph.save(path)
    torch.testing.assert_close(model(Graph.load(path)), model(graph), equal_nan=True)


def test_a_selection_saves_only_what_it_needs(build, path):
    build(RULES).ground(facts(200)).select([5]).save(path)
    forest = Graph.load(path).forest
    assert sorted(member.name for member in forest.members) == ["e(k0)", "e(k1)", "e(k2)", "e(k5)"]
    assert (forest.atom_count, len(forest.inputs["x/1"]), len(forest.numbers)) == (6, 4, 4)


def test_only_a_change_to_the_rules_is_refused(build, write, path):
    build(RULES).ground(facts()).save(path)
    reworded = RULES.replace(", ", " , % why\n  ").replace("Q", "Charge")
    same = Model(write("elsewhere/other.pl", "/* new */ :- use_module(library(pyneuro)).\n" + reworded))
    assert len(same.predict(Graph.load(path))) == 9
    for changed in RULES.replace("sum(", "max("), RULES.replace("I < 2", "I < 3"):
        for use in (lambda model, graph: model(graph.select([0])), pyneuro.train, pyneuro.evaluate):
            with pytest.raises(ModelError, match="graph.safetensors: it was grounded with other rules"):
                use(build(changed), Graph.load(path))


WITHOUT_PROLOG = """
import sys
sys.modules["janus_swi"] = None  # importing it fails
import pyneuro
from pyneuro.cli import main

graph = pyneuro.Graph.load("graph.safetensors")
model = pyneuro.Model.from_graph(graph, fix_members=False)
pyneuro.train(model, graph, epochs=3)
model.save("python")
try:
    model.ground(queries="y(1)")
except pyneuro.ModelError as error:
    print(error)
main(["train", "graph.safetensors", "--epochs", "3", "--out", "command"], standalone_mode=False)
main(["test", "graph.safetensors", "--weights", "command"])
"""


def test_training_needs_no_prolog(build, path):
    model = build(RULES).float()
    model.ground(facts(), fix_members=False).save(path)
    run = subprocess.run(
        [sys.executable, "-c", WITHOUT_PROLOG], cwd=path.parent, capture_output=True, text=True, check=False
    )
    assert run.returncode == 0, run.stderr
    assert "so it cannot ground" in run.stdout and run.stdout.count("Test metrics") == 2
    pyneuro.train(model, facts(), epochs=3)
    for name in "python", "command":
        trained = build(RULES).float()
        trained.load(path.parent / name)
        torch.testing.assert_close(trained.state_dict(), model.state_dict())


def test_a_damaged_file_never_gives_another_value(build, path):
    model = build(RULES)
    graph = model.ground(facts())
    graph.save(path)
    whole, refused = path.read_bytes(), 0
    for at in range(0, len(whole), 53):
        for damaged in whole[:at], whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :]:
            path.write_bytes(damaged)
            with pytest.raises(DataError, match="graph.safetensors: "):
                Graph.load(path)
            refused += 1
    assert refused > 100
    model.save(path, force=True)
    with pytest.raises(DataError, match="not a pyneuro-grounding file"):
        Graph.load(path)


def version_1():
    """h(I) <= e(K) * x(I), kind(I, K).   y(G) <= sum(h(I)), in(I, G)."""

    def slot(kind, key, weights=()):
        return {"kind": kind, "key": key, "text": key, "per_head": False, "weights": weights}

    def rule(head, slots, value):
        return {"head": head, "where": "m.pl:5", "text": "", "slots": slots, "values": [value]}

    where = {"where": "m.pl:1"}
    program = {
        "inputs": [{"key": "x/1", "shape": [], "computed": False, "statistics": [], **where}],
        "outputs": [{"key": "y/1", "task": "regression", "classes": [], "unproved": None, **where}],
        "weights": [{"name": "e(_)", "shape": [], "family": True, "trainable": True, "init": 0.5, **where}],
        "predicates": [
            {"key": key, "activation": None, "combine": "sum", "hidden": False, "fixpoint": None}
            for key in ("h/1", "y/1")
        ],
        "rules": [
            rule(
                "h/1",
                [slot("weight", "e/1", [0]), slot("atom", "x/1")],
                ["apply", "*", [["slot", 0], ["slot", 1]]],
            ),
            rule("y/1", [slot("atom", "h/1")], ["aggregate", "sum", ["slot", 0]]),
        ],
        "activation": None,
        "splits": False,
        "fingerprint": "0" * 40,
        "context": "0" * 40,
        **{name: [] for name in ("networks", "sources", "label_columns", "read_columns")},
        "a key of a later release": [],
    }
    contents = {
        "program": program,
        "atoms": 4,
        "members": [["e(c)", 0]],
        "queries": {
            "keys": ["y/1"],
            "texts": ["y(a)", "y(b)", "y(c)"],
            "examples": [None] * 3,
            "parts": [None] * 3,
            "reasons": ["", "", ": nothing is in c"],
        },
        "report": {
            "facts": {"x/1": 2},
            "passed_over": {},
            "groundings": [2, 3],
            "seconds": [0.0, 0.0],
            "repeated": {},
            "null_rows": {},
            "unread_tables": [],
        },
    }
    arrays = {
        "numbers": [],
        "inputs.x/1": [1.0, 3.0],
        "rules.0.heads": [0, 1],
        "rules.0.0": [0, 0],
        "rules.0.1": [0, 1],
        "rules.1.heads": [2, 2, 3],
        "rules.1.0": [0, 1, 1],
        "queries.predicates": [0, 0, 0],
        "queries.atoms": [2, 3, -1],
        "labels.y/1": [1.0, 2.0, 3.0],
    }
    return contents, arrays


def write_by_hand(path, contents, lists, version=1):
    arrays = {name: np.array(items) for name, items in lists.items() if items is not None}
    arrays["contents"] = np.frombuffer(json.dumps(contents).encode(), np.uint8)
    summed = b"".join(
        f"{n} {a.dtype} {list(a.shape)}\n".encode() + a.tobytes() for n, a in sorted(arrays.items())
    )
    about = {"format": "pyneuro-grounding", "version": version, "sha256": hashlib.sha256(summed).hexdigest()}
    safetensors.numpy.save_file(arrays, path, {"pyneuro": json.dumps(about)})


def test_a_version_1_file_is_read(path):
    write_by_hand(path, *version_1())
    graph = Graph.load(path)
    values = [answer.value for answer in Model.from_graph(graph).predict(graph)]
    assert values == [pytest.approx(np.tanh(0.5) + np.tanh(1.5)), pytest.approx(np.tanh(1.5)), None]
    write_by_hand(path, *version_1(), version=2)
    with pytest.raises(DataError, match="needs a newer pyneuro"):
        Graph.load(path)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("rules.0.1", [0, 2], "out of range"),
        ("rules.0.1", [0, -1], "out of range"),
        ("rules.0.1", [0.0, 1.0], "not 2 integers"),
        ("rules.0.1", None, "lacks 'rules.0.1'"),
        ("rules.1.heads", [3, 2, 2], "not sorted"),
        ("rules.1.heads", [1, 2, 3], "other atoms"),
        ("rules.1.0", [0, 1, 3], "other atoms"),
        ("rules.1.scales", [1.0, 0.0, 1.0], "scales"),
        ("inputs.x/1", [[1.0, 2.0]], "wrong shape"),
        ("queries.atoms", [0, 3, -1], "other atoms"),
        ("labels.y/1", [1.0], "wrong shape"),
        ("atoms", 1 << 60, "count of atoms"),
        ("members", [["e(c)", 4]], "not declared"),
        ("program", [], "damaged"),
    ],
)
def test_a_file_that_contradicts_itself_is_refused(path, name, value, cause):
    contents, arrays = version_1()
    (contents if name in contents else arrays)[name] = value
    write_by_hand(path, contents, arrays)
    with pytest.raises(DataError, match=f"graph.safetensors: .*{cause}"):
        Graph.load(path)
