"""The summaries of history that a model gets: many are tried on the training labels, and a few are kept."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pyneuro.arrays import Array
from pyneuro.scaffold.clocks import DAY, HOUR
from pyneuro.scaffold.features import Features
from pyneuro.scaffold.histories import History
from pyneuro.scaffold.measures import Measure, measures_of
from pyneuro.scaffold.paths import Clocks, end_of, paths_from, rows_along
from pyneuro.scaffold.selection import Bundle, Selection
from pyneuro.scaffold.spans import spans_of
from pyneuro.scaffold.survey import Table
from pyneuro.scaffold.target import Target
from pyneuro.scaffold.timeline import Span, Timeline
from pyneuro.scaffold.timing import Timing

MOST_LABELS = 24_000  # that are tried
MOST_TRIED = 2_500  # numbers for each label
MOST_KEPT = 200
FEWEST_KEPT = 48  # with too few labels to choose by, the plainest summaries make up this many
MOST_FILLED = 120
LABELS_FOR_A_NUMBER = 50
COUNTS = ("rows", "times", "age")
FEWEST_TIMES = 60  # of predictions. With fewer, what all rows share at a time would only tell the times apart
FEWEST_LABELS = 100
MANY_LABELS = 50_000  # from here on, time counts for more than a summary that the labels do not ask for
COMMONEST = 20  # of a category's values, or of the classes
DOUBTS = {"spread": 15, "total": 8}
DOUBT_OF_A_KEY = 10  # for each beyond the two that lead to a parent's rows
DOUBT_OF_ALL = 30  # for what all the labels of a time share
SHARED = 8  # other labels, on average, that see the same rows at the same time
BANDS = 8  # of each of the row's own numbers, so that no summary is chosen only for bending one of them
NEGLIGIBLE = 0.0002  # of the error


@dataclass(frozen=True, slots=True, eq=False)
class Summary:
    history: History
    spans: Sequence[Span]
    measures: Sequence[Measure]
    counts_moments: bool
    is_shared: bool  # by many labels. A whole layer would learn those labels by heart from it

    @property
    def size(self) -> int:
        return len(self.spans) * len(self.measures)


@dataclass(frozen=True, slots=True, eq=False)
class Trial:
    """A summary with all its measures, and their numbers for the sampled labels."""

    summary: Summary
    has_rows: Array  # [labels]
    values: Array  # [measures, spans, labels]


def find_summaries(
    histories: Sequence[History],
    target: Target,
    clocks: Clocks,
    features: Mapping[Table, Features],
    timing: Timing,
) -> list[Summary]:
    if not histories:
        return []
    labels = _sample_of_labels(target, clocks)
    trials = list(_tried(histories, target, clocks, features, timing, labels))
    return _chosen(trials, target, clocks, features, labels, dates=timing.dates)


def _sample_of_labels(target: Target, clocks: Clocks) -> Array:
    """Training rows, in the order of time. A rare class keeps more than its share."""
    rows = np.flatnonzero(target.training)
    if len(rows) > MOST_LABELS:
        has_classes = target.task != "regression" and not target.several
        codes = target.column.codes[rows] if has_classes else np.zeros_like(rows)
        chances = np.bincount(codes)[codes] ** -0.5
        rows = np.random.default_rng(0).choice(rows, MOST_LABELS, replace=False, p=chances / chances.sum())
    return rows[np.lexsort((rows, clocks[target.table].times[rows]))]


def _tried(
    histories: Sequence[History],
    target: Target,
    clocks: Clocks,
    features: Mapping[Table, Features],
    timing: Timing,
    labels: Array,
) -> Iterator[Trial]:
    room, now = MOST_TRIED, clocks[target.table].times[labels]
    has_many_times = len(np.unique(now)) >= FEWEST_TIMES
    for history in (each for each in histories if each.links or has_many_times):
        timeline = Timeline(history, target, clocks, labels, timing.until(now, of_labels=history.of_labels))
        if not (spans := spans_of(timeline, timing.horizon, dates=timing.dates)):
            continue
        measures = measures_of(timeline, features[history.described], target)[: room // len(spans)]
        if len(measures) > bool(history.lookup):
            starts = np.stack([timeline.starts(span) for span in spans])
            values = np.stack([each.values(timeline, starts).astype(np.float32) for each in measures])
            sharing = timeline.sharing * target.training.sum() / len(labels)
            is_shared = sharing >= SHARED and not history.of_labels
            summary = Summary(history, spans, measures, timeline.counts_moments, bool(is_shared))
            yield Trial(summary, timeline.has_rows, values)
            room -= len(spans) * len(measures)


def _chosen(
    trials: Sequence[Trial],
    target: Target,
    clocks: Clocks,
    features: Mapping[Table, Features],
    labels: Array,
    *,
    dates: bool,
) -> list[Summary]:
    chosen = [each.summary for each in trials]
    kept: dict[History, set[Measure]] = {each.history: set() for each in chosen}
    is_large = target.training.sum() >= MANY_LABELS
    merits: dict[tuple[History, Measure], float] = {}
    nearly = {(each.history, measure) for each in chosen for measure in each.measures}
    # If the trainer is to draw the parts, any of these labels may be in the test.
    if trials and target.knows_training and len(labels) >= FEWEST_LABELS:
        own = _own_columns(target, clocks, features, labels, dates=dates)
        chooser = _Chooser(trials, own, outputs_of(target, labels))
        merits, (sure, nearly) = chooser.merits(), chooser.measures()
        for history, measure in sure:
            kept[history].add(measure)
        if is_large:
            chosen = [replace(each, spans=chooser.spans(each)) for each in chosen]
    if not (is_large and any(kept.values())):
        _fill(kept, chosen, merits, nearly, len(labels))
    return [
        replace(each, measures=[measure for measure in each.measures if measure in kept[each.history]])
        for each in chosen
        if kept[each.history]
    ]


def _fill(
    kept: Mapping[History, set[Measure]],
    summaries: Sequence[Summary],
    merits: Mapping[tuple[History, Measure], float],
    nearly: Collection[tuple[History, Measure]],
    labels: int,
) -> None:
    """Add plain measures while there is room. The network may gain from them where a straight line does not.

    First come the nearest labels and counts, and then the means that tell most when each stands alone.
    """

    def rank(pair: tuple[Summary, Measure]) -> tuple[float, ...]:
        history, measure = pair[0].history, pair[1]
        is_basic = bool(history.links) and (history.of_labels or measure.kind in COUNTS)
        distance = history.length if is_basic or not merits else 0
        return not (is_basic and history.length <= 2), distance, -merits.get((history, measure), 0)

    def is_plain(summary: Summary, measure: Measure) -> bool:
        counts = COUNTS if summary.history.links and not summary.history.of_labels else ()
        return measure.kind in ("mean", "share", *counts)

    pairs = ((summary, each) for summary in summaries for each in summary.measures if is_plain(summary, each))
    for summary, measure in sorted(pairs, key=rank):
        size = sum(len(each.spans) * len(kept[each.history]) for each in summaries)
        # Labels of one time are alike, so what all of them share seems to tell more than it does.
        is_telling = bool(summary.history.links) and (summary.history, measure) in nearly
        if size < max(FEWEST_KEPT, min(labels // LABELS_FOR_A_NUMBER, MOST_FILLED) * is_telling):
            kept[summary.history].update([summary.measures[0], measure])


class _Chooser:
    """Each measure is a bundle, with a row for each span. The count's also says if there are any rows."""

    def __init__(self, trials: Sequence[Trial], known: Array, outputs: Array) -> None:
        self._bundles: dict[Bundle, tuple[History, Measure]] = {}
        for trial in trials:
            history, measures = trial.summary.history, trial.summary.measures
            doubt = DOUBT_OF_A_KEY * max(history.length - 2, 0) + DOUBT_OF_ALL * (not history.links)
            first = Bundle(_standardised(np.vstack([trial.values[0], trial.has_rows])), None, doubt)
            self._bundles[first] = history, measures[0]
            for values, measure in zip(trial.values[1:], measures[1:], strict=True):
                bundle = Bundle(_standardised(values), first, doubt + DOUBTS.get(measure.kind, 0))
                self._bundles[bundle] = history, measure
        self._selection = Selection(list(self._bundles), known, outputs)

    def merits(self) -> dict[tuple[History, Measure], float]:
        """Of each one alone."""
        return {pair: self._selection.merits[bundle] for bundle, pair in self._bundles.items()}

    def measures(self) -> tuple[list[tuple[History, Measure]], set[tuple[History, Measure]]]:
        """The chosen ones, and those that nearly were."""
        nearly = self._selection.choose(MOST_KEPT)
        return [self._bundles[each] for each in self._selection.chosen], {
            self._bundles[each] for each in nearly
        }

    def spans(self, summary: Summary) -> list[Span]:
        """Those that the fit would miss."""
        bundles = [each for each in self._selection.chosen if self._bundles[each][0] is summary.history]
        rows = list(range(len(summary.spans)))
        while bundles and len(rows) > 1:
            groups = [[(bundle, row) for bundle in bundles] for row in rows]
            if (dropped := self._selection.drop_least(groups, NEGLIGIBLE)) is None:
                break
            del rows[dropped]
        return [summary.spans[row] for row in rows]


def _standardised(rows: Array) -> Array:
    centred = rows.astype(np.float32)
    centred -= centred.mean(axis=1, keepdims=True)
    deviations = np.sqrt(np.einsum("ij,ij->i", centred, centred) / centred.shape[1])[:, None]
    centred /= np.where(deviations > 1e-5, deviations, np.float32(np.inf))
    return centred.clip(-6, 6, out=centred)


def _flags(codes: Array) -> Array:
    commonest = np.argsort(-np.bincount(codes + 1), kind="stable")[:COMMONEST] - 1
    return codes == commonest[:, None]


def outputs_of(target: Target, labels: Array) -> Array:
    """[outputs, labels] the labels as standardised numbers."""
    if target.several:  # a missing label reads as its column's mean
        rows = np.zeros((len(target.several), len(labels)), np.float32)
        for row, each in zip(rows, target.several, strict=True):
            if (known := each.labelled[labels]).any():
                row[known] = outputs_of(each, labels[known])[0]
        return rows
    if target.task == "regression":
        numbers = target.column.numbers(labels)
        return _standardised(numbers.clip(*np.quantile(numbers, [0.005, 0.995]))[None])
    flags = _flags(target.column.codes[labels])
    return _standardised(flags[:1] if target.task == "binary" else flags[flags.any(axis=1)])


def _own_columns(
    target: Target, clocks: Clocks, features: Mapping[Table, Features], labels: Array, *, dates: bool
) -> Array:
    """What the model knows anyway: the cells of the predicted row, and of those that it points to."""
    now = clocks[target.table].times[labels]
    numbers, flags = (
        [np.zeros(len(labels))],
        [_flags(each.astype(np.int64)) for each in _calendar(now, dates)],
    )
    for path in paths_from(target.table, 1):
        own, rows = features[end_of(target.table, path)], rows_along(path, labels, now, clocks)
        for column in own.numbers:
            values = np.append(column.numbers(), np.nan)[rows]
            numbers.append(np.sort(values).searchsorted(values).astype(np.float64))
        flags += [_flags(np.append(each.codes, -1)[rows]) for each in own.categories]
    flags += [_flags(ranks.astype(np.int64) * BANDS // len(labels)) for ranks in numbers[1:]]
    return _standardised(np.concatenate([np.stack(numbers), *flags])[: max(1, len(labels) // 50)])


def _calendar(now: Array, dates: bool) -> list[Array]:
    """The hour and the weekday."""
    return [now // HOUR % 24, now // DAY % 7] if dates else []
