"""Fit data to a model: keep the declared predicates, check values, count each fact once, sort by world."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pyneuro.arrays import Array, distinct_rows, offsets_of, stable_order
from pyneuro.data.binding.masks import within_masks
from pyneuro.data.binding.slips import check_empty_inputs, check_passed_over, check_unread_tables
from pyneuro.data.binding.values import as_labels, as_values, settle_negatives, two_values
from pyneuro.data.data import Data
from pyneuro.data.relation import COMMON, Relation, atom_codes, join_columns, objects
from pyneuro.errors import DataError
from pyneuro.ir.program import ColumnTypes, Program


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

    def locate(self, row: int) -> tuple[str, str]:
        return _locate(self.parts, row)


@dataclass(frozen=True, slots=True, eq=False)
class BoundData:
    facts: dict[str, Facts]
    examples: Sequence[str]
    passed_over: dict[str, int]
    # From tables: each argument's column, the rows left out for a NULL, and the tables that no input takes.
    table_columns: dict[tuple[str, int], str] = field(default_factory=dict)
    null_rows: dict[str, int] = field(default_factory=dict)
    unread_tables: tuple[str, ...] = ()
    column_types: ColumnTypes = field(default_factory=dict)
    empty_tables: Sequence[Relation] = ()  # the inputs whose tables are there, and give no fact
    missing: dict[str, str] = field(default_factory=dict)  # for each input without its table, the refusal

    @property
    def repeated(self) -> dict[str, int]:
        return {key: facts.repeats for key, facts in self.facts.items() if facts.repeats}


def remarks(null_rows: Mapping[str, int]) -> list[str]:
    """What a user is told of the rows that gave no fact. A grounding keeps `null_rows` in its report."""
    counts = ", ".join(f"{count:,} for {key}" for key, count in null_rows.items())
    return [f"Rows that give no fact, as a cell that the input takes is empty (NULL): {counts}."] * bool(
        counts
    )


def bind(program: Program, data: Data, column_types: ColumnTypes | None = None) -> BoundData:
    """`column_types` are those of the training, which the tables' columns must then have."""
    from_elsewhere = data.counts()
    if data.tables:
        from pyneuro.data.binding.table_facts import table_facts

        read = table_facts(program, data, from_elsewhere, column_types)
        data = Data(data.relations, data.examples) + read.data
        bound = replace(
            bind_facts(program, data),
            table_columns=read.columns,
            null_rows=read.null_rows,
            unread_tables=read.unread,
            column_types=read.column_types,
            empty_tables=[part for part in read.data.relations if not len(part)],
            missing=read.missing,
        )
        may_lack = {*from_elsewhere, *(key for key, declared in program.inputs.items() if declared.optional)}
        tableless = [key for key in program.inputs if key in may_lack - read.data.counts().keys()]
        check_unread_tables(program, tableless, read.unread)
    else:
        missing = {
            key: f"{source.where}: {missing_table(key, 'its table is not in the data')}"
            for key, source in program.sources.items()
            if key not in from_elsewhere and not program.inputs[key].optional
        }
        bound = replace(bind_facts(program, data), missing=missing)
    counts = data.counts()
    check_passed_over(program, data.relations, counts)
    check_empty_inputs(program, {*counts, *program.sources}, data.relations, bound.unread_tables)
    return bound


def missing_table(key: str, cause: str) -> str:
    end = "" if cause.endswith("?") else "."
    return f"{key} gets no facts, as {cause}{end} If it may be missing, declare :- optional({key})."


def require_tables(program: Program, missing: Mapping[str, str], *, labelled: bool) -> None:
    """Unless the `labelled` atoms are wanted, the tables that give only labels and splits may be missing."""
    for key, refusal in missing.items():
        if labelled or not program.inputs[key].only_for_labels:
            raise DataError(refusal)


def bind_facts(program: Program, data: Data) -> BoundData:
    """Of data whose tables have been read."""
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
    return BoundData(facts, data.examples, dict(passed_over))


def _locate(parts: Sequence[Relation], row: int) -> tuple[str, str]:
    for part in parts:
        if row < len(part):
            return part.where(row), part.atom(row)
        row -= len(part)
    raise IndexError(row)


def _values(program: Program, part: Relation) -> Array | None:
    def locate(row: int) -> tuple[str, str]:
        return _locate([part], row)

    values = part.values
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
        values = settle_negatives(values, output, lambda row: _locate(parts, row))

    atoms = atom_codes(columns, len(worlds))
    # A fact that is common to all worlds is the same fact inside one.
    is_common = np.zeros(len(worlds), bool)
    is_common[atoms[worlds == COMMON]] = True
    worlds = np.where(is_common[atoms], COMMON, worlds) + 1
    first, kinds = distinct_rows([worlds, atoms])
    if values is not None and len(first) < len(worlds):
        _check_one_value(values, first[kinds], parts)
    first.sort()
    rows = first[stable_order(worlds[first])]
    offsets = offsets_of(np.bincount(worlds[rows], minlength=world_count + 1))
    return Facts(parts[0].name, tuple(column[rows] for column in columns), offsets, values, rows, parts)


def _check_one_value(values: Array, firsts: Array, parts: Sequence[Relation]) -> None:
    differs = (values != values[firsts]).reshape(len(values), -1).any(1)
    if differs.any():
        row = int(differs.argmax())
        first = int(firsts[row])
        where, atom = _locate(parts, row)
        raise two_values(atom, (_locate(parts, first)[0], values[first]), (where, values[row]))
