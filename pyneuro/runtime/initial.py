"""A weight's first value, which depends only on the seed and its name."""

import hashlib
import math
from collections.abc import Callable

import numpy as np

from pyneuro.arrays import Array
from pyneuro.errors import ModelError
from pyneuro.ir.program import Shape, Weight, shape_text


def _fans(shape: Shape) -> tuple[int, int]:
    return math.prod(shape[1:]), shape[0] if shape else 1


def _uniform(random: np.random.Generator, shape: Shape, bound: float = 1) -> Array:
    return np.asarray(random.uniform(-bound, bound, shape))


def _identity(_: np.random.Generator, shape: Shape) -> Array:
    return np.eye(*shape) if len(shape) == 2 else np.ones(shape)


_SCHEMES: dict[tuple[str, int], Callable[..., Array]] = {
    ("glorot", 0): lambda random, shape: _uniform(random, shape, math.sqrt(6 / sum(_fans(shape)))),
    ("he", 0): lambda random, shape: _uniform(random, shape, math.sqrt(6 / _fans(shape)[0])),
    ("uniform", 0): _uniform,
    ("uniform", 1): _uniform,
    ("normal", 0): lambda random, shape: random.standard_normal(shape),
    ("normal", 1): lambda random, shape, deviation: random.standard_normal(shape) * deviation,
    ("zeros", 0): lambda _, shape: np.zeros(shape),
    ("ones", 0): lambda _, shape: np.ones(shape),
    ("identity", 0): _identity,
}


def is_written(weight: Weight) -> bool:
    """Whether the model file gives the numbers themselves."""
    return not isinstance(weight.init, dict)


def first_value(weight: Weight, name: str, seed: int) -> Array:
    if is_written(weight):
        return _written(weight)
    scheme, arguments = weight.init["scheme"], weight.init["arguments"]
    make = _SCHEMES.get((scheme, len(arguments)))
    if make is None or not all(isinstance(each, int | float) and 0 <= each < 1e30 for each in arguments):
        known = ", ".join(f"{name}{'(X)' * count}" for name, count in _SCHEMES)
        raise ModelError(f"{weight.where}: unknown init {scheme} of {weight.name}: choose from {known}")
    random = np.random.default_rng(int.from_bytes(hashlib.sha256(f"{seed} {name}".encode()).digest()[:16]))
    # Rounded, so that the value is the same whether the model is made double before or after.
    return np.asarray(make(random, weight.shape, *arguments), np.float32).astype(np.float64)


def _written(weight: Weight) -> Array:
    try:
        values = np.array(weight.init)
    except ValueError:  # ragged
        values = np.array(None)
    if (
        values.dtype.kind not in "if"
        or values.shape not in ((), weight.shape)
        or not np.isfinite(values).all()
    ):
        raise ModelError(
            f"{weight.where}: shape mismatch: the init of {weight.name} must be one number,"
            f" or numbers of the shape {shape_text(weight.shape)}"
        )
    return np.broadcast_to(values, weight.shape).astype(np.float64)
