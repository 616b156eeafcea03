"""Two ranks on loopback against a lone process. torchrun runs this very file."""

import json
import os
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import torch

import pyneuro
from pyneuro import Data, Model, distributed
from pyneuro.cli import main

# Only the last labels use `rare` and e(k3), and none uses `idle`.
RULES = """:- use_module(library(pyneuro)).
:- input(x/1, []). :- input(kind/2). :- output(y/1, binary).
:- weight(w, []). :- weight(rare, []). :- weight(idle, []). :- weight(e(_), []).
y(I) <= w * x(I), e(K), kind(I, K).
y(I) <= rare * x(I), I > 70.
"""


def text(ids, worlds=False):
    return "".join(
        f":- example({i}). " * worlds
        + f"{i % 7 - 3} :: x({i}). kind({i}, k{i // 20}). {i % 3 % 2} :: y({i}).\n"
        for i in ids
    )


SEVERAL = """:- use_module(library(pyneuro)).
:- input(x/1, []). :- output(z/1, labels(2)). :- weight(w, [2]).
z(I) <= w * x(I).
[A, B] :: z(I) :- x(I), A is I mod 5 // 4, ( I < 20 -> B is I mod 2 ; B = missing ).
"""


def fresh(rules=RULES):
    return Model.from_text(rules).double()


def gradients(data):
    model = fresh()
    graph = distributed.ground(model, data)
    step = distributed.backward(model, graph)
    return {"step": tuple(step), **{name: weight.grad for name, weight in model.weights.items()}}


def trained(make, rules=RULES, **options):
    model = fresh(rules)
    result = pyneuro.train(model, make(model), lr=0.1, weight_decay=0.01, **options)
    numbers = [result.best_epoch, len(result.history), result.count, *result.metrics.values()]
    return {**model.state_dict(), "numbers": numbers}


def outcomes():
    one_world, worlds = Data.from_text(text(range(79))), Data.from_text(text(range(79), worlds=True))
    return {
        "gradients": gradients(one_world),
        "gradients with an idle rank": gradients(Data.from_text(text([1]))),
        "one world": trained(lambda _: one_world, epochs=60, patience=2),
        "worlds in batches": trained(lambda _: worlds, epochs=2, batch_size=5),
        "averaged, and a batch that one rank has no part of": trained(
            lambda _: Data.from_text(text(range(1101))), epochs=2, batch_size=275, holdout=0, patience=0
        )
        | {"numbers": None},  # with this many labels, rounding decides some ties of the AUC
        "weighted labels, most of them on one rank": trained(
            lambda _: one_world, SEVERAL, epochs=3, batch_size=16, class_weights="balanced"
        ),
        "a graph in folds": trained(lambda m: m.ground(worlds, fix_members=False), epochs=2, folds=2),
    }


def resumed_and_whole(make, path, **options):
    """Each rank has a generator and batch norm's statistics of its own."""
    rules = RULES + ":- network(net/1, [1]). y(I) <= net([dropout(x(I), 0.3)])."
    outcomes = []
    for epochs, checkpoint in ((2, path), (3, path), (3, None)):
        model = Model.from_text(rules, networks={"net": torch.nn.BatchNorm1d(1)})
        result = pyneuro.train(model, make(model), epochs=epochs, checkpoint=checkpoint, **options)
        outcomes.append({**model.state_dict(), "losses": [epoch.train_loss for epoch in result.history]})
    return outcomes[1:]


def as_a_rank():
    found = {"outcomes": outcomes()}
    try:
        pyneuro.train(Model.from_text(RULES + "y(19) <= sqrt(w * 0)."), Data.from_text(text(range(20))))
    except pyneuro.TrainingError as error:
        found["not finite"] = str(error)
    found["grounded"] = [
        distributed.ground(fresh(), Data.from_text(text(range(79), worlds))).local.report.groundings[0]
        for worlds in (False, True)
    ]
    shards = [partial(Data.from_text, text(ids)) for ids in (range(30), range(30, 35), range(35, 79))]
    found["resumed and whole"] = resumed_and_whole(
        lambda _: Data.from_text(text(range(79))), "a", batch_size=30, average=4
    )
    found["the same in a stream"] = resumed_and_whole(lambda model: pyneuro.Stream(model, shards, 30), "b")
    found["stream"] = trained(lambda model: pyneuro.Stream(model, shards, 8), epochs=2)
    try:
        pyneuro.train(fresh(), Data.from_text(text(range(10), worlds=True) + "1 :: y(40)."))
    except pyneuro.TrainingError as error:
        found["error"] = str(error)
    torch.save(found, f"rank{distributed.rank()}.pt")
    main(["train", "model.pl", "data.pl", "--epochs", "3", "--json"])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    (folder / "model.pl").write_text(RULES)
    (folder / "data.pl").write_text(text(range(79)))
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launch = [
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        "--local-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", *launch, str(Path(__file__).resolve())],
        cwd=folder,
        env={**os.environ, "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return folder, done, [torch.load(folder / f"rank{rank}.pt") for rank in range(2)]


def test_two_ranks_give_the_gradients_and_weights_of_one(run):
    expected = outcomes()
    assert expected["gradients"]["idle"] is None and expected["gradients"]["rare"] != 0
    assert expected["one world"]["numbers"][1] < 60, "it must stop early"
    for found in run[2]:
        torch.testing.assert_close(found["outcomes"], expected)


def test_each_rank_grounds_only_its_share(run):
    assert [sorted(pair) for pair in zip(*(found["grounded"] for found in run[2]), strict=True)] == [
        [39, 40]
    ] * 2


def test_uneven_streams_stay_in_step(run):
    first, second = (found["stream"] for found in run[2])
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    assert (first["numbers"][2], len(first["weights.e(_)"])) == (79, 4)


def test_a_mistake_in_one_share_stops_every_rank(run):
    assert all("y(40) in example 9 has no proof" in found["error"] for found in run[2])


def test_each_rank_resumes_its_own_state(run):
    for found in run[2]:
        torch.testing.assert_close(*found["resumed and whole"], rtol=0, atol=0)
        torch.testing.assert_close(*found["the same in a stream"], rtol=0, atol=0)
    assert len({found["resumed and whole"][0]["networks.net.running_mean"].item() for found in run[2]}) == 2


def test_every_rank_names_the_rule_in_which_one_of_them_met_a_nan(run):
    assert all("<model>:6: y(19)" in found["not finite"] for found in run[2])


def test_only_rank_0_prints_and_writes(run):
    folder, done, _ = run
    assert json.loads(done.stdout)["part"] == "test"
    assert done.stderr.count("Wrote the weights") == 1
    assert [path.name for path in folder.glob("*.safetensors")] == ["model.safetensors"]


@pytest.mark.parametrize("worlds", [0, 1, 2, 7])
def test_shares_make_up_the_whole(worlds):
    facts = "".join(f":- example({w}). " + text(range(w, w + 5)) for w in range(worlds)) or text(range(5))
    model, data = fresh(), Data.from_text(facts)
    whole = model.ground(data)
    shares = [model.ground(data, share=(k, 3)) for k in range(3)]
    assert [query for share in shares for query in share.queries] == whole.queries
    torch.testing.assert_close(torch.cat([model(share) for share in shares]), model(whole))


if __name__ == "__main__":
    as_a_rank()
