"""What is known of some queries apart from their proofs: their texts, worlds, labels and parts."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import torch

from pyneuro.arrays import Array
from pyneuro.errors import TrainingError
from pyneuro.ir.forest import ABSENT, QUERY_ARRAYS, Queries
from pyneuro.ir.program import ColumnTypes, Program
from pyneuro.options import at_least, require

Indices = Sequence[int] | Array | torch.Tensor


class QuerySet(ABC):
    def __init__(self, program: Program, asked: Queries, column_types: ColumnTypes) -> None:
        self.program = program
        self.asked = asked
        self.column_types = column_types
        self.noted_in: object = None  # the last record of trained labels that took these

    def __len__(self) -> int:
        return len(self.asked.atoms)

    @cached_property
    def queries(self) -> list[str]:
        """The atoms, as `writeq` prints them."""
        return self.asked.texts.tolist()

    @cached_property
    def examples(self) -> list[str | None]:
        return self.asked.examples.tolist()

    @cached_property
    def predicates(self) -> list[str]:
        return [self.asked.keys[number] for number in self.asked.predicates.tolist()]

    @cached_property
    def proved(self) -> Array:
        return self.asked.atoms != ABSENT

    @cached_property
    def parts(self) -> list[str | int] | None:
        """What `splits`, or else a graph's masks, say of each labelled query."""
        parts = self.asked.parts.tolist()
        return parts if self.labels and (self.program.has_splits or any(parts)) else None

    @property
    def labels(self) -> dict[str, Array]:
        return self.asked.labels

    @cached_property
    def loss_count(self) -> int:
        """How many losses `Model.loss` is the mean of."""
        count = int(self.proved.sum())
        for key, labels in self.labels.items():
            if self.program.outputs[key].names:
                known = ~np.isnan(labels[self.proved[self.rows(key)]])
                count += int(known.sum()) - len(known)
            elif self.program.outputs[key].ranking and labels.ndim == 2:  # one for each list
                count = len(np.unique(labels[self.proved, 0]))
        return count

    @property
    @abstractmethod
    def marks(self) -> Array:
        """For each query, the hashes by which it is known again."""

    def rows(self, key: str) -> Array:
        """The positions of one predicate's queries."""
        return self._layout[key][0] if key in self._layout else np.zeros(0, np.int64)

    @cached_property
    def _layout(self) -> dict[str, tuple[Array, Array]]:
        """For each predicate: its queries, and for each of them its row in the plan's result."""
        layout = {}
        for number, key in enumerate(self.asked.keys):
            rows = (self.asked.predicates == number).nonzero()[0]
            if len(rows):
                layout[key] = rows, np.cumsum(self.proved[rows]) - 1
        return layout

    def keys(self) -> list[str]:
        """The predicates that have a query here."""
        return list(self._layout)

    def _positions(self, indices: Indices) -> Array:
        chosen = np.asarray(indices.cpu() if isinstance(indices, torch.Tensor) else indices)
        if chosen.dtype == bool or (len(chosen) and chosen.min() < 0):
            chosen = np.arange(len(self))[chosen]
        return chosen.astype(np.int64, copy=False)

    def _queries_at(self, chosen: Array) -> Queries:
        arrays = {name: getattr(self.asked, name)[chosen] for name in QUERY_ARRAYS}
        return replace(self.asked, labels=self.labels_at(chosen), **arrays)

    def labels_at(self, chosen: Array) -> dict[str, Array]:
        """The labels of the queries at these positions."""
        asked = self.asked
        predicates = asked.predicates[chosen]
        labels = {}
        for key, all_labels in asked.labels.items():
            if len(own := chosen[predicates == asked.keys.index(key)]):
                labels[key] = all_labels[self.rows(key).searchsorted(own)]
        return labels

    @abstractmethod
    def select(self, indices: Indices, sample: int | None = None, seed: int | None = None) -> Self:
        """These queries, in this order."""

    def batches(
        self, size: int, shuffle: bool = False, seed: int | None = None, sample: int | None = None
    ) -> Iterator[Self]:
        """Minibatches of `size` queries, each as `select` makes it.

        With a network, a last query that would be alone joins the batch before: batch norm needs two.
        """
        random = random_generator(seed if shuffle or sample else 0)
        batches = self.batch_positions(size, random if shuffle else None)
        return self._select_each([(own, int(random.integers(1 << 62))) for own in batches], sample)

    def _select_each(self, batches: Sequence[tuple[Array, int]], sample: int | None) -> Iterator[Self]:
        """`select` for each batch's positions and seed."""
        return (self.select(positions, sample, seed) for positions, seed in batches)

    def batch_positions(self, size: int, shuffler: np.random.Generator | None) -> list[Array]:
        """The queries of each of `batches`."""
        require(at_least(1), size=size)
        order = np.arange(len(self)) if shuffler is None else shuffler.permutation(len(self))
        starts = list(range(0, len(self), size))
        if self.program.networks and len(starts) > 1 and len(self) % size == 1:
            starts.pop()
        return [order[start:end] for start, end in itertools.pairwise([*starts, len(self)])]

    def require_proofs(self) -> None:
        """Raise, with the reason, if a labelled query has no proof and its output does not allow that."""
        for key in self.labels:
            rows = self.rows(key)
            unproved = rows[~self.proved[rows]]
            output = self.program.outputs[key]
            if len(unproved) and output.unproved is None and not output.ranking:
                row = next((row for row in unproved if self.asked.reasons[row]), unproved[0])
                world = "" if self.examples[row] is None else f" in example {self.examples[row]}"
                others = f", like {len(unproved) - 1:,} more" if len(unproved) > 1 else ""
                raise TrainingError(
                    f"{output.where}: the labelled query {self.queries[row]}{world} has no proof{others}"
                    f"{self.asked.reasons[row]}\n"
                    f"If that is meant, give such queries a score: output({key}, Task, [unproved(Score)])"
                )


def random_generator(seed: int | None) -> np.random.Generator:
    return np.random.default_rng(int(torch.randint(1 << 62, ())) if seed is None else seed % (1 << 64))
