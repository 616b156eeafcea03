"""Where a scan finds its rows, when later steps want only a range or the first few of them.

The column that they test may be in another input, as in `order(O, C), placed(O, Then), Then < Now`. Where
the goals would visit as many rows as the two tables have, those are joined, and the join is kept and indexed.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product, takewhile
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from pyneuro.arrays import Array, owners_of, ranges
from pyneuro.grounding.sets.facts import Matches, Table, ValueOrder
from pyneuro.grounding.sets.frame import WORLD, Frame, Goals
from pyneuro.grounding.sets.index import Index
from pyneuro.grounding.sets.ranges import Ranges
from pyneuro.grounding.sets.unifying import Unifier
from pyneuro.ir.steps import Branch, Compute, Either, Filter, Match, Negate, Scan, Step, inlined, variables_of
from pyneuro.ir.terms import Compound, Term, Variable, variables_in

FEW_MATCHES = 8  # for each goal: so few are not worth an order
_HUB = 1000  # matches for each goal
_REUSES = 8  # how often a hub is taken to be asked about
_LONGEST_CHAIN = 4  # scans
_LARGEST_GROWTH = 4  # of a joined table over its two sides

Found = Sequence[tuple[Term, Array]]  # patterns, each with the column that it is to match
Tables = Callable[[str], Sequence[Table]]
Link = tuple[tuple[int, int], ...]  # pairs of positions that a join makes equal


@dataclass(frozen=True, slots=True, eq=False)
class Lookup:
    """Some tables, with an argument for each column, as a frame asks for them."""

    tables: Sequence[Table]
    arguments: tuple[Term, ...]
    given: tuple[int, ...]
    goals: Goals
    matches: Sequence[Matches]  # for each table

    @classmethod
    def of(cls, tables: Sequence[Table], arguments: Sequence[Term], frame: Frame, unifier: Unifier) -> Self:
        given = tuple(k for k, argument in enumerate(arguments) if not frame.free(argument))
        goals = unifier.goals((arguments[k] for k in given), frame)
        return cls(tables, tuple(arguments), given, goals, [table.matches(given, goals) for table in tables])

    @property
    def total(self) -> int:
        return sum(matches.total for matches in self.matches)

    @property
    def is_wide(self) -> bool:
        return len(self.given) < len(self.arguments) and self.total > FEW_MATCHES * len(self.goals)

    def found(self, table: Table) -> list[tuple[Term, Array]]:
        return [(each, table.columns[k]) for k, each in enumerate(self.arguments) if k not in self.given]

    def groups(self, table: Table) -> Array:
        return table.index(self.given).groups(table.key_columns(self.goals), len(self.goals))

    def in_range(self, limits: Ranges, unifier: Unifier) -> list[Matches]:
        """For each table, the fewest matches that the interval of one argument leaves."""
        best = list(self.matches)
        for position, variable in enumerate(self.arguments):
            if position in self.given or not isinstance(variable, Variable):
                continue
            if (interval := limits.interval(variable)) is None:
                continue
            for k, table in enumerate(self.tables):
                if order := table.value_order(self.given, position, unifier.constants):
                    own = order.between(self.groups(table), *interval)
                    best[k] = own if own.total < best[k].total else best[k]
        return best

    def step_to_run_first(
        self, later: Sequence[Step], limits: Ranges, frame: Frame, tables: Tables, unifier: Unifier
    ) -> Step | None:
        """A later look-up that binds the other side of a comparison with one of the arguments.

        Given O and C in `ask(C, Now), placed(O, Then), Then < Now`, it is `placed(O, Then)`.
        """
        unbound = set(frame.free(Compound("", self.arguments)))  # so far, and in the steps that are passed
        wanted = {other for variable in unbound for other in limits.compared_with(variable)} - unbound
        for step in takewhile(_only_looks_up, later) if wanted else ():
            free = {each for each in variables_of(step) if frame.free(each)}
            if free & wanted and not free & unbound and free != set(variables_of(step)):
                if isinstance(step, Either) and not unifier.calls.is_random:  # it will run twice
                    return replace(step, repeats=False)
                if (
                    isinstance(step, Scan)
                    and not Lookup.of(tables(step.key), step.arguments, frame, unifier).is_wide
                ):
                    return replace(step, slot=None)
            unbound |= free
        return None

    def joined(
        self,
        later: Sequence[Step],
        is_ordered: Callable[[Variable], bool],
        frame: Frame,
        tables: Tables,
        unifier: Unifier,
    ) -> "Lookup":
        """With the next scans joined on, if that brings together a given argument and an ordered one.

        Its rows are in the order in which Prolog would join them. The scans must still run, as checks.
        """

        def merit(arguments: Sequence[Term]) -> int:
            variables = [each for each in arguments if isinstance(each, Variable)]
            if not any(frame.free(each) and is_ordered(each) for each in variables):
                return 0
            return 1 if all(map(frame.free, variables)) else 2

        own, arguments, chain = merit(self.arguments), self.arguments, []
        for scan, link, arguments in _chain(self.arguments, later, frame) if own < 2 else ():
            chain.append((tables(scan.key), link))
            if merit(arguments) > own:
                break
        else:
            return self
        # What is kept already must not decide, or the same job would not give the same forest each time.
        size = sum(table.count for others, _ in [(self.tables, ()), *chain] for table in others)
        if self.total * (_REUSES if self.total > _HUB * len(self.goals) else 1) < size:
            return self
        found: Sequence[Table] | None = self.tables
        for others, link in chain:
            found = found and _joined_tables(found, others, link)
        return self if found is None else Lookup.of(found, arguments, frame, unifier)


def _next_scans(later: Sequence[Step], arguments: Sequence[Term], frame: Frame) -> Iterator[Scan]:
    """Those that may bind their variables early: the steps before them give the same answers."""
    seen = set(variables_in(*arguments))
    for step in later:
        if isinstance(step, Either) and not step.repeats:
            if not step.binds:
                continue
            inner = list(inlined([step]))
            if len(inner) == 1 and {v for v in variables_of(step) if frame.free(v)} <= {*seen, *step.binds}:
                step = inner[0]  # with no variable of its own, it repeats no answer
        if isinstance(step, Scan):
            seen.update(variables_of(step))
            yield step
        elif not isinstance(step, Filter | Compute | Match | Negate):
            return


def _chain(
    arguments: tuple[Term, ...], later: Sequence[Step], frame: Frame
) -> Iterator[tuple[Scan, Link, tuple[Term, ...]]]:
    """Each next scan that shares a variable with those before it, and the arguments of their join."""
    length = 1
    for step in _next_scans(later, arguments, frame):
        unbound = [(k, each) for k, each in enumerate(step.arguments) if frame.free(each)]
        link = tuple((arguments.index(each), k) for k, each in unbound if each in arguments)
        own = tuple(each for k, each in enumerate(step.arguments) if k not in {right for _, right in link})
        if not unbound or (link and not any(isinstance(each, Variable) or frame.free(each) for each in own)):
            continue  # it only checks
        if not link or length == _LONGEST_CHAIN:
            return
        arguments, length = (*arguments, *own), length + 1
        yield step, link, arguments


def _joined_tables(lefts: Sequence[Table], rights: Sequence[Table], link: Link) -> list[Table] | None:
    """None if one would be too large, or facts were removed."""
    if any(table.hidden is not None for table in (*lefts, *rights)):
        return None
    found = []
    for left, right in product(lefts, rights):
        # The key is the right table's index, so that a join is dropped with either of its tables.
        joins = left.derived.setdefault(link, WeakKeyDictionary())
        if (index := right.index(tuple(position for _, position in link))) not in joins:
            joins[index] = _join(left, right, link)
        if joins[index] is None:
            return None
        found += [joins[index]] if joins[index].count else []
    return found


def _join(left: Table, right: Table, link: Link) -> Table | None:
    """The left's columns and then the right's others, in the order of the left's rows."""
    ours, theirs = zip(*link, strict=True)
    is_reversed = left.worlds is None and right.worlds is not None  # only a fact with a world can name one
    (outer, named), (inner, given) = [(left, ours), (right, theirs)][:: -1 if is_reversed else 1]
    matches = inner.matches(given, Goals(outer.count, outer.worlds, tuple(outer.columns[k] for k in named)))
    if matches.total > _LARGEST_GROWTH * (left.count + right.count):
        return None
    places, offsets = ranges(matches.starts, matches.sizes)
    lefts, rights = owners_of(offsets), inner.index(given).rows(places)
    worlds = None if outer.worlds is None else outer.worlds[lefts]
    if is_reversed:
        order = np.argsort(rights, kind="stable")
        lefts, rights, worlds = rights[order], lefts[order], None if worlds is None else worlds[order]
    columns = [column[lefts] for column in left.columns]
    columns += [column[rights] for k, column in enumerate(right.columns) if k not in theirs]
    return Table(len(lefts), worlds, columns)


def shared_join(step: Step, later: Sequence[Step], frame: Frame, unifier: Unifier) -> Either | None:
    """A join through helpers, up to a variable with an interval, if many rows share its inputs.

    For `mine(C, O), when(O, Then), Then < Now`, it gives O and Then once for each C. Its steps still run.
    """
    if len(frame) <= FEW_MATCHES or unifier.calls.is_random or not _only_looks_up(step):
        return None
    inputs = {each.number for each in variables_of(step)} & frame.columns.keys()
    steps: list[Step] = []
    binds: dict[Variable, None] = {}
    for own in (step, *(each for each in later if not isinstance(each, Filter | Compute))):
        read = {each.number for each in variables_of(own)} & frame.columns.keys()
        if not (isinstance(own, Scan | Either) and _only_looks_up(own) and read <= inputs):
            return None
        steps.append(own)
        new = [
            each for each in (own.binds if isinstance(own, Either) else variables_of(own)) if frame.free(each)
        ]
        binds |= dict.fromkeys(new)
        has_helper = any(isinstance(each, Either) for each in steps)
        if has_helper and any(map(Ranges(later, frame, unifier.constants).interval, binds)):
            break
    else:
        return None
    if len(steps) == 1 or len(frame.only({WORLD, *inputs}).distinct()[0]) * FEW_MATCHES > len(frame):
        return None
    return Either((Branch("", tuple(steps)),), tuple(binds))


def _only_looks_up(step: Step) -> bool:
    if isinstance(step, Either):
        return all(_only_looks_up(inner) for branch in step.branches for inner in branch.steps)
    return isinstance(step, Scan | Filter | Compute | Match | Negate)


def answers_in_range(
    matches: Matches, found: Found, limits: Ranges, unifier: Unifier
) -> tuple[Matches, Found]:
    """Narrows the answers of a helper or a search, where many rows of a frame share them."""
    if matches.total <= FEW_MATCHES * len(matches.sizes):
        return matches, found
    for variable, column in found:
        if not isinstance(variable, Variable) or (interval := limits.interval(variable)) is None:
            continue
        starts = np.where(matches.sizes > 0, matches.starts, -1)
        _, first, kinds = np.unique(starts, return_index=True, return_inverse=True)
        if 2 * matches.sizes[first].sum() > matches.total:
            break
        rows, offsets = ranges(matches.starts[first], matches.sizes[first])
        if not np.isnan(numbers := unifier.constants.numbers(column[rows])).any():
            index = Index([owners_of(offsets)], len(rows))
            narrowed = ValueOrder(index, numbers).between(index.groups([kinds], len(kinds)), *interval)
            return narrowed, [(pattern, own[rows]) for pattern, own in found]
    return matches, found
