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
from pyneuro.explain.importance.reproving import Reprover
from pyneuro.explain.importance.results import Effect, Importance
from pyneuro.explain.importance.sample import LabelSample, RankingSample
from pyneuro.explain.importance.shuffling import shuffled, with_shuffled_slots
from pyneuro.explain.importance.targets import Target, Targets
from pyneuro.explain.importance.uses import Uses
from pyneuro.explain.stored import stored_inputs
from pyneuro.grounding.binding import bind_data
from pyneuro.language.source import Source
from pyneuro.model.graph import Graph
from pyneuro.model.model import Model
from pyneuro.options import require, whole
from pyneuro.progress import progress_bar

LABELS, REPEATS = 2000, 3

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
    random = np.random.default_rng(seed)
    sample = (RankingSample if model.program.ranked else LabelSample)(model, bound, labels, random)
    trials = _Trials(model.source, bound, sample, repeats, random)
    targets, times = Targets(model.source, trials.uses, trials.inputs).found()
    if not targets:
        raise DataError("the model's rules read no column that can be shuffled")
    by_table = {each.table: [own for own in targets if own.table == each.table] for each in targets}
    jobs = [[each] for each in targets] + [own for own in by_table.values() if len(own) > 1]
    bar = progress_bar(progress, iterable=jobs, desc="shuffling", delay=1, leave=False)
    effects = [effect for job in bar if (effect := trials.effect(job))]
    columns = [each for each in effects if each.column is not None]
    # Shuffled cells may blur what a wrong key makes misleading, so a table counts as its worst trial.
    worst = {each.table: each for each in sorted(effects, key=lambda each: each.loss)}
    tables = [replace(each, column=None, role="table") for each in worst.values()]
    return Importance(
        sample.count,
        sample.unit,
        repeats,
        float(sample.before.losses.mean()),
        sample.metric_name,
        sample.before.metric,
        tuple(sorted(tables, key=lambda each: -each.loss)),
        tuple(sorted(columns, key=lambda each: -each.loss)),
        tuple(times),
    )


class _Trials:
    def __init__(
        self,
        source: Source,
        bound: BoundData,
        sample: LabelSample | RankingSample,
        repeats: int,
        random: np.random.Generator,
    ) -> None:
        self._program, self._bound, self._sample = source.program, bound, sample
        self._repeats, self._random, self.uses = repeats, random, Uses(source)
        self._reprover = Reprover(source, bound, sample.asked, self.uses.reads)
        self._reprover.prove(bound)  # which finds the prover that suits, and keeps the computed inputs
        stored = stored_inputs(source.program, bound)
        self.inputs = {key: Coded.of(own, self._reprover.indexed) for key, own in stored.items()}

    def effect(self, targets: Sequence[Target]) -> Effect | None:
        """Of one column, or of several of a table. None if the rules cannot run on shuffled data."""
        first, before = targets[0], self._sample.before
        column, role = (first.column, first.role) if len(targets) == 1 else (None, "table")
        effect = Effect(first.table, column, role, 0, 0, 0)
        try:
            found = [self._sample.measure(self._shuffled(targets)) for _ in range(self._repeats)]
        except (DataError, GroundingError) as error:
            _log.warning("%s is left out, as the rules fail once it is shuffled: %s", effect.name, error)
            return None
        rises = np.array([each.losses - before.losses for each in found])
        change = float(np.mean([each.metric for each in found])) - before.metric
        return replace(effect, loss=float(rises.mean()), error=_error(rises), metric=change)

    def _shuffled(self, targets: Sequence[Target]) -> Graph:
        found = self._reprover.prove(shuffled(self._bound, self.inputs, targets, self._random))
        forest = with_shuffled_slots(found.forest, targets, self._random)
        return Graph.compile(self._program, replace(found, forest=forest))


def _error(rises: Array) -> float:
    """Of the mean of [shuffles, labels]. A small table's few rows move many labels alike, so both count."""
    means = (rises.mean(0), rises.mean(1))
    return math.sqrt(sum(each.var(ddof=1) / len(each) for each in means if len(each) > 1))
