"""Running totals of each key's rows, looked up at any time in O(log n).

A *ladder* is a stage with a row for each key and time. Its columns are the keys, the time, the number of rows
at that time, and their sums. For

    key  time  count  sum
    ann  3     2      10
    ann  8     1      5

Ann's totals before time 8 are (2, 10), and the time of her third row is 8.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

from pyneuro.ir.terms import Term, Variable
from pyneuro.sql.branches import Branch
from pyneuro.sql.carrying import bound_in, continued
from pyneuro.sql.nodes import (
    Node,
    column,
    comparison,
    formula,
    grouped,
    printed,
    subquery,
    union,
    verbatim,
)
from pyneuro.sql.relations import Relation, keys_in, pattern_of
from pyneuro.sql.stages import Stages, key_columns
from pyneuro.sql.terms import Dynamic, leaves

_NULL = verbatim("NULL")
_FIRST_NOTE = -100  # the variables of a rule count up from 0


@dataclass(frozen=True, slots=True)
class Ladder:
    rows: Relation  # its pattern is a bundle of the keys
    keys: Term  # a bundle of the callers' variables
    time: str  # the type
    totals: tuple[str, ...]  # the types of the count and the sums

    @property
    def columns(self) -> tuple[list[Node], Node, list[Node]]:
        """The keys, the time and the totals, as `t0`."""
        width = len(keys_in(self.rows.pattern))
        every = key_columns(width + 1 + len(self.totals))
        return every[:width], every[width], every[width + 1 :]


class Lookups:
    """Each lookup moves the callers' rows to a new table, so a result is a variable, and `sql` reads it."""

    def __init__(self, stages: Stages, ladder: Ladder, callers: Branch) -> None:
        self.stages, self.dialect, self.ladder, self.branch = stages, stages.dialect, ladder, callers
        self._numbers = count(_FIRST_NOTE, -1)

    def note(self, kind: str, sql: Node) -> Variable:
        variable = Variable(next(self._numbers))
        self.branch = replace(self.branch, bindings={**self.branch.bindings, variable: Dynamic(kind, sql)})
        return variable

    def sql(self, variable: Variable) -> Node:
        (cell,) = keys_in(self.branch.resolve(variable))
        return cell.sql

    def totals(self, time: Variable, *, inclusive: bool) -> list[Variable]:
        """The count and the sums of the rows before this time, or up to it."""
        raise NotImplementedError

    def time_of(self, position: Variable) -> Variable:
        """That of the row at this position, from 1."""
        raise NotImplementedError

    def _rungs(self) -> Branch:
        return self.stages.reading(self.ladder.rows.source)

    def _inline(self, branch: Branch, columns: Sequence[Node]) -> Branch:
        """These columns as `t0`, without storing them."""
        return self.stages.reading(subquery(branch.select(self.stages.columns(columns))))


class ByMerging(Lookups):
    """Sorts the callers in among the ladder's rows. A window over both then gives each caller its totals."""

    def totals(self, time: Variable, *, inclusive: bool) -> list[Variable]:
        keys, at, totals = self.ladder.columns
        found = self._running("SUM", self._rungs(), [*keys, at], totals, time, inclusive=inclusive)
        return [
            self.note(kind, self.dialect.typed(formula("COALESCE({}, 0)", each), kind))
            for kind, each in zip(self.ladder.totals, found, strict=True)
        ]

    def time_of(self, position: Variable) -> Variable:
        keys, at, (rows, *_) = self.ladder.columns
        earlier = self.dialect.typed(formula("{} - {}", _over("SUM", rows, keys, [at]), rows), "integer")
        ranked = self.stages.add([self._rungs().select(self.stages.columns([*keys, earlier, at]))])
        *order, time = key_columns(len(keys) + 2)
        rungs = self.stages.reading(ranked.table)
        (found,) = self._running("MAX", rungs, order, [time], position, inclusive=False)
        return self.note(self.ladder.time, found)

    def _running(
        self,
        name: str,
        rungs: Branch,
        order: Sequence[Node],
        values: Sequence[Node],
        bound: Variable,
        *,
        inclusive: bool,
    ) -> list[Node]:
        """Each value's aggregate over the rungs before `bound`. `order` is the keys and what it bounds."""
        stages, branch = self.stages, self.branch
        kept = [each.sql for each in keys_in(bound_in(branch))]
        pairs = zip(leaves(branch.resolve(self.ladder.keys)), leaves(self.ladder.rows.pattern), strict=True)
        own = [
            *(self.dialect.value(cell) for cell, key in pairs if isinstance(key, Dynamic)),
            self.sql(bound),
        ]
        side = verbatim("1" if inclusive else "-1")  # where a caller stands among the rungs that equal it
        callers = branch.select(stages.columns([*kept, *own, side, *[_NULL] * len(values)]))
        others = rungs.select(stages.columns([*[_NULL] * len(kept), *order, verbatim("0"), *values]))
        both = stages.reading(subquery(union([callers, others], distinct=False)))

        every, width = key_columns(len(kept) + len(order) + 1 + len(values)), len(kept)
        *keys, at, sides = every[width : -len(values)]
        running = [_over(name, each, keys, [at, sides]) for each in every[-len(values) :]]
        windowed = self._inline(both, [*every[:width], *running, sides])
        *columns, sides = key_columns(width + len(values) + 1)
        query = windowed.where(comparison(sides, "=", side)).select(stages.columns(columns))
        pattern = pattern_of(bound_in(branch))
        self.branch = continued(branch, stages.add([query]).table, pattern, self.ladder.rows.origins)
        return columns[width:]


class ByArrays(Lookups):
    """On PostgreSQL, which sorts slowly: each key's running totals as arrays, and a binary search in them."""

    def __init__(self, stages: Stages, ladder: Ladder, callers: Branch) -> None:
        super().__init__(stages, ladder, callers)
        keys, at, totals = ladder.columns
        running = [
            self.dialect.typed(_over("SUM", each, keys, [at]), kind)
            for each, kind in zip(totals, ladder.totals, strict=True)
        ]
        arrays = [formula("ARRAY_AGG({} ORDER BY {})", each, at) for each in (at, *totals)]
        query = self._inline(self._rungs(), [*keys, at, *running]).select(stages.columns([*keys, *arrays]))
        stage = stages.add([grouped(query, keys or [column("one", "t0")])])
        alias = callers.next_alias
        (self.branch,) = callers.join(ladder.keys, replace(ladder.rows, source=stage.table), optional=True)
        self._times, *self._totals = (
            self.note(kind, column(f"k{n}", alias))
            for n, kind in enumerate([ladder.time, *ladder.totals], len(keys))
        )

    def totals(self, time: Variable, *, inclusive: bool) -> list[Variable]:
        place = self._computed("WIDTH_BUCKET({}, {})", time, self._times)
        if not inclusive:
            place = self._computed(
                "CASE WHEN {0}[{1}] = {2} THEN {1} - 1 ELSE {1} END", self._times, place, time
            )
        return [
            self.note(kind, formula("COALESCE({}[{}], 0)", self.sql(each), self.sql(place)))
            for kind, each in zip(self.ladder.totals, self._totals, strict=True)
        ]

    def time_of(self, position: Variable) -> Variable:
        place = self._computed("WIDTH_BUCKET({} - 1, {}) + 1", position, self._totals[0])
        return self.note(self.ladder.time, formula("{}[{}]", self.sql(self._times), self.sql(place)))

    def _computed(self, template: str, *arguments: Variable) -> Variable:
        """OFFSET keeps the planner from copying the formula to each use. The arrays pass by reference."""
        result = self.note("integer", formula(template, *map(self.sql, arguments)))
        row = bound_in(self.branch)
        query = self.stages.select(self.branch, keys_in(row)).offset(0, copy=False)
        self.branch = continued(self.branch, subquery(query), pattern_of(row))
        return result


def lookups(stages: Stages, ladder: Ladder, callers: Branch) -> Lookups:
    # An array of NUMERIC cannot be indexed in constant time.
    has_arrays = stages.dialect.name == "postgres" and not stages.dialect.wide
    return (ByArrays if has_arrays else ByMerging)(stages, ladder, callers)


def _over(name: str, value: Node, keys: Sequence[Node], order: Sequence[Node]) -> Node:
    groups = f"PARTITION BY {', '.join(map(printed, keys))} " if keys else ""
    window = f"{groups}ORDER BY {', '.join(map(printed, order))} ROWS UNBOUNDED PRECEDING"
    return verbatim(f"{name}({printed(value)}) OVER ({window})")
