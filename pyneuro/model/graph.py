"""`Graph`: some queries with their proofs, ready to run."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, final

import numpy as np

from pyneuro.arrays import Array
from pyneuro.compiler.lower import lower
from pyneuro.compiler.select import keep_needed, trim_members
from pyneuro.errors import DataError, GroundingError, ModelError
from pyneuro.files import AnyPath
from pyneuro.grounding.result import Grounded
from pyneuro.grounding.sample import sample_forest
from pyneuro.grounding.trim import trim_forest
from pyneuro.grounding.union import union
from pyneuro.ir.forest import ABSENT
from pyneuro.ir.plan import Plan, Result
from pyneuro.ir.program import Program
from pyneuro.model.marks import Marks, marks_of
from pyneuro.model.query_set import Indices, QuerySet, random_generator
from pyneuro.model.storage.graph_file import read_grounding, write_grounding
from pyneuro.options import at_least, require
from pyneuro.runtime.assemble import fold
from pyneuro.runtime.prepared import Prepared
from pyneuro.runtime.usage import Moments, Usage
from pyneuro.runtime.weights import Weights

_COMPILED_TOGETHER = (
    200_000  # groundings of sampled batches. From here on, a compilation's fixed cost is small
)
_NUMBERS_A_GROUNDING = 16  # of the inputs, which cost about as much


@final
class Graph(QuerySet):
    """What `Model.ground` returns. It holds no weights, so any model with the same rules can run it."""

    def __init__(self, program: Program, grounded: Grounded, plan: Plan) -> None:
        super().__init__(program, grounded.queries, grounded.report.column_types)
        self.forest = grounded.forest
        self.report = grounded.report
        self.plan = plan
        self.file: str | None = None  # where it was loaded from
        self.prepared: Any = None  # the model's cache of this graph as tensors
        self._marks = Marks(partial(marks_of, program, self.forest, self.asked))

    @staticmethod
    def compile(program: Program, grounded: Grounded, *, merge: bool = True) -> "Graph":
        roots = grounded.queries.roots(grounded.queries.atoms != ABSENT)
        return Graph(program, grounded, lower(program, grounded.forest, roots, fold, merge=merge))

    def __repr__(self) -> str:
        return f"Graph({len(self):,} queries, {len(self.plan.nodes):,} operations)"

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "prepared": None, "noted_in": None}

    @property
    def marks(self) -> Array:
        return self._marks.array()

    def _plan_at(self, chosen: Array) -> Plan:
        chosen = chosen[self.proved[chosen]]
        predicates = self.asked.predicates[chosen]
        results = {}
        for key, (rows, result_rows) in self._layout.items():
            if len(own := chosen[predicates == self.asked.keys.index(key)]):
                result = self.plan.results[key]
                results[key] = Result(result.node, result.index[result_rows[rows.searchsorted(own)]])
        return keep_needed(replace(self.plan, results=results))

    def select(self, indices: Indices, sample: int | None = None, seed: int | None = None) -> "Graph":
        """These queries, in this order, with only the rows that their proofs need. A mask works too.

        With `sample`, each rule keeps at most that many of an atom's groundings, drawn at random, and sums
        are scaled up to match. Without a seed, torch's own generator draws.
        """
        chosen = self._positions(indices)
        # A plan keeps every row of a fixpoint, so such proofs are cut in the forest.
        if sample is None and self._has_fixpoint:
            sample, seed = sys.maxsize, 0
        if sample is not None:
            return self._part(chosen, Graph.compile(self.program, self._sampled(chosen, sample, seed)))
        grounded = Grounded(self.forest, self._queries_at(chosen), self.report)
        return self._part(chosen, Graph(self.program, grounded, self._plan_at(chosen)))

    @property
    def _has_fixpoint(self) -> bool:
        return any(each.fixpoint for each in self.program.predicates.values())

    def _sampled(self, chosen: Array, sample: int, seed: int | None) -> Grounded:
        require(at_least(1), sample=sample)
        asked = self._queries_at(chosen)
        forest, atoms = sample_forest(self.program, self.forest, asked.atoms, sample, random_generator(seed))
        return Grounded(forest, replace(asked, atoms=atoms), self.report)

    def _part(self, chosen: Array, graph: "Graph") -> "Graph":
        graph.file, graph._marks = self.file, self._marks.at(chosen)
        return graph

    def _select_each(self, batches: Sequence[tuple[Array, int]], sample: int | None) -> Iterator["Graph"]:
        if sample is None or self._has_fixpoint:
            yield from super()._select_each(batches, sample)
            return
        waiting: list[tuple[Array, Grounded]] = []
        size = 0
        for count, (chosen, seed) in enumerate(batches, start=1):
            waiting.append((chosen, drawn := self._sampled(chosen, sample, seed)))
            size += sum(len(groundings.heads) for groundings in drawn.forest.rules)
            size += sum(values.size for values in drawn.forest.inputs.values()) // _NUMBERS_A_GROUNDING
            if size >= _COMPILED_TOGETHER or count == len(batches):
                yield from self._compiled_together(waiting)
                waiting, size = [], 0

    def _compiled_together(self, samples: Sequence[tuple[Array, Grounded]]) -> Iterator["Graph"]:
        """A small plan costs much less to cut from a larger one than to compile."""
        if len(samples) == 1:
            yield self._part(samples[0][0], Graph.compile(self.program, samples[0][1]))
            return
        positions, parts = zip(*samples, strict=True)
        forest, atoms = union(self.program, [p.forest for p in parts], [p.queries.atoms for p in parts])
        asked = replace(self._queries_at(np.concatenate(positions)), atoms=atoms)
        whole = Graph.compile(self.program, Grounded(forest, asked, self.report))
        end = 0
        for chosen, part in samples:
            start, end = end, end + len(chosen)
            yield self._part(chosen, Graph(self.program, part, whole._plan_at(np.arange(start, end))))

    def prepare(self, weights: Weights, *, settle: bool = False) -> Prepared:
        return Prepared(self.program, self.plan, self.asked, self.forest.tensors, weights, settle=settle)

    def usage(self) -> Usage:
        """The weights that the proofs use, and the moments of the standardised facts that they read.

        Queries that are declared valid or test add nothing to the moments.
        """
        standardized = {key: each.statistics for key, each in self.program.inputs.items() if each.statistics}
        read = {}
        if standardized:
            training = np.flatnonzero([part not in ("valid", "test") for part in self.asked.parts])
            read = trim_forest(self.program, self.forest, self._queries_at(training))[0].inputs
        moments = {own: Moments.of(read[key]) for key, own in standardized.items() if len(read[key])}
        return Usage(frozenset(self.plan.used_members()), moments)

    def trimmed(self) -> "Graph":
        """The same graph, holding nothing of the one that it was selected from: small to keep or pickle."""
        forest, asked = trim_forest(self.program, self.forest, self.asked)
        graph = Graph(self.program, Grounded(forest, asked, self.report), trim_members(self.plan))
        graph.file = self.file
        if self.labels:
            graph._marks = Marks(self.marks)
        return graph

    def require_rules(self, program: Program) -> None:
        if not self.program.has_rules_of(program):
            subject = "this graph" if self.file is None else f"{self.file}: it"
            raise ModelError(f"{subject} was grounded with other rules: ground the data again")

    def save(self, path: AnyPath, *, force: bool = False, snapshot: bool = False) -> None:
        """Write the queries, their proofs and the rules.

        `force` replaces a file of another kind. A `snapshot` opens even after its data's files have changed.
        """
        report = replace(self.report, origins=(), from_connection=False) if snapshot else self.report
        forest, asked = trim_forest(self.program, self.forest, self.asked)
        write_grounding(path, self.program, Grounded(forest, asked, report), force=force)

    @staticmethod
    def load(path: AnyPath) -> "Graph":
        """Read and compile what `save` wrote. This needs no Prolog, and runs nothing in the file."""
        program, grounded = read_grounding(path)
        try:
            graph = Graph.compile(program, grounded)
        except GroundingError as error:
            raise DataError(f"{path}: this saved grounding cannot be compiled: {error}") from None
        graph.file = str(path)
        return graph
