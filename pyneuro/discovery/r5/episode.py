"""The game: replace a pair of neighbouring relations by its head, until some path is one relation."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from pyneuro.discovery.r5.memory import Memory, Pair
from pyneuro.discovery.tally import Chain

State = tuple[Chain, ...]

# A new rule costs a little, so that of two ways to an answer the search takes the one that assumes less.
NEW_RULE_COST = 0.05


def replace(chain: Chain, pair: Pair, head: int) -> Chain:
    first, second = pair
    if first not in chain:
        return chain
    result: list[int] = []
    waiting = False  # a head that was just made is not replaced again in the same move
    for relation in chain:
        if waiting and relation == second:
            result[-1], waiting = head, False
        else:
            result.append(relation)
            waiting = relation == first
    return tuple(result)


class Episode:
    """One set of paths, with how often each label was given to it. Only `commit` changes the memory."""

    def __init__(self, memory: Memory, paths: State, labels: Mapping[int, int]) -> None:
        self.memory, self.start, self.labels = memory, paths, labels
        self.count = sum(labels.values())
        self.label = max(labels, key=labels.__getitem__)
        self._guesses: dict[Pair, int] = {}

    def _agreement(self, relation: int) -> float:
        """1 for the commonest label, and -1 for a relation that is never the label."""
        return 2 * self.labels.get(relation, 0) / self.labels[self.label] - 1

    def actions(self, state: State) -> list[Pair]:
        """Without invented relations, a pair that has no rule can only be the last move."""
        heads, inventing = self.memory.heads, self.memory.invented > 0
        pairs = (p for chain in state for p in pairwise(chain) if inventing or len(chain) == 2 or p in heads)
        return list(dict.fromkeys(pairs))

    def head(self, pair: Pair) -> int:
        """A pair without a rule gets a number beyond the memory's, which stands in until `commit`."""
        head = self.memory.heads.get(pair)
        if head is None:
            beyond = self.memory.relations + self.memory.invented
            head = self._guesses.setdefault(pair, beyond + len(self._guesses))
        return head

    def cost(self, pair: Pair) -> float:
        return 0.0 if pair in self.memory.heads else NEW_RULE_COST

    def after(self, state: State, pair: Pair) -> State:
        head = self.head(pair)
        return tuple(replace(chain, pair, head) for chain in state)

    def reward(self, state: State) -> float | None:
        """None while the game goes on. To end on an invented relation is neither right nor wrong."""
        for chain in state:
            if len(chain) == 1:
                return 0.0 if self.memory.is_invented(chain[0]) else self._agreement(chain[0])
        return None

    def derivation(self, moves: Sequence[Pair]) -> list[Pair]:
        """The moves that led to the answer, without those that only changed other paths."""
        for chain in self.start:
            used = []
            for pair in moves:
                chain, before = replace(chain, pair, self.head(pair)), chain
                if chain != before:
                    used.append(pair)
            if len(chain) == 1:
                return used
        return []

    def credit(self, moves: Sequence[Pair]) -> tuple[list[Pair], int]:
        """The rules that gave a real answer, and what each gains: the stories it fits, less the others."""
        used = self.derivation(moves)
        if not used or self.memory.is_invented(answer := self.head(used[-1])):
            return [], 0
        return used, 2 * self.labels.get(answer, 0) - self.count

    def commit(self, moves: Sequence[Pair]) -> None:
        """Store the derivation's new rules, rewrite an invented answer to the label, and score the rules."""
        memory, used = self.memory, self.derivation(moves)
        if not used:
            return
        answer = self.head(used[-1])
        if not memory.is_invented(answer):
            memory.reward(*self.credit(moves))
            return
        heads = {pair: self.head(pair) for pair in used}
        new = [pair for pair in heads if pair not in memory.heads]
        between = [heads[pair] for pair in new if heads[pair] != answer]
        names = memory.invent(len(between), keep=heads.values()) if between else []
        if len(names) < len(between):
            return
        named = dict(zip(between, names, strict=True))
        for pair in new:
            first, second, head = (named.get(each, each) for each in (*pair, heads[pair]))
            memory.add((first, second), head)
        # Only the last rule gains: whatever the earlier ones gave would have been taken for the label.
        last = (named.get(used[-1][0], used[-1][0]), named.get(used[-1][1], used[-1][1]))
        memory.reward([last], max(0, 2 * self.labels[self.label] - self.count))
        memory.rewrite(answer, self.label)
