"""Scores and losses for each label, and each task's usual metrics."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pyneuro.ir.program import Output, cell_text
from pyneuro.model.graph import Graph
from pyneuro.model.model import Model
from pyneuro.runtime.modes import evaluating
from pyneuro.training.feeds import Labelled, collect
from pyneuro.training.formulas import binary_metrics, class_metrics, regression_metrics


@dataclass(frozen=True, slots=True, eq=False)
class Scored:
    """One output's scores beside its labels."""

    output: Output
    scores: np.ndarray  # [atoms, components]
    labels: np.ndarray  # [atoms, components] with NaN where one is missing, or [atoms, 1] of class indices
    proved: np.ndarray  # [atoms]
    losses: np.ndarray  # [atoms that have a proof]; with several labels, one for each known label of those
    medians: np.ndarray | None = None  # a baseline has these in place of the scores, for mae


def score_labels(model: Model, labelled: Labelled) -> dict[str, Scored]:
    """Run the model in evaluation mode, for each output that has labels."""
    return joined(collect(labelled, lambda graph: score_graph(model, graph)))


def joined(pieces: Sequence[dict[str, Scored]]) -> dict[str, Scored]:
    outputs = {}
    for key in dict.fromkeys(key for piece in pieces for key in piece):
        own = [piece[key] for piece in pieces if key in piece]
        arrays = zip(*((each.scores, each.labels, each.proved, each.losses) for each in own), strict=True)
        outputs[key] = Scored(own[0].output, *map(np.concatenate, arrays))
    return outputs


def score_graph(model: Model, graph: Graph) -> dict[str, Scored]:
    with evaluating(model):
        scores, losses = model._prepared(graph).scores_and_losses(model._run(graph, None))
    return {
        key: Scored(
            model.program.outputs[key],
            scores[key].cpu().double().numpy().reshape(len(labels), -1),
            np.asarray(labels, dtype=np.float64).reshape(len(labels), -1),
            graph.proved[graph.rows(key)],
            losses[key].cpu().double().numpy() if key in losses else np.zeros(0),
        )
        for key, labels in graph.labels.items()
        if len(labels)
    }


def label_losses(outputs: Mapping[str, Scored]) -> np.ndarray:
    """A loss for each label that has a proof. Their mean is `Model.loss`."""
    return np.concatenate([np.empty(0), *(scored.losses for scored in outputs.values())])


def measure(model: Model, outputs: Mapping[str, Scored]) -> dict[str, float]:
    """The metrics by name, with the output in front if the model has several. Undefined ones are NaN."""
    metrics: dict[str, float] = {}
    for key, scored in outputs.items():
        metrics |= {_prefix(model, key) + name: value for name, value in _output_metrics(scored).items()}
    return metrics | {"loss": _mean(label_losses(outputs))}


def each_label(model: Model, outputs: Mapping[str, Scored]) -> dict[str, Scored]:
    """Each of the outputs' several labels as if it were an output, named as `measure` names metrics."""
    return {
        _prefix(model, key) + cell_text(name): own
        for key, scored in outputs.items()
        if scored.output.names
        for name, own in zip(scored.output.names, _columns(scored), strict=True)
    }


def measure_label(scored: Scored) -> dict[str, float]:
    """For one of `each_label`."""
    return _label_metrics(scored) | {"loss": _mean(scored.losses)}


def summarise(folds: Sequence[dict[str, float]]) -> dict[str, float]:
    """Each metric's mean and standard deviation, over the folds in which it is defined."""
    summary = {}
    for name in dict.fromkeys(name for fold in folds for name in fold):
        values = _defined(fold.get(name, math.nan) for fold in folds)
        summary[name] = _mean(values)
        summary[f"{name}_std"] = float(values.std()) if len(values) else math.nan
    return summary


def _prefix(model: Model, key: str) -> str:
    return f"{key}." if len(model.program.outputs) > 1 else ""


def _defined(values: Iterable[float]) -> np.ndarray:
    return np.array([value for value in values if not math.isnan(value)])


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else math.nan


def _columns(scored: Scored) -> list[Scored]:
    """For each of several labels, the atoms where it is known."""
    known = ~np.isnan(scored.labels)
    losses = np.zeros(known.shape)
    losses[known & scored.proved[:, None]] = scored.losses
    return [
        Scored(
            scored.output,
            scored.scores[rows, k, None],
            scored.labels[rows, k, None],
            scored.proved[rows],
            losses[rows & scored.proved, k],
            None if scored.medians is None else scored.medians[rows, k, None],
        )
        for k, rows in enumerate(known.T)
    ]


def _output_metrics(scored: Scored) -> dict[str, float]:
    """With several labels, each metric's mean over those for which it is defined."""
    if not scored.output.names:
        return _task_metrics(scored)
    each = [_label_metrics(own) for own in _columns(scored)]
    if not np.isfinite(scored.scores).all():
        return dict.fromkeys(each[0], math.nan)
    return {name: _mean(_defined(own[name] for own in each)) for name in each[0]}


def _label_metrics(scored: Scored) -> dict[str, float]:
    metrics = _task_metrics(scored)
    # With one class, whether f1 is defined would depend on the scores, and so would the labels in its mean.
    if scored.output.task == "binary" and math.isnan(metrics["roc_auc"]):
        metrics["f1"] = math.nan
    return metrics


def _task_metrics(scored: Scored) -> dict[str, float]:
    scores, labels = scored.scores, scored.labels
    if not (len(labels) and np.isfinite(scores).all()):
        zeros = np.zeros((1, 1))
        names = _task_metrics(replace(scored, scores=zeros, labels=zeros, medians=None))
        return dict.fromkeys(names, math.nan)
    if scored.output.task == "regression":
        metrics = regression_metrics(labels, scores)
        if scored.medians is not None:
            metrics["mae"] = regression_metrics(labels, scored.medians)["mae"]
        return metrics
    if scored.output.task == "classes":
        return class_metrics(labels[:, 0].astype(np.int64), scores)
    return binary_metrics(labels.ravel() >= 0.5, scores.ravel())
