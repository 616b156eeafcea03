"""One level of a proof: from some atoms' multipliers to the shares of all that their rules read."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from pyneuro.arrays import Array, owners_of, ranges
from pyneuro.explain.multipliers import PRODUCTS, handed_down, handed_to_rows, reduced, shares_of
from pyneuro.explain.takers import floored_log, moving_arguments, only_datum
from pyneuro.explain.values import Values
from pyneuro.ir.program import (
    Aggregate,
    Attend,
    Call,
    Expression,
    Member,
    Number,
    Read,
    Shape,
    parts,
)
from pyneuro.language.functions import find_function, is_matrix_product


@dataclass(frozen=True, slots=True, eq=False)
class Leaf:
    """Something that a value reads, with a row for each grounding or else for each head."""

    expression: Number | Member | Read
    values: Tensor
    multipliers: Tensor
    shares: Tensor
    held: frozenset[int]  # the slots that it is multiplied by on its way to the head
    aggregator: str | None  # the one that it is inside; without one, its rows are heads


@dataclass(frozen=True, slots=True, eq=False)
class Common:
    """Of the share of a family's member, or of a product with it, what the mean member would give too."""

    slot: int
    shares: Tensor
    aggregator: str | None


@dataclass(frozen=True, slots=True, eq=False)
class RuleShares:
    number: int
    starts: Array  # [heads] each one's first grounding in the forest
    sizes: Array  # [heads]
    rows: Array  # [groundings] in the forest
    owners: Array  # [groundings] into the heads
    values: Tensor  # [heads, *shape]
    shares: Tensor  # [heads]
    leaves: list[Leaf]
    common: list[Common]


@dataclass(frozen=True, slots=True, eq=False)
class _Computed:
    """An expression's value, and the function that takes its multiplier down to the leaves."""

    value: Tensor
    down: Callable[[Tensor, frozenset[int]], Iterator[Leaf]] = field(default=lambda *_: iter(()))


def rule_shares(values: Values, key: str, atoms: Array, multipliers: Tensor) -> list[RuleShares]:
    """For each of the predicate's rules that has a grounding for one of these atoms."""
    predicate = values.program.predicates[key]
    bodies = [_Body(values, number, atoms) for number in predicate.rules]
    bodies = [body for body in bodies if len(body.heads)]
    computed = [body.total(predicate.joined_shape) for body in bodies]
    side_by_side = torch.cat([each.value for each in computed])
    heads = values.place.index(np.concatenate([body.heads for body in bodies]))
    joined = reduced(predicate.combine, side_by_side, heads, len(atoms))
    activate = find_function(predicate.activation, 1).run
    (inner,) = handed_down(predicate.activation, activate, [joined], [0], activate(joined), multipliers)
    by_rule = handed_to_rows(predicate.combine, side_by_side, heads, joined, inner)
    return [
        RuleShares(
            body.number,
            body.starts,
            body.sizes,
            body.rows,
            body.owners,
            each.value,
            shares_of(above, each.value),
            list(each.down(above, frozenset())),
            body.common,
        )
        for body, each, above in zip(
            bodies, computed, by_rule.split([len(b.heads) for b in bodies]), strict=True
        )
    ]


class _Body:
    """One rule's values, for those of some atoms that it proves."""

    def __init__(self, values: Values, number: int, atoms: Array) -> None:
        self.values, self.number = values, number
        self.rule = values.program.rules[number]
        self.groundings = values.forest.rules[number]
        starts, sizes = self.groundings.spans(atoms)
        self.heads = sizes.nonzero()[0]
        self.starts, self.sizes = starts[self.heads], sizes[self.heads]
        self.rows, offsets = ranges(self.starts, self.sizes)
        self.owners = owners_of(offsets)
        self.common: list[Common] = []  # filled on the way down
        self.mean_in: int | None = None  # a slot that reads its family's mean member

    def total(self, shape: Shape) -> _Computed:
        terms = [self._compute(value, None) for value in self.rule.reduced_values()]
        zeros = self.values.place.floats(np.zeros((len(self.heads), *shape)))
        add = find_function("add", len(terms)).run
        return _applied("+", lambda *given: add(zeros, *given), terms, list(range(len(terms))), frozenset())

    def _compute(self, expression: Expression, aggregator: str | None) -> _Computed:
        owners = self.values.place.index(self.owners)
        match expression:
            case Call():
                return self._call(expression, aggregator)
            case Attend(scores):
                value = self._compute(scores, aggregator).value
                return _Computed((value - reduced("logsumexp", value, owners, len(self.heads))[owners]).exp())
            case Aggregate(kind, inside):
                inner = self._compute(inside, kind)
                result = reduced(kind, inner.value, owners, len(self.heads))
                return _Computed(
                    result,
                    lambda above, held: inner.down(
                        handed_to_rows(kind, inner.value, owners, result, above), held
                    ),
                )
        value = self._read(expression, self.rows if aggregator else self.starts)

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
            return _applied("floored log", lambda given: (given + floor).log(), [inner], [0], frozenset())
        arguments = [self._compute(argument, aggregator) for argument in call.arguments]
        run = self._function(call, [tuple(each.value.shape[1:]) for each in arguments])
        if (datum := only_datum(call, self.rule, self.values.program.inputs)) is not None:
            value = run(*(each.value for each in arguments))
            return _as_one_leaf(value, self._compute(datum, aggregator))
        moving = moving_arguments(call, self.rule)
        held = [argument for position, argument in enumerate(call.arguments) if position not in moving]
        slots = frozenset(part.slot for each in held for part in parts(each) if isinstance(part, Read))
        applied = _applied(call.function, run, arguments, moving, slots)
        if call.function not in PRODUCTS or len(moving) > 1:
            return applied
        other = arguments[moving[0]].value
        order = 1 if moving == [1] else -1
        return self._noting_common(applied, held[0], lambda mean: run(*(mean, other)[::order]), aggregator)

    def _function(self, call: Call, shapes: list[Shape]) -> Callable[..., Tensor]:
        if call.function == "network":
            return lambda *given: self.values.network(call.constants[0], *given)
        name = "matmul" if call.function == "*" and is_matrix_product(*shapes) else call.function
        function = find_function(name, len(shapes) + len(call.constants))
        mode = {"training": False} if function.random else {}
        return lambda *given: function.run(*given, *call.constants, **mode)


def _applied(
    name: str,
    run: Callable[..., Tensor],
    arguments: list[_Computed],
    moving: list[int],
    slots: frozenset[int],
) -> _Computed:
    given = [argument.value for argument in arguments]
    result = run(*given)

    def down(above: Tensor, held: frozenset[int]) -> Iterator[Leaf]:
        for position, own in zip(moving, handed_down(name, run, given, moving, result, above), strict=True):
            yield from arguments[position].down(own, held | slots)

    return _Computed(result, down)


def _as_one_leaf(value: Tensor, datum: _Computed) -> _Computed:
    """Such a formula only recodes its datum, which gets the whole share, even where it is 0."""

    def down(above: Tensor, held: frozenset[int]) -> Iterator[Leaf]:
        for leaf in datum.down(torch.zeros_like(datum.value), held):
            yield replace(leaf, shares=shares_of(above, value))

    return _Computed(value, down)
