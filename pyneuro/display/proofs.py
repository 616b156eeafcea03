"""What the pictures of a proof have in common: its scale, and what starts unfolded."""

import heapq
import math
from collections.abc import Sequence

from pyneuro.explain.results import Step


def fractions(shares: Sequence[float]) -> list[float]:
    """Each share's size, as a part of the largest. One that is not finite has none."""
    sizes = [abs(share) if math.isfinite(share) else 0.0 for share in shares]
    largest = max(sizes, default=0.0) or 1.0
    return [size / largest for size in sizes]


def unfolded(proof: Step, rows: int) -> set[int]:
    """The ids of the steps to show open: the root, then the largest, while about `rows` rows are in view."""
    opened: set[int] = set()
    waiting, seen = [(0.0, 0, proof)], 1
    while waiting:
        step = heapq.heappop(waiting)[-1]
        if step is proof or seen + len(step.steps) <= rows:
            opened.add(id(step))
            for below in step.steps:
                seen += 1
                heapq.heappush(waiting, (-abs(below.share), seen, below))
    return opened
