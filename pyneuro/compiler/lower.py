"""Turn a forest into a plan, one block of atoms at a time.

For each block: compute each rule's values for its groundings, aggregate them by head, combine the rules, and
apply the activation. So `h(X) <= sum(w * x(Y)), edge(Y, X)` gives matmul(w, x), a sparse sum by X, and tanh.
"""

from collections.abc import Mapping
from itertools import groupby

import numpy as np

from pyneuro.arrays import Array, distinct, groups_of, renumber, starts_of_runs, take_rising
from pyneuro.compiler.builder import Builder, Fold
from pyneuro.compiler.expressions import ByHead, add_all, call, spread
from pyneuro.compiler.passes import absorb_gathers, fuse_layers, join_products, order_products
from pyneuro.compiler.schedule import Block, schedule
from pyneuro.compiler.select import keep_needed
from pyneuro.compiler.sums import Sum, Term, added, end_to_end
from pyneuro.ir.forest import ABSENT, Forest, Selection
from pyneuro.ir.plan import Feed, FinalState, Operand, Plan, Result, Standardized, State, WeightRows
from pyneuro.ir.program import (
    Aggregate,
    Attend,
    Call,
    Expression,
    Fixpoint,
    Member,
    Number,
    Program,
    Read,
    Shape,
    Slot,
)
from pyneuro.language.functions.aggregators import COMBINATIONS, aggregate, attend

_MANY_READS = 1024


def lower(program: Program, forest: Forest, roots: Mapping[str, Array], fold: Fold, *, merge: bool) -> Plan:
    """`roots` has the atoms of each predicate's proved queries."""
    lowering = _Lowering(program, forest, Builder(fold, merge=merge))
    blocks = schedule(program, forest, np.concatenate([np.zeros(0, np.int64), *roots.values()]))
    group_of = {key: number for number, group in enumerate(program.groups) for key in group}
    for _, together in groupby(blocks, lambda block: group_of[block.key]):
        lowering.group(list(together))
    results = {}
    for key, atoms in roots.items():
        if len(atoms):
            term = lowering.builder.computed(lowering.atoms(atoms, program.predicates[key].shape))
            results[key] = Result(term.node, term.index)
    plan = keep_needed(Plan(tuple(lowering.builder.nodes), tuple(lowering.members), results, lowering.tally))
    del lowering
    plan = absorb_gathers(order_products(plan, fold))
    return keep_needed(fuse_layers(join_products(plan, fold)))


class _Lowering:
    def __init__(self, program: Program, forest: Forest, builder: Builder) -> None:
        self.program = program
        self.forest = forest
        self.builder = builder
        self.members = {member: number for number, member in enumerate(forest.members)}
        self.blocks: list[Sum] = []
        self.tally = np.zeros((len(program.rules), 2), np.int64)
        # Where each atom's value is. The last entry is for ABSENT.
        self.block_of = np.full(forest.atom_count + 1, -1, np.int32)
        self.position_of = np.zeros(forest.atom_count + 1, np.int64)
        self._leaves: dict[object, Sum] = {}
        self._slot_members: dict[tuple[int, int], Array] = {}

    def group(self, blocks: list[Block]) -> None:
        """The blocks of predicates that depend on each other."""
        settings = {b.key: own for b in blocks if (own := self.program.predicates[b.key].fixpoint)}
        if settings:
            self._loop(blocks, settings)
        # After a loop, the group's other predicates are computed once more, from its final states.
        for block in blocks:
            if block.key not in settings:
                self._keep(block.atoms, self._block(block))

    def _loop(self, blocks: list[Block], settings: Mapping[str, Fixpoint]) -> None:
        builder = self.builder
        atoms = {key: np.concatenate([b.atoms for b in blocks if b.key == key]) for key in settings}
        states = []
        for key, own in atoms.items():
            builder.rule = self.program.predicates[key].rules[0]
            states.append(builder.add(State(key), len(own), self.program.predicates[key].shape))
            self._keep(own, states[-1])
        updates: dict[str, list[Sum]] = {key: [] for key in settings}
        before = self.tally.copy()
        for block in blocks:
            if block.key in settings:
                updates[block.key].append(self._block(block))
            else:
                self._keep(block.atoms, self._block(block))
        # The other predicates are counted when they are computed again, after the loop.
        again = [n for b in blocks if b.key not in settings for n in self.program.predicates[b.key].rules]
        self.tally[again] = before[again]
        terms = [builder.computed(end_to_end(values)) for values in updates.values()]
        nodes = tuple(state.terms[0].node for state in states)
        operands = tuple(Operand(term.node, term.index) for term in terms)
        strictest = min(settings.values(), key=lambda each: (each.tolerance or 1e-5, -each.max_steps))
        for position, (own, state) in enumerate(zip(atoms.values(), states, strict=True)):
            final = FinalState(nodes, operands, position, strictest)
            self._keep(own, builder.add(final, len(own), state.shape))

    def _keep(self, atoms: Array, value: Sum) -> None:
        self.block_of[atoms] = len(self.blocks)
        self.position_of[atoms] = np.arange(len(atoms))
        self.blocks.append(value)

    def _block(self, block: Block) -> Sum:
        predicate = self.program.predicates[block.key]
        values, heads, numbers = [], [], []
        for number in predicate.rules:
            self.builder.rule = number
            if selection := self.forest.rules[number].select(block.atoms):
                values.append(self._rule(number, selection))
                heads.append(selection.heads)
                numbers.append(number)
        # All the predicate's rules decide its shape, also those with no grounding at this depth.
        values = [spread(self.builder, value, predicate.joined_shape) for value in values]
        value = self._combine(predicate.combine, values, heads, len(block.atoms))
        where = self.program.rules[self.builder.rule].where
        value = call(self.builder, predicate.activation, [value], (), where)
        # The sum of a `for` stays open, so that it can join the sparse product of the rule that reads it.
        if not predicate.hidden:
            value = self.builder.settled(value)
            term = value.terms[0]
            for number, own in zip(numbers, heads, strict=True):
                rows = distinct(take_rising(term.index, own), self.builder.nodes[term.node].rows)
                self.tally[number] += len(own), len(rows)
        return value

    def _rule(self, number: int, selection: Selection) -> Sum:
        builder, rule, groundings = self.builder, self.program.rules[number], self.forest.rules[number]
        scales = None if groundings.scales is None else groundings.scales[selection.starts]
        groups = ByHead(builder, rule.where, selection.owners, selection.sizes, scales)
        return add_all(
            builder,
            [self._value(each, selection.starts, selection, groups) for each in rule.reduced_values()],
        )

    def _combine(self, how: str, values: list[Sum], heads: list[Array], count: int) -> Sum:
        if how in ("sum", "mean") or len(values) == 1:
            total = added([value.moved(own, count) for value, own in zip(values, heads, strict=True)])
            return total.scaled(1 / np.bincount(np.concatenate(heads))) if how == "mean" else total
        side_by_side = end_to_end([self.builder.settled(value) for value in values])
        return self.builder.reduce(how, side_by_side, np.concatenate(heads), count)

    def _value(self, expression: Expression, rows: Array, selection: Selection, groups: ByHead) -> Sum:
        """For these groundings of the current rule: all inside an aggregator, else each head's first."""
        match expression:
            case Number(value):
                return self.builder.number(value, len(rows))
            case Member():
                return self.builder.repeated(self._weight(expression).terms[0].node, 0, len(rows))
            case Read(slot):
                return self._slot(slot, rows)
            case Call(function, arguments, constants):
                values = [self._value(argument, rows, selection, groups) for argument in arguments]
                return call(self.builder, function, values, constants, groups.where)
            case Aggregate(kind, inner):
                values_inside = self._value(inner, selection.rows, selection, groups)
                if kind not in COMBINATIONS:  # a composite reads its argument more than once
                    values_inside = self.builder.settled(values_inside)
                return aggregate(groups, kind, values_inside)
            case Attend(inner):
                return attend(groups, self.builder.settled(self._value(inner, rows, selection, groups)))

    def _weight(self, member: Member) -> Sum:
        if member not in self._leaves:
            number = self.members.setdefault(member, len(self.members))
            shape = self.program.weights[member.declaration].shape
            self._leaves[member] = self.builder.add(WeightRows(np.array([number])), 1, shape)
        return self._leaves[member]

    def _family(self, slot: Slot, column: int, cells: Array) -> Sum:
        site, size = (self.builder.rule, column), len(self.forest.members)
        if site not in self._leaves:
            named = self.forest.rules[site[0]].columns[column]
            used = self._slot_members[site] = distinct(named[starts_of_runs(named)], size)
            shape = self.program.weights[slot.weights[0]].shape
            self._leaves[site] = self.builder.add(WeightRows(used), len(used), shape)
        node, used = self._leaves[site].terms[0].node, self._slot_members[site]
        return Sum(len(cells), self._leaves[site].shape, (Term(node, renumber(cells, used, size)),))

    def _slot(self, column: int, rows: Array) -> Sum:
        slot = self.program.rules[self.builder.rule].slots[column]
        cells = take_rising(self.forest.rules[self.builder.rule].columns[column], rows)
        if slot.kind == "weight":
            return self._family(slot, column, cells)
        if slot.key in self.program.predicates:
            return self.atoms(cells, self.program.predicates[slot.key].shape)
        table = self.forest.numbers if slot.kind == "number" else self.forest.inputs[slot.key]
        present = (cells != ABSENT).nonzero()[0]
        if len(present) == 0:
            return Sum(len(cells), table.shape[1:], ())
        if slot.key not in self._leaves:
            self._leaves[slot.key] = self._input(slot.key, table)
        return self.builder.take(self._leaves[slot.key], take_rising(cells, present)).moved(
            present, len(cells)
        )

    def _input(self, key: str, table: Array) -> Sum:
        statistics = self.program.inputs[key].statistics if key else ()
        if key not in self.forest.tensors:
            return self.builder.constant(table, statistics)
        feed = Feed(key, self.forest.tensors[key].rows)
        operation = Standardized(feed, statistics) if statistics else feed
        return self.builder.add(operation, len(table), table.shape[1:])

    def atoms(self, atoms: Array, shape: Shape) -> Sum:
        if (block := self._only_block(atoms)) is not None:
            return self._read(block, self.position_of[atoms])
        terms: list[Term] = []
        for block, readers in groups_of(self.block_of[atoms]):
            if block >= 0:
                value = self._read(block, self.position_of[take_rising(atoms, readers)])
                terms += value.moved(readers, len(atoms)).terms
        return Sum(len(atoms), shape, tuple(terms))

    def _only_block(self, atoms: Array) -> int | None:
        """The block that holds all these atoms, if a look at the range of their numbers shows one."""
        if len(atoms) < _MANY_READS:
            return None
        least, most = atoms.min(), atoms.max()
        if least == ABSENT or most - least > len(atoms):
            return None
        blocks = self.block_of[least : most + 1]
        return int(blocks[0]) if ((blocks == blocks[0]) | (blocks < 0)).all() else None

    def _read(self, block: int, positions: Array) -> Sum:
        value = self.blocks[block]
        is_open = len(value.terms) != 1 or not value.terms[0].is_gather
        if is_open and value.count / 2 < len(positions) <= value.count:
            reader = np.full(value.count, -1)
            reader[positions] = np.arange(len(positions))
            if np.count_nonzero(reader >= 0) == len(positions):  # each is read once
                return value.scattered(reader, len(positions))
        self.blocks[block] = self.builder.settled(value)
        return self.builder.take(self.blocks[block], positions)
