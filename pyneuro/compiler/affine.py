"""Rewrites for a plan that runs many times with the same input statistics, as a kept minibatch does.

A layer that many rules add to is a sparse sum of many small products, such as

    add(sparse(stack(linear(A, x), linear(B, y), weights(e(1), e(2)))), b)

If x and y are constants, all of that is linear in the weights. So it is one product `affine(X, A, B, e, b)`,
where the constant X has the columns of x and of y, summed for each row, and a count for each of the vectors.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pyneuro.arrays import Array, groups_of, is_identity, offsets_of, owners_of, stable_order, take_segments
from pyneuro.compiler.builder import Fold, is_random
from pyneuro.compiler.passes import is_sparse, reader_counts
from pyneuro.ir.plan import (
    Apply,
    Constant,
    Node,
    Operand,
    Operation,
    Plan,
    Reduce,
    Stack,
    Standardized,
    WeightRows,
    rewired,
    sources_of,
)

# What an entry of a sparse sum costs, and what any operation does, in entries of X.
_ENTRY_COST, _OPERATION_COST = 16, 8192
_MOST_READS = 2  # a sum whose rows are read more often than this, on average, is computed by itself


def fold_statistics(plan: Plan, standardize: Callable[[Standardized], Array], fold: Fold) -> Plan:
    """Standardised facts become constants, and so does all that depends only on constants."""
    nodes = list(plan.nodes)
    for number, node in enumerate(nodes):
        sources = [nodes[source].operation for source in sources_of(node.operation)]
        if isinstance(node.operation, Standardized) and isinstance(node.operation.facts, Constant):
            nodes[number] = node.doing(Constant(standardize(node.operation)))
        elif (
            sources and all(isinstance(each, Constant) for each in sources) and not is_random(node.operation)
        ):
            nodes[number] = node.doing(Constant(fold(node, nodes)))
    return replace(plan, nodes=tuple(nodes))


@dataclass(frozen=True, slots=True, eq=False)
class _Addend:
    """For each k, a sum's row owners[k] gains the node's row index[k], times factors[k]."""

    node: int
    owners: Array
    index: Array
    factors: Array

    def through(self, operand: Operand, nodes: Sequence[Node]) -> "_Addend":
        """The same rows of one of the node's operands."""
        rows = operand.rows(nodes)
        index = np.full_like(self.index, rows[0]) if len(rows) == 1 else rows[self.index]
        return replace(self, node=operand.node, index=index)


class _Sum(NamedTuple):
    products: list[tuple[Operand, _Addend]]  # a matrix, and the constant vectors that it multiplies
    tables: list[_Addend]  # of a few vectors
    others: list[_Addend]
    inner: set[int]  # the nodes that it replaces


def join_sums(plan: Plan) -> Plan:
    """Make one `affine` of each sum where that pays. The plan has no fixpoint."""
    readers, replaced = reader_counts(plan), set[int]()
    sums: dict[int, _Sum] = {}
    for number in reversed(range(len(plan.nodes))):
        if number not in replaced and _is_sum(plan.nodes[number], plan.nodes):
            found = _parts_of(number, plan.nodes, readers.__getitem__)
            if len(found.products) + len(found.tables) > 1 and (found.products or not found.others):
                sums[number] = found
                replaced |= found.inner
    writer = _Writer(plan)
    for number, node in enumerate(plan.nodes):
        if number in sums:
            writer.numbers[number] = writer.sum(sums[number], node).node
        elif number not in replaced:
            writer.numbers[number] = writer.add(node.doing(rewired(node.operation, writer.moved))).node
    results = {key: replace(each, node=writer.numbers[each.node]) for key, each in plan.results.items()}
    return replace(plan, nodes=tuple(writer.nodes), results=results)


def _is_sum(node: Node, nodes: Sequence[Node]) -> bool:
    """Whether it adds up vectors of its own width."""
    match node.operation:
        case Reduce("sum") | Apply("add") if len(node.shape) == 1:
            return all(nodes[source].shape == node.shape for source in sources_of(node.operation))
    return False


def _parts_of(root: int, nodes: Sequence[Node], readers: Callable[[int], int]) -> _Sum:
    rows, found = nodes[root].rows, _Sum([], [], [], set())
    waiting = list(_opened(_Addend(root, np.arange(rows), np.arange(rows), np.ones(rows)), nodes))
    while waiting:
        addend = waiting.pop()
        node, is_private = nodes[addend.node], readers(addend.node) == 1
        is_read_seldom = len(addend.index) <= _MOST_READS * node.rows
        sparse_cost = _ENTRY_COST * len(addend.index) + _OPERATION_COST
        match node.operation:
            case Apply("linear", (matrix, vectors, *bias), ("",)) if (
                is_private
                and isinstance(constant := nodes[vectors.node].operation, Constant)
                and not is_sparse(constant.values)
                and (rows - 2 * node.rows) * constant.values.shape[1] <= sparse_cost
                and all(nodes[each.node].shape == node.shape for each in bias)
            ):
                found.products.append((matrix, addend.through(vectors, nodes)))
                found.inner.add(addend.node)
                waiting += [addend.through(each, nodes) for each in bias]
            case operation if is_private and (
                isinstance(operation, Stack) or (is_read_seldom and _is_sum(node, nodes))
            ):
                found.inner.add(addend.node)
                waiting += _opened(addend, nodes)
            case _:
                (found.tables if rows * node.rows <= sparse_cost else found.others).append(addend)
    return found


def _opened(addend: _Addend, nodes: Sequence[Node]) -> Iterator[_Addend]:
    """What a sum or a stack adds, in terms of its sources."""
    owners, index, factors = addend.owners, addend.index, addend.factors
    match operation := nodes[addend.node].operation:
        case Apply(_, operands):
            yield from (addend.through(operand, nodes) for operand in operands)
        case Stack(operands):
            starts = offsets_of(np.array([operand.count(nodes) for operand in operands]))
            for position, own in groups_of(starts.searchsorted(index, "right") - 1):
                piece = _Addend(addend.node, owners[own], index[own] - starts[position], factors[own])
                yield piece.through(operands[position], nodes)
        case Reduce():
            entries, offsets = take_segments(operation.offsets, index)
            reads = owners_of(offsets)
            scaled = factors[reads] * (1 if operation.factors is None else operation.factors[entries])
            yield _Addend(operation.source, owners[reads], operation.index[entries], scaled)


class _Writer:
    """The nodes of the new plan."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.nodes: list[Node] = []
        self.numbers: dict[int, int] = {}  # where each of the old plan's nodes is

    def add(self, node: Node) -> Operand:
        self.nodes.append(node)
        return Operand(len(self.nodes) - 1)

    def moved(self, operand: Operand) -> Operand:
        return Operand(self.numbers[operand.node], operand.index)

    def sum(self, parts: _Sum, like: Node) -> Operand:
        old, rows = self._plan.nodes, like.rows
        families = self._by_family(parts.tables)
        columns = [_summed(addend, old[addend.node].operation, rows) for _, addend in parts.products]
        columns += [_counted(addend, old[addend.node].rows, rows) for own in families for addend in own]
        known = np.concatenate(columns, axis=1)
        operands = [self.add(Node(Constant(known), rows, known.shape[1:], like.rule))]
        operands += [self.moved(matrix) for matrix, _ in parts.products]
        operands += map(self._table, families)
        terms = [self.add(like.doing(Apply("affine", tuple(operands), (len(parts.products),))))]
        whole = [addend for addend in parts.others if _is_row_for_row(addend, old[addend.node].rows, rows)]
        terms += [self.moved(Operand(addend.node)) for addend in whole]
        if rest := [addend for addend in parts.others if addend not in whole]:
            terms.append(self._sparse_sum(rest, like))
        return terms[0] if len(terms) == 1 else self.add(like.doing(Apply("add", tuple(terms))))

    def _by_family(self, tables: Sequence[_Addend]) -> list[list[_Addend]]:
        """Members of one family are read together."""
        groups: dict[tuple[str, int], list[_Addend]] = {}
        for position, addend in enumerate(tables):
            key = "alone", position
            if isinstance(operation := self._plan.nodes[addend.node].operation, WeightRows):
                key = "family", self._plan.members[operation.members[0]].declaration
            groups.setdefault(key, []).append(addend)
        return list(groups.values())

    def _table(self, addends: Sequence[_Addend]) -> Operand:
        if len(addends) == 1:
            return self.moved(Operand(addends[0].node))
        nodes = [self._plan.nodes[addend.node] for addend in addends]
        members = np.concatenate([n.operation.members for n in nodes if isinstance(n.operation, WeightRows)])
        return self.add(replace(nodes[0], operation=WeightRows(members), rows=len(members)))

    def _sparse_sum(self, addends: Sequence[_Addend], like: Node) -> Operand:
        sources = tuple(self.moved(Operand(addend.node)) for addend in addends)
        starts = offsets_of(np.array([source.count(self.nodes) for source in sources]))
        stacked = sources[0]
        if len(sources) > 1:
            stacked = self.add(replace(like, operation=Stack(sources), rows=int(starts[-1])))
        owners = np.concatenate([addend.owners for addend in addends])
        order = stable_order(owners)
        index = np.concatenate([a.index + start for a, start in zip(addends, starts, strict=False)])[order]
        factors = np.concatenate([addend.factors for addend in addends])[order]
        offsets = offsets_of(np.bincount(owners, minlength=like.rows))
        total = Reduce("sum", stacked.node, offsets, index, None if (factors == 1).all() else factors)
        return self.add(like.doing(total))


def _is_row_for_row(addend: _Addend, sources: int, rows: int) -> bool:
    is_plain = sources == rows and bool((addend.factors == 1).all())
    return is_plain and is_identity(addend.owners, rows) and is_identity(addend.index, rows)


def _summed(addend: _Addend, constant: Operation, rows: int) -> Array:
    """[rows, width] each row's sum of the constant's vectors."""
    assert isinstance(constant, Constant)
    sums = np.zeros((rows, constant.values.shape[1]))
    vectors = constant.values[addend.index] * addend.factors[:, None]
    if (addend.owners[1:] > addend.owners[:-1]).all():
        sums[addend.owners] = vectors
    else:
        np.add.at(sums, addend.owners, vectors)
    return sums


def _counted(addend: _Addend, vectors: int, rows: int) -> Array:
    """[rows, vectors] how much of each vector each row has."""
    cells = addend.owners * vectors + addend.index
    return np.bincount(cells, addend.factors, rows * vectors).reshape(rows, vectors)
