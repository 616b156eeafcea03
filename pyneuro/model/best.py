"""The best k candidates of a ranking's queries."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data import Data
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.relation import column_of, exact_cell
from pyneuro.errors import GroundingError
from pyneuro.grounding.binding import bind_data
from pyneuro.grounding.ground import world_of
from pyneuro.grounding.ranking import RankingProver
from pyneuro.grounding.sets.frame import Goals
from pyneuro.language.goal_dates import GoalDates
from pyneuro.model.lists import Lists
from pyneuro.model.model import Model
from pyneuro.model.scoring import Scored, Scorer
from pyneuro.options import require, whole
from pyneuro.progress import progress_bar

_LONG_LIST = 500

Columns = Sequence[Sequence[Any] | Array]  # one for each argument but the ranked one


class Ranked(NamedTuple):
    query: str  # the atom, as `writeq` prints it
    example: str | None
    value: float
    rank: int  # from 1
    item: Any


@dataclass(frozen=True, eq=False)
class Best:
    """A row for each of the best items, query by query and the best first. Every array is [rows]."""

    queries: Array  # each row's position among the queries that were asked
    ranks: Array  # from 1
    scores: Array
    missing_members: tuple[str, ...]  # weights that the candidates use, and that read as zeros
    _atoms: Goals = field(repr=False)
    _prover: RankingProver = field(repr=False)

    def __len__(self) -> int:
        return len(self.ranks)

    @cached_property
    def arguments(self) -> tuple[Array, ...]:
        """The atoms, as a column for each argument."""
        return tuple(map(self._prover.cells, self._atoms.arguments))

    @property
    def items(self) -> Array:
        return self.arguments[self._prover.ranking.argument]

    @property
    def examples(self) -> Array:
        return self._prover.examples(self._atoms)

    def __iter__(self) -> Iterator[Ranked]:
        columns = self.examples, self.scores, self.ranks, self.items
        return map(Ranked, self._prover.atom_texts(self._atoms), *(column.tolist() for column in columns))


def rank(
    model: Model,
    data: Data | BoundData | None,
    queries: str | Sequence[str] | Columns,
    top: int | None = None,
    *,
    example: str | int | None = None,
    progress: bool = False,
) -> Best:
    """The best `top` candidates of each query of a ranking; by default as many as its output says.

    The queries are goals such as `buys(17, P)`, or else a column for each argument but the ranked one.
    Items with equal scores are in the standard order. `example` picks one world.
    """
    require(whole(1).or_none(), GroundingError, top=top)
    prover = RankingProver(model.source, bind_data(model.source, data, model.provenance.column_types))
    asked = _queries(prover, queries, world_of(prover.bound, example))
    return _best_items(model, prover, asked, top or prover.ranking.top, progress=progress)


def _queries(prover: RankingProver, asked: str | Sequence[str] | Columns, world: int | None) -> Goals:
    """Goals, or else columns of arguments. Each is asked in every world, or in one."""
    asked = [asked] if isinstance(asked, str) else asked
    if goals := [each for each in asked if isinstance(each, str)]:
        return prover.queries_of(GoalDates(prover.source, prover.bound).in_seconds(goals), world)
    if len(asked) != prover.arity - 1 or len(set(map(len, asked))) > 1:
        raise GroundingError(
            f"the queries of {prover.key} are goals, or else {prover.arity - 1} columns of one length:"
            " one for each argument but the ranked one"
        )
    worlds, count = prover.worlds(world), max(map(len, asked), default=1)
    rows, own = np.divmod(np.arange(count * len(worlds)), len(worlds))
    columns = (prover.indexed.constants.of_column(_column(each))[rows] for each in asked)
    return Goals(len(rows), worlds.take(own).worlds, tuple(columns))


def _column(cells: Any) -> Array:
    if isinstance(cells, np.ndarray) and cells.dtype in (np.int64, np.float64):
        return cells
    plain = [each.item() if isinstance(each, np.number | np.str_) else exact_cell(each) for each in cells]
    for cell in plain:
        if type(cell) not in (str, int, float, tuple):
            raise GroundingError(
                f"{cell!r} cannot be the argument of a query: give a text, a number, or a date as seconds"
            )
    return column_of(plain)


def _best_items(model: Model, prover: RankingProver, queries: Goals, top: int, *, progress: bool) -> Best:
    texts, none = np.full(len(queries), prover.key, object), np.zeros(0, np.int64)
    found = [(none, none, none, np.zeros(0))]
    scorer = Scorer(model, prover, queries, texts)
    with progress_bar(
        progress, total=len(queries), desc="ranking", unit=" queries", delay=1, leave=False
    ) as bar:
        for rows, candidates in prover.candidates_in_pieces(queries):
            for scored in scorer.chunks(rows, candidates):
                kept = scored.proved & _may_be_best(scored, top)
                found.append(_best_of(scored.lists.where(kept), scored.logits[kept], top))
                bar.update(len(scored.run))
    own, items, ranks, scores = map(np.concatenate, zip(*found, strict=True))
    return Best(own, ranks, scores, tuple(scorer.missing), prover.atoms(queries.take(own), items), prover)


def _may_be_best(scored: Scored, top: int) -> Array:
    """A mask that saves sorting long lists."""
    kept, offsets = np.ones(len(scored.logits), bool), scored.lists.offsets
    for row in np.flatnonzero(scored.lists.sizes > max(top, _LONG_LIST)):
        own = slice(*offsets[row : row + 2])
        kept[own] = ~(-scored.logits[own] > np.partition(-scored.logits[own], top - 1)[top - 1])
    return kept


def _best_of(lists: Lists, scores: Array, top: int) -> tuple[Array, Array, Array, Array]:
    """The queries, items, ranks and scores."""
    owners = lists.owners
    ranks = np.arange(len(owners)) - lists.offsets[owners] + 1
    kept = ranks <= top
    best = np.lexsort((-scores, owners))[kept]
    return lists.queries[owners[kept]], lists.items[best], ranks[kept], scores[best]
