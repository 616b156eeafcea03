"""`pyneuro explain`."""

import json

import pytest
from click.testing import CliRunner

import pyneuro
from pyneuro.cli import main

MODEL = """:- use_module(library(pyneuro)).
:- input(edge/2).  :- input(x/1, []).
h(X) <= sum(x(Y)), edge(X, Y), print(noise).
"""


@pytest.fixture
def explain(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("m.pl", MODEL)
    write("d.pl", "edge(a, p). edge(a, q). edge(b, q). edge(c, gone).\n3 :: x(p). -1 :: x(q).")
    return lambda *arguments: CliRunner().invoke(main, ["explain", "m.pl", "d.pl", *arguments])


def test_it_prints_what_python_gives(explain):
    model, data = pyneuro.Model("m.pl"), pyneuro.Data.load("d.pl")
    expected = [model.why(data, "h(a)"), model.why(data, "h(b)"), model.why_not(data, "h(c)")]
    assert explain("-q", "h(X)", "-q", "h(c)").stdout == "\n\n".join(map(str, expected)) + "\n"


def test_json_has_a_line_for_each_answer(explain):
    result = explain("-q", "h(X)", "-q", "h(c)", "--json", "--answers", "1")
    why, why_not = map(json.loads, result.stdout.splitlines())
    assert "h(X) has 2 answers" in result.stderr
    assert (why["proved"], why["query"], why["score"], why["result"]) == (True, "h(a)", 2, 2)
    assert [(step["text"], step["share"]) for step in why["proof"]["steps"]] == [("x(p)", 3), ("x(q)", -1)]
    assert why["facts"][0] == {"fact": "x(p)", "influence": 3, "where": "d.pl:2"}
    assert (why_not["proved"], why_not["rules"][0]["goal"]) == (False, "x(gone)")


def test_the_page_and_the_drawing(explain, tmp_path):
    result = explain("-q", "h(a)", "-q", "h(c)", "--html", "why.html", "--dot", "why.dot", "--facts", "1")
    assert "Facts by influence (1 of 4)" in result.stdout
    assert all(text in (tmp_path / "why.html").read_text() for text in ("edge(a,q)", "x(gone)"))
    assert "x(q)" in (tmp_path / "why.dot").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-q", "h(a)", "--html", "d.pl"], "one of the files to read"),
        (["-q", "h(a)", "--example", "one"], "no example one: it is all one world"),
        (["-q", "h(a"], "h(a"),
        (["-q", "g(a)"], "g/1"),
    ],
)
def test_mistakes(explain, arguments, message):
    result = explain(*arguments)
    assert result.exit_code == 2 and message in result.stderr


@pytest.mark.parametrize("command", ["explain", "query"])
def test_a_name_that_lacks_its_quotes_gets_a_remark(explain, write, command):
    write("d.pl", "edge('P1', p). edge('P2', p). edge('Dr P1', p). 3 :: x(p).")

    def remarks(goal):
        return CliRunner().invoke(main, [command, "m.pl", "d.pl", "-q", goal]).stderr

    assert "P1 is a variable, and matches anything. For the name, write 'P1'." in remarks("h(P1)")
    assert not any("variable" in remarks(goal) for goal in ("h('P1')", "h(Who)", "h('Dr P1')"))
