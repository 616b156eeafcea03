"""The product of each segment's rows, by multiplying them in pairs.

Nothing is divided, so derivatives of any order are right where factors are zero.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from pyneuro.arrays import Array, offsets_of, owners_of
from pyneuro.runtime.kernels import Place
from pyneuro.runtime.scaled import Scaled
from pyneuro.runtime.transforms import plain

Number = TypeVar("Number", bound=Any)


class SegmentProduct:
    """Each segment is padded with ones to a power of two, and the longest come first.

    So [a b c] [d] is laid out as [a b c 1 d]. A round sets aside the finished segments, which are at the end,
    and multiplies the neighbours in the rest: [ab c], then [abc].
    """

    def __init__(self, offsets: Array, index: Array, sources: int, place: Place) -> None:
        lengths, owners = np.diff(offsets), owners_of(offsets)
        rounds = np.ceil(np.log2(lengths)).astype(np.int64)
        order = np.argsort(-rounds, kind="stable")
        padded = offsets_of(1 << rounds[order])
        positions = np.argsort(order)
        layout = np.full(padded[-1], sources)  # the row of ones comes after the source's
        layout[np.arange(len(index)) + (padded[positions] - offsets[:-1])[owners]] = index
        self.layout, self.positions = place.index(layout), place.index(positions)
        self.finished: list[int] = np.bincount(rounds).tolist()  # how many segments, before each round
        self.longest = int(lengths.max())
        self.place = place

    def __call__(self, source: Tensor) -> Tensor:
        largest = plain(source).abs().max().item()
        if largest <= self._safe_factor(source.dtype):
            return self._of_tensor(source)
        factors = source.to(self.place.double.device).double()
        if largest <= self._safe_factor(factors.dtype):
            return self._of_tensor(factors).to(source)
        one = Scaled.of(factors.new_ones(1, *source.shape[1:]))
        return self.multiply(Scaled.of(factors), one, Scaled.arranged).over(0).to(source)

    def _of_tensor(self, factors: Tensor) -> Tensor:
        ones = factors.new_ones(1, *factors.shape[1:])
        return self.multiply(factors, ones, lambda arrange, tensors: arrange(*tensors))

    def _safe_factor(self, dtype: torch.dtype) -> float:
        """No product of factors up to this size comes near overflowing."""
        return math.pow(torch.finfo(dtype).max, 0.25 / self.longest)

    def multiply(
        self,
        source: Number,
        one: Number,
        arranged: Callable[[Callable[..., Tensor], Sequence[Number]], Number],
    ) -> Number:
        """For any kind of number that has `*`. `arranged` applies a function that only moves rows."""
        rows = arranged(lambda *both: _rows_at(both, self.layout), [source, one])
        done: list[Number] = []
        left = len(self.layout)

        def part(start: int, stop: int, step: int) -> Number:
            return arranged(lambda tensor: tensor[start:stop:step], [rows])

        for count in self.finished:
            left -= count
            if count:
                done.insert(0, part(left, left + count, 1))
            if left:
                rows = part(0, left, 2) * part(1, left, 2)
                left //= 2
        return arranged(lambda *pieces: _rows_at(pieces, self.positions), done)


def _rows_at(pieces: Sequence[Tensor], index: Tensor) -> Tensor:
    return torch.cat(list(pieces)).index_select(0, index.to(pieces[0].device))
