"""What every discovery method returns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pyneuro.files import AnyPath
from pyneuro.outputs import RULES

if TYPE_CHECKING:
    from pyneuro.model.model import Model


@dataclass(frozen=True, slots=True)
class Rule:
    text: str  # a Prolog clause
    confidence: float  # from 0 to 1
    support: int  # how many training examples use it


@dataclass(frozen=True, slots=True)
class Discovered:
    method: str
    rules: Sequence[Rule]  # best first
    text: str = field(repr=False)  # the whole model file

    def save(self, path: AnyPath, *, force: bool = False) -> None:
        RULES.write(path, self.text.encode(), force=force)

    def model(self, seed: int = 0) -> Model:
        from pyneuro.model.model import Model

        return Model.from_text(self.text, seed)
