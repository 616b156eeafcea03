"""`Stream`: minibatches of more examples than fit in memory, grounded shard by shard."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset, get_worker_info

from pyneuro.arrays import Array
from pyneuro.data import Data
from pyneuro.data.paths import is_url
from pyneuro.errors import DataError, PyneuroError, TrainingError
from pyneuro.files import AnyPath, is_tensor_file
from pyneuro.model.graph import Graph
from pyneuro.model.model import Model
from pyneuro.options import at_least, require
from pyneuro.ranks import everywhere, rank, size
from pyneuro.runtime.usage import Usage

Shard = AnyPath | Callable[[], Data]


class _Task(NamedTuple):
    shard: int
    seed: int = 0
    shuffle: bool = False
    sample: int | None = None
    usage_only: bool = False
    again: bool = False  # an earlier pass has read this shard


@dataclass(frozen=True)
class _Shards(Dataset[Any]):
    """An item is all of a shard's batches, so their order does not depend on the number of workers."""

    model: Model
    shards: Sequence[Shard]
    batch_size: int
    part: str | None

    def __getitem__(self, task: _Task) -> list[Graph] | list[Usage] | PyneuroError:
        if get_worker_info() is not None:  # it cannot know what the other workers have said
            logging.getLogger("pyneuro").disabled = task.again
        try:
            graph = self._graph(self.shards[task.shard])
            if task.usage_only:
                return [graph.usage()]
            return [b.trimmed() for b in graph.batches(self.batch_size, task.shuffle, task.seed, task.sample)]
        except PyneuroError as error:
            return error  # if raised, DataLoader would bury its message in a traceback

    def _graph(self, shard: Shard) -> Graph:
        if callable(shard):
            if not isinstance(data := shard(), Data):
                raise DataError(f"the shard {shard} must return Data, not {type(data).__name__}")
            graph = self.model.ground(data, fix_members=False)
        elif is_tensor_file(shard):
            graph = Graph.load(shard)
            graph.require_rules(self.model.program)
        else:
            graph = self.model.ground(Data.load(shard), fix_members=False)
        if not graph.labels:
            name = "a database" if is_url(shard) else shard  # a URL may hold a password
            raise DataError(f"{name}: this shard has no labelled atom")
        if self.part is not None and graph.parts is not None:
            if any(isinstance(part, int) for part in graph.parts):
                raise TrainingError("a stream cannot be split into folds: give part=None for all its labels")
            graph = graph.select([part == self.part for part in graph.parts])
        graph.require_proofs()
        return graph


def _as_it_is(item: Any) -> Any:
    return item


class Stream:
    """Each pass over it is an epoch. Under torchrun, each rank takes its own shards.

    A shard is a data file, a saved grounding, or a function that returns `Data`. If there are splits or
    masks, only the labels of `part` are given. Open families get their members now, by a pass of its own.
    """

    def __init__(
        self,
        model: Model,
        shards: Sequence[Shard],
        batch_size: int = 128,
        *,
        workers: int = 0,
        shuffle: bool = True,
        seed: int = 0,
        sample: int | None = None,
        part: str | None = "train",
        context: str = "spawn",
    ) -> None:
        if model.program.ranked:
            raise TrainingError(
                "a ranking cannot be streamed: it proves its own candidates, a chunk at a time"
            )
        if isinstance(shards, str | os.PathLike) or not (shards := list(shards)):
            raise TrainingError("a stream needs a list of shards")
        require(at_least(1).or_none(), batch_size=batch_size, sample=sample)
        require(at_least(0), workers=workers)
        self.batch_size, self.shuffle, self.seed = batch_size, shuffle, seed
        self.sample, self.part = sample, part
        self.epoch = 0  # of the next pass; set it to resume a loop of your own
        self._count = len(shards)
        self._declares_splits = model.program.has_splits
        self._tasks: list[_Task] = []
        self._read: set[int] = set()
        self._labels: dict[int, list[dict[str, Array]]] = {}  # of each shard that was read, batch by batch
        self._pass = object()
        self._loader = DataLoader(
            _Shards(model.rules_only(), shards, batch_size, part),
            batch_size=None,
            sampler=self._tasks,
            collate_fn=_as_it_is,
            num_workers=workers,
            multiprocessing_context=context if workers else None,
            prefetch_factor=1 if workers else None,
            persistent_workers=workers > 0,  # starting one costs seconds
            generator=torch.Generator(),  # or each pass would draw from the caller's
        )
        if not model.weights.fixed:
            model.weights.fix_usage(self.usage())

    def usage(self) -> Usage:
        """What the proofs of all the ranks' shards use."""
        tasks = [_Task(shard, usage_only=True) for shard in range(self._count)]
        return Usage.join(everywhere(lambda: Usage.join(self._run(tasks))))

    def has_parts(self) -> bool:
        """Whether the model declares splits, or masks split the first shard."""
        if self._declares_splits:
            return True
        return any(everywhere(lambda: any(batch.parts for batch in self._run([_Task(0)]))))

    def labels(self) -> list[dict[str, Array]]:
        """Those of every batch, on all ranks. It takes a pass only if no earlier one was finished."""

        def noted() -> dict[int, list[dict[str, Array]]]:
            return {shard: own for each in everywhere(lambda: self._labels) for shard, own in each.items()}

        if len(shards := noted()) < self._count:
            everywhere(lambda: sum(1 for _ in self.in_order()))
            shards = noted()
        return [labels for own in shards.values() for labels in own]

    def __iter__(self) -> Iterator[Graph]:
        random = np.random.default_rng([self.seed % (1 << 64), self.epoch])
        self.epoch += 1
        order = random.permutation(self._count).tolist() if self.shuffle else range(self._count)
        return self._run([_Task(k, int(random.integers(1 << 62)), self.shuffle, self.sample) for k in order])

    def in_order(self) -> Iterator[Graph]:
        """A pass for measuring: not shuffled, not sampled, and not counted as an epoch."""
        return self._run([_Task(shard) for shard in range(self._count)])

    def _run(self, tasks: list[_Task]) -> Iterator[Any]:
        self._tasks[:] = [task._replace(again=task.shard in self._read) for task in tasks[rank() :: size()]]
        self._read.update(task.shard for task in tasks)
        mine = self._pass = object()
        tasks_left = iter(list(self._tasks))
        for items in self._loader:
            if isinstance(items, PyneuroError):
                raise items
            if not (task := next(tasks_left)).usage_only:
                self._labels[task.shard] = [batch.labels for batch in items]
            yield from items
            del items  # before the next shard is grounded
            if self._pass is not mine:  # the workers serve only the newest
                raise TrainingError("a stream gives one pass at a time: make another Stream for the other")
