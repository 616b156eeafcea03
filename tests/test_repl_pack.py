"""`swipl model.pl`: the pack, and what it says where it cannot work."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from repl_support import HEADER, OWN_SWIPL, Prompt

import pyneuro
from pyneuro.bridge import locate

ROOT = Path(__file__).parent.parent
MODEL = HEADER + ":- input(x/1, []).\n:- weight(w, []).\n:- writeln(loading).\ndouble(A) <= w * x(A).\n"
WITHOUT_JANUS = (
    "absolute_file_name(library(janus), F, [file_type(prolog), access(read), file_errors(fail)]) ->"
    " file_directory_name(F, D), wrap_predicate(user:file_search_path(_, P), hide, W,"
    " (W, \\+ (absolute_file_name(P, A, [file_type(directory), file_errors(fail)]), A == D))) ; true"
)
# Prolog inside Python stands in for Python inside Prolog: the library's steps are the same.
CONSULT = """
import sys
from pyneuro.bridge import locate
locate.prepare()
import janus_swi
sys.modules["torch"] = None
janus_swi.query_once("asserta(file_search_path(library, Folder)), consult(model)", {"Folder": sys.argv[1]})
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "model.pl").write_text(MODEL)
    (tmp_path / "data.pl").write_text("2 :: x(a).\n:- writeln(ran).\n")
    monkeypatch.chdir(tmp_path)


def printed(*command, typed=""):
    run = subprocess.run(command, input=typed, capture_output=True, text=True, timeout=120, check=False)
    return run.stdout + run.stderr


def swipl(*arguments, typed=""):
    return printed(locate.prepare().executable, "-q", "-f", "none", *arguments, typed=typed)


def test_the_folder_that_pip_installs_is_a_pack(tmp_path):
    for file in WheelBuilder(str(ROOT)).recurse_included_files():
        if file.path.endswith(".pl"):
            (tmp_path / file.distribution_path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file.path, tmp_path / file.distribution_path)
    pack = tmp_path / "pyneuro"
    assert (pack / "pack.pl").is_file()  # without it, pack_install would look for "." on its server
    options = f"[interactive(false), register(false), pack_directory('{tmp_path}/packs')]"
    swipl("-g", f"cd('{pack}'), pack_install('.', {options})", "-t", "halt")
    uses = (
        "use_module(library(pyneuro)), use_module(library(pyneuro/paths)), current_op(P, xfx, <=), print(P)"
    )
    assert swipl("--no-packs", "-g", f"attach_packs(packs), {uses}", "-t", "halt") == "1200"


def test_without_janus_it_says_so_and_runs_neither_file():
    Path("init.pl").write_text(f":- use_module(library(prolog_wrap)).\n:- {WITHOUT_JANUS}.\n")
    text = swipl(
        "-f", "./init.pl", "-p", f"library={ROOT}/prolog", "model.pl", "data.pl", typed="score(a, V).\n"
    )
    assert "has no library(janus)" in text and "pyneuro repl" in text and "No model is loaded" in text
    assert "ran\n" not in text and "loading" not in text and "Warning" not in text


def test_a_janus_without_its_python(tmp_path):
    (tmp_path / "janus.so").write_text("")
    (tmp_path / "janus.pl").write_text(":- module(janus, []).\n")
    paths = ["-p", f"foreign={tmp_path}", "-p", f"library={tmp_path}:{ROOT}/prolog"]
    text = swipl(*paths, "model.pl")
    assert "cannot load its Python" in text and "janus.so" in text and text.count("ERROR") == 4


def test_a_python_without_torch():
    text = printed(sys.executable, "-c", CONSULT, ROOT / "prolog")
    assert "cannot import pyneuro" in text and "torch" in text and f"{sys.prefix}/bin/python3 -m pip" in text
    assert "Traceback" not in text


def test_a_pack_of_another_version(tmp_path):
    library = shutil.copytree(ROOT / "prolog", tmp_path / "old")
    with (library / "pyneuro" / "models" / "gcn.pl").open("a") as file:
        file.write("% changed\n")
    text = printed(sys.executable, "-c", CONSULT, library)
    assert "not the one that Python's pyneuro came with" in text and f"library={ROOT}/prolog" in text


@pytest.mark.skipif(
    not OWN_SWIPL, reason="set PYNEURO_SWIPL to a swipl with the pack, and pyneuro in its Python"
)
def test_swipl_takes_data_and_weights_and_reads_the_model_once(tmp_path):
    Path("data.pl").write_text("2 :: x(a).\n")
    Path("more.pl").write_text("3 :: x(b).\n")
    model = pyneuro.Model("model.pl", seed=5)
    model.save("w.safetensors")
    expected = model(model.ground(pyneuro.Data.load("data.pl", "more.pl"), "double(_)")).tolist()
    prompt = Prompt(
        [OWN_SWIPL, "-q", "model.pl", "data.pl", "--weights", "w.safetensors", "more.pl"], tmp_path
    )
    assert prompt.greeting == "loading\n"
    assert list(map(float, prompt.answers("V", "score(double(_), V)"))) == pytest.approx(expected)
    Path("model.pl").write_text(MODEL + "twice(A) <= 2 * x(A).\n")
    assert "Kept: w" in prompt.do("make")
    assert prompt.number("score(twice(b), V)") == 6
    assert prompt.close() == 0
