"""Training, cross-validation and evaluation, each as one call."""

from dataclasses import replace
from typing import Any

import torch

from pyneuro import distributed
from pyneuro.data import Data
from pyneuro.distributed import ShardedGraph
from pyneuro.errors import TrainingError
from pyneuro.grounding.binding import bind_data
from pyneuro.grounding.ground import Way
from pyneuro.grounding.ranking import RankingProver
from pyneuro.model.graph import Graph
from pyneuro.model.model import Model
from pyneuro.model.stream import Stream
from pyneuro.runtime.devices import find_device
from pyneuro.training.baseline import typical_labels
from pyneuro.training.batches import AnyGraph
from pyneuro.training.checkpoint import Checkpoint, open_checkpoint, prover_for
from pyneuro.training.class_weights import weighted
from pyneuro.training.feeds import Labelled, Splittable, labels_of
from pyneuro.training.fitting import TrainingInterrupted, fit
from pyneuro.training.measuring import measure_all, measure_part, measure_unseen, over_folds
from pyneuro.training.ranking_labels import Labels
from pyneuro.training.ranking_queries import RankedQueries
from pyneuro.training.result import Result
from pyneuro.training.settings import Settings
from pyneuro.training.splits import Split, Splitter, declared_folds, declared_part

NO_SAVED_RANKING = (
    "a ranking proves candidates as it goes: it needs the data itself, not a saved grounding or a graph"
)


def train(
    model: Model,
    data: Data | Labelled | None = None,
    *,
    folds: int | None = None,
    valid: Data | Labelled | None = None,
    **options: Any,
) -> Result:
    """Train the model in place from its present weights, and measure it on held-out labels.

    `options` are the fields of `Settings`. With `folds`, or with declared numbered folds, the metrics are
    those of `cross_validate`, and the model is then trained afresh on all the data.
    With `checkpoint`, a run that the file holds goes on, from the weights that it had reached.
    A stream is not split: `valid` has the labels that stop its training. Under torchrun, all ranks call it.
    """
    settings = Settings(**options)
    move(model, settings.device)
    if isinstance(data, Stream):
        for name, value in {**options, "folds": folds}.items():
            if name in ("batch_size", "sample", "holdout", "folds") and value is not None:
                raise TrainingError(f"a stream makes its own batches and is not split, so {name} has no use")
        valid = _validation(model, valid, settings)
        checkpoint = open_checkpoint(model, settings, data, valid=valid)
        return _train_on(model, data, valid, None, settings, "training", checkpoint)
    if valid is not None:
        raise TrainingError(
            "valid is for a stream: declare splits to choose the validation part of other data"
        )
    graph = sharded_graph(model, data, settings)
    graph.require_proofs()
    splitter = Splitter(model, graph, settings)
    if folds is None and not declared_folds(graph):
        split = splitter.single()
        checkpoint = open_checkpoint(model, settings, graph, split=split.digest)
        return _run(model, graph, split, settings, "training", checkpoint)
    splits = splitter.folds(folds)
    checkpoint = open_checkpoint(model, settings, graph, folds=len(splits))
    validated = _run_folds(model, graph, splits, settings, checkpoint)
    final = _run(model, graph, splitter.everything(), settings, "all data", checkpoint)
    return replace(validated, best_epoch=final.best_epoch, history=final.history)


def cross_validate(
    model: Model, data: Data | Splittable | None = None, *, folds: int | None = None, **options: Any
) -> Result:
    """Train once for each fold, and average the metrics of the held-out folds.

    The folds are the declared ones, or else `folds` stratified ones (by default ten).
    The model is reset before each fold, and after the last.
    """
    settings = Settings(**options)
    if isinstance(data, Stream):
        raise TrainingError("a stream cannot be split into folds")
    move(model, settings.device)
    graph = sharded_graph(model, data, settings)
    graph.require_proofs()
    splits = Splitter(model, graph, settings).folds(folds)
    checkpoint = open_checkpoint(model, settings, graph, folds=len(splits))
    return _run_folds(model, graph, splits, settings, checkpoint)


def _run_folds(
    model: Model, graph: Splittable, splits: list[Split], settings: Settings, checkpoint: Checkpoint | None
) -> Result:
    results = []
    for number, split in enumerate(splits, start=1):
        model.reset()
        results.append(_run(model, graph, split, settings, f"fold {number}/{len(splits)}", checkpoint))
    model.reset()
    return over_folds(results)


def evaluate(
    model: Model,
    data: Data | Labelled | None = None,
    *,
    device: str | torch.device | None = None,
    progress: bool = False,
    all_labels: bool = False,
) -> Result:
    """Measure the declared test part, or else all the labels, less those that the weights were trained on.

    With `all_labels`, none is left out.
    """
    move(model, device)
    model.warn_if_untrained()
    labelled = data if isinstance(data, Stream) else labelled_graph(model, data, progress=progress)
    return measure_all(model, labelled) if all_labels else measure_unseen(model, labelled)


def move(model: Model, device: str | torch.device | None) -> None:
    if device is not None:
        model.to(find_device(device))


def sharded_graph(model: Model, data: Data | Splittable | None, settings: Settings) -> Splittable:
    """As `labelled_graph`; under torchrun, each rank has the proofs of its own share."""
    if model.program.ranked or isinstance(data, RankedQueries):
        return ranked_queries(model, data, settings.seed, progress=settings.progress)
    prover = prover_for(settings.checkpoint)
    if distributed.size() > 1 and not isinstance(data, ShardedGraph):
        data = distributed.ground(model, data, progress=settings.progress, fix_members=False, prover=prover)
    return labelled_graph(model, data, progress=settings.progress, prover=prover)


def labelled_graph(
    model: Model, data: Data | Splittable | None, *, progress: bool = False, prover: Way = "auto"
) -> Splittable:
    """Ground the labelled atoms, leaving the families open: only the training part may fix their members."""
    if model.program.ranked or isinstance(data, RankedQueries):
        return ranked_queries(model, data, progress=progress)
    graph = (
        data
        if isinstance(data, AnyGraph)
        else model.ground(data, progress=progress, fix_members=False, prover=prover)
    )
    (graph if isinstance(graph, Graph) else graph.local).require_rules(model.program)
    require_labels(graph)
    return graph


def ranked_queries(
    model: Model, data: Data | Splittable | None, seed: int = 0, *, progress: bool = False
) -> RankedQueries:
    """A ranking's labels. The seed draws its pool and its validation sample."""
    if isinstance(data, RankedQueries):
        return data
    if isinstance(data, AnyGraph):
        raise TrainingError(NO_SAVED_RANKING)
    if distributed.size() > 1:
        raise TrainingError("a ranking draws its negatives in one process: run it without torchrun")
    prover = RankingProver(model.source, bind_data(model.source, data, model.provenance.column_types))
    queries = RankedQueries.of(Labels(prover, seed, progress=progress))
    require_labels(queries)
    return queries


def require_labels(graph: Splittable) -> None:
    if not graph.program.outputs:
        raise TrainingError("the model declares no output. Add one, as in :- output(active/1, binary).")
    if not any(len(labels) for labels in graph.labels.values()):
        outputs = " or ".join(graph.program.outputs)
        raise TrainingError(f"there is no labelled atom of {outputs}. A label is a fact: Label :: Atom.")


def _validation(model: Model, valid: Data | Labelled | None, settings: Settings) -> Labelled | None:
    if isinstance(valid, Stream) and valid.part == "train" and valid.has_parts():
        raise TrainingError('the validation stream gives the training part: make it with part="valid"')
    if valid is None or isinstance(valid, Stream):
        return valid
    graph = sharded_graph(model, valid, settings)
    if graph.parts is not None and not declared_folds(graph):
        graph = graph.select(declared_part(graph, "valid"))
        if not len(graph):
            raise TrainingError("the declared splits assign no labelled atom of the validation data to valid")
    graph.require_proofs()
    return graph


def _run(
    model: Model,
    graph: Splittable,
    split: Split,
    settings: Settings,
    title: str,
    checkpoint: Checkpoint | None,
) -> Result:
    valid, test = (graph.select(rows) if len(rows) else None for rows in (split.valid, split.test))
    return _train_on(model, graph.select(split.train), valid, test, settings, title, checkpoint)


def _train_on(
    model: Model,
    training: Labelled,
    valid: Labelled | None,
    test: Labelled | None,
    settings: Settings,
    title: str,
    checkpoint: Checkpoint | None,
) -> Result:
    with weighted(model, settings.class_weights, lambda: labels_of(training)):
        history, best_epoch = fit(model, training, valid, settings, title, checkpoint)
    try:
        model.provenance.typical_labels |= typical_labels(model.program, labels_of(training))
        if test is not None:
            result = measure_part(model, test, "test")
        elif valid is not None:
            result = measure_part(model, valid, "valid")
        else:
            result = measure_part(model, training, "train")
    except KeyboardInterrupt:
        raise TrainingInterrupted(best_epoch) from None
    return replace(
        result, is_weighted=settings.class_weights is not None, best_epoch=best_epoch, history=tuple(history)
    )
