"""The rows that a question counts, and its answer in any window of time, as Prolog."""

from collections.abc import Mapping, Sequence

from pyneuro.data.tables.table import ROWID
from pyneuro.prolog_text import clause, comment, constant, enclosed, term
from pyneuro.scaffold.inputs import Taken
from pyneuro.scaffold.joins import Join
from pyneuro.scaffold.names import Names, shown
from pyneuro.scaffold.naming import NOW, THEN, Naming
from pyneuro.scaffold.paths import Clocks, Path, Place
from pyneuro.scaffold.question import Question, Test

ROW, FROM, TO, ANSWER, COUNT, LATEST = "Row", "From", "To", "Answer", "Count", "Latest"
VARIABLES = (
    *(NOW, THEN, ROW, FROM, TO, ANSWER, COUNT, LATEST),
    *("Value", "Other", "When", "Last", "Sum", "Label", "Part", "Since", "End", "Horizon", "Periods"),
    *("First", "Step", "Steps", "LogAnswer", "Rate", "Best", "Length"),
)
NUMBER_TESTS = {"=": "=:=", "!=": "=\\=", "<=": "=<", "<": "<", ">": ">", ">=": ">="}


def entity_place(route: Path) -> Place:
    """Where the cells are that name the entity at the route's end."""
    identity = route[-1].parent.identity
    return Place.before_end(route) if route[-1].references == identity else Place(route, identity)


def aggregate(template: str, goals: Sequence[str], result: str) -> list[str]:
    return [f"aggregate_all({template}", *enclosed("(", goals, ")"), f"{result})"]


class CountedRules:
    def __init__(self, question: Question, clocks: Clocks, naming: Naming, row: Sequence[str]) -> None:
        """`row` has the variables of the entity, and then that of a ranking's item."""
        self._question, self._clocks, self._inputs, self._row = question, clocks, naming.inputs, row
        self._table, self.entity = question.events.table, list(row[: len(question.entity.identity)])
        self._counted, self._answer = map(naming.predicates.predicate, ("counted", "answer"))
        self._tallied = naming.predicates.predicate("tallied")
        self._value = row[-1] if question.is_ranking else "Value"
        self._has_value = question.cell is not None
        self._has_groups = question.is_ranking or question.phrase.is_distinct

    def counted(self, entity: Sequence[str], then: str, row: str = "_", value: str | None = None) -> str:
        cells = [*[value or self._value] * self._has_value, *[row] * self._has_groups]
        return term(self._counted, *entity, then, *cells)

    def answer(self, start: str, end: str, result: str) -> str:
        return term(self._answer, *self._row, start, end, result)

    def rows(self) -> list[str]:
        routes, entity = self._question.events.routes, shown(self._question.entity.name)
        ways = " or ".join(
            ", then ".join(" and ".join(map(shown, k.columns)) for k in each) for each in routes
        )
        text = f"The rows of {shown(self._table.name)} that count. They lead to {entity} by {ways}."
        rules = [line for place, route in enumerate(routes) for line in self._clause(route, routes[:place])]
        return [*comment(text), *self._inputs.new_lines(), *rules]

    def _clause(self, route: Path, earlier: Sequence[Path]) -> list[str]:
        table, cell, names = self._table, self._question.cell, Names([*VARIABLES, *self._row])
        join, place = Join(table, names, self._clocks), entity_place(route)
        entity = [
            join.variable(place.path, Taken(c), v) for c, v in zip(place.columns, self.entity, strict=True)
        ]
        then, value, row = join.time(wanted=THEN), None, "_"
        if cell is not None:
            is_amount = self._question.phrase.function not in (None, "count")
            value = join.variable((), Taken(cell.column.name, is_amount), self._value)
        if self._has_groups:
            is_numbered = len(table.identity) == 1 and table.columns[table.identity[0]].kind == "integer"
            row = join.variable((), Taken(table.identity[0] if is_numbered else ROWID), ROW)

        def lacks(path: Path, columns: Mapping[str, str]) -> list[str]:
            """A test that the row leads to no such cells."""
            own = Join(
                table, names, self._clocks, dict(zip(table.naming_columns, join.identity(()), strict=True))
            )
            cells = {own.variable(path, Taken(name)): wanted for name, wanted in columns.items()}
            tests = [f"{found} == {wanted}" for found, wanted in cells.items() if wanted != "_"]
            return enclosed("\\+ (", own.goals(self._inputs) + tests, ")")

        tests = []
        for test in self._question.tests:
            if test.values:
                tests += _compared(join.variable(test.cell.path, Taken(test.cell.column.name)), test)
            else:
                first, *rest = lacks(test.cell.path, {test.cell.column.name: "_"})
                tests += [first if test.comparison == "=" else f"\\+ {first}", *rest]
        for other in map(entity_place, earlier):  # a row counts once
            tests += lacks(other.path, dict(zip(other.columns, entity, strict=True)))
        head = self.counted(entity, then, row, value)
        return clause(head, ":-", join.goals(self._inputs, place.path), tests)

    def answers(self) -> list[str]:
        """For a ranking, the answer is how many rows have the item."""
        function, window = self._question.phrase.function, [f"{THEN} >= {FROM}", f"{THEN} < {TO}"]
        head, lines = self.answer(FROM, TO, ANSWER), []
        goal = [self.counted(self.entity, THEN, value="_" if function == "count" else None), *window]
        if self._question.phrase.is_distinct:
            lines = comment("Each different value in a window.") + self.tallies(self.entity)
            body = aggregate("count", [self.tallied(self.entity, FROM, TO, "_", "_", "_")], ANSWER)
        elif function == "mean":
            body = aggregate("r(count, sum(Value))", goal, f"r({COUNT}, Sum)")
            body += [f"{COUNT} > 0", f"{ANSWER} is Sum / float({COUNT})"]
        else:
            body = aggregate("count" if function in (None, "count") else f"{function}(Value)", goal, ANSWER)
        none = " Without a row there is none." * (function in ("mean", "min", "max"))
        text = f"Their {function or 'number, for an item,'} from {FROM} to just before {TO}.{none}"
        return lines + comment(text) + clause(head, ":-", body)

    def tallied(
        self, entity: Sequence[str], start: str, end: str, value: str, count: str, latest: str
    ) -> str:
        return term(self._tallied, *entity, start, end, value, count, latest)

    def tallies(self, entity: Sequence[str]) -> list[str]:
        """A rule with one solution for each value: of an entity's rows, or with an empty `entity` of all."""
        owner = entity or ["_"] * len(self.entity)

        def rows(then: str, row: str) -> list[str]:
            return [self.counted(owner, then, row), f"{then} >= {FROM}", f"{then} < {TO}"]

        tally = aggregate(
            "r(count, max(When), max(Other))", rows("When", "Other"), f"r({COUNT}, {LATEST}, Last)"
        )
        head = self.tallied(entity, FROM, TO, self._value, COUNT, LATEST)
        return clause(head, ":-", rows(THEN, ROW), tally, [f"{ROW} =:= Last"])


def _compared(variable: str, test: Test) -> list[str]:
    sign = NUMBER_TESTS[test.comparison]
    if isinstance(test.values[0], str | bool):
        sign = "==" if test.comparison == "=" else "\\=="
    goals = [f"{variable} {sign} {constant(value)}" for value in dict.fromkeys(test.values)]
    return [f"( {' ; '.join(goals)} )"] if test.comparison == "=" and goals[1:] else goals
