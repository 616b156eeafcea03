"""Labelled queries as batches, wherever they are: in a graph, spread over ranks, or in a stream."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import torch

from pyneuro.distributed import ShardedGraph
from pyneuro.errors import PyneuroError
from pyneuro.model.graph import Graph
from pyneuro.model.stream import Stream
from pyneuro.ranks import everywhere
from pyneuro.training.settings import Settings

T = TypeVar("T")

AnyGraph = Graph | ShardedGraph
Labelled = AnyGraph | Stream
Batch = AnyGraph | PyneuroError  # an error stands for a shard that could not be read


def collect(labelled: Labelled, look: Callable[[Graph], T]) -> list[T]:
    """What `look` says of each piece that has a query, whichever rank holds it."""
    if isinstance(labelled, Graph):
        return [look(labelled)]
    pieces = [labelled.local] if isinstance(labelled, ShardedGraph) else labelled.in_order()
    return [
        each for own in everywhere(lambda: [look(piece) for piece in pieces if len(piece)]) for each in own
    ]


def epochs_of(labelled: Labelled, settings: Settings) -> Iterator[Iterable[Batch]]:
    """Each epoch's batches, without end."""
    while isinstance(labelled, Stream):
        yield _until_failure(labelled)
    # A label without a proof has no gradient.
    graph = labelled if labelled.proved.all() else labelled.select(labelled.proved)
    size = settings.batch_size_for(len(graph))
    random = torch.Generator().manual_seed(settings.seed)  # not dropout's, which differs between ranks
    while settings.sample is not None:
        yield graph.batches(size, True, int(torch.randint(1 << 62, (), generator=random)), settings.sample)
    # Cutting a batch costs more than running it, so batches are drawn once and only their order changes.
    batches = [graph] if size >= len(graph) else list(graph.batches(size, shuffle=True, seed=settings.seed))
    while True:
        yield [batches[position] for position in torch.randperm(len(batches), generator=random).tolist()]


def _until_failure(stream: Stream) -> Iterator[Graph | PyneuroError]:
    """A bad shard is raised by the next step, where the other ranks hear of it."""
    try:
        yield from stream
    except PyneuroError as error:
        yield error
