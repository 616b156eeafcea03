"""Devices, sampling, and the commands' part in working at scale."""

import pytest
import torch
from click.testing import CliRunner
from torch.overrides import TorchFunctionMode

import pyneuro
from pyneuro import Data, DeviceError, Model
from pyneuro.cli import main

RULES = """:- use_module(library(pyneuro)).
:- input(x/1, [2]). :- input(edge/2). :- output(y/1, binary, [unproved(0.5)]).
:- weight(w(_), [2,2]). :- weight(out, [2]).
h(I) <= w(K) * x(I), K is I mod 3.
y(I) <= dot(out, h(I) + sum(h(J) for edge(I, J))), max(total(h(K))), edge(K, I).
"""
FACTS = "1 :: y(99). " + "".join(
    f"[{i % 3}, 1] :: x({i}). {i % 2} :: y({i}). "
    + "".join(f"edge({i}, {(i + k) % 12}). " for k in (1, 2, 4))
    for i in range(12)
)


@pytest.fixture(autouse=True)
def folder(tmp_path, write, monkeypatch):
    write("model.pl", RULES)
    write("data.pl", FACTS)
    monkeypatch.chdir(tmp_path)


def run(command, status=0):
    result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_ground_writes_data_for_train_and_test():
    assert "13 labelled atoms" in run("ground model.pl data.pl --out saved").stderr
    direct = run("train model.pl data.pl --epochs 3 --out w")
    assert run("train model.pl saved --epochs 3 --out w").stdout == direct.stdout
    assert run("test model.pl saved --weights w").stdout == run("test model.pl data.pl --weights w").stdout
    assert "the only DATA" in run("train model.pl saved data.pl", 2).stderr
    assert "only train and test" in run("query model.pl saved -q y(1)", 2).stderr
    assert "one of the files to read" in run("ground model.pl data.pl --out data.pl", 2).stderr


def test_check_gives_a_for_its_own_line():
    lines = [line.split() for line in run("check model.pl data.pl").stdout.splitlines()]
    start = lines.index(["Groundings:"])
    assert [line[:5] for line in lines[start + 1 : start + 4]] == [
        ["rule", "head", "groundings", "atoms", "rows"],
        ["model.pl:4", "h/1", "12", "12", "3"],
        ["model.pl:5", "y/1", "36", "12", "3"],
    ]
    assert lines[start + 4][:5] == ["sum(...", "for", "...)", "36", "12"]


def test_sampling_changes_training_and_never_the_measure():
    def train(**options):
        model = Model("model.pl").double()
        result = pyneuro.train(model, Data.load("data.pl"), epochs=3, **options)
        assert result.metrics == pyneuro.evaluate(model, Data.load("data.pl")).metrics
        return [epoch.train_loss for epoch in result.history]

    assert train(sample=1) == train(sample=1) != pytest.approx(train())
    assert train(sample=3) == pytest.approx(train())
    assert len(set(train(sample=1, lr=1e-300))) > 1, "each epoch draws anew"
    assert "sample must be at least 1" in run("train model.pl data.pl --sample 0", 2).stderr


@pytest.mark.parametrize("command", ["train", "test", "query -q y(1)"])
def test_a_missing_device_is_named(command):
    assert "cuda:99 is not available" in run(f"{command} model.pl data.pl --device cuda:99", 2).stderr


@pytest.mark.parametrize("device", ["abacus", "meta", "xla"])
def test_the_trainer_refuses_a_device_that_cannot_compute(device):
    with pytest.raises(DeviceError, match=device):
        pyneuro.train(Model("model.pl"), Data.load("data.pl"), device=device)


class OneDevice(TorchFunctionMode):
    """Meta kernels take an index on the CPU, which a GPU's would refuse."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        flat = [each for arg in args for each in (arg if isinstance(arg, list | tuple) else [arg])]
        assert len({each.device for each in flat if isinstance(each, torch.Tensor)}) <= 1, function
        return function(*args, **(kwargs or {}))


def test_no_tensor_stays_on_the_cpu():
    model = Model("model.pl").to("meta")
    graph = model.ground(Data.load("data.pl"))
    with OneDevice():
        assert model(graph).is_meta
        model.loss(graph).backward()
    assert [parameter.grad.is_meta for parameter in model.parameters()] == [True, True]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_trains_as_the_cpu_does():
    models = {device: Model("model.pl").double() for device in ("cpu", "cuda")}
    for device, model in models.items():
        pyneuro.train(model, Data.load("data.pl"), epochs=5, batch_size=4, device=device)
    assert models["cuda"].weights["out"].is_cuda
    torch.testing.assert_close(models["cuda"].cpu().state_dict(), models["cpu"].state_dict())
