"""The query behind each predicate's view and, on PostgreSQL, behind its function."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from pyneuro.ir.program import Ranking, Shape
from pyneuro.ir.terms import Term, Variable
from pyneuro.sql.atoms import Atoms
from pyneuro.sql.branches import Branch
from pyneuro.sql.logic import Logic
from pyneuro.sql.nodes import (
    Node,
    column,
    function,
    grouped,
    named,
    select,
    subquery,
    union,
    verbatim,
)
from pyneuro.sql.refusals import NeedsArguments, Refusal, located
from pyneuro.sql.relations import Relation, keys_in
from pyneuro.sql.scalars import apply, compute
from pyneuro.sql.stages import key_columns
from pyneuro.sql.tensors import Tensors, each
from pyneuro.sql.terms import ANY, NUMBERS, Cell, Dynamic, arguments_of, arity_of, bundle, leaves
from pyneuro.sql.view import MANY, View
from pyneuro.sql.weights import ExportedWeights, columns_of

_PREDICTIONS = "_predictions"
_LONGEST_NAME = 63  # bytes
_MIXED = ("mixed", "number")  # the types of a column whose cells differ in type
_PROBABILITY = (
    "CASE WHEN {0} BETWEEN 0 AND 1 THEN {0} WHEN {0} BETWEEN -1e-4 AND 1.0001e0 THEN ROUND({0}) END"
)


class Views:
    def __init__(self, logic: Logic, weights: ExportedWeights, prefix: str) -> None:
        self.logic, self.weights, self.prefix = logic, weights, prefix
        self.program, self.stages, self.dialect = logic.program, logic.stages, logic.stages.dialect
        self.public = [key for key, each in self.program.predicates.items() if not each.hidden]
        self.left_out: dict[str, str] = {}  # why a predicate has no view
        self._computed: dict[str, dict[Node, Relation]] = {}  # for any view so far, by their stage
        self._shown: dict[str, list[Relation]] = {}  # by each predicate's own view

    def make(self, keys: Sequence[str], *, required: bool, queries: bool) -> list[View]:
        """Unless all are `required`, an inner predicate with compound arguments gets no view.

        With `queries`, an output gets a table of them even if the rules can list its atoms.
        """
        views, stuck = {}, {}
        for key in keys:
            with located(self._where(key)):
                try:
                    views[key] = self._listed(key, required=required)
                except NeedsArguments as error:
                    stuck[key] = error
                    continue
                if queries and key in self.program.outputs and (view := views[key]) and view.asked:
                    if not set(view.types).isdisjoint(_MIXED):
                        raise Refusal(
                            f"an argument of {key} has several types, and a column of queries has one"
                        )
                    views[key] = self._asked(key, view.types, eager=False)
        for key in sorted(stuck, key=lambda key: key not in self.program.outputs):
            with located(self._where(key)):
                if key in self.program.outputs and (types := self._label_types(key)):
                    views[key] = self._asked(key, types, eager=True)
                elif key in self._computed and key not in self.program.outputs:
                    views[key] = self._view(key, list(self._computed[key].values()), required=required)
                    _drop_repeats(views[key])
                else:
                    raise stuck[key]
        found = [view for key in keys if (view := views[key])]
        for view in [view for view in found if self._has_columns(view.key)]:
            try:
                found.append(self._predictions(view))
            except Refusal as refusal:  # the output's own view is still of use
                self.left_out[view.function + _PREDICTIONS] = refusal.cause
        return found

    def _where(self, key: str) -> str:
        return self.program.rules[self.program.predicates[key].rules[0]].where

    def _atoms(self, key: str, *, eager: bool) -> Atoms:
        return Atoms(self.logic, self.weights, key, eager=eager)

    def _remember(self, atoms: Atoms, relations: list[Relation]) -> None:
        self._shown[atoms.key] = relations
        for instance in atoms.predicates.instances.values():
            known = self._computed.setdefault(instance.key, {})
            known.update({each.source: each for each in instance.relations if each.source not in known})

    def _listed(self, key: str, *, required: bool) -> View | None:
        atoms = self._atoms(key, eager=True)
        relations = atoms.matching([ANY] * arity_of(key))
        self._remember(atoms, relations)
        view = self._view(key, relations, required=required)
        return view and self._with_functions(view)

    def _label_types(self, key: str) -> list[str] | None:
        declared: list[str] = [each.type for each in self.program.outputs[key].rows.columns]
        if declared and not {"any", "boolean"} & set(declared):
            return declared
        free = [Variable(n) for n in range(arity_of(key))]
        labels = self.logic.by_clauses(Branch(self.dialect), key, free)
        found = (_types_of(label.resolve(bundle(free))) for label in labels)
        return next((types for types in found if "other" not in types), None)

    def _asked(self, key: str, types: list[str], *, eager: bool) -> View | None:
        atoms, table = self._atoms(key, eager=eager), self._name(key, "_queries")
        source = named(verbatim(self.dialect.identifier(table)), "t")
        relations = atoms.in_table(source, self._asking(key, types))
        self._remember(atoms, relations)
        view = self._view(key, relations, required=True, types=types)
        assert view is not None
        view.questions = table
        return self._with_functions(view)

    def _asking(self, key: str, types: Sequence[str]) -> dict[int, str]:
        ranking = self._ranking(key)
        return {n: kind for n, kind in enumerate(types) if not ranking or n != ranking.argument}

    def _ranking(self, key: str) -> Ranking | None:
        return self.program.outputs[key].ranking if key in self.program.outputs else None

    def _with_functions(self, view: View) -> View:
        if self.dialect.name != "postgres":
            return view
        every, is_output = tuple(view.asked), view.key in self.program.outputs
        # Each choice of given arguments is another copy of the model, so there are at most two.
        has_first_alone = is_output and len(every) > 1 and not view.is_ranking
        for positions in [every, (0,)] if has_first_alone else [every]:
            arguments = [
                Dynamic(kind, verbatim(f"${n + 1}")) if n in positions and kind not in _MIXED else ANY
                for n, kind in enumerate(view.types)
            ]
            if any(isinstance(each, Dynamic) for each in arguments):
                with suppress(NeedsArguments):
                    relations = self._atoms(view.key, eager=False).matching(arguments)
                    view.given[positions] = self._select(view.key, relations, view.types)
        is_free = all(other.rpartition("/")[0] != view.function + MANY for other in self.public)
        if is_output and every in view.given and is_free and set(view.types).isdisjoint(_MIXED):
            arrays = ", ".join(f"${n + 1}" for n in range(len(every)))
            source = verbatim(f"UNNEST({arrays}) AS t({', '.join(view.asked_columns)})")
            relations = self._atoms(view.key, eager=False).in_table(source, view.asked)
            view.many = self._select(view.key, relations, view.types)
        return view

    def _has_columns(self, key: str) -> bool:
        return key in self.program.outputs and bool(self.program.outputs[key].rows.columns)

    def _predictions(self, view: View) -> View:
        """An output's scores under the names that it declares, with dates as dates."""
        key, dialect, output = view.key, self.dialect, self.program.outputs[view.key]
        is_timed = output.rows.default_time is not None
        relations = self._atoms(key, eager=True).at_default_time() if is_timed else self._shown[key]
        titles = [*(each.name for each in output.rows.columns), *output.score_titles]
        titles += ["rank"] * view.is_ranking
        if len({title.lower() for title in titles}) < len(titles):
            raise Refusal(f"two of the columns {', '.join(titles)} have the same name")
        dates = {
            n
            for n, each in enumerate(output.rows.columns)
            if each.type == "date" and view.types[n] in NUMBERS
        }
        cells, columns = [], {}
        for n, (title, (name, kind)) in enumerate(zip(titles, view.columns.items(), strict=True)):
            cell = column(dialect.identifier(name), "t")
            cells.append(named(dialect.timestamp(cell) if n in dates else cell, dialect.identifier(title)))
            columns[title] = "TIMESTAMP" if n in dates else kind
        query = select(cells, named(subquery(self._select(key, relations, view.types)), "t"))
        name, own_key = self._name(key, _PREDICTIONS), f"{view.function}{_PREDICTIONS}/{len(view.types)}"
        return View(own_key, name, view.types, columns, query, view.asked, has_function=False)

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

    def _columns(self, key: str, types: Sequence[str]) -> dict[str, str]:
        """Each one's type, as a Dynamic has it."""
        size = math.prod(self._shape(key))
        values = ["value"] if size == 1 else [f"value{n + 1}" for n in range(size)]
        arguments = {f"arg{n + 1}": kind for n, kind in enumerate(types)}
        return (
            arguments | dict.fromkeys(values, "float") | ({"rank": "integer"} if self._ranking(key) else {})
        )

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
        types = list(types) or [_common({row[n] for row in rows}) for n in range(arity_of(key))]
        columns = {name: self.dialect.type_name(kind) for name, kind in self._columns(key, types).items()}
        query = self._select(key, relations, types)
        view = View(key, self._name(key), types, columns, query, self._asking(key, types))
        if key in self.program.outputs and (score := self.program.outputs[key].unproved) is not None:
            view.unproved = np.ravel(score).tolist()
        return view

    def _select(self, key: str, relations: list[Relation], types: list[str]) -> Node:
        dialect, kinds = self.dialect, self._columns(key, types)

        def columns(cells: Sequence[Node]) -> list[Node]:
            pairs = zip(cells, kinds, strict=True)
            return [named(dialect.typed(cell, kinds[name]), dialect.identifier(name)) for cell, name in pairs]

        if not relations:
            return Branch(dialect).where(verbatim("1 = 0")).select(columns([verbatim("NULL")] * len(kinds)))
        scores, selects = [column(f"v{n}", "t") for n in range(len(kinds) - len(types))], []
        for relation in relations:
            cells = [*map(dialect.value, leaves(relation.row("t"))), *scores]
            selects.append(select(columns(cells), named(self._scored(key, relation), "t")))
        return union(selects, distinct=False)

    def _scored(self, key: str, relation: Relation) -> Node:
        """The stage with an output's scores, or else the relation's own."""
        task = self.program.outputs[key].task if key in self.program.outputs else "regression"
        if task in ("regression", "ranking"):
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
        names = list(view.columns)
        keys = [column(name) for name in names[: len(view.types)]]
        values = [named(function("MIN", column(name)), name) for name in names[len(view.types) :]]
        view.select = grouped(select([*keys, *values], named(subquery(view.select), "t")), keys)


def _types_of(arguments: Term) -> list[str]:
    """The type of each in a bundle; `other` where no column can hold it."""
    return [each.type if isinstance(each, Cell) else "other" for each in arguments_of(arguments)]


def _common(types: set[str]) -> str:
    """The type of a column that holds all these."""
    if len(types) <= 1:
        return next(iter(types), "text")
    return "date" if types == {"date", "integer"} else "mixed" if "text" in types else "number"
