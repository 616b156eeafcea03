"""The query behind each predicate's view and, on PostgreSQL, behind its function."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pyneuro.ir.program import Shape
from pyneuro.ir.terms import Term, Variable
from pyneuro.sql.branches import Branch
from pyneuro.sql.logic import Logic
from pyneuro.sql.nodes import (
    Node,
    column,
    function,
    grouped,
    is_filled,
    named,
    select,
    subquery,
    union,
    verbatim,
)
from pyneuro.sql.predicates import Predicates
from pyneuro.sql.refusals import NeedsArguments, Refusal, located
from pyneuro.sql.relations import Relation, column_leaves, keys_in
from pyneuro.sql.scalars import apply, compute
from pyneuro.sql.stages import key_columns
from pyneuro.sql.tensors import Tensors, each
from pyneuro.sql.terms import ANY, Cell, Dynamic, arguments_of, bundle, leaves
from pyneuro.sql.weights import ExportedWeights, columns_of

MANY = "_many"  # ends the name of the function that takes arrays
_LONGEST_NAME = 63  # bytes
_MIXED = ("mixed", "number")  # the types of a column whose cells differ in type
_PROBABILITY = (
    "CASE WHEN {0} BETWEEN 0 AND 1 THEN {0} WHEN {0} BETWEEN -1e-4 AND 1.0001e0 THEN ROUND({0}) END"
)


@dataclass(slots=True)
class View:
    key: str
    name: str  # unquoted, as is `questions`
    types: list[str]  # of the arguments
    values: list[str]  # the names of the other columns
    select: Node
    questions: str | None = None  # the table of the atoms to score, where the rules cannot list them
    # On PostgreSQL: for some positions, the query for the arguments $1, $2, ... at those positions.
    given: dict[tuple[int, ...], Node] = field(default_factory=dict)
    many: Node | None = None  # and for an output, the query for the atoms in the arrays $1, $2, ...
    unproved: list[float] | None = None

    @property
    def function(self) -> str:
        return self.key.rpartition("/")[0]

    @property
    def queries(self) -> list[Node]:
        return [self.select, *self.given.values(), *filter(None, [self.many])]

    @property
    def arguments(self) -> list[str]:
        return [f"arg{n + 1}" for n in range(len(self.types))]


class Views:
    def __init__(self, logic: Logic, weights: ExportedWeights, prefix: str) -> None:
        self.logic, self.weights, self.prefix = logic, weights, prefix
        self.program, self.stages, self.dialect = logic.program, logic.stages, logic.stages.dialect
        self.public = [key for key, each in self.program.predicates.items() if not each.hidden]
        self.left_out: dict[str, str] = {}  # why a predicate has no view
        self._computed: dict[str, dict[Node, Relation]] = {}  # for any view so far, by their stage

    def make(self, keys: Sequence[str], *, required: bool) -> list[View]:
        """Unless all are `required`, an inner predicate with compound arguments gets no view."""
        views, stuck = {}, {}
        for key in keys:
            with located(self._where(key)):
                try:
                    views[key] = self._listed(key, required=required)
                except NeedsArguments as error:
                    stuck[key] = error
        for key in sorted(stuck, key=lambda key: key not in self.program.outputs):
            with located(self._where(key)):
                if key in self.program.outputs and (types := self._label_types(key)):
                    views[key] = self._asked(key, types)
                elif key in self._computed and key not in self.program.outputs:
                    views[key] = self._view(key, list(self._computed[key].values()), required=required)
                    _drop_repeats(views[key])
                else:
                    raise stuck[key]
        return [view for key in keys if (view := views[key])]

    def _where(self, key: str) -> str:
        return self.program.rules[self.program.predicates[key].rules[0]].where

    def _relations(
        self, key: str, start: Branch, arguments: Sequence[Term], *, eager: bool = True
    ) -> list[Relation]:
        predicates = Predicates(self.logic, self.weights, eager=eager)
        relations = predicates.ask(start, key, arguments)
        for instance in predicates.instances.values() if eager else ():
            known = self._computed.setdefault(instance.key, {})
            known.update({each.source: each for each in instance.relations if each.source not in known})
        return relations

    def _listed(self, key: str, *, required: bool) -> View | None:
        relations = self._relations(key, Branch(self.dialect), [ANY] * _arity(key))
        view = self._view(key, relations, required=required)
        return view and self._with_function(view)

    def _label_types(self, key: str) -> list[str] | None:
        declared: list[str] = [each.type for each in self.program.outputs[key].rows.columns]
        if declared and not {"any", "boolean"} & set(declared):
            return declared
        free = [Variable(n) for n in range(_arity(key))]
        labels = self.logic.by_clauses(Branch(self.dialect), key, free)
        found = (_types_of(label.resolve(bundle(free))) for label in labels)
        return next((types for types in found if "other" not in types), None)

    def _asked(self, key: str, types: list[str]) -> View | None:
        table = self._name(key, "_queries")
        source = named(verbatim(self.dialect.identifier(table)), "t")
        relations = self._for_rows(key, source, types, eager=True)
        view = self._view(key, relations, required=True, types=types)
        assert view is not None
        view.questions = table
        return self._with_function(view)

    def _for_rows(self, key: str, source: Node, types: list[str], *, eager: bool) -> list[Relation]:
        """The atoms whose arguments are in the columns `t.arg1`, `t.arg2`, ... of `source`."""
        cells = [self.dialect.typed(column(f"arg{n + 1}", "t"), kind) for n, kind in enumerate(types)]
        rows = select(self.stages.columns(cells), source, where=list(map(is_filled, cells)))
        asked = Relation(self.stages.add([rows]).table, bundle(column_leaves(types)))
        return self._relations(
            key, Branch.over(self.dialect, asked), arguments_of(asked.row("t0")), eager=eager
        )

    def _with_function(self, view: View) -> View:
        if self.dialect.name != "postgres":
            return view
        every = tuple(range(len(view.types)))
        # Each choice of given arguments is another copy of the model, so there are at most two.
        has_first_alone = view.key in self.program.outputs and len(every) > 1
        for positions in [every, (0,)] if has_first_alone else [every]:
            arguments = [
                Dynamic(kind, verbatim(f"${n + 1}")) if n in positions and kind not in _MIXED else ANY
                for n, kind in enumerate(view.types)
            ]
            if any(isinstance(each, Dynamic) for each in arguments):
                try:
                    relations = self._relations(view.key, Branch(self.dialect), arguments, eager=False)
                except NeedsArguments:
                    continue
                view.given[positions] = self._select(view.key, relations, view.types)
        is_free = all(other.rpartition("/")[0] != view.function + MANY for other in self.public)
        if (
            view.key in self.program.outputs
            and every in view.given
            and is_free
            and set(view.types).isdisjoint(_MIXED)
        ):
            arrays = verbatim(
                f"UNNEST({', '.join(f'${n + 1}' for n in every)}) AS t({', '.join(view.arguments)})"
            )
            view.many = self._select(
                view.key, self._for_rows(view.key, arrays, view.types, eager=False), view.types
            )
        return view

    def _name(self, key: str, suffix: str = "") -> str:
        name, _, arity = key.rpartition("/")
        names = Counter(other.rpartition("/")[0].lower() for other in self.public)
        distinct = f"{name}_{arity}" if names[name.lower()] > 1 else name
        chosen = f"{self.prefix}_{distinct}{suffix}"
        if len(chosen.encode()) > _LONGEST_NAME:
            raise Refusal(f"the name {chosen} is longer than {_LONGEST_NAME} bytes")
        return chosen

    def _shape(self, key: str) -> Shape:
        return (self.program.outputs.get(key) or self.program.predicates[key]).shape

    def _values(self, key: str) -> list[str]:
        size = math.prod(self._shape(key))
        return ["value"] if size == 1 else [f"value{n + 1}" for n in range(size)]

    def _view(
        self, key: str, relations: list[Relation], *, required: bool, types: Sequence[str] = ()
    ) -> View | None:
        rows = [_types_of(relation.pattern) for relation in relations]
        if any("other" in row for row in rows):
            if required or key in self.program.outputs:
                raise Refusal(
                    f"an argument of {key} is a compound term, a string or [], which no column can hold"
                )
            self.left_out[key] = "it has compound arguments"
            return None
        types = list(types) or [_common({row[n] for row in rows}) for n in range(_arity(key))]
        view = View(key, self._name(key), types, self._values(key), self._select(key, relations, types))
        if key in self.program.outputs and (score := self.program.outputs[key].unproved) is not None:
            view.unproved = np.ravel(score).tolist()
        return view

    def _select(self, key: str, relations: list[Relation], types: list[str]) -> Node:
        dialect, values = self.dialect, self._values(key)
        kinds = {f"arg{n + 1}": kind for n, kind in enumerate(types)} | dict.fromkeys(values, "float")

        def columns(cells: Sequence[Node]) -> list[Node]:
            pairs = zip(cells, kinds, strict=True)
            return [named(dialect.typed(cell, kinds[name]), name) for cell, name in pairs]

        if not relations:
            return Branch(dialect).where(verbatim("1 = 0")).select(columns([verbatim("NULL")] * len(kinds)))
        scores, selects = [column(f"v{n}", "t") for n in range(len(values))], []
        for relation in relations:
            cells = [*map(dialect.value, leaves(relation.row("t"))), *scores]
            selects.append(select(columns(cells), named(self._scored(key, relation), "t")))
        return union(selects, distinct=False)

    def _scored(self, key: str, relation: Relation) -> Node:
        """The stage with an output's scores, or else the relation's own."""
        task = self.program.outputs[key].task if key in self.program.outputs else "regression"
        if task == "regression":
            return relation.source
        value = columns_of("t0", self._shape(key))
        if task == "probability":
            score = each(lambda number: apply(_PROBABILITY, number), value)
        else:
            score = Tensors(self.dialect).call("sigmoid" if task == "binary" else "softmax", [value])
        rows, keys = self.stages.reading(relation.source), key_columns(len(keys_in(relation.pattern)))
        return compute(self.stages, rows, keys, score.ravel().tolist(), group=False).table


def _drop_repeats(view: View | None) -> None:
    """For a view of relations that were computed for different callers, and so may share atoms."""
    if view:
        keys = [column(name) for name in view.arguments]
        values = [named(function("MIN", column(name)), name) for name in view.values]
        view.select = grouped(select([*keys, *values], named(subquery(view.select), "t")), keys)


def _arity(key: str) -> int:
    return int(key.rpartition("/")[2])


def _types_of(arguments: Term) -> list[str]:
    """The type of each in a bundle; `other` where no column can hold it."""
    return [each.type if isinstance(each, Cell) else "other" for each in arguments_of(arguments)]


def _common(types: set[str]) -> str:
    """The type of a column that holds all these."""
    if len(types) <= 1:
        return next(iter(types), "text")
    return "date" if types == {"date", "integer"} else "mixed" if "text" in types else "number"
