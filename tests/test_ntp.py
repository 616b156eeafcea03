"""The neural theorem prover: its scores against a naive one's, and the rules and files that it gives."""

import json
from itertools import permutations, product

import numpy as np
import pytest
import torch
from click.testing import CliRunner

import pyneuro
from pyneuro import Data
from pyneuro.cli import main
from pyneuro.discovery import ntp
from pyneuro.discovery.links import Links, model_scorer, rank_metrics, ranks
from pyneuro.discovery.ntp.prover import NeuralProver
from pyneuro.discovery.ntp.templates import SHAPES, Clause, survey
from pyneuro.errors import DataError, LimitError, ModelError, TrainingError

GRANDPARENT = "grandparent(X, Y) :- parent(X, Z), parent(Z, Y)."
HELD_OUT = [("grandparent", "p2", "p9"), ("grandparent", "p5", "p20")]
QUICK = {"steps": 40, "rounds": 2, "copies": 8}


def family():
    facts = [("parent", f"p{n // 2}", f"p{n}") for n in range(2, 32)]
    facts += [("grandparent", f"p{n // 4}", f"p{n}") for n in range(4, 32)]
    return "".join(f"{r}({a}, {b}).\n" for r, a, b in facts if (r, a, b) not in HELD_OUT)


@pytest.fixture(scope="module")
def trained():
    return ntp.fit(Data.from_text(family()), ntp.Settings(templates="inverse,chain", **QUICK))


@pytest.fixture(scope="module")
def tangle():
    """Random facts, loops included."""
    rows = np.random.default_rng(0).integers([3, 5, 5], size=(24, 3))
    return Links.of(Data.from_text("".join(f"r{r}(c{a}, c{b}).\n" for r, a, b in rows)))


def naive_bodies(facts, shape, x, y):
    """The relations along each path of that shape from x to y."""
    ways = SHAPES[shape]
    for between in permutations(set(range(5)) - {x, y}, len(ways) - 1) if x != y else ():
        nodes = [x, *between, y]
        ends = [
            (a, b) if way == "ahead" else (b, a) for way, a, b in zip(ways, nodes, nodes[1:], strict=False)
        ]
        yield from product(*([p for p, *pair in facts if tuple(pair) == each] for each in ends))


def test_scores_are_those_of_the_best_proof_without_the_goal_itself(tangle):
    prover = NeuralProver(
        tangle, survey(tangle, list(SHAPES), 10**6).pairs, copies=2, size=2, nearest=1, seed=0
    )
    facts, weights = [tuple(fact) for fact in tangle.facts.tolist()], prover.model.weights

    def unify(one, other, copy=...):
        return np.exp(-np.linalg.norm(weights[one].detach().numpy()[copy] - weights[other].detach().numpy()))

    def proofs(r, x, y):
        for p, a, b in set(facts) - {(r, x, y)}:
            pairs = ("relation", r, p), ("constant", x, a), ("constant", y, b)
            yield "fact", min(unify(f"{kind}({one})", f"{kind}({other})") for kind, one, other in pairs)
        for shape, copy in product(SHAPES, range(2)):
            for path in naive_bodies(set(facts) - {(r, x, y)}, shape, x, y):
                steps = enumerate((r, *path))
                yield "rule", min(unify(f"slot({shape},{k})", f"relation({p})", copy) for k, p in steps)

    goals = np.array(list(product(range(3), range(5), range(5))))
    found = [list(proofs(*goal)) for goal in goals.tolist()]
    by_rule = [max((score for how, score in own if how == "rule"), default=0) for own in found]
    with torch.no_grad():
        np.testing.assert_allclose(prover.by_rule(goals, prover.bodies), by_rule, atol=1e-5)
    np.testing.assert_allclose(prover.score(goals), [max(s for _, s in own) for own in found], atol=1e-5)


def test_support_counts_each_pair_once(tangle):
    facts, expected = {tuple(fact) for fact in tangle.facts.tolist()}, {}
    for shape in SHAPES:
        derived = {
            (path, *pair) for pair in permutations(range(5), 2) for path in naive_bodies(facts, shape, *pair)
        }
        for head, path in product(range(3), {path for path, _, _ in derived}):
            right = [(head, x, y) in facts for own, x, y in derived if own == path]
            if any(right) and (shape, path) != ("implication", (head,)):
                expected[Clause(head, shape, path)] = (sum(right), len(right))
    assert survey(tangle, list(SHAPES), 10**6).tallies == expected


def test_the_rule_is_found_and_its_file_predicts_held_out_facts(trained):
    found, links = trained.discovered(), trained.prover.links
    best = found.rules[0]
    assert (best.text, best.support) == (GRANDPARENT, 26) and best.confidence > 0.8
    assert f"% confidence {best.confidence:.3f}, support 26 of 28" in found.text
    score, held_out = model_scorer(found.model(), Data.from_text(family()), links), links.numbered(HELD_OUT)
    assert score(held_out) == pytest.approx([best.confidence] * 2, abs=2e-3)
    assert rank_metrics(ranks(score, links, held_out))["mrr"] == 1


def test_templates_also_learn_from_a_random_start():
    settings = ntp.Settings(templates="chain", start="random", steps=80, rounds=2)
    prover = ntp.fit(Data.from_text(family()), settings).prover
    rule = Clause(0, "chain", (1, 1))
    matches = [prover.matches()["chain", step][relation] for step, relation in enumerate((0, 1, 1))]
    assert rule in prover.decoded() and max(map(min, *matches)) > 0.8


def test_a_rule_is_worth_at_least_its_precision():
    untrained = pyneuro.discover("ntp", Data.from_text(family()), templates="chain", steps=1, lr=1e-6)
    assert [(rule.text, rule.confidence) for rule in untrained.rules] == [(GRANDPARENT, 26 / 28)]


def test_a_seed_gives_the_same_file(trained):
    again = pyneuro.discover("ntp", Data.from_text(family()), templates="inverse,chain", **QUICK)
    assert again.text.startswith(trained.discovered().text)  # and then says who wrote it


def test_the_file_trains_on_the_facts_or_on_labels(trained):
    model, data = trained.discovered().model(), Data.from_text(family())
    history = pyneuro.train(model, data, epochs=5, lr=0.1).history
    assert history[-1].train_loss < history[0].train_loss
    labelled = data + Data.from_text("own_labels. 1 :: link(grandparent, p2, p9).")
    assert list(model.ground(labelled).queries) == ["link(grandparent,p2,p9)"]


def test_known_rules_are_kept_and_a_discovered_file_can_be_given(trained):
    data, options = Data.from_text(family()), {"templates": "inverse", "steps": 2, "rounds": 1, "lr": 1e-4}
    known = "grandparent(A, C) :- parent(B, C), parent(A, B).\nparent(A, B) :- parent(B, A)."
    rules = {rule.text: rule for rule in pyneuro.discover("ntp", data, known=known, **options).rules}
    kept = rules[GRANDPARENT]
    assert (kept.confidence, kept.support, kept.cases) == (pytest.approx(26 / 28), 26, 28)
    assert rules["parent(X, Y) :- parent(Y, X)."].support == 0
    before = trained.discovered()
    after = pyneuro.discover("ntp", data, known=before.text, **options)
    assert {rule.text for rule in before.rules} <= {rule.text for rule in after.rules}


@pytest.mark.parametrize("name", ["'co-occurs with'", "table", "length", "link", "is", "'it''s $a'"])
def test_a_relation_may_have_any_name(name):
    data = Data.from_text("".join(f"{name}('A {n}', f({n})). other(f({n}), 'A {n}').\n" for n in range(6)))
    found = pyneuro.discover("ntp", data, templates="inverse", steps=1, rounds=1, copies=2)
    links = Links.of(data)
    assert (model_scorer(found.model(), data, links)(links.facts) > 0).all()
    assert len(found.model().ground(data)) > len(links.facts)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"known": "\nparent(X, Y) :- tall(X)."}, ModelError, "line 2: a rule is"),
        ({"known": "parent(X, Y) :- parents(Y, X)."}, ModelError, "no parents/2: did you mean parent"),
        ({"known": "parent(X, Y) :- parent(X, Y)."}, ModelError, "from itself"),
        ({"known": "parent(X, Y :-"}, ModelError, "known rules"),
        ({"templates": "chain,loop"}, TrainingError, "some of implication"),
        ({"templates": 3}, TrainingError, "some of implication"),
        ({"templates": "implication"}, DataError, "no fact has a path"),
        ({"max_paths": 10}, LimitError, "max_paths is 10"),
        ({"steps": 0}, TrainingError, "steps must be a positive integer"),
        ({"start": "best"}, TrainingError, "paths or random"),
        ({"min_confidence": 1.0, "steps": 1, "templates": "chain"}, TrainingError, "no rule reached"),
    ],
)
def test_mistakes_are_named(options, error, message):
    with pytest.raises(error, match=message):
        pyneuro.discover("ntp", Data.from_text(family()), **options)


def test_the_command_writes_a_file_that_query_accepts(write, tmp_path):
    facts, rules = str(write("family.pl", family())), str(tmp_path / "rules.pl")
    options = [f"--set={name}={value}" for name, value in QUICK.items()]
    written = CliRunner().invoke(main, ["discover", "ntp", facts, "--out", rules, "--progress", *options])
    assert written.exit_code == 0 and "40/40" in written.stderr
    asked = CliRunner().invoke(main, ["query", rules, facts, "-q", "link(grandparent, p2, p9)", "--json"])
    assert json.loads(asked.stdout)["value"] > 0.5
