"""Weighted clauses. Each round searches for clauses along the gradient of the loss, and weighs all anew.

The number of rounds and the penalty on the weights are chosen by cross-validation, in which each fold does
its own searches.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy.special import expit

from pyneuro.arrays import Array
from pyneuro.discovery.budget import Budget
from pyneuro.discovery.clauses.beam import search
from pyneuro.discovery.clauses.features import Feature, Valued, first_measures, own_measures
from pyneuro.discovery.clauses.refining import Refiner

_MOST_ROUNDS, _PATIENCE = 20, 2
_ADDED, _OFFERED, _WIDTH, _DEPTH = 16, 100, 2, 3
_DEEP_WORK = 50_000_000  # rows
_CLEARLY = 0.93  # times the loss
_PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)  # precisions of a normal prior on each weight
_LITERAL_NATS = 0.06
_SIZE_DISCOUNT = 0.3


@dataclass(frozen=True, slots=True, eq=False)
class Weighted:
    features: Sequence[Feature]
    weights: Array  # the bias, and then one for each
    penalty: float
    loss: float  # summed over the examples, in cross-validation
    errors: float  # likewise
    logits: Array  # each example's, from the model of the other folds


def _discounted(gains: Array, sizes: Array) -> Array:
    """A larger clause was picked from more, so more of its gain is luck."""
    return np.asarray(gains / (1 + _SIZE_DISCOUNT * sizes) - _LITERAL_NATS * sizes)


class _Slope:
    """What one Newton step on a clause's weight would gain."""

    def __init__(self, gradients: Array, curvatures: Array, penalty: float, longest: float) -> None:
        self.weights, self.longest = np.stack([gradients, curvatures], 1).astype(np.float32), longest
        self._total, self._penalty = curvatures.sum(), penalty

    def gains(self, slopes: Array, squares: Array, sums: Array, sizes: Array) -> Array:
        """From the sums of gradient * value, curvature * value ** 2, and curvature * value."""
        curvatures = np.maximum(squares - sums**2 / self._total, 0)
        return _discounted(slopes**2 / (2 * (curvatures + self._penalty)), sizes)

    def judged(self, sums: Array, sizes: Array) -> tuple[list[Array], list[Array]]:
        gains = self.gains(sums[:, 0], sums[:, 1], sums[:, 1], sizes)
        return [gains], [gains]


class _Run:
    """One growing model. An example with the weight 0 has no say."""

    def __init__(self, labels: Array, weights: Array) -> None:
        self._labels, self._weights = labels, weights
        self.features: list[Feature] = []
        self.values = np.ones((len(labels), 1))

    def loss(self, own: Array, penalty: float) -> float:
        logits = self.values @ own
        return float(
            self._weights @ (np.logaddexp(0, logits) - self._labels * logits)
            + self._precisions(penalty) @ own**2 / 2
        )

    def fitted(self, penalty: float, start: Array) -> Array:
        """By Newton's method. The bias is hardly penalised."""
        found, precisions = np.pad(start, (0, self.values.shape[1] - len(start))), self._precisions(penalty)
        for _ in range(20):
            gradients, curvatures = self.slopes(found)
            slope = self.values.T @ gradients + precisions * found
            step = np.linalg.solve(self._hessian(curvatures, penalty), slope)
            while self.loss(found - step, penalty) > self.loss(found, penalty) and np.abs(step).max() > 1e-9:
                step /= 2
            found = found - step
            if slope @ step < 1e-3:
                break
        return found

    def _precisions(self, penalty: float) -> Array:
        return np.append(1e-3, np.full(self.values.shape[1] - 1, penalty))

    def _hessian(self, curvatures: Array, penalty: float) -> Array:
        return np.asarray((self.values.T * curvatures) @ self.values + np.diag(self._precisions(penalty)))

    def slopes(self, weights: Array) -> tuple[Array, Array]:
        chances = expit(self.values @ weights)
        return self._weights * (chances - self._labels), self._weights * chances * (1 - chances)

    def add_best(self, offered: Sequence[Valued], weights: Array, penalty: float) -> bool:
        """One by one, those that gain most beside all the others that the model has."""
        if not offered:
            return False
        gradients, curvatures = self.slopes(weights)
        values = np.stack([own for _, own in offered], 1).astype(np.float64)
        across = (self.values.T * curvatures) @ values
        explained = across.T @ np.linalg.solve(self._hessian(curvatures, penalty), across)
        left = (values.T * curvatures) @ values - explained
        slopes, sizes = values.T @ gradients, np.array([feature.clause.size for feature, _ in offered])
        is_open, chosen = ~_are_among(values, self.values), []
        for _ in range(_ADDED):
            gains = np.where(is_open, _discounted(slopes**2 / (2 * (left.diagonal() + penalty)), sizes), 0)
            if gains.max() <= 0:
                break
            chosen.append(best := int(gains.round(9).argmax()))
            is_open &= ~_are_among(values, values[:, [best]])
            shares = left[:, best] / (left[best, best] + penalty)
            slopes, left = slopes - shares * slopes[best], left - np.outer(shares, left[best])
        self.features += [offered[each][0] for each in chosen]
        self.values = np.concatenate([self.values, values[:, chosen]], 1)
        return bool(chosen)


def gain_beside(first: Array, second: Array, labels: Array, weights: Array) -> float:
    """The log-likelihood that a second column adds to a first."""
    run, losses = _Run(labels, weights), []
    for column in (first, second):
        run.values = np.column_stack([run.values, column])
        losses.append(run.loss(run.fitted(_PENALTIES[0], np.zeros(1)), _PENALTIES[0]))
    return losses[0] - losses[1]


def _are_among(columns: Array, others: Array) -> Array:
    factors = np.random.default_rng(0).random(len(columns))
    return np.asarray(np.isclose((factors @ columns)[:, None], factors @ others, rtol=1e-6).any(1))


class Booster:
    def __init__(self, refiner: Refiner, labels: Array, longest: int, budget: Budget) -> None:
        self._refiner, self._labels, self._longest = refiner, labels, longest
        self._measures = list(first_measures(refiner, budget))
        self._values = np.array([own for _, own in self._measures], np.float32).reshape(-1, len(labels))
        self._sizes = np.array([feature.clause.size for feature, _ in self._measures])
        self._own_measures = cache(partial(own_measures, refiner))
        self._goes_deep = True  # until that has failed once

    def _grow(self, run: _Run, weights: Array, penalty: float, depth: int, budget: Budget) -> bool:
        judge = _Slope(*run.slopes(weights), penalty, self._longest + 1)
        offered: list[Valued] = []
        for found in search(self._refiner, judge, _WIDTH, depth, _OFFERED, budget):
            offered.append((Feature(found.clause), np.bincount(found.covered, minlength=len(self._labels))))
        (slopes, sums), squares = (self._values @ judge.weights).T, self._values**2 @ judge.weights[:, 1]
        best = np.argsort(-judge.gains(slopes, squares, sums, self._sizes), kind="stable")[:_OFFERED]
        offered += [self._measures[each] for each in best]
        offered += [
            each for own in run.features if own.kind == "holds" for each in self._own_measures(own.clause)
        ]
        return run.add_best(offered, weights, penalty)

    def fit(self, weights: Array, folds: Array, budget: Budget, tick: Callable[[], object]) -> Weighted:
        """Clauses of several refinements fit noise more easily, so they must be clearly better."""
        shallow: list[Weighted] = []
        for model in self._rounds(weights, folds, 1, budget):
            tick()
            shallow.append(model)
            if len(shallow) - shallow.index(_best(shallow)) > _PATIENCE:
                break
        if not self._goes_deep or budget.is_over:
            return _best(shallow)
        deep, most_work = list[Weighted](), self._refiner.work + _DEEP_WORK
        for model in self._rounds(weights, folds, _DEPTH, budget):
            tick()
            deep.append(model)
            has_had_its_turn = len(deep) > 1 or self._refiner.work > most_work
            is_behind = has_had_its_turn and _best(deep).loss > _CLEARLY * _best(shallow[: len(deep)]).loss
            if is_behind or len(deep) - deep.index(_best(deep)) > _PATIENCE:
                break
        self._goes_deep = _best(deep).loss < _CLEARLY * _best(shallow).loss
        return _best(deep if self._goes_deep else shallow)

    def _rounds(self, weights: Array, folds: Array, depth: int, budget: Budget) -> Iterator[Weighted]:
        """The model of all the examples after each round, with the loss that the folds' own models have."""
        whole = _Run(self._labels, weights)
        runs = [_Run(self._labels, weights * (folds != k)) for k in range(folds.max() + 1)]
        choice = _PENALTIES.index(1.0)
        own, *fits = (run.fitted(_PENALTIES[choice], np.zeros(1)) for run in (whole, *runs))

        def validated(found: Sequence[Array]) -> tuple[float, float, Array]:
            logits = np.sum([(run.values @ found[k]) * (folds == k) for k, run in enumerate(runs)], 0)
            losses = np.logaddexp(0, logits) - self._labels * logits
            return float(weights @ losses), float(weights @ ((logits > 0) != self._labels)), logits

        for number in range(_MOST_ROUNDS):
            pairs = zip((whole, *runs), (own, *fits), strict=True)
            grown = [self._grow(run, start, _PENALTIES[choice], depth, budget) for run, start in pairs]
            if number and (not any(grown) or budget.is_over):
                return
            near = range(max(0, choice - 2), min(choice + 3, len(_PENALTIES)))
            tried = {
                k: [run.fitted(_PENALTIES[k], start) for run, start in zip(runs, fits, strict=True)]
                for k in near
            }
            choice = min(tried, key=lambda k: validated(tried[k])[0])
            own, fits = whole.fitted(_PENALTIES[choice], own), tried[choice]
            yield Weighted(list(whole.features), own, _PENALTIES[choice], *validated(fits))


def _best(rounds: Sequence[Weighted]) -> Weighted:
    """The first that is nearly as good as any."""
    return next(each for each in rounds if each.loss <= 1.005 * min(own.loss for own in rounds))
