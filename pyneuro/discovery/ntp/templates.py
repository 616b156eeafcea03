"""The shapes of rule templates, and a count of what each rule of those shapes would derive."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pyneuro.arrays import Array, distinct_rows, offsets_of, take_segments
from pyneuro.discovery.links import Links
from pyneuro.errors import DataError, LimitError, TrainingError

# A body leads from the head's first argument to its second, along each atom or against it.
SHAPES = {
    "implication": ("ahead",),
    "inverse": ("back",),
    "chain": ("ahead", "ahead"),
    "fork": ("back", "ahead"),
    "join": ("ahead", "back"),
    "chain3": ("ahead", "ahead", "ahead"),
}
FEW_PATHS = 200_000  # up to here, the default takes the shapes that are costly in a dense graph


class Clause(NamedTuple):
    head: int
    shape: str
    path: tuple[int, ...]  # the body's relations


class Tally(NamedTuple):
    support: int  # the facts that a rule derives
    derived: int  # all the pairs that it derives


@dataclass(frozen=True, slots=True, eq=False)
class Survey:
    pairs: dict[str, Array]  # for each shape, [pairs, 2] the constants that its body connects
    tallies: dict[Clause, Tally]  # of the rules that derive a fact


def choose_shapes(links: Links, templates: str | Sequence[str] | None) -> list[str]:
    if templates is None:
        optional = [shape for shape in ("fork", "join", "chain3") if _walks(links, shape) <= FEW_PATHS]
        return ["implication", "inverse", "chain", *optional]
    given = templates if isinstance(templates, list | tuple) else str(templates).split(",")
    names = [str(name).strip() for name in given]
    if not names or set(names) - set(SHAPES):
        raise TrainingError(f"templates takes some of {', '.join(SHAPES)}, not {templates!r}")
    return list(dict.fromkeys(names))


def _edges(links: Links, way: str) -> Array:
    return links.facts if way == "ahead" else links.facts[:, [0, 2, 1]]


def _walks(links: Links, shape: str) -> int:
    """An upper bound on the paths, found without listing them."""
    size = len(links.constants)
    ending = np.ones(size)
    for way in SHAPES[shape]:
        _, sources, targets = _edges(links, way).T
        ending = sparse.coo_array((np.ones(len(sources)), (targets, sources)), (size, size)) @ ending
    return int(ending.sum())


def _derived(links: Links, shape: str) -> Array:
    """Distinct rows of X, Y and the body's relations, for the paths that meet no constant twice."""
    nodes = np.arange(len(links.constants))[:, None]
    path = np.empty((len(nodes), 0), np.int64)
    for way in SHAPES[shape]:
        edges = _edges(links, way)
        edges = edges[edges[:, 1].argsort(kind="stable")]
        offsets = offsets_of(np.bincount(edges[:, 1], minlength=len(links.constants)))
        taken, spans = take_segments(offsets, nodes[:, -1])
        before = np.repeat(np.arange(len(nodes)), np.diff(spans))
        fresh = (nodes[before] != edges[taken, 2:]).all(1)
        before, taken = before[fresh], taken[fresh]
        nodes, path = np.c_[nodes[before], edges[taken, 2]], np.c_[path[before], edges[taken, 0]]
    rows = np.c_[nodes[:, 0], nodes[:, -1], path]
    return rows[distinct_rows(list(rows.T))[0]]


def survey(links: Links, shapes: Sequence[str], max_paths: int) -> Survey:
    walks = {shape: _walks(links, shape) for shape in shapes}
    if sum(walks.values()) > max_paths:
        raise LimitError(
            f"the templates match up to {sum(walks.values()):,} paths, and max_paths is {max_paths:,}. "
            f"Raise it, or give templates without {max(walks, key=walks.__getitem__)}. "
            "The method paths takes large graphs"
        )
    size, (relations, subjects, objects) = len(links.constants), links.facts.T
    pairs, tallies = {}, {}
    for shape in shapes:
        rows = _derived(links, shape)
        keys = rows[:, 0] * size + rows[:, 1]
        pairs[shape] = np.stack(np.divmod(np.unique(keys), size), 1)
        if not len(rows):
            continue
        first, bodies = distinct_rows(list(rows[:, 2:].T))
        _, places = np.unique(np.r_[keys, subjects * size + objects], return_inverse=True)
        derives = _marks(bodies, places[: len(rows)], len(places))
        support = (derives @ _marks(relations, places[len(rows) :], len(places)).T).tocoo()
        derived, paths = np.bincount(bodies).tolist(), list(map(tuple, rows[first, 2:].tolist()))
        for body, head, count in zip(support.row.tolist(), support.col.tolist(), support.data, strict=True):
            if (shape, paths[body]) != ("implication", (head,)):
                tallies[Clause(head, shape, paths[body])] = Tally(int(count), derived[body])
    if not tallies:
        raise DataError(
            "no fact has a path of other facts between its two arguments, so there is no rule to find. "
            f"The templates tried: {', '.join(shapes)}"
        )
    return Survey(pairs, tallies)


def _marks(rows: Array, columns: Array, width: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.int64), (rows, columns)), (rows.max() + 1, width))
