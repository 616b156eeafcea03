"""Train a model, and measure it on labels that it has not seen."""

from pyneuro.training.fitting import TrainingInterrupted
from pyneuro.training.result import Result
from pyneuro.training.state import Epoch
from pyneuro.training.trainer import cross_validate, evaluate, train

__all__ = ["Epoch", "Result", "TrainingInterrupted", "cross_validate", "evaluate", "train"]
