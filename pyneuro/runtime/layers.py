"""A layer is an activation of a sum of products. Its value and its gradients, written out for the CPU.

The gradient of a layer's result is such a sum too, with the matrices of its readers transposed. Both are
computed in tiles of rows, each of which stays in the processor's cache from the first term to the last.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from pyneuro.runtime.dense import add_product, empty_rows, outer_total
from pyneuro.runtime.kernels import SparseMatrix

_TILE = 2**19  # numbers in a tile, for each thread
_aten = torch.ops.aten


class Activation(NamedTuple):
    """Both write to `out`."""

    forward: Callable[[Tensor, Tensor], Tensor]  # of the sum, and `out`
    backward: Callable[[Tensor, Tensor, Tensor], Tensor]  # of the result's gradient, the result, and `out`


ACTIVATIONS = {
    "relu": Activation(
        lambda total, out: torch.clamp_min(total, 0, out=out),
        lambda gradient, result, out: _aten.threshold_backward.grad_input(
            gradient, result, 0, grad_input=out
        ),
    ),
    "tanh": Activation(
        lambda total, out: torch.tanh(total, out=out),
        lambda gradient, result, out: _aten.tanh_backward.grad_input(gradient, result, grad_input=out),
    ),
    "sigmoid": Activation(
        lambda total, out: torch.sigmoid(total, out=out),
        lambda gradient, result, out: _aten.sigmoid_backward.grad_input(gradient, result, grad_input=out),
    ),
}


class Term(NamedTuple):
    """A register's rows: as they are, or each times a matrix, or summed by a sparse matrix."""

    source: int
    matrix: int | None = None  # a register of [outputs, inputs]
    sparse: SparseMatrix | None = None


class Summand(NamedTuple):
    """A term with its tensors."""

    rows: Tensor
    matrix: Tensor | None = None  # [inputs, outputs]
    sparse: SparseMatrix | None = None


class Layer(NamedTuple):
    """activation(terms + biases), of the shape [rows, width]."""

    rows: int
    width: int
    terms: tuple[Term, ...]
    biases: tuple[int, ...] = ()  # registers of one row
    activation: Activation | None = None

    def registers(self) -> list[int]:
        matrices = [term.matrix for term in self.terms if term.matrix is not None]
        return [*(term.source for term in self.terms), *matrices, *self.biases]

    def forward(self, values: Mapping[int, Tensor]) -> Tensor:
        summands = [
            Summand(values[source], None if matrix is None else values[matrix].T, sparse)
            for source, matrix, sparse in self.terms
        ]
        bias = None
        for register in self.biases:
            bias = values[register] if bias is None else bias + values[register]
        activate = self.activation and self.activation.forward
        return _total(summands, bias, self.rows, self.width, activate)

    def backward(
        self, target: int, values: Mapping[int, Tensor], gradients: dict[int, list[Summand]]
    ) -> None:
        """Take the summands of the target's gradient, and add to those of the registers in `gradients`."""
        summands = gradients.pop(target, None)
        if not summands:
            return
        if self.activation is None:
            gradient = _total(summands, None, self.rows, self.width)
        else:
            gradient = _total(summands, None, self.rows, self.width, self.activation.backward, values[target])
        for source, matrix, sparse in self.terms:
            if matrix in gradients:
                gradients[matrix].append(Summand(outer_total(gradient, values[source])))
            if source in gradients:
                dense = None if matrix is None else values[matrix]
                gradients[source].append(Summand(gradient, dense, sparse and sparse.transposed))
        for bias in self.biases:
            if bias in gradients:
                gradients[bias].append(Summand(gradient.sum_to_size(values[bias].shape)))


def total_of(summands: Sequence[Summand], like: Tensor) -> Tensor:
    """The gradient of a register that no layer writes, which may be a matrix or a bias."""
    if all(each.matrix is None and each.sparse is None for each in summands):
        return sum((each.rows for each in summands[1:]), summands[0].rows)
    return _total(summands, None, *like.shape)


def _total(
    summands: Sequence[Summand],
    bias: Tensor | None,
    rows: int,
    width: int,
    finish: Callable[..., Tensor] | None = None,
    *others: Tensor,
) -> Tensor:
    """finish(summands + bias, *others). A lone plain summand is returned itself, and none is written to."""
    height = max(1, _TILE * torch.get_num_threads() // width)
    if rows <= height:
        total, own = _add_up(summands, bias, None)
        if finish is None:
            return total
        return finish(total, *others, torch.empty_like(total) if own is None else own)
    out = empty_rows(rows, width)
    for start in range(0, rows, height):
        tile = slice(start, min(rows, start + height))
        own = out[tile]
        total, _ = _add_up(_cut(summands, tile), bias, own)
        if finish is not None:
            finish(total, *(each[tile] for each in others), own)
        elif total is not own:
            own.copy_(total)
    return out


def _cut(summands: Sequence[Summand], tile: slice) -> Iterator[Summand]:
    for rows, matrix, sparse in summands:
        yield Summand(rows[tile], matrix) if sparse is None else Summand(rows, None, sparse.part(tile))


def _add_up(
    summands: Iterable[Summand], total: Tensor | None, out: Tensor | None
) -> tuple[Tensor, Tensor | None]:
    """The sum, and the tensor that it may write to: `out`, or else the first that it had to make."""
    for rows, matrix, sparse in summands:
        if matrix is not None:
            total = out = add_product(total, rows, matrix, out)
            continue
        if sparse is not None:
            rows = sparse.times(rows)
            out = rows if out is None else out
        if total is None:
            total = rows
        else:
            total = out = torch.add(rows, total, out=out)
    assert total is not None
    return total, out
