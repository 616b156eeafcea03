"""What the pictures of a proof have in common: its scale, its short file names, and what starts unfolded."""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from pyneuro.explain.results import FailedRule, Step

_NEXT_PLACE = re.compile(r"(?<=\d), ")
_IN_FOLDER = re.compile(r"(?P<folder>.*/)?(?P<file>[^/]+):(?P<line>\d+)")


def fractions(shares: Sequence[float]) -> list[float]:
    """Each share's size, as a part of the largest. One that is not finite has none."""
    sizes = [abs(share) if math.isfinite(share) else 0.0 for share in shares]
    largest = max(sizes, default=0.0) or 1.0
    return [size / largest for size in sizes]


def short_places(places: Iterable[str]) -> dict[str, str]:
    """Each file:line without its folder, unless two of the files have one name. A place may list several."""
    listed = {place: _NEXT_PLACE.split(place) for place in places}
    matches = {one: _IN_FOLDER.fullmatch(one) for several in listed.values() for one in several}
    folders = defaultdict(set)
    for match in filter(None, matches.values()):
        folders[match["file"]].add(match["folder"])
    short = {
        one: f"{match['file']}:{match['line']}" if match and len(folders[match["file"]]) == 1 else one
        for one, match in matches.items()
    }
    return {place: ", ".join(short[one] for one in several) for place, several in listed.items()}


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


def failed_rules(rules: Sequence[FailedRule], depth: int = 0) -> Iterator[tuple[int, FailedRule]]:
    """As `Step.walk`."""
    for rule in rules:
        yield depth, rule
        yield from failed_rules(rule.rules, depth + 1)
