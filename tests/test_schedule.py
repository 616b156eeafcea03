"""What the trainer chooses from the data's size, and that it then trains as it says."""

import logging

import numpy as np
import pytest
import torch
from click.testing import CliRunner

import pyneuro
from pyneuro.cli import main
from pyneuro.errors import TrainingError
from pyneuro.training.batches import batches_for
from pyneuro.training.checkpoint_file import read_checkpoint, write_checkpoint
from pyneuro.training.embeddings import large_embeddings
from pyneuro.training.schedule import choose_schedule
from pyneuro.training.settings import Settings

COMMON = """:- input(x/1, [2]).  :- input(group/2).  :- output(y/1, binary).
:- weight(a, [4,2]).  :- weight(c, [1,4]).  :- weight(e(_), [4]).
"""
PLAIN = "h(X) <= a * x(X).  y(X) <= c * h(X)."
EMBEDDED = "h(X) <= a * x(X), e(G), group(X, G).  y(X) <= c * h(X)."


def grounded(count, rules=PLAIN, groups=200, networks=None):
    random, rows = np.random.default_rng(0), np.arange(count)
    x = random.normal(size=(count, 2))
    data = pyneuro.Data.from_columns("x", rows, values=x)
    data += pyneuro.Data.from_columns("y", rows, values=(x[:, 0] > random.normal(size=count)) * 1)
    data += pyneuro.Data.from_columns("group", rows, rows % groups)
    model = pyneuro.Model.from_text(COMMON + rules, networks=networks)
    return model, model.ground(data, fix_members=False)


def chosen(graph, **options):
    settings = Settings(**options)
    return choose_schedule(settings, batches_for(graph, settings))


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (1024, (1024, 200, 30, 0)),
        (1025, (128, 200, 30, 50)),
        (24_000, (500, 200, 9, 50)),
        (204_800, (2048, 100, 4, 50)),
    ],
)
def test_the_schedule_follows_the_number_of_labels(labels, expected):
    schedule = chosen(grounded(labels)[1])
    assert (schedule.batch_size, schedule.epochs, schedule.patience, schedule.average) == expected


def test_given_options_are_kept():
    schedule = chosen(grounded(2000, EMBEDDED)[1], batch_size=7, patience=0, average=0, weight_decay=0.0)
    assert (schedule.batch_size, schedule.patience, schedule.average, schedule.embeddings) == (7, 0, 0, ())


@pytest.mark.parametrize(
    ("rules", "groups", "expected"),
    [
        (EMBEDDED, 200, ("e(_)",)),
        (EMBEDDED, 20, ()),
        ("y(X) <= dot(e(G), a * x(X)), group(X, G).", 200, ()),
        ("h(X) <= e(G), group(X, G).  y(X) <= c * h(X) + dot(h(X), h(X)).", 200, ()),
    ],
)
def test_only_large_families_behind_a_matrix_are_kept_small(rules, groups, expected):
    assert large_embeddings(grounded(400, rules, groups)[1]) == expected


def test_the_weights_are_the_average_of_those_of_torchs_adam():
    model, graph = grounded(1200, EMBEDDED)
    pyneuro.train(model, graph, epochs=20, holdout=0, patience=0)

    other = pyneuro.Model.from_graph(graph)
    a, c, e = (other.weights[name] for name in ("a", "c", "e(_)"))
    optimizer = torch.optim.Adam([{"params": [a, c]}, {"params": [e], "weight_decay": 100 / 1200}], lr=0.01)
    epochs, mean, steps = iter(batches_for(graph, Settings())), torch.zeros_like(a), 0
    for _ in range(20):
        for batch in next(epochs):
            optimizer.zero_grad()
            other.loss(batch).backward()
            optimizer.step()
            steps += 1
            mean += max(1 / 50, 3 / (steps + 2)) * (a.detach() - mean)
    torch.testing.assert_close(model.weights["a"], mean, atol=1e-4, rtol=0)
    assert not torch.allclose(a, mean, atol=1e-3)


def trained(rules=EMBEDDED, networks=None, **options):
    model, graph = grounded(1600, rules, networks=networks)
    pyneuro.train(model, graph, **options)
    return model.state_dict()


def assert_same(one, other):
    torch.testing.assert_close(one, other, atol=0, rtol=0)


def test_an_average_resumes_bit_for_bit_with_batch_norm(tmp_path):
    rules = ":- network(norm/1, [4]).  h(X) <= norm(a * x(X) + e(G)), group(X, G).  y(X) <= c * h(X)."

    def run(**options):
        return trained(rules, {"norm": torch.nn.BatchNorm1d(4)}, **options)

    run(epochs=2, checkpoint=tmp_path / "run")
    assert_same(run(epochs=4, checkpoint=tmp_path / "run"), run(epochs=4))


def rewrite(path, change):
    made_for, runs = read_checkpoint(path)
    change(made_for)
    write_checkpoint(path, made_for, runs)


def test_a_checkpoint_without_schedules_goes_on_as_it_began(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("pyneuro.training.schedule.FULL_BATCH_LIMIT", 10**9)
    expected = trained(epochs=4)
    trained(epochs=2, checkpoint=tmp_path / "run")
    monkeypatch.undo()

    def as_released(made_for):
        del made_for["schedules"], made_for["average"]
        made_for.update(patience=30, weight_decay=0.0)

    rewrite(tmp_path / "run", as_released)
    with caplog.at_level(logging.INFO, "pyneuro"):
        trained(epochs=3, checkpoint=tmp_path / "run")
    assert "batches of 128, at most 3 epochs, patience 30." in caplog.text
    assert_same(trained(epochs=4, checkpoint=tmp_path / "run"), expected)
    assert not torch.equal(trained(epochs=4)["weights.a"], expected["weights.a"])


def test_a_damaged_schedule_is_refused(tmp_path):
    trained(epochs=1, checkpoint=tmp_path / "run")
    rewrite(tmp_path / "run", lambda made_for: made_for["schedules"]["training"].update(batch_size="x"))
    with pytest.raises(TrainingError, match="damaged: its schedules"):
        trained(epochs=2, checkpoint=tmp_path / "run")


def test_the_command_says_what_it_chose(tmp_path):
    grounded(2000, EMBEDDED)[1].save(tmp_path / "graph")
    options = ["--epochs=1", "--holdout=0", "--no-progress", f"--out={tmp_path / 'w'}"]
    result = CliRunner().invoke(main, ["train", str(tmp_path / "graph"), *options])
    assert result.stderr.splitlines()[0] == (
        "Training on 1,800 labels: batches of 128, at most 1 epoch, patience 27,"
        " weights averaged over 50 steps, an L2 penalty of 0.056 on e(_)."
    )
