"""The dynamic rule memory: at most one head for each pair of relations, with a score.

Relations are numbers. The data's come first, and the invented ones follow.
"""

from collections import Counter
from collections.abc import Iterable, Mapping

Pair = tuple[int, int]

DECAY = 0.8  # the fraction of its score that a rule keeps from one epoch to the next
UPKEEP = 0.1  # also taken each epoch, so that a rule that nothing uses is dropped in the end
THRESHOLD = 0.0
FIRST_SCORE = 0.3


class Memory:
    def __init__(self, relations: int, invented: int, known: Mapping[Pair, int] | None = None) -> None:
        self.relations = relations
        self.invented = invented
        self.known = dict(known or {})  # the user's rules, which are never dropped
        self.heads = dict(self.known)
        self.scores = dict.fromkeys(self.known, FIRST_SCORE)

    def is_invented(self, relation: int) -> bool:
        return relation >= self.relations

    def add(self, pair: Pair, head: int) -> None:
        self.heads[pair], self.scores[pair] = head, FIRST_SCORE

    def invent(self, count: int, keep: Iterable[int] = ()) -> list[int]:
        """Up to `count` unused invented relations. If too few are free, the weakest lose their rules."""
        worth = Counter[int]()
        for pair, head in self.heads.items():
            for relation in (*pair, head):
                worth[relation] += 1 + int(self.scores[pair])
        pool = set(range(self.relations, self.relations + self.invented)).difference(keep)
        taken = sorted(pool, key=lambda relation: (worth[relation], relation))[:count]
        if recycled := {relation for relation in taken if relation in worth}:
            self._drop([pair for pair, head in self.heads.items() if not recycled.isdisjoint((*pair, head))])
        return taken

    def rewrite(self, invented: int, relation: int) -> None:
        """Backtrack rewriting: `invented` has turned out to be `relation`, wherever it stands."""
        for pair in [pair for pair, head in self.heads.items() if invented == head or invented in pair]:
            head, score = self.heads.pop(pair), self.scores.pop(pair)
            first, second, head = (relation if each == invented else each for each in (*pair, head))
            pair = (first, second)
            if self.heads.get(pair) == head:
                self.scores[pair] += score
            elif pair not in self.known and (pair not in self.heads or self.scores[pair] < score):
                self.heads[pair], self.scores[pair] = head, score

    def reward(self, pairs: Iterable[Pair], amount: float) -> None:
        used = [pair for pair in dict.fromkeys(pairs) if pair in self.heads]
        for pair in used:
            self.scores[pair] += amount
        self._drop([pair for pair in used if self.scores[pair] < THRESHOLD])

    def decay(self) -> None:
        self.scores = {pair: DECAY * score - UPKEEP for pair, score in self.scores.items()}
        self._drop([pair for pair, score in self.scores.items() if score < THRESHOLD])
        # Without the rule that makes an invented relation, the rules that read it can never apply.
        while orphans := self._orphans():
            self._drop(orphans)

    def _orphans(self) -> list[Pair]:
        made = {*range(self.relations), *self.heads.values()}
        return [pair for pair in self.heads if not made.issuperset(pair)]

    def _drop(self, pairs: list[Pair]) -> None:
        for pair in pairs:
            if pair in self.known:
                self.scores[pair] = FIRST_SCORE
            else:
                del self.heads[pair], self.scores[pair]
