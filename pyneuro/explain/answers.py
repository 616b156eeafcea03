"""Finding the answer that the user means."""

from dataclasses import dataclass

from pyneuro.data import Data
from pyneuro.data.binding.bound import BoundData
from pyneuro.errors import GroundingError
from pyneuro.explain.text import in_world
from pyneuro.grounding.binding import bind_data
from pyneuro.grounding.ground import world_of
from pyneuro.grounding.ranking import asks_for_items
from pyneuro.ir.program import ColumnTypes
from pyneuro.language.source import Source
from pyneuro.model.best import rank
from pyneuro.model.grounding import ground_and_compile
from pyneuro.model.model import Model

_LISTED = 3


@dataclass(frozen=True, slots=True)
class Proved:
    atom: str
    example: str | None

    def __str__(self) -> str:
        return in_world(self.atom, self.example)


def bound_question(
    source: Source, data: Data | BoundData | None, goal: str, column_types: ColumnTypes
) -> BoundData:
    """`predict` takes a Graph and `ground` a list of goals, so both are easily given here."""
    if not isinstance(data, Data | BoundData | None) or not isinstance(goal, str):
        raise GroundingError(
            "an explanation takes a Data and then one goal as text, "
            f"not {type(data).__name__} and {type(goal).__name__}"
        )
    return bind_data(source, data, column_types)


def proved_answers(source: Source, bound: BoundData, goal: str, example: str | int | None) -> list[Proved]:
    graph = ground_and_compile(source, bound, [goal], world=world_of(bound, example))
    return [Proved(graph.queries[row], graph.examples[row]) for row in graph.proved.nonzero()[0]]


def best_answers(model: Model, bound: BoundData, goal: str, example: str | int | None) -> list[Proved]:
    """As `proved_answers`; but where the goal asks a ranking for items, its best ones in their order."""
    if not asks_for_items(model.source, bound, goal):
        return proved_answers(model.source, bound, goal, example)
    return [Proved(each.query, each.example) for each in rank(model, bound, goal, example=example)]


def listed(answers: list[Proved]) -> str:
    return ", ".join([*map(str, answers[:_LISTED]), *["..."] * (len(answers) > _LISTED)])
