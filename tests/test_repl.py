"""The toplevel's predicates. One process serves all the tests: each consults a model of its own."""

import itertools
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import torch
from repl_support import HEADER, LAUNCHERS, Prompt

import pyneuro
from pyneuro.repl import Workspace

TRAINS = Path(__file__).parent.parent / "examples" / "trains"
GRAPH = """
:- input(edge/2).
:- input(x/1, []).
:- table reach/2.
reach(A, B) :- edge(A, B) ; reach(A, C), edge(C, B).
around(A) <= sum(x(B)), reach(A, B).
"""
COLOURS = """
:- input(colour/2).
:- input(size/1, []).
:- standardize(size/1).
:- output(good/1, binary).
:- weight(of(_), [1]).
:- weight(gain, []).
:- weight(rate, [], [init(2), fixed]).
good(T) <= of(C), gain * rate * size(T), colour(T, C).
"""
ITEMS = "".join(f"colour({k}, c{k % 2}). {k} :: size({k}). {k % 2} :: good({k}).\n" for k in range(40))
TRAIN = "train_model([epochs(3), progress(false)])"
_numbers = itertools.count()


@pytest.fixture(scope="module", params=LAUNCHERS)
def prompt(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("repl")
    (folder / "first.pl").write_text(HEADER)
    prompt = Prompt([*LAUNCHERS[request.param], "first.pl"], folder)
    yield prompt
    assert prompt.close() == 0


@pytest.fixture
def consult(prompt, tmp_path):
    """`consult(rules, data)` makes them the prompt's, and returns the model's file."""

    def consult_model(rules, data=""):
        model = tmp_path / f"model {next(_numbers)}.pl"
        model.write_text(HEADER + rules)
        (tmp_path / "data.pl").write_text(data)
        prompt.greeting = prompt.do(f"cd('{tmp_path}'), reset_weights, consult('{model}')")
        prompt.do("load_data('data.pl')")
        return model

    return consult_model


def weights(prompt):
    return dict(answer.split("=") for answer in prompt.answers("N=V", "current_weight(N, V)"))


def test_best_scores_that_differ_by_rounding_are_in_standard_order(prompt, consult):
    data = "0.3000001 :: x(10).  0.3 :: x(9).  0.2999999 :: x(2).  0.31 :: x(11)."
    consult(":- input(x/1, []).  y(A) <= x(A).", data)
    assert prompt.answers("A", "best_score(3, y(A), _)") == ["11", "2", "9"]
    assert prompt.answers("A", "A = 5, best_score(3, y(A), _)") == []


def test_scores_are_those_of_python_and_compose(prompt, consult):
    model = pyneuro.Model(consult((TRAINS / "trains.pl").read_text(), (TRAINS / "data.pl").read_text()))
    graph = model.ground(pyneuro.Data.load(TRAINS / "data.pl"), "eastbound(T)", fix_members=False)
    scores = {answer.query: answer.value for answer in model.predict(graph)}
    found = dict(answer.split("-") for answer in prompt.answers("G-V", "G = eastbound(_), score(G, V)"))
    assert {atom: float(value) for atom, value in found.items()} == pytest.approx(scores, abs=1e-6)
    best = sorted(found, key=lambda atom: -float(found[atom]))
    assert prompt.answers("eastbound(T)", "best_score(3, eastbound(T), _)") == best[:3]
    assert prompt.answers("eastbound(T)", "limit(3, order_by([desc(V)], score(eastbound(T), V)))") == best[:3]
    assert prompt.answers("G", f"G = eastbound(_), dif(G, {best[0]}), best_score(2, G, _)") == best[1:3]
    assert prompt.answers("V", "score(eastbound(nobody), V)") == []
    assert "several numbers" in prompt.error("best_score(1, look(_, _), _)")


def test_one_call_is_one_grounding(prompt, consult):
    consult(GRAPH, "edge(a, b). edge(b, c). 1 :: x(b). 2 :: x(c).")
    spy = "'pyneuro.model.model':'Model'"
    prompt.do(
        f"janus:py_call({spy}:ground, Real), janus:py_call('unittest.mock':create_autospec(Real), Spy),"
        f"janus:py_setattr(Spy, side_effect, Real), janus:py_call({spy}, Class),"
        "setup_call_cleanup(janus:py_setattr(Class, ground, Spy), findall(A, score(around(A), _), [a, b]),"
        " janus:py_setattr(Class, ground, Real)), janus:py_call(Spy:call_count, 1)"
    )


@pytest.mark.parametrize("worlds", [["none"], ["none", "w1", "m(2)"]], ids=["one world", "worlds"])
def test_random_edits_are_seen_by_scores_and_by_tabled_goals(prompt, consult, worlds):
    nodes = ["a", "'B b'", "1", "1.0", "f(x)", '"s"', "a for b"]
    draw = random.Random(len(worlds))
    edges = {(draw.choice(worlds), *draw.sample(nodes, 2)) for _ in range(8)}
    values = {node: draw.randint(1, 9) for node in nodes}
    common = "".join(f"edge({a}, {b}).\n" for world, a, b in sorted(edges) if world == "none")
    data = "".join(f"{value} :: x({node}).\n" for node, value in values.items())
    for name in worlds[1:]:
        data += f":- example({name}).\n" + "".join(f"edge({a}, {b}).\n" for w, a, b in edges if w == name)
    consult(GRAPH + common, data)
    first = set(edges), dict(values)
    for step in range(25):
        world, (a, b) = draw.choice(worlds), draw.sample(nodes, 2)
        action = draw.choice(["add", "remove", "value", "reload"]) if step != 20 else "reset"
        if action == "add":
            prompt.do(f"add_fact(edge({a}, {b}), {world})")
            edges.add((world, a, b))
        elif action == "remove" and edges:
            world, a, _ = draw.choice(sorted(edges))
            prompt.do(f"remove_fact(edge({a}, _), {world})")
            edges = {edge for edge in edges if edge[:2] != (world, a)}
        elif action == "value":
            values[a] = draw.randint(10, 99)
            prompt.do(f"add_fact({values[a]} :: x({a}))")
        elif action == "reset":
            prompt.do("reset_facts")
            edges, values = first
        else:
            prompt.do("reload_model")
        reached = {world: closure({e[1:] for e in edges if e[0] in ("none", world)}) for world in worlds}
        asked = worlds[1:] or worlds
        sums = {
            f"s({world},{a},{float(sum(values[to] for start, to in reached[world] if start == a))})"
            for world in asked
            for a, _ in reached[world]
        }
        assert set(prompt.answers("s(E,A,V)", "score(around(A), V, E)")) == sums
        assert set(prompt.answers("s(E,A,V)", f"E = {asked[-1]}, score(around(A), V, E)")) == {
            each for each in sums if each.startswith(f"s({asked[-1]},")
        }
        inside = {f"r({world},{a},{b})" for world in asked for a, b in reached[world]}
        assert set(prompt.answers("r(E,A,B)", "in_model(reach(A, B), E)")) == inside
        assert set(prompt.answers("r(A,B)", "reach(A, B)")) == {f"r({a},{b})" for a, b in reached["none"]}
        listed = prompt.answers("e(E,A,B)", "current_fact(edge(A, B), E)")
        assert sorted(listed) == sorted(f"e({','.join(edge)})" for edge in edges)


def closure(pairs):
    while more := {(a, d) for a, b in pairs for c, d in pairs if b == c} - pairs:
        pairs = pairs | more
    return pairs


def test_editing_while_backtracking(prompt, consult):
    consult(GRAPH, "edge(a, b). edge(b, c). 1 :: x(b). 2 :: x(c).")
    what_if = "edge(A, B), remove_fact(edge(A, B)), findall(X, reach(X, _), Left), reset_facts"
    assert prompt.answers("A-Left", what_if) == ["a-[b]", "b-[a]"]
    assert prompt.answers("A", "edge(A, _), reload_model, reload_model, garbage_collect_atoms") == ["a", "b"]


def test_ordinary_goals_look_up_many_facts_and_then_assert_them(prompt, consult):
    consult(GRAPH, "".join(f"edge({k}, f({k % 7})).\n" for k in range(3000)))
    prompt.do("remove_fact(edge(1, _)), add_fact(edge(1, 'B b')), add_fact(edge(1, w), one)")
    assert prompt.answers("B", "member(A, [1, 9, 9.0]), edge(A, B)") == ["'B b'", "f(2)"]
    assert prompt.answers("B", "in_model(edge(1, B), one)") == ["'B b'", "w"]
    assert prompt.answers("A", "limit(3, edge(A, f(_))), remove_fact(edge(A, _))") == ["0", "2", "3"]
    assert prompt.number("aggregate_all(count, (edge(A, B), edge(A, B)), V)") == 2997
    prompt.do("thread_create(edge(9, f(2)), Id), thread_join(Id, true)")


def test_users_tables_and_threads_see_the_edits(prompt, consult, tmp_path):
    consult(GRAPH, "edge(a, b).")
    (tmp_path / "mine.pl").write_text(":- table mine/1.\nmine(A) :- edge(A, _).\n")
    prompt.do("consult(mine)")
    prompt.do("findall(A, mine(A), [a]), add_fact(edge(c, d))")
    assert sorted(prompt.answers("A", "mine(A)")) == ["a", "c"]
    prompt.do("thread_create(edge(c, d), Id), thread_join(Id, true)")


def test_labels_are_facts(prompt, consult):
    consult(COLOURS, ITEMS)
    prompt.do("add_fact(yes :: good(0)), remove_fact(1 :: good(1))")
    assert prompt.answers("T-L", "member(T, [0, 1, 2]), current_fact(L :: good(T))") == ["0-yes", "2-0"]
    assert "39 atoms in all" in prompt.do("train_model([epochs(1), folds(2)])")
    prompt.do("remove_fact(good(_))")
    assert "no labelled atom" in prompt.error("train_model")


def test_several_labels_are_edited_trained_with_class_weights_and_scored(prompt, consult):
    rules = ":- output(y/1, labels([a, b])). :- weight(w, [2]). y(_) <= w."
    consult(rules, "[1, missing] :: y(1). [0, 1] :: y(2). [0, 0] :: y(3). [missing, missing] :: y(4).")
    prompt.do("add_fact([missing, 0] :: y(5)), add_fact([missing, missing] :: y(6))")
    printed = prompt.do("train_model([lr(0.1), class_weights([a=4]), progress(false)])")
    assert "the 4 atoms that were trained on" in printed and "Each label" in printed
    scores = [prompt.number(f"score(y(1), {pattern})") for pattern in ("[V, _]", "[_, V]")]
    assert scores == pytest.approx([4 / 6, 1 / 3], abs=0.01)
    prompt.do("train_model([epochs(1), class_weights(balanced), progress(false)])")


def test_a_table_is_read_once_and_its_rows_can_be_edited(prompt, consult, tmp_path):
    consult(GRAPH + ":- source(edge/2, links, [a, b]).", "1 :: x(2). 10 :: x(3).")
    with closing(sqlite3.connect(tmp_path / "graph.sqlite")) as database:
        database.executescript("create table links(a int, b int); insert into links values (1, 2), (2, 3);")
    prompt.do("load_data('graph.sqlite')")
    (tmp_path / "graph.sqlite").unlink()
    assert prompt.number("score(around(1), V)") == 11
    prompt.do("remove_fact(edge(2, 3))")
    assert prompt.number("score(around(1), V)") == 1
    assert "graph.sqlite" in prompt.error("reload_model")
    assert prompt.answers("A", "edge(A, _)") == ["1"]


def test_loading_a_file_again_replaces_its_facts(prompt, consult, tmp_path):
    consult(GRAPH, "edge(a, b). edge(a, c). 1 :: x(b).")
    (tmp_path / "data.pl").write_text("edge(a, b). edge(a, d). 5 :: x(b). stray(1).")
    remarks = prompt.do("remove_fact(edge(a, c)), load_data('./data.pl')")
    assert "stray/1" in remarks and "until reset_facts: 1" in remarks
    assert prompt.answers("B", "edge(a, B)") == ["b", "d"] and prompt.number("score(around(a), V)") == 5


def test_a_refusal_is_a_plain_message_and_changes_nothing(prompt, consult, tmp_path):
    model = consult(COLOURS + "colour(T, odd) :- T = 99.", ITEMS + ":- example(w).\ncolour(50, c1).")
    (tmp_path / "clash.pl").write_text("colour(70, c0).\n77 :: size(1).\n")
    (tmp_path / "loud.pl").write_text("colour(70, c0).\n:- writeln(ran).\n")
    prompt.do(TRAIN)
    everything = "score(good(T), V) ; current_weight(T, V) ; colour(T, V) ; current_fact(V :: size(T))"
    before = prompt.answers("T-V", everything)
    for goal, message in {
        "score(unknown(X), V)": "unknown/1",
        "score(_, V)": "instantiated",
        "G = good(G), score(G, V)": "acyclic",
        "add_fact(size(_))": "not ground",
        "add_fact([1, 2] :: size(3))": "not a number",
        "add_fact(maybe :: good(3))": "not a binary label",
        "add_fact(5 :: size(3), w)": "two values",
        "add_fact(2 :: colour(3, c1))": "has no shape",
        "add_fact(colour(3, 2020-01-02))": "2020",
        "add_fact(color(1, c1))": "color/2",
        "remove_fact(size(400))": "no fact size(400)",
        "remove_fact(colour(1, c1), w)": "common to all worlds",
        "remove_fact(colour(99, odd))": "computes",
        "assertz(colour(1, c0))": "add_fact",
        "retract(colour(1, c1))": "remove_fact",
        "consult(loud)": "load_data",
        "load_data('clash.pl')": "two values",
        "load_data('loud.pl')": "loud.pl:2",
        "load_data(data/pl)": "quotes",
        "load_weights('data.pl')": "data.pl",
        "save_weights('data.pl')": "other than weights",
        "save_weights('no/such/folder')": "cannot write",
        "train_model([epoch(2)])": "unknown option",
        "train_model([epochs(1.5)])": "integer",
        "train_model([lr(-1)])": "positive",
        "train_model([lr(1.0e38), progress(false)])": "",
        "why(good(1), [step(2)])": "unknown option",
        f"consult('{prompt.folder}/first.pl')": "would be lost",
    }.items():
        assert message in (printed := prompt.error(goal)) and "ran\n" not in printed, printed
    model.write_text(HEADER + COLOURS + "oops(.")
    assert f"{model.name}:11" in prompt.error("reload_model")
    assert prompt.answers("T-V", everything) == before


def test_training_and_files_agree_with_python(prompt, consult, tmp_path):
    model = pyneuro.Model(consult(COLOURS, ITEMS))
    untrained = prompt.answers("V", "current_weight(of(c1), V)")
    result = pyneuro.train(model, pyneuro.Data.from_text(ITEMS), epochs=5, lr=0.1)
    assert f"{result.metrics['loss']:.3f}" in prompt.do("train_model([epochs(5), lr = 0.1])")
    assert prompt.number("current_weight(of(c1), [V])") == pytest.approx(model.weights["of(c1)"].item())
    assert prompt.answers("C", "current_weight(of(C), _)") == ["c0", "c1"]
    assert prompt.answers("V", "current_weight(of(c2), V)") == []
    trained = weights(prompt)
    prompt.do("save_weights(w), reset_weights")
    assert prompt.answers("V", "current_weight(of(c1), V)") == untrained != [trained["of(c1)"]]
    prompt.do("load_weights(w)")
    assert weights(prompt) == trained
    model.reset()
    model.load(tmp_path / "w")
    assert model.weights["gain"].item() == float(trained["gain"])


def test_training_again_takes_in_new_members(prompt, consult):
    consult(COLOURS, ITEMS)
    prompt.do(TRAIN)
    before = weights(prompt)
    prompt.do("forall(between(0, 19, T), add_fact(colour(T, new))), remove_fact(colour(_, c0))")
    prompt.do("forall(between(20, 39, T), add_fact(colour(T, new))), add_fact(1000 :: size(3))")
    assert "read as zeros" in prompt.do("score(good(1), _)")
    prompt.do(TRAIN)
    after = weights(prompt)
    assert after.keys() - before.keys() == {"of(new)"}
    assert [after[name] for name in ("of(c0)", "mean_of(size/1)")] == [
        before["of(c0)"],
        before["mean_of(size/1)"],
    ]


def test_reloading_keeps_the_weights_that_fit(prompt, consult):
    model = consult(COLOURS + ":- weight(spare, [2]).\n:- weight(old, []).\ngone(1).", ITEMS)
    prompt.do(TRAIN)
    before, scores = weights(prompt), prompt.answers("V", "score(good(_), V)")
    prompt.do("reload_model")
    assert prompt.answers("V", "score(good(_), V)") == scores
    added = ":- weight(spare, [3]).\n:- weight(by(_), []).\ngood(T) <= by(C), colour(T, C).\nhere(1)."
    model.write_text(HEADER + COLOURS.replace("init(2)", "init(3)") + added)
    remarks = prompt.do("reload_model")
    assert "Kept: of(_), gain, mean_of(size/1), scale_of(size/1)\n" in remarks
    assert "Afresh: rate (another init), spare (was [2], is [3]), by(_) (new)\nDropped: old\n" in remarks
    after = weights(prompt)
    assert {name for name in after if after[name] != before[name]} == {"rate", "spare"}
    assert after["rate"] == "3.0" and "of(c1)" in after
    prompt.do("here(1), \\+ current_predicate(gone/1)")
    prompt.do(TRAIN)
    assert prompt.answers("C", "current_weight(by(C), _)") == ["c0", "c1"]


def test_statistics_that_a_reload_adds_are_measured_by_training(prompt, consult):
    model = consult(COLOURS.replace(":- standardize(size/1).", ""), ITEMS)
    prompt.do(TRAIN)
    model.write_text(HEADER + COLOURS)
    prompt.do(f"consult('{model}'), {TRAIN}")
    assert 15 < prompt.number("current_weight(mean_of(size/1), V)") < 25


def test_a_network_outlives_a_reload_and_still_resets_to_its_first_values(write):
    rules = ":- input(size/1, []). :- output(good/1, binary). :- network(net/1, [1]).\n"
    file = write("model.pl", HEADER + rules + "good(T) <= net([1] * size(T)).")
    model = pyneuro.Model(file, networks={"net": torch.nn.Linear(1, 1)})
    workspace = Workspace(model, [str(write("data.pl", ITEMS))])
    first = workspace.score("good(1)", "")
    workspace.train({"epochs": 3, "patience": 0})
    trained = workspace.score("good(1)", "")
    workspace.reload_model()
    assert workspace.score("good(1)", "") == trained != first
    workspace.reset_weights()
    assert workspace.score("good(1)", "") == first


def test_names_that_collide(prompt, consult):
    rules = """
    :- input(score/2). :- input(atom/1). :- input(last/2). :- input(train/1).
    pairs_keys(_, mine).
    grade(T) <= S, score(T, S), atom(T).
    """
    prompt.do("last([1], 1)")
    consult(rules, "score(t, 3). atom(t). last(a, b). train(t).")
    assert "[atom/1,score/2]" in prompt.greeting
    assert prompt.number("score(grade(t), V)") == 3
    assert prompt.answers("T-S", "in_model((atom(T), score(T, S)))") == ["t-3"]
    assert prompt.answers("A-B", "last(A, B), train(t)") == ["a-b"]
    assert "one of epochs, lr" in prompt.error("train_model([a(1)])")  # whose message needs pairs_keys/2
    consult(GRAPH)
    prompt.do("last([1], 1)")


def test_explanations_are_those_of_python(prompt, consult):
    rules = ":- input(x/1, [2]).\n:- output(kind/1, classes([cat, 'A dog'])).\nkind(A) <= x(A)."
    text = ":- example(one).\n[1,2] :: x(a).\n[4,3] :: x(b).\n:- example('T 2').\n[5,0] :: x(a)."
    model, data = pyneuro.Model(consult(rules, text)), pyneuro.Data.from_text(text, "data.pl")
    cases = [("kind(a)", "one"), ("kind(b)", "one"), ("kind(a)", "'T 2'")]
    whole = "".join(f"{model.why(data, goal, example=world)}\n" for goal, world in cases)
    assert prompt.do("forall(why(kind(_)), true)") == whole
    assert prompt.answers("A-E", "why(kind(A), [example(E)])") == ["a-one", "b-one", "a-'T 2'"]
    one = model.why(data, "kind(a)", example="'T 2'", component="A dog", steps=1)
    assert prompt.do("why(kind(a), [example('T 2'), component('A dog'), steps(1)])") == f"{one}\n"
    failure = model.why_not(data, "kind(b)", example="'T 2'")
    assert prompt.do("why_not(kind(b), [example('T 2')])") == f"{failure}\n"
    assert "x(b) fails" in prompt.error("why(kind(b), [example('T 2')])")


def test_make_reloads_the_model_that_the_command_was_given(tmp_path):
    (tmp_path / "m.pl").write_text(HEADER + "h <= 1.")
    own = Prompt([*LAUNCHERS["repl"], "m.pl"], tmp_path)
    (tmp_path / "m.pl").write_text(HEADER + "h <= 2.")
    remarks = own.do("make")
    assert remarks.startswith("Reloaded m.pl.") and "pyneuro.pl" not in remarks
    assert own.number("score(h, V)") == 2
    (tmp_path / "m.pl").write_text(HEADER + "h <= tow.")
    assert "m.pl:2: unknown" in own.error("make")
    assert own.number("score(h, V)") == 2
    assert own.close() == 0


def test_listing_shows_the_models_own_text_and_the_present_facts(prompt, consult):
    consult(GRAPH + "1 :: x(Node) :- edge(Node, Node).\n", "edge(a, b). edge(b, c). 2 :: x(b).")
    prompt.do("remove_fact(edge(a, b)), add_fact(edge(c, 'D'))")
    assert prompt.do("listing(around)") == "around(A) <= sum(x(B)), reach(A, B).\n"
    assert prompt.do("listing(edge/2)") == "edge(b,c).\nedge(c,'D').\n"
    assert prompt.do("listing(x)") == "1::x(Node) :-\n    edge(Node, Node).\n2::x(b).\n"
    assert "reach(A, C),\n" in prompt.do("listing(reach)")
    assert "noted(1)." in prompt.do("assertz(noted(1)), listing(noted)")


def test_an_ordinary_predicate_is_told_apart_from_those_with_facts_and_scores(prompt, consult):
    consult(GRAPH + "town(a).\n")
    for goal in "add_fact(town(b))", "remove_fact(town(a))":
        assert ".pl:8. To change its facts here, declare it with input(town/1)" in prompt.error(goal)
    for goal in "score(town(a), _)", "why(edge(a, b))", "why_not(reach(a, b))":
        assert "only true or false" in prompt.error(goal)


def test_training_resumes_from_a_checkpoint(prompt, consult):
    consult(COLOURS, ITEMS)
    prompt.do("train_model([epochs(6), progress(false)])")
    unbroken = prompt.number("score(good(1), V)")
    prompt.do("reset_weights, train_model([epochs(3), progress(false), checkpoint('run.ckpt')])")
    resumed = prompt.do("reset_weights, train_model([epochs(6), progress(false), checkpoint('run.ckpt')])")
    assert "after epoch 3" in resumed and prompt.number("score(good(1), V)") == unbroken


def test_a_failed_run_and_the_options_force_and_reuse(prompt, consult, tmp_path):
    root = ":- output(y/0, regression). :- weight(w, [], [init(1)]).\ny <= sqrt(w).\n-1 :: y.\n"
    consult(root, "")
    assert "loss is nan" in prompt.error("train_model([lr(0.07)])")
    assert 0 < (kept := prompt.number("current_weight(w, V)")) < 0.1
    assert "Wrote the weights" in prompt.error(f"train_model([lr({kept / 3.5})])")
    assert prompt.number("current_weight(w, V)") == kept
    (tmp_path / "notes").write_text("mine")
    assert "force(true)" in prompt.error("save_weights(notes)")
    prompt.do("save_weights(notes, [force(true)])")
    consult(root.replace("sqrt(w)", "-w"), "")
    assert "y/0" in prompt.error("load_weights(notes)")
    prompt.do("load_weights(notes, [reuse(true)])")
    assert prompt.number("score(y, V)") == -kept


def test_discover_sees_the_edits_and_spares_other_files(prompt, consult, tmp_path):
    consult(COLOURS, ITEMS)
    prompt.do("remove_fact(_ :: good(1)), add_fact(0 :: good(1))")
    goal = "discover(clauses, found, [target(good), holdout(0), form(crisp), progress(false){}])"
    printed = prompt.do(goal.format(""))
    assert "19 of 20 good(A) :- colour(A, c1)." in " ".join(printed.split())
    (tmp_path / "found").write_text("mine")
    assert "force(true)" in prompt.error(goal.format(""))
    prompt.do(goal.format(", force(true)"))
    assert "one of the files to read" in prompt.error("discover(clauses, 'data.pl', [force(true)])")
    assert "has no option epoch" in prompt.error("discover(clauses, other, [epoch(3)])")
    prompt.do("consult(found), load_data('data.pl')")
    assert prompt.number("score(good(3), V)") > 0.9 > 0.1 > prompt.number("score(good(2), V)")
