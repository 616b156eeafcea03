"""Runs the examples of the manual, page by page and in order, in an empty folder that has examples/.

- A `prolog` block whose first line is `% NAME.pl` is written to that file. Any other is quoted from a model.
- A `console` block's `$ pyneuro` commands are run, and must print the lines shown, apart from the decimals
  and the spacing. A line `...` stands for any lines. Lines that start with `?- ` are typed into the REPL.
- A `python` block is run, in a namespace that the page's blocks share.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from pyneuro.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [
    "README.md",
    "docs/tutorial.md",
    "docs/predictions.md",
    "docs/predict.md",
    "docs/commands.md",
    "docs/python.md",
    "docs/weights.md",
    "docs/explain.md",
    "docs/notebooks.md",
    "docs/migrating.md",
    "docs/scale.md",
    "docs/tables.md",
    "docs/files.md",
    "docs/discovery.md",
    "docs/discovery-clauses.md",
    "docs/discovery-paths.md",
    "docs/ranking.md",
    "docs/probabilities.md",
]


def comparable(text):
    """Without what differs between machines: decimals, and the epoch at which training stopped."""
    text = re.sub(r"-?\d+\.\d+(e-?\d+)?|\d+e-\d+|(?<=epoch )\d+|(?<== )[01]$", "#", text, flags=re.M)
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def run_command(command, shown):
    program, *arguments = shlex.split(command)
    assert program == "pyneuro"
    if arguments[0] == "repl":
        typed = "".join(re.findall(r"^\?- (.*\n)", shown, re.M))
        shown = re.sub(r"^\?- .*\n", "", shown, flags=re.M)
        launch = [sys.executable, "-m", "pyneuro", *arguments]
        printed = subprocess.run(launch, input=typed, capture_output=True, text=True, check=True).stdout
    else:
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == (2 if "Error:" in shown else 0), result.output
        printed = result.output
    printed, shown = (
        re.sub(r"^.*%\|.*$", "", text, flags=re.M) for text in (printed, shown)
    )  # progress bars
    pattern = "".join(r"(.*\n)*" if line == "..." else re.escape(line) + "\n" for line in comparable(shown))
    assert re.fullmatch(pattern, "".join(f"{line}\n" for line in comparable(printed))), (
        f"$ {command}\n{printed}"
    )


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run_as_shown(page, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYNEURO_CACHE", str(tmp_path / ".cache"))
    models = "".join(path.read_text() for path in (ROOT / "examples").rglob("*.pl"))
    namespace = {}
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    assert blocks
    for language, text in blocks:
        if language == "prolog" and (name := re.match(r"% (\S+\.pl)\n", text)):
            Path(name[1]).write_text(text)
            models += text
        elif language == "prolog":
            assert all(line in models for line in text.splitlines()), text
        elif language == "console":
            for step in re.split(r"^\$ ", text.replace("\\\n", ""), flags=re.M)[1:]:
                run_command(*step.split("\n", 1))
        elif language == "python":
            exec(compile(text, page, "exec"), namespace)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]), ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", re.sub(r"`.*?`", "", prose(page), flags=re.S))
    targets = [(page.parent / name if name else page, anchor) for name, anchor in links]
    assert [target for target, _ in targets if not target.exists()] == []
    assert [
        (target.name, anchor) for target, anchor in targets if anchor and anchor not in anchors(target)
    ] == []


def test_the_files_that_the_manual_names_exist():
    named = {
        name
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
        for name in re.findall(
            r"(?<![\w/.])(?:pyneuro|prolog|scripts|tests|benchmarks|examples)/[\w/]+\.\w+", page.read_text()
        )
    }
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_every_option_is_documented():
    manual = (ROOT / "docs" / "commands.md").read_text()
    options = {name for command in main.commands.values() for p in command.params for name in p.opts}
    assert [name for name in options if name.startswith("--") and name not in manual] == []
