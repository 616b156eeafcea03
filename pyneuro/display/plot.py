"""A training run's losses as a figure. Only this module and figure.py need matplotlib."""

from __future__ import annotations

import io
from pathlib import Path
from typing import TYPE_CHECKING

from pyneuro.display.extras import require
from pyneuro.errors import PyneuroError
from pyneuro.files import AnyPath, write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pyneuro.training.result import Result

FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "webp")  # those that need no other program


def require_plotting(path: AnyPath) -> None:
    """Fail now, not after training, if `save_plot` could not draw such a file."""
    if _format(path) not in FORMATS:
        raise PyneuroError(f"{path}: a plot's name must end in one of .{', .'.join(FORMATS)}")
    require("matplotlib", "a plot")


def plot(result: Result) -> Figure:
    if not (result.history or result.folds):
        raise PyneuroError("this result has no epochs to plot: it comes from evaluation, not from training")
    require("matplotlib", "a plot")
    from pyneuro.display.figure import losses

    return losses(result)


def save_plot(result: Result, path: AnyPath) -> None:
    require_plotting(path)
    drawn = io.BytesIO()
    plot(result).savefig(drawn, format=_format(path), dpi=150)
    write_atomically(path, drawn.getvalue(), PyneuroError)


def _format(path: AnyPath) -> str:
    return Path(path).suffix[1:].lower()
