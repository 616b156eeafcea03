"""Which worlds and queries one process, or one of its threads, proves."""

from dataclasses import dataclass

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.relation import COMMON


@dataclass(frozen=True, slots=True, eq=False)
class Work:
    worlds: range  # without worlds, COMMON alone
    query_part: tuple[int, int]  # (k, n): the kth of n equal runs of the queries
    data: BoundData

    @staticmethod
    def of(data: BoundData, share: tuple[int, int], world: int | None) -> "Work":
        """The kth of n runs of the worlds; with one world, of its queries."""
        worlds = range(len(data.examples)) if world is None else range(world, world + 1)
        whole = Work(worlds if data.examples else range(COMMON, COMMON + 1), share, data)
        return whole if len(worlds) <= 1 else Work(whole.runs(share[1])[share[0]], (0, 1), data)

    @property
    def common_size(self) -> int:
        return sum(facts.most_in(COMMON) for facts in self.data.facts.values())

    @property
    def own_sizes(self) -> Array:
        """One more than the number of each world's own facts."""
        sizes = np.ones(len(self.worlds), np.int64)
        for layer in (layer for facts in self.data.facts.values() for layer in facts.layers):
            counts = np.diff(layer.offsets[max(self.worlds.start, 0) + 1 : self.worlds.stop + 2])
            sizes[: len(counts)] += counts
        return sizes

    def runs(self, count: int) -> list[range]:
        """Runs of worlds with about as many facts. Being runs, they give one forest on any machine."""
        if count == 1:
            return [self.worlds]
        totals = np.cumsum(self.own_sizes)
        cuts = np.searchsorted(totals, totals[-1] * np.arange(1, count) / count, "right").tolist()
        return [self.worlds[start:stop] for start, stop in zip([0, *cuts], [*cuts, None], strict=True)]
