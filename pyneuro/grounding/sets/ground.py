"""The way into this prover: whether a job suits it, and its forest."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from pyneuro.bridge import engine
from pyneuro.data.binding.bound import BoundData
from pyneuro.grounding.inputs import with_inputs
from pyneuro.grounding.result import SETS, SETS_AND_CALLS, Grounded, grounded
from pyneuro.grounding.sets.indexed import Indexed
from pyneuro.grounding.sets.prover import SetProver, Terms
from pyneuro.grounding.sets.queries import prove_queries
from pyneuro.grounding.sets.unsuitable import Unsuitable
from pyneuro.grounding.watching import watched
from pyneuro.grounding.work import Work
from pyneuro.ir.forest import Forest, Groundings, Queries
from pyneuro.language.source import Source

T = TypeVar("T")


def ground_sets(
    source: Source, data: BoundData, goals: Sequence[str] | None, work: Work, *, progress: bool
) -> Grounded:
    """Raises Unsuitable for a job that the other prover must do."""

    def job(prover: SetProver) -> Grounded:
        return grounded_by(prover, prove_queries(prover, goals, work))

    return with_prover(source, data, job, progress=progress)


def with_prover(
    source: Source,
    data: BoundData,
    job: Callable[[Any], T],
    *,
    kind: type[SetProver] = SetProver,
    indexed: Indexed | None = None,
    insist: bool = False,
    progress: bool = False,
) -> T:
    """Give a new prover to the job, in a thread whose limits are watched. Raises Unsuitable.

    `insist` runs it even in a model whose proofs are for the other prover.
    """
    prover = kind(source, data, indexed or Indexed.of(data), _terms(source, data, insist=insist))
    try:
        return watched([lambda: job(prover)], lambda: sum(prover.groundings), progress=progress)[0]
    finally:
        prover.is_cancelled = True


def grounded_by(prover: SetProver, queries: Queries) -> Grounded:
    """Once for each prover, when it has proved the queries."""
    ways = [SETS_AND_CALLS if rule in prover.calling else SETS for rule in range(len(prover.seconds))]
    return grounded(prover.program, prover.data, _forest(prover), queries, prover.seconds, ways)


def _terms(source: Source, data: BoundData, *, insist: bool) -> Terms:
    engine.consult("grounding/calls")
    found = engine.call(
        "pyneuro_calls:terms_of_use(M, Facts, Obstacle, Terms)", M=source.module, Facts=data.fact_count
    )
    if found["Obstacle"] and not insist:
        raise Unsuitable(found["Obstacle"])
    return Terms(*found["Terms"])


def _forest(prover: SetProver) -> Forest:
    program, rules = prover.program, []
    numbers, places = np.unique(prover.numbers.array, return_inverse=True)
    for rule, own in zip(program.rules, prover.atoms.groundings(), strict=True):
        slots = zip(rule.slots, own.columns, strict=True)
        rules.append(Groundings(own.heads, tuple(places[c] if s.kind == "number" else c for s, c in slots)))
    computed = {
        key: np.concatenate(own.values) if own.values else np.zeros((0, *shape))
        for key, own in prover.computed.items()
        if (shape := program.inputs[key].shape) is not None
    }
    forest = Forest(prover.atoms.count, tuple(rules), {}, numbers, tuple(prover.members))
    return with_inputs(program, prover.data, forest, computed)
