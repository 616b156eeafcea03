"""Predictions as a data frame, and models and results as text and tables."""

import copy
import pickle
import re
import subprocess
import sys

import pandas as pd
import pytest
import torch

import pyneuro
from pyneuro import Data, Model, PyneuroError
from pyneuro.display.rule_text import packed, spaced
from pyneuro.training import Result

TWO_OUTPUTS = """
    :- input(x/1, []).
    :- output(kind/1, classes([cat, 1, '1', f(a)])).
    :- output(near/2, binary, [unproved(0.25)]).
    kind(X) <= x(X) * [1, 2, 0, -1].
    near(X, Y) <= x(X) - x(Y).
"""
LABELLED = """
    :- example(one). 1 :: x(a). f(a) :: kind(a). yes :: near(a, gone).
    :- example(two). -1 :: x(a). 2 :: x(b). 1 :: kind(a). no :: near(a, b).
"""


def rows(frame):
    return [
        {name: cell for name, cell in row.items() if isinstance(cell, list) or not pd.isna(cell)}
        for row in frame.to_dict("records")
    ]


@pytest.fixture
def answers(build):
    model = build(TWO_OUTPUTS)
    return model.predict(model.ground(Data.from_text(LABELLED)))


def test_a_frame_has_worlds_scores_classes_and_labels(answers):
    def classes(x):
        scores = torch.tensor([x, 2 * x, 0, -x], dtype=torch.float64).softmax(0).tolist()
        return dict(zip(["score_cat", "score_1", "score_1_", "score_f(a)"], scores, strict=True))

    kind = {"query": "kind(a)", "arg1": "a", "proved": True}
    near = {"arg1": "a", "query": "near(a,b)", "arg2": "b", "proved": True}
    expected = [
        {**kind, "example": "one", **classes(1), "predicted": 1, "label": "f(a)"},
        {
            **near,
            "example": "one",
            "query": "near(a,gone)",
            "arg2": "gone",
            "score": 0.25,
            "label": 1,
            "proved": False,
        },
        {**kind, "example": "two", **classes(-1), "predicted": "f(a)", "label": 1},
        {**near, "example": "two", "score": torch.tensor(-3.0).sigmoid().item(), "label": 0},
    ]
    assert rows(answers.to_frame().sort_values(["example", "query"])) == list(map(pytest.approx, expected))


def test_arguments_are_read_by_prolog(build):
    cells = {
        "'a,b'": "a,b",
        r"'it\'s (\\'": "it's (\\",
        "f(x, 'Y, z')": "f(x,'Y, z')",
        "[1, 2]": "[1,2]",
        "[]": "[]",
        "(p :- q, r)": "p:-q,r",
        '"é"': "é",
        "'None'": "None",
        "'7'": "7",
        "7": 7,
        "-2.5": -2.5,
        "1r3": "1r3",
        str(10**30): 10**30,
    }
    model = build("h(_, end) <= [1, 2].\n(_ - _) <= 1.")
    frame = model.predict(model.ground(queries=[f"h({term}, end)" for term in cells] + ["a - b"])).to_frame()
    assert [(type(cell), cell) for cell in frame["arg1"]] == [(type(c), c) for c in [*cells.values(), "a"]]
    assert list(frame["arg2"]) == ["end"] * len(cells) + ["b"]
    assert list(frame["score"]) == [[1, 2]] * len(cells) + [1]


def test_a_missing_cell_does_not_round_the_integers_beside_it(build):
    model = build(f":- input(p/2). p({2**53 + 1}, a).\nh(X, Y) <= p(X, Y).")
    frame = model.predict(model.ground(queries=["h(X, a)", "h(X, b)"])).to_frame()
    assert rows(frame) == [
        {"query": f"h({2**53 + 1},a)", "arg1": 2**53 + 1, "arg2": "a", "score": 1, "proved": True},
        {"query": "h(_,b)", "arg2": "b", "proved": False},
    ]
    assert frame["score"].dtype == "float64"


def test_answers_are_a_list_whose_labels_follow_its_order(answers):
    assert answers == list(answers) and all(type(answer) is pyneuro.Answer for answer in answers)
    before = rows(answers.to_frame())
    answers.reverse()
    del answers[1]
    for same in answers, pickle.loads(pickle.dumps(answers)), copy.deepcopy(answers), copy.copy(answers):
        assert rows(same.to_frame()) == [before[3], before[1], before[0]]
    answers.append(copy.copy(answers[0]))
    with pytest.raises(PyneuroError, match="answers of another prediction"):
        answers.to_frame()
    assert answers._repr_html_() is None


def test_no_answers_are_an_empty_frame(build):
    model = build("h <= 1.")
    answers = model.predict(model.ground(queries=["h"]).select([]))
    assert list(answers.to_frame().columns) == ["query", "score", "proved"] and not len(answers.to_frame())


def test_without_pandas_the_error_says_what_to_install(answers, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(PyneuroError, match="pip install pandas"):
        answers.to_frame()


def table_rows(shown):
    found = re.findall(r"<tr>(.*?)</tr>", shown._repr_html_(), re.S)
    return [" ".join(re.sub(r"<.*?>", " ", row).split()) for row in found]


def test_a_long_list_of_answers_is_cut(build):
    model = build("h(N) <= N / 2, between(1, 2000, N).")
    answers = model.predict(model.ground(queries=["h(0)", "h(N)"]))
    assert table_rows(answers)[:3] == ["query score", "h(0) no proof", "h(1) 0.5"]
    assert len(table_rows(answers)) == 21 and "and 1,981 more" in answers._repr_html_()


def test_a_result_shows_its_folds():
    folds = tuple(Result({"f1": f1}, "test", 4, best_epoch=7) for f1 in (0.5, float("nan")))
    result = Result({"f1": 0.5, "f1_std": 0.25}, "folds", 8, folds=folds)
    assert "Means over 2 held-out folds, 8 atoms in all" in result._repr_html_()
    assert table_rows(result) == [
        "f1 0.500 (sd 0.250)",
        "fold atoms best epoch f1",
        "1 4 7 0.500",
        "2 4 7 undefined",
    ]


def test_a_model_prints_its_rules_shapes_and_weights():
    model = Model.from_text(
        """:- input(x/1, [2]). :- output(y/0, regression). :- network(net/1, []). :- weight(w(_), [2]).
        :- weight(v, [2,2], [init([[1, 2], [3, -4]]), fixed]). :- weight(b, [], [init(0.5)]).
        y <= net(v * sum(w(A) * x(A) for x(A))), b.""",
        networks={"net": torch.nn.Linear(2, 1)},
    )
    assert "a family, whose members training will find" in str(model)
    graph = model.ground(Data.from_text("[1, 2] :: x(a). 1 :: y."))
    assert [" ".join(line.split()) for line in str(model).splitlines()] == [
        "Model of 1 rule",
        "Inputs:",
        "x/1 [2]",
        "Neural predicates:",
        "y/0 [] identity output: regression",
        "Weights:",
        "w(_) [2] a family of 1: w(a)",
        "v [2,2] from -4 to 3 fixed",
        "b [] 0.5",
        "Networks:",
        "net [] Linear",
        "Rules:",
        "<model>:3 y <= net(v * sum(w(A) * x(A) for x(A))), b",
    ]
    assert "not given" in str(Model.from_graph(graph)) and "Weights" not in str(model.rules_only())


@pytest.mark.parametrize(
    "rule",
    [
        r"h(X, -1) <= 1.5e-10 * (X - 2) / -X, X is 2**3//2, \+X=1, (X>0->true;fail)",
        r"""'a<=b'('it\'s, a+b', "c*d\"") <= sum([1, 2] for member(_, ['a\\', 'x-y']))""",
    ],
)
def test_spacing_leaves_a_rule_as_it_was(build, rule):
    def printed(text):
        return build(f"{text}.").program.rules[0].text

    assert spaced(printed(rule)) == rule
    assert printed(packed(printed(rule))) == printed(rule)


def test_a_model_imports_no_display():
    check = (
        "import sys, pyneuro; pyneuro.Explanation, pyneuro.Failure; print('torch' in sys.modules);"
        "import pyneuro.model.model;"
        "print({'pyneuro.display', 'jinja2', 'graphviz', 'matplotlib', 'pandas', 'IPython'} & {*sys.modules})"
    )
    printed = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, check=True).stdout
    assert printed.split() == ["False", "set()"]
