"""The end of a model that answers a question: whom it asks about and when, its labels, and its parts."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from pyneuro.data.tables.table import ROWID
from pyneuro.prolog_text import (
    atom,
    clause,
    comment,
    constant,
    directives,
    enclosed,
    listed,
    long_directive,
    term,
)
from pyneuro.scaffold.candidates import Shortlist
from pyneuro.scaffold.counted_rules import (
    ANSWER,
    COUNT,
    LATEST,
    NUMBER_TESTS,
    ROW,
    VARIABLES,
    CountedRules,
    aggregate,
    entity_place,
)
from pyneuro.scaffold.cutoffs import whole_unit
from pyneuro.scaffold.design import Design
from pyneuro.scaffold.inputs import Taken
from pyneuro.scaffold.joins import Join
from pyneuro.scaffold.names import Names
from pyneuro.scaffold.naming import NOW, THEN, Naming
from pyneuro.scaffold.question_labels import LOTS, STRIDE, Asking
from pyneuro.scaffold.readout import Readout
from pyneuro.scaffold.remarks import who_exists
from pyneuro.scaffold.timing import duration_text, moment_text, time_constant

PERIODS = (1, 4, 16)  # the lengths of the earlier windows whose answers are inputs, in horizons
TOP, NEGATIVES = 10, 32
PARTS = (
    "horizon",
    "cutoffs",
    "cutoff",
    "entity",
    "exists",
    "sampled",
    "asked",
    "after_last_row",
    "candidate",
)


class QuestionReadout(Readout):
    def __init__(
        self, asking: Asking, design: Design, naming: Naming, name: str, row: Mapping[str, str]
    ) -> None:
        super().__init__(design, naming, name, row)
        self._name = name
        self._asking, self._question, self._dates = asking, asking.question, design.timing.dates
        self._clocks, self._inputs = design.walk.clocks, naming.inputs
        self._subject = list(row.values())[:-1]  # the entity, and a ranking's item
        self._counted = CountedRules(asking.question, self._clocks, naming, self._subject)
        self._entity = self._counted.entity
        self._names = {part: naming.predicates.predicate(part) for part in PARTS}

    def _goal(self, part: str, *arguments: str) -> str:
        return term(self._names[part], *arguments)

    def earlier_answers(self, head: str, width: int) -> list[str]:
        """The rows that count, and a rule that adds to `head` what they gave in the past."""
        horizon = duration_text(self._asking.horizon, dates=self._dates)
        lines = self._counted.rows() + self._counted.answers()
        lines += comment(f"How far the question looks ahead{f': {horizon}, in seconds' * self._dates}.")
        lines += [f"{self._goal('horizon', time_constant(self._asking.horizon))}.", ""]
        return lines + self._input_of_answers(head, width)

    def _input_of_answers(self, head: str, width: int) -> list[str]:
        names, phrase = self._naming.predicates, self._question.phrase
        name, weight = names.predicate("earlier_answer"), names.predicate("by_earlier_answer")
        body = [self._goal("horizon", "Horizon"), f"Since is {NOW} - Periods * Horizon"]
        body += [self._counted.answer("Since", NOW, ANSWER)]
        is_total, value = phrase.function in (None, "count", "sum"), ANSWER
        if is_total and not phrase.is_distinct:
            start = time_constant(math.floor(self._asking.grid.start))
            body += [f"Length is max(Horizon, {NOW} - max(Since, {start}))"]
            body, value = [*body, f"Rate is {ANSWER} * Horizon / float(Length)"], "Rate"
        body += [f"LogAnswer is asinh({value} / {constant(float(f'{self._asking.usual / 4:.1g}'))})"]
        values = [value, "LogAnswer"] if self._target.task == "regression" else ["LogAnswer"]
        reads = [term(name, *self._subject, NOW, periods) for periods in PERIODS]
        reads = reads if is_total else [term("optional", each) for each in reads]
        key = f"{name}/{len(self._subject) + 2}"
        lines = comment(
            f"The answer in the last few horizons before {NOW}{', for each horizon' * (value != ANSWER)}."
        )
        lines += directives(term("input", key, f"[{len(values)}]"), term("standardize", key))
        lines += directives(term("weight", weight, f"[{width},{len(values) * len(PERIODS)}]"))
        lines += clause(f"{listed(values)} :: {term(name, *self._subject, NOW, 'Periods')}", ":-", body)
        return lines + clause(head, "<=", enclosed(f"{weight} * concat(", reads, ")"))

    def _declaration(self, task: str) -> list[str]:
        question, root = self._question, self._target.table
        names = [*map(atom, question.entity.identity), *map(atom, root.identity[len(self._entity) :])]
        names = names if len(set(names)) == len(names) else list(map(atom, root.identity))
        kinds = (Taken(name).text(root).rpartition(":")[2] for name in root.identity)
        options = [
            *enclosed("columns([", [f"{name}:{kind}" for name, kind in zip(names, kinds, strict=True)], "])"),
            term("time", names[-1]),
            term("entities", self._goal("exists", *names[: len(self._entity)], names[-1])),
            f"default_time({self._names['after_last_row']}/1)",
        ]
        if question.is_ranking:
            task = term("ranking", len(self._subject))
            own = f"candidates({self._names['candidate']}/{len(self._row)})"
            options = [own, f"top({TOP})", f"negatives({NEGATIVES})", *options]
        return long_directive(enclosed("output(", [self._key, task, *enclosed("[", options, "]")], ")"))

    def _conditions(self) -> list[str]:
        return [self._goal("entity", *self._entity)]

    def labels(self) -> list[str]:
        sections = [self._entities(), self._cutoffs(), self._sample(), self._labels(), self._default_time()]
        sections += [self._candidates(self._asking.shortlist)] if self._asking.shortlist else []
        return [line for lines in sections if lines for line in ("", *lines)]

    def _entities(self) -> list[str]:
        entity, rules = self._entity, []
        for table, columns in self._asking.listings:
            name = self._inputs.named(table, list(map(Taken, columns)), is_distinct=columns != table.identity)
            rules += clause(self._goal("entity", *entity), ":-", [term(name, *entity)])
        head, names = self._goal("exists", *entity, NOW), [*VARIABLES, *entity]
        for events in self._asking.witnesses:
            for place in map(entity_place, events.routes):
                join = Join(events.table, Names(names), self._clocks)
                for column, variable in zip(place.columns, entity, strict=True):
                    join.variable(place.path, Taken(column), variable)
                test = f"{join.time(wanted=THEN)} < {NOW}"
                tally = aggregate("count", [*join.goals(self._inputs, place.path), test], COUNT)
                rules += clause(head, ":-", [self._goal("entity", *entity)], [*tally, f"{COUNT} > 0"])
        text = f"The question is asked of {who_exists(self._asking)}."
        if self._asking.witnesses:
            text += f" To ask only of the active ones, add a test such as {THEN} >= {NOW} - "
            text += f"{time_constant(4 * self._asking.horizon)}."
        else:
            table = self._question.entity
            join = Join(table, Names(names), self._clocks, dict(zip(table.identity, entity, strict=True)))
            test = f"{join.time(wanted=THEN)} < {NOW}"
            rules += clause(head, ":-", [*join.goals(self._inputs), test])
        return [*comment(text), *self._inputs.new_lines(), *rules]

    def _cutoffs(self) -> list[str]:
        grid = self._asking.grid
        lines = comment(
            f"It is asked at cut-offs that are {duration_text(grid.step, dates=self._dates)} apart. "
            "These are each part's first and last. Keep a horizon between the parts, and between the last "
            "and the end of the data."
        )
        for part, times in grid.parts.items():
            fact = self._goal("cutoffs", part, time_constant(times[0]), time_constant(times[-1]))
            first, last = (moment_text(time, dates=self._dates) for time in times[[0, -1]])
            lines.append(f"{fact}.{f'  % {first} to {last}' * self._dates}")
        step = time_constant(grid.step)
        steps = f"(Last - First) // {step}" if grid.is_whole else f"round((Last - First) / {step})"
        body = [self._goal("cutoffs", "_", "First", "Last"), f"Steps is {steps}", "between(0, Steps, Step)"]
        return lines + clause(self._goal("cutoff", NOW), ":-", body, [f"{NOW} is First + Step * {step}"])

    def _sample(self) -> list[str]:
        arguments, lots, lines = [*self._entity, NOW], self._asking.lots, []
        body = [self._goal("cutoff", NOW), self._goal("exists", *arguments)]
        if lots < LOTS:
            for table, columns in self._asking.listings:
                rows = term(
                    self._inputs.named(table, list(map(Taken, (ROWID, *columns)))), "Other", *self._entity
                )
                draw = f"({ROW} + floor({NOW})) mod {LOTS} * {STRIDE} mod {LOTS} < {lots}"
                first = f"aggregate_all(min(Other), {rows}, {ROW})"
                lines += clause(self._goal("sampled", *arguments), ":-", [first, draw])
            text = f"For speed, {lots} in {LOTS} get a label, and others at each cut-off. {LOTS} keeps all."
            lines = [*comment(text), *self._inputs.new_lines(), *lines]
            body.append(self._goal("sampled", *arguments))
        return lines + clause(self._goal("asked", *arguments), ":-", body)

    def _labels(self) -> list[str]:
        threshold = self._question.phrase.threshold
        asked = [
            self._goal("asked", *self._entity, NOW),
            self._goal("horizon", "Horizon"),
            f"End is {NOW} + Horizon",
        ]
        text = comment(f"The labels. They alone read rows from {NOW} on.")
        if self._question.is_ranking:
            rows = [self._counted.counted(self._entity, THEN), f"{THEN} >= {NOW}", f"{THEN} < End"]
            return text + clause(f"1 :: {self._head}", ":-", asked, rows)
        body = [self._counted.answer(NOW, "End", ANSWER)]
        if threshold:
            test = f"{ANSWER} {NUMBER_TESTS[threshold[0]]} {constant(threshold[1])}"
            body.append(f"( {test} -> Label = 1 ; Label = 0 )")
        else:
            body.append(f"Label is float({ANSWER})")
        return text + clause(f"Label :: {self._head}", ":-", asked, body)

    def _default_time(self) -> list[str]:
        table = self._question.events.table
        join = Join(table, Names(VARIABLES), self._clocks)
        then, clock = join.time(wanted=THEN), self._clocks[table]
        unit = whole_unit(clock.moments[0], dates=self._dates) or 1
        body = [
            *aggregate(f"max({then})", join.goals(self._inputs), "Last"),
            f"{NOW} is floor(Last) + {unit}",
        ]
        rule = clause(self._goal("after_last_row", NOW), ":-", body)
        return [
            *comment("The time of a prediction, unless another is given."),
            *self._inputs.new_lines(),
            *rule,
        ]

    def _candidates(self, shortlist: Shortlist) -> list[str]:
        counted, item = self._counted, "Best"  # unbound, so that the limit holds for a given item too

        def best(count: int, keys: Sequence[str], goal: str) -> list[str]:
            return [
                f"limit({count}, order_by({listed([*keys, f'asc({item})'])}",
                f"{goal}))",
                f"{self._subject[-1]} = {item}",
            ]

        whole = np.abs(self._clocks[self._question.events.table].moments[0]).max(initial=1)
        ever = f"Since is {NOW} - {10 ** math.ceil(math.log10(whole) + 1)}"
        own = counted.tallied(self._entity, "Since", NOW, item, COUNT, LATEST)
        common = counted.tallied([], "Since", NOW, item, COUNT, "_")
        text = f"the {shortlist.popular} that all have had most often lately"
        text = f"the {shortlist.own} that the entity has had most often, and " * bool(shortlist.own) + text
        lines, head = (
            comment(f"The items that are ranked: {text}."),
            self._goal("candidate", *self._row.values()),
        )
        since = [self._goal("horizon", "Horizon"), f"Since is {NOW} - {shortlist.periods} * Horizon"]
        lines += clause(head, ":-", since, best(shortlist.popular, [f"desc({COUNT})"], common))
        if shortlist.own:
            lines += clause(
                head, ":-", [ever], best(shortlist.own, [f"desc({COUNT})", f"desc({LATEST})"], own)
            )
        lines += comment(
            "Each different item in a window, with its number of rows and the time of the latest."
        )
        return lines + counted.tallies([]) + counted.tallies(self._entity) * bool(shortlist.own)

    def splits(self) -> list[str]:
        head = term("part", term(self._name, *["_"] * len(self._subject), NOW), "Part")
        last = "Last" if self._asking.grid.is_whole else f"Last + {constant(self._asking.grid.step / 2)}"
        body = [self._goal("cutoffs", "Part", "First", "Last"), f"{NOW} >= First", f"{NOW} =< {last}"]
        return directives("splits(part/2)") + clause(head, ":-", body)
