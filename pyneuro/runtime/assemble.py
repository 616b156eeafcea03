"""Make a plan ready for one device and float type: choose a kernel for each node, and build its indices."""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter

import numpy as np
import torch
from torch import Tensor

from pyneuro.arrays import Array, is_identity, owners_of
from pyneuro.compiler.passes import SPARSE_WIDTH, is_sparse, reader_counts
from pyneuro.errors import ModelError
from pyneuro.ir.plan import (
    Apply,
    Constant,
    Feed,
    FinalState,
    Node,
    Operand,
    Plan,
    Reduce,
    Result,
    Stack,
    Standardized,
    State,
    WeightRows,
    fixpoints_around,
    sources_of,
)
from pyneuro.language.functions.aggregators import COMBINATIONS
from pyneuro.language.functions.definition import Trait
from pyneuro.language.functions.registry import find_function, function_of
from pyneuro.runtime.dense import is_worth_writing_out
from pyneuro.runtime.executable import RUN, Code, Routine, Run
from pyneuro.runtime.fixpoint import Solver
from pyneuro.runtime.fusion import fuse
from pyneuro.runtime.kernels import (
    CPU,
    FamilyProduct,
    Place,
    SparseMatrix,
    fused_layer_norm,
    linear_kernel,
)
from pyneuro.runtime.layers import ACTIVATIONS, Layer, Term
from pyneuro.runtime.products import SegmentProduct
from pyneuro.runtime.transforms import is_transforming
from pyneuro.runtime.weights import Weights

_MANY_GATHERS = 4
_FEW_ROWS = 64
_MANY_ENTRIES = 2**19  # fewer are not worth importing scipy for


class _Assembler:
    """Writes the steps for nodes whose sources are constants or have registers."""

    def __init__(self, nodes: Sequence[Node], readers: Mapping[int, int], place: Place) -> None:
        self.nodes = nodes
        self.readers = readers
        self.place = place
        self.code = Code(place.dtype)
        self.fixpoints: Mapping[int, str] = {}  # see fixpoints_around
        self._solved: dict[tuple[int, ...], int] = {}
        self.registers: dict[int, int] = {}
        self._gathered: dict[int, int] = {}  # by the id of an operand
        self._unbound: dict[int, int] = {}  # by register
        self.may_fuse = False
        self.layers: dict[int, Layer] = {}  # the steps that are layers, by their targets

    def register(self, node: int) -> int:
        if node not in self.registers:  # a constant becomes a tensor only if something reads it as one
            operation = self.nodes[node].operation
            assert isinstance(operation, Constant)
            self.registers[node] = self.code.constant(self.place.floats(operation.values))
        return self.registers[node]

    def operand(self, operand: Operand) -> int:
        if operand.index is None:
            return self.register(operand.node)
        if id(operand) in self._gathered:
            return self._gathered[id(operand)]
        index = self.place.index(operand.index)
        return self.code.step(lambda tensor: tensor.index_select(0, index), self.register(operand.node))

    def _only_row(self, operand: Operand) -> int:
        if operand.index is None or self.nodes[operand.node].rows > _FEW_ROWS:
            return self.code.step(lambda tensor: tensor.squeeze(0), self.operand(operand))
        return self._row_of(self.register(operand.node), int(operand.index[0]))

    def _row_of(self, register: int, row: int) -> int:
        if register not in self._unbound:
            self._unbound[register] = self.code.step(torch.unbind, register)
        return self.code.step(itemgetter(row), self._unbound[register])

    def _layer(
        self, target: int, node: Node, terms: Sequence[Term], biases: Sequence[int] = (), activation: str = ""
    ) -> int:
        """Note that the step which writes `target` is this layer, if writing it out pays."""
        is_layer = len(node.shape) == 1 and (not activation or activation in ACTIVATIONS)
        if self.may_fuse and is_layer and is_worth_writing_out(node.rows, node.shape[0]):
            activate = ACTIVATIONS.get(activation)
            self.layers[target] = Layer(node.rows, node.shape[0], tuple(terms), tuple(biases), activate)
        return target

    def gather_together(self, node: int, operands: Sequence[Operand]) -> None:
        """Each gather makes a gradient of its source's size, which a long chain must not do at each step."""
        indices = [operand.index for operand in operands if operand.index is not None]
        index, sizes = self.place.index(np.concatenate(indices)), [len(each) for each in indices]
        pieces = self.code.step(lambda rows: rows.index_select(0, index).split(sizes), self.register(node))
        for position, operand in enumerate(operands):
            self._gathered[id(operand)] = self.code.step(itemgetter(position), pieces)

    def gathers(self, operation: object) -> list[Operand]:
        """The operands for which `operation` will call `operand`, and that need a gather."""
        if not isinstance(operation, Apply | Stack) or self._is_family_product(operation):
            return []
        if isinstance(operation, Apply) and operation.function == "affine":
            return []
        operands = operation.operands
        if isinstance(operation, Apply) and operation.function == "linear":
            # _only_row reads a matrix or a bias from a small node without a gather.
            operands = tuple(
                o for k, o in enumerate(operands) if k == 1 or self.nodes[o.node].rows > _FEW_ROWS
            )
        elif isinstance(operation, Apply) and self._is_sum_of_vectors(operation):
            operands = tuple(
                o for o in operands if o.count(self.nodes) > 1 or self.nodes[o.node].rows > _FEW_ROWS
            )
        return [operand for operand in operands if operand.index is not None]

    def operation(self, node: Node) -> int:
        match operation := node.operation:
            case Stack(operands):
                registers = [self.operand(operand) for operand in operands]
                if len(registers) == 1:
                    return registers[0]
                return self.code.step(lambda *tensors: torch.cat(tensors), *registers)
            case Reduce("sum", source, offsets, index, factors):
                matrix = SparseMatrix(offsets, index, factors, self.nodes[source].rows, self.place)
                term = Term(self.register(source), sparse=matrix)
                return self._layer(self.code.step(matrix, term.source), node, [term])
            case Reduce("product", source, offsets, index):
                product = SegmentProduct(offsets, index, self.nodes[source].rows, self.place)
                return self.code.step(product, self.register(source))
            case Reduce(kind, source, offsets, index):
                run, owners, count = COMBINATIONS[kind].run, self.place.index(owners_of(offsets)), node.rows
                return self.code.step(
                    lambda rows: run(rows, owners, count), self.operand(Operand(source, index))
                )
            case Feed():
                return self.code.step(_reader(operation, self.place), RUN)
            case State():
                return self.code.register()
            case FinalState():
                return self._final_state(operation)
            case Apply("linear"):
                return self._linear(operation, node)
            case Apply("affine"):
                return self._affine(operation)
            case Apply() if self._is_sum_of_vectors(operation):
                return self._sum(operation, node)
            case Apply() if self._is_family_product(operation):
                return self._family(operation, node.rows)
        assert isinstance(operation, Apply)
        return self._apply(operation, node)

    def standardized(self, operation: Standardized, weights: Weights) -> int:
        """One step, since a step's result is rounded to the float type."""
        read = _reader(operation.facts, self.place.double)
        return self.code.step(lambda run: weights.standardize(read(run), operation.statistics), RUN)

    def _final_state(self, final: FinalState) -> int:
        if final.states not in self._solved:
            updates = [self.operand(update) for update in final.updates]
            body, outside = self.code.take_loop([self.registers[state] for state in final.states], updates)
            keys = " and ".join(self.fixpoints[state] for state in final.states)
            shapes = [(self.nodes[state].rows, *self.nodes[state].shape) for state in final.states]
            solver = Solver(keys, final.settings, shapes, body, self.place)
            self._solved[final.states] = self.code.step(solver, RUN, *outside)
        return self.code.step(itemgetter(final.position), self._solved[final.states])

    def _fixpoint_around(self, node: Node) -> str | None:
        return next(filter(None, map(self.fixpoints.get, sources_of(node.operation))), None)

    def _apply(self, operation: Apply, node: Node) -> int:
        name, constants = operation.function, operation.constants
        registers = [self.operand(operand) for operand in operation.operands]
        function = function_of(operation)
        if function.in_place:
            (operand,) = operation.operands
            target = self.code.step(
                function.in_place if self._is_scratch(operand, node) else function.run, *registers
            )
            is_whole = operand.count(self.nodes) == node.rows
            return self._layer(target, node, [Term(registers[0])], (), name) if is_whole else target
        run: Callable[..., Tensor] = fused_layer_norm if name == "layer_norm" else function.run
        if name == "network":
            return self.code.step(lambda now, *tensors: now.network(constants[0], *tensors), RUN, *registers)
        if Trait.RANDOM in function.traits:
            if key := self._fixpoint_around(node):
                raise ModelError(f"{name} is inside the loop of the fixpoint {key}, which then has no limit")
            return self.code.step(lambda now, *t: run(*t, *constants, training=now.training), RUN, *registers)
        return self.code.step((lambda *tensors: run(*tensors, *constants)) if constants else run, *registers)

    def _is_sum_of_vectors(self, operation: Apply) -> bool:
        """Whether it adds vectors of one width, at least one of them for each of several rows."""
        if operation.function != "add":
            return False
        shapes = {self.nodes[operand.node].shape for operand in operation.operands}
        several = any(operand.count(self.nodes) > 1 for operand in operation.operands)
        return several and len(operation.operands) > 1 and len(shapes) == 1 and len(shapes.pop()) == 1

    def _sum(self, operation: Apply, node: Node) -> int:
        whole = [operand for operand in operation.operands if operand.count(self.nodes) > 1]
        whole.sort(key=lambda operand: not self._is_scratch(operand, node))
        sources = [self.operand(operand) for operand in whole]
        biases = [self._only_row(each) for each in operation.operands if each.count(self.nodes) == 1]
        target = self.code.step(_add_into if self._is_scratch(whole[0], node) else _add, *sources, *biases)
        return self._layer(target, node, [Term(source) for source in sources], biases)

    def _is_scratch(self, operand: Operand, reader: Node) -> bool:
        """Whether `reader` may overwrite it: a fresh tensor that nothing else reads, gradients included."""
        source = self.nodes[operand.node]
        if operand.index is not None or self.readers.get(operand.node) != 1:
            return False
        if self.fixpoints and operand.node not in self.fixpoints and self._fixpoint_around(reader):
            return False  # every step of the loop reads it
        match source.operation:
            case Reduce("sum") | Apply("add" | "affine") | Apply("linear", _, ("",)):
                return source.rows == reader.rows and len(source.shape) == 1
        return False

    def _linear(self, operation: Apply, node: Node) -> int:
        matrix, vectors, *bias = operation.operands
        weights = [self._only_row(operand) for operand in (matrix, *bias)]
        activation = find_function(str(operation.constants[0] or "identity"), 1)
        activate = activation.in_place or activation.run
        if (sparse := self._sparse_constant(vectors)) is not None:
            return self.code.step(lambda w, *b: activate(_add_into(sparse(w.T), *b)), *weights)
        linear = linear_kernel(vectors.count(self.nodes), self.nodes[matrix.node].shape[0], self.place)
        cast = self.place.cast  # first, as a sigmoid in autocast's few digits soon gives exactly 1
        term = Term(self.operand(vectors), weights[0])
        target = self.code.step(lambda *given: activate(cast(linear(*given))), term.source, *weights)
        if vectors.count(self.nodes) != node.rows:
            return target
        return self._layer(target, node, [term], weights[1:], str(operation.constants[0]))

    def _affine(self, operation: Apply) -> int:
        """Constant rows times some matrices, transposed, and some tables of vectors, end to end."""
        (known, *factors), (count,) = operation.operands, operation.constants
        assert isinstance(count, int)
        matrices, tables = map(self._only_row, factors[:count]), map(self.operand, factors[count:])

        def product(rows: Tensor, *pieces: Tensor) -> Tensor:
            return rows @ torch.cat([*(matrix.T for matrix in pieces[:count]), *pieces[count:]])

        return self.code.step(product, self.operand(known), *matrices, *tables)

    def _sparse_constant(self, operand: Operand) -> SparseMatrix | None:
        source = self.nodes[operand.node]
        if not isinstance(source.operation, Constant) or source.shape[0] < SPARSE_WIDTH:
            return None
        values = source.operation.values if operand.index is None else source.operation.values[operand.index]
        if not is_sparse(values):
            return None
        rows, columns = map(np.ascontiguousarray, values.nonzero())
        offsets = rows.searchsorted(np.arange(len(values) + 1))
        return SparseMatrix(offsets, columns, values[rows, columns], source.shape[0], self.place)

    def _is_family_product(self, operation: Apply | Stack) -> bool:
        """Whether vectors are multiplied by matrices that differ from row to row."""
        match operation:
            case Apply("matmul", (matrices, vectors)) if matrices.index is not None:
                return len(matrices.index) > 1 and len(self.nodes[vectors.node].shape) == 1
        return False

    def _family(self, operation: Apply, rows: int) -> int:
        matrices, vectors = operation.operands
        product = FamilyProduct(
            matrices.rows(self.nodes), np.resize(vectors.rows(self.nodes), rows), self.place
        )
        return self.code.step(product, self.register(matrices.node), self.register(vectors.node))


class _PlanAssembler(_Assembler):
    """Weights are read when a step first needs them, and single ones straight from their parameters."""

    def __init__(self, plan: Plan, readers: Mapping[int, int], weights: Weights) -> None:
        super().__init__(plan.nodes, readers, weights.place)
        self.members, self.weights = plan.members, weights
        self.fixpoints = fixpoints_around(plan.nodes)
        self._parameters: dict[str, int] = {}
        self.may_fuse = self.place == Place(CPU, torch.float32)

    def register(self, node: int) -> int:
        if node not in self.registers and isinstance(rows := self.nodes[node].operation, WeightRows):
            members = [self.members[k] for k in rows.members.tolist()]
            self.registers[node] = self.code.step(
                self.weights.reader(members, self.nodes[node].shape, self.place)
            )
        return super().register(node)

    def result(self, result: Result) -> int:
        """A tensor of its own, which the caller may change."""
        node = self.nodes[result.node]
        if is_identity(result.index, node.rows) and self._is_scratch(Operand(result.node), node):
            return self.register(result.node)
        return self.operand(Operand(result.node, result.index))

    def _only_row(self, operand: Operand) -> int:
        rows = self.nodes[operand.node].operation
        if not isinstance(rows, WeightRows):
            return super()._only_row(operand)
        member = self.members[rows.members[0 if operand.index is None else operand.index[0]]]
        if (home := self.weights.parameter_of(member)) is None:
            return super()._only_row(operand)
        key, row = home
        read = self.weights.parameter_reader(key)
        shape = read().shape
        if shape[row is not None :] != self.nodes[operand.node].shape or (
            row is not None and shape[0] > _FEW_ROWS
        ):
            return super()._only_row(operand)
        if key not in self._parameters:
            self._parameters[key] = self.code.step(read)
        return self._parameters[key] if row is None else self._row_of(self._parameters[key], row)


def _reader(facts: Constant | Feed, place: Place) -> Callable[[Run], Tensor]:
    if isinstance(facts, Constant):
        values = place.floats(facts.values)
        return lambda _: values
    wanted = place.index(facts.rows)
    return lambda run: run.inputs[facts.key].index_select(0, wanted)


def _add(first: Tensor, second: Tensor, *others: Tensor) -> Tensor:
    return _add_into(first + second, *others)


def _add_into(total: Tensor, *others: Tensor) -> Tensor:
    if is_transforming():  # vmap cannot add a batch into a single tensor
        return sum(others, total)
    for other in others:
        total.add_(other)
    return total


def assemble(plan: Plan, weights: Weights, kept: Sequence[int] = ()) -> Routine:
    """A routine of a `Run`, which gives the plan's results in their order, and then the `kept` nodes."""
    readers = reader_counts(plan)
    readers.update(kept)
    assembler = _PlanAssembler(plan, readers, weights)
    gathers: dict[int, list[Operand]] = {}
    for node in plan.nodes:
        for operand in assembler.gathers(node.operation):
            gathers.setdefault(operand.node, []).append(operand)

    for number, node in enumerate(plan.nodes):
        if isinstance(node.operation, Constant):
            continue
        if isinstance(node.operation, Standardized):
            assembler.registers[number] = assembler.standardized(node.operation, weights)
        elif not isinstance(node.operation, WeightRows):
            assembler.registers[number] = assembler.operation(node)
        if len(gathers.get(number, ())) >= _MANY_GATHERS:
            assembler.gather_together(number, gathers[number])
    registers = [*map(assembler.result, plan.results.values()), *map(assembler.register, kept)]
    if assembler.layers:
        fuse(assembler.code, assembler.layers, registers)
    return assembler.code.finish(registers)


def assemble_node(node: Node, nodes: Sequence[Node], place: Place) -> Routine:
    """One node outside any loop, as a routine of a `Run` and its distinct sources, which it leaves intact."""
    assembler = _Assembler(nodes, {}, place)
    assembler.registers = {source: assembler.code.register() for source in sources_of(node.operation)}
    results, code = [assembler.operation(node)], assembler.code
    return Routine(code.steps, [RUN, *assembler.registers.values()], results, code.constants, place.dtype)


def _large_sum(values: Array, offsets: Array, index: Array, factors: Array | None) -> Array:
    """In double precision, scipy's sparse product is several times faster than torch's."""
    from scipy.sparse import csr_array

    entries = np.ones(len(index)) if factors is None else factors
    matrix = csr_array((entries, index, offsets), (len(offsets) - 1, len(values)), np.float64)
    sums: Array = matrix @ values.reshape(len(values), -1)
    return sums.reshape(-1, *values.shape[1:])


def fold(node: Node, nodes: Sequence[Node]) -> Array:
    """Compute, in double precision, a node whose sources are constants."""
    match node.operation:
        case Reduce("sum", source, offsets, index, factors) if len(index) >= _MANY_ENTRIES:
            constant = nodes[source].operation
            assert isinstance(constant, Constant)
            return _large_sum(constant.values, offsets, index, factors)
    assembler = _Assembler(nodes, {}, Place(CPU, torch.float64))
    (result,) = assembler.code.finish([assembler.operation(node)])(Run())
    return result.detach().contiguous().numpy()
