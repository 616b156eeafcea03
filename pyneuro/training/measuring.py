"""A model's metrics on some labels, under the name that those labels deserve."""

import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pyneuro.arrays import Array, mixed
from pyneuro.errors import TrainingError
from pyneuro.model.graph import Graph
from pyneuro.model.model import Model
from pyneuro.model.stream import Stream
from pyneuro.model.trained_labels import UNSEEN
from pyneuro.ranks import everywhere
from pyneuro.training.blame import ADVICE, blame_measurement
from pyneuro.training.feeds import Labelled, collect
from pyneuro.training.metrics import Scored, joined, measure, score_graph
from pyneuro.training.result import Part, Result
from pyneuro.training.splits import declared_part

_log = logging.getLogger(__name__)


def measure_part(
    model: Model, labelled: Labelled, part: Part, choose: Callable[[Graph], Graph] = lambda graph: graph
) -> Result:
    """`choose` gives the queries of each piece that are to be measured."""
    if not isinstance(labelled, Stream):  # which checks each shard
        labelled.require_proofs()

    def look(piece: Graph) -> tuple[dict[str, Scored], list[str]]:
        chosen = choose(piece)
        return score_graph(model, chosen), model.missing_members(chosen)

    pieces = collect(labelled, look)
    if not pieces:
        raise TrainingError("there is no labelled atom to measure")
    outputs = joined([scored for scored, _ in pieces])
    if not all(np.isfinite(scored.losses).all() for scored in outputs.values()):
        _log.warning("The measured loss is not finite. %s", blame_measurement(model, labelled) or ADVICE)
    missing = dict.fromkeys(name for _, names in pieces for name in names)
    return Result(measure(model, outputs), part, sum(len(s.labels) for s in outputs.values()), tuple(missing))


def measure_unseen(model: Model, labelled: Labelled) -> Result:
    """The declared test part, or else all the labels, less those that the weights were trained on."""
    if isinstance(labelled, Stream):
        return _measure_stream(model, labelled)
    test = declared_part(labelled, "test")
    rows = test if len(test) else np.arange(len(labelled))
    trained = model.trained_labels()
    unseen = trained.roles(labelled.marks)[rows] == UNSEEN if trained else np.ones(len(rows), bool)
    part = _part(unseen, is_declared=len(test) > 0)
    rows = rows[unseen] if unseen.any() else rows
    return measure_part(model, labelled if len(rows) == len(labelled) else labelled.select(rows), part)


def _measure_stream(model: Model, stream: Stream) -> Result:
    """It takes a second pass only if some of its labels, and not all, were trained on."""
    own: list[Array] = []

    def noting(graph: Graph) -> Graph:
        own.append(graph.marks)
        return graph

    result = measure_part(model, stream, "all", noting)
    marks = np.concatenate([each for theirs in everywhere(lambda: own) for each in theirs])
    unseen = model.trained_labels().roles(marks) == UNSEEN
    part = _part(unseen, is_declared=stream.part == "test" and stream.has_parts())
    if unseen.all() or not unseen.any():
        return replace(result, part=part)
    wanted = set(_identities(marks[unseen]))
    return measure_part(
        model, stream, part, lambda g: g.select([each in wanted for each in _identities(g.marks)])
    )


def _identities(marks: Array) -> list[int]:
    return list((mixed(marks["name"]) + marks["source"]).tolist())


def _part(unseen: Array, *, is_declared: bool) -> Part:
    if unseen.all():
        return "test" if is_declared else "all"
    if not unseen.any():
        return "train"
    _log.warning("Left out %d labelled atoms that the weights were trained on.", (~unseen).sum())
    return "test"
