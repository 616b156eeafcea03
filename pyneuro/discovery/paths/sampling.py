"""Which paths join the ends of facts. Random walks leave from both ends, and join where they meet."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pyneuro.arrays import Array, distinct_rows, owners_of, ranges, stable_order
from pyneuro.grounding.path_rules.edges import Edges
from pyneuro.grounding.path_rules.walks import Path

_WALKS = 200  # of each length, from each end of a fact
_MEETINGS = 32  # of one walk
_LEAST_FACTS = 2


@dataclass(frozen=True, slots=True, eq=False)
class _Walks:
    """Of one length. A path's code has a digit for each step, from 1 on."""

    facts: Array
    ends: Array
    codes: Array
    codes_back: Array  # of the opposite path
    chances: Array
    chances_back: Array


class Sampler:
    def __init__(self, edges: Edges, longest: int) -> None:
        self._edges, self._base, self._longest = edges, edges.steps + 1, longest
        degrees = edges.by_node.astype(np.float32)
        entering = sparse.csr_array(degrees[:, np.arange(edges.steps) ^ 1].T)
        # How many edges of the second step leave the end of an average edge of the first, and their ends.
        self._growth = (entering @ degrees).toarray() / entering.sum(1).clip(1)[:, None]
        self._ends = np.diff(entering.indptr)

    def paths(self, step: int, facts: Array, most: int, work: int, random: np.random.Generator) -> list[Path]:
        """The empty path, the single steps, and the best longer ones whose cost for a query fits in `work`.

        `facts` is [facts, 2], and a path is the better the likelier it makes their ends.
        """
        chosen: list[Path] = [(), *((int(each),) for each in self._growth[step ^ 1].nonzero()[0])]
        sizes: dict[Path, float] = {(): 1.0}
        longer, spent = 0, 0.0
        for code in self._ranked_codes(facts, random)[: 3 * most].tolist():
            path = self._decoded(code)
            new, cost = self._cost(step, path, sizes)
            if spent + cost <= work and cost <= work / 8 and longer < most:
                chosen.append(path)
                sizes |= new
                longer, spent = longer + 1, spent + cost
        return chosen

    def _cost(self, step: int, path: Path, sizes: dict[Path, float]) -> tuple[dict[Path, float], float]:
        """The expected number of nodes that each new prefix reaches, and the work of walking them."""
        new, cost, size = {}, 0.0, 1.0
        for length, (before, own) in enumerate(zip((step ^ 1, *path), path, strict=False), 1):
            if path[:length] not in sizes:
                taken = size * self._growth[before, own]
                new[path[:length]] = min(taken, self._ends[own])
                cost += 3 + size / 2 + taken / 5 + new[path[:length]]
            size = new.get(path[:length], sizes.get(path[:length], 0))
        return new, cost

    def _decoded(self, code: int) -> Path:
        steps = []
        while code:
            code, digit = divmod(code, self._base)
            steps.append(digit - 1)
        return tuple(reversed(steps))

    def _ranked_codes(self, facts: Array, random: np.random.Generator) -> Array:
        sources, ends = facts.T
        half = (self._longest + 1) // 2
        out, back = self._walks(sources, ends, half, random), self._walks(ends, sources, half, random)
        met = [
            self._meetings(out[first], back[length - first], length - first)
            for length in range(2, self._longest + 1)
            for first in sorted({length // 2, (length + 1) // 2})
        ]
        none = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))]
        owners, codes, chances = map(np.concatenate, zip(*met, *none, strict=True))
        firsts, kinds = distinct_rows([codes, owners])
        distinct, places = np.unique(codes[firsts], return_inverse=True)
        # The root makes a path that serves many facts a little better than one that is sure of a few.
        scores = np.bincount(places, np.cbrt(np.bincount(kinds, chances)))
        order = np.argsort(-scores, kind="stable")
        return distinct[order[np.bincount(places)[order] >= _LEAST_FACTS]]

    def _meetings(self, out: _Walks, back: _Walks, back_length: int) -> tuple[Array, Array, Array]:
        """The fact, the code and the chance of each whole walk."""
        ours, theirs = (each.facts * self._edges.nodes + each.ends for each in (out, back))
        order = stable_order(theirs)
        starts, stops = (theirs[order].searchsorted(ours, side) for side in ("left", "right"))
        places, offsets = ranges(starts, np.minimum(stops - starts, _MEETINGS))
        first, second = owners_of(offsets), order[places]
        codes = out.codes[first] * self._base**back_length + back.codes_back[second]
        return out.facts[first], codes, out.chances[first] * back.chances_back[second]

    def _walks(self, starts: Array, others: Array, longest: int, random: np.random.Generator) -> list[_Walks]:
        """For each length. None comes to either end of its fact, so none takes the fact itself."""
        edges, zeros, ones = self._edges, np.zeros(len(starts), np.int64), np.ones(len(starts))
        levels = [_Walks(np.arange(len(starts)), starts, zeros, zeros, ones, ones)]
        for length in range(longest):
            last = levels[-1]
            walks, entries = _some_entries(edges.by_node, last.ends, last.facts, random)
            steps = edges.by_node.indices[entries].astype(np.int64)
            rows = steps * edges.nodes + last.ends[walks]
            taken, entries = _some_entries(edges.ends, rows, last.facts[walks], random)
            ends, facts = edges.ends.indices[entries].astype(np.int64), last.facts[walks[taken]]
            is_new = (ends != starts[facts]) & (ends != others[facts])
            taken, ends = taken[is_new], ends[is_new]
            walks, steps, rows = walks[taken], steps[taken], rows[taken]
            levels.append(
                _Walks(
                    last.facts[walks],
                    ends,
                    last.codes[walks] * self._base + steps + 1,
                    last.codes_back[walks] + ((steps ^ 1) + 1) * self._base**length,
                    last.chances[walks] / edges.degrees[rows],
                    last.chances_back[walks] / edges.degrees[(steps ^ 1) * edges.nodes + ends],
                )
            )
        return levels


def _some_entries(
    matrix: sparse.csr_array, rows: Array, facts: Array, random: np.random.Generator
) -> tuple[Array, Array]:
    """About _WALKS entries for each fact, spread evenly over its rows: positions in `rows`, and entries."""
    starts = matrix.indptr[rows].astype(np.int64)
    sizes = matrix.indptr[rows + 1] - starts
    share = _WALKS / np.bincount(facts)[facts]
    counts = np.minimum(sizes, (share + random.random(len(rows))).astype(np.int64))
    places, offsets = ranges(random.integers(1 << 30, size=len(rows)), counts)
    owners = owners_of(offsets)
    return owners, starts[owners] + places % sizes[owners]
