"""Turn the values and labels that facts carry into numbers, or say which one is wrong."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pyneuro.arrays import Array
from pyneuro.errors import DataError
from pyneuro.ir.program import SCALARS, Output, Shape, shape_text, value_text

Locate = Callable[[int], tuple[str, str]]  # a row's place and atom

_TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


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
    if output.task == "regression":
        return as_values(values, output.shape, locate).astype(np.float64)
    if output.task == "classes":
        numbers = {cell: number for number, cell in enumerate(output.classes)}
        labels = _each(lambda cell: -1 if isinstance(cell, list) else numbers.get(cell, -1), values, np.int64)
        wrong = labels < 0
        cause = f"is not one of its classes, {value_text(list(output.classes))}"
    else:
        plain = _numeric(values, ()) if values.dtype != object else None
        labels = _each(_truth, values, np.float64) if plain is None else plain.astype(np.float64)
        wrong = ~np.isin(labels, (1, 0, -1))
        cause = "is not a binary label: write 1 or 0, 1 or -1, true or false, or yes or no"
        if output.task == "probability":
            wrong &= ~((labels > 0) & (labels < 1))
            cause = "is not a probability"
    if wrong.any():
        raise _refuse(values, int(wrong.argmax()), locate, cause)
    return labels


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
        return _TRUTHS.get(value.lower(), np.nan)
    return value if isinstance(value, int | float) and abs(value) <= 1 else np.nan


def settle_negatives(labels: Array, output: Output, locate: Locate) -> Array:
    """Make -1 into 0, unless both are there: then 0 may mean "unknown", or a third class."""
    if output.task in ("classes", "regression") or not (labels == -1).any():
        return labels
    if (labels == 0).any():
        (where, atom), (other, _) = locate(int((labels == -1).argmax())), locate(int((labels == 0).argmax()))
        raise DataError(f"{where}: {atom} has the label -1, but {other} has 0: binary labels use only one")
    return np.maximum(labels, 0)


def check_one_value(values: Array, rows: Array, firsts: Array, locate: Locate) -> None:
    """`firsts` has, for each of the rows, the first row of the same atom."""
    differs = (values[rows] != values[firsts]).reshape(len(rows), -1).any(1)
    if differs.any():
        row, first = int(rows[differs.argmax()]), int(firsts[differs.argmax()])
        where, atom = locate(row)
        raise DataError(
            f"{where}: {atom} has two values: {value_text(values[row])} here,"
            f" and {value_text(values[first])} at {locate(first)[0]}"
        )
