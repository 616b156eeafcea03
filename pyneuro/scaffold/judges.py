"""Whether one thing that is known of each labelled row is enough to tell its label.

That thing is a mark (such as "this cell is empty"), a number or some categories. Rules are fitted on some
labels and judged on the others, and must be right more often than luck could explain.
"""

import math
from collections.abc import Callable

import numpy as np

from pyneuro.arrays import Array

FOLDS = 5
LUCK = 1e-7  # the chance that shuffled labels are told as well, at most
# The errors that a rule may make, as a fraction of those of always guessing the same.
ERRORS = 0.07
ERRORS_OF_A_MARK = 0.15  # honest columns are often strong by their values, but seldom by being empty
PURE = 0.99  # marked rows are "all of one class" from this fraction on
MOST_ROWS = 0.8
FEW_VALUES = 30  # so few different numbers may be codes
MOST_CLASSES = 100  # the largest are judged
COMMON_VALUE = 0.2  # a number that this fraction of the labels have, such as 0, is judged as a class too
UNEXPLAINED = 0.002  # the fraction of the variance of a numeric label's ranks that may remain
OUTLIERS = 0.05
FEWEST_RANKS = 20

Guess = Callable[[Array], Array]  # from a mask of the rows to fit on, to each row's guessed membership


class ClassJudge:
    """Judges each class against the rest, so that a rare one counts as much as any."""

    def __init__(self, labels: Array, weights: Array) -> None:
        """`labels` are a sample in random order, in which each stands for its `weights` of rows."""
        counts = np.bincount(labels)
        self._labels, self._weights = labels, weights
        self._folds = places_in_class(labels) % FOLDS
        largest = np.argsort(-counts, kind="stable")[:MOST_CLASSES]
        self._classes = [labels == each for each in largest if counts[each]]

    def among(self, kept: Array) -> "ClassJudge":
        return ClassJudge(self._labels[kept], self._weights[kept])

    def by_mark(self, marked: Array, allowed: float = ERRORS_OF_A_MARK) -> bool:
        guesses = marked, ~marked
        return any(self._tells(members, each, allowed) for members in self._classes for each in guesses)

    def by_filling(self, filled: Array) -> bool:
        """As `by_mark`, or something is there for most rows of one class, and for no other row."""
        for members in self._classes:
            both = int((filled & members).sum())
            if np.average(members, weights=self._weights) > MOST_ROWS:
                continue
            pure = self._weights[filled & members].sum() >= PURE * self._weights[filled].sum()
            if pure and 2 * both > members.sum() and members.mean() ** both < LUCK:
                return True
        return self.by_mark(filled)

    def by_number(self, values: Array) -> bool:
        """NaN is an empty cell. A size may honestly set one of many classes apart, as with species."""
        distinct, levels = np.unique(values, return_inverse=True)
        filled, few = int((~np.isnan(distinct)).sum()), len(distinct) <= FEW_VALUES
        told = [
            members
            for members in self._classes
            if self._holds_out(members, self._by_range(members, levels, filled))
            or (few and self._holds_out(members, self._by_any(members, np.arange(len(levels)), levels)))
        ]
        covered = sum(self._weights[members].sum() for members in told) / self._weights.sum()
        if covered >= MOST_ROWS or (told and len(self._classes) == 2):
            return True
        # Among many amounts, the commonest is often a 0 that stands for an empty cell.
        return self.by_mark(_is_usual(levels), ERRORS if few else ERRORS_OF_A_MARK)

    def by_categories(self, owners: Array, codes: Array) -> bool:
        """Label `owners[i]` has the category `codes[i]`. It may have several, but none twice."""
        return any(self._holds_out(each, self._by_any(each, owners, codes)) for each in self._classes)

    def likeliest(self, owners: Array, codes: Array, count: int) -> list[int]:
        """Those of the categories that, as marks, would make the fewest errors in telling some class."""
        weights, errors = self._weights[owners], []
        for members in self._classes:
            inside, outside = self._weights[members].sum(), self._weights[~members].sum()
            missed = inside - np.bincount(codes, np.where(members[owners], weights, -weights))
            errors.append(np.minimum(missed, inside + outside - missed) / max(min(inside, outside), 1))
        return list(np.argsort(np.min(errors, axis=0), kind="stable")[:count])

    def _by_range(self, members: Array, levels: Array, filled: int) -> Guess:
        """The best rule of the form `low <= value <= high`. The level `filled` is that of empty cells."""
        signed = np.where(members, self._weights, -self._weights)

        def guess(fit: Array) -> Array:
            gains = np.bincount(levels[fit], signed[fit], filled + 1)
            met = np.flatnonzero(np.bincount(levels[fit], minlength=filled + 1)[:filled])
            totals = np.append(0, gains[met].cumsum())
            end = int((totals - np.minimum.accumulate(totals)).argmax())
            start = int(totals[: end + 1].argmin())
            edges = np.concatenate([[-1], met, [filled]])
            inside = (levels >= edges[start + 1]) & (levels <= edges[end])
            # Between the last value inside and the first outside, any threshold fits as well.
            unsure = (levels > edges[start]) & (levels < edges[end + 1])
            return np.where(levels == filled, gains[filled] > 0, inside | (unsure & members))

        return guess

    def _by_any(self, members: Array, owners: Array, codes: Array) -> Guess:
        """The rule that a row is in the class if it has any category that is typical of the class."""
        typical_from = (1 + np.average(members, weights=self._weights)) / 2

        def guess(fit: Array) -> Array:
            weights = (self._weights * fit)[owners]
            inside, everywhere = np.bincount(codes, weights * members[owners]), np.bincount(codes, weights)
            typical = inside > typical_from * everywhere
            return np.bincount(owners[typical[codes]], minlength=len(members)) > 0

        return guess

    def _holds_out(self, members: Array, guess: Guess) -> bool:
        guessed = members.copy()
        for fold in range(FOLDS):
            held = self._folds == fold
            guessed[held] = guess(~held)[held]
            if not self._tells(members, guessed, ERRORS):
                return False
        return True

    def _tells(self, members: Array, guessed: Array, allowed: float) -> bool:
        errors = self._weights[members != guessed]
        count, inside = len(errors), self._weights[members].sum()
        # A few errors may be a lucky draw of many, so their number is raised by its standard deviation.
        likely = errors.mean() * (count + math.sqrt(count) - 1) if count else 0
        if likely > allowed * min(inside, self._weights.sum() - inside):
            return False
        return _log_ways(len(members), count) - _log_ways(len(members), int(members.sum())) < math.log(LUCK)


class NumberJudge:
    """Judges by ranks, which neither a change of scale nor an outlier moves."""

    def __init__(self, labels: Array) -> None:
        self._labels, self._ranks = labels, _ranks(labels)
        usual = _is_usual(labels).astype(np.int64)
        self._usual = ClassJudge(usual, np.ones(len(usual))) if usual.mean() >= COMMON_VALUE else None

    def among(self, kept: Array) -> "NumberJudge":
        return NumberJudge(self._labels[kept])

    def by_mark(self, marked: Array) -> bool:
        return self._is_band(marked) or bool(self._usual and self._usual.by_mark(marked))

    by_filling = by_mark

    def by_number(self, values: Array) -> bool:
        distinct, levels = np.unique(values, return_inverse=True)
        if len(distinct) <= FEW_VALUES and (self._is_band(levels) or self._is_looked_up(levels)):
            return True
        return self._is_in_order(values) or bool(self._usual and self._usual.by_number(values))

    def by_categories(self, owners: Array, codes: Array) -> bool:
        if len(np.unique(owners)) == len(owners):
            cells = np.zeros(len(self._labels), np.int64)
            cells[owners] = codes + 1
            if self._is_band(cells) or self._is_looked_up(cells):
                return True
        return bool(self._usual and self._usual.by_categories(owners, codes))

    def likeliest(self, owners: Array, codes: Array, count: int) -> list[int]:
        """Those of the categories that are nearest to marking a band of the labels, or their usual value."""
        sizes = np.bincount(codes)
        purities = np.abs(np.bincount(codes, self._ranks[owners])) / (
            sizes * (len(self._ranks) - sizes)
        ).clip(1)
        bands = np.lexsort((-sizes, -purities.round(6)))[:count].tolist()
        return [*bands, *(self._usual.likeliest(owners, codes, count) if self._usual else ())]

    def _is_in_order(self, values: Array) -> bool:
        """But for a few, the values and the labels rise or fall together."""
        varied = int((~_is_usual(self._labels)).sum())
        if varied < FEWEST_RANKS or np.isnan(values).any():
            return False
        ours, theirs = self._ranks, _ranks(values)
        theirs = theirs if ours @ theirs > 0 else -theirs
        kept = np.argsort(np.abs(ours - theirs))[: len(ours) - int(OUTLIERS * varied)]
        ours, theirs = _ranks(ours[kept]), _ranks(theirs[kept])
        return bool((ours @ theirs) ** 2 > (1 - UNEXPLAINED) * (ours @ ours) * (theirs @ theirs))

    def _is_looked_up(self, cells: Array) -> bool:
        """Each label is guessed as the mean of the others in its category."""
        others = np.bincount(cells)[cells] - 1
        guessed = (np.bincount(cells, self._ranks)[cells] - self._ranks) / np.maximum(others, 1)
        errors = np.square(self._ranks - guessed)[others > 0]
        enough = (others > 0).mean() >= MOST_ROWS and _is_varied(cells)
        return bool(enough and errors.mean() < UNEXPLAINED * self._ranks.var())

    def _is_band(self, cells: Array) -> bool:
        """The cells cut the labels into ranges that touch. An honest cause leaves gaps or overlaps."""
        order = np.argsort(self._labels, kind="stable")
        changes, steps = cells[order][1:] != cells[order][:-1], np.diff(self._labels[order])
        if changes.sum() != len(np.unique(cells)) - 1 or changes.mean() > 1 / FOLDS or not _is_varied(cells):
            return False
        return bool(steps[changes].max() <= steps[~changes].max())


Judge = ClassJudge | NumberJudge


def places_in_class(labels: Array) -> Array:
    """How many earlier labels are of the same class: [5, 7, 5, 5] gives [0, 0, 1, 2]."""
    order = np.argsort(labels, kind="stable")
    places = np.empty(len(labels), np.int64)
    places[order] = np.arange(len(labels)) - labels[order].searchsorted(labels[order])
    return places


def _ranks(values: Array) -> Array:
    """Centred on 0. Equal values share their mean rank."""
    _, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2 - len(values) / 2)[levels]


def _is_usual(values: Array) -> Array:
    distinct, counts = np.unique(values, return_counts=True)
    return values == distinct[counts.argmax()]


def _is_varied(cells: Array) -> bool:
    """Whether there are too many ways to deal these cells to the rows for luck to find the right one."""
    ways = math.lgamma(len(cells) + 1) - sum(math.lgamma(count + 1) for count in np.bincount(cells).tolist())
    return ways - math.lgamma(len(np.unique(cells)) + 1) > -math.log(LUCK)


def _log_ways(count: int, chosen: int) -> float:
    return math.lgamma(count + 1) - math.lgamma(chosen + 1) - math.lgamma(count - chosen + 1)
