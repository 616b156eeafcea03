import pytest
import torch
from composition_support import FAMILY, FAMILY_RULES, LONGER, accuracy, stories, texts

import pyneuro
from pyneuro.discovery.ctp.prover import ConditionalProver
from pyneuro.errors import DataError, TrainingError

SMALL = {"rules": 3, "size": 16}


@pytest.mark.parametrize("select", ["linear", "attentive"])
def test_the_decoded_rules_answer_longer_chains(select):
    found = pyneuro.discover("ctp", stories(FAMILY, 2), select=select, **SMALL)
    assert texts(found) >= FAMILY_RULES
    assert all(0.5 < rule.confidence <= 1 and rule.support >= 2 for rule in found.rules)
    assert accuracy(found, LONGER) == 1


def test_the_rules_score_as_plain_backward_chaining_does():
    chains = [(0, 1), (2, 0, 1), (1, 1, 2, 0)]
    prover = ConditionalProver(3, "linear", rules=2, depth=2, size=4, seed=1)
    graph = prover.ground([[chain] for chain in chains])
    prover.model.weights.fix(graph)
    weights = prover.model.weights

    def best(goal, chain, depth):
        if len(chain) == 1:
            return -(goal - weights["embeddings"][chain[0]]).square().sum().item()
        proofs = [
            min(
                best(goal @ weights[f"select(first({rule}))"], chain[:split], depth - 1),
                best(goal @ weights[f"select(second({rule}))"], chain[split:], depth - 1),
            )
            for rule in (1, 2)
            for split in range(1, len(chain) if depth else 0)
        ]
        return max(proofs, default=-torch.inf)

    expected = torch.tensor([[best(goal, chain, 2) for goal in weights["embeddings"]] for chain in chains])
    torch.testing.assert_close(prover.log_scores(graph), expected, atol=1e-3, rtol=0)


def test_a_known_rule_is_kept_and_built_on():
    known = "'Half way'(X, Y) :- a(X, Z), b(Z, Y)."
    data = stories({"a b c": "x", "c c": "y"}, 3)
    found = pyneuro.discover("ctp", data, known=known, **SMALL)
    assert texts(found) >= {known, "x(X, Y) :- 'Half way'(X, Z), c(Z, Y)."}


def test_a_seed_gives_one_result_and_progress_is_shown(capsys):
    options = {"seed": 3, "depth": 1, "epochs": 40, **SMALL}
    first = pyneuro.discover("ctp", stories(FAMILY), **options)
    assert pyneuro.discover("ctp", stories(FAMILY), progress=True, **options).text == first.text
    assert "loss" in capsys.readouterr().err


def test_stories_too_long_for_the_depth_are_refused():
    with pytest.raises(DataError, match="2 to 4 edges apart.*depth"):
        pyneuro.discover("ctp", stories(LONGER))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"select": "memory"}, "select must be linear or attentive"),
        ({"rules": 0}, "rules must be a whole number of at least 1"),
        ({"lr": 0.0}, "lr must be"),
        ({"threshold": 2.0}, "threshold must be"),
        ({"depth": 5}, "lower rules or depth"),
        ({"epochs": 1, "threshold": 1.0, **SMALL}, "made no rule"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(TrainingError, match=message):
        pyneuro.discover("ctp", stories(FAMILY), **options)
