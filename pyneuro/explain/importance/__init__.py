"""Permutation importance: how much worse the held-out labels are predicted when a column is shuffled."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data import Data
from pyneuro.data.binding.bound import BoundData
from pyneuro.errors import DataError, GroundingError
from pyneuro.explain.importance.coded import Coded
from pyneuro.explain.importance.ranking import Effect, Importance
from pyneuro.explain.importance.sample import Reprover, held_out
from pyneuro.explain.importance.shuffling import shuffled, with_shuffled_slots
from pyneuro.explain.importance.targets import Target, Targets
from pyneuro.explain.importance.uses import Uses
from pyneuro.explain.stored import stored_inputs
from pyneuro.grounding.binding import bind_data
from pyneuro.grounding.sets.indexed import Indexed
from pyneuro.model.graph import Graph
from pyneuro.model.model import Model
from pyneuro.options import require, whole
from pyneuro.progress import progress_bar
from pyneuro.training.metrics import Scored, measure, score_graph

LABELS, REPEATS = 2000, 3
_MAIN_METRICS = ("roc_auc", "rmse", "accuracy")  # the first that a model has

_log = logging.getLogger(__name__)


def importance(
    model: Model,
    data: Data | BoundData | None = None,
    *,
    labels: int = LABELS,
    repeats: int = REPEATS,
    seed: int = 0,
    progress: bool = False,
) -> Importance:
    """Rank the tables and columns that the model reads, on at most `labels` held-out labels.

    Each is shuffled `repeats` times. Without tables, the inputs and their arguments are ranked.
    """
    require(whole(1), labels=labels, repeats=repeats)
    require(whole(0), seed=seed)
    if not isinstance(data, Data | BoundData | None):
        raise DataError(f"importance shuffles the data, so it takes a Data, not a {type(data).__name__}")
    model.warn_if_untrained()
    bound = bind_data(model.source, data, model.provenance.column_types)
    trials = _Trials(model, bound, labels, repeats, np.random.default_rng(seed))
    targets, times = Targets(model.source, trials.uses, trials.inputs).found()
    if not targets:
        raise DataError("the model's rules read no column that can be shuffled")
    by_table = {each.table: [own for own in targets if own.table == each.table] for each in targets}
    jobs = [[each] for each in targets] + [own for own in by_table.values() if len(own) > 1]
    bar = progress_bar(progress, iterable=jobs, desc="shuffling", delay=1, leave=False)
    effects = [effect for job in bar if (effect := trials.effect(job))]
    columns = [each for each in effects if each.column is not None]
    tables = [
        replace(each, column=None, role="table")
        for each in effects
        if each.column is None or len(by_table[each.table]) == 1
    ]
    return Importance(
        len(trials.sample),
        repeats,
        trials.metrics["loss"],
        trials.metric_name,
        trials.metrics[trials.metric_name],
        tuple(sorted(tables, key=lambda each: -each.loss)),
        tuple(sorted(columns, key=lambda each: -each.loss)),
        tuple(times),
    )


class _Trials:
    def __init__(
        self, model: Model, bound: BoundData, labels: int, repeats: int, random: np.random.Generator
    ) -> None:
        self._model, self._bound, self._repeats, self._random = model, bound, repeats, random
        self.sample = held_out(model, bound, labels, random)
        self.uses, indexed = Uses(model.source), Indexed.of(bound)
        self.inputs = {
            key: Coded.of(own, indexed) for key, own in stored_inputs(model.program, bound).items()
        }
        self._reprover = Reprover(model, bound, self.sample.asked, self.uses.reads)
        self._scored = score_graph(model, Graph.compile(model.program, self._reprover.prove(bound)))
        self.metrics = measure(model, self._scored)
        defined = [name for name, value in self.metrics.items() if not math.isnan(value)]
        main = (name for wanted in _MAIN_METRICS for name in defined if name.rpartition(".")[2] == wanted)
        self.metric_name = next(main, "loss")

    def effect(self, targets: Sequence[Target]) -> Effect | None:
        """Of one column, or of several of a table. None if the rules cannot run on shuffled data."""
        first = targets[0]
        column, role = (first.column, first.role) if len(targets) == 1 else (None, "table")
        effect, rises, metrics = Effect(first.table, column, role, 0, 0, 0), [], []
        for _ in range(self._repeats):
            try:
                bound = shuffled(self._bound, self.inputs, targets, self._random)
                found = self._reprover.prove(bound)
                found = replace(found, forest=with_shuffled_slots(found.forest, targets, self._random))
                scored = self._score(Graph.compile(self._model.program, found))
            except (DataError, GroundingError) as error:
                _log.warning("%s is left out, as the rules fail once it is shuffled: %s", effect.name, error)
                return None
            rises.append(
                np.concatenate([scored[key].losses - own.losses for key, own in self._scored.items()])
            )
            metrics.append(measure(self._model, scored)[self.metric_name])
        change = float(np.mean(metrics)) - self.metrics[self.metric_name]
        return replace(effect, loss=float(np.mean(rises)), error=_error(np.array(rises)), metric=change)

    def _score(self, graph: Graph) -> dict[str, Scored]:
        """A label that has lost its proof keeps its score."""
        found = score_graph(self._model, graph)
        for key, before in self._scored.items():
            had, has = self.sample.proved[self.sample.rows(key)], graph.proved[graph.rows(key)]
            if not np.array_equal(had, has):
                losses = before.losses.copy()
                losses[has[had]] = found[key].losses[had[has]]
                scores = np.where(np.isnan(found[key].scores), before.scores, found[key].scores)
                found[key] = replace(before, scores=scores, losses=losses)
        return found


def _error(rises: Array) -> float:
    """Of the mean of [shuffles, labels]. A small table's few rows move many labels alike, so both count."""
    means = (rises.mean(0), rises.mean(1))
    return math.sqrt(sum(each.var(ddof=1) / len(each) for each in means if len(each) > 1))
