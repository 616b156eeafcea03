"""Long array operations in pieces, a thread for each. numpy releases the interpreter while it works."""

import itertools
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from pyneuro.arrays import Array

T = TypeVar("T")
R = TypeVar("R")

_FEWEST_ROWS = 1 << 17  # for a thread of its own
_CACHED_ROWS = 1 << 16  # a piece whose temporary arrays stay in the processor's cache


def core_count() -> int:
    """As many as torch may use, so that one setting holds for both."""
    return int(sys.modules["torch"].get_num_threads()) if "torch" in sys.modules else 1


def each_in_threads(job: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """For jobs that spend their time in numpy or scipy. After an error, no other is started."""
    if min(core_count(), len(items)) <= 1:
        return list(map(job, items))
    with ThreadPoolExecutor(core_count()) as pool:
        return list(pool.map(job, items))


def in_pieces(job: Callable[[slice], object], count: int) -> None:
    """Call `job` with slices that cover range(count)."""
    threads = max(1, min(core_count(), count // _FEWEST_ROWS))

    def run(start: int, stop: int) -> None:
        for first in range(start, stop, _CACHED_ROWS):
            job(slice(first, min(first + _CACHED_ROWS, stop)))

    if threads == 1:
        run(0, count)
        return
    bounds = itertools.pairwise(count * k // threads for k in range(threads + 1))
    with ThreadPoolExecutor(threads) as pool:
        for done in [pool.submit(run, *own) for own in bounds]:
            done.result()


def gathered(values: Array, rows: Array) -> Array:
    """values[rows], for rows that are not negative."""
    if len(rows) < 2 * _FEWEST_ROWS:
        return values[rows]
    result = np.empty(len(rows), values.dtype)
    in_pieces(lambda piece: values.take(rows[piece], out=result[piece], mode="clip"), len(rows))
    return result
