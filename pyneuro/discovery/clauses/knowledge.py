"""A task's examples and background, bound as a model binds its data. It works in one thread."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from pyneuro.arrays import Array, owners_of
from pyneuro.bridge import engine
from pyneuro.discovery.clauses.predicates import FAULTY, Defined, Positions, Predicate, Stored, Unusable
from pyneuro.discovery.clauses.symbols import Symbols
from pyneuro.discovery.clauses.task import Task
from pyneuro.discovery.programs import Key, call_text
from pyneuro.errors import DataError, GroundingError, ModelError
from pyneuro.grounding.binding import bind_data
from pyneuro.grounding.ground import ground
from pyneuro.grounding.sets.calls import Calls
from pyneuro.grounding.sets.frame import ORIGIN, WORLD, Frame, Goals
from pyneuro.grounding.sets.ground import with_prover
from pyneuro.grounding.sets.indexed import Indexed
from pyneuro.grounding.sets.prover import SetProver
from pyneuro.grounding.sets.unsuitable import Unsuitable
from pyneuro.ir.terms import Compound, Term, Variable, constant
from pyneuro.language.source import Source

_MOST_ANSWERS, _MOST_INFERENCES = 1000, 100_000  # of one call
_MOST_LISTED, _LISTING_INFERENCES = 1_000_000, 5_000_000
_FILE = "<background>"


@dataclass(frozen=True, slots=True, eq=False)
class Examples:
    columns: Sequence[Array]
    worlds: Array | None
    labels: Array  # booleans

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Array) -> "Examples":
        worlds = None if self.worlds is None else self.worlds[rows]
        return Examples([column[rows] for column in self.columns], worlds, self.labels[rows])


class Knowledge:
    def __init__(self, task: Task, offered: Sequence[Key]) -> None:
        """`offered` are the predicates that clauses may use."""
        self.task, self.symbols = task, Symbols()
        called = [key for key in offered if key in task.defined or key not in task.inputs]
        self._source = _loaded(task, called)
        self._bound = bind_data(self._source, task.data)
        self._indexed = Indexed.of(self._bound)
        self.worlds = len(self._bound.examples)
        self._reads = [str(key) for key in task.needs(called)[0]]
        self.examples = self._labelled()
        self.predicates: dict[Key, Predicate] = {}
        for key in offered:
            if key in called:
                in_worlds = any(self._has_worlds(each) for each in task.needs([key])[0])
                self.predicates[key] = Defined(key, partial(self._ask, key, in_worlds), in_worlds=in_worlds)
            elif str(key) in self._bound.facts:
                self.predicates[key] = self.stored(key)

    def _has_worlds(self, key: Key) -> bool:
        return str(key) in self._bound.facts and self._bound.facts[str(key)].has_worlds

    def stored(self, key: Key) -> Stored:
        facts = self._bound.facts[str(key)]
        columns = [self.symbols.of_column(column) for column in facts.columns]
        if not facts.has_worlds:
            return Stored(key, columns, len(facts), in_worlds=False)
        worlds, common = owners_of(facts.offsets) - 1, int(facts.offsets[1])
        rows = np.concatenate([np.tile(np.arange(common), self.worlds), np.arange(common, len(facts))])
        worlds = np.concatenate([np.arange(self.worlds).repeat(common), worlds[common:]])
        return Stored(key, [worlds, *(column[rows] for column in columns)], len(rows), in_worlds=True)

    def _labelled(self) -> Examples:
        target, constants = self.task.target, self._indexed.constants
        asked = Goals(self.worlds, np.arange(self.worlds), ()) if self.worlds else Goals(1, None, ())

        def job(prover: SetProver) -> Examples:
            found = prover.valued(str(target), (False,) * target.arity, asked)
            columns = [
                self.symbols.of_cells(constants.cells(found.atoms.columns[k])) for k in range(target.arity)
            ]
            return Examples(columns, found.atoms.columns[ORIGIN] if self.worlds else None, found.values > 0)

        try:
            examples = with_prover(self._source, self._bound, job, indexed=self._indexed, insist=True)
        except Unsuitable as cause:
            ground(self._source, self._bound, None, prover="goals")  # it has the better words
            raise DataError(f"the examples of {target} cannot be read, as {cause}") from None
        if not examples.labels.any():
            raise DataError(f"{target} has no positive examples: add some, each as 1 :: {target.pattern}")
        return examples

    @cached_property
    def _calls(self) -> Calls:
        engine.consult("discovery/trying")
        engine.call("pyneuro_threads:prepare_thread")
        calls = Calls(self._source.module, self._bound, self._indexed.constants, is_random=False)
        calls.answers(constant("true"), (), Frame(1000, {WORLD: np.zeros(1000, np.int64)}), self._reads)
        return calls

    def _ask(
        self,
        key: Key,
        in_worlds: bool,
        given: Positions,
        columns: Sequence[Array],
        count: int,
        limits: tuple[int, int] = (_MOST_ANSWERS, _MOST_INFERENCES),
    ) -> tuple[Array, list[Array]]:
        constants, cells = self._indexed.constants, self.symbols.cells
        frame = {WORLD: columns[0] if in_worlds else np.zeros(count, np.int64)} if self.worlds else {}
        for position, column in list(zip(given, columns, strict=True))[in_worlds:]:
            frame[position - in_worlds] = constants.of_cells([cells[each] for each in column.tolist()])
        variables, fault = list(map(Variable, range(key.arity))), Variable(key.arity)
        called = Compound(f"called {key.name}", (constant(0), *variables))
        in_module: Term = Compound(":", (constant(self._source.module), called))
        arguments = in_module, constant(limits[0]), constant(limits[1]), fault
        goal = Compound(":", (constant("pyneuro_trying"), Compound("tried", arguments)))
        others = [each for each in variables if each.number not in frame]
        try:
            matches, (faults, *found) = self._calls.answers(goal, [fault, *others], Frame(count, frame))
        except Unsuitable as cause:
            raise GroundingError(f"the background's {key} cannot be run, as {cause}") from None
        pieces = [(np.arange(count) if own is None else own, rows) for own, rows in matches.pieces()]
        owners, rows = map(np.concatenate, zip(*pieces, strict=True))
        sizes = np.where(np.bincount(owners, faults[rows], count) > 0, FAULTY, matches.sizes)
        rows = rows[faults[rows] == 0]
        return sizes, [self.symbols.of_cells(constants.cells(column[rows])) for column in found]

    def listed(self, predicate: Predicate) -> Stored | None:
        """All the answers of a defined predicate, if it can list them."""
        key, in_worlds = predicate.key, predicate.in_worlds
        worlds, count = ([np.arange(self.worlds)], self.worlds) if in_worlds else ([], 1)
        with suppress(Unusable):
            limits = _MOST_LISTED // count, _LISTING_INFERENCES // count + _MOST_INFERENCES
            sizes, columns = self._ask(key, in_worlds, (0,) * in_worlds, worlds, count, limits)
            if (sizes != FAULTY).all() and sizes.any():
                owners = [each.repeat(sizes) for each in worlds]
                return Stored(key, [*owners, *columns], int(sizes.sum()), in_worlds=in_worlds)
        return None


def _loaded(task: Task, called: Sequence[Key]) -> Source:
    clauses = task.needs(called)[1]
    lines = [":- style_check(-singleton).", *(clause.text for clause in clauses)]
    places = [_FILE, *(clause.where for clause in clauses for _ in clause.text.split("\n"))]
    lines += task.declarations(list(task.inputs))
    lines += [f":- output({task.target.indicator}, binary).", f"{task.target.call} <= 0."]
    lines += [
        f"{call_text(Key(f'called {k.name}', 0).quoted, range(k.arity), 0)} :- {k.call}." for k in called
    ]
    try:
        return Source(_FILE, "\n".join(lines))
    except ModelError as error:
        named = re.sub(
            rf"{_FILE}:(\d+)", lambda found: [*places, _FILE][min(int(found[1]) - 1, len(places))], str(error)
        )
        raise DataError(named) from None
