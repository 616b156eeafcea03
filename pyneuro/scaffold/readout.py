"""The end of the model file: the output, its labels, and the parts that they are split into."""

from collections.abc import Mapping

from pyneuro.prolog_text import clause, comment, constant, directives, listed, term
from pyneuro.scaffold.design import Design
from pyneuro.scaffold.entities import entity_options
from pyneuro.scaffold.features import centre_and_scale
from pyneuro.scaffold.inputs import Taken, declare
from pyneuro.scaffold.joins import Join
from pyneuro.scaffold.names import Names
from pyneuro.scaffold.naming import NOW, Naming
from pyneuro.scaffold.remarks import about_classes
from pyneuro.scaffold.several_targets import several_labels, several_task
from pyneuro.scaffold.survey import Column
from pyneuro.scaffold.target import PARTS
from pyneuro.scaffold.timing import moment_text, time_constant

PLAIN_LABELS = (["0", "1"], ["-1", "1"], ["false", "true"], ["no", "yes"])


class Readout:
    def __init__(self, design: Design, naming: Naming, name: str, row: Mapping[str, str]) -> None:
        """`row` has the variables of the output's arguments."""
        self._design, self._target, self._naming, self._row = design, design.walk.target, naming, row
        self._key, self._head = f"{name}/{len(row)}", term(name, *row.values())
        self._classes = [constant(cell) for cell in self._target.classes]

    def output(self, hidden: str, width: int) -> list[str]:
        """`hidden` is the last layer's atom."""
        target = self._target
        task = term("classes", listed(self._classes)) if target.task == "classes" else target.task
        size = len(self._classes) if target.task == "classes" else 1
        if target.several:
            task, size = several_task(target), len(target.several)
        lines = comment(" ".join(["The readout, and its labels.", *about_classes(target)]))
        lines += self._declaration(task)
        lines += directives(f"weight(readout, [{size},{width}])", f"weight(offset, [{size}], [init(zeros)])")
        value = f"readout * {hidden} + offset"
        if target.task == "regression":
            centre, scale = centre_and_scale(target.column.numbers()[target.training])
            if not target.knows_training:  # some of these labels will be held out, so keep only their size
                scale = float(f"{scale:.1g}")
                centre = float(f"{round(centre / scale) * scale:.12g}")
            lines += comment("The two numbers are about the labels' mean and standard deviation.")
            value = f"{constant(centre)} + {constant(scale)} * ({value})"
        return lines + clause(self._head, "<=", [value, *self._conditions()])

    def _declaration(self, task: str) -> list[str]:
        options, lines = entity_options(self._design.walk, self._naming)
        return directives(term("output", self._key, task, *[listed(options)] * bool(options))) + lines

    def _conditions(self) -> list[str]:
        return []

    def _input(self, part: str, column: Column, *, is_amount: bool = False) -> tuple[str, list[str]]:
        name, table = self._naming.part(self._target.table, part), self._target.table
        columns = [*map(Taken, self._row), Taken(column.name, is_amount)]
        return name, declare(name, table, columns, options=["sparse"])

    def labels(self) -> list[str]:
        target, row = self._target, self._row.values()
        if target.several:
            return several_labels(target, self._naming, self._head, self._row)
        name, lines = self._input("label", target.column, is_amount=target.task == "regression")
        if target.task == "binary" and self._classes not in PLAIN_LABELS:
            for label, cell in enumerate(self._classes):
                lines += clause(f"{label} :: {self._head}", ":-", [term(name, *row, cell)])
            return lines
        variable = Names(row).variable("label")
        return lines + clause(f"{variable} :: {self._head}", ":-", [term(name, *row, variable)])

    def splits(self) -> list[str]:
        target, lines = self._target, directives("splits(part/2)")
        if target.splits is not None:
            return lines + self._by_column(target.splits)
        if target.cuts is None:
            return []
        first, second = map(time_constant, target.cuts)
        begins = [moment_text(cut, dates=self._design.timing.dates) for cut in target.cuts]
        join = Join(target.table, Names([NOW, *self._row.values()]), self._design.walk.clocks, self._row)
        now = join.time(wanted=NOW)
        goals = join.goals(self._naming.inputs)
        lines = comment(f"Validation starts at {begins[0]}, and the test at {begins[1]}.") + lines
        lines += self._naming.inputs.new_lines()
        for name, tests in (
            ("train", [f"{now} < {first}"]),
            ("valid", [f"{now} >= {first}", f"{now} < {second}"]),
            ("test", [f"{now} >= {second}"]),
        ):
            lines += clause(term("part", self._head, name), ":-", goals, tests)
        return lines

    def _by_column(self, splits: Column) -> list[str]:
        (name, lines), row = self._input("part", splits), self._row.values()
        if splits.kind == "integer" or all(PARTS[cell.lower()] == cell for cell in splits.values):
            part = Names(row).variable("part")
            return lines + clause(term("part", self._head, part), ":-", [term(name, *row, part)])
        for cell in splits.values:
            head = term("part", self._head, PARTS[cell.lower()])
            lines += clause(head, ":-", [term(name, *row, constant(cell))])
        return lines
