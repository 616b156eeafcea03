"""One problem in the forms of Popper, Aleph, Progol and GILPS. Only `discover` runs any of it."""

import re

import pytest
from click.testing import CliRunner

import pyneuro
from pyneuro import Data
from pyneuro.cli import main
from pyneuro.errors import DataError

PARENTS = [(k, 2 * k + side) for k in range(1, 12) for side in (0, 1)]
BACKGROUND = "".join(f"{'mother' if a % 2 else 'father'}(p{a}, p{b}).\n" for a, b in PARENTS) + (
    "parent(X, Y) :- mother(X, Y).\nparent(X, Y) :- father(X, Y).\n"
    "unneeded(X) :- open('ran', write, S), close(S), mother(X, _).\n:- open('ran', write, S), close(S).\n"
)
TRUE = [f"grand(p{b // 4}, p{b})" for b in range(4, 24)]
FALSE = [f"grand(p{a}, p{b})" for b in range(4, 24) for a in (b // 2, b // 4 + 1) if a != b // 4]
MODES = ":- modeh(1, grand(+person, -person)).\n:- modeb(*, parent(+person, -person)).\n"


def lines(form, atoms):
    return "".join(form.format(each) + "\n" for each in atoms)


FORMS = {
    "popper": {
        "bk.pl": BACKGROUND,
        "exs.pl": lines("pos({}).", TRUE) + lines("neg({}).", FALSE),
        "bias.pl": "% body_pred(unneeded,1).\nhead_pred(grand,2). body_pred(parent,2).\n"
        ":- clause(C), #count{V : v(C,V)} != 1.",
    },
    "aleph": {
        "g.b": f":- set(i, 2).\n{MODES}:- determination(grand/2, parent/2).\n{BACKGROUND}",
        "g.f": lines("{}.", TRUE),
        "g.n": lines("{}.", FALSE),
    },
    "aleph in one file": {
        "g.pl": f":- use_module(library(aleph)).\n:- aleph.\n{MODES}:- begin_bg.\n{BACKGROUND}:- end_bg.\n"
        f":- begin_in_pos.\n{lines('{}.', TRUE)}:- end_in_pos.\n"
        f":- begin_in_neg.\n{lines('{}.', FALSE)}:- end_in_neg.\n"
    },
    "progol": {
        "g.pl": MODES.replace(".\n", "?\r\n") + BACKGROUND + lines("{}.", TRUE) + lines(":- {}.", FALSE)
    },
    "gilps": {
        "g.pl": f"{MODES}:- [facts, 'examples.pl', g].\n",
        "facts.pl": BACKGROUND,
        "examples.pl": lines("example({}, 1, 1).", TRUE) + lines("example({}, -1, 2).", FALSE),
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_program_and_every_command_takes_it(form, write, empty_folder):
    files = [write(f"problem/{name}", text) for name, text in FORMS[form].items()]

    def run(*arguments):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return " ".join(result.output.split())

    folder = files[0].parent
    printed = run("discover", "clauses", folder, "--out", "rules.pl", "--no-progress")
    assert "grand(A, B) :- parent(A, C), parent(C, B)." in printed
    assert "Directives that were not run: 2." in printed
    assert "unneeded" not in (empty_folder / "rules.pl").read_text()
    for data in [folder, *files[: form != "popper"]]:
        assert f"all {len({*TRUE, *FALSE})} labelled atoms: accuracy 1.000" in run("test", "rules.pl", data)
    assert run("query", "rules.pl", folder, "-q", "grand(p5, Who)").count("= 0.9") == 4
    explained = run("explain", "rules.pl", folder, "-q", "grand(p5, p21)")
    assert "mother(p5,p10)" in explained and "father(p10,p21)" in explained
    assert "accuracy 1.000" in run("train", "rules.pl", folder, "--epochs", "2", "--no-progress")
    assert not list(empty_folder.parent.rglob("ran"))


def test_a_file_from_a_popper_folder_takes_other_examples(write):
    files = [write(f"problem/{name}", text) for name, text in FORMS["popper"].items()]
    found = pyneuro.discover("clauses", Data.load(files[0].parent))
    others = write("others.pl", "pos(grand(p1, p7)). neg(grand(p7, p1)).")
    result = pyneuro.evaluate(found.model(), Data.load(files[0], others))
    assert (result.count, result.metrics["accuracy"]) == (2, 1)


@pytest.mark.parametrize("name", ["p{}", "{}"])
def test_the_facts_of_a_small_problem_are_not_carried_to_another(write, name):
    def problem(folder, shift):
        def moved(text):
            return re.sub(r"\bp(\d+)", lambda found: name.format((int(found[1]) + shift) % 24), text)

        [made] = {write(f"{folder}/{file}", moved(text)).parent for file, text in FORMS["popper"].items()}
        return Data.load(made)

    found = pyneuro.discover("clauses", problem("one", 0))
    assert pyneuro.evaluate(found.model(), problem("other", 5)).metrics["accuracy"] == 1


def test_a_background_that_fails_or_never_ends_is_passed_over(write):
    more = "loop(X) :- loop(X).\nbad(X) :- X > 1.\nopen_(_, _).\nparent(X, Y) :- step(X, Y).\nstep(p0, p1).\n"
    files = FORMS["popper"] | {"bk.pl": BACKGROUND + more}
    files["bias.pl"] += "body_pred(loop,1). body_pred(bad,1). body_pred(open_,2). body_pred(absent,1)."
    [folder] = {write(f"problem/{name}", text).parent for name, text in files.items()}
    assert [rule.text for rule in pyneuro.discover("clauses", Data.load(folder)).rules] == [
        "grand(A, B) :- parent(A, C), parent(C, B)."
    ]


def test_constants_of_modes(write):
    facts = "".join(f"has(m{k}, {'abc'[k % 3]}, {k % 7}).\n" for k in range(60))
    examples = "".join(
        f"example(good(m{k}), {1 if k % 3 == 1 and k % 7 % 2 == 0 else -1}).\n" for k in range(60)
    )
    modes = ":- modeh(1, good(+m)).\n:- modeb(*, has(+m, #kind, -n)).\n:- modeb(1, rest(+n, #int)).\n"
    found = pyneuro.discover(
        "clauses", Data.load(write("g.pl", f"{modes}rest(N, R) :- R is N mod 2.\n{facts}{examples}"))
    )
    assert [rule.text for rule in found.rules] == ["good(A) :- has(A, b, B), rest(B, 0)."]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"g.pl": f"{MODES}:- [lost].\n"}, r"g.pl:3: this loads lost, and there is no file"),
        ({"g.pl": f"{MODES}p(a b).\n"}, r"g.pl:3: .*Operator expected"),
        ({"g.pl": MODES, "h.pl": MODES}, "several problems: name one of g.pl, h.pl"),
        (FORMS["aleph"] | {"g.f": "grand(p1, p4).\ngrand(X, p5).\n"}, r"g.f:2: .*X"),
        (FORMS["aleph"] | {"g.b": f"{MODES}p(a).\n\nparent(X, Y) :- lost(X, Y).\n"}, r"g.b:5: .*lost/2"),
    ],
)
def test_a_mistake_is_named_with_its_line(write, files, message):
    [folder] = {write(f"problem/{name}", text).parent for name, text in files.items()}
    with pytest.raises(DataError, match=message):
        pyneuro.discover("clauses", Data.load(folder))
