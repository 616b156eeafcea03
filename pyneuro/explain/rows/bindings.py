"""A prover of sets that keeps what a forest leaves out: the values of each grounding's variables."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from pyneuro.arrays import Array
from pyneuro.grounding.sets.atoms import Atoms
from pyneuro.grounding.sets.frame import ORIGIN, WORLD, Frame, Goals, slot_column
from pyneuro.grounding.sets.prover import SetProver
from pyneuro.grounding.sets.running import Runner
from pyneuro.ir.forest import ABSENT, Groundings
from pyneuro.ir.program import Slot
from pyneuro.ir.steps import Body, Mode, Scan, Step, variables_of
from pyneuro.ir.terms import Term, variables_in


class _KeepingRunner(Runner):
    def answers(
        self, body: Body, mode: Mode, given: Goals, filled: Sequence[int] = (), *, reads_slots: bool = False
    ) -> Iterator[tuple[Frame, Frame]]:
        every = [*_numbers(body.steps), *(each.number for each in variables_in(*body.head))]
        return super().answers(body, mode, given, [*filled, *every * reads_slots], reads_slots=reads_slots)


class _NumberedAtoms(Atoms):
    """Each grounding has one more column, with the number of its bindings."""

    numbers: list[Array]  # for each rule, in the forest's order

    def groundings(self) -> list[Groundings]:
        found, sizes = super().groundings(), [len(rule.slots) for rule in self._program.rules]
        self.numbers = [own.columns[-1] if len(own.heads) else own.heads for own in found]
        return [Groundings(own.heads, own.columns[:size]) for own, size in zip(found, sizes, strict=True)]


class BindingProver(SetProver):
    atoms: _NumberedAtoms

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.runner = _KeepingRunner(self, self.unifier)
        self.atoms = _NumberedAtoms(self.program, self._ground, self.terms.deepest // 2, self.data.fact_count)
        self._frames: list[list[Frame]] = [[] for _ in self.program.rules]

    def _slot_columns(
        self, slots: Sequence[Slot], terms: Sequence[Term], bindings: Frame
    ) -> tuple[Array, ...]:
        frames = self._frames[self._running[-1]]
        numbers = sum(map(len, frames)) + np.arange(len(bindings))
        frames.append(_variables_only(bindings))
        return (*super()._slot_columns(slots, terms, bindings), numbers)

    def bindings(self, rule: int, rows: Array) -> Frame:
        """Of some of a rule's groundings, once the forest is made."""
        self._frames[rule][:] = [_joined(self._frames[rule])]
        return self._frames[rule][0].take(self.atoms.numbers[rule][rows])

    def clause_bindings(self, clause: Body, atoms: Goals) -> tuple[Array, Frame]:
        """Which of a computed input's atoms the clause gives a value, and with what bindings."""
        answers = self.runner.answers(clause, (True,) * len(atoms.arguments), atoms, reads_slots=True)
        return _first_of_each([bindings for _, bindings in answers])


def solutions(prover: SetProver, steps: Sequence[Step], frame: Frame) -> Frame:
    """With all their variables, and the row of the frame that each extends."""
    return _joined(list(prover.runner.run(frame.numbered(), steps, [*frame.columns, *_numbers(steps)])))


def first_solutions(prover: SetProver, steps: Sequence[Step], frame: Frame) -> tuple[Array, Frame]:
    """The rows of the frame that have one, and those solutions."""
    return _first_of_each([solutions(prover, steps, frame)])


def scanned_rows(prover: SetProver, scan: Scan, frame: Frame) -> Array:
    """For each binding, a row of the input's facts that matches, or ABSENT."""
    rows, step = np.full(len(frame), ABSENT), Scan(scan.key, scan.arguments, 0)
    for piece in prover.runner.run(_variables_only(frame).numbered(), [step], [slot_column(0)]):
        rows[piece.columns[ORIGIN]] = piece.columns[slot_column(0)]
    return rows


def _numbers(steps: Iterable[Step]) -> list[int]:
    return [variable.number for step in steps for variable in variables_of(step)]


def _variables_only(frame: Frame) -> Frame:
    return frame.only([name for name in frame.columns if name >= WORLD])


def _joined(frames: Sequence[Frame]) -> Frame:
    if not frames:
        return Frame.joined([], [ORIGIN])
    return Frame.joined(
        frames, [name for name in frames[0].columns if all(name in f.columns for f in frames)]
    )


def _first_of_each(frames: Sequence[Frame]) -> tuple[Array, Frame]:
    found = _joined(frames)
    origins, first = np.unique(found.columns[ORIGIN], return_index=True)
    return origins, _variables_only(found).take(first)
