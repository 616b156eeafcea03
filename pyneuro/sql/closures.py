"""A tabled predicate that calls itself, as a recursive query."""

from collections.abc import Callable

from sqlglot import exp

from pyneuro.ir.terms import Term
from pyneuro.sql.branches import Branch
from pyneuro.sql.nodes import Node, select_all, subquery, union, verbatim
from pyneuro.sql.refusals import NeedsArguments, Refusal
from pyneuro.sql.relations import Relation, partition
from pyneuro.sql.stages import Stages
from pyneuro.sql.terms import Cell, Dynamic, map_leaves

_ALL, _LAST = "pyneuro_all", "pyneuro_last"  # the recursive table, and the rows that it last gained


class Closures:
    def __init__(self, stages: Stages) -> None:
        self.stages = stages
        # What a call of each predicate reads. For one whose closure is being made, that is the rows so far.
        self._relations: dict[str, list[Relation] | None] = {}
        self._called: set[str] = set()
        self.is_open = False  # whether a branch may read the rows so far, which no other stage can

    def of(self, key: str, row: Term, proofs: Callable[[], list[Branch]]) -> list[Relation] | None:
        """None if its clauses, whose `proofs` bind `row`, never reach a call of it with nothing given."""
        if key in self._relations:
            self._called.add(key)
            return self._relations[key]
        self._relations[key] = []
        self._called.discard(key)
        outer = set(self._relations)
        try:
            first = proofs()
            closure = self._recursion(key, row, first, proofs) if key in self._called else None
        except NeedsArguments:
            if key in self._called:
                raise
            closure = None
        finally:
            inner = [self._relations.pop(other) for other in set(self._relations) - outer]
            del self._relations[key]
        if closure is not None and any(inner):
            raise Refusal(f"{key} is recursive, and calls another tabled predicate that is")
        self._relations[key] = closure
        return closure

    def _recursion(
        self, key: str, row: Term, first: list[Branch], proofs: Callable[[], list[Branch]]
    ) -> list[Relation]:
        dialect = self.stages.dialect.name
        if dialect == "mysql":
            raise Refusal(f"{key} is recursive, and MariaDB cuts a long recursion short without an error")
        if not first:
            return []
        earlier = exp.table_(_ALL if dialect == "sqlite" else _LAST)
        self._relations[key] = [Relation(earlier, self._rows(key, row, first)[0])]
        later = []
        was_open, self.is_open = self.is_open, True
        try:
            branches = proofs()
        finally:
            self.is_open = was_open
        for branch in branches:
            calls = sum(table is earlier for table in branch.select([]).find_all(exp.Table))
            if calls > 1 or branch.origins:
                raise Refusal(f"a clause of {key} calls it twice, or asks for a neural atom")
            if calls:
                later.append(branch)
        pattern, selects = self._rows(key, row, first + later)
        rows = union(selects, distinct=True)
        if later and dialect != "sqlite":  # these may name the recursive table only once
            base = union(selects[: len(first)], distinct=True)
            step = union(selects[len(first) :], distinct=True)
            assert isinstance(step, exp.Query)
            step = step.with_(_LAST, select_all(verbatim(_ALL)), copy=False)
            rows = union([subquery(base), subquery(step)], distinct=True)
        query = select_all(verbatim(_ALL)).with_(_ALL, rows, recursive=True, copy=False)
        return [Relation(self.stages.add([query]).table, pattern)]

    def _rows(self, key: str, row: Term, branches: list[Branch]) -> tuple[Term, list[Node]]:
        """The pattern of the answers, with a column for every leaf, and a select for each branch."""
        dialect = self.stages.dialect

        def as_column(leaf: Cell) -> Term:
            return Dynamic(leaf.type, dialect.typed(dialect.value(leaf), leaf.type))

        parts = partition([(branch, map_leaves(branch.resolve(row), as_column)) for branch in branches])
        if len(parts) > 1:
            raise Refusal(f"the answers of {key}, which is recursive, differ in their types or shapes")
        return parts[0].pattern, [self.stages.select(*each, distinct=True) for each in parts[0].rows]
