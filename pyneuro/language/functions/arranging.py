"""Functions that pick, join or reorder components."""

import math
from functools import partial

import numpy as np
import torch
from torch import Tensor

from pyneuro.arrays import Array
from pyneuro.ir.program import SCALARS, Shape
from pyneuro.language.functions.definition import Function, Sql, Trait, need, same_rows


def _concat_shape(*shapes: Shape) -> Shape:
    padded = [shape or (1,) for shape in shapes]
    need(len({shape[:-1] for shape in padded}) == 1, "needs shapes that differ only in their last axis")
    return (*padded[0][:-1], sum(shape[-1] for shape in padded))


def _concat(*tensors: Tensor) -> Tensor:
    return torch.cat([part if part.ndim > 1 else part.unsqueeze(1) for part in same_rows(tensors)], -1)


def _list_shape(*shapes: Shape) -> Shape:
    need(len(shapes) > 0, "needs an element")
    if all(shape in SCALARS for shape in shapes):
        return (len(shapes),)
    need(len(set(shapes)) == 1, "needs elements of one shape")
    return (len(shapes), *shapes[0])


def _list(*tensors: Tensor) -> Tensor:
    if all(tensor.shape[1:] in SCALARS for tensor in tensors):
        return _concat(*tensors)
    return torch.stack(same_rows(tensors), 1)


def _transpose_shape(shape: Shape) -> Shape:
    need(len(shape) == 2, "needs a matrix")
    return shape[::-1]


def _slice_shape(shape: Shape, start: int, stop: int) -> Shape:
    fits = shape != () and isinstance(start, int) and isinstance(stop, int) and 0 <= start < stop <= shape[-1]
    need(fits, "needs whole bounds with 0 =< From < To =< the length")
    return (*shape[:-1], stop - start)


def _reshape_shape(shape: Shape, target: Shape) -> Shape:
    is_shape = isinstance(target, tuple) and all(isinstance(size, int) for size in target)
    need(is_shape, "needs a shape of whole numbers")
    need(min(target, default=1) > 0 and math.prod(target) == math.prod(shape), "needs a shape of equal size")
    return tuple(target)


def _reshape(tensor: Tensor, shape: Shape) -> Tensor:
    return tensor.reshape(len(tensor), *shape)


def _at_shape(shape: Shape, index: Shape) -> Shape:
    need(shape != () and index in SCALARS, "needs a vector or more, and a scalar index")
    return shape[1:]


def _at(tensor: Tensor, index: Tensor) -> Tensor:
    rows = torch.arange(len(tensor), device=tensor.device)
    return tensor[rows, index.reshape(-1).long()]


def _sql_at(sql: Sql, options: Array, index: Array) -> Array:
    return sql.choice(index, options)


def _onehot_shape(index: Shape, size: int) -> Shape:
    need(index in SCALARS and isinstance(size, int) and size > 0, "needs a scalar index and a whole size")
    return (size,)


def _onehot(index: Tensor, size: int) -> Tensor:
    return index.new_zeros(len(index), size).scatter_(1, index.reshape(-1, 1).long(), 1)


def _sql_onehot(sql: Sql, index: Array, size: int) -> Array:
    valid = sql.template(
        f"CASE WHEN {{0}} BETWEEN 0 AND {size - 1} AND {{0}} = FLOOR({{0}}) THEN {{0}} END", index
    )
    is_hot = "CAST(CASE WHEN {0} = {1} THEN 1 WHEN {0} <> {1} THEN 0 END AS {float})"
    return sql.template(is_hot, valid, np.arange(float(size)))


def _spread(tensor: Tensor, shape: Shape) -> Tensor:
    return tensor.reshape(len(tensor), *(1 for _ in shape)).expand(len(tensor), *shape)


_arranging = partial(Function, traits=Trait.ARRANGES | Trait.HOMOGENEOUS)

FUNCTIONS = (
    _arranging("concat", None, _concat_shape, _concat),
    _arranging("list", None, _list_shape, _list, stands_for="list"),
    _arranging("transpose", 1, _transpose_shape, lambda x: x.transpose(1, 2)),
    _arranging("flatten", 1, lambda shape: (math.prod(shape),), lambda x: x.reshape(len(x), -1)),
    _arranging("slice", 3, _slice_shape, lambda x, start, stop: x[..., start:stop], constants=2),
    _arranging("reshape", 2, _reshape_shape, _reshape, constants=1, shape_is_constant=True),
    _arranging("spread", 2, lambda _, shape: shape, _spread, constants=1, stands_for="spread"),
    Function("at", 2, _at_shape, _at, _sql_at, Trait.HOMOGENEOUS, index_range=lambda shape, _: shape[0]),
    Function("onehot", 2, _onehot_shape, _onehot, _sql_onehot, constants=1, index_range=lambda _, size: size),
)
