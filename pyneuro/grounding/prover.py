"""Drive prolog/pyneuro/grounding/prover.pl: put each world's facts in place, and take its proofs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from pyneuro.arrays import Array
from pyneuro.bridge import engine
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.binding.facts import Facts
from pyneuro.data.binding.slips import require_tables
from pyneuro.data.relation import COMMON
from pyneuro.errors import LimitError
from pyneuro.ir.forest import ABSENT
from pyneuro.language.source import Source
from pyneuro.progress import progress_bar

_LOOK = "pyneuro_watch:look"
_FACTS_A_CALL = 100_000
_FACTS_A_THREAD = 5_000  # with fewer, a second thread costs more than it gains


class ProvedQuery(NamedTuple):
    goal: int  # which of the goals it answers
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
    atom_count: int = 0
    groundings: int = 0


class _FactStore:
    """One predicate's facts, on their way into this thread's Prolog."""

    def __init__(self, module: str, facts: Facts) -> None:
        self.module = module
        self.head = [facts.name, len(facts.columns)]
        self.columns = facts.columns if facts.values is None else (*facts.columns, facts.rows)
        self.offsets = facts.offsets.tolist()
        self.has_common = self.offsets[1] > 0
        self.encoded = any(c.dtype == object and tuple in set(map(type, c)) for c in facts.columns)

    def span(self, world: int) -> range:
        return range(self.offsets[world + 1], self.offsets[world + 2])

    def relation(self, start: int, stop: int) -> list[Any]:
        return [*self.head, [column[start:stop].tolist() for column in self.columns], self.encoded]


def _change(module: str, stores: Sequence[_FactStore], world: int, action: str) -> None:
    relations: list[Any] = []
    for store in stores:
        span = store.span(world)
        for start in span[::_FACTS_A_CALL]:
            relations.append(store.relation(start, min(start + _FACTS_A_CALL, span.stop)))
            if len(span) > _FACTS_A_CALL:
                _send(module, action, relations)
    _send(module, action, relations)


def _send(module: str, action: str, relations: list[Any]) -> None:
    if relations:
        engine.call("pyneuro_prover:change_facts(M, Action, Facts)", M=module, Action=action, Facts=relations)
        relations.clear()


def _cores() -> int:
    """As many as torch may use, so that one setting holds for both."""
    return torch.get_num_threads()


def load_common_facts(source: Source, bound: BoundData) -> None:
    """Let ordinary goals in the calling thread see the facts that hold in every world."""
    engine.consult("grounding/prover")
    stores = [_FactStore(source.module, facts) for facts in bound.facts.values()]
    _change(source.module, stores, COMMON, "add")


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
    ) -> None:
        require_tables(source.program, data.missing, labelled=goals is None)
        engine.consult("grounding/prover")
        self.source = source
        self.goals = "labels" if goals is None else list(map(engine.system_text, goals))
        self.opened, self.after_world = opened, after_world
        self.stores = [_FactStore(source.module, facts) for facts in data.facts.values()]
        self.sizes = sum((np.diff(f.offsets) for f in data.facts.values()), np.zeros(len(data.examples) + 1))
        # This process's share is a run of the worlds, or else of the one world's queries.
        worlds = range(len(data.examples)) if world is None else range(world, world + 1)
        self.query_share = share
        if len(worlds) > 1:
            worlds, self.query_share = self._runs(worlds, share[1])[share[0]], (0, 1)
        self.worlds = self._for_threads(worlds) if data.examples else [range(COMMON, COMMON + 1)]
        self.proofs = [Proofs() for _ in self.worlds]

    def _for_threads(self, worlds: range) -> list[range]:
        facts = int(self.sizes[1:][worlds.start : worlds.stop].sum()) + len(worlds)
        # Each thread holds its own copy of the common facts.
        threads = min(_cores(), len(worlds), int(facts // max(_FACTS_A_THREAD, self.sizes[0])))
        return self._runs(worlds, max(1, threads))

    def _runs(self, worlds: range, count: int) -> list[range]:
        """Runs of worlds with about as many facts. Being runs, they give one forest on any machine."""
        if count == 1:
            return [worlds]
        totals = np.cumsum(self.sizes[1:][worlds.start : worlds.stop] + 1)
        cuts = np.searchsorted(totals, totals[-1] * np.arange(1, count) / count, "right").tolist()
        return [worlds[start:stop] for start, stop in zip([0, *cuts], [*cuts, len(worlds)], strict=True)]

    def run(self, *, progress: bool) -> list[Proofs]:
        jobs = [partial(self._prove, thread) for thread in range(len(self.worlds))]
        if not progress:
            engine.in_threads(jobs, _LOOK)
            return self.proofs
        style = {"unit": " groundings", "unit_scale": True, "delay": 1, "leave": False}
        with progress_bar(progress, desc="grounding", **style) as bar:

            def show() -> None:
                bar.set_postfix(queries=sum(len(proofs.queries) for proofs in self.proofs), refresh=False)
                bar.update(self._groundings() - bar.n)

            engine.in_threads(jobs, _LOOK, show)
        return self.proofs

    def _groundings(self) -> int:
        return sum(proofs.groundings for proofs in self.proofs)

    def _prove(self, thread: int) -> None:
        module, proofs = self.source.module, self.proofs[thread]
        most = engine.call(
            "pyneuro_prover:open_prover(M, Goals, Facts, Most)",
            M=module,
            Goals=self.goals,
            Facts=int(self.sizes.sum()),
        )["Most"]
        self.opened()
        _change(module, self.stores, COMMON, "add")
        mixed = [store for store in self.stores if store.has_common]
        cleared = [store.relation(0, 0) for store in self.stores if not store.has_common]
        for world in self.worlds[thread]:
            if world != COMMON:
                _change(module, self.stores, world, "add")
            self._prove_world(proofs, world, most)
            if world != self.worlds[thread][-1]:
                _change(module, mixed, world, "drop")
                _send(module, "clear", list(cleared))
        ending = engine.call("pyneuro_prover:symbols(Count, Symbols), pyneuro_watch:rule_seconds(Seconds)")
        proofs.seconds = dict(ending["Seconds"])
        proofs.atom_count, proofs.symbols = ending["Count"], ending["Symbols"]

    def _prove_world(self, proofs: Proofs, world: int, most: int) -> None:
        engine.call("pyneuro_prover:next_world")
        if self.query_share[1] > 1:
            engine.call("pyneuro_prover:keep_share(K, N)", K=self.query_share[0], N=self.query_share[1])
        more = True
        while more:
            piece = engine.call("pyneuro_prover:prove_some(Rows, Answers, Computed, More)")
            more = piece["More"]
            rows = np.fromiter(piece["Rows"], np.int32, len(piece["Rows"]))
            proofs.rows.append(rows)
            proofs.queries += map(ProvedQuery._make, piece["Answers"])
            proofs.worlds += [world] * len(piece["Answers"])
            proofs.computed += map(ComputedAtom._make, piece["Computed"])
            proofs.groundings += int(np.count_nonzero(rows < ABSENT))
            if self._groundings() > most:
                raise self._too_many(proofs, most)
        if self.after_world is not None:
            proofs.notes.append(self.after_world())

    def _too_many(self, proofs: Proofs, most: int) -> LimitError:
        rules = self.source.program.rules
        counts = sum(np.bincount(-2 - rows[rows < ABSENT], minlength=len(rules)) for rows in proofs.rows)
        rule = rules[int(np.argmax(counts))]
        return LimitError(
            f"{rule.where}: the search passed the limit on groundings, {most}, and this rule of {rule.head}"
            " has the most. If that is meant, raise it: :- limit(groundings, N)."
        )
