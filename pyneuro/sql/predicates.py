"""Which atoms of a predicate to compute, for whom.

An *instance* is a predicate with some arguments constant, which is what unrolls layers. It computes all
such atoms, or, as with magic sets, only those whose bound arguments its callers put in its *demand*.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pyneuro.ir.program import Shape
from pyneuro.ir.steps import Tally, tops_in
from pyneuro.ir.terms import Constant, Term
from pyneuro.language.functions.aggregators import standardize
from pyneuro.sql.branches import Branch
from pyneuro.sql.logic import Logic, given_in, mode_of
from pyneuro.sql.nodes import Node
from pyneuro.sql.refusals import NeedsArguments, Refusal, located
from pyneuro.sql.relations import NO_ORIGINS, Origins, Relation, column_leaves, keys_in, partition, pattern_of
from pyneuro.sql.rules import Rules, Valued, number_of, stacked
from pyneuro.sql.scalars import compute
from pyneuro.sql.stages import Stage, key_columns
from pyneuro.sql.sums import joined_sum
from pyneuro.sql.tensors import Tensors
from pyneuro.sql.terms import ANY, NIL, arguments_of, bundle, is_static, leaves
from pyneuro.sql.weights import ExportedWeights, columns_of

_DEEPEST = 64


class Request(NamedTuple):
    """A predicate, and a bundle with a constant, a column of the demand or ANY for each argument."""

    key: str
    pattern: Term
    options: tuple[tuple[int, str], ...] = ()  # the positions and types of those that the options give


@dataclass(slots=True, eq=False)
class Instance:
    key: str
    demand: Stage | None
    options: Stage | None  # the constants that callers give it, where those do not make another instance
    relations: list[Relation] = field(default_factory=list)  # no atom is in two


class Predicates:
    """The instances behind one query. If `eager`, they compute all atoms wherever the rules can list them."""

    def __init__(self, logic: Logic, weights: ExportedWeights, *, eager: bool) -> None:
        self.logic, self.weights, self.eager = logic, weights, eager
        self.program, self.stages = logic.program, logic.stages
        self.tensors = Tensors(self.stages.dialect)
        self.rules = Rules(logic, weights, self.tensors)
        self.instances: dict[tuple[Request, Origins], Instance] = {}
        self._failed: dict[Request, Refusal] = {}
        self._open: list[Request] = []  # those being made
        self._crossing: set[Request] = set()  # those that take a cross product
        logic.ask = self.ask

    def ask(self, branch: Branch, key: str, arguments: Sequence[Term]) -> list[Relation]:
        """Relations with every instance of the atom that holds and that the branch can name."""
        bound = given_in(branch, arguments)
        constants = bundle(each if is_static(each) else ANY for each in arguments_of(bound))
        if shared := self._shared(key, branch, bound):
            return shared.relations
        has_choice = self.eager and bound != constants
        computes_all = has_choice and self._attempt(
            Request(key, constants), branch, constants, may_cross=False
        )
        for given in [constants] if computes_all else [bound, constants]:
            if instance := self._attempt(Request(key, pattern_of(given)), branch, given, may_cross=True):
                return instance.relations
        raise self._failed[Request(key, pattern_of(bound))]

    def _shared(self, key: str, branch: Branch, bound: Term) -> Instance | None:
        """One instance of a computed input that has a Tally, for whatever constants its callers give.

        So `spent(C, Now, week)` and `spent(C, Now, year)` sort the customer's rows once.
        """
        arguments = dict(enumerate(arguments_of(bound)))
        options = {
            n: each for n, each in arguments.items() if isinstance(each, Constant) and each.type != "other"
        }
        if key not in self.program.inputs or not options or not keys_in(bound):
            return None
        bodies = self.logic.bodies.clauses(key, mode_of(bound), "conditions_first")
        if not any(isinstance(step, Tally) for body in bodies for step in tops_in(body.steps)):
            return None
        rest = bundle(ANY if n in options else each for n, each in arguments.items())
        request = Request(key, pattern_of(rest), tuple((n, each.type) for n, each in options.items()))
        instance = self._attempt(request, branch, rest, may_cross=True)
        if instance and instance.options:
            _add(instance.options, self.stages.select(Branch(branch.dialect), list(options.values())))
        return instance

    def _attempt(self, request: Request, branch: Branch, given: Term, *, may_cross: bool) -> Instance | None:
        """None, with no demand left behind, if it needs more arguments or an unwanted cross product."""
        if request in self._failed or (request in self._crossing and not may_cross):
            return None
        before = {at: len(each.demand.selects) if each.demand else 0 for at, each in self.instances.items()}
        try:
            instance = self._instance(request, branch.widened(), given)
            if may_cross or request not in self._crossing:
                return instance
        except Refusal as refusal:
            if not (request.options or isinstance(refusal, NeedsArguments)):  # a goal may need the constant
                raise
            self._failed[request] = refusal
        self.instances = {at: each for at, each in self.instances.items() if at in before}
        for at, each in self.instances.items():
            if each.demand:
                del each.demand.selects[before[at] :]
        return None

    def _instance(self, request: Request, caller: Branch, given: Term) -> Instance:
        key, keys = request.key, keys_in(given)
        origins = caller.origins if keys else NO_ORIGINS
        if request in self._open:
            raise NeedsArguments(
                f"the recursion of {key} goes as deep as the data does: number its layers, with facts in the"
                " model file or with between/3"
            )
        if len(self._open) > _DEEPEST:
            raise Refusal(f"the rules of {key} nest more than {_DEEPEST} deep")
        if (instance := self.instances.get((request, origins))) is None:
            demand, options = (
                self.stages.new(distinct=True) if each else None for each in (keys, request.options)
            )
            instance = Instance(key, demand, options)
            outer = self.stages.where, self.logic.unrolling
            self._open.append(request)
            try:
                self._make(instance, request, origins)
            finally:
                self._open.pop()
                self.stages.where, self.logic.unrolling = outer
            self.instances[request, origins] = instance
        if instance.demand:
            _add(instance.demand, self.stages.select(caller, keys, distinct=True))
        return instance

    def _make(self, instance: Instance, request: Request, origins: Origins) -> None:
        start, given = Branch(self.stages.dialect), request.pattern
        if instance.demand:
            demand = Relation(instance.demand.table, given, origins)
            start, given = Branch.over(start.dialect, demand), demand.row("t0")
        if instance.options:
            positions, types = zip(*request.options, strict=True)
            options = Relation(instance.options.table, bundle(column_leaves(types)))
            chosen = dict(zip(positions, arguments_of(options.row("t1")), strict=True))
            given = bundle(chosen.get(n, each) for n, each in enumerate(arguments_of(given)))
            (start,) = start.join(ANY, options)
        make = self._input if instance.key in self.program.inputs else self._neural
        made = make(instance.key, start, given)
        instance.relations = [Relation(stage.table, found, origins | {instance}) for stage, found in made]

    def _neural(self, key: str, start: Branch, given: Term) -> list[tuple[Stage, Term]]:
        predicate, tensors = self.program.predicates[key], self.tensors
        if predicate.fixpoint:
            raise Refusal(f"{key} is a fixpoint", predicate.fixpoint.where)
        groundings = [each for rule in predicate.rules for each in self.rules.groundings(rule, start, given)]
        if any(each.crosses for each in groundings):
            self._crossing.add(self._open[-1])
        made, shape = [], predicate.joined_shape
        with located(self.program.rules[predicate.rules[0]].where):
            for part in partition([(each, each.head) for each in groundings]):
                values = [
                    self.rules.value(number, own)
                    for number in predicate.rules
                    if (own := [pair for pair in part.rows if pair[0].rule == number])
                ]
                joined = self._combined(values, predicate.combine, shape)
                value = tensors.call(predicate.activation, [np.broadcast_to(joined.value, shape)])
                made.append((self._stage(replace(joined, value=value), value.shape), part.pattern))
        return made

    def _combined(self, values: Sequence[Valued], kind: str, shape: Shape) -> Valued:
        """The values of a predicate's rules as one."""
        if len(values) == 1:
            return values[0]
        if kind == "sum" and (total := joined_sum(self.stages, values, shape)):
            return total
        rows = self.stages.reading(*(self._stage(each, shape).table for each in values))
        value = self.tensors.aggregate(kind, columns_of("t0", shape))
        return Valued(rows, key_columns(len(values[0].keys)), value, group=True)

    def _stage(self, rows: Valued, shape: Shape) -> Stage:
        numbers = np.broadcast_to(rows.value, shape).ravel().tolist()
        return compute(self.stages, rows.branch, rows.keys, numbers, group=rows.group)

    def _input(self, key: str, start: Branch, given: Term) -> list[tuple[Stage, Term]]:
        declared, made = self.program.inputs[key], []
        shape = declared.shape or ()
        self.stages.where, self.logic.unrolling = declared.where, False
        atoms = [((proof, value), atom) for proof, atom, value in self.logic.valued(start, key, given)]
        with located(declared.where):
            for part in partition(atoms, split=False):
                rows = []
                for (proof, value), keys in part.rows:
                    numbers = [number_of(start.dialect, leaf) for leaf in leaves(value) if leaf != NIL]
                    if len(numbers) != math.prod(shape):
                        raise Refusal(f"a value of {key} is not a number, or a list of numbers, of its shape")
                    rows.append((proof, keys, numbers))
                result = self.tensors.only(columns_of("t0", shape))
                if declared.statistics:
                    result = standardize(self.tensors, result, *map(self.weights.member, declared.statistics))
                branch = self.stages.reading(stacked(self.stages, rows))
                valued = Valued(branch, key_columns(len(keys)), result, group=True)
                made.append((self._stage(valued, result.shape), part.pattern))
        return made


def _add(stage: Stage, select: Node) -> None:
    if select not in stage.selects:
        stage.selects.append(select)
