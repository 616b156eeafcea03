"""Checkpoints: when one is written, and which runs it may resume."""

import logging
import math
import os
import time
from typing import Any

import numpy as np

from pyneuro.errors import TrainingError
from pyneuro.files import AnyPath
from pyneuro.grounding.ground import Way
from pyneuro.grounding.result import SETS, SETS_AND_CALLS
from pyneuro.model.model import Model
from pyneuro.model.stream import Stream
from pyneuro.ranks import everywhere, rank, size
from pyneuro.training.batches import MINIBATCH_SIZE
from pyneuro.training.checkpoint_file import read_checkpoint, write_checkpoint
from pyneuro.training.digest import digest
from pyneuro.training.feeds import Labelled, collect
from pyneuro.training.settings import Settings
from pyneuro.training.state import RunState, SavedRun

SHORTEST_INTERVAL = 5.0  # seconds
WRITING_FRACTION = 0.02  # of the time

_SETTINGS = ("lr", "weight_decay", "batch_size", "patience", "holdout", "seed", "sample")
_STREAM_SETTINGS = ("batch_size", "shuffle", "seed", "sample", "part")
_DIGESTS = ("rules", "directives or modules", "data", "validation data", "held-out labels")
_BY_SETS = "by sets"
_BATCH_SIZES = "batch sizes"  # of the runs whose default minibatches grew past MINIBATCH_SIZE
_ADVICE = "To start afresh, delete it or name another file"

_log = logging.getLogger(__name__)


class Checkpoint:
    """It holds every run of a cross-validation, so that each can go on when more epochs are asked for."""

    def __init__(self, path: AnyPath, made_for: dict[str, Any], runs: dict[str, SavedRun]) -> None:
        self._path, self._made_for, self._runs = path, made_for, runs
        self._written = runs
        self._due = -math.inf

    def resume(self, title: str, state: RunState) -> None:
        if (saved := self._runs.get(title)) is None:
            return
        if misfit := state.misfit(saved):
            raise TrainingError(f"{self._path}: this checkpoint has other weights: {misfit}. {_ADVICE}")
        state.restore(saved)
        if rank() == 0:
            _log.warning("Resuming %s after epoch %d, from %s.", title, len(saved.history), self._path)

    def batch_size(self, title: str) -> int | None:
        """The default size of the run's minibatches, if it has begun."""
        sizes: dict[str, int] = self._made_for.get(_BATCH_SIZES, {})
        return sizes.get(title, MINIBATCH_SIZE) if title in self._runs else None

    def keep_batch_size(self, title: str, size: int) -> None:
        self._made_for.setdefault(_BATCH_SIZES, {})[title] = size

    def keep(self, title: str, state: RunState) -> None:
        """Copy the state at an epoch's end, since Ctrl-C may come in the middle of the next one."""
        self._runs = {**self._runs, title: state.save()}
        if time.monotonic() >= self._due:
            self.write()

    def write(self) -> None:
        if self._runs is self._written or rank() > 0:
            return
        start = time.monotonic()
        try:
            write_checkpoint(self._path, self._made_for, self._runs)
            self._written = self._runs
        except TrainingError as error:  # stopping would lose the very work that the checkpoint is to keep
            _log.warning("The checkpoint is out of date: %s", error)
        end = time.monotonic()
        self._due = end + max(SHORTEST_INTERVAL, (end - start) / WRITING_FRACTION)


def open_checkpoint(
    model: Model,
    settings: Settings,
    data: Labelled,
    *,
    valid: Labelled | None = None,
    folds: int | None = None,
    split: str | None = None,
) -> Checkpoint | None:
    """The checkpoint that the settings name, if it is new or was made by this very training.

    `split` is a digest of the parts, if they do not follow from the data and the settings alone.
    """
    if (path := settings.checkpoint) is None:
        return None
    # All that decides the result, but the number of epochs.
    made_for = {
        "rules": model.program.fingerprint,
        "directives or modules": model.program.context,
        **{name: np.asarray(getattr(settings, name)).item() for name in _SETTINGS},
        **{f"Stream.{name}": getattr(data, name) for name in _STREAM_SETTINGS if isinstance(data, Stream)},
        "folds": folds,
        "Model.seed": model.weights.seed,
        "device": model.weights.place.device.type,
        "ranks": size(),
        "data": digest(data),
        "validation data": None if valid is None else digest(valid),
        "held-out labels": split,
    }
    if not isinstance(data, Stream) and any(
        collect(data, lambda graph: {SETS, SETS_AND_CALLS} & {*graph.report.ways})
    ):
        made_for[_BY_SETS] = True
    # Only rank 0 touches the file, so the ranks need no folder in common.
    found = everywhere(lambda: _runs_in(path, made_for, settings.epochs) if rank() == 0 else ({}, {}))
    runs, sizes = found[0]
    return Checkpoint(path, {**made_for, _BATCH_SIZES: sizes} if sizes else made_for, runs)


def prover_for(path: AnyPath | None) -> Way:
    """A run goes on with the prover that it began with: the other may add numbers in another order."""

    def was_by_goals() -> bool:
        if path is None or rank() > 0:
            return False
        try:
            made_for, runs = read_checkpoint(path)
        except TrainingError:  # there is none yet, or opening it will say what is wrong
            return False
        return bool(runs) and not made_for.get(_BY_SETS)

    return "goals" if everywhere(was_by_goals)[0] else "auto"


def _runs_in(
    path: AnyPath, made_for: dict[str, Any], epochs: int
) -> tuple[dict[str, SavedRun], dict[str, int]]:
    """The file's runs, and their batch sizes."""
    if not os.path.exists(path) or os.path.getsize(path) == 0:  # noqa: PTH110, PTH202 (Path.exists may raise)
        write_checkpoint(path, made_for, {})  # a folder that cannot be written fails now
        return {}, {}
    try:
        found, runs = read_checkpoint(path)
    except TrainingError as error:
        raise TrainingError(f"{error}. It was left as it is: name another file for the checkpoint") from None
    if not runs:  # there is nothing to lose
        return {}, {}
    for name, value in made_for.items():
        if found.get(name) != value and name != _BY_SETS:
            cause = f"other {name}" if name in _DIGESTS else f"{name}={found.get(name)}, not {value}"
            raise TrainingError(f"{path}: this checkpoint was made with {cause}. {_ADVICE}")
    if (done := max(len(run.history) for run in runs.values())) > epochs:
        raise TrainingError(f"{path}: this checkpoint is at epoch {done}, past epochs={epochs}. {_ADVICE}")
    sizes = found.get(_BATCH_SIZES, {})
    if not (isinstance(sizes, dict) and all(isinstance(each, int) and each > 0 for each in sizes.values())):
        raise TrainingError(f"{path}: this checkpoint is damaged: its batch sizes are not counts. {_ADVICE}")
    return runs, sizes
