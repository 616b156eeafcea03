"""What training and evaluation return."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from pyneuro.ties import tied
from pyneuro.training.formulas import LOWER_IS_BETTER
from pyneuro.training.state import Epoch

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Part = Literal["test", "valid", "train", "folds", "all"]

_HEADINGS = {
    "test": "Test metrics, on {count} held-out {unit}",
    "valid": "Validation metrics, on {count} {unit} (there is no test part)",
    "train": "Training metrics, on the {count} {unit} that were trained on (none was held out)",
    "folds": "Means over {folds} held-out folds, {count} {unit} in all",
    "all": "Metrics on all {count} labelled {unit}",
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
    # The same metrics for a trivial prediction from the training labels. Empty if those are not known.
    baseline: dict[str, float] = field(default_factory=dict)
    baseline_is: str = field(default="", repr=False)  # what follows "The baseline" in a sentence
    labels: dict[str, Result] = field(default_factory=dict, repr=False)  # each of an output's several labels
    unit: str = field(default="atoms", repr=False)  # what `count` counts: for a ranking, queries
    is_weighted: bool = field(default=False, repr=False)  # the training had class weights

    @property
    def heading(self) -> str:
        """What the metrics were measured on, in words."""
        return _HEADINGS[self.part].format(count=self.count, folds=len(self.folds), unit=self.unit)

    @property
    def labels_heading(self) -> str:
        return "Each label" + ", with its baseline in parentheses" * bool(self.baseline)

    def metric_texts(self) -> dict[str, str]:
        """Each metric for people to read; a mean over folds with its deviation."""
        return {name: _text_with_deviation(self.metrics, name) for name in _names(self.metrics)}

    def metric_rows(self) -> list[list[str]]:
        """Each metric's name and text, and the baseline's text, which is empty if there is none."""
        return [
            [name, text, _text_with_deviation(self.baseline, name) if name in self.baseline else ""]
            for name, text in self.metric_texts().items()
        ]

    def label_rows(self) -> list[list[str]]:
        """A row of titles, then one for each of several labels, with the baseline in parentheses."""
        names = list(dict.fromkeys(name for each in self.labels.values() for name in _names(each.metrics)))
        rows = [[label, str(own.count), *map(own._pair_text, names)] for label, own in self.labels.items()]
        return [["label", "count", *names], *rows]

    def _pair_text(self, name: str) -> str:
        if name not in self.metrics:
            return ""
        has_baseline = not math.isnan(self.baseline.get(name, math.nan))
        return _text(self.metrics[name]) + (f" ({_text(self.baseline[name])})" if has_baseline else "")

    @property
    def behind_baseline(self) -> list[str]:
        """The metrics in which the model is no better than the baseline."""
        return [
            name for name in self._compared() if not _beats(name, self.metrics[name], self.baseline[name])
        ]

    def _compared(self) -> list[str]:
        return [name for name in _names(self.metrics) if not math.isnan(self.baseline.get(name, math.nan))]

    def remarks(self) -> list[str]:
        """What the baseline is, and where the model does not beat it."""
        if not self.baseline:
            return []
        remarks, behind = [f"The baseline {self.baseline_is}."], self.behind_baseline
        if behind:
            names = "any metric" if behind == self._compared() else ", ".join(behind)
            remarks.append(f"The model does not beat the baseline in {names}.")
        if self.is_weighted:
            remarks.append(
                "These metrics are not weighted. Class weights may cost accuracy and loss,"
                " and the scores are no longer calibrated probabilities."
            )
        return remarks

    def plot(self) -> Figure:
        """The training and validation loss of each epoch, and the best epoch; with folds, of each."""
        from pyneuro.display.plot import plot

        return plot(self)

    def _repr_html_(self) -> str:
        from pyneuro.display.html import of_result

        return of_result(self)


def _names(metrics: dict[str, float]) -> list[str]:
    return [name for name in metrics if not name.endswith("_std")]


def _text(value: float) -> str:
    return "undefined" if math.isnan(value) else f"{value:z.3f}"


def _text_with_deviation(metrics: dict[str, float], name: str) -> str:
    deviation = metrics.get(f"{name}_std", math.nan)
    return _text(metrics[name]) + ("" if math.isnan(deviation) else f" (sd {deviation:.3f})")


def _beats(name: str, value: float, baseline: float) -> bool:
    is_better = value < baseline if name.rpartition(".")[2] in LOWER_IS_BETTER else value > baseline
    return is_better and not tied(value, baseline)
