"""The atoms of a view: those that match, those in a table, or each entity's. A ranking has its best k."""

import math
from collections.abc import Sequence

from pyneuro.ir.program import Ranking
from pyneuro.ir.terms import Term, Variable
from pyneuro.sql.branches import Branch
from pyneuro.sql.logic import Logic
from pyneuro.sql.nodes import Node, column, comparison, is_filled, select, verbatim
from pyneuro.sql.predicates import Predicates
from pyneuro.sql.refusals import NeedsArguments, Refusal
from pyneuro.sql.relations import Relation, column_leaves, keys_in, partition
from pyneuro.sql.rules import stacked
from pyneuro.sql.stages import key_columns
from pyneuro.sql.terms import ANY, Dynamic, arguments_of, arity_of, bundle, is_bound
from pyneuro.sql.top import row_number
from pyneuro.sql.weights import ExportedWeights, columns_of


class Atoms:
    """The relations behind one query. A ranking's have the rank as a second value."""

    def __init__(self, logic: Logic, weights: ExportedWeights, key: str, *, eager: bool) -> None:
        self.logic, self.program, self.stages, self.key = logic, logic.program, logic.stages, key
        self.predicates = Predicates(logic, weights, eager=eager)
        self._start = Branch(self.stages.dialect)
        self._variables = [Variable(n) for n in range(arity_of(key))]
        self._ranking = self.program.outputs[key].ranking if key in self.program.outputs else None

    def matching(self, arguments: Sequence[Term]) -> list[Relation]:
        """Each argument is a parameter of the query, or ANY."""
        return self._from(self._start, arguments)

    def in_table(self, source: Node, types: dict[int, str]) -> list[Relation]:
        """`source` is a table `t`. It has the column `arg1` if `types` has the position 0, and so on."""
        dialect = self.stages.dialect
        cells = [dialect.typed(column(f"arg{n + 1}", "t"), kind) for n, kind in types.items()]
        rows = select(self.stages.columns(cells), source, where=list(map(is_filled, cells)))
        asked = Relation(self.stages.add([rows]).table, bundle(column_leaves(types.values())))
        given = dict(zip(types, arguments_of(asked.row("t0")), strict=True))
        return self._from(
            Branch.over(dialect, asked), [given.get(n, ANY) for n in range(len(self._variables))]
        )

    def at_default_time(self) -> list[Relation]:
        rows = self.program.outputs[self.key].rows
        assert rows.default_time and rows.time
        named = {each.name: variable for each, variable in zip(rows.columns, self._variables, strict=True)}
        branches = self._joined([self._start], rows.default_time, [named[rows.time]])
        if rows.entities:
            branches = self._joined(branches, rows.entities, [named[name] for name in rows.entity_columns])
        return self._best(branches, self._ranking) if self._ranking else self._exactly(branches)

    def _from(self, start: Branch, arguments: Sequence[Term]) -> list[Relation]:
        if self._ranking:
            return self._best(start.match(bundle(self._variables), bundle(arguments)), self._ranking)
        return self.predicates.ask(start, self.key, arguments)

    def _joined(self, branches: Sequence[Branch], key: str, arguments: Sequence[Term]) -> list[Branch]:
        ask = self.predicates.ask
        return [
            found for each in branches for found in each.join(bundle(arguments), *ask(each, key, arguments))
        ]

    def _exactly(self, branches: Sequence[Branch]) -> list[Relation]:
        """The output's atoms that the branches name, and no others."""
        atom, shape = bundle(self._variables), self.program.outputs[self.key].shape
        proofs = [(each, each.resolve(atom)) for each in self._joined(branches, self.key, self._variables)]
        relations = []
        for part in partition(proofs, split=False):
            rows = [
                (each, keys, columns_of(each.joins[-1].alias, (math.prod(shape),)).tolist())
                for each, keys in part.rows
            ]
            relations.append(Relation(stacked(self.stages, rows), part.pattern))
        return relations

    def _best(self, queries: Sequence[Branch], ranking: Ranking) -> list[Relation]:
        atom, item = bundle(self._variables), self._variables[ranking.argument]
        offered = self._variables if arity_of(ranking.candidates) == len(self._variables) else [item]
        found = [
            each
            for query in queries
            for each in self.logic.candidates(query, ranking.candidates, offered, item)
        ]
        if not all(is_bound(each.resolve(atom)) for each in found):
            raise NeedsArguments(f"nothing lists the queries of {self.key}: give the output its columns(...)")
        candidates = self._start.join(atom, *self.stages.distinct(found, self._variables))
        relations = self._exactly(candidates)
        if len(relations) > 1:
            raise Refusal(f"the candidates of {self.key} differ in their types")
        return [self._cut(relation, ranking) for relation in relations]

    def _cut(self, scored: Relation, ranking: Ranking) -> Relation:
        """Equal scores are in the standard order of their items, and NULL comes last."""
        stages, query = self.stages, list(arguments_of(scored.row("t0")))
        item, keys = query.pop(ranking.argument), key_columns(len(keys_in(scored.pattern)))
        is_null, score = (Dynamic("float", verbatim(sql)) for sql in ("(t0.v0 IS NULL)", "t0.v0"))
        rank = row_number(stages.dialect, bundle(query), [(is_null, False), (score, True), (item, False)])
        ranked = stages.add(
            [stages.reading(scored.source).select(stages.columns(keys, ["t0.v0", rank.name]))]
        )
        first = stages.reading(ranked.table).where(
            comparison(column("v1", "t0"), "<=", verbatim(str(ranking.top)))
        )
        return Relation(
            stages.add([first.select(stages.columns(keys, ["t0.v0", "t0.v1"]))]).table, scored.pattern
        )
