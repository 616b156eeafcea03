"""A file is replaced only if it is of the kind being written, and a failed run keeps its weights."""

import os
import signal
from pathlib import Path

import pytest
import safetensors.torch
import torch
from user_support import LINE, refusal, run, run_sql, save, select, succeeds

import pyneuro
from pyneuro import Data, Model, PyneuroError
from pyneuro.discovery import Discovered
from pyneuro.display.plot import FORMATS, save_plot
from pyneuro.outputs import PLOT, signed

pytestmark = pytest.mark.usefixtures("empty_folder")

ON_TABLE = (
    ":- input(t/2). :- output(y/1, regression). :- weight(w, []).\ny(C) <= w * A, t(C, A).\n4 :: y(1).\n"
)
SHOP = "CREATE TABLE t (c, a); INSERT INTO t VALUES (1, 2);"
TRAIN = "train m.pl d.pl --epochs 2"
COMMANDS = {
    "weights": f"{TRAIN} --out",
    "checkpoint": f"{TRAIN} --checkpoint",
    "plot": f"{TRAIN} --plot",
    "grounding": "ground m.pl d.pl --out",
    "page": "explain m.pl d.pl -q y(a) --html",
    "picture": "check m.pl d.pl --dot",
}


@pytest.fixture(autouse=True)
def line(empty_folder):
    save("m.pl", LINE), save("d.pl", "1 :: x(a). 2 :: y(a).\n")


def test_each_output_replaces_its_own_kind_and_no_other():
    written = {}
    for kind, command in COMMANDS.items():
        Path("out.svg").write_bytes(b"")
        succeeds(f"{command} out.svg"), succeeds(f"{command} out.svg")
        written[kind] = Path("out.svg").read_bytes()
    written["another's tensors"] = safetensors.torch.save({"w": torch.ones(1)})
    written["another's page"] = b"<!DOCTYPE html>\n<p>mine</p>"
    written["another's picture"] = b"digraph model { a -> b }"
    written["another's plot"] = b'<?xml version="1.0"?><svg/>'
    for kind, command in COMMANDS.items():
        for content in (content for other, content in written.items() if other != kind):
            Path("out.svg").write_bytes(content)
            said = refusal(f"{command} out.svg")
            assert "out.svg" in said and "--force" in said and Path("out.svg").read_bytes() == content
        succeeds(f"{command} out.svg --force")
        assert Path("out.svg").read_bytes() != content


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_plot_of_any_format_is_known_as_ours(suffix):
    save_plot(pyneuro.train(Model("m.pl"), Data.load("d.pl"), epochs=1), f"run.{suffix}")
    assert not PLOT.would_destroy(f"run.{suffix}")


@pytest.mark.parametrize("data", ["shop.sqlite", "sqlite:///shop.sqlite", "link.db"])
def test_even_force_does_not_replace_the_database_that_is_read(data):
    save("m.pl", ON_TABLE), run_sql("shop.sqlite", SHOP), Path("link.db").symlink_to("shop.sqlite")
    for command in (
        f"train m.pl {data} --out",
        f"init {data} --target t.a --out",
        f"check m.pl {data} --dot",
    ):
        assert "one of the files to read" in refusal(f"{command} shop.sqlite --force")
    assert select("shop.sqlite", "SELECT * FROM t") == [(1, 2)]


def test_python_follows_the_same_rule():
    model = Model("m.pl")
    graph = model.ground(Data.load("d.pl"))
    rules = Discovered("chart", [], signed("p(a).\n"))
    for saved in (model, graph, rules):
        save("notes", "mine")
        with pytest.raises(PyneuroError, match="notes.*force=True"):
            saved.save("notes")
        assert Path("notes").read_text() == "mine"
        saved.save("notes", force=True), saved.save("notes")
    save("notes", rules.text.replace("p(a)", "p(b)"))
    with pytest.raises(PyneuroError, match="edited"):
        rules.save("notes")


def test_untrained_weights_are_neither_deployed_nor_tested(caplog):
    save("m.pl", ON_TABLE), run_sql("s.sqlite", SHOP)
    succeeds("train m.pl s.sqlite --lr 0.1 --out w"), succeeds("sql m.pl s.sqlite --weights w --run")
    for command in ("sql m.pl s.sqlite --run", "test m.pl s.sqlite"):
        assert "--weights" in refusal(command)
    assert select("s.sqlite", "SELECT value FROM pyneuro_y") == [(pytest.approx(4, abs=0.01),)]
    assert "untrained" in succeeds("test m.pl s.sqlite --untrained").stderr
    save("m.pl", ON_TABLE.replace("(w, [])", "(w, [], [init(2)])"))
    assert succeeds("test m.pl s.sqlite --json").json[0]["mae"] == 0


def weight_in(path):
    return safetensors.torch.load_file(path)["weights.w"].item()


def test_a_finished_training_survives_an_error_in_measuring():
    save(
        "m.pl",
        ":- input(x/1, []). :- output(y/1, probability). :- weight(w, [], [init(0.1)]). :- splits(part/2).\n"
        "y(A) <= w * x(A).\n1 :: x(a). 0.5 :: y(a). 3 :: x(b). part(y(a), train). part(y(b), test).\n"
        "1 :: y(b).\n",
    )
    assert "Wrote the weights of epoch 200 to w." in refusal("train m.pl --out w")
    assert weight_in("w") == pytest.approx(0.5, abs=0.01)


def test_a_late_nan_keeps_the_weights_with_the_lowest_loss_beside_the_earlier_file():
    save("m.pl", ":- output(y/0, regression). :- weight(w, [], [init(1)]).\ny <= sqrt(w).\n-1 :: y.\n")
    succeeds("train m.pl --epochs 1 --out w.safetensors")
    before = Path("w.safetensors").read_bytes()
    said = refusal("train m.pl --lr 0.07 --out w.safetensors")
    assert "loss is nan" in said and "w-2.safetensors" in said
    assert Path("w.safetensors").read_bytes() == before
    assert 0 < weight_in("w-2.safetensors") < 0.1  # the last step took it below zero


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_keeps_the_best_weights_beside_the_earlier_file(number, monkeypatch):
    succeeds("train m.pl d.pl --epochs 3 --out three"), succeeds("train m.pl d.pl --epochs 1 --out w")
    before, real, steps = Path("w").read_bytes(), Model.loss, iter(range(3))

    def loss(model, graph):
        if next(steps, None) is None:
            os.kill(os.getpid(), number)
        return real(model, graph)

    monkeypatch.setattr(Model, "loss", loss)
    handler = signal.signal(number, signal.default_int_handler)  # the test's own process may ignore it
    try:
        assert run("train m.pl d.pl --out w").status == 128 + number
    finally:
        signal.signal(number, handler)
    assert Path("w").read_bytes() == before and weight_in("w-2") == weight_in("three")
