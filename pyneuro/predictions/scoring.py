"""Score any number of atoms, in batches whose proofs are dropped once they are scored."""

import gc
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from pyneuro import prolog_text
from pyneuro.arrays import Array, groups_of
from pyneuro.compiler.schedule import GroundCycle
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.relation import COMMON
from pyneuro.grounding.atom_columns import AtomColumns, ground_atoms
from pyneuro.grounding.sets.unsuitable import Unsuitable
from pyneuro.ir.program import Cell
from pyneuro.model.graph import Graph
from pyneuro.model.grounding import ground_and_compile
from pyneuro.model.model import Model
from pyneuro.progress import progress_bar
from pyneuro.runtime.modes import evaluating

FIRST_BATCH = 16_384  # atoms; no later batch is smaller
GROUNDINGS_A_BATCH = 1_000_000
# A batch may go over all the facts, as for running totals. So batches grow with the data, and stay few.
_FACTS_A_GROUNDING = 8


@dataclass(frozen=True, slots=True, eq=False)
class Scores:
    values: Array  # [atoms, *shape] NaN without a proof, unless the output gives such atoms a score
    proved: Array  # [atoms]
    missing_members: list[str]


def score_type(model: Model) -> type[np.floating]:
    return np.float64 if model.weights.place.dtype == torch.float64 else np.float32


def score_atoms(model: Model, bound: BoundData, atoms: AtomColumns, *, progress: bool) -> Scores:
    values = np.empty((len(atoms), *model.program.outputs[atoms.key].shape), score_type(model))
    proved, missing = np.zeros(len(atoms), bool), dict[str, None]()
    start, size = 0, FIRST_BATCH
    room = max(GROUNDINGS_A_BATCH, bound.fact_count // _FACTS_A_GROUNDING)
    with progress_bar(progress, total=len(atoms), desc="scoring", unit="row", delay=1, leave=False) as bar:
        while start < len(atoms):
            batch, groundings = atoms.take(slice(start, start + size)), 0
            for rows, graph in _graphs(model, bound, batch):
                with evaluating(model):
                    values[start + rows] = model.scores(graph)[atoms.key].cpu().double().numpy()
                proved[start + rows] = graph.proved
                missing |= dict.fromkeys(model.missing_members(graph))
                groundings += sum(graph.report.groundings)
            start += len(batch)
            bar.update(len(batch))
            size = int(np.clip(size * room // max(groundings, 1), FIRST_BATCH, room))
            if start < len(atoms):
                gc.collect()  # a prover's parts refer to each other, and hold its arrays
    return Scores(values, proved, list(missing))


def _graphs(model: Model, bound: BoundData, atoms: AtomColumns) -> Iterator[tuple[Array, Graph]]:
    """Each with the positions of its queries among the atoms."""
    try:
        graph = Graph.compile(model.program, ground_atoms(model.source, bound, atoms))
    except (Unsuitable, GroundCycle):  # the prover of goals can name a cycle's atoms
        for world, rows in groups_of(atoms.worlds - COMMON):
            goals, own = goal_texts(atoms.take(rows)), world + COMMON if bound.examples else None
            yield rows, ground_and_compile(model.source, bound, goals, world=own, prover="goals")
    else:
        yield np.arange(len(atoms)), graph


def goal_texts(atoms: AtomColumns) -> list[str]:
    def written(cell: Cell) -> str:
        if not isinstance(cell, tuple):
            return prolog_text.constant(cell)
        return f"({cell[0]})" if "," in cell[0] else cell[0]  # it may be a conjunction

    name = prolog_text.atom(atoms.key.rpartition("/")[0]).strip("()")
    rows = zip(atoms.worlds, *(column.tolist() for column in atoms.columns), strict=True)
    return [prolog_text.term(name, *map(written, cells)) for _, *cells in rows]
