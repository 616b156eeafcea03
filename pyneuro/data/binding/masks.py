"""A graph's masks are the splits of its labels, unless the model declares its own."""

from collections.abc import Mapping, Sequence
from typing import Any

from pyneuro.data.relation import Relation, join_splits
from pyneuro.errors import DataError
from pyneuro.ir.program import Program

_REMEDY = "give every label a part with :- splits(Name/2), or leave the masks out with the option skip"


def within_masks(program: Program, labels: Relation) -> Relation:
    """Without the labels that are in no mask, on which nothing may train."""
    if labels.splits is None or program.has_splits or not (labels.splits == "").any():
        return labels
    return labels.take(labels.splits != "")


def masked_parts(
    program: Program,
    relations: Mapping[str, Sequence[Relation]],
    keys: Sequence[str],
    texts: Sequence[str],
    sources: Sequence[Sequence[Any]],
) -> tuple[str | None, ...]:
    """The part of each labelled atom, or None for all. An atom's sources are rows of its relations."""
    masked = [key for key, own in relations.items() if any(part.splits is not None for part in own)]
    for key, _ in program.label_columns:
        if key in masked:
            raise DataError(
                f"{program.inputs[key].where}: labels are copied from {key}, so the masks do not reach"
                f" them: declare that attribute itself as the output, or {_REMEDY}"
            )
    by_row = {
        key: join_splits([(part.splits, len(part)) for part in relations[key]])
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
