"""A Tally over a range of a key's rows, or over the last K of it, as a difference of running totals."""

import sys
from collections.abc import Sequence
from functools import reduce

from pyneuro.ir.steps import Fold, Tally
from pyneuro.ir.terms import Compound, Term, Variable, constant, variables_in
from pyneuro.ir.windows import Window
from pyneuro.sql.arithmetic import Arithmetic
from pyneuro.sql.branches import Branch
from pyneuro.sql.carrying import carried, only
from pyneuro.sql.ladders import Ladder, Lookups, lookups
from pyneuro.sql.nodes import Node, comparison, formula, grouped, subquery, union, verbatim
from pyneuro.sql.refusals import Refusal
from pyneuro.sql.relations import Relation, keys_in, pattern_of
from pyneuro.sql.solutions import Run, Solutions, as_type, distinct_callers, sum_type
from pyneuro.sql.stages import Stages, key_columns
from pyneuro.sql.terms import Dynamic, bundle
from pyneuro.sql.top import row_limit

# A float is split into a multiple of 2^26 and a small rest, each with its own running sum. The first sum is
# exact, so a huge value does not spoil the ranges after it.
_COARSE = "(FLOOR({0} / 67108864e0 + 0.5e0) * 67108864e0)"
_END_OF_TIME = {"integer": str((1 << 63) - 1), "float": repr(sys.float_info.max)}
_UPPER, _LOWER = ("<", "=<"), (">", ">=")


def is_range(tally: Tally, window: Window) -> bool:
    """Whether running totals can give all its folds."""
    names = {bound.name for bound in window.bounds}
    if names >= set(_UPPER) or names >= set(_LOWER):
        return False
    if set(variables_in(*(bound.term for bound in window.bounds))) & set(window.keys):
        return False  # no two callers would share their rows
    return all(
        fold.name == "count"
        or (window.count is None if fold.name == "sum" else fold.expression == window.variable)
        for fold in tally.folds
    )


def range_tally(
    stages: Stages, branch: Branch, tally: Tally, window: Window, run: Run
) -> list[Branch] | None:
    """The branch must have an entry. None if the goal has no proof, or its times are not numbers."""
    assert branch.entry is not None
    source = branch.entry if all(key in branch.entry.bindings for key in window.keys) else branch
    keys = distinct_callers(stages, source, window.keys)
    sums = list(dict.fromkeys(fold.expression for fold in tally.folds if fold.name == "sum"))
    try:
        solutions = Solutions.of(keys, window.steps, [window.variable, *sums], run)
    except Refusal:  # as when the rows are sorted by text
        return None
    if not solutions.proofs:
        return None

    arithmetic = Arithmetic(branch.dialect)
    ends = {
        name: arithmetic.evaluate(branch.resolve(term))
        for name in (*_UPPER, *_LOWER)
        if (term := _tightest(window, name))
    }
    limit = None if window.count is None else row_limit(arithmetic, branch.resolve(window.count))
    time_type, *sum_types = solutions.types
    is_whole = {time_type, *(end.type for end in ends.values())} == {"integer"}
    ladder = _ladder(stages, keys, solutions, ["integer" if is_whole else "float", *sum_types])
    totals = _Range(
        lookups(stages, ladder, branch.where(*arithmetic.guards)), ends, limit, window.is_descending
    )
    results = [totals.fold(fold, time_type, dict(zip(sums, sum_types, strict=True))) for fold in tally.folds]

    found = totals.lookups.branch
    if any(fold.name in ("min", "max") for fold in tally.folds):
        found = found.where(totals.has_rows)
    (stored,) = carried(stages, [only(found, [*branch.bindings, *results])])
    matched = stored.match(bundle(fold.result for fold in tally.folds), bundle(results))
    return [
        only(each, [variable for variable in each.bindings if variable not in results]) for each in matched
    ]


def _tightest(window: Window, name: str) -> Term | None:
    """All the bounds that compare in this way, as one."""
    terms = [bound.term for bound in window.bounds if bound.name == name]
    tighter = "min" if name in _UPPER else "max"
    return reduce(lambda one, other: Compound(tighter, (one, other)), terms) if terms else None


def _ladder(stages: Stages, keys: Branch, solutions: Solutions, types: Sequence[str]) -> Ladder:
    """`types` are those of the time and of the summed expressions."""
    variables = bundle(keys.bindings)
    given = keys.resolve(variables)
    width = len(keys_in(given)) + 1
    every = key_columns(width + len(types) - 1)
    totals, kinds = [verbatim("COUNT(*)")], ["integer"]
    for each, kind in zip(every[width:], types[1:], strict=True):
        total = formula("SUM({})", each)
        if kind == "integer":
            totals.append(total)
        else:
            totals += [formula(_COARSE, total), formula(f"{{0}} - {_COARSE}", total)]
        kinds += ["integer"] if kind == "integer" else ["float", "float"]
    rows = stages.reading(subquery(union(solutions.selects(stages, given, types), distinct=False)))
    query = grouped(rows.select(stages.columns([*every[:width], *totals])), every[:width])
    relation = Relation(stages.add([query]).table, pattern_of(given), solutions.origins)
    return Ladder(relation, variables, types[0], tuple(kinds))


class _Range:
    """Each caller's rows are those after the position `_before`, up to the position `_last`."""

    def __init__(
        self, lookups: Lookups, ends: dict[str, Dynamic], limit: Node | None, is_descending: bool
    ) -> None:
        """`ends` has the bounds, by their comparison."""
        self.lookups, dialect, kind = lookups, lookups.dialect, lookups.ladder.time
        if not ends.keys() & set(_UPPER):
            ends = {**ends, "=<": Dynamic(kind, dialect.typed(verbatim(_END_OF_TIME[kind]), kind))}
        times = {name: lookups.note(kind, as_type(dialect, end, kind)) for name, end in ends.items()}
        most = None if limit is None else lookups.note("integer", limit)
        found = {
            name in _UPPER: lookups.totals(time, inclusive=name in ("=<", ">"))
            for name, time in times.items()
        }
        self._upper = found[True]
        self._lower = found.get(False) or [lookups.note("integer", dialect.value(constant(0)))] * len(
            self._upper
        )
        self._before, self._last = self._lower[0], self._upper[0]
        if most is not None and is_descending:
            cut = "CASE WHEN {1} - {0} > {2} THEN {1} - {2} ELSE {0} END"
            self._before = self._note("integer", cut, self._before, self._last, most)
        elif most is not None:
            cut = "CASE WHEN {1} - {0} > {2} THEN {0} + {2} ELSE {1} END"
            self._last = self._note("integer", cut, self._before, self._last, most)

    @property
    def has_rows(self) -> Node:
        return comparison(self.lookups.sql(self._last), ">", self.lookups.sql(self._before))

    def fold(self, fold: Fold, time_type: str, sums: dict[Term, str]) -> Variable:
        """`sums` has the type of each summed expression, in the ladder's order."""
        lookups = self.lookups
        if fold.name in ("min", "max"):
            position = self._last if fold.name == "max" else self._note("integer", "{} + 1", self._before)
            time = Dynamic(lookups.ladder.time, lookups.sql(lookups.time_of(position)))
            return lookups.note(time_type, as_type(lookups.dialect, time, time_type))
        if fold.name == "count":
            kind, pairs = "integer", [(self._last, self._before)]
        else:
            owners = [
                None,
                *(each for each, kind in sums.items() for _ in range(1 if kind == "integer" else 2)),
            ]
            totals = zip(owners, self._upper, self._lower, strict=True)
            kind = sum_type(sums[fold.expression])
            pairs = [(upper, lower) for owner, upper, lower in totals if owner == fold.expression]
        total = " + ".join(["({} - {})"] * len(pairs))
        parts = (lookups.sql(each) for pair in pairs for each in pair)
        return lookups.note(kind, formula(f"CASE WHEN {{}} THEN {total} ELSE 0 END", self.has_rows, *parts))

    def _note(self, kind: str, template: str, *arguments: Variable) -> Variable:
        return self.lookups.note(kind, formula(template, *map(self.lookups.sql, arguments)))
