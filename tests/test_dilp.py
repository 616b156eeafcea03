import json
import subprocess

import pytest
import torch
from click.testing import CliRunner

import pyneuro
from pyneuro.bridge import locate
from pyneuro.cli import main
from pyneuro.datasets import ilp
from pyneuro.discovery.dilp.chaining import Chaining
from pyneuro.discovery.dilp.clauses import Literal, bodies
from pyneuro.discovery.dilp.problem import read_problem
from pyneuro.discovery.dilp.space import Spaces
from pyneuro.discovery.dilp.templates import read_templates
from pyneuro.errors import DataError, LimitError, ModelError, TrainingError

RECURSIVE = "target: facts(0), self(1)"


def numbers(size):
    return "zero(0).\n" + "".join(f"succ({n}, {n + 1}).\n" for n in range(size))


def evens(size):
    return numbers(size) + "".join(f"{1 - n % 2} :: even({n}).\n" for n in range(size + 1))


def learn(text, **options):
    return pyneuro.discover("dilp", pyneuro.Data.from_text(text), **options)


def accuracy(found, text):
    return pyneuro.evaluate(found.model(), pyneuro.Data.from_text(text)).metrics["accuracy"]


def plain_prolog(write, rules, facts, goal):
    """What the goal prints in a swipl that knows nothing of pyneuro."""
    files = [write("rules.pl", rules), write("background.pl", facts)]
    command = [locate.prepare().executable, "-f", "none", "--no-packs", "-g", goal, "-t", "halt", *files]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
    assert done.stderr == ""
    return done.stdout


def test_the_command_learns_a_recursive_program_with_no_options(write, tmp_path):
    train, test, out = write("train.pl", evens(10)), write("test.pl", evens(40)), tmp_path / "even.pl"
    runner = CliRunner()
    result = runner.invoke(main, ["discover", "dilp", str(train), "--out", str(out)], catch_exceptions=False)
    assert "learnt_even(A) :- zero(A)." in result.stdout
    scored = runner.invoke(main, ["test", str(out), str(test), "--json"], catch_exceptions=False)
    assert json.loads(scored.stdout)["accuracy"] == 1
    goal = "setof(N, even(N), All), print(All)"
    assert plain_prolog(write, out.read_text(), numbers(15), goal) == "[0,2,4,6,8,10,12,14]"


def test_plain_prolog_terminates_on_a_cycle(write):
    task = ilp.task("connectedness")
    found = learn(task.train, template=RECURSIVE)
    assert accuracy(found, task.test) == 1
    facts, goal = "edge(a, b). edge(b, a). edge(c, a).", "setof(To, connected(a, To), All), print(All)"
    assert plain_prolog(write, found.text, facts, goal) == "[a,b]"


def test_an_invented_predicate_takes_the_name_in_the_template():
    task = ilp.task("grandparent")
    found = learn(
        task.train, template="target: facts(1) | target: below(1); parent/2: facts(0), facts(0)", holdout=0
    )
    assert {rule.text for rule in found.rules} == {
        "learnt_grandparent(A, B) :- parent(A, C), parent(C, B).",
        "parent(A, B) :- father(A, B).",
        "parent(A, B) :- mother(A, B).",
    }
    assert (found.rules[0].confidence, found.rules[0].support) == (1, task.train.count("1 ::"))
    assert accuracy(found, task.test) == 1


def test_wrong_labels_lower_the_confidence_and_leave_the_program_right():
    task = ilp.task("less_than", noise=0.1)
    found = learn(task.train, template=RECURSIVE, noise=0.15)
    assert "It gets 10 of the 100 training labels wrong." in found.text
    assert 0.7 < found.rules[0].confidence < 1
    assert accuracy(found, task.test) == 1


def test_a_program_that_does_not_fit_says_so_and_long_runs_show_progress(capsys):
    found = learn(ilp.task("less_than").train, template="target: facts(1)", progress=True)
    assert "% No template fits" in found.text
    assert "No template fits, so this is the best program met." in found.report()
    assert "template 1 of 1" in capsys.readouterr().err


def test_a_seed_fixes_the_result_and_the_file_trains_further():
    text = ilp.task("predecessor").train
    found = learn(text, seed=3)
    assert found.text == learn(text, seed=3).text
    model = found.model()
    model.loss(model.ground(pyneuro.Data.from_text(text))).backward()
    assert model.weights["log_odds"].grad < 0


def test_soft_steps_match_the_formula():
    problem = read_problem(pyneuro.Data.from_text(ilp.task("connectedness").train), None, None, None)
    space = Spaces(problem, 10**6).of(read_templates(RECURSIVE, 2)[0])
    chaining = Chaining(problem, space, 2, 3)
    logits = torch.randn(chaining.starts[-1], 2, generator=torch.Generator().manual_seed(0))
    chaining.set_logits(logits)
    size = len(own := problem.constants[0])
    at, edge = {constant: n for n, constant in enumerate(own)}, torch.zeros(size, size)
    for _, a, b in (row for row in problem.facts[0] if row[0] == 0):
        edge[at[a], at[b]] = 1

    def value(body, truth):
        grid, result = torch.meshgrid(*[torch.arange(size)] * 3, indexing="ij"), float(bool(body))
        for each in body:
            result = result * (truth if each.learnt else edge)[tuple(grid[v] for v in each.variables)]
        return result.amax(2) if body else 0

    truth, shares = torch.zeros(size, size), logits[:, 1].split([len(c.candidates) for c in space.choices])
    for _ in range(3):
        false = 1 - truth
        for choice, part in zip(space.choices, shares, strict=True):
            mixed = zip(part.softmax(0), choice.candidates, strict=True)
            false = false * (1 - sum(share * value(body, truth) for share, body in mixed))
        truth = 1 - false
    expected = [truth[at[a], at[b]] for world, a, b in problem.labels if world == 0]
    torch.testing.assert_close(chaining.infer()[: size * size, 1], torch.stack(expected))


def test_candidates_are_safe_distinct_and_not_circular():
    head = Literal(True, 0, (0,))
    edge, loop = Literal(False, 0, (0, 1)), Literal(False, 0, (0, 0))
    back = Literal(False, 0, (1, 0))
    assert [body for body in bodies(head, 2, [2], {}) if len(body) == 1] == [(loop,), (edge,), (back,)]
    assert bodies(head, 1, [2], {0: 1}) == [(edge, Literal(True, 0, (1,))), (back, Literal(True, 0, (1,)))]


@pytest.mark.parametrize(
    ("known", "template", "learnt"),
    [
        ("two(X, Z) :- succ(X, Y), Z is Y + 1.", RECURSIVE, "learnt_even(A) :- zero(A)."),
        ("even(X) :- even(Y), succ(Y, Z), succ(Z, X).", "target: facts(0)", "learnt_even(A) :- zero(A)."),
        (
            "even(0). odd(X) :- succ(Y, X), even(Y).",
            "target: below(1)",
            "learnt_even(A) :- succ(B, A), odd(B).",
        ),
    ],
)
def test_known_rules_are_a_start(write, known, template, learnt):
    found = learn(evens(10), known=known, template=template)
    assert learnt in [rule.text for rule in found.rules]
    assert accuracy(found, evens(20)) == 1
    assert plain_prolog(write, found.text, numbers(6), "setof(N, even(N), All), print(All)") == "[0,2,4,6]"


def test_any_name_and_constant_will_do(write):
    facts = "'it''s'('A b', f(1)). 'it''s'(1, 1.0).\ntab(f(1)). tab(1).\n"
    labels = "yes :: close('A b'). no :: close(1). no :: close(1.0). no :: close(f(1)).\n"
    found = learn(facts + labels)
    assert accuracy(found, facts + labels) == 1
    assert [rule.text for rule in found.rules] == ["learnt_close(A) :- 'it\\'s'(A, B), tab(B)."]
    assert plain_prolog(write, found.text, facts, "forall(close(X), print(X))") == "'A b'"


def test_worlds_share_common_facts_and_other_labels_are_not_read():
    worlds = [("lead", 1), ("cork", 0), ("gold", 1), ("foam", 0)]
    text = "heavy(lead). heavy(gold).\n" + "".join(
        f":- example({part}). part({part}). {label} :: sinks. {label} :: sank.\n" for part, label in worlds
    )
    found = learn(text, target="sinks")
    assert [rule.text for rule in found.rules] == ["learnt_sinks :- heavy(A), part(A)."]
    assert accuracy(found, text) == 1


@pytest.mark.parametrize(
    ("text", "options", "error", "message"),
    [
        (numbers(3), {}, DataError, "no labels"),
        (numbers(3) + "1 :: even(0).", {}, DataError, "no negative examples"),
        ("1 :: even(0). 0 :: even(1).", {}, DataError, "no background facts"),
        (evens(3) + "1 :: odd(1).", {}, DataError, "option target .*: even/1, odd/1"),
        (evens(3) + "red :: even(9).", {}, DataError, "not a binary label"),
        (evens(3), {"background": "zero, next"}, DataError, "has no next"),
        (evens(3), {"template": "target: facts(7)"}, TrainingError, "cannot read 'target: facts"),
        (evens(3), {"restarts": 0}, TrainingError, "restarts must be at least 1"),
        (evens(3), {"known": "even(X) :- \\+ even(X)."}, ModelError, "<known rules>.*inside another goal"),
        (evens(3), {"known": "\nodd(X :- a."}, ModelError, "<known rules>:2"),
        (evens(9), {"template": "target: self(0)"}, TrainingError, "better than none"),
        (evens(300), {"template": "target: below(1); p/2: self(1)"}, LimitError, "limit is 200,000"),
        (evens(3) + "wide(1, 2, 3, 4, 5, 6, 7, 8, 9).", {}, LimitError, "limit is 50,000"),
    ],
    ids=lambda value: "" if not isinstance(value, str) else value[-20:],
)
def test_refusals(text, options, error, message):
    with pytest.raises(error, match=message):
        learn(text, **options)


def test_each_task_has_both_labels_in_both_parts_and_noise_flips_only_training_labels():
    assert len(ilp.names()) == 20
    for name in ilp.names():
        clean, noisy = ilp.task(name), ilp.task(name, noise=0.1)
        assert all(label in part for label in ("1 ::", "0 ::") for part in (clean.train, clean.test)), name
        changed = sum(a != b for a, b in zip(clean.train.split("\n"), noisy.train.split("\n"), strict=True))
        assert (changed, noisy.test) == (round(0.1 * clean.train.count("::")), clean.test)
