"""All that `init` has decided about a model, before it is written."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pyneuro.ir.reach import reachable
from pyneuro.scaffold.ages import Age
from pyneuro.scaffold.histories import History
from pyneuro.scaffold.question_labels import Asking
from pyneuro.scaffold.question_times import Dating
from pyneuro.scaffold.summaries import Summary
from pyneuro.scaffold.survey import Table
from pyneuro.scaffold.timing import Timing
from pyneuro.scaffold.walk import Walk


@dataclass(frozen=True, eq=False)
class Design:
    walk: Walk
    timing: Timing
    tried: Sequence[History]
    summaries: Sequence[Summary]
    ages: Sequence[Age]
    asking: Asking | None  # if the target is the answer to a question
    dating: Dating

    @cached_property
    def tables(self) -> list[Table]:
        """Those that the model reads, if only for the time that they give to others."""
        read = [node.table for node in self.walk.nodes]
        read += [table for each in self.summaries for table in each.history.tables]
        read += self.asking.tables if self.asking else []
        read += [key.parent for age in self.ages for key in age.path]
        sources = {table: clock.sources for table, clock in self.walk.clocks.items()}
        found = reachable(dict.fromkeys(read), lambda table: (key.parent for key in sources.get(table, ())))
        return [table for table in found if table.is_stored]
