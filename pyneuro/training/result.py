"""What training and evaluation return."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from pyneuro.training.state import Epoch

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Part = Literal["test", "valid", "train", "folds", "all"]

_HEADINGS = {
    "test": "Test metrics, on {count} held-out atoms",
    "valid": "Validation metrics, on {count} atoms (there is no test part)",
    "train": "Training metrics, on the {count} atoms that were trained on (none was held out)",
    "folds": "Means over {folds} held-out folds, {count} atoms in all",
    "all": "Metrics on all {count} labelled atoms",
}


@dataclass(frozen=True, slots=True)
class Result:
    metrics: dict[str, float]
    part: Part  # what the metrics were measured on
    count: int  # how many labelled atoms that is
    missing_members: tuple[str, ...] = ()  # members that those atoms use and that read as zeros
    best_epoch: int | None = None  # the epoch whose weights the model holds
    history: tuple[Epoch, ...] = field(default=(), repr=False)
    folds: tuple[Result, ...] = field(default=(), repr=False)

    @property
    def heading(self) -> str:
        """What the metrics were measured on, in words."""
        return _HEADINGS[self.part].format(count=self.count, folds=len(self.folds))

    def metric_texts(self) -> dict[str, str]:
        """Each metric for people to read; a mean over folds with its deviation."""
        return {name: self._metric_text(name) for name in self.metrics if not name.endswith("_std")}

    def _metric_text(self, name: str) -> str:
        if math.isnan(self.metrics[name]):
            return "undefined"
        deviation = self.metrics.get(f"{name}_std")
        return f"{self.metrics[name]:.3f}" + ("" if deviation is None else f" (sd {deviation:.3f})")

    def plot(self) -> Figure:
        """The training and validation loss of each epoch, and the best epoch; with folds, of each."""
        from pyneuro.display.plot import plot

        return plot(self)

    def _repr_html_(self) -> str:
        from pyneuro.display.html import of_result

        return of_result(self)
