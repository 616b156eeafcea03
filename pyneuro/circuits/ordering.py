"""The order of the choices, on which a circuit's size depends.

Take the derivations one by one. The *frontier* has the nodes and choices that both an earlier and a later one
mention, and a circuit needs a node for about each of its states. We take the narrowest of some walks.
"""

import heapq
import math
import random
from collections import deque
from collections.abc import Callable, Sequence

from pyneuro.circuits.formulas import Formula

_FEW_STATES = 14  # bits. With no more in all, any order will do
_LONGEST_LINK = (
    4  # a longer conjunction, such as all the evidence, is one bit and does not hold its parts open
)
_STATES_A_STEP = 30  # a step of a greedy walk takes as long as compiling this many states
_MOST_WALKS, _MOST_STEPS = 60, 50_000
_ENTANGLED = 0.2  # bits for each such pair


def quick_order(formula: Formula) -> list[int]:
    """Those nearest to the questions come first."""
    if sum(math.log2(count + 1) for count in formula.counts) <= _FEW_STATES:
        return list(range(len(formula.counts)))
    links = _Links(formula)
    return links.choices(min(links.plain_walks(), key=links.states))


def careful_order(formula: Formula) -> list[int]:
    """It also tries greedy walks, for as long as they may pay."""
    links = _Links(formula)
    least, best = min((links.states(walk), walk) for walk in links.plain_walks())
    for seed in range(_MOST_WALKS):
        steps = (seed + 1) * len(links.members)
        if least < _STATES_A_STEP * steps or (seed > 1 and steps > _MOST_STEPS):
            break
        walk = links.greedy_walk(seed)
        least, best = min((least, best), (links.states(walk), walk))
    return links.choices(best)


class _Links:
    """Each derivation links some vertices: its node, and the nodes and choices of its literals."""

    def __init__(self, formula: Formula) -> None:
        self.first_choice = first = len(formula.derivations)
        self._bits = [1.0] * first + [math.log2(count + 1) for count in formula.counts]
        vertices = list(range(first))
        for node, choice, _ in formula.outcomes:
            vertices[node] = first + choice
        self.members: list[list[int]] = []
        self._below: list[list[int]] = []  # each link's nodes but its own
        self._own: list[range] = []  # each node's links
        for node, derivations in enumerate(formula.derivations):
            self._own.append(range(len(self.members), len(self.members) + len(derivations)))
            for literals in derivations:
                used = list(dict.fromkeys([vertices[abs(each)] for each in literals]))
                self._below.append(below := [each for each in used if each < first])
                kept = used if len(below) <= _LONGEST_LINK else [each for each in used if each >= first]
                self.members.append([node, *(each for each in kept if each != node)])
        self._around: list[list[int]] = [[] for _ in self._bits]
        for link, members in enumerate(self.members):
            for vertex in members:
                self._around[vertex].append(link)
        self._roots = list(dict.fromkeys(node for question in formula.questions for node in question))

    def choices(self, walk: Sequence[int]) -> list[int]:
        """In the order in which the walk meets them."""
        met = (
            each - self.first_choice
            for link in walk
            for each in self.members[link]
            if each >= self.first_choice
        )
        return list(dict.fromkeys([*met, *range(len(self._bits) - self.first_choice)]))

    def plain_walks(self) -> list[list[int]]:
        return [self._walk(deque.popleft), self._walk(deque.pop)]

    def states(self, order: Sequence[int]) -> float:
        """Of all the frontiers. Each node that is derived before it is used may bear on each that is not."""
        left, total = [len(each) for each in self._around], 0.0
        unused = [len(around) - len(own) for around, own in zip(self._around, self._own, strict=False)]
        is_early, width, early = [False] * len(left), 0.0, 0
        for link in order:
            head, *others = self.members[link]
            for vertex in (head, *others):
                width += self._growth(vertex, left)
                left[vertex] -= 1
            for node in (each for each in others if each < self.first_choice):
                unused[node] -= 1
                if is_early[node] and not unused[node]:
                    early -= 1
            if unused[head] and not is_early[head]:
                is_early[head], early = True, early + 1
            total += 2 ** min(width + _ENTANGLED * early * width, 900)
        return total

    def _growth(self, vertex: int, left: Sequence[int]) -> float:
        """Of the frontier, at a link of this vertex. `left` counts the links that each has yet to meet."""
        return self._bits[vertex] * ((left[vertex] == len(self._around[vertex])) - (left[vertex] == 1))

    def _walk(self, take: Callable[[deque[int]], int]) -> list[int]:
        """Down from each question: by breadth if `take` takes from the left, and else by depth."""
        order, seen = [], set()
        for root in self._roots:
            waiting = deque(self._own[root] if root not in seen else ())
            seen.add(root)
            while waiting:
                order.append(link := take(waiting))
                for node in self._below[link]:
                    if node not in seen:
                        seen.add(node)
                        waiting.extend(self._own[node])
        return order

    def greedy_walk(self, seed: int) -> list[int]:
        """Of the links that touch the frontier, always the one that widens it least. A seed breaks ties."""
        left, noise = [len(each) for each in self._around], random.Random(seed)
        starts = self._walk(deque.popleft)
        starts = [noise.choice(starts)] * (seed > 1) + starts
        ties: dict[int, float] = {}
        taken: dict[int, None] = {}

        def entry(link: int) -> tuple[float, float, int]:
            growth = sum(self._growth(vertex, left) for vertex in self.members[link])
            if link not in ties:
                ties[link] = noise.random() if seed > 1 else (-1) ** seed * len(ties)
            return growth, ties[link], link

        for start in starts:
            waiting = [] if start in taken else [entry(start)]
            while waiting:
                if (link := heapq.heappop(waiting)[-1]) in taken:
                    continue
                taken[link] = None
                for vertex in self.members[link]:
                    left[vertex] -= 1
                for vertex in self.members[link]:
                    if left[vertex] in (1, len(self._around[vertex]) - 1):
                        for other in self._around[vertex]:
                            if other not in taken:
                                heapq.heappush(waiting, entry(other))
        return list(taken)
