"""Cut a plan down to the rows that its results need. This drops dead rows, and makes minibatches."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pyneuro.arrays import Array, distinct, is_identity, renumber, take_segments
from pyneuro.ir.plan import (
    Apply,
    Constant,
    Feed,
    FinalState,
    Node,
    Operand,
    Operation,
    Plan,
    Reduce,
    Result,
    Stack,
    Standardized,
    State,
    WeightRows,
    operands_of,
    rewired,
)

_FIRST_ROW = np.zeros(1, np.int64)


def keep_needed(plan: Plan) -> Plan:
    """Go back from the results, noting the rows that each node must give, and then renumber.

        %1 = tanh(%0) : 4 rows;  y = %1[1, 3]   becomes   %1 = tanh(%0) : 2 rows;  y = %1[0, 1]

    Its cost follows the size of what is kept, so a small batch of a large plan is cheap.
    """
    nodes = plan.nodes
    wanted: dict[int, list[Array]] = {}
    for result in plan.results.values():
        wanted.setdefault(result.node, []).append(result.index)

    kept: dict[int, Array] = {}
    cut: dict[int, Operation] = {}
    ordered: set[int] = set()  # the ids of the arrays in `kept`, which need no sorting again
    for number in range(len(nodes) - 1, -1, -1):
        if number not in wanted:
            continue
        asked = wanted.pop(number)
        if nodes[number].rows == 1:
            rows = _FIRST_ROW
        elif isinstance(nodes[number].operation, State | FinalState):  # any row may depend on any other
            rows = np.arange(nodes[number].rows)
        elif all(rows is asked[0] for rows in asked) and id(asked[0]) in ordered:
            rows = asked[0]
        else:
            rows = distinct(asked[0] if len(asked) == 1 else np.concatenate(asked), nodes[number].rows)
            ordered.add(id(rows))
        kept[number] = rows
        operation = cut[number] = cut_rows(nodes[number], rows, nodes, whole=len(rows) == nodes[number].rows)
        if isinstance(operation, Reduce):
            wanted.setdefault(operation.source, []).append(operation.index)
        else:
            for operand in operands_of(operation):
                index = _FIRST_ROW if operand.index is None else operand.index
                wanted.setdefault(operand.node, []).append(index)

    numbers = {old: new for new, old in enumerate(reversed(kept))}

    def moved(operand: Operand) -> Operand:
        rows, index = kept[operand.node], operand.index
        if index is None or index is rows or len(index) == len(rows) == 1:
            return Operand(numbers[operand.node])
        index = renumber(index, rows, nodes[operand.node].rows)
        return Operand(numbers[operand.node], None if is_identity(index, len(rows)) else index)

    smaller = tuple(
        Node(rewired(cut[n], moved), len(kept[n]), nodes[n].shape, nodes[n].rule) for n in numbers
    )
    results = {
        key: Result(numbers[each.node], renumber(each.index, kept[each.node], nodes[each.node].rows))
        for key, each in plan.results.items()
    }
    return Plan(smaller, plan.members, results, plan.tally)


def trim_members(plan: Plan) -> Plan:
    """List only the weights that the plan reads."""
    used = plan.member_numbers()
    nodes = tuple(
        replace(node, operation=WeightRows(used.searchsorted(node.operation.members)))
        if isinstance(node.operation, WeightRows)
        else node
        for node in plan.nodes
    )
    return replace(plan, nodes=nodes, members=tuple(plan.used_members()))


def cut_rows(node: Node, rows: Array, nodes: Sequence[Node], *, whole: bool) -> Operation:
    """The operation for these rows alone. Every operand gets an index, still into the uncut source."""
    match operation := node.operation:
        case Constant() | Feed():
            return _cut_facts(operation, rows, whole=whole)
        case Standardized(facts):
            return replace(operation, facts=_cut_facts(facts, rows, whole=whole))
        case WeightRows(members):
            return operation if whole else WeightRows(members[rows])
        case State():
            return operation
        case FinalState(updates=updates):
            return replace(operation, updates=tuple(Operand(each.node, each.rows(nodes)) for each in updates))
        case Apply(function, operands, constants):
            return Apply(function, tuple(_cut_operand(each, rows, nodes) for each in operands), constants)
        case Stack(operands):
            pieces, start = [], 0
            for operand in operands:
                stop = start + operand.count(nodes)
                own = rows[rows.searchsorted(start) : rows.searchsorted(stop)] - start
                if len(own):
                    pieces.append(Operand(operand.node, own if operand.index is None else operand.index[own]))
                start = stop
            return Stack(tuple(pieces))
    if whole:
        return operation
    entries, offsets = take_segments(operation.offsets, rows)
    if len(entries) == 0:
        return Constant(np.zeros((len(rows), *node.shape)))
    factors = None if operation.factors is None else operation.factors[entries]
    return Reduce(operation.kind, operation.source, offsets, operation.index[entries], factors)


def _cut_facts(facts: Constant | Feed, rows: Array, *, whole: bool) -> Constant | Feed:
    if isinstance(facts, Feed):
        return Feed(facts.key, facts.rows[rows])
    return facts if whole else Constant(facts.values.take(rows, 0))


def _cut_operand(operand: Operand, rows: Array, nodes: Sequence[Node]) -> Operand:
    if operand.index is None:
        return Operand(operand.node, _FIRST_ROW if nodes[operand.node].rows == 1 else rows)
    return operand if len(operand.index) == 1 else Operand(operand.node, operand.index[rows])
