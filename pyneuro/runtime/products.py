"""The product of each segment's rows, by multiplying them in pairs.

Nothing is divided, so derivatives of any order are right where factors are zero.
"""

import math
from functools import partial
from operator import itemgetter

import numpy as np
import torch
from torch import Tensor

from pyneuro.arrays import Array, offsets_of, owners_of
from pyneuro.language.functions.definition import plain
from pyneuro.runtime.kernels import Place
from pyneuro.runtime.scaled import Numbers, Scaled, arranged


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
        """In the first of these that cannot overflow: the source's type, double precision, and `Scaled`."""
        largest = plain(source).abs().max().item()
        fits = largest <= self._safe_factor(source.dtype)
        factors = source if fits else source.to(self.place.double.device).double()
        ones = factors.new_ones(1, *source.shape[1:])
        if largest <= self._safe_factor(factors.dtype):
            return self.multiply(factors, ones).to(source)
        return self.multiply(Scaled.of(factors), Scaled.of(ones)).over(0).to(source)

    def _safe_factor(self, dtype: torch.dtype) -> float:
        """No product of factors up to this size comes near overflowing."""
        return math.pow(torch.finfo(dtype).max, 0.25 / self.longest)

    def multiply(self, source: Numbers, one: Numbers) -> Numbers:
        rows = arranged(partial(_rows_at, self.layout), source, one)
        done: list[Numbers] = []
        left = len(self.layout)
        for count in self.finished:
            left -= count
            if count:
                done.insert(0, arranged(itemgetter(slice(left, left + count)), rows))
            if left:
                even, odd = (arranged(itemgetter(slice(start, left, 2)), rows) for start in (0, 1))
                rows, left = even * odd, left // 2
        return arranged(partial(_rows_at, self.positions), *done)


def _rows_at(index: Tensor, *pieces: Tensor) -> Tensor:
    return torch.cat(pieces).index_select(0, index.to(pieces[0].device))
