"""Adam, and a moving average of the weights that it steps through."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor
from torch.optim.adam import adam

_MOMENTS = ("exp_avg", "exp_avg_sq", "step")


class Adam:
    """torch's functional Adam. Its class would import torch's compiler, which takes over a second."""

    def __init__(
        self, parameters: Mapping[str, Tensor], lr: float, penalties: Mapping[str, float], *, fused: bool
    ) -> None:
        """`penalties` has each parameter's L2 penalty."""
        self._parameters, self._lr = parameters, lr
        self._groups: dict[float, list[str]] = {}
        for name in parameters:
            self._groups.setdefault(penalties[name], []).append(name)
        self._has_complex = any(each.is_complex() for each in parameters.values())
        is_supported = all(each.is_cpu or each.is_cuda for each in parameters.values())
        self._fused = fused and is_supported and not self._has_complex
        self._moments: dict[str, tuple[Tensor, ...]] = {}  # of the parameters that have had a gradient

    @torch.no_grad()
    def step(self) -> None:
        for penalty, names in self._groups.items():
            rows = [
                (parameter, parameter.grad, *(self._moments.get(name) or self._start(name)))
                for name in names
                if (parameter := self._parameters[name]).grad is not None
            ]
            if rows:
                parameters, gradients, means, squares, steps = map(list, zip(*rows, strict=True))
                adam(
                    parameters,
                    gradients,
                    means,
                    squares,
                    [],
                    steps,
                    fused=self._fused or None,
                    has_complex=self._has_complex,
                    amsgrad=False,
                    beta1=0.9,
                    beta2=0.999,
                    lr=self._lr,
                    weight_decay=penalty,
                    eps=1e-8,
                    maximize=False,
                )

    def _start(self, name: str) -> tuple[Tensor, ...]:
        parameter = self._parameters[name]
        step = torch.zeros((), dtype=torch.float32, device=parameter.device if self._fused else "cpu")
        self._moments[name] = torch.zeros_like(parameter), torch.zeros_like(parameter), step
        return self._moments[name]

    def state(self) -> dict[str, Tensor]:
        """Copies, by KIND.PARAMETER."""
        return {
            f"{kind}.{name}": value.clone()
            for name, moments in self._moments.items()
            for kind, value in zip(_MOMENTS, moments, strict=True)
        }

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for name in self._parameters:
            if f"step.{name}" in state:
                for kind, value in zip(_MOMENTS, self._start(name), strict=True):
                    value.copy_(state[f"{kind}.{name}"])


class Average:
    """An exponential moving average of some tensors. It is free of the noise of the last few batches."""

    def __init__(self, tensors: Mapping[str, Tensor], span: int) -> None:
        self._names, self._span = list(tensors), span
        self._tensors = [tensor.detach() for tensor in tensors.values()]
        # In fewer digits, a small change would round to none.
        self._means = [
            each.to(torch.promote_types(each.dtype, torch.float32), copy=True) for each in self._tensors
        ]
        self.steps = 0

    def update(self) -> None:
        """At first it spans only the last third of the steps, so the random start is soon forgotten."""
        self.steps += 1
        now = [tensor.to(mean.dtype) for tensor, mean in zip(self._tensors, self._means, strict=True)]
        torch._foreach_lerp_(self._means, now, max(1 / self._span, 3 / (self.steps + 2)))

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """Meanwhile, the tensors hold their averages."""
        before = [tensor.clone() for tensor in self._tensors]
        try:
            torch._foreach_copy_(self._tensors, self._means)
            yield
        finally:
            torch._foreach_copy_(self._tensors, before)

    def state(self) -> dict[str, Tensor]:
        return {name: mean.clone() for name, mean in zip(self._names, self._means, strict=True)}

    def restore(self, state: Mapping[str, Tensor], steps: int) -> None:
        self.steps = steps
        for name, mean in zip(self._names, self._means, strict=True):
            mean.copy_(state[name])
