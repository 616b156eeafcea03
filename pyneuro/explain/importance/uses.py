"""What a model's clauses do with each argument of its inputs: read it, join on it, or compare it."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from pyneuro.ir.reach import reachable
from pyneuro.ir.steps import (
    Ask,
    Body,
    Call,
    Compute,
    Either,
    Filter,
    Match,
    Negate,
    Scan,
    Step,
    Tally,
    Top,
    inlined,
)
from pyneuro.ir.terms import Compound, Term, Variable, variables_in
from pyneuro.language.source import Source

Position = tuple[str, int]  # a predicate's key, and an argument counted from 0

_COMPARISONS = ("<", ">", "=<", ">=", "=:=", "@<", "@>", "@=<", "@>=")


@dataclass(slots=True)
class _Clause:
    """What is known of one body's variables at some step."""

    key: str
    bound: set[Variable]
    binders: dict[Variable, Hashable] = field(default_factory=dict)  # the atom that gave each its value
    made_of: dict[Variable, set[Variable]] = field(default_factory=dict)  # for the results of arithmetic
    uses: list[Variable] = field(default_factory=list)  # with repeats
    arguments: list[tuple[Position, Term]] = field(default_factory=list)  # of its atoms

    def node(self, variable: Variable) -> Hashable:
        return id(self), variable.number

    def leaves(self, *terms: Term) -> set[Variable]:
        return {leaf for each in variables_in(*terms) for leaf in self.made_of.get(each, {each})}


class Uses:
    """Of all the clauses that the outputs' rules reach. Those of labels and splits are not among them."""

    def __init__(self, source: Source) -> None:
        self._program, self._bodies = source.program, source.bodies
        self.read: set[Position] = set()
        self.giving: set[Position] = set()  # some atom is not looked up by it
        self.given: dict[str, list[set[int]]] = defaultdict(list)  # what each atom is looked up by
        self.valued: set[str] = set()  # whose values are read
        self._calls: dict[str, set[str]] = defaultdict(set)
        self._equal: dict[Hashable, set[Hashable]] = defaultdict(set)  # positions and variables
        self._made_of: dict[Hashable, set[Hashable]] = defaultdict(set)
        self._compared: list[list[tuple[Hashable, Hashable]]] = []  # variables, each with its binder
        self._slots: dict[
            tuple[int, int], list[tuple[str, Hashable]]
        ] = {}  # their variables' names and nodes
        self._clauses: list[_Clause] = []
        self.reached = reachable(self._program.outputs, self._walk)

    def reads(self, key: str) -> set[str]:
        """The predicates that a proof of this one may read."""
        return set(reachable([key], self._calls.__getitem__))

    def joined_with(self, position: Position) -> list[Position]:
        """All the arguments that are matched with it, by any route, and itself."""
        return self._positions(reachable([position], self._equal.__getitem__))

    def times(self) -> set[Position]:
        """Those that are compared with a cell of another row, as in `Then < Now - 30`."""
        found: set[Position] = set()
        for variables in self._compared:
            origins = [(own, binder) for node, binder in variables if (own := self._origins(node))]
            if len({binder for _, binder in origins}) > 1:
                found.update(*(own for own, _ in origins))
        return found

    def slot_origins(self) -> Iterator[tuple[tuple[int, int], str, list[Position]]]:
        """For each number or weight's name in a rule: the rule and slot, its variables, and their origins."""
        for slot, variables in self._slots.items():
            origins = dict.fromkeys(each for _, node in variables for each in self._origins(node))
            yield slot, ", ".join(name for name, _ in variables), list(origins)

    def _origins(self, node: Hashable) -> list[Position]:
        nodes = reachable([node], lambda each: self._equal[each] | self._made_of[each])
        inputs, outputs = self._program.inputs, self._program.outputs
        return [
            (key, k)
            for key, k in self._positions(nodes)
            if key in outputs or (key in inputs and not inputs[key].computed)
        ]

    @staticmethod
    def _positions(nodes: Iterable[Hashable]) -> list[Position]:
        return [node for node in nodes if isinstance(node, tuple) and isinstance(node[0], str)]

    def _walk(self, key: str) -> list[str]:
        mode, program = (True,) * int(key.rpartition("/")[2]), self._program
        if key in program.predicates:
            for rule, body in zip(program.predicates[key].rules, self._bodies.rules(key, mode), strict=True):
                slots = list(zip(program.rules[rule].slots, body.slots, strict=True))
                optional = [
                    Ask(slot.key, _arguments(atom), k)
                    for k, (slot, atom) in enumerate(slots)
                    if slot.kind == "optional"
                ]
                clause = self._body(key, body, optional)
                self._slots |= {
                    (rule, k): [(each.name, clause.node(each)) for each in variables_in(term)]
                    for k, (slot, term) in enumerate(slots)
                    if slot.kind in ("number", "weight")
                }
        else:
            for body in self._bodies.clauses(key, mode):
                self._body(key, body, ())
        return sorted(self._calls[key])

    def _body(self, key: str, body: Body, optional: Sequence[Step]) -> _Clause:
        clause = _Clause(key, set(variables_in(*body.head)))
        self._clauses.append(clause)  # so that its id stays its own
        clause.binders = {variable: variable for variable in clause.bound}
        for k, argument in enumerate(body.head):
            self._meet(clause, (key, k), argument)
        clause.uses += variables_in(*body.head, *body.slots)
        self._steps(clause, [*body.steps, *optional])
        for position, argument in clause.arguments:
            if not isinstance(argument, Variable) or clause.uses.count(argument) > 1:
                self.read.add(position)
        return clause

    def _steps(self, clause: _Clause, steps: Iterable[Step]) -> None:
        for step in inlined(steps):
            match step:
                case Scan() | Ask():
                    self._atom(clause, step)
                case Match(Variable() as one, Variable() as other) | Filter(
                    "==", (Variable() as one, Variable() as other)
                ):
                    self._join(clause.node(one), clause.node(other))
                    self._define(clause, one, other)
                case Compute(result, term) | Match(result, term):
                    self._define(clause, result, term)
                case Filter(name, arguments):
                    clause.uses += variables_in(*arguments)
                    if name in _COMPARISONS:
                        self._compare(clause, clause.leaves(*arguments))
                case Either(branches, binds):
                    before = clause.bound
                    for branch in branches:
                        clause.bound = set(before)
                        self._steps(clause, branch.steps)
                    clause.bound = before | set(binds)
                case Negate(inner):
                    self._steps(clause, inner)
                case Top(_, keys, inner):
                    clause.uses += (key.variable for key in keys)
                    self._steps(clause, inner)
                case Tally(folds, inner):
                    self._steps(clause, inner)
                    for fold in folds:
                        self._define(clause, fold.result, fold.expression)
                case Call():
                    self._call(clause, step)

    def _atom(self, clause: _Clause, atom: Scan | Ask) -> None:
        self._calls[clause.key].add(atom.key)
        if atom.slot is not None:
            self.valued.add(atom.key)
        given = set()
        for k, argument in enumerate(atom.arguments):
            variables = set(variables_in(argument))
            self._meet(clause, (atom.key, k), argument)
            clause.arguments.append(((atom.key, k), argument))
            clause.uses += variables
            if variables and variables <= clause.bound:
                given.add(k)
            else:
                self.giving.add((atom.key, k))
        self.given[atom.key].append(given)
        for variable in set(variables_in(*atom.arguments)) - clause.bound:
            clause.binders[variable] = id(atom)
            clause.bound.add(variable)

    def _call(self, clause: _Clause, call: Call) -> None:
        """Prolog's own goal: the atoms and comparisons that are written in it count as steps."""
        self._calls[clause.key].update(call.reads)
        given = [each for each in variables_in(call.goal) if each in clause.bound]
        clause.uses += given
        self._steps(clause, list(self._steps_in(call.goal, call)))
        for variable in set(call.binds) - clause.bound:
            self._define(clause, variable, Compound("", (*given, *variables_in(call.goal))))

    def _steps_in(self, term: Term, call: Call) -> Iterator[Step]:
        if not isinstance(term, Compound):
            return
        key, arguments = f"{term.name}/{len(term.arguments)}", term.arguments
        is_helper = bool(call.reads) and bool(self._bodies.clauses(key, (True,) * len(arguments)))
        if key in self._program.inputs or key in self._program.predicates or is_helper:
            yield Ask(key, arguments, None)
        elif key == "is/2":
            yield Compute(*arguments)
        elif key == "between/3":
            yield Filter("=<", arguments)
        elif term.name in (*_COMPARISONS, "==", "\\==", "=", "\\="):
            yield Filter(term.name, arguments)
        else:
            yield from (step for argument in arguments for step in self._steps_in(argument, call))

    def _define(self, clause: _Clause, result: Term, term: Term) -> None:
        clause.uses += variables_in(result, term)
        leaves = clause.leaves(term)
        for variable in set(variables_in(result)) - clause.bound:
            clause.made_of[variable] = clause.made_of.get(variable, set()) | (leaves - {variable})
            self._made_of[clause.node(variable)].update(map(clause.node, leaves))
            clause.bound.add(variable)

    def _compare(self, clause: _Clause, variables: Iterable[Variable]) -> None:
        self._compared.append([(clause.node(each), clause.binders.get(each)) for each in variables])

    def _meet(self, clause: _Clause, position: Position, argument: Term) -> None:
        for variable in variables_in(argument):
            self._join(position, clause.node(variable))

    def _join(self, one: Hashable, other: Hashable) -> None:
        self._equal[one].add(other)
        self._equal[other].add(one)


def _arguments(atom: Term) -> tuple[Term, ...]:
    return atom.arguments if isinstance(atom, Compound) else ()


def naming_arguments(source: Source) -> list[dict[Position, Position]]:
    """For each input whose facts are labelled atoms: the argument that gives each of the output's."""
    found = []
    for key in source.program.outputs:
        for body in source.bodies.clauses(key, (False,) * int(key.rpartition("/")[2])):
            head = {k: each for k, each in enumerate(body.head) if isinstance(each, Variable)}
            for step in inlined(body.steps):
                if isinstance(step, Scan) and head and set(head.values()) <= set(step.arguments):
                    found.append(
                        {(key, k): (step.key, step.arguments.index(each)) for k, each in head.items()}
                    )
    return found
