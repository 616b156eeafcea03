"""A model's variables get the warnings that swipl gives."""

import pickle
import re
import subprocess
from pathlib import Path

import pytest
from user_support import run, save

from pyneuro import Model
from pyneuro.bridge import locate

pytestmark = pytest.mark.usefixtures("empty_folder")

ROOT = Path(__file__).resolve().parents[1]
MISSPELT = ":- input(edge/2). :- input(x/1, []).\nh(N) <= sum(x(Neighbour)), edge(N, Neighbor).\n"
CLAUSES = """:- op(1200, xfx, <=).
a(_X, _X).
b(_x, _x, _1, _1, _Once).
c :- ( a(X, 1) ; a(X, 2) ).
d(Y) :- \\+ a(Z, 1), \\+ a(Z, Y).
e(Y) :- ( a(X, 1) ; a(X, 2) ), a(X, Y).
f :- ( a(X, 1) -> a(X, 2) ; a(X, 3) ).
g(Lone, Other) --> [].
h(A) <= a(A, B).
:- ignore(a(Q, 1)).
i(X) :- findall(Y, a(Y, _), X).
:- style_check(-singleton).
j(Quiet).
"""


def test_the_warnings_are_those_of_swipl(caplog):
    save("m.pl", CLAUSES)
    printed = subprocess.run(
        [locate.prepare().executable, "-g", "halt", "m.pl"], capture_output=True, text=True, check=False
    ).stderr
    wanted = re.findall(r"m\.pl:(\d+):\s+Warning:\s+(.*)", printed)
    Model("m.pl")
    found = [re.fullmatch(r"Warning: m\.pl:(\d+): (.*)", text.replace(", ", ",")) for text in caplog.messages]
    assert [match.groups() for match in found] == wanted
    assert len(wanted) == 7


@pytest.mark.parametrize("command", ["query m.pl -q h(a)", "check m.pl --expand", "train m.pl", "sql m.pl"])
def test_a_misspelt_variable_is_named(command):
    save("m.pl", MISSPELT)
    assert run(command).stderr.count("m.pl:2: Singleton variables: [Neighbour, Neighbor]") == 1


def test_templates_and_included_files_are_checked_once(caplog):
    save("quiet.pl", ":- style_check(-singleton).\np(Meant).\n")
    save("part.pl", ":- template(t(h)).\nh(X) <= 1.\n:- end_template.\n")
    save("m.pl", ":- include(quiet). :- include(part). :- t(a). :- t(b).\nq(Y).\n")
    pickle.loads(pickle.dumps(Model("m.pl").source))
    assert [re.sub(r"Warning: (.*/)?", "", text) for text in caplog.messages] == [
        "part.pl:2: Singleton variables: [X]",
        "m.pl:2: Singleton variables: [Y]",
    ]


def test_the_library_has_none(caplog):
    templates = sorted((ROOT / "prolog/pyneuro/models").glob("*.pl"))
    Model.from_text("\n".join(path.read_text(encoding="utf-8") for path in templates))
    assert len(templates) > 30 and not caplog.messages
