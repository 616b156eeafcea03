"""The state of one grounding: its searches, atoms, weights and numbers, and the limits on them."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from pyneuro.arrays import Array, Growing
from pyneuro.data.binding.bound import BoundData
from pyneuro.grounding.sets.atoms import Atoms, Piece
from pyneuro.grounding.sets.calls import Calls
from pyneuro.grounding.sets.facts import Matches, Table
from pyneuro.grounding.sets.frame import ORIGIN, Frame, Goals, slot_column
from pyneuro.grounding.sets.index import MISSING, Numbering
from pyneuro.grounding.sets.indexed import Indexed
from pyneuro.grounding.sets.lookups import Found
from pyneuro.grounding.sets.path_goals import path_answers
from pyneuro.grounding.sets.running import Runner
from pyneuro.grounding.sets.search import Search
from pyneuro.grounding.sets.unifying import Unifier
from pyneuro.grounding.sets.unsuitable import Unsuitable
from pyneuro.grounding.sets.values import Valued, atom_term, stored_body, valued_atoms
from pyneuro.grounding.watching import too_many_groundings
from pyneuro.ir.forest import ABSENT
from pyneuro.ir.program import Member, Slot
from pyneuro.ir.steps import Call, Mode
from pyneuro.ir.terms import Compound, Term, Variable, variables_in
from pyneuro.language.source import Source

_LARGEST_JOIN = 50  # times the limit on groundings, for a join whose rows may yet be filtered


class Cancelled(Exception):
    """The caller has stopped waiting."""


@dataclass(frozen=True, slots=True)
class Terms:
    """What Prolog says of a model before a grounding."""

    most_groundings: int
    deepest: int
    splits: str  # the name of the predicate that gives the parts, or empty
    is_random: bool  # whether a goal may draw random numbers


class ComputedValues:
    """The atoms of a computed input that were asked for, each with its row in `values` or ABSENT."""

    def __init__(self) -> None:
        self.numbering, self.rows = Numbering(), Growing(np.int64)
        self.values: list[Array] = []


class SetProver:
    def __init__(self, source: Source, data: BoundData, indexed: Indexed, terms: Terms) -> None:
        self.program, self.data, self.bodies = source.program, data, source.bodies
        self.source, self.terms, self._constants = source, terms, indexed.constants
        self._stored = {key: indexed.tables(facts) for key, facts in data.facts.items()}
        self.calls = Calls(source.module, data, indexed.constants, is_random=terms.is_random)
        self.unifier = Unifier(indexed.constants, self.calls)
        self.runner = Runner(self, self.unifier)
        self.atoms = Atoms(self.program, self._ground, terms.deepest // 2, data.fact_count)
        self._search = Search(self._derive, self._tabled)
        self._written: dict[str, list[Table]] = {}
        self.computed = {key: ComputedValues() for key, each in self.program.inputs.items() if each.computed}
        self.members: dict[Member, int] = {}
        self.numbers = Growing(np.float64)
        self.groundings = [0] * len(self.program.rules)
        self.seconds = [0.0] * len(self.program.rules)
        self.calling: set[int] = set()  # the rules that have left a goal to Prolog
        self.is_cancelled = False
        self._running: list[int] = []  # rules, the innermost last
        self._clock = time.perf_counter()

    def tables(self, key: str) -> Sequence[Table]:
        if key in self.program.inputs or key in self.program.outputs:
            return self._stored.get(key, ())
        if key not in self._written:
            rows = self.bodies.facts(key)
            columns = [self.unifier.ground_codes(column) for column in zip(*rows, strict=True)]
            self._written[key] = [Table(len(rows), None, columns)] if rows else []
        return self._written[key]

    def search(self, key: str, mode: Mode, given: Goals) -> tuple[Matches, Sequence[Array]]:
        return self._search.answers(key, mode, given)

    def _derive(self, key: str, mode: Mode, given: Goals) -> Iterator[Frame]:
        if key in self.program.inputs:
            for body in (stored_body(key, len(mode)), *self.bodies.clauses(key, mode)):
                yield from (frame for frame, _ in self.runner.answers(body, mode, given))
            return
        for rule, body in zip(self.program.predicates[key].rules, self.bodies.rules(key, mode), strict=True):
            with self._charged_to(rule):
                frames: list[Frame] = []
                for frame, _ in self.runner.answers(body, mode, given):
                    frames.append(frame.distinct()[0])
                    self.check_join(sum(map(len, frames)), is_final=True)
            yield from frames

    def _tabled(self, key: str, mode: Mode, given: Goals) -> Iterator[Frame]:
        """The same answers, from Prolog's tables."""
        self.calling.update(self.program.predicates[key].rules if key in self.program.predicates else ())
        bound = iter(given.arguments)
        frame = Frame(
            len(given), given.frame().columns | {k: next(bound) for k, own in enumerate(mode) if own}
        )
        others = [Variable(k) for k, is_given in enumerate(mode) if not is_given]
        goal = Call("opaque", atom_term(key), tuple(others), (), "", "")
        return self.runner.run(frame, [goal], [variable.number for variable in others])

    def cells(self, key: str, atoms: Goals) -> Array:
        if key in self.program.predicates:
            return self.atoms.prove(key, atoms)
        if key in self.computed:
            return self._computed_rows(key, atoms)
        rows, mode = np.full(len(atoms), ABSENT), (True,) * len(atoms.arguments)
        for frame, _ in self.runner.answers(stored_body(key, len(mode)), mode, atoms, [slot_column(0)]):
            rows[frame.columns[ORIGIN]] = frame.columns[slot_column(0)]
        return rows

    def valued(self, key: str, mode: Mode, given: Goals) -> Valued:
        """The atoms of a computed input, or the labelled ones of an output."""
        stored = self.data.facts.get(key)
        meaning = self.program.outputs.get(key) or self.program.inputs[key].shape or ()
        return valued_atoms(self.runner, key, mode, given, self.bodies.clauses(key, mode), stored, meaning)

    def _computed_rows(self, key: str, asked: Goals) -> Array:
        known, (goals, kinds) = self.computed[key], asked.distinct()
        numbers = known.numbering.find(goals.columns, len(goals))
        if len(new := (numbers == MISSING).nonzero()[0]):
            wanted = goals.take(new)
            found, rows = self.valued(key, (True,) * len(goals.arguments), wanted), np.full(len(new), ABSENT)
            rows[found.atoms.columns[ORIGIN]] = sum(map(len, known.values)) + np.arange(len(found.atoms))
            known.values += [found.values] if len(found.atoms) else []
            numbers[new] = known.numbering.add(wanted.columns, len(new))
            known.rows.extend(rows)
        return known.rows.array[numbers][kinds]

    def _ground(self, key: str, heads: Goals) -> Iterator[Piece]:
        mode = (True,) * len(heads.arguments)
        for rule, body in zip(self.program.predicates[key].rules, self.bodies.rules(key, mode), strict=True):
            slots, pieces = self.program.rules[rule].slots, []
            filled = [slot_column(k) for k, slot in enumerate(slots) if slot.kind == "atom"]
            with self._charged_to(rule):
                for frame, bindings in self.runner.answers(body, mode, heads, filled, reads_slots=True):
                    self.groundings[rule] += len(frame)
                    self.check_join(0, is_final=True)
                    columns = self._slot_columns(slots, body.slots, bindings)
                    pieces.append(Piece(rule, frame.columns[ORIGIN], columns))
            yield from pieces

    def _slot_columns(
        self, slots: Sequence[Slot], terms: Sequence[Term], bindings: Frame
    ) -> tuple[Array, ...]:
        distinct: dict[frozenset[int], tuple[Frame, Array]] = {}  # a layer's weights have the same variables
        columns = []
        for position, (slot, term) in enumerate(zip(slots, terms, strict=True)):
            if slot.kind == "atom":
                columns.append(bindings.columns[slot_column(position)])
            elif slot.kind == "optional":
                arguments = term.arguments if isinstance(term, Compound) else ()
                columns.append(self.cells(slot.key, self.unifier.goals(arguments, bindings)))
            else:
                variables = frozenset(variable.number for variable in variables_in(term))
                if variables not in distinct:
                    distinct[variables] = bindings.only(variables).distinct()
                rows, kinds = distinct[variables]
                columns.append((self._members if slot.kind == "weight" else self._numbers)(term, rows)[kinds])
        return tuple(columns)

    def _members(self, name: Term, rows: Frame) -> Array:
        found = (self.members.setdefault(each, len(self.members)) for each in self.calls.members(name, rows))
        return np.fromiter(found, np.int64, len(rows))

    def _numbers(self, term: Term, rows: Frame) -> Array:
        numbers = self._constants.numbers(self.unifier.codes(term, rows))
        if not np.isfinite(numbers).all():
            raise Unsuitable("a variable that stands for a value is no ordinary number")
        self.numbers.extend(numbers)
        return len(self.numbers.array) - len(numbers) + np.arange(len(numbers))

    def path_answers(self, goal: Term, frame: Frame) -> tuple[Matches, Found] | None:
        return path_answers(self.source, self.data, self.runner, goal, frame, self.check_cancelled)

    def check_cancelled(self) -> None:
        if self.is_cancelled:
            raise Cancelled

    def note_call(self) -> None:
        self.calling.update(self._running[-1:])

    def check_join(self, size: int, *, is_final: bool) -> None:
        """A join that `is_final` is kept whole."""
        most, so_far = self.terms.most_groundings, sum(self.groundings)
        if size + so_far <= (most if is_final else most * _LARGEST_JOIN):
            return
        if not self._running:
            raise Unsuitable("there are too many queries")
        counts = [
            count + size * (number == self._running[-1]) for number, count in enumerate(self.groundings)
        ]
        raise too_many_groundings(self.program, counts, most, size)

    @contextmanager
    def _charged_to(self, rule: int) -> Iterator[None]:
        self._charge()
        self._running.append(rule)
        try:
            yield
        finally:
            self._charge()
            self._running.pop()

    def _charge(self) -> None:
        before, self._clock = self._clock, time.perf_counter()
        if self._running:
            self.seconds[self._running[-1]] += self._clock - before
