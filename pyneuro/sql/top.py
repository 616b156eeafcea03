"""`limit(K, order_by(Keys, Goal))`: each caller's solutions, numbered by a window and cut at K."""

from collections.abc import Sequence
from dataclasses import replace

from pyneuro.ir.steps import Body, Either, Mode, Negate, Step, Tally, Top, variables_of
from pyneuro.ir.terms import Term, Variable, constant, variables_in
from pyneuro.sql.arithmetic import Arithmetic, in_standard_order
from pyneuro.sql.branches import Branch
from pyneuro.sql.dialects import Dialect
from pyneuro.sql.nodes import Node, column, comparison, function, grouped, printed, verbatim
from pyneuro.sql.refusals import NeedsArguments, Refusal
from pyneuro.sql.relations import NO_ORIGINS, Relation, keys_in, partition
from pyneuro.sql.solutions import Run, distinct_callers
from pyneuro.sql.stages import Stages, key_columns
from pyneuro.sql.terms import Cell, Dynamic, arguments_of, bundle


def check_head(body: Body, mode: Mode) -> None:
    """A caller that gave such an argument would get other answers, and a view must serve all callers."""
    given = set(variables_in(*(each for each, is_given in zip(body.head, mode, strict=True) if is_given)))
    _check_steps(body.steps, set(variables_in(*body.head)) - given)


def _check_steps(steps: Sequence[Step], free: set[Variable]) -> None:
    """`free` are the head's variables that nothing has bound yet."""
    for step in steps:
        match step:
            case Top() | Tally():
                results = (
                    variables_in(*(fold.result for fold in step.folds)) if isinstance(step, Tally) else ()
                )
                for variable in sorted(free.intersection(variables_of(step)) - set(results), key=str):
                    goal = "limit/2 binds" if isinstance(step, Top) else "aggregate_all/3 ranges over"
                    raise NeedsArguments(
                        f"{goal} {variable.name}, an argument of the head, so its answers depend on the"
                        f" caller: bind {variable.name} to its left, or put the goal in an ordinary predicate"
                    )
                free = free - set(step.call.binds)
            case Negate(inner):
                _check_steps(inner, free)
            case Either(branches, binds):
                for branch in branches:
                    _check_steps(branch.steps, free)
                free = free - set(binds)
            case _:
                free = free - set(variables_of(step))


def row_limit(arithmetic: Arithmetic, count: Term) -> Node:
    if (value := arithmetic.evaluate(count)).type != "integer":
        raise Refusal("limit/2 needs an integer")
    return value.sql


def first_solutions(stages: Stages, branch: Branch, top: Top, run: Run) -> list[Branch]:
    given = [each for each in dict.fromkeys(variables_of(top)) if each in branch.bindings]
    starts = [replace(distinct_callers(stages, branch, given), places=())]
    if not (proofs := run(starts, top.steps)):
        return []
    solutions = _solutions(stages, proofs, [given, top.call.binds, [key.variable for key in top.keys]])
    callers, answers, keys, places = arguments_of(solutions.row("t0"))
    order = [*zip(arguments_of(keys), (key.is_descending for key in top.keys), strict=True)]
    number = row_number(branch.dialect, callers, [*order, (places, False), (answers, False)])
    width = len(keys_in(solutions.pattern))
    query = Branch.over(branch.dialect, solutions).select(stages.columns([*key_columns(width), number]))
    numbered = Branch.over(branch.dialect, replace(solutions, source=stages.add([query]).table))
    shared = [*given, *top.call.binds]
    (rows,) = numbered.match(bundle(shared), bundle([*arguments_of(callers), *arguments_of(answers)]))
    arithmetic = Arithmetic(branch.dialect)
    count = row_limit(arithmetic, rows.resolve(top.count))
    first = rows.where(*arithmetic.guards, comparison(column(f"k{width}", "t0"), "<=", count))
    return branch.join(bundle(shared), *stages.distinct([first], shared))


def _solutions(stages: Stages, proofs: Sequence[Branch], terms: Sequence[Sequence[Term]]) -> Relation:
    """A row for each solution, with a bundle for each of `terms`, and one of its places."""
    longest = max(len(proof.places or ()) for proof in proofs)

    def row(proof: Branch) -> Term:
        places = [_least(each) for each in proof.places or ()]
        places += [constant(0)] * (longest - len(places))
        return bundle([*(proof.resolve(bundle(each)) for each in terms), bundle(places)])

    part, *others = partition([(proof, row(proof)) for proof in proofs], split=False)
    if others:
        raise Refusal("the solutions that order_by/2 sorts differ in their types or shapes")
    selects = []
    for proof, keys in part.rows:  # equal rows of a table are one fact, at the place of the first
        joined = (key for join in proof.joins for key in keys_in(join.relation.row(join.alias)))
        facts = [key.sql for key in joined if key not in (proof.places or ())]
        select = stages.select(proof, keys)
        selects.append(grouped(select, facts) if facts else select)
    return Relation(stages.add(selects).table, part.pattern, NO_ORIGINS.union(*(p.origins for p in proofs)))


def _least(place: Cell) -> Cell:
    return Dynamic("integer", function("MIN", place.sql)) if isinstance(place, Dynamic) else place


def row_number(dialect: Dialect, group: Term, order: Sequence[tuple[Term, bool]]) -> Node:
    """`order` has terms, each with whether it descends."""
    keys = [
        printed(in_standard_order(dialect, key)) + " DESC" * is_descending
        for term, is_descending in order
        for key in keys_in(term)
    ]
    groups = [printed(key.sql) for key in keys_in(group)]
    partitioned = f"PARTITION BY {', '.join(groups)} " if groups else ""
    return verbatim(f"ROW_NUMBER() OVER ({partitioned}ORDER BY {', '.join(keys) or 't0.one'})")
