"""A program's description length: the bits for its literals, and for the labels that it gets wrong."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from pyneuro.arrays import Array
from pyneuro.discovery.clauses.literals import Body, Clause

LITERAL_BITS = 3.0  # about those of one wrong label in ten
CLEAN_LITERAL_BITS = 2.0  # where nothing suggests wrong labels

Count = Array | float


def _choice_bits(count: Count, chosen: Count) -> Array:
    return np.asarray((gammaln(count + 1) - gammaln(chosen + 1) - gammaln(count - chosen + 1)) / np.log(2))


def error_bits(positives: float, negatives: float, right: Count, wrong: Count) -> Array:
    """To say which of the covered examples are `wrong`, and which of the others are positive."""
    missed, rest = np.maximum(positives - right, 0), np.maximum(negatives - wrong, 0)
    choices = _choice_bits(right + wrong, wrong) + _choice_bits(missed + rest, missed)
    # A program must not gain by being wrong about most of what it covers.
    inverted = (wrong > right) * (wrong - right + np.maximum(missed - rest, 0))
    return np.asarray(choices + np.log2(1 + wrong) + np.log2(1 + missed) + 2 * inverted)


@dataclass(frozen=True, slots=True, eq=False)
class Program:
    clauses: Sequence[Clause]
    missed: float  # the weight of the positive examples that it does not cover
    wrong: float  # and of the negative ones that it does
    error_bits: float

    @staticmethod
    def of(clauses: Sequence[Clause], covered: Array, positives: Array, negatives: Array) -> "Program":
        """The last two have each example's weight in its own class, and 0 in the other."""
        right, wrong = positives[covered].sum(), negatives[covered].sum()
        bits = error_bits(positives.sum(), negatives.sum(), right, wrong)
        return Program(clauses, float(positives[~covered].sum()), float(wrong), float(bits))

    @property
    def bodies(self) -> list[Body]:
        return [clause.body for clause in self.clauses]

    @property
    def size(self) -> float:
        return sum(clause.size for clause in self.clauses)

    @property
    def is_exact(self) -> bool:
        return not self.missed and not self.wrong

    def bits_at(self, literal_bits: float) -> float:
        return self.error_bits + literal_bits * self.size

    @property
    def clean_bits(self) -> float:
        return self.bits_at(CLEAN_LITERAL_BITS)

    @property
    def rank(self) -> tuple[bool, float]:
        """The least is the best."""
        return not self.is_exact, self.bits_at(LITERAL_BITS)
