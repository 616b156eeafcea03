"""What is known of where a model's weights come from. Weight files keep it; a state dict does not."""

from dataclasses import dataclass, field

from torch import Tensor

from pyneuro.errors import DataError
from pyneuro.ir.program import ColumnTypes
from pyneuro.model.query_set import QuerySet
from pyneuro.model.trained_labels import FITTED, TrainedLabels

# The "mean" of each component of an output's labels, or each class's share; for regression also the "median".
TypicalLabel = dict[str, list[float]]


@dataclass(slots=True, eq=False)
class Provenance:
    labels: TrainedLabels = field(default_factory=TrainedLabels)
    outputs: set[str] = field(default_factory=set)  # the keys of those labels
    column_types: ColumnTypes = field(default_factory=dict)
    typical_labels: dict[str, TypicalLabel] = field(default_factory=dict)  # of the last run's training part
    epoch: int = 0  # whose weights the trainer last left in the model
    # The statistics that `ground` took from all of a graph's labels, until something is trained with them.
    provisional: dict[str, Tensor] | None = None

    def note(self, graph: QuerySet, role: int = FITTED) -> None:
        """Record that the graph's labels were trained on, or that they chose the epoch."""
        if graph.noted_in is self.labels:
            return
        self.labels.add(graph.marks, role)
        if role == FITTED:
            graph.noted_in = self.labels
            self.outputs |= graph.labels.keys()
            self.adopt_types(graph.column_types)
            self.provisional = None

    def adopt_types(self, found: ColumnTypes) -> None:
        """A type that is known already stays."""
        new = {
            key: columns for key, columns in found.items() if not _is_known(self.column_types.get(key, []))
        }
        self.column_types = self.column_types | new

    def require_types(self, found: ColumnTypes, subject: str) -> None:
        """For a graph that was grounded without these weights at hand."""
        for key, columns in found.items():
            for (name, kind), (_, trained) in zip(columns, self.column_types.get(key, []), strict=False):
                if "/" in key and kind != trained and "any" not in (kind, trained):
                    raise DataError(
                        f"{subject} read the column {name} of {key} as {kind}, but the weights were trained"
                        f" with it as {trained}: write {name}:{trained} in its source, and ground again"
                    )


def _is_known(columns: list[list[str]]) -> bool:
    return any(kind != "any" for _, kind in columns)
