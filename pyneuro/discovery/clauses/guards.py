"""Tests for the two clauses of a recursion.

A test only removes ground clauses. So all pairs of tests are tried at once, as bits that flow through the
proofs of the clauses as they are.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pyneuro.arrays import Array
from pyneuro.discovery.budget import Budget
from pyneuro.discovery.clauses.bindings import Bindings
from pyneuro.discovery.clauses.bits import unpacked
from pyneuro.discovery.clauses.lengths import CLEAN_LITERAL_BITS, error_bits
from pyneuro.discovery.clauses.literals import Clause
from pyneuro.discovery.clauses.proving import STEPS_AN_EXAMPLE, Fact, Prover, Target, Use
from pyneuro.discovery.clauses.refining import Refiner

Pair = tuple[Clause, Clause]  # the base clause, and the recursive one

_MOST_USES, _MOST_TESTS, _TRIED = 20_000, 300, 3


def guarded(
    pair: Pair, refiner: Refiner, target: Target, labels: Mapping[Fact, bool], budget: Budget
) -> Iterator[Pair]:
    """The few best ways to add a test to one of the clauses, or to both. It may raise Unusable."""
    prover = Prover([each.body for each in pair], target, STEPS_AN_EXAMPLE * len(labels))
    proved = [fact for fact in labels if prover.facts(fact)]
    uses, is_positive = _needed(prover.uses, proved), np.array([labels[fact] for fact in proved], bool)
    if not any(use.below for _, use in uses) or not is_positive.any() or len(uses) > _MOST_USES:
        return
    (bases, of_bases), (steps, of_steps) = (
        _tests(clause, [use for _, use in uses if use.clause == k], refiner, budget)
        for k, clause in enumerate(pair)
    )
    # A bit for each pair of tests, with those of the base varying slowest.
    passed = _as_integers(of_bases.repeat(len(steps), 1)), _as_integers(np.tile(of_steps, len(bases)))
    holds = _flow([(fact, use.below, next(passed[use.clause])) for fact, use in uses])
    truths = np.array([_as_mask(holds[fact], len(bases) * len(steps)) for fact in proved])

    right, wrong, positives = truths[is_positive].sum(0), truths[~is_positive].sum(0), sum(labels.values())
    sizes = np.add.outer([each.size for each in bases], [each.size for each in steps]).ravel()
    bits = error_bits(positives, len(labels) - positives, right, wrong) + CLEAN_LITERAL_BITS * sizes
    best_pure = np.where(wrong == 0, sizes - right, np.inf).argmin()
    for place in dict.fromkeys([*np.argsort(bits, kind="stable")[:_TRIED], best_pure]):
        if right[place] > wrong[place] + 1:
            yield bases[place // len(steps)], steps[place % len(steps)]


def _needed(uses: Mapping[Fact, list[Use]], facts: Sequence[Fact]) -> list[tuple[Fact, Use]]:
    needed, waiting = set(facts), list(facts)
    while waiting:
        below = {use.below for use in uses[waiting.pop()] if use.below is not None} - needed
        needed |= below
        waiting += below
    return [(fact, use) for fact, own in uses.items() if fact in needed for use in own]


def _tests(
    clause: Clause, uses: Sequence[Use], refiner: Refiner, budget: Budget
) -> tuple[list[Clause], Array]:
    """The clause itself and its smallest refinements, and [uses, those] where each holds."""
    names = [name for name in uses[0].binding if isinstance(name, int)]
    columns = {name: np.array([use.binding[name] for use in uses]) for name in names}
    found = refiner.refinements_of(
        clause, Bindings(refiner.root.symbols, np.arange(len(uses)), columns), budget
    )
    smallest = {
        found.bits[row].tobytes(): row for row in np.argsort(found.sizes, kind="stable")[::-1].tolist()
    }
    rows = sorted(smallest.values(), key=lambda row: (found.sizes[row], row))[:_MOST_TESTS]
    masks = np.concatenate([np.ones((1, len(uses)), bool), unpacked(found.bits[rows], len(uses))])
    return [clause, *map(found.child, rows)], masks.T


def _flow(uses: Sequence[tuple[Fact, Fact | None, int]]) -> dict[Fact | None, int]:
    """For each fact, the bits that some proof of it passes all the way."""
    holds: dict[Fact | None, int] = {None: -1}
    before = None
    while holds != before:
        before = dict(holds)
        for fact, below, bits in uses:
            holds[fact] = holds.get(fact, 0) | (bits & holds.get(below, 0))
    return holds


def _as_integers(masks: Array) -> Iterator[int]:
    return (int.from_bytes(row.tobytes(), "little") for row in np.packbits(masks, axis=1, bitorder="little"))


def _as_mask(bits: int, count: int) -> Array:
    octets = np.frombuffer(bits.to_bytes(-(-count // 8), "little"), np.uint8)
    return np.unpackbits(octets, count=count, bitorder="little")
