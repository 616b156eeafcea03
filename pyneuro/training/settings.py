"""The trainer's options, checked once."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch

from pyneuro.files import AnyPath
from pyneuro.options import POSITIVE, Allowed, at_least, between, require
from pyneuro.training.class_weights import read_class_weights


@dataclass(frozen=True, slots=True)
class Settings:
    """`choose_schedule` decides the epochs, weight decay, patience and average that are None."""

    epochs: int | None = None
    lr: float = 0.01
    weight_decay: float | None = None
    batch_size: int | None = None  # None: chosen by the number of labels, and by how much their proofs share
    patience: int | None = None  # 0: no early stopping
    average: int | None = None  # the steps that the moving average of the weights spans; 0 for none
    class_weights: str | Mapping[Any, float] | None = None  # balanced, or a weight for classes by name
    holdout: float = 0.2  # the fraction of the labels that is kept for the test, unless splits are declared
    seed: int = 0
    progress: bool = False
    sample: int | None = None  # the most groundings of a rule that an atom keeps in a training step
    device: str | torch.device | None = None  # None: where the model is
    checkpoint: AnyPath | None = None  # a file that keeps the run's state, and from which it resumes

    def __post_init__(self) -> None:
        require(at_least(1).or_none(), epochs=self.epochs)
        require(POSITIVE, lr=self.lr)
        penalty = Allowed("0 or more", lambda value: 0 <= value < math.inf)
        require(penalty.or_none(), weight_decay=self.weight_decay)
        require(at_least(1).or_none(), batch_size=self.batch_size, sample=self.sample)
        require(at_least(0).or_none(), patience=self.patience, average=self.average)
        read_class_weights(self.class_weights)
        require(between(0, 0.5), holdout=self.holdout)
        require(between(0, 2**63 - 1), seed=self.seed)
