"""Differentiable logic programming: weighted Prolog rules, trained as a torch module."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pyneuro.errors import (
    ConvergenceError,
    DataError,
    DeviceError,
    ExportError,
    GroundingError,
    LimitError,
    ModelError,
    PrologMissing,
    PyneuroError,
    TrainingError,
    WeightsError,
)

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from pyneuro import datasets, distributed
    from pyneuro.data import Data
    from pyneuro.discovery import discover
    from pyneuro.explain.importance import importance
    from pyneuro.explain.probabilities import most_probable
    from pyneuro.explain.results import Explanation, Failure, ProbabilityExplanation, RowExplanation
    from pyneuro.language.functions.registry import register_function
    from pyneuro.model.answers import Answer
    from pyneuro.model.best import rank
    from pyneuro.model.graph import Graph
    from pyneuro.model.model import Model
    from pyneuro.model.stream import Stream
    from pyneuro.predictions import predict
    from pyneuro.training import cross_validate, evaluate, train

__all__ = [
    "Answer",
    "ConvergenceError",
    "Data",
    "DataError",
    "DeviceError",
    "Explanation",
    "ExportError",
    "Failure",
    "Graph",
    "GroundingError",
    "LimitError",
    "Model",
    "ModelError",
    "ProbabilityExplanation",
    "PrologMissing",
    "PyneuroError",
    "RowExplanation",
    "Stream",
    "TrainingError",
    "WeightsError",
    "cross_validate",
    "datasets",
    "discover",
    "distributed",
    "evaluate",
    "importance",
    "most_probable",
    "predict",
    "rank",
    "register_function",
    "train",
]

# Imported on first use, so that `pyneuro --help` waits for neither torch nor Prolog.
_HOMES = {
    "Answer": "model.answers",
    "Data": "data",
    "Explanation": "explain.results",
    "Failure": "explain.results",
    "Graph": "model.graph",
    "Model": "model.model",
    "ProbabilityExplanation": "explain.results",
    "RowExplanation": "explain.results",
    "Stream": "model.stream",
    "cross_validate": "training",
    "discover": "discovery",
    "evaluate": "training",
    "importance": "explain.importance",
    "most_probable": "explain.probabilities",
    "predict": "predictions",
    "rank": "model.best",
    "register_function": "language.functions.registry",
    "train": "training",
}


def load_ipython_extension(shell: "InteractiveShell") -> None:
    """`%load_ext pyneuro` calls this, and gives the cell magics `%%model` and `%%data`."""
    from pyneuro.display.magics import PrologCells

    shell.register_magics(PrologCells(shell))


def __getattr__(name: str) -> Any:
    if name in ("datasets", "distributed"):
        return import_module(f"pyneuro.{name}")
    if name in _HOMES:
        return getattr(import_module(f"pyneuro.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'pyneuro' has no attribute {name!r}")
