"""Runs a body as Prolog would, with columns for terms: each way through it is one branch.

Ordinary predicates are unfolded, so the database sees plain joins of its own tables.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeGuard

import numpy as np

from pyneuro.data.binding.values import as_values
from pyneuro.sql.branches import Branch, Relation, distinct_select, partition
from pyneuro.sql.clauses import Clause, Clauses, Item, parsed
from pyneuro.sql.inputs import Inputs
from pyneuro.sql.library import TESTS, WAITING, builtin, require_bound
from pyneuro.sql.stages import Stages
from pyneuro.sql.terms import (
    TRUE,
    Compound,
    Constant,
    Dynamic,
    Refusal,
    Stuck,
    Term,
    Variable,
    arguments_of,
    bundle,
    compound,
    constant,
    is_static,
    key_of,
    leaves,
    map_leaves,
    variables_of,
)

if TYPE_CHECKING:
    from pyneuro.model.model import Model

MOST_BRANCHES = 400  # SQLite joins at most 500 selects
_DEEPEST = 40  # calls of ordinary predicates inside each other
_NEGATIONS = ("\\+/1", "not/1")
_CONTROL = (",/2", ";/2", "->/2")

Outside = frozenset[Variable]  # the variables that also occur beyond a goal


@contextmanager
def located(where: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise refusal.at(where) from None


class Logic:
    def __init__(self, model: "Model", clauses: Clauses, inputs: Inputs, stages: Stages) -> None:
        self.program, self.clauses, self.inputs, self.stages = model.program, clauses, inputs, stages
        self.own_facts = model.source.facts
        self.neural: Callable[[Branch, Term], list[Branch]] = lambda branch, atom: []
        self.unrolling = False  # whether the rule has layers, whose numbers must stay constants
        self._calls: list[str] = []
        self._facts: dict[str, tuple[list[Term], list[Clause]]] = {}
        self._closures: dict[str, list[Relation] | None] = {}
        self._open: set[str] = set()

    def items(self, branch: Branch, items: Sequence[Item]) -> list[Branch]:
        """A rule's items, in the order written. One that may wait is passed over until it can run."""
        stuck: Stuck | None = None
        for position, item in enumerate(items):
            try:
                found = self.solve(branch, item.goal, item.shared)
            except Stuck as error:
                stuck = stuck or error
                if self._may_wait(item.goal):
                    continue
                break
            rest = [*items[:position], *items[position + 1 :]]
            return self._each(found, lambda each, rest=rest: self.items(each, rest))  # type: ignore[misc]
        if stuck:
            raise stuck
        return [branch]

    def _may_wait(self, goal: Term) -> bool:
        key = key_of(goal)
        return (
            key in self.program.predicates
            or key in self.program.inputs
            or key in WAITING
            or self._is_test(goal)
        )

    def _is_test(self, goal: Term) -> bool:
        key = key_of(goal)
        if key in _CONTROL:
            return all(map(self._is_test, arguments_of(goal)))
        return key not in self.clauses.helpers and key in (
            *TESTS,
            *_NEGATIONS,
            "forall/2",
            "true/0",
            "fail/0",
        )

    def _each(self, branches: Sequence[Branch], step: Callable[[Branch], list[Branch]]) -> list[Branch]:
        found: list[Branch] = []
        for branch in branches:
            found += step(branch)
            if len(found) > MOST_BRANCHES:
                raise Refusal(f"its alternatives multiply to over {MOST_BRANCHES} queries")
        return found

    def solve(self, branch: Branch, goal: Term, outside: Outside) -> list[Branch]:
        key, parts = key_of(goal), arguments_of(goal)
        if key in self.program.predicates:
            return self.neural(branch, goal)
        if key in self.program.inputs:
            found = self.input(branch, goal, Variable())
            if self.stages.dialect.name != "postgres" or branch.free(goal):
                return found
            # Its rows may repeat there, and a join would multiply the others.
            return [each.as_test_of(branch) for each in found]
        if key in self.clauses.helpers:
            return self._helper(branch, goal)
        match key:
            case "true/0":
                return [branch]
            case "fail/0" | "false/0":
                return []
            case "{}/1":
                return self.solve(branch, parts[0], outside)
            case ",/2":
                first = self.solve(branch, parts[0], outside.union(variables_of(parts[1])))
                return self._each(
                    first, lambda each: self.solve(each, parts[1], outside.union(variables_of(parts[0])))
                )
            case ";/2" if key_of(parts[0]) == "->/2":
                return self._choose(branch, *arguments_of(parts[0]), otherwise=parts[1], outside=outside)
            case ";/2":
                return self.solve(branch, parts[0], outside) + self.solve(branch, parts[1], outside)
            case "->/2":
                return self._choose(branch, *parts, otherwise=constant("fail"), outside=outside)
            case "once/1":
                return self._choose(branch, parts[0], TRUE, otherwise=constant("fail"), outside=outside)
            case "\\+/1" | "not/1":
                return self._negation(branch, parts[0], outside)
            case "forall/2":
                return self._negation(branch, compound(",", parts[0], compound("\\+", parts[1])), outside)
            case "\\==/2" | "\\=/2" | "dif/2":
                require_bound(branch, goal, goal)
                return self._negation(branch, compound("=", *parts), outside)
        return builtin(self.clauses, branch, goal)

    def _choose(self, branch: Branch, *parts: Term, otherwise: Term, outside: Outside) -> list[Branch]:
        """The condition must bind nothing that is used: SQL has no first answer."""
        condition, then = parts
        failed = self._negation(branch, condition, outside.union(variables_of(then)))
        return self.solve(branch, compound(",", condition, then), outside) + self._each(
            failed, lambda each: self.solve(each, otherwise, outside)
        )

    def _negation(self, branch: Branch, goal: Term, outside: Outside) -> list[Branch]:
        require_bound(branch, goal, *(variable for variable in variables_of(goal) if variable in outside))
        result = branch
        for proof in self.solve(branch, goal, outside):
            own = proof.since(branch)
            if not own.joins and not own.tests:
                return []
            test = (
                f"EXISTS ({own.select('1', nested=True)})"
                if own.joins
                else f"({' AND '.join(own.conditions())})"
            )
            result = result.where(f"NOT {test}", origins=own.origins)
        return [result]

    def input(self, branch: Branch, atom: Term, value: Variable) -> list[Branch]:
        """From its table, from the facts in the model file, and from the clauses that compute it."""
        key = key_of(atom)
        table, facts, clauses = self.inputs.relation(key), *self._written(key)
        if table is None and not facts and not clauses:
            raise Refusal(f"the data has no table for {key}")
        row = bundle([bundle(arguments_of(atom)), value])
        found = [each for each in [table and branch.join(table, row)] if each]
        return found + self._lookup(branch, row, facts) + self._unfold(branch, atom, clauses, value)

    def _helper(self, branch: Branch, goal: Term) -> list[Branch]:
        key = key_of(goal)
        if key in self.clauses.opaque:
            raise Refusal(f"a directive changes the clauses or the answers of {key}")
        if key in self.clauses.tabled and (relations := self._closure(goal)) is not None:
            return [found for each in relations if (found := branch.join(each, bundle(arguments_of(goal))))]
        return self._defined(branch, goal)

    def _defined(self, branch: Branch, goal: Term) -> list[Branch]:
        facts, clauses = self._written(key_of(goal))
        return self._lookup(branch, bundle(arguments_of(goal)), facts) + self._unfold(
            branch, goal, clauses, Variable()
        )

    def _written(self, key: str) -> tuple[list[Term], list[Clause]]:
        if key not in self._facts:
            if key in self.program.inputs:
                facts, clauses = self._input_facts(key), self.clauses.computed.get(key, [])
            else:
                copies = [(clause, *clause.copy()[1:]) for clause in self.clauses.helpers[key]]
                is_fact = [body == TRUE and is_static(head) for _, head, body in copies]
                facts = [
                    bundle(arguments_of(copy[1])) for copy, fact in zip(copies, is_fact, strict=True) if fact
                ]
                clauses = [copy[0] for copy, fact in zip(copies, is_fact, strict=True) if not fact]
            self._facts[key] = list(dict.fromkeys(facts)), clauses
        return self._facts[key]

    def _input_facts(self, key: str) -> list[Term]:
        facts: list[Term] = []
        for relation in (each for each in self.own_facts.relations if each.key == key):
            if self.own_facts.examples:
                raise Refusal("the model file has worlds, and SQL has one")
            for row in range(len(relation)):
                cells = [column[row : row + 1].tolist()[0] for column in relation.columns]
                terms = [parsed(cell)[0] if isinstance(cell, tuple) else constant(cell) for cell in cells]
                numbers = [1.0]
                if relation.values is not None and relation.values[row] is not None:
                    shape = self.program.inputs[key].shape or ()
                    place = relation.where(row), relation.atom(row)
                    given = as_values(relation.values[row : row + 1], shape, lambda _, place=place: place)  # type: ignore[misc]
                    numbers = np.ravel(given).tolist()
                facts.append(bundle([bundle(terms), bundle([constant(number) for number in numbers])]))
        return facts

    def _lookup(self, branch: Branch, goal: Term, facts: list[Term]) -> list[Branch]:
        pairs = [(fact, found) for fact in facts if (found := branch.unify(goal, fact))]
        numbered = all(getattr(leaf, "type", "") != "text" for fact, _ in pairs for leaf in leaves(fact))
        if len(pairs) <= (1 if not self.unrolling else 64 if numbered else 4):
            return [found for _, found in pairs]
        # As columns, so that the facts are sorted by their types alone.
        typed = [(fact, map_leaves(fact, _as_column)) for fact, _ in pairs]
        branches: list[Branch] = []
        for part in partition(typed):
            rows = tuple(tuple(filter(_is_cell, leaves(fact))) for fact, _ in part.rows)
            table = self.stages.constants(rows, len(rows[0]))
            branches += filter(None, [branch.join(Relation(table, part.pattern), goal)])
        return branches

    def _unfold(self, branch: Branch, goal: Term, clauses: Sequence[Clause], value: Variable) -> list[Branch]:
        found: list[Branch] = []
        key = key_of(goal)
        if clauses and (len(self._calls) > _DEEPEST or (key in self._calls and len(branch.joins) > 12)):
            raise Refusal(f"{key} is recursive over the data: declare it with `:- table {key}.`")
        self._calls.append(key)
        try:
            for clause in clauses:
                given, head, body = clause.copy()
                if entered := branch.unify(bundle([head, value]), bundle([goal, given])):
                    with located(clause.where):
                        found += self.solve(entered, body, frozenset(variables_of(head, given)))
        finally:
            self._calls.pop()
        return found

    def _closure(self, goal: Term) -> list[Relation] | None:
        """A tabled predicate that calls itself, as a recursive query. None if it does not."""
        key = key_of(goal)
        if key in self._closures:
            self._open.discard(key)
            return self._closures[key]
        start, general = (
            Branch(self.stages.dialect),
            Compound(key.rpartition("/")[0], tuple(Variable() for _ in arguments_of(goal))),
        )
        self._closures[key] = []
        self._open.add(key)
        known = set(self._closures)
        try:
            with located(self.clauses.helpers[key][0].where):
                first = self._defined(start, general)
                closure = None if key in self._open else self._recursion(first, general)
        except Stuck:
            if key not in self._open:
                raise
            closure = None
        finally:
            inner = [self._closures.pop(other) for other in set(self._closures) - known]
            del self._closures[key]
        if closure is not None and any(inner):
            raise Refusal(f"{key} is recursive, and calls another tabled predicate that is")
        self._closures[key] = closure
        return closure

    def _recursion(self, first: list[Branch], goal: Compound) -> list[Relation]:
        key, dialect = key_of(goal), self.stages.dialect
        if dialect.name == "mysql":
            raise Refusal(f"{key} is recursive, and MariaDB cuts a long recursion short without an error")
        row = bundle(goal.arguments)
        if not first:
            return []
        self._closures[key] = [Relation("pyneuro_last", self._rows(first, row, key)[0])]
        steps = self._defined(Branch(dialect), goal)
        counts = [branch.select("1").count("pyneuro_last AS") for branch in steps]
        if max(counts) > 1 or any(branch.origins for branch in steps):
            raise Refusal(f"a clause of {key} calls it twice, or asks for a neural atom")
        steps = [branch for branch, count in zip(steps, counts, strict=True) if count]
        pattern, selects = self._rows(first + steps, row, key)
        sql, later = " UNION ".join(selects[: len(first)]), selects[len(first) :]
        if dialect.name == "sqlite":
            sql = " UNION ".join(
                [sql, *(each.replace("pyneuro_last AS", "pyneuro_all AS") for each in later)]
            )
        elif later:  # these may name the recursive table only once
            sql = f"({sql}) UNION (WITH pyneuro_last AS (SELECT * FROM pyneuro_all) {' UNION '.join(later)})"
        stage = self.stages.add([f"WITH RECURSIVE pyneuro_all AS ({sql}) SELECT * FROM pyneuro_all"])
        return [Relation(stage, pattern)]

    def _rows(self, branches: list[Branch], row: Term, key: str) -> tuple[Term, list[str]]:
        for branch in branches:
            require_bound(branch, row, row)

        def column(leaf: Constant | Dynamic) -> Term:
            dialect = self.stages.dialect
            return Dynamic(leaf.type, dialect.cast(dialect.value(leaf), leaf.type))

        parts = partition([(branch, map_leaves(branch.resolve(row), column)) for branch in branches])
        if len(parts) > 1:
            raise Refusal(f"the answers of {key}, which is recursive, differ in their types or shapes")
        return parts[0].pattern, [distinct_select(self.stages, *each) for each in parts[0].rows]


def _is_cell(leaf: Term) -> TypeGuard[Constant]:
    return isinstance(leaf, Constant) and leaf.type != "other"


def _as_column(leaf: Constant | Dynamic) -> Term:
    return leaf if leaf.type == "other" else Dynamic(leaf.type, "")
