"""Rough costs of a plan, which follow from its shape alone and so are the same on every machine."""

import math

from pyneuro.ir.plan import Constant, Node, Plan, Reduce, Standardized, fixpoints_around

_INDEXING = 4  # finding a row costs about as much as computing this many numbers
_LOOP_STEPS = 10
_BYTES_A_NUMBER = 12  # in the plan, and as a tensor
_BYTES_AN_ENTRY = 40  # its index and its factor, likewise, and in the transposed matrix
_BYTES_A_ROW = 16


def _entries(node: Node) -> int:
    return len(node.operation.index) if isinstance(node.operation, Reduce) else 0


def work_of(plan: Plan) -> int:
    """About how many numbers one run computes."""
    in_loops = fixpoints_around(plan.nodes)
    return sum(
        (node.rows + _entries(node))
        * (math.prod(node.shape) + _INDEXING)
        * (_LOOP_STEPS if number in in_loops else 1)
        for number, node in enumerate(plan.nodes)
    )


def bytes_of(plan: Plan) -> int:
    """About how much memory the plan holds between runs."""
    total = 0
    for node in plan.nodes:
        total += _BYTES_A_ROW * node.rows + _BYTES_AN_ENTRY * _entries(node)
        if isinstance(node.operation, Constant | Standardized):
            total += _BYTES_A_NUMBER * node.rows * math.prod(node.shape)
    return total
