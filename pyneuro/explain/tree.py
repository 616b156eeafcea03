"""The largest steps of a proof, as a tree. An atom that several steps read has its own share under each."""

import heapq
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from torch import Tensor

from pyneuro.explain.links import linked_goals
from pyneuro.explain.multipliers import shares_of
from pyneuro.explain.results import Step
from pyneuro.explain.shares import Leaf, RuleShares, rule_shares
from pyneuro.explain.trace import Trace
from pyneuro.explain.values import Values
from pyneuro.ir.forest import ABSENT
from pyneuro.ir.program import Member, Number, Read
from pyneuro.ties import Levels, ranked

MAX_DEPTH = 100
_ROUNDING = 1e-4


@dataclass(slots=True, eq=False)
class _Node:
    step: Step  # without its value and steps, which are filled in if it is shown
    value: Tensor
    atom: tuple[str, int] | None = None  # its predicate and number, with its multiplier below
    multiplier: Tensor | None = None
    expand: Callable[[], list["_Node"]] | None = None
    below: list["_Node"] = field(default_factory=list)
    shown: bool = False


def proof_tree(trace: Trace, values: Values, multiplier: Tensor, steps: int) -> Step:
    grower = _Grower(trace, values)
    key, atom = trace.graph.predicates[0], int(trace.graph.asked.atoms[0])
    root = grower.atom(key, atom, multiplier[0], ())
    if values.program.predicates[key].hidden:  # the rule by which an input is asked
        (root,) = grower.below(root)
    root.step = replace(root.step, text=trace.graph.queries[0])
    order, levels = itertools.count(), Levels(abs(root.step.share))
    queue: list[tuple[float, int, _Node, tuple[object, ...]]] = [(-math.inf, next(order), root, ())]
    for _ in range(steps):
        if not queue:
            break
        priority, _, node, above = heapq.heappop(queue)
        node.shown = True
        # In a fixpoint an atom turns up below itself, and is not opened again.
        if len(above) < MAX_DEPTH and (node.atom is None or node.atom not in above):
            node.below = _largest_first(grower.below(node))
            # Half the steps may go to the path of largest shares, so that even a wide proof reaches a fact.
            leads = priority == -math.inf and len(above) + 1 < steps / 2
            opening = (each for each in node.below if each.atom or each.expand)
            first = next(opening, node.below[0]) if leads and node.below else None
            for place, each in enumerate(node.below):
                if each is first or place < steps:
                    rank = -math.inf if each is first else -levels.of(abs(each.step.share))
                    heapq.heappush(queue, (rank, next(order), each, (*above, node.atom)))
    return _finished(root)


def _largest_first(nodes: list[_Node]) -> list[_Node]:
    return [nodes[place] for place in _ranks([node.step for node in nodes])]


def _ranks(steps: list[Step]) -> list[int]:
    """The steps' places, by the size of their shares. Ties go by text, and then stay as they were."""
    sizes = [abs(step.share) for step in steps]
    names = [(step.text, step.given, place) for place, step in enumerate(steps)]
    return ranked(range(len(steps)), sizes.__getitem__, names.__getitem__, max(sizes, default=0.0))


def _finished(node: _Node) -> Step:
    kept = [each for each in node.below if each.shown]
    cut = [each.step.share for each in node.below if not each.shown]
    if kept and len(cut) == 1:  # a line that says so would be as long as showing it
        kept, cut = node.below, []
    steps = [_finished(each) for each in kept]
    if steps:
        shares = [each.step.share for each in node.below]
        offset = node.step.share - sum(shares)
        if abs(offset) > _ROUNDING * sum(map(abs, shares)):
            steps.append(Step("offset", "what its functions give for zeros", offset))
            steps = [steps[place] for place in _ranks(steps)]
        if cut:
            steps.append(Step("more", f"{len(cut):,} more steps", sum(cut)))
    return replace(node.step, value=node.value.tolist(), steps=tuple(steps))


class _Grower:
    def __init__(self, trace: Trace, values: Values) -> None:
        self.trace, self.values, self.program = trace, values, values.program

    def atom(self, key: str, atom: int, multiplier: Tensor, given: tuple[str, ...]) -> _Node:
        value = self.values.tables[key][self.values.rows[atom]]
        rules = [
            self.program.rules[number]
            for number in self.program.predicates[key].rules
            if self.values.forest.rules[number].select(np.array([atom]))
        ]
        places = ", ".join(dict.fromkeys(rule.where for rule in rules))
        step = Step(
            "atom",
            self.trace.names[atom],
            float(shares_of(multiplier[None], value[None])),
            where=places,
            rule="\n".join(rule.text for rule in rules),
            given=given,
        )
        return _Node(step, value, (key, atom), multiplier)

    def below(self, node: _Node) -> list[_Node]:
        if node.atom is None or node.multiplier is None:
            return node.expand() if node.expand else []
        key, atom = node.atom
        rules = rule_shares(self.values, key, np.array([atom]), node.multiplier[None])
        return self._read_by(rules[0]) if len(rules) == 1 else list(map(self._rule, rules))

    def _rule(self, shares: RuleShares) -> _Node:
        rule = self.program.rules[shares.number]
        step = Step("rule", "rule", float(shares.shares), where=rule.where, rule=rule.text)
        return _Node(step, shares.values[0], expand=partial(self._read_by, shares))

    def _read_by(self, shares: RuleShares) -> list[_Node]:
        """What is read twice under the same conditions is one step."""
        nodes: dict[object, _Node] = {}
        for node in (each for leaf in shares.leaves for each in self._leaf(shares, leaf)):
            first = nodes.setdefault((node.atom, node.step.kind, node.step.text, node.step.given), node)
            if first is not node:
                first.step = replace(first.step, share=first.step.share + node.step.share)
                if first.multiplier is not None and node.multiplier is not None:
                    first.multiplier = first.multiplier + node.multiplier
        return list(nodes.values())

    def _leaf(self, shares: RuleShares, leaf: Leaf) -> Iterator[_Node]:
        rule, traced = self.program.rules[shares.number], self.trace.rules[shares.number]
        own = leaf.expression.slot if isinstance(leaf.expression, Read) else None
        goals = [k for k in linked_goals(rule, traced, leaf) if traced.goals[k].slot != own]

        def conditions(row: int) -> tuple[str, ...]:
            return tuple(filter(None, (traced.texts[row][goal] for goal in goals)))

        rows = shares.selection.rows.tolist()
        for position, share in enumerate(leaf.shares.tolist()):
            given = conditions(rows[position])
            if leaf.aggregator is None and any(conditions(row) != given for row in rows):
                given += ("...",)
            step = Step("term", "", share, where=rule.where, rule=rule.text, given=given)
            yield from self._named(step, leaf, position, shares.number, rows[position])

    def _named(self, step: Step, leaf: Leaf, position: int, number: int, row: int) -> list[_Node]:
        read, value = leaf.expression, leaf.values[position]
        if isinstance(read, Number | Member):
            text = read.name if isinstance(read, Member) else f"{read.value:.4g}"
            return [_Node(replace(step, text=text), value)]
        slot = self.program.rules[number].slots[read.slot]
        cell = int(self.values.forest.rules[number].columns[read.slot][row])
        if slot.kind in ("number", "weight"):
            name = slot.text if slot.kind == "number" else self.values.forest.members[cell].name
            return [_Node(replace(step, text=name), value)]
        if cell == ABSENT:
            return []
        if slot.key in self.program.inputs:
            traced = self.trace.rules[number]
            goal = next(k for k, each in enumerate(traced.goals) if each.slot == read.slot)
            places = {self.trace.facts[fact].where for fact in traced.facts[row][goal]}
            where = places.pop() if len(places) == 1 else self.program.inputs[slot.key].where
            fact = replace(step, kind="fact", text=traced.texts[row][goal], where=where, rule="")
            return [_Node(fact, self.values.facts(slot.key, np.array([cell]))[0])]
        node = self.atom(slot.key, cell, leaf.multipliers[position], step.given)
        if not self.program.predicates[slot.key].hidden:
            return [node]
        inside = self.below(node)  # a `for`, whose steps are those of the rule that it stands in
        for each in inside:
            each.step = replace(each.step, given=(*step.given, *each.step.given))
        return inside
