"""What differs only by rounding is ranked by name, so that every processor prints the same."""

import random
from pathlib import Path

import numpy as np
import pytest

import pyneuro
from pyneuro.discovery.compositions import Composition, write_compositions
from pyneuro.discovery.stories import Limits
from pyneuro.discovery.tally import read_for_training
from pyneuro.ties import first_largest, ranked

FAMILY = Path(__file__).parent.parent / "examples" / "kinship" / "family.pl"


def blurred(value, draw):
    return value * (1 + draw.uniform(-3e-7, 3e-7))


@pytest.mark.parametrize("seed", range(5))
def test_rounding_does_not_change_a_ranking(seed):
    draw = random.Random(seed)
    exact = {name: draw.choice([-2.5, 0.0, 1e-9, 2e-9, 0.3, 0.30001, 7e8]) for name in range(60)}
    computed = {name: blurred(value, draw) for name, value in exact.items()}
    names = draw.sample(list(exact), len(exact))
    assert ranked(names, computed.get, int) == sorted(exact, key=lambda name: (-exact[name], name))


def test_close_numbers_do_not_chain_into_one_tie_and_counts_are_exact():
    sizes = [0.5 + step * 1e-7 for step in range(1000)]
    assert ranked(sizes, float, float)[0] == pytest.approx(max(sizes), abs=2e-6)
    assert ranked([1_000_000.0, 1_000_001.0], float, float) == [1_000_001.0, 1_000_000.0]


def test_the_first_of_tied_classes_is_predicted():
    assert first_largest(np.array([[0.2, 0.4, 0.40000003], [0.2, 0.3999, 0.4001]])).tolist() == [1, 2]


def test_discovered_rules_are_written_the_same_whatever_the_rounding():
    stories = read_for_training(pyneuro.Data.load(FAMILY), Limits(16, 24, 8), 0)
    texts = set()
    for draw in map(random.Random, range(5)):
        heads = draw.sample(stories.relations, len(stories.relations))
        rules = [Composition("father", "sister", head, blurred(5 / 16, draw), 2) for head in heads]
        texts.add(write_compositions("chart", rules, stories).text)
    assert len(texts) == 1


def test_an_explanation_shows_the_same_steps_whatever_the_rounding(build):
    model = build(":- input(x/2, []).  part(A) <= sum(x(A, _)).  whole <= sum(part(_)).")
    shown = set()
    for draw in map(random.Random, range(4)):
        facts = "".join(f"{blurred(0.3, draw)} :: x({a}, {b}).\n" for a in "abc" for b in "def")
        found = model.why(pyneuro.Data.from_text(facts), "whole", steps=9)
        shown.add((*(step.text for _, step in found.proof.walk()), *(each.fact for each in found.facts)))
    assert len(shown) == 1
