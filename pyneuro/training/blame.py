"""Name the rule in which a loss or a gradient stopped being finite. None of this runs until one has."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from pyneuro.arrays import Array
from pyneuro.compiler.lower import lower
from pyneuro.distributed import ShardedGraph
from pyneuro.ir.plan import Apply, Constant, Node, Reduce, WeightRows
from pyneuro.language.functions.registry import function_of
from pyneuro.model.graph import Graph
from pyneuro.model.model import Model
from pyneuro.ranks import everywhere
from pyneuro.runtime.assemble import fold
from pyneuro.runtime.executable import Run
from pyneuro.runtime.modes import evaluating
from pyneuro.runtime.tasks import losses_of
from pyneuro.training.feeds import Batch, Labelled, collect
from pyneuro.training.replay import Fault, Replay, Spot, bad_rows, trace_back

ADVICE = (
    "Look for very large inputs or labels, a division by 0, or log or sqrt of a value that is not positive; "
    "or lower the learning rate"
)
_LARGE_WEIGHT = 100


def blame_step(model: Model, batch: Batch | None) -> str | None:
    """All ranks call this together, with the generators as they were before the step."""
    graph = batch.local if isinstance(batch, ShardedGraph) else batch
    causes = everywhere(lambda: _blame(model, graph, training=True) if isinstance(graph, Graph) else None)
    return _first(causes)


def blame_measurement(model: Model, labelled: Labelled) -> str | None:
    with evaluating(model):
        return _first(collect(labelled, lambda graph: _blame(model, graph, training=False)))


def _first(causes: Iterable[str | None]) -> str | None:
    return next(filter(None, causes), None)


def _blame(model: Model, graph: Graph, *, training: bool) -> str | None:
    prepared = graph.prepare(model.weights)
    with torch.set_grad_enabled(training):
        replay = Replay(prepared, Run(training, model.networks, prepared.inputs({})))
    if (stop := replay.stopped_at) is not None:
        return _describe(model, graph, replay.origin(stop, bad_rows(replay.values[stop])[0]), None)
    seeds: dict[int, Tensor] = {}
    for key, result in graph.plan.results.items():
        rows = replay.values[result.node].detach().requires_grad_()
        values = rows[result.index]
        loss = losses_of(model.program.outputs[key], values, prepared.labels[key]).mean()
        if loss.isfinite():
            if training:
                seeds[result.node] = seeds.get(result.node, 0) + torch.autograd.grad(loss, rows)[0]
            continue
        queries = prepared.rows[key][prepared.proved[key]]
        if bad := bad_rows(values):
            fault = replay.origin(result.node, int(result.index[bad[0]]))
            return _describe(model, graph, fault, int(queries[bad[0]]))
        return _describe_overflow(model, graph, key, values.detach(), prepared.labels[key], queries)
    found = replay.gradient_origin(seeds) if training else None
    return None if found is None else _describe(model, graph, found, None)


def _describe(model: Model, graph: Graph, fault: Fault, query: int | None) -> str:
    if isinstance(fault.node.operation, Constant):
        fault = _folded_origin(model, graph, fault, query)
    # The loader writes each `for` as a hidden rule, after the rule that holds it.
    program = model.program
    rules = reversed(program.rules[: fault.rule + 1])
    rule = next(
        each for each in rules if not program.predicates[each.head].hidden or program.role_of(each.head)
    )
    lines = [f"It starts in this rule:\n{rule.where}: {rule.text}", _event(graph, fault)]
    if query is not None:
        lines[-1] += f", in the proof of {_query(graph, query)}"
    if fault.loop is not None:
        lines.append(f"This is in the loop of the fixpoint {fault.loop}, which starts at 0 and must contract")
    return "\n  ".join(lines + _large_weight(model))


def _event(graph: Graph, fault: Fault) -> str:
    flat, dtype = fault.value.reshape(-1), fault.value.dtype
    position = next(iter(bad_rows(flat)), 0)
    value = f"{flat[position]:g}"
    match operation := fault.node.operation:
        case WeightRows(members):
            return f"the weight {graph.plan.members[members[fault.row]].name} holds {value}"
        case Apply("network", _, constants):
            name = f"the network {constants[0]}"
        case Apply(function):
            name = function_of(operation).stands_for or function
        case Reduce(kind, _, offsets, _, factors):
            own = () if factors is None else factors[offsets[fault.row] : offsets[fault.row + 1]]
            if abs(factor := max(own, key=abs, default=1)) > torch.finfo(dtype).max:
                return f"it multiplies by {factor:g}, which is too large for {dtype}"
            name = f"a {kind}"
        case _:
            return f"it reads a number that is {value} in {dtype}"
    if isinstance(operation, Apply) and all(each.numel() == 1 for each in fault.given):  # by component
        given = " and ".join(f"{each.item():g}" for each in fault.given)
    else:
        numbers = torch.cat([each.reshape(-1) for each in fault.given])
        given = f"values from {numbers.min():g} to {numbers.max():g}"
    if fault.in_gradient:
        return f"{name} has no finite gradient for {given}"
    return f"{name} gives {value} for {given}"


def _folded_origin(model: Model, graph: Graph, fault: Fault, query: int | None) -> Fault:
    """What depends on no weight was computed by the compiler, so compile again and watch."""
    place = model.weights.place
    origins: dict[int, Fault] = {}  # by the id of a folded array
    found: list[tuple[int, Array]] = []  # each damaged array, with its rule

    def watched(node: Node, nodes: Sequence[Node]) -> Array:
        values = fold(node, nodes)

        def value_of(number: int) -> Tensor:
            return place.floats(values if number == len(nodes) else _constant(nodes[number]))

        if rows := bad_rows(place.floats(values)):
            own, number = trace_back(Spot(len(nodes), rows[0]), [*nodes, node], value_of)
            origins[id(values)] = (
                origins.get(id(_constant(nodes[number])), own) if number < len(nodes) else own
            )
            found.append((node.rule, values))
        return values

    chosen = graph.proved if query is None else np.arange(len(graph)) == query
    lower(model.program, graph.forest, graph.asked.roots(chosen), watched, merge=False)
    same_rule = [values for rule, values in found if rule == fault.node.rule]
    return origins[id(same_rule[-1])] if same_rule else fault


def _constant(node: Node) -> Array:
    assert isinstance(node.operation, Constant)
    return node.operation.values


def _describe_overflow(
    model: Model, graph: Graph, key: str, values: Tensor, labels: Tensor, queries: Array
) -> str:
    """Every value is finite, and the loss is not."""
    of_values, of_labels = (
        tensor.reshape(len(tensor), -1).nan_to_num(0, np.inf, np.inf).abs().amax(1)
        for tensor in (values, labels)
    )
    is_label = bool(of_labels.max() > of_values.max())
    size, row = (of_labels if is_label else of_values).max(0)
    query = int(queries[int(row)])
    numbers = model.program.predicates[key].rules
    rule = next(
        model.program.rules[n] for n in numbers if graph.asked.atoms[query] in graph.forest.rules[n].heads
    )
    what = f"the {'label' if is_label else 'value'} of {_query(graph, query)}"
    lines = [f"It starts at this rule's loss:\n{rule.where}: {rule.text}", f"{what} is as large as {size:g}"]
    return "\n  ".join(lines + _large_weight(model))


def _query(graph: Graph, row: int) -> str:
    world = graph.examples[row]
    return graph.queries[row] + ("" if world is None else f" in example {world}")


def _large_weight(model: Model) -> list[str]:
    trained = ((name, p.detach()) for name, p in model.named_parameters() if p.requires_grad and p.numel())
    size, name = max(((float(p.abs().max()), name) for name, p in trained), default=(0.0, ""))
    if not size > _LARGE_WEIGHT:
        return []
    return [f"The weight {name.removeprefix('weights.')} has reached {size:.3g}: lower the learning rate"]
