"""Infer the one shape of each neural predicate, and check every rule against it."""

import math
import os
import resource
from collections.abc import Mapping, Sequence

import numpy as np

from pyneuro.arrays import Array
from pyneuro.errors import ModelError
from pyneuro.ir import program as ir
from pyneuro.ir.program import SCALARS, Rule, Shape, shape_text
from pyneuro.language.functions.definition import Mismatch, Trait, broadcast
from pyneuro.language.functions.registry import find_function, function_of

MAX_SIZE = 1 << 31  # numbers in one value


def _memory() -> int:
    """The bytes that this process could have at most: the machine's, or a limit such as ulimit sets."""
    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([machine, *(limit for limit in limits if limit != resource.RLIM_INFINITY)])


def check_size(shape: Shape, where: str, bytes_each: int = 8) -> None:
    if math.prod(shape) > MAX_SIZE or len(shape) > 8:
        raise ModelError(f"{where}: the shape {shape_text(shape)} has over 8 axes or {MAX_SIZE:,} numbers")
    check_memory(shape, where, bytes_each)


def check_memory(shape: Shape, where: str, bytes_each: int = 8) -> None:
    if (needed := math.prod(shape) * bytes_each) > _memory():
        raise ModelError(
            f"{where}: the shape {shape_text(shape)} needs {needed / 1e9:.1f} GB of memory,"
            f" and there are {_memory() / 1e9:.1f}"
        )


class Shapes:
    """The shapes found so far. A recursive predicate's is None until one of its rules shows it."""

    def __init__(
        self, inputs: Mapping[str, ir.Input], weights: Sequence[ir.Weight], activations: Mapping[str, str]
    ) -> None:
        self.known = {key: declared.shape for key, declared in inputs.items()}
        self.joined: dict[str, Shape] = {}  # before the activation
        self.weights = weights
        self.activations = activations
        self.guessing = False  # whether `matrix * unknown` is taken for a vector

    def settle(self, rules: Mapping[str, Sequence[Rule]]) -> None:
        """Find the shapes of predicates that depend only on each other and on what is known."""
        self._propagate(rules, take_scalars=False)
        self.guessing = True
        self._propagate(rules, take_scalars=False)
        # A scalar rule may be spread to the shape of another, so scalars decide last.
        self._propagate(rules, take_scalars=True)
        self.guessing = False
        for key in rules:
            self.known.setdefault(key, ())
        for _ in range(len(rules) + 1):
            changed = [key for key in rules if self._update(key, rules[key])]
            if not changed:
                return
        where = rules[changed[0]][-1].where
        raise ModelError(
            f"{where}: shape mismatch: {changed[0]} has another shape at each depth of recursion"
        )

    def _propagate(self, rules: Mapping[str, Sequence[Rule]], *, take_scalars: bool) -> None:
        """Take the shapes that the rules show, until they show no more."""
        while found := {
            key: shape
            for key in rules
            if key not in self.known
            and (shape := self._tentative(key, rules[key])) is not None
            and (take_scalars or shape not in SCALARS)
        }:
            self.known.update(found)

    def _tentative(self, key: str, rules: Sequence[Rule]) -> Shape | None:
        shapes = [shape for rule in rules if (shape := self._rule(rule)) is not None]
        widest = max(shapes, key=lambda shape: (shape not in SCALARS, len(shape)), default=None)
        return widest if widest is None or widest in SCALARS else self._activated(key, widest, rules[0])

    def _update(self, key: str, rules: Sequence[Rule]) -> bool:
        joined: Shape = ()
        for rule in rules:
            shape = self._rule(rule) or ()
            try:
                joined = broadcast(joined, shape)
            except Mismatch:
                raise ModelError(
                    f"{rule.where}: shape mismatch: this rule gives {key} the shape {shape_text(shape)},"
                    f" and an earlier one {shape_text(joined)}"
                ) from None
        self.joined[key] = joined
        before, self.known[key] = self.known[key], self._activated(key, joined, rules[0])
        return before != self.known[key]

    def _activated(self, key: str, shape: Shape, rule: Rule) -> Shape:
        return self._call(ir.Call(self.activations[key], ()), [shape], rule)

    def _rule(self, rule: Rule) -> Shape | None:
        shapes = [self._of(value, rule) for value in rule.values] or [()]
        known = [shape for shape in shapes if shape is not None]
        try:
            return broadcast(*known) if known else None
        except Mismatch:
            listed = " and ".join(map(shape_text, known))
            raise ModelError(f"{rule.where}: shape mismatch: the rule adds values of {listed}") from None

    def _of(self, expression: ir.Expression, rule: Rule) -> Shape | None:
        match expression:
            case ir.Number():
                return ()
            case ir.Member(declaration=declaration):
                return self.weights[declaration].shape
            case ir.Read(slot=slot):
                return self._slot(slot, rule)
            case ir.Aggregate(inner=inner) | ir.Attend(inner=inner):
                return self._of(inner, rule)
        shapes = [self._of(argument, rule) for argument in expression.arguments]
        known = [shape for shape in shapes if shape is not None]
        if len(known) == len(shapes):
            return self._call(expression, known, rule)
        function = function_of(expression)
        if function.shape_is_constant:
            return expression.constants[-1] if isinstance(expression.constants[-1], tuple) else None
        wide = [shape for shape in known if shape not in SCALARS]
        if expression.function == "*" and wide and len(wide[0]) == 2:
            return wide[0][:1] if self.guessing and shapes[0] is not None else None
        by_component = expression.function == "*" or Trait.BY_COMPONENT in function.traits
        return wide[0] if wide and by_component else None

    def _slot(self, column: int, rule: Rule) -> Shape | None:
        slot = rule.slots[column]
        if slot.kind == "number":
            return ()
        if slot.kind != "weight":
            return self.known.get(slot.key)
        shapes = {self.weights[declaration].shape for declaration in slot.weights}
        if len(shapes) > 1:
            listed = " and ".join(sorted(map(shape_text, shapes)))
            raise ModelError(f"{rule.where}: shape mismatch: {slot.text} matches weights of {listed}")
        return shapes.pop()

    def _call(self, call: ir.Call, shapes: list[Shape], rule: Rule) -> Shape:
        try:
            function = find_function(call.function, len(shapes) + len(call.constants))
            shape = function.shape(*shapes, *call.constants)
        except Mismatch as mismatch:
            given = " and ".join(map(shape_text, shapes)) or "nothing"
            raise ModelError(
                f"{rule.where}: shape mismatch: {call.function} {mismatch}, but is given {given}"
            ) from None
        check_size(shape, rule.where)
        if function.index_range and isinstance(index := call.arguments[-1], ir.Number):
            size = function.index_range(*shapes, *call.constants)
            if problem := index_problem(call.function, np.array([index.value]), size):
                raise ModelError(f"{rule.where}: {problem}")
        return shape


def index_problem(function: str, index: Array, size: int) -> str | None:
    wrong = index[~((index >= 0) & (index < size) & (index == np.floor(index)))]
    if len(wrong) == 0:
        return None
    return f"the index {wrong[0]:g} of {function} is not a whole number from 0 to {size - 1}"
