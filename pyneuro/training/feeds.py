"""Labelled queries as batches, wherever they are: in a graph, spread over ranks, or in a stream."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import numpy as np

from pyneuro.arrays import Array
from pyneuro.distributed import ShardedGraph
from pyneuro.errors import PyneuroError
from pyneuro.model.graph import Graph
from pyneuro.model.products import ProductBatch
from pyneuro.model.stream import Stream
from pyneuro.ranks import everywhere
from pyneuro.training.batches import AnyGraph, batches_for
from pyneuro.training.ranking_batches import RankingBatches
from pyneuro.training.ranking_queries import RankedQueries
from pyneuro.training.settings import Settings

T = TypeVar("T")

Splittable = AnyGraph | RankedQueries
Labelled = Splittable | Stream
Batch = AnyGraph | ProductBatch | PyneuroError  # an error stands for a shard that could not be read


def collect(labelled: Labelled, look: Callable[[Graph], T]) -> list[T]:
    """What `look` says of each piece that has a query, whichever rank holds it."""
    if isinstance(labelled, Graph):
        return [look(labelled)]
    if isinstance(labelled, RankedQueries):
        return list(map(look, labelled.sample))
    pieces = [labelled.local] if isinstance(labelled, ShardedGraph) else labelled.in_order()
    return [
        each for own in everywhere(lambda: [look(piece) for piece in pieces if len(piece)]) for each in own
    ]


def labels_of(labelled: Labelled) -> dict[str, Array]:
    """Each output's labels, whichever rank or shard holds them."""
    if not isinstance(labelled, Stream):
        return labelled.labels
    pieces = labelled.labels()
    keys = dict.fromkeys(key for piece in pieces for key in piece)
    return {key: np.concatenate([piece[key] for piece in pieces if key in piece]) for key in keys}


def epochs_of(
    labelled: Labelled, settings: Settings, minibatch_size: int | None = None
) -> Iterable[Iterable[Batch]]:
    """Each epoch's batches, without end. `minibatch_size` is as for `batches_for`."""
    if isinstance(labelled, Stream):
        return map(_until_failure, itertools.repeat(labelled))
    if isinstance(labelled, RankedQueries):
        return RankingBatches(labelled, settings, minibatch_size)
    # A label without a proof has no gradient.
    graph = labelled if labelled.proved.all() else labelled.select(labelled.proved)
    return batches_for(graph, settings, minibatch_size)


def _until_failure(stream: Stream) -> Iterator[Graph | PyneuroError]:
    """A bad shard is raised by the next step, where the other ranks hear of it."""
    try:
        yield from stream
    except PyneuroError as error:
        yield error
