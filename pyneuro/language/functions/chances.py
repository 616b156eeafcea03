"""The ends of a circuit, which computes with the logarithms of probabilities."""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from pyneuro.errors import GroundingError
from pyneuro.ir.program import Shape
from pyneuro.language.functions.definition import Function, NoSql, need, plain, widened

# The logarithm of 0. Minus infinity would make sums of nothing but impossible cases NaN.
IMPOSSIBLE = -1e30
_ROUNDING = 1e-5  # how far single precision may take a probability, or a sum of them, past its bounds


def impossible_evidence(where: str) -> GroundingError:
    return GroundingError(f"{where}: the evidence is impossible: its probability is 0")


def _outcomes_shape(shape: Shape, *_: object) -> Shape:
    need(len(shape) <= 1, "needs a number or a vector")
    return (math.prod(shape) + 1,)


def log_outcomes(chances: Tensor, where: str) -> Tensor:
    """For each row of probabilities, their logarithms and then that of none of them."""
    chances = widened(chances).reshape(len(chances), -1)
    total = chances.sum(1, keepdim=True)
    numbers, sums = plain(chances), plain(total)
    if (outside := (numbers < -_ROUNDING) | (numbers > 1 + _ROUNDING)).any():
        raise GroundingError(
            f"{where}: the probability {numbers[outside][0]:g} is outside 0 to 1."
            " To keep a learnt one inside, write sigmoid(Value)"
        )
    if (sums > 1 + _ROUNDING).any():
        raise GroundingError(
            f"{where}: the probabilities of this disjunction add up to {sums.max():g}, which is above 1."
            " To keep learnt ones below, write softmax(Vector)"
        )
    # Of several that add up to 1, only rounding leaves anything over.
    is_full = total >= 1 - (chances.shape[1] - 1) * torch.finfo(chances.dtype).eps
    is_zero = chances <= 0
    some = chances.masked_fill(is_zero, 1).log().masked_fill(is_zero, IMPOSSIBLE)
    none = (-total.masked_fill(is_full, 0)).log1p().masked_fill(is_full, IMPOSSIBLE)
    return torch.cat([some, none], 1)


def _of_sigmoid(logits: Tensor) -> Tensor:
    logits = logits.reshape(-1, 1)
    return F.logsigmoid(torch.cat([logits, -logits], 1))


def _of_softmax(logits: Tensor) -> Tensor:
    return F.pad(logits.log_softmax(1), (0, 1), value=IMPOSSIBLE)


def _log_chance(logarithm: Tensor) -> Tensor:
    return logarithm.masked_fill(logarithm < IMPOSSIBLE / 2, -math.inf)


def _log_odds(yes: Tensor, no: Tensor, where: str) -> Tensor:
    if (torch.maximum(plain(yes), plain(no)) < IMPOSSIBLE / 2).any():
        raise impossible_evidence(where)
    return _log_chance(yes) - _log_chance(no)


def _function(
    name: str, arity: int, shape: Callable[..., Shape], run: Callable[..., Tensor], places: int = 0
) -> Function:
    no_sql = NoSql("prob(...) needs a circuit")
    return Function(name, arity, shape, run, no_sql, constants=places, stands_for="prob")


FUNCTIONS = (
    _function("log outcomes", 2, _outcomes_shape, log_outcomes, places=1),
    _function("log outcomes of sigmoid", 1, _outcomes_shape, _of_sigmoid),
    _function("log outcomes of softmax", 1, _outcomes_shape, _of_softmax),
    _function("log chance", 1, lambda _: (), _log_chance),
    _function("log odds", 3, lambda *_: (), _log_odds, places=1),
)
