"""Every query's proof tree, with each ground atom stored once."""

from dataclasses import dataclass, field
from typing import Any

from pyneuro.arrays import Array, owners_of, ranges
from pyneuro.ir.program import Member

ABSENT = -1  # an optional atom, or a query, without a proof
QUERY_ARRAYS = ("texts", "examples", "predicates", "atoms", "parts", "reasons")  # of Queries


@dataclass(frozen=True, slots=True, eq=False)
class Selection:
    """One rule's groundings for some atoms. The heads are those of the atoms that have any."""

    heads: Array  # [heads] positions among the atoms
    starts: Array  # [heads] each one's first grounding in the forest
    sizes: Array  # [heads]
    rows: Array  # [groundings] in the forest
    owners: Array  # [groundings] into the heads


@dataclass(frozen=True, slots=True, eq=False)
class Groundings:
    """One rule's groundings, sorted by head.

    By its slot's kind, a column holds an atom, a row of an input's values, a member or a number's position.
    """

    heads: Array  # [groundings] atoms
    columns: tuple[Array, ...]  # each [groundings]
    scales: Array | None = None  # [groundings] in a sample, how many groundings each one stands for

    def spans(self, atoms: Array) -> tuple[Array, Array]:
        """Where each atom's groundings start, and how many it has."""
        starts = self.heads.searchsorted(atoms, "left")
        return starts, self.heads.searchsorted(atoms, "right") - starts

    def select(self, atoms: Array) -> Selection | None:
        starts, sizes = self.spans(atoms)
        if len(heads := sizes.nonzero()[0]) == 0:
            return None
        rows, offsets = ranges(starts[heads], sizes[heads])
        return Selection(heads, starts[heads], sizes[heads], rows, owners_of(offsets))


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
