"""What `Model.predict` returns."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from pyneuro.errors import PyneuroError

if TYPE_CHECKING:
    from pandas import DataFrame

    from pyneuro.ir.forest import Queries
    from pyneuro.ir.program import Cell, Output


@dataclass(frozen=True, slots=True)
class Answer:
    query: str
    example: str | None
    value: Any  # a float or nested lists; an output's score; None without a proof, unless the output has one
    proved: bool


class Answers(list[Answer]):
    """A list of answers that can be a table. It may be sorted and thinned in place."""

    _made: tuple[Answer, ...] = ()  # in the order of the queries
    _asked: Queries
    _outputs: Mapping[str, Output]

    @classmethod
    def of(cls, answers: Iterable[Answer], asked: Queries, outputs: Mapping[str, Output]) -> Self:
        made = cls(answers)
        made._made, made._asked, made._outputs = tuple(made), asked, outputs
        return made

    def to_frame(self, *, arguments: bool = True) -> DataFrame:
        """A pandas frame with a row for each answer. Only the columns of the `arguments` need Prolog."""
        from pyneuro.display.frame import to_frame

        return to_frame(self, arguments=arguments)

    def labels(self) -> list[Any]:
        """Each answer's label, or None: a class by its name, and a binary label as 0 or 1.

        Several labels are a list, with None for each that is missing.
        """
        rows = self._rows()
        labels: dict[int, Any] = {}
        for key, numbers in self._asked.labels.items() if rows else ():
            output, values = self._outputs[key], numbers.tolist()
            if output.task == "classes":
                names = [name[0] if isinstance(name, tuple) else name for name in output.classes]
                values = [names[number] for number in values]
            elif output.names:
                kind = int if output.task == "binary" else float
                values = [[None if math.isnan(each) else kind(each) for each in own] for own in values]
            elif output.task == "binary":
                values = list(map(int, values))
            own = (self._asked.predicates == self._asked.keys.index(key)).nonzero()[0]
            labels.update(zip(own.tolist(), values, strict=True))
        return [labels.get(row) for row in rows]

    def classes(self) -> list[tuple[Cell, ...]]:
        """For each answer, the classes that its value scores. Most have none."""
        return [output.classes if output else () for output in self._own_outputs()]

    def label_names(self) -> list[tuple[Cell, ...]]:
        """For each answer, the several labels that its value scores. Most have none."""
        return [output.names if output else () for output in self._own_outputs()]

    def _own_outputs(self) -> list[Output | None]:
        return [self._outputs.get(self._asked.keys[self._asked.predicates[row]]) for row in self._rows()]

    def _rows(self) -> list[int]:
        rows = {id(answer): row for row, answer in enumerate(self._made)}
        if any(id(answer) not in rows for answer in self):
            raise PyneuroError(
                "this list has answers of another prediction: make a frame of each, and join those"
            )
        return [rows[id(answer)] for answer in self]

    def _repr_html_(self) -> str | None:
        from pyneuro.display.html import of_answers

        try:
            return of_answers(self)
        except PyneuroError:  # IPython then shows the list as text
            return None
