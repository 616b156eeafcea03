"""The clauses that searches have found, and the shortest description that can be made of them."""

from collections.abc import Iterable, Sequence

import numpy as np

from pyneuro.arrays import Array
from pyneuro.discovery.clauses.lengths import Program, error_bits
from pyneuro.discovery.clauses.literals import Clause

Coverage = bytes  # names the training examples that a clause covers

_MOST_SWAPS = 200


class Pool:
    """It has the smallest clause for each coverage."""

    def __init__(self, positives: Array, negatives: Array) -> None:
        """Each example's weight in its own class, and 0 in the other. One that is held out has neither."""
        self.positives, self.negatives = positives, negatives
        self.clauses: dict[Coverage, Clause] = {}
        self._masks: dict[Coverage, Array] = {}

    def offer(self, clause: Clause, covered: Array, *, wins_ties: bool = False) -> None:
        mask = np.zeros(len(self.positives), bool)
        mask[covered] = True
        key = np.packbits(mask & (self.positives + self.negatives > 0)).tobytes()
        held = self.clauses.get(key)
        if held is None or clause.size < held.size or (wins_ties and clause.size == held.size):
            self.clauses[key], self._masks[key] = clause, mask

    def covered(self, keys: Iterable[Coverage]) -> Array:
        return np.asarray(
            np.any([np.zeros(len(self.positives), bool), *map(self._masks.__getitem__, keys)], axis=0)
        )

    def errors(self, key: Coverage) -> float:
        return float(self.negatives @ self._masks[key])

    def program(self, keys: Sequence[Coverage]) -> Program:
        return Program.of(
            [self.clauses[key] for key in keys], self.covered(keys), self.positives, self.negatives
        )

    def shortest(
        self, keys: list[Coverage], before: Sequence[Coverage], literal_bits: float
    ) -> list[Coverage]:
        """Among these, from the choice `before` and from none."""
        found = [self._climbed(keys, start, literal_bits) for start in ([before, []] if before else [[]])]
        return min(found, key=lambda each: self.program(each).bits_at(literal_bits))

    def _climbed(
        self, keys: list[Coverage], start: Sequence[Coverage], literal_bits: float
    ) -> list[Coverage]:
        """Add, drop or swap a clause, or swap two for one, while that shortens the description."""
        nothing = len(keys)  # one more clause, which covers no example and has no size
        is_open = 1 - np.array(
            [*map(self._masks.__getitem__, keys), np.zeros(len(self.positives))], np.float32
        )
        sizes = np.array([*(self.clauses[key].size for key in keys), 0])
        chosen, least = list(map(keys.index, start)), np.inf
        while True:
            dropped = [(), *((a, b) for a in chosen for b in chosen if a <= b)][:_MOST_SWAPS]
            rests = [[each for each in chosen if each not in own] for own in dropped]
            left_open = np.stack([is_open[rest].all(0) for rest in rests], 1)
            right, wrong = (
                (own.sum() - is_open @ (left_open * own[:, None]).astype(np.float32)).clip(0)
                for own in (self.positives, self.negatives)
            )
            bits = error_bits(self.positives.sum(), self.negatives.sum(), right, wrong)
            bits += literal_bits * np.add.outer(sizes, [sizes[rest].sum() for rest in rests])
            added, rest = map(int, np.unravel_index(bits.round(2).argmin(), bits.shape))
            if bits[added, rest] > least - 0.01:
                return [keys[each] for each in chosen]
            chosen, least = rests[rest] + [added] * (added != nothing), bits[added, rest]
