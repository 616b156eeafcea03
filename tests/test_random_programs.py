"""Seeded random programs give the values and gradients of the naive evaluator in `reference`."""

import dataclasses
import random
import re

import pytest
from reference import Evaluator, Expected, Features, data_text, generate, model_text, open_queries
from reference.functions import AGGREGATORS, FUNCTIONS
from reference.syntax import Aggregate, Call, For, find

import pyneuro

SEEDS = range(120)
FEATURES = [field.name for field in dataclasses.fields(Features)]


def check(program, shuffle, merge=True, prover="goals"):
    """Asks for every atom at once, then for a few one by one."""
    text = model_text(program, shuffle)
    print(text, data_text(program), sep="\n")  # pytest shows it on failure
    expected = Expected(program)
    model = pyneuro.Model.from_text(text).double().eval()
    data = pyneuro.Data.from_text(data_text(program))

    graph = model.ground(data, queries=open_queries(program), merge=merge, prover=prover)
    expected.set_families(model, graph)
    assert expected.assert_agrees(model, graph).keys() == expected.scores.keys()

    rng = random.Random(shuffle)
    predicate = rng.choice(program.predicates)
    guess = ",".join("1" if kind == "layer" else rng.choice(program.nodes) for kind in predicate.kinds)
    atoms = [atom for _, atom in expected.scores]
    # The last predicate stands on the others, and the guess may have no proof.
    for atom in {*atoms[-1:], f"{predicate.name}({guess})" if guess else predicate.name}:
        alone = model.ground(data, queries=[atom], merge=merge, prover=prover)
        assert alone.queries == [atom] * max(1, len(program.worlds))
        assert expected.assert_agrees(model, alone).keys() == {k for k in expected.scores if k[1] == atom}


@pytest.mark.parametrize("seed", SEEDS)
def test_random_program(seed):
    check(generate(seed, Features(repeated_values=seed % 3 == 0)), shuffle=seed, merge=seed % 4 != 0)


@pytest.mark.parametrize("seed", range(200, 260))
def test_random_program_by_sets(seed):
    check(generate(seed, Features(repeated_values=seed % 3 == 0)), shuffle=seed, prover="sets")


@pytest.mark.parametrize("seed", SEEDS[:6])
@pytest.mark.parametrize("shuffle", [None, 1000])
def test_the_same_program_in_another_order(seed, shuffle):
    check(generate(seed, Features(repeated_values=seed % 3 == 0)), shuffle)


@pytest.mark.parametrize("feature", FEATURES)
def test_one_feature_alone(feature):
    seed = FEATURES.index(feature)
    check(generate(seed, Features.only(feature)), shuffle=seed)


def test_the_programs_cover_the_language():
    programs = [generate(seed) for seed in SEEDS]
    rules = [predicate.rules for program in programs for predicate in program.predicates]
    assert {node.name for node in find(Call, rules)} == set(FUNCTIONS)
    assert {node.name for node in find(Aggregate, rules)} == set(AGGREGATORS)
    assert {node.name for node in find(For, rules)} == set(AGGREGATORS)
    text = "".join(model_text(program) + data_text(program) for program in programs)
    for construct in ("attend(", "optional(", "{", "\\+ h", " is ", "(_), [", ":- example(", "classes("):
        assert construct in text


def test_with_every_feature_off_programs_are_plain():
    text = "".join(model_text(generate(seed, Features.only())) for seed in range(30))
    assert not re.search(r"\\|;|{| for | is |optional|attend|sum\(|combine|output|activation|\[\d,", text)


def test_the_programs_prove_atoms_of_moderate_size():
    scores = [score for seed in SEEDS[:20] for score in Evaluator(generate(seed)).scores().values()]
    assert len(scores) > 200
    assert max(score.abs().max() for score in scores) < 1000
