"""One rule: its groundings, and its value for each head."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from pyneuro.arrays import Array
from pyneuro.ir.program import Aggregate, Attend, Call, Expression, Member, Read, Rule, Shape, parts
from pyneuro.ir.program import Number as Literal
from pyneuro.sql.branches import Branch, Relation, distinct_relations, partition
from pyneuro.sql.clauses import Item
from pyneuro.sql.dialects import real
from pyneuro.sql.library import require_bound
from pyneuro.sql.logic import MOST_BRANCHES, Logic, located
from pyneuro.sql.scalars import Number, Scalar
from pyneuro.sql.stages import Stage, Stages
from pyneuro.sql.tensors import Tensors, Value, array, each
from pyneuro.sql.terms import (
    NUMBERS,
    Constant,
    Dynamic,
    Refusal,
    Stuck,
    Term,
    Variable,
    arguments_of,
    bundle,
    is_static,
    key_of,
    variables_of,
)
from pyneuro.sql.weights import Weights, columns_of


@dataclass(frozen=True, slots=True, eq=False)
class Groundings:
    """Some of a rule's groundings, a row for each. No grounding is in two of these."""

    rule: int
    branch: Branch
    head: Term
    values: dict[int, Array]  # by slot: constants and columns
    names: dict[int, Term]  # by slot: the weights, which are looked up last
    single: bool  # whether a head has only one row
    crosses: bool = False  # whether the rule joins a table on no column


def number_of(branch: Branch, term: Term) -> Number:
    if not isinstance(term, Constant | Dynamic) or term.type not in NUMBERS:
        raise Refusal("a variable that stands for a value is not bound to a number")
    return float(term.value) if isinstance(term, Constant) else Scalar(branch.dialect.cast(term.sql, "float"))


def stacked(stages: Stages, rows: Sequence[tuple[Branch, Sequence[Term], Sequence[Number]]]) -> Stage:
    """The keys, and the constants or columns, of several branches as one stage."""
    dialect = stages.dialect

    def sql(number: Number) -> str:
        return number.template if isinstance(number, Scalar) else dialect.cast(real(number), "float")

    return stages.add(
        [
            branch.select(
                stages.columns([dialect.value(key) for key in keys], [sql(each) for each in numbers])
            )
            for branch, keys, numbers in rows
        ]
    )


class Rules:
    def __init__(
        self, logic: Logic, weights: Weights, tensors: Tensors, call: Callable[[Branch, Term], list[Relation]]
    ) -> None:
        self.logic, self.weights, self.tensors, self.call = logic, weights, tensors, call
        self.program, self.stages = logic.program, logic.stages
        self._layered: set[str] = set()  # recursive predicates, and those that read one
        for group in self.program.groups:
            rules = [self.program.rules[n] for key in group for n in self.program.predicates[key].rules]
            if any(slot.key in group or slot.key in self._layered for rule in rules for slot in rule.slots):
                self._layered.update(group)

    def _shape(self, key: str) -> Shape:
        return (self.program.predicates.get(key) or self.program.inputs[key]).shape or ()

    def groundings(self, number: int, start: Branch, row: Term) -> list[Groundings]:
        rule = self.program.rules[number]
        head, items, slots = self.logic.clauses.rule(number)
        self.stages.where, self.logic.unrolling = rule.where, rule.head in self._layered
        with located(rule.where):
            if (entered := start.unify(bundle(arguments_of(head)), row)) is None:
                return []
            read = [term for slot, term in zip(rule.slots, slots, strict=True) if slot.kind == "atom"]
            atoms = [
                item.goal
                for item in items
                if item.goal in read or key_of(item.goal) in self.program.predicates
            ]
            conditions = [item for item in items if item.goal not in atoms]
            variables = [
                v for v in variables_of(head, *(item.goal for item in items)) if _counts(v, head, items)
            ]
            try:
                frames, crosses = (
                    self._frames(entered, conditions, variables) if conditions else ([entered], False)
                )
            except Stuck:  # a condition needs what only an atom binds
                frames, crosses = self._frames(entered, items, variables)
            found = [
                replace(
                    self._grounded(number, branch, head, slots, aliases, variables),
                    crosses=crosses or branch.crosses,
                )
                for frame in frames
                for branch, aliases in self._joined(frame, list(dict.fromkeys(atoms)), {})
            ]
            if len(found) > MOST_BRANCHES:
                raise Refusal(f"its alternatives multiply to over {MOST_BRANCHES} queries")
            return found

    def _frames(
        self, start: Branch, items: Sequence[Item], variables: list[Variable]
    ) -> tuple[list[Branch], bool]:
        """The distinct bindings under which the items hold, and whether they take a cross product."""
        branches = self.logic.items(start, items)
        bound = [variable for variable in variables if not any(branch.free(variable) for branch in branches)]
        for variable in variables:
            if variable not in bound and any(
                branch.resolve(variable) != start.resolve(variable)
                and not isinstance(branch.resolve(variable), Variable)
                for branch in branches
            ):
                raise Stuck(f"only some alternatives bind {variable.name}")
        # `X = Y` may leave two variables one, for an atom to bind.
        free = [variable for variable in variables if variable not in bound]
        if any(len({branch.resolve(variable) for variable in free}) < len(free) for branch in branches):
            raise Stuck(f"nothing binds {free[0].name}")
        if all(branch.joins == start.joins for branch in branches) and (
            len(branches) == 1 or all(branch.tests == start.tests for branch in branches)
        ):
            distinct = {branch.resolve(bundle(bound)): branch for branch in branches}
            own = [variable for variable in bound if start.free(variable)]
            if len(branches) == 1 or all(is_static(branch.resolve(bundle(own))) for branch in branches):
                return list(distinct.values()), False  # no row can repeat, so no stage is needed
        empty = Branch(start.dialect)
        relations = distinct_relations(self.stages, branches, bound)
        frames = [found for relation in relations if (found := empty.join(relation, bundle(bound)))]
        return frames, any(branch.crosses for branch in branches)

    def _joined(
        self, branch: Branch, atoms: list[Term], aliases: dict[Term, str]
    ) -> list[tuple[Branch, dict[Term, str]]]:
        def openness(atom: Term) -> tuple[bool, bool, int]:
            known = [each for each in arguments_of(branch.resolve(atom)) if not branch.free(each)]
            return bool(branch.free(atom)), is_static(*known), len(branch.free(atom))

        stuck = None
        for atom in sorted(atoms, key=openness):
            try:
                relations = self.call(branch, atom)
            except Stuck as error:
                stuck = stuck or error
                continue
            rest, named = [other for other in atoms if other != atom], {**aliases, atom: branch.next_alias}
            joined = filter(
                None, (branch.join(relation, bundle(arguments_of(atom))) for relation in relations)
            )
            return [found for each in joined for found in self._joined(each, rest, named)]
        if stuck:
            raise stuck
        return [(branch, aliases)]

    def _grounded(
        self,
        number: int,
        branch: Branch,
        head: Term,
        slots: list[Term],
        aliases: dict[Term, str],
        variables: list[Variable],
    ) -> Groundings:
        require_bound(branch, head, head)
        values, names = {}, {}
        for column, (slot, term) in enumerate(zip(self.program.rules[number].slots, slots, strict=True)):
            require_bound(branch, term, term)
            if slot.kind == "weight":
                names[column] = branch.resolve(term)
            elif slot.kind == "number":
                values[column] = array([number_of(branch, branch.resolve(term))], ())
            elif slot.kind == "atom":
                values[column] = columns_of(aliases[term], self._shape(slot.key))
            else:
                branch, values[column] = self._optional(branch, term)
        row = branch.resolve(bundle(arguments_of(head)))
        single = all(v in variables_of(head) or is_static(branch.resolve(v)) for v in variables)
        return Groundings(number, branch, row, values, names, single)

    def _optional(self, branch: Branch, atom: Term) -> tuple[Branch, Array]:
        shape, aliases = self._shape(key_of(atom)), []
        for relation in self.call(branch, atom):
            if joined := branch.join(relation, bundle(arguments_of(atom)), optional=True):
                aliases.append(branch.next_alias)
                branch = joined
        if not aliases:
            return branch, np.zeros(shape)
        cases = " ".join(f"WHEN {alias}.one = 1 THEN {alias}.v{{0}}" for alias in aliases)
        return branch, array(
            [Scalar(f"CASE {cases.format(n)} ELSE 0e0 END") for n in range(int(np.prod(shape)))], shape
        )

    def value(
        self, number: int, parts: Sequence[tuple[Groundings, list[Term]]]
    ) -> tuple[Branch, list[str], Array, bool]:
        """The rows, their head's keys, the rule's value, and whether that value aggregates the rows."""
        rule = self.program.rules[number]
        self.stages.where = rule.where
        with located(rule.where):
            groundings, keys = parts[0] if len(parts) == 1 else self._merged(parts)
            branch = groundings.branch
            slots: dict[int, Value] = dict(groundings.values)
            for column, name in groundings.names.items():
                branch, slots[column] = self.weights.lookup(branch, rule.slots[column], name)
            group = not groundings.single or any(map(_aggregates, rule.values))
            value = self._evaluate(rule, slots, group=group)
            return branch, [branch.dialect.value(key) for key in keys], value, group

    def _merged(self, parts: Sequence[tuple[Groundings, list[Term]]]) -> tuple[Groundings, list[Term]]:
        first, count = parts[0][0], len(parts[0][1])
        named = partition([(each, bundle(list(each.names.values()))) for each, _ in parts], split=False)
        if len(named) > 1:
            raise Refusal("the name of a weight has numbers in some groundings and text or terms in others")
        rows = [
            (
                each.branch,
                [*names, *keys],
                [number for value in each.values.values() for number in value.ravel().tolist()],
            )
            for (each, keys), (_, names) in zip(parts, named[0].rows, strict=True)
        ]
        names = [Variable() for _ in first.names]
        branch = Branch(first.branch.dialect).join(
            Relation(stacked(self.stages, rows), named[0].pattern), bundle(names)
        )
        assert branch is not None
        columns = iter(columns_of("t0", (len(rows[0][2]),)).tolist())
        merged = replace(
            first,
            branch=branch,
            values={column: each(lambda _: next(columns), value) for column, value in first.values.items()},
            names=dict(zip(first.names, map(branch.resolve, names), strict=True)),
            single=False,
        )
        return merged, [Dynamic("", f"t0.k{len(rows[0][1]) - count + n}") for n in range(count)]

    def _evaluate(self, rule: Rule, slots: dict[int, Value], *, group: bool) -> Array:
        tensors = self.tensors

        @cache
        def value(expression: Expression, grouped: bool) -> Value:
            match expression:
                case Literal(number):
                    return np.array(number)
                case Member():
                    return self.weights.member(expression)
                case Read(slot):
                    return tensors.same_in_all(slots[slot]) if grouped else slots[slot]
                case Aggregate(kind, inner):
                    return tensors.aggregate(kind, tensors.dense(value(inner, False)))
                case Attend(inner):
                    return tensors.attend(tensors.dense(value(inner, False)))
                case Call(function, arguments, constants):
                    return tensors.call(function, [value(each, grouped) for each in arguments], constants)
            raise Refusal("it has a kind of expression that has no translation")

        added = rule.reduced_values() if group else rule.values or [Literal(1.0)]
        return tensors.add([tensors.dense(value(each, group)) for each in added])


def _aggregates(expression: Expression) -> bool:
    return any(isinstance(part, Aggregate) for part in parts(expression))


def _counts(variable: Variable, head: Term, items: Sequence[Item]) -> bool:
    return variable in variables_of(head) or any(variable in item.shared for item in items)
