"""Answers as a pandas data frame."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pyneuro.bridge import engine
from pyneuro.display.extras import require
from pyneuro.ir.program import Cell, cell_text
from pyneuro.ties import first_largest

if TYPE_CHECKING:
    from pandas import DataFrame

    from pyneuro.model.answers import Answers


def to_frame(answers: Answers, *, arguments: bool) -> DataFrame:
    pandas = require("pandas", "a data frame")
    queries = [answer.query for answer in answers]
    columns: dict[str, Sequence[object]] = {"query": queries}
    if arguments:
        by_position = itertools.zip_longest(*_arguments(queries))
        columns |= {f"arg{position}": list(cells) for position, cells in enumerate(by_position, start=1)}
    columns |= _unless_empty("example", [answer.example for answer in answers])
    columns |= _scores(answers)
    columns |= _labels(answers)
    columns["proved"] = [answer.proved for answer in answers]
    series = {name: pandas.Series(cells, dtype=_type(name, cells)) for name, cells in columns.items()}
    return pandas.DataFrame(series)


def _unless_empty(name: str, cells: Sequence[object]) -> dict[str, Sequence[object]]:
    return {name: cells} if any(cell is not None for cell in cells) else {}


def _arguments(queries: list[str]) -> list[list[object]]:
    """Prolog reads them: commas may be quoted or nested, and an atom may be written with an operator."""
    engine.consult("display/arguments")
    goal = "maplist(pyneuro_arguments:written_arguments, Texts, Rows)"
    return engine.in_thread(lambda: engine.call(goal, Texts=queries))["Rows"]


def _scores(answers: Answers) -> dict[str, list[object]]:
    has_classes = list(map(bool, answers.classes()))
    classes = [own or names for own, names in zip(answers.classes(), answers.label_names(), strict=True)]
    titles = _class_titles([name for names in dict.fromkeys(classes) for name in names])
    columns: dict[str, list[object]] = {}
    if not classes or not all(classes):
        columns["score"] = [None if names else a.value for a, names in zip(answers, classes, strict=True)]
    columns |= {title: [None] * len(answers) for title in titles.values()}
    if any(has_classes):
        columns["predicted"] = [None] * len(answers)
    for row, (answer, names) in enumerate(zip(answers, classes, strict=True)):
        if names and answer.value is not None:
            for name, score in zip(names, answer.value, strict=True):
                columns[titles[repr(name)]][row] = score
        if has_classes[row] and answer.value is not None:
            best = names[first_largest(np.array(answer.value))]
            columns["predicted"][row] = best[0] if isinstance(best, tuple) else best
    return columns


def _labels(answers: Answers) -> dict[str, Sequence[object]]:
    """Each of an output's several labels has a column of its own."""
    columns: dict[str, list[object]] = defaultdict(lambda: [None] * len(answers))
    for row, (label, names) in enumerate(zip(answers.labels(), answers.label_names(), strict=True)):
        if label is not None and names:
            for name, entry in zip(names, label, strict=True):
                columns[f"label_{name}"][row] = entry
        elif label is not None:
            columns["label"][row] = label
    return dict(columns)


def _class_titles(classes: Sequence[Cell]) -> dict[str, str]:
    """By each class's repr, since the number 1 and the atom '1' are two classes with one text."""
    titles: dict[str, str] = {}
    taken: set[str] = set()
    for name in classes:
        if repr(name) not in titles:
            title = f"score_{cell_text(name)}"
            while title in taken:
                title += "_"
            taken.add(title)
            titles[repr(name)] = title
    return titles


def _type(name: str, cells: Sequence[object]) -> str | None:
    """Left to itself, pandas would round integers to floats where a cell is missing."""
    kinds = set(map(type, cells))
    if name.startswith("score") and list not in kinds:
        return "float64"
    if kinds == {int, type(None)} and all(abs(cell) < 2**63 for cell in cells if type(cell) is int):
        return "Int64"
    return "object" if int in kinds and len(kinds) > 1 else None
