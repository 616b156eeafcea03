"""The atoms of neural predicates, and their groundings.

A backward pass finds the atoms that are wanted. Inside a recursion it assumes that each will have a proof. A
forward pass then keeps what holds. For `h(K, A) <= h(J, B), layer(K, J), edge(A, B)` and all the h(2, A), one
round finds the groundings of those, and wants their h(1, B); the next round takes all of these at once.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from pyneuro.arrays import Array, Growing, stable_order
from pyneuro.cores import gathered
from pyneuro.grounding.sets.frame import Goals
from pyneuro.grounding.sets.index import MISSING, Numbering
from pyneuro.grounding.sets.unsuitable import Unsuitable
from pyneuro.ir.forest import ABSENT, Groundings
from pyneuro.ir.program import Program

# A round costs about as much as Prolog needs for this many atoms or facts.
_ATOMS_A_ROUND = 64
_FREE_ROUNDS = 100
_MOST_SWEEPS = 300  # over all the groundings of a recursion, in the forward pass


@dataclass(frozen=True, slots=True, eq=False)
class Piece:
    """Some groundings of one rule."""

    rule: int
    heads: Array
    columns: tuple[Array, ...]  # one for each slot

    def take(self, rows: Array) -> "Piece":
        return Piece(self.rule, self.heads[rows], tuple(column[rows] for column in self.columns))


Ground = Callable[[str, Goals], Iterator[Piece]]  # its heads are positions among the goals


class Atoms:
    def __init__(self, program: Program, ground: Ground, most_rounds: int, facts: int) -> None:
        self._program, self._ground, self._most_rounds = program, ground, most_rounds
        self._free_rounds = _FREE_ROUNDS + facts // _ATOMS_A_ROUND
        self._group_of = {key: group for group in program.groups for key in group}
        self._numberings = {key: Numbering() for key in program.predicates}
        self._atoms = {key: Growing(np.int64) for key in program.predicates}  # by number in its numbering
        self._holds = Growing(np.bool_)
        self._wanted: dict[str, list[tuple[Goals, Array]]] = {key: [] for key in program.predicates}
        self._open: set[tuple[str, ...]] = set()
        self._pieces: list[list[Piece]] = [[] for _ in program.rules]

    @property
    def count(self) -> int:
        return len(self._holds.array)

    def prove(self, key: str, asked: Goals) -> Array:
        """Each goal's atom, or ABSENT if it is known to have no proof."""
        goals, kinds = asked.distinct()
        numbers = self._numberings[key].find(goals.columns, len(goals))
        if len(new := (numbers == MISSING).nonzero()[0]):
            wanted, atoms = (
                goals if len(new) == len(goals) else goals.take(new),
                self.count + np.arange(len(new)),
            )
            numbers[new] = self._numberings[key].add(wanted.columns, len(new))
            self._atoms[key].extend(atoms)
            self._holds.extend(np.zeros(len(new), bool))
            self._wanted[key].append((wanted, atoms))
        atoms, group = self._atoms[key].array[numbers], self._group_of[key]
        if group in self._open:
            return gathered(atoms, kinds)
        if len(new):
            self._open.add(group)
            self._keep_what_holds(group, self._backward(group))
            self._open.remove(group)
        return gathered(np.where(self._holds.array[atoms], atoms, ABSENT), kinds)

    def _backward(self, group: tuple[str, ...]) -> list[Piece]:
        pieces: list[Piece] = []
        rounds = count = 0
        while key := next((key for key in group if self._wanted[key]), None):
            batches, self._wanted[key] = self._wanted[key], []
            goals, atoms = (
                Goals.joined([goals for goals, _ in batches]),
                np.concatenate([a for _, a in batches]),
            )
            pieces += (Piece(p.rule, gathered(atoms, p.heads), p.columns) for p in self._ground(key, goals))
            rounds, count = rounds + 1, count + len(atoms)
            if rounds > min(self._free_rounds + count // _ATOMS_A_ROUND, self._most_rounds):
                raise Unsuitable(f"the recursion of {key} is long and thin")
            group = (*group[group.index(key) + 1 :], *group[: group.index(key) + 1])  # each has its turn
        return pieces

    def _inner_slots(self, group: tuple[str, ...], rule: int, kind: str) -> list[int]:
        slots = self._program.rules[rule].slots
        return [k for k, slot in enumerate(slots) if slot.kind == kind and slot.key in group]

    def _keep_what_holds(self, group: tuple[str, ...], pieces: list[Piece]) -> None:
        self._forward(group, pieces)
        holds = self._holds.array
        for piece in pieces:
            for slot in self._inner_slots(group, piece.rule, "atom"):
                if not (proved := holds[piece.columns[slot]]).all():
                    piece = piece.take(proved.nonzero()[0])
            for slot in self._inner_slots(group, piece.rule, "optional"):
                piece.columns[slot][~holds[piece.columns[slot]]] = ABSENT
            self._pieces[piece.rule].append(piece)

    def _forward(self, group: tuple[str, ...], pieces: list[Piece]) -> None:
        """An atom holds once all the atoms of one of its groundings do. The deepest pieces go first."""
        holds = self._holds.array
        waiting = [
            Piece(p.rule, p.heads, tuple(p.columns[k] for k in self._inner_slots(group, p.rule, "atom")))
            for p in reversed(pieces)
        ]
        budget = _MOST_SWEEPS * sum(len(piece.heads) + _ATOMS_A_ROUND for piece in waiting)
        while waiting:
            rest, has_grown = [], False
            for piece in waiting:
                budget -= len(piece.heads) + _ATOMS_A_ROUND
                if not piece.columns:
                    holds[piece.heads] = has_grown = True
                    continue
                ready = np.logical_and.reduce([~holds[piece.heads], *(holds[each] for each in piece.columns)])
                holds[piece.heads[ready]] = True
                has_grown |= bool(ready.any())
                if len(undecided := (~holds[piece.heads]).nonzero()[0]):
                    rest.append(piece.take(undecided))
            waiting = rest if has_grown else []
            if budget < 0:
                raise Unsuitable(f"the recursion of {group[0]} is deep")

    def groundings(self) -> list[Groundings]:
        """For each rule. It hands its pieces over, so it is called once."""
        found = []
        for rule, pieces in zip(self._program.rules, self._pieces, strict=True):
            arrays = [[piece.heads, *piece.columns] for piece in pieces] or [
                [np.zeros(0, np.int64)] * (1 + len(rule.slots))
            ]
            pieces.clear()
            heads, *columns = (
                arrays[0] if len(arrays) == 1 else map(np.concatenate, zip(*arrays, strict=True))
            )
            del arrays
            if (heads[1:] < heads[:-1]).any():
                order = stable_order(heads)
                heads, columns = heads[order], [column[order] for column in columns]
            found.append(Groundings(heads, tuple(columns)))
        return found
