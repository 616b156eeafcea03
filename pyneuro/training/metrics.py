"""Scores and losses for each label, and each task's usual metrics."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pyneuro.model.graph import Graph
from pyneuro.model.model import Model
from pyneuro.runtime.modes import evaluating
from pyneuro.ties import first_largest
from pyneuro.training.feeds import Labelled, collect


@dataclass(frozen=True, slots=True, eq=False)
class Scored:
    """One output's scores beside its labels."""

    task: str
    scores: np.ndarray  # [labels, components]
    labels: np.ndarray  # [labels, components], or [labels, 1] of class indices
    losses: np.ndarray  # [labels that have a proof]


def score_labels(model: Model, labelled: Labelled) -> dict[str, Scored]:
    """Run the model in evaluation mode, for each output that has labels."""
    return joined(collect(labelled, lambda graph: score_graph(model, graph)))


def joined(pieces: Sequence[dict[str, Scored]]) -> dict[str, Scored]:
    outputs = {}
    for key in dict.fromkeys(key for piece in pieces for key in piece):
        own = [piece[key] for piece in pieces if key in piece]
        arrays = zip(*((each.scores, each.labels, each.losses) for each in own), strict=True)
        outputs[key] = Scored(own[0].task, *map(np.concatenate, arrays))
    return outputs


def score_graph(model: Model, graph: Graph) -> dict[str, Scored]:
    with evaluating(model):
        scores, losses = model._prepared(graph).scores_and_losses(model._run(graph, None))
    return {
        key: Scored(
            model.program.outputs[key].task,
            scores[key].cpu().double().numpy().reshape(len(labels), -1),
            np.asarray(labels, dtype=np.float64).reshape(len(labels), -1),
            losses[key].cpu().double().numpy() if key in losses else np.zeros(0),
        )
        for key, labels in graph.labels.items()
        if len(labels)
    }


def label_losses(outputs: dict[str, Scored]) -> np.ndarray:
    """A loss for each label that has a proof. Their mean is `Model.loss`."""
    return np.concatenate([np.empty(0), *(scored.losses for scored in outputs.values())])


def measure(model: Model, outputs: dict[str, Scored]) -> dict[str, float]:
    """The metrics by name, with the output in front if the model has several. Undefined ones are NaN."""
    metrics: dict[str, float] = {}
    for key, scored in outputs.items():
        prefix = f"{key}." if len(model.program.outputs) > 1 else ""
        metrics |= {prefix + name: float(value) for name, value in _task_metrics(scored).items()}
    losses = label_losses(outputs)
    metrics["loss"] = float(losses.mean()) if len(losses) else math.nan
    return metrics


def summarise(folds: Sequence[dict[str, float]]) -> dict[str, float]:
    """Each metric's mean and standard deviation, over the folds in which it is defined."""
    summary = {}
    for name in dict.fromkeys(name for fold in folds for name in fold):
        values = [fold[name] for fold in folds if not math.isnan(fold.get(name, math.nan))]
        summary[name] = float(np.mean(values)) if values else math.nan
        summary[f"{name}_std"] = float(np.std(values)) if values else math.nan
    return summary


def _task_metrics(scored: Scored) -> dict[str, float]:
    from sklearn import metrics  # takes a second to import, which only the end of a run should pay

    scores, labels = scored.scores, scored.labels
    if not np.isfinite(scores).all():
        return dict.fromkeys(_task_metrics(replace(scored, scores=np.zeros_like(scores))), math.nan)
    if scored.task == "regression":
        return {
            "mae": metrics.mean_absolute_error(labels, scores),
            "rmse": math.sqrt(metrics.mean_squared_error(labels, scores)),
            "r2": metrics.r2_score(labels, scores) if np.ptp(labels, axis=0).any() else math.nan,
        }
    if scored.task == "classes":
        truth, guess = labels[:, 0].astype(np.int64), first_largest(scores)
        return {
            "accuracy": metrics.accuracy_score(truth, guess),
            "macro_f1": metrics.f1_score(truth, guess, average="macro", zero_division=0),
        }
    positive, scores = labels.ravel() >= 0.5, scores.ravel()
    both_classes = positive.any() and not positive.all()
    return {
        "accuracy": metrics.accuracy_score(positive, scores >= 0.5),
        "f1": metrics.f1_score(positive, scores >= 0.5, zero_division=math.nan),
        "roc_auc": metrics.roc_auc_score(positive, scores) if both_classes else math.nan,
        "average_precision": metrics.average_precision_score(positive, scores) if both_classes else math.nan,
    }
