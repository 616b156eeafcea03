"""Prove the same atoms again, on other facts."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from pyneuro.data.binding.bound import BoundData
from pyneuro.grounding.ground import ground
from pyneuro.grounding.result import Grounded
from pyneuro.grounding.sets.frame import Goals
from pyneuro.grounding.sets.ground import grounded_by, with_prover
from pyneuro.grounding.sets.indexed import Indexed
from pyneuro.grounding.sets.prover import ComputedValues, SetProver
from pyneuro.grounding.sets.unsuitable import Unsuitable
from pyneuro.ir.forest import ABSENT, Queries
from pyneuro.ir.terms import Compound
from pyneuro.language.source import Source


class Reprover:
    """A computed input is worked out anew only if it reads a fact that has changed."""

    def __init__(self, source: Source, bound: BoundData, asked: Queries, reads: Callable[[str], set[str]]):
        self._source, self._bound, self._asked, self._reads = source, bound, asked, reads
        self._suits_sets = True
        self.indexed = Indexed.of(bound)  # kept, since the next two hold its codes
        self._goals: dict[str, Goals] = {}
        self._computed: dict[str, ComputedValues] = {}

    def prove(self, bound: BoundData) -> Grounded:
        """With the labels that the original data gave."""
        if self._suits_sets:
            try:
                return with_prover(self._source, bound, partial(self._by_sets, bound), indexed=self.indexed)
            except Unsuitable:
                self._suits_sets, self._computed = bound is not self._bound, {}
        return self._by_goals(bound)

    def _by_sets(self, bound: BoundData, prover: SetProver) -> Grounded:
        self._goals = self._goals or self._read_goals(prover)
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
        are_labels = bound.examples and not self._source.program.ranked
        goals = None if are_labels else list(dict.fromkeys(asked.texts.tolist()))
        found = ground(self._source, bound, goals, prover="goals")
        names = zip(found.queries.examples, found.queries.texts, strict=True)
        proved = dict(zip(names, found.queries.atoms.tolist(), strict=True))
        atoms = [proved.get(name, ABSENT) for name in zip(asked.examples, asked.texts, strict=True)]
        return replace(found, queries=replace(asked, atoms=np.array(atoms, np.int64)))
