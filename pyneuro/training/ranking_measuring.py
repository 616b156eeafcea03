"""A ranking's metrics, from the scores of all its candidates, beside those of the most popular items."""

import logging
import math
from collections.abc import Callable

import numpy as np
import torch

from pyneuro.arrays import Array, take_segments
from pyneuro.model.lists import ATOMS_A_CHUNK, Lists, logits_of, runs_of
from pyneuro.model.model import Model
from pyneuro.model.trained_labels import FITTED
from pyneuro.progress import progress_bar
from pyneuro.runtime.listwise import list_losses
from pyneuro.training.blame import ADVICE
from pyneuro.training.ranking_formulas import query_metrics
from pyneuro.training.ranking_labels import Labels
from pyneuro.training.ranking_queries import RankedQueries
from pyneuro.training.result import Part, Result

BASELINE = "ranks the candidates by how often each was relevant in training"

_log = logging.getLogger(__name__)


class _Means:
    """Of each metric over the queries, which come in chunks."""

    def __init__(self, totals: Array, top: int) -> None:
        self._totals, self._top = totals, top
        self._values: dict[str, list[Array]] = {}
        self.is_finite = True

    def add(self, lists: Lists, scores: Array) -> None:
        found = query_metrics(lists.offsets, scores, lists.relevant, self._totals[lists.queries], self._top)
        labels = torch.from_numpy(np.stack([lists.owners, lists.relevant], axis=1))
        found["loss"] = list_losses(torch.from_numpy(scores), labels).numpy()
        self.is_finite &= bool(np.isfinite(scores).all())
        for name, values in found.items():
            self._values.setdefault(name, []).append(values)

    def means(self) -> dict[str, float]:
        every = {name: np.concatenate(own) for name, own in self._values.items()}
        return {
            name: float(own.mean()) if len(own) and self.is_finite else math.nan
            for name, own in every.items()
        }


def measure_ranking(model: Model, queries: RankedQueries, part: Part) -> Result:
    """Only candidates are scored. A relevant item that is none, or that has no proof, is a miss."""
    labels, popularity = queries.all, _popularity(model, queries.all)
    totals, top = np.diff(labels.relevant.offsets), labels.prover.ranking.top
    own, trivial = _Means(totals, top), _Means(totals, top)
    missing: dict[str, None] = {}
    offered, unproved, why = 0, 0, ""
    style = {"desc": "measuring", "unit": " queries", "delay": 1, "leave": False}
    with progress_bar(labels.progress, total=len(queries), **style) as bar:
        for offers in labels.offers(queries.positions):
            for run in runs_of(offers.candidates.sizes, ATOMS_A_CHUNK):
                lists = offers.take(run).whole()
                proved, scores = np.zeros(0, bool), np.zeros(0)
                if len(lists.items):
                    graph = labels.prove(lists)
                    proved, scores = graph.proved, logits_of(model, graph)
                    missing |= dict.fromkeys(model.missing_members(graph))
                    unproved += (lost := int((lists.relevant & ~proved).sum()))
                    why = why or (labels.why_unproved(lists, graph) if lost else "")
                own.add(lists.where(proved), scores[proved])
                if popularity is not None:
                    trivial.add(lists, popularity(lists.items))
                offered += int(lists.relevant.sum())
                bar.update(len(run))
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
        tuple(missing),
        baseline=trivial.means(),
        baseline_is=BASELINE if popularity else "",
        unit="queries",
    )


def _popularity(model: Model, labels: Labels) -> Callable[[Array], Array] | None:
    """For items, the logarithm of one plus their count. None if the data has none of the training labels."""
    trained = np.flatnonzero(model.trained_labels().roles(labels.marks) == FITTED)
    if not len(trained) and not len(trained := np.flatnonzero(labels.relevant.parts == "train")):
        return None
    entries = take_segments(labels.relevant.offsets, trained)[0]
    known, counts = np.unique(labels.relevant.items[entries], return_counts=True)

    def scores(items: Array) -> Array:
        places = known.searchsorted(items).clip(max=len(known) - 1)
        return np.asarray(np.log1p(counts[places] * (known[places] == items)))

    return scores
