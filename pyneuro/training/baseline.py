"""The trivial baseline: one prediction for every atom, made from the training labels alone."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch

from pyneuro.arrays import Array
from pyneuro.ir.program import Output, Program
from pyneuro.model.provenance import TypicalLabel
from pyneuro.runtime.tasks import losses_of
from pyneuro.training.metrics import Scored

# What it predicts, for each task that it covers.
_PREDICTIONS = {
    "binary": "class frequencies",
    "classes": "class frequencies",
    "probability": "mean",
    "regression": "mean (for mae, their median)",
}
_LEAST_CHANCE = np.exp(-100)  # of a class that training never met, so that its loss is finite


def typical_labels(program: Program, labels: Mapping[str, Array]) -> dict[str, TypicalLabel]:
    outputs = {key: program.outputs[key] for key in labels}
    return {key: _typical(each, labels[key]) for key, each in outputs.items() if each.task in _PREDICTIONS}


def _typical(output: Output, labels: Array) -> TypicalLabel:
    if output.task == "classes":
        return {"mean": (np.bincount(labels, minlength=len(output.classes)) / len(labels)).tolist()}
    # Sorted, so that the sums do not depend on the labels' order.
    columns = np.sort(labels.reshape(len(labels), -1).T).astype(np.float64)
    columns[np.isnan(columns).all(1)] = 0.0 if output.task == "regression" else 0.5
    typical = {"mean": np.nanmean(columns, 1).tolist()}
    if output.task == "regression":
        typical["median"] = np.nanmedian(columns, 1).tolist()
    return typical


def predicted_by(typical: Mapping[str, TypicalLabel], outputs: Mapping[str, Scored]) -> dict[str, Scored]:
    """The same labels, with the baseline's scores and losses. Empty unless it knows every output."""
    for key, scored in outputs.items():
        sizes = {len(numbers) for numbers in typical.get(key, {}).values()}
        if sizes != {scored.scores.shape[1]} or "mean" not in typical[key]:
            return {}
    return {key: _constant(typical[key], scored) for key, scored in outputs.items()}


def _constant(typical: TypicalLabel, scored: Scored) -> Scored:
    output, mean = scored.output, np.array(typical["mean"], np.float64)
    labels = torch.from_numpy(scored.labels[scored.proved])
    labels = labels[:, 0].long() if output.task == "classes" else labels.reshape(len(labels), *output.shape)
    values = torch.from_numpy(_value_for(output, mean)).expand(len(labels), -1)
    return replace(
        scored,
        scores=np.broadcast_to(mean, scored.scores.shape),
        losses=losses_of(output, values, labels).numpy() if len(labels) else np.zeros(0),
        medians=np.broadcast_to(typical["median"], scored.scores.shape) if "median" in typical else None,
    )


def _value_for(output: Output, score: Array) -> Array:
    """What a rule would have to give, for the output to have this score."""
    if output.task == "classes":
        return np.log(score.clip(_LEAST_CHANCE))
    if output.task == "binary":
        return np.log(score.clip(_LEAST_CHANCE)) - np.log((1 - score).clip(_LEAST_CHANCE))
    return score


def describe(outputs: Mapping[str, Scored]) -> str:
    """What follows "The baseline" in a sentence."""
    predictions = dict.fromkeys(_PREDICTIONS[scored.output.task] for scored in outputs.values())
    return f"always predicts the training labels' {' or '.join(predictions)}"
