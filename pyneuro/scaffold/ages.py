"""Columns that grow with the time. Every later prediction would meet values that training never did.

A date of the predicted row, or of a row that it points to, is read as an age. The others are left out.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pyneuro.arrays import Array
from pyneuro.prolog_text import clause, comment, constant, directives, term
from pyneuro.scaffold.encoder import bounded
from pyneuro.scaffold.features import Features
from pyneuro.scaffold.inputs import Taken
from pyneuro.scaffold.joins import Join
from pyneuro.scaffold.names import Names, shown
from pyneuro.scaffold.naming import NOW, Naming
from pyneuro.scaffold.paths import Clocks, Path, end_of, paths_from, rows_along
from pyneuro.scaffold.survey import Column, Table
from pyneuro.scaffold.target import Target

CORRELATED = 0.95
MOST_ROWS = 100_000  # that are looked at


@dataclass(frozen=True, slots=True)
class Age:
    path: Path
    column: Column
    unit: float = 1.0  # well below the usual age

    def values(self, target: Target, clocks: Clocks, rows: Array) -> Array:
        """For some rows of the target's table. NaN where there is no date."""
        now = clocks[target.table].times[rows]
        return now - np.append(self.column.numbers(), np.nan)[rows_along(self.path, rows, now, clocks)]


def find_ages(
    target: Target,
    clocks: Clocks,
    features: Mapping[Table, Features],
    layers: int,
    known: Collection[Column | Table],
) -> list[Age]:
    """Of dates that have passed by each prediction. A later one may tell the outcome, unless `known`."""
    found = []
    for path in paths_from(target.table, min(layers, 1)) if clocks else ():
        table = end_of(target.table, path)
        dates = [column for column in features[table].numbers if column.kind == "date"]
        if target.question and path and table in clocks:  # as a customer's time since signing up
            dates += filter(None, [clocks[table].column])
        for column in dates:
            ages = Age(path, column).values(target, clocks, np.flatnonzero(target.training))
            lengths = np.abs(ages[np.abs(ages) > 0])
            if len(lengths) and (column in known or table in known or not (ages < 0).any()):
                found.append(Age(path, column, float(f"{np.median(lengths) / 4:.1g}")))
    return found


def without_clocks(
    features: Mapping[Table, Features], ages: Sequence[Age], clocks: Clocks, seen: Mapping[Table, Array]
) -> dict[Table, Features]:
    aged, found = {age.column for age in ages}, {}
    for table, own in features.items():
        following = [
            column
            for column in own.numbers
            if table in clocks and column not in aged and _follows(column, clocks[table].times, seen[table])
        ]
        unused = own.unused | ({"follows the time": [each.name for each in following]} if following else {})
        numbers = [column for column in own.numbers if column not in aged and column not in following]
        found[table] = replace(own, numbers=numbers, unused=unused)
    return found


def _follows(column: Column, times: Array, seen: Array) -> bool:
    rows = np.flatnonzero(seen & (column.codes >= 0))
    rows = rows[:: len(rows) // MOST_ROWS + 1]
    with np.errstate(all="ignore"):
        return len(rows) > 2 and bool(abs(np.corrcoef(column.numbers(rows), times[rows])[0, 1]) > CORRELATED)


def age_rules(
    age: Age, root: Table, clocks: Clocks, naming: Naming, head: str, row: Mapping[str, str]
) -> list[str]:
    """`head` is the atom that it adds to, and `row` has its variables."""
    name = naming.predicates.predicate(end_of(root, age.path).name, age.column.name, "age")
    join = Join(root, Names([NOW, "Age", *row.values()]), clocks, row)
    date, now = join.variable(age.path, Taken(age.column.name)), join.time(wanted=NOW)
    tests = [*join.tests(f"< {now}"), f"Age is asinh(({now} - {date}) / {constant(age.unit)})"]
    own, key = term(name, *row.values()), f"{name}/{len(row)}"
    rules = clause(f"Age :: {own}", ":-", join.goals(naming.inputs), tests)
    rules += clause(head, "<=", [f"first_slope({name}) * {bounded(own)}", f"first_bias({name})"])
    declared = directives(term("input", key, "[]"), term("standardize", key))
    return [
        *comment(f"The time since {shown(age.column.name)}."),
        *naming.inputs.new_lines(),
        *declared,
        *rules,
    ]
