"""A question's labels in memory, as a table of predictions. `init` chooses the model's inputs on them.

The model's own rules, in `question_rules.py`, find the same labels with Prolog.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pyneuro.arrays import Array, distinct_rows
from pyneuro.errors import DataError
from pyneuro.scaffold.candidates import MOST_QUERIES, Candidates, Shortlist, best_shortlist
from pyneuro.scaffold.clocks import Clock
from pyneuro.scaffold.cutoffs import Grid, find_grid
from pyneuro.scaffold.finding import Tables
from pyneuro.scaffold.names import Names, stem
from pyneuro.scaffold.paths import Clocks
from pyneuro.scaffold.question import Events, Question, find_routes, parent_of
from pyneuro.scaffold.question_text import COMPARISONS
from pyneuro.scaffold.survey import Column, Key, Table
from pyneuro.scaffold.target import Target
from pyneuro.tables import Kind

MOST_LABELS = 60_000
RARE = 0.04  # of the labels. A rarer answer gets more labels in proportion
MOST_GROWTH = 4
LOTS = 1009  # a prime. A sample keeps the labels that draw one of the first so many lots
STRIDE = 7919  # spreads neighbouring rows over the lots
WIDER = 1.1  # another table says which entities exist if it knows this many times as many


@dataclass(frozen=True, eq=False)
class Asking:
    """When a question is asked, and of whom."""

    question: Question
    horizon: float
    grid: Grid
    witnesses: Sequence[Events]  # an entity exists after its first row in these. None: it has its own time
    lots: int  # that the sample keeps
    target: Target
    usual: float  # the size of an answer that is not 0
    shortlist: Shortlist | None  # of a ranking

    @property
    def tables(self) -> list[Table]:
        """Those that its rules read."""
        every = [self.question.events, *self.witnesses]
        paths = [
            *(path for events in every for path in events.routes),
            *(t.cell.path for t in self.question.tests),
        ]
        return [*(events.table for events in every), *(key.parent for path in paths for key in path)]

    @property
    def listings(self) -> list[tuple[Table, tuple[str, ...]]]:
        return _listings(self.question.entity, self.witnesses)


def _listings(entity: Table, witnesses: Sequence[Events]) -> list[tuple[Table, tuple[str, ...]]]:
    """The tables and columns that name the entities."""
    if entity.is_stored:
        return [(entity, entity.identity)]
    keys = dict.fromkeys(route[-1] for events in witnesses for route in events.routes)
    return [(key.child, key.columns) for key in keys]


def ask(
    tables: dict[str, Table], question: Question, clocks: dict[Table, Clock], horizon: float, *, dates: bool
) -> Asking:
    """The table of predictions is added to `tables` and `clocks`."""
    entity, table = question.entity, question.events.table
    times = clocks[table].times
    is_counted = question.counted() & np.isfinite(times)
    rows, owners = question.events.pairs(is_counted)
    if not len(rows):
        raise DataError(f"no row of {table.name} counts for {question.phrase.text}, so nothing can be learnt")
    order = np.argsort(times[rows], kind="stable")
    rows, owners = rows[order], owners[order]
    witnesses, firsts = _existence(tables, question, clocks)
    codes = question.cell.codes(table)[rows] if question.cell else np.zeros_like(rows)
    windows = _Windows(question, times[rows], owners, codes, horizon)

    def labelled(now: float) -> Array:
        return np.flatnonzero((firsts < now) & ~np.isnan(windows.amounts(now)))

    times = times[np.isfinite(times)]
    early = np.quantile(times, np.linspace(0.1, 0.6, 8))
    most = _most_labels(question, np.concatenate([windows.amounts(now)[labelled(now)] for now in early]))
    grid = find_grid(times, lambda now: len(labelled(now)), horizon, most, dates=dates)
    asked = list(map(labelled, grid.times))
    lots = min(LOTS, -(-LOTS * most // max(sum(map(len, asked)), 1)))
    numbers = _first_rows(entity, witnesses)
    asked = [
        own[(numbers[own] + int(np.floor(now))) % LOTS * STRIDE % LOTS < lots]
        for now, own in zip(grid.times, asked, strict=True)
    ]
    shortlist = None
    if question.is_ranking:
        candidates = list(map(windows.candidates, grid.times, asked))
        shortlist = best_shortlist(candidates[: len(grid.parts["train"])])
        pieces = [each.labelled(shortlist) for each in candidates]
    else:
        pieces = [(own, own, windows.amounts(now)[own]) for now, own in zip(grid.times, asked, strict=True)]
    moments = np.repeat(grid.times, [len(piece[0]) for piece in pieces])
    labels = _Labels(moments, *map(np.concatenate, zip(*pieces, strict=True)))
    target = _target(tables, question, labels, grid, dates=dates)
    tables[target.table.name] = target.table
    time = target.table.columns[target.table.identity[-1]]
    clocks[target.table] = Clock(time, (), labels.times)
    sizes = np.abs(labels.amounts[target.training & (labels.amounts != 0)])
    usual = float(np.median(sizes)) if len(sizes) else 1.0
    return Asking(question, horizon, grid, witnesses, lots, target, usual, shortlist)


def _most_labels(question: Question, amounts: Array) -> int:
    """More for a rare answer. `amounts` are those of some early labels."""
    if not (threshold := question.phrase.threshold) or not len(amounts):
        return MOST_QUERIES if question.is_ranking else MOST_LABELS
    share = COMPARISONS[threshold[0]](amounts, threshold[1]).mean()
    return int(MOST_LABELS * RARE / np.clip(min(share, 1 - share), RARE / MOST_GROWTH, RARE))


def _existence(tables: Tables, question: Question, clocks: Clocks) -> tuple[list[Events], Array]:
    """The witnesses, and [entities] the time after which each exists."""
    entity = question.entity
    if entity in clocks and clocks[entity].column is not None:
        return [], np.nan_to_num(clocks[entity].times, nan=np.inf)

    def firsts_in(events: Events) -> Array:
        times, firsts = clocks[events.table].times, np.full(entity.rows, np.inf)
        rows, owners = events.pairs(np.isfinite(times))
        np.minimum.at(firsts, owners, times[rows])
        return firsts

    own = firsts_in(question.events)
    dated = (table for table in tables.values() if table in clocks and clocks[table].column is not None)
    others = [Events(table, find_routes(table, entity)) for table in dated if table is not entity]
    both = {each: np.minimum(own, firsts_in(each)) for each in others if each.routes}
    middle = np.nanmedian(clocks[question.events.table].times)
    widest = max(both, key=lambda each: (both[each] <= middle).sum(), default=None)
    if widest is None or (both[widest] <= middle).sum() <= WIDER * (own <= middle).sum():
        return [question.events], own
    return [question.events, widest], both[widest]


def _first_rows(entity: Table, witnesses: Sequence[Events]) -> Array:
    """[entities] the least rowid that names each."""
    if entity.is_stored:
        return np.arange(entity.rows) + 1
    firsts = np.full(entity.rows, np.iinfo(np.int32).max, np.int64)
    for key in (route[-1] for events in witnesses for route in events.routes):
        rows = np.flatnonzero(key.pointers >= 0)
        np.minimum.at(firsts, key.pointers[rows], rows + 1)
    return firsts


@dataclass(frozen=True, slots=True, eq=False)
class _Labels:
    times: Array
    entities: Array
    items: Array  # codes of the ranked column; only a ranking reads them
    amounts: Array  # before any comparison. For a ranking, 1 if the item came, and else 0


class _Windows:
    """The rows that count, in the order of time."""

    def __init__(self, question: Question, times: Array, owners: Array, codes: Array, horizon: float) -> None:
        self._question, self._horizon = question, horizon
        self._times, self._owners, self._codes = times, owners, codes
        is_of_numbers = question.cell is not None and question.phrase.function not in (None, "count")
        self._numbers = np.array(
            question.cell.column.values if question.cell and is_of_numbers else [], float
        )

    def _after(self, now: float) -> slice:
        return slice(*self._times.searchsorted([now, now + self._horizon]))

    def amounts(self, now: float) -> Array:
        """[entities] NaN for those that have no label."""
        phrase, size = self._question.phrase, self._question.entity.rows
        owners, codes = self._owners[self._after(now)], self._codes[self._after(now)]
        if phrase.is_distinct and len(owners):
            owners = owners[distinct_rows([owners, codes.astype(np.int64)])[0]]
        counts = np.bincount(owners, minlength=size).astype(np.float64)
        if phrase.function == "count":
            return counts
        counts[counts == 0] = np.nan
        if phrase.function is None:
            return counts
        if phrase.function in ("sum", "mean"):
            sums = np.bincount(owners, self._numbers[codes], size).astype(np.float64)
            return sums / counts if phrase.function == "mean" else sums
        extremes = np.full(size, np.nan)
        (np.fmin if phrase.function == "min" else np.fmax).at(extremes, owners, self._numbers[codes])
        return extremes

    def candidates(self, now: float, entities: Array) -> Candidates:
        return Candidates(self._times, self._owners, self._codes, now, self._horizon, entities)


def _target(
    tables: dict[str, Table], question: Question, labels: _Labels, grid: Grid, *, dates: bool
) -> Target:
    phrase, entity = question.phrase, question.entity
    root = Table(Names(map(str.lower, tables)).predicate("question"), {}, is_stored=False)

    def add(name: str, column: Column, codes: Array) -> str:
        while name in root.columns:
            name += "_2"
        root.columns[name] = Column(root.name, name, column.kind, column.values, codes)
        return name

    pointers = tuple(
        add(name if stem(name) else f"{entity.name}_{name}", column, column.codes[labels.entities])
        for name, column in ((name, entity.columns[name]) for name in entity.identity)
    )
    root.keys.append(Key(root, pointers, entity, entity.identity, "given"))
    if question.is_ranking and question.cell:
        item = question.cell.column
        key = parent_of(tables, question.events.table, item)
        root.keys.append(
            Key(root, (add(item.name, item, labels.items),), key.parent, key.references, "given")
        )
    moments, places = np.unique(labels.times, return_inverse=True)
    kind: Kind = "date" if dates else "float" if (moments % 1).any() else "integer"
    add("as_of", Column(root.name, "as_of", kind, moments.tolist(), places), places)
    root.identity = tuple(root.columns)

    answers, is_binary = labels.amounts, question.is_ranking or phrase.threshold is not None
    if phrase.threshold:
        answers = COMPARISONS[phrase.threshold[0]](answers, phrase.threshold[1])
    values, codes = np.unique(answers.astype(bool) if is_binary else answers, return_inverse=True)
    column = Column(root.name, _name(question), "boolean" if is_binary else "float", values.tolist(), codes)
    cuts = float(grid.parts["valid"][0]), float(grid.parts["test"][0])
    training = labels.times < cuts[0]
    _check_learnable(question, {column.values[code] for code in np.unique(codes[training])})
    task, classes = ("binary", column.values) if is_binary else ("regression", [])
    return Target(root, column, task, classes, np.ones(len(codes), bool), training, None, cuts, phrase.text)


def _name(question: Question) -> str:
    """For the output: `no_orders`, `sum_amount`, `count_orders_over` or `next_product`."""
    phrase = question.phrase
    subject = question.cell.column.name if question.cell else question.events.table.name
    if phrase.function is None:
        return f"next {stem(subject)}"
    if phrase.function == "count" and phrase.threshold in (("=", 0), (">", 0), (">=", 1)):
        return f"{'no' if phrase.threshold == ('=', 0) else 'any'} {subject}"
    relation = (
        {"<": "under", ">": "over", "=": "is", "!": "is not"}[phrase.threshold[0][0]]
        if phrase.threshold
        else ""
    )
    return f"{phrase.function} {subject} {relation}"


def _check_learnable(question: Question, answers: set[object]) -> None:
    if len(answers) > 1:
        return
    found = f"the answer is always {str(*answers).lower()}" if answers else "there is no answer"
    if question.is_ranking and answers:
        found = f"{'every' if all(answers) else 'no'} candidate comes"
    raise DataError(
        f"at the training cut-offs of {question.phrase.text}, {found}, so nothing can be learnt. "
        "Try another --within, or another question"
    )


def dated_by_question(question: Question, clocks: Mapping[Table, Clock]) -> set[Table]:
    """The tables that share the time of the question's rows, as an order and its lines do."""

    def origins(table: Table) -> set[Table]:
        own = {table} if clocks[table].column is not None else set()
        return own.union(*(origins(key.parent) for key in clocks[table].sources))

    shared = origins(question.events.table) - {question.entity}
    return {table for table in clocks if origins(table) & shared}
