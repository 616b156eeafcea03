"""A kill or a full disk in the middle of a write leaves the old file whole."""

import os
import re
import resource
import signal
import stat
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest
from click.testing import CliRunner

import pyneuro
from pyneuro import Data, Model, PyneuroError, files, training
from pyneuro.cli import main

RULES = """:- use_module(library(pyneuro)).
:- input(x/1, []). :- output(y/1, binary). :- weight(w, [200]).
y(I) <= total(w * x(I)).
"""
FACTS = "1 :: x(a). -1 :: x(b). 1 :: y(a). 0 :: y(b)."


@contextmanager
def room_for(size):
    """The kernel refuses to make any file longer, as it does on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        with mock.patch.object(sys, "dont_write_bytecode", True):  # Python would keep a cut-off .pyc
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("what", ["weights", "grounding"])
def test_a_full_disk(tmp_path, what):
    model = Model.from_text(RULES)
    saved = {"weights": model, "grounding": model.ground(Data.from_text(FACTS))}[what]
    (tmp_path / "old").write_bytes(b"old")
    with pytest.raises(PyneuroError, match="old: cannot write it: File too large"), room_for(100):
        saved.save(tmp_path / "old", force=True)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"old": b"old"}


def test_training_goes_on_when_its_checkpoint_cannot_be_written(tmp_path, caplog):
    path, data = tmp_path / "c", Data.from_text(FACTS)
    pyneuro.train(Model.from_text(RULES), data, epochs=1, checkpoint=path)
    old = path.read_bytes()
    with room_for(100):
        result = pyneuro.train(Model.from_text(RULES), data, epochs=3, checkpoint=path)
    assert result.best_epoch == 3 and "The checkpoint is out of date" in caplog.text
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [old]


def test_a_kill_in_the_middle_of_a_write(tmp_path):
    # With its default action back, the signal for a full file kills as SIGKILL does: half-way, and at once.
    code = """if True:
        import os, resource, signal, sys
        from pyneuro.files import write_atomically
        if sys.argv[2] == "SIGKILL":
            os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
        else:
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
        write_atomically(sys.argv[1], bytes(1000), Exception)
    """
    (tmp_path / "old").write_bytes(b"old")
    for killer in (signal.SIGKILL, signal.SIGXFSZ):
        done = subprocess.run([sys.executable, "-c", code, tmp_path / "old", killer.name], check=False)
        assert (done.returncode, (tmp_path / "old").read_bytes()) == (-killer, b"old")


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    files.write_atomically(pipe, b"new", PyneuroError)
    assert os.read(reader, 10) == b"new" and stat.S_ISFIFO(pipe.stat().st_mode)
    os.close(reader)


def test_weights_that_cannot_be_written_go_elsewhere(write, tmp_path, monkeypatch):
    (folder := tmp_path / "gone").mkdir()
    real = training.train
    monkeypatch.setattr(training, "train", lambda *a, **k: (folder.rmdir(), real(*a, **k))[1])
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    command = ["train", str(write("model.pl", RULES)), str(write("data.pl", FACTS)), "--epochs=2"]
    result = CliRunner().invoke(main, [*command, f"--out={folder / 'w'}"])
    assert result.exit_code == 2 and "accuracy" in result.stdout
    rescued = re.search(r"gone/w: cannot write it: .* of epoch 2 are in (.*) instead", result.stderr)[1]
    monkeypatch.undo()
    CliRunner().invoke(main, [*command, f"--out={tmp_path / 'w'}"])
    assert Path(rescued).read_bytes() == (tmp_path / "w").read_bytes()
