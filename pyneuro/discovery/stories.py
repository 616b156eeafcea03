"""Relation-prediction data: worlds of `edge(From, To, Relation)` with labels on `relation(From, To)`."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pyneuro.data import Data
from pyneuro.data.prolog import written
from pyneuro.data.relation import COMMON, Relation
from pyneuro.discovery.known import known_rules
from pyneuro.errors import DataError
from pyneuro.ir.program import Cell, cell_text
from pyneuro.options import require, whole

Chain = tuple[str, ...]  # the relations along a path
_Entering = dict[Cell, list[tuple[Cell, int]]]  # for each node, its edges' sources and their relations' ranks
_FORM = "edge(ann, bob, father). edge(bob, cy, sister). aunt :: relation(ann, cy)."


@dataclass(frozen=True, slots=True)
class Limits:
    """Which paths count. A path follows the edges' direction, and takes no edge twice."""

    paths: int = 16  # distinct chains for a pair: the shortest, then the first in Prolog's order
    longest: int = 24  # edges on a path
    slack: int = 0  # edges more than the shortest path has

    def __post_init__(self) -> None:
        require(whole(1), paths=self.paths)
        require(whole(2), longest=self.longest)
        require(whole(0), slack=self.slack)


@dataclass(frozen=True, slots=True)
class Story:
    """One labelled pair of nodes."""

    example: str | None
    source: Cell
    target: Cell
    label: str
    chains: tuple[Chain, ...]  # distinct, shortest first; none if no path is within the limits


@dataclass(frozen=True, slots=True)
class Stories:
    stories: tuple[Story, ...]
    labels: tuple[str, ...]  # the most frequent first
    relations: tuple[str, ...]  # the labels, then those that only edges have
    limits: Limits
    numbers: Mapping[str, int]  # the names that the data has as integers
    pathless: int = 0  # labelled pairs that were left out for want of a path

    def __iter__(self) -> Iterator[Story]:
        return iter(self.stories)

    def __len__(self) -> int:
        return len(self.stories)

    def split(self, fraction: float, seed: int) -> tuple["Stories", "Stories"]:
        """Training and validation stories, drawn from the seed. Training keeps at least one."""
        count = min(round(fraction * len(self)), len(self) - 1)
        held = set(random.Random(seed).sample(range(len(self)), count))
        train = tuple(story for k, story in enumerate(self) if k not in held)
        valid = tuple(story for k, story in enumerate(self) if k in held)
        return replace(self, stories=train), replace(self, stories=valid)

    def terms(self, names: Sequence[str]) -> list[str]:
        """Names as Prolog text, quoted where they must be."""
        return written([self.numbers.get(name, name) for name in names])


def read_stories(data: Data, limits: Limits | None = None, *, keep_pathless: bool = False) -> Stories:
    """Each labelled pair with its chains. Pairs without a path are counted, and dropped unless kept."""
    limits = limits or Limits()
    edges, labelled = _edges(data), _labels(data)
    # Prolog's standard order, so that the written model keeps the same chains where there are too many.
    cells = sorted({*(name for *_, name in edges), *labelled.values()}, key=lambda c: (type(c) is str, c))
    names = [str(cell) for cell in cells]
    if len(set(names)) < len(names):
        raise DataError(f"the relation {Counter(names).most_common(1)[0][0]} is both a number and text")
    rank = {cell: k for k, cell in enumerate(cells)}
    entering: dict[int, _Entering] = defaultdict(dict)
    for world, source, target, cell in edges:
        entering[world].setdefault(target, []).append((source, rank[cell]))
    stories = []
    for (world, source, target), label in labelled.items():
        graphs = [entering[each] for each in {world, COMMON} if each in entering]
        chains = tuple(tuple(names[k] for k in chain) for chain in _chains(graphs, source, target, limits))
        example = None if world == COMMON else data.examples[world]
        stories.append(Story(example, source, target, str(label), chains))
    joined = [story for story in stories if story.chains]
    if not joined:
        first = stories[0]
        where = "" if first.example is None else f" in example {first.example}"
        raise DataError(
            f"no labelled pair is joined by a path: none leads from {cell_text(first.source)} to "
            f"{cell_text(first.target)}{where}. A path follows edge(From, To, Relation) from From to To, "
            f"for at most {limits.longest} edges (the option longest)"
        )
    counts = Counter(story.label for story in stories)
    labels = tuple(sorted(counts, key=lambda name: (-counts[name], name)))
    return Stories(
        tuple(stories if keep_pathless else joined),
        labels,
        (*labels, *(name for name in names if name not in counts)),
        limits,
        {str(cell): cell for cell in cells if type(cell) is int},
        len(stories) - len(joined),
    )


def read_known(text: str | None) -> list[tuple[str, str, str]]:
    """A user's rules as (first, second, head), from clauses or from the `rule` lines of a discovered file."""
    advice = "this is not a chain of two relations. Write a rule as aunt(X, Y) :- father(X, Z), sister(Z, Y)."
    rules = known_rules("compositions", text, advice)
    return list(dict.fromkeys((rule.body[0], rule.body[1], rule.head) for rule in rules))


def _facts(data: Data, key: str) -> Iterator[tuple[Relation, int, tuple[Any, ...]]]:
    """Each fact's part, its row there, and its world, arguments and value."""
    for part in data.relations:
        if part.key == key:
            values = [None] * len(part) if part.values is None else part.values.tolist()
            columns = [column.tolist() for column in part.columns]
            for row, fact in enumerate(zip(part.worlds.tolist(), *columns, values, strict=True)):
                yield part, row, fact


def _edges(data: Data) -> list[tuple[int, Cell, Cell, str | int]]:
    """Each as its world, source, target and relation."""
    edges = []
    for part, row, (world, source, target, name, value) in _facts(data, "edge/3"):
        if type(name) not in (str, int) or value is not None:
            raise DataError(
                f"{part.where(row)}: {part.atom(row)} must have no value, and an atom or integer as relation"
            )
        edges.append((world, source, target, name))
    if not edges:
        has = ", ".join(data.counts()) or ("only tables, which are not read" if data.tables else "nothing")
        raise DataError(f"the data has no facts of edge/3; it has {has}. Write them as: {_FORM}")
    return edges


def _labels(data: Data) -> dict[tuple[int, Cell, Cell], str | int]:
    """By world, source and target."""
    labels: dict[tuple[int, Cell, Cell], str | int] = {}
    for part, row, (world, source, target, label) in _facts(data, "relation/2"):
        if type(label) not in (str, int):
            raise DataError(f"{part.where(row)}: {part.atom(row)} needs a relation as its label: {_FORM}")
        if (other := labels.setdefault((world, source, target), label)) != label:
            raise DataError(f"{part.where(row)}: {part.atom(row)} has two labels, {other} and {label}")
    if not labels:
        raise DataError(f"the data has no labels on relation/2 to learn from. Write them as: {_FORM}")
    return labels


def _chains(graphs: Sequence[_Entering], source: Cell, target: Cell, limits: Limits) -> list[tuple[int, ...]]:
    """Back from the target a step at a time. Each node keeps few chains, so the work is never exponential."""
    # For each node, some chains from it to the target, each with the edges that it has used.
    reached: dict[Cell, list[tuple[tuple[int, ...], set[object]]]] = {target: [((), set())]}
    found: list[tuple[int, ...]] = []
    for length in range(1, limits.longest + 1):
        # Paths with the same chain count as one, which has used the edges of them all.
        before: dict[Cell, dict[tuple[int, ...], set[object]]] = defaultdict(dict)
        for node, paths in reached.items():
            for start, name in (edge for graph in graphs for edge in graph.get(node, ())):
                edge = start, node, name
                for chain, used in paths:
                    if edge not in used:
                        before[start].setdefault((name, *chain), set()).update(used, [edge])
        reached = {node: sorted(paths.items())[: limits.paths] for node, paths in before.items()}
        found += [chain for chain, _ in reached.get(source, ())]
        if not reached or len(found) >= limits.paths or (found and length >= len(found[0]) + limits.slack):
            break
    return found[: limits.paths]
