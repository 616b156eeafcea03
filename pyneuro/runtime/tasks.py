"""What an output's task makes of its values: a score, and a loss."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from pyneuro.compiler.passes import NARROW
from pyneuro.errors import GroundingError
from pyneuro.ir.program import Output
from pyneuro.language.functions.definition import plain, widened
from pyneuro.runtime.listwise import list_losses
from pyneuro.runtime.scaled import Anchored, Scaled, arranged

_MANY_ROWS = 1000
_ROUNDING = 1e-4  # how far a sum of probabilities may stray outside [0, 1]
# For a label whose probability is exactly 0, as in torch's binary_cross_entropy.
_IMPOSSIBLE_LOSS = 100.0
_IMPOSSIBLE_SLOPE = 1e12


def scores_of(output: Output, values: Tensor) -> Tensor:
    values = values.reshape(len(values), *output.shape)
    if output.task == "binary":
        return values.sigmoid()
    if output.task == "classes":
        return values.softmax(1).to(values.dtype)  # autocast may widen it
    if output.task == "probability":
        numbers = plain(values)
        outside = (numbers < -_ROUNDING) | (numbers > 1 + _ROUNDING)
        if outside.any():
            raise GroundingError(
                f"{output.where}: this output is a probability, but its rules give {numbers[outside][0]:g}"
            )
        return values + (values.clamp(0, 1) - values).detach()
    return values


def losses_of(
    output: Output, values: Tensor, labels: Tensor, recompute: Callable[[], Anchored] | None = None
) -> Tensor:
    """[labels] the squared error or the cross-entropy, in single precision or more.

    Of an atom's several labels, each that is not missing counts as one.
    `recompute` gives a probability's values without their rounding.
    """
    if output.task == "probability":
        return _probability_losses(scores_of(output, values), labels, recompute)
    values = widened(values).reshape(len(values), *output.shape)
    if output.task == "ranking":
        return list_losses(values, labels)
    if output.names:
        known = ~labels.isnan()
        values, labels = values[known], labels[known]
    if output.task == "classes":
        if values.is_cpu and len(values) >= _MANY_ROWS and values.shape[1] < NARROW and labels.ndim == 1:
            # As one example with many positions, along which torch then vectorises.
            return F.cross_entropy(values.T[None], labels[None], reduction="none")[0]
        return F.cross_entropy(values, labels, reduction="none")
    if output.task == "binary":
        return F.binary_cross_entropy_with_logits(values, labels, reduction="none")
    errors = F.mse_loss(values, labels, reduction="none")
    return errors.flatten(1).mean(1) if errors.ndim > 1 else errors


def weights_of(output: Output, labels: Tensor, class_weights: Tensor) -> Tensor:
    """[labels] the weight of each of `losses_of`. A binary output has those of 0, then those of 1."""
    if output.task == "classes":
        return class_weights[labels]
    return torch.where(labels == 1, class_weights[1], class_weights[0])[~labels.isnan()]


def _probability_losses(scores: Tensor, labels: Tensor, recompute: Callable[[], Anchored] | None) -> Tensor:
    """Not torch's binary_cross_entropy, which flattens below 1e-12, and which CUDA's autocast refuses."""
    limits = torch.finfo(scores.dtype)
    # A side that the label gives no weight is taken as certain, so that its logarithm is 0.
    yes, no = widened(scores).where(labels > 0, 1), widened(scores).where(labels < 1, 0)
    rounded = (yes < limits.tiny**0.5) | (no > 1 - 1000 * limits.eps)
    if not plain(rounded).any() or plain(scores).isnan().any():
        return -labels * yes.log() - (1 - labels) * (-no).log1p()
    exact = recompute() if recompute else Anchored.of(scores.cpu().double())
    exact = arranged(torch.flatten, exact)
    opposite = Anchored.of(torch.ones_like(exact.whole)) - exact
    surprises = [_surprise(each.scaled()).to(labels) for each in (exact, opposite)]
    return labels * surprises[0] + (1 - labels) * surprises[1]


def _surprise(probability: Scaled) -> Tensor:
    """Minus the logarithm."""
    impossible = probability.mantissa <= 0
    logarithm = Scaled(probability.mantissa.masked_fill(impossible, 1), probability.exponent).log()
    value = probability.over(0)
    capped = _IMPOSSIBLE_LOSS - _IMPOSSIBLE_SLOPE * (value - value.detach())
    return torch.where(impossible, capped, -logarithm)
