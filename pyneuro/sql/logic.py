"""Turns a body's steps into joins and conditions. Each way through the steps is one branch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from pyneuro.ir.program import Program
from pyneuro.ir.steps import (
    Ask,
    Body,
    Call,
    Compute,
    Either,
    Filter,
    Match,
    Mode,
    Negate,
    Scan,
    Step,
    Stuck,
    Tally,
    Top,
)
from pyneuro.ir.terms import Constant, Term, Variable, constant
from pyneuro.language.bodies import Bodies
from pyneuro.sql import goals
from pyneuro.sql.branches import Branch
from pyneuro.sql.choices import as_case
from pyneuro.sql.closures import Closures
from pyneuro.sql.inputs import Inputs
from pyneuro.sql.prolog import is_tabled
from pyneuro.sql.refusals import NeedsArguments, Refusal, located
from pyneuro.sql.relations import Relation, pattern_of, shape_of
from pyneuro.sql.stages import Stages
from pyneuro.sql.tallies import merged, tallied
from pyneuro.sql.terms import ANY, arguments_of, bundle, is_bound, key_of, leaves
from pyneuro.sql.top import check_head, first_solutions

_MOST_BRANCHES = 400  # SQLite joins at most 500 selects
_DEEPEST = 40  # recursive calls inside each other
_VALUE, _PLACE = Variable(-1), Variable(-2)
_FIRST_PLACE = -(1 << 62)  # the model file's facts come before a table's


def check_count(branches: Sequence[object]) -> None:
    if len(branches) > _MOST_BRANCHES:
        raise Refusal(f"its alternatives multiply to over {_MOST_BRANCHES} queries")


def given_in(branch: Branch, arguments: Sequence[Term]) -> Term:
    """A bundle of the arguments that are bound, with ANY for the others."""
    return bundle(each if is_bound(each) else ANY for each in map(branch.resolve, arguments))


def mode_of(given: Term) -> Mode:
    return tuple(each != ANY for each in arguments_of(given))


class Logic:
    def __init__(self, program: Program, bodies: Bodies, inputs: Inputs, stages: Stages) -> None:
        self.program, self.bodies, self.inputs, self.stages = program, bodies, inputs, stages
        # The relations that hold a neural atom. `Predicates` sets it.
        self.ask: Callable[[Branch, str, Sequence[Term]], list[Relation]]
        self.unrolling = False  # whether the rule has layers, whose numbers must stay constants
        self._closures = Closures(stages)
        self._calls: list[str] = []

    def run(self, branches: list[Branch], steps: Sequence[Step]) -> list[Branch]:
        for step in steps:
            found: list[Branch] = []
            for branch in merged(self.stages, branches) if isinstance(step, Tally) else branches:
                found += self._step(branch, step)
                check_count(found)
            branches = found
        return branches

    def _step(self, branch: Branch, step: Step) -> list[Branch]:
        module = self.bodies.module
        match step:
            case Ask(key, arguments) if key in self.program.predicates:
                return branch.join(bundle(arguments), *self.ask(branch, key, arguments))
            case Ask(key, arguments):
                return self.proofs(branch, key, arguments)
            case Scan(key, arguments) if branch.places is not None and not is_bound(
                branch.resolve(bundle(arguments))
            ):
                return self._placed(branch, key, bundle(arguments))
            case Scan(key, arguments) if branch.unread is not None and key in self.program.inputs:
                return self._counted(branch, key, arguments)
            case Scan(key, arguments):
                found = self._stored(branch, key, bundle([bundle(arguments), ANY]))
                # On PostgreSQL an input's rows may repeat, and a join would multiply the others.
                repeats = self.stages.dialect.name == "postgres" and key in self.program.inputs
                is_test = repeats and is_bound(branch.resolve(bundle(arguments)))
                return list(map(branch.having, found)) if is_test else found
            case Filter(name, arguments):
                return goals.filtered(module, branch, name, *map(branch.resolve, arguments))
            case Compute(result, expression):
                return goals.computed(module, branch, result, branch.resolve(expression))
            case Match(pattern, known):
                return branch.match(pattern, known)
            case Negate(steps):
                return branch.without(self.run([branch.testing()], steps))
            case Either():
                return self._either(branch, step)
            case Call("library", goal):
                found = goals.library(module, branch, branch.resolve(goal))
                return [each.at(constant(place)) for place, each in enumerate(found)]
            case Top() | Tally() if self._closures.is_open:
                raise Refusal("a tabled predicate that calls itself has limit/2 or aggregate_all/3")
            case Top():
                return first_solutions(self.stages, branch, step, self.run)
            case Tally():
                return tallied(self.stages, branch, step, self.run)
            case Call("recursive", goal):
                return self._recursive(branch, key_of(goal), arguments_of(goal))
            case Call() | Stuck():
                raise NeedsArguments(step.cause, step.where)

    def _either(self, branch: Branch, either: Either) -> list[Branch]:
        """Rows may repeat here: the rule's groundings are made distinct once, at the end."""
        if branch.unread is not None and (chosen := as_case(self.stages, branch, either, self.run)):
            return [chosen]
        found: list[Branch] = []
        for place, alternative in enumerate(either.branches):
            with located(alternative.where):
                found += self.run([branch.at(constant(place))], alternative.steps)
        shared = [*branch.bindings, *either.binds]
        return [replace(each, bindings={name: each.bindings[name] for name in shared}) for each in found]

    def proofs(self, branch: Branch, key: str, arguments: Sequence[Term]) -> list[Branch]:
        """Those of an input or an ordinary predicate: from its facts, and from its clauses."""
        stored = self._stored(branch, key, bundle([bundle(arguments), ANY]))
        return stored + self.by_clauses(branch, key, arguments)

    def by_clauses(self, branch: Branch, key: str, arguments: Sequence[Term]) -> list[Branch]:
        return self._by_bodies(branch, self._clauses(key, given_in(branch, arguments)), arguments)

    def candidates(self, branch: Branch, key: str, arguments: Sequence[Term], item: Variable) -> list[Branch]:
        """The proofs of a ranking's candidates. No caller gives their item, so a limit may bind it."""
        mode = mode_of(given_in(branch, arguments))
        body = self.bodies.goal(key, mode, "conditions_first")
        check_head(
            body, tuple(is_given or each == item for is_given, each in zip(mode, arguments, strict=True))
        )
        return self._by_bodies(branch, [body], arguments)

    def _by_bodies(self, branch: Branch, bodies: Sequence[Body], arguments: Sequence[Term]) -> list[Branch]:
        wanted = bundle(ANY if is_bound(branch.resolve(each)) else each for each in arguments)
        return [
            found
            for proof, head, _ in self._answers(branch, bodies, given_in(branch, arguments), may_move=False)
            for found in replace(proof, bindings=branch.bindings, entry=branch.entry).match(wanted, head)
        ]

    def _clauses(self, key: str, given: Term) -> Sequence[Body]:
        bodies = self.bodies.clauses(key, mode_of(given), "conditions_first")
        for body in bodies:
            with located(body.where):
                check_head(body, mode_of(given))
        return bodies

    def valued(self, start: Branch, key: str, given: Term) -> list[tuple[Branch, Term, Term]]:
        """An input's proofs, with their arguments and values. They need not keep the tables of `start`."""
        atom = bundle(Variable(n) if each == ANY else each for n, each in enumerate(arguments_of(given)))
        stored = self._stored(start, key, bundle([atom, _VALUE]))
        facts = [(proof, proof.resolve(atom), proof.resolve(_VALUE)) for proof in stored]
        return [*facts, *self._answers(start, self._clauses(key, given), given, may_move=True)]

    def _answers(
        self, branch: Branch, bodies: Sequence[Body], given: Term, *, may_move: bool
    ) -> Iterator[tuple[Branch, Term, Term]]:
        """Each proof of a clause, with the arguments and the value of its head."""
        for body in bodies:
            with located(body.where):
                entered = replace(branch, bindings={}, entry=None).match(bundle(body.head), given)
                proofs = self.run(
                    [replace(each, entry=each if may_move else None) for each in entered], body.steps
                )
            for proof in proofs:
                yield proof, proof.resolve(bundle(body.head)), proof.resolve(bundle(body.slots))

    def _stored(self, branch: Branch, key: str, row: Term) -> list[Branch]:
        """`row` is a bundle of the arguments and the value."""
        if key not in self.program.inputs:
            return self._lookup(branch, row, [bundle([bundle(each), ANY]) for each in self.bodies.facts(key)])
        return self._of_input(branch, key, row, self.inputs.relation(key), self.inputs.facts(key))

    def _counted(self, branch: Branch, key: str, arguments: Sequence[Term]) -> list[Branch]:
        """The same for a scan of an input inside `aggregate_all`, where each fact must come once."""
        facts, unread = self.inputs.facts(key), (branch.unread or frozenset()) - branch.bindings.keys()
        skipped = frozenset(n for n, each in enumerate(arguments) if each in unread and not facts)
        table = self.inputs.relation(key, unread=skipped)
        found = self._of_input(branch, key, bundle([bundle(arguments), ANY]), table, facts)
        if len(found) <= 1 and not (table and table.repeats):
            return found
        return branch.join(bundle(arguments), *self.stages.distinct(found, arguments))

    def _placed(self, branch: Branch, key: str, arguments: Term) -> list[Branch]:
        """The same for a scan inside `order_by`. Each fact has its place instead of its value."""
        is_input = key in self.program.inputs
        written = (
            [arguments_of(f)[0] for f in self.inputs.facts(key)]
            if is_input
            else list(map(bundle, self.bodies.facts(key)))
        )
        facts: list[Term] = [bundle([each, constant(n)]) for n, each in enumerate(written, _FIRST_PLACE)]
        row = bundle([arguments, _PLACE])
        if is_input:
            found = self._of_input(branch, key, row, self.inputs.relation(key, with_places=True), facts)
        else:
            found = self._lookup(branch, row, facts)
        placed = []
        for each in found:
            bindings = dict(each.bindings)
            (place,) = leaves(bindings.pop(_PLACE))
            placed.append(replace(each, bindings=bindings).at(place))
        return placed

    def _of_input(
        self, branch: Branch, key: str, row: Term, table: Relation | None, facts: list[Term]
    ) -> list[Branch]:
        if table is None and not facts and not self.program.inputs[key].computed:
            raise Refusal(f"the data has no table for {key}")
        return (branch.join(row, table) if table else []) + self._lookup(branch, row, facts)

    def _lookup(self, branch: Branch, row: Term, facts: list[Term]) -> list[Branch]:
        """Facts of the model file: a table of them or, where they may number layers, a branch for each."""
        facts = [fact for fact in facts if branch.match(row, fact)]
        has_text = any(leaf.type == "text" for fact in facts for leaf in leaves(fact))
        if len(facts) <= (1 if not self.unrolling else 4 if has_text else 64):
            return branch.match(row, *facts)
        tables: dict[Term, list[tuple[Constant, ...]]] = {}
        for fact in facts:
            cells = (leaf for leaf in leaves(fact) if isinstance(leaf, Constant) and leaf.type != "other")
            tables.setdefault(shape_of(fact), []).append(tuple(cells))
        relations = [
            Relation(self.stages.constants(tuple(rows), len(rows[0])).table, pattern_of(shape))
            for shape, rows in tables.items()
        ]
        return branch.join(row, *relations)

    def _recursive(self, branch: Branch, key: str, arguments: Sequence[Term]) -> list[Branch]:
        """A recursive query if the predicate is tabled. Otherwise constants must end the recursion."""
        if is_tabled(self.bodies.module, key):
            free, start = [Variable(n) for n in range(len(arguments))], Branch(branch.dialect)
            with located(self.bodies.clauses(key, (False,) * len(free), "conditions_first")[0].where):
                closure = self._closures.of(key, bundle(free), lambda: self.proofs(start, key, free))
            if closure is not None:
                return branch.join(bundle(arguments), *closure)
        if len(self._calls) > _DEEPEST or (key in self._calls and len(branch.joins) > 12):
            raise Refusal(f"{key} is recursive over the data: declare it with `:- table {key}.`")
        self._calls.append(key)
        try:
            return self.proofs(branch, key, arguments)
        finally:
            self._calls.pop()
