"""Run a body's steps on a frame of bindings."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from pyneuro.arrays import Array, offsets_of, stable_order
from pyneuro.cores import gathered
from pyneuro.grounding.constants import are_small
from pyneuro.grounding.sets.arithmetic import NotVectorised, evaluated_codes, test
from pyneuro.grounding.sets.facts import Matches, Table
from pyneuro.grounding.sets.frame import ORIGIN, SPARE, WORLD, Frame, Goals, slot_column
from pyneuro.grounding.sets.lookups import FEW_MATCHES, Found, Lookup, answers_in_range, shared_join
from pyneuro.grounding.sets.ranges import Ranges
from pyneuro.grounding.sets.tallies import Tallies
from pyneuro.grounding.sets.top import TopSearch
from pyneuro.grounding.sets.unifying import Unifier
from pyneuro.grounding.sets.unsuitable import Unsuitable
from pyneuro.ir.steps import (
    Ask,
    Body,
    Call,
    Compute,
    Either,
    Filter,
    Match,
    Mode,
    Negate,
    Scan,
    Step,
    Stuck,
    Tally,
    Top,
    variables_of,
)
from pyneuro.ir.terms import Compound, Term, Variable, variables_in

_SMALL_PRODUCT = 32  # rows of a frame for which a step that ignores them is not worth running apart


class Solver(Protocol):
    """What the steps need of the prover."""

    def tables(self, key: str) -> Sequence[Table]: ...

    def search(self, key: str, mode: Mode, given: Goals) -> tuple[Matches, Sequence[Array]]:
        """For each goal, the values of the other arguments of the atoms that hold."""

    def cells(self, key: str, atoms: Goals) -> Array:
        """What a slot holds for each atom, or ABSENT."""

    def path_answers(self, goal: Term, frame: Frame) -> tuple[Matches, Found] | None: ...

    def check_cancelled(self) -> None: ...

    def note_call(self) -> None: ...

    def check_join(self, size: int, *, is_final: bool) -> None: ...


@dataclass(frozen=True, slots=True)
class _Place:
    """A step's place in its body."""

    later: Sequence[Step]
    kept: frozenset[int]  # the columns that those, or the caller, need
    is_counted: bool  # whether each row that the body gives is a grounding


class Runner:
    def __init__(self, solver: Solver, unifier: Unifier) -> None:
        self._solver, self.unifier = solver, unifier
        self._constants, self._calls = unifier.constants, unifier.calls
        self._tallies = Tallies(self.run, self._constants, partial(solver.check_join, is_final=False))

    def answers(
        self, body: Body, mode: Mode, given: Goals, filled: Sequence[int] = (), *, reads_slots: bool = False
    ) -> Iterator[tuple[Frame, Frame]]:
        """Pieces of a body's answers, each with the bindings behind it.

        An answer has ORIGIN, the open arguments under their positions, and the slots' columns in `filled`.
        With `reads_slots`, the bindings have the variables of the body's slots.
        """
        known = [term for term, is_given in zip(body.head, mode, strict=True) if is_given]
        others = {position: term for position, term in enumerate(body.head) if not mode[position]}
        start = self.unifier.match(given.frame(), list(zip(known, given.arguments, strict=True)))
        read = variables_in(*others.values(), *(body.slots if reads_slots else ()))
        wanted = [*filled, *(variable.number for variable in read)]
        for bindings in self.run(start, body.steps, wanted, is_counted=reads_slots):
            arguments = {position: self.unifier.codes(term, bindings) for position, term in others.items()}
            yield Frame(len(bindings), bindings.only([ORIGIN, *filled]).columns | arguments), bindings

    def run(
        self,
        frame: Frame,
        steps: Sequence[Step],
        wanted: Collection[int],
        *,
        is_counted: bool = False,
        beyond: Sequence[Step] = (),
    ) -> Iterator[Frame]:
        """The rows that pass all the steps, in pieces. A step fills its slot only if that is `wanted`.

        The caller will run the steps `beyond`, so rows that cannot pass those may be left out.
        """
        kept = [frozenset([WORLD, ORIGIN, *wanted])]
        for step in reversed(steps[1:]):
            kept.append(kept[-1] | _numbers(step))
        places = [_Place([*steps[k + 1 :], *beyond], own, is_counted) for k, own in enumerate(reversed(kept))]
        pending: list[Iterator[Frame]] = [iter([frame])]  # what each step has still to give to the next
        while pending:
            if (piece := next(pending[-1], None)) is None:
                pending.pop()
            elif len(piece) and len(pending) > len(steps):
                yield piece
            elif len(piece):
                step, place = steps[len(pending) - 1], places[len(pending) - 1]
                found = self._run_apart(step, piece, place) or self._run_shared(step, piece, place)
                pending.append(iter(found or self._step(step, piece, place)))

    def _step(self, step: Step, frame: Frame, place: _Place) -> Iterable[Frame]:
        match step:
            case Scan(key, arguments, slot):
                return self._scan(self._solver.tables(key), arguments, slot, frame, place)
            case Ask():
                return self._ask(step, frame, place)
            case Filter(name, arguments):
                try:
                    return [frame.only(place.kept).where(test(name, arguments, frame, self.unifier))]
                except NotVectorised:
                    return self._call(Compound(name, arguments), (), (), frame, place)
            case Compute(result, expression):
                try:
                    codes = evaluated_codes(expression, frame, self._constants)
                except NotVectorised:
                    goal = Compound("is", (result, expression))
                    return self._call(goal, frame.free(result), (), frame, place)
                return [self.unifier.match(frame, [(result, codes)])]
            case Match(pattern, known):
                return [self.unifier.match(frame, [(pattern, self.unifier.codes(known, frame))])]
            case Negate(steps):
                inputs, kinds = self._inputs(step, frame)
                has_proof = np.zeros(len(inputs), bool)
                for piece in self.run(inputs.numbered(), steps, ()):
                    has_proof[piece.columns[ORIGIN]] = True
                return [frame.only(place.kept).where(~has_proof[kinds])]
            case Either():
                return self._either(step, frame, place)
            case Top():
                inputs, kinds = self._inputs(step, frame)
                answers = TopSearch(step, inputs, self, self._solver.tables).answers()
                return self._answered(answers, step.call.binds, len(inputs), kinds, frame, place)
            case Tally():
                return self._tally(step, frame, place)
            case Call("library", Compound("between", (low, high, number))) if (
                tests := self._instead_of_between(low, high, number, frame, place)
            ):
                return self.run(frame, tests, place.kept)
            case Call("path_rules", goal) if answered := self._solver.path_answers(goal, frame):
                return self._extended(frame, *answered, place)
            case Call(_, goal, binds, reads):
                return self._call(goal, binds, reads, frame, place)
            case Stuck(cause, where):
                raise Unsuitable(f"{where}: {cause}")

    def _scan(
        self,
        tables: Sequence[Table],
        arguments: Sequence[Term],
        slot: int | None,
        frame: Frame,
        place: _Place,
    ) -> Iterator[Frame]:
        lookup = own = Lookup.of(tables, arguments, frame, self.unifier)
        narrowed = lookup.matches
        if place.later and lookup.is_wide:
            limits = Ranges(place.later, frame, self._constants)
            if first := lookup.step_to_run_first(
                place.later, limits, frame, self._solver.tables, self.unifier
            ):
                for piece in self.run(frame, [first], {*frame.columns, *_numbers(first)}):
                    yield from self._scan(tables, arguments, slot, piece, place)
                return
            lookup = lookup.joined(
                place.later,
                lambda each: bool(limits.interval(each)),
                frame,
                self._solver.tables,
                self.unifier,
            )
            narrowed = lookup.in_range(limits, self.unifier)
        for table, matches in zip(lookup.tables, narrowed, strict=True):
            found = lookup.found(table)
            if lookup is own:
                if slot is not None and table.value_rows is not None:
                    found.append((Variable(slot_column(slot)), table.value_rows))
                yield from self._extended(frame, matches, found, place, table)
                continue
            kept = place.kept | {variable.number for variable in variables_in(*arguments)}
            for piece in self.extended(frame, matches, found, kept):  # a joined table has no slots
                yield from [piece] if slot is None else self._scan(tables, arguments, slot, piece, place)

    def _instead_of_between(
        self, low: Term, high: Term, number: Term, frame: Frame, place: _Place
    ) -> list[Step]:
        """Comparisons, if the number is bound, or if it has a wide range and the next scan can bind it."""
        terms = [low, high] if frame.free(number) else [low, high, number]
        columns = [self.unifier.codes(term, frame) for term in terms]
        if not all(map(are_small, columns)):
            return []
        tests: list[Step] = [Filter("=<", (low, number)), Filter("=<", (number, high))]
        if not frame.free(number):
            return tests
        scan = next((step for step in place.later if not isinstance(step, Filter | Compute)), None)
        is_wide = (columns[1] - columns[0]).mean() > FEW_MATCHES
        if not (
            is_wide and isinstance(number, Variable) and isinstance(scan, Scan) and number in scan.arguments
        ):
            return []
        return [replace(scan, slot=None), Filter("integer", (number,)), *tests]

    def _ask(self, step: Ask, frame: Frame, place: _Place) -> Iterator[Frame]:
        mode = tuple(not frame.free(argument) for argument in step.arguments)
        is_read = step.slot is not None and slot_column(step.slot) in place.kept
        pieces: Iterable[Frame] = [frame]
        if not (is_read and all(mode)):
            given = self.unifier.goals((a for k, a in enumerate(step.arguments) if mode[k]), frame)
            matches, columns = self._solver.search(step.key, mode, given)
            others = (argument for k, argument in enumerate(step.arguments) if not mode[k])
            own_place = replace(place, kept=place.kept | _numbers(step)) if is_read else place
            pieces = self._extended(frame, matches, list(zip(others, columns, strict=True)), own_place)
        for piece in pieces:
            if step.slot is None or not is_read:
                yield piece
            elif len(piece):
                cells = self._solver.cells(step.key, self.unifier.goals(step.arguments, piece))
                yield piece.only(place.kept).adding(slot_column(step.slot), cells).where(cells >= 0)

    def _call(
        self, goal: Term, binds: Sequence[Variable], reads: Sequence[str], frame: Frame, place: _Place
    ) -> Iterator[Frame]:
        self._solver.note_call()
        matches, columns = self._calls.answers(goal, binds, frame, reads)
        return self._extended(frame, matches, list(zip(binds, columns, strict=True)), place)

    def _tally(self, step: Tally, frame: Frame, place: _Place) -> Iterable[Frame]:
        inputs, kinds = self._inputs(step, frame)
        try:
            holds, results = self._tallies.answers(step, inputs)
        except NotVectorised:
            return self._step(step.call, frame, place)
        found = [(fold.result, column) for fold, column in zip(step.folds, results, strict=True)]
        return self._extended(frame, Matches(kinds, holds[kinds].astype(np.int64), None), found, place)

    def _inputs(self, step: Step, frame: Frame) -> tuple[Frame, Array]:
        """The bindings that a step's inner bodies start from, and each row's place among them."""
        return self._calls.bindings(frame.only({WORLD, *_numbers(step)}))

    def _either(self, step: Either, frame: Frame, place: _Place) -> Iterator[Frame]:
        inputs, kinds = self._inputs(step, frame)
        beyond: Sequence[Step] = ()
        if len(frame) <= FEW_MATCHES and place.later and not step.repeats and not self._calls.is_random:
            limits = Ranges(place.later, frame, self._constants)
            if any(map(limits.interval, step.binds)):  # a few rows gain more by ranges than by sharing
                inputs, kinds, beyond = frame, np.arange(len(frame)), place.later
        names = [ORIGIN, *(variable.number for variable in step.binds)]
        pieces = []
        for branch in step.branches:
            for piece in self.run(inputs.numbered(), branch.steps, names, beyond=beyond):
                pieces.append(piece.only(names) if step.repeats else _distinct_answers(piece.only(names)))
                self._solver.check_join(sum(map(len, pieces)), is_final=True)
        return self._answered(pieces, step.binds, len(inputs), kinds, frame, place, repeats=step.repeats)

    def _answered(
        self,
        pieces: Iterable[Frame],
        binds: Sequence[Variable],
        count: int,
        kinds: Array,
        frame: Frame,
        place: _Place,
        *,
        repeats: bool = False,
    ) -> Iterator[Frame]:
        """Each row with the answers for its kind, which is one of `count` inputs."""
        answers = Frame.joined(pieces, [ORIGIN, *(variable.number for variable in binds)])
        answers = answers if repeats else _distinct_answers(answers)
        if (np.diff(answers.columns[ORIGIN]) < 0).any():
            answers = answers.take(stable_order(answers.columns[ORIGIN]))
        sizes = np.bincount(answers.columns[ORIGIN], minlength=count)
        matches = Matches(offsets_of(sizes)[kinds], sizes[kinds], None)
        return self._extended(frame, matches, [(v, answers.columns[v.number]) for v in binds], place)

    def _run_apart(self, step: Step, frame: Frame, place: _Place) -> Iterable[Frame] | None:
        """A step that ignores the frame would pair each of its answers with every row.

        If arithmetic then ties the two, as in `a(X), Y is 2 * X` with Y bound, the step and that result are
        computed once, as a table that the frame is joined with.
        """
        tie = place.later[0] if place.later else None
        if len(frame) <= _SMALL_PRODUCT or not isinstance(step, Scan | Ask | Either | Call):
            return None
        if not isinstance(tie, Compute | Filter) or _numbers(step) & frame.columns.keys():
            return None
        own = step.binds if isinstance(step, Either | Call) else dict.fromkeys(variables_of(step))
        arguments: list[Term] = [*own]
        names = [variable.number for variable in own]
        steps: list[Step] = [step]
        if (
            isinstance(tie, Compute)
            and not frame.free(tie.result)
            and set(variables_in(tie.expression)) <= set(own)
        ):
            steps.append(Compute(Variable(SPARE), tie.expression))
            names, arguments = [*names, SPARE], [*arguments, tie.result]
        slot = step.slot if isinstance(step, Scan | Ask) else None
        slots = [] if slot is None or slot_column(slot) not in place.kept else [slot_column(slot)]
        worlds = frame.only([WORLD]).distinct()[0]
        every = [*worlds.columns, *names, *slots]
        found = Frame.joined(self.run(worlds.numbered(), steps, every), every)
        table = Table(
            len(found),
            found.columns.get(WORLD),
            [found.columns[name] for name in names],
            value_rows=found.columns[slots[0]] if slots else None,
        )
        return self._scan([table] if len(found) else [], arguments, slot, frame, place)

    def _run_shared(self, step: Step, frame: Frame, place: _Place) -> Iterable[Frame] | None:
        """A step that starts a join which many rows share only checks what that join has in range."""
        if (join := shared_join(step, place.later, frame, self.unifier)) is None:
            return None
        pieces = self._either(join, frame, replace(place, kept=place.kept | _numbers(step)))
        return (found for piece in pieces if len(piece) for found in self._step(step, piece, place))

    def extended(
        self, frame: Frame, matches: Matches, found: Found, kept: frozenset[int], table: Table | None = None
    ) -> Iterator[Frame]:
        """Each row once for each of its matches, with the patterns in `found` matched to their columns."""
        return self._extended(frame, matches, found, _Place((), kept, is_counted=False), table)

    def _extended(
        self, frame: Frame, matches: Matches, found: Found, place: _Place, table: Table | None = None
    ) -> Iterator[Frame]:
        if table is None and place.later:
            limits = Ranges(place.later, frame, self._constants)
            matches, found = answers_in_range(matches, found, limits, self.unifier)
        variables = [variable.number for pattern, _ in found for variable in variables_in(pattern)]
        always_match = all(isinstance(each, Variable) for each, _ in found) and len(set(variables)) == len(
            found
        )
        if always_match:
            found = [pair for pair, name in zip(found, variables, strict=True) if name in place.kept]
        frame = frame.only(place.kept.union(variables))
        self._solver.check_join(matches.total, is_final=always_match and place.is_counted and not place.later)
        for own, rows in matches.pieces() if table is None else table.shown(matches.pieces()):
            self._solver.check_cancelled()
            piece = frame if own is None else frame.take(own)
            yield self.unifier.match(piece, [(pattern, gathered(column, rows)) for pattern, column in found])


def _distinct_answers(answers: Frame) -> Frame:
    """Most helpers have one answer for each input, and then the other columns need no sorting."""
    is_function = np.bincount(answers.columns[ORIGIN]).max(initial=0) <= 1
    return answers if is_function else answers.distinct()[0]


def _numbers(step: Step) -> frozenset[int]:
    return frozenset(variable.number for variable in variables_of(step))
