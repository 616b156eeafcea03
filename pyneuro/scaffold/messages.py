"""The rules that pass learnt vectors along keys."""

from collections.abc import Mapping

from pyneuro.prolog_text import clause, enclosed, term
from pyneuro.scaffold.joins import Join
from pyneuro.scaffold.names import Names
from pyneuro.scaffold.naming import NOW, Naming, row_variables
from pyneuro.scaffold.walk import Node, Step, Walk


class Messages:
    def __init__(self, walk: Walk, naming: Naming) -> None:
        self._walk, self._naming = walk, naming

    def _atom(self, node: Node, row: list[str]) -> str:
        name = self._naming.part(node.table, str(node.layer if node.steps else 0))
        return term(name, *row, *[NOW] * node.timed)

    def of_node(self, node: Node) -> list[str]:
        """For any but the root: its row's own vector, and its messages."""
        row = row_variables(node.table)
        head = self._atom(node, list(row.values()))
        encoded = term(self._naming.part(node.table, "0"), *row.values())
        own = f"own({self._naming.table(node.table)}, {node.layer}) * {encoded}"
        lines = clause(head.replace(f", {NOW})", ", _)"), "<=", [own])
        return lines + [line for step in node.steps for line in self.rule(head, row, node, step)]

    def rule(self, head: str, row: Mapping[str, str], node: Node, step: Step) -> list[str]:
        """`row` has the variables of `head`."""
        key, is_root, inputs = step.key, node is self._walk.root, self._naming.inputs
        name = self._naming.part(key.child, f".{'_'.join(key.columns)}")
        family = "up" if step.up else "down"
        weight = term(f"first_{family}", name) if is_root else term(family, name, node.layer)
        names, clocks = Names([NOW, *row.values()]), self._walk.clocks
        needs_now = step.is_tested or step.sender.timed
        if node.timed and not is_root and not needs_now:
            head = head.replace(f", {NOW})", ", _)")
        if step.up:
            join = Join(node.table, names, clocks, row)
            value = self._atom(step.sender, join.identity((key,)))
            now = join.time(wanted=NOW) if is_root and needs_now else NOW
            tests = join.tests(f"< {now}")
            return clause(head, "<=", [f"{weight} * {value}", *join.goals(inputs), *tests])
        join = Join(key.child, names, clocks)
        join.name_row((key,), row)
        value = self._atom(step.sender, join.identity(()))
        summary = enclosed(f"{weight} * concat(", [f"mean({value})", f"max({value})", "log(sum(1))"], ")")
        return clause(head, "<=", summary, join.goals(inputs, (key,)))
