import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from pyneuro.cli import main

MODEL = """:- use_module(library(pyneuro)).
:- input(x/1, []).
:- input(kind/2).
:- output(y/1, binary).
:- weight(w, [], [init(0.1)]).
:- weight(e(_Kind), []).
y(I) <= w * x(I), e(K), kind(I, K).
scaled(I) <= [w * x(I), 1].
undefined(I) <= log(x(I)).
:- activation(scaled/1, identity).
"""
DATA = "".join(f"{i - 19.5} :: x({i}). kind({i}, plain). {int(i >= 20)} :: y({i}).\n" for i in range(40))
FILES = ["model.pl", "data.pl"]


@pytest.fixture(autouse=True)
def folder(tmp_path, write, monkeypatch):
    write("model.pl", MODEL)
    write("data.pl", DATA + "stray(fact).\n")
    monkeypatch.chdir(tmp_path)


def run(*arguments, status=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def objects(result):
    return [json.loads(line, parse_constant=pytest.fail) for line in result.stdout.splitlines()]


def weight_files():
    return sorted(path.name for path in Path().glob("*.safetensors"))


def test_train_plots_and_never_writes_over_a_file_that_it_reads(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("m.pl", ":- input(x/1, []). :- output(y/1, binary). :- weight(w, []). :- include(rules).")
    rules, facts = write("rules.pl", "y(I) <= w * x(I)."), write("data/x.pl", "2 :: x(a). 1 :: y(a).")
    before = rules.read_text(), facts.read_text()

    def train(*options):
        return CliRunner().invoke(main, ["train", "m.pl", "data", "--epochs=2", *options])

    assert train("--plot=run.png").exit_code == 0
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")
    for options in (["--out=rules.pl"], ["--out=data/x.pl"], ["--plot=a.png", "--out=a.png"]):
        assert "would replace" in train(*options).stderr
    assert (rules.read_text(), facts.read_text()) == before


def test_check_shows_declarations_facts_and_groundings():
    lines = [" ".join(line.split()) for line in run("check", *FILES).stdout.splitlines()]
    for expected in ("scaled/1 [2] identity", "kind/2 40", "stray/1 1", "Proved 40 of 40 labelled atoms."):
        assert expected in lines
    assert any("model.pl:7 y/1 40 40 40" in line for line in lines)
    assert "Groundings" not in run("check", "model.pl").stdout
    assert "Plan:" in run("check", *FILES, "-q", "scaled(I)", "--plan").stdout


def test_train_then_test_and_query():
    [trained] = objects(run("train", *FILES, "--epochs", "30", "--lr", "0.1", "--out", "w", "--json"))
    assert (trained["part"], trained["count"]) == ("test", 8)
    tested = run("test", *FILES, "--weights", "w", "--json")
    assert "untrained" not in tested.stderr
    [metrics] = objects(tested)
    assert metrics == trained
    [metrics] = objects(run("test", *FILES, "--weights", "w", "--all", "--json"))
    assert (metrics["part"], metrics["count"]) == ("all", 40) and metrics["accuracy"] >= 0.95
    [answer] = objects(run("query", *FILES, "--weights", "w", "-q", "y(39)", "--json"))
    assert answer == {"query": "y(39)", "value": pytest.approx(1, abs=1e-3)}


def test_the_same_seed_prints_the_same_and_no_file_is_overwritten():
    first, again, other = (run("train", *FILES, "--epochs", "2", "--seed", seed).stdout for seed in "112")
    assert first == again != other
    assert weight_files() == ["model-2.safetensors", "model-3.safetensors", "model.safetensors"]


def test_cross_validation_writes_weights_only_when_asked():
    options = ["--folds", "2", "--epochs", "2", "--json"]
    [metrics] = objects(run("train", *FILES, *options))
    assert metrics["part"] == "folds" and "accuracy_std" in metrics and not weight_files()
    assert objects(run("train", *FILES, *options, "--out", "all.safetensors")) == [metrics]
    assert weight_files() == ["all.safetensors"]


def test_training_metrics_are_called_so_and_undefined_ones_are_null(write):
    write("one.pl", "1 :: x(a). kind(a, plain). 1 :: y(a).")
    result = run("train", "model.pl", "one.pl", "--epochs", "1", "--json")
    assert "Training metrics" in result.stderr
    assert objects(result)[0]["roc_auc"] is None


def test_query_answers_goal_by_goal():
    goals = ["-q", "y(nobody)", "-q", "scaled(20)", "-q", "undefined(0)"]
    result = run("query", *FILES, *goals, "--dtype", "float64", "--json")
    assert "untrained" in result.stderr
    assert objects(result) == [
        {"query": "y(nobody)", "value": None},
        {"query": "scaled(20)", "value": [0.05, 1.0]},
        {"query": "undefined(0)", "value": "NaN"},
    ]
    assert run("query", *FILES, *goals).stdout.splitlines() == [
        "y(nobody) has no proof",
        "scaled(20) = [0.05, 1]",
        "undefined(0) = nan",
    ]


def test_query_names_worlds_and_counts_new_members(write):
    run("train", *FILES, "--epochs", "1", "--out", "w")
    write("new.pl", ":- example(m1).\n0 :: x(a). kind(a, novel).")
    result = run("query", "model.pl", "new.pl", "--weights", "w", "-q", "y(I)", "--json")
    assert objects(result) == [{"query": "y(a)", "value": 0.5, "example": "m1"}]
    assert "read as zeros: 1 (e(novel))" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("check absent.pl", "absent.pl"),
        ("check broken.pl", "broken.pl:2"),
        ("train model.pl absent.pl", "absent.pl"),
        ("train model.pl", "no labelled atom"),
        ("train model.pl data.pl --out absent/w", "cannot write the weights"),
        ("train model.pl data.pl --out data.pl", "one of the files to read"),
        ("train model.pl data.pl --epochs 0", "epochs must be"),
        ("test model.pl data.pl --weights data.pl", "data.pl"),
        ("query model.pl data.pl -q unknown(X)", "unknown/1"),
    ],
)
def test_a_mistake_exits_with_2_and_a_message(write, arguments, message):
    write("broken.pl", ":- use_module(library(pyneuro)).\nh(X) <= nothing(X).")
    result = run(*arguments.split(), status=2)
    assert message in result.stderr and "epoch/s" not in result.stderr
    assert not result.stdout


def test_help_loads_neither_torch_nor_prolog():
    code = "import sys, pyneuro.cli; print({'torch', 'janus_swi', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_what_a_model_prints_stays_out_of_the_json(write):
    write("noisy.pl", ":- use_module(library(pyneuro)).\n:- writeln(hello).\nh <= 2.")
    command = [sys.executable, "-m", "pyneuro", "query", "noisy.pl", "-q", "h", "--json"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert objects(result) == [{"query": "h", "value": 2.0}] and "hello" in result.stderr


def test_ctrl_c_writes_the_best_weights():
    command = [sys.executable, "-m", "pyneuro", "train", *FILES, "--epochs", "100000000", "--patience", "0"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509 (a background job ignores it)
    ) as process:
        try:
            assert any("loss" in line for line in process.stderr)  # the bar shows a finished epoch
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == 130 and "Traceback" not in errors
    [metrics] = objects(run("test", *FILES, "--weights", "model.safetensors", "--json"))
    assert (metrics["part"], metrics["count"]) == ("test", 8)
