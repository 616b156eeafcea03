"""What grounding gives."""

from dataclasses import dataclass, field

from pyneuro.data.origins import Origin
from pyneuro.ir.forest import Forest, Queries
from pyneuro.ir.program import ColumnTypes


@dataclass(frozen=True, slots=True)
class Report:
    facts: dict[str, int]
    passed_over: dict[str, int]
    # For each of Program.rules:
    groundings: tuple[int, ...]
    seconds: tuple[float, ...]  # spent proving, by sampling every 10 ms
    repeated: dict[str, int] = field(default_factory=dict)  # facts and rows that equal an earlier one
    null_rows: dict[str, int] = field(default_factory=dict)  # rows that gave no fact
    unread_tables: tuple[str, ...] = ()
    column_types: ColumnTypes = field(default_factory=dict)
    origins: tuple[Origin, ...] = ()
    from_connection: bool = False  # it has tables of a database that is not among those files


@dataclass(frozen=True, slots=True, eq=False)
class Grounded:
    forest: Forest
    queries: Queries
    report: Report
