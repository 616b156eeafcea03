"""What a model depends on beyond its clauses: its directives, and the user's modules."""

import gc
import os
import subprocess
import sys
import uuid

import pytest

import pyneuro
from pyneuro import Graph, Model, ModelError, TrainingError
from pyneuro.bridge import engine

RULES = ":- output(p/0, regression). :- weight(w, [], [init(1)]). 9 :: p. p <= w * sum(X), k(X).\n"


@pytest.fixture
def load(write):
    """`load(**texts)` replaces some files of a model whose p is the sum of the k/1 in them all."""
    suffix = uuid.uuid4().hex  # a module's name belongs to the process
    outer = f":- module(outer{suffix}, [k/1]). :- use_module(inner). :- use_module(library(lists)).\n"
    heads = {
        "model": RULES + ":- use_module(outer).\n",
        "outer": outer + ":- op(200, xfx, of). k(X) :- a(X of _) ; b(X) ; c(X). :- include(part).\n",
        "inner": f":- module(inner{suffix}, [c/1]). :- ensure_loaded(plain).\n",
    }

    def loaded(**texts):
        for name, text in texts.items():
            path = write(f"{name}.pl", heads.get(name, "") + text)
            os.utime(path, (next(clock),) * 2)
        return Model(path.with_name("model.pl"))

    clock = iter(range(1_000_000_000, 2_000_000_000))
    loaded(model="", outer="a(1 of x).", part="b(10).", inner="c(X) :- d(X).", plain="d(100).")
    return loaded


@pytest.mark.parametrize(
    ("change", "value"),
    [
        ({"outer": "a(2 of x)."}, 112),
        ({"part": "b(20)."}, 121),
        ({"inner": "c(X) :- d(Y), X is 2 * Y."}, 211),
        ({"plain": "d(300)."}, 311),
    ],
)
def test_an_edited_module_is_read_again_and_its_old_proofs_are_refused(load, tmp_path, change, value):
    load(model="").ground().save(tmp_path / "graph")
    reworded = load(outer="% a comment\n a( 1 of x ).")
    assert reworded(Graph.load(tmp_path / "graph")).item() == 111
    model = load(**change)
    assert model(model.ground()).item() == value
    with pytest.raises(ModelError, match="other rules"):
        model(Graph.load(tmp_path / "graph"))


def test_the_proofs_of_other_directives_are_refused(build):
    one, two = (build(f":- assertz(k({k})). {RULES}") for k in (1, 2))
    graph = one.ground()
    with pytest.raises(ModelError, match="other rules"):
        two(graph)
    assert one(graph).item() == 1


def test_the_context_does_not_follow_the_addresses_of_atoms():
    script = (
        "import sys, pyneuro; pyneuro.Model.from_text(sys.argv[1]);"
        "print(pyneuro.Model.from_text(':- _ = t{key_a: 1, key_b: 2}.').program.context)"
    )
    first, second = (
        subprocess.run([sys.executable, "-c", script, text], capture_output=True, check=True).stdout
        for text in ("p(key_a, key_b).", "p(key_b, key_a).")
    )
    assert first == second


def test_a_checkpoint_notices_a_module(load, tmp_path):
    path = tmp_path / "checkpoint"
    pyneuro.train(load(model=""), epochs=1, checkpoint=path)
    with pytest.raises(TrainingError, match="other directives or modules"):
        pyneuro.train(load(plain="d(100). unused."), epochs=2, checkpoint=path)
    assert len(pyneuro.train(load(plain="d(100)."), epochs=2, checkpoint=path).history) == 2


@pytest.mark.parametrize("directive", ["assertz(k(a))", "initialization(assertz(k(a)))"])
def test_a_fact_that_a_directive_repeats_is_one_grounding(ask, directive):
    assert ask(f":- dynamic k/1. k(a). :- {directive}. p <= sum(1), k(_).", "p") == {"p": 1}


def test_a_clause_that_calls_a_model_goes_with_it(build):
    def answers():
        return engine.call("findall(_X, user:test_hook(_X), All)")["All"]

    model = build("k(1). :- assertz((user:test_hook(X) :- k(X))), assertz(user:test_hook(2)). p <= 1.")
    assert answers() == [1, 2]
    del model
    gc.collect()
    build("p <= 1.")
    assert answers() == [2]


def test_a_syntax_error_in_a_module_is_refused_until_it_is_mended(write, ask):
    module = write("slipped.pl", ":- module(slipped, [k/1]).\nk(1).\nk(2.\n")
    path = write("m.pl", ":- use_module(slipped).  h <= sum(K), k(K).")
    for _ in range(2):  # the second time, Prolog has it already
        with pytest.raises(pyneuro.ModelError, match=r"slipped\.pl:3: .*syntax"):
            pyneuro.Model(path)
    module.write_text(":- module(slipped, [k/1]).\nk(1).\nk(2).\n")
    os.utime(module, (1e9, 1e9))
    assert ask(pyneuro.Model(path), "h") == {"h": 3}
