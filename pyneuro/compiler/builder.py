"""Add operations to a plan, computing each distinct row once.

Two rows are merged when the same function takes the same rows, or the same multiset of them. So equal proofs
merge from the leaves up, within and across examples, by structure and never by comparing weighted values.
What does not depend on a weight is computed here, once.

For example, tanh of the rows [3, 5, 3] of a node is a new node of two rows, read as [0, 1, 0].
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pyneuro.arrays import Array, distinct, distinct_rows, is_identity, is_uniform, renumber
from pyneuro.compiler.matrix import Matrix
from pyneuro.compiler.merge import equal_rows, equal_segments
from pyneuro.compiler.sums import Sum, Term, joined
from pyneuro.ir.plan import (
    Apply,
    Constant,
    Node,
    Operand,
    Operation,
    Reduce,
    Stack,
    Standardized,
    sources_of,
)
from pyneuro.ir.program import CallConstant, Member, Shape
from pyneuro.language.functions.definition import Trait
from pyneuro.language.functions.registry import find_function, function_of

# Computes one node whose sources are all constants.
Fold = Callable[[Node, Sequence[Node]], Array]

# Merged rows are gathered by whatever reads them, which costs more than a few rows save.
WORTH_MERGING = 0.95


class Builder:
    def __init__(self, fold: Fold, *, merge: bool) -> None:
        self.nodes: list[Node] = []
        self.fold = fold
        self.merge = merge
        self.rule = -1
        self._numbers: dict[float, int] = {}

    def add(self, operation: Operation, rows: int, shape: Shape, index: Array | None = None) -> Sum:
        """A new node, of which instance i is row index[i], or else row i."""
        index = np.arange(rows) if index is None else index
        node = Node(operation, rows, shape, self.rule)
        sources = [self.nodes[source].operation for source in sources_of(operation)]
        if sources and all(isinstance(source, Constant) for source in sources) and not is_random(operation):
            return self.take(self.constant(self.fold(node, self.nodes)), index)
        self.nodes.append(node)
        return Sum(len(index), shape, (Term(len(self.nodes) - 1, index),))

    def constant(self, values: Array, statistics: tuple[Member, ...] = ()) -> Sum:
        index = np.arange(len(values))
        if self.merge:
            first, index = equal_rows(values)
            values = values.take(first, 0) if len(first) < len(values) else values
        operation = Standardized(Constant(values), statistics) if statistics else Constant(values)
        return self.add(operation, len(values), values.shape[1:], index)

    def number(self, value: float, count: int) -> Sum:
        if value not in self._numbers:
            self._numbers[value] = self.constant(np.array([value])).terms[0].node
        return self.repeated(self._numbers[value], 0, count)

    def repeated(self, node: int, row: int, count: int) -> Sum:
        """Instances that are all one row."""
        return Sum(count, self.nodes[node].shape, (Term(node, np.full(count, row)),))

    def is_known(self, value: Sum) -> bool:
        return all(isinstance(self.nodes[term.node].operation, Constant) for term in value.terms)

    def known(self, value: Sum) -> Array | None:
        """The value of each instance, if it depends on no weight."""
        if not self.is_known(value):
            return None
        term = self.computed(value)
        operation = self.nodes[term.node].operation
        assert isinstance(operation, Constant)
        return operation.values[term.index]

    def take(self, value: Sum, instances: Array) -> Sum:
        term = self.computed(value)
        is_in_place = len(instances) > value.count and is_identity(term.index, self.nodes[term.node].rows)
        return Sum(
            len(instances),
            value.shape,
            (Term(term.node, instances if is_in_place else term.index[instances]),),
        )

    def settled(self, value: Sum) -> Sum:
        """The same value, computed now: worth it when it is used more than once."""
        return Sum(value.count, value.shape, (self.computed(value),))

    def apply(self, name: str, arguments: Sequence[Sum], constants: tuple[CallConstant, ...] = ()) -> Sum:
        function = find_function(name, len(arguments) + len(constants))
        shape = function.shape(*(argument.shape for argument in arguments), *constants)
        terms = [self.computed(argument) for argument in arguments]
        count = arguments[0].count
        may_merge = Trait.RANDOM not in function.traits
        indices, kinds = [term.index for term in terms], None
        if may_merge:
            indices = [index[:1] if is_uniform(index) else index for index in indices]
        if self.merge and may_merge and count > 1:
            indices, kinds = self._distinct_instances(terms, indices)
            count = max(map(len, indices))
        # Single rows alone would give a single row.
        if count > 1 and all(len(index) == 1 for index in indices):
            indices = [term.index for term in terms]
        operands = tuple(
            Operand(term.node, None if is_identity(index, self.nodes[term.node].rows) else index)
            for term, index in zip(terms, indices, strict=True)
        )
        return self.add(Apply(name, operands, constants), count, shape, kinds)

    def _distinct_instances(self, terms: Sequence[Term], indices: list[Array]) -> tuple[list[Array], Array]:
        """Each argument's rows for the distinct instances, and each instance's kind. A single row stays."""
        varying = [position for position, index in enumerate(indices) if len(index) > 1]
        if not varying:
            return indices, np.zeros(len(terms[0].index), np.int64)
        if len(varying) > 1:
            first, kinds = distinct_rows([indices[position] for position in varying])
            return [index if len(index) == 1 else index[first] for index in indices], kinds
        own, size = indices[varying[0]], self.nodes[terms[varying[0]].node].rows
        used = distinct(own, size)
        return [index if len(index) == 1 else used for index in indices], renumber(own, used, size)

    def reduce(self, kind: str, value: Sum, owners: Array, count: int) -> Sum:
        """The max, min or product of each owner's instances. Every owner has one."""
        term = self.computed(value)
        if value.count == count:
            return Sum(count, value.shape, (Term(term.node, term.index[np.argsort(owners)]),))
        return self._reduced(kind, [Term(term.node, term.index, owners)], count, value.shape)

    def computed(self, value: Sum) -> Term:
        """One node that holds every instance, and the row of each."""
        if len(value.terms) == 1 and value.terms[0].is_gather:
            return value.terms[0]
        if not value.terms:
            return self.take(self.constant(np.zeros((1, *value.shape))), np.zeros(value.count, int)).terms[0]
        # A sparse product gathers and adds in one pass. A term with a row for each instance is added apart.
        dense = [term for term in value.terms if term.is_gather and self._is_dense(term, value)]
        sparse = [term for term in value.terms if not any(term is other for other in dense)]
        parts = [Sum(value.count, value.shape, (term,)) for term in dense]
        if len(sparse) == 1 and sparse[0].is_gather:
            parts.insert(0, replace(value, terms=(sparse[0],)))
        elif sparse:
            parts.insert(0, self._reduced("sum", sparse, value.count, value.shape))
        return (parts[0] if len(parts) == 1 else self.apply("add", parts)).terms[0]

    def _is_dense(self, term: Term, value: Sum) -> bool:
        if value.count == 1 or self.nodes[term.node].rows == 1:
            return len(value.terms) < 16
        if any(other.node == term.node for other in value.terms if other is not term):
            return False
        rows = self.nodes[term.node].rows
        return WORTH_MERGING * value.count <= rows <= value.count or is_uniform(term.index)

    def _reduced(self, kind: str, terms: Sequence[Term], count: int, shape: Shape) -> Sum:
        term = self._one_source(terms, shape)
        source, size = term.node, self.nodes[term.node].rows
        matrix = Matrix.of(term, count, size)
        del term
        # Repeats that have no factors compare as they are, and merging leaves fewer of them to add up.
        if kind == "sum" and matrix.factors is not None:
            matrix = matrix.without_repeats()
        if matrix.is_gather:
            return Sum(count, shape, (Term(source, matrix.columns),))
        kinds = None
        if self.merge and (merged := equal_segments(*matrix, size, WORTH_MERGING * count)):
            matrix, kinds = matrix.take(merged[0]), merged[1]
        if kind == "sum" and matrix.factors is None:
            matrix = matrix.without_repeats()
        return self.add(Reduce(kind, source, *matrix), len(matrix.offsets) - 1, shape, kinds)

    def _one_source(self, terms: Sequence[Term], shape: Shape) -> Term:
        """The terms as one. If they read several nodes, those are stacked into a new node."""
        by_node: dict[int, list[Term]] = {}
        for term in terms:
            by_node.setdefault(term.node, []).append(term)
        operands, moved, starts, size = [], [], [], 0
        for node, own in by_node.items():
            rows = self.nodes[node].rows
            # Reading a few rows of a large node directly would give it a large gradient each time.
            if sum(len(term.index) for term in own) * 4 < rows:
                used = distinct(np.concatenate([term.index for term in own]), rows)
                own = [replace(term, index=renumber(term.index, used, rows)) for term in own]
                operands.append(Operand(node, used))
            else:
                operands.append(Operand(node))
            moved += own
            starts += [size] * len(own)
            size += operands[-1].count(self.nodes)
        entries = joined(moved, starts)
        if len(operands) == 1 and operands[0].index is None:
            return entries
        (stacked,) = self.add(Stack(tuple(operands)), size, shape, entries.index).terms
        return replace(entries, node=stacked.node, index=stacked.index)


def is_random(operation: Operation) -> bool:
    return isinstance(operation, Apply) and Trait.RANDOM in function_of(operation).traits
