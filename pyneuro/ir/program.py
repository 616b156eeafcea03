"""The parts of a loaded model. A predicate's key is its name and arity, as in `edge/2`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal

Shape = tuple[int, ...]
SCALARS: tuple[Shape, ...] = ((), (1,))  # the shapes of one number
CallConstant = int | float | str | Shape  # a last argument that is fixed at load: a bound, rate or shape
# An argument of a fact: an atom, a number, or a tuple that holds the text of any other term.
Cell = str | int | float | tuple[str]
# The name and type of each column read, as in {"sale/2": [["id", "integer"], ["grade", "text"]]}. A column
# that a query over files reads is under "table.column". Weights keep those of their training.
ColumnTypes = dict[str, list[list[str]]]
CIRCUIT, DIRECT_PROBABILITY = "circuit node/1", "direct probability/1"  # hidden predicates
MISSING = "missing"  # the atom for one of several labels that is not known. In arrays it is NaN


def shape_text(shape: Shape) -> str:
    return f"[{','.join(map(str, shape))}]"


def cell_text(cell: object) -> str:
    if type(cell) is int:
        return str(Decimal(cell))  # which, unlike an int, prints any number of digits
    return str(cell[0] if isinstance(cell, tuple) else cell)


def value_text(value: Any) -> str:
    """The start of a value or label, as Prolog writes it."""
    value = value.tolist() if hasattr(value, "tolist") else value
    text = f"[{','.join(map(value_text, value[:30]))}]" if isinstance(value, list) else cell_text(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


@dataclass(frozen=True, slots=True)
class Number:
    value: float


@dataclass(frozen=True, slots=True)
class Read:
    """The value in one of the rule's slots."""

    slot: int


@dataclass(frozen=True, slots=True)
class Member:
    """A weight with a ground name."""

    name: str
    declaration: int  # in Program.weights; -1 if none matches


@dataclass(frozen=True, slots=True)
class Call:
    function: str
    arguments: tuple["Expression", ...]
    constants: tuple[CallConstant, ...] = ()


@dataclass(frozen=True, slots=True)
class Aggregate:
    kind: str
    inner: "Expression"


@dataclass(frozen=True, slots=True)
class Attend:
    inner: "Expression"


Expression = Number | Read | Member | Call | Aggregate | Attend


def parts(expression: Expression) -> Iterator[Expression]:
    """An expression and everything in it."""
    yield expression
    if isinstance(expression, Call):
        for argument in expression.arguments:
            yield from parts(argument)
    elif isinstance(expression, Aggregate | Attend):
        yield from parts(expression.inner)


@dataclass(frozen=True, slots=True)
class Slot:
    """Something that each grounding of a rule hands to its values."""

    kind: Literal["atom", "optional", "weight", "number"]
    key: str
    text: str
    per_head: bool  # the same in all the groundings of one head
    weights: tuple[int, ...]  # the declarations that a weight's name can match


@dataclass(frozen=True, slots=True)
class Rule:
    head: str
    where: str
    text: str
    slots: tuple[Slot, ...]
    values: tuple[Expression, ...]

    def reduced_values(self) -> list[Expression]:
        """The terms of a head's sum. One that varies by grounding and has no aggregator gets a `mean`."""
        return [self._reduced(value) for value in self.values] or [Number(1.0)]

    def _reduced(self, value: Expression) -> Expression:
        inside = list(parts(value))
        if any(isinstance(part, Aggregate) for part in inside):
            return value
        # A mean changes nothing if the value is the same in every grounding.
        if all(self.slots[part.slot].per_head for part in inside if isinstance(part, Read)):
            return value
        return Aggregate("mean", value)


@dataclass(frozen=True, slots=True)
class Fixpoint:
    tolerance: float  # 0: the float type's default
    max_steps: int
    contraction: float | None  # the stretch above which training pushes the map back
    where: str


@dataclass(frozen=True, slots=True)
class Network:
    shape: Shape
    where: str


@dataclass(frozen=True, slots=True)
class Predicate:
    shape: Shape
    joined_shape: Shape  # before the activation
    activation: str
    combine: str
    hidden: bool  # made by the loader: one for each `for`, and one to ask for each valued input
    rules: tuple[int, ...]
    fixpoint: Fixpoint | None
    # Of a hidden one that serves probabilities: a prob(...), circuits' nodes, or the value before a `::`.
    role: Literal["", "probability", "circuit", "chance"] = ""


@dataclass(frozen=True, slots=True)
class Input:
    shape: Shape | None
    computed: bool
    where: str
    # Empty, or with `standardize` the fixed weights mean and scale: a rule reads (value - mean) * scale.
    statistics: tuple[Member, ...] = ()
    optional: bool = False  # its table may be missing
    read_by_rules: bool = False  # by any route
    only_for_labels: bool = False  # labels or splits read it, and no rule does


WORDS = "words"


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    type: Literal["any", "boolean", "date", "integer", "float", "text"]
    default: str | int | float | None = field(default=None, kw_only=True)  # what NULL reads as
    # Each piece of a cell gives a fact: each item between this character, or with WORDS each word.
    separator: str | None = field(default=None, kw_only=True)


@dataclass(frozen=True, slots=True)
class TableSource:
    """What `source` says of an input."""

    kind: Literal["table", "query"]
    name: str  # the table's, or the SQL text
    columns: tuple[Column, ...]  # one for each argument
    values: tuple[Column, ...]  # one for each number of the shape
    example: Column | None  # names each row's world
    where: str
    distinct: bool = field(default=False, kw_only=True)  # equal rows are meant to be one fact
    earlier_outcomes: bool = field(default=False, kw_only=True)  # it is meant to read the labels' column
    sparse: bool = field(default=False, kw_only=True)  # rows with a NULL are meant to give no fact


@dataclass(frozen=True, slots=True)
class FactPredicate:
    """An ordinary predicate of the model that has only facts."""

    key: str
    where: str
    facts: int
    is_called: bool


@dataclass(frozen=True, slots=True)
class OutputRows:
    """What a model says of the rows that an output predicts."""

    columns: tuple[Column, ...] = ()  # one for each argument, or none
    time: str | None = None  # a column's name
    entities: str | None = None  # the key of a hidden predicate that lists them
    entity_columns: tuple[str, ...] = ()  # a name for each of its arguments
    default_time: str | None = None  # the key of a hidden predicate that gives it
    label_input: str | None = None  # the input whose rows give both an atom and its label
    label_positions: tuple[int, ...] = ()  # where that has each of the output's arguments, from 0


@dataclass(frozen=True, slots=True)
class Ranking:
    argument: int  # the ranked one, from 0. The others form a query
    candidates: str  # a predicate's key. It has the output's arguments, or only the item
    top: int
    negatives: int  # of a query in an epoch
    pool: int | None  # the most atoms that training proves; None leaves that to the trainer
    filtered: bool = False  # each relevant atom is a query of its own, and no other relevant one is its rival


@dataclass(frozen=True, slots=True)
class Output:
    task: Literal["binary", "classes", "regression", "probability", "ranking"]
    classes: tuple[Cell, ...]
    unproved: Any  # the score of a query without a proof, or None
    shape: Shape  # of one score
    where: str
    # Of its several labels, each binary or a number, and each perhaps missing. Most outputs have none.
    names: tuple[Cell, ...] = field(default=(), kw_only=True)
    rows: OutputRows = field(default=OutputRows(), kw_only=True)
    ranking: Ranking | None = field(default=None, kw_only=True)

    @property
    def score_titles(self) -> list[str]:
        """The names of its scores as columns of a table."""
        names = self.classes or self.names or range(math.prod(self.shape))
        return [f"score_{cell_text(name)}" for name in names] if self.shape else ["score"]

    @property
    def kind(self) -> str:
        """The task, as the model names it."""
        return "labels" if self.names and self.task == "binary" else self.task


@dataclass(frozen=True, slots=True)
class Weight:
    name: str
    shape: Shape
    family: bool
    trainable: bool
    init: Any  # a number, nested lists, or {"scheme": name, "arguments": [...]}
    where: str


@dataclass(frozen=True, slots=True, eq=False)
class Program:
    inputs: dict[str, Input]
    outputs: dict[str, Output]
    weights: tuple[Weight, ...]
    predicates: dict[str, Predicate]
    rules: tuple[Rule, ...]
    # Predicates that depend on each other, each group after those that it reads.
    groups: tuple[tuple[str, ...], ...]
    networks: dict[str, Network]
    sources: dict[str, TableSource]
    # Arguments, as a key and a position from 1: those that labels are copied from and, if there are any,
    # those of inputs that rules read, each with such a rule's place.
    label_columns: frozenset[tuple[str, int]]
    read_columns: dict[tuple[str, int], str]
    entry_columns: frozenset[tuple[str, int]]  # the label columns that give one of several labels
    unused: frozenset[str]  # the keys and table names that the model passes over on purpose
    fact_predicates: tuple[FactPredicate, ...]
    has_splits: bool
    fingerprint: str  # of its clauses and declarations
    context: str  # of its other directives and the user's modules
    circuit_limit: int  # in nodes
    best_proofs: int | None  # if probabilities are only bounds, from so many proofs
    description: dict[str, Any]  # what Prolog said; `build_program` makes all the above from it

    @property
    def ranked(self) -> str | None:
        """The key of the output, if that is a ranking. There is then no other."""
        return next((key for key, output in self.outputs.items() if output.ranking), None)

    @property
    def has_probabilities(self) -> bool:
        return CIRCUIT in self.predicates

    def role_of(self, key: str) -> str:
        return self.predicates[key].role if key in self.predicates else ""

    def has_rules_of(self, other: "Program") -> bool:
        return (self.fingerprint, self.context) == (other.fingerprint, other.context)
