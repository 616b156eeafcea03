"""An approximation: each goal holds only by its few likeliest proofs, so its probability is a lower bound."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pyneuro.circuits.components import components
from pyneuro.circuits.formulas import Formula

Proof = frozenset[int]  # outcomes, and negated nodes


def with_best_proofs(formula: Formula, chances: Sequence[Sequence[float]], count: int) -> Formula:
    """`chances` has each choice's probabilities, to rank proofs by. Evidence and negations stay exact."""
    search = _Search(formula, chances, count)
    for group in components(formula):
        while any([search.improve(node) for node in group]) and len(group) > 1:  # noqa: C419 (all must run)
            pass
    first = len(formula.derivations)
    cut = (tuple(tuple(sorted(proof)) for proof in search.proofs[goal]) for goal, _ in formula.questions)
    questions = tuple((first + k, evidence) for k, (_, evidence) in enumerate(formula.questions))
    return replace(formula, derivations=(*formula.derivations, *cut), questions=questions)


class _Search:
    def __init__(self, formula: Formula, chances: Sequence[Sequence[float]], count: int) -> None:
        self._derivations, self._count = formula.derivations, count
        self._choices = {node: choice for node, choice, _ in formula.outcomes}
        self._chances = {node: chances[choice][position] for node, choice, position in formula.outcomes}
        self._chances |= {-node: 1 - chance for node, chance in self._chances.items()}
        self.proofs: list[list[Proof]] = [[] for _ in formula.derivations]
        for node in self._choices:
            self.proofs[node] = [frozenset([node])]
        self._met: list[set[Proof]] = [set() for _ in formula.derivations]

    def improve(self, node: int) -> bool:
        """Whether the node has a proof among its best that it never had."""
        found = list(self.proofs[node])
        for literals in self._derivations[node]:
            partial: list[Proof] = [frozenset()]
            for literal in literals:
                own = self.proofs[literal] if literal > 0 else [frozenset([literal])]
                partial = self._best(filter(self._is_possible, (a | b for a in partial for b in own)))
            found += partial
        self.proofs[node] = self._best(found)
        is_new = not self._met[node].issuperset(self.proofs[node])
        self._met[node].update(self.proofs[node])
        return is_new

    def _is_possible(self, proof: Proof) -> bool:
        picked = [self._choices[each] for each in proof if each > 0]
        return len(picked) == len(set(picked)) and not any(-each in proof for each in proof)

    def _best(self, proofs: Iterable[Proof]) -> list[Proof]:
        kept: list[Proof] = []
        for proof in sorted(set(proofs), key=self._rank):
            if len(kept) < self._count and not any(other <= proof for other in kept):
                kept.append(proof)
        return kept

    def _rank(self, proof: Proof) -> tuple[float, int, list[int]]:
        ordered = sorted(proof)
        return -math.prod(self._chances.get(each, 1) for each in ordered), len(ordered), ordered
