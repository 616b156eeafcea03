"""What can be reached in a graph, such as that of the predicates that read each other."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def reachable(starts: Iterable[T], following: Callable[[T], Iterable[T]]) -> list[T]:
    """The starts and all that follows from them, breadth first, each once."""
    found = list(starts)
    known = set(found)
    for each in found:  # which grows
        for other in following(each):
            if other not in known:
                known.add(other)
                found.append(other)
    return found
