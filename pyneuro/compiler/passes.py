"""Rewrites from plan to plan. Each leaves the nodes that it replaces, for `keep_needed` to drop."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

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
    renumbered,
    sources_of,
)
from pyneuro.language.functions.registry import function_of

# One entry of a sparse product costs about this many multiplications of a dense one.
_SPARSE_COST = 7
NARROW = 16  # a product with fewer outputs does not fill the processor's vectors
SPARSE_WIDTH = 128  # constant features this wide may multiply as a sparse matrix


def reader_counts(plan: Plan) -> Counter[int]:
    counts = Counter(source for node in plan.nodes for source in sources_of(node.operation))
    counts.update(result.node for result in plan.results.values())
    return counts


def _is_single(operand: Operand, nodes: Sequence[Node]) -> bool:
    return (nodes[operand.node].rows if operand.index is None else len(operand.index)) == 1


def _shared_product(node: Node, nodes: Sequence[Node]) -> tuple[Operand, Operand] | None:
    """The operands of one matrix times each row's vector."""
    match node.operation:
        case Apply("matmul", (matrix, vectors)) if _is_single(matrix, nodes) and len(node.shape) == 1:
            return matrix, vectors
    return None


def order_products(plan: Plan, fold: Fold) -> Plan:
    """A matrix product and a sparse sum commute. Put the product on the side where it costs less."""
    nodes, readers = list(plan.nodes), reader_counts(plan)
    for number, node in enumerate(nodes):
        operation = node.operation
        if isinstance(operation, Reduce) and operation.kind == "sum" and readers[operation.source] == 1:
            before = nodes[operation.source]
            if (product := _shared_product(before, nodes)) is None:
                continue
            matrix, vectors = product
            source = nodes[vectors.node]
            known = isinstance(source.operation, Constant)
            if (
                _saving(before.rows, node.rows, len(operation.index), source.shape[0], node.shape[0], known)
                > 0
            ):
                index = operation.index if vectors.index is None else vectors.index[operation.index]
                total = replace(
                    node, operation=replace(operation, source=vectors.node, index=index), shape=source.shape
                )
                nodes[operation.source] = (
                    replace(total, operation=Constant(fold(total, nodes))) if known else total
                )
                nodes[number] = replace(node, operation=Apply("matmul", (matrix, Operand(operation.source))))
        elif (product := _shared_product(node, nodes)) is not None:
            matrix, vectors = product
            before = nodes[vectors.node]
            total_first = before.operation
            if not (isinstance(total_first, Reduce) and total_first.kind == "sum"):
                continue
            if vectors.index is not None or readers[vectors.node] > 1 or matrix.node > vectors.node:
                continue
            rows = nodes[total_first.source].rows
            if _saving(rows, node.rows, len(total_first.index), before.shape[0], node.shape[0], False) < 0:
                multiply = Apply("matmul", (matrix, Operand(total_first.source)))
                nodes[vectors.node] = Node(multiply, rows, node.shape, node.rule)
                nodes[number] = replace(node, operation=replace(total_first, source=vectors.node))
    return replace(plan, nodes=tuple(nodes))


def _saving(sources: int, sums: int, entries: int, wide: int, narrow: int, known: bool) -> int:
    """What summing first saves over multiplying first. A sum of constants is computed once, so it is free."""
    multiply_first = sources * wide * narrow + _SPARSE_COST * entries * narrow
    return multiply_first - (sums * wide * narrow + (0 if known else _SPARSE_COST * entries * wide))


def absorb_gathers(plan: Plan) -> Plan:
    """A constant or a sparse product can give its rows in any order for nothing, which saves a gather."""
    nodes, readers = list(plan.nodes), reader_counts(plan)

    def can_reorder(number: int, depth: int = 4) -> bool:
        operation = nodes[number].operation
        if readers[number] > 1 or not isinstance(operation, Apply):
            return readers[number] == 1 and isinstance(operation, Constant | Standardized | Reduce)
        return (
            depth > 0
            and not is_random(operation)
            and all(
                each.index is not None or _is_single(each, nodes) or can_reorder(each.node, depth - 1)
                for each in operation.operands
            )
        )

    def absorbed(operand: Operand) -> Operand:
        source, index = nodes[operand.node], operand.index
        if (
            index is None
            or not 1 < source.rows >= WORTH_MERGING * len(index)
            or not can_reorder(operand.node)
        ):
            return operand
        nodes[operand.node] = replace(
            source, operation=cut_rows(source, index, nodes, whole=False), rows=len(index)
        )
        return Operand(operand.node)

    for number in reversed(range(len(nodes))):
        if isinstance(operation := nodes[number].operation, Apply) and nodes[number].rows > 1:
            operands = tuple(
                each if _is_single(each, nodes) else absorbed(each) for each in operation.operands
            )
            nodes[number] = replace(nodes[number], operation=replace(operation, operands=operands))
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
            Apply("concat", tuple(operands)), rows, (*shapes[0][:-1], sum(s[-1] for s in shapes)), like.rule
        )
        known = all(isinstance(nodes[each.node].operation, Constant) for each in operands)
        nodes.append(replace(node, operation=Constant(fold(node, nodes))) if known else node)
        return Operand(len(nodes) - 1)

    for node, joined in zip(plan.nodes, joins, strict=True):
        node = replace(node, operation=renumbered(node.operation, numbers))
        if joined and isinstance(node.operation, Apply):
            operands = node.operation.operands
            pairs = [operands_of(nodes[operands[position].node].operation) for position in joined]
            matrices, vectors = zip(*pairs, strict=True)
            factors = concatenated(matrices, 1, node), concatenated(vectors, node.rows, node)
            node, total = replace(node, operation=Apply("matmul", factors)), node
            if others := [each for position, each in enumerate(operands) if position not in joined]:
                nodes.append(node)
                node = replace(total, operation=Apply("add", (Operand(len(nodes) - 1), *others)))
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
                source.shape[0] < SPARSE_WIDTH if known else node.shape[0] < NARROW
            ):
                kinds.setdefault((term.rule, known), []).append(position)
    return next((positions for positions in kinds.values() if len(positions) > 1), [])


def fuse_layers(plan: Plan) -> Plan:
    """A matrix product, a bias and an activation become one `linear`, which allocates one tensor."""
    nodes, readers = list(plan.nodes), reader_counts(plan)

    def private_linear(operand: Operand) -> Apply | None:
        operation = nodes[operand.node].operation
        is_open = isinstance(operation, Apply) and (operation.function, operation.constants) == (
            "linear",
            ("",),
        )
        return operation if is_open and operand.index is None and readers[operand.node] == 1 else None  # type: ignore[return-value]

    for number, node in enumerate(nodes):
        fused = None
        match node.operation:
            case Apply("matmul", operands) if _shared_product(node, nodes):
                fused = Apply("linear", operands, ("",))
            case Apply("add", (one, other)):
                for product, bias in ((one, other), (other, one)):
                    linear = private_linear(product)
                    fits = _is_single(bias, nodes) and nodes[product.node].rows == node.rows
                    if linear is not None and len(linear.operands) == 2 and fits:
                        fused = replace(linear, operands=(*linear.operands, bias))
            case Apply(function, (operand,)) if function_of(node.operation).in_place:
                if linear := private_linear(operand):
                    fused = replace(linear, constants=(function,))
        if fused is not None:
            nodes[number] = replace(node, operation=fused)
    return replace(plan, nodes=tuple(nodes))
