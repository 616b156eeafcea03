"""The ranking task, against a ranking by hand of scores that come from plain queries."""

import itertools
import json
import logging
import math
from collections import Counter

import numpy as np
import pytest
import torch
from click.testing import CliRunner

import pyneuro
from pyneuro import Data, Model, rank
from pyneuro.arrays import offsets_of
from pyneuro.cli import main
from pyneuro.grounding.ranking import Candidates
from pyneuro.model import scoring
from pyneuro.runtime.listwise import list_losses
from pyneuro.training import ranking_draws
from pyneuro.training.ranking_batches import RankingBatches
from pyneuro.training.ranking_formulas import query_metrics
from pyneuro.training.ranking_offers import Offers
from pyneuro.training.settings import Settings
from pyneuro.training.trainer import labelled_graph

USERS, ITEMS = 60, 24
RULES = """
:- use_module(library(pyneuro)).
:- input(taste/2).  :- input(kind/2).  :- input(stocked/2).
:- weight(liking(_Taste), [4]).  :- weight(vector(_Item), [4]).
:- output(buys/2, ranking(2), [candidates(%s), top(3), negatives(4)%s]).
item(I) :- kind(I, _).
offered(U, I) :- stocked(U, I).
buys(U, I) <= dot(liking(T), vector(I)), taste(U, T), kind(I, _).
"""
SPLITS = """
:- splits(part/2).
part(buys(U, _), Part) :- ( U < 40 -> Part = train ; U < 48 -> Part = valid ; Part = test ).
"""


def shop():
    """Users buy the items of their taste. Some of those are not stocked for them."""
    random = np.random.default_rng(0)
    pairs = list(itertools.product(range(USERS), range(ITEMS)))
    stocked = {pair for pair in pairs if random.random() < 0.7}
    bought = {(u, i) for u, i in pairs if i % 4 == u % 4 and (i < 4 or random.random() < 0.7)}
    facts = [f"taste({u},{u % 4})." for u in range(USERS)] + [f"kind(i{i},{i % 4})." for i in range(ITEMS)]
    facts += [f"stocked({u},i{i})." for u, i in stocked] + [f"buys({u},i{i})." for u, i in bought]
    return "\n".join(facts), stocked, bought


FACTS, STOCKED, BOUGHT = shop()


def model_of(candidates="offered/2", options="", more=SPLITS):
    return Model.from_text(RULES % (candidates, options) + more)


@pytest.fixture(scope="module")
def data():
    return Data.from_text(FACTS)


@pytest.fixture(scope="module")
def trained(data):
    model = model_of()
    return model, pyneuro.train(model, data, epochs=40, lr=0.05)


def by_hand(ranked, relevant, k):
    ranks = [place for place, item in enumerate(ranked, 1) if item in relevant]
    early = [place for place in ranks if place <= k]
    return {
        f"map@{k}": sum(n / place for n, place in enumerate(early, 1)) / min(k, len(relevant)),
        "mrr": 1 / ranks[0] if ranks else 0,
        f"recall@{k}": len(early) / len(relevant),
        f"hits@{k}": float(bool(early)),
    }


def mean_of(rows):
    rows = list(rows)
    return {name: np.mean([row[name] for row in rows]) for name in rows[0]}


def scores_by_query(model, data, user):
    items = [i for u, i in sorted(STOCKED) if u == user]
    graph = model.ground(data, [f"buys({user},i{i})" for i in items])
    return {i: answer.value for i, answer in zip(items, model.predict(graph), strict=True)}


@pytest.mark.parametrize("seed", range(6))
def test_metrics_are_means_over_all_orders_of_ties(seed):
    random, k = np.random.default_rng(seed), 1 + seed % 4
    sizes = random.integers(0, 7, 8)
    offsets = offsets_of(sizes)
    scores, relevant = random.integers(0, 3, offsets[-1]).astype(float), random.random(offsets[-1]) < 0.4
    own = [range(*span) for span in itertools.pairwise(offsets)]
    wanted = [{i for i in items if relevant[i]} | set(range(-random.integers(3), 0)) or {-1} for items in own]
    found = query_metrics(offsets, scores, relevant, np.array(list(map(len, wanted))), k)
    for query, items in enumerate(own):
        orders = (sorted(order, key=lambda i: -scores[i]) for order in itertools.permutations(items))
        expected = mean_of(by_hand(order, wanted[query], k) for order in orders)
        assert {name: values[query] for name, values in found.items()} == pytest.approx(expected)


def test_the_loss_is_a_softmax_against_the_negatives_only():
    logits = torch.tensor([1.0, 200.0, 0.5, -1.0, 3.0, 2.0, 0.0, 7.0], requires_grad=True)
    labels = torch.tensor([[4, 1], [4, 1], [4, 0], [4, 0], [5, 1], [9, 0], [9, 1], [11, 0]])

    def entropy(*rows):
        return -logits[list(rows)].log_softmax(0)[0]

    expected = torch.stack([(entropy(0, 2, 3) + entropy(1, 2, 3)) / 2, entropy(6, 5)])
    found = list_losses(logits, labels)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), logits)[0] for each in (found, expected)))


def test_negatives_are_drawn_evenly_and_are_never_hits():
    sizes, hits = np.array([3, 0, 9, 1000, 2]), [[0, 2], [], [0, 1, 5, 8], [0, 999], [0, 1]]
    candidates = Candidates(np.zeros(5, np.int64), sizes, np.arange(1000))
    offers = Offers(
        np.arange(5),
        candidates,
        offsets_of(np.array(list(map(len, hits)))),
        np.array([*itertools.chain(*hits)]),
    )
    random, seen = np.random.default_rng(0), Counter()
    for _ in range(500):
        lists = offers.drawn(3, 2, random)
        for query, (start, stop) in enumerate(itertools.pairwise(lists.offsets)):
            items, relevant = lists.items[start:stop], lists.relevant[start:stop]
            assert (
                len(set(items))
                == len(items)
                == min(3, len(hits[query])) + min(2, sizes[query] - len(hits[query]))
            )
            assert (items < sizes[query]).all()
            assert relevant.tolist() == [item in hits[query] for item in items]
            seen.update(items[~relevant].tolist() if query == 2 else ())
    assert set(seen) == {2, 3, 4, 6, 7}
    assert all(150 < count < 250 for count in seen.values())


@pytest.mark.parametrize("chunk", [200_000, 40])
def test_the_test_part_is_measured_as_by_hand(trained, data, chunk, monkeypatch):
    monkeypatch.setattr(scoring, "ATOMS_A_CHUNK", chunk)
    model, after_training = trained
    result, rows = pyneuro.evaluate(model, data), []
    for user in range(48, USERS):
        scores = scores_by_query(model, data, user)
        rows.append(
            by_hand(sorted(scores, key=scores.get, reverse=True), {i for u, i in BOUGHT if u == user}, 3)
        )
    tested = {pair for pair in BOUGHT if pair[0] >= 48}
    expected = mean_of(rows) | {"candidate_recall": len(tested & STOCKED) / len(tested)}
    assert {name: result.metrics[name] for name in expected} == pytest.approx(expected)
    assert result.metrics == pytest.approx(after_training.metrics, rel=1e-5)
    assert result.heading == "Test metrics, on 12 held-out queries"
    assert result.metrics["map@3"] > 0.6 > 0.4 > result.baseline["map@3"]


def test_the_baseline_counts_the_training_part_only(trained):
    counts = Counter(i for u, i in BOUGHT if u < 40)
    rows = []
    for user in range(48, USERS):
        items, relevant = [i for u, i in STOCKED if u == user], {i for u, i in BOUGHT if u == user}
        third = sorted((counts[i] for i in items), reverse=True)[2]
        above, tied = [i for i in items if counts[i] > third], [i for i in items if counts[i] == third]
        found = len(relevant & set(above)) + len(relevant & set(tied)) * (3 - len(above)) / len(tied)
        rows.append(found / len(relevant))
    assert trained[1].baseline["recall@3"] == pytest.approx(np.mean(rows))


def test_the_best_items_are_those_of_plain_queries(trained, data):
    model, _ = trained
    by_goals, by_columns = rank(model, data, ["buys(7, I)", "buys(2, _)"], 5), rank(model, data, [[7, 2]], 5)
    assert list(by_goals) == list(by_columns)
    for position, user in enumerate([7, 2]):
        scores = scores_by_query(model, data, user)
        best = sorted(scores, key=scores.get, reverse=True)[:5]
        own = [row for row, query in zip(by_goals, by_goals.queries, strict=True) if query == position]
        assert [(row.query, row.rank) for row in own] == [
            (f"buys({user},i{i})", n) for n, i in enumerate(best, 1)
        ]
        assert [row.value for row in own] == pytest.approx([scores[i] for i in best], abs=1e-5)
    assert rank(model, data, "buys(U, I)").arguments[0].tolist() == [
        u for u in range(USERS) for _ in range(3)
    ]
    assert not list(rank(model, data, "buys(nobody, I)"))


def epochs_of(model, data, count):
    """For each epoch, every atom as its user, its item and whether it is relevant."""
    queries = labelled_graph(model, data)
    model.weights.fix_usage(queries.usage())
    with torch.no_grad():  # so that a score names its item
        for name in model.weights.members("liking(_)"):
            model.weights[name][:] = torch.tensor([1.0, 0, 0, 0])
        for name in model.weights.members("vector(_)"):
            model.weights[name][:] = int(name[len("vector(i") : -1])
    return [
        sorted(
            (int(text[len("buys(") : text.index(",")]), round(score), label)
            for batch in epoch
            for text, score, label in zip(
                batch.queries, model(batch).tolist(), batch.labels["buys/2"][:, 1].tolist(), strict=True
            )
        )
        for epoch in itertools.islice(RankingBatches(queries, Settings(), None), count)
    ], queries


@pytest.mark.parametrize("candidates", ["offered/2", "item/1"])
@pytest.mark.parametrize("kind", [ranking_draws.Pool, ranking_draws.Fresh])
def test_each_epoch_has_new_negatives_among_the_candidates(data, candidates, kind, monkeypatch):
    if kind is ranking_draws.Fresh:
        monkeypatch.setattr(ranking_draws, "POOL_ATOMS", 100)
        monkeypatch.setattr(ranking_draws, "_FRESH_ATOMS", 300)
    (first, second), queries = epochs_of(model_of(candidates), data, 2)
    assert isinstance(queries.draws, kind)
    assert first != second
    offered = STOCKED if candidates == "offered/2" else set(itertools.product(range(USERS), range(ITEMS)))
    for atoms in first, second:
        assert {(u, i) for u, i, label in atoms if label} == BOUGHT & offered
        negatives = {(u, i) for u, i, label in atoms if not label}
        assert negatives <= offered - BOUGHT
        assert set(Counter(u for u, _ in negatives).values()) == {4}


def test_a_pool_bounds_what_is_proved(data):
    _, queries = epochs_of(model_of(options=", pool(200)"), data, 1)
    assert 200 <= len(queries.draws.graph) < 200 + ITEMS


@pytest.mark.parametrize("pool", [100, 100_000])
def test_a_resumed_run_ends_as_an_unbroken_one(data, tmp_path, pool, monkeypatch):
    monkeypatch.setattr(ranking_draws, "POOL_ATOMS", pool)
    whole, resumed, options = model_of(), model_of(), {"checkpoint": tmp_path / "run", "batch_size": 100}
    expected = pyneuro.train(whole, data, epochs=4, batch_size=100)
    pyneuro.train(model_of(), data, epochs=2, **options)
    assert pyneuro.train(resumed, data, epochs=4, **options).history == expected.history
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)
    reordered = Data.from_text("\n".join(reversed(FACTS.splitlines())))
    assert pyneuro.train(model_of(), reordered, epochs=5, **options).history[:4] == expected.history
    with pytest.raises(pyneuro.TrainingError, match="other data"):
        pyneuro.train(model_of(), Data.from_text(FACTS + "stocked(3,new)."), epochs=5, **options)


def test_drawn_splits_hold_out_whole_queries_which_the_weights_remember(data, tmp_path):
    model, loaded = model_of(more=""), model_of(more="")
    result = pyneuro.train(model, data, epochs=3)
    model.save(tmp_path / "weights")
    loaded.load(tmp_path / "weights")
    again = pyneuro.evaluate(loaded, data)
    assert (again.part, again.count) == (result.part, result.count) == ("test", 12)
    assert (again.metrics, again.baseline) == (result.metrics, result.baseline)
    assert pyneuro.cross_validate(model, data, folds=3, epochs=1).count == USERS


@pytest.mark.parametrize(
    "more",
    [
        "some(U, I) :- stocked(U, I), ( I == nothing -> ! ; true ).",
        "some(U, I) :- stocked(U, I).\n:- limit(depth, 50).",  # which takes the other prover
        ":- input(some/2).\nsome(U, I) :- stocked(U, I).",
    ],
)
def test_candidates_may_be_any_predicate(data, more):
    other, usual = model_of("some/2", more=SPLITS + more), model_of()
    found, expected = (pyneuro.train(model, data, epochs=2).metrics for model in (other, usual))
    assert found == pytest.approx(expected, rel=1e-4)


WORLDS = """
:- use_module(library(pyneuro)).
:- input(size/1, []).  :- input(thing/1).
:- output(best/1, ranking(1), [candidates(thing/1), top(1)]).
:- weight(w, [], [init(1)]).
best(X) <= w * size(X).
:- example(one).  thing(a). thing(f(b)). thing(c). 1 :: size(a). 2 :: size(f(b)). best(f(b)). 0 :: best(a).
:- example(two).  thing(a). thing(c). 5 :: size(a). 1 :: best(c).
:- example(three). 9 :: size(a). best(a).
"""


@pytest.mark.parametrize("first", ["", ":- limit(depth, 50)."])
def test_worlds_and_items_that_are_not_offered_or_not_proved(first, caplog):
    model = Model.from_text(first + WORLDS)
    with caplog.at_level(logging.WARNING):
        metrics = pyneuro.evaluate(model).metrics
    assert metrics == pytest.approx(
        dict.fromkeys(["map@1", "mrr", "recall@1", "hits@1"], 1 / 3)
        | {"candidate_recall": 2 / 3, "loss": math.log(1 + math.exp(-1))}
    )
    assert "count as misses: 1. best(c) has no proof" in caplog.text
    assert [row[:4] for row in rank(model, None, "best(X)", 2)] == [
        ("best(f(b))", "one", 2, 1),
        ("best(a)", "one", 1, 2),
        ("best(a)", "two", 5, 1),
    ]
    assert rank(model, None, "best(X)", example="two").items.tolist() == ["a"]


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ("ranking(3), [candidates(c/2)]", r"ranking\(3\) names no argument of y/2"),
        ("ranking(2), []", r"needs the option candidates\(Name/2\)"),
        ("ranking(2), [candidates(c/3)]", r"needs the option candidates\(Name/2\)"),
        ("ranking(2), [candidates(d/2)]", "does not define d/2"),
        ("ranking(2), [candidates(c/2), top(0)]", r"cannot read top\(0\)"),
        ("ranking(2), [candidates(c/2), unproved(0)]", "unknown option unproved"),
        ("binary, [top(3)]", "unknown option top"),
        ("ranking(2), [candidates(c/2)]). z <= 1. :- output(z/0, binary", "only output"),
    ],
)
def test_bad_declarations(declared, message):
    with pytest.raises(pyneuro.ModelError, match=rf"<model>:2: .*{message}"):
        Model.from_text(
            f":- use_module(library(pyneuro)).\n:- output(y/2, {declared}).\nc(1,2). y(A,B) <= c(A,B)."
        )


def test_what_cannot_work_is_refused_with_the_cause(trained, data):
    model, _ = trained
    parted = ":- splits(part/2).\npart(buys(_, I), Part) :- ( I == i0 -> Part = test ; Part = train )."
    for call, message in [
        (lambda: pyneuro.train(model_of(more=parted), data), r"buys\(0,i0\) in test and .* one query"),
        (lambda: pyneuro.train(model, model.ground(data)), "needs the data itself"),
        (lambda: model.loss(model.ground(data)), "needs negatives"),
        (lambda: pyneuro.Stream(model, [lambda: data]), "cannot be streamed"),
        (lambda: pyneuro.train(model_of("no/1", more="no(thing)."), data), "nothing to learn.* no/1"),
        (lambda: pyneuro.train(model_of(), Data.from_text("taste(1,1).")), "no labelled atom of buys/2"),
        (lambda: pyneuro.train(model_of(), Data.from_text("7 :: buys(1,1).")), "not a binary label"),
        (lambda: rank(model_of("bad/2", more="bad(U, I) :- I is U / 0."), data, "buys(1,I)"), "zero_divisor"),
        (lambda: rank(model_of("item/1"), data, "buys(U,I)"), "give every argument but the ranked one"),
        (lambda: rank(model, data, "buys(1,i1)"), "a variable as argument 2"),
        (lambda: rank(model, data, "buy(1,I)"), "unknown predicate or weight buy/2"),
        (lambda: rank(model, data, [[1], [2]]), "columns of one length"),
        (lambda: rank(model, data, [[None]]), "None cannot be the argument"),
        (lambda: rank(model, data, [np.array(["2020-01-01"], "datetime64[ns]")]), "a date as seconds"),
        (lambda: pyneuro.train(model_of(), data, class_weights="balanced"), "class"),
        (lambda: rank(model, data, "buys(1,I)", 0), "top"),
    ]:
        with pytest.raises(pyneuro.PyneuroError, match=message):
            call()


def test_the_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.pl").write_text(RULES % ("offered/2", "") + SPLITS)
    (tmp_path / "d.pl").write_text(FACTS)

    def run(command, *more):
        return CliRunner().invoke(main, [command, "m.pl", "d.pl", *more])

    trained = json.loads(run("train", "--epochs", "2", "--out", "w", "--json").stdout)
    assert json.loads(run("test", "--weights", "w", "--json").stdout) == trained
    goals = ["-q", "buys(1,I)", "-q", "buys(1,i1)", "-q", "buys(nobody,I)"]
    answered = run("query", "--weights", "w", *goals, "--top", "2", "--json")
    assert [json.loads(line).get("rank") for line in answered.stdout.splitlines()] == [1, 2, None]
    assert "buys(nobody,I) has no candidate" in answered.stderr
    assert "needs the data itself" in run("ground", "--out", "g").stderr
    assert not (tmp_path / "g").exists()


def test_torchrun_is_refused(data, monkeypatch):
    monkeypatch.setattr(pyneuro.distributed, "size", lambda: 2)
    with pytest.raises(pyneuro.TrainingError, match="without torchrun"):
        pyneuro.train(model_of(), data)
