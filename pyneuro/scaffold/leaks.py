"""The columns that give the target away. Each is looked at as the model would see it, along every path."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from pyneuro.arrays import Array, owners_of, ranges
from pyneuro.scaffold.ages import Age
from pyneuro.scaffold.features import Features
from pyneuro.scaffold.histories import History
from pyneuro.scaffold.judges import ClassJudge, Judge, NumberJudge, places_in_class
from pyneuro.scaffold.paths import end_of
from pyneuro.scaffold.reaches import MOST_PAIRS, Reach, follow
from pyneuro.scaffold.survey import Column, Key, Table
from pyneuro.scaffold.timeline import Timeline
from pyneuro.scaffold.tokens import CYCLES, Tokens
from pyneuro.scaffold.walk import Node, Walk

MOST_LABELS = 10_000
LATEST_ROWS = 16  # of a history
MOST_SUSPECTS = 3  # of a column's words or items
FEWEST_FOR_A_COPY = 8  # labels
FILLED = 0.25  # a column is also judged on just the labels that have a cell in it, if this fraction do


class LeakFinder:
    def __init__(self, walk: Walk, known: Collection[Table | Column]) -> None:
        target = self._target = walk.target
        self._clocks, self._features, self._known = walk.clocks, walk.features, known
        self._found: dict[str, str] = {}
        self._judges: dict[int, Judge] = {}
        rows = np.random.default_rng(0).permutation(np.flatnonzero(target.labelled))
        if target.task != "regression":  # the classes take turns, so that a rare one is in any first part
            rows = rows[np.argsort(places_in_class(target.column.codes[rows]), kind="stable")]
        self._sample = rows[:MOST_LABELS]
        self._now = walk.clocks[target.table].times[self._sample] if walk.clocks else np.zeros(0)

    def leaks(self, root: Node, histories: Sequence[History], ages: Sequence[Age]) -> dict[str, str]:
        """Each name to give to --ignore or --known, with how it tells the target."""
        count = len(self._sample)
        self._visit(root, Reach.of_labels(self._sample), passed=())
        for age in ages:
            values, table = age.values(self._target, self._clocks, self._sample), end_of(root.table, age.path)
            tells = self._judge(count).by_filling(~np.isnan(values)) or self._judge(count).by_number(values)
            if tells and table not in self._known and age.column not in self._known:
                self._found.setdefault(age.column.title, "tells it by its age, or by being empty")
        for history in histories:
            # The outcomes of other rows are what --known-after vouches for.
            if (
                history.links
                and not history.of_labels
                and not (history.lookup and history.table.name in self._found)
            ):
                self._visit_history(history)
        return self._found

    def _judge(self, labels: int) -> Judge:
        if labels not in self._judges:
            column, rows = self._target.column, self._sample[:labels]
            if self._target.task == "regression":
                self._judges[labels] = NumberJudge(column.numbers(rows))
            else:
                classes, totals = column.codes[rows], np.bincount(column.codes[self._target.labelled])
                self._judges[labels] = ClassJudge(classes, totals[classes] / np.bincount(classes)[classes])
        return self._judges[labels]

    def _visit(self, node: Node, reach: Reach, passed: tuple[Table, ...]) -> None:
        """A path ends at a table that it has `passed`, or their number would grow with each layer."""
        self._check_columns(node.table, {"": reach})
        for step in () if node.table in passed else node.steps:
            further = follow(step, reach, self._clocks, self._now)
            # If the mere rows tell the label, so does each of their columns, and naming those helps nobody.
            if len(further.rows) and not self._tells_by_rows(step.key, further, up=step.up):
                self._visit(step.sender, further, (*passed, node.table))

    def _visit_history(self, history: History) -> None:
        """Its latest rows, of which an outcome that was written too early would be one."""
        now = self._now
        timeline = Timeline(history, self._target, self._clocks, self._sample, np.nextafter(now, -np.inf))
        if not timeline.has_rows.any():
            return
        every = timeline.stops - timeline.firsts
        views = {}
        for which, most in (("", LATEST_ROWS), (" in the latest row", 1)):
            counts = np.minimum(every, most)
            labels = max(int(counts.cumsum().searchsorted(MOST_PAIRS // 4, "right")), 1)
            places, offsets = ranges((timeline.stops - counts)[:labels], counts[:labels])
            views[which] = Reach(
                labels, owners_of(offsets), timeline.rows[places], False, bool(history.lookup)
            )
        ages = np.where(timeline.has_rows, now - timeline.times[timeline.stops - 1], np.nan)
        key = history.lookup[-1] if history.lookup else history.links[0].keys[1][0]
        latest = views[" in the latest row"]
        if not self._tells_by_rows(key, latest, up=bool(history.lookup), counts=every, ages=ages):
            self._check_columns(history.described, views)

    def _check_columns(self, table: Table, views: Mapping[str, Reach]) -> None:
        for column in self._features[table].offered:
            if table in self._known or column in self._known or column.title in self._found:
                continue
            for which, view in views.items():
                if cause := self._cause(column, self._features[table], view):
                    self._found[column.title] = cause + which
                    break

    def _cause(self, column: Column, features: Features, reach: Reach) -> str | None:
        judge, cells = self._judge(reach.labels), reach.where(column.codes[reach.rows] >= 0)
        if reach.single and self._is_copy(column, cells):
            return "is a copy of it"
        filled, lacking = cells.counts() > 0, cells.counts() < reach.counts()
        if lacking.any() and (judge.by_filling(filled) or judge.by_mark(lacking)):
            return "tells it by being empty or not"
        cause = _by_value(judge, column, features, reach) if filled.any() else None
        if cause is None and FILLED <= filled.mean() < 1:
            owners = (filled.cumsum() - 1)[cells.owners]
            only_filled = replace(cells, labels=int(filled.sum()), owners=owners)
            return _by_value(judge.among(filled), column, features, only_filled)
        return cause

    def _is_copy(self, column: Column, cells: Reach) -> bool:
        """Equal cells need no other evidence, so this also holds for small tables, ids and free text."""
        target = self._target.column
        if len(cells.rows) < max(cells.labels, FEWEST_FOR_A_COPY):
            return False
        pairs = zip(column.codes[cells.rows], target.codes[self._sample], strict=False)
        return all(column.values[ours] == target.values[theirs] for ours, theirs in pairs)

    def _tells_by_rows(
        self, key: Key, reach: Reach, *, up: bool, counts: Array | None = None, ages: Array | None = None
    ) -> bool:
        """Whether the rows along a key tell the label by being there, by their number or by their age."""
        judge, counts = self._judge(reach.labels), reach.counts() if counts is None else counts
        if judge.by_filling(counts > 0):
            cause = "pointing to a row or not" if up else "having rows or not"
        elif not reach.single and judge.by_number(counts.astype(np.float64)):
            cause = "the number of rows that it points to" if up else "the number of its rows"
        elif ages is not None and judge.by_number(ages):
            cause = "the age of its latest row"
        else:
            return False
        pointer = key.child.columns[key.columns[0]]
        if key.child not in self._known and pointer not in self._known:
            name = pointer.title if up or key.child is self._target.table else key.child.name
            through = "" if up else f", through {pointer.title}"
            self._found.setdefault(name, f"tells it by {cause}{through}")
        return True


def _by_value(judge: Judge, column: Column, features: Features, reach: Reach) -> str | None:
    codes = column.codes[reach.rows]
    if column in features.numbers:
        for summary, values in _summaries(column, reach.where(codes >= 0)):
            if judge.by_number(values):
                return f"tells it by its {summary}"
    elif column in features.categories:
        count = len(column.values) + 1  # an empty cell is a category too
        if judge.by_categories(*np.divmod(np.unique(reach.owners * count + codes + 1), count)):
            return "tells it by its value"
    own = (each for each in features.tokens if each.column is column and each.kind != "id")
    return next(filter(None, (_by_tokens(judge, tokens, reach) for tokens in own)), None)


def _by_tokens(judge: Judge, tokens: Tokens, reach: Reach) -> str | None:
    """Words and items are judged one at a time. That many of them tell the label is what is to be learnt."""
    places, codes = tokens.of_rows(reach.rows)
    count = len(tokens.symbols)
    owners, codes = np.divmod(np.unique(reach.owners[places] * count + codes), count)
    if tokens.separator is None:
        part = tokens.kind if tokens.kind in CYCLES else "value"
        return f"tells it by its {part}" if len(owners) and judge.by_categories(owners, codes) else None
    for code in judge.likeliest(owners, codes, MOST_SUSPECTS) if len(owners) else ():
        if judge.by_mark(np.bincount(owners[codes == code], minlength=reach.labels) > 0):
            return f"tells it by the {'word' if tokens.kind == 'words' else 'item'} {tokens.symbols[code]!r}"
    return None


def _summaries(column: Column, cells: Reach) -> Iterator[tuple[str, Array]]:
    """A number for each label, from the filled cells that it reaches."""
    values = column.numbers(cells.rows)
    sums, counts = cells.reduced(values, np.add), cells.counts()
    if counts.max() == 1:
        yield "value", sums
        return
    yield "largest value", cells.reduced(values, np.maximum)
    yield "smallest value", cells.reduced(values, np.minimum)
    # No one outcome is written into common rows. What their total says is what a model is meant to learn.
    if not cells.common:
        yield "mean", sums / counts
        yield "sum", sums
