"""One step's gradients, summed over the ranks.

Not DistributedDataParallel: it gives each rank an equal say, however many labels it has, and needs them all
to take as many steps.
"""

from typing import NamedTuple

import torch
import torch.distributed as dist

from pyneuro.distributed.sharded import ShardedGraph
from pyneuro.errors import PyneuroError
from pyneuro.model.graph import Graph
from pyneuro.model.model import Model
from pyneuro.model.products import ProductBatch
from pyneuro.ranks import everywhere, size


class Step(NamedTuple):
    loss: float  # the mean over all the ranks' labels
    labels: int  # how many of them have a proof; with none, there is no gradient
    finished: bool = False  # no rank had a batch


def share_weights(model: Model) -> None:
    """Give every rank the values that rank 0 has."""
    if size() > 1:
        for parameter in model.parameters():
            dist.broadcast(parameter.detach(), 0)


def backward(model: Model, batch: Graph | ShardedGraph | ProductBatch | PyneuroError | None) -> Step:
    """Set each weight's gradient to that of the mean loss over all the ranks' batches.

    A rank that has run out of batches passes None, and one that failed to make its batch passes the error.
    """
    model.zero_grad()
    if size() == 1:
        return _own_step(model, batch)
    if isinstance(batch, ShardedGraph):  # the other ranks' labels move these weights too
        model.provenance.note(batch)
    failure = None
    try:
        own = _own_step(model, batch)
    except PyneuroError as error:
        own, failure = Step(0.0, 0), error

    # One message holds the gradients, which weights were used, and the totals.
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    place = model.weights.place
    notes: list[float] = [parameter.grad is not None for parameter in parameters]
    notes += [own.loss * own.labels, own.labels, batch is not None, failure is not None]
    pieces = [(torch.zeros_like(p) if p.grad is None else p.grad * own.labels).flatten() for p in parameters]
    message = torch.cat([*pieces, torch.tensor(notes, dtype=place.dtype, device=place.device)])
    dist.all_reduce(message)
    *gradients, totals = message.split([*map(len, pieces), len(notes)])
    *users, loss, labels, batches, failures = totals.tolist()
    if failures:
        everywhere(lambda: failure)
    for parameter, gradient, used in zip(parameters, gradients, users, strict=True):
        # Not zeros for a weight that no rank used: Adam would move it, which it does not in a lone process.
        parameter.grad = (gradient / labels).view_as(parameter).to(parameter.dtype) if used else None
    return Step(loss / max(labels, 1), round(labels), finished=not batches)


def _own_step(model: Model, batch: Graph | ShardedGraph | ProductBatch | PyneuroError | None) -> Step:
    if isinstance(batch, PyneuroError):
        raise batch
    graph = batch.local if isinstance(batch, ShardedGraph) else batch
    if graph is None or (isinstance(graph, Graph) and not graph.proved.any()):
        return Step(0.0, 0, finished=graph is None)
    loss = model.loss(graph) if isinstance(graph, Graph) else graph.loss(model)
    loss.backward()
    return Step(loss.item(), graph.loss_count)
