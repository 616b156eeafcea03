"""A ranking's metrics for each query. Each is the mean over all the orders that ties allow."""

import numpy as np
import torch

from pyneuro.arrays import Array, offsets_of, owners_of, ranges, starts_of_runs

HITS = (1, 3, 10)


def query_metrics(offsets: Array, scores: Array, relevant: Array, totals: Array, k: int) -> dict[str, Array]:
    """`offsets` cut the scored items into lists. `totals` counts each query's relevant items, listed or not.

    With the scores [3, 2, 2] and only the last item relevant, it is second or third, so mrr is 5/12.
    """
    count, owners = len(totals), owners_of(offsets)
    order = np.lexsort((-scores, owners))
    found = offsets_of(relevant[order])

    # The groups of equal scores that hold a relevant item. Each has n items, of which r are relevant.
    bounds = np.append(np.flatnonzero(starts_of_runs(scores[order]) | starts_of_runs(owners)), len(order))
    groups = np.flatnonzero(np.diff(found[bounds]))
    starts, stops = bounds[groups], bounds[groups + 1]
    lists, n, r = owners[starts], stops - starts, found[stops] - found[starts]
    above, relevant_above = starts - offsets[lists], found[starts] - found[offsets[lists]]

    def summed(group: Array, terms: Array) -> Array:
        return np.bincount(lists[group], terms, count).astype(np.float64)

    # Place j of a group is relevant with chance r / n, and then each earlier one with (r - 1) / (n - 1).
    g, j = _places(np.minimum(n, k - above).clip(min=0))
    chance = r[g] / n[g]
    precision = (relevant_above[g] + 1 + j * (r[g] - 1) / np.maximum(n[g] - 1, 1)) / (above[g] + j + 1)
    average_precision, recall = summed(g, chance * precision), summed(g, chance)

    # The first relevant item is at place j of the first group if the other r - 1 are all after it.
    g, j = _places(np.where(relevant_above == 0, n - r + 1, 0))
    chance, rank = np.exp(_log_choose(n[g] - j - 1, r[g] - 1) - _log_choose(n[g], r[g])), above[g] + j + 1
    return {
        f"map@{k}": average_precision / np.minimum(totals, k),
        "mrr": summed(g, chance / rank),
        f"recall@{k}": recall / totals,
        f"hits@{k}": summed(g, chance * (rank <= k)),
    }


def filtered_metrics(answers: Array, rivals: Array, total: int) -> dict[str, Array]:
    """For `total` relevant items of one query, of which `answers` have scores. A tie takes its mean rank."""
    ranks = np.full(total, np.inf)
    ranks[: len(answers)] = [
        1 + (np.count_nonzero(rivals > each) + np.count_nonzero(rivals >= each)) / 2 for each in answers
    ]
    losses = np.zeros(0)
    if len(rivals):
        peak = rivals.max()
        losses = np.logaddexp(0, peak + np.log(np.exp(rivals - peak).sum()) - answers.astype(np.float64))
    return {"mrr": 1 / ranks, **{f"hits@{k}": ranks <= k for k in HITS}, "loss": losses}


def _places(counts: Array) -> tuple[Array, Array]:
    """Each group once for each of its first `counts` places, and those places from 0."""
    places, offsets = ranges(np.zeros(len(counts), np.int64), counts)
    return owners_of(offsets), places


def _log_choose(n: Array, r: Array) -> Array:
    whole, chosen, rest = torch.lgamma(torch.from_numpy(np.stack([n, r, n - r]) + 1.0)).numpy()
    return np.asarray(whole - chosen - rest)
