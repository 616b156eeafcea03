"""What `importance` returns."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from pyneuro.explain.text import of_table


@dataclass(frozen=True, slots=True)
class Effect:
    """What shuffling one column does, or all the columns of a table."""

    table: str  # without tables, an input's key
    column: str | None
    role: str  # value, key, earlier labels, table; or "as Hour" for what is worked out from a time
    loss: float  # how much the mean loss rises
    error: float  # the standard error of that, over labels and shuffles
    metric: float  # how much the metric changes

    @property
    def name(self) -> str:
        is_key = self.table.rpartition("/")[2].isdigit()
        return self.table if self.column is None else f"{self.table}{' ' if is_key else '.'}{self.column}"


@dataclass(frozen=True, slots=True, repr=False)
class Importance:
    """Tables and columns, each list with the greatest rise of the loss first."""

    count: int
    unit: str  # of the count: held-out labels, or the queries of a ranking
    repeats: int
    loss: float  # with nothing shuffled
    metric_name: str
    metric: float
    tables: tuple[Effect, ...]
    columns: tuple[Effect, ...]
    times: tuple[str, ...]  # the columns that were kept as they are, lest a row move in time

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __repr__(self) -> str:
        shuffles = "once" if self.repeats == 1 else f"{self.repeats} times"
        lines = [
            f"On {self.count:,} held-out {self.unit} the loss is {self.loss:.3f}, and {self.metric_name} is"
            f" {self.metric:.3f}. Each line was shuffled {shuffles}.",
            self._table("Tables", self.tables),
            self._table("Columns", self.columns),
        ]
        if self.times:
            lines.append(f"Not shuffled, as they say when a row was known: {', '.join(self.times)}.")
        return "\n".join(lines)

    def _table(self, heading: str, effects: Sequence[Effect]) -> str:
        largest = max((abs(each.loss) for each in self.tables), default=0.0)
        digits = min(max(2 - math.floor(math.log10(largest)), 0), 6) if 0 < largest < math.inf else 3
        rows = [
            [
                each.name + f" ({each.role})" * (each.role not in ("value", "table")),
                f"{each.loss:+z.{digits}f}",
                f"{each.error:.{digits}f}",
                f"{each.metric:+z.3f}",
            ]
            for each in effects
        ]
        return of_table(heading, [["", "loss", "error", self.metric_name], *rows])
