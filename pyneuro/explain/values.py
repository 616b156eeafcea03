"""The value of every atom in a proof, from the same compiler and runtime that give the score."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from pyneuro.arrays import Array
from pyneuro.compiler.lower import lower
from pyneuro.compiler.schedule import schedule
from pyneuro.ir.forest import ABSENT
from pyneuro.ir.program import Member, Slot, Weight
from pyneuro.model.graph import Graph
from pyneuro.runtime.assemble import assemble, fold
from pyneuro.runtime.executable import Run

if TYPE_CHECKING:
    from pyneuro.model.model import Model


class Values:
    """Each atom has a row of its own here, however many were merged to compute it."""

    def __init__(self, model: "Model", graph: Graph) -> None:
        self.program, self.forest = graph.program, graph.forest
        self.weights, self.place = model.weights, model.weights.place
        self.network: Callable[..., Tensor] = model.networks
        self.blocks = schedule(self.program, self.forest, graph.asked.atoms)
        pieces: dict[str, list[Array]] = {}
        for block in self.blocks:
            pieces.setdefault(block.key, []).append(block.atoms)
        atoms = {key: np.concatenate(own) for key, own in pieces.items()}
        self.rows = np.zeros(self.forest.atom_count, np.int64)  # each atom's row in its predicate's table
        for own in atoms.values():
            self.rows[own] = np.arange(len(own))

        fed = graph.prepare(self.weights).inputs({})
        plan = lower(self.program, self.forest, atoms, fold, merge=True)
        computed = assemble(plan, self.weights)(Run(False, self.network, fed))
        self.tables = dict(zip(plan.results, computed, strict=True))
        self._fed = {key: fed[key][own.rows] for key, own in self.forest.tensors.items()}

    def atoms(self, key: str, atoms: Array) -> Tensor:
        return self.tables[key][self.place.index(self.rows[atoms])]

    def facts(self, key: str, rows: Array) -> Tensor:
        """As the data has them."""
        if key in self._fed:
            return self._fed[key][rows]
        place = self.place.double if self.program.inputs[key].statistics else self.place
        return place.floats(self.forest.inputs[key][rows])

    def members(self, members: list[Member], declaration: int) -> Tensor:
        return self.weights.reader(members, self.program.weights[declaration].shape, self.place)()

    def mean_member(self, slot: Slot, start: str = "") -> Tensor:
        """Of the weights that the slot's name can match; zeros while their family is open.

        Of a family, only the members whose names begin with `start` count.
        """
        declared = [self.program.weights[number] for number in slot.weights]
        known = [self._members_of(each, start) for each in declared if self.weights.fixed]
        rows = torch.cat([self.place.floats(np.zeros((0, *declared[0].shape))), *known])
        return rows.sum(0) / max(1, len(rows))

    def _members_of(self, weight: Weight, start: str) -> Tensor:
        rows = self.weights[weight.name].reshape(-1, *weight.shape)
        if not (start and weight.family):
            return rows
        names = self.weights.members(weight.name)
        return rows[self.place.index(np.flatnonzero([name.startswith(start) for name in names]))]

    def of_slot(self, slot: Slot, cells: Array) -> Tensor:
        """As a rule reads them: standardised if that is declared, and zeros for what is absent."""
        if slot.kind == "number":
            return self.place.floats(self.forest.numbers[cells])
        if slot.kind == "weight":
            return self.members([self.forest.members[cell] for cell in cells.tolist()], slot.weights[0])
        declared = self.program.predicates.get(slot.key) or self.program.inputs[slot.key]
        values = self.place.floats(np.zeros((len(cells), *(declared.shape or ()))))
        if len(present := (cells != ABSENT).nonzero()[0]):
            values[self.place.index(present)] = self._present(slot.key, cells[present])
        return values

    def _present(self, key: str, cells: Array) -> Tensor:
        if key in self.program.predicates:
            return self.atoms(key, cells)
        values, statistics = self.facts(key, cells), self.program.inputs[key].statistics
        return self.weights.standardize(values, statistics) if statistics else values
