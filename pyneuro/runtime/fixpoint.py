"""The fixed point of a map, iterated from zero and differentiated implicitly (Scarselli et al., 2009).

No step of the iteration is kept. With J the Jacobian of one step at that point, a gradient g becomes the
solution of u = g + J'u, and a tangent t that of u = t + Ju. Each of those is a fixed point too, and is
differentiated in the same way, which gives derivatives of any order.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from pyneuro.arrays import Array
from pyneuro.errors import ConvergenceError, ModelError
from pyneuro.ir.program import Fixpoint, Shape
from pyneuro.language.functions.definition import plain
from pyneuro.runtime.executable import Run
from pyneuro.runtime.kernels import Place
from pyneuro.runtime.transforms import (
    is_batched_gradient,
    pullback,
    pushforward,
    tracking_outer_tangents,
)

_POWER_STEPS = 8
_PENALTY = 10.0

Map = Callable[[Tensor], Tensor]  # from one flat state to the next


@dataclass(eq=False)
class Solver:
    """The states of all the predicates in one loop are held as one flat vector."""

    keys: str
    settings: Fixpoint
    shapes: Sequence[Shape]  # of each state, rows first
    body: Callable[..., Sequence[Tensor]]  # of the run, the states, and what the loop reads from outside
    place: Place

    def __post_init__(self) -> None:
        self.sizes = [math.prod(shape) for shape in self.shapes]

    def __call__(self, run: Run, *outside: Tensor) -> list[Tensor]:
        def step_of(*given: Tensor) -> Map:
            return lambda flat: self._step(run, flat, given)

        loop = _Loop(step_of, sum(self.sizes), self.place, self.settings, f"the fixpoint of {self.keys}")
        point = loop.fixed_point(*outside)
        if run.penalties is not None and self.settings.contraction is not None and torch.is_grad_enabled():
            run.penalties += self._penalty(step_of(*outside), point.detach(), self.settings.contraction)
        return self._states(point)

    def _step(self, run: Run, flat: Tensor, given: Sequence[Tensor]) -> Tensor:
        kind = self.place.device.type
        # In autocast's few digits, the steps would never settle.
        with torch.autocast(kind, enabled=False) if torch.is_autocast_enabled(kind) else nullcontext():
            parts = [part.reshape(-1) for part in self.body(run, *self._states(flat), *given)]
        return torch.cat(parts) if len(parts) > 1 else parts[0]

    def _states(self, flat: Tensor) -> list[Tensor]:
        parts = flat.split(self.sizes) if len(self.sizes) > 1 else [flat]
        return [part.view(shape) for part, shape in zip(parts, self.shapes, strict=True)]

    @cached_property
    def _direction(self) -> Array:
        return np.random.default_rng(0).standard_normal(sum(self.sizes))

    def _penalty(self, step: Map, point: Tensor, bound: float) -> list[Tensor]:
        """The most that a step stretches any vector, found by power iteration, if that is over the bound."""
        pull, vector = _transposed_jacobian(step, point), self.place.floats(self._direction)
        with torch.no_grad():
            for _ in range(_POWER_STEPS):
                vector = torch.nn.functional.normalize(pull(vector), dim=0)
            too_far = pull(vector).norm() > bound
        return [_PENALTY * too_far * pull(vector.detach()).norm()] if plain(too_far).any() else []


def _transposed_jacobian(step: Map, state: Tensor) -> Map:
    pull = pullback(step, state)
    return lambda vector: pull(vector)[0]


@dataclass(frozen=True, slots=True)
class _Loop:
    step_of: Callable[..., Map]  # of all the tensors that a step reads, apart from the state
    size: int
    place: Place
    settings: Fixpoint
    name: str
    is_linear: bool = False  # it solves u = vector + Ju, and is given that vector first

    def fixed_point(self, *given: Tensor) -> Tensor:
        point: Tensor = _FixedPoint.apply(self, *given)
        return point

    def converge(self, *given: Tensor) -> Tensor:
        step = self.step_of(*given)
        if self.is_linear:
            return self._iterate(step, given[0])
        # A copy, since a step may give a view of what it reads.
        return step(self._iterate(step, self.place.floats(np.zeros(self.size)))).clone()

    def _iterate(self, step: Map, state: Tensor) -> Tensor:
        dtype = self.place.dtype
        noise = 8 * torch.finfo(dtype).eps
        tolerance = self.settings.tolerance or (1e-11 if dtype == torch.float64 else 1e-5)
        before = 0.0
        for _ in range(self.settings.max_steps):
            state, last = step(state), state
            change = float(((state - last).abs() / (1 + state.abs())).max())
            # Steps that shrink by a steady ratio have ratio / (1 - ratio) of the last one still to go.
            is_near = change < before and change * max(1, change / (before - change)) <= tolerance
            is_rounding = 0 < before <= change <= min(tolerance, 8 * noise)
            if change <= noise or is_near or is_rounding:
                return state
            if math.isnan(change):
                break
            before = change
        raise ConvergenceError(
            f"{self.settings.where}: {self.name} does not converge within"
            f" {self.settings.max_steps} steps: the last one changed it by {change:.2g}. Make its rules a"
            " contraction, as with limit_norm(Weight, 0.9) and a mean, or raise max_steps(N)"
        )

    def solve(
        self, jacobian: Callable[[Map, Tensor], Map], vector: Tensor, point: Tensor, given: Sequence[Tensor]
    ) -> Tensor:
        """The solution of u = vector + Ju, where `jacobian` gives J from a step and the fixed point."""

        def step_of(unit: Tensor, point: Tensor, *given: Tensor) -> Map:
            times = jacobian(self.step_of(*given), point)
            return lambda state: unit + times(state)

        if is_batched_gradient(vector):
            raise ModelError(
                f"{self.settings.where}: {self.name} cannot take the batched gradients of torch.autograd:"
                " leave out vectorize=True or is_grads_batched=True, or use torch.func"
            )
        scale = vector.detach().abs().max()
        if not plain(scale).isfinite().all():  # the trainer names the cause
            return vector
        scale = scale.masked_fill(scale == 0, 1)  # the tolerance is for numbers near 1
        loop = replace(self, step_of=step_of, name=f"the gradient of {self.name}", is_linear=True)
        return scale * loop.fixed_point(vector / scale, point, *given)

    def step_by(self, point: Tensor, given: Sequence[Tensor], moving: Sequence[int]) -> Callable[..., Tensor]:
        """One step from the fixed point, as a function of the given tensors at the positions `moving`."""

        def step(*moved: Tensor) -> Tensor:
            tensors = dict(enumerate(given)) | dict(zip(moving, moved, strict=True))
            return self.step_of(*tensors.values())(point)

        return step


class _FixedPoint(torch.autograd.Function):
    @staticmethod
    def forward(loop: _Loop, *given: Tensor) -> Tensor:
        return loop.converge(*given)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.loop, *given = inputs
        ctx.save_for_backward(output, *given)
        ctx.save_for_forward(output, *given)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        point, *given = ctx.saved_tensors
        moving = [position for position, needed in enumerate(ctx.needs_input_grad[1:]) if needed]
        total = ctx.loop.solve(_transposed_jacobian, gradient, point, given)
        pull = pullback(ctx.loop.step_by(point, given, moving), *(given[position] for position in moving))
        gradients = dict(zip(moving, pull(total), strict=True))
        return None, *map(gradients.get, range(len(given)))

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Tensor) -> Tensor:
        with tracking_outer_tangents():
            point, *given = (unpack_dual(each).primal for each in ctx.saved_tensors)
            push = pushforward(ctx.loop.step_by(point, given, range(len(given))), *given)
            total: Tensor = ctx.loop.solve(pushforward, push(*tangents), point, given)
            return total

    @staticmethod
    def vmap(info: Any, axes: tuple[int | None, ...], loop: _Loop, *given: Tensor) -> tuple[Tensor, int]:
        """One loop for the whole batch, whose states lie end to end."""
        each = torch.func.vmap(lambda state, *own: loop.step_of(*own)(state), (0, *axes[1:]))

        def step_of(*batch: Tensor) -> Map:
            return lambda flat: each(flat.view(info.batch_size, -1), *batch).flatten()

        whole = replace(loop, step_of=step_of, size=info.batch_size * loop.size, is_linear=False)
        return whole.fixed_point(*given).view(info.batch_size, -1), 0
