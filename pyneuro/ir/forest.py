"""Every query's proof tree, with each ground atom stored once."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pyneuro.arrays import Array, offsets_of, owners_of, ranges, starts_of_runs
from pyneuro.ir.program import Member

ABSENT = -1  # an optional atom, or a query, without a proof
QUERY_ARRAYS = ("texts", "examples", "predicates", "atoms", "parts", "reasons")  # of Queries

_FEW_ATOMS = 64  # searching for these costs no more than looking them up


@dataclass(frozen=True, slots=True, eq=False)
class Selection:
    """One rule's groundings for some atoms. The heads are those of the atoms that have any."""

    heads: Array  # [heads] positions among the atoms
    starts: Array  # [heads] each one's first grounding in the forest
    sizes: Array  # [heads]
    rows: Array  # [groundings] in the forest
    owners: Array  # [groundings] into the heads


@dataclass(frozen=True, eq=False)
class Groundings:
    """One rule's groundings, sorted by head.

    By its slot's kind, a column holds an atom, a row of an input's values, a member or a number's position.
    """

    heads: Array  # [groundings] atoms
    columns: tuple[Array, ...]  # each [groundings]
    scales: Array | None = None  # [groundings] in a sample, how many groundings each one stands for

    @cached_property
    def _offsets(self) -> Array | None:
        """Where the groundings of each atom from the first head to the last start. None if few have any."""
        if len(self.heads) == 0 or self.heads[-1] - self.heads[0] > 8 * len(self.heads):
            return None
        starts = starts_of_runs(self.heads).nonzero()[0]
        counts = np.zeros(self.heads[-1] - self.heads[0] + 1, np.int64)
        counts[self.heads[starts] - self.heads[0]] = np.diff(starts, append=len(self.heads))
        return offsets_of(counts)

    def within(self, atoms: Array) -> Array:
        """Of sorted atoms, those from the first head to the last."""
        if len(self.heads) == 0:
            return atoms[:0]
        return atoms[atoms.searchsorted(self.heads[0]) : atoms.searchsorted(self.heads[-1], "right")]

    def spans(self, atoms: Array) -> tuple[Array, Array]:
        """Where each atom's groundings start, and how many it has."""
        if len(atoms) <= _FEW_ATOMS or self._offsets is None:
            starts = self.heads.searchsorted(atoms, "left")
            return starts, self.heads.searchsorted(atoms, "right") - starts
        places = atoms - self.heads[0]
        starts = self._offsets.take(places, mode="clip")
        places += 1
        return starts, self._offsets.take(places, mode="clip") - starts

    def select(self, atoms: Array) -> Selection | None:
        starts, sizes = self.spans(atoms)
        if len(heads := (sizes > 0).nonzero()[0]) == 0:
            return None
        if len(heads) < len(atoms):
            starts, sizes = starts[heads], sizes[heads]
        if sizes.max() == 1:
            return Selection(heads, starts, sizes, starts, np.arange(len(heads)))
        rows, offsets = ranges(starts, sizes)
        return Selection(heads, starts, sizes, rows, owners_of(offsets))


@dataclass(frozen=True, slots=True, eq=False)
class Tensors:
    """An input whose values came as tensors."""

    parts: tuple[Any, ...]  # end to end, a row for each fact in the order given
    rows: Array  # for each row of the forest's array, its row in the parts


@dataclass(frozen=True, slots=True, eq=False)
class Forest:
    atom_count: int
    rules: tuple[Groundings, ...]  # one for each of Program.rules
    inputs: dict[str, Array]  # [facts, *shape] for each valued input
    numbers: Array  # the numbers that variables stood for
    members: tuple[Member, ...]  # the weights that names with variables stood for
    tensors: dict[str, Tensors] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, eq=False)
class Queries:
    """What was asked, in order. Every array is [queries]."""

    texts: Array
    examples: Array  # the world's name, or None
    keys: tuple[str, ...]
    predicates: Array  # an index into keys
    atoms: Array  # in the forest, or ABSENT
    parts: Array  # train, valid, test or a fold; None without splits
    reasons: Array  # why a labelled query has no proof, or ""
    labels: dict[str, Array]  # for each output, the labels of its queries

    def roots(self, chosen: Array) -> dict[str, Array]:
        """For each predicate, the atoms of its queries in this mask."""
        return {key: self.atoms[chosen & (self.predicates == k)] for k, key in enumerate(self.keys)}
