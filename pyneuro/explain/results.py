"""What `why` and `why_not` return: plain data, which every display reads."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class Step:
    """One line of a proof. The shares of its own steps, if it has any, add up to its share.

    An `atom` is neural. Where several rules prove it, each is a `rule` below it. A `fact` is an input with a
    value, and a `term` a weight or a number. An `offset` is what the functions of a rule give for zeros, and
    `more` stands for the steps that were cut.
    """

    kind: Literal["atom", "rule", "fact", "term", "offset", "more"]
    text: str
    share: float  # in the units of Explanation.result
    value: Any = None  # a float or nested lists; None for an offset and for `more`
    where: str = ""  # file:line of the fact, or of each rule that proves it, joined by ", "
    rule: str = ""  # those rules' texts, a line each
    given: tuple[str, ...] = ()  # the conditions under which the step above reads it
    steps: tuple["Step", ...] = ()  # largest first

    def walk(self, depth: int = 0) -> Iterator[tuple[int, "Step"]]:
        """This step and all below it, each with its depth, in the order that they are printed."""
        yield depth, self
        for step in self.steps:
            yield from step.walk(depth + 1)


@dataclass(frozen=True, slots=True)
class Influence:
    fact: str
    influence: float  # in the units of Explanation.result
    where: str


class _Shown:
    __slots__ = ()

    def to_dict(self: Any) -> dict[str, Any]:
        return asdict(self)

    def to_html(self: Any) -> str:
        """A whole page, which needs no other file."""
        from pyneuro.display import html

        return html.page([self])

    def _repr_html_(self: Any) -> str:
        from pyneuro.display import html

        return html.of_proof(self)


@dataclass(frozen=True, slots=True, repr=False)
class Explanation(_Shown):
    """Why an atom has its score."""

    query: str
    example: str | None
    score: Any  # as `predict` gives it
    measure: str  # what number is shared out, such as "logit"
    result: float  # that number
    proof: Step
    facts: tuple[Influence, ...]  # every fact in the proof, the largest influence first
    missing_members: tuple[str, ...] = ()

    def to_dot(self) -> str:
        from pyneuro.display import dot

        return dot.of_explanation(self)

    def __repr__(self) -> str:
        from pyneuro.explain import text

        return text.of_explanation(self)


@dataclass(frozen=True, slots=True)
class Part:
    """A cell, or one thing that is worked out from some rows."""

    text: str  # as in "age = 43" or "Rows: 5 rows"
    column: str = ""
    value: Any = None  # the cell, or the count or statistic that the text gives. A date is its text
    name: str = ""  # of the clause's variable
    share: float = 0.0


@dataclass(frozen=True, slots=True)
class Rows:
    """One row of a table, or the rows that a count or an aggregate takes. Its parts add up to its share."""

    table: str
    text: str  # as in "customers row id = 17"
    where: str = ""  # the row's place, or that of the clause which sums the rows up
    key: dict[str, Any] = field(default_factory=dict)  # the cells that name the row, or that the rows share
    count: int | None = None  # None for one row
    dates: tuple[Any, ...] = ()  # the first and the last, if the rows have any
    latest: tuple[str, ...] = ()  # a few of them
    share: float = 0.0
    parts: tuple[Part, ...] = ()  # largest first


@dataclass(frozen=True, slots=True, repr=False)
class RowExplanation(_Shown):
    """Why an atom has its score, in the tables' words. `rows`, `others` and `rest` add up to `result`."""

    query: str
    example: str | None
    score: Any
    measure: str
    result: float
    rows: tuple[Rows, ...]  # the largest share first
    others: dict[str, float]  # for each table, the share of its rows that are not listed
    rest: float  # the share of the biases, and of each category's mean member
    missing_members: tuple[str, ...]
    in_full: Callable[[], Explanation] = field(compare=False)  # it is proved when this is first called

    @property
    def proof(self) -> Step:
        return self.in_full().proof

    @property
    def facts(self) -> tuple[Influence, ...]:
        return self.in_full().facts

    def to_dict(self) -> dict[str, Any]:
        found = asdict(self)
        del found["in_full"]
        return found

    def to_dot(self) -> str:
        return self.in_full().to_dot()

    def __repr__(self) -> str:
        from pyneuro.explain import text

        return text.of_rows(self)


@dataclass(frozen=True, slots=True)
class Effect:
    """What a probability would be, were a choice known to pick this fact, or known not to."""

    fact: str
    where: str
    chance: float  # the fact's own
    if_true: float
    if_false: float

    @property
    def effect(self) -> float:
        return self.if_true - self.if_false


@dataclass(frozen=True, slots=True)
class Probability:
    where: str  # of the rule that asks for it
    value: float
    facts: tuple[Effect, ...]  # the largest effect first


@dataclass(frozen=True, slots=True, repr=False)
class ProbabilityExplanation(_Shown):
    """The probabilities that an atom's proof asks for. Mostly there is one, which is the score."""

    query: str
    example: str | None
    score: Any
    probabilities: tuple[Probability, ...]
    missing_members: tuple[str, ...]

    @property
    def facts(self) -> tuple[Effect, ...]:
        return tuple(fact for each in self.probabilities for fact in each.facts)

    def to_dot(self) -> str:
        from pyneuro.display import dot

        return dot.of_probabilities(self)

    def __repr__(self) -> str:
        from pyneuro.explain import text

        return text.of_probabilities(self)


@dataclass(frozen=True, slots=True)
class MostProbable:
    facts: tuple[str, ...]  # an outcome of each choice, as Prolog writes it; with \+ if it picks none
    probability: float  # of them all, given the evidence


@dataclass(frozen=True, slots=True)
class FailedRule:
    where: str
    rule: str
    goal: str | None  # the first goal that fails; None if the rule's head does not match
    rules: tuple["FailedRule", ...] = ()  # if that goal is neural, why its own rules fail
    lacks: str = ""  # the row or the cell of a table that the goal needs, in words

    @property
    def cause(self) -> str:
        if self.goal is None:
            return "the head does not match"
        return f"{self.goal} fails" + f": {self.lacks}" * bool(self.lacks)


@dataclass(frozen=True, slots=True, repr=False)
class Failure(_Shown):
    """Why a goal has no proof. An input that lacks the fact has no rules."""

    query: str
    example: str | None
    rules: tuple[FailedRule, ...]
    lacks: str = ""  # for an input, as in a FailedRule

    def to_dot(self) -> str:
        from pyneuro.display import dot

        return dot.of_failure(self)

    def __repr__(self) -> str:
        from pyneuro.explain import text

        return text.of_failure(self)


Reasons = Explanation | RowExplanation | ProbabilityExplanation
Shown = Reasons | Failure
