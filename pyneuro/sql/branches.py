"""One way to prove a body, as one SELECT."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from pyneuro.ir.terms import Compound, Constant, Term, Variable
from pyneuro.sql.dialects import Dialect
from pyneuro.sql.nodes import Node, all_of, comparison, named, select, verbatim
from pyneuro.sql.refusals import Refusal
from pyneuro.sql.relations import NO_ORIGINS, Origins, Relation, uncertain_number
from pyneuro.sql.terms import ANY, NUMBERS, Cell, Dynamic, is_bound, key_of

_ONE_ROW = "(SELECT 1 AS one)"
# SQLite takes a grouped stage for 100 rows, and would join two by scanning. This is one row, which it takes
# for billions: with that as the outer loop, it indexes every table.
_SQLITE_ONE_ROW = "(WITH RECURSIVE one AS (SELECT 1 UNION ALL SELECT 1 FROM one WHERE 0) SELECT * FROM one)"


@dataclass(frozen=True, slots=True)
class Join:
    relation: Relation
    alias: str
    conditions: tuple[Node, ...] = ()
    binds: bool = True  # whether a variable gets its value here
    optional: bool = False


@dataclass(frozen=True, slots=True)
class Test:
    condition: Node
    origins: Origins


@dataclass(frozen=True, slots=True, eq=False)
class Branch:
    dialect: Dialect
    joins: tuple[Join, ...] = ()
    tests: tuple[Test, ...] = ()
    bindings: dict[Variable, Term] = field(default_factory=dict)  # of the rule or clause being translated
    # Columns that were matched with a constant. Knowing it is what unrolls a layer that a column names.
    constants: dict[Dynamic, Constant] = field(default_factory=dict)
    # Only inside `order_by`: integers that give its place in Prolog's order, one for each choice.
    places: tuple[Cell, ...] | None = None
    # Only where a Tally counts the rows, which then may not repeat: the variables that it names just once.
    unread: frozenset[Variable] | None = None
    # Only where nothing else names the branch's tables, so that a step may move its rows to a new stage:
    # the branch as it was at the start of its clause.
    entry: "Branch | None" = None

    @classmethod
    def over(cls, dialect: Dialect, relation: Relation) -> "Branch":
        """All the rows of a relation, as `t0`."""
        return cls(dialect, (Join(relation, "t0"),))

    def resolve(self, term: Term) -> Term:
        if isinstance(term, Compound):
            return Compound(term.name, tuple(map(self.resolve, term.arguments)))
        if isinstance(term, Dynamic):
            return self.constants.get(term, term)
        if isinstance(term, Variable) and term in self.bindings:
            return self.resolve(self.bindings[term])
        return term

    def where(self, *conditions: Node, origins: Origins = NO_ORIGINS) -> "Branch":
        return replace(self, tests=(*self.tests, *(Test(condition, origins) for condition in conditions)))

    def testing(self) -> "Branch":
        """For a goal of which it only matters whether it holds."""
        return replace(self, places=None, unread=None, entry=None)

    def at(self, place: Cell) -> "Branch":
        return self if self.places is None else replace(self, places=(*self.places, place))

    def match(self, pattern: Term, *options: Term) -> list["Branch"]:
        """A branch for each of these bound terms that can be equal to the pattern."""
        return [found for option in options if (found := self._matched(pattern, option))]

    def _matched(self, pattern: Term, known: Term) -> "Branch | None":
        if isinstance(pattern, Compound) and isinstance(known, Compound):
            branch: Branch | None = self if key_of(pattern) == key_of(known) else None
            for one, other in zip(pattern.arguments, known.arguments, strict=False):
                branch = branch and branch._matched(one, other)
            return branch
        left, right = self.resolve(pattern), self.resolve(known)
        if left == right or ANY in (left, right):
            return self
        if isinstance(left, Variable) and not isinstance(left, Dynamic):
            return replace(self, bindings={**self.bindings, left: right})
        if isinstance(left, Compound) and isinstance(right, Compound):
            return self._matched(left, right)
        if isinstance(left, Constant):
            left, right = right, left
        if isinstance(left, Dynamic) and isinstance(right, Cell) and _can_be_equal(left.type, right.type):
            branch = self.where(comparison(left.sql, "=", self.dialect.value(right)))
            learnt = {left: right} if isinstance(right, Constant) else {}
            return replace(branch, constants=self.constants | learnt)
        return None

    @property
    def next_alias(self) -> str:
        return f"t{len(self.joins)}"

    def join(self, term: Term, *relations: Relation, optional: bool = False) -> list["Branch"]:
        """A branch for each relation that can match `term`, with its rows under the alias `next_alias`."""
        alias, dialect, binds = self.next_alias, self.dialect, not is_bound(self.resolve(term))
        if relations and len(self.joins) >= dialect.tables:
            raise Refusal(f"it joins more than the {dialect.tables} tables that {dialect.name} allows")
        found = []
        for relation in relations:
            for matched in self.match(term, relation.row(alias)):
                conditions = tuple(test.condition for test in matched.since(self).tests)
                joins = (*self.joins, Join(relation, alias, conditions, binds, optional))
                found.append(replace(self if optional else matched, joins=joins, tests=self.tests))
        return found

    @property
    def origins(self) -> Origins:
        joined = (join.relation.origins for join in self.joins)
        return NO_ORIGINS.union(*joined, *(test.origins for test in self.tests))

    @property
    def crosses(self) -> bool:
        """Whether it joins a table on no column."""
        return any(join.binds and not join.conditions for join in self.joins[1:])

    @property
    def _has_subquery(self) -> bool:
        return any(test.condition.find(exp.Exists) for test in self.tests)

    @property
    def reads_tables(self) -> bool:
        return bool(self.joins) or self._has_subquery

    def widened(self) -> "Branch":
        """Without the filters that need a computed predicate: the same columns, and perhaps more rows."""
        joins = (join for join in self.joins if join.binds or not (join.relation.origins or join.optional))
        return replace(self, joins=tuple(joins), tests=tuple(test for test in self.tests if not test.origins))

    def since(self, outer: "Branch") -> "Branch":
        """The joins and tests that this branch adds to `outer`."""
        return replace(self, joins=self.joins[len(outer.joins) :], tests=self.tests[len(outer.tests) :])

    def having(self, proof: "Branch") -> "Branch":
        """The rows that `proof` extends, each once."""
        own = proof.since(self)
        return self.where(own.holds(), origins=own.origins) if own.joins else proof

    def without(self, proofs: Sequence["Branch"]) -> list["Branch"]:
        """The rows that none of the proofs extends."""
        result = self
        for own in (proof.since(self) for proof in proofs):
            if not own.joins and not own.tests:
                return []
            result = result.where(exp.Not(this=own.holds()), origins=own.origins)
        return [result]

    def holds(self) -> Node:
        if self.joins:
            return exp.Exists(this=self.select([verbatim("1")], nested=True))
        return exp.Paren(this=all_of([test.condition for test in self.tests]))

    def select(self, columns: Sequence[Node], *, nested: bool = False) -> exp.Select:
        inner = [join for join in self.joins if not join.optional]
        outer = [join for join in self.joins if join.optional]
        where = [each for join in inner for each in join.conditions] + [test.condition for test in self.tests]
        has_joins = len(self.joins) > 1 or self._has_subquery
        if self.dialect.name == "sqlite" and has_joins and not nested:  # CROSS JOIN fixes the order there
            tables = [named(verbatim(_SQLITE_ONE_ROW), "unit"), *map(_table, _connected(inner, where))]
            joins = [exp.Join(this=table, kind="CROSS") for table in tables[1:]]
        else:
            tables = list(map(_table, inner)) or [named(verbatim(_ONE_ROW), "unit")]
            joins = [exp.Join(this=table, on=exp.true()) for table in tables[1:]]
        joins += [exp.Join(this=_table(join), side="LEFT", on=all_of(join.conditions)) for join in outer]
        return select(columns, tables[0] if self.joins or where else None, joins, where)


def _table(join: Join) -> Node:
    return named(join.relation.source, join.alias)


def _can_be_equal(one: str, other: str) -> bool:
    types = {one, other}
    if types == {"date", "float"} or ("number" in types and types <= set(NUMBERS)):
        raise uncertain_number()
    return one == other or types == {"date", "integer"}


def _connected(joins: Sequence[Join], conditions: Sequence[Node]) -> list[Join]:
    """An order in which, where that is possible, each table shares an equality with an earlier one."""
    equalities = [(each.left, each.right) for each in conditions if isinstance(each, exp.EQ)]
    links = [{side.table for side in sides if isinstance(side, exp.Column)} for sides in equalities]
    order: list[Join] = []
    waiting = {join.alias: join for join in joins}
    while waiting:
        linked = (alias for alias in waiting if any({alias, other.alias} in links for other in order))
        order.append(waiting.pop(next(linked, next(iter(waiting)))))
    return order
