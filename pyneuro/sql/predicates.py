"""Which atoms of a predicate to compute, for whom.

An *instance* is a predicate with some arguments constant, which is what unrolls layers. It computes all
such atoms, or, as with magic sets, only those whose bound arguments its callers put in its *demand*.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pyneuro.arrays import Array
from pyneuro.ir.program import Shape
from pyneuro.language.functions.aggregators import standardize
from pyneuro.sql.branches import NO_ORIGINS, Branch, Origins, Relation, distinct_select, partition
from pyneuro.sql.library import require_bound
from pyneuro.sql.logic import Logic, located
from pyneuro.sql.rules import Rules, number_of, stacked
from pyneuro.sql.scalars import Number, compute
from pyneuro.sql.stages import Stage
from pyneuro.sql.tensors import Tensors
from pyneuro.sql.terms import (
    NIL,
    Compound,
    Constant,
    Refusal,
    Stuck,
    Term,
    Variable,
    arguments_of,
    bundle,
    constant,
    is_static,
    key_of,
    leaves,
    map_leaves,
)
from pyneuro.sql.weights import Weights, columns_of

_FREE = Constant("other", "_")  # in an instance's pattern
_DEEPEST = 64


@dataclass(slots=True, eq=False)
class Instance:
    key: str
    demand: Stage | None
    relations: list[Relation] = field(default_factory=list)  # no atom is in two


class Predicates:
    """The instances behind one query. If `eager`, they compute all atoms wherever the rules can list them."""

    def __init__(self, logic: Logic, weights: Weights, *, eager: bool) -> None:
        self.logic, self.weights, self.eager = logic, weights, eager
        self.program, self.stages = logic.program, logic.stages
        self.tensors = Tensors(self.stages.dialect)
        self.rules = Rules(logic, weights, self.tensors, self.call)
        self.instances: dict[tuple[str, Term, Origins], Instance] = {}
        self._failed: dict[tuple[str, Term], Stuck] = {}
        self._open: list[tuple[str, Term]] = []
        self._crossing: set[tuple[str, Term]] = set()
        logic.neural = self._holds

    def _holds(self, branch: Branch, atom: Term) -> list[Branch]:
        row = bundle(arguments_of(atom))
        return [found for relation in self.call(branch, atom) if (found := branch.join(relation, row))]

    def call(self, branch: Branch, atom: Term) -> list[Relation]:
        """Relations with every instance of the atom that holds and that the branch can name."""
        key, arguments = key_of(atom), arguments_of(branch.resolve(atom))
        constants = bundle([each if is_static(each) else _FREE for each in arguments])
        bound = bundle([_FREE if branch.free(each) else each for each in arguments])
        ways = [constants] if constants == bound else [constants, bound] if self.eager else [bound, constants]
        if ways[-1] != constants and self._attempt(key, branch, constants, crossing=False) is None:
            ways.reverse()
        for way in ways:
            if instance := self._attempt(key, branch, way, crossing=True):
                return instance.relations
        raise self._failed[key, partition([(None, bound)])[0].pattern]

    def _attempt(self, key: str, branch: Branch, asked: Term, *, crossing: bool) -> Instance | None:
        """None, and no demand left behind, if stuck or, without `crossing`, if it needs a cross product."""
        call = key, partition([(None, asked)])[0].pattern
        if call in self._failed or (call in self._crossing and not crossing):
            return None
        before = {at: len(each.demand.selects) if each.demand else 0 for at, each in self.instances.items()}
        try:
            instance = self._instance(key, branch.widened(), asked)
            if crossing or call not in self._crossing:
                return instance
        except Stuck as stuck:
            self._failed[call] = stuck
        self.instances = {at: each for at, each in self.instances.items() if at in before}
        for at, each in self.instances.items():
            if each.demand:
                del each.demand.selects[before[at] :]
        return None

    def _instance(self, key: str, caller: Branch, asked: Term) -> Instance:
        (part,) = partition([(None, asked)])
        keys, call = part.rows[0][1], (key, part.pattern)
        origins = caller.origins if keys else NO_ORIGINS
        if call in self._open:
            raise Stuck(
                f"the recursion of {key} goes as deep as the data does: number its layers, with facts in the"
                " model file or with between/3"
            )
        if len(self._open) > _DEEPEST:
            raise Refusal(f"the rules of {key} nest more than {_DEEPEST} deep")
        if (instance := self.instances.get((*call, origins))) is None:
            instance = Instance(key, self.stages.new() if keys else None)
            outer = self.stages.where, self.logic.unrolling
            self._open.append(call)
            try:
                self._make(instance, part.pattern, origins)
            finally:
                self._open.pop()
                self.stages.where, self.logic.unrolling = outer
            self.instances[*call, origins] = instance
        if (
            instance.demand
            and (select := distinct_select(self.stages, caller, keys)) not in instance.demand.selects
        ):
            instance.demand.selects.append(select)
        return instance

    def _make(self, instance: Instance, pattern: Term, origins: Origins) -> None:
        asked = map_leaves(pattern, lambda leaf: Variable() if leaf == _FREE else leaf)
        row = bundle([Variable() for _ in arguments_of(asked)])
        start = Branch(self.stages.dialect)
        entered = (
            start.join(Relation(instance.demand, asked, origins), row)
            if instance.demand
            else start.unify(row, asked)
        )
        assert entered is not None
        make = self._input if instance.key in self.program.inputs else self._neural
        instance.relations = [
            Relation(stage, found, origins | {instance}) for stage, found in make(instance.key, entered, row)
        ]

    def _neural(self, key: str, start: Branch, row: Term) -> list[tuple[Stage, Term]]:
        predicate, tensors = self.program.predicates[key], self.tensors
        if predicate.fixpoint:
            raise Refusal(f"{key} is a fixpoint", predicate.fixpoint.where)
        groundings = [
            each for number in predicate.rules for each in self.rules.groundings(number, start, row)
        ]
        if any(each.crosses for each in groundings):
            self._crossing.add(self._open[-1])
        made = []
        with located(self.program.rules[predicate.rules[0]].where):
            for part in partition([(each, each.head) for each in groundings]):
                values = [
                    self.rules.value(number, own)
                    for number in predicate.rules
                    if (own := [pair for pair in part.rows if pair[0].rule == number])
                ]
                branch, keys, value, group = values[0]
                shape = predicate.joined_shape
                if len(values) > 1:
                    stages = [compute(self.stages, b, k, _spread(v, shape), group=g) for b, k, v, g in values]
                    branch, keys = self.reading(stages, len(keys))
                    value, group = tensors.aggregate(predicate.combine, columns_of("t0", shape)), True
                value = tensors.call(predicate.activation, [np.broadcast_to(value, shape)])
                made.append(
                    (compute(self.stages, branch, keys, value.ravel().tolist(), group=group), part.pattern)
                )
        return made

    def reading(self, stages: Sequence[Stage | str], keys: int) -> tuple[Branch, list[str]]:
        """The rows of all the stages, as `t0`."""
        source = (
            stages[0]
            if len(stages) == 1
            else self.stages.add([f"SELECT * FROM {each} AS t" for each in stages])
        )
        branch = Branch(self.stages.dialect).join(Relation(source, NIL), NIL)
        assert branch is not None
        return branch, [f"t0.k{n}" for n in range(keys)]

    def _input(self, key: str, start: Branch, row: Term) -> list[tuple[Stage, Term]]:
        declared, value, name = self.program.inputs[key], Variable(), key.rpartition("/")[0]
        shape = declared.shape or ()
        atom = Compound(name, arguments_of(row)) if arguments_of(row) else constant(name)
        made = []
        self.stages.where, self.logic.unrolling = declared.where, False
        branches = self.logic.input(start, atom, value)
        with located(declared.where):
            for branch in branches:
                require_bound(branch, atom, atom, value)
            for part in partition([(branch, branch.resolve(row)) for branch in branches], split=False):
                rows = []
                for branch, keys in part.rows:
                    numbers = [
                        number_of(branch, leaf) for leaf in leaves(branch.resolve(value)) if leaf != NIL
                    ]
                    if len(numbers) != math.prod(shape):
                        raise Refusal(f"a value of {key} is not a number, or a list of numbers, of its shape")
                    rows.append((branch, keys, numbers))
                branch, names = self.reading([stacked(self.stages, rows)], len(keys))
                result = self.tensors.only(columns_of("t0", shape))
                if declared.statistics:
                    result = standardize(self.tensors, result, *map(self.weights.member, declared.statistics))
                made.append(
                    (compute(self.stages, branch, names, result.ravel().tolist(), group=True), part.pattern)
                )
        return made


def _spread(value: Array, shape: Shape) -> list[Number]:
    return np.broadcast_to(value, shape).ravel().tolist()
