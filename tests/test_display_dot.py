"""DOT for models and proofs, as Graphviz itself reads and draws it."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner
from display_support import FILE, MARKUP, bushy, explanation_of, marked_up

from pyneuro import Model, ModelError
from pyneuro.cli import main
from pyneuro.display import dot
from pyneuro.explain.results import Step

TRAINS = Path(__file__).parent.parent / "examples" / "trains"


def drawn(source):
    """The lines of text in each node, and each edge with the first lines of its ends."""
    if shutil.which("dot") is None:
        pytest.skip("Graphviz's dot is not on PATH. As root, run: sh scripts/viewers.sh")
    run = subprocess.run(
        ["dot", "-Tjson"], input=source.encode(), capture_output=True, timeout=60, check=True
    )
    assert run.stderr == b""
    graph = json.loads(run.stdout)
    nodes = [[each["text"] for each in node["_ldraw_"] if each["op"] == "T"] for node in graph["objects"]]
    return nodes, [(nodes[edge["tail"]], nodes[edge["head"]], edge) for edge in graph.get("edges", [])]


def test_a_model_shows_what_each_rule_reads(build):
    model = build(""":- input(x/1, [2]). :- standardize(x/1). :- input(edge/2). :- input(gone/1).
        :- weight(w(_), [2,2]). :- weight(v, [1,2], [fixed]). :- output(y/1, binary). :- network(net/1, [2]).
        linked(A, B) :- edge(A, B) ; edge(B, A). :- input(big/1). big(A) :- edge(A, _), \\+ gone(A).
        h(A) <= net(x(A)), sum(w(B) * x(B) for linked(A, B)).
        y(A) <= v * h(A), \\+ gone(A), big(A). unused(1).""")
    nodes, edges = drawn(model.to_dot())

    def name(lines):
        return lines[-1] if lines[-1].startswith("<model>") else lines[0]

    first, second = "<model>:5", "<model>:6"
    assert sorted((name(a), name(b), e.get("style"), e.get("arrowhead")) for a, b, e in edges) == sorted(
        [
            ("edge/2", "linked/2", "dashed", None),
            ("edge/2", "big/1", "dashed", None),
            ("gone/1", "big/1", "dashed", "odot"),
            ("x/1", first, "solid", None),
            ("net", first, None, None),
            ("w(_)", first, None, None),
            ("linked/2", first, "dashed", None),
            (first, "h/1", None, None),
            ("h/1", second, "solid", None),
            ("v", second, None, None),
            ("gone/1", second, "dashed", "odot"),
            ("big/1", second, "dashed", None),
            (second, "y/1", None, None),
        ]
    )
    assert len(nodes) == 12  # none for the `for`, the statistics of x, or unused/1
    for lines in (
        ["x/1", "input [2]"],
        ["h/1", "[2], tanh"],
        ["y/1", "[1], binary output"],
        ["v", "[1,2] fixed"],
    ):
        assert lines in nodes


def test_a_proof_keeps_its_form_and_signs():
    proof = bushy(levels=2)
    nodes, edges = drawn(explanation_of(proof).to_dot())
    assert nodes[1] == ["+0.9  h0", "= 0.5", "if e(h0)", "rules.pl:3"]
    assert sorted((a[0].split()[1], b[0].split()[1], edge["color"]) for a, b, edge in edges) == sorted(
        (step.text, below.text, dot.DOWN if below.share < 0 else dot.UP)
        for _, step in proof.walk()
        for below in step.steps
    )


@pytest.mark.parametrize("name", MARKUP)
def test_markup_stays_text(name):
    model, data = marked_up(name)
    for shown, expected in (
        (model, f"{name}(X)<={name}(X,1,1)*{name}(X,Y),Y\\=={name}{FILE}:5"),
        (model.why(data, f"{name}({name})"), f"{name}({name},b)=2"),
        (model.why_not(data, f"{name}(none)"), f"{name}(none,_)fails"),
    ):
        nodes, _ = drawn(shown.to_dot())
        # Lines break anywhere.
        assert any(expected.replace(" ", "") in "".join(lines).replace(" ", "") for lines in nodes), nodes


def test_control_characters_and_a_huge_name_can_be_drawn():
    nodes, _ = drawn(explanation_of(Step("atom", "h" * 100_000, 1.0, where="a\x01\n\udcff.pl:1")).to_dot())
    assert nodes[0][-2].endswith("...") and nodes[0][-1] == r"a\x01\n\udcff.pl:1"


def test_a_model_from_a_saved_grounding_is_not_drawn_in_part():
    model, data = marked_up("p")
    with pytest.raises(ModelError, match="lacks the conditions"):
        Model.from_graph(model.ground(data)).to_dot()


def test_check_writes_the_picture(tmp_path):
    result = CliRunner().invoke(
        main, ["check", str(TRAINS / "trains.pl"), "--dot", str(tmp_path / "rules.dot")]
    )
    assert result.exit_code == 0 and "Weights:" in result.stdout
    nodes, _ = drawn((tmp_path / "rules.dot").read_text())
    assert ["look(T,I) <= roof(R), load(L), car(T,I,R,L)", "trains.pl:14"] in nodes


@pytest.mark.parametrize("target", ["model.txt", "part.pl", "facts.txt", "folder/x.csv", "nowhere/rules.dot"])
def test_check_writes_over_no_input(write, tmp_path, monkeypatch, target):
    files = {
        "model.txt": ":- include(part).",
        "part.pl": "h <= 1.",
        "facts.txt": "a.",
        "folder/x.csv": "a\n1",
    }
    for name, text in files.items():
        write(name, text)
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(
        main, ["check", str(tmp_path / "model.txt"), "facts.txt", "folder", "--dot", target]
    )
    assert result.exit_code == 2 and f"cannot write the picture to {target}" in result.output
    assert {name: Path(name).read_text() for name in files} == files
