"""A graph with its rules, which answers the goals of library(pyneuro/path_rules) for columns of codes."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from pyneuro.arrays import Array, distinct_rows, groups_of
from pyneuro.bridge import engine
from pyneuro.cores import each_in_threads
from pyneuro.grounding.constants import Constants
from pyneuro.grounding.path_rules.edges import NOTHING, Asked, Edges
from pyneuro.grounding.path_rules.evidence import EVIDENCE, PathRule, StepRules, batches
from pyneuro.ir.program import Cell

T = TypeVar("T")


class Rulebook:
    """The graph has one more node than entities, which stands for any that it does not know."""

    def __init__(
        self, constants: Constants, triples: Sequence[Array], rules: Sequence[Sequence[Any]]
    ) -> None:
        """`triples` has a column each of heads, relations and tails. `rules` is as rule_rows/2 gives it."""
        self.constants, (heads, relations, tails) = constants, triples
        self.entities, ends = np.unique(np.concatenate([heads, tails]), return_inverse=True)
        self.relations, numbers = np.unique(relations, return_inverse=True)
        numbered = np.stack([ends[: len(heads)], numbers, ends[len(heads) :]], 1)
        self.edges = Edges(numbered, len(self.entities) + 1, len(self.relations))
        names = constants.cells(self.relations)
        inverses = engine.call("pyneuro_path_rules:inverse_cells(Cells, Inverses)", Cells=names)["Inverses"]
        self._steps = {
            name: 2 * k + way for way, own in enumerate((names, inverses)) for k, name in enumerate(own)
        }
        self._rules: dict[int, list[PathRule]] = defaultdict(list)
        for head, kind, body, weight, slope, right, cases in rules:
            steps = [self._steps[name] + way for name, way in (head, *body) if name in self._steps]
            if len(steps) > len(body):
                path, has = ((), steps[1]) if kind == "has" else (tuple(steps[1:]), NOTHING)
                self._rules[steps[0]].append(PathRule(path, weight, slope, right, cases, has))
        self._ready: dict[int, StepRules] = {}

    def of_step(self, step: int) -> StepRules:
        if step not in self._ready:
            self._ready[step] = StepRules(self.edges, step, self._rules.get(step, ()))
        return self._ready[step]

    def steps(self, codes: Array) -> Array:
        """NOTHING for a relation that the graph does not have."""
        own, places = np.unique(codes, return_inverse=True)
        return np.array([self._steps.get(cell, NOTHING) for cell in self.constants.cells(own)], np.int64)[
            places
        ]

    def nodes(self, codes: Array) -> Array:
        places = self.entities.searchsorted(codes)
        return np.where(np.append(self.entities, NOTHING)[places] == codes, places, len(self.entities))

    def likely_ends(
        self, steps: Array, sources: Array, count: int, check: Callable[[], object]
    ) -> tuple[Array, Array]:
        """The row of each answer, and its end. `check` is called now and then, and may raise."""
        nodes = self.nodes(sources)

        def answers(own: StepRules, rows: Array) -> tuple[Array, Array]:
            check()
            asked = Asked.of(own.step, nodes[rows])
            queries, ends = np.divmod(own.best_cells(asked, own.follow(asked), count), self.edges.nodes)
            return rows[queries], self.entities[ends]

        none = np.zeros(0, np.int64)
        rows, ends = zip((none, none), *self._by_step(self.steps(steps), answers), strict=True)
        return np.concatenate(rows), np.concatenate(ends)

    def evidence(
        self, steps: Array, sources: Array, ends: Array, check: Callable[[], object]
    ) -> tuple[Array, Array]:
        """The rows that have an answer, and [those, EVIDENCE]."""
        numbers = self.steps(steps)
        rows = (numbers != NOTHING).nonzero()[0]
        numbers, sources, ends = numbers[rows], self.nodes(sources[rows]), self.nodes(ends[rows])
        hidden = np.where(self.edges.has(numbers, sources, ends), ends, NOTHING)
        firsts, queries = distinct_rows([numbers, sources, hidden + 1])
        cells, places = np.unique(queries * self.edges.nodes + ends, return_inverse=True)
        found = np.zeros((len(cells), len(EVIDENCE)), np.float32)

        def fill(own: StepRules, run: Array) -> None:
            check()
            asked = Asked(own.step, sources[firsts[run]], hidden[firsts[run]])
            start, stop = run[0] * self.edges.nodes, (run[-1] + 1) * self.edges.nodes
            mine = slice(*cells.searchsorted([start, stop]))
            found[mine] = own.evidence(asked, own.applying(asked, own.follow(asked), cells[mine] - start))

        self._by_step(numbers[firsts], fill)
        return rows, found[places]

    def _by_step(self, steps: Array, job: Callable[[StepRules, Array], T]) -> list[T]:
        def runs() -> Iterator[tuple[StepRules, Array]]:
            for step, rows in groups_of(steps):
                if step != NOTHING:
                    yield from ((self.of_step(step), rows[run]) for run in batches(self.edges, len(rows)))

        return each_in_threads(lambda run: job(*run), list(runs()))

    def ends_of_one(self, step: Cell, source: Cell, count: int) -> list[Cell]:
        steps, sources = self.constants.of_cells([step, source])[:, None]
        return self.constants.cells(self.likely_ends(steps, sources, count, lambda: None)[1])

    def evidence_of_one(self, step: Cell, source: Cell, end: Cell) -> list[list[float]]:
        steps, sources, ends = self.constants.of_cells([step, source, end])[:, None]
        return list(self.evidence(steps, sources, ends, lambda: None)[1].tolist())


def of_rows(triples: Sequence[Sequence[Cell]], rules: Sequence[Sequence[Any]]) -> Rulebook:
    """For Prolog."""
    constants = Constants()
    return Rulebook(constants, [constants.of_cells([row[k] for row in triples]) for k in range(3)], rules)
