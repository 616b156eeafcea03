"""Follow many paths from many sources. Each length is one sparse product, and prefixes are walked once.

A walk never comes back to its source. So only its first step can take an edge of the source, which makes
it cheap to hide a fact from its own proof.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pyneuro.arrays import Array, found_among, offsets_of, owners_of, stable_order, take_segments
from pyneuro.grounding.path_rules.edges import NOTHING, Asked, Edges

Path = tuple[int, ...]  # steps


@dataclass(frozen=True, slots=True, eq=False)
class Arrivals:
    """An entry for each query, path and node that the path reaches."""

    cells: Array  # query * nodes + node; or, after `at`, a position among some cells
    paths: Array
    chances: Array  # that a random walk along the path ends there

    def where(self, mask: Array) -> "Arrivals":
        return Arrivals(self.cells[mask], self.paths[mask], self.chances[mask])

    def at(self, cells: Array, size: int) -> "Arrivals":
        """Only those at these distinct cells, which are below `size`."""
        kept, places = found_among(self.cells, cells, size)
        return Arrivals(places, self.paths[kept], self.chances[kept])


class Tree:
    """Distinct paths, merged by their prefixes. Prefix 0 is the empty one."""

    def __init__(self, paths: Sequence[Path]) -> None:
        numbers: dict[Path, int] = {(): 0}
        for path in paths:
            for length in range(1, len(path) + 1):
                numbers.setdefault(path[:length], len(numbers))
        parents = np.array([numbers[prefix[:-1]] for prefix in numbers if prefix], np.int64)
        self._steps = np.array([prefix[-1] if prefix else NOTHING for prefix in numbers])
        self._children = stable_order(parents) + 1
        self._offsets = offsets_of(np.bincount(parents, minlength=len(numbers)))
        self._paths = np.full(len(numbers), NOTHING, np.int32)
        self._paths[[numbers[path] for path in paths]] = np.arange(len(paths))

    def follow(self, edges: Edges, asked: Asked) -> Arrivals:
        """The cells must fit in 32 bits."""
        pieces = []
        for queries, prefixes, reached in self._levels(edges, asked):
            sizes, paths = np.diff(reached.indptr), self._paths[prefixes]
            cells = (queries * edges.nodes).astype(np.int32).repeat(sizes) + reached.indices
            found = Arrivals(cells, paths.repeat(sizes), reached.data)
            pieces.append(found if (paths >= 0).all() else found.where(found.paths >= 0))
        columns = zip(*((each.cells, each.paths, each.chances) for each in pieces), strict=True)
        return Arrivals(*map(np.concatenate, columns))

    def _levels(self, edges: Edges, asked: Asked) -> Iterator[tuple[Array, Array, sparse.csr_array]]:
        """For each length, the query and the prefix of some rows, and the chances of the nodes in each."""
        count, sources = len(asked), asked.sources.astype(np.int32)
        queries, prefixes = np.arange(count), np.zeros(count, np.int64)
        start = np.ones(count, np.float32), sources, np.arange(count + 1, dtype=np.int32)
        reached, is_first = sparse.csr_array(start, shape=(count, edges.nodes)), True
        while True:
            yield queries, prefixes, reached
            sizes = np.diff(reached.indptr)
            alive = sizes.nonzero()[0]
            children, offsets = take_segments(self._offsets, prefixes[alive])
            if not len(children):
                return
            rows = alive[owners_of(offsets)]
            queries, prefixes = queries[rows], self._children[children]
            steps, own = self._steps[prefixes], reached[rows]
            columns = own.indices + (steps * edges.nodes).astype(np.int32).repeat(sizes[rows])
            leaving = sparse.csr_array((own.data, columns, own.indptr), shape=(len(rows), len(edges.degrees)))
            _share_among_fewer(edges, leaving, asked.take(queries), steps)
            reached = leaving @ edges.chances
            barred = [sources[queries]]
            barred += [np.where(steps == asked.step, asked.hidden[queries], NOTHING)] * is_first
            for nodes in barred:
                reached.data[reached.indices == nodes.repeat(np.diff(reached.indptr))] = 0
            reached.eliminate_zeros()
            is_first = False


def _share_among_fewer(edges: Edges, leaving: sparse.csr_array, asked: Asked, steps: Array) -> None:
    """A walker at either end of a hidden edge has one choice less."""
    for step, nodes in ((asked.step, asked.sources), (asked.step ^ 1, asked.hidden)):
        rows = ((steps == step) & (asked.hidden != NOTHING)).nonzero()[0]
        entries, offsets = take_segments(leaving.indptr, rows)
        entries = entries[
            leaving.indices[entries] == (step * edges.nodes + nodes[rows]).repeat(np.diff(offsets))
        ]
        degrees = edges.degrees[leaving.indices[entries]]
        leaving.data[entries] *= degrees / np.maximum(degrees - 1, 1)


def likeliest_walk(edges: Edges, asked: Asked, path: Path, end: int) -> list[int]:
    """The nodes of one walk from the only query's source. The path must reach `end`."""
    tree = Tree([path[:length] for length in range(len(path))])
    found, nodes = tree.follow(edges, asked), [end]
    for length in reversed(range(len(path))):
        own = found.where(found.paths == length)
        leads_on = edges.has(path[length], own.cells, np.full(len(own.cells), nodes[-1]))
        nodes.append(
            int(own.cells[(leads_on * own.chances / edges.degree(path[length], own.cells).clip(1)).argmax()])
        )
    return nodes[::-1]
