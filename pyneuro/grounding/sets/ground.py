"""The way into this prover: whether a job suits it, and its forest."""

from collections.abc import Sequence

import numpy as np

from pyneuro.arrays import distinct
from pyneuro.bridge import engine
from pyneuro.data.binding.bound import BoundData
from pyneuro.grounding.result import SETS, SETS_AND_CALLS, Grounded, grounded, tensors_of
from pyneuro.grounding.sets.facts import IndexedData
from pyneuro.grounding.sets.prover import SetProver, Terms
from pyneuro.grounding.sets.queries import prove_queries
from pyneuro.grounding.sets.unsuitable import Unsuitable
from pyneuro.grounding.watching import watched
from pyneuro.grounding.work import Work
from pyneuro.ir.forest import ABSENT, Forest, Groundings, Tensors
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


def facts_behind(source: Source, data: BoundData, goal: str, world: int | None) -> BoundData:
    """The data without the facts that a search for this goal never meets."""
    prover = _open(source, data)
    prover.visited = {}
    work = Work.of(data, (0, 1), world)
    try:
        watched([lambda: prove_queries(prover, [goal], work)], lambda: 0, progress=False)
    finally:
        prover.is_cancelled = True
    rows = {}
    for key in data.facts.keys() - prover.calls.read:
        met = [table.first + own for table in prover.tables(key) for own in prover.visited.get(table, ())]
        rows[key] = np.unique(np.concatenate([np.zeros(0, np.int64), *met]))
    return data.with_only(rows)


def _open(source: Source, data: BoundData) -> SetProver:
    engine.consult("grounding/calls")
    found = engine.call(
        "pyneuro_calls:terms_of_use(M, Facts, Obstacle, Terms)", M=source.module, Facts=data.fact_count
    )
    if found["Obstacle"]:
        raise Unsuitable(found["Obstacle"])
    if "indexed" not in data.derived:
        data.derived["indexed"] = IndexedData(data)
    return SetProver(source, data, data.derived["indexed"], Terms(*found["Terms"]))


def _forest(prover: SetProver) -> Forest:
    program, data = prover.program, prover.data
    rules = prover.atoms.groundings()
    readers: dict[str, list[tuple[int, int]]] = {}  # for each input, and for numbers: the rules and slots
    for number, rule in enumerate(program.rules):
        for position, slot in enumerate(rule.slots):
            readers.setdefault("number" if slot.kind == "number" else slot.key, []).append((number, position))
    columns = [list(groundings.columns) for groundings in rules]

    numbers, places = np.unique(prover.numbers.array, return_inverse=True)
    for number, position in readers.get("number", ()):
        columns[number][position] = places[columns[number][position]]

    inputs, tensors = {}, {}
    for key, declared in program.inputs.items():
        if declared.shape is None:
            continue
        stored = data.facts[key].values if key in data.facts else None
        arrays = prover.computed[key].values if declared.computed else [] if stored is None else [stored]
        values = (
            np.zeros((0, *declared.shape))
            if not arrays
            else arrays[0]
            if len(arrays) == 1
            else np.concatenate(arrays)
        )
        own = [columns[number][position] for number, position in readers.get(key, ())]
        kept = None
        if 4 * sum(map(len, own)) < len(values):  # a few queries must not pay for all the data
            read = np.concatenate([np.zeros(0, np.int64), *own])
            kept = distinct(read[read != ABSENT], len(values))
            for (number, position), column in zip(readers.get(key, ()), own, strict=True):
                columns[number][position] = np.where(column == ABSENT, ABSENT, kept.searchsorted(column))
        inputs[key] = values if kept is None else values[kept]
        if parts := tensors_of(program, key, data.facts.get(key)):
            tensors[key] = Tensors(parts, np.arange(len(values)) if kept is None else kept)
    renumbered = (Groundings(own.heads, tuple(new)) for own, new in zip(rules, columns, strict=True))
    return Forest(prover.atoms.count, tuple(renumbered), inputs, numbers, tuple(prover.members), tensors)
