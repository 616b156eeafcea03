"""The rows of an output: all of them, or those without a label."""

import logging

import numpy as np

from pyneuro.arrays import Array
from pyneuro.errors import DataError, GroundingError, LimitError
from pyneuro.grounding.atom_columns import AtomColumns, proved_atoms
from pyneuro.predictions.label_table import LabelTable
from pyneuro.predictions.rows_at import obstacle_to_dates, rows_at
from pyneuro.predictions.subject import Rows, Subject

_log = logging.getLogger(__name__)


def rows_without_label(subject: Subject) -> Rows:
    if subject.declared.default_time:
        return rows_at(subject, None)
    atoms, is_labelled = _every_row(subject)
    is_awaited = subject.label_table and subject.label_table.has_label_column and not is_labelled.all()
    if subject.item is not None and len(atoms) and not is_awaited:
        return subject.rows(atoms)  # a query with relevant items may well have more
    if is_labelled.all():
        raise _no_rows(subject, len(atoms))
    return subject.rows(atoms.take(~is_labelled))


def all_rows_of(subject: Subject) -> Rows:
    if subject.declared.default_time:
        return subject.rows((subject.labelled() + rows_at(subject, None).atoms).distinct())
    atoms, _ = _every_row(subject, needs_labels=False)
    if not len(atoms):
        raise _no_rows(subject, 0)
    return subject.rows(atoms)


def _no_rows(subject: Subject, labelled: int) -> DataError:
    table = subject.row_table
    if labelled:
        cause = f"all {labelled:,} rows have a label"
        rows = f"rows to {table.name}, with the label left empty" if table else "rows without a label"
    elif table and table.column_names and table.keyless_rows:
        cause, rows = f"no row of {table.name} has its {' and '.join(c.name for c in table.keys)}", "them"
    elif table:
        cause, rows = f"the data has no rows of {table.name}", "them"
    else:
        cause, rows = f"no atom of {subject.key} has a proof", "the facts that its rules need"
    ways = [f"Add {rows}", *["give --all to score them anyway"] * bool(labelled)]
    ways += ["give --at DATE to score each entity at that time"] * (not obstacle_to_dates(subject))
    return DataError(f"there is nothing to score: {cause}. {'; or '.join(ways)}")


def _every_row(subject: Subject, *, needs_labels: bool = True) -> tuple[AtomColumns, Array]:
    """The distinct ones, and a mask of those that have a label."""
    table, are_listed = subject.label_table, subject.item is not None and _has_entities(subject)
    if table and table.gives_rows and table.column_names is None and not are_listed:
        raise _no_rows(subject, 0)
    if table and not are_listed and (atoms := subject.table_rows()) is not None:
        is_labelled = table.has_label_cells()
        if is_labelled is None:
            is_needed = needs_labels or not table.gives_rows
            is_labelled = atoms.among(subject.labelled()) if is_needed else np.zeros(len(atoms), bool)
        # A table of nothing but labels does not say what else there is.
        if table.gives_rows or not is_labelled.all():
            first = _distinct_rows(table, atoms)
            return atoms.take(first), is_labelled[first]
    labelled = subject.labelled()
    atoms = (_listed_rows(subject, labelled) + labelled).distinct()
    return atoms, atoms.among(labelled)


def _has_entities(subject: Subject) -> bool:
    """Whether the option `entities` gives whole rows."""
    return bool(subject.declared.entities) and not subject.columns_besides(subject.declared.entity_columns)


def _distinct_rows(table: LabelTable, atoms: AtomColumns) -> Array:
    first, keys = atoms.first_rows(), " or ".join(column.name for column in table.keys)
    for which, count in (
        (f"cannot be scored, as their {keys} is empty", table.keyless_rows),
        ("repeat another's key, and are scored once", len(atoms) - len(first)),
    ):
        if count:
            _log.warning("Rows of %s that %s: %s.", table.name, which, f"{count:,}")
    return first


def _listed_rows(subject: Subject, labelled: AtomColumns) -> AtomColumns:
    """Without a table of rows: those that the model lists, or else all that it can prove."""
    try:
        if _has_entities(subject):
            return subject.atoms_of(subject.entities(None))
        if subject.item is not None:
            return subject.ranked_before()
        return proved_atoms(subject.source, subject.bound, subject.key)
    except LimitError:
        raise
    except GroundingError as error:  # as where the caller must give an argument
        if len(labelled):
            return labelled
        at = "give --at DATE, or " * (not obstacle_to_dates(subject))
        raise GroundingError(
            f"cannot list the atoms of {subject.key}: {at}say which there are with the option"
            f" entities(Goal) of its output. {error}"
        ) from None
