"""Turn the values and labels that facts carry into numbers, or say which one is wrong."""

import math
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.relation import objects
from pyneuro.data.tables.numbers import is_number
from pyneuro.errors import DataError
from pyneuro.ir.program import MISSING, SCALARS, Output, Shape, shape_text, value_text

Locate = Callable[[int], tuple[str, str]]  # a row's place and atom

TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_BINARY = "a binary label: write 1 or 0, 1 or -1, true or false, or yes or no"


def _refuse(values: Array, row: int, locate: Locate, cause: str) -> DataError:
    where, atom = locate(row)
    if values[row] is None:
        return DataError(f"{where}: {atom} needs a value: write Value :: {atom}")
    return DataError(f"{where}: the value {value_text(values[row])} of {atom} {cause}")


def _numeric(values: Any, shape: Shape) -> Array | None:
    try:
        numbers = np.asarray(values)
    except ValueError:  # ragged
        return None
    fits = numbers.shape[1:] == shape or (shape in SCALARS and numbers.shape[1:] in SCALARS)
    if numbers.dtype.kind not in "biuf" or not fits:
        return None
    return (numbers if numbers.dtype == np.float32 else numbers.astype(np.float64, copy=False)).reshape(
        -1, *shape
    )


def as_values(values: Array, shape: Shape, locate: Locate) -> Array:
    """An array [facts, *shape] of finite floats."""
    numbers = _numeric(values.tolist() if values.dtype == object else values, shape)
    if numbers is None:
        rows = []
        for row, value in enumerate(values):
            rows.append(_numeric([value], shape))
            if rows[-1] is None:
                wanted = f"numbers of the shape {shape_text(shape)}" if shape else "a number"
                raise _refuse(values, row, locate, f"is not {wanted}")
        numbers = np.concatenate(rows)  # type: ignore[arg-type]
    if not (finite := np.isfinite(numbers)).all():
        raise _refuse(values, int(finite.reshape(len(numbers), -1).all(1).argmin()), locate, "is not finite")
    return numbers


def as_labels(values: Array, output: Output, locate: Locate) -> Array:
    """Class numbers, or floats. A binary -1 stays until `settle_negatives` has seen all the labels."""
    if output.names:
        return _several_labels(values, output, locate)
    if output.task == "regression":
        return _regression_labels(values, output.shape, locate)
    if output.task == "classes":
        numbers = {cell: number for number, cell in enumerate(output.classes)}
        labels = _each(lambda cell: -1 if isinstance(cell, list) else numbers.get(cell, -1), values, np.int64)
        wrong = labels < 0
        cause = f"is not one of its classes, {value_text(list(output.classes))}"
    else:
        plain = _numeric(values, ()) if values.dtype != object else None
        labels = _each(_truth, values, np.float64) if plain is None else plain.astype(np.float64)
        wrong = ~np.isin(labels, (1, 0, -1))
        cause = f"is not {_BINARY}"
        if output.task == "probability":
            wrong &= ~((labels > 0) & (labels < 1))
            cause = "is not a probability"
    if wrong.any():
        raise _refuse(values, int(wrong.argmax()), locate, cause)
    return labels


def _regression_labels(values: Array, shape: Shape, locate: Locate) -> Array:
    try:
        return as_values(values, shape, locate).astype(np.float64)
    except DataError as error:
        if len(shape) == 1 and any(_is_missing(each) for row in values.tolist() for each in _entries(row)):
            hint = f"If some labels are missing, declare the task regression({shape[0]})"
            raise DataError(f"{error}. {hint}") from None
        raise


def _several_labels(values: Array, output: Output, locate: Locate) -> Array:
    """[facts, labels], with NaN for each that is missing."""
    count, is_binary = len(output.names), output.task == "binary"
    entries = None if values.dtype == object else _numeric(values, output.shape)
    if entries is None:
        rows = [_entries(value) for value in values.tolist()]
        for row in (row for row, own in enumerate(rows) if len(own) != count):
            raise _refuse(values, row, locate, f"is not a list of {count} labels, with {MISSING} for a gap")
        flat = objects([entry for own in rows for entry in own])
        entries = as_entries(flat, output).reshape(len(rows), count)
    missing = np.isnan(entries)
    wrong = ~(missing | (np.isin(entries, (1, 0, -1)) if is_binary else np.isfinite(entries)))
    if wrong.any():
        row, position = np.argwhere(wrong)[0].tolist()
        shown, name = (
            value_text(_entries(values[row : row + 1].tolist()[0])[position]),
            output.names[position],
        )
        wanted = _BINARY if is_binary else "a finite number"
        cause = f"has {shown} for the label {name}, which is not {wanted}. Write {MISSING} for a gap"
        raise _refuse(values, row, locate, cause)
    return np.where(missing, np.nan, entries.astype(np.float64))  # one NaN for all, as its bits are hashed


def as_entries(cells: Array, output: Output) -> Array:
    """Single ones of several labels as floats, for `as_labels` to check."""
    return _each(partial(_entry, is_binary=output.task == "binary"), cells, np.float64)


def _entries(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _is_missing(entry: Any) -> bool:
    return entry == MISSING or (isinstance(entry, float) and math.isnan(entry))


def _entry(entry: Any, *, is_binary: bool) -> float:
    """NaN if it is missing, and infinity if it is no label."""
    if _is_missing(entry):
        return math.nan
    if isinstance(entry, str) and is_number(entry):  # one stray cell makes text of a whole column
        return float(entry)
    if is_binary and isinstance(entry, str):
        return TRUTHS.get(entry.lower(), math.inf)
    return entry if isinstance(entry, int | float) and abs(entry) <= sys.float_info.max else math.inf


def are_known(labels: Array) -> Array:
    """[atoms] whether any of an atom's labels is there. An atom whose labels are all missing has no label."""
    return np.asarray(~np.isnan(labels).all(tuple(range(1, labels.ndim))))


def differ(values: Array, others: Array) -> Array:
    """[rows] A missing label equals another."""
    differs = (values != others) & ~(np.isnan(values) & np.isnan(others))
    return differs.reshape(len(values), -1).any(1)


def _each(label_of: Callable[[Any], float], values: Array, dtype: type[np.generic]) -> Array:
    """Each distinct number or text is looked at once."""
    if values.dtype.kind in "iuf" and values.ndim == 1:
        own = np.unique(values)
        return np.array(list(map(label_of, own.tolist())), dtype)[own.searchsorted(values)]
    cells = values.tolist()
    if set(map(type, cells)) <= {str, int}:
        label_of = {cell: label_of(cell) for cell in set(cells)}.__getitem__
    return np.fromiter(map(label_of, cells), dtype, len(cells))


def _truth(value: Any) -> float:
    if isinstance(value, list) and len(value) == 1:
        return _truth(value[0])
    if isinstance(value, str):
        return TRUTHS.get(value.lower(), np.nan)
    return value if isinstance(value, int | float) and abs(value) <= 1 else np.nan


def settle_negatives(labels: Array, output: Output, locate: Locate) -> Array:
    """Make -1 into 0, unless both are there: then 0 may mean "unknown", or a third class."""
    if output.task in ("classes", "regression") or not (labels == -1).any():
        return labels
    if (labels == 0).any():
        (where, atom), (other, _) = (locate(int(np.argwhere(labels == each)[0, 0])) for each in (-1, 0))
        raise DataError(f"{where}: {atom} has the label -1, but {other} has 0: binary labels use only one")
    return np.maximum(labels, 0)


def check_one_value(values: Array, rows: Array, firsts: Array, locate: Locate) -> None:
    """`firsts` has, for each of the rows, the first row of the same atom."""
    differs = differ(values[rows], values[firsts])
    if differs.any():
        row, first = int(rows[differs.argmax()]), int(firsts[differs.argmax()])
        where, atom = locate(row)
        raise DataError(
            f"{where}: {atom} has two values: {value_text(values[row])} here,"
            f" and {value_text(values[first])} at {locate(first)[0]}"
        )
