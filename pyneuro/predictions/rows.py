"""Which atoms of an output are scored: the rows without a label, all rows, or each entity at a time."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data import Data
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.binding.slips import require_tables
from pyneuro.data.names import folded
from pyneuro.data.relation import column_of, objects
from pyneuro.errors import DataError, GroundingError, LimitError
from pyneuro.grounding.atom_columns import AtomColumns, labelled_atoms, proved_atoms
from pyneuro.grounding.binding import bind_data
from pyneuro.language.arguments import Argument, TableColumn
from pyneuro.model.model import Model
from pyneuro.predictions.label_table import LabelTable
from pyneuro.predictions.naming import Named, Naming
from pyneuro.predictions.times import Time, default_time, read_time

_log = logging.getLogger(__name__)
_COLUMNS_LISTED = 5
_ANY_ITEM = ("_",)


@dataclass(frozen=True, slots=True, eq=False)
class Rows:
    atoms: AtomColumns  # of a ranking, its queries: each has _ANY_ITEM for its item
    bound: BoundData  # to prove them on
    naming: Naming
    keys: list[Named] | None = None  # to be written in place of their arguments, if those are made up


class RowFinder:
    def __init__(self, model: Model, data: Data, key: str) -> None:
        self._source, self._key, self._types = model.source, key, model.provenance.column_types
        self._declared = model.program.outputs[key].rows
        ranking = model.program.outputs[key].ranking
        self._item = ranking.argument if ranking else None
        self._table = table = LabelTable.find(model.source, key, data, self._types)
        self._reader, self._data = table.for_scoring() if table else (model.source, data)
        self._bound = bind_data(self._reader, self._data, self._types)
        require_tables(model.program, self._bound.missing, labelled=False)
        self._naming = Naming(model.source, self._bound, key)
        if table and table.absent_labels and table.earlier_outcomes:
            _log.warning(
                "The data has no %s.%s, so the model sees none of the earlier labels that it would read.",
                table.name,
                table.absent_labels[0],
            )

    def without_label(self) -> Rows:
        if self._declared.default_time:
            return self.at(None)
        atoms, is_labelled = self._every_row()
        if self._item is not None and len(atoms) and (is_labelled.all() or not self._table):
            return self._rows(atoms)  # a query with relevant items may well have more
        if is_labelled.all():
            raise DataError(self._no_rows(len(atoms)))
        return self._rows(atoms.take(~is_labelled))

    def every(self) -> Rows:
        if self._declared.default_time:
            atoms = self._labelled() + self.at(None).atoms
            return self._rows(atoms.take(atoms.first_rows()))
        atoms, _ = self._every_row(needs_labels=False)
        if not len(atoms):
            raise DataError(self._no_rows(0))
        return self._rows(atoms)

    def _rows(self, atoms: AtomColumns, bound: BoundData | None = None) -> Rows:
        if self._item is not None:
            blank = objects([_ANY_ITEM]).repeat(len(atoms))
            columns = tuple(blank if k == self._item else cells for k, cells in enumerate(atoms.columns))
            atoms = replace(atoms, columns=columns)
            atoms = atoms.take(atoms.first_rows())
        return Rows(atoms, bound or self._bound, self._naming)

    def _no_rows(self, labelled: int) -> str:
        table = self._table.name if self._table and self._table.readers else None
        if labelled:
            cause = f"all {labelled:,} rows have a label"
            rows = f"rows to {table}, with the label left empty" if table else "rows without a label"
        elif self._table and self._table.column_names and self._table.keyless_rows:
            keys = " and ".join(column.name for column in self._table.keys)
            cause, rows = f"no row of {self._table.name} has its {keys}", "them"
        else:
            cause = f"the data has no rows of {table}" if table else f"no atom of {self._key} has a proof"
            rows = "them" if table else "the facts that its rules need"
        ways = [f"Add {rows}", *["give --all to score them anyway"] * bool(labelled)]
        ways += ["give --at DATE to score each entity at that time"] * self._may_have_time()
        return f"there is nothing to score: {cause}. {'; or '.join(ways)}"

    def _may_have_time(self) -> bool:
        is_bare = not (self._table and self._other_columns(self._table, self._time_name()))
        is_declared = bool(self._declared.entities and self._declared.time)
        return is_bare and (is_declared or self._time_position() is not None)

    def _labelled(self) -> AtomColumns:
        return labelled_atoms(self._source, self._bound, self._key)

    def _every_row(self, *, needs_labels: bool = True) -> tuple[AtomColumns, Array]:
        """The distinct ones, and a mask of those that have a label."""
        table = self._table
        if table and table.readers and table.column_names is None:
            raise DataError(self._no_rows(0))
        if table and (atoms := self._table_rows(table)) is not None:
            is_labelled = table.has_label_cells()
            if is_labelled is None:
                is_needed = needs_labels or not table.readers
                is_labelled = atoms.among(self._labelled()) if is_needed else np.zeros(len(atoms), bool)
            # One that only labels read, and that has nothing but labels, does not say what else there is.
            if table.readers or not is_labelled.all():
                return self._distinct_rows(table, atoms, is_labelled)
        labelled = self._labelled()
        atoms = self._listed_rows(labelled) + labelled
        atoms = atoms.take(atoms.first_rows())
        return atoms, atoms.among(labelled)

    def _table_rows(self, table: LabelTable) -> AtomColumns | None:
        if table.column_names is None:
            return None
        worlds, known = table.rows.worlds, self._bound.examples
        if known and not (table.examples and all(name in known for name in table.examples)):
            return None
        worlds = np.array([known.index(name) for name in table.examples])[worlds] if known else worlds
        return AtomColumns(self._key, table.rows.columns, worlds)

    def _distinct_rows(
        self, table: LabelTable, atoms: AtomColumns, is_labelled: Array
    ) -> tuple[AtomColumns, Array]:
        names = " or ".join(column.name for column in table.keys)
        if table.keyless_rows:
            _log.warning(
                "Rows of %s that cannot be scored, as their %s is empty: %s.",
                table.name,
                names,
                f"{table.keyless_rows:,}",
            )
        first = atoms.first_rows()
        if repeats := len(atoms) - len(first):
            _log.warning(
                "Rows of %s that repeat another's key, and are scored once: %s.", table.name, f"{repeats:,}"
            )
        return atoms.take(first), is_labelled[first]

    def _listed_rows(self, labelled: AtomColumns) -> AtomColumns:
        """Without a table of rows: those that the model lists, or else all that it can prove."""
        if self._declared.entities and not self._not_among(self._declared.entity_columns):
            return self._as_atoms(*self._entities(None))
        if self._item is not None:
            return self._ranked_before()
        try:
            return proved_atoms(self._source, self._bound, self._key)
        except LimitError:
            raise
        except GroundingError as error:
            if len(labelled):
                return labelled
            at = "give --at DATE, or " * self._may_have_time()
            raise GroundingError(
                f"cannot list the atoms of {self._key}: {at}say which there are with the option"
                f" entities(Goal) of its output. {error}"
            ) from None

    def _ranked_before(self) -> AtomColumns:
        """A ranking has too many atoms to list, so its labels say which queries there are."""
        if not len(labelled := self._labelled()):
            raise self._no_entities()
        return labelled

    def _no_entities(self) -> DataError:
        return DataError(
            f"nothing lists the entities of {self._key}: give its output the option entities(Goal)"
        )

    def _not_among(self, names: Iterable[str]) -> list[str]:
        """The output's columns, but for a ranking's item, that are not among these."""
        given = set(map(folded, names))
        return [n for k, n in enumerate(self._naming.names) if k != self._item and folded(n) not in given]

    def _as_atoms(self, cells: dict[str, Array], worlds: Array) -> AtomColumns:
        for name in self._not_among(cells):
            raise DataError(f"the option entities(...) of {self._key} does not give its column {name}")
        blank = np.zeros(len(worlds), np.int64)
        return AtomColumns(self._key, tuple(cells.get(folded(n), blank) for n in self._naming.names), worlds)

    def _entities(self, time: Time | None) -> tuple[dict[str, Array], Array]:
        """The cells that the option `entities` gives, by their columns' folded names; and their worlds."""
        declared = self._declared
        assert declared.entities is not None
        given = [time if name == declared.time else None for name in declared.entity_columns]
        found = proved_atoms(self._source, self._bound, declared.entities, given)
        return dict(zip(map(folded, declared.entity_columns), found.columns, strict=True)), found.worlds

    def _time_position(self) -> int | None:
        """The declared one, or else the only argument that holds dates."""
        names = list(map(folded, self._naming.names))
        if self._declared.time:
            return names.index(folded(self._declared.time)) if folded(self._declared.time) in names else None
        dated = [k for k, (_, origin) in enumerate(self._naming.arguments) if origin.column.type == "date"]
        return dated[0] if len(dated) == 1 else None

    def _time_name(self) -> str | None:
        position = self._time_position()
        return self._declared.time if position is None else self._naming.names[position]

    def at(self, given: object) -> Rows:
        """Each entity at a time. None is the model's own default."""
        table = self._table if self._table and self._table.readers else None
        position, name = self._time_position(), self._time_name()
        if table:
            self._require_bare(table, name)
        if name is None:
            raise DataError(
                f"cannot score at a date: {self._key} has no time. If one of its arguments is the time,"
                " name it with the options columns([...]) and time(Column) of its output"
            )
        argument = self._argument_of(table, name) if position is None else (self._key, position)
        if given is None:
            time = default_time(self._source, self._bound, self._key)
        else:
            time = read_time(self._source, self._bound, argument, given)
        cells, worlds = (
            self._entities(time) if self._declared.entities else self._entities_seen(position, time)
        )
        if not len(worlds):
            raise DataError(
                "there is nothing to score: the data has no entity at that time. Give a later one"
            )
        cells[folded(name)] = column_of([time]).repeat(len(worlds))
        return self._new_rows(table, cells, worlds) if table else self._rows(self._as_atoms(cells, worlds))

    def _other_columns(self, table: LabelTable, time: str | None) -> list[str]:
        """Those that rules read of a row, besides its keys and its time."""
        known = [
            time or "",
            *self._declared.entity_columns,
            *self._naming.names,
            *(c.name for c in table.keys),
        ]
        return [c.name for c in table.columns_needed() if folded(c.name) not in map(folded, known)]

    def _require_bare(self, table: LabelTable, time: str | None) -> None:
        """Only a row of a table of predictions can be made up."""
        needed, keys = self._other_columns(table, time), {folded(column.name) for column in table.keys}
        has_ids = (
            time and self._declared.entities and not keys <= set(map(folded, self._declared.entity_columns))
        )
        if needed:
            listed = ", ".join(needed[:_COLUMNS_LISTED]) + ", ..." * (len(needed) > _COLUMNS_LISTED)
            cause = f"the rules read {listed} of each row of {table.name}, which a date does not give"
        elif self._time_position() is None and not has_ids:
            cause = f"no time is part of the key of {table.name}"
        else:
            return
        raise DataError(
            f"cannot score at a date: {cause}. Add rows to {table.name}, with the label left empty,"
            " and leave out --at"
        )

    def _argument_of(self, table: LabelTable | None, name: str) -> Argument:
        for key, source in table.readers.items() if table else ():
            for position, column in enumerate(source.columns):
                if folded(column.name) == folded(name):
                    return key, position
        raise DataError(
            f"{self._key} has no column {name}: name its arguments with the option columns([...])"
        )

    def _entities_seen(self, position: int | None, time: Time) -> tuple[dict[str, Array], Array]:
        """Where none are declared: those of the table of rows, or else those with a proof at that time."""
        table, names = self._table, self._naming.names
        if table and table.readers:
            atoms = None if position is None else self._table_rows(table)
        elif self._item is not None:
            atoms = self._ranked_before()
        else:
            given = [time if k == position else None for k in range(len(names))]
            atoms = proved_atoms(self._source, self._bound, self._key, given)
        if atoms is None:
            raise self._no_entities()
        cells = {folded(name): atoms.columns[k] for k, name in enumerate(names) if k != position}
        first = AtomColumns(self._key, tuple(cells.values()), atoms.worlds).first_rows()
        return {name: column[first] for name, column in cells.items()}, atoms.worlds[first]

    def _new_rows(self, table: LabelTable, cells: dict[str, Array], worlds: Array) -> Rows:
        """The rules get a row of the table for each entity. If rows have ids, these get new ones."""
        own = {
            folded(c.name): cells.get(folded(name))
            for c, name in zip(table.keys, self._naming.names, strict=True)
        }
        ids = {
            name: _new_ids(table, k, len(worlds))
            for k, (name, found) in enumerate(own.items())
            if found is None
        }
        every = cells | {name: found for name, found in own.items() if found is not None} | ids
        atoms = AtomColumns(self._key, tuple(every[name] for name in own), worlds)
        bound = bind_data(self._reader, self._data + table.new_rows(every), self._types)
        if not ids:
            return self._rows(atoms, bound)
        origins = {
            folded(c.name): TableColumn(source, c)
            for source in table.readers.values()
            for c in source.columns
        }
        keys = [
            (origins[n].column.name, self._naming.typed(origins[n], cells[n])) for n in cells if n in origins
        ]
        return Rows(atoms, bound, self._naming, keys)


def _new_ids(table: LabelTable, position: int, count: int) -> Array:
    old = table.rows.columns[position] if table.column_names else np.zeros(0, np.int64)
    if old.dtype == object:
        return objects([(f"new({number})",) for number in range(count)])  # a term, which no cell is
    return old.max(initial=0) + 1 + np.arange(count)
