"""Tables as a task: a predicate for each column and each key. Keys and leaks are found as by `init`."""

import re
from collections.abc import Sequence

from pyneuro.data import Data
from pyneuro.data.bias import CONSTANT, IN, OUT, Bias, Clause, Mode
from pyneuro.discovery.clauses.task import Task, known_clauses
from pyneuro.discovery.programs import Key, variable_text
from pyneuro.errors import DataError
from pyneuro.prolog_text import clause, constant, term
from pyneuro.scaffold import checked_walk, survey
from pyneuro.scaffold.clocks import DAY
from pyneuro.scaffold.inputs import Taken, declare
from pyneuro.scaffold.names import Names
from pyneuro.scaffold.paths import may_be_later
from pyneuro.scaffold.problem import Hints, Problem, problem_of_column
from pyneuro.scaffold.survey import Column, Table

_LAYERS = 3


def hints_of(time: str, key: str, ignore: str, trusted: str, timeless: str) -> Hints:
    """Each has some names, with spaces between."""
    keys = dict(each.partition("=")[::2] for each in key.split())
    return Hints(time.split(), keys, ignore.split(), trusted.split(), timeless.split())


def task_of_tables(data: Data, target: str | None, positive: object, hints: Hints, known: str | None) -> Task:
    if target is None:
        raise DataError("say which column of the tables to learn: --target TABLE.COLUMN")
    try:
        problem = problem_of_column(data, hints, [target], None, None, None, None)
        walk = checked_walk(problem, _LAYERS)
    except DataError as error:  # in the words of init's options
        text = re.sub(r"--(ignore|time|timeless|key|known) (?=\S)", r"--set \1=", str(error))
        raise DataError(text.replace("--set known=", "--set trusted=")) from None
    writer = _Writer(problem)
    labels = writer.labels(_positive(problem, positive))
    for table, features in walk.features.items():
        for column in (*features.numbers, *features.categories) if table.is_stored else ():
            if column.kind != "date":  # all later rows would lie on one side of a threshold
                writer.add_column(table, column, is_amount=column in features.numbers)
        for key in table.keys:
            if table.is_stored and key.references == key.parent.naming_columns:
                writer.add_key(key)
    writer.bias.clauses += known_clauses(known)
    return Task(
        data,
        writer.target,
        writer.inputs,
        labels,
        writer.bias,
        times=writer.times,
        rows=writer.rows,
        remarks=writer.remarks,
    )


def _positive(problem: Problem, asked: object) -> object:
    target = problem.target
    texts = dict(zip(target.column.texts(), target.column.values, strict=True))
    if asked is not None and str(asked) in texts:
        return texts[str(asked)]
    if asked is None and target.task == "binary":
        return target.classes[1]
    if target.task == "regression":
        raise DataError(
            f"clauses learns what is true or false, and {target.title} holds numbers: see pyneuro init"
        )
    raise DataError(
        f"say which value of {target.title} counts as true, with --set positive=VALUE:"
        f" one of {', '.join(texts)}"
    )


def _types(table: Table) -> list[str]:
    return [f"{table.name}.{name}" for name in table.naming_columns]


class _Writer:
    def __init__(self, problem: Problem) -> None:
        self._problem, self._names, self._root = problem, Names(), problem.target.table
        self.inputs: dict[Key, list[str]] = {}
        self.bias, self.remarks = Bias(), list[str]()
        self.target = Key(self._names.predicate(problem.target.column.name), len(self._root.naming_columns))
        self.bias.heads.append(Mode(self.target.name, (IN,) * self.target.arity, tuple(_types(self._root))))
        self.rows = self._input(self._root, [])
        clock = problem.clocks.get(self._root)
        if clock:  # the time of a second example could be a later one
            self.bias.single_types = set(_types(self._root))
        self.times = self._input(self._root, [clock.column.name]) if clock and clock.column else None

    def _input(self, table: Table, columns: Sequence[str], *, is_amount: bool = False) -> Key:
        taken = [*map(Taken, table.naming_columns), *(Taken(name, is_amount) for name in columns)]
        key = Key(self._names.predicate(table.name, *columns), len(taken))
        self.inputs[key] = declare(key.name, table, taken, options=["sparse"])
        return key

    def labels(self, positive: object) -> list[str]:
        key = self._input(self._root, [self._problem.target.column.name])
        row = term(key.name, *map(variable_text, range(self.target.arity)), "Value")
        test = f"( Value == {constant(positive)} -> Label = 1 ; Label = 0 )"
        return [*self.inputs.pop(key), f"Label :: {self.target.call} :- {row}, {test}."]

    def add_column(self, table: Table, column: Column, *, is_amount: bool) -> None:
        key = self._input(table, [column.name], is_amount=is_amount)
        roles = (*[IN] * (key.arity - 1), OUT if is_amount else CONSTANT)
        self.bias.bodies.append(Mode(key.name, roles, (*_types(table), column.title)))

    def add_key(self, key: survey.Key) -> None:
        """A row with a time is reached only if it is before the example's."""
        clocks, child, parent = self._problem.clocks, key.child, key.parent
        link, own, theirs = self._input(child, key.columns), _types(child), _types(parent)
        ways = [(IN, OUT)] * (not may_be_later(key, clocks)) + [(OUT, IN)] * (child not in clocks)
        for of_child, of_parent in ways:
            roles = (*[of_child] * len(own), *[of_parent] * len(theirs))
            self.bias.bodies.append(Mode(link.name, roles, (*own, *theirs)))
        if child not in clocks:
            return
        if self.times is None or (column := clocks[child].column) is None:
            cause = "it or the target has no time of its own"
            self.remarks.append(f"{child.name} is not reached from {parent.name}, as {cause}.")
        else:
            self._add_earlier(link, self.times, self._input(child, [column.name]), key)

    def _add_earlier(self, link: Key, times: Key, dated: Key, key: survey.Key) -> None:
        root, theirs, own = (
            [f"{name}{k + 1}" for k in range(len(table.naming_columns))]
            for name, table in (("Example", self._root), ("Parent", key.parent), ("Row", key.child))
        )
        is_root, name = key.parent is self._root, self._names.predicate("earlier", key.child.name)
        given, unit = root if is_root else root + theirs, DAY if self._problem.timing.dates else 1
        goals = [
            term(times.name, *root, "Now"),
            term(link.name, *own, *(root if is_root else theirs)),
            term(dated.name, *own, "Then"),
            "Then < Now",
            f"Age is (Now - Then) / {float(unit)}",
        ]
        text = "\n".join(clause(term(name, *given, *own, "Age"), ":-", goals))
        tables = [self._root, *[key.parent] * (not is_root), key.child]
        types = (*(each for table in tables for each in _types(table)), f"age of {name}")
        called = [times.name, link.name, dated.name]
        self.bias.clauses.append(Clause(f"{name}/{len(types)}", text, called, "<tables>:0"))
        self.bias.bodies.append(Mode(name, (*[IN] * len(given), *[OUT] * (len(own) + 1)), types))
