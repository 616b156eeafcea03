"""Compute a probability again, for a loss, when floats have rounded it towards 0 or 1.

A product of 200 halves is 0 in single precision, and 1 less that product is 1 in double precision too. So the
end of the plan, from the logits on, is run once more in `Anchored` numbers, which hold both.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import reduce

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from pyneuro.arrays import owners_of
from pyneuro.compiler.builder import is_random
from pyneuro.ir.plan import Apply, Constant, Node, Operand, Plan, Reduce, Stack, sources_of
from pyneuro.ir.program import CallConstant
from pyneuro.language.functions.aggregators import COMBINATIONS
from pyneuro.language.functions.definition import Trait, padded
from pyneuro.language.functions.registry import find_function, function_of
from pyneuro.runtime.kernels import Place
from pyneuro.runtime.products import SegmentProduct
from pyneuro.runtime.scaled import Anchored, Scaled, arranged

_ARITHMETIC: dict[str, Callable[[Anchored, Anchored], Anchored]] = {
    "add": operator.add,
    "-": operator.sub,
    "multiply": operator.mul,
    "scale_rows": operator.mul,
}


class Recomputation:
    """One result of a plan. `given` lists the nodes whose values it takes from the ordinary run."""

    def __init__(self, plan: Plan, key: str, place: Place) -> None:
        self.nodes, self.result, self.place = plan.nodes, plan.results[key], place.double
        wanted, read = {self.result.node}, {self.result.node}
        self.steps: list[int] = []
        for number in reversed(range(self.result.node + 1)):
            operation = self.nodes[number].operation
            if (
                number in wanted
                and isinstance(operation, Apply | Stack | Reduce)
                and not is_random(operation)
            ):
                self.steps.append(number)
                read.update(sources_of(operation))
                if not _reads_logits(operation):
                    wanted.update(sources_of(operation))
        self.steps.reverse()
        leaves = {number: self.nodes[number].operation for number in sorted(read - set(self.steps))}
        self.constants = {number: own.values for number, own in leaves.items() if isinstance(own, Constant)}
        self.given = [number for number in leaves if number not in self.constants]

    def __call__(self, given: Mapping[int, Tensor]) -> Anchored:
        leaves = {number: given[number].to(self.place.device).double() for number in self.given}
        leaves |= {number: self.place.floats(values) for number, values in self.constants.items()}
        values = {number: Anchored.of(tensor) for number, tensor in leaves.items()}
        for number in self.steps:
            values[number] = self._node(self.nodes[number], values)
        return self._rows(Operand(self.result.node, self.result.index), values)

    def _rows(self, operand: Operand, values: Mapping[int, Anchored]) -> Anchored:
        if operand.index is None:
            return values[operand.node]
        index = self.place.index(operand.index)
        return arranged(lambda tensor: tensor.index_select(0, index), values[operand.node])

    def _node(self, node: Node, values: Mapping[int, Anchored]) -> Anchored:
        match operation := node.operation:
            case Stack(operands):
                return arranged(lambda *pieces: torch.cat(pieces), *(self._rows(o, values) for o in operands))
            case Apply(function, operands, constants):
                return _applied(function, [self._rows(each, values) for each in operands], constants)
        assert isinstance(operation, Reduce)
        offsets, source = operation.offsets, values[operation.source]
        if operation.kind == "product":
            product = SegmentProduct(offsets, operation.index, len(source.whole), self.place)
            one = Anchored.of(self.place.floats(np.ones((1, *node.shape))))
            return product.multiply(source, one)
        entries = self._rows(Operand(operation.source, operation.index), values)
        owners = self.place.index(owners_of(offsets))

        def reduced(kind: str, tensor: Tensor) -> Tensor:
            return COMBINATIONS[kind].run(tensor, owners, node.rows)

        if operation.kind == "sum":
            written = np.ones(offsets[-1]) if operation.factors is None else operation.factors
            factors = padded(self.place.floats(written), entries.whole.ndim)
        else:  # the mean of the entries that tie for the extreme
            ranks = entries.rank()
            wins = (ranks == reduced(operation.kind, ranks)[owners]).double()
            factors = wins / reduced("sum", wins)[owners]
        rest = entries.rest * Scaled.of(factors)
        top = reduced("max", rest.size).nan_to_num(neginf=0)
        total = Scaled.of(reduced("sum", rest.over(top[owners])), top)
        return Anchored.sum_of(reduced("sum", entries.whole * factors), total)


def _reads_logits(operation: Apply | Stack | Reduce) -> bool:
    """A layer with a bias or an activation counts, so that a whole network is never run again."""
    match operation:
        case Apply("linear", operands, (activation,)):
            return bool(activation) or len(operands) > 2
    return isinstance(operation, Apply) and Trait.OF_LOGITS in function_of(operation).traits


def _applied(name: str, arguments: Sequence[Anchored], constants: tuple[CallConstant, ...] = ()) -> Anchored:
    first = arguments[0]
    if name == "linear":
        total = _applied("add", [_applied("matmul", arguments[:2]), *arguments[2:]])
        return _applied(str(constants[0]), [total]) if constants[0] else total
    if name == "-" and len(arguments) == 1:
        return -first
    if name == "square":
        return first * first
    if name in _ARITHMETIC:
        axes = max(each.whole.ndim for each in arguments)
        aligned = [arranged(lambda tensor: padded(tensor, axes), each) for each in arguments]
        return reduce(_ARITHMETIC[name], aligned)

    function = find_function(name, len(arguments) + len(constants))

    def run(*tensors: Tensor) -> Tensor:
        return function.run(*tensors, *constants)

    if Trait.ARRANGES in function.traits:
        return arranged(run, *arguments)
    if name == "at":
        return arranged(lambda tensor: run(tensor, arguments[1].whole), first)
    numbers = [each.scaled() for each in arguments]
    if Trait.MULTILINEAR in function.traits:
        return _multilinear(run, numbers)
    floats = [each.over(0) for each in numbers]
    if name == "sigmoid":
        return _sigmoid(floats[0])
    if name == "softmax":
        return _exp(_log_softmax(floats[0]))
    return _exp(floats[0]) if name == "exp" else Anchored.of(run(*floats))


def _multilinear(run: Callable[..., Tensor], numbers: Sequence[Scaled]) -> Anchored:
    """Each argument's rows are scaled to about 1 before, and the result is scaled back."""
    tops = [each.size.reshape(len(each.size), -1).amax(1).nan_to_num(neginf=0) for each in numbers]
    result = run(*(each.over(padded(top, each.size.ndim)) for each, top in zip(numbers, tops, strict=True)))
    return Anchored.sum_of(
        torch.zeros_like(result), Scaled.of(result, padded(reduce(operator.add, tops), result.ndim))
    )


def _sigmoid(logits: Tensor) -> Anchored:
    high = (logits > 0).double()
    sign = 1 - 2 * high  # above zero, it is 1 less the sigmoid of the opposite
    return Anchored(high, Scaled.exp(F.logsigmoid(sign * logits)) * Scaled.of(sign))


def _log_softmax(logits: Tensor) -> Tensor:
    """Unlike torch's, it does not round to 0 for a component that is far ahead."""
    top, position = logits.max(-1, keepdim=True)
    is_top = position == torch.arange(logits.shape[-1], device=logits.device)
    gaps = (logits - top).masked_fill(is_top, 0)
    return gaps - gaps.exp().masked_fill(is_top, 0).sum(-1, keepdim=True).log1p()


def _exp(logarithms: Tensor) -> Anchored:
    near_one = logarithms.abs() < 0.25
    close, far = Scaled.of(logarithms.where(near_one, 0).expm1()), Scaled.exp(logarithms)
    rest = arranged(lambda one, other: torch.where(near_one, one, other), close, far)
    return Anchored.sum_of(near_one.double(), rest)
