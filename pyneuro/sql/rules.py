"""One rule: its groundings, and its value for each head."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeGuard

import numpy as np

from pyneuro.arrays import Array
from pyneuro.ir.program import Aggregate, Attend, Call, Expression, Member, Read, Rule, Shape, parts
from pyneuro.ir.program import Number as Literal
from pyneuro.ir.steps import Ask, Body, Order, Scan, Step, tops_in
from pyneuro.ir.terms import Constant, Term, variables_in
from pyneuro.sql.branches import Branch
from pyneuro.sql.dialects import Dialect, real
from pyneuro.sql.logic import Logic, check_count, mode_of
from pyneuro.sql.nodes import Node, printed
from pyneuro.sql.refusals import NeedsArguments, Refusal, located
from pyneuro.sql.relations import Relation, keys_in, partition
from pyneuro.sql.scalars import Number, Scalar
from pyneuro.sql.stages import Stages, key_columns
from pyneuro.sql.tensors import Tensors, Value, array, each
from pyneuro.sql.terms import NUMBERS, Cell, arguments_of, bundle, is_static, key_of
from pyneuro.sql.top import check_head
from pyneuro.sql.weights import ExportedWeights, columns_of

Aliases = dict[int | None, str]  # of the table that holds each slot's value


@dataclass(frozen=True, slots=True, eq=False)
class Groundings:
    """Some of a rule's groundings, a row for each. No grounding is in two of these."""

    rule: int
    branch: Branch
    head: Term
    values: dict[int, Array]  # by slot: constants and columns
    names: dict[int, Term]  # by slot: the weights, which are looked up last
    single: bool  # whether a head has only one row
    crosses: bool  # whether the rule joins a table on no column


@dataclass(frozen=True, slots=True, eq=False)
class Valued:
    """Rows, and the value that they give each of their keys."""

    branch: Branch
    keys: list[Node]
    value: Array
    group: bool  # whether the value aggregates the rows of a key


def number_of(dialect: Dialect, term: Term) -> Number:
    if not isinstance(term, Cell) or term.type not in NUMBERS:
        raise Refusal("a variable that stands for a value is not bound to a number")
    if isinstance(term, Constant):
        return float(term.value)
    return Scalar(printed(dialect.typed(term.sql, "float")))


def stacked(stages: Stages, rows: Sequence[tuple[Branch, Sequence[Cell], Sequence[Number]]]) -> Node:
    """The keys, and the constants or columns, of several branches as the table of one stage."""

    def sql(number: Number) -> str:
        return number.template if isinstance(number, Scalar) else stages.dialect.cast(real(number), "float")

    selects = [stages.select(branch, keys, list(map(sql, numbers))) for branch, keys, numbers in rows]
    return stages.add(selects).table


class Rules:
    def __init__(self, logic: Logic, weights: ExportedWeights, tensors: Tensors) -> None:
        self.logic, self.weights, self.tensors = logic, weights, tensors
        self.program, self.stages = logic.program, logic.stages
        self._layered: set[str] = set()  # recursive predicates, and those that read one
        for group in self.program.groups:
            rules = [self.program.rules[n] for key in group for n in self.program.predicates[key].rules]
            if any(slot.key in group or slot.key in self._layered for rule in rules for slot in rule.slots):
                self._layered.update(group)

    def _shape(self, key: str) -> Shape:
        return (self.program.predicates.get(key) or self.program.inputs[key]).shape or ()

    def groundings(self, number: int, start: Branch, given: Term) -> list[Groundings]:
        """Those whose head matches the `given` arguments in the rows of `start`."""
        rule = self.program.rules[number]
        if any(self.program.role_of(slot.key) for slot in rule.slots):
            raise Refusal("prob(...) needs a circuit, which only the grounder can compile", rule.where)
        position = self.program.predicates[rule.head].rules.index(number)
        self.stages.where, self.logic.unrolling = rule.where, rule.head in self._layered

        def in_order(order: Order) -> list[Groundings]:
            body = self.logic.bodies.rules(rule.head, mode_of(given), order)[position]
            if order != "planned" and any(
                tops_in(body.steps)
            ):  # its answers depend on what Prolog binds first
                return in_order("planned")
            check_head(body, mode_of(given))
            entered = start.match(bundle(body.head), given)
            return self._ground(number, body, entered[0]) if entered else []

        with located(rule.where):
            try:
                return in_order("conditions_first")
            except NeedsArguments as refusal:  # perhaps a condition needs what only an atom binds
                with suppress(NeedsArguments):
                    return in_order("planned")
                raise refusal

    def _ground(self, number: int, body: Body, start: Branch) -> list[Groundings]:
        """First the distinct bindings under which the conditions hold. Then the atoms are joined to them."""
        atoms = list(filter(_has_own_stage, body.steps))
        conditions: Sequence[Step] = body.steps[: len(body.steps) - len(atoms)]
        if any(map(_has_own_stage, conditions)):  # a condition comes after an atom
            conditions, atoms = body.steps, [atom for atom in atoms if atom.slot is not None]
        proofs = self.logic.run([start], conditions)
        crosses = any(proof.crosses for proof in proofs)
        found = [
            self._grounded(number, body, branch, aliases, crosses=crosses or branch.crosses)
            for bindings in self._distinct(start, proofs)
            for branch, aliases in self._joined(bindings, atoms, {})
        ]
        check_count(found)
        return found

    def _distinct(self, start: Branch, proofs: list[Branch]) -> list[Branch]:
        """The same bindings, each once. That takes no stage if no row can repeat."""
        added = [proof.since(start) for proof in proofs]
        if len(proofs) <= 1 and not any(each.joins for each in added):
            return proofs
        variables = list(proofs[0].bindings)
        own = bundle(variable for variable in variables if variable not in start.bindings)
        if all(not each.joins and not each.tests and is_static(each.resolve(own)) for each in added):
            return list({proof.resolve(own): proof for proof in proofs}.values())
        return Branch(start.dialect).join(bundle(variables), *self.stages.distinct(proofs, variables))

    def _joined(
        self, branch: Branch, atoms: Sequence[Scan | Ask], aliases: Aliases
    ) -> Iterator[tuple[Branch, Aliases]]:
        if not atoms:
            yield branch, aliases
            return
        atom = atoms[0]
        for joined in branch.join(bundle(atom.arguments), *self.logic.ask(branch, atom.key, atom.arguments)):
            yield from self._joined(joined, atoms[1:], {**aliases, atom.slot: branch.next_alias})

    def _grounded(
        self, number: int, body: Body, branch: Branch, aliases: Aliases, *, crosses: bool
    ) -> Groundings:
        values, names = {}, {}
        for n, (slot, term) in enumerate(zip(self.program.rules[number].slots, body.slots, strict=True)):
            if slot.kind == "weight":
                names[n] = branch.resolve(term)
            elif slot.kind == "number":
                values[n] = array([number_of(branch.dialect, branch.resolve(term))], ())
            elif slot.kind == "atom":
                values[n] = columns_of(aliases[n], self._shape(slot.key))
            else:
                branch, values[n] = self._optional(branch, key_of(term), arguments_of(term))
        in_head = set(variables_in(*body.head))
        single = all(each in in_head or is_static(branch.resolve(each)) for each in branch.bindings)
        return Groundings(number, branch, branch.resolve(bundle(body.head)), values, names, single, crosses)

    def _optional(self, branch: Branch, key: str, arguments: Sequence[Term]) -> tuple[Branch, Array]:
        shape, aliases = self._shape(key), []
        for relation in self.logic.ask(branch, key, arguments):
            if joined := branch.join(bundle(arguments), relation, optional=True):
                aliases.append(branch.next_alias)
                (branch,) = joined
        if not aliases:
            return branch, np.zeros(shape)
        cases = " ".join(f"WHEN {alias}.one = 1 THEN {alias}.v{{0}}" for alias in aliases)
        numbers = [Scalar(f"CASE {cases.format(n)} ELSE 0e0 END") for n in range(math.prod(shape))]
        return branch, array(numbers, shape)

    def value(self, number: int, parts: Sequence[tuple[Groundings, list[Cell]]]) -> Valued:
        """The rule's value, from its groundings and the keys of their heads."""
        rule = self.program.rules[number]
        self.stages.where = rule.where
        with located(rule.where):
            if len(parts) == 1:
                groundings, keys = parts[0][0], list(map(self.stages.dialect.value, parts[0][1]))
            else:
                groundings, keys = self._merged(parts)
            branch = groundings.branch
            slots: dict[int, Value] = dict(groundings.values)
            for n, name in groundings.names.items():
                branch, slots[n] = self.weights.lookup(branch, rule.slots[n], name)
            group = not groundings.single or any(map(_aggregates, rule.values))
            return Valued(branch, keys, self._evaluate(rule, slots, group=group), group)

    def _merged(self, parts: Sequence[tuple[Groundings, list[Cell]]]) -> tuple[Groundings, list[Node]]:
        """All in one stage, whose keys are those of the weights' names and then those of the head."""
        first, head_keys = parts[0]
        named, *others = partition([(part, bundle(part[0].names.values())) for part in parts], split=False)
        if others:
            raise Refusal("the name of a weight has numbers in some groundings and text or terms in others")
        rows = []
        for (own, keys), names in named.rows:
            numbers = [number for value in own.values.values() for number in value.ravel().tolist()]
            rows.append((own.branch, [*names, *keys], numbers))
        relation = Relation(stacked(self.stages, rows), named.pattern)
        columns = iter(columns_of("t0", (sum(value.size for value in first.values.values()),)).tolist())
        merged = replace(
            first,
            branch=self.stages.reading(relation.source),
            values={n: each(lambda _: next(columns), value) for n, value in first.values.items()},
            names=dict(zip(first.names, arguments_of(relation.row("t0")), strict=True)),
            single=False,
        )
        name_keys = len(keys_in(named.pattern))
        return merged, key_columns(name_keys + len(head_keys))[name_keys:]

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
                case Aggregate("sum" | "mean" as kind, Call("*", (Member() as matrix, inner))) if widens(
                    matrix, inner
                ):
                    return tensors.call("*", [value(matrix, False), value(Aggregate(kind, inner), True)])
                case Aggregate(kind, inner):
                    return tensors.aggregate(kind, tensors.dense(value(inner, False)))
                case Attend(inner):
                    return tensors.attend(tensors.dense(value(inner, False)))
                case Call(function, arguments, constants):
                    return tensors.call(function, [value(each, grouped) for each in arguments], constants)
            raise Refusal("it has a kind of expression that has no translation")

        def widens(matrix: Member, vector: Expression) -> bool:
            """Then it is quicker to aggregate before multiplying."""
            shape = value(matrix, False).shape
            return len(shape) == 2 and shape[1:] == value(vector, False).shape and shape[0] > shape[1]

        added = _with_one_mean(rule.reduced_values()) if group else rule.values or [Literal(1.0)]
        return tensors.add([tensors.dense(value(each, group)) for each in added])


def _has_own_stage(step: Step) -> TypeGuard[Scan | Ask]:
    """Whether it is a neural atom, or one whose value is read."""
    return isinstance(step, Ask) or (isinstance(step, Scan) and step.slot is not None)


def _with_one_mean(terms: Sequence[Expression]) -> list[Expression]:
    """`mean(embed(A)) + mean(embed(B))` as `mean(embed(A) + embed(B))`, which has half the columns."""
    means = [
        each
        for each in terms
        if isinstance(each, Aggregate) and each.kind == "mean" and isinstance(each.inner, Read)
    ]
    if len(means) < 2:
        return list(terms)
    total = Aggregate("mean", Call("add", tuple(each.inner for each in means)))
    return [*(each for each in terms if each not in means), total]


def _aggregates(expression: Expression) -> bool:
    return any(isinstance(part, Aggregate) for part in parts(expression))
