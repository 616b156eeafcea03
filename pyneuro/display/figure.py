"""Drawing with matplotlib, and without pyplot, which would keep every figure and choose a backend."""

import io
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pyneuro.training.result import Result

TRAINING, VALIDATION = "#2f81d6", "#e0702a"
LOGARITHMIC = 30  # the ratio of the largest loss to the least, above which the scale is logarithmic


class ShownFigure(Figure):
    """A notebook shows a plain Figure only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        drawn = io.BytesIO()
        self.savefig(drawn, format="png")
        return drawn.getvalue()


def losses(result: Result) -> Figure:
    """A panel for the folds, if there are any, and one for the run whose weights the model holds."""
    panels = {f"{len(result.folds)} folds": result.folds} if result.folds else {}
    if result.history:
        panels["All the data" if result.folds else "Training"] = (result,)
    figure = ShownFigure((2.5 + 4 * len(panels), 3.6), layout="constrained")
    row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (title, runs) in zip(row, panels.items(), strict=True):
        axes.set_title(title, loc="left")
        _draw(axes, runs)
    row[0].set_ylabel("loss")
    least, most = min(axes.dataLim.y0 for axes in row), max(axes.dataLim.y1 for axes in row)
    if least > 0 and most > LOGARITHMIC * least:
        row[0].set_yscale("log")
    return figure


def _draw(axes: Axes, runs: Sequence[Result]) -> None:
    stroke: dict[str, Any] = {"lw": 1.6, "alpha": 1.0} if len(runs) == 1 else {"lw": 1.0, "alpha": 0.6}
    for run in runs:
        training = {epoch.number: epoch.train_loss for epoch in run.history}
        validation = {epoch.number: epoch.valid_loss for epoch in run.history if epoch.valid_loss is not None}
        for label, colour, curve in ("training", TRAINING, training), ("validation", VALIDATION, validation):
            if curve:
                marker = "." if len(curve) == 1 else ""
                axes.plot([*curve], [*curve.values()], marker=marker, c=colour, label=label, **stroke)
        if (best := run.best_epoch) in training:
            label = f"best epoch, {best}" if len(runs) == 1 else "best epoch"
            loss = validation.get(best, training[best])
            axes.plot([best], [loss], "o", c="black", fillstyle="none", zorder=3, label=label)
    named = {str(line.get_label()): line for line in axes.lines}
    axes.legend(named.values(), named, frameon=False)
    axes.set_xlabel("epoch")
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
