"""A list of torch calls over numbered registers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor

RUN = 0  # the register that holds the `Run`


class Instruction(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[int, ...]  # registers
    target: int


@dataclass(slots=True)
class Run:
    """What may differ from one call of a plan to the next, apart from the weights."""

    training: bool = False
    network: Callable[..., Tensor] | None = None  # of a network's name, then its arguments
    inputs: Mapping[str, Tensor] = field(default_factory=dict)  # the inputs that were given as tensors
    class_weights: Mapping[str, Tensor] = field(default_factory=dict)  # for the losses of some outputs
    penalties: list[Tensor] | None = None  # collects what training should add to the loss


@dataclass(eq=False)
class Routine:
    """Steps from some registers to others. A register is cleared after its last use.

    Every step's result is cast to one float type. So autocast, a network or a registered function may
    compute in another, and no later step meets a mixture.
    """

    steps: Sequence[Instruction]
    given: Sequence[int]
    results: Sequence[int]
    constants: Mapping[int, Tensor]
    dtype: torch.dtype

    def __post_init__(self) -> None:
        last_use = {argument: at for at, step in enumerate(self.steps) for argument in step.arguments}
        self.expired: list[list[int]] = [[] for _ in self.steps]
        for register in last_use.keys() - set(self.results):
            self.expired[last_use[register]].append(register)

    def __call__(self, *given: Any) -> list[Tensor]:
        registers = {**self.constants, **dict(zip(self.given, given, strict=True))}
        for (function, arguments, target), expired in zip(self.steps, self.expired, strict=True):
            result = function(*[registers[argument] for argument in arguments])
            if isinstance(result, Tensor) and result.dtype != self.dtype:
                result = result.to(self.dtype)
            registers[target] = result
            for register in expired:
                del registers[register]
        return [registers[register] for register in self.results]


class Code:
    """Steps as they are being written. Each reads some registers and writes a new one."""

    def __init__(self, dtype: torch.dtype) -> None:
        self.dtype = dtype
        self.steps: list[Instruction] = []
        self.constants: dict[int, Tensor] = {}
        self.count = RUN + 1

    def register(self) -> int:
        self.count += 1
        return self.count - 1

    def constant(self, tensor: Tensor) -> int:
        self.constants[register := self.register()] = tensor
        return register

    def step(self, function: Callable[..., Any], *arguments: int) -> int:
        self.steps.append(Instruction(function, arguments, register := self.register()))
        return register

    def take_loop(self, states: Sequence[int], updates: Sequence[int]) -> tuple[Routine, list[int]]:
        """Move the steps that depend on the states into a routine of the run, the states and the rest."""
        inside = set(states)
        for step in self.steps:
            if not inside.isdisjoint(step.arguments):
                inside.add(step.target)
        body = [step for step in self.steps if step.target in inside]
        self.steps = [step for step in self.steps if step.target not in inside]
        outside = sorted({*updates, *(each for step in body for each in step.arguments)} - inside - {RUN})
        return Routine(body, [RUN, *states, *outside], updates, {}, self.dtype), outside

    def finish(self, results: Sequence[int]) -> Routine:
        return Routine(self.steps, [RUN], results, self.constants, self.dtype)
