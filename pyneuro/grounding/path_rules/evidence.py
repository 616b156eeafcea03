"""The rules of one step: the ends that they offer a query, and the numbers that sum up their evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from pyneuro.arrays import Array, owners_of
from pyneuro.grounding.path_rules import constant_rules
from pyneuro.grounding.path_rules.constant_rules import DOUBT, Uses
from pyneuro.grounding.path_rules.edges import NOTHING, Asked, Edges
from pyneuro.grounding.path_rules.walks import Arrivals, Path, Tree

# docs/discovery-paths.md says what each is.
EVIDENCE = (
    "Total",
    *(f"{kind}{rules}" for rules in ("Direct", "Short", "Long") for kind in ("Best", "Sum")),
    *(f"{kind}{rules}" for rules in ("Ahead", "Back") for kind in ("Best", "Sum", "Cubes")),
    *("Answers", "Entering", "Leaving", "SourceEdges", "EndEdges", "IsSelf"),
)
_FLOOR = 1e-4  # under a logarithm
_CELLS_AT_ONCE, _QUERIES_AT_ONCE = 1 << 23, 256


@dataclass(frozen=True, slots=True)
class PathRule:
    """With `has`, the body is not a path: it says that the end has an edge of that step."""

    path: Path
    weight: float  # for applying at all
    slope: float  # times the root of the chance of arriving, or the logarithm of one plus the end's edges
    right: int
    cases: int
    has: int = NOTHING

    @property
    def confidence(self) -> float:
        return self.right / (self.cases + DOUBT)


@dataclass(frozen=True, slots=True, eq=False)
class Applying:
    """The rules that apply to some cells."""

    cells: Array
    arrivals: Arrivals
    ahead: Uses
    back: Uses


def batches(edges: Edges, count: int) -> Iterator[slice]:
    """Runs of queries whose cells are few enough to have a table."""
    size = min(_QUERIES_AT_ONCE, max(1, _CELLS_AT_ONCE // edges.nodes))
    return (slice(start, start + size) for start in range(0, count, size))


def degrees_of_ends(edges: Edges, asked: Asked, cells: Array) -> sparse.csr_array:
    """[cells, steps] the edges of each cell's node, without the hidden one."""
    queries, nodes = np.divmod(cells, edges.nodes)
    degrees = edges.by_node[nodes]
    is_hidden = (nodes == asked.hidden[queries])[owners_of(degrees.indptr)]
    degrees.data -= is_hidden & (degrees.indices == asked.step ^ 1)
    return degrees


class StepRules:
    def __init__(self, edges: Edges, step: int, rules: Sequence[PathRule]) -> None:
        self.edges, self.step, self.rules = edges, step, rules
        self.paths = [rule for rule in rules if rule.has == NOTHING]
        self._tree = Tree([rule.path for rule in self.paths])
        numbers = np.array([(r.weight, r.slope, r.confidence) for r in self.paths], np.float32)
        self._weights, self._slopes, self._confidences = numbers.reshape(-1, 3).T.copy()
        self._lengths = np.array([len(rule.path) for rule in self.paths], np.int8).clip(max=3)
        self._of_ends = np.zeros((2, edges.steps), np.float32)
        for rule in rules:
            if rule.has != NOTHING:
                self._of_ends[:, rule.has] += rule.weight, rule.slope

    @cached_property
    def supports(self) -> sparse.csr_array:
        return constant_rules.supports(self.edges, self.step)

    @cached_property
    def _end_scores(self) -> Array:
        return self._scores_of_ends(self.edges.by_node)

    def _scores_of_ends(self, degrees: sparse.csr_array) -> Array:
        weights, slopes = self._of_ends[:, degrees.indices]
        terms = weights * (degrees.data > 0) + slopes * np.log1p(degrees.data)
        return np.bincount(owners_of(degrees.indptr), terms, degrees.shape[0])

    def terms(self, arrivals: Arrivals) -> Array:
        """What each adds to the total."""
        return np.asarray(
            self._weights[arrivals.paths] + self._slopes[arrivals.paths] * np.sqrt(arrivals.chances)
        )

    def follow(self, asked: Asked) -> Arrivals:
        return self._tree.follow(self.edges, asked)

    def best_cells(self, asked: Asked, arrivals: Arrivals, count: int) -> Array:
        """In order, each query's `count` ends with the highest totals. Known ends are left out."""
        edges, size = self.edges, len(asked) * self.edges.nodes
        totals = np.bincount(arrivals.cells, self.terms(arrivals), size).astype(np.float32)
        totals = totals.reshape(len(asked), -1)
        totals += self._end_scores
        rows = (asked.hidden != NOTHING).nonzero()[0]
        ends = asked.hidden[rows]
        lacking = self._scores_of_ends(degrees_of_ends(edges, asked, rows * edges.nodes + ends))
        totals[rows, ends] += lacking - self._end_scores[ends]
        totals[edges.known(asked)] = totals[:, edges.totals == 0] = -np.inf
        count = min(count, edges.nodes)
        best = np.sort(np.argpartition(totals, -count, axis=1)[:, -count:], axis=1)
        cells = (np.arange(len(asked))[:, None] * edges.nodes + best).ravel()
        return cells[np.isfinite(totals.ravel()[cells])]

    def applying(self, asked: Asked, arrivals: Arrivals, cells: Array) -> Applying:
        """For distinct cells, in order."""
        return Applying(
            cells,
            arrivals.at(cells, len(asked) * self.edges.nodes),
            constant_rules.ahead(self.edges, self.supports, asked, cells),
            constant_rules.back(self.edges, asked, cells),
        )

    def evidence(self, asked: Asked, applying: Applying) -> Array:
        """[cells, EVIDENCE]"""
        edges, arrivals, count = self.edges, applying.arrivals, len(applying.cells)
        queries, ends = np.divmod(applying.cells, edges.nodes)
        sources, is_hiding = asked.sources[queries], asked.hidden[queries] != NOTHING
        is_hidden = ends == asked.hidden[queries]
        total = np.bincount(arrivals.cells, self.terms(arrivals), count) + self._end_scores[ends]
        lacking = self._scores_of_ends(degrees_of_ends(edges, asked, applying.cells[is_hidden]))
        total[is_hidden] += lacking - self._end_scores[ends[is_hidden]]

        groups, confidences = (
            arrivals.cells * 4 + self._lengths[arrivals.paths],
            self._confidences[arrivals.paths],
        )
        by_length = _largest(groups, confidences, 4 * count), np.bincount(groups, confidences, 4 * count)
        pooled = [each[length::4] for length in (1, 2, 3) for each in by_length]
        for uses in (applying.ahead, applying.back):
            own = uses.confidences
            pooled += [
                _largest(uses.cells, own, count),
                *(np.bincount(uses.cells, x, count) for x in (own, own**3)),
            ]
        degrees = (
            edges.degree(self.step, sources) - is_hiding,
            edges.degree(self.step ^ 1, ends) - is_hidden,
            edges.degree(self.step, ends),
            edges.totals[sources] - is_hiding,
            edges.totals[ends] - is_hidden,
        )
        columns = [
            total,
            *(np.log(each + _FLOOR) for each in pooled),
            *map(np.log1p, degrees),
            ends == sources,
        ]
        return np.stack(columns, 1, dtype=np.float32)


def _largest(groups: Array, values: Array, count: int) -> Array:
    largest = np.zeros(count, values.dtype)
    np.maximum.at(largest, groups, values)
    return largest
