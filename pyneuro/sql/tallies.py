"""`aggregate_all` with counts, sums, least and greatest values."""

from contextlib import suppress
from dataclasses import replace

from pyneuro.ir.steps import Tally, variables_of
from pyneuro.ir.terms import Variable, constant
from pyneuro.ir.windows import window_of
from pyneuro.sql.branches import Branch
from pyneuro.sql.carrying import carried
from pyneuro.sql.nodes import column, formula, grouped, subquery, union, verbatim
from pyneuro.sql.ranges import is_range, range_tally
from pyneuro.sql.refusals import Refusal
from pyneuro.sql.relations import Relation, keys_in, pattern_of
from pyneuro.sql.solutions import Run, Solutions, distinct_callers, sum_type
from pyneuro.sql.stages import Stages, key_columns
from pyneuro.sql.terms import Dynamic, bundle


def merged(stages: Stages, branches: list[Branch]) -> list[Branch]:
    """The branches that reach a Tally as one, where they may be replaced, so that it is computed once."""
    if len(branches) > 1 and all(branch.entry for branch in branches):
        with suppress(Refusal):  # it is not known whether two numbers have the same type
            return carried(stages, branches)
    return branches


def tallied(stages: Stages, branch: Branch, tally: Tally, run: Run) -> list[Branch]:
    given = [each for each in dict.fromkeys(variables_of(tally)) if each in branch.bindings]
    window = window_of(tally, given)
    if window and is_range(tally, window):
        callers = branch
        if branch.entry is None:
            callers = distinct_callers(stages, branch, given)
            callers = replace(callers, entry=callers)
        if (found := range_tally(stages, callers, tally, window, run)) is not None:
            if branch.entry is not None:
                return found
            shared = [*given, *tally.call.binds]
            return branch.join(bundle(shared), *stages.distinct(found, shared))
    return _by_grouping(stages, branch, tally, given, run)


def _by_grouping(
    stages: Stages, branch: Branch, tally: Tally, given: list[Variable], run: Run
) -> list[Branch]:
    """Each caller is joined with all its solutions."""
    dialect, folds, results = stages.dialect, tally.folds, bundle(fold.result for fold in tally.folds)
    extremes = [n for n, fold in enumerate(folds) if fold.name in ("min", "max")]
    callers = distinct_callers(stages, branch, given)
    solutions = Solutions.of(callers, tally.steps, [fold.expression for fold in folds], run)
    if not solutions.proofs:
        return [] if extremes else branch.match(results, bundle([constant(0)] * len(folds)))
    values = callers.resolve(bundle(given))
    keys = [key.sql for key in keys_in(values)]
    selects = solutions.selects(stages, values, solutions.types)
    if not extremes:  # a caller without a solution still needs its row
        selects.append(callers.select(stages.columns([*keys, *[verbatim("0")] * len(folds)])))

    every = key_columns(len(keys) + len(folds))
    groups, totals = every[: len(keys)], []
    for n, (fold, kind, each) in enumerate(zip(folds, solutions.types, every[len(keys) :], strict=True)):
        name, kind = (fold.name.upper(), kind) if n in extremes else ("SUM", sum_type(kind))
        totals.append(Dynamic(kind, dialect.typed(formula(f"{name}({{}})", each), kind)))
    rows = stages.reading(subquery(union(selects, distinct=False)))
    query = rows.select(stages.columns([*groups, *(total.sql for total in totals)]))
    stage = stages.add([grouped(query, groups or [column("one", "t0")])])
    relation = Relation(stage.table, pattern_of(bundle([values, bundle(totals)])), solutions.origins)
    return branch.join(bundle([bundle(given), results]), relation)
