"""`limit(K, order_by(Keys, Goal))`: each caller's solutions, numbered by a window and cut at K."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from pyneuro.ir.steps import Body, Step, Top, tops_in, variables_of
from pyneuro.ir.terms import Term, constant, variables_in
from pyneuro.sql.arithmetic import Arithmetic, in_standard_order
from pyneuro.sql.branches import Branch
from pyneuro.sql.dialects import Dialect
from pyneuro.sql.nodes import Node, column, comparison, function, grouped, printed, verbatim
from pyneuro.sql.refusals import NeedsArguments, Refusal
from pyneuro.sql.relations import NO_ORIGINS, Relation, keys_in, partition
from pyneuro.sql.stages import Stages, key_columns
from pyneuro.sql.terms import Cell, Dynamic, arguments_of, bundle

Run = Callable[[list[Branch], Sequence[Step]], list[Branch]]


def check_head(body: Body) -> None:
    """A caller that gave such an argument would get other answers, and a view must serve all callers."""
    head = set(variables_in(*body.head))
    for variable in (each for top in tops_in(body.steps) for each in top.call.binds if each in head):
        raise NeedsArguments(
            f"limit/2 binds {variable.name}, an argument of the head, so its answers depend on the caller:"
            f" bind {variable.name} to its left, or put the limit in an ordinary predicate"
        )


def first_solutions(stages: Stages, branch: Branch, top: Top, run: Run) -> list[Branch]:
    given = [each for each in dict.fromkeys(variables_of(top)) if each in branch.bindings]
    start = Branch(branch.dialect, places=())
    if keys_in(branch.resolve(bundle(given))):
        starts = start.join(bundle(given), *stages.distinct([branch.widened()], given))
    else:
        starts = start.match(bundle(given), branch.resolve(bundle(given)))
    if not (proofs := run(starts, top.steps)):
        return []
    solutions = _solutions(stages, proofs, [given, top.call.binds, [key.variable for key in top.keys]])
    callers, answers, keys, places = arguments_of(solutions.row("t0"))
    order = [*zip(arguments_of(keys), (key.is_descending for key in top.keys), strict=True)]
    number = _row_number(branch.dialect, callers, [*order, (places, False), (answers, False)])
    width = len(keys_in(solutions.pattern))
    query = Branch.over(branch.dialect, solutions).select(stages.columns([*key_columns(width), number]))
    numbered = Branch.over(branch.dialect, replace(solutions, source=stages.add([query]).table))
    shared = [*given, *top.call.binds]
    (rows,) = numbered.match(bundle(shared), bundle([*arguments_of(callers), *arguments_of(answers)]))
    arithmetic = Arithmetic(branch.dialect)
    if (count := arithmetic.evaluate(rows.resolve(top.count))).type != "integer":
        raise Refusal("limit/2 needs an integer")
    first = rows.where(*arithmetic.guards, comparison(column(f"k{width}", "t0"), "<=", count.sql))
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


def _row_number(dialect: Dialect, group: Term, order: Sequence[tuple[Term, bool]]) -> Node:
    """`order` has terms, each with whether it descends."""
    keys = [
        printed(in_standard_order(dialect, key)) + " DESC" * is_descending
        for term, is_descending in order
        for key in keys_in(term)
    ]
    groups = [printed(key.sql) for key in keys_in(group)]
    partitioned = f"PARTITION BY {', '.join(groups)} " if groups else ""
    return verbatim(f"ROW_NUMBER() OVER ({partitioned}ORDER BY {', '.join(keys) or 't0.one'})")
