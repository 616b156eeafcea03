"""Which words, large categories, ids and parts of dates are inputs: those that tell of the labels.

Each is tried on what the inputs before it leave unexplained. A symbol's effect is the mean of that in some
training labels, and it must hold in others: with a time, in later ones.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from pyneuro.arrays import Array, distinct, mixed
from pyneuro.scaffold.features import Features
from pyneuro.scaffold.paths import Clocks
from pyneuro.scaffold.reaches import Reach, follow
from pyneuro.scaffold.summaries import outputs_of
from pyneuro.scaffold.survey import Column, Table
from pyneuro.scaffold.target import Target
from pyneuro.scaffold.tokens import CYCLES, Tokens, calendar_of
from pyneuro.scaffold.walk import Node, Walk

MOST_LABELS = 100_000
MOST_TOKENS = 2_000_000  # of all the labels that one column is tried on
MOST_OUTPUTS = 6  # the largest classes
FOLDS = 5
PRIOR = 10  # a symbol's mean counts this many more labels, of no effect
BINS = 10  # of a number
LEAST_GAIN = 0.001  # of the variance that is still unexplained
LEAST_GAIN_OF_WORDS = 0.005  # which make the model long and slow
LASTING = 0.8  # with a time, this fraction of the latest labels must have an id that early ones had
LEAST_CERTAINTY = 10  # the square of a z-score
BY_HEART = 0.95  # an id that explains this much only names a label that its rows repeat
FEWEST_USES = {"words": 3, "list": 3, "category": 5, "id": 5}  # for a vector of its own
MOST_LISTED = {"words": 4_000, "list": 2_000, "category": 1_000, "id": 1_000}
SECONDS = 1e8, 4e9  # times that are numbers in this range are taken for seconds since 1970


def choose_tokens(
    target: Target, clocks: Clocks, features: Mapping[Table, Features], layers: int, *, with_labels: bool
) -> None:
    """Leaves in `features` only the tokens that help, with their vocabularies."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(target.training))[:MOST_LABELS]
    root, own = target.table, features[target.table]
    if clocks:
        own.tokens = [*_calendar_of_now(root, clocks, rows), *own.tokens]
    reaches = sorted(
        _reaches(Walk(target, clocks, features, layers), rows), key=lambda each: not each[1].single
    )
    kept: set[Tokens] = set()
    if any(features[table].tokens for table, _ in reaches):
        fit = _Fit(outputs_of(target, rows)[:MOST_OUTPUTS], clocks[root].times[rows] if clocks else None)
        _explain_by_others(fit, reaches, features, with_labels=with_labels)
        for table, reach in reaches:
            # Ids come first, or whatever else tells rows apart would pass for a cause.
            for tokens in sorted(features[table].tokens, key=lambda each: each.kind != "id"):
                if tokens not in kept and _helps(tokens, reach, fit):
                    kept.add(tokens)
    tried = {table for table, _ in reaches}
    for table, each in features.items():
        each.keep_tokens(kept, were_tried=table in tried)


def _calendar_of_now(root: Table, clocks: Clocks, rows: Array) -> Iterator[Tokens]:
    moments, places = clocks[root].moments
    dates = any(clock.column and clock.column.kind == "date" for clock in clocks.values())
    if dates or SECONDS[0] < moments[0] <= moments[-1] < SECONDS[1]:
        now = Column(root.name, "time", "date", moments.tolist(), np.where(places < len(moments), places, -1))
        yield from calendar_of(now, now.numbers(rows), is_now=True)


def _reaches(walk: Walk, rows: Array) -> Iterator[tuple[Table, Reach]]:
    """Along each path, the shortest first, until it returns to a table."""
    waiting: list[tuple[Node, Reach, tuple[Table, ...]]] = [(walk.root, Reach.of_labels(rows), ())]
    now = walk.clocks[walk.target.table].times[rows] if walk.clocks else np.zeros(0)
    for node, reach, passed in waiting:
        yield node.table, reach
        for step in () if node.table in passed else node.steps:
            if len((further := follow(step, reach, walk.clocks, now)).rows):
                waiting.append((step.sender, further, (*passed, node.table)))


def _explain_by_others(
    fit: "_Fit", reaches: list[tuple[Table, Reach]], features: Mapping[Table, Features], *, with_labels: bool
) -> None:
    """By the cells that the model has anyway, and as earlier labels would, by what a row points to."""
    for table, reach in (each for each in reaches if each[1].single):
        for column in features[table].numbers:
            numbers = np.full(reach.labels, np.nan)
            numbers[reach.owners] = column.numbers(reach.rows)
            fit.explain_by_numbers(numbers)
        for column in features[table].categories:
            fit.explain(reach.owners, column.codes[reach.rows] + 1, reach.labels)
    root, reach = reaches[0]
    for key in root.keys if with_labels else ():
        fit.explain(reach.owners, root.columns[key.columns[0]].codes[reach.rows] + 1, reach.labels)


def _helps(tokens: Tokens, reach: Reach, fit: "_Fit") -> bool:
    """It also gives them the vocabulary of these rows."""
    reach = reach.first_labels(reach.counts() * tokens.per_row, MOST_TOKENS)
    places, codes = tokens.of_rows(reach.rows)
    if tokens.kind not in CYCLES:
        # A word of one popular film is still in one title.
        used = (
            codes
            if tokens.kind == "id"
            else tokens.of_rows(distinct(reach.rows, len(tokens.column.codes)))[1]
        )
        is_known = _choose_vocabulary(tokens, np.bincount(used, minlength=len(tokens.symbols)))
        places, codes = places[is_known[codes]], codes[is_known[codes]]
    if not len(codes):
        return False
    owners = reach.owners[places]
    if tokens.kind == "id":
        return fit.comes_again(owners, codes) and fit.explain(
            owners, codes, reach.labels, (LEAST_GAIN, BY_HEART)
        )
    groups, least = None, LEAST_GAIN_OF_WORDS if tokens.kind == "words" else LEAST_GAIN
    if reach.single and len(np.unique(reach.rows)) < len(reach.rows):  # it must hold for other films too
        groups = np.arange(reach.labels)
        groups[reach.owners] = reach.rows
    return fit.explain(owners, codes, reach.labels, (least, np.inf), groups) or tokens.is_certain


def _choose_vocabulary(tokens: Tokens, counts: Array) -> Array:
    """A mask of the symbols that get a vector.

    They are listed unless nearly all are common, or too many: then the trainer's penalty holds the rare ones
    near the zeros that unknown ones share.
    """
    common, most = np.flatnonzero(counts >= FEWEST_USES[tokens.kind]), MOST_LISTED[tokens.kind]
    are_all_common = len(common) >= 0.9 * (counts > 0).sum()
    if (are_all_common and len(common) <= most) or (len(common) > most and tokens.separator is None):
        tokens.vocabulary = None
        return counts > 0
    listed = sorted(common.tolist(), key=lambda code: (-counts[code], tokens.symbols[code]))[:most]
    tokens.vocabulary = sorted(tokens.symbols[code] for code in listed)
    return np.isin(np.arange(len(counts)), listed)


class _Fit:
    """What remains unexplained of some labels, which are in random order."""

    def __init__(self, outputs: Array, times: Array | None) -> None:
        self._remains, self._is_timed = outputs.astype(np.float64), times is not None
        count = outputs.shape[1]
        places = np.arange(count) if times is None else np.argsort(np.argsort(times, kind="stable"))
        self._folds = places % FOLDS if times is None else places * FOLDS // count

    def explain_by_numbers(self, numbers: Array) -> None:
        filled = numbers[~np.isnan(numbers)]
        edges = np.quantile(filled, np.arange(1, BINS) / BINS, method="lower") if len(filled) else filled
        bins = np.where(np.isnan(numbers), BINS, edges.searchsorted(numbers))
        self.explain(np.arange(len(numbers)), bins, len(numbers))

    def comes_again(self, owners: Array, codes: Array) -> bool:
        early, late = codes[self._folds[owners] < FOLDS // 2], codes[self._folds[owners] == FOLDS - 1]
        return not self._is_timed or np.isin(late, early).sum() >= LASTING * len(late)

    def explain(
        self,
        owners: Array,
        codes: Array,
        labels: int,
        useful: tuple[float, float] = (LEAST_GAIN, np.inf),
        groups: Array | None = None,
    ) -> bool:
        """Whether it helps that label `owners[i]`, one of the first `labels`, has the symbol `codes[i]`.

        It does if its gain is in the range `useful`, and then what it explains is taken out. Labels of one
        of the `groups` are no evidence for each other.
        """
        folds = (
            self._folds[:labels]
            if groups is None
            else mixed(groups.astype(np.uint64)).astype(np.int64) % FOLDS
        )
        size, is_timed = int(codes.max(initial=0)) + 1, self._is_timed and groups is None
        cells, remains = folds[owners] * size + codes, self._centred(self._remains[:, :labels])

        def of_other_folds(weights: Array | None) -> Array:
            own = np.bincount(cells, weights, FOLDS * size).reshape(FOLDS, size)
            return ((own.cumsum(axis=0) if is_timed else own.sum(axis=0)) - own).ravel()

        counts = of_other_folds(None) + PRIOR
        effects = (of_other_folds(each[owners]) / counts for each in remains)
        guesses = np.stack([np.bincount(owners, each[cells], labels) for each in effects])
        guesses = self._centred(guesses / np.sqrt(np.bincount(owners, minlength=labels).clip(min=1)))
        slopes = (guesses * remains).sum(axis=1).clip(min=0) / (guesses**2).sum(axis=1).clip(min=1e-12)
        explained = slopes[:, None] * guesses
        gains = (explained**2).sum(axis=1) / (remains**2).sum(axis=1).clip(min=1e-12)
        if gains.max() * labels < LEAST_CERTAINTY or not useful[0] < gains.max() < useful[1]:
            return False
        self._remains[:, :labels] -= explained
        return True

    def _centred(self, rows: Array) -> Array:
        """In each fold, so that a drift over time is no effect."""
        folds = self._folds[: rows.shape[1]]
        sizes = np.bincount(folds).clip(min=1)
        return np.stack([row - (np.bincount(folds, row) / sizes)[folds] for row in rows])
