import json
import os
import subprocess
import sys
from importlib import metadata

import pytest
import torch
from click.testing import CliRunner

from pyneuro.bridge import engine
from pyneuro.cli import health, main

NO_TORCH = {"torch/__init__.py": "raise ImportError('libtorch is gone')"}


def test_a_sound_installation():
    result = CliRunner().invoke(main, ["doctor", "--json"])
    report = json.loads(result.stdout)
    assert (result.exit_code, report["ok"]) == (0, True)
    assert report["torch"]["version"] == torch.__version__
    assert report["prolog"]["home"] == engine.call("current_prolog_flag(home, Home)")["Home"]
    assert "2.00" in report["self-check"]["result"]


@pytest.mark.parametrize(
    ("files", "part", "said"),
    [
        ({"janus_swi/_swipl.so": "libswipl.so.7"}, "prolog", "apt install swi-prolog-nox"),
        ({}, "janus", "janus-swi is not installed"),
        ({"janus_swi/_swipl.so": "-", "janus_swi/__init__.py": "import os; os._exit(9)"}, "janus", "crashes"),
    ],
    ids=["no Prolog that fits", "no Janus", "a Janus that ends the process"],
)
def test_a_broken_part_is_named_with_its_remedy(write, tmp_path, files, part, said):
    for name, text in {**NO_TORCH, "janus_swi/__init__.py": "", **files}.items():
        write(name, text)
    done = subprocess.run(
        [sys.executable, "-m", "pyneuro", "doctor"],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stderr) == (1, "")
    assert [line.split()[0] for line in done.stdout.splitlines() if "PROBLEM" in line] == [part, "torch"]
    assert said in done.stdout and "--no-build-isolation janus-swi" in done.stdout
    assert "libtorch is gone" in done.stdout and "self-check" not in done.stdout


def test_a_missing_requirement_is_a_problem_and_a_missing_extra_is_not(monkeypatch):
    declared = ["click>=8", "absent-extra[x]>=1; extra == 'more'", "absent-tool; extra == 'dev'"]
    monkeypatch.setattr(metadata, "requires", lambda _: declared)
    facts, problem = health._packages()
    assert (facts["more"], problem) == ("optional: pip install 'absent-extra[x]>=1'", None)
    declared.append("absent-need>=2")
    assert health._packages().problem.endswith("pip install 'absent-need>=2'")
