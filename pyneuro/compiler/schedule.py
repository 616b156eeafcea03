"""Put a forest's atoms into blocks: one for each predicate and depth, each after the atoms that it reads.

If y reads h(2, a), which reads h(1, a) and h(1, b), the blocks are [h(1, a), h(1, b)], [h(2, a)] and [y].
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pyneuro.arrays import Array, distinct, groups_of, offsets_of, stable_order, take_segments
from pyneuro.errors import GroundingError
from pyneuro.ir.forest import ABSENT, Forest
from pyneuro.ir.program import Program


@dataclass(frozen=True, slots=True, eq=False)
class Block:
    key: str
    atoms: Array  # sorted


class GroundCycle(GroundingError):
    """Atoms whose values depend on each other. A forest has no names, so the caller words the message."""

    def __init__(self, atoms: Sequence[int], rule: int) -> None:
        super().__init__("a ground cycle")
        self.atoms = atoms
        self.rule = rule


class _Links:
    """A directed graph over atoms, in CSR form."""

    def __init__(self, starts: Array, ends: Array, size: int, *, in_runs: bool = False) -> None:
        self.offsets = offsets_of(np.bincount(starts, minlength=size))
        self.ends = ends[np.argsort(starts, kind="stable") if in_runs else stable_order(starts)]

    def after(self, atoms: Array) -> Array:
        return self.ends[take_segments(self.offsets, atoms)[0]]


def _edges(program: Program, forest: Forest) -> tuple[Array, Array, Array]:
    """Parents and children, and which of these links read a loop's state and so wait for nothing."""
    parents, children, reads_state = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)], [np.zeros(0, bool)]
    group_of = {key: group for group in program.groups for key in group}
    for rule, groundings in zip(program.rules, forest.rules, strict=True):
        for slot, column in zip(rule.slots, groundings.columns, strict=True):
            if slot.key in program.predicates:
                present = column != ABSENT if slot.kind == "optional" else slice(None)
                parents.append(groundings.heads[present])
                children.append(column[present])
                is_state = slot.key in group_of[rule.head] and bool(program.predicates[slot.key].fixpoint)
                reads_state.append(np.full(len(parents[-1]), is_state))
    return np.concatenate(parents), np.concatenate(children), np.concatenate(reads_state)


def schedule(program: Program, forest: Forest, roots: Array) -> list[Block]:
    """Only what the roots need is scheduled: a search also proves atoms for rules that then fail."""
    size = forest.atom_count
    parents, children, reads_state = _edges(program, forest)
    down = _Links(parents, children, size, in_runs=True)
    live = np.zeros(size, bool)
    frontier = distinct(roots, size)
    while len(frontier):
        live[frontier] = True
        below = down.after(frontier)
        frontier = distinct(below[~live[below]], size)

    keys = [key for group in program.groups for key in group]
    predicate = np.full(size, -1)
    for number, key in enumerate(keys):
        for rule in program.predicates[key].rules:
            predicate[forest.rules[rule].heads] = number
    if (predicate[live] < 0).any():
        raise GroundingError(
            "an ordinary goal answered differently when it was asked again, so a proof broke"
        )

    needed = live[parents] & ~reads_state
    parents, children = parents[needed], children[needed]
    waiting = np.bincount(parents, minlength=size)
    blocks = list(_peel(program, keys, predicate, _Links(children, parents, size), waiting, live))
    if waiting.any():
        raise _cycle(program, forest, _Links(parents, children, size), waiting)
    return blocks


def _peel(
    program: Program, keys: list[str], predicate: Array, up: _Links, waiting: Array, live: Array
) -> Iterator[Block]:
    """Take ready atoms, going round a group's predicates in turn, which keeps a layer in one block."""
    ready: dict[str, list[Array]] = {key: [] for key in keys}

    def release(atoms: Array) -> None:
        for number, positions in groups_of(predicate[atoms]):
            ready[keys[number]].append(atoms[positions])

    release((live & (waiting == 0)).nonzero()[0])
    for group in program.groups:
        while any(ready[key] for key in group):
            for key in group:
                if ready[key]:
                    atoms = np.sort(np.concatenate(ready[key]))
                    ready[key] = []
                    yield Block(key, atoms)
                    above = up.after(atoms)
                    np.subtract.at(waiting, above, 1)
                    release(distinct(above[waiting[above] == 0], len(waiting)))


def _cycle(program: Program, forest: Forest, down: _Links, waiting: Array) -> GroundCycle:
    path: dict[int, int] = {}
    atom = int(waiting.nonzero()[0][0])
    while atom not in path:
        path[atom] = len(path)
        below = down.after(np.array([atom]))
        atom = int(below[waiting[below] > 0][0])
    cycle = [*list(path)[path[atom] :], atom]
    rule = next(
        number
        for number, groundings in enumerate(forest.rules)
        for slot, column in zip(program.rules[number].slots, groundings.columns, strict=True)
        if slot.key in program.predicates and (column[groundings.heads == cycle[0]] == cycle[1]).any()
    )
    return GroundCycle(cycle, rule)
