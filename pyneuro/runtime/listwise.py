"""The loss of a ranking: a softmax over each relevant item and the negatives of its list."""

import torch.nn.functional as F
from torch import Tensor

from pyneuro.errors import TrainingError


def list_losses(logits: Tensor, labels: Tensor) -> Tensor:
    """For each list that has both kinds of item, the mean of its relevant items' cross-entropies.

    `labels` is [atoms, 2]: the number of each atom's list, and 1 if it is relevant or else 0.
    """
    if labels.ndim != 2:
        raise TrainingError(
            "a ranking's loss needs negatives, and this graph has only the labelled atoms:"
            " train it with pyneuro.train(model, data)"
        )
    numbers, owners = labels[:, 0].unique(return_inverse=True)
    is_relevant, zeros = labels[:, 1] > 0, logits.new_zeros(len(numbers))
    negatives, of_negatives = logits[~is_relevant], owners[~is_relevant]
    peaks = zeros.scatter_reduce(0, of_negatives, negatives.detach(), "amax", include_self=False)
    sums = zeros.index_add(0, of_negatives, (negatives - peaks[of_negatives]).exp())
    rivals = peaks + sums.where(sums != 0, 1).log()  # the logsumexp of each list's negatives

    own = owners[is_relevant]
    totals = zeros.index_add(0, own, F.softplus(rivals[own] - logits[is_relevant]))
    counts = own.bincount(minlength=len(numbers))
    has_both = (counts > 0) & (sums != 0)
    return totals[has_both] / counts[has_both]
