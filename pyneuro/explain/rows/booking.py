"""Which rows and cells the leaves of a proof stand for."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from pyneuro.arrays import Array, mixed
from pyneuro.explain.multipliers import shares_of
from pyneuro.explain.results import Part, Rows
from pyneuro.explain.rows.bindings import BindingProver, scanned_rows, solutions
from pyneuro.explain.rows.ledger import Entries
from pyneuro.explain.rows.naming import RowNames, equation, plain, shown
from pyneuro.explain.rows.origins import Flow, Origins, opened
from pyneuro.explain.rows.summaries import Summary, counted_scan
from pyneuro.explain.shares import Leaf, RuleShares
from pyneuro.explain.stored import Stored
from pyneuro.explain.text import of_step_value
from pyneuro.explain.values import Values
from pyneuro.grounding.sets.frame import WORLD, Frame
from pyneuro.ir.program import Column, Read
from pyneuro.ir.steps import Ask, Body, Scan, Tally, inlined, variables_of
from pyneuro.ir.terms import Compound, Constant, Term, Variable, variables_in
from pyneuro.language.arguments import columns_behind
from pyneuro.language.goal_dates import GoalDates
from pyneuro.language.source import Source

_UNUSED = 1 << 20  # no body has so many variables


class Booking:
    def __init__(self, source: Source, prover: BindingProver, values: Values) -> None:
        self._source, self._program, self._prover, self._values = source, source.program, prover, values
        self._names = RowNames(source.program, prover.data)
        self._summaries: dict[tuple[int, int], Summary] = {}  # by the Tally's id, and its bindings'

    def entries(self, shares: RuleShares) -> Iterator[Entries]:
        """What no entry takes is the share of a bias or a constant."""
        rule = self._program.rules[shares.number]
        bodies = self._source.bodies.rules(rule.head, (True,) * int(rule.head.rpartition("/")[2]))
        body = bodies[self._program.predicates[rule.head].rules.index(shares.number)]
        for leaf in shares.leaves:
            position = leaf.expression.slot if isinstance(leaf.expression, Read) else None
            if position is not None and rule.slots[position].key in self._program.predicates:
                continue
            frame = self._prover.bindings(shares.number, shares.rows(leaf))
            if position is None:
                yield from (
                    self._of_count(body, frame, _floats(leaf.shares)) if leaf.aggregator == "sum" else ()
                )
                continue
            slot, term = rule.slots[position], body.slots[position]
            if slot.kind == "number":
                yield from self._of_term(rule.head, body, term, frame, _floats(leaf.shares))
            elif slot.kind == "weight":
                usual = self._values.mean_member(slot, _constant_start(term, slot.text))
                own = _floats(shares_of(leaf.multipliers, leaf.values - usual))
                yield from self._of_term(rule.head, body, term, frame, own, is_name=True)
            else:
                yield from self._of_value(slot.key, term, frame, _by_component(leaf))

    def _of_value(self, key: str, atom: Term, frame: Frame, shares: Array) -> Iterator[Entries]:
        """`shares` is [bindings, components]."""
        arguments = atom.arguments if isinstance(atom, Compound) else ()
        rest = np.arange(len(frame))
        if stored := self._names.inputs.get(key):
            rows = scanned_rows(self._prover, Scan(key, arguments, None), frame)
            own, rest = (rows >= 0).nonzero()[0], (rows < 0).nonzero()[0]
            yield from self._of_stored_value(stored, rows[own], shares[own])
        atoms = self._prover.unifier.goals(arguments, frame)
        for written in self._source.bodies.clauses(key, (True,) * len(arguments)):
            clause = replace(written, steps=tuple(inlined(written.steps)))
            own, inner = (
                self._prover.clause_bindings(clause, atoms.take(rest)) if len(rest) else (rest, frame)
            )
            components = list(_components(clause.slots[0]))
            split = shares if len(components) == shares.shape[1] else shares.sum(1, keepdims=True)
            for k, term in enumerate(components if split is shares else clause.slots) if len(own) else ():
                yield from self._of_term(key, clause, term, inner, split[rest[own], k])
            rest = np.delete(rest, own)

    def _of_stored_value(self, stored: Stored, rows: Array, shares: Array) -> Iterator[Entries]:
        count = len(stored.columns) - stored.arity
        if not count:  # each fact is worth 1
            yield self._in_rows(stored, rows, shares.sum(1), lambda _: Part("the row is there"))
        for k in range(count):
            own = shares[:, k] if count == shares.shape[1] else shares.sum(1)
            yield self._in_rows(stored, rows, own, partial(_stored_part, stored, stored.arity + k, rows))

    def _in_rows(self, stored: Stored, rows: Array, shares: Array, part: Callable[[int], Part]) -> Entries:
        def named(at: int) -> Rows:
            row = int(rows[at])
            key = {column.name: plain(column, cell) for column, cell in self._names.key(stored, row)}
            return Rows(stored.table, self._names.title(stored, row), stored.facts.locate(row)[0], key)

        return Entries(stored.table, stored.table, stored.rows[rows], shares, named, part)

    def _of_term(
        self, key: str, body: Body, term: Term, frame: Frame, shares: Array, *, is_name: bool = False
    ) -> Iterator[Entries]:
        """A number, or a weight's name."""
        whole = Flow(body.steps, set(variables_in(*body.head)), self._names.inputs)
        for rows, flow, own in opened(self._prover, whole, term, frame):
            origins = flow.origins(term)
            if origins.folds and (entries := self._of_folds(body, flow, term, origins, own, shares[rows])):
                yield entries
            elif origins.folds or origins.hidden:
                yield self._of_atom(key, body, own, shares[rows], partial(self._as_read, term, own))
            elif origins.cells:
                yield self._of_cells(term, origins.cells, own, shares[rows], is_name=is_name)
            elif (scan := self._row_named(key, body, origins.arguments, own)) is not None:
                yield self._of_cells(term, [(scan, 0)], own, shares[rows], is_name=is_name)
            elif cells := self._behind_head(key, body, origins.arguments):
                part = partial(self._argument_part, term, cells, own, is_name)
                yield self._of_atom(key, body, own, shares[rows], part)

    def _of_cells(
        self, term: Term, cells: Sequence[tuple[Scan, int]], frame: Frame, shares: Array, *, is_name: bool
    ) -> Entries:
        """They are booked to the row of the first."""
        located = [
            (self._names.inputs[scan.key], k, scanned_rows(self._prover, scan, frame)) for scan, k in cells
        ]
        named = [(self._names.inputs[scan.key].columns[k], scan.arguments[k]) for scan, k in cells]

        def part(at: int) -> Part:
            return self._made_of(
                [_stored_part(*each, at) for each in located], named, term, frame, at, is_name
            )

        return self._in_rows(located[0][0], located[0][2], shares, part)

    def _argument_part(
        self, term: Term, cells: Sequence[tuple[Column, Term]], frame: Frame, is_name: bool, at: int
    ) -> Part:
        parts = [_part(column, self._cell(argument, frame, at)) for column, argument in cells]
        return self._made_of(parts, cells, term, frame, at, is_name)

    def _made_of(
        self,
        parts: Sequence[Part],
        cells: Sequence[tuple[Column, Term]],
        term: Term,
        frame: Frame,
        at: int,
        is_name: bool,
    ) -> Part:
        """A number that is worked out from one cell is shown as that cell; the rest, beside their cells."""
        text = ", ".join(each.text for each in parts)
        is_plain = set(variables_in(term)) <= {argument for _, argument in cells}
        if is_plain or (len(cells) == 1 and not is_name and cells[0][0].type != "date"):
            return replace(parts[0], text=text)
        read = self._as_read(term, frame, at)
        text = (
            f"{read.name} of {text}" if is_name else f"{read.text}, from {text}"
        )  # a name may be a mere code
        return replace(parts[0], text=text, name=read.name)

    def _as_read(self, term: Term, frame: Frame, at: int) -> Part:
        cells = {
            each.name: plain(Column("", "any"), self._cell(each, frame, at)) for each in variables_in(term)
        }
        text = ", ".join(f"{name} = {shown(cell)}" for name, cell in cells.items())
        return Part(text, value=next(iter(cells.values())), name=", ".join(cells))

    def _row_named(self, key: str, body: Body, variables: Sequence[Variable], frame: Frame) -> Scan | None:
        """The row whose key is the head's argument, as in `user(U) <= vector(U)`."""
        if len(variables) != 1 or variables[0] not in body.head:
            return None
        for other, k in self._source.links.nearest_first((key, body.head.index(variables[0]))):
            if k == 0 and (stored := self._names.inputs.get(other)) and self._names.is_named_by_first(stored):
                rest = (Variable(_UNUSED + position) for position in range(1, stored.arity))
                scan = Scan(other, (variables[0], *rest), None)
                if (scanned_rows(self._prover, scan, frame) >= 0).all():
                    return scan
        return None

    def _behind_head(self, key: str, body: Body, variables: Sequence[Variable]) -> list[tuple[Column, Term]]:
        """The columns from which callers take these arguments."""
        places = {each: (key, body.head.index(each)) for each in variables if each in body.head}
        behind = partial(columns_behind, self._program, self._prover.data.sources, self._source.links)
        return [(found[0].column, each) for each, place in places.items() if (found := behind(place))]

    def _of_atom(
        self, key: str, body: Body, frame: Frame, shares: Array, part: Callable[[int], Part]
    ) -> Entries:
        """For what cannot be followed to rows."""
        name = key.rpartition("/")[0]

        def named(at: int) -> Rows:
            atom = Compound(name, body.head) if body.head else None
            texts = self._prover.calls.texts(atom, frame.take(np.array([at]))) if atom else [name]
            return Rows(name, GoalDates(self._source, self._prover.data).with_dates(texts)[0], body.where)

        return Entries(name, ("atom", key), _ids(frame, list(variables_in(*body.head))), shares, named, part)

    def _of_folds(
        self, body: Body, flow: Flow, term: Term, origins: Origins, frame: Frame, shares: Array
    ) -> Entries | None:
        """All the aggregates of one table in a body are booked to the rows of the first."""
        tallies = [step for step in flow.steps if isinstance(step, Tally)]
        scans = {id(t): counted_scan(t.steps, flow.known_before[id(t)], self._names.inputs) for t in tallies}
        tables = {number: self._names.inputs[scan.key].table for number, scan in scans.items() if scan}
        tally = origins.folds[0][0]
        if id(tally) not in tables:
            return None
        main = next(each for each in tallies if tables.get(id(each)) == tables[id(tally)])
        spans = [each for each in variables_in(*body.head) if each not in set(variables_of(main))]

        def given(step: Tally) -> list[Variable]:
            return [each for each in dict.fromkeys(variables_of(step)) if each in flow.known_before[id(step)]]

        def summary(step: Tally, at: int) -> Summary:
            start = frame.take(np.array([at])).only([WORLD, *(each.number for each in given(step))])
            if (name := (id(step), int(_ids(start, given(step))[0]))) not in self._summaries:
                found = solutions(self._prover, list(inlined(step.steps)), start)
                self._summaries[name] = Summary(self._prover, self._names, step.steps, start, found)
            return self._summaries[name]

        def named(at: int) -> Rows:
            cells = (self._cell(each, frame, at) for each in spans)
            rows = summary(main, at).rows([shown(cell) for cell in cells if isinstance(cell, str)])
            return replace(rows, where=body.where)

        def part(at: int) -> Part:
            read, is_one = self._as_read(term, frame, at), all(own is tally for own, _ in origins.folds)
            folds, results = [fold for _, fold in origins.folds], frame.take(np.array([at]))
            found = summary(tally, at).part(folds, results) if is_one else None
            return replace(found, text=f"{read.name}: {found.text}", name=read.name) if found else read

        return Entries(tables[id(tally)], id(main), _ids(frame, [*given(main), *spans]), shares, named, part)

    def _of_count(self, body: Body, frame: Frame, shares: Array) -> Iterator[Entries]:
        """A constant under `sum`. Layers that count the same rows are booked together."""
        head = set(variables_in(*body.head))
        if (scan := counted_scan(body.steps, head, self._names.inputs)) is None:
            return
        stored, heads = self._names.inputs[scan.key], _ids(frame, sorted(head, key=lambda each: each.number))
        given = [each for each in dict.fromkeys(variables_of(scan)) if each in head]
        tests = [step for step in body.steps if not isinstance(step, Ask)]
        family = (scan.key, tuple(each in head for each in scan.arguments), body.where * (len(tests) > 1))

        @cache
        def summary(at: int) -> Summary:
            start = frame.take(np.array([at])).only([WORLD, *(each.number for each in head)])
            return Summary(self._prover, self._names, body.steps, start, frame.where(heads == heads[at]))

        def named(at: int) -> Rows:
            return replace(summary(at).rows(()), where=body.where)

        ids = _ids(frame, given) if len(tests) == 1 else heads
        yield Entries(
            stored.table, family, ids, shares, named, lambda at: summary(at).counted(), is_one_part=True
        )

    def _cell(self, term: Term, frame: Frame, at: int) -> Any:
        unifier = self._prover.unifier
        return unifier.constants.cells(unifier.codes(term, frame.take(np.array([at]))))[0]


def _part(column: Column, cell: Any, *, is_empty: bool = False) -> Part:
    value = plain(column, cell)
    if isinstance(value, list):
        return Part(f"{column.name} = {of_step_value(value)}", column.name)
    if is_empty:
        return Part(f"{column.name} is empty" + f", and reads as {shown(value)}" * (value != ""), column.name)
    return Part(equation(column, cell), column.name, value)


def _stored_part(stored: Stored, position: int, rows: Array, at: int) -> Part:
    column = stored.columns[position]
    return _part(column, stored.cells[position][rows[at]], is_empty=stored.is_empty(column, rows[at]))


def _components(value: Term) -> Iterator[Term]:
    """The numbers of a value that is written as a list."""
    if isinstance(value, Compound) and value.name == "[|]":
        yield from (each for part in value.arguments for each in _components(part))
    elif value != Constant("other", "[]"):
        yield value


def _constant_start(name: Term, text: str) -> str:
    """What the names of one column's members start with, as `embed(region,` for `embed(region,Region)`."""
    first = next(variables_in(name), None)
    found = re.search(rf"(?<=[(,]){re.escape(first.name)}(?=[,)])", text) if first else None
    return text[: found.start()] if found else ""


def _floats(tensor: Any) -> Array:
    return np.asarray(tensor.cpu().double().numpy())


def _by_component(leaf: Leaf) -> Array:
    own = leaf.multipliers * leaf.values if leaf.components is None else leaf.components
    return _floats(own).reshape(len(own), -1)


def _ids(frame: Frame, variables: Sequence[Variable]) -> Array:
    """Equal for the rows in which these variables are."""
    ids = np.zeros(len(frame), np.uint64)
    for variable in variables:
        ids = mixed(ids + frame.columns[variable.number].astype(np.uint64) + np.uint64(1))
    return ids.view(np.int64)
