"""Matrix products of many rows in single precision on the CPU, without autograd.

torch's BLAS is several times slower than numpy's where a side of the matrix is narrow, and on some
processors for wide ones too. numpy gets the rows in blocks so small that it starts no threads, which would
compete with torch's.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from pyneuro.arrays import Array
from pyneuro.compiler.passes import NARROW
from pyneuro.runtime.choices import prefers_other

_BLOCK_WORK = 2**18  # multiplications, up to which OpenBLAS uses one thread
_FEWEST_ROWS = 1024  # for fewer, passing to numpy costs more than it saves
_MANY_ROWS = 4096
_LARGEST_MATRIX = 2**13  # numbers: a larger one would leave a block too few rows
_FEW_THREADS = 4  # more of torch's threads beat numpy's one
_HUGE_BYTES = 2**22
_ALIGNMENT = 64  # bytes, as torch aligns: a BLAS may round differently at another


def empty_rows(rows: int, width: int) -> Tensor:
    """A large one comes from numpy, which asks for huge pages and so saves most page faults."""
    size = 4 * rows * width
    if size < _HUGE_BYTES:
        return torch.empty(rows, width, dtype=torch.float32, device="cpu")
    room = np.empty(size + _ALIGNMENT, np.uint8)
    start = -room.ctypes.data % _ALIGNMENT
    return torch.from_numpy(room[start : start + size].view(np.float32).reshape(rows, width))


def add_product(total: Tensor | None, vectors: Tensor, matrix: Tensor, out: Tensor | None) -> Tensor:
    """`total + vectors @ matrix`, in `out` if there is one. That may be `total` itself."""
    if not _suits_numpy(vectors.shape[0], *matrix.shape):
        if total is None:
            return torch.mm(vectors, matrix, out=out)
        return torch.addmm(total, vectors, matrix, out=out)
    product = empty_rows(vectors.shape[0], matrix.shape[1]) if out is None or out is total else out
    _product_in_blocks(vectors.numpy(), np.ascontiguousarray(matrix.numpy()), product.numpy())
    return product if total is None else torch.add(product, total, out=product if out is None else out)


def outer_total(left: Tensor, right: Tensor) -> Tensor:
    """`left.T @ right`: the sum of the rows' outer products."""
    (rows, height), width = left.shape, right.shape[1]
    if _suits_numpy(rows, height, width):
        return torch.from_numpy(_outer_total_in_blocks(left.numpy(), right.numpy()))
    if width % NARROW and not height % NARROW:  # the BLAS vectorises along the result's rows
        return torch.mm(right.T, left).T
    return torch.mm(left.T, right)


def is_worth_writing_out(rows: int, width: int) -> bool:
    """Whether a layer of this shape gains more from these kernels than their Python costs."""
    return rows >= _MANY_ROWS or (width >= NARROW and _suits_numpy(rows, width, width))


def _suits_numpy(rows: int, height: int, width: int) -> bool:
    if rows < _FEWEST_ROWS or height * width > _LARGEST_MATRIX:
        return False
    if min(height, width) < NARROW:
        return torch.get_num_threads() <= _FEW_THREADS
    return torch.get_num_threads() == 1 and _numpy_wins_wide()


@cache
def _numpy_wins_wide() -> bool:
    """By the three products of a training step."""
    rows, matrix = np.ones((_FEWEST_ROWS, 64), np.float32), np.ones((64, 64), np.float32)
    out = np.empty_like(rows)
    vectors, weights, products = (torch.from_numpy(each).clone() for each in (rows, matrix, out))

    def by_torch() -> None:
        torch.mm(vectors, weights.T, out=products)
        torch.mm(vectors, weights, out=products)
        torch.mm(vectors.T, products, out=torch.empty_like(weights))

    def by_numpy() -> None:
        _product_in_blocks(rows, np.ascontiguousarray(matrix.T), out)
        _product_in_blocks(rows, matrix, out)
        _outer_total_in_blocks(rows, out)

    return prefers_other("wide-products", by_torch, by_numpy)


def _blocks(rows: Array, height: int) -> Array:
    """[blocks, height, width], without the rows that fill no block."""
    return rows[: len(rows) // height * height].reshape(-1, height, rows.shape[1])


def _product_in_blocks(vectors: Array, matrix: Array, out: Array) -> None:
    height = _BLOCK_WORK // matrix.size
    rest = len(vectors) // height * height
    with np.errstate(all="ignore"):
        if rest:
            np.matmul(_blocks(vectors, height), matrix, out=_blocks(out, height))
        np.matmul(vectors[rest:], matrix, out=out[rest:])


def _outer_total_in_blocks(left: Array, right: Array) -> Array:
    height = _BLOCK_WORK // (left.shape[1] * right.shape[1])
    rest = len(left) // height * height
    with np.errstate(all="ignore"):
        total: Array = left[rest:].T @ right[rest:]
        if rest:
            total += (_blocks(left, height).transpose(0, 2, 1) @ _blocks(right, height)).sum(0)
    return total
