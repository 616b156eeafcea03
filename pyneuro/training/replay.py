"""Run a plan again, a node at a time and keeping every value, to find where one stops being finite.

An infinity may be harmless, as in sigmoid(1 / 0). So the search starts at the damage, and follows it back.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pyneuro.ir import plan as ir
from pyneuro.ir.plan import Node, fixpoints_around, sources_of
from pyneuro.runtime.assemble import assemble, assemble_node
from pyneuro.runtime.executable import Run
from pyneuro.runtime.prepared import Prepared


class Spot(NamedTuple):
    node: int
    row: int


@dataclass(frozen=True, slots=True, eq=False)
class Fault:
    """A row of a node whose value, or whose gradient, is not finite although what it was given is."""

    node: Node
    row: int
    value: Tensor
    given: tuple[Tensor, ...]
    rule: int  # a weight or an input serves many rules: this is the one that read it
    in_gradient: bool = False
    loop: str | None = None  # the fixpoint that it is a step of


def spots_read(operation: ir.Operation, row: int, nodes: Sequence[Node]) -> Iterator[Spot]:
    match operation:
        case ir.Reduce(_, source, offsets, index):
            yield from (Spot(source, each) for each in index[offsets[row] : offsets[row + 1]].tolist())
        case ir.Apply(_, operands):
            for operand in operands:
                yield Spot(operand.node, int(operand.rows(nodes)[row if operand.count(nodes) > 1 else 0]))
        case ir.Stack(operands):
            for operand in operands:
                if 0 <= row < operand.count(nodes):
                    yield Spot(operand.node, int(operand.rows(nodes)[row]))
                row -= operand.count(nodes)
        case ir.FinalState(_, updates, position):
            yield from spots_read(ir.Stack((updates[position],)), row, nodes)


def bad_rows(values: Tensor) -> list[int]:
    """The rows that hold a NaN, or if none does, those that hold an infinity."""
    flat = values.detach().reshape(len(values), -1)
    bad = flat.isnan() if flat.isnan().any() else flat.isinf()
    return bad.any(1).nonzero()[:, 0].tolist()


def trace_back(spot: Spot, nodes: Sequence[Node], value_of: Callable[[int], Tensor]) -> tuple[Fault, int]:
    """The start of the damage at a spot, and the number of the node where that is."""
    rule = nodes[spot.node].rule
    while True:
        number, row = spot
        node = nodes[number]
        read = list(spots_read(node.operation, row, nodes))
        if isinstance(node.operation, ir.Apply) and node.operation.function == "network":
            # Its rows may depend on each other, as in batch norm.
            read += [Spot(n, r) for n in sources_of(node.operation) for r in bad_rows(value_of(n))[:1]]
        given = tuple(value_of(source)[at].detach() for source, at in read)
        damaged = [each for each, value in zip(read, given, strict=True) if not value.isfinite().all()]
        rule = node.rule if read else rule
        if not damaged:
            return Fault(node, row, value_of(number)[row].detach(), given, rule), number
        spot = min(damaged)


class Replay:
    """Each node has its own copy of its sources, so that the gradient can be taken a node at a time too."""

    def __init__(self, prepared: Prepared, run: Run) -> None:
        self.nodes = prepared.plan.nodes
        self.values: dict[int, Tensor] = {}
        self._prepared, self._run = prepared, run
        self._sources: dict[int, dict[int, Tensor]] = {}
        self._loops = fixpoints_around(self.nodes)
        self._settled: set[tuple[int, ...]] = set()
        self.stopped_at: int | None = None  # an update that is not finite, after which nothing was run
        for number, node in enumerate(self.nodes):
            if isinstance(node.operation, ir.FinalState):
                self.stopped_at = self._iterate(node.operation)
                if self.stopped_at is not None:
                    return
            self._compute(number)

    def _compute(self, number: int) -> None:
        node, prepared = self.nodes[number], self._prepared
        place = prepared.place
        sources = self._sources[number] = {
            source: self.values[source].detach().requires_grad_(self.values[source].requires_grad)
            for source in sources_of(node.operation)
        }
        match node.operation:
            case ir.Constant() | ir.WeightRows() | ir.Standardized():
                alone = replace(
                    prepared.plan, nodes=(node,), results={"": ir.Result(0, np.arange(node.rows))}
                )
                (value,) = assemble(alone, prepared.weights)(self._run)
            case ir.State():
                value = place.floats(np.zeros((node.rows, *node.shape))).requires_grad_()
            case ir.FinalState(_, updates, position):
                value = sources[updates[position].node][updates[position].rows(self.nodes)]
            case _:
                (value,) = assemble_node(node, self.nodes, place)(self._run, *sources.values())
        self.values[number] = value

    def _iterate(self, final: ir.FinalState) -> int | None:
        """Step the loop until it settles, or until an update is not finite: then give that one's node."""
        if final.states in self._settled:
            return None
        self._settled.add(final.states)
        keys = {self._loops[state] for state in final.states}
        body = [number for number, key in self._loops.items() if key in keys and number not in final.states]
        for _ in range(final.settings.max_steps):
            states = {}
            for state, update in zip(final.states, final.updates, strict=True):
                states[state] = self.values[update.node].detach()[update.rows(self.nodes)]
                if bad_rows(states[state]):
                    return update.node
            if all(torch.allclose(value, self.values[state]) for state, value in states.items()):
                break
            self.values |= {state: value.clone().requires_grad_() for state, value in states.items()}
            for number in body:
                self._compute(number)
        return None

    def origin(self, node: int, row: int) -> Fault:
        fault, number = trace_back(Spot(node, row), self.nodes, self.values.__getitem__)
        return replace(fault, loop=self._loops.get(number))

    def gradient_origin(self, seeds: Mapping[int, Tensor]) -> Fault | None:
        """Where a weight's gradient stops being finite. `seeds` has the loss's gradient for some nodes."""
        gradients = dict(seeds)
        culprits: dict[int, Fault] = {}  # for each node whose gradient is damaged
        for number in reversed(self.values):
            value, operation = self.values[number], self.nodes[number].operation
            if not value.requires_grad:
                continue
            gradient = gradients.pop(number, torch.zeros_like(value))
            if isinstance(operation, ir.WeightRows | ir.State) and number in culprits:
                return culprits[number]
            wanted = {source: t for source, t in self._sources[number].items() if t.requires_grad}
            weights = self._network_weights(operation)
            if not wanted and not weights:
                continue
            parts = torch.autograd.grad(value, [*wanted.values(), *weights], gradient, materialize_grads=True)
            if not all(part.isfinite().all() for part in parts[len(wanted) :]):
                return culprits.get(number) or self._gradient_fault(number)
            for source, part in zip(wanted, parts, strict=False):
                gradients[source] = gradients.get(source, 0) + part
                if source not in culprits and (rows := bad_rows(part)):
                    culprits[source] = culprits.get(number) or self._gradient_fault(
                        number, Spot(source, rows[0])
                    )
        return None

    def _network_weights(self, operation: ir.Operation) -> list[Tensor]:
        if not isinstance(operation, ir.Apply) or operation.function != "network":
            return []
        networks = self._run.network
        assert isinstance(networks, torch.nn.Module)
        network = networks.get_submodule(str(operation.constants[0]))
        return [each for each in network.parameters() if each.requires_grad]

    def _gradient_fault(self, number: int, damaged: Spot | None = None) -> Fault:
        """`damaged` is the spot that got the bad gradient, unless a network's weight did."""
        node = self.nodes[number]
        for source in self._sources[number]:  # an infinity that the value survived, and the gradient did not
            if rows := bad_rows(self.values[source]):
                return self.origin(source, rows[0])
        if rows := bad_rows(self.values[number]):
            return self.origin(number, rows[0])
        readers = (
            r for r in range(node.rows) if damaged and damaged in spots_read(node.operation, r, self.nodes)
        )
        row = next(readers, 0)
        given = tuple(self.values[n][r].detach() for n, r in spots_read(node.operation, row, self.nodes))
        value = self.values[number][row].detach()
        return Fault(node, row, value, given, node.rule, in_gradient=True, loop=self._loops.get(number))
