"""The families that the trainer keeps small by default, since they would learn the labels by heart.

A family qualifies if it has many vectors, and trained matrices lie between it and the results. The matrices
can grow to make up for small vectors. A product of two embeddings cannot, and a penalty may hold it at zero.
"""

from collections import Counter

from pyneuro.ir.plan import Apply, Operation, Reduce, Stack, WeightRows, sources_of
from pyneuro.model.graph import Graph
from pyneuro.training.batches import AnyGraph
from pyneuro.training.feeds import collect

_MANY_MEMBERS = 100


def large_embeddings(graph: AnyGraph) -> tuple[str, ...]:
    """Their names. All ranks call this together."""
    members = set().union(*collect(graph, lambda own: own.plan.used_members()))
    exposed = set().union(*collect(graph, _read_without_a_matrix))
    counts = Counter(member.declaration for member in members)
    return tuple(
        weight.name
        for number, weight in enumerate(graph.program.weights)
        if counts[number] > _MANY_MEMBERS
        and number not in exposed
        and weight.trainable
        and len(weight.shape) == 1
    )


def _read_without_a_matrix(graph: Graph) -> set[int]:
    """The declarations whose values reach a result, or a product, before they reach a trained matrix."""
    plan, weights = graph.plan, graph.program.weights

    def declarations(node: int) -> set[int]:
        operation = plan.nodes[node].operation
        if not isinstance(operation, WeightRows):
            return set()
        return {plan.members[number].declaration for number in operation.members.tolist()}

    exposed = {result.node for result in plan.results.values()}
    for number in reversed(range(len(plan.nodes))):
        match operation := plan.nodes[number].operation:
            case Apply("linear" | "matmul", (matrix, *_)) if len(plan.nodes[matrix.node].shape) == 2 and any(
                weights[each].trainable for each in declarations(matrix.node)
            ):
                continue
        if number in exposed or not _passes_on(operation):
            exposed.update(sources_of(operation))
    return set().union(*map(declarations, exposed))


def _passes_on(operation: Operation) -> bool:
    """Whether it only gathers, adds or activates."""
    if isinstance(operation, Apply):
        return operation.function in ("add", "concat") or len(operation.operands) == 1
    return isinstance(operation, Stack) or (isinstance(operation, Reduce) and operation.kind != "product")
