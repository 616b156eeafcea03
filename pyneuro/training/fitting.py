"""The loop over epochs."""

import functools
import itertools
import logging
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager

import numpy as np
import torch

from pyneuro import distributed
from pyneuro.distributed.gradients import Step
from pyneuro.errors import ConvergenceError, TrainingError
from pyneuro.model.model import Model
from pyneuro.model.stream import Stream
from pyneuro.model.trained_labels import FITTED, VALIDATED
from pyneuro.progress import progress_bar
from pyneuro.training.batches import FULL_BATCH_LIMIT, AnyGraph, local
from pyneuro.training.blame import ADVICE, blame_measurement, blame_step
from pyneuro.training.checkpoint import Checkpoint
from pyneuro.training.feeds import Batch, Labelled, collect, epochs_of
from pyneuro.training.fixing import fix_by
from pyneuro.training.metrics import label_losses, score_labels
from pyneuro.training.schedule import AnyBatches, Schedule, choose_schedule, describe
from pyneuro.training.settings import Settings
from pyneuro.training.state import Epoch, RunState

NO_PROOF = "no labelled atom of the training part has a proof"

_log = logging.getLogger(__name__)


class TrainingInterrupted(KeyboardInterrupt):
    """Ctrl-C stopped the training. The model holds the best weights so far, those of `epoch`."""

    def __init__(self, epoch: int) -> None:
        super().__init__(f"the model holds the weights of epoch {epoch}")
        self.epoch = epoch


def fit(
    model: Model,
    train: Labelled,
    valid: Labelled | None,
    settings: Settings,
    title: str,
    checkpoint: Checkpoint | None,
) -> tuple[list[Epoch], int]:
    """Return the history and the best epoch. However this ends, the model holds that epoch's weights."""
    if not isinstance(train, Stream) and not train.proved.any():
        raise TrainingError(NO_PROOF)
    # A label without a proof says nothing about when to stop.
    if valid is not None and not isinstance(valid, Stream) and not valid.proved.any():
        valid = None
    fix_by(model, train)
    distributed.share_weights(model)
    endless, schedule = _scheduled(train, settings, title, checkpoint)
    state, most = RunState(model, train, settings, schedule), settings.epochs or schedule.epochs
    try:
        with _seeded(settings.seed + distributed.rank(), state.generators.values()):
            if checkpoint is not None:
                checkpoint.resume(title, state)
            done = len(state.history)
            # A stream's batches are noted as they come, unless another run or rank has met them.
            if not isinstance(train, Stream) or done or distributed.size() > 1:
                _note(model, train, FITTED)
            if valid is not None:
                _note(model, valid, VALIDATED)
            epochs: Iterator[Iterable[Batch]] = itertools.islice(endless, done, most)
            if schedule.fused:
                epochs = _settled_epochs(model, epochs, valid, settings)
            shown = settings.progress and distributed.rank() == 0
            with progress_bar(shown, initial=done, total=most, desc=title, unit="epoch") as bar:
                model.train()
                while not state.stopping.exhausted and (batches := next(epochs, None)) is not None:
                    _run_epoch(state, batches, valid)
                    if checkpoint is not None:
                        checkpoint.keep(title, state)
                    bar.set_postfix_str(_describe(state.history[-1]), refresh=False)
                    bar.update()
    except KeyboardInterrupt:
        if state.best.epoch:
            raise TrainingInterrupted(state.best.epoch) from None
        raise
    except (TrainingError, ConvergenceError):
        if state.safest.epoch:
            state.best = state.safest
        raise
    finally:
        model.load_state_dict(state.best.weights)
        model.provenance.epoch = state.best.epoch
        model.zero_grad()
        model.eval()
        if checkpoint is not None:
            checkpoint.write()
    return state.history, state.best.epoch


def _scheduled(
    train: Labelled, settings: Settings, title: str, checkpoint: Checkpoint | None
) -> tuple[Iterable[Iterable[Batch]], Schedule]:
    """Each epoch's batches, and the schedule. A run that resumes keeps those that it had."""
    schedule = None if checkpoint is None else checkpoint.schedule(title, settings)
    epochs = epochs_of(train, settings, None if schedule is None else schedule.batch_size)
    batches = epochs if isinstance(epochs, AnyBatches) else None
    if schedule is None:
        schedule = choose_schedule(settings, batches)
        if checkpoint is not None:
            checkpoint.keep_schedule(title, schedule)
    if batches is not None and batches.label_count > FULL_BATCH_LIMIT and distributed.rank() == 0:
        _log.info("%s", describe(schedule, settings, batches))
    return epochs, schedule


def _settled_epochs(
    model: Model, epochs: Iterable[Iterable[Batch]], valid: Labelled | None, settings: Settings
) -> Iterator[Iterable[Batch]]:
    """The same epochs, with faster plans for the graphs that are run again and again."""

    def settled(batch: Batch) -> Batch:
        if isinstance(batch, AnyGraph):
            own = local(batch)
            own.noted_in = model.provenance.labels  # with the whole training part
            model._prepared(own, settle=settings.sample is None and not model.program.ranked)
        return batch

    if isinstance(valid, AnyGraph):
        model._prepared(local(valid), settle=True)
    return (map(settled, batches) for batches in epochs)


def _note(model: Model, labelled: Labelled, role: int) -> None:
    if not isinstance(labelled, Stream):
        model.provenance.note(labelled, role)
        return
    for marks in collect(labelled, lambda graph: graph.marks):
        model.provenance.labels.add(marks, role)


def _run_epoch(state: RunState, batches: Iterable[Batch], valid: Labelled | None) -> None:
    number = len(state.history) + 1
    summed, count = 0.0, 0
    # Streams differ in length, so a rank that has finished goes on stepping until all have.
    for batch in itertools.chain(batches, itertools.repeat(None)):
        step = _backward(state, batch, number)
        if step.finished:
            break
        summed, count = summed + step.loss * step.labels, count + step.labels
        state.step()
    if count == 0:
        raise TrainingError(NO_PROOF)
    if name := _first_not_finite(state.parameters):
        raise TrainingError(f"the weight {name} is not finite after epoch {number}: lower the learning rate")
    with state.candidate():
        _judge_epoch(state, summed / count, valid)


def _judge_epoch(state: RunState, train_loss: float, valid: Labelled | None) -> None:
    number = len(state.history) + 1
    losses = np.empty(0) if valid is None else _validation_losses(state.model, valid, number)
    epoch = Epoch(number, train_loss, float(losses.mean()) if len(losses) else None)
    state.history.append(epoch)
    if not state.stopping.patience or epoch.valid_loss is None:
        state.keep_as_latest()
    elif state.stopping.accepts(epoch.train_loss, epoch.valid_loss, len(losses)):
        state.keep_as_best()


def _backward(state: RunState, batch: Batch | None, epoch: int) -> Step:
    """The gradients, if they are finite. They are checked before the update, which would hide the cause."""
    drawn = [(generator, generator.get_state()) for generator in state.generators.values()]

    def cause() -> str | None:
        for generator, before in drawn:  # so that dropout drops the same
            generator.set_state(before)
        return blame_step(state.model, batch)

    try:
        step = distributed.backward(state.model, batch)
    except ConvergenceError as error:
        raise _explained(error, cause(), epoch) from None
    if not math.isfinite(step.loss):
        raise TrainingError(f"the training loss is {step.loss} in epoch {epoch}. {cause() or ADVICE}")
    if name := _first_not_finite({name: each.grad for name, each in state.parameters.items()}):
        raise TrainingError(f"the gradient of {name} is not finite in epoch {epoch}. {cause() or ADVICE}")
    return step


def _validation_losses(model: Model, valid: Labelled, epoch: int) -> np.ndarray:
    cause = functools.partial(blame_measurement, model, valid)
    try:
        losses = label_losses(score_labels(model, valid))
    except ConvergenceError as error:
        raise _explained(error, cause(), epoch) from None
    if not math.isfinite(total := losses.sum()):
        raise TrainingError(f"the validation loss is {total} in epoch {epoch}. {cause() or ADVICE}")
    return losses


def _first_not_finite(tensors: Mapping[str, torch.Tensor | None]) -> str | None:
    for name, tensor in tensors.items():
        # A sum is the cheapest test, and the exact one rules out its own overflow.
        if tensor is not None and not math.isfinite(tensor.sum().item()) and not tensor.isfinite().all():
            return name.removeprefix("weights.")
    return None


def _explained(error: ConvergenceError, cause: str | None, epoch: int) -> ConvergenceError:
    """A NaN that meets a fixpoint stops its loop before there is a loss."""
    return ConvergenceError(f"a fixpoint does not converge in epoch {epoch}. {cause}") if cause else error


@contextmanager
def _seeded(seed: int, generators: Iterable[torch.Generator]) -> Iterator[None]:
    """Seed dropout, and give the caller's random state back afterwards."""
    with ExitStack() as stack:
        for generator in generators:
            stack.callback(generator.set_state, generator.get_state())
            generator.manual_seed(seed)
        yield


def _describe(epoch: Epoch) -> str:
    validation = "" if epoch.valid_loss is None else f", valid {epoch.valid_loss:.3f}"
    return f"loss {epoch.train_loss:.3f}{validation}"
