"""The messages: a walk along the keys from the target's table, which counts its cost on the real rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from pyneuro.arrays import Array
from pyneuro.ir.reach import reachable
from pyneuro.scaffold.clocks import Clock, parent_times, window
from pyneuro.scaffold.features import Features
from pyneuro.scaffold.survey import Key, Table
from pyneuro.scaffold.target import Target

# A step may look at this many rows, or this many for each row of its two ends, whichever is more.
BUDGET = 5_000_000
BUDGET_PER_ROW = 20
MOSTLY = 0.9

TimeTest = Literal["before", "no later"] | None


@dataclass(slots=True, eq=False)
class Node:
    """The rows of a table, as they are after `layer` rounds of messages."""

    table: Table
    layer: int
    visits: Array  # [2, visits] distinct pairs of a row and the number of a prediction's time
    present: bool = False  # its rows may be the predicted one, or those that it takes its time from
    entered: set[tuple[Key, bool]] = field(default_factory=set)  # the steps that lead here: key and `up`
    steps: list["Step"] = field(default_factory=list)
    timed: bool = False  # its value depends on the prediction's time


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """A message to a row from the one that it points to (`up`), or from those that point to it."""

    key: Key
    up: bool
    sender: Node
    # The sender must be before the prediction, or no later than the receiver. Without a test, it always is.
    test: TimeTest
    window: float | None


@dataclass(eq=False)
class Walk:
    target: Target
    clocks: Mapping[Table, Clock]
    features: Mapping[Table, Features]  # of every table
    seen: Mapping[Table, Array]
    layers: int

    def __post_init__(self) -> None:
        target, clocks = self.target, self.clocks
        self._keys = [key for table in self.features for key in table.keys]
        self.dates = any(clock.column and clock.column.kind == "date" for clock in clocks.values())
        self.costly: dict[tuple[Key, int], int] = {}  # the steps left out, and the rows they would look at
        rows = np.flatnonzero(target.labelled)
        times = clocks[target.table].times[rows] if clocks else np.zeros(len(rows))
        self._moments, moments = np.unique(times, return_inverse=True)
        self.root = Node(target.table, self.layers, np.stack([rows, moments]), present=bool(clocks))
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
        self.encoded = list(dict.fromkeys(node.table for node in self.nodes))
        sources = {table: clock.sources for table, clock in clocks.items()}
        # With those that only give others their time.
        self.tables = reachable(self.encoded, lambda table: (key.parent for key in sources.get(table, ())))
        self.time_keys = [key for table in self.tables for key in sources.get(table, ())]

    def joined(self, table: Table) -> set[str]:
        """The columns by which the rules find a table's rows, or their time."""
        keys = [*(step.key for step in self.steps), *self.time_keys]
        names = {name for key in keys if key.child is table for name in key.columns}
        names |= {name for key in keys if key.parent is table for name in key.references}
        clock = self.clocks.get(table)
        return names | ({clock.column.name} if clock and clock.column else set())

    def essential(self, table: Table) -> set[str]:
        """Those of them without which a row could not be used anyway: its time, and the only way to it."""
        nodes = [node for node in self.nodes if node.table is table]
        if table is self.target.table or any(node.present for node in nodes):
            return set()
        names: set[str] = set()
        if clock := self.clocks.get(table):
            names = {clock.column.name} if clock.column else {n for key in clock.sources for n in key.columns}
        ways = {way for node in nodes for way in node.entered}
        ways |= {(key, True) for key in self.time_keys if key.parent is table}
        if len(ways) == 1:
            ((key, up),) = ways
            names |= set(key.references if up else key.columns)
        return names

    def _expand(self, node: Node, senders: dict[Table, Node]) -> None:
        for key, up in ((key, up) for up in (True, False) for key in self._keys):
            if key.near(up) is not node.table or not self._informs(node, key, up):
                continue
            table = key.far(up)
            test = self._test(node, key, up)
            span = None
            if test and not up:
                span = window(key, self.clocks[table].times, self.seen[table], self.dates)
            visits = self._visits(node, key, up, test, span)
            if not visits.size:
                continue
            sender = senders.setdefault(table, Node(table, node.layer - 1, visits[:, :0]))
            if not self._reaches_time(table, sender.layer):
                visits[1] = 0  # so each row is proved once
            pairs = np.unique(np.concatenate([sender.visits, visits], axis=1).T @ [len(self._moments), 1])
            sender.visits = np.stack(np.divmod(pairs, len(self._moments)))
            sender.present |= node.present and test is None and table in self.clocks
            sender.entered.add((key, up))
            node.steps.append(Step(key, up, sender, test, span))

    def _informs(self, node: Node, key: Key, up: bool) -> bool:
        if up:
            return node.entered != {(key, False)}  # that would only lead back to the same row
        # The rows of a bare table of predictions say only that somebody asked.
        bare = key.child is self.target.table and not self.features[key.child] and len(key.child.keys) == 1
        return not bare or key.parent is key.child

    def _test(self, node: Node, key: Key, up: bool) -> TimeTest:
        if key.far(up) not in self.clocks:
            return None
        child = self.clocks[key.child]
        if not up:
            return None if child.sources == (key,) and not node.present else "before"
        if key in child.sources:
            return None
        # Comparing with the receiver's own time is as safe, and is done once for all predictions.
        times = parent_times(key, self.clocks)
        in_order = (times <= child.times).sum() >= MOSTLY * (~np.isnan(times + child.times)).sum()
        return "no later" if in_order and not node.present else "before"

    def _visits(self, node: Node, key: Key, up: bool, test: TimeTest, span: float | None) -> Array:
        rows, moments = node.visits
        total = 0 if up else int(key.child_counts(rows).sum())
        if total > max(BUDGET, BUDGET_PER_ROW * (key.child.rows + self.target.table.rows)):
            self.costly[key, node.layer] = total
            return node.visits[:, :0]
        starts, far = key.follow(rows, up=up)
        visits = np.stack([far, moments[starts]])
        if test != "before":
            return visits
        ages = self._moments[visits[1]] - self.clocks[key.far(up)].times[visits[0]]
        return visits[:, (ages > 0) & (ages <= (span or np.inf))]

    def _reaches_time(self, table: Table, layers: int) -> bool:
        near = {table}
        for _ in range(layers):
            near |= {end for k in self._keys if {k.child, k.parent} & near for end in (k.child, k.parent)}
        return layers > 0 and any(each in self.clocks for each in near)

    def _settle(self, node: Node) -> None:
        """Drop the lookups that bring nothing. Rows that point here can at least be counted."""
        node.steps = [s for s in node.steps if not s.up or s.sender.steps or self.features[s.sender.table]]
        node.timed = any(step.test == "before" or step.sender.timed for step in node.steps)


def seen_rows(
    tables: Mapping[str, Table], target: Target, clocks: Mapping[Table, Clock], layers: int
) -> dict[Table, Array]:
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
            for up in (True, False):
                _, reached = key.follow(np.flatnonzero(seen[key.near(up)]), up=up)
                further[key.far(up)][reached] = True
        seen = {table: rows & early[table] for table, rows in further.items()}
    return seen
