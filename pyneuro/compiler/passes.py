"""Rewrites from plan to plan. Each leaves the nodes that it replaces, for `keep_needed` to drop."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pyneuro.arrays import Array
from pyneuro.compiler.builder import WORTH_MERGING, Fold, is_random
from pyneuro.compiler.select import cut_rows, keep_needed
from pyneuro.ir.plan import (
    Apply,
    Constant,
    Node,
    Operand,
    Plan,
    Reduce,
    Standardized,
    operands_of,
    rewired,
    sources_of,
)
from pyneuro.language.functions.registry import find_function, function_of

# What a sparse product's entry costs, and each of its components, in multiplications of a dense product.
_ENTRY_COST, _COMPONENT_COST = 100, 4
NARROW = 16  # a product with fewer outputs does not fill the processor's vectors
SPARSE_WIDTH = 128  # constant features this wide may multiply as a sparse matrix
_SPARSE_DENSITY = 0.1  # if they are no denser than this
_SAMPLED_ROWS = 64


def is_sparse(features: Array) -> bool:
    """Whether constant vectors had better multiply as a sparse matrix."""
    sample = features[:_SAMPLED_ROWS]
    return (
        features.shape[1] >= SPARSE_WIDTH
        and 0 < int(np.count_nonzero(sample)) <= _SPARSE_DENSITY * sample.size
    )


def reader_counts(plan: Plan) -> Counter[int]:
    counts = Counter(source for node in plan.nodes for source in sources_of(node.operation))
    counts.update(result.node for result in plan.results.values())
    return counts


def _shared_product(node: Node, nodes: Sequence[Node]) -> tuple[Operand, Operand] | None:
    """The operands of one matrix times each row's vector."""
    match node.operation:
        case Apply("matmul", (matrix, vectors)) if matrix.count(nodes) == 1 and len(node.shape) == 1:
            return matrix, vectors
    return None


def order_products(plan: Plan, fold: Fold) -> Plan:
    """A matrix product and a sparse sum commute. Put the product on the side where it costs less.

    So sparse(W * x) becomes W * sparse(x) if W widens the rows, or x is constant; the reverse if it narrows.
    """
    nodes, readers = list(plan.nodes), reader_counts(plan)

    def sum_first(node: Node, total: Reduce) -> Apply | None:
        if (product := _shared_product(nodes[total.source], nodes)) is None or readers[total.source] > 1:
            return None
        matrix, vectors = product
        source, rows = nodes[vectors.node], nodes[total.source].rows
        known = isinstance(source.operation, Constant)
        if _saving(rows, node.rows, len(total.index), source.shape[0], node.shape[0], known) <= 0:
            return None
        index = total.index if vectors.index is None else vectors.index[total.index]
        summed = Node(replace(total, source=vectors.node, index=index), node.rows, source.shape, node.rule)
        nodes[total.source] = summed.doing(Constant(fold(summed, nodes))) if known else summed
        return Apply("matmul", (matrix, Operand(total.source)))

    def multiply_first(node: Node, matrix: Operand, sums: Operand) -> Reduce | None:
        total = nodes[sums.node].operation
        is_private = sums.index is None and readers[sums.node] == 1
        if not (isinstance(total, Reduce) and total.kind == "sum" and is_private and matrix.node < sums.node):
            return None
        rows = nodes[total.source].rows
        if _saving(rows, node.rows, len(total.index), nodes[sums.node].shape[0], node.shape[0], False) >= 0:
            return None
        nodes[sums.node] = Node(Apply("matmul", (matrix, Operand(total.source))), rows, node.shape, node.rule)
        return replace(total, source=sums.node)

    for number, node in enumerate(nodes):
        if isinstance(node.operation, Reduce) and node.operation.kind == "sum":
            nodes[number] = node.doing(sum_first(node, node.operation) or node.operation)
        elif product := _shared_product(node, nodes):
            nodes[number] = node.doing(multiply_first(node, *product) or node.operation)
    return replace(plan, nodes=tuple(nodes))


def _saving(sources: int, sums: int, entries: int, wide: int, narrow: int, known: bool) -> int:
    """What summing first saves over multiplying first. A sum of constants is computed once, so it is free."""
    product = max(wide, NARROW) * max(narrow, NARROW)  # of one row
    wide_sum, narrow_sum = (entries * (_ENTRY_COST + _COMPONENT_COST * width) for width in (wide, narrow))
    return sources * product + narrow_sum - (sums * product + (0 if known else wide_sum))


def absorb_gathers(plan: Plan) -> Plan:
    """A constant or a sparse product can give its rows in any order for nothing, which saves a gather.

    So add(%1[2, 0, 1], %2), where only this reads the constant %1 = [a, b, c], is add([c, a, b], %2).
    """
    nodes, readers = list(plan.nodes), reader_counts(plan)

    def can_reorder(number: int, depth: int = 4) -> bool:
        operation = nodes[number].operation
        if readers[number] > 1 or not isinstance(operation, Apply):
            return readers[number] == 1 and isinstance(operation, Constant | Standardized | Reduce)
        whole = [each.node for each in operation.operands if each.index is None and each.count(nodes) > 1]
        return depth > 0 and not is_random(operation) and all(can_reorder(each, depth - 1) for each in whole)

    def absorbed(operand: Operand) -> Operand:
        source, index = nodes[operand.node], operand.index
        if index is None or len(index) == 1 or source.rows == 1:
            return operand
        undoes_merging = source.rows < WORTH_MERGING * len(index)
        if undoes_merging or not can_reorder(operand.node):
            return operand
        reordered = cut_rows(source, index, nodes, whole=False)
        nodes[operand.node] = replace(source, operation=reordered, rows=len(index))
        return Operand(operand.node)

    for number in reversed(range(len(nodes))):
        if isinstance(operation := nodes[number].operation, Apply) and nodes[number].rows > 1:
            nodes[number] = nodes[number].doing(rewired(operation, absorbed))
    return replace(plan, nodes=tuple(nodes))


def join_products(plan: Plan, fold: Fold) -> Plan:
    """`A * x + B * y` is `[A B] * [x; y]`. It pays where x and y are constants, or the result is narrow."""
    readers = reader_counts(plan)
    joins = [_joinable(node, plan.nodes, readers) for node in plan.nodes]
    if not any(joins):
        return plan
    nodes: list[Node] = []
    numbers: list[int] = []  # where each of the plan's nodes is in `nodes`

    def concatenated(operands: Sequence[Operand], rows: int, like: Node) -> Operand:
        shapes = [nodes[each.node].shape for each in operands]
        node = Node(
            Apply("concat", tuple(operands)), rows, find_function("concat", 2).shape(*shapes), like.rule
        )
        known = all(isinstance(nodes[each.node].operation, Constant) for each in operands)
        nodes.append(node.doing(Constant(fold(node, nodes))) if known else node)
        return Operand(len(nodes) - 1)

    for node, joined in zip(plan.nodes, joins, strict=True):
        moved = rewired(node.operation, lambda each: Operand(numbers[each.node], each.index))
        node = node.doing(moved)
        if joined and isinstance(node.operation, Apply):
            operands = node.operation.operands
            pairs = [operands_of(nodes[operands[position].node].operation) for position in joined]
            matrices, vectors = zip(*pairs, strict=True)
            factors = concatenated(matrices, 1, node), concatenated(vectors, node.rows, node)
            node, total = node.doing(Apply("matmul", factors)), node
            if others := [each for position, each in enumerate(operands) if position not in joined]:
                nodes.append(node)
                node = total.doing(Apply("add", (Operand(len(nodes) - 1), *others)))
        numbers.append(len(nodes))
        nodes.append(node)
    results = {key: replace(result, node=numbers[result.node]) for key, result in plan.results.items()}
    # The products that were joined must go now, or they would count as readers.
    return keep_needed(replace(plan, nodes=tuple(nodes), results=results))


def _joinable(node: Node, nodes: Sequence[Node], readers: Counter[int]) -> list[int]:
    """The positions, in a sum, of one rule's products that are worth making one."""
    if not (isinstance(node.operation, Apply) and node.operation.function == "add" and node.rows > 1):
        return []
    kinds: dict[tuple[int, bool], list[int]] = {}
    for position, operand in enumerate(node.operation.operands):
        term = nodes[operand.node]
        product = _shared_product(term, nodes)
        if product and operand.index is None and readers[operand.node] == 1 and term.rows == node.rows:
            source = nodes[product[1].node]
            known = isinstance(source.operation, Constant)
            # A wide constant may be sparse, which joining would spoil.
            if term.shape == node.shape and (
                source.shape[0] < SPARSE_WIDTH if known else term.shape[0] < NARROW
            ):
                kinds.setdefault((term.rule, known), []).append(position)
    return next((positions for positions in kinds.values() if len(positions) > 1), [])


def fuse_layers(plan: Plan) -> Plan:
    """relu(add(matmul(W, x), b)) becomes linear(W, x, b, relu), which allocates one tensor."""
    nodes, readers = list(plan.nodes), reader_counts(plan)

    def private_linear(operand: Operand) -> Apply | None:
        """A `linear` with no activation yet, which nothing else reads."""
        match operation := nodes[operand.node].operation:
            case Apply("linear", _, ("",)) if operand.index is None and readers[operand.node] == 1:
                return operation
        return None

    for number, node in enumerate(nodes):
        fused = None
        match node.operation:
            case Apply("matmul", operands) if _shared_product(node, nodes):
                fused = Apply("linear", operands, ("",))
            case Apply("add", (one, other)):
                for product, bias in ((one, other), (other, one)):
                    linear = private_linear(product)
                    fits = bias.count(nodes) == 1 and nodes[product.node].rows == node.rows
                    if linear is not None and len(linear.operands) == 2 and fits:
                        fused = replace(linear, operands=(*linear.operands, bias))
            case Apply(function, (operand,)) if function_of(node.operation).in_place:
                if linear := private_linear(operand):
                    fused = replace(linear, constants=(function,))
        if fused is not None:
            nodes[number] = node.doing(fused)
    return replace(plan, nodes=tuple(nodes))
