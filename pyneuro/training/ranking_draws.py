"""Where a ranking's training gets each epoch's lists: from a pool that is proved once, or by fresh proofs.

Fresh proofs reach every candidate, and suit models such as a product of embeddings, whose proofs cost less
than their gradients. The choice depends on the shape of the proofs and not on a clock, so a run can resume.
"""

import itertools
import logging
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from pyneuro.arrays import Array, offsets_of, ranges
from pyneuro.errors import TrainingError
from pyneuro.grounding.result import SETS
from pyneuro.model.graph import Graph
from pyneuro.model.lists import Lists, runs_of
from pyneuro.model.products import Product
from pyneuro.runtime.usage import Usage
from pyneuro.training.ranking_labels import Labels
from pyneuro.training.ranking_offers import Offers
from pyneuro.training.ranking_products import SharedDraws

POOL_ATOMS = 300_000
SAMPLE_ATOMS = 50_000  # of the validation part
_POOLED_DRAWS = 2  # the pool has at least this many draws' worth of each of its queries' negatives
_FRESH_ATOMS = 1_000_000  # proved at a time
_MOST_LISTED = 50_000_000  # candidates that fresh proofs may keep in memory
_PROBE_ATOMS = 2000
_CHEAP_GROUNDINGS = 8  # for each atom
_ALL = sys.maxsize >> 4

_log = logging.getLogger(__name__)

# A graph, and lists whose items are rows of it.
Proved = tuple[Graph, Lists]


class Pool:
    def __init__(self, graph: Graph, lists: Lists, negatives: int) -> None:
        self.graph, self._offers, self._negatives = graph, Offers.of_lists(lists), negatives
        self.atom_count = int(self._offers.drawn_sizes(_ALL, negatives).sum())  # in an epoch

    def usage(self) -> Usage:
        return self.graph.usage()

    def epoch(self, random: np.random.Generator) -> Iterator[Proved]:
        shuffled = self._offers.take(random.permutation(len(self._offers)))
        yield self.graph, shuffled.drawn(_ALL, self._negatives, random)


class Fresh:
    def __init__(self, labels: Labels, offers: Offers) -> None:
        self._labels, self._offers, self._negatives = labels, offers, labels.prover.ranking.negatives
        self.atom_count = int(offers.drawn_sizes(_ALL, self._negatives).sum())
        self.graph = labels.prove(self._each_item_once())

    def _each_item_once(self) -> Lists:
        """With the hits of every query. These atoms meet all the members that are named by either alone."""
        candidates = self._offers.candidates
        starts, owners = np.unique(candidates.starts, return_index=True)
        sizes = candidates.sizes[owners]
        items, firsts = np.unique(candidates.items[ranges(starts, sizes)[0]], return_index=True)
        queries = self._offers.queries[owners.repeat(sizes)[firsts]]
        singles = Lists(queries, np.arange(len(items) + 1), items, np.zeros(len(items), bool))
        return Lists.joined([self._offers.drawn(_ALL, 1, np.random.default_rng(0)), singles])

    def usage(self) -> Usage:
        return self.graph.usage()

    def epoch(self, random: np.random.Generator) -> Iterator[Proved]:
        shuffled = self._offers.take(random.permutation(len(self._offers)))
        for run in runs_of(shuffled.drawn_sizes(_ALL, self._negatives), _FRESH_ATOMS):
            yield _contests(self._labels, shuffled.take(run).drawn(_ALL, self._negatives, random))


Draws = Pool | Fresh | SharedDraws


def draws_for(labels: Labels, positions: Array) -> Draws:
    ranking, random = labels.prover.ranking, np.random.default_rng(labels.seed)
    product = None if ranking.pool else Product.find(labels.prover, labels.relevant.queries)
    if product is not None and len(product.items) and product.of_items.proved.all():
        shared = SharedDraws(labels, product, next(labels.offers(positions)).contested())
        if shared.atom_count:
            return shared
    pieces = labels.offers(random.permutation(positions))
    first = next(pieces)
    pieces, most = itertools.chain([first], pieces), ranking.pool or POOL_ATOMS
    offered = first.candidates.sizes.mean() * len(positions)  # an estimate
    may_be_listed = labels.prover.offers_all or offered <= _MOST_LISTED
    if ranking.pool is None and offered > most and may_be_listed and _is_cheap(labels, first, random):
        _log.info("Each epoch proves %d new negatives for each query.", ranking.negatives)
        return Fresh(labels, Offers.joined(list(pieces)).contested())
    share = _ALL if offered <= most else most // len(positions)
    hits, negatives = max(ranking.negatives, share), max(_POOLED_DRAWS * ranking.negatives, share)
    drawn = _filled(pieces, hits, negatives, most, random)
    if not len(drawn.items):
        raise TrainingError(
            f"{labels.prover.output.where}: no query of the training part has both a relevant candidate and"
            f" another one, so there is nothing to learn. Look at what {ranking.candidates} gives"
        )
    graph, lists = _contests(labels, drawn)
    if not len(lists.items):
        raise TrainingError(
            f"{labels.prover.output.where}: no query of the training part has proofs for both a relevant"
            f" candidate and another one. {labels.why_unproved(drawn, graph.proved)}"
        )
    if offered > most or len(drawn.items) >= most:
        _log.info(
            "Negatives are drawn from a pool of %s atoms, for %s of the %s training queries."
            " The output's option pool(Atoms) sets its size.",
            *(f"{count:,}" for count in (len(lists.items), len(lists.queries), len(positions))),
        )
    return Pool(graph, lists, ranking.negatives)


def sample_of(labels: Labels, positions: Array) -> list[Graph]:
    negatives, random = labels.prover.ranking.negatives, np.random.default_rng(labels.seed)
    most = max(negatives, SAMPLE_ATOMS // len(positions))
    drawn = _filled(labels.offers(random.permutation(positions)), most, most, SAMPLE_ATOMS, random)
    if not len(drawn.items):
        return []
    graph, lists = _contests(labels, drawn)
    return [graph.select(lists.items)] if len(lists.items) else []


def _filled(
    pieces: Iterable[Offers], hits: int, negatives: int, most: int, random: np.random.Generator
) -> Lists:
    """A draw for each of the first queries, until they have `most` atoms."""
    drawn = []
    for piece in map(Offers.contested, pieces):
        sizes = piece.drawn_sizes(hits, negatives)
        fitting = np.flatnonzero(offsets_of(sizes)[:-1] < most)
        drawn.append(piece.take(fitting).drawn(hits, negatives, random))
        if (most := most - int(sizes.sum())) <= 0:
            break
    return Lists.joined(drawn)


def _contests(labels: Labels, lists: Lists) -> Proved:
    """The atoms that have a proof, in the lists that are left with both kinds."""
    graph = labels.prove(lists)
    proved = replace(lists, items=np.arange(len(graph))).where(graph.proved)
    hits = proved.count(proved.relevant)
    return graph, proved.take(np.flatnonzero((hits > 0) & (hits < proved.sizes)))


def _is_cheap(labels: Labels, offers: Offers, random: np.random.Generator) -> bool:
    """Whether an atom's proof is a few look-ups, with no computed input and no call of Prolog."""
    negatives = labels.prover.ranking.negatives
    lists = _filled([offers], negatives, negatives, _PROBE_ATOMS, random)
    if not len(lists.items):
        return False
    graph = labels.prove(lists)
    computes = any(len(own) for key, own in graph.forest.inputs.items() if graph.program.inputs[key].computed)
    is_small = sum(graph.report.groundings) <= _CHEAP_GROUNDINGS * len(graph)
    return bool(graph.proved.all()) and is_small and not computes and set(graph.report.ways) == {SETS}
