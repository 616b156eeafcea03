"""Operations whose index structures are built once, and then run many times."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from pyneuro.arrays import Array, offsets_of, owners_of, stable_order, starts_of_runs
from pyneuro.compiler.passes import NARROW
from pyneuro.language.functions.vectors import LAYER_NORM_EPSILON, layer_norm
from pyneuro.runtime.transforms import is_batched_gradient, is_transforming, outside_transforms, pullback

CPU = torch.device("cpu")
_MANY_ENTRIES = 1000  # fewer are not worth importing scipy for


@dataclass(frozen=True, slots=True)
class Place:
    """The device and float type that a plan runs with."""

    device: torch.device
    dtype: torch.dtype

    @property
    def wide(self) -> "Place":
        """In single precision or more, as losses are."""
        return Place(self.device, torch.promote_types(self.dtype, torch.float32))

    @property
    def double(self) -> "Place":
        """The nearest place with double precision, which Apple's GPUs lack."""
        return Place(CPU if self.device.type == "mps" else self.device, torch.float64)

    def cast(self, tensor: Tensor) -> Tensor:
        return tensor if tensor.dtype == self.dtype else tensor.to(self.dtype)

    def index(self, array: Array) -> Tensor:
        tensor = torch.from_numpy(array)
        return tensor if self.device == CPU else tensor.to(self.device)

    def floats(self, array: Array) -> Tensor:
        is_usable = array.flags.c_contiguous and array.flags.writeable
        return torch.from_numpy(array if is_usable else array.copy()).to(self.device, self.dtype)


def linear_kernel(rows: int, outputs: int, place: Place) -> Callable[..., Tensor]:
    """The BLAS vectorises along the result's rows, so a long, narrow result is faster made transposed."""
    return _narrow_linear if place.device.type == "cpu" and outputs < NARROW and rows >= 1000 else F.linear


def _narrow_linear(vectors: Tensor, matrix: Tensor, bias: Tensor | None = None) -> Tensor:
    product = matrix @ vectors.T if bias is None else torch.addmm(bias.unsqueeze(1), matrix, vectors.T)
    return product.T.contiguous()


def fused_layer_norm(tensor: Tensor) -> Tensor:
    """torch's fast kernel gives values and plain gradients, and the formula all other derivatives."""
    return layer_norm(tensor) if is_transforming() else _LayerNorm.apply(tensor)


class _LayerNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, tensor: Tensor) -> Tensor:
        result, mean, scale = torch.native_layer_norm(
            tensor, tensor.shape[-1:], None, None, LAYER_NORM_EPSILON
        )
        ctx.save_for_backward(tensor, mean, scale)
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        tensor, mean, scale = ctx.saved_tensors
        # Under CUDA's autocast, the kernel has widened a narrow tensor.
        if torch.is_grad_enabled() or is_transforming() or gradient.dtype != tensor.dtype:
            return pullback(layer_norm, tensor)(gradient.to(tensor.dtype))[0]
        gradients: tuple[Tensor, ...] = torch.ops.aten.native_layer_norm_backward(
            gradient, tensor, tensor.shape[-1:], mean, scale, None, None, (True, False, False)
        )
        return gradients[0]


class SparseMatrix:
    """A constant CSR matrix. Its product gathers, scales and sums in one pass, and so does the gradient's."""

    def __init__(
        self, offsets: Array, index: Array, factors: Array | None, columns: int, place: Place
    ) -> None:
        self._columns = columns
        self._place = place
        self._parts: dict[tuple[int, int], SparseMatrix] = {}
        self.offsets = place.index(offsets)
        self.index = place.index(index)
        self.factors = None if factors is None else place.floats(factors)
        if self.factors is not None and place == Place(CPU, torch.float32):
            factors = self.factors.numpy()  # already rounded, for the parts and the transpose
        self._arrays = offsets, index, factors

    @cached_property
    def transposed(self) -> "SparseMatrix":
        offsets, index, factors = self._arrays
        arrays = _transposed(offsets, index, factors, self._columns)
        with outside_transforms():
            return SparseMatrix(*arrays, len(offsets) - 1, self._place)

    def part(self, rows: slice) -> "SparseMatrix":
        """These rows. It shares the entries of the whole, and is kept."""
        if (key := (rows.start, rows.stop)) not in self._parts:
            offsets, index, factors = self._arrays
            own = offsets[rows.start : rows.stop + 1]
            entries = slice(own[0], own[-1])
            factors = None if factors is None else factors[entries]
            self._parts[key] = SparseMatrix(own - own[0], index[entries], factors, self._columns, self._place)
        return self._parts[key]

    def times(self, dense: Tensor) -> Tensor:
        flat = (dense if dense.ndim == 2 else dense.reshape(len(dense), -1)).detach().contiguous()
        product = torch.embedding_bag(flat, self.index, self.offsets, False, 0, False, self.factors, True)[0]
        return product if dense.ndim == 2 else product.view(-1, *dense.shape[1:])

    def __call__(self, dense: Tensor) -> Tensor:
        if is_transforming() or is_batched_gradient(dense):
            return self._times_in_steps(dense)
        return _SparseProduct.apply(dense, self) if dense.requires_grad else self.times(dense)

    def _times_in_steps(self, dense: Tensor) -> Tensor:
        """Slower, by operations that every transform of torch supports."""
        entries = dense.index_select(0, self.index)
        if self.factors is not None:
            entries = entries * self.factors.view(-1, *[1] * (dense.ndim - 1))
        owners = self._place.index(owners_of(self._arrays[0]))
        return entries.new_zeros(len(self.offsets) - 1, *dense.shape[1:]).index_add(0, owners, entries)


def _transposed(
    offsets: Array, index: Array, factors: Array | None, columns: int
) -> tuple[Array, Array, Array | None]:
    if len(index) < _MANY_ENTRIES:
        order = stable_order(index)
        counts = np.bincount(index, minlength=columns)
        return offsets_of(counts), owners_of(offsets)[order], None if factors is None else factors[order]
    # The counting sort behind `tocsc`, whose checks would take longer than a minibatch's sort.
    from scipy.sparse._sparsetools import csr_tocsc

    values = np.zeros(len(index), np.int8) if factors is None else factors
    starts, owners, moved = (
        np.empty(columns + 1, np.int64),
        np.empty(len(index), np.int64),
        np.empty_like(values),
    )
    csr_tocsc(len(offsets) - 1, columns, offsets, index, values, starts, owners, moved)
    return starts, owners, None if factors is None else moved


class _SparseProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, dense: Tensor, matrix: SparseMatrix) -> Tensor:
        ctx.matrix = matrix
        return matrix.times(dense)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.matrix.transposed(gradient), None


class FamilyProduct:
    """Row i is matrices[members[i]] @ vectors[rows[i]], with no copy of a matrix for each row.

    A few members take one product each. Many are cut into tiles of equal height, for one batched product.
    """

    _FEW = 12

    def __init__(self, members: Array, rows: Array, place: Place) -> None:
        order = stable_order(members)
        starts = starts_of_runs(members[order]).nonzero()[0]
        sizes = np.diff(starts, append=len(members))
        used = members[order[starts]]
        self.few = len(used) <= self._FEW and bool((order[1:] > order[:-1]).all())
        if self.few:
            self.members, self.sizes, self.rows = used.tolist(), sizes.tolist(), place.index(rows)
            return
        self.height = max(1, len(members) // (2 * len(used)))
        tiles = -(-sizes // self.height)
        slots = np.empty(len(members), np.int64)
        slots[order] = np.arange(len(members)) + np.repeat(
            offsets_of(tiles)[:-1] * self.height - starts, sizes
        )
        padded = np.repeat(rows[order[starts]], tiles * self.height)
        padded[slots] = rows
        self.tile_members = place.index(np.repeat(used, tiles))
        self.rows, self.slots = place.index(padded), place.index(slots)

    def __call__(self, matrices: Tensor, vectors: Tensor) -> Tensor:
        gathered = vectors.index_select(0, self.rows)
        if self.few:
            each = matrices.unbind(0)
            pieces = zip(gathered.split(self.sizes), self.members, strict=True)
            return torch.cat([F.linear(piece, each[member]) for piece, member in pieces])
        tiles = gathered.view(-1, self.height, vectors.shape[1])
        products = tiles @ matrices.index_select(0, self.tile_members).transpose(1, 2)
        return products.flatten(0, 1).index_select(0, self.slots)
