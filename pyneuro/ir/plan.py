"""The plan: operations in the order that they run, each giving a tensor [rows, *shape]. It knows no torch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pyneuro.arrays import Array
from pyneuro.ir.program import CallConstant, Fixpoint, Member, Shape, shape_text


@dataclass(frozen=True, slots=True, eq=False)
class Operand:
    """Rows of an earlier operation: all of them, or those in `index`. A single row stands for any number."""

    node: int
    index: Array | None = None

    def count(self, nodes: Sequence["Node"]) -> int:
        return nodes[self.node].rows if self.index is None else len(self.index)

    def rows(self, nodes: Sequence["Node"]) -> Array:
        return np.arange(nodes[self.node].rows) if self.index is None else self.index

    def __str__(self) -> str:
        if self.index is None:
            return f"%{self.node}"
        return f"%{self.node}[{self.index[0] if len(self.index) == 1 else f'{len(self.index)} rows'}]"


@dataclass(frozen=True, slots=True, eq=False)
class Constant:
    values: Array  # [rows, *shape]


@dataclass(frozen=True, slots=True, eq=False)
class WeightRows:
    """A row for each of some weights."""

    members: Array  # [rows] into Plan.members


@dataclass(frozen=True, slots=True, eq=False)
class Apply:
    """A function of the language, row by row."""

    function: str
    operands: tuple[Operand, ...]
    constants: tuple[CallConstant, ...] = ()


@dataclass(frozen=True, slots=True, eq=False)
class Stack:
    """The operands' rows, end to end."""

    operands: tuple[Operand, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Reduce:
    """Row r joins the source's rows index[offsets[r] : offsets[r + 1]].

    A sum is a product with a CSR matrix, and an empty one is zeros. The other kinds have no empty row.
    """

    kind: str  # sum, max, min or product
    source: int
    offsets: Array  # [rows + 1]
    index: Array  # [entries]
    factors: Array | None = None  # [entries], for a sum


@dataclass(frozen=True, slots=True, eq=False)
class Feed:
    """Rows of an input that came as a tensor."""

    key: str
    rows: Array


@dataclass(frozen=True, slots=True, eq=False)
class Standardized:
    """Rows of an input, less its mean and times its scale. Only the result is rounded to the float type."""

    facts: Constant | Feed
    statistics: tuple[Member, ...]  # the mean and the scale


@dataclass(frozen=True, slots=True, eq=False)
class State:
    """A fixpoint predicate's atoms, as the last step of its loop left them."""

    key: str


@dataclass(frozen=True, slots=True, eq=False)
class FinalState:
    """What states[position] comes to when each state is replaced by its update, again and again."""

    states: tuple[int, ...]
    updates: tuple[Operand, ...]
    position: int
    settings: Fixpoint


Operation = Constant | WeightRows | Feed | Standardized | Apply | Stack | Reduce | State | FinalState


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    operation: Operation
    rows: int
    shape: Shape
    rule: int  # the rule that it was made for

    def doing(self, operation: Operation) -> "Node":
        return Node(operation, self.rows, self.shape, self.rule)


@dataclass(frozen=True, slots=True, eq=False)
class Result:
    """The values of one predicate's proved queries."""

    node: int
    index: Array  # [proved queries]


@dataclass(frozen=True, slots=True, eq=False)
class Plan:
    nodes: tuple[Node, ...]
    members: tuple[Member, ...]
    results: dict[str, Result]
    tally: Array  # [rules, 2] as compiled, before any cut: each rule's atoms, and their rows after merging

    def member_numbers(self) -> Array:
        """The positions in `members` that some node reads, in order."""
        read = [node.operation.members for node in self.nodes if isinstance(node.operation, WeightRows)]
        return np.unique(np.concatenate([np.zeros(0, np.int64), *read]))

    def used_members(self) -> list[Member]:
        return [self.members[k] for k in self.member_numbers().tolist()]

    def __str__(self) -> str:
        lines = [
            f"%{number} = {self._text(node.operation)} : {node.rows} x {shape_text(node.shape)}"
            for number, node in enumerate(self.nodes)
        ]
        lines += [f"{key} = %{result.node}[{len(result.index)} rows]" for key, result in self.results.items()]
        return "\n".join(lines)

    def _text(self, operation: Operation) -> str:
        match operation:
            case Constant():
                return "constant"
            case WeightRows(members):
                names = [self.members[k].name for k in members[:3]] + ["..."] * (len(members) > 3)
                return f"weights({', '.join(names)})"
            case Apply(function, operands, constants):
                return f"{function}({', '.join(filter(None, map(str, (*operands, *constants))))})"
            case Feed(key):
                return f"tensor({key})"
            case Standardized(facts, statistics):
                return f"standardize({self._text(facts)}, {', '.join(each.name for each in statistics)})"
            case State(key):
                return f"state({key})"
            case FinalState(states, updates, position):
                steps = ", ".join(map("%{} <- {}".format, states, updates))
                return f"limit of %{states[position]} ({steps})"
            case Stack(operands):
                return f"stack({', '.join(map(str, operands))})"
            case Reduce(kind, source, _, index):
                return f"{'sparse' if kind == 'sum' else kind}(%{source}, {len(index)} entries)"


def operands_of(operation: Operation) -> tuple[Operand, ...]:
    if isinstance(operation, Apply | Stack):
        return operation.operands
    if isinstance(operation, FinalState):
        return (*map(Operand, operation.states), *operation.updates)
    return (Operand(operation.source),) if isinstance(operation, Reduce) else ()


def sources_of(operation: Operation) -> Iterator[int]:
    return (operand.node for operand in operands_of(operation))


def fixpoints_around(nodes: Sequence[Node]) -> dict[int, str]:
    """For each node that is computed again in each step of a loop, that fixpoint's predicate."""
    around: dict[int, str] = {}
    for number, node in enumerate(nodes):
        if isinstance(node.operation, State):
            around[number] = node.operation.key
        elif around and not isinstance(node.operation, FinalState):
            keys = [around[each] for each in sources_of(node.operation) if each in around]
            if keys:
                around[number] = keys[0]
    return around


def rewired(operation: Operation, moved: Callable[[Operand], Operand]) -> Operation:
    """The operation, reading `moved(operand)` in place of each operand."""
    match operation:
        case Apply(function, operands, constants):
            return Apply(function, tuple(map(moved, operands)), constants)
        case Stack(operands):
            return Stack(tuple(map(moved, operands)))
        case Reduce(kind, source, offsets, index, factors):
            read = moved(Operand(source, index))
            return Reduce(
                kind, read.node, offsets, np.arange(len(index)) if read.index is None else read.index, factors
            )
        case FinalState(states, updates, position, settings):
            states = tuple(moved(Operand(state)).node for state in states)
            return FinalState(states, tuple(map(moved, updates)), position, settings)
    return operation
