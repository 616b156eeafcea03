"""A digest of labelled proofs that does not depend on the order in which they were found.

That order can differ between processes, as Prolog's tables give their answers in no fixed one. So each atom
is hashed from the multiset of its groundings, for a few rounds, as in the Weisfeiler-Leman test.
"""

import hashlib

import numpy as np

from pyneuro.arrays import Array, mixed
from pyneuro.model.graph import Graph
from pyneuro.training.feeds import Labelled, collect
from pyneuro.training.ranking_queries import RankedQueries

_ROUNDS = 4
_CHUNK = 1 << 20  # numbers hashed at a time


def digest(labelled: Labelled) -> str:
    if isinstance(labelled, RankedQueries):
        return labelled.all.digest()
    return hashlib.sha256(b"".join(collect(labelled, _of_graph))).hexdigest()


def _of_graph(graph: Graph) -> bytes:
    asked, atoms = graph.asked, _atom_hashes(graph)
    found = hashlib.sha256(ascii([a.tolist() for a in (asked.texts, asked.examples, asked.parts)]).encode())
    for array in (*map(_row_hashes, asked.labels.values()), atoms[asked.atoms], atoms.sum(keepdims=True)):
        found.update(array.tobytes())
    return found.digest()


def _atom_hashes(graph: Graph) -> Array:
    """The last entry is for ABSENT."""
    forest = graph.forest
    names = b"".join(hashlib.sha256(ascii(member.name).encode()).digest()[:8] for member in forest.members)
    leaves = {"weight": np.frombuffer(names, np.uint64), "number": _row_hashes(forest.numbers)}
    leaves |= {key: np.append(_row_hashes(values), np.uint64(0)) for key, values in forest.inputs.items()}
    atoms = np.zeros(forest.atom_count + 1, np.uint64)
    for _ in range(_ROUNDS):
        below, atoms = atoms, np.zeros_like(atoms)
        for number, (rule, groundings) in enumerate(zip(graph.program.rules, forest.rules, strict=True)):
            rows = mixed(np.full(len(groundings.heads), number, np.uint64))
            for slot, column in zip(rule.slots, groundings.columns, strict=True):
                rows = mixed(rows + leaves.get(slot.kind, leaves.get(slot.key, below))[column])
            np.add.at(atoms, groundings.heads, rows)
    return atoms


def _row_hashes(values: Array) -> Array:
    hashes = [np.zeros(0, np.uint64)]
    for chunk in np.array_split(values, min(len(values), 1 + values.size // _CHUNK)) if len(values) else ():
        bits = np.ascontiguousarray(chunk, np.float64).reshape(len(chunk), -1).view(np.uint64)
        hashes.append(mixed(bits + mixed(np.arange(bits.shape[1], dtype=np.uint64))).sum(1))
    return np.concatenate(hashes)
