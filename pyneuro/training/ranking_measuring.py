"""A ranking's metrics, from the scores of all its candidates, beside those of the most popular items."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import numpy as np
import torch

from pyneuro.arrays import Array, take_segments
from pyneuro.grounding.ranking import Candidates, Relevant
from pyneuro.model.lists import Lists
from pyneuro.model.model import Model
from pyneuro.model.scoring import Scorer
from pyneuro.model.trained_labels import FITTED
from pyneuro.progress import progress_bar
from pyneuro.runtime.listwise import list_losses
from pyneuro.training.blame import ADVICE
from pyneuro.training.ranking_formulas import filtered_metrics, query_metrics
from pyneuro.training.ranking_labels import Labels
from pyneuro.training.ranking_offers import Offers
from pyneuro.training.ranking_queries import RankedQueries
from pyneuro.training.result import Part, Result

BASELINE = "ranks the candidates by how often each was relevant in training"

_log = logging.getLogger(__name__)


class _Means(ABC):
    """Of each metric over the queries, which come in chunks."""

    def __init__(self) -> None:
        self._values: dict[str, list[Array]] = {}
        self.is_finite = True

    @abstractmethod
    def _metrics(self, lists: Lists, scores: Array) -> Iterator[dict[str, Array]]: ...

    def add(self, lists: Lists, scores: Array) -> None:
        self.is_finite &= bool(np.isfinite(scores).all())
        for found in self._metrics(lists, scores):
            for name, values in found.items():
                self._values.setdefault(name, []).append(values)

    def means(self) -> dict[str, float]:
        every = {name: np.concatenate(own) for name, own in self._values.items()}
        return {
            name: float(own.mean()) if len(own) and self.is_finite else math.nan
            for name, own in every.items()
        }


class _QueryMeans(_Means):
    def __init__(self, totals: Array, top: int) -> None:
        super().__init__()
        self._totals, self._top = totals, top

    def _metrics(self, lists: Lists, scores: Array) -> Iterator[dict[str, Array]]:
        found = query_metrics(lists.offsets, scores, lists.relevant, self._totals[lists.queries], self._top)
        labels = torch.from_numpy(np.stack([lists.owners, lists.relevant], axis=1))
        yield found | {"loss": list_losses(torch.from_numpy(scores).double(), labels).numpy()}


class _FilteredMeans(_Means):
    """Each measured atom meets the candidates that are relevant in no part."""

    def __init__(self, relevant: Relevant, positions: Array) -> None:
        super().__init__()
        self._relevant, self._is_measured = relevant, np.isin(np.arange(len(relevant.items)), positions)

    def _metrics(self, lists: Lists, scores: Array) -> Iterator[dict[str, Array]]:
        kinds, items = self._relevant.kinds, self._relevant.items
        for query, start, stop in zip(lists.queries, lists.offsets[:-1], lists.offsets[1:], strict=True):
            rows = np.arange(*kinds.searchsorted([kinds[query], kinds[query] + 1]))
            measured = items[rows[self._is_measured[rows]]]
            is_relevant, own = lists.relevant[start:stop], scores[start:stop]
            is_wanted = np.isin(lists.items[start:stop][is_relevant], measured)
            yield filtered_metrics(own[is_relevant][is_wanted], own[~is_relevant], len(measured))


def measure_ranking(model: Model, queries: RankedQueries, part: Part) -> Result:
    """Only candidates are scored. A relevant item that is none, or that has no proof, is a miss."""
    labels, popularity = queries.all, _popularity(model, queries.all)
    relevant, ranking = labels.relevant, labels.prover.ranking
    totals = np.diff(relevant.offsets)
    own, trivial = (
        _FilteredMeans(relevant, queries.positions) if ranking.filtered else _QueryMeans(totals, ranking.top)
        for _ in range(2)
    )
    asked = queries.positions[np.unique(relevant.kinds[queries.positions], return_index=True)[1]]
    scorer = Scorer(model, labels.prover, relevant.queries, labels.texts)
    # For each of a query's copies, the relevant items of them all.
    starts, stops = (
        relevant.offsets[relevant.kinds.searchsorted(relevant.kinds, side)] for side in ("left", "right")
    )
    offered, unproved, why = 0, 0, ""
    style = {"desc": "measuring", "unit": " queries", "delay": 1, "leave": False}
    with progress_bar(labels.progress, total=len(asked), **style) as bar:
        for rows, candidates in labels.prover.candidates_in_pieces(relevant.queries.take(asked)):
            offers = Offers.of(asked[rows], candidates, relevant.items, starts, stops)
            if ranking.filtered:  # the hits are those of all the parts
                offered += _offered(queries, relevant.kinds[asked[rows]], candidates)
            else:
                offered += len(offers.hits)
            for scored in scorer.chunks(offers.queries, candidates):
                lists = offers.take(scored.run).marked(scored.lists)
                if scored.proved.all():
                    own.add(lists, scored.logits)
                else:
                    unproved += (lost := int((lists.relevant & ~scored.proved).sum()))
                    why = why or (labels.why_unproved(lists, scored.proved) if lost else "")
                    own.add(lists.where(scored.proved), scored.logits[scored.proved])
                if popularity is not None:
                    trivial.add(lists, popularity(lists))
                bar.update(len(scored.run))
    if unproved:
        _log.warning("Relevant candidates without a proof count as misses: %d. %s", unproved, why)
    if not own.is_finite:
        _log.warning("Some scores are not finite. %s", ADVICE)
    metrics = own.means()
    loss, share = metrics.pop("loss"), offered / int(totals[queries.positions].sum())
    return Result(
        {**metrics, "candidate_recall": share, "loss": loss},
        part,
        len(queries),
        tuple(scorer.missing),
        baseline=trivial.means(),
        baseline_is=BASELINE if popularity else "",
        unit="queries",
    )


def _offered(queries: RankedQueries, kinds: Array, candidates: Candidates) -> int:
    """How many of the measured atoms are candidates. Each of these kinds of query has one list of them."""
    labels, own = queries.all, queries.all.relevant.kinds[queries.positions]
    is_asked = np.isin(own, kinds)
    copies = candidates.take(kinds.searchsorted(own[is_asked]))
    return len(labels.offered(queries.positions[is_asked], copies).hits)


def _popularity(model: Model, labels: Labels) -> Callable[[Lists], Array] | None:
    """For each item, log(1 + its count). None if the data has none of the training labels."""
    trained = np.flatnonzero(model.trained_labels().roles(labels.marks) == FITTED)
    if not len(trained) and not len(trained := np.flatnonzero(labels.relevant.parts == "train")):
        return None
    entries = take_segments(labels.relevant.offsets, trained)[0]
    known, counts = np.unique(labels.relevant.items[entries], return_counts=True)

    are_alike = labels.prover.offers_all and not labels.prover.bound.examples

    def scores(lists: Lists) -> Array:
        items = lists.items[: lists.offsets[1]] if are_alike else lists.items
        places = known.searchsorted(items).clip(max=len(known) - 1)
        found = np.log1p(counts[places] * (known[places] == items))
        return np.tile(found, len(lists.queries) if are_alike else 1)

    return scores
