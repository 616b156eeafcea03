"""A run that is stopped and resumed ends bit for bit like one that never stopped."""

import hashlib
import itertools
import json
import signal
import struct
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from torch import nn

import pyneuro
from pyneuro import Data, Model, TrainingError
from pyneuro.cli import main
from pyneuro.training import checkpoint
from pyneuro.training.digest import digest

RULES = """:- use_module(library(pyneuro)).
:- input(x/1, [2]). :- standardize(x/1). :- input(near/2). :- input(kind/2). :- output(y/1, binary).
:- weight(w, [3,2]). :- weight(e(_), [3]). :- weight(out, [1,3]). :- weight(rare, []). :- weight(idle, []).
h(I) <= w * dropout(x(J), 0.2), e(K), near(I, J), kind(I, K).
y(I) <= out * h(I).
y(7) <= rare.
"""
WITH_NETWORK = RULES.replace("out * h(I)", "out * net(h(I))") + ":- network(net/1, [3]).\n"


def facts(ids=range(70), seed=0):
    random = np.random.default_rng(seed)
    return "".join(
        f"{random.normal(size=2).round(2).tolist()} :: x({i}). kind({i}, k{i % 4}). "
        f"{random.integers(2)} :: y({i}). {' '.join(f'near({i}, {j}).' for j in random.choice(ids, 4))}\n"
        for i in ids
    )


DATA = Data.from_text(facts())
SHARDS = [partial(Data.from_text, facts(range(start, start + 12), start)) for start in (0, 12, 24)]


def fresh(rules=RULES, width=4, seed=0):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        net = nn.Sequential(nn.Linear(3, width), nn.BatchNorm1d(width), nn.Dropout(0.3), nn.Linear(width, 3))
    return Model.from_text(rules, seed, {"net": net} if "network" in rules else None)


def outcome(rules=RULES, stream=False, stop_at=None, **options):
    """The result and the weights' bytes. With `stop_at`, Ctrl-C comes in that step."""
    model = fresh(rules)
    real, steps = model.loss, itertools.count(1)

    def loss(graph):
        value = real(graph)
        if next(steps) == stop_at:
            raise KeyboardInterrupt
        return value

    model.loss = loss
    data = DATA
    if stream:
        data = pyneuro.Stream(model, SHARDS[:2], 6, sample=2)
        options["valid"] = SHARDS[2]()
    result = pyneuro.train(model, data, **{"epochs": 6, "lr": 0.1, **options})
    weights = {name: tensor.numpy().tobytes() for name, tensor in model.state_dict().items()}
    return repr((result, result.history, [fold.history for fold in result.folds])), weights, next(steps) - 1


RUNS = {
    "one batch": {"epochs": 12},
    "minibatches": {"batch_size": 16, "weight_decay": 0.01},
    "averaged": {"batch_size": 16, "average": 5},
    "sampling": {"batch_size": 30, "sample": 2},
    "early stopping": {"epochs": 60, "lr": 0.3, "patience": 4},
    "a network": {"rules": WITH_NETWORK, "batch_size": 25},
    "folds": {"rules": WITH_NETWORK, "folds": 2, "epochs": 3},
    "a stream": {"stream": True, "epochs": 4},
}


@pytest.mark.parametrize("options", RUNS.values(), ids=RUNS)
def test_resuming_gives_the_same_bits(tmp_path, options):
    *whole, steps = outcome(**options)
    path = tmp_path / "run.ckpt"
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            outcome(**options, checkpoint=path, stop_at=steps // 3 + 2)
    *resumed, last_steps = outcome(**options, checkpoint=path)
    assert resumed == whole
    assert last_steps < steps * 0.6
    assert outcome(**options, checkpoint=path) == (*whole, 0)


def test_a_run_that_waits_for_progress_keeps_its_count_and_its_best_weights(tmp_path):
    options = RUNS["early stopping"]
    *whole, steps = outcome(**options)
    assert steps < options["epochs"] and f"best_epoch={steps - 4}" in whole[0]
    with pytest.raises(KeyboardInterrupt):
        outcome(**options, checkpoint=tmp_path / "c", stop_at=steps - 1)
    assert outcome(**options, checkpoint=tmp_path / "c") == (*whole, 2)


@pytest.mark.parametrize("options", [{"batch_size": 16}, {"folds": 2}], ids=["one run", "folds"])
def test_more_epochs_extend_a_finished_run(tmp_path, options):
    *_, first = outcome(**options, epochs=2, checkpoint=tmp_path / "c")
    *whole, steps = outcome(**options, epochs=4)
    assert outcome(**options, epochs=4, checkpoint=tmp_path / "c") == (*whole, steps - first)


def test_it_is_not_written_in_every_epoch(tmp_path, monkeypatch):
    written = []
    monkeypatch.setattr(checkpoint, "SHORTEST_INTERVAL", 1000)
    monkeypatch.setattr(checkpoint, "write_checkpoint", lambda _, __, runs: written.append(runs))
    outcome(checkpoint=tmp_path / "c")
    assert [[len(run.history) for run in runs.values()] for runs in written] == [[], [1], [6]]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "c"
    model = fresh(WITH_NETWORK)
    result = pyneuro.train(model, DATA, epochs=3, checkpoint=path)
    return path.read_bytes(), model, result


def refusal(path, content, model=None, data=DATA, **options):
    path.write_bytes(content)
    with pytest.raises(TrainingError) as raised:
        pyneuro.train(model or fresh(WITH_NETWORK), data, **{"epochs": 3, **options}, checkpoint=path)
    assert path.read_bytes() == content and str(raised.value).startswith(f"{path}: ")
    return str(raised.value)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda: {"model": fresh(WITH_NETWORK.replace("0.2", "0.1"))}, "other rules"),
        (lambda: {"data": Data.from_text(facts() + "near(0, 69).")}, "other data"),
        (lambda: {"data": Data.from_text(facts().replace("1 :: y", "0 :: y", 1))}, "other data"),
        (lambda: {"data": Data.from_text(facts().replace("[0.13,", "[0.14,", 1))}, "other data"),
        (lambda: {"model": fresh(WITH_NETWORK, width=5)}, "networks.net.0.weight is [4,3]"),
        (lambda: {"model": fresh(WITH_NETWORK).double()}, "torch.float32 there"),
        (lambda: {"model": fresh(WITH_NETWORK, seed=1)}, "Model.seed=0, not 1"),
        (lambda: {"lr": 0.5}, "lr=0.01, not 0.5"),
        (lambda: {"batch_size": 8}, "batch_size=None, not 8"),
        (lambda: {"folds": 2}, "folds=None, not 2"),
        (lambda: {"epochs": 2}, "at epoch 3, past epochs=2"),
    ],
)
def test_another_trainings_checkpoint_is_refused(tmp_path, saved, change, cause):
    assert cause in refusal(tmp_path / "c", saved[0], **change())


def test_the_digest_follows_the_data_and_not_the_order_of_the_proofs():
    model = fresh()
    each = [f"{fact.removesuffix('.')}." for fact in facts(range(8)).replace("\n", " ").strip().split(". ")]
    each = sorted(set(each))
    graphs = [model.ground(Data.from_text(" ".join(order))) for order in (each, each[::-1])]
    assert not np.array_equal(*(graph.forest.rules[0].columns for graph in graphs))
    assert digest(graphs[0]) == digest(graphs[1])
    edges = [fact for fact in each if fact.startswith("near")]
    without = [model.ground(Data.from_text(" ".join(f for f in each if f != edge))) for edge in edges]
    assert len({digest(graph) for graph in [*graphs, *without]}) == len(edges) + 1


def test_a_damaged_or_foreign_file_is_refused_and_left_alone(tmp_path, saved):
    whole, model, _ = saved
    model.save(tmp_path / "weights")
    flipped = whole[:-3000] + bytes([whole[-3000] ^ 1]) + whole[-2999:]
    for content, cause in [
        (flipped, "checksum is wrong"),
        (whole[:-10], "not a whole pyneuro-checkpoint file"),
        (whole.replace(b'version\\": 2', b'version\\": 3'), "needs a newer pyneuro"),
        ((tmp_path / "weights").read_bytes(), "not a pyneuro-checkpoint file"),
        (b"my notes", "left as it is"),
    ]:
        assert cause in refusal(tmp_path / "c", content)


def test_a_folder_that_is_not_there_fails_before_training(tmp_path):
    with pytest.raises(TrainingError, match="cannot write it"):
        outcome(checkpoint=tmp_path / "nowhere" / "c", stop_at=1)


def test_the_layout_of_version_2(saved):
    content, model, result = saved
    (length,) = struct.unpack("<Q", content[:8])
    header = json.loads(content[8 : 8 + length])
    about = json.loads(header.pop("__metadata__")["pyneuro"])
    types = {"U8": "uint8", "I64": "int64", "F32": "float32", "F64": "float64"}
    raw = {name: content[8 + length :][slice(*each["data_offsets"])] for name, each in header.items()}
    checksum = hashlib.sha256()
    for name, each in sorted(header.items()):
        checksum.update(f"{name} {types[each['dtype']]} {each['shape']}\n".encode() + raw[name])
    assert about == {"format": "pyneuro-checkpoint", "version": 2, "sha256": checksum.hexdigest()}

    used = [name for name, each in model.named_parameters() if each.requires_grad and "idle" not in name]
    assert set(raw) == {
        "contents",
        "0.random.cpu",
        *(f"0.{part}.{name}" for part in ("now", "best") for name in model.state_dict()),
        *(f"0.adam.{moment}.{name}" for moment in ("step", "exp_avg", "exp_avg_sq") for name in used),
    }
    assert raw["0.best.weights.w"] == model.weights["w"].detach().numpy().tobytes()
    assert raw["0.adam.step.weights.w"] == struct.pack("<f", 3)

    contents = json.loads(raw["contents"])
    assert " ".join(contents["made_for"]) == (
        "rules directives or modules lr weight_decay batch_size patience average holdout seed sample "
        "class_weights folds Model.seed device ranks data validation data held-out labels schedules"
    )
    losses = [[epoch.train_loss, epoch.valid_loss] for epoch in result.history]
    assert contents["runs"] == [
        {
            "title": "training",
            "history": losses,
            "best_epoch": result.best_epoch,
            "stream_epoch": None,
            "averaged_steps": 0,
            "waited": 3 - result.best_epoch,
            "lowest": [repr(min(column)) for column in zip(*losses, strict=True)],
        }
    ]


KILLED_IN_STEP_18 = """
import itertools, os, signal
from pyneuro.cli import main
from pyneuro.training import checkpoint, state

checkpoint.SHORTEST_INTERVAL, checkpoint.WRITING_FRACTION = 0, float("inf")
steps, step = itertools.count(1), state.RunState.step
state.RunState.step = lambda run: os.kill(os.getpid(), signal.SIGKILL) if next(steps) == 18 else step(run)
main()
"""


def test_the_same_command_resumes_after_kill_9(write, tmp_path, caplog):
    command = ["train", str(write("model.pl", RULES)), str(write("data.pl", facts())), "--json"]
    command += ["--epochs=10", "--batch-size=16", "--no-progress"]
    resumable = [*command, f"--checkpoint={tmp_path / 'run.ckpt'}", f"--out={tmp_path / 'resumed'}"]
    killed = subprocess.run([sys.executable, "-c", KILLED_IN_STEP_18, *resumable], timeout=300, check=False)
    assert killed.returncode == -signal.SIGKILL

    resumed = CliRunner().invoke(main, resumable)
    whole = CliRunner().invoke(main, [*command, f"--out={tmp_path / 'whole'}"])
    assert "Resuming training after epoch 4" in caplog.text
    assert (resumed.exit_code, resumed.stdout) == (0, whole.stdout)
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "whole").read_bytes()


def test_the_weights_do_not_replace_the_checkpoint(write, tmp_path):
    both = [f"--{name}={tmp_path / 'c'}" for name in ("out", "checkpoint")]
    result = CliRunner().invoke(main, ["train", str(write("model.pl", RULES)), *both])
    assert result.exit_code == 2 and "it is the checkpoint" in result.stderr
