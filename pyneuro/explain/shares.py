"""One level of a proof: from some atoms' multipliers to the shares of all that their rules read.

In `y <= 2 * a + b`, if y has the multiplier 1, then a gets the multiplier 2 and the share 2 * a.
"""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from pyneuro.arrays import Array
from pyneuro.explain.multipliers import TensorGroups, handed_down, handed_to_rows, shares_of
from pyneuro.explain.takers import floored_log, moving_arguments, only_datum
from pyneuro.explain.values import Values
from pyneuro.ir.forest import Selection
from pyneuro.ir.program import Aggregate, Attend, Call, Expression, Member, Number, Read, Shape, parts
from pyneuro.language.functions.aggregators import aggregate, attend
from pyneuro.language.functions.definition import Function
from pyneuro.language.functions.registry import find_function, function_of


@dataclass(frozen=True, slots=True, eq=False)
class Leaf:
    """Something that a value reads, with a row for each grounding or else for each head."""

    expression: Number | Member | Read
    values: Tensor
    multipliers: Tensor
    shares: Tensor
    held: frozenset[int]  # the slots that it is multiplied by on its way to the head
    aggregator: str | None  # the one that it is inside; without one, its rows are heads
    components: Tensor | None = None  # its share in each, where that is not multipliers * values


@dataclass(frozen=True, slots=True, eq=False)
class Common:
    """The share that a family's member, or a product with it, would have if it were the family's mean."""

    slot: int
    shares: Tensor
    aggregator: str | None


@dataclass(frozen=True, slots=True, eq=False)
class RuleShares:
    number: int
    selection: Selection
    values: Tensor  # [heads, *shape]
    shares: Tensor  # [heads]
    leaves: list[Leaf]
    common: list[Common]

    def rows(self, leaf: Leaf) -> Array:
        """The grounding in the forest that each of the leaf's rows reads."""
        return self.selection.rows if leaf.aggregator else self.selection.starts


@dataclass(frozen=True, slots=True, eq=False)
class _Computed:
    """An expression's value, and the function that takes its multiplier down to the leaves."""

    value: Tensor
    down: Callable[[Tensor, frozenset[int]], Iterator[Leaf]] = lambda *_: iter(())


def rule_shares(values: Values, key: str, atoms: Array, multipliers: Tensor) -> list[RuleShares]:
    """For each of the predicate's rules that has a grounding for one of these atoms."""
    predicate = values.program.predicates[key]
    selections = {number: values.forest.rules[number].select(atoms) for number in predicate.rules}
    bodies = [_Body(values, number, selection) for number, selection in selections.items() if selection]
    computed = [body.total(predicate.joined_shape) for body in bodies]
    side_by_side = torch.cat([each.value for each in computed])
    heads = [body.selection.heads for body in bodies]
    by_atom = TensorGroups(values.place.index(np.concatenate(heads)), len(atoms))
    joined = by_atom.reduce(predicate.combine, side_by_side)
    activation = find_function(predicate.activation, 1)
    (inner,) = handed_down(activation, [joined], [0], activation.run(joined), multipliers)
    by_rule = handed_to_rows(by_atom, predicate.combine, side_by_side, inner).split([*map(len, heads)])
    return [body.shares(each, above) for body, each, above in zip(bodies, computed, by_rule, strict=True)]


class _Body:
    """One rule's values, for those of some atoms that it proves."""

    def __init__(self, values: Values, number: int, selection: Selection) -> None:
        self.values, self.number, self.selection = values, number, selection
        self.rule, self.groundings = values.program.rules[number], values.forest.rules[number]
        self.groups = TensorGroups(values.place.index(selection.owners), len(selection.heads))
        self.common: list[Common] = []  # filled on the way down
        self.mean_in: int | None = None  # a slot that reads its family's mean member

    def total(self, shape: Shape) -> _Computed:
        terms = [self._compute(value, None) for value in self.rule.reduced_values()]
        zeros = self.values.place.floats(np.zeros((self.groups.count, *shape)))
        add = find_function("add", len(terms))
        return _applied(replace(add, run=partial(add.run, zeros)), terms, list(range(len(terms))))

    def shares(self, total: _Computed, above: Tensor) -> RuleShares:
        leaves, whole = list(total.down(above, frozenset())), shares_of(above, total.value)
        return RuleShares(self.number, self.selection, total.value, whole, leaves, self.common)

    def _compute(self, expression: Expression, aggregator: str | None) -> _Computed:
        match expression:
            case Call():
                return self._call(expression, aggregator)
            case Attend(scores):
                return _Computed(attend(self.groups, self._compute(scores, aggregator).value))
            case Aggregate(kind, inside):
                inner = self._compute(inside, kind)
                to_rows = partial(handed_to_rows, self.groups, kind, inner.value)
                result = aggregate(self.groups, kind, inner.value)
                return _Computed(result, lambda above, held: inner.down(to_rows(above), held))
        value = self._read(expression, self.selection.rows if aggregator else self.selection.starts)

        def down(above: Tensor, held: frozenset[int]) -> Iterator[Leaf]:
            yield Leaf(expression, value, above, shares_of(above, value), held, aggregator)

        return self._noting_common(_Computed(value, down), expression, lambda mean: mean, aggregator)

    def _noting_common(
        self,
        computed: _Computed,
        part: Expression,
        around: Callable[[Tensor], Tensor],
        aggregator: str | None,
    ) -> _Computed:
        """`around` gives the computed value from that of `part`, which may read families' members."""
        slots = {each.slot for each in parts(part) if isinstance(each, Read)}
        named = sorted(slot for slot in slots if self.rule.slots[slot].kind == "weight")

        def down(above: Tensor, held: frozenset[int]) -> Iterator[Leaf]:
            for slot in named:
                averaged = copy.copy(self)
                averaged.mean_in = slot
                value = around(averaged._compute(part, aggregator).value)
                self.common.append(Common(slot, shares_of(above, value), aggregator))
            return computed.down(above, held)

        return _Computed(computed.value, down)

    def _read(self, leaf: Number | Member | Read, rows: Array) -> Tensor:
        if isinstance(leaf, Read) and leaf.slot == self.mean_in:
            mean = self.values.mean_member(self.rule.slots[leaf.slot])
            return mean.expand(len(rows), *mean.shape)
        if isinstance(leaf, Read):
            return self.values.of_slot(self.rule.slots[leaf.slot], self.groundings.columns[leaf.slot][rows])
        if isinstance(leaf, Number):
            return self.values.place.floats(np.full(len(rows), leaf.value))
        weight = self.values.members([leaf], leaf.declaration)
        return weight.expand(len(rows), *weight.shape[1:])

    def _call(self, call: Call, aggregator: str | None) -> _Computed:
        if floored := floored_log(call, self.rule, self.values.program.inputs):
            inner, floor = self._compute(floored[0], aggregator), floored[1]
            log = replace(function_of(call), name="floored log", run=lambda given: (given + floor).log())
            return _applied(log, [inner], [0])
        arguments = [self._compute(argument, aggregator) for argument in call.arguments]
        function = self._with_constants(call)
        if (datum := only_datum(call, self.rule, self.values.program.inputs)) is not None:
            value = function.run(*(each.value for each in arguments))
            return _as_one_leaf(value, self._compute(datum, aggregator))
        moving = moving_arguments(call, self.rule)
        held = [argument for position, argument in enumerate(call.arguments) if position not in moving]
        slots = frozenset(part.slot for each in held for part in parts(each) if isinstance(part, Read))
        applied = _applied(function, arguments, moving, slots)
        if not function.is_product or len(moving) > 1:
            return applied
        other = arguments[moving[0]].value

        def with_held(factor: Tensor) -> Tensor:
            return function.run(factor, other) if moving == [1] else function.run(other, factor)

        return self._noting_common(applied, held[0], with_held, aggregator)

    def _with_constants(self, call: Call) -> Function:
        """The function, as one of tensors alone."""
        function = function_of(call)
        if call.function == "network":
            return replace(function, run=partial(self.values.network, call.constants[0]))
        return replace(function, run=lambda *given: function.run(*given, *call.constants))


def _applied(
    function: Function, arguments: list[_Computed], moving: list[int], slots: frozenset[int] = frozenset()
) -> _Computed:
    given = [argument.value for argument in arguments]
    result = function.run(*given)

    def down(above: Tensor, held: frozenset[int]) -> Iterator[Leaf]:
        for position, own in zip(moving, handed_down(function, given, moving, result, above), strict=True):
            yield from arguments[position].down(own, held | slots)

    return _Computed(result, down)


def _as_one_leaf(value: Tensor, datum: _Computed) -> _Computed:
    """A formula such as `(Age - 40) / 10` gives its one datum the whole share, even where that is 0."""

    def down(above: Tensor, held: frozenset[int]) -> Iterator[Leaf]:
        for leaf in datum.down(torch.zeros_like(datum.value), held):
            shares = shares_of(above, value)
            evenly = shares[:, None].expand(-1, leaf.values[0].numel()) / leaf.values[0].numel()
            components = above * value if value.shape == leaf.values.shape else evenly
            yield replace(leaf, shares=shares, components=components)

    return _Computed(value, down)
