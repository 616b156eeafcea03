"""What a script needs to know of a view."""

from dataclasses import dataclass, field

from pyneuro.sql.nodes import Node

MANY = "_many"  # ends the name of the function that takes arrays


@dataclass(slots=True)
class View:
    key: str
    name: str  # unquoted, as are `questions` and the columns
    types: list[str]  # of the arguments
    columns: dict[str, str]  # the SQL type of each, with the arguments first
    select: Node
    # The position and type of each argument that asks for a score. A ranking's item is not among them.
    asked: dict[int, str]
    questions: str | None = None  # the table of what to score, where the rules cannot list it
    # On PostgreSQL: for some positions, the query for the arguments $1, $2, ... at those positions.
    given: dict[tuple[int, ...], Node] = field(default_factory=dict)
    many: Node | None = None  # and for an output, the query for the rows of the arrays $1, $2, ...
    has_function: bool = True
    unproved: list[float] | None = None

    @property
    def function(self) -> str:
        return self.key.rpartition("/")[0]

    @property
    def queries(self) -> list[Node]:
        return [self.select, *self.given.values(), *filter(None, [self.many])]

    @property
    def asked_columns(self) -> dict[str, str]:
        return {f"arg{n + 1}": kind for n, kind in self.asked.items()}

    @property
    def is_ranking(self) -> bool:
        return len(self.asked) < len(self.types)
