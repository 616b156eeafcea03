"""The usual metrics, as scikit-learn defines them. Importing that would add a second to every run.

A metric that the labels leave undefined is NaN.
"""

import math

import numpy as np

from pyneuro.arrays import Array
from pyneuro.ties import first_largest

LOWER_IS_BETTER = ("loss", "mae", "rmse")


def binary_metrics(truth: Array, scores: Array) -> dict[str, float]:
    """`truth` is [labels] of bools, and `scores` their probabilities."""
    guess = scores >= 0.5
    positives = truth.sum() + guess.sum()
    return {
        "accuracy": float((truth == guess).mean()),
        "f1": float(2 * (truth & guess).sum() / positives) if positives else math.nan,
        "roc_auc": roc_auc(truth, scores),
        "average_precision": average_precision(truth, scores),
    }


def roc_auc(truth: Array, scores: Array) -> float:
    """The chance that a positive scores above a negative. A tie counts half."""
    if truth.all() or not truth.any():
        return math.nan
    positives, negatives = _counts_by_score(truth, scores)
    above = positives.cumsum() - positives / 2
    return float((negatives * above).sum() / (positives.sum() * negatives.sum()))


def average_precision(truth: Array, scores: Array) -> float:
    """The mean, over the positives, of the precision among all that score at least as high."""
    if truth.all() or not truth.any():
        return math.nan
    positives, negatives = _counts_by_score(truth, scores)
    precisions = positives.cumsum() / (positives + negatives).cumsum()
    return float((positives * precisions).sum() / positives.sum())


def _counts_by_score(truth: Array, scores: Array) -> tuple[Array, Array]:
    """How many positives and negatives have each distinct score, the highest first."""
    _, places, counts = np.unique(-scores, return_inverse=True, return_counts=True)
    positives = np.bincount(places, weights=truth)
    return positives, counts - positives


def class_metrics(truth: Array, scores: Array) -> dict[str, float]:
    """`truth` is [labels] of class numbers, and `scores` is [labels, classes]."""
    guess, classes = first_largest(scores), scores.shape[1]
    right = np.bincount(truth[truth == guess], minlength=classes)
    named = np.bincount(truth, minlength=classes) + np.bincount(guess, minlength=classes)
    return {
        "accuracy": float((truth == guess).mean()),
        "macro_f1": float((2 * right[named > 0] / named[named > 0]).mean()),
    }


def regression_metrics(truth: Array, scores: Array) -> dict[str, float]:
    """Both are [labels, components]. `r2` is the components' mean; a constant one has 1 if exact, else 0."""
    errors = scores - truth
    squared, varies = np.square(errors).mean(0), np.ptp(truth, axis=0) > 0
    unexplained = np.divide(squared, truth.var(0), out=np.sign(squared), where=varies)
    return {
        "mae": float(np.abs(errors).mean()),
        "rmse": math.sqrt(squared.mean()),
        "r2": float(1 - unexplained.mean()) if varies.any() else math.nan,
    }
