"""The learnt messages: a walk along the keys from the target's table.

It never goes down to a table that has a time. Those rows are history, which `histories.py` finds.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from pyneuro.arrays import Array
from pyneuro.ir.reach import reachable
from pyneuro.scaffold.features import Features
from pyneuro.scaffold.paths import Clocks, may_be_later
from pyneuro.scaffold.survey import Key, Table
from pyneuro.scaffold.target import Target


@dataclass(slots=True, eq=False)
class Node:
    """The rows of a table, as they are after `layer` rounds of messages."""

    table: Table
    layer: int
    reached: Array  # [rows] a mask
    entered: set[tuple[Key, bool]] = field(default_factory=set)  # the steps that lead here: key and `up`
    steps: list["Step"] = field(default_factory=list)
    timed: bool = False  # its value depends on the prediction's time


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """A message to a row from the one that it points to (`up`), or from those that point to it."""

    key: Key
    up: bool
    sender: Node
    is_tested: bool  # the sender must be before the prediction. Without a test, it always is


@dataclass(eq=False)
class Walk:
    target: Target
    clocks: Clocks
    features: Mapping[Table, Features]  # of every table
    layers: int

    def __post_init__(self) -> None:
        self._keys = [key for table in self.features for key in table.keys]
        self.root = Node(self.target.table, self.layers, self.target.labelled)
        levels = [[self.root]]
        for _ in range(self.layers):
            senders: dict[Table, Node] = {}
            for node in levels[-1]:
                self._expand(node, senders)
            levels.append(list(senders.values()))
        for node in (node for level in reversed(levels) for node in level):
            self._settle(node)
        self.nodes = reachable([self.root], lambda node: (step.sender for step in node.steps))
        self.steps = [step for node in self.nodes for step in node.steps]

    def _expand(self, node: Node, senders: dict[Table, Node]) -> None:
        for key, up in ((key, up) for up in (True, False) for key in self._keys):
            if key.near(up) is not node.table or not self._informs(node, key, up):
                continue
            table, (_, rows) = key.far(up), key.follow(np.flatnonzero(node.reached), up=up)
            if len(rows):
                sender = senders.setdefault(table, Node(table, node.layer - 1, np.zeros(table.rows, bool)))
                sender.reached[rows] = True
                sender.entered.add((key, up))
                node.steps.append(Step(key, up, sender, up and may_be_later(key, self.clocks)))

    def _informs(self, node: Node, key: Key, up: bool) -> bool:
        if up:
            return node.entered != {(key, False)}  # that would only lead back to the same row
        # The rows of a bare table of predictions say only that somebody asked.
        bare = key.child is self.target.table and not self.features[key.child] and len(key.child.keys) == 1
        return key.child not in self.clocks and key.child.is_stored and (not bare or key.parent is key.child)

    def _settle(self, node: Node) -> None:
        """Drop the lookups that bring nothing. Rows that point here can at least be counted."""
        node.steps = [s for s in node.steps if not s.up or s.sender.steps or self.features[s.sender.table]]
        node.timed = any(step.is_tested or step.sender.timed for step in node.steps)


def seen_rows(tables: Mapping[str, Table], target: Target, clocks: Clocks, layers: int) -> dict[Table, Array]:
    """The rows that training may meet: near a training label, and not after the last.

    Only they shape the model.
    """
    early = {table: np.ones(table.rows, bool) for table in tables.values()}
    for table, clock in clocks.items():
        early[table] = clock.times <= clocks[target.table].times[target.training].max()
    seen = {table: np.zeros(table.rows, bool) for table in early} | {target.table: target.training}
    for _ in range(layers):
        further = {table: rows.copy() for table, rows in seen.items()}
        for key in (key for table in early for key in table.keys):
            pointed = key.pointers[seen[key.child]]
            further[key.parent][pointed[pointed >= 0]] = True
            further[key.child] |= np.append(seen[key.parent], False)[key.pointers]
        seen = {table: rows & early[table] for table, rows in further.items()}
    return seen
