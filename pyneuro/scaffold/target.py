"""What is predicted, and which of its labels may train the model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pyneuro.arrays import Array
from pyneuro.errors import DataError
from pyneuro.scaffold.features import MOST_CATEGORIES, is_code
from pyneuro.scaffold.names import is_id
from pyneuro.scaffold.positive import positive_last
from pyneuro.scaffold.survey import Column, Table

TASKS = ("binary", "classes", "regression")
MOST_INTEGER_CLASSES = 10
PARTS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
PARTS |= dict.fromkeys(("valid", "val", "validation", "dev"), "valid")
CUTS = 0.7, 0.85  # the fractions of the labels that come before the validation part, and before the test part


@dataclass(frozen=True, slots=True, eq=False)
class Target:
    table: Table
    column: Column
    task: str
    classes: list[object]  # of two, the second is the positive one; none for regression
    labelled: Array  # [rows] a mask
    training: Array  # [rows] a mask; all the labelled rows if the trainer is to split them
    splits: Column | None
    cuts: tuple[float, float] | None  # the times at which the validation and the test part begin
    question: str | None = None  # whose answers the column holds
    # If several binary columns are predicted, each by itself. `column` and `classes` are then the first's.
    several: tuple["Target", ...] = ()

    @property
    def title(self) -> str:
        return self.question or ", ".join(each.title for each in self.several) or self.column.title

    @property
    def knows_training(self) -> bool:
        """False if the trainer draws the parts, or takes folds in turn."""
        return self.cuts is not None or (self.splits is not None and self.splits.kind != "integer")


def find_target(
    table: Table,
    column: Column,
    task: str | None,
    positive: object,
    splits: Column | None,
    times: Array | None,
) -> Target:
    labelled = column.codes >= 0
    task = _task(column, task)
    if task == "binary":
        classes = positive_last(column, positive)
    elif positive is not None:
        raise DataError(
            f"only a binary target has a positive class, and the task of {column.title} is {task}"
        )
    else:
        classes = sorted(column.values) if task == "classes" else []
    if times is not None and (count := int(np.isnan(times[labelled]).sum())):
        raise DataError(
            f"{count:,} rows with a label in {column.title} have no time, so nothing is before them"
        )
    training, cuts = _training_and_cuts(labelled, splits, times)
    return Target(table, column, task, classes, labelled, training, splits, cuts)


def find_targets(
    table: Table,
    columns: Sequence[Column],
    task: str | None,
    positive: object,
    splits: Column | None,
    times: Array | None,
) -> Target:
    """Of several columns, a row is labelled if it has a cell in any."""
    several = tuple(find_target(table, column, task, positive, splits, times) for column in columns)
    if len(several) == 1:
        return several[0]
    for each in several:
        if each.task != "binary":
            raise DataError(
                f"several targets must all be binary, and the task of {each.title} is {each.task}"
            )
    labelled = np.logical_or.reduce([each.labelled for each in several])
    training, cuts = _training_and_cuts(labelled, splits, times)
    return replace(several[0], labelled=labelled, training=training, cuts=cuts, several=several)


def _training_and_cuts(
    labelled: Array, splits: Column | None, times: Array | None
) -> tuple[Array, tuple[float, float] | None]:
    training, cuts = labelled, None
    if splits is not None:
        training = labelled & _training_rows(splits, labelled)
    elif times is not None:
        cuts = _cuts(times[labelled])
        training = labelled if cuts is None else labelled & (times < cuts[0])
    return training, cuts


def _task(column: Column, asked: str | None) -> str:
    count = len(column.values)
    if asked not in (None, *TASKS):
        raise DataError(f"the task is one of {', '.join(TASKS)}, not {asked!r}")
    if count < 2:
        raise DataError(f"the target {column.title} needs at least two different values")
    if asked == "binary" and count > 2:
        raise DataError(f"the target {column.title} has {count:,} different values, so it is not binary")
    if asked == "regression" and not column.is_numeric:
        raise DataError(f"the target {column.title} holds {column.kind}, and regression needs numbers")
    if asked is not None or count == 2:
        return asked or "binary"
    if column.is_numeric:
        few = count <= MOST_INTEGER_CLASSES and count * 3 <= len(column.codes)
        coded = (is_id(column.name) or is_code(column.name)) and count <= MOST_CATEGORIES
        return "classes" if column.kind == "integer" and (few or coded) else "regression"
    if count > MOST_CATEGORIES:
        raise DataError(
            f"the target {column.title} has {count:,} different texts: for classes, give --task classes"
        )
    return "classes"


def _training_rows(splits: Column, labelled: Array) -> Array:
    if count := int((splits.codes[labelled] < 0).sum()):
        raise DataError(f"{count:,} rows with a label have NULL in {splits.title}: give each a part")
    if splits.kind == "integer":
        return labelled
    parts = [PARTS.get(str(cell).lower()) for cell in splits.values]
    if None in parts:
        raise DataError(
            f"{splits.title} holds {splits.values[parts.index(None)]!r}, "
            "but a part is train, valid, test or the number of a fold"
        )
    training = np.isin(splits.codes, [code for code, part in enumerate(parts) if part == "train"])
    if not (training & labelled).any():
        raise DataError(f"{splits.title} puts no row with a label in train")
    return training


def _cuts(times: Array) -> tuple[float, float] | None:
    """Labels of one time stay together, so three parts need three different times."""
    moments = np.unique(times)
    if len(moments) < 3:
        return None
    first, second = moments.searchsorted(np.quantile(times, CUTS))
    first = min(max(first, 1), len(moments) - 2)
    return float(moments[first]), float(moments[max(second, first + 1)])
