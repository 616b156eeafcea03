"""What every discovery method returns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pyneuro.files import AnyPath
from pyneuro.outputs import RULES

if TYPE_CHECKING:
    from pyneuro.model.model import Model

LEARNT_AGAIN = "The rules were then learnt again, from the held-out labels too."


@dataclass(frozen=True, slots=True)
class Rule:
    text: str  # a Prolog clause
    confidence: float  # from 0 to 1
    support: int  # the training cases that it gets right
    cases: int = 0  # the training cases that it applies to


@dataclass(frozen=True, slots=True)
class Score:
    """How the rules do on some labels."""

    right: int
    count: int
    mrr: float | None = None  # of links, which are right if they are ranked first

    def __str__(self) -> str:
        ranked = "" if self.mrr is None else f", mrr {self.mrr:.3f}"
        return f"{self.right:,} of {self.count:,} ({self.right / self.count:.3f}{ranked})"


@dataclass(frozen=True, slots=True)
class Discovered:
    method: str
    rules: Sequence[Rule]  # best first
    text: str = field(repr=False)  # the whole model file
    training: Score | None = None
    held_out: Score | None = None  # None if no label was held out
    remarks: Sequence[str] = ()

    def report(self) -> list[str]:
        """Sentences on how the rules do."""
        scores = {"Training": self.training, "Held-out": self.held_out or "none was held out"}
        return [*(f"{name} labels right: {score}." for name, score in scores.items()), *self.remarks]

    def save(self, path: AnyPath, *, force: bool = False) -> None:
        RULES.write(path, self.text.encode(), force=force)

    def model(self, seed: int = 0) -> Model:
        from pyneuro.model.model import Model

        return Model.from_text(self.text, seed)
