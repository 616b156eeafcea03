"""Layers that follow one another run as one step, which autograd sees as one operation."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any

import torch
from torch import Tensor

from pyneuro.runtime.executable import Code, Instruction, Routine
from pyneuro.runtime.layers import Layer, Summand, Term, total_of
from pyneuro.runtime.transforms import is_batched_gradient, is_plain_call, pullback


def fuse(code: Code, layers: Mapping[int, Layer], results: Sequence[int]) -> None:
    """Rewrite the steps. `layers` describes some of them, by their targets."""
    readers = Counter(argument for step in code.steps for argument in step.arguments)
    readers.update(results)
    steps, code.steps = code.steps, []
    for run in _runs(steps, layers):
        if not run or run[0].target not in layers:
            code.steps += run
            continue
        fused = FusedLayers(run, layers, readers)
        together = code.step(fused, *fused.inputs)
        code.steps += [Instruction(itemgetter(k), (together,), each) for k, each in enumerate(fused.outputs)]


def _runs(steps: Sequence[Instruction], layers: Mapping[int, Layer]) -> Iterator[list[Instruction]]:
    """Runs of layers, and the other steps one by one. A step that reads nothing of a run goes before it."""
    run: dict[int, Instruction] = {}
    for step in steps:
        if step.target in layers:
            run[step.target] = step
            continue
        if not run.keys().isdisjoint(step.arguments):
            yield list(run.values())
            run = {}
        yield [step]
    yield list(run.values())


class FusedLayers:
    """The written-out layers give values and plain gradients, and the steps all other derivatives."""

    def __init__(
        self, steps: Sequence[Instruction], layers: Mapping[int, Layer], readers: Mapping[int, int]
    ) -> None:
        self.steps = steps
        inside = Counter(argument for step in steps for argument in step.arguments)
        targets = {step.target: layers[step.target] for step in steps}
        self.inputs = [register for register in inside if register not in targets]
        self.outputs = [target for target in targets if readers[target] > inside[target]]
        self.layers = _merged(targets, {target for target in targets if readers[target] == 1})
        self.reads = {target: layer.registers() for target, layer in self.layers.items()}
        self.last_reader = {each: target for target, reads in self.reads.items() for each in reads}
        # What the gradients need, besides the inputs.
        self.saved = {target for target, layer in self.layers.items() if layer.activation}
        self.saved |= {
            t.source for layer in self.layers.values() for t in layer.terms if t.matrix is not None
        }

    @cached_property
    def routine(self) -> Routine:
        return Routine(self.steps, self.inputs, self.outputs, {}, torch.float32)

    def __call__(self, *inputs: Tensor) -> Sequence[Tensor]:
        if not is_plain_call(inputs):
            return self.routine(*inputs)
        if torch.is_grad_enabled() and any(each.requires_grad for each in inputs):
            outputs: Sequence[Tensor] = _Fused.apply(self, *inputs)
            return outputs
        values = self.forward(inputs, set())
        return [values[each] for each in self.outputs]

    def forward(self, inputs: Sequence[Tensor], saved: set[int]) -> dict[int, Tensor]:
        """The values of the inputs, the outputs and the saved registers."""
        values = dict(zip(self.inputs, inputs, strict=True))
        kept = {*self.inputs, *self.outputs, *saved}
        for target, layer in self.layers.items():
            values[target] = layer.forward(values)
            for register in self.reads[target]:
                if register not in kept and self.last_reader[register] == target:
                    values.pop(register, None)
        return values

    def needing_gradients(self, wanted: Sequence[bool]) -> set[int]:
        needing = {register for register, own in zip(self.inputs, wanted, strict=True) if own}
        for target, reads in self.reads.items():
            if not needing.isdisjoint(reads):
                needing.add(target)
        return needing

    def backward(
        self, values: Mapping[int, Tensor], needing: set[int], given: Mapping[int, Tensor]
    ) -> dict[int, Tensor]:
        """From the gradients of some outputs to those of the inputs that they reach."""
        gradients: dict[int, list[Summand]] = {register: [] for register in needing}
        for register, gradient in given.items():
            gradients[register].append(Summand(gradient.contiguous()))
        for target, layer in reversed(self.layers.items()):
            layer.backward(target, values, gradients)
        return {register: total_of(own, values[register]) for register, own in gradients.items() if own}

    def backward_by_steps(
        self, values: Mapping[int, Tensor], needing: set[int], given: Mapping[int, Tensor]
    ) -> dict[int, Tensor]:
        """As `backward`, by running the steps again under autograd."""
        varied = [register for register in self.inputs if register in needing]

        def run(*tensors: Tensor) -> Tensor:
            own = {**values, **dict(zip(varied, tensors, strict=True))}
            with torch.autocast("cpu", enabled=False):
                outputs = self.routine(*(own[each].clone() for each in self.inputs))  # steps may overwrite
            by_register = dict(zip(self.outputs, outputs, strict=True))
            return torch.cat([by_register[each].reshape(-1) for each in given])

        pull = pullback(run, *(values[each] for each in varied))
        return dict(zip(varied, pull(torch.cat([each.reshape(-1) for each in given.values()])), strict=True))


def _merged(layers: Mapping[int, Layer], private: set[int]) -> dict[int, Layer]:
    """A sum that only another sum reads joins it. So relu(add(sparse(x), b)) is one layer."""
    merged: dict[int, Layer] = {}
    for target, layer in layers.items():
        terms: list[Term] = []
        biases = layer.biases
        for term in layer.terms:
            is_plain = term.matrix is None and term.sparse is None
            if is_plain and term.source in private and merged[term.source].activation is None:
                inner = merged.pop(term.source)
                terms += inner.terms
                biases += inner.biases
            else:
                terms.append(term)
        merged[target] = Layer(layer.rows, layer.width, tuple(terms), biases, layer.activation)
    return merged


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, fused: FusedLayers, *inputs: Tensor) -> tuple[Tensor, ...]:
        values = fused.forward(inputs, fused.saved)
        ctx.fused, ctx.needing = fused, fused.needing_gradients(ctx.needs_input_grad[1:])
        ctx.registers = list({*fused.inputs, *fused.saved})
        ctx.save_for_backward(*(values[each] for each in ctx.registers))
        ctx.set_materialize_grads(False)
        ctx.mark_non_differentiable(*(values[each] for each in fused.outputs if each not in ctx.needing))
        return tuple(values[each] for each in fused.outputs)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        fused: FusedLayers = ctx.fused
        pairs = zip(fused.outputs, gradients, strict=True)
        given = {register: own for register, own in pairs if own is not None and register in ctx.needing}
        tensors = list(given.values())
        is_plain = is_plain_call(tensors) and not any(map(is_batched_gradient, tensors))
        backward = fused.backward if is_plain and not torch.is_grad_enabled() else fused.backward_by_steps
        values = dict(zip(ctx.registers, ctx.saved_tensors, strict=True))
        found = backward(values, ctx.needing, given) if given else {}
        return None, *map(found.get, fused.inputs)
