"""Class weights: what the user asks for, and the numbers that the training labels make of it."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Real

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.binding.values import TRUTHS
from pyneuro.errors import TrainingError
from pyneuro.ir.program import Output, Program, cell_text, value_text
from pyneuro.model.model import Model

BALANCED = "balanced"
Asked = str | dict[str, float] | None  # BALANCED, or a weight for some names

_PAIR = re.compile(r"\s*(.+?)\s*=\s*([-+]?[\d.]+(?:[eE][-+]?\d+)?)\s*(?:,|$)")
_BINARY_CLASSES = {"1": 1, "0": 0, "-1": 0} | {name: int(truth) for name, truth in TRUTHS.items()}


def read_class_weights(given: object) -> Asked:
    """From `balanced`, a mapping, or text such as `cat=2,dog=0.5`."""
    if given is None or (isinstance(given, str) and given == BALANCED):
        return given
    pairs = _pairs(given)
    if not pairs:
        raise TrainingError(
            f"class_weights must be balanced, or a weight for each class as in cat=2,dog=1, not {given!r}"
        )
    weights: dict[str, float] = {}
    for name, weight in pairs:
        if not (isinstance(weight, Real) and 0 < float(weight) < math.inf):
            raise TrainingError(f"the class weight of {name} must be a positive number, not {weight!r}")
        if name in weights:
            raise TrainingError(f"class_weights names {name} twice")
        weights[name] = float(weight)
    return weights


def _pairs(given: object) -> list[tuple[str, object]]:
    """Empty if it cannot be read."""
    if isinstance(given, Mapping):
        return [(str(name), weight) for name, weight in given.items()]
    if not isinstance(given, str) or _PAIR.sub("", given):
        return []
    try:
        return [(name, float(weight)) for name, weight in _PAIR.findall(given)]
    except ValueError:
        return []


@contextmanager
def weighted(
    model: Model, given: object, training_labels: Callable[[], Mapping[str, Array]]
) -> Iterator[None]:
    """Meanwhile the model's losses are weighted, also those on validation labels."""
    if (asked := read_class_weights(given)) is not None:
        tables = class_weights(model.program, training_labels(), asked)
        model.class_weights = {key: model.weights.place.wide.floats(each) for key, each in tables.items()}
    try:
        yield
    finally:
        model.class_weights = {}


def class_weights(
    program: Program, labels: Mapping[str, Array], asked: str | dict[str, float]
) -> dict[str, Array]:
    """For each output that has classes, [classes, *labels]: a binary one has the classes 0 and 1.

    An output's weights average 1 over its training labels. So a batch's loss can be a plain mean, and these
    means add up to the weighted mean of all the labels, however they are dealt to batches and ranks.
    """
    outputs = {key: each for key, each in program.outputs.items() if each.task in ("binary", "classes")}
    if not outputs:
        raise TrainingError("class_weights is for binary, classes and labels outputs, and the model has none")
    counts = {key: _counts(each, labels[key]) for key, each in outputs.items() if key in labels}
    named = {} if isinstance(asked, str) else _named(outputs, asked)
    tables = {key: named[key] if named else _balanced(own) for key, own in counts.items()}
    return {key: each / np.average(each, weights=counts[key]) for key, each in tables.items()}


def _counts(output: Output, labels: Array) -> Array:
    if output.task == "classes":
        return np.bincount(labels, minlength=len(output.classes))
    return np.stack([(labels == 0).sum(0), (labels == 1).sum(0)])


def _balanced(counts: Array) -> Array:
    """Each class that occurs gets an equal total. The others, which only validation can meet, weigh 1."""
    occurs = counts > 0
    return np.divide(counts.sum(0), occurs.sum(0) * counts, out=np.ones(counts.shape), where=occurs)


def _named(outputs: Mapping[str, Output], asked: Mapping[str, float]) -> dict[str, Array]:
    """A name counts for every output that has it, unless one stands in front, as in `active/1.yes`."""
    tables = {key: np.full(_table_shape(output), np.nan) for key, output in outputs.items()}
    for name, weight in asked.items():
        found = {key: _place(output, name.removeprefix(f"{key}.")) for key, output in outputs.items()}
        places = {key: place for key, place in found.items() if place is not None}
        if not places:
            known = "; ".join(f"{key} has {_listed(output)}" for key, output in outputs.items())
            raise TrainingError(f"class_weights names {name}, which is not a class: {known}")
        for key, place in places.items():
            if not np.isnan(tables[key][place]):
                raise TrainingError(f"class_weights gives the class {name} of {key} two weights")
            tables[key][place] = weight
    return {key: np.nan_to_num(table, nan=1.0) for key, table in tables.items()}


def _table_shape(output: Output) -> tuple[int, ...]:
    return output.shape if output.task == "classes" else (2, *output.shape)


def _place(output: Output, name: str) -> tuple[int, ...] | None:
    """Where a name's weight is in the table. The name of one of several labels stands for its positives."""
    if names := [cell_text(each) for each in output.classes or output.names]:
        if name not in names:
            return None
        return (1, names.index(name)) if output.names else (names.index(name),)
    return (_BINARY_CLASSES[name.lower()],) if name.lower() in _BINARY_CLASSES else None


def _listed(output: Output) -> str:
    return value_text(list(output.classes or output.names or (0, 1)))
