"""Accents, spaces, a BOM, CRLF and the locale change no result."""

import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

import pyneuro
from pyneuro.cli import main

FILES = {
    "modèle é.pl": """:- use_module(library(pyneuro)).
:- include('règles à part').
:- use_module('aidé mod').
:- input(été/1, []). :- input(près/2). :- output(goût/1, classes([sucré, 'Salé'])).
:- weight(poidsé(_), [2]).
goût(X) <= poidsé(Y) * hé(X), près(X, Y), connu(Y).
""",
    "règles à part.pl": "% é\nhé(X) <= été(X),\n    atom_length(X, N), N < 5.\n",
    "aidé mod.pl": ":- module(MODULE, [connu/1]).\nconnu(café).\nconnu('東京').\n",
    "données é.pl": "1 :: été(zoë).\n-1 :: été('Éric').\nsucré :: goût(zoë).\n'Salé' :: goût('Éric').\n",
    "près.csv": "a,b\nzoë,café\nÉric,東京\n",
}
GIVEN = [f"dossier é/{name}" for name in ("modèle é.pl", "données é.pl", "près.csv")]
TRAINED = [*GIVEN, "--weights=poids é"]
COMMANDS = [
    ["train", *GIVEN, "--out=poids é", "--checkpoint=étape", "--epochs=2"],
    ["train", *GIVEN, "--out=poids é", "--checkpoint=étape", "--epochs=3", "--json"],
    ["query", *TRAINED, "-q", "goût(zoë)", "-q", "goût(X)"],
    ["query", *TRAINED, "-q", "goût('Éric')", "--json"],
    ["explain", *TRAINED, "-q", "goût(zoë)", "-q", "goût(où)"],
    ["ground", *GIVEN, "--out=prouvé"],
    ["test", "prouvé", "--weights=poids é"],
    ["check", GIVEN[0], "--expand"],
]
# One process for all the commands. Each comes as the bytes that a shell would pass.
DRIVER = """
import json, os, sys
from pyneuro.cli import main
for command in json.loads(sys.argv[1]):
    sys.argv[1:] = [os.fsdecode(word.encode()) for word in command]
    main(standalone_mode=False)
"""


def lay_out(folder, encode=str.encode):
    (folder / "dossier é").mkdir(parents=True)
    for name, text in FILES.items():
        text = text.replace("MODULE", folder.name)  # a process can load only one module of each name
        (folder / "dossier é" / name).write_bytes(encode(text))


def commands_in(folder):
    return [[word.replace("dossier", f"{folder}/dossier") for word in command] for command in COMMANDS]


def results(folder, printed):
    return printed.replace(str(folder), ""), (folder / "poids é").read_bytes()


def in_this_process(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        runs = [CliRunner().invoke(main, command) for command in commands_in(folder)]
    assert [run.stderr for run in runs if run.exit_code] == []
    return results(folder, "".join(run.stdout for run in runs))


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    lay_out(folder := tmp_path_factory.mktemp("plain"))
    return in_this_process(folder)


def test_accents_are_kept(expected):
    printed, weights = expected
    assert "goût('Éric') = [" in printed and "près(où,_) fails" in printed
    assert json.dumps("goût('Éric')") in printed
    assert json.dumps(["poidsé(café)", "poidsé(東京)"]).encode() in weights


def test_a_bom_and_crlf(tmp_path, expected):
    lay_out(tmp_path, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert in_this_process(tmp_path) == expected


def test_the_c_locale(tmp_path, expected):
    variables = {"LC_ALL": "C"}
    lay_out(tmp_path)
    command = [sys.executable, "-c", DRIVER, json.dumps(commands_in(tmp_path))]
    printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | variables, timeout=300)
    assert results(tmp_path, printed.decode()) == expected


def test_an_include_is_found_from_the_present_folder(write, ask, monkeypatch):
    for number in (1, 2):
        write(f"{number}/rules.pl", f"h <= {number}.")
        monkeypatch.chdir(
            write(f"{number}/m.pl", ":- use_module(library(pyneuro)). :- include(rules).").parent
        )
        assert ask(pyneuro.Model("m.pl"), "h") == {"h": number}


def test_a_name_that_is_not_utf8(write):
    name = os.fsdecode(b"caf\xe9")
    model = pyneuro.Model(write(f"{name}.pl", ":- use_module(library(pyneuro)). :- input(x/0, []). h <= x."))
    graph = model.ground(pyneuro.Data.load(write(f"{name}-data.pl", "3 :: x.")), "h")
    assert model(graph).tolist() == [3]
