"""The processes that train together."""

import atexit
import os
from collections.abc import Callable
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from pyneuro.errors import PyneuroError

T = TypeVar("T")


def size() -> int:
    """How many ranks there are. Under torchrun, this joins the group unless the caller has done so."""
    if not dist.is_available():
        return 1
    if not dist.is_initialized():
        launched = {"RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT"} <= os.environ.keys()
        if not launched or os.environ["WORLD_SIZE"] == "1":
            return 1
        has_gpus = torch.cuda.is_available() and dist.is_nccl_available()
        dist.init_process_group("cpu:gloo,cuda:nccl" if has_gpus else "gloo")
        atexit.register(_leave)
    return dist.get_world_size()


def _leave() -> None:
    if dist.is_initialized():
        dist.destroy_process_group()


def rank() -> int:
    return dist.get_rank() if size() > 1 else 0


def everywhere(job: Callable[[], T]) -> list[T]:
    """Each rank's result, in order. A mistake that one rank finds is raised by all, so that none waits."""
    if size() == 1:
        return [job()]
    try:
        outcome: Any = job()
    except PyneuroError as error:
        outcome = error
    outcomes: list[Any] = [None] * size()
    dist.all_gather_object(outcomes, outcome)
    for each in outcomes:
        if isinstance(each, PyneuroError):
            raise each
    return outcomes
