"""A branch's rows as a new table that carries its variables, so that the next step needs no join back."""

from collections.abc import Sequence
from dataclasses import replace

from pyneuro.ir.terms import Term, Variable
from pyneuro.sql.branches import Branch
from pyneuro.sql.nodes import Node
from pyneuro.sql.relations import NO_ORIGINS, Origins, Relation, partition
from pyneuro.sql.stages import Stages
from pyneuro.sql.terms import bundle


def bound_in(branch: Branch) -> Term:
    """A bundle of the values of all its variables."""
    return branch.resolve(bundle(branch.bindings))


def continued(branch: Branch, source: Node, pattern: Term, origins: Origins = NO_ORIGINS) -> Branch:
    """The rows of `source`, whose first columns hold `bound_in(branch)` as `pattern` says."""
    relation = Relation(source, pattern, branch.origins | origins)
    (found,) = Branch(branch.dialect, entry=branch.entry).join(bundle(branch.bindings), relation)
    return found


def carried(stages: Stages, branches: Sequence[Branch]) -> list[Branch]:
    """One stage for all those of the branches whose variables have the same types."""
    variables = bundle(branches[0].bindings)
    return [
        continued(
            branches[0],
            stages.add([stages.select(*row) for row in part.rows]).table,
            part.pattern,
            NO_ORIGINS.union(*(branch.origins for branch, _ in part.rows)),
        )
        for part in partition([(branch, branch.resolve(variables)) for branch in branches], split=False)
    ]


def only(branch: Branch, variables: Sequence[Variable]) -> Branch:
    """With its other variables forgotten."""
    return replace(branch, bindings={each: branch.bindings[each] for each in variables})
