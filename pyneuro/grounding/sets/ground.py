"""The way into this prover: whether a job suits it, and its forest."""

from collections.abc import Sequence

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
from pyneuro.ir.forest import Forest, Groundings
from pyneuro.language.source import Source


def ground_sets(
    source: Source, data: BoundData, goals: Sequence[str] | None, work: Work, *, progress: bool
) -> Grounded:
    """Raises Unsuitable for a job that the other prover must do."""
    prover = _open(source, data)

    def job() -> Grounded:
        queries = prove_queries(prover, goals, work)
        ways = [SETS_AND_CALLS if rule in prover.calling else SETS for rule in range(len(prover.seconds))]
        return grounded(source.program, data, _forest(prover), queries, prover.seconds, ways)

    try:
        return watched([job], lambda: sum(prover.groundings), progress=progress)[0]
    finally:
        prover.is_cancelled = True


def _open(source: Source, data: BoundData) -> SetProver:
    engine.consult("grounding/calls")
    found = engine.call(
        "pyneuro_calls:terms_of_use(M, Facts, Obstacle, Terms)", M=source.module, Facts=data.fact_count
    )
    if found["Obstacle"]:
        raise Unsuitable(found["Obstacle"])
    return SetProver(source, data, Indexed.of(data), Terms(*found["Terms"]))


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
