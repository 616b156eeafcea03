"""`Graph`: some queries with their proofs, ready to run."""

import sys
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

    def _results_at(self, chosen: Array) -> dict[str, Result]:
        chosen = chosen[self.proved[chosen]]
        predicates = self.asked.predicates[chosen]
        results = {}
        for key, (rows, result_rows) in self._layout.items():
            if len(own := chosen[predicates == self.asked.keys.index(key)]):
                result = self.plan.results[key]
                results[key] = Result(result.node, result.index[result_rows[rows.searchsorted(own)]])
        return results

    def select(self, indices: Indices, sample: int | None = None, seed: int | None = None) -> "Graph":
        """These queries, in this order, with only the rows that their proofs need. A mask works too.

        With `sample`, each rule keeps at most that many of an atom's groundings, drawn at random, and sums
        are scaled up to match. Without a seed, torch's own generator draws.
        """
        chosen = self._positions(indices)
        asked = self._queries_at(chosen)
        # A plan keeps every row of a fixpoint, so such proofs are cut in the forest.
        if sample is None and any(each.fixpoint for each in self.program.predicates.values()):
            sample, seed = sys.maxsize, 0
        if sample is None:
            plan = keep_needed(replace(self.plan, results=self._results_at(chosen)))
            graph = Graph(self.program, Grounded(self.forest, asked, self.report), plan)
        else:
            require(at_least(1), sample=sample)
            random = random_generator(seed)
            forest, atoms = sample_forest(self.program, self.forest, asked.atoms, sample, random)
            graph = Graph.compile(self.program, Grounded(forest, replace(asked, atoms=atoms), self.report))
        graph.file, graph._marks = self.file, self._marks.at(chosen)
        return graph

    def prepare(self, weights: Weights) -> Prepared:
        return Prepared(self.program, self.plan, self.asked, self.forest.tensors, weights)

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
