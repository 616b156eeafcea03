"""The table that an output's labels come from, which may lack some labels, their column, or be absent."""

import copy
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data import Data
from pyneuro.data.binding.catalog import Catalog
from pyneuro.data.binding.input_tables import every_column
from pyneuro.data.binding.table_facts import TableFacts, table_facts
from pyneuro.data.names import folded
from pyneuro.data.relation import COMMON, Relation
from pyneuro.data.tables.table import ROWID
from pyneuro.ir.program import Column, ColumnTypes, Input, TableSource
from pyneuro.language.source import Source

_NO_TABLE = ""  # a source that names it gives no facts
_STAND_IN = 0  # for a cell that is not known, and that no rule reads


class LabelTable:
    def __init__(self, model: Source, key: str, data: Data, trained: ColumnTypes) -> None:
        """`key` is an output whose labels come from an input with a `source`."""
        self._model, self._program, self._data, self._trained = model, model.program, data, trained
        rows = self._program.outputs[key].rows
        assert rows.label_input is not None
        self._has_several_labels = bool(self._program.outputs[key].names)  # their NULLs drop no row
        self._input, self._positions = rows.label_input, rows.label_positions
        self._source = self._program.sources[self._input]
        self.name = self._source.name
        self.keys = [
            self._source.columns[k] for k in self._positions
        ]  # one for each of the output's arguments
        self._label_names = {folded(c.name) for c in self._source.columns} - {
            folded(c.name) for c in self.keys
        }
        with Catalog(data.tables) as catalog:
            is_there = catalog.find(self.name) is not None
            self.column_names = list(catalog.table(self.name).declared) if is_there else None

    @staticmethod
    def find(model: Source, key: str, data: Data, trained: ColumnTypes) -> "LabelTable | None":
        rows = model.program.outputs[key].rows
        source = model.program.sources.get(rows.label_input or "")
        if source is None or source.kind != "table" or rows.default_time or rows.label_input in data.counts():
            return None
        return LabelTable(model, key, data, trained)

    @cached_property
    def readers(self) -> dict[str, TableSource]:
        """The inputs through which rules read this table."""
        return {
            key: source
            for key, source in self._program.sources.items()
            if self._is_own(source) and self._program.inputs[key].read_by_rules
        }

    @property
    def gives_rows(self) -> bool:
        """Whether rules read more of it than earlier labels. Then only its rows can be scored."""
        return len(self.readers) > len(self.earlier_outcomes)

    @property
    def has_label_column(self) -> bool:
        """Whether labels are copied from one of its columns, so that an empty cell asks for a prediction."""
        return any(key == self._input for key, _ in self._program.label_columns)

    def _is_own(self, source: TableSource) -> bool:
        return source.kind == "table" and folded(source.name) == folded(self.name)

    @property
    def absent_labels(self) -> list[str]:
        """The columns that labels are read from, and that the table lacks."""
        there = {ROWID, *map(folded, self.column_names or ())}
        return [c.name for c in self._source.columns if folded(c.name) in self._label_names - there]

    @cached_property
    def _read(self) -> TableFacts:
        """Two inputs of their own: all the rows that have their keys, and those that have a label too."""
        wanted = {f"rows/{len(self.keys)}": (self._input, self._positions)}
        if not self.absent_labels and self._takers:
            arity = len(self._source.columns)
            wanted[f"labelled/{arity}"] = self._input, tuple(range(arity))
        return self._read_columns(wanted)

    def _read_columns(self, wanted: Mapping[str, tuple[str, Sequence[int]]]) -> TableFacts:
        """Each entry is a new input, with some of the arguments of one of the model's, read as those are."""
        inputs: dict[str, Input] = {}
        sources, types = {}, {}
        for new, (key, positions) in wanted.items():
            source, trained = self._program.sources[key], self._trained.get(key, [])
            inputs[new] = replace(self._program.inputs[key], only_for_labels=False, optional=False)
            sources[new] = replace(source, columns=tuple(source.columns[k] for k in positions), sparse=False)
            types[new] = [trained[k] for k in positions] + trained[len(source.columns) :] if trained else []
        program = replace(self._program, inputs=inputs, sources=sources, label_columns=frozenset())
        return table_facts(program, self._data.tables, (), types)

    @property
    def rows(self) -> Relation:
        """The keys of each row. Its worlds are numbered as `examples` are."""
        return self._read.facts.relations[0]

    @property
    def examples(self) -> Sequence[str]:
        return self._read.facts.examples

    @property
    def keyless_rows(self) -> int:
        return self._read.null_rows.get(self.rows.key, 0)

    @cached_property
    def _takers(self) -> list[str]:
        """The inputs that rules read, and that take the labels' column although no rule reads that."""
        return [
            key
            for key, source in self.readers.items()
            if not source.earlier_outcomes and self._program.label_columns and self._takes_labels(source)
        ]

    def _takes_labels(self, source: TableSource) -> bool:
        return any(folded(column.name) in self._label_names for column in every_column(source))

    def unread_positions(self, key: str) -> list[int]:
        """The arguments of one of `readers` that can do without their cells."""
        keys, columns = {folded(column.name) for column in self.keys}, self.readers[key].columns
        return [
            k
            for k, column in enumerate(columns if key in self._takers else ())
            if (key, k + 1) not in self._program.read_columns and folded(column.name) not in keys
        ]

    def has_label_cells(self) -> Array | None:
        """A mask of `rows` where the table can tell that some have no label. Otherwise the rules must."""
        if self.absent_labels:
            return np.zeros(len(self.rows), bool)
        if self._has_several_labels or not self._takers:
            return None
        if len(self._read.facts.relations[1]) == len(self.rows):
            return None
        return np.isin(np.asarray(self.rows.lines), np.asarray(self._read.facts.relations[1].lines))

    def for_scoring(self) -> tuple[Source, Data]:
        """The model and data to bind, so that a row counts for the rules even without its label."""
        if self.column_names is None:
            return self._without_tables(self.readers), self._data
        if self.has_label_cells() is None:
            return self._model, self._data
        earlier = [key for key in self.earlier_outcomes if self.absent_labels]
        filled = Data.join(self._data, *map(self._with_stand_ins, self._takers))
        return self._without_tables([*earlier, *self._takers]), filled

    @property
    def earlier_outcomes(self) -> list[str]:
        """The inputs through which rules read labels."""
        return [
            k for k, source in self.readers.items() if self._takes_labels(source) and k not in self._takers
        ]

    def _without_tables(self, keys: Collection[str]) -> Source:
        if not keys:
            return self._model
        program, model = self._program, copy.copy(self._model)
        inputs = {key: replace(program.inputs[key], optional=True) for key in keys}
        sources = {key: replace(program.sources[key], name=_NO_TABLE) for key in keys}
        model.program = replace(program, inputs=program.inputs | inputs, sources=program.sources | sources)
        model.facts = self._model.facts
        return model

    def _with_stand_ins(self, key: str) -> Data:
        unread, arity = self.unread_positions(key), len(self.readers[key].columns)
        taken = [k for k in range(arity) if k not in unread]
        read = self._read_columns({f"{key.rpartition('/')[0]}/{len(taken)}": (key, taken)}).facts
        [part] = read.relations
        cells = dict(zip(taken, part.columns, strict=True))
        columns = tuple(cells.get(k, np.full(len(part), _STAND_IN)) for k in range(arity))
        return Data([replace(part, columns=columns)], read.examples)

    def columns_needed(self) -> list[Column]:
        """Those that rules read of a row that has no label."""
        needed = {
            folded(column.name): column
            for key, source in self.readers.items()
            if key not in self.earlier_outcomes
            for k, column in enumerate(every_column(source))
            if k not in self.unread_positions(key)
        }
        return list(needed.values())

    def new_rows(self, cells: Mapping[str, Array]) -> Data:
        """The facts that more rows would give. `cells` has `columns_needed`, by their folded names."""
        count, relations = len(next(iter(cells.values()))), []

        def taken(column: Column) -> Array:
            found = cells.get(folded(column.name), np.full(count, _STAND_IN))
            return found.astype(np.float64) if column.type == "float" else found

        for key, source in self.readers.items():
            if key in self.earlier_outcomes:
                continue
            values, shape = None, self._program.inputs[key].shape
            if source.values and shape is not None:
                values = (
                    np.stack(list(map(taken, source.values)), 1).astype(np.float64).reshape(count, *shape)
                )
            name, columns = key.rpartition("/")[0], tuple(map(taken, source.columns))
            where = f"the new rows of {self.name}"
            # As text, one that the table has already is the same row, and not a second event.
            relations.append(Relation(name, columns, np.full(count, COMMON), values, where, origin="text"))
        return Data(relations)
