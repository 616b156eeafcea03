"""A summary of history as Prolog: a computed input, and the rule that hands it to the network."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from pyneuro.prolog_text import atom, clause, comment, constant, directives, enclosed, filled, listed, term
from pyneuro.scaffold.design import Design
from pyneuro.scaffold.encoder import bounded
from pyneuro.scaffold.inputs import Taken
from pyneuro.scaffold.joins import Join
from pyneuro.scaffold.measures import Measure
from pyneuro.scaffold.names import Names, shown, stem
from pyneuro.scaffold.naming import NOW, THEN, Naming
from pyneuro.scaffold.paths import Clocks, Place, end_of
from pyneuro.scaffold.summaries import Summary
from pyneuro.scaffold.survey import Column
from pyneuro.scaffold.timeline import Span
from pyneuro.scaffold.timing import SCATTER, Timing, duration_text, time_constant

SPAN, SINCE, COUNT, KNOWN = "Span", "Since", "Count", "Known"


def span_name(span: Span, timing: Timing) -> str:
    if span.kind == "last":
        return f"last_{span.size:.0f}"
    return "ever" if math.isinf(span.size) else atom(f"past_{duration_text(span.size, dates=timing.dates)}")


def span_facts(summaries: Sequence[Summary], timing: Timing, clocks: Clocks) -> list[str]:
    spans = sorted({span for each in summaries for span in each.spans})
    whole = max((float(np.abs(clock.moments[0]).max(initial=1)) for clock in clocks.values()), default=1)
    lengths = {span: min(span.size, 10 ** math.ceil(math.log10(whole) + 1)) for span in spans}
    lines = comment(
        f"Spans of the past: windows, with their length{' in seconds' * timing.dates}, and the last rows."
    )
    for kind, name in (("window", "window"), ("last", "latest")):
        own = (span for span in spans if span.kind == kind)
        lines += filled(
            (f"{term(name, span_name(span, timing), time_constant(lengths[span]))}." for span in own), "  "
        )
    return lines if spans else []


class HistoryRules:
    def __init__(self, summary: Summary, design: Design, naming: Naming) -> None:
        history, walk, names = summary.history, design.walk, naming.predicates
        self._summary, self._history, self._timing = summary, history, design.timing
        self._root, self._clocks, self._features = (
            walk.target.table,
            walk.clocks,
            walk.features[history.described],
        )
        self._inputs = naming.inputs
        subjects = [self._subject(link.ours) for link in history.links]
        about = "labels" if history.of_labels else history.table.name
        self.name = names.predicate(*subjects or ["all"], about, *(key.parent.name for key in history.lookup))
        self._since, self._weight = names.predicate(self.name, "since"), names.predicate("by", self.name)
        self._spread = names.predicate("from", self.name)

        self._names = Names([NOW, THEN, SPAN, SINCE, COUNT, KNOWN, "Length", "Last", "Moment", "Moments"])
        self._join = Join(history.table, self._names, walk.clocks)
        self._keys = [each for link in history.links for each in self._join.variables(link.theirs)]
        self._then = self._join.time(wanted=THEN)
        if history.lookup:
            self._join.variables(Place(history.lookup, history.lookup[-1].references))
        self._is_early = (
            f"{self._then} {'=<' if history.of_labels and design.timing.known_after else '<'} {NOW}"
        )
        self._sums: dict[str, str] = {}  # each term of the aggregate, and its result
        self._cells: dict[str, str] = {}  # each goal that works out a cell, and its variable
        self._after: list[str] = []

    def _subject(self, place: Place) -> str:
        return " ".join(stem(name) or stem(end_of(self._root, place.path).name) for name in place.columns)

    def lines(self, head: str, row: Mapping[str, str], width: int) -> list[str]:
        """`head` is the atom that the rule adds to, and `row` has its variables."""
        summary = self._summary
        outputs = [self._measure(each) for each in summary.measures]
        arguments, arity = [*self._keys, NOW, SPAN], len(self._keys) + 2
        goal = [*self._rows(), *self._cells, self._is_early, f"{self._then} >= {SINCE}"]
        aggregate = [
            enclosed("aggregate_all(r(", ["count", *self._sums], ")"),
            enclosed("(", goal, ")"),
            enclosed("r(", [COUNT, *self._sums.values()], "))"),
        ]
        valued = f"{listed(outputs)} :: {term(self.name, *arguments)}"
        rules = self._starts()
        rules += clause(valued, ":-", [term(self._since, *arguments, SINCE)], *aggregate, self._after)
        shapes = {self._weight: f"[{1 if summary.is_shared else width},{summary.size}]"}
        shapes |= {self._spread: f"[{width},1]"} if summary.is_shared else {}
        rules += directives(*(term("weight", name, shape) for name, shape in shapes.items()))
        rules += self._use(head, row)
        key = f"{self.name}/{arity}"
        own = directives(term("input", key, f"[{len(outputs)}]"), term("standardize", key))
        return [*comment(self._description()), *self._inputs.new_lines(), *own, *rules]

    def _description(self) -> str:
        history, table = self._history, self._history.table
        rows = "Earlier labels" if history.of_labels else f"Earlier rows of {shown(table.name)}"
        same = " and ".join(
            f"{shown(end_of(table, place.path).name)}." * bool(place.path) + shown(name)
            for place in (link.theirs for link in history.links)
            for name in place.columns
        )
        text = f"{rows} with the same {same}" if same else f"{rows}, of all rows"
        if history.lookup:
            text += f", by their row in {shown(history.described.name)}"
        if history.of_labels and self._timing.known_after:
            text += f", once they are {duration_text(self._timing.known_after, dates=self._timing.dates)} old"
        return f"{text}." + " Many labels share them, so they give just one number." * self._summary.is_shared

    def _rows(self) -> list[str]:
        history = self._history
        first = history.links[0].theirs.path if history.links else ()
        tests = self._join.tests(f"=< {self._then}")
        return self._join.goals(self._inputs, first, of_labels=history.of_labels) + tests

    def _moments(self, then: str) -> list[str]:
        """A goal with one solution for each different time."""
        table, places = self._history.table, [link.theirs for link in self._history.links]
        time = self._clocks[table].column
        assert time is not None
        columns = [*(name for place in places for name in place.columns), time.name]
        name = self._inputs.named(table, list(map(Taken, columns)), is_distinct=True)
        return [term(name, *self._keys, then)]

    def _starts(self) -> list[str]:
        kinds, lines = {span.kind for span in self._summary.spans}, []
        if "window" in kinds:
            head = term(self._since, *["_"] * len(self._keys), NOW, SPAN, SINCE)
            lines += clause(head, ":-", [term("window", SPAN, "Length"), f"{SINCE} is {NOW} - Length"])
        if "last" in kinds:
            rows = self._moments(self._then) if self._summary.counts_moments else self._rows()
            opening = f"limit(Last, order_by([desc({self._then})], ("
            lines += clause(
                term(self._since, *self._keys, NOW, SPAN, SINCE),
                ":-",
                [term("latest", SPAN, "Last"), f"aggregate_all(min({self._then})"],
                [*enclosed(opening, [*rows, self._is_early], ")))"), f"{SINCE})"],
            )
        return lines

    def _measure(self, measure: Measure) -> str:
        """Its variable."""
        result = self._names.quantity(measure.words)
        self._after.append(f"{result} is {self._formula(measure)}")
        return result

    def _formula(self, measure: Measure) -> str:
        column, scale = measure.column, measure.scale
        if measure.kind == "rows":
            return f"log(1 + {COUNT})"
        if measure.kind == "times":
            goal, count = [*self._moments("Moment"), f"Moment < {NOW}", f"Moment >= {SINCE}"], "Moments"
            self._after += [*enclosed("aggregate_all(count, (", goal, ")"), f"{count})"]
            return f"log(1 + {count})"
        if column is None:
            ages = f"({COUNT} * {NOW} - {self._sum(self._then, 'time')})"
            return f"log(1 + {ages} / (max({COUNT}, 1) * {constant(scale.unit)}))"
        if measure.kind in ("share", "filled"):
            mark = self._cell(
                f"( {self._test(measure, column)} -> {{0}} = 1 ; {{0}} = 0 )", f"is {measure.words}"
            )
            return f"({self._sum(mark, measure.words)} + {constant(scale.centre)}) / ({COUNT} + 1.0)"
        number = self._column(Taken(column.name, is_amount=True, default=measure.default))
        if measure.kind == "total":
            return f"asinh({self._sum(number, f'{column.name} raw')} / {constant(scale.unit)})"
        about = f"{column.name} {'log' if scale.is_logarithmic else 'scaled'}"
        scaled = self._cell(f"{{0}} is {scale.text(number)}", about)
        mean = f"{self._sum(scaled, about)} / ({COUNT} + 1.0)"
        if measure.kind == "mean":
            return mean
        squares = self._sum(f"{scaled} * {scaled}", f"{column.name} square")
        return f"log(1 + {squares} / ({COUNT} + 1.0) - ({mean}) ** 2)"

    def _test(self, measure: Measure, column: Column) -> str:
        if measure.kind == "share":
            default = None if self._history.of_labels else self._features.defaults[column]
            value = constant(column.values[measure.code]).replace("{", "{{").replace("}", "}}")
            return f"{self._column(Taken(column.name, default=default))} == {value}"
        table = self._history.described
        row = self._join.identity(self._history.lookup)
        columns = [*map(Taken, table.naming_columns), Taken(column.name, is_amount=True)]
        return term(self._inputs.named(table, columns), *row, "_")

    def _column(self, column: Taken) -> str:
        if self._history.of_labels:  # a row without a label must give no fact
            column = Taken(column.name, column.is_amount)
        return self._join.variable(self._history.lookup, column)

    def _cell(self, goal: str, about: str) -> str:
        """The variable of a goal in which `{0}` stands for it."""
        for text, variable in self._cells.items():
            if text == goal.format(variable):
                return variable
        variable = self._names.quantity(about)
        self._cells[goal.format(variable)] = variable
        return variable

    def _sum(self, expression: str, about: str) -> str:
        if (total := term("sum", expression)) not in self._sums:
            self._sums[total] = self._names.quantity(f"{about} sum")
        return self._sums[total]

    def _use(self, head: str, row: Mapping[str, str]) -> list[str]:
        history, timing = self._history, self._timing
        join = Join(self._root, Names([NOW, KNOWN, SINCE, *row.values()]), self._clocks, row)
        keys = [each for link in history.links for each in join.variables(link.ours)]
        now = join.time(wanted=NOW)
        tests, until = join.tests(f"< {now}"), now
        if history.of_labels and timing.known_after:
            tests, until = [*tests, f"{KNOWN} is {now} - {time_constant(timing.known_after)}"], KNOWN
        elif timing.stale and not history.of_labels:
            end, period = timing.stale
            lag = f"min({SINCE}, {SCATTER} * {SINCE}) mod {period}"
            tests += [f"{SINCE} is floor({now}) - {constant(end)}", f"{KNOWN} is {now} - {lag}"]
            until = KNOWN
        reads = [term(self.name, *keys, until, span_name(span, timing)) for span in self._summary.spans]
        opening, closing = bounded("concat(|)" if reads[1:] else "|").split("|")
        value = enclosed(f"{self._weight} * {opening}", reads, closing)
        if self._summary.is_shared:
            value = enclosed(f"{self._spread} * (", value, ")")
        return clause(head, "<=", [*value, term("first_bias", self.name)], join.goals(self._inputs) + tests)
