"""Runs the transcripts of docs/prolog.md, which follow one another at the same prompt."""

import re
import shlex
from pathlib import Path

from repl_support import PYNEURO_REPL, Prompt

ROOT = Path(__file__).parent.parent
PAGE = (ROOT / "docs" / "prolog.md").read_text()


def comparable(text):
    """Without the decimals, which differ between machines."""
    lines = (" ".join(line.split()) for line in re.sub(r"[-+]?\d+\.\d+(e-?\d+)?", "#", text).splitlines())
    return "".join(f"{line}\n" for line in lines if line)


def test_the_transcripts_run_as_shown(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for text, name in re.findall(r"^```prolog\n(% (\S+)\n.*?)^```", PAGE, re.M | re.S):
        (tmp_path / name).write_text(text)
    transcript = "".join(re.findall(r"^```console\n(.*?)^```", PAGE, re.M | re.S))
    start, *steps = re.split(r"^\?- ", transcript, flags=re.M)
    command, greeting = start.split("\n", 1)
    prompt = Prompt([*PYNEURO_REPL, *shlex.split(command.removeprefix("$ pyneuro repl"))], tmp_path)
    assert comparable(prompt.greeting) == comparable(greeting) and steps
    for step in steps:
        goal, shown = step.split("\n", 1)
        pattern = re.sub(r"(?m)^\\\.\\\.\\\.\\\n", r"(.*\\n)*", re.escape(comparable(shown)))
        printed = prompt.type(goal)
        assert re.fullmatch(pattern, comparable(printed)), f"?- {goal}\n{printed}"
    listed = re.findall(r"(?m)^([a-z_]+)\b.*  ", prompt.type("pyneuro_help."))
    assert listed and [name for name in listed if f"| `{name}" not in PAGE] == []
    assert prompt.close() == 0
