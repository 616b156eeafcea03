"""The query behind each predicate's view and, on PostgreSQL, behind its function."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pyneuro.ir.program import Shape
from pyneuro.sql.branches import Branch, Relation, partition
from pyneuro.sql.logic import Logic, located
from pyneuro.sql.predicates import Predicates
from pyneuro.sql.scalars import apply, compute
from pyneuro.sql.tensors import each
from pyneuro.sql.terms import (
    Compound,
    Constant,
    Dynamic,
    Refusal,
    Stuck,
    Term,
    Variable,
    arguments_of,
    bundle,
    constant,
    variables_of,
)
from pyneuro.sql.weights import Weights, columns_of

_LONGEST_NAME = 63  # bytes
_PROBABILITY = (
    "CASE WHEN {0} BETWEEN 0 AND 1 THEN {0} WHEN {0} BETWEEN -1e-4 AND 1.0001e0 THEN ROUND({0}) END"
)


@dataclass(slots=True)
class View:
    key: str
    name: str  # unquoted, as is `questions`
    types: list[str]  # of the arguments
    values: list[str]  # the names of the other columns
    select: str
    questions: str | None = None  # the table of the atoms to score, where the rules cannot list them
    # On PostgreSQL: for some positions, the query for the arguments $1, $2, ... at those positions.
    given: dict[tuple[int, ...], str] = field(default_factory=dict)
    unproved: list[float] | None = None

    @property
    def arguments(self) -> list[str]:
        return [f"arg{n + 1}" for n in range(len(self.types))]


class Views:
    def __init__(self, logic: Logic, weights: Weights, prefix: str) -> None:
        self.logic, self.weights, self.prefix = logic, weights, prefix
        self.program, self.stages, self.dialect = logic.program, logic.stages, logic.stages.dialect
        self.public = [key for key, each in self.program.predicates.items() if not each.hidden]
        self.left_out: dict[str, str] = {}  # and why
        self._computed: dict[str, list[Relation]] = {}  # for any view so far

    def make(self, keys: Sequence[str], *, required: bool) -> list[View]:
        """Unless all are `required`, an inner predicate may go without."""
        views, stuck = {}, {}
        for key in keys:
            with located(self._where(key)):
                try:
                    views[key] = self._listed(key, required=required)
                except Stuck as error:
                    stuck[key] = error
        for key in sorted(stuck, key=lambda key: key not in self.program.outputs):
            with located(self._where(key)):
                if key in self.program.outputs and (types := self._label_types(key)):
                    views[key] = self._asked(key, types)
                elif key in self._computed and key not in self.program.outputs:
                    views[key] = self._view(key, self._computed[key], required=required, repeats=True)
                else:
                    raise stuck[key]
        return [view for key in keys if (view := views[key])]

    def _where(self, key: str) -> str:
        return self.program.rules[self.program.predicates[key].rules[0]].where

    def _relations(
        self, key: str, start: Branch, arguments: Sequence[Term], *, eager: bool = True
    ) -> list[Relation]:
        predicates, name = Predicates(self.logic, self.weights, eager=eager), key.rpartition("/")[0]
        relations = predicates.call(start, Compound(name, tuple(arguments)) if arguments else constant(name))
        for instance in predicates.instances.values() if eager else ():
            known = self._computed.setdefault(instance.key, [])
            known += [
                each for each in instance.relations if all(each.source is not old.source for old in known)
            ]
        return relations

    def _listed(self, key: str, *, required: bool) -> View | None:
        arguments = [Variable() for _ in range(int(key.rpartition("/")[2]))]
        view = self._view(key, self._relations(key, Branch(self.dialect), arguments), required=required)
        return view and self._with_function(view)

    def _label_types(self, key: str) -> list[str] | None:
        for clause in self.logic.clauses.computed.get(key, ()):
            _, head, body = clause.copy()
            for branch in self.logic.solve(Branch(self.dialect), body, frozenset(variables_of(head))):
                arguments = arguments_of(branch.resolve(head))
                if all(isinstance(each, Dynamic | Constant) for each in arguments):
                    return [each.type for each in arguments]  # type: ignore[union-attr]
        return None

    def _asked(self, key: str, types: list[str]) -> View | None:
        table = self._name(key, "_queries")
        cells = [self.dialect.cast(f"t.arg{n + 1}", kind) for n, kind in enumerate(types)]
        filled = " AND ".join(f"{cell} IS NOT NULL" for cell in cells)
        rows = (
            f"SELECT {self.stages.columns(cells)} FROM {self.dialect.identifier(table)} AS t WHERE {filled}"
        )
        pattern = bundle([Dynamic(kind, f"k{n}") for n, kind in enumerate(types)])
        arguments = [Variable() for _ in types]
        start = Branch(self.dialect).join(Relation(self.stages.add([rows]), pattern), bundle(arguments))
        assert start is not None
        view = self._view(key, self._relations(key, start, arguments), required=True, types=types)
        assert view is not None
        view.questions = table
        return self._with_function(view)

    def _with_function(self, view: View) -> View:
        if self.dialect.name != "postgres":
            return view
        every = tuple(range(len(view.types)))
        # Each choice is another copy of the model, so most are answered by filtering a wider one.
        for positions in [every, *([(0,)] if view.key in self.program.outputs and len(every) > 1 else [])]:
            arguments = [
                Dynamic(kind, f"${n + 1}")
                if n in positions and kind in ("text", "integer", "float", "date")
                else Variable()
                for n, kind in enumerate(view.types)
            ]
            if any(isinstance(each, Dynamic) for each in arguments):
                try:
                    relations = self._relations(view.key, Branch(self.dialect), arguments, eager=False)
                except Stuck:
                    continue
                view.given[positions] = self._select(view.key, relations, view.types)
        return view

    def _name(self, key: str, suffix: str = "") -> str:
        name, _, arity = key.rpartition("/")
        names = Counter(other.rpartition("/")[0].lower() for other in self.public)
        chosen = f"{self.prefix}_{name}{f'_{arity}' if names[name.lower()] > 1 else ''}{suffix}"
        if len(chosen.encode()) > _LONGEST_NAME:
            raise Refusal(f"the name {chosen} is longer than {_LONGEST_NAME} bytes")
        return chosen

    def _shape(self, key: str) -> Shape:
        return (self.program.outputs.get(key) or self.program.predicates[key]).shape

    def _values(self, key: str) -> list[str]:
        size = math.prod(self._shape(key))
        return ["value"] if size == 1 else [f"value{n + 1}" for n in range(size)]

    def _view(
        self,
        key: str,
        relations: list[Relation],
        *,
        required: bool,
        repeats: bool = False,
        types: list[str] | None = None,
    ) -> View | None:
        rows = [arguments_of(relation.pattern) for relation in relations]
        if any(getattr(each, "type", "other") == "other" for row in rows for each in row):
            if required or key in self.program.outputs:
                raise Refusal(
                    f"an argument of {key} is a compound term, a string or [], which no column can hold"
                )
            self.left_out[key] = "it has compound arguments"
            return None
        arity = int(key.rpartition("/")[2])
        types = types or [_common({row[n].type for row in rows}) for n in range(arity)]  # type: ignore[union-attr]
        view = View(key, self._name(key), types, self._values(key), self._select(key, relations, types))
        if repeats:
            columns = [*view.arguments, *(f"MIN({name}) AS {name}" for name in view.values)]
            view.select = (
                f"SELECT {', '.join(columns)} FROM ({view.select}) AS t GROUP BY {', '.join(view.arguments)}"
            )
        if key in self.program.outputs and (score := self.program.outputs[key].unproved) is not None:
            view.unproved = np.ravel(score).tolist()
        return view

    def _select(self, key: str, relations: list[Relation], types: list[str]) -> str:
        dialect, values = self.dialect, self._values(key)
        names = [*(f"arg{n + 1}" for n in range(len(types))), *values]
        kinds = [*map(sql_type, types), *["float"] * len(values)]

        def columns(cells: Sequence[str]) -> str:
            return ", ".join(
                f"{dialect.cast(cell, kind)} AS {name}"
                for cell, kind, name in zip(cells, kinds, names, strict=True)
            )

        selects = []
        for relation in relations:
            cells = [
                f"t.{each.sql}" if isinstance(each, Dynamic) else dialect.value(each)
                for each in arguments_of(relation.pattern)
            ]
            scores = [f"t.v{n}" for n in range(len(values))]
            selects.append(f"SELECT {columns(cells + scores)} FROM {self._scored(key, relation)} AS t")
        return "\nUNION ALL ".join(selects) or Branch(dialect).where("1 = 0").select(
            columns(["NULL"] * len(names))
        )

    def _scored(self, key: str, relation: Relation) -> object:
        task = self.program.outputs[key].task if key in self.program.outputs else "regression"
        if task == "regression":
            return relation.source
        predicates = Predicates(self.logic, self.weights, eager=True)
        branch, keys = predicates.reading(
            [relation.source], len(partition([(None, relation.pattern)])[0].rows[0][1])
        )
        value = columns_of("t0", self._shape(key))
        if task == "probability":
            score = each(lambda number: apply(_PROBABILITY, number), value)
        else:
            score = predicates.tensors.call("sigmoid" if task == "binary" else "softmax", [value])
        return compute(self.stages, branch, keys, score.ravel().tolist(), group=False)


def _common(types: set[str]) -> str:
    """The type of a column of all these. No call can be told that it has one of the mixed ones."""
    if len(types) <= 1:
        return next(iter(types), "text")
    return "date" if types == {"date", "integer"} else "mixed" if "text" in types else "number"


def sql_type(kind: str) -> str:
    return {"mixed": "text", "date": "float", "number": "float"}.get(kind, kind)
