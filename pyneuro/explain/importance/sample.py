"""A sample of the held-out labels, whose proofs can be found again on other facts."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.binding.slips import require_tables
from pyneuro.errors import TrainingError
from pyneuro.grounding.ground import ground
from pyneuro.grounding.result import Grounded
from pyneuro.grounding.sets.frame import Goals
from pyneuro.grounding.sets.ground import grounded_by, with_prover
from pyneuro.grounding.sets.indexed import Indexed
from pyneuro.grounding.sets.prover import ComputedValues, SetProver
from pyneuro.grounding.sets.queries import prove_queries
from pyneuro.grounding.sets.unsuitable import Unsuitable
from pyneuro.grounding.work import Work
from pyneuro.ir.forest import ABSENT, Queries
from pyneuro.ir.terms import Compound
from pyneuro.model.graph import Graph
from pyneuro.model.model import Model
from pyneuro.model.trained_labels import UNSEEN
from pyneuro.training.splits import declared_part
from pyneuro.training.trainer import require_labels

_DRAWN = 8  # labels for each that is wanted, since most were trained on


def held_out(model: Model, bound: BoundData, count: int, random: np.random.Generator) -> Graph:
    """At most `count` of the labels that `evaluate` measures. Of many, only a sample is proved."""
    require_tables(model.program, bound.missing, labelled=True)
    drawn = _DRAWN * count
    while True:
        graph, is_all = _drawn(model, bound, drawn, random)
        require_labels(graph)
        rows = declared_part(graph, "test")
        if not len(rows) and (is_all or graph.parts is None):
            rows = np.arange(len(graph))
        if trained := model.trained_labels():
            rows = rows[trained.roles(graph.marks)[rows] == UNSEEN]
        if is_all or 2 * len(rows) >= count:
            break
        drawn *= _DRAWN
    if not len(rows):
        raise TrainingError(
            "the weights were trained on all these labels, and importance is measured on held-out ones:"
            " give other data, or train with a test part"
        )
    chosen = graph.select(np.sort(random.permutation(rows)[:count]))
    chosen.require_proofs()
    return chosen


def _drawn(model: Model, bound: BoundData, most: int, random: np.random.Generator) -> tuple[Graph, bool]:
    """Also whether these are all the labels."""
    sizes = [0]

    def kept(atoms: Goals) -> Array:
        sizes.append(len(atoms))
        return np.sort(random.permutation(len(atoms))[:most])

    def job(prover: SetProver) -> Grounded:
        return grounded_by(prover, prove_queries(prover, None, Work.of(bound, (0, 1), None), kept))

    with suppress(Unsuitable):
        return Graph.compile(model.program, with_prover(model.source, bound, job)), max(sizes) <= most
    return Graph.compile(model.program, ground(model.source, bound, None, prover="goals")), True


class Reprover:
    """Proves the same labelled atoms on other facts. A computed input whose facts are the same is kept."""

    def __init__(self, model: Model, bound: BoundData, asked: Queries, reads: Callable[[str], set[str]]):
        self._model, self._bound, self._asked, self._reads = model, bound, asked, reads
        self._suits_sets = True
        # These hold codes of constants, so they last as long as the data's dictionary.
        self._indexed: Indexed | None = None
        self._goals: dict[str, Goals] = {}
        self._computed: dict[str, ComputedValues] = {}

    def prove(self, bound: BoundData) -> Grounded:
        """With the labels that the original data gave."""
        if self._suits_sets:
            try:
                return with_prover(self._model.source, bound, partial(self._by_sets, bound))
            except Unsuitable:
                self._suits_sets, self._indexed = bound is not self._bound, None
        return self._by_goals(bound)

    def _by_sets(self, bound: BoundData, prover: SetProver) -> Grounded:
        if self._indexed is None or self._indexed.constants is not prover.unifier.constants:
            self._indexed, self._goals, self._computed = Indexed.of(bound), self._read_goals(prover), {}
        changed = {key for key, facts in self._bound.facts.items() if bound.facts.get(key) is not facts}
        for key, fresh in prover.computed.items():
            if not changed & self._reads(key):
                prover.computed[key] = self._computed.setdefault(key, fresh)
        atoms = np.full(len(self._asked.atoms), ABSENT)
        for key, goals in self._goals.items():
            atoms[self._asked.predicates == self._asked.keys.index(key)] = prover.cells(key, goals)
        return grounded_by(prover, replace(self._asked, atoms=atoms))

    def _read_goals(self, prover: SetProver) -> dict[str, Goals]:
        asked, examples, found = self._asked, self._bound.examples, {}
        for key in asked.labels:
            own = asked.predicates == asked.keys.index(key)
            goals = [goal for _, _, goal in prover.calls.read_goals(asked.texts[own].tolist())]
            rows = (goal.arguments if isinstance(goal, Compound) else () for goal in goals)
            columns = tuple(map(prover.unifier.ground_codes, zip(*rows, strict=True)))
            worlds = np.array(list(map(examples.index, asked.examples[own]))) if examples else None
            found[key] = Goals(len(goals), worlds, columns)
        return found

    def _by_goals(self, bound: BoundData) -> Grounded:
        """A goal would be asked in every world, so with worlds all the labelled atoms are proved."""
        asked = self._asked
        found = ground(
            self._model.source, bound, None if bound.examples else asked.texts.tolist(), prover="goals"
        )
        names = zip(found.queries.examples, found.queries.texts, strict=True)
        proved = dict(zip(names, found.queries.atoms.tolist(), strict=True))
        atoms = [proved.get(name, ABSENT) for name in zip(asked.examples, asked.texts, strict=True)]
        return replace(found, queries=replace(asked, atoms=np.array(atoms, np.int64)))
