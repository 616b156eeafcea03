"""Compile a formula with OxiDD's binary decision diagrams. A choice's outcome is a number of a few bits."""

import tempfile
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate
from pathlib import Path

import numpy as np
from oxidd.bdd import BDDFunction, BDDManager
from oxidd.util import DDMemoryError

from pyneuro.arrays import Array, offsets_of, owners_of, ranges, starts_of_runs
from pyneuro.circuits.circuit import FALSE, TRUE, Circuit
from pyneuro.circuits.components import components
from pyneuro.circuits.confining import confined
from pyneuro.circuits.formulas import Formula
from pyneuro.circuits.ordering import careful_order, quick_order

KEPT_SHARE = 4  # the finished circuit may have one node for each so many that compiling may make
# A large cache is slow to set up, and one that is too small can make a single step take exponential time.
# So a small try comes first, and the larger ones are timed.
_NODES_A_LITERAL, _FEWEST_NODES, _MOST_UNTIMED_NODES, _ENTRIES_A_SMALL_NODE = 8, 1 << 12, 1 << 16, 16
_MIDDLE_NODES, _MIDDLE_ENTRIES, _MIDDLE_SECONDS = 1 << 18, 1 << 21, 0.7
_NODES_A_SECOND, _LEAST_SECONDS, _ENTRIES_A_NODE = 1_000_000, 4.0, 2

Join = Callable[[BDDFunction, BDDFunction], BDDFunction]


class TooLarge(Exception):
    """It would take more nodes or time than the limit allows."""


def compile_formula(formula: Formula, limit: int, *, opposites: bool) -> Circuit:
    """With `opposites`, a question's second root is its opposite with the evidence, and else the evidence."""
    groups = components(formula)

    def attempt(order: Sequence[int], nodes: int, entries: int) -> Circuit | None:
        try:
            compiler = _Compiler(formula, order, BDDManager(min(nodes, limit), entries, 1))
            for group in groups:
                compiler.work_out(group)
            return compiler.circuit(opposites=opposites, most=limit // KEPT_SHARE)
        except DDMemoryError:
            return None

    literals = sum(len(each) for own in formula.derivations for each in own)
    small = max(_NODES_A_LITERAL * literals, _FEWEST_NODES)
    if small <= _MOST_UNTIMED_NODES and (
        found := attempt(quick_order(formula), small, _ENTRIES_A_SMALL_NODE * small)
    ):
        return found
    order = careful_order(formula)
    found = confined(lambda: attempt(order, _MIDDLE_NODES, _MIDDLE_ENTRIES), _MIDDLE_SECONDS)
    if found := found or confined(lambda: attempt(order, limit, _ENTRIES_A_NODE * limit), seconds_for(limit)):
        return found
    raise TooLarge


def seconds_for(limit: int) -> float:
    return max(limit / _NODES_A_SECOND, _LEAST_SECONDS)


class _Compiler:
    def __init__(self, formula: Formula, order: Sequence[int], manager: BDDManager) -> None:
        self._formula, self._order = formula, np.array(order, np.int64)
        self._manager = manager
        self._made: list[
            BDDFunction
        ] = []  # kept from the garbage collector, so that the limit bounds the work
        self._false, self._true = manager.false(), manager.true()
        widths = np.array([count.bit_length() for count in formula.counts], np.int64)
        self._bits = offsets_of(widths[self._order])  # by place in the order: its first variable
        manager.add_vars(int(self._bits[-1]))
        firsts = dict(zip(order, self._bits.tolist(), strict=False))
        self._values = [self._false] * len(formula.derivations)
        for node, choice, position in formula.outcomes:
            last = firsts[choice] + formula.counts[choice].bit_length() - 1
            variables = range(last, firsts[choice] - 1, -1)
            bits = (
                (manager.var if position >> last - each & 1 else manager.not_var)(each) for each in variables
            )
            self._values[node] = reduce(BDDFunction.__and__, bits)

    def _joined(self, join: Join, functions: list[BDDFunction]) -> BDDFunction:
        """From the lowest variables up, so that each step adds nodes only above those that are there."""
        if len(functions) > 2:
            functions.sort(key=lambda each: -(each.node_level() or 0))
        self._made += accumulate(functions, join)
        return self._made[-1]

    def _derived(self, node: int) -> BDDFunction:
        values, cases = self._values, []
        for literals in self._formula.derivations[node]:
            parts = [values[each] if each > 0 else ~values[-each] for each in literals]
            self._made += parts
            cases.append(self._joined(BDDFunction.__and__, parts or [self._true]))
        return self._joined(BDDFunction.__or__, cases or [self._false])

    def work_out(self, group: list[int]) -> None:
        """The least fixed point of nodes that depend on each other."""
        if len(group) == 1:  # a derivation that needs its own node adds nothing
            self._values[group[0]] = self._derived(group[0])
            return
        readers: dict[int, list[int]] = {node: [] for node in group}
        for node in group:
            for each in {each for own in self._formula.derivations[node] for each in own} & readers.keys():
                readers[each].append(node)
        stale = set(group)
        while stale:
            group = group[::-1]
            for node in (each for each in group if each in stale):
                stale.remove(node)
                if (value := self._derived(node)) != self._values[node]:
                    self._values[node] = value
                    stale.update(readers[node])

    def circuit(self, *, opposites: bool, most: int) -> Circuit:
        roots = []
        for goal, evidence in self._formula.questions:
            holds, given = self._values[goal], self._values[evidence]
            roots += [holds & given, holds.imp_strict(given) if opposites else given]
        if max(each.node_count() for each in roots[:2]) > most:
            raise TooLarge
        variables, branches, numbers = _exported(self._manager, [*roots, self._false, self._true])
        if len(variables) > most:
            raise TooLarge
        return self._by_choices(variables, branches, numbers)

    def _by_choices(self, variables: Array, branches: Array, roots: Array) -> Circuit:
        """Follow all the bits of a choice at once."""
        places = np.append(owners_of(self._bits), -1)[variables]
        is_kept = np.zeros(len(variables), bool)
        is_kept[roots] = is_kept[branches[places[branches] != places[:, None]]] = True
        inner = np.flatnonzero(is_kept & (places >= 0))
        inner = inner[np.argsort(-places[inner], kind="stable")]
        numbers = np.zeros(len(variables), np.int64)
        numbers[roots[-2:]], numbers[inner] = (FALSE, TRUE), np.arange(len(inner)) + 2

        counts = np.array(self._formula.counts, np.int64) + 1
        starts, choices = offsets_of(counts), self._order[places[inner]]
        positions, offsets = ranges(np.zeros(len(inner), np.int64), counts[choices])
        owners = owners_of(offsets)
        children, ends = inner[owners], self._bits[places[inner] + 1][owners]
        for bit in reversed(range(int(np.diff(self._bits).max(initial=0)))):
            is_next = (variables[children] == ends - 1 - bit) & (places[children] >= 0)
            children = np.where(is_next, branches[children, positions >> bit & 1], children)
        kept = np.flatnonzero(numbers[children] != FALSE)
        return Circuit(
            offsets_of(np.bincount(owners[kept] + 2, minlength=len(inner) + 2)),
            starts[choices][owners[kept]] + positions[kept],
            numbers[children[kept]],
            np.append(np.flatnonzero(starts_of_runs(choices)), len(inner)) + 2,
            starts,
            numbers[roots[:-2]].reshape(-1, 2),
        )


def _exported(manager: BDDManager, roots: Sequence[BDDFunction]) -> tuple[Array, Array, Array]:
    """Each node's variable, or -1; its children for 0 and for 1; and the roots' numbers.

    OxiDD's file is ten times faster than a walk from Python.
    """
    with tempfile.TemporaryDirectory() as folder:
        manager.export_dddmp(path := Path(folder, "circuit"), roots, ascii=True)
        head, _, body = path.read_bytes().partition(b".nodes\n")
    header = {name: numbers for name, *numbers in map(bytes.split, head.splitlines())}
    text = body.removesuffix(b".end\n").replace(b"F", b"-1").replace(b"T", b"-1")
    table = np.fromstring(text, np.int64, sep=" ").reshape(-1, 4)
    variables = np.array([*map(int, header[b".ids"]), -1])[table[:, 1]]
    return variables, (table[:, [3, 2]] - 1).clip(min=0), np.array(list(map(int, header[b".rootids"]))) - 1
