"""Data and weights, from the paths that a user typed."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pyneuro.console.printing import note
from pyneuro.errors import DataError
from pyneuro.files import is_tensor_file

if TYPE_CHECKING:
    from pyneuro.data import Data
    from pyneuro.model.model import Model

ONLY_TRAIN_AND_TEST = "only train and test take a saved grounding"


def load_data(paths: Sequence[str]) -> Data | None:
    from pyneuro.data import Data

    for path in filter(is_tensor_file, paths):
        raise DataError(f"{path}: this is not a file of facts, and {ONLY_TRAIN_AND_TEST}")
    return Data.load(*paths) if paths else None


def load_weights(model: Model, path: Path | None, *, reuse: bool) -> None:
    from pyneuro.runtime.untrained import starts_at_random

    if path is not None:
        model.load(path, reuse=reuse)
    elif starts_at_random(model.program):
        note("The weights are untrained: give --weights to use trained ones.")
