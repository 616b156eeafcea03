"""The options of `output` by which `predict --at` scores each entity of a table of predictions."""

from pyneuro.prolog_text import atom, clause, term
from pyneuro.scaffold.inputs import Taken
from pyneuro.scaffold.joins import Join
from pyneuro.scaffold.names import Names
from pyneuro.scaffold.naming import NOW, THEN, Naming
from pyneuro.scaffold.survey import Key
from pyneuro.scaffold.walk import Walk


def entity_options(walk: Walk, naming: Naming) -> tuple[list[str], list[str]]:
    """The options, and the lines that define what they name."""
    table = walk.target.table
    clock = walk.clocks.get(table)
    if clock is None or clock.column is None:
        return [], []
    time, has_ids = clock.column.name, clock.column.name not in table.naming_columns
    options, columns = [term("time", atom(time))], _entity_columns(walk, time)
    keys = [key for key in table.keys if set(key.columns) == set(columns) and key.parent.is_stored]
    if keys:
        goal, lines = _parent_rows(keys[0], time, walk, naming)
    elif columns and has_ids:
        name = naming.inputs.named(table, list(map(Taken, columns)), is_distinct=True)
        goal, lines = term(name, *map(atom, columns)), []
    else:  # by default, they are those that the table has
        return options, []
    return [*options, term("entities", goal)], naming.inputs.new_lines() + lines


def _entity_columns(walk: Walk, time: str) -> list[str]:
    """Those that say what a prediction is about. None do if a row says more than that and its time."""
    target, table = walk.target, walk.target.table
    if time in table.naming_columns:
        return [name for name in table.naming_columns if name != time]
    columns = list(dict.fromkeys(name for key in table.keys for name in key.columns if name != time))
    known = {*columns, *table.identity, time, target.column.name, target.splits and target.splits.name}
    known |= {each.column.name for each in target.several}
    return columns if table.columns.keys() <= known and not set(columns) & set(table.identity) else []


def _parent_rows(key: Key, time: str, walk: Walk, naming: Naming) -> tuple[str, list[str]]:
    """If they have a time, only the earlier ones."""
    parent, columns = key.parent, list(map(atom, key.columns))
    if parent not in walk.clocks:
        return term(naming.inputs.named(parent, list(map(Taken, key.references))), *columns), []
    name, join = naming.part(parent, "before"), Join(parent, Names([NOW, THEN]), walk.clocks)
    head = term(name, *(join.variable((), Taken(each)) for each in key.references), NOW)
    test = f"{join.time(wanted=THEN)} < {NOW}"
    return term(name, *columns, atom(time)), clause(head, ":-", [*join.goals(naming.inputs), test])
