"""A sum's entries as a CSR matrix.

Term(index=[7, 4, 7], owners=[0, 0, 0]) has the offsets [0, 3] and the index [4, 7, 7]. Without repeats, that
is the index [4, 7] with the factors [1, 2].
"""

from typing import NamedTuple

import numpy as np

from pyneuro.arrays import Array, offsets_of, stable_order, starts_of_runs, take_segments
from pyneuro.compiler.sums import Term


class Matrix(NamedTuple):
    offsets: Array  # [rows + 1]
    columns: Array  # [entries], sorted in each row
    factors: Array | None  # [entries]; None: ones

    @staticmethod
    def of(term: Term, count: int, size: int) -> "Matrix":
        """It has a row for each of `count` owners, and `size` columns."""
        owners, factors = term.all_owners(), term.factors
        counts = np.bincount(owners, minlength=count)
        bits = max(size - 1, 0).bit_length()
        by_owner = None if factors is None else _by_owner(factors, owners, count)
        if factors is not None and by_owner is None:
            order = stable_order(owners << bits | term.index)
            return Matrix(offsets_of(counts), term.index[order], factors[order])
        # Narrow keys sort twice as fast.
        keys: Array = owners.astype(np.int32 if count << bits < 1 << 31 else np.int64)
        keys <<= bits
        keys |= term.index
        keys.sort()
        keys &= (1 << bits) - 1
        factors = None if by_owner is None or (by_owner == 1).all() else by_owner.repeat(counts)
        return Matrix(offsets_of(counts), keys.astype(np.int64, copy=False), factors)

    @property
    def is_gather(self) -> bool:
        is_square = len(self.columns) == len(self.offsets) - 1
        return self.factors is None and is_square and bool((np.diff(self.offsets) == 1).all())

    def take(self, rows: Array) -> "Matrix":
        entries, offsets = take_segments(self.offsets, rows)
        return Matrix(offsets, self.columns[entries], None if self.factors is None else self.factors[entries])

    def without_repeats(self) -> "Matrix":
        """Each entry occurs once, with the sum of its factors."""
        is_first = np.append(starts_of_runs(self.columns), True)
        is_first[self.offsets] = True
        if is_first.all():
            return self
        bounds = is_first.nonzero()[0]
        numbers = offsets_of(is_first)
        factors: Array
        if self.factors is None:
            factors = np.diff(bounds).astype(np.float64)
        else:
            factors = np.bincount(numbers[1:-1] - 1, self.factors)
        return Matrix(
            numbers[self.offsets], self.columns[bounds[:-1]], None if (factors == 1).all() else factors
        )


def _by_owner(factors: Array, owners: Array, count: int) -> Array | None:
    """Each owner's factor, if all its entries have the same one, as those of a mean do."""
    shared = np.ones(count)
    shared[owners] = factors
    return shared if (shared[owners] == factors).all() else None
