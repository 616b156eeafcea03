"""A model's weights as constants, and its families as tables."""

import math
from functools import cache

import numpy as np
import torch

from pyneuro.arrays import Array
from pyneuro.ir.program import Member, Program, Shape, Slot
from pyneuro.ir.terms import Constant, Term, constant
from pyneuro.runtime.weights import Weights
from pyneuro.sql.branches import Branch
from pyneuro.sql.prolog import parsed
from pyneuro.sql.refusals import Refusal
from pyneuro.sql.relations import Relation, keys_in, pattern_of
from pyneuro.sql.scalars import Scalar
from pyneuro.sql.stages import Stages
from pyneuro.sql.tensors import Chosen, Value, array
from pyneuro.sql.terms import Dynamic, is_static, leaves


class ExportedWeights:
    def __init__(self, program: Program, weights: Weights, stages: Stages) -> None:
        weights.require_fixed()
        self.weights, self.declarations, self.stages = weights, program.weights, stages
        self._read = cache(self._numbers)
        self._members: dict[int, dict[Term, Array]] = {}

    def _numbers(self, name: str) -> Array:
        tensor = self.weights[name].detach().cpu()
        if not torch.isfinite(tensor).all():
            raise Refusal(f"the weight {name} is not finite")
        # The shortest decimal of a single-precision number is half as long, and as good.
        numbers = tensor.numpy().astype(str) if tensor.dtype == torch.float32 else tensor.double().numpy()
        return np.asarray(numbers).astype(np.float64)

    def member(self, member: Member) -> Array:
        if self.weights.is_missing(member):
            return np.zeros(self.declarations[member.declaration].shape)
        return self._read(member.name)

    def _of(self, number: int) -> dict[Term, Array]:
        if number not in self._members:
            declared = self.declarations[number]
            names = self.weights.members(declared.name) if declared.family else [declared.name]
            values = self._read(declared.name).reshape(len(names), *declared.shape)
            self._members[number] = {name: values[n, ...] for n, name in enumerate(parsed(names))}
        return self._members[number]

    def lookup(self, branch: Branch, slot: Slot, name: Term) -> tuple[Branch, Value]:
        """The member that each row names, or zeros."""
        shape = self.declarations[slot.weights[0]].shape
        members = {key: value for number in slot.weights for key, value in self._of(number).items()}
        if is_static(name):
            return branch, members.get(name, np.zeros(shape))
        members = {key: value for key, value in members.items() if branch.match(name, key)}
        if not members:
            return branch, np.zeros(shape)
        # A matrix for each row would soon pass the limit on columns.
        by_number = len(shape) > 1 and (len(members) <= 32 or math.prod(shape) > 256)
        rows = []
        for number, (key, value) in enumerate(members.items()):
            pairs = zip(leaves(key), leaves(name), strict=True)
            keys = [cell for cell, read in pairs if isinstance(cell, Constant) and isinstance(read, Dynamic)]
            rows.append((*keys, *map(constant, [number] if by_number else value.ravel().tolist())))
        stage, alias = self.stages.constants(tuple(rows), len(keys_in(name))), branch.next_alias
        (joined,) = branch.join(name, Relation(stage.table, pattern_of(name)), optional=True)
        if by_number:
            return joined, Chosen(Scalar(f"{alias}.v0"), np.stack(list(members.values())))
        return joined, columns_of(alias, shape, "COALESCE({}, 0e0)")


def columns_of(alias: str, shape: Shape, template: str = "{}") -> Array:
    return array([Scalar(template.format(f"{alias}.v{n}")) for n in range(math.prod(shape))], shape)
