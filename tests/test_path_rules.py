"""library(pyneuro/path_rules) and `discover paths`, against walks and counts that are listed one by one."""

import json
import math
import random
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import pyneuro
from pyneuro import Data, Model
from pyneuro.cli import main
from pyneuro.discovery.paths.graph import read_graph
from pyneuro.errors import DataError, PyneuroError
from pyneuro.grounding.path_rules.evidence import EVIDENCE

NAMES = f"[{', '.join(EVIDENCE)}]"
MODEL = f"""
:- use_module(library(pyneuro/path_rules)).
:- input(edge/3).
:- input(evidence/3, [{len(EVIDENCE)}]).
{NAMES} :: evidence(R, X, Y) :- end_evidence(edge, rule, R, X, Y, {NAMES}).
shown(R, X, Y) <= evidence(R, X, Y).
offered(R, X, Y) <= likely_end(edge, rule, 3, R, X, Y).
"""
STEPS = ["a", "b", "inverse(a)", "inverse(b)"]


def random_case(seed):
    draw, nodes = random.Random(seed), [f"n{k}" for k in range(7)]
    facts = {(x, draw.choice("ab"), y) for x, y in (draw.sample(nodes, 2) for _ in range(45))}
    bodies = {(draw.choice(STEPS), tuple(draw.choices(STEPS, k=draw.randint(0, 4)))) for _ in range(40)}
    bodies |= {(draw.choice(STEPS), draw.choice(STEPS)) for _ in range(6)}
    rules = [
        (step, body, round(draw.uniform(-1, 1), 3), round(draw.uniform(-1, 1), 3), draw.randint(0, 9), 20)
        for step, body in sorted(bodies, key=str)
    ]
    text = ""
    for step, body, *figures in rules:
        written = f"has({body})" if body in STEPS else f"[{', '.join(body)}]"
        text += f"rule({step}, {written}, {', '.join(map(str, figures))}).\n"
    data = Data.from_text("".join(f"edge({x}, {r}, {y}).\n" for x, r, y in sorted(facts)))
    return facts, rules, Model.from_text(MODEL + text).double(), data, nodes


def naive_evidence(facts, rules, step, x, y):
    ends = defaultdict(set)
    for head, relation, tail in facts - {(y, step[8:-1], x) if "(" in step else (x, step, y)}:
        ends[relation, head].add(tail)
        ends[f"inverse({relation})", tail].add(head)
    opposite = {each: STEPS[(k + 2) % 4] for k, each in enumerate(STEPS)}

    def chance(node, path):
        if not path:
            return float(node == y)
        own = ends[path[0], node]
        return sum(chance(each, path[1:]) / len(own) for each in own if each != x)

    total, by_length = 0.0, defaultdict(list)
    for _, body, weight, slope, right, cases in (each for each in rules if each[0] == step):
        if body in STEPS:
            total += weight * bool(ends[body, y]) + slope * math.log1p(len(ends[body, y]))
        elif arriving := chance(x, body):
            total += weight + slope * math.sqrt(arriving)
            by_length[min(len(body), 3)].append(right / (cases + 5))

    def constant_rules(holder, head_holders):
        bodies = [ends[opposite[s], constant] for s in STEPS for constant in ends[s, holder]]
        return [len(each & head_holders) / (len(each) + 5) for each in bodies if len(each & head_holders) > 1]

    pooled = [f(by_length[k] or [0]) for k in (1, 2, 3) for f in (max, sum)]
    for own in (constant_rules(x, ends[opposite[step], y]), constant_rules(y, ends[step, x])):
        pooled += [max(own, default=0), sum(own), sum(each**3 for each in own)]
    degrees = [len(ends[step, x]), len(ends[opposite[step], y]), len(ends[step, y])]
    degrees += [sum(len(ends[each, node]) for each in STEPS) for node in (x, y)]
    return [total, *np.log(np.array(pooled) + 1e-4), *np.log1p(degrees), x == y]


@pytest.mark.parametrize("prover", ["sets", "goals"])
@pytest.mark.parametrize("seed", range(3))
def test_the_evidence_is_that_of_the_graph_without_the_link(seed, prover):
    facts, rules, model, data, nodes = random_case(seed)
    asked = [(step, x, y) for step in STEPS for x in nodes for y in [*nodes, "stranger"]][
        :: 1 if prover == "sets" else 5
    ]
    found = model(model.ground(data, [f"shown({', '.join(each)})" for each in asked], prover=prover))
    np.testing.assert_allclose(
        found.detach(), [naive_evidence(facts, rules, *each) for each in asked], atol=1e-4
    )


@pytest.mark.parametrize("prover", ["sets", "goals"])
def test_the_likely_ends_are_the_new_ones_with_the_highest_totals(prover):
    facts, rules, model, data, nodes = random_case(5)
    for x in nodes:
        totals = {y: naive_evidence(facts, rules, "a", x, y)[0] for y in nodes if (x, "a", y) not in facts}
        offered = [each[-3:-1] for each in model.ground(data, f"offered(a, {x}, _)", prover=prover).queries]
        assert sorted(map(totals.get, offered)) == pytest.approx(sorted(totals.values())[-3:])


@pytest.mark.parametrize(
    ("rule", "goal", "message"),
    [
        ("rule(a, [b], heavy, 0, 1, 1).", "shown(a, n0, n1)", r"rule\(a,\[b\],heavy,0,1,1\) is not rule"),
        ("rule(a, [b], 1, 0, 1, 1).", "offered(a, _, n1)", r"ask for the tails of inverse\(Relation\)"),
    ],
)
def test_a_mistake_is_named(rule, goal, message):
    with pytest.raises(PyneuroError, match=message):
        Model.from_text(MODEL + rule).ground(Data.from_text("edge(n0, a, n1). edge(n0, b, n1)."), goal)


def towns(folder, seed=0):
    """People live in the country of their town, and speak by their firm, which no path shows."""
    draw, facts = random.Random(seed), [(f"{town:03}", "in", f"Land {town % 6}") for town in range(40)]
    for person in range(300):
        town, firm = draw.randrange(40), draw.randrange(8)
        facts += [(f"p{person}", "born", f"{town:03}"), (f"p{person}", "works", f"f{firm}")]
        facts += [(f"p{person}", "lives", f"Land {town % 6}"), (f"p{person}", "speaks", f"tongue {firm % 4}")]
    missing = draw.sample([each for each in facts if each[1] in ("lives", "speaks")], 120)
    folder.mkdir()
    for name, own in (
        ("train", [f for f in facts if f not in missing]),
        ("valid", missing[:80]),
        ("test", missing[80:]),
    ):
        (folder / f"{name}.txt").write_text("".join("\t".join(each) + "\n" for each in own))
    return facts, missing[80:]


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def discovered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("towns") / "graph"
    facts, test = towns(folder)
    text = (folder / "test.txt").read_bytes()
    (folder / "test.txt").write_bytes(b"\xff it cannot be read")
    printed = json.loads(run("discover", "paths", folder, "--out", folder / "rules.pl", "--json"))
    (folder / "test.txt").write_bytes(text)
    return folder, printed, facts, test


def test_it_finds_the_planted_rules_without_the_test_file(discovered):
    _, printed, _, _ = discovered
    rules = {each["text"]: each for each in printed["rules"]}
    planted = rules["lives(X, Y) :- born(X, Z), in(Z, Y)."]
    assert planted["support"] == planted["cases"] > 200
    assert any(text.startswith("speaks(X, 'tongue 1') :- works(X, f") for text in rules)
    assert printed["held_out"]["count"] == 32 and printed["training"]["right"] > 0


def test_the_metrics_are_those_of_ranking_every_entity(discovered):
    folder, _, facts, test = discovered
    model, data = Model(folder / "rules.pl"), Data.load(folder)
    entities, ranks = sorted({name for x, _, y in facts for name in (x, y)}), []
    for x, relation, y in test:
        for step, source, end in ((relation, x, y), (f"inverse({relation})", y, x)):
            scores = {
                row.item: row.value for row in pyneuro.rank(model, data, f"link({step}, '{source}', _)", 999)
            }
            links = [(source, relation, e) if step == relation else (e, relation, source) for e in entities]
            rivals = [
                scores.get(e, -math.inf) for e, link in zip(entities, links, strict=True) if link not in facts
            ]
            ranks.append(1 + sum(each > scores[end] for each in rivals) + rivals.count(scores[end]) / 2)
    printed = json.loads(run("test", folder / "rules.pl", folder, "--json"))
    assert (printed["count"], printed["part"]) == (80, "test")
    assert printed["mrr"] == pytest.approx(np.mean(1 / np.array(ranks)), abs=1e-6)
    assert printed["hits@3"] == pytest.approx(np.mean(np.array(ranks) <= 3))
    assert printed["mrr"] > 0.9


def test_predict_gives_missing_links_and_why_their_paths(discovered):
    folder, _, facts, test = discovered
    person, _, land = next(each for each in test if each[1] == "lives")
    assert f'"lives","{person}","{land}",1,' in run("predict", folder / "rules.pl", folder, "--top", "1")
    town = next(y for x, relation, y in facts if (x, relation) == (person, "born"))
    why = Model(folder / "rules.pl").why(Data.load(folder), f"link(lives, {person}, '{land}')")
    assert why.proof.steps[0].given == (f"born({person}, '{town}')", f"in('{town}', '{land}')")
    assert sum(step.share for step in why.proof.steps) == pytest.approx(why.score)


def test_rules_and_embeddings_train_in_one_file(discovered, tmp_path):
    folder, embeddings = discovered[0], Path(__file__).parent.parent / "examples" / "links" / "distmult.pl"
    run("train", embeddings, folder, "--epochs", "3", "--out", tmp_path / "alone.safetensors")
    both = tmp_path / "both.pl"
    more = ":- distmult(embedded, 128).\n:- weight(mix, [], [init(0.1)]).\n"
    more += "link(R, X, Y) <= mix * embedded(R, X, Y).\n"
    both.write_text((folder / "rules.pl").read_text() + more)
    start = "--weights", tmp_path / "alone.safetensors", "--reuse-weights"
    printed = run(
        "train", both, folder, *start, "--epochs", "2", "--out", tmp_path / "both.safetensors", "--json"
    )
    assert json.loads(printed)["mrr"] > 0.9
    alone, trained = Model(embeddings), Model(both)
    alone.load(tmp_path / "alone.safetensors")
    trained.load(tmp_path / "both.safetensors")
    assert trained.weights["mix"].item() != pytest.approx(0.1)
    assert (trained.weights["embedded_entity(p0)"] - alone.weights["embedded_entity(p0)"]).abs().max() < 0.1


@pytest.mark.parametrize(("missing", "is_all_used"), [("c(n{}, n{})", True), ("c(n{}, m{})", False)])
def test_training_facts_are_left_out_only_where_no_missing_link_is_like_them(missing, is_all_used, write):
    pairs = [(x, y) for x in range(12) for y in range(12) if x != y]
    write("g/valid.nl", "".join(f"{missing.format(*each)}.\n" for each in pairs[:20]))
    facts = "".join(f"a(n{x}, n{y}).\nb(n{x}, n{y}).\n" for x, y in pairs) + "c(n11, n0).\n"
    graph = read_graph(Data.load(write("g/train.nl", facts).parent), np.random.default_rng(0))
    assert (len(graph.lessons(np.random.default_rng(0))) == 2 * len(graph.training)) == is_all_used


def test_a_known_rule_is_counted_and_written(tmp_path):
    towns(tmp_path / "graph")
    known = "speaks(X, Y) :- born(X, Z), in(Z, Y)."
    found = pyneuro.discover("paths", Data.load(tmp_path / "graph"), known=known, longest=1)
    assert "rule(speaks, [born, in], " in found.text and "rule(lives, [born, in]" not in found.text


@pytest.mark.parametrize(
    "text",
    [
        "007\tis\t7\nb c\tis\td\n",
        "\ufeffhead\trelation\ttail\r\n007\tis\t7\r\n\r\nb c\tis\td\t\r\n",
        "007,is,7\nb c, is, d",
        '"007"\t"is"\t"7"\n"b c"\t"is"\t"d"\n',
        '# made in May\nGraph\nHead;Tail;Relation\n007;7;is\n"b c";d;is\n007;7;is\n',
    ],
)
def test_a_file_of_triples_as_people_save_it(write, text):
    graph = Model.from_text(":- input(train/3). h(X, Y) <= train(X, is, Y).").ground(
        Data.load(write("g/train.txt", text).parent), "h(_, _)"
    )
    assert list(graph.queries) == ["h('007','7')", "h('b c',d)"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tr\tb\n\na\tr\n", "train.txt:3: a line must be a head, a relation and a tail"),
        ("a\tr\tb\nb\tr\tc\nc r d\n", "train.txt:3: a line must be"),
        ("a\tb\tr\nb\tc\tr\n", "train.txt: its second column seems to hold entities"),
    ],
)
def test_a_bad_file_is_named(write, text, message):
    with pytest.raises(DataError, match=message):
        pyneuro.discover("paths", Data.load(write("g/train.txt", text).parent))


def test_a_list_called_train_beside_facts_is_no_graph(write):
    write("d/train.txt", "1\n2\n")
    assert Data.load(write("d/facts.pl", "p(1).").parent).counts() == {"p/1": 1}
