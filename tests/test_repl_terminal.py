"""The toplevel in a real terminal: line editing, Ctrl-C and leaving."""

import os

import pexpect
import pytest
from repl_support import HEADER, LAUNCHERS

MODEL = """
:- input(reading/1, []).
:- output(overheated/1, binary).
:- weight(gain, []).
:- limit(inferences, 1000000000000).
overheated(X) <= gain * reading(X).
endless <= gain, spin.
spin :- writeln(user_error, 'It spins'), repeat, fail.
1 :: reading(a). -1 :: reading(b). 1 :: overheated(a). 0 :: overheated(b).
:- janus:py_call(atexit:register(eval(getattr(eval(pathlib:'Path'(left)), touch))), _).
"""
PROMPT = r"\?- "


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_sitting_at_the_terminal(launcher, tmp_path):
    (tmp_path / "model.pl").write_text(HEADER + MODEL)
    program, *arguments = LAUNCHERS[launcher]
    environment = {**os.environ, "XDG_CONFIG_HOME": str(tmp_path), "TERM": "xterm"}
    (tmp_path / "swi-prolog" / "dir-history").mkdir(parents=True)  # or Prolog prefers one in the home folder
    terminal = pexpect.spawn(
        program, [*arguments, "model.pl"], cwd=tmp_path, env=environment, encoding="utf-8", timeout=120
    )

    def press(keys, *expected):
        terminal.send(keys)
        for pattern in expected:
            terminal.expect(pattern)

    def abort_an_ordinary_goal():
        press("spin.\r", "It spins")
        press("\x03", "Action")
        press("a", "abort", PROMPT)

    try:
        terminal.expect(PROMPT)
        press("best_sc\t", "ore")
        press("(1, overhe\t", "ated")
        press("(a), V).\r", r"V = 0\.\d+", PROMPT)
        press("X is 6 * 7.\r", "X = 42", PROMPT)
        press("\x1b[A\r", "X = 42", PROMPT)

        abort_an_ordinary_goal()
        press("score(endless, V).\r", "It spins")
        press("\x03", "ERROR: Interrupted", PROMPT)
        press("train_model([epochs(100000000), patience(0), lr(0.5)]).\r", r"loss 0\.0")
        press("\x03", r"Interrupted: the model holds the weights of epoch \d+", PROMPT)
        abort_an_ordinary_goal()
        press("score(overheated(a), V).\r", r"V = (0\.9|1\.0)", PROMPT)

        press("halt.\r", "not saved", PROMPT)
        press("train_model([epochs(1)]).\r", "true", PROMPT)
        press("\x04", "not saved", PROMPT)
        assert not (tmp_path / "left").exists()
        press("\x04", pexpect.EOF)
    finally:
        terminal.close(force=True)
    assert terminal.exitstatus == 0
    assert (tmp_path / "left").exists(), "Python's exit functions did not run"
    [history] = (tmp_path / "swi-prolog" / "dir-history").iterdir()
    assert "overheated(a)" in history.read_text()
