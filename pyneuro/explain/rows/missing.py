"""The row or the cell of a table for lack of which a goal fails."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pyneuro.data.tables.table import ROWID
from pyneuro.explain.rows.bindings import solutions
from pyneuro.explain.rows.naming import RowNames, comparison, equations
from pyneuro.explain.rows.origins import alternatives
from pyneuro.explain.stored import Stored, of_table, table_name
from pyneuro.grounding.sets.frame import ORIGIN, Frame, Goals
from pyneuro.grounding.sets.prover import SetProver
from pyneuro.ir.program import Column
from pyneuro.ir.steps import Ask, Body, Either, Filter, Scan, Step, Tally, Top, inlined
from pyneuro.ir.terms import Compound, Term
from pyneuro.language.source import Source

_FLIPPED = {"<": ">", ">": "<", "=<": ">=", ">=": "=<"}

Cells = list[tuple[Column, Any]]


class Lacks:
    """It gives words such as `customers has no row with id = 99`, or "" where no table is the cause."""

    def __init__(self, source: Source, prover: SetProver, world: int | None) -> None:
        self._source, self._prover = source, prover
        self._names = RowNames(source.program, prover.data)
        self._start = Goals(1, None if world is None else np.array([world]), ()).frame()

    def of_input(self, goal: str) -> str:
        key, arguments = self._read(goal)
        step = Ask if key in self._prover.computed else Scan
        return self._of_step(step(key, arguments, None), self._start, [])

    def of_rule(self, goal: str, rule: int) -> str:
        key, arguments = self._read(goal)
        numbers = self._source.program.predicates[key].rules if key in self._source.program.predicates else ()
        if rule not in numbers:
            return ""
        mode = tuple(not self._start.free(each) for each in arguments)
        return self._of_body(
            self._source.bodies.rules(key, mode)[numbers.index(rule)], arguments, self._start
        )

    def _read(self, goal: str) -> tuple[str, tuple[Term, ...]]:
        [(key, _, term)] = self._prover.calls.read_goals([goal])
        return (
            (f"{term.name}/{len(term.arguments)}", term.arguments)
            if isinstance(term, Compound)
            else (key, ())
        )

    def _of_body(self, body: Body, arguments: Sequence[Term], frame: Frame) -> str:
        unifier = self._prover.unifier
        given = [(own, each) for own, each in zip(body.head, arguments, strict=True) if not frame.free(each)]
        start = unifier.goals((), frame).frame()
        start = unifier.match(start, [(own, unifier.codes(each, frame)) for own, each in given])
        return self._of_steps(body.steps, start) if len(start) else ""

    def _of_steps(self, steps: Sequence[Step], frame: Frame) -> str:
        scans: list[tuple[Scan, Frame]] = []  # each with the bindings before it
        for step in inlined(steps):
            if not len(found := solutions(self._prover, [step], frame)):
                return self._of_step(step, frame, scans)
            if isinstance(step, Scan):
                scans.append((step, frame))
            frame = found.only(found.columns.keys() - {ORIGIN})
        return ""

    def _of_step(self, step: Step, frame: Frame, scans: Sequence[tuple[Scan, Frame]]) -> str:
        match step:
            case Scan(key) if key in self._prover.data.sources:
                return self._of_scan(key, self._given(step, frame, frame))
            case Filter():
                return self._of_filter(step, frame, scans)
            case Ask(key, arguments) if key in self._prover.computed:
                clauses = self._source.bodies.clauses(key, tuple(not frame.free(each) for each in arguments))
                return next(filter(None, (self._of_body(each, arguments, frame) for each in clauses)), "")
            case Either() | Top():
                return next(filter(None, (self._of_steps(each, frame) for each in alternatives(step))), "")
            case Tally():
                return self._of_steps(step.steps, frame)
        return ""

    def _given(self, scan: Scan, before: Frame, frame: Frame) -> Cells:
        columns = zip(self._prover.data.sources[scan.key].columns, scan.arguments, strict=True)
        return [(column, self._cell(each, frame)) for column, each in columns if not before.free(each)]

    def _cell(self, term: Term, frame: Frame) -> Any:
        unifier = self._prover.unifier
        return unifier.constants.cells(unifier.codes(term, frame.take(np.zeros(1, np.int64))))[0]

    def _of_filter(self, test: Filter, frame: Frame, scans: Sequence[tuple[Scan, Frame]]) -> str:
        if len(test.arguments) != 2:
            return ""
        sides = [(test.name, *test.arguments), (_FLIPPED.get(test.name, test.name), *test.arguments[::-1])]
        for scan, before in reversed(scans):
            source = self._prover.data.sources.get(scan.key)
            for name, own, other in sides if source else ():
                if source and own in scan.arguments and before.free(own) and not isinstance(other, Compound):
                    wanted = comparison(
                        source.columns[scan.arguments.index(own)], name, self._cell(other, frame)
                    )
                    given = equations(self._given(scan, before, frame))
                    return (
                        f"{self._table(scan.key)} has no row with {given + ' and ' if given else ''}{wanted}"
                    )
        return ""

    def _of_scan(self, key: str, given: Cells) -> str:
        source, table = self._prover.data.sources[key], self._table(key)
        known = {column.name for column, _ in given} | {ROWID}
        needed = [
            c.name for c in (*source.columns, *source.values) if c.default is None and c.name not in known
        ]
        others = [each for each in of_table(self._names.inputs.values(), table) if each.key != key]
        can_tell = [
            each for each in others if all(_position(each, column) is not None for column, _ in given)
        ]
        for stored in can_tell if given else ():
            if (row := _first_row(stored, given)) is not None:
                having = [each for each in others if stored.rows[row] in each.rows]
                filled = {c.name for each in having for c in each.columns if c.default is None}
                if empty := [name for name in needed if name not in filled]:
                    return f"{self._names.title(stored, row)}: {' or '.join(empty)} is empty"
        may_be_empty = needed and not can_tell and (source.sparse or key in self._prover.data.null_rows)
        wanted = [equations(given)] * bool(given) + [f"a value in {', '.join(needed)}"] * bool(may_be_empty)
        return f"{table} has no row" + f" with {' and '.join(wanted)}" * bool(wanted)

    def _table(self, key: str) -> str:
        return table_name(key, self._prover.data.sources[key])


def _position(stored: Stored, column: Column) -> int | None:
    names = [(each.name, each.type) for each in stored.columns[: stored.arity]]
    return names.index((column.name, column.type)) if (column.name, column.type) in names else None


def _first_row(stored: Stored, cells: Cells) -> int | None:
    matches = np.ones(len(stored.rows), bool)
    for column, cell in cells:
        matches &= stored.cells[_position(stored, column) or 0] == (
            cell[0] if isinstance(cell, tuple) else cell
        )
    return int(matches.argmax()) if matches.any() else None
