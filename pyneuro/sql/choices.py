"""An if-then-else that only chooses a number, as CASE. Two branches for each would multiply."""

from dataclasses import replace

from pyneuro.ir.steps import Either, Negate, variables_of
from pyneuro.ir.terms import Term, Variable
from pyneuro.sql.branches import Branch
from pyneuro.sql.nodes import Node, any_of, case, column, is_filled
from pyneuro.sql.solutions import Run
from pyneuro.sql.stages import Stages
from pyneuro.sql.terms import NUMBERS, Cell, Dynamic, bundle


def as_case(stages: Stages, branch: Branch, either: Either, run: Run) -> Branch | None:
    """None unless it is `( Test -> X = 1 ; X = 0 )` or the like, as it is written where solutions count."""
    match [alternative.steps for alternative in either.branches]:
        case [(Negate((Negate(test),)), *then), (Negate(opposite), *otherwise)]:
            proofs, same = (run([branch.testing()], steps) for steps in (test, opposite))
        case _:
            return None
    outcomes = [run([branch], steps) for steps in (then, otherwise)]
    if _added(branch, proofs) != _added(branch, same) or any(
        _added(branch, each) != [((), ())] for each in outcomes
    ):
        return None
    pairs = [[outcome.resolve(variable) for (outcome,) in outcomes] for variable in either.binds]
    if not proofs or not all(
        isinstance(a, Cell) and isinstance(b, Cell) and a.type == b.type in NUMBERS for a, b in pairs
    ):
        return None
    shared = [each for each in branch.bindings if any(each in variables_of(step) for step in test)]
    joined, holds = _tested(stages, branch, proofs, shared)
    chosen: dict[Variable, Term] = {}
    for variable, (one, other) in zip(either.binds, pairs, strict=True):
        assert isinstance(one, Cell) and isinstance(other, Cell)
        chosen[variable] = Dynamic(
            one.type, case(holds, branch.dialect.value(one), branch.dialect.value(other))
        )
    return replace(joined, bindings=joined.bindings | chosen)


def _added(branch: Branch, proofs: list[Branch]) -> list[tuple[object, object]]:
    return [(own.joins, own.tests) for own in (proof.since(branch) for proof in proofs)]


def _tested(
    stages: Stages, branch: Branch, proofs: list[Branch], shared: list[Variable]
) -> tuple[Branch, Node]:
    """The branch's rows, and whether a proof extends each. PostgreSQL would run an EXISTS for every row."""
    plain = [proof for proof in proofs if not proof.since(branch).reads_tables]
    tests = [proof.since(branch).holds() for proof in plain]
    for relation in stages.distinct([proof for proof in proofs if proof not in plain], shared):
        tests.append(is_filled(column("one", branch.next_alias)))
        (branch,) = branch.join(bundle(shared), relation, optional=True)
        branch = replace(branch, joins=(*branch.joins[:-1], replace(branch.joins[-1], binds=True)))
    return branch, any_of(tests)
