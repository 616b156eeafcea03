"""A toplevel in another process, to type goals into."""

import os
import re
import sys

import pexpect
from pexpect.popen_spawn import PopenSpawn

HEADER = ":- use_module(library(pyneuro)).\n"
PYNEURO_REPL = [sys.executable, "-m", "pyneuro", "repl"]
# A swipl that has the pack, and whose own Python has pyneuro. With it, the same tests run there too.
OWN_SWIPL = os.environ.get("PYNEURO_SWIPL")
LAUNCHERS = {"repl": PYNEURO_REPL} | ({"swipl": [OWN_SWIPL, "-q"]} if OWN_SWIPL else {})


class Prompt:
    def __init__(self, command, folder):
        self.folder = folder
        self.process = PopenSpawn(command, cwd=folder, encoding="utf-8", timeout=120)
        self.greeting = self._printed()

    def _printed(self):
        self.process.sendline("format('~N<~w>~n', [end]).")
        self.process.expect(r"<end>\ntrue\.\n")
        return re.sub(r"(?m)^(.*%\|.*|\r.*)?\n", "", self.process.before)  # no bars, no empty lines

    def type(self, goal):
        """All that a goal prints, on both streams. It must leave no choice point."""
        self.process.sendline(goal)
        return self._printed()

    def do(self, goal):
        """Run a goal that must succeed, and return its remarks."""
        printed = self.type(f"\\+ \\+ ({goal}).")
        assert printed.endswith("true.\n") and "ERROR" not in printed, printed
        return printed.removesuffix("true.\n")

    def answers(self, template, goal):
        printed = self.do(f"forall(({goal}), format('= ~q~n', [{template}]))")
        return re.findall(r"(?m)^= (.*)", printed)

    def number(self, goal):
        [value] = self.answers("V", goal)
        return float(value)

    def error(self, goal):
        printed = self.type(f"\\+ \\+ ({goal}).")
        assert "ERROR" in printed and not re.search(r"Traceback|Python|In:|Unhandled", printed), printed
        return printed

    def close(self):
        self.process.sendeof()
        self.process.expect(pexpect.EOF)
        return self.process.wait()
