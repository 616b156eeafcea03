"""Everything that a run's next epoch depends on, and copies of it for a checkpoint."""

import copy
import math
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import NamedTuple

from torch import Tensor

from pyneuro.errors import TrainingError
from pyneuro.ir.program import shape_text
from pyneuro.model.model import Model
from pyneuro.model.stream import Stream
from pyneuro.ranks import everywhere, rank, size
from pyneuro.runtime.devices import generators_of
from pyneuro.runtime.weights import parameter_name
from pyneuro.training.feeds import Labelled
from pyneuro.training.optimizer import Adam, Average
from pyneuro.training.schedule import Schedule
from pyneuro.training.settings import Settings
from pyneuro.training.stopping import EarlyStopping


@dataclass(frozen=True, slots=True)
class Epoch:
    number: int  # from 1
    train_loss: float  # the mean over the epoch's steps, each taken before its update
    valid_loss: float | None


@dataclass(frozen=True, slots=True, eq=False)
class SavedRun:
    """A run at the end of an epoch. Batch order is not here: it follows from the seed and the epoch."""

    history: tuple[Epoch, ...]
    best_epoch: int
    stopping: EarlyStopping
    stream_epoch: int | None
    averaged_steps: int
    # now.*, best.*, average.*, adam.*, random.*, and under rank.N. what differs on rank N
    tensors: dict[str, Tensor]


class Kept(NamedTuple):
    epoch: int  # 0 before the first
    weights: dict[str, Tensor]


class RunState:
    def __init__(self, model: Model, train: Labelled, settings: Settings, schedule: Schedule) -> None:
        self.model = model
        self.parameters = {name: each for name, each in model.named_parameters() if each.requires_grad}
        if not self.parameters:
            raise TrainingError("the model has no weight to train")
        penalties = dict.fromkeys(self.parameters, settings.weight_decay or 0.0)
        for weight in model.program.weights:
            if weight.name in schedule.embeddings:
                penalties[f"weights.{parameter_name(weight)}"] = schedule.embedding_penalty
        self._optimizer = Adam(self.parameters, settings.lr, penalties, fused=schedule.fused)
        self._averaged_steps = schedule.average
        self._average = self._new_average()
        self.stopping = EarlyStopping(schedule.patience)
        self.history: list[Epoch] = []
        # One assignment, so that Ctrl-C cannot part the epoch's number from its weights.
        self.best = Kept(0, self._weights())
        self.safest = self.best  # the weights that began the epoch with the lowest training loss
        self._lowest_loss = math.inf
        self._stream = train if isinstance(train, Stream) else None
        self.generators = generators_of(model.weights.place.device)

    def _new_average(self) -> Average | None:
        """Batch norm's statistics are averaged too, so that they suit the averaged weights."""
        if not self._averaged_steps:
            return None
        saved = self.model.state_dict()
        buffers = {n: b for n, b in self.model.named_buffers() if n in saved and b.is_floating_point()}
        return Average({**self.parameters, **buffers}, self._averaged_steps)

    def step(self) -> None:
        """Update the weights by their gradients."""
        self._optimizer.step()
        if self._average is not None:
            self._average.update()

    def candidate(self) -> AbstractContextManager[None]:
        """Meanwhile, the model holds the weights to validate and keep: the average, if there is one."""
        return nullcontext() if self._average is None else self._average.in_place()

    def _weights(self) -> dict[str, Tensor]:
        return {name: value.clone() for name, value in self.model.state_dict().items()}

    def keep_as_best(self) -> None:
        self.best = Kept(len(self.history), self._weights())

    def keep_as_latest(self) -> None:
        """Without validation the last epoch counts as the best, unless the run then diverges."""
        before, loss = self.best, self.history[-1].train_loss
        self.keep_as_best()
        if loss < self._lowest_loss:
            self.safest, self._lowest_loss = before if before.epoch else self.best, loss

    def save(self) -> SavedRun:
        """All ranks call this together."""
        best_epoch, best = self.best
        now = best if best_epoch == len(self.history) and self._average is None else self._weights()
        tensors = _prefixed("now.", now) | _prefixed("best.", best)
        if self._average is not None:
            tensors |= _prefixed("average.", self._average.state())
        tensors |= {f"random.{kind}": generator.get_state() for kind, generator in self.generators.items()}
        if size() > 1:  # ranks share parameters, but not generators or buffers such as batch norm's
            shared = {f"{part}.{name}" for part in ("now", "best", "average") for name in self.parameters}
            own = {name: tensor.cpu() for name, tensor in tensors.items() if name not in shared}
            for number, theirs in enumerate(everywhere(lambda: own)[1:], start=1):
                tensors |= _prefixed(f"rank.{number}.", theirs)
        tensors |= _prefixed("adam.", self._optimizer.state())
        stream_epoch = None if self._stream is None else self._stream.epoch
        steps = 0 if self._average is None else self._average.steps
        stopping = copy.copy(self.stopping)
        return SavedRun(tuple(self.history), best_epoch, stopping, stream_epoch, steps, tensors)

    def misfit(self, saved: SavedRun) -> str | None:
        """How the saved weights differ from the model's: in shape or, if they are trained, in type."""

        def kind(name: str, tensor: Tensor) -> str:
            shape = shape_text(tuple(tensor.shape))
            return f"{shape} of {tensor.dtype}" if name in self.parameters else shape

        ours, theirs = (
            {name: kind(name, tensor) for name, tensor in tensors.items()}
            for tensors in (self.best.weights, under("now.", saved.tensors))
        )
        for name in {**ours, **theirs}:
            if (found := theirs.get(name, "absent")) != (wanted := ours.get(name, "absent")):
                return f"{name.removeprefix('weights.')} is {found} there, and {wanted} in the model"
        return None

    def restore(self, saved: SavedRun) -> None:
        tensors = saved.tensors | under(f"rank.{rank()}.", saved.tensors)
        self.history = list(saved.history)
        self.stopping = replace(saved.stopping, patience=self.stopping.patience)
        self.best = Kept(saved.best_epoch, under("best.", tensors))
        self.model.load_state_dict(under("now.", tensors))
        self._optimizer.restore(under("adam.", tensors))
        self._average = self._new_average()  # loading may have given a family new memory
        if self._average is not None:
            self._average.restore(under("average.", tensors), saved.averaged_steps)
        for kind, generator in self.generators.items():
            generator.set_state(tensors[f"random.{kind}"])
        if self._stream is not None and saved.stream_epoch is not None:
            self._stream.epoch = saved.stream_epoch


def _prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {prefix + name: tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
