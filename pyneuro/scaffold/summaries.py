"""The summaries of history that a model gets: many are tried on the training labels, and a few are kept."""

from collections.abc import Iterator, Mapping, Sequence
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
FEWEST_LABELS = 100
MANY_LABELS = 50_000  # from here on, time counts for more than a summary that the labels do not ask for
COMMONEST = 20  # of a category's values, or of the classes
DOUBTS = {"spread": 15, "total": 8}
DOUBT_OF_A_KEY = 10  # for each beyond the two that lead to a parent's rows
BANDS = 8  # of each of the row's own numbers, so that no summary is chosen only for bending one of them
NEGLIGIBLE = 0.0002  # of the error


@dataclass(frozen=True, slots=True, eq=False)
class Summary:
    history: History
    spans: Sequence[Span]
    measures: Sequence[Measure]
    counts_moments: bool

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
        codes = np.zeros_like(rows) if target.task == "regression" else target.column.codes[rows]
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
    for history in histories:
        timeline = Timeline(history, target, clocks, labels, timing.until(now, of_labels=history.of_labels))
        if not (spans := spans_of(timeline, timing.horizon, dates=timing.dates)):
            continue
        measures = measures_of(timeline, features[history.described], target)[: room // len(spans)]
        if len(measures) > bool(history.lookup):
            starts = np.stack([timeline.starts(span) for span in spans])
            values = np.stack([each.values(timeline, starts).astype(np.float32) for each in measures])
            yield Trial(Summary(history, spans, measures, timeline.counts_moments), timeline.has_rows, values)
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
    # If the trainer is to draw the parts, any of these labels may be in the test.
    if trials and target.knows_training and len(labels) >= FEWEST_LABELS:
        own = _own_columns(target, clocks, features, labels, dates=dates)
        chooser = _Chooser(trials, own, outputs_of(target, labels))
        for history, measure in chooser.measures():
            kept[history].add(measure)
        if is_large:
            chosen = [replace(each, spans=chooser.spans(each.history)) for each in chosen]
    room = FEWEST_KEPT if target.knows_training else MOST_KEPT
    for summary, measure in _plainest(chosen) if not (is_large and any(kept.values())) else ():
        size = sum(len(each.spans) * len(kept[each.history]) for each in chosen)
        if size < room:
            kept[summary.history] |= {summary.measures[0], measure}
    return [
        replace(each, measures=[measure for measure in each.measures if measure in kept[each.history]])
        for each in chosen
        if kept[each.history]
    ]


def _plainest(summaries: Sequence[Summary]) -> list[tuple[Summary, Measure]]:
    """Earlier labels; then the rows of the nearest tables: how many and how old, and their means."""

    def rank(pair: tuple[Summary, Measure]) -> tuple[int, ...]:
        history, kind = pair[0].history, pair[1].kind
        is_plain = kind in ("rows", "times", "age") or history.of_labels
        return history.length, not is_plain, kind != "mean", not history.links

    def is_offered(summary: Summary, measure: Measure) -> bool:
        counts = () if summary.history.of_labels else ("rows", "times", "age")
        return measure.kind in ("mean", "share", *counts)

    return sorted(((s, each) for s in summaries for each in s.measures if is_offered(s, each)), key=rank)


class _Chooser:
    """Gives the regression a column for each number of each trial, and one for having rows at all."""

    def __init__(self, trials: Sequence[Trial], own: Array, outputs: Array) -> None:
        self._bundles: dict[Bundle, tuple[History, Measure]] = {}
        self._spans: dict[History, dict[Span, set[int]]] = {}
        blocks, count = [own], len(own)
        for trial in trials:
            summary, (measures, spans, labels) = trial.summary, trial.values.shape
            numbers = count + 1 + np.arange(measures * spans).reshape(measures, spans)
            doubt = DOUBT_OF_A_KEY * max(summary.history.length - 2, 0)
            first = Bundle([count, *numbers[0].tolist()], None, doubt)
            others = zip(numbers[1:].tolist(), summary.measures[1:], strict=True)
            bundles = [first, *(Bundle(own, first, doubt + DOUBTS.get(each.kind, 0)) for own, each in others)]
            self._bundles |= {b: (summary.history, m) for b, m in zip(bundles, summary.measures, strict=True)}
            self._spans[summary.history] = dict(zip(summary.spans, map(set, numbers.T.tolist()), strict=True))
            blocks += [_standardised(trial.has_rows[None]), _standardised(trial.values.reshape(-1, labels))]
            count += 1 + measures * spans
        self._selection = Selection(np.concatenate(blocks), outputs)
        self._selection.keep(range(len(own)))

    def measures(self) -> list[tuple[History, Measure]]:
        return [self._bundles[each] for each in self._selection.choose(list(self._bundles), MOST_KEPT)]

    def spans(self, history: History) -> list[Span]:
        """Those that the fit would miss."""
        selection, own = self._selection, dict(self._spans[history])

        def without(span: Span) -> list[int]:
            return [column for column in selection.kept if column not in own[span]]

        while len(own) > 1 and any(columns.intersection(selection.kept) for columns in own.values()):
            errors = {span: selection.errors(without(span)).sum() for span in own}
            least = min(own, key=errors.__getitem__)
            if errors[least] > (1 + NEGLIGIBLE) * selection.errors(selection.kept).sum():
                break
            selection.kept = without(least)
            del own[least]
        return list(own)


def _standardised(rows: Array) -> Array:
    centred = rows.astype(np.float32) - rows.mean(axis=1, keepdims=True, dtype=np.float64).astype(np.float32)
    deviations = centred.std(axis=1, keepdims=True)
    return (centred / np.where(deviations > 1e-5, deviations, np.inf)).clip(-6, 6).astype(np.float32)


def _flags(codes: Array) -> Array:
    commonest = np.argsort(-np.bincount(codes + 1), kind="stable")[:COMMONEST] - 1
    return codes == commonest[:, None]


def outputs_of(target: Target, labels: Array) -> Array:
    """[outputs, labels] the labels as standardised numbers."""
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
            numbers.append(np.sort(values).searchsorted(values))
        flags += [_flags(np.append(each.codes, -1)[rows]) for each in own.categories]
    flags += [_flags(ranks * BANDS // len(labels)) for ranks in numbers[1:]]
    return _standardised(np.concatenate([np.stack(numbers), *flags])[: max(1, len(labels) // 50)])


def _calendar(now: Array, dates: bool) -> list[Array]:
    """The hour and the weekday."""
    return [now // HOUR % 24, now // DAY % 7] if dates else []
