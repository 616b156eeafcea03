"""Keep the declared predicates, check values, count each fact once, sort by world."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pyneuro.arrays import Array, distinct_rows, offsets_of, stable_order
from pyneuro.data.binding.masks import within_masks
from pyneuro.data.binding.values import as_labels, as_values, check_one_value, settle_negatives
from pyneuro.data.relation import COMMON, Reading, Relation, atom_codes, join_columns, objects
from pyneuro.errors import DataError
from pyneuro.ir.program import Program


@dataclass(frozen=True, slots=True, eq=False)
class Facts:
    """One predicate's distinct facts: the common ones, then each world's."""

    name: str
    columns: tuple[Array, ...]
    offsets: Array  # [worlds + 2]; world w has offsets[w + 1] : offsets[w + 2]
    values: Array | None  # every value read, repeats included
    rows: Array  # [facts] where each fact's value is
    parts: Sequence[Relation]

    @property
    def repeats(self) -> int:
        """How many facts or rows said again what another had said."""
        return sum(map(len, self.parts)) - len(self.rows)

    def at(self, positions: Array) -> "Facts":
        """Only the facts at these positions, which are in order."""
        columns = tuple(column[positions] for column in self.columns)
        return replace(
            self, columns=columns, offsets=positions.searchsorted(self.offsets), rows=self.rows[positions]
        )

    def locate(self, row: int) -> tuple[str, str]:
        return _locate(self.parts, row)


def bind_facts(program: Program, data: Reading) -> tuple[dict[str, Facts], dict[str, int]]:
    """The declared predicates' facts, and how many each other predicate has."""
    declared: dict[str, list[Relation]] = {}
    passed_over: Counter[str] = Counter()
    relations = (within_masks(program, r) if r.key in program.outputs else r for r in data.relations)
    for relation in filter(len, relations):
        key = relation.key
        if key in program.inputs or key in program.outputs:
            declared.setdefault(key, []).append(relation)
        elif key in program.predicates:
            raise DataError(
                f"{relation.where(0)}: {key} is a neural predicate and no output, so it takes no facts"
            )
        else:
            passed_over[key] += len(relation)
    facts = {key: _facts(program, parts, len(data.examples)) for key, parts in declared.items()}
    return facts, dict(passed_over)


def _locate(parts: Sequence[Relation], row: int) -> tuple[str, str]:
    for part in parts:
        if row < len(part):
            return part.where(row), part.atom(row)
        row -= len(part)
    raise IndexError(row)


def _values(program: Program, part: Relation) -> Array | None:
    locate, values = partial(_locate, [part]), part.values
    shape = None if part.key in program.outputs else program.inputs[part.key].shape
    if part.key in program.outputs:
        given = objects([None] * len(part)) if values is None else values
        return as_labels(given, program.outputs[part.key], locate)
    if shape is None:
        if values is None:
            return None
        where, atom = locate(next(row for row, value in enumerate(values) if value is not None))
        raise DataError(
            f"{where}: {atom} has a value, but {part.key} has no shape: declare input({part.key}, Shape)"
        )
    bare = 1.0 if shape == () else None
    if values is None:
        values = objects([bare] * len(part))
    elif values.dtype == object:
        values = objects([bare if value is None else value for value in values])
    return as_values(values, shape, locate)


def _facts(program: Program, parts: Sequence[Relation], world_count: int) -> Facts:
    columns = [join_columns(same) for same in zip(*(part.columns for part in parts), strict=True)]
    worlds = np.concatenate([part.worlds for part in parts])
    arrays = [array for part in parts if (array := _values(program, part)) is not None]
    values = (np.concatenate(arrays) if len(arrays) > 1 else arrays[0]) if arrays else None
    if values is not None and (output := program.outputs.get(parts[0].key)):
        values = settle_negatives(values, output, partial(_locate, parts))

    atoms = atom_codes(columns, len(worlds))
    # A fact that is common to all worlds is the same fact inside one.
    is_common = np.zeros(len(worlds), bool)
    is_common[atoms[worlds == COMMON]] = True
    worlds = np.where(is_common[atoms], COMMON, worlds) + 1
    first, kinds = distinct_rows([worlds, atoms])
    if values is not None and len(first) < len(worlds):
        check_one_value(values, first[kinds], partial(_locate, parts))
    first.sort()
    rows = first[stable_order(worlds[first])]
    offsets = offsets_of(np.bincount(worlds[rows], minlength=world_count + 1))
    return Facts(parts[0].name, tuple(column[rows] for column in columns), offsets, values, rows, parts)
