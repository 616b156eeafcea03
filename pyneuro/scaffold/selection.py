"""Which of many bundles of numbers help to tell the labels: forward selection with a ridge regression.

The labels are in the order of time, and a bundle is kept only if it also helps in blocks that it was not
fitted on. So the model stays short, and has no input that only marks a period.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pyneuro.arrays import Array

FOLDS = 5
RIDGE = 0.003  # times the number of labels, for columns of variance 1
LEAST_GAIN = 0.0004  # of the variance that is still unexplained
MOST_REFUSALS = 12  # in a row


@dataclass(frozen=True, slots=True, eq=False)
class Bundle:
    columns: Sequence[int]
    needs: "Bundle | None" = None  # which comes with it, unless that is chosen already
    doubt: float = 0.0  # how much more merit it needs, as its kind is seldom the real cause


class Selection:
    def __init__(self, columns: Array, labels: Array) -> None:
        """[columns, labels] and [outputs, labels], each row with mean 0 and variance 1."""
        self._count, self._outputs = labels.shape[1], len(labels)
        edges = np.linspace(0, self._count, FOLDS + 1).astype(int)
        blocks = (np.concatenate([columns[:, a:b], labels[:, a:b]]) for a, b in pairwise(edges))
        self._folds = [block @ block.T for block in blocks]
        self._all = np.asarray(np.sum(self._folds, axis=0, dtype=np.float64))
        self._labels = list(range(len(columns), len(self._all)))
        self._ridge = max(RIDGE * self._count, 10.0)
        self.kept: list[int] = []
        # The products of what remains of each column once the kept ones are taken out of it.
        self._remains = self._all.copy()
        self._remains[np.diag_indices(len(columns))] += self._ridge

    def keep(self, columns: Sequence[int]) -> None:
        own = self._remains[list(columns)]
        self._remains -= own.T @ np.linalg.solve(own[:, list(columns)], own)
        self.kept += columns

    def errors(self, columns: Sequence[int]) -> Array:
        """[folds] the squared error in each block, of a fit on the others."""
        inputs, count = [*columns, *self._labels], len(columns)
        whole, found = self._all[np.ix_(inputs, inputs)], []
        for fold in self._folds:
            held = fold[np.ix_(inputs, inputs)].astype(np.float64)
            fitted = whole - held
            slopes = np.linalg.solve(
                fitted[:count, :count] + self._ridge * np.eye(count), fitted[:count, count:]
            )
            weights = np.concatenate([slopes, -np.eye(self._outputs)])
            found.append((weights * (held @ weights)).sum())
        return np.array(found)

    def choose(self, bundles: Sequence[Bundle], most_columns: int) -> list[Bundle]:
        """Adds bundles, the most useful first, until none helps or there is no room."""
        waiting, refusals, errors = list(bundles), 0, self.errors(self.kept)
        chosen: list[Bundle] = []
        room = most_columns + len(self.kept)

        def with_needs(bundle: Bundle) -> list[Bundle]:
            return [bundle] if bundle.needs is None or bundle.needs in chosen else [bundle.needs, bundle]

        def columns_of(bundle: Bundle) -> list[int]:
            return [column for each in with_needs(bundle) for column in each.columns]

        while waiting and refusals < MOST_REFUSALS:
            merits = {bundle: self._merit(columns_of(bundle)) - bundle.doubt for bundle in waiting}
            for best in sorted(waiting, key=lambda bundle: -merits[bundle]):
                if merits[best] < 2 * math.log(len(bundles)) or refusals == MOST_REFUSALS:
                    return chosen
                waiting.remove(best)
                if len(self.kept) + len(added := columns_of(best)) > room:
                    continue
                gains = errors - (after := self.errors([*self.kept, *added]))
                if gains.sum() > LEAST_GAIN * len(with_needs(best)) * errors.sum() and np.median(gains) > 0:
                    chosen += with_needs(best)
                    self.keep(added)
                    waiting, refusals, errors = [each for each in waiting if each not in chosen], 0, after
                    break
                refusals += 1
        return chosen

    def _merit(self, columns: Sequence[int]) -> float:
        """How much better the fit gets, less what noise would gain twice over: Akaike's criterion."""
        shared = self._remains[np.ix_(columns, self._labels)]
        gain = (shared * np.linalg.solve(self._remains[np.ix_(columns, columns)], shared)).sum()
        noise = self._remains[self._labels, self._labels].mean() / self._count
        return float(gain / max(noise, 1e-9) - 2 * len(columns) * self._outputs)
