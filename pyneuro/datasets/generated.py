"""Tasks that are drawn at random, so there is nothing to download. A seed fixes each of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pyneuro.arrays import Array
from pyneuro.errors import DataError

__all__ = ["RoadMap", "Sentence", "Trajectory", "road_maps", "ropes", "sentences"]

Range = tuple[int, int]  # both ends included


def _sizes(count: int, sizes: Range, least: int, random: np.random.Generator) -> Iterator[int]:
    if not least <= sizes[0] <= sizes[1]:
        raise DataError(f"sizes are (fewest, most), with {least} <= fewest <= most, not {sizes}")
    return (int(random.integers(*sizes, endpoint=True)) for _ in range(count))


THRESHOLD = 20  # higher gives fewer roads beyond the spanning tree


@dataclass(frozen=True, slots=True, eq=False)
class RoadMap:
    """A connected graph of points in the unit square, with each road in both directions."""

    position: Array  # [nodes, 2]
    senders: Array  # [edges]
    receivers: Array  # [edges]
    lengths: Array  # [edges]
    previous: Array  # [from, to] the node before the last on the shortest path
    chance: Array  # [from * to] how likely each pair of ends is: all numbers of hops are equally likely

    def moved(self, random: np.random.Generator, spread: float) -> "RoadMap":
        """The same roads between points that have each moved a little, so with new lengths and paths."""
        position = random.normal(self.position, spread)
        lengths, previous = _measure(position, self.senders, self.receivers)
        return replace(self, position=position, lengths=lengths, previous=previous)

    def task(self, random: np.random.Generator) -> dict[str, Any]:
        """A graph dict with a random source and target, and the shortest path between them as labels."""
        count = len(self.position)
        source, node = divmod(random.choice(count * count, p=self.chance), count)
        ends = np.zeros((count, 2))
        ends[source, 0] = ends[node, 1] = 1
        before = np.full(count, -1)
        while node != source:
            before[node] = self.previous[source, node]
            node = before[node]
        return {
            "n_node": count,
            "senders": self.senders,
            "receivers": self.receivers,
            "ends": ends,
            "edge_length": self.lengths,
            "on_path": (before >= 0) | (ends[:, 0] == 1),
            "edge_on_path": before[self.receivers] == self.senders,
        }


def road_maps(count: int, nodes: Range = (8, 16), seed: int = 0) -> list[RoadMap]:
    """Geographical threshold graphs, each joined with its minimum spanning tree."""
    random = np.random.default_rng(seed)
    return [_road_map(size, random) for size in _sizes(count, nodes, 2, random)]


def _road_map(count: int, random: np.random.Generator) -> RoadMap:
    from scipy.sparse import csgraph

    position, pull = random.random((count, 2)), random.exponential(size=count)
    distance = np.linalg.norm(position[:, None] - position, axis=2)
    tree = csgraph.minimum_spanning_tree(distance).toarray() > 0
    joined = (tree | tree.T | (pull[:, None] + pull >= THRESHOLD * distance**2)) & (distance > 0)
    senders, receivers = joined.nonzero()
    lengths, previous = _measure(position, senders, receivers)
    hops = np.zeros((count, count), np.int64)
    for _ in range(count):
        hops = np.where(previous < 0, 0, np.take_along_axis(hops, previous.clip(0), 1) + 1)
    chance = ((hops > 0) / np.bincount(hops.ravel())[hops]).ravel()
    return RoadMap(position, senders, receivers, lengths, previous, chance / chance.sum())


def _measure(position: Array, senders: Array, receivers: Array) -> tuple[Array, Array]:
    """The roads' lengths, and Floyd and Warshall's predecessors. On maps this small, scipy's is slower."""
    count, lengths = len(position), np.linalg.norm(position[senders] - position[receivers], axis=1)
    distance, previous = np.where(np.eye(count), 0, np.inf), np.full((count, count), -1)
    distance[senders, receivers], previous[senders, receivers] = lengths, senders
    for via in range(count):
        through = distance[:, via, None] + distance[via]
        previous = np.where(through < distance, previous[via], previous)
        distance = np.minimum(distance, through)
    return lengths, previous


TIME_STEP = 0.05
STIFFNESS = 50
REST_LENGTH = 1
GRAVITY = 10
DRAG = 0.2


class Trajectory(NamedTuple):
    """Unit masses in a row, each joined to the next by a spring. The first and the last are held."""

    position: Array  # [steps + 1, masses, 2]
    velocity: Array  # [steps + 1, masses, 2]

    def graph(self, step: int = 0) -> dict[str, Any]:
        """A graph dict of one moment, with each spring in both directions."""
        masses = np.arange(self.position.shape[1])
        return {
            "n_node": len(masses),
            "senders": np.concatenate([masses[:-1], masses[1:]]),
            "receivers": np.concatenate([masses[1:], masses[:-1]]),
            "position": self.position[step],
            "velocity": self.velocity[step],
            "free": (masses > 0) & (masses < masses[-1]),
        }


def ropes(count: int, masses: Range = (5, 8), steps: int = 50, seed: int = 0) -> list[Trajectory]:
    """Ropes that are thrown from a roughly straight line, and swing under gravity."""
    random = np.random.default_rng(seed)
    return [_rope(size, steps, random) for size in _sizes(count, masses, 3, random)]


def _rope(count: int, steps: int, random: np.random.Generator) -> Trajectory:
    position, velocity = np.zeros((2, steps + 1, count, 2))
    spacing = random.uniform(0.8, 1.4), random.uniform(-0.3, 0.3)
    position[0] = np.outer(np.arange(count), spacing) + random.normal(0, 0.1, (count, 2))
    velocity[0, 1:-1] = random.normal(0, 1, (count - 2, 2))
    for step in range(steps):
        spring = np.diff(position[step], axis=0)
        pull = STIFFNESS * spring * (1 - REST_LENGTH / np.linalg.norm(spring, axis=1, keepdims=True))
        force = np.diff(pull, axis=0) - (0, GRAVITY) - DRAG * velocity[step, 1:-1]
        # The new velocity moves the mass: plain Euler steps would add energy.
        velocity[step + 1, 1:-1] = velocity[step, 1:-1] + TIME_STEP * force
        position[step + 1] = position[step] + TIME_STEP * velocity[step + 1]
    return Trajectory(position, velocity)


TRAITS = {
    "cats": {"small", "furry", "quick"},
    "whales": {"large", "wet"},
    "bears": {"large", "furry", "quick"},
    "frogs": {"small", "wet", "quick"},
    "snails": {"small", "wet"},
}
# The words before and between two clauses, and what they mean.
CONNECTIVES = [
    ("both", "and", lambda a, b: a and b),
    ("either", "or", lambda a, b: a or b),
    ("neither", "nor", lambda a, b: not (a or b)),
    ("if", "then", lambda a, b: not a or b),
]


class Sentence(NamedTuple):
    words: tuple[str, ...]
    true: bool


def sentences(count: int, clauses: Range = (1, 4), seed: int = 0) -> list[Sentence]:
    """Statements such as "if cats are wet then it is false that bears are large". Some may repeat."""
    random = np.random.default_rng(seed)
    return [_sentence(size, random) for size in _sizes(count, clauses, 1, random)]


def _sentence(clauses: int, random: np.random.Generator) -> Sentence:
    if random.random() < 0.15:
        words, true = _sentence(clauses, random)
        return Sentence(("it", "is", "false", "that", *words), not true)
    if clauses == 1:
        animal = str(random.choice(list(TRAITS)))
        trait = str(random.choice(sorted(set().union(*TRAITS.values()))))
        return Sentence((animal, "are", trait), trait in TRAITS[animal])
    before, between, meaning = CONNECTIVES[random.integers(len(CONNECTIVES))]
    first = int(random.integers(1, clauses))
    left, right = _sentence(first, random), _sentence(clauses - first, random)
    return Sentence((before, *left.words, between, *right.words), meaning(left.true, right.true))
