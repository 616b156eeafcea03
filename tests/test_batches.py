"""The trainer's batches: an epoch's work grows in step with the data, however much the proofs share."""

import itertools

import numpy as np
import pytest
import torch

import pyneuro
from pyneuro.compiler.cost import work_of
from pyneuro.training import batches
from pyneuro.training.batches import batches_for
from pyneuro.training.settings import Settings

COMMON = """:- input(x/1, [4]).  :- input(edge/2).  :- output(y/1, binary).
:- weight(a, [16,4]).  :- weight(b, [16,16]).  :- weight(c, [1,16]).  y(X) <= c * h(X).
"""
RULES = {
    "apart": "h(X) <= a * x(X).",
    "hub": "hub <= mean(tanh(a * x(_))).  h(X) <= a * x(X), b * hub.",
    "fixpoint": ":- fixpoint(h/1).  h(X) <= a * x(X).  h(X) <= 0.2 * b * mean(h(Y)), edge(X, Y).",
    "family": ":- weight(own(_), [16]).  h(X) <= a * x(X), own(X).",
}


@pytest.fixture(autouse=True)
def every_step_counts(monkeypatch):
    """So that small data shows what large data does."""
    monkeypatch.setattr(batches, "_FREE_WORK", 0)


def grounded(kind, count=5000):
    random, nodes = np.random.default_rng(0), np.arange(count)
    data = pyneuro.Data.from_columns("x", nodes, values=random.random((count, 4)))
    data += pyneuro.Data.from_columns("y", nodes, values=nodes % 2)
    data += pyneuro.Data.from_columns("edge", nodes.repeat(2), np.arange(2 * count) % count)
    model = pyneuro.Model.from_text(COMMON + RULES[kind])
    return model, model.ground(data)


def first_epoch(graph, **options):
    return list(next(iter(batches_for(graph, Settings(**options)))))


def trained(kind, **options):
    model, graph = grounded(kind)
    pyneuro.train(model, graph, holdout=0, patience=0, **options)
    return model.weights["a"]


def test_batches_that_share_little_have_128_labels():
    assert [len(batch) for batch in first_epoch(grounded("apart")[1])].count(128) == 5000 // 128


@pytest.mark.parametrize("kind", ["hub", "fixpoint", "family"])
def test_ten_times_the_labels_make_no_more_steps_if_each_step_costs_as_the_whole(kind):
    steps = []
    for count in (2000, 20_000):
        graph = grounded(kind, count)[1]
        epoch = first_epoch(graph)
        assert sorted(query for batch in epoch for query in batch.queries) == sorted(graph.queries)
        assert sum(work_of(batch.plan) for batch in epoch) <= 17 * work_of(graph.plan)
        steps.append(len(epoch))
    assert 8 <= steps[1] <= 3 * steps[0]


def test_a_given_size_is_used_whatever_is_shared():
    assert len(first_epoch(grounded("hub")[1], batch_size=50)) == 100


def test_a_sample_that_cuts_the_hub_keeps_small_batches():
    assert len(first_epoch(grounded("hub")[1], sample=3)) == 40


def test_batches_beyond_the_memory_allowed_are_cut_again_alike(monkeypatch):
    expected = trained("hub", epochs=2, batch_size=250)
    monkeypatch.setattr(batches, "_KEPT_BYTES", 0)
    assert torch.equal(trained("hub", epochs=2, batch_size=250), expected)
    epochs = batches_for(grounded("hub")[1], Settings(batch_size=250))
    one, other = (list(epoch) for epoch in itertools.islice(epochs, 2))
    assert 0 < len({*map(id, one)} & {*map(id, other)}) < len(one) / 2


@pytest.mark.parametrize(("then", "now"), [(10**9, 16), (16, 10**9)])
def test_a_run_resumes_with_the_batches_that_it_had(then, now, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "_MOST_REPEATS", then)
    expected = trained("hub", epochs=3)
    trained("hub", epochs=1, checkpoint=tmp_path / "run")
    monkeypatch.setattr(batches, "_MOST_REPEATS", now)
    assert not torch.equal(trained("hub", epochs=3), expected)
    trained("hub", epochs=2, checkpoint=tmp_path / "run")
    assert torch.equal(trained("hub", epochs=3, checkpoint=tmp_path / "run"), expected)


def test_a_cut_forest_holds_only_its_own_members():
    batch = grounded("family")[1].select([3, 7], sample=5)
    assert {member.name for member in batch.forest.members} == {f"own{query[1:]}" for query in batch.queries}


def test_a_sample_of_a_vast_span_is_uniform_and_has_no_repeats():
    model = pyneuro.Model.from_text(
        ":- activation(identity).  o(K) <= sum(onehot(Y, 300)), between(1, 200, K), between(0, 299, Y)."
    )
    graph = model.ground(queries=[f"o({k})" for k in range(1, 201)])
    counts = model(graph.select(range(200), sample=30, seed=0)).double() / 10
    assert set(counts.unique().tolist()) == {0, 1}
    assert (counts.sum(1) == 30).all()
    # Each is drawn 20 times on average, with a variance of 18.
    assert counts.sum(0).min() > 0
    assert 13 < counts.sum(0).var() < 23
