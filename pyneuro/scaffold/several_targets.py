"""The labels of a model that predicts several binary columns of one table."""

from collections.abc import Mapping

from pyneuro.ir.program import MISSING
from pyneuro.prolog_text import atom, clause, comment, constant, listed, term
from pyneuro.scaffold.inputs import Taken, declare
from pyneuro.scaffold.names import Names
from pyneuro.scaffold.naming import Naming
from pyneuro.scaffold.target import Target

_AS_THEY_ARE = (["0", "1"], ["false", "true"], ["no", "yes"])  # not -1 and 1: another column may have 0


def several_task(target: Target) -> str:
    return term("labels", listed(atom(each.column.name) for each in target.several))


def several_labels(target: Target, naming: Naming, head: str, row: Mapping[str, str]) -> list[str]:
    """One input takes all the columns. Values such as `active` are turned into labels by facts."""
    name, variables = naming.part(target.table, "labels"), Names(row.values())
    columns, cells, entries, lookups, facts = [], [], [], [], []
    for each in target.several:
        column, entry = each.column, variables.variable(each.column.name)
        entries.append(entry)
        if list(map(constant, each.classes)) in _AS_THEY_ARE:
            columns.append(Taken(column.name))
            cells.append(entry)
            continue
        empty = "" if column.kind == "text" else min(column.values) - 1
        columns.append(Taken(column.name, default=empty))
        cells.append(variables.variable(f"{column.name} cell"))
        lookup = naming.predicates.predicate(column.name, "label")
        lookups.append(term(lookup, cells[-1], entry))
        pairs = zip([*each.classes, empty], ("0", "1", MISSING), strict=True)
        facts.append("  ".join(f"{term(lookup, constant(cell), label)}." for cell, label in pairs))
    lines = comment("An empty cell is a missing label, and its row keeps the others.")
    lines += declare(name, target.table, [*map(Taken, row), *columns], options=["sparse"]) + facts
    return lines + clause(f"{listed(entries)} :: {head}", ":-", [term(name, *row.values(), *cells)], lookups)
