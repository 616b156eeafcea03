"""A loss or a gradient that is not finite stops training, and the message names the rule where it began."""

import math

import pytest
import torch
from reference import data_text, generate, model_text, open_queries
from torch import nn

import pyneuro
from pyneuro import Data, Model
from pyneuro.runtime.executable import Run
from pyneuro.training.replay import Replay, bad_rows

# Each test's first rule is on line 3.
HEADER = """:- use_module(library(pyneuro)). :- input(x/1, []). :- input(next/2). :- output(y/1, regression).
:- weight(w, [], [init(1)]). :- weight(v, [], [init(1)]). :- activation(identity).
"""
DATA = (
    "4 :: x(a). -2 :: x(b). 0 :: x(c). next(a, b). next(b, c). next(c, a). 1 :: y(a). 1 :: y(b). 1 :: y(c)."
)
READER = "\ng(I) <= v * h(I).\ny(I) <= v * g(I), 1."
LOOP = ":- fixpoint(h/1). "


def refusal(rules, data=DATA, networks=None, **options):
    model = Model.from_text(HEADER + rules, networks=networks)
    with pytest.raises((pyneuro.TrainingError, pyneuro.ConvergenceError)) as raised:
        pyneuro.train(model, Data.from_text(data) if isinstance(data, str) else data, **options)
    assert all(parameter.isfinite().all() for parameter in model.parameters())
    return str(raised.value)


def test_the_whole_message():
    assert refusal("h(I) <= log(w * x(I))." + READER) == (
        "the training loss is nan in epoch 1. It starts in this rule:\n"
        "<model>:3: h(I)<=log(w*x(I))\n"
        "  log gives nan for -2, in the proof of y(b)"
    )


CASES = {
    "a constant": ("h(I) <= w * sqrt(x(I)).", 3, "sqrt gives nan for -2, in the proof of y(b)"),
    "a chain of constants": ("k(I) <= 1 / x(I).\nh(I) <= exp(k(I)), 2.", 3, "/ gives inf for 1 and 0"),
    "a constant too large for float32": ("h(I) <= w, exp(30 * x(I)).", 3, "exp gives inf for 120"),
    "a factor too large for float32": ("h(I) <= w * exp(30 * x(I)).", 3, "multiplies by 1.3"),
    "a number too large for float32": ("h(I) <= w * x(I), 1.0e60.", 3, "reads a number that is inf"),
    "inside a for": ("h(I) <= w * sum(sqrt(w * x(J)) for next(I, J)).", 3, "h(I)<=w*sum(sqrt"),
    "in a template": (
        ":- gcn(k, z, next, 1, 1).\nz(I) <= [log(x(I))].\nh(I) <= total(k(I)).",
        4,
        "log gives nan",
    ),
    "the second rule": ("h(I) <= w * x(I).\nh(I) <= sqrt(w * x(I)).\nh(I) <= v.", 4, "sqrt gives nan"),
    "after a harmless infinity": (
        "k(I) <= sigmoid(1 / (x(I) - 4 * w)).\nh(I) <= sqrt(x(I) * k(I) - w).",
        4,
        "sqrt gives nan",
    ),
    "after a harmless infinite constant": (
        "k(I) <= sigmoid(1 / x(I)).\nh(I) <= w * sqrt(x(I) * k(I)).",
        4,
        "sqrt gives nan",
    ),
    "only in the gradient": ("h(I) <= sqrt(w * abs(x(I))).", 3, "sqrt has no finite gradient for 0"),
    "after a harmless infinite gradient": (
        "k(I) <= sqrt(w * abs(x(I))).\nh(I) <= k(I), sqrt(relu(v * x(I))).",
        3,
        "sqrt has no finite gradient for 0",
    ),
    "an infinity that only the gradient meets": (
        "k(I) <= log(abs(x(I))).\nh(I) <= sigmoid(w * k(I)).",
        3,
        "log gives -inf for 0",
    ),
    "before a fixpoint": (
        "k(I) <= sqrt(w * x(I)).\n" + LOOP + "h(I) <= k(I). h(I) <= 0.5 * h(J), next(I, J).",
        3,
        "sqrt gives nan for -2",
    ),
    "in a late step of a fixpoint": (
        LOOP + "h(I) <= w * abs(x(I)), 1.\nh(I) <= 0.1 * sqrt(3 - h(J)), next(I, J).",
        4,
        "in the loop of the fixpoint h/1",
    ),
    "in the gradient of a fixpoint": (
        LOOP + "h(I) <= w.\nh(I) <= 0.1 * sqrt(abs(x(I)) * h(J)), next(I, J).",
        4,
        "sqrt has no finite gradient for 0",
    ),
    "after a fixpoint": (
        ":- fixpoint(k/1). k(I) <= w, 0 * x(I). k(I) <= 0.5 * k(J), next(I, J).\nh(I) <= sqrt(1.5 - k(I)).",
        4,
        "sqrt gives nan for -0.",
    ),
}


@pytest.mark.parametrize(("rules", "line", "cause"), CASES.values(), ids=CASES)
def test_the_first_rule_is_named(rules, line, cause):
    message = refusal(rules + READER)
    assert f"in epoch 1. It starts in this rule:\n<model>:{line}: " in message
    assert cause in message


@pytest.mark.parametrize("backward", [False, True])
def test_a_network_is_named(backward):
    class Root(nn.Module):
        def __init__(self):
            super().__init__()
            self.scale = nn.Parameter(torch.ones(()))

        def forward(self, x):
            return (self.scale * (x.abs() if backward else x)).sqrt()

    message = refusal(":- network(net/1, []). h(I) <= net(x(I))." + READER, networks={"net": Root()})
    assert "<model>:3: " in message
    assert ("the network net has no finite gradient" if backward else "net gives nan for -2") in message


@pytest.mark.parametrize("seed", range(4))
def test_dropout_drops_the_same_when_the_step_is_run_again(seed):
    message = refusal("k(I) <= dropout(w, 0.02), x(I) * 0.\nh(I) <= log(k(I))." + READER, seed=seed)
    assert "<model>:4: " in message and "log gives -inf for 0" in message


def test_weights_that_blow_up():
    message = refusal("h(I) <= exp(w * x(I)).\ny(I) <= h(I).", "1 :: x(a). 1000 :: y(a).", lr=500)
    assert "epoch 2" in message and "<model>:3: " in message and "exp gives inf for 501" in message
    assert "The weight w has reached 501: lower the learning rate" in message


@pytest.mark.parametrize(
    ("data", "cause"),
    [("1.0e25 :: x(a). 1 :: y(a).", "value"), ("1 :: x(a). 1.0e25 :: y(a).", "label")],
)
def test_a_loss_that_overflows(data, cause):
    message = refusal("y(b) <= v.\ny(I) <= w * x(I).", data)
    assert f"<model>:4: y(I)<=w*x(I)\n  the {cause} of y(a) is as large as 1e+25" in message


def test_an_update_that_overflows_is_not_kept():
    rules = ":- weight(u, [], [init(3.39e38)]). y(I) <= u - 3.39e38, x(I)."
    message = refusal(rules, "1 :: x(a). 1.0e6 :: y(a).", lr=3e37, epochs=1)
    assert "the weight u is not finite after epoch 1" in message


def test_a_weight_that_was_not_finite_from_the_start():
    model = Model.from_text(HEADER + "h(I) <= w * x(I)." + READER)
    model.weights["w"].data.fill_(math.nan)
    with pytest.raises(pyneuro.TrainingError, match=r"(?s)<model>:3: .*the weight w holds nan"):
        pyneuro.train(model, Data.from_text(DATA))


SPLIT = ":- input(part/2). :- splits(part/2). h(I) <= sqrt(w * x(I))." + READER
PARTS = "1 :: x(a). -1 :: x(b). 1 :: y(a). 1 :: y(b). part(y(a), train). part(y(b), {})."


def test_the_validation_loss():
    message = refusal(SPLIT, PARTS.format("valid"))
    assert "validation loss is nan in epoch 1" in message and "<model>:3: " in message and "y(b)" in message


def test_a_test_loss_is_explained_and_the_training_is_kept(caplog):
    result = pyneuro.train(Model.from_text(HEADER + SPLIT), Data.from_text(PARTS.format("test")), epochs=2)
    assert math.isnan(result.metrics["loss"]) and result.best_epoch == 2
    assert "<model>:3: " in caplog.text and "y(b)" in caplog.text


def test_a_batch_of_a_stream():
    model = Model.from_text(HEADER + "h(I) <= w * sqrt(x(I))." + READER)
    with pytest.raises(pyneuro.TrainingError, match=r"(?s)<model>:3: .*sqrt gives nan for -2"):
        pyneuro.train(model, pyneuro.Stream(model, [lambda: Data.from_text(DATA)], 1))


def test_a_fixpoint_that_stays_finite_keeps_its_own_message():
    assert "does not converge within" in refusal(
        LOOP + "h(I) <= w * x(I). h(I) <= -h(J), next(I, J)." + READER
    )


@pytest.mark.parametrize("seed", range(15))
def test_a_nan_planted_in_a_random_program_is_traced_to_its_weight(seed):
    program = generate(seed)
    model = Model.from_text(model_text(program)).eval()
    graph = model.ground(Data.from_text(data_text(program)), queries=open_queries(program))
    model.weights.fix(graph)
    for member in graph.plan.used_members()[:4]:
        weight = model.weights[member.name].data
        before = weight.clone()
        weight.fill_(math.nan)
        prepared = graph.prepare(model.weights)
        replay = Replay(prepared, Run())
        for result, expected in zip(graph.plan.results.values(), prepared.routine(Run()), strict=True):
            torch.testing.assert_close(replay.values[result.node][result.index], expected, equal_nan=True)
            for row in bad_rows(expected):
                fault = replay.origin(result.node, int(result.index[row]))
                assert graph.plan.members[fault.node.operation.members[fault.row]] == member
        weight.copy_(before)


def test_weights_that_are_not_finite_are_not_saved(write):
    model, path = Model.from_text(HEADER + "y(I) <= w * x(I)."), write("w", "old")
    model.weights["w"].data.fill_(math.inf)
    with pytest.raises(pyneuro.WeightsError, match="the weight w is not finite"):
        model.save(path)
    assert path.read_text() == "old"
