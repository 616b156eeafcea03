"""What `why` and `why_not` return: plain data, which every display reads."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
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
class FailedRule:
    where: str
    rule: str
    goal: str | None  # the first goal that fails; None if the rule's head does not match
    rules: tuple["FailedRule", ...] = ()  # if that goal is neural, why its own rules fail

    @property
    def cause(self) -> str:
        return "the head does not match" if self.goal is None else f"{self.goal} fails"


@dataclass(frozen=True, slots=True, repr=False)
class Failure(_Shown):
    """Why a goal has no proof. An input that lacks the fact has no rules."""

    query: str
    example: str | None
    rules: tuple[FailedRule, ...]

    def to_dot(self) -> str:
        from pyneuro.display import dot

        return dot.of_failure(self)

    def __repr__(self) -> str:
        from pyneuro.explain import text

        return text.of_failure(self)
