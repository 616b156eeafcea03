"""Path rules as Prolog clauses, for people."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from pyneuro.grounding.path_rules.edges import NOTHING, Edges
from pyneuro.grounding.path_rules.evidence import PathRule
from pyneuro.prolog_text import term


@dataclass(frozen=True, slots=True)
class Wording:
    edges: Edges
    relations: Sequence[str]  # as Prolog text
    entities: Sequence[str]

    def step(self, step: int) -> str:
        return term("inverse", self.relations[step >> 1]) if step & 1 else self.relations[step >> 1]

    def link(self, step: int, source: str, end: str) -> str:
        name = self.relations[step >> 1].removeprefix("(").removesuffix(")")
        return term(name, end, source) if step & 1 else term(name, source, end)

    def links(self, path: Sequence[int], nodes: Sequence[str]) -> list[str]:
        return [self.link(step, *pair) for step, pair in zip(path, pairwise(nodes), strict=True)]

    def rule(self, step: int, rule: PathRule) -> str:
        """A path reads from the head's first argument, whichever way it is asked."""
        if rule.has != NOTHING:
            end = "X" if step & 1 else "Y"
            return f"{self.link(step & ~1, 'X', 'Y')} :- {self.link(rule.has, end, '_')}."
        if not rule.path:
            return f"{self.link(step, 'X', 'X')}."
        path = [each ^ 1 for each in reversed(rule.path)] if step & 1 else rule.path
        nodes = ["X", *(f"Z{k or ''}" for k in range(len(path) - 1)), "Y"]
        return f"{self.link(step & ~1, 'X', 'Y')} :- {', '.join(self.links(path, nodes))}."

    def having(self, property_: int, holder: str) -> str:
        step, constant = divmod(int(self.edges.properties.rows[property_]), self.edges.nodes)
        return self.link(step, self.entities[constant], holder)

    def constant_rule(self, step: int, constant: int, property_: int) -> str:
        return f"{self.link(step, 'X', self.entities[constant])} :- {self.having(property_, 'X')}."
