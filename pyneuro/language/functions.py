"""The functions that expressions can call: for each, its rule for shapes and its torch code.

The torch code sees a leading axis of rows on every argument. An argument with one row stands for all rows.
"""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from pyneuro.errors import ModelError
from pyneuro.ir.program import SCALARS, Shape, shape_text

LAYER_NORM_EPSILON = 1e-5


class Mismatch(Exception):
    """What a function needs of its arguments, and did not get."""


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    arity: int | None  # as written, constants included; None for any
    shape: Callable[..., Shape]  # of the shapes, then the constants
    run: Callable[..., Tensor]  # of the tensors, then the constants
    constants: int = 0
    random: bool = False  # its rows never merge, and the assembler tells it whether this is training
    written: bool = True  # False for those that only the compiler uses


def _need(holds: bool, what: str) -> None:
    if not holds:
        raise Mismatch(what)


def broadcast(*shapes: Shape) -> Shape:
    wide = {shape for shape in shapes if shape not in SCALARS}
    _need(len(wide) <= 1, "needs equal shapes, or a scalar")
    return wide.pop() if wide else max(shapes)


def _aligned(operation: Callable[[Tensor, Tensor], Tensor]) -> Callable[..., Tensor]:
    def pair(a: Tensor, b: Tensor) -> Tensor:
        if a.ndim < b.ndim:
            a = a.reshape(a.shape + (1,) * (b.ndim - a.ndim))
        elif b.ndim < a.ndim:
            b = b.reshape(b.shape + (1,) * (a.ndim - b.ndim))
        return operation(a, b)

    return lambda *tensors: reduce(pair, tensors)


def same_rows(tensors: tuple[Tensor, ...]) -> list[Tensor]:
    rows = max(len(tensor) for tensor in tensors)
    return [tensor if len(tensor) == rows else tensor.expand(rows, *tensor.shape[1:]) for tensor in tensors]


def widened(tensor: Tensor) -> Tensor:
    """In single precision or more."""
    return tensor if tensor.dtype == torch.float64 else tensor.float()


def is_matrix_product(left: Shape, right: Shape) -> bool:
    return len(left) == 2 and len(right) in (1, 2)


def _times_shape(left: Shape, right: Shape) -> Shape:
    if not is_matrix_product(left, right):
        return broadcast(left, right)
    _need(left[1] == right[0], f"needs {left[1]} rows on the right of a matrix with {left[1]} columns")
    return (left[0], *right[1:])


def _matmul(left: Tensor, right: Tensor) -> Tensor:
    if right.ndim == 3:
        return left @ right
    if len(left) == 1:
        return F.linear(right, left.squeeze(0))
    return (left @ right.unsqueeze(2)).squeeze(2)


def _vector_shape(shape: Shape) -> Shape:
    _need(shape != (), "needs a vector or more")
    return shape


def _dot_shape(left: Shape, right: Shape) -> Shape:
    _need(left == right != (), "needs two vectors of one length")
    return left[:-1]


def _outer_shape(left: Shape, right: Shape) -> Shape:
    _need(len(left) == len(right) == 1, "needs two vectors")
    return left + right


def _concat_shape(*shapes: Shape) -> Shape:
    padded = [shape or (1,) for shape in shapes]
    _need(len({shape[:-1] for shape in padded}) == 1, "needs shapes that differ only in their last axis")
    return (*padded[0][:-1], sum(shape[-1] for shape in padded))


def _concat(*tensors: Tensor) -> Tensor:
    return torch.cat([part if part.ndim > 1 else part.unsqueeze(1) for part in same_rows(tensors)], -1)


def _list_shape(*shapes: Shape) -> Shape:
    _need(len(shapes) > 0, "needs an element")
    if all(shape in SCALARS for shape in shapes):
        return (len(shapes),)
    _need(len(set(shapes)) == 1, "needs elements of one shape")
    return (len(shapes), *shapes[0])


def _list(*tensors: Tensor) -> Tensor:
    if all(tensor.shape[1:] in SCALARS for tensor in tensors):
        return _concat(*tensors)
    return torch.stack(same_rows(tensors), 1)


def _transpose_shape(shape: Shape) -> Shape:
    _need(len(shape) == 2, "needs a matrix")
    return shape[::-1]


def _whole(*numbers: Any) -> bool:
    return all(isinstance(number, int) for number in numbers)


def _slice_shape(shape: Shape, start: Any, stop: Any) -> Shape:
    _need(
        shape != () and _whole(start, stop) and 0 <= start < stop <= shape[-1],
        "needs whole bounds with 0 =< From < To =< the length",
    )
    return (*shape[:-1], stop - start)


def _reshape_shape(shape: Shape, target: Any) -> Shape:
    _need(isinstance(target, tuple) and _whole(*target), "needs a shape of whole numbers")
    _need(min(target, default=1) > 0 and math.prod(target) == math.prod(shape), "needs a shape of equal size")
    return tuple(target)


def _dropout_shape(shape: Shape, rate: Any) -> Shape:
    _need(isinstance(rate, int | float) and 0 <= rate <= 1, "needs a rate from 0 to 1")
    return shape


def _at_shape(shape: Shape, index: Shape) -> Shape:
    _need(shape != () and index in SCALARS, "needs a vector or more, and a scalar index")
    return shape[1:]


def _at(tensor: Tensor, index: Tensor) -> Tensor:
    rows = torch.arange(len(tensor), device=tensor.device)
    return tensor[rows, index.reshape(-1).long()]


def _onehot_shape(index: Shape, size: Any) -> Shape:
    _need(index in SCALARS and _whole(size) and size > 0, "needs a scalar index and a whole size")
    return (size,)


def _onehot(index: Tensor, size: int) -> Tensor:
    return index.new_zeros(len(index), size).scatter_(1, index.reshape(-1, 1).long(), 1)


def _spread(tensor: Tensor, shape: Shape) -> Tensor:
    return tensor.reshape(len(tensor), *(1 for _ in shape)).expand(len(tensor), *shape)


def _scale_shape(factors: Shape, shape: Shape) -> Shape:
    _need(len(factors) == 1 and shape[:1] == factors, "needs a factor for each row of its second argument")
    return shape


def _number_shape(shape: Shape, number: Any) -> Shape:
    _need(isinstance(number, int | float) and 0 <= number < 1e38, "needs a number from 0 to 1e38")
    return shape


def _limit_norm(tensor: Tensor, bound: float) -> Tensor:
    """Scaled down, if need be, until it stretches no vector by more than the bound."""
    matrices = tensor.reshape(len(tensor), tensor.shape[1] if tensor.ndim > 1 else 1, -1)
    norms = torch.linalg.matrix_norm(widened(matrices).nan_to_num(), 2).clamp(min=max(bound, 1e-30))
    return _aligned(torch.mul)(tensor, bound / norms).to(tensor.dtype)


def layer_norm(tensor: Tensor) -> Tensor:
    """Not torch's own, whose third derivatives are wrong, as are its second ones over forward mode."""
    centred = widened(tensor) - widened(tensor).mean(-1, keepdim=True)
    return (centred * (centred.square().mean(-1, keepdim=True) + LAYER_NORM_EPSILON).rsqrt()).to(tensor.dtype)


def _norm(tensor: Tensor) -> Tensor:
    """Its derivatives at a zero vector, such as an empty sum, are all zero. torch's second one is NaN."""
    zero = torch.linalg.vector_norm(tensor.detach(), dim=-1, keepdim=True) == 0
    return torch.linalg.vector_norm(tensor + zero, dim=-1).masked_fill(zero.squeeze(-1), 0)


def _root(tensor: Tensor) -> Tensor:
    """A square root whose gradient at zero is zero, so that `std` of equal values is not NaN."""
    zero = tensor == 0
    return tensor.masked_fill(zero, 1).sqrt().masked_fill(zero, 0)


_BY_COMPONENT: dict[str, Callable[[Tensor], Tensor]] = {
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "relu": torch.relu,
    "leaky_relu": F.leaky_relu,
    "elu": F.elu,
    "gelu": F.gelu,
    "softplus": F.softplus,
    "exp": torch.exp,
    "log": torch.log,
    "sqrt": torch.sqrt,
    "abs": torch.abs,
    "sin": torch.sin,
    "cos": torch.cos,
    "square": torch.square,
    "silu": F.silu,
    "identity": lambda tensor: tensor,
    "-": torch.neg,
}
# Their gradients need only their results, so they can overwrite an argument that nothing else reads.
IN_PLACE: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu_,
    "tanh": torch.tanh_,
    "sigmoid": torch.sigmoid_,
}
_OVER_LAST_AXIS: dict[str, Callable[[Tensor], Tensor]] = {
    "softmax": lambda tensor: tensor.softmax(-1),
    "log_softmax": lambda tensor: tensor.log_softmax(-1),
    "normalize": lambda tensor: tensor / _norm(tensor).unsqueeze(-1).clamp(min=1e-12),
    "layer_norm": layer_norm,
}
_PAIRS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "+": torch.add,
    "-": torch.sub,
    "/": torch.div,
    "max": torch.maximum,
    "min": torch.minimum,
}

_BUILT_IN = [
    *(Function(name, 1, broadcast, run) for name, run in _BY_COMPONENT.items()),
    *(Function(name, 1, _vector_shape, run) for name, run in _OVER_LAST_AXIS.items()),
    *(Function(name, 2, broadcast, _aligned(run)) for name, run in _PAIRS.items()),
    Function("*", 2, _times_shape, _aligned(torch.mul)),  # the compiler turns matrix products into matmul
    Function("norm", 1, lambda s: _vector_shape(s)[:-1], _norm),
    Function("total", 1, lambda s: _vector_shape(s)[:-1], lambda x: x.sum(-1)),
    Function("dot", 2, _dot_shape, lambda a, b: (a * b).sum(-1)),
    Function("outer", 2, _outer_shape, lambda a, b: a.unsqueeze(2) * b.unsqueeze(1)),
    Function("concat", None, _concat_shape, _concat),
    Function("transpose", 1, _transpose_shape, lambda x: x.transpose(1, 2)),
    Function("slice", 3, _slice_shape, lambda x, start, stop: x[..., start:stop], constants=2),
    Function("reshape", 2, _reshape_shape, lambda x, shape: x.reshape(len(x), *shape), constants=1),
    Function("dropout", 2, _dropout_shape, F.dropout, constants=1, random=True),
    Function("flatten", 1, lambda shape: (math.prod(shape),), lambda x: x.reshape(len(x), -1)),
    Function("scale_rows", 2, _scale_shape, _aligned(torch.mul)),
    Function("leaky_relu", 2, _number_shape, F.leaky_relu, constants=1),
    Function("limit_norm", 2, _number_shape, _limit_norm, constants=1),
    Function("at", 2, _at_shape, _at),
    Function("onehot", 2, _onehot_shape, _onehot, constants=1),
    # A network's constants are its name and shape. Its rows may depend on each other, as in batch norm.
    Function("network", None, lambda *given: given[-1], torch.clone, constants=2, random=True, written=False),
    Function("list", None, _list_shape, _list, written=False),
    Function("matmul", 2, _times_shape, _matmul, written=False),
    Function("multiply", 2, broadcast, _aligned(torch.mul), written=False),
    Function("add", None, broadcast, _aligned(torch.add), written=False),
    Function("spread", 2, lambda _, shape: shape, _spread, constants=1, written=False),
    Function("detach", 1, broadcast, torch.detach, written=False),
    Function("root", 1, broadcast, _root, written=False),
]
_functions = {(function.name, function.arity): function for function in _BUILT_IN}
_RESERVED = {name for name, _ in _functions} | {
    *("sum", "mean", "product", "std", "logsumexp", "attend", "optional"),
}


def find_function(name: str, arity: int) -> Function:
    function = _functions.get((name, arity)) or _functions.get((name, None))
    if function is None:
        raise Mismatch("is not a known function")
    return function


def written_functions() -> list[list[str | int]]:
    """Each name and arity that a rule can use, as Prolog is told them."""
    return [[f.name, "any" if f.arity is None else f.arity] for f in _functions.values() if f.written]


def register_function(name: str, function: Callable[..., Tensor], arity: int | None = None) -> None:
    """Let the models that are loaded from now on call `function` as `name`.

    Each argument has a leading axis of rows. A row of the result must depend on that row of the arguments
    alone, and not on chance: equal rows are computed once. Without `arity`, a rule may give it as many
    arguments as its signature takes.
    """
    if name in _RESERVED:
        raise ModelError(f"cannot register {name}: the language uses that name")

    def shape(*shapes: Shape) -> Shape:
        found = set()
        for rows in (2, 3):  # with one count, a scalar's rows could pass for a vector's components
            try:
                result = function(*(torch.ones(rows, *shape) for shape in shapes))
            except Exception as error:
                raise Mismatch(f"raised {error!r}") from None
            found.add(tuple(result.shape[1:]) if isinstance(result, Tensor) else ())
            by_row = isinstance(result, Tensor) and result.shape[:1] == (rows,) and len(found) == 1
            _need(by_row, "must return a tensor, row for row")
        return found.pop()

    arities = _arities(name, function, arity)
    if arities == [None]:  # earlier functions of this name would hide it
        for key in [key for key in _functions if key[0] == name]:
            del _functions[key]
    for each in arities:
        _functions[name, each] = Function(name, each, shape, lambda *tensors: function(*same_rows(tensors)))


def _arities(name: str, function: Callable[..., Tensor], arity: int | None) -> list[int | None]:
    """The numbers of arguments that a rule may give it. None stands for any number."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # torch's built-in functions have none
        return [arity]
    except TypeError:
        raise ModelError(f"cannot register {name}: {function!r} is not a function") from None

    def takes(count: int) -> bool:
        try:
            signature.bind(*range(count))
        except TypeError:
            return False
        return count > 0

    most = len(signature.parameters)
    if arity is None and takes(most + 1):
        return [None]
    if counts := [count for count in (range(most + 1) if arity is None else [arity]) if takes(count)]:
        return list(counts)
    wanted = "one or more positional arguments" if arity is None else f"{arity} positional arguments"
    raise ModelError(f"cannot register {name}: its signature {signature} does not take {wanted}")


def describe_mismatch(name: str, shapes: list[Shape], mismatch: Mismatch) -> str:
    given = " and ".join(map(shape_text, shapes)) or "nothing"
    return f"shape mismatch: {name} {mismatch}, but is given {given}"
