"""A body as typed steps, for one pattern of bound arguments. Prolog decides them, and back ends read them.

With

    near(A, B) :- edge(A, B) ; edge(B, A).
    h(A) <= sum(x(B)), near(A, B), B > 0.

and A given, the steps of h's rule are

    Either([Scan(edge(A, B))], [Scan(edge(B, A))]), Filter(B > 0), Scan(x(B), slot=0)

Each step leaves all its variables bound to ground terms, but for those that are local to a Negate, to a
branch of an Either, to a Call, to a Top or to a Tally. The answers of a step are a set: none comes twice,
except inside a Top or a Tally.

There are two orders. `planned` is the one in which Prolog proves the rule. `conditions_first` suits a
database, which plans its own joins: the conditions as they are written, each waiting only for what it needs,
and then the atoms that are neural or whose values are read. It has no opaque Call. A goal that cannot run is
Stuck where it stands, even inside a branch, since constants may rule that branch out.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from pyneuro.ir.terms import Term, Variable, decode, variables_in

Mode = tuple[bool, ...]  # for each argument, whether it is given
Order = Literal["planned", "conditions_first"]


@dataclass(frozen=True, slots=True)
class Scan:
    """The stored facts of an input, or the ground facts that the model's file gives an ordinary predicate."""

    key: str
    arguments: tuple[Term, ...]
    slot: int | None  # the rule's slot that takes the fact's value


@dataclass(frozen=True, slots=True)
class Ask:
    """An atom of a neural predicate, or of a computed input whose value is read."""

    key: str
    arguments: tuple[Term, ...]
    slot: int | None


@dataclass(frozen=True, slots=True)
class Filter:
    """A comparison or a type test, such as `<`, `\\==` or `atom`, of bound terms."""

    name: str
    arguments: tuple[Term, ...]


@dataclass(frozen=True, slots=True)
class Compute:
    """`result is expression`. The result may be bound already."""

    result: Term
    expression: Term


@dataclass(frozen=True, slots=True)
class Match:
    """Unify a pattern with a term that is bound."""

    pattern: Term
    known: Term


@dataclass(frozen=True, slots=True)
class Negate:
    steps: tuple["Step", ...]


@dataclass(frozen=True, slots=True)
class Branch:
    where: str  # the clause that it comes from
    steps: tuple["Step", ...]


@dataclass(frozen=True, slots=True)
class Either:
    """A disjunction, or an ordinary predicate that was unfolded: the distinct values of `binds`."""

    branches: tuple[Branch, ...]
    binds: tuple[Variable, ...]
    repeats: bool = False  # inside a Top or a Tally, each value comes once for each of its proofs


@dataclass(frozen=True, slots=True)
class Call:
    """A goal that is left to Prolog.

    A `library` goal is pure and reads no data. A `recursive` one is an ordinary predicate or a computed input
    that calls itself; its clauses have steps of their own. An `opaque` one has `cause` at `where`. One of
    library(pyneuro/path_rules) has all but its last argument bound, and may be answered for whole columns.
    """

    kind: Literal["library", "path_rules", "recursive", "opaque"]
    goal: Term
    binds: tuple[Variable, ...]
    reads: tuple[str, ...]  # the inputs and neural predicates that it may call
    cause: str
    where: str


@dataclass(frozen=True, slots=True)
class SortKey:
    variable: Variable
    is_descending: bool


@dataclass(frozen=True, slots=True)
class Top:
    """`limit(count, order_by(keys, goal))`: the distinct values of `call.binds` in the first solutions.

    Keys compare in the standard order of terms. The steps are in the written order, and give each solution as
    often as Prolog does. Ties keep Prolog's order: by the facts of the first scan, then of the next.
    """

    count: Term
    keys: tuple[SortKey, ...]
    steps: tuple["Step", ...]
    call: Call  # the same, left to Prolog


@dataclass(frozen=True, slots=True)
class Fold:
    name: Literal["count", "sum", "min", "max"]
    expression: Term
    result: Term  # which may be bound already


@dataclass(frozen=True, slots=True)
class Tally:
    """`aggregate_all` with a template such as `count` or `r(sum(X), max(Y))`. It has one answer at most.

    If a count or a sum is among the folds, the steps give each solution as often as Prolog does. Without a
    solution those two are the integer 0, and with a least or greatest value among the folds the step fails.
    """

    folds: tuple[Fold, ...]
    steps: tuple["Step", ...]
    call: Call  # the same, left to Prolog


@dataclass(frozen=True, slots=True)
class Stuck:
    """The last of some steps that cannot run in this mode."""

    cause: str  # as in "nothing binds N in N>1"
    where: str


Step = Scan | Ask | Filter | Compute | Match | Negate | Either | Call | Top | Tally | Stuck


@dataclass(frozen=True, slots=True)
class Body:
    """A rule or a clause. Its steps start with the variables of the given arguments bound."""

    where: str
    head: tuple[Term, ...]  # the arguments
    steps: tuple[Step, ...]
    slots: tuple[Term, ...]  # a rule's slots, as atoms, weights' names and numbers; or a clause's one value


def variables_of(step: Step) -> Iterator[Variable]:
    """With repeats, and with those that are local to it."""
    match step:
        case Scan() | Ask() | Filter():
            yield from variables_in(*step.arguments)
        case Compute(left, right) | Match(left, right):
            yield from variables_in(left, right)
        case Call(_, goal):
            yield from variables_in(goal)
        case Top() | Tally():
            yield from variables_of(step.call)
        case Negate(steps):
            yield from (variable for inner in steps for variable in variables_of(inner))
        case Either(branches):
            yield from (v for branch in branches for inner in branch.steps for v in variables_of(inner))


def inlined(steps: Iterable[Step]) -> Iterator[Step]:
    """With each Either of one branch replaced by its steps. Their answers may repeat."""
    for step in steps:
        if isinstance(step, Either) and len(step.branches) == 1:
            yield from inlined(step.branches[0].steps)
        else:
            yield step


def tops_in(steps: Iterable[Step]) -> Iterator[Top | Tally]:
    """The outermost of the steps whose answers depend on what is bound before them, at any depth."""
    for step in steps:
        match step:
            case Top() | Tally():
                yield step
            case Negate(inner):
                yield from tops_in(inner)
            case Either(branches):
                yield from tops_in(inner for branch in branches for inner in branch.steps)


def decode_body(encoded: Any) -> Body:
    """A body as prolog/pyneuro/grounding/steps.pl gives it."""
    where, head, steps, slots = encoded
    return Body(where, _terms(head), _steps(steps), _terms(slots))


def _terms(encoded: Any) -> tuple[Any, ...]:
    return tuple(map(decode, encoded))


def _steps(encoded: Any, *, repeats: bool = False) -> tuple[Step, ...]:
    return tuple(_step(each, repeats=repeats) for each in encoded)


def _step(encoded: Any, *, repeats: bool) -> Step:
    match encoded:
        case ["scan", key, arguments, slot]:
            return Scan(key, _terms(arguments), slot)
        case ["ask", key, arguments, slot]:
            return Ask(key, _terms(arguments), slot)
        case ["filter", name, arguments]:
            return Filter(name, _terms(arguments))
        case ["compute", result, expression]:
            return Compute(decode(result), decode(expression))
        case ["match", pattern, known]:
            return Match(decode(pattern), decode(known))
        case ["negate", steps]:
            return Negate(_steps(steps))
        case ["either", branches, binds]:
            decoded = (Branch(where, _steps(steps, repeats=repeats)) for where, steps in branches)
            return Either(tuple(decoded), _terms(binds), repeats)
        case ["call", *_]:
            return _call(encoded)
        case ["top", count, directions, variables, steps, call]:
            keys = map(SortKey, _terms(variables), (direction == "desc" for direction in directions))
            return Top(decode(count), tuple(keys), _steps(steps, repeats=True), _call(call))
        case ["tally", folds, steps, call]:
            own = (Fold(name, decode(expression), decode(result)) for name, expression, result in folds)
            return Tally(tuple(own), _steps(steps, repeats=True), _call(call))
    _, cause, where = encoded
    return Stuck(cause, where)


def _call(encoded: Any) -> Call:
    _, kind, goal, binds, reads, cause, where = encoded
    return Call(kind, decode(goal), _terms(binds), tuple(reads), cause, where)
