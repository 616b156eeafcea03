"""Each entity at one time. If the rules read a table of predictions, they get a row of it for each."""

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.names import folded
from pyneuro.data.relation import column_of, objects
from pyneuro.errors import DataError
from pyneuro.grounding.atom_columns import AtomColumns, proved_atoms
from pyneuro.language.arguments import Argument, TableColumn
from pyneuro.predictions.label_table import LabelTable
from pyneuro.predictions.subject import Entities, Rows, Subject
from pyneuro.predictions.times import Time, default_time, read_time

_COLUMNS_LISTED = 5


def rows_at(subject: Subject, given: object) -> Rows:
    """None is the model's own default time."""
    if obstacle := obstacle_to_dates(subject):
        raise DataError(f"cannot score at a date: {obstacle}")
    name = _time_name(subject)
    if given is None:
        time = default_time(subject.source, subject.bound, subject.key)
    else:
        time = read_time(subject.source, subject.bound, _time_argument(subject), given)
    found = subject.entities(time) if subject.declared.entities else _entities_seen(subject, time)
    if not len(found.worlds):
        raise DataError("there is nothing to score: the data has no entity at that time. Give a later one")
    found.cells[folded(name)] = column_of([time]).repeat(len(found.worlds))
    if subject.row_table:
        return _new_rows(subject, subject.row_table, found)
    return subject.rows(subject.atoms_of(found))


def obstacle_to_dates(subject: Subject) -> str:
    """Why the output cannot be scored at a time of the caller's choice; empty if it can."""
    table, declared, has_time = subject.row_table, subject.declared, _time_position(subject) is not None
    if table is None:
        remedy = "If an argument is the time, give its output the options columns([...]) and time(Column)"
        return "" if has_time else f"{subject.key} has no time. {remedy}"
    keys, entity = {folded(column.name) for column in table.keys}, set(map(folded, declared.entity_columns))
    known = {*keys, *entity, *map(folded, [_time_name(subject), *subject.naming.names])}
    has_ids = bool(declared.time and declared.entities) and not keys <= entity
    remedy = f"Add rows to {table.name}, with the label left empty, and leave out --at"
    if others := [column.name for column in table.columns_needed() if folded(column.name) not in known]:
        listed = ", ".join(others[:_COLUMNS_LISTED]) + ", ..." * (len(others) > _COLUMNS_LISTED)
        return f"the rules read {listed} of each row of {table.name}, which a date does not give. {remedy}"
    return "" if has_time or has_ids else f"no time is part of the key of {table.name}. {remedy}"


def _time_position(subject: Subject) -> int | None:
    """Among the output's arguments: the declared one, or else the only one that holds dates."""
    time, arguments = subject.declared.time, subject.naming.arguments
    found = [
        k
        for k, (name, origin) in enumerate(arguments)
        if (folded(name) == folded(time) if time else origin.column.type == "date")
    ]
    return found[0] if len(found) == 1 else None


def _time_name(subject: Subject) -> str:
    position = _time_position(subject)
    return (subject.declared.time or "") if position is None else subject.naming.names[position]


def _time_argument(subject: Subject) -> Argument:
    """The output's own, or else that of an input which takes the time of a row."""
    if (position := _time_position(subject)) is not None:
        return subject.key, position
    for key, source in subject.row_table.readers.items() if subject.row_table else ():
        for position, column in enumerate(source.columns):
            if folded(column.name) == folded(_time_name(subject)):
                return key, position
    raise DataError(f"cannot score at a date: no rule of {subject.key} reads {_time_name(subject)}")


def _entities_seen(subject: Subject, time: Time) -> Entities:
    """Where none are declared: those of the table of rows, or else those with a proof at that time."""
    names, position = subject.naming.names, _time_position(subject)
    if subject.row_table:
        atoms = subject.table_rows()
    elif subject.item is not None:
        atoms = subject.ranked_before()
    else:
        given = [time if k == position else None for k in range(len(names))]
        atoms = proved_atoms(subject.source, subject.bound, subject.key, given)
    if atoms is None:
        raise subject.no_entities()
    others = [k for k in range(len(names)) if k != position]
    found = AtomColumns(subject.key, tuple(atoms.columns[k] for k in others), atoms.worlds).distinct()
    return Entities(
        {folded(names[k]): cells for k, cells in zip(others, found.columns, strict=True)}, found.worlds
    )


def _new_rows(subject: Subject, table: LabelTable, entities: Entities) -> Rows:
    """If the table's rows have ids, these get new ones, which are not written."""
    given, count = entities.cells, len(entities.worlds)
    names = list(map(folded, subject.naming.names))
    keys = [given[name] if name in given else _new_ids(table, k, count) for k, name in enumerate(names)]
    cells = given | {folded(column.name): own for column, own in zip(table.keys, keys, strict=True)}
    atoms, bound = (
        AtomColumns(subject.key, tuple(keys), entities.worlds),
        subject.bound_with(table.new_rows(cells)),
    )
    if not subject.columns_besides(given):
        return subject.rows(atoms, bound)
    origins = {
        folded(c.name): TableColumn(source, c) for source in table.readers.values() for c in source.columns
    }
    shown = [(origins[name], own) for name, own in given.items() if name in origins]
    return Rows(
        atoms, bound, subject.naming, [(o.column.name, subject.naming.typed(o, own)) for o, own in shown]
    )


def _new_ids(table: LabelTable, position: int, count: int) -> Array:
    old = table.rows.columns[position] if table.column_names else np.zeros(0, np.int64)
    if old.dtype == object:
        return objects([(f"new({number})",) for number in range(count)])  # a term, which no cell is
    return old.max(initial=0) + 1 + np.arange(count)
