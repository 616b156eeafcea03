"""What training and evaluation return."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from pyneuro.training.fitting import Epoch

Part = Literal["test", "valid", "train", "folds", "all"]


@dataclass(frozen=True, slots=True)
class Result:
    metrics: dict[str, float]
    part: Part  # what the metrics were measured on
    count: int  # how many labelled atoms that is
    missing_members: tuple[str, ...] = ()  # members that those atoms use and that read as zeros
    best_epoch: int | None = None  # the epoch whose weights the model holds
    history: tuple[Epoch, ...] = field(default=(), repr=False)
    folds: tuple[Result, ...] = field(default=(), repr=False)
