"""The frame that the discovery methods share: stories, known rules, the written model and the command."""

import collections
import json
import math
import random

import pytest
from click.testing import CliRunner

import pyneuro
from pyneuro import Data
from pyneuro.cli import main
from pyneuro.discovery.compositions import DETOUR, Composition, write_compositions
from pyneuro.discovery.stories import Limits, read_known, read_stories
from pyneuro.errors import DataError, ModelError, PyneuroError, TrainingError

AUNT = "edge(a, b, father). edge(b, c, sister). aunt :: relation(a, c).\n"


def chains(text, **limits):
    return [story.chains for story in read_stories(Data.from_text(text), Limits(**limits))]


def test_a_detour_counts_only_with_slack_and_takes_no_edge_twice():
    text = AUNT + "edge(b, d, son). edge(d, b, father)."
    assert chains(text) == [(("father", "sister"),)]
    assert chains(text, slack=9) == [(("father", "sister"), ("father", "son", "father", "sister"))]


def test_a_world_sees_the_common_edges_and_not_another_worlds():
    text = """edge(a, b, p).
        :- example(1). edge(b, c, q). x :: relation(a, c).
        :- example(2). edge(b, c, r). x :: relation(a, c).
        :- example(3). x :: relation(a, c)."""
    stories = read_stories(Data.from_text(text))
    assert [(story.example, story.chains) for story in stories] == [
        ("1", (("p", "q"),)),
        ("2", (("p", "r"),)),
    ]
    assert stories.pathless == 1


def test_a_graph_with_a_million_paths_is_cut_to_the_limit():
    text = "".join(f"edge({k}, {k + 1}, {name})." + " " for k in range(20) for name in "pq")
    data = Data.from_text(text + "p :: relation(0, 20).")
    stories = read_stories(data, Limits(paths=3))
    assert stories.stories[0].chains == (("p",) * 20, ("p",) * 19 + ("q",), ("p",) * 18 + ("q", "p"))
    model = write_compositions("hand", [Composition("p", "p", "p", 0.5, 1)], stories).model()
    assert pyneuro.evaluate(model, data).metrics["accuracy"] == 1


def test_the_split_follows_the_seed_and_loses_nothing():
    stories = read_stories(pyneuro.datasets.generated_world(train=50, test=1).train)
    train, valid = stories.split(0.2, seed=1)
    assert (len(train), len(valid)) == (40, 10)
    assert {*train, *valid} == set(stories)
    assert valid == stories.split(0.2, seed=1)[1] != stories.split(0.2, seed=2)[1]


def naive_chart(chain, rules):
    if len(chain) == 1:
        return collections.Counter(chain)
    weights = collections.Counter()
    for k in range(1, len(chain)):
        left, right = naive_chart(chain[:k], rules), naive_chart(chain[k:], rules)
        for rule in rules:
            weights[rule.head] += rule.confidence * left[rule.first] * right[rule.second]
    return weights


@pytest.mark.parametrize("limits", [Limits(), Limits(paths=4, longest=5, slack=2), Limits(40, 4, 3)])
def test_the_written_model_scores_the_same_chains_as_training_reads(limits):
    draw = random.Random(0)
    terms = ["p", "'Q q'", "7", "'é'"]
    text = "".join(
        f":- example({world}). {draw.choice(terms)} :: relation(0, {world % 5}). "
        + "".join(
            f"edge({draw.randrange(5)}, {draw.randrange(5)}, {draw.choice(terms)}). " for _ in range(11)
        )
        for world in range(15)
    )
    data = Data.from_text(text)
    stories = read_stories(data, limits, keep_pathless=True)
    names = [*stories.relations, "hidden"]
    triples = sorted({tuple(draw.choices(names, k=3)) for _ in range(50)})
    rules = [Composition(*triple, draw.randrange(1, 100) / 100, 1) for triple in triples]
    model = write_compositions("hand", rules, stories).model().double()
    assert any(len(story.chains) > 1 for story in stories)
    for story, answer in zip(stories, model.predict(model.ground(data)), strict=True):
        weights = [
            1e-30
            + sum(
                naive_chart(c, rules)[name] * DETOUR ** (len(c) - len(story.chains[0])) for c in story.chains
            )
            for name in stories.relations
        ]
        assert answer.proved == bool(story.chains)
        assert answer.value == pytest.approx([weight / sum(weights) for weight in weights])


def test_rules_are_listed_best_first_with_plain_invented_names():
    stories = read_stories(Data.from_text(AUNT + "edge(c, d, invented_1)."))
    rules = [Composition("father", "sister", "#9", 1e-5, 2), Composition("#9", "sister", "aunt", 0.9, 5)]
    found = write_compositions("hand", rules, stories)
    assert [rule.text for rule in found.rules] == [
        "aunt(X, Y) :- invented_2(X, Z), sister(Z, Y).",
        "invented_2(X, Y) :- father(X, Z), sister(Z, Y).",
    ]
    assert "rule(invented_2, [father, sister], 1.0e-05, 2)." in found.text
    assert read_known(found.text) == [("invented_2", "sister", "aunt"), ("father", "sister", "invented_2")]


def test_odd_names_stay_text(ask):
    odd = "'it''s $rules,\\n% :- halt.'"
    text = f"edge(a, b, {odd}). edge(b, c, 'Up'). 'son-in-law' :: relation(a, c)."
    found = pyneuro.discover("chart", Data.from_text(text), restarts=1)
    assert read_known(found.text) == [("it's $rules,\n% :- halt.", "Up", "son-in-law")]
    assert list(ask(found.model(), "answer(a, c, 'son-in-law')", data=text).values()) == pytest.approx([1])


def test_a_written_model_can_be_edited_and_trained_further():
    data = Data.from_text(AUNT + "edge(a, d, mother). edge(d, e, brother). uncle :: relation(a, e).")
    rules = [Composition("father", "sister", head, 0.5, 1) for head in ("aunt", "uncle")]
    text = write_compositions("hand", rules, read_stories(data)).text
    model = pyneuro.Model.from_text(text + "rule(uncle, [mother, brother], 1, 0).")
    graph = model.ground(data)
    assert model.loss(graph).item() == pytest.approx(math.log(2) / 2)
    pyneuro.train(model, data, epochs=30, lr=0.1, holdout=0)
    assert model.loss(graph).item() < 0.05
    with pytest.raises(PyneuroError, match="unlce"):
        pyneuro.Model.from_text(text + "rule(unlce, [mother, brother], 1, 0).").ground(data)


def test_known_rules_are_chains_in_either_order_and_are_never_run():
    text = ":- halt(3). a(X, Y) :- c(Z, Y), b(X, Z). rule(d, [e, f])."
    assert read_known(text) == [("b", "c", "a"), ("e", "f", "d")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rule(a, [b, c]).\na(X, Y) :- b(Y, X).", "line 2: this is not a chain"),
        ("a(X, Y) :- b(X, Z), c(Y, Z).", "line 1: this is not a chain"),
        ("a(X, Y :- b.", "line 1: this is not Prolog"),
    ],
)
def test_other_known_rules_are_refused(text, message):
    with pytest.raises(ModelError, match=message):
        read_known(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("edge(a, b, p).", "no labels on relation/2"),
        ("edge(a, b). p :: relation(a, b).", "no facts of edge/3; it has edge/2"),
        ("edge(a, b, p). q :: relation(b, a).", "none leads from b to a"),
        ("edge(a, b, p). relation(a, b).", "needs a relation as its label"),
        ("edge(a, b, f(p)). q :: relation(a, b).", "an atom or integer as relation"),
        (AUNT + "uncle :: relation(a, c).", "two labels, aunt and uncle"),
        ("edge(a, b, p). q :: relation(a, b).", "nothing to compose"),
    ],
)
def test_unusable_data_is_explained(text, message):
    with pytest.raises(DataError, match=message):
        pyneuro.discover("chart", Data.from_text(text))


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("charts", {}, "there are: clauses, paths, chart, r5"),
        ("chart", {"step": 3}, "no option step; it has: restarts, steps"),
        ("chart", {"steps": "many"}, "takes a whole number"),
        ("chart", {"paths": 0}, "paths must be a whole number of at least 1"),
        ("chart", {"restarts": 0}, "restarts must be a whole number of at least 1"),
    ],
)
def test_wrong_options_are_explained(method, options, message):
    with pytest.raises(TrainingError, match=message):
        pyneuro.discover(method, Data.from_text(AUNT), **options)


def test_the_command_writes_a_model_that_the_others_take(write, tmp_path):
    data, out = str(write("data.pl", AUNT)), str(tmp_path / "rules.pl")
    known = str(write("known.pl", "uncle(X, Y) :- father(X, Z), brother(Z, Y)."))
    arguments = ["discover", "chart", data, "--out", out, "--known", known, "--set", "restarts=1", "--json"]
    rules = json.loads(CliRunner().invoke(main, arguments, catch_exceptions=False).stdout)["rules"]
    assert [(rule["text"][:5], rule["support"]) for rule in rules] == [("aunt(", 1), ("uncle", 0)]
    assert json.loads(CliRunner().invoke(main, ["test", out, data, "--json"]).stdout)["accuracy"] == 1


@pytest.mark.parametrize(
    ("extra", "message"),
    [(["--set", "steps"], "not NAME=VALUE"), (["--set", "seed=1"], "own option"), ([], "files to read")],
)
def test_the_command_refuses_before_it_writes(write, extra, message):
    data = write("data.pl", AUNT)
    result = CliRunner().invoke(main, ["discover", "chart", str(data), "--out", str(data), *extra])
    assert result.exit_code == 2
    assert message in result.output
    assert data.read_text() == AUNT
