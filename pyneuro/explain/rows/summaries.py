"""The rows that an `aggregate_all` or a `sum` takes, and what its results say in the table's units."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pyneuro.arrays import Array
from pyneuro.explain.results import Part, Rows
from pyneuro.explain.rows.bindings import scanned_rows
from pyneuro.explain.rows.naming import RowNames, comparison, equation, equations, number_text, plain
from pyneuro.explain.rows.origins import Flow, alternatives
from pyneuro.grounding.sets.frame import Frame
from pyneuro.grounding.sets.prover import SetProver
from pyneuro.ir.program import Column
from pyneuro.ir.steps import Either, Filter, Fold, Match, Negate, Scan, Step, Top, inlined, variables_of
from pyneuro.ir.terms import Constant, Term, Variable, variables_in

_LATEST = 3
_UNITS = (("days", 86400), ("hours", 3600), ("minutes", 60), ("seconds", 1))


def scans_in(steps: Iterable[Step], inputs: Collection[str]) -> Iterator[Scan]:
    """Those of inputs, in the order that they run."""
    for step in steps:
        if isinstance(step, Scan) and step.key in inputs:
            yield step
        elif isinstance(step, Either | Top):
            yield from (scan for inner in alternatives(step) for scan in scans_in(inner, inputs))


def counted_scan(steps: Iterable[Step], given: Collection[Variable], inputs: Collection[str]) -> Scan | None:
    """The first that may have several rows."""
    scans = scans_in(steps, inputs)
    return next((each for each in scans if set(variables_in(*each.arguments)) - set(given)), None)


class Summary:
    def __init__(
        self,
        prover: SetProver,
        names: RowNames,
        steps: Sequence[Step],
        given: Frame,
        found: Frame,
    ) -> None:
        """`given` has the one binding that the steps start from, and `found` their solutions."""
        self._prover, self._names, self._given, self._found = prover, names, given, found
        inner = [
            each for step in inlined(steps) for each in (step.steps if isinstance(step, Top) else [step])
        ]
        known = {each for each in _variables(inner) if each.number in given.columns}
        self._flow = Flow(list(inlined(inner)), known, names.inputs)
        scan = counted_scan(steps, known, names.inputs)
        assert scan is not None
        self._scan, self._stored, self.count = scan, names.inputs[scan.key], len(found)

    def rows(self, span: Sequence[str]) -> Rows:
        """`span` has the names that tell it from others of the same rows, such as `past_28d`."""
        stored, source = self._stored, self._prover.program.sources.get(self._stored.key)
        key = [
            (column, self._cell(argument))
            for column, argument in zip(stored.columns, self._scan.arguments, strict=False)
            if not self._given.free(argument)
        ]
        subject = f"earlier labels in {stored.table}" if source and source.earlier_outcomes else stored.table
        text = ", ".join([f"{subject} with {equations(key)}" if key else subject, *span])
        order, dates = np.arange(self.count), []
        if self.count and (time := self._time):
            order = np.argsort(times := self._numbers(time[0]), kind="stable")
            dates = [plain(time[1], _whole(times[order[end]])) for end in (0, -1)]
        last = scanned_rows(self._prover, self._scan, self._found.take(order[::-1][:_LATEST])).tolist()
        latest = [
            self._names.name(stored, row) for row in dict.fromkeys(last) if row >= 0 and stored.is_table
        ]
        cells = {column.name: plain(column, cell) for column, cell in key}
        return Rows(stored.table, text, key=cells, count=self.count, dates=tuple(dates), latest=tuple(latest))

    def counted(self) -> Part:
        source = self._prover.program.sources.get(self._scan.key)
        columns = zip(self._stored.columns, self._scan.arguments, strict=False)
        names = [column.name for column, argument in columns if self._given.free(argument)]
        if source and source.distinct:
            return Part(f"{self.count:,} different {', '.join(names)}", value=self.count)
        return Part(_rows(self.count), value=self.count)

    def part(self, folds: Sequence[Fold], results: Frame) -> Part | None:
        """For a number that is made of these folds. None unless they are all of one column."""
        others = [
            fold for fold in folds if fold.name != "count" and next(variables_in(fold.expression), None)
        ]
        if not others or not self.count:
            return self.counted()
        if len(others) == 1 and (tested := self._tested(others[0], results)):
            return tested
        cells = {cell for fold in others for cell in self._flow.origins(fold.expression).cells}
        if len(cells) > 1:  # the time of the prediction only shifts the others
            cells = {(scan, k) for scan, k in cells if self._given.free(scan.arguments[k])}
        if len(cells) != 1 or len({fold.name for fold in others}) > 1:
            return None
        ((scan, k),) = cells
        if self._found.free(scan.arguments[k]) or np.isnan(numbers := self._numbers(scan.arguments[k])).any():
            return None
        statistic = _statistic(others, scan.arguments[k], is_divided=len(others) < len(folds))
        return (
            self._of_column(statistic, self._names.inputs[scan.key].columns[k], numbers)
            if statistic
            else None
        )

    def _of_column(self, statistic: str, column: Column, numbers: Array) -> Part:
        value = float(_STATISTICS[statistic](numbers))
        if column.type != "date":
            return Part(f"{statistic} {column.name} = {number_text(value, 4)}", column.name, value)
        if statistic in ("total", "standard deviation of"):
            return Part(f"{statistic} {column.name} = {_duration(value)}", column.name, value)
        text = f"{statistic} {equation(column, round(value))}"
        if (until := self._until) is not None:
            text += f", {_duration(until - value)} before {plain(column, _whole(until))}"
        return Part(text, column.name, plain(column, round(value)))

    def _tested(self, fold: Fold, results: Frame) -> Part | None:
        """For the sum of X in `( Test -> X = 1 ; X = 0 )`."""
        either = self._flow.givers.get(fold.expression) if isinstance(fold.expression, Variable) else None
        if fold.name != "sum" or not isinstance(either, Either):
            return None
        match list(inlined(either.branches[0].steps)):
            case [Negate((Negate((test,)),)), Match(_, Constant(_, 1))] if found := self._test(test):
                hits = int(self._prover.unifier.constants.numbers(self._codes(fold.result, results))[0])
                return Part(f"{found[1]} in {hits:,} of {_rows(self.count)}", found[0].name, hits)
        return None

    def _test(self, test: Step) -> tuple[Column, str] | None:
        match test:
            case Filter(name, (Variable() as variable, Constant(_, cell))):
                scan = self._flow.givers.get(variable)
                if isinstance(scan, Scan) and scan.key in self._names.inputs:
                    column = self._names.inputs[scan.key].columns[scan.arguments.index(variable)]
                    return column, comparison(column, name, cell)
            case Scan(key, (*_, last)) if key in self._names.inputs:
                column = self._names.inputs[key].columns[len(test.arguments) - 1]
                is_constant = isinstance(last, Constant)
                return column, equation(
                    column, self._cell(last)
                ) if is_constant else f"{column.name} is filled"
        return None

    @cached_property
    def _comparisons(self) -> list[tuple[Variable, str, Term]]:
        """Of a scanned cell with something that is given, as in `Then < Now`."""
        return [
            (step.arguments[0], step.name, step.arguments[1])
            for step in self._flow.steps
            if isinstance(step, Filter)
            and step.name in ("<", "=<", ">", ">=")
            and isinstance(step.arguments[0], Variable)
            and isinstance(step.arguments[1], Variable)
            and not self._given.free(step.arguments[1])
        ]

    @cached_property
    def _time(self) -> tuple[Variable, Column] | None:
        """A cell that is compared so, or else a date."""
        cells = {
            argument: column
            for scan in scans_in(self._flow.steps, self._names.inputs)
            for argument, column in zip(scan.arguments, self._names.inputs[scan.key].columns, strict=False)
            if isinstance(argument, Variable)
            and self._given.free(argument)
            and not self._found.free(argument)
        }
        compared = [variable for variable, _, _ in self._comparisons if variable in cells]
        dates = [variable for variable, column in cells.items() if column.type == "date"]
        return next(((variable, cells[variable]) for variable in (*compared, *dates)), None)

    @cached_property
    def _until(self) -> float | None:
        ends = (term for variable, name, term in self._comparisons if "<" in name and self._time)
        return next((float(self._cell(term)) for term in ends), None)

    def _codes(self, term: Term, frame: Frame) -> Array:
        return self._prover.unifier.codes(term, frame)

    def _cell(self, term: Term) -> Any:
        return self._prover.unifier.constants.cells(self._codes(term, self._given))[0]

    def _numbers(self, term: Term) -> Array:
        return self._prover.unifier.constants.numbers(self._codes(term, self._found))


_STATISTICS: dict[str, Callable[[Array], Any]] = {
    "least": np.min,
    "greatest": np.max,
    "total": np.sum,
    "mean": np.mean,
    "standard deviation of": np.std,
}


def _statistic(folds: Sequence[Fold], cell: Term, *, is_divided: bool) -> str | None:
    """What folds of one column tell. `is_divided` says that their number of rows goes with them."""
    if folds[0].name != "sum":
        return {"min": "least", "max": "greatest"}[folds[0].name] if folds[0].expression == cell else None
    if not is_divided:
        return "total"
    has_squares = any(len(own := list(variables_in(fold.expression))) > len(set(own)) for fold in folds)
    return "standard deviation of" if has_squares else "mean"


def _variables(steps: Iterable[Step]) -> set[Variable]:
    return {variable for step in steps for variable in variables_of(step)}


def _whole(number: float) -> int | float:
    return int(number) if number == int(number) else float(number)


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def _duration(seconds: float) -> str:
    unit, size = next((each for each in _UNITS if abs(seconds) >= 2 * each[1]), _UNITS[-1])
    return f"{number_text(seconds / size, 3)} {unit}"
