"""A training run's losses as a figure. Only this module and figure.py need matplotlib."""

from __future__ import annotations

import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pyneuro.display.extras import require
from pyneuro.errors import PyneuroError
from pyneuro.files import AnyPath
from pyneuro.outputs import MARK, PLOT

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pyneuro.training.result import Result

# The formats that need no other program, each with the option of `savefig` that marks a file as ours.
FORMATS: dict[str, dict[str, Any]] = {
    "png": {"metadata": {"Software": MARK}},
    "svg": {"metadata": {"Creator": MARK}},
    "pdf": {"metadata": {"Creator": MARK}},
    "jpg": {"pil_kwargs": {"comment": MARK}},
    "jpeg": {"pil_kwargs": {"comment": MARK}},
    "webp": {"pil_kwargs": {"xmp": MARK.encode()}},
}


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


def save_plot(result: Result, path: AnyPath, *, force: bool = False) -> None:
    require_plotting(path)
    drawn = io.BytesIO()
    plot(result).savefig(drawn, format=_format(path), dpi=150, **FORMATS[_format(path)])
    PLOT.write(path, drawn.getvalue(), force=force)


def _format(path: AnyPath) -> str:
    return Path(path).suffix[1:].lower()
