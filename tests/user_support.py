"""What a user does: save files in the current folder, and run commands. Use the `empty_folder` fixture."""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from click.testing import CliRunner

import pyneuro
from pyneuro.cli import main

LINE = ":- input(x/1, []). :- output(y/1, regression). :- weight(w, []).\ny(A) <= w * x(A).\n"


def save(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


def save_table(name, header, rows):
    save(name, "".join(f"{line}\n" for line in [header, *(",".join(map(str, row)) for row in rows)]))


def run_sql(name, script):
    with closing(sqlite3.connect(name)) as connection:
        connection.executescript(script)


def select(name, query):
    with closing(sqlite3.connect(name)) as connection:
        return connection.execute(query).fetchall()


@dataclass
class Finished:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return [json.loads(line) for line in self.stdout.splitlines() if line.startswith("{")]


def run(command, *more):
    """A command, in this process. Arguments with spaces go in `more`."""
    result = CliRunner().invoke(main, [*command.split(), *more], catch_exceptions=False)
    return Finished(result.exit_code, result.stdout, result.stderr)


def succeeds(command, *more):
    finished = run(command, *more)
    assert finished.status == 0, finished.stderr
    return finished


def refusal(command, *more):
    """The message with which a command is refused."""
    finished = run(command, *more)
    assert finished.status == 2, finished.stdout + finished.stderr
    return finished.stderr


def values(model, data, goal):
    model = pyneuro.Model.from_text(model) if isinstance(model, str) else model
    return {answer.query: answer.value for answer in model.predict(model.ground(data, goal))}


def mostly(truth, row):
    """A label that is wrong in one row of seven, so that no honest column looks like a leak."""
    return int(truth != (row % 7 == 6))
