"""The ground program that prolog/pyneuro/grounding/formulas.pl finds, and its parts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Derivation = tuple[int, ...]  # literals that must all hold: a node, or minus one for its negation
CERTAIN = 0  # the node that always holds

_MOST_ALIASES = 8
_NEW_SHARE = 0.25  # of a part's choices. A question that would add more starts a part of its own


@dataclass(slots=True, eq=False)
class Choice:
    """It picks at most one of its outcomes."""

    count: int
    site: int  # its clause
    numbers: list[float]  # its probabilities, unless a neural atom gives them
    key: str = ""  # that atom's predicate
    atom: int = -1
    logs: Sequence[float] = ()  # of each outcome and of none, for compiling. NaN where they are not known


@dataclass(slots=True, eq=False)
class Formulas:
    derivations: dict[int, list[Sequence[int]]] = field(default_factory=dict)
    choices: dict[int, Choice] = field(default_factory=dict)  # by the node of the first outcome
    outcomes: dict[int, int] = field(default_factory=dict)  # for each outcome's node, its choice's first
    negations: dict[int, int] = field(default_factory=dict)  # for a node that a clause negates, that clause
    evidence: dict[int, int] = field(default_factory=dict)  # for each node that is asked, what is given

    def take(self, found: Mapping[str, Any]) -> None:
        for node, *literals in found["Derivations"]:
            self.derivations.setdefault(node, []).append(literals)
        for first, count, site, numbers in found["Choices"]:
            self.choices[first] = Choice(count, site, numbers)
            self.outcomes.update(dict.fromkeys(range(first, first + count), first))
        self.negations.update(found["Negations"])
        self.evidence.update(found["Asks"])


@dataclass(frozen=True, slots=True)
class Formula:
    """Some questions with all that they depend on, numbered from the start. Equal ones share a circuit."""

    derivations: tuple[tuple[Derivation, ...], ...]  # by node. An outcome has none
    outcomes: tuple[tuple[int, int, int], ...]  # a node, its choice, and its position there
    counts: tuple[int, ...]  # each choice's outcomes, not counting that of none
    questions: tuple[tuple[int, int], ...]  # the nodes of a goal and of its evidence


class Part:
    """A formula as it grows, with what its numbers stand for."""

    def __init__(self, whole: Formulas) -> None:
        self.whole = whole
        self.asked: list[int] = []
        self.nodes = [CERTAIN]  # each one's number in the whole
        self.choices: dict[int, int] = {}  # from its first outcome's node to its number here
        self._numbers = {CERTAIN: CERTAIN}
        self._derivations: list[tuple[Derivation, ...]] = [((),)]
        self._outcomes: list[tuple[int, int, int]] = []
        self._questions: list[tuple[int, int]] = []
        self._waiting: list[int] = []

    def formula(self) -> Formula:
        counts = tuple(self.whole.choices[first].count for first in self.choices)
        return Formula(tuple(self._derivations), tuple(self._outcomes), counts, tuple(self._questions))

    def add(self, asked: int) -> bool:
        """False, with nothing changed, if the question has too little in common with the earlier ones."""
        sizes = len(self.nodes), len(self._numbers), len(self._outcomes), len(self.choices)
        most = len(self.choices) * (1 + _NEW_SHARE) if self.asked else len(self.whole.choices)
        question = self._number(asked), self._number(self.whole.evidence[asked])
        numbers, number, found = self._numbers, self._number, self.whole.derivations
        while self._waiting and len(self.choices) <= most:
            node = self._waiting.pop()
            self._derivations[node] = tuple(
                tuple([numbers.get(each) or (number(each) if each > 0 else -number(-each)) for each in own])
                for own in found.get(self.nodes[node], ())
            )
        if len(self.choices) > most or (self.asked and not self._meets_earlier(question, *sizes[::3])):
            self._cut_back(*sizes)
            return False
        self.asked.append(asked)
        self._questions.append(question)
        return True

    def _number(self, node: int) -> int:
        if node not in self._numbers:
            meant = self._outcome_meant(node)
            if meant not in self._numbers:
                self._numbers[meant] = number = len(self.nodes)
                self.nodes.append(meant)
                self._derivations.append(())
                if (first := self.whole.outcomes.get(meant)) is None:
                    self._waiting.append(number)
                else:
                    choice = self.choices.setdefault(first, len(self.choices))
                    self._outcomes.append((number, choice, meant - first))
            self._numbers[node] = self._numbers[meant]
        return self._numbers[node]

    def _outcome_meant(self, node: int) -> int:
        """The outcome for which a node is only another name, as a probabilistic fact is; or else the node."""
        meant = node
        for _ in range(_MOST_ALIASES):
            own = self.whole.derivations.get(meant, ())
            if len(own) != 1 or len(own[0]) != 1:
                break
            meant = own[0][0]
        return meant if meant in self.whole.outcomes else node

    def _meets_earlier(self, question: tuple[int, int], nodes: int, choices: int) -> bool:
        literals = (each for own in self._derivations[nodes:] for derivation in own for each in derivation)
        return len(self.choices) == choices or any(0 < abs(each) < nodes for each in (*question, *literals))

    def _cut_back(self, nodes: int, numbers: int, outcomes: int, choices: int) -> None:
        del self.nodes[nodes:], self._derivations[nodes:], self._outcomes[outcomes:], self._waiting[:]
        for table, size in (self._numbers, numbers), (self.choices, choices):
            while len(table) > size:
                table.popitem()


def parts_of(whole: Formulas, asked: Sequence[int]) -> Iterator[Part]:
    """Questions about the same choices share work. Others each want their own order of the choices."""
    part = Part(whole)
    for node in asked:
        if not part.add(node):
            yield part
            part = Part(whole)
            part.add(node)
    if part.asked:
        yield part
