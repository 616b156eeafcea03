"""The plot of a training run."""

import sys
from dataclasses import replace

import pytest

from pyneuro import PyneuroError
from pyneuro.display.plot import FORMATS, require_plotting, save_plot
from pyneuro.training import Epoch, Result


def run(*losses, best):
    history = tuple(Epoch(number, *pair) for number, pair in enumerate(losses, start=1))
    return Result({"loss": 0.1}, "test", 5, best_epoch=best, history=history)


def curves(axes):
    return [(line.get_label(), line.get_xydata().tolist()) for line in axes.lines]


def test_it_draws_both_losses_and_the_best_epoch():
    figure = run((0.9, 0.8), (0.5, 0.6), (0.3, 0.7), best=2).plot()
    assert curves(*figure.axes) == [
        ("training", [[1, 0.9], [2, 0.5], [3, 0.3]]),
        ("validation", [[1, 0.8], [2, 0.6], [3, 0.7]]),
        ("best epoch, 2", [[2, 0.6]]),
    ]
    assert figure.canvas.manager is None  # pyplot does not hold it


def test_folds_have_a_panel_beside_the_last_run():
    folds = Result({}, "folds", 10, folds=(run((0.9, None), best=1), run((0.7, None), (0.2, None), best=2)))
    assert len(folds.plot().axes) == 1
    each, last = replace(folds, best_epoch=1, history=(Epoch(1, 0.4, None),)).plot().axes
    assert [points for _, points in curves(each)] == [
        [[1, 0.9]],
        [[1, 0.9]],
        [[1, 0.7], [2, 0.2]],
        [[2, 0.2]],
    ]
    assert [entry.get_text() for entry in each.get_legend().texts] == ["training", "best epoch"]
    assert curves(last)[0] == ("training", [[1, 0.4]])


@pytest.mark.parametrize(("last", "scale"), [(0.5, "linear"), (0.001, "log"), (0.0, "linear")])
def test_the_scale_hides_no_loss(last, scale):
    assert run((1.0, None), (last, None), best=2).plot().axes[0].get_yscale() == scale


def test_each_format_is_written(tmp_path):
    marks = {"png": b"PNG", "svg": b"<svg", "pdf": b"%PDF", "jpg": b"JFIF", "jpeg": b"JFIF", "webp": b"WEBP"}
    for suffix in FORMATS:
        path = tmp_path / f"run.{suffix.upper()}"
        save_plot(run((0.9, 0.8), best=1), path)
        assert marks[suffix] in path.read_bytes()[:300]


def test_what_cannot_be_plotted_is_refused(monkeypatch):
    with pytest.raises(PyneuroError, match="no epochs to plot"):
        Result({}, "all", 1).plot()
    for name in "run", "run.pl":
        with pytest.raises(PyneuroError, match=f"{name}: a plot's name must end in one of .png"):
            require_plotting(name)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(PyneuroError, match="pip install matplotlib"):
        require_plotting("run.png")
