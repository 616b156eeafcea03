"""Checkpoints: when one is written, and which runs it may resume."""

import logging
import math
import os
import time
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from pyneuro.errors import TrainingError
from pyneuro.files import AnyPath
from pyneuro.grounding.ground import Way
from pyneuro.grounding.result import SETS, SETS_AND_CALLS
from pyneuro.model.model import Model
from pyneuro.model.stream import Stream
from pyneuro.options import whole
from pyneuro.ranks import everywhere, rank, size
from pyneuro.training.batches import SMALLEST_BATCH, AnyGraph
from pyneuro.training.checkpoint_file import read_checkpoint, write_checkpoint
from pyneuro.training.class_weights import read_class_weights
from pyneuro.training.digest import digest
from pyneuro.training.feeds import Labelled, collect
from pyneuro.training.schedule import MOST_EPOCHS, MOST_PATIENCE, Schedule, plain_schedule
from pyneuro.training.settings import Settings
from pyneuro.training.state import RunState, SavedRun

SHORTEST_INTERVAL = 5.0  # seconds
WRITING_FRACTION = 0.02  # of the time

_SETTINGS = ("lr", "weight_decay", "batch_size", "patience", "average", "holdout", "seed", "sample")
_STREAM_SETTINGS = ("batch_size", "shuffle", "seed", "sample", "part")
_DIGESTS = ("rules", "directives or modules", "data", "validation data", "held-out labels")
_BY_SETS = "by sets"
_SCHEDULES = "schedules"  # by the runs' titles
# A file without schedules has these in place of None, and the sizes of the default minibatches that grew.
_PLAIN_DEFAULTS = {"weight_decay": 0.0, "patience": MOST_PATIENCE}
_BATCH_SIZES = "batch sizes"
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

    def schedule(self, title: str, settings: Settings) -> Schedule | None:
        """The run's schedule, if it is decided already."""
        if _SCHEDULES in self._made_for:
            saved = self._made_for[_SCHEDULES].get(title)
            return None if saved is None else _schedule_of(saved)
        sizes: dict[str, int] = self._made_for.get(_BATCH_SIZES, {})
        like = title if title in self._runs else next(iter(self._runs))
        return plain_schedule(settings, sizes.get(like, SMALLEST_BATCH))

    def keep_schedule(self, title: str, schedule: Schedule) -> None:
        self._made_for[_SCHEDULES][title] = asdict(schedule)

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
        "class_weights": read_class_weights(settings.class_weights),
        "folds": folds,
        "Model.seed": model.weights.seed,
        "device": model.weights.place.device.type,
        "ranks": size(),
        "data": digest(data),
        "validation data": None if valid is None else digest(valid),
        "held-out labels": split,
    }
    if isinstance(data, AnyGraph) and any(
        collect(data, lambda graph: {SETS, SETS_AND_CALLS} & {*graph.report.ways})
    ):
        made_for[_BY_SETS] = True
    # Only rank 0 touches the file, so the ranks need no folder in common.
    epochs = settings.epochs or MOST_EPOCHS
    made_for, runs = everywhere(lambda: _contents(path, made_for, epochs) if rank() == 0 else ({}, {}))[0]
    return Checkpoint(path, made_for, runs)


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


def _contents(
    path: AnyPath, made_for: dict[str, Any], epochs: int
) -> tuple[dict[str, Any], dict[str, SavedRun]]:
    """What the file was made for, with its schedules, and its runs."""
    fresh = {**made_for, _SCHEDULES: {}}
    if not os.path.exists(path) or os.path.getsize(path) == 0:  # noqa: PTH110, PTH202 (Path.exists may raise)
        write_checkpoint(path, fresh, {})  # a folder that cannot be written fails now
        return fresh, {}
    try:
        found, runs = read_checkpoint(path)
    except TrainingError as error:
        raise TrainingError(f"{error}. It was left as it is: name another file for the checkpoint") from None
    if not runs:  # there is nothing to lose
        return fresh, {}
    if _SCHEDULES not in found:
        made_for = made_for | {
            name: value for name, value in _PLAIN_DEFAULTS.items() if made_for[name] is None
        }
    for name, value in made_for.items():
        if found.get(name) != value and name != _BY_SETS:
            cause = f"other {name}" if name in _DIGESTS else f"{name}={found.get(name)}, not {value}"
            raise TrainingError(f"{path}: this checkpoint was made with {cause}. {_ADVICE}")
    if (done := max(len(run.history) for run in runs.values())) > epochs:
        raise TrainingError(f"{path}: this checkpoint is at epoch {done}, past epochs={epochs}. {_ADVICE}")
    if not _has_sound_schedules(found, runs):
        raise TrainingError(f"{path}: this checkpoint is damaged: its schedules are not counts. {_ADVICE}")
    return found, runs


def _schedule_of(saved: dict[str, Any]) -> Schedule:
    schedule = Schedule(**saved)
    return replace(schedule, embeddings=tuple(schedule.embeddings))


def _has_sound_schedules(found: dict[str, Any], runs: dict[str, SavedRun]) -> bool:
    try:
        if _SCHEDULES in found:
            schedules = [_schedule_of(found[_SCHEDULES][title]) for title in runs]
        else:
            schedules = [Schedule(each) for each in found.get(_BATCH_SIZES, {}).values()]
        return all(
            (own.batch_size is None or whole(1).holds(own.batch_size))
            and all(map(whole(0).holds, (own.epochs, own.patience, own.average)))
            and own.embedding_penalty >= 0
            for own in schedules
        )
    except (AttributeError, KeyError, TypeError):
        return False
