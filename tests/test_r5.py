from random import Random

import numpy as np
import pytest
import torch
from composition_support import FAMILY, FAMILY_RULES, LONGER, accuracy, stories, texts

import pyneuro
from pyneuro.discovery.r5.episode import Episode, replace
from pyneuro.discovery.r5.memory import Memory
from pyneuro.discovery.r5.network import Lesson, Network, view_of
from pyneuro.discovery.r5.search import TreeSearch
from pyneuro.discovery.tally import Problem, Record, audit
from pyneuro.errors import TrainingError

A, B, C, D, E = range(5)


def test_the_written_rules_answer_longer_chains():
    found = pyneuro.discover("r5", stories(FAMILY, 5), epochs=3)
    assert texts(found) == FAMILY_RULES
    assert accuracy(found, LONGER) == 1


@pytest.mark.parametrize("ablation", [{"network": False}, {"invented": 0}])
def test_the_ablations_learn_rules_that_stories_show_directly(ablation):
    assert texts(pyneuro.discover("r5", stories(FAMILY, 5), epochs=3, **ablation)) == FAMILY_RULES


def test_a_few_wrong_labels_change_no_rule():
    wrong = stories({"father sister": "father", "sister father father": "aunt"}, name="wrong")
    assert texts(pyneuro.discover("r5", stories(FAMILY, 6) + wrong, epochs=3)) == FAMILY_RULES


def test_a_step_that_no_label_names_needs_an_invented_relation():
    labels = {"a b c": "x", "c b a": "y"}
    found = pyneuro.discover("r5", stories(labels, 3), epochs=2, validation=0.0)
    assert len(found.rules) == 4 and all("invented_" in rule.text for rule in found.rules)
    assert accuracy(found, labels) == 1
    with pytest.raises(TrainingError, match="found no rules"):
        pyneuro.discover("r5", stories(labels, 3), epochs=2, invented=0)


def test_a_known_rule_is_kept_and_built_on():
    known = "'Half way'(X, Y) :- a(X, Z), b(Z, Y)."
    found = pyneuro.discover("r5", stories({"a b c": "x"}, 3), known=known, epochs=2)
    assert texts(found) == {known, "x(X, Y) :- 'Half way'(X, Z), c(Z, Y)."}


def test_a_seed_gives_one_result_and_progress_is_shown(capsys):
    data = stories({"a b c d": "x", "d c b a": "y", "a b": "c"}, 2)
    first = pyneuro.discover("r5", data, seed=3, epochs=2)
    assert capsys.readouterr().err == ""
    assert pyneuro.discover("r5", data, seed=3, epochs=2, progress=True).text == first.text
    assert "episodes" in capsys.readouterr().err


@pytest.mark.parametrize("option", [{"epochs": 0}, {"playouts": 0}, {"invented": -1}, {"validation": 0.9}])
def test_bad_options_are_refused_by_name(option):
    with pytest.raises(TrainingError, match=f"{next(iter(option))} must be"):
        pyneuro.discover("r5", stories(FAMILY), **option)


def test_a_move_replaces_each_occurrence_once():
    assert replace((A, A, A, B, A, A), (A, A), A) == (A, A, B, A)


def test_ending_on_an_invented_relation_rewrites_it_everywhere():
    memory = Memory(5, 2)
    first = Episode(memory, ((A, B, C),), {D: 1})
    first.commit([(A, B), (first.head((A, B)), C)])
    assert memory.heads == {(A, B): 5, (5, C): D}
    Episode(memory, ((A, B),), {E: 1}).commit([(A, B)])
    assert memory.heads == {(A, B): E, (E, C): D}


def test_moves_on_other_paths_are_not_stored():
    memory = Memory(5, 2)
    Episode(memory, ((A, B), (C, C, C)), {D: 1}).commit([(C, C), (A, B)])
    assert memory.heads == {(A, B): D}


def test_wrong_and_unused_rules_are_dropped_but_not_the_users():
    memory = Memory(5, 0, {(A, A): A})
    for pair in [(A, B), (B, B), (C, C)]:
        memory.add(pair, D)
    memory.reward([(A, A), (A, B)], -1)
    assert (A, B) not in memory.heads
    for _ in range(5):
        memory.reward([(B, B)], 1)
        memory.decay()
    assert memory.heads == {(A, A): A, (B, B): D}


def test_the_weakest_invented_relation_is_used_again():
    memory = Memory(5, 2)
    memory.add((A, B), 5)
    memory.add((B, A), 6)
    memory.reward([(A, B)], 3)
    assert memory.invent(1) == [6]
    assert memory.heads == {(A, B): 5}


@pytest.mark.parametrize("network", [None, Network(5, 0)])
def test_the_search_finds_the_only_order_that_gives_the_label(network):
    memory = Memory(5, 5, {(A, B): E, (E, C): E, (B, C): A, (A, A): D})
    moves, lessons = TreeSearch(Episode(memory, ((A, B, C),), {D: 1}), network, Random(0)).play(20)
    assert moves == [(B, C), (A, A)]
    assert [lesson.outcome for lesson in lessons] == ([1, 1] if network else [])


def test_the_network_learns_and_both_ways_to_read_it_agree():
    network, view = Network(5, 0), view_of(Memory(5, 0), ((A, B, C),), [(A, B), (B, C)])
    for _ in range(40):
        network.learn([Lesson(view, [0.0, 1.0], -1.0)])
    priors, value = network.judge(view)
    assert priors[1] > 0.9 and value < -0.8
    batch = [torch.from_numpy(each)[None] for each in (view.features, view.relations, np.ones(2, bool))]
    logs, values = network(*batch)
    assert [*logs[0].exp().tolist(), values.item()] == pytest.approx([*priors, value], abs=1e-5)


def test_support_and_confidence_count_stories():
    problems = [Problem(((A, B),), {C: 6, D: 2}), Problem(((A, B, B),), {E: 4})]
    assert audit([(A, B, C), (C, B, E), (B, B, A)], problems) == {
        (A, B, C): Record(10 / 16, 10, 12),
        (C, B, E): Record(4 / 8, 4, 4),
    }
