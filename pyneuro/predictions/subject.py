"""An output with its data bound for scoring, and the ways to list its atoms."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data import Data
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.binding.slips import require_tables
from pyneuro.data.names import folded
from pyneuro.data.relation import objects
from pyneuro.errors import DataError
from pyneuro.grounding.atom_columns import AtomColumns, labelled_atoms, proved_atoms
from pyneuro.grounding.binding import bind_data
from pyneuro.model.model import Model
from pyneuro.predictions.label_table import LabelTable
from pyneuro.predictions.naming import Named, Naming
from pyneuro.predictions.times import Time

_log = logging.getLogger(__name__)
_ANY_ITEM = ("_",)


@dataclass(frozen=True, slots=True, eq=False)
class Rows:
    atoms: AtomColumns  # of a ranking, its queries: each has _ANY_ITEM for its item
    bound: BoundData  # to prove them on
    naming: Naming
    keys: list[Named] | None = None  # to be written in place of their arguments, if those are made up


@dataclass(frozen=True, slots=True, eq=False)
class Entities:
    cells: dict[str, Array]  # each [entities], by its column's folded name
    worlds: Array


class Subject:
    def __init__(self, model: Model, data: Data, key: str) -> None:
        self.source, self.key, self._types = model.source, key, model.provenance.column_types
        output = model.program.outputs[key]
        self.declared, self.item = output.rows, output.ranking.argument if output.ranking else None
        self.label_table = table = LabelTable.find(model.source, key, data, self._types)
        self.row_table = table if table and table.gives_rows else None
        self._reader, self._data = table.for_scoring() if table else (model.source, data)
        self.bound = bind_data(self._reader, self._data, self._types)
        require_tables(model.program, self.bound.missing, labelled=False)
        self.naming = Naming(model.source, self.bound, key)
        if table and table.absent_labels and table.earlier_outcomes:
            column = f"{table.name}.{table.absent_labels[0]}"
            _log.warning(
                "The data has no %s, so the model sees none of the earlier labels that it would read.", column
            )

    def bound_with(self, more: Data) -> BoundData:
        return bind_data(self._reader, self._data + more, self._types)

    def rows(self, atoms: AtomColumns, bound: BoundData | None = None) -> Rows:
        if self.item is not None:
            blank = objects([_ANY_ITEM]).repeat(len(atoms))
            columns = tuple(blank if k == self.item else cells for k, cells in enumerate(atoms.columns))
            atoms = replace(atoms, columns=columns).distinct()
        return Rows(atoms, bound or self.bound, self.naming)

    def labelled(self) -> AtomColumns:
        return labelled_atoms(self.source, self.bound, self.key)

    def ranked_before(self) -> AtomColumns:
        """A ranking has too many atoms to list, so its labels say which queries there are."""
        if not len(labelled := self.labelled()):
            raise self.no_entities()
        return labelled

    def no_entities(self) -> DataError:
        return DataError(
            f"nothing lists the entities of {self.key}: give its output the option entities(Goal)"
        )

    def table_rows(self) -> AtomColumns | None:
        """One for each row of the labels' table. None if there is none, or it lacks the data's worlds."""
        table, known = self.label_table, self.bound.examples
        if table is None or table.column_names is None:
            return None
        if known and not (table.examples and all(name in known for name in table.examples)):
            return None
        worlds = table.rows.worlds
        worlds = np.array([known.index(name) for name in table.examples])[worlds] if known else worlds
        return AtomColumns(self.key, table.rows.columns, worlds)

    def entities(self, time: Time | None) -> Entities:
        """Those that the option `entities` gives."""
        declared = self.declared
        assert declared.entities is not None
        given = [time if name == declared.time else None for name in declared.entity_columns]
        found = proved_atoms(self.source, self.bound, declared.entities, given)
        return Entities(
            dict(zip(map(folded, declared.entity_columns), found.columns, strict=True)), found.worlds
        )

    def columns_besides(self, names: Iterable[str]) -> list[str]:
        """The output's other columns, but for a ranking's item."""
        given = set(map(folded, names))
        return [
            name for k, name in enumerate(self.naming.names) if k != self.item and folded(name) not in given
        ]

    def atoms_of(self, entities: Entities) -> AtomColumns:
        if lacking := self.columns_besides(entities.cells):
            raise DataError(f"the option entities(...) of {self.key} does not give its column {lacking[0]}")
        blank = np.zeros(len(entities.worlds), np.int64)
        columns = tuple(entities.cells.get(folded(name), blank) for name in self.naming.names)
        return AtomColumns(self.key, columns, entities.worlds)
