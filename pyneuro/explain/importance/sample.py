"""A sample of the held-out labels, and how well a graph of its atoms predicts them."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import torch

from pyneuro.arrays import Array
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.binding.slips import require_tables
from pyneuro.data.relation import objects
from pyneuro.errors import TrainingError
from pyneuro.grounding.ground import ground
from pyneuro.grounding.ranking import RankingProver
from pyneuro.grounding.result import Grounded
from pyneuro.grounding.sets.frame import Goals
from pyneuro.grounding.sets.ground import grounded_by, with_prover
from pyneuro.grounding.sets.prover import SetProver
from pyneuro.grounding.sets.queries import prove_queries
from pyneuro.grounding.sets.unsuitable import Unsuitable
from pyneuro.grounding.work import Work
from pyneuro.model.graph import Graph
from pyneuro.model.lists import logits_of
from pyneuro.model.model import Model
from pyneuro.model.query_set import QuerySet
from pyneuro.model.trained_labels import UNSEEN
from pyneuro.runtime.listwise import list_losses
from pyneuro.training.metrics import Scored, label_losses, measure, score_graph
from pyneuro.training.ranking_formulas import query_metrics
from pyneuro.training.ranking_labels import Labels
from pyneuro.training.ranking_offers import Offers
from pyneuro.training.ranking_queries import RankedQueries
from pyneuro.training.splits import declared_part
from pyneuro.training.trainer import require_labels

_DRAWN = 8  # labels for each that is wanted, since most were trained on
_MAIN_METRICS = ("roc_auc", "rmse", "accuracy")  # the first that a model has
_LABELS_A_QUERY = 10  # what a ranking's query counts as
_ITEMS = 100  # of a query, the most relevant candidates and the most others


@dataclass(frozen=True, slots=True, eq=False)
class Measured:
    losses: Array  # for each label, or each query of a ranking
    metric: float


class LabelSample:
    """At most `count` of the labels that `evaluate` measures. Of many, only a random part is proved."""

    unit = "labels"

    def __init__(self, model: Model, bound: BoundData, count: int, random: np.random.Generator) -> None:
        require_tables(model.program, bound.missing, labelled=True)
        drawn = _DRAWN * count
        while True:
            graph, is_all = _drawn(model, bound, drawn, random)
            require_labels(graph)
            rows = _held_out(model, graph, is_all=is_all)
            if is_all or 2 * len(rows) >= count:
                break
            drawn *= _DRAWN
        graph = graph.select(_some(rows, count, random))
        graph.require_proofs()
        self._model, self._scored = model, score_graph(model, graph)
        self.asked, self.count = graph.asked, len(graph)
        metrics = measure(model, self._scored)
        defined = [name for name, value in metrics.items() if not math.isnan(value)]
        main = (name for wanted in _MAIN_METRICS for name in defined if name.rpartition(".")[2] == wanted)
        self.metric_name = next(main, "loss")
        self.before = Measured(label_losses(self._scored), metrics[self.metric_name])

    def measure(self, graph: Graph) -> Measured:
        found = score_graph(self._model, graph)
        found = {key: _with_lost_proofs(found[key], before) for key, before in self._scored.items()}
        return Measured(label_losses(found), measure(self._model, found)[self.metric_name])


class RankingSample:
    """Some held-out queries, each with some of the candidates that the original data gives it."""

    unit = "queries"

    def __init__(self, model: Model, bound: BoundData, count: int, random: np.random.Generator) -> None:
        prover = RankingProver(model.source, bound)
        labels = Labels(prover, 0, progress=False)
        queries = RankedQueries.of(labels)
        require_labels(queries)
        rows = _some(_held_out(model, queries, is_all=True), -(-count // _LABELS_A_QUERY), random)
        lists = Offers.joined(list(labels.offers(rows))).contested().drawn(_ITEMS, _ITEMS, random)
        if not len(lists.items):
            raise TrainingError("no held-out query has both a relevant candidate and another one")
        graph = labels.prove(lists)
        lists = lists.where(graph.proved)
        graph = graph.select(graph.proved)
        atoms = prover.atoms(labels.relevant.queries.take(lists.queries[lists.owners]), lists.items)
        self._model, self._lists, self._top = model, lists, prover.ranking.top
        self.asked = replace(graph.asked, texts=objects(prover.atom_texts(atoms)))
        self.count, self.metric_name = len(lists.queries), f"map@{self._top}"
        self._logits = logits_of(model, graph).reshape(-1)
        self.before = self.measure(graph)

    def measure(self, graph: Graph) -> Measured:
        lists = self._lists
        logits = np.where(graph.proved, logits_of(self._model, graph).reshape(-1), self._logits)
        totals = lists.count(lists.relevant).clip(min=1)
        metric = query_metrics(lists.offsets, logits, lists.relevant, totals, self._top)[self.metric_name]
        labels = torch.from_numpy(np.stack([lists.owners, lists.relevant], axis=1))
        return Measured(list_losses(torch.from_numpy(logits), labels).numpy(), float(metric.mean()))


def _held_out(model: Model, labelled: QuerySet, *, is_all: bool) -> Array:
    rows = declared_part(labelled, "test")
    if not len(rows) and (is_all or labelled.parts is None):
        rows = np.arange(len(labelled))
    trained = model.trained_labels()
    return rows[trained.roles(labelled.marks)[rows] == UNSEEN] if trained else rows


def _some(rows: Array, count: int, random: np.random.Generator) -> Array:
    if not len(rows):
        raise TrainingError(
            "the weights were trained on all these labels, and importance is measured on held-out ones:"
            " give other data, or train with a test part"
        )
    return np.sort(random.permutation(rows)[:count])


def _with_lost_proofs(found: Scored, before: Scored) -> Scored:
    """A label that has lost its proof keeps its score, and one that has gained a proof has no loss."""
    if np.array_equal(found.proved, before.proved):
        return found
    terms = (~np.isnan(before.labels)).sum(1) if before.output.names else np.ones(len(before.labels), int)
    had, has, losses = before.proved.repeat(terms), found.proved.repeat(terms), before.losses.copy()
    losses[has[had]] = found.losses[had[has]]
    return replace(
        before, scores=np.where(np.isnan(found.scores), before.scores, found.scores), losses=losses
    )


def _drawn(model: Model, bound: BoundData, most: int, random: np.random.Generator) -> tuple[Graph, bool]:
    """Also whether these are all the labels."""
    sizes = [0]

    def kept(atoms: Goals) -> Array:
        sizes.append(len(atoms))
        return np.sort(random.permutation(len(atoms))[:most])

    def job(prover: SetProver) -> Grounded:
        return grounded_by(prover, prove_queries(prover, None, Work.of(bound, (0, 1), None), kept))

    with suppress(Unsuitable):
        return Graph.compile(model.program, with_prover(model.source, bound, job)), max(sizes) <= most
    return Graph.compile(model.program, ground(model.source, bound, None, prover="goals")), True
