"""A graph's masks are the splits of its labels, unless the model declares its own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.relation import Relation, objects
from pyneuro.errors import DataError
from pyneuro.ir.program import Program

if TYPE_CHECKING:
    from pyneuro.data.binding.bound import Facts

_REMEDY = "give every label a part with :- splits(Name/2), or leave the masks out with the option skip"


def join_splits(pieces: Sequence[tuple[Array | None, int]]) -> Array:
    """End to end. Each piece is its splits, if it has any, and its length."""
    return np.concatenate([objects([None] * count) if own is None else own for own, count in pieces])


def within_masks(program: Program, labels: Relation) -> Relation:
    """Without the labels that are in no mask, on which nothing may train."""
    if labels.splits is None or program.has_splits or not (labels.splits == "").any():
        return labels
    kept = labels.splits != ""
    columns = tuple(column[kept] for column in labels.columns)
    values, worlds, splits = labels.values[kept], labels.worlds[kept], labels.splits[kept]
    return replace(labels, columns=columns, values=values, worlds=worlds, splits=splits)


def masked_parts(
    program: Program,
    facts: Mapping[str, "Facts"],
    keys: Sequence[str],
    texts: Sequence[str],
    sources: Sequence[Sequence[Any]],
) -> tuple[str | None, ...]:
    """The part of each labelled atom, or None for all. An atom's sources are rows of its facts."""
    masked = [key for key, own in facts.items() if any(part.splits is not None for part in own.parts)]
    for key, _ in program.label_columns:
        if key in masked:
            raise DataError(
                f"{program.inputs[key].where}: labels are copied from {key}, so the masks do not reach"
                f" them: declare that attribute itself as the output, or {_REMEDY}"
            )
    by_row = {
        key: join_splits([(part.splits, len(part)) for part in facts[key].parts])
        for key in masked
        if key in program.outputs
    }
    if not by_row:
        return (None,) * len(keys)
    found = []
    for key, text, own in zip(keys, texts, sources, strict=True):
        parts = {by_row[key][row] for row in own if key in by_row and isinstance(row, int)} - {None}
        if not parts:
            raise DataError(
                f"{program.outputs[key].where}: masks split the labels of {next(iter(by_row))}, but give"
                f" {text} no part: add masks for it, or {_REMEDY}"
            )
        found.append(parts.pop())
    return tuple(found)
