"""A model's metrics on some labels, under the name that those labels deserve."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from pyneuro.arrays import Array, mixed
from pyneuro.errors import TrainingError
from pyneuro.model.graph import Graph
from pyneuro.model.model import Model
from pyneuro.model.provenance import TypicalLabel
from pyneuro.model.stream import Stream
from pyneuro.model.trained_labels import FITTED, UNSEEN
from pyneuro.ranks import everywhere
from pyneuro.training.baseline import describe, predicted_by, typical_labels
from pyneuro.training.blame import ADVICE, blame_measurement
from pyneuro.training.feeds import Labelled, Splittable, collect
from pyneuro.training.metrics import (
    Scored,
    each_label,
    joined,
    measure,
    measure_label,
    score_graph,
    summarise,
)
from pyneuro.training.ranking_measuring import measure_ranking
from pyneuro.training.ranking_queries import RankedQueries
from pyneuro.training.result import Part, Result
from pyneuro.training.splits import declared_part

_log = logging.getLogger(__name__)


def measure_part(
    model: Model,
    labelled: Labelled,
    part: Part,
    choose: Callable[[Graph], Graph] = lambda graph: graph,
    typical: Mapping[str, TypicalLabel] | None = None,
) -> Result:
    """`choose` gives the queries of each piece that are to be measured.

    The baseline predicts the `typical` labels, by default those of the model's last training.
    """
    if isinstance(labelled, RankedQueries):
        return measure_ranking(model, labelled, part)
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
    trivial = predicted_by(typical or model.provenance.typical_labels, outputs)
    baselines = {name: measure_label(own) for name, own in each_label(model, trivial).items()}
    return Result(
        measure(model, outputs),
        part,
        sum(len(scored.labels) for scored in outputs.values()),
        tuple(missing),
        baseline=measure(model, trivial) if trivial else {},
        baseline_is=describe(trivial) if trivial else "",
        labels={
            name: Result(measure_label(own), part, len(own.labels), baseline=baselines.get(name, {}))
            for name, own in each_label(model, outputs).items()
        },
    )


def over_folds(results: Sequence[Result]) -> Result:
    """The mean and deviation of each metric, and of each fold's own baseline."""
    names = dict.fromkeys(name for result in results for name in result.labels)
    return Result(
        summarise([result.metrics for result in results]),
        "folds",
        sum(result.count for result in results),
        tuple(sorted({name for result in results for name in result.missing_members})),
        folds=tuple(results),
        baseline=summarise([each.baseline for each in results]) if all(r.baseline for r in results) else {},
        baseline_is=results[0].baseline_is,
        unit=results[0].unit,
        is_weighted=results[0].is_weighted,
        labels={name: over_folds([r.labels[name] for r in results if name in r.labels]) for name in names},
    )


def measure_all(model: Model, labelled: Labelled) -> Result:
    typical = None if isinstance(labelled, Stream) else _typical_in(model, labelled)
    return measure_part(model, labelled, "all", typical=typical)


def _typical_in(model: Model, graph: Splittable) -> Mapping[str, TypicalLabel]:
    """Weights that the trainer did not make have no typical labels. But their training labels may be here."""
    if model.provenance.typical_labels:
        return model.provenance.typical_labels
    rows = declared_part(graph, "train")
    if not len(rows) and (trained := model.trained_labels()):
        rows = np.flatnonzero(trained.roles(graph.marks) == FITTED)
    return typical_labels(model.program, graph.labels_at(rows))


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
    measured = labelled if len(rows) == len(labelled) else labelled.select(rows)
    return measure_part(model, measured, part, typical=_typical_in(model, labelled))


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
