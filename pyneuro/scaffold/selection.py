"""Which of many bundles of numbers help to tell the labels: forward selection with a ridge regression.

The labels are in the order of time, and a bundle is kept only if it helps in blocks that it was not fitted
on. So the model stays short, and has few inputs that only mark a period.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pyneuro.arrays import Array

FOLDS = 5
PERIODS = 200  # within which labels may err alike
RIDGE = 0.003  # times the number of labels, for rows of variance 1
MOST_ROWS = 900  # of the bundles that tell most alone. The others are not tried together
RIVALS = 8  # in each round, so many that fit best are tried on the other blocks
SURE = 0.3  # standard errors over the blocks, which are taken off a gain
LEAST_GAIN = 0.0003  # of the error


@dataclass(frozen=True, slots=True, eq=False)
class Bundle:
    values: Array  # [rows, labels], each row with mean 0 and variance 1
    needs: "Bundle | None" = None  # which comes with it, unless that is chosen already
    doubt: float = 0.0  # how much more merit it needs, as its kind is seldom the real cause


class Selection:
    def __init__(self, bundles: Sequence[Bundle], known: Array, outputs: Array) -> None:
        """`known` are inputs that the model has anyway. They and `outputs` are rows like a bundle's."""
        self._count, self._outputs = outputs.shape[1], len(outputs)
        self._ridge = max(RIDGE * self._count, 10.0)
        inverse = np.linalg.inv(self._with_ridge(known @ known.T)).astype(np.float32)

        def unexplained(rows: Array) -> Array:
            return np.asarray(rows - (rows @ known.T) @ inverse @ known)

        outputs = unexplained(outputs)
        noise, self._likeness = float(outputs.var()), _likeness(outputs)
        self.merits = {
            each: self._merit(self._with_ridge(each.values @ each.values.T), each.values @ outputs.T, noise)
            - each.doubt * self._likeness
            for each in bundles
        }
        self._rows: dict[Bundle, range] = {}  # in the products below, which end with the outputs
        size = 0
        for best in sorted(bundles, key=lambda each: -self.merits[each]):
            for each in (best.needs, best) if size < MOST_ROWS else ():
                if each is not None and each not in self._rows:
                    self._rows[each] = range(size, size := size + len(each.values))
        rows = np.concatenate([unexplained(np.concatenate([each.values for each in self._rows])), outputs])
        edges = pairwise(np.linspace(0, self._count, FOLDS + 1).astype(int))
        self._folds = [block @ block.T for block in (np.ascontiguousarray(rows[:, a:b]) for a, b in edges)]
        self._all = np.asarray(np.sum(self._folds, axis=0, dtype=np.float64))
        self._labels = list(range(size, len(rows)))
        self.chosen: list[Bundle] = []
        self._dropped: set[int] = set()

    def _with_ridge(self, products: Array) -> Array:
        return products + self._ridge * np.eye(len(products))

    def _merit(self, products: Array, with_outputs: Array, noise: float) -> float:
        """How much better the fit gets, less twice what noise would gain: Akaike's criterion."""
        gain = (with_outputs * np.linalg.solve(products, with_outputs)).sum()
        return float(gain / max(noise, 1e-9) - 2 * len(products) * self._outputs)

    def _rows_of(self, bundles: Sequence[Bundle]) -> list[int]:
        return [row for each in bundles for row in self._rows[each] if row not in self._dropped]

    def _errors(self, rows: Sequence[int]) -> Array:
        """[folds] the squared error in each block, of a fit on the others."""
        own, count, found = np.ix_(*[[*rows, *self._labels]] * 2), len(rows), []
        for fold in self._folds:
            held = fold[own].astype(np.float64)
            fitted = self._all[own] - held
            slopes = np.linalg.solve(self._with_ridge(fitted[:count, :count]), fitted[:count, count:])
            weights = np.concatenate([slopes, -np.eye(self._outputs)])
            found.append((weights * (held @ weights)).sum())
        return np.array(found)

    def choose(self, most_rows: int) -> list[Bundle]:
        """Add bundles, the most useful first, until none helps or there is no room.

        Returns the others that would still improve the fit by more than noise does.
        """
        waiting, errors, refusals = list(self._rows), self._errors([]), 0
        remains = self._with_ridge(self._all)  # the products of the rows, once the chosen ones are taken out

        def with_needs(bundle: Bundle) -> list[Bundle]:
            return [bundle] if bundle.needs is None or bundle.needs in self.chosen else [bundle.needs, bundle]

        def merit(bundle: Bundle) -> float:
            rows, noise = self._rows_of(with_needs(bundle)), errors.sum() / self._count / self._outputs
            return (
                self._merit(remains[np.ix_(rows, rows)], remains[np.ix_(rows, self._labels)], noise)
                - bundle.doubt * self._likeness
            )

        while refusals < 3 and len(self._rows_of(self.chosen)) < most_rows:
            merits = {bundle: merit(bundle) for bundle in waiting}
            rivals = sorted(waiting, key=lambda bundle: -merits[bundle])[:RIVALS]
            rivals = [each for each in rivals if merits[each] > 2 * math.log(len(self.merits))]
            after = {each: self._errors(self._rows_of([*self.chosen, *with_needs(each)])) for each in rivals}
            gains = {each: _sure_gain(errors, own) / len(with_needs(each)) for each, own in after.items()}
            if (best := max(gains, key=gains.__getitem__, default=None)) is None or gains[best] < LEAST_GAIN:
                waiting, refusals = [each for each in waiting if each not in rivals], refusals + 1
                continue
            rows = self._rows_of(with_needs(best))
            remains -= remains[rows].T @ np.linalg.solve(remains[np.ix_(rows, rows)], remains[rows])
            self.chosen += with_needs(best)
            waiting, errors, refusals = [each for each in waiting if each not in self.chosen], after[best], 0
        return [each for each in self._rows if each not in self.chosen and merit(each) > 0]

    def drop_least(self, groups: Sequence[Sequence[tuple[Bundle, int]]], tolerance: float) -> int | None:
        """Drop the group of rows that is missed least, unless the error grows by over `tolerance`."""
        kept = self._rows_of(self.chosen)
        sets = [{self._rows[bundle][row] for bundle, row in each if bundle in self.chosen} for each in groups]
        errors = [self._errors([row for row in kept if row not in own]).sum() for own in sets]
        if errors[least := int(np.argmin(errors))] > (1 + tolerance) * self._errors(kept).sum():
            return None
        self._dropped |= sets[least]
        return least


def _likeness(errors: Array) -> float:
    """How many times larger chance gains are, since labels that are near in time err alike."""
    if (size := errors.shape[1] // PERIODS) < 2:
        return 1.0
    sums = errors[:, : size * PERIODS].reshape(len(errors), PERIODS, size).sum(axis=2)
    return max(1.0, float(sums.var() / max(size * errors.var(), 1e-9)))


def _sure_gain(before: Array, after: Array) -> float:
    """The fraction of the error that goes. It counts for less if the blocks disagree."""
    gains = (before - after) / before.mean()
    return float(gains.mean() - SURE * gains.std(ddof=1) / math.sqrt(FOLDS))
