"""Put a forest's atoms into blocks: one for each predicate and depth, each after the atoms that it reads.

If y reads h(2, a), which reads h(1, a) and h(1, b), the blocks are [h(1, a), h(1, b)], [h(2, a)] and [y].

A descent from the roots finds the atoms that are needed. Inside a recursion the predicates then take turns.
An atom is computed in its predicate's first turn after all that it reads, which keeps a layer in one block.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pyneuro.arrays import (
    Array,
    distinct,
    groups_of,
    offsets_of,
    ranges,
    stable_order,
    starts_of_runs,
    take_rising,
    take_segments,
)
from pyneuro.errors import GroundingError
from pyneuro.ir.forest import ABSENT, Forest
from pyneuro.ir.program import Program

Group = tuple[str, ...]  # predicates that depend on each other

_NONE = np.zeros(0, np.int64)
_UNPLACED = np.iinfo(np.int32).max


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


@dataclass(frozen=True, slots=True, eq=False)
class _Visit:
    """Atoms of one predicate that the descent met together."""

    turn: int  # the predicate's position in its group
    atoms: Array  # sorted
    waits: list[tuple[Array, Array]]  # some of these atoms, and for each an atom of the group that it reads


class _Links:
    """A directed graph over atoms, in CSR form."""

    def __init__(self, starts: Array, ends: Array, size: int) -> None:
        self.offsets = offsets_of(np.bincount(starts, minlength=size))
        self.ends = ends[stable_order(starts)]

    def after(self, atoms: Array) -> Array:
        return self.ends[take_segments(self.offsets, atoms)[0]]


def schedule(program: Program, forest: Forest, roots: Array) -> list[Block]:
    """Only what the roots need is scheduled: a search also proves atoms for rules that then fail."""
    needed = np.zeros(forest.atom_count + 1, bool)
    needed[roots] = needed[ABSENT] = True
    visits = {group: list(_descend(program, forest, group, needed)) for group in reversed(program.groups)}
    if sum(len(visit.atoms) for own in visits.values() for visit in own) < np.count_nonzero(needed) - 1:
        raise _broken_proof()
    blocks = []
    for group in program.groups:
        own = visits.pop(group)
        blocks += _in_layers(group, own, forest.atom_count) or _peel(program, forest, group, own)
    return blocks


def _broken_proof() -> GroundingError:
    return GroundingError("an ordinary goal answered differently when it was asked again, so a proof broke")


def _descend(program: Program, forest: Forest, group: Group, needed: Array) -> Iterator[_Visit]:
    """Visit the group's needed atoms, and mark all that they read as needed too."""
    pending: dict[str, list[Array]] = {key: [] for key in group}
    for key in group:
        for number in program.predicates[key].rules:
            heads = forest.rules[number].heads
            heads = heads[starts_of_runs(heads)]
            if len(own := heads[needed[heads]]):
                pending[key].append(own)
    while any(pending.values()):
        for turn, key in reversed(list(enumerate(group))):
            if pending[key]:
                atoms, pending[key] = distinct(np.concatenate(pending[key]), forest.atom_count), []
                waits = []
                for read, parents, children in _reads(program, forest, key, atoms):
                    if read not in pending:
                        needed[children] = True
                        continue
                    if len(new := children[~needed[children]]):
                        needed[new] = True
                        pending[read].append(new)
                    if not program.predicates[read].fixpoint:  # a loop's state is there from the start
                        waits.append((parents, children))
                yield _Visit(turn, atoms, waits)


def _reads(program: Program, forest: Forest, key: str, atoms: Array) -> Iterator[tuple[str, Array, Array]]:
    """For each neural atom in the predicate's rules: its key, and its groundings' heads and cells."""
    counts = np.zeros(len(atoms), np.int64)
    for number in program.predicates[key].rules:
        groundings = forest.rules[number]
        if len(groundings.within(atoms)) == 0:
            continue
        starts, sizes = groundings.spans(atoms)
        counts += sizes
        rows = None
        for slot, column in zip(program.rules[number].slots, groundings.columns, strict=True):
            if slot.key in program.predicates:
                rows = ranges(starts, sizes)[0] if rows is None else rows
                yield slot.key, take_rising(groundings.heads, rows), take_rising(column, rows)
    if not counts.all():
        raise _broken_proof()


def _in_layers(group: Group, visits: list[_Visit], size: int) -> list[Block]:
    """The blocks, found without sorting links, if each visit reads only later visits. Otherwise none."""
    if len(visits) <= 1 and not any(visit.waits for visit in visits):
        return [Block(group[visit.turn], visit.atoms) for visit in visits]
    earliest = np.zeros(size, np.int32)  # the first turn in which all that an atom reads is there
    ready_from = np.full(size + 1, _UNPLACED, np.int32)
    ready_from[ABSENT] = 0
    by_turn: dict[int, list[Array]] = {}
    for visit in reversed(visits):
        for parents, children in visit.waits:
            np.maximum.at(earliest, parents, ready_from[children])
        for start, positions in groups_of(earliest[visit.atoms]):
            if start == _UNPLACED:
                return []
            turn = start + (visit.turn - start) % len(group)
            atoms = take_rising(visit.atoms, positions)
            ready_from[atoms] = turn + 1
            by_turn.setdefault(turn, []).append(atoms)
    return [Block(group[turn % len(group)], _merged(by_turn[turn])) for turn in sorted(by_turn)]


def _merged(pieces: list[Array]) -> Array:
    """Sorted arrays as one."""
    return pieces[0] if len(pieces) == 1 else np.sort(np.concatenate(pieces), kind="stable")


def _peel(program: Program, forest: Forest, group: Group, visits: list[_Visit]) -> list[Block]:
    """The blocks of any recursion: take the atoms that wait for nothing, and release those above them."""
    if not visits:
        return []
    size = forest.atom_count
    waits = [(_NONE, _NONE), *(each for visit in visits for each in visit.waits)]
    parents, children = map(np.concatenate, zip(*waits, strict=True))
    parents, children = parents[children != ABSENT], children[children != ABSENT]
    up, waiting = _Links(children, parents, size), np.bincount(parents, minlength=size)
    turns = np.zeros(size, np.int64)
    ready: list[list[Array]] = [[] for _ in group]
    for visit in visits:
        turns[visit.atoms] = visit.turn
        if len(atoms := visit.atoms[waiting[visit.atoms] == 0]):
            ready[visit.turn].append(atoms)
    blocks = []
    while any(ready):
        for turn, key in enumerate(group):
            if ready[turn]:
                blocks.append(Block(key, _merged(ready[turn])))
                ready[turn] = []
                above = up.after(blocks[-1].atoms)
                np.subtract.at(waiting, above, 1)
                released = distinct(above[waiting[above] == 0], size)
                for own, positions in groups_of(turns[released]):
                    ready[own].append(released[positions])
    if waiting.any():
        raise _cycle(program, forest, _Links(parents, children, size), waiting)
    return blocks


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
