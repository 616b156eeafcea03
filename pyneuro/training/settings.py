"""The trainer's options, checked once."""

import math
from dataclasses import dataclass

import torch

from pyneuro.errors import TrainingError
from pyneuro.files import AnyPath

FULL_BATCH_LIMIT = 1024
MINIBATCH_SIZE = 128


@dataclass(frozen=True, slots=True)
class Settings:
    epochs: int = 200
    lr: float = 0.01
    weight_decay: float = 0.0
    batch_size: int | None = None  # None: chosen by the number of labels
    patience: int = 30  # 0: no early stopping
    holdout: float = 0.2  # the share of the labels that is kept for the test, unless splits are declared
    seed: int = 0
    progress: bool = False
    sample: int | None = None  # the most groundings of a rule that an atom keeps in a training step
    device: str | torch.device | None = None  # None: where the model is
    checkpoint: AnyPath | None = None  # a file that keeps the run's state, and from which it resumes

    def __post_init__(self) -> None:
        for name, holds, expected in (
            ("epochs", self.epochs >= 1, "at least 1"),
            ("lr", 0 < self.lr < math.inf, "a positive number"),
            ("weight_decay", 0 <= self.weight_decay < math.inf, "0 or more"),
            ("batch_size", self.batch_size is None or self.batch_size >= 1, "at least 1"),
            ("sample", self.sample is None or self.sample >= 1, "at least 1"),
            ("patience", self.patience >= 0, "0 or more"),
            ("holdout", 0 <= self.holdout <= 0.5, "between 0 and 0.5"),
            ("seed", 0 <= self.seed < 2**63, "between 0 and 2**63 - 1"),
        ):
            if not holds:
                raise TrainingError(f"{name} must be {expected}, not {getattr(self, name)}")

    def batch_size_for(self, labels: int) -> int:
        return self.batch_size or (labels if labels <= FULL_BATCH_LIMIT else MINIBATCH_SIZE)
