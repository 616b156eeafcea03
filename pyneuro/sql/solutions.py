"""The solutions of a Tally's goal, each as often as Prolog gives it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pyneuro.ir.steps import Step, variables_of
from pyneuro.ir.terms import Term, Variable, variables_in
from pyneuro.sql.arithmetic import Arithmetic, in_standard_order
from pyneuro.sql.branches import Branch
from pyneuro.sql.dialects import Dialect
from pyneuro.sql.nodes import Node
from pyneuro.sql.relations import NO_ORIGINS, Origins, keys_in
from pyneuro.sql.stages import Stages
from pyneuro.sql.terms import Dynamic, bundle

Run = Callable[[list[Branch], Sequence[Step]], list[Branch]]


def distinct_callers(stages: Stages, branch: Branch, given: Sequence[Variable]) -> Branch:
    """A row for each of the values that these variables have in the branch, and perhaps for more."""
    start, values = Branch(branch.dialect), branch.resolve(bundle(given))
    if keys_in(values):
        (callers,) = start.join(bundle(given), *stages.distinct([branch.widened()], given))
    else:
        (callers,) = start.match(bundle(given), values)
    return callers


@dataclass(frozen=True, slots=True)
class Solutions:
    proofs: list[Branch]
    numbers: list[list[Dynamic]]  # for each proof, the value of each expression

    @classmethod
    def of(cls, callers: Branch, steps: Sequence[Step], expressions: Sequence[Term], run: Run) -> "Solutions":
        uses = Counter(
            [*(each for step in steps for each in variables_of(step)), *variables_in(*expressions)]
        )
        unread = frozenset(variable for variable, times in uses.items() if times == 1)
        proofs, numbers = [], []
        for proof in run([replace(callers, unread=unread)], steps):
            arithmetic = Arithmetic(proof.dialect)
            numbers.append([arithmetic.evaluate(proof.resolve(each)) for each in expressions])
            proofs.append(proof.where(*arithmetic.guards))
        return cls(proofs, numbers)

    @property
    def types(self) -> list[str]:
        """For each expression, the one that holds its value in all proofs."""
        return [common_number({each.type for each in values}) for values in zip(*self.numbers, strict=True)]

    @property
    def origins(self) -> Origins:
        return NO_ORIGINS.union(*(proof.origins for proof in self.proofs))

    def selects(self, stages: Stages, given: Term, types: Sequence[str]) -> list[Node]:
        """The columns in `given`, which are the callers', then the expressions with these types."""
        keys = [in_standard_order(stages.dialect, key) for key in keys_in(given)]  # which sorts fastest
        selects: list[Node] = []
        for proof, numbers in zip(self.proofs, self.numbers, strict=True):
            values = [as_type(stages.dialect, *pair) for pair in zip(numbers, types, strict=True)]
            selects.append(proof.select(stages.columns([*keys, *values])))
        return selects


def common_number(types: set[str]) -> str:
    return next(iter(types)) if len(types) == 1 else "date" if types == {"date", "integer"} else "number"


def as_type(dialect: Dialect, number: Dynamic, kind: str) -> Node:
    """All types but `integer` are floats in the database."""
    return (
        number.sql if (number.type == "integer") == (kind == "integer") else dialect.typed(number.sql, kind)
    )


def sum_type(kind: str) -> str:
    """The sum of no floats is the integer 0."""
    return kind if kind == "integer" else "number"
