"""How each function hands its share to its arguments.

A value's *multiplier* has the value's shape, and the sum of their product is the value's share of the result.
It is a gradient, averaged on the way from zero to the value (integrated gradients, one function at a time).
So the arguments' shares add up to the function's, less the share of what it gives for zeros, and a saturated
tanh hides nothing.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

Run = Callable[..., Tensor]

# Their gradient is the same all the way from zero.
_HOMOGENEOUS = {
    *("+", "-", "max", "min", "relu", "leaky_relu", "abs", "identity", "norm", "total", "concat", "list"),
    *("transpose", "slice", "reshape", "flatten", "dropout", "at"),
}
# The mean gradient is the slope of the chord.
_BY_COMPONENT = {
    *("tanh", "sigmoid", "elu", "gelu", "silu", "softplus", "exp", "sqrt", "square", "sin", "cos"),
    "floored log",
}
# Linear in each of two arguments.
PRODUCTS = {"*", "dot", "outer", "scale_rows"}
# They divide by a measure of the argument's size, which has no limit at zero. That divisor is held.
_RESCALING = {"normalize", "layer_norm", "limit_norm"}
_POINTS = 32


def shares_of(multiplier: Tensor, value: Tensor) -> Tensor:
    """[rows]"""
    return (multiplier * value).reshape(len(value), value[0].numel()).sum(1)


def handed_down(
    name: str, run: Run, arguments: Sequence[Tensor], moving: Sequence[int], result: Tensor, above: Tensor
) -> list[Tensor]:
    """The multipliers of the arguments at the positions `moving`. The others are held at their values."""

    def gradients(scale: float) -> list[Tensor]:
        given = list(arguments)
        for position in moving:
            given[position] = (arguments[position] * scale).requires_grad_()
        return pulled(run, given, moving, above)

    first = arguments[moving[0]]
    if name in _HOMOGENEOUS or (name == "/" and moving == [0]):
        return gradients(1.0)
    if name in PRODUCTS:
        return gradients(0.5)
    if name == "/":  # the divisor alone varies, and takes the whole share
        return [-each for each in gradients(1.0)]
    if name == "log":
        return [above * ratio(result, first)]
    if name in _BY_COMPONENT:
        return [above * ratio(result - run(torch.zeros_like(first)), first)]
    if name == "layer_norm":
        spread = (first.var(-1, correction=0, keepdim=True) + 1e-5).sqrt()
        return [(above - above.mean(-1, keepdim=True)) / spread]
    if name in _RESCALING:
        return [above * ratio(result, first)]
    points, weights = np.polynomial.legendre.leggauss(_POINTS)
    totals = [torch.zeros_like(arguments[position]) for position in moving]
    for point, weight in zip(points.tolist(), weights.tolist(), strict=True):
        for total, gradient in zip(totals, gradients((point + 1) / 2), strict=True):
            total += weight / 2 * gradient
    return totals


def pulled(run: Run, given: Sequence[Tensor], moving: Sequence[int], above: Tensor) -> list[Tensor]:
    with torch.enable_grad():
        result = run(*given)
    if not result.requires_grad:
        return [torch.zeros_like(given[position]) for position in moving]
    wanted = [given[position] for position in moving]
    return list(torch.autograd.grad(result, wanted, above, materialize_grads=True))


def ratio(change: Tensor, value: Tensor) -> Tensor:
    """Where the value is zero it has no share, whatever its multiplier."""
    return torch.where(value == 0, 0, change / value)


def reduced(kind: str, values: Tensor, owners: Tensor, count: int) -> Tensor:
    """An aggregator, or a predicate's way to combine its rules, over each owner's rows."""
    if kind == "std":
        deviations = values - reduced("mean", values, owners, count)[owners]
        return reduced("mean", deviations**2, owners, count).sqrt()
    if kind == "logsumexp":
        top = reduced("max", values, owners, count)
        return top + reduced("sum", (values - top[owners]).exp(), owners, count).log()
    index = owners.reshape(-1, *[1] * (values.ndim - 1)).expand_as(values)
    how = {"max": "amax", "min": "amin", "product": "prod"}.get(kind, kind)
    result = values.new_zeros(count, *values.shape[1:])
    result = result.scatter_reduce(0, index, values, how, include_self=False)
    if kind == "product":  # a zero factor decides it, even if the others overflow
        return result.masked_fill(reduced("min", values.abs(), owners, count) == 0, 0)
    return result


def handed_to_rows(kind: str, values: Tensor, owners: Tensor, result: Tensor, above: Tensor) -> Tensor:
    """The multipliers of what `reduced` took. Factors, and rows that tie for a maximum, get equal shares."""
    count = len(result)
    sizes = reduced("sum", torch.ones_like(values), owners, count)[owners]
    above, result = above[owners], result[owners]
    if kind in ("max", "min"):
        wins = (values == result).to(values.dtype)
        return above * ratio(wins, reduced("sum", wins, owners, count)[owners])
    if kind == "product":
        return above * ratio(result, values) / sizes
    if kind == "std":
        return above * ratio(values - reduced("mean", values, owners, count)[owners], result) / sizes
    if kind == "logsumexp":
        return above * (values - result).exp()
    return above / sizes if kind == "mean" else above
