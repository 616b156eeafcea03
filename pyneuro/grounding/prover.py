"""Drive prolog/pyneuro/grounding/prover.pl: put each world's facts in place, and take its proofs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pyneuro.arrays import Array
from pyneuro.bridge import engine
from pyneuro.circuits.formulas import Formulas
from pyneuro.cores import core_count
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.binding.slips import require_tables
from pyneuro.data.relation import COMMON
from pyneuro.errors import LimitError
from pyneuro.grounding.sets.fetching import MOST_GOALS_TO_FETCH_FOR, FactFetcher
from pyneuro.grounding.watching import too_many_groundings, watched
from pyneuro.grounding.work import Work
from pyneuro.ir.forest import ABSENT
from pyneuro.language.source import Source

_FACTS_A_THREAD = 5_000  # with fewer, a second thread costs more than it gains


class ProvedQuery(NamedTuple):
    goal: int  # which of the goals it answers; or minus the choice whose probabilities it gives
    key: str
    text: str
    atom: int  # or ABSENT
    sources: list[Any]  # of its label: each is a stored fact's row, or a computed [value, place]
    part: str | int | None  # what `splits` says of it
    reason: str  # why a labelled query has no proof


class ComputedAtom(NamedTuple):
    """An atom of an input that has Prolog clauses."""

    key: str
    atom: int
    text: str
    sources: list[Any]  # of its value, as for a label


@dataclass(slots=True)
class Proofs:
    """What one thread proved. Its atoms and symbols are numbered from zero."""

    rows: list[Array] = field(default_factory=list)
    queries: list[ProvedQuery] = field(default_factory=list)
    worlds: list[int] = field(default_factory=list)  # one for each query
    computed: list[ComputedAtom] = field(default_factory=list)
    notes: list[Any] = field(default_factory=list)  # what `after_world` said of each world
    symbols: list[Any] = field(default_factory=list)
    seconds: dict[int, float] = field(default_factory=dict)  # by rule
    formulas: Formulas = field(default_factory=Formulas)
    atom_count: int = 0
    groundings: int = 0


class GaveUp(Exception):
    """An impatient prover has met a search that takes more than a moment."""


class Prover:
    """Proves the same goals in every world, or in one. With no goals, it proves the labelled atoms.

    `opened` and `after_world` run in the proving thread, and so see its facts and atoms.
    """

    def __init__(
        self,
        source: Source,
        data: BoundData,
        goals: Sequence[str] | None,
        *,
        share: tuple[int, int] = (0, 1),
        world: int | None = None,
        opened: Callable[[], object] = lambda: None,
        after_world: Callable[[], Any] | None = None,
        impatient: bool = False,
    ) -> None:
        require_tables(source.program, data.missing, labelled=goals is None)
        self.source, self.data = source, data
        self.goals = "labels" if goals is None else list(map(engine.system_text, goals))
        self.opened, self.after_world, self.impatient = opened, after_world, impatient
        work = Work.of(data, share, world)
        self.query_part = work.query_part
        # Each thread holds its own copy of the common facts.
        threads = min(core_count(), len(work.worlds))
        if threads > 1:
            threads = min(threads, int(work.own_sizes.sum() // max(_FACTS_A_THREAD, work.common_size)))
        self._is_brief = goals is not None and len(goals) * len(work.worlds) <= MOST_GOALS_TO_FETCH_FOR
        self.worlds = work.runs(max(1, threads))
        self.proofs = [Proofs() for _ in self.worlds]

    def run(self, *, progress: bool) -> list[Proofs]:
        watched(
            [partial(self._prove, k) for k in range(len(self.worlds))], self._groundings, progress=progress
        )
        return self.proofs

    def _groundings(self) -> int:
        return sum(proofs.groundings for proofs in self.proofs)

    def _prove(self, thread: int) -> None:
        module, proofs = self.source.module, self.proofs[thread]
        most = engine.call(
            "pyneuro_prover:open_prover(M, Goals, Facts, Most)",
            M=module,
            Goals=self.goals,
            Facts=self.data.fact_count,
        )["Most"]
        self.opened()
        loader = FactFetcher(module, self.data)
        add_for_good = loader.defer if self._is_brief else loader.add
        add_for_good(self.data.facts, COMMON)
        for world in self.worlds[thread]:
            is_last = world == self.worlds[thread][-1]
            if world != COMMON:
                (add_for_good if is_last else loader.add)(self.data.facts, world)
            self._prove_world(proofs, world, most)
            if not is_last:
                loader.drop(self.data.facts, world)
        ending = engine.call("pyneuro_prover:symbols(Count, Symbols), pyneuro_watch:rule_seconds(Seconds)")
        proofs.seconds = dict(ending["Seconds"])
        proofs.atom_count, proofs.symbols = ending["Count"], ending["Symbols"]

    def _prove_world(self, proofs: Proofs, world: int, most: int) -> None:
        engine.call("pyneuro_prover:next_world")
        if self.query_part[1] > 1:
            engine.call("pyneuro_prover:keep_share(K, N)", K=self.query_part[0], N=self.query_part[1])
        more = True
        while more:
            piece = engine.call("pyneuro_prover:prove_some(Rows, Answers, Computed, More)")
            if (more := piece["More"]) and self.impatient:
                raise GaveUp
            rows = np.fromiter(piece["Rows"], np.int32, len(piece["Rows"]))
            proofs.rows.append(rows)
            answers = list(map(ProvedQuery._make, piece["Answers"]))
            if self.source.program.has_probabilities:
                answers = _take_formulas(proofs.formulas, answers)
            proofs.queries += answers
            proofs.worlds += [world] * len(answers)
            proofs.computed += map(ComputedAtom._make, piece["Computed"])
            proofs.groundings += int(np.count_nonzero(rows < ABSENT))
            if self._groundings() > most:
                raise self._too_many(proofs, most)
        if self.after_world is not None:
            proofs.notes.append(self.after_world())

    def _too_many(self, proofs: Proofs, most: int) -> LimitError:
        program = self.source.program
        counts = sum(
            np.bincount(-2 - rows[rows < ABSENT], minlength=len(program.rules)) for rows in proofs.rows
        )
        return too_many_groundings(program, counts, most)


def _take_formulas(formulas: Formulas, answers: list[ProvedQuery]) -> list[ProvedQuery]:
    """Returns the answers that are not for its choices."""
    formulas.take(engine.call("pyneuro_formulas:take_formulas(Derivations, Choices, Negations, Asks)"))
    for answer in (each for each in answers if each.goal < 0):
        choice = formulas.choices[-answer.goal]
        choice.key, choice.atom = answer.key, answer.atom
    return [each for each in answers if each.goal >= 0]
