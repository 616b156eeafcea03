"""The way into grounding: prove any goals on data that is bound."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal, get_args

from pyneuro.bridge import engine
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.binding.slips import require_tables
from pyneuro.data.prolog import written
from pyneuro.errors import GroundingError
from pyneuro.grounding.collect import collect, first_atoms
from pyneuro.grounding.prover import GaveUp, Prover
from pyneuro.grounding.result import Grounded
from pyneuro.grounding.sets.unsuitable import Unsuitable
from pyneuro.grounding.work import Work
from pyneuro.language.source import Source
from pyneuro.options import one_of, require

Way = Literal["auto", "sets", "goals"]

# With fewer, Prolog has mostly finished before the steps for sets have been worked out.
FEWEST_FACTS_FOR_SETS = 2000


def world_of(bound: BoundData, example: str | int | None) -> int | None:
    """By its name as answers print it, or as it is without quotes."""
    if example is None:
        return None
    for name in (str(example), *written([example])):
        if name in bound.examples:
            return bound.examples.index(name)
    known = f"its first is {bound.examples[0]}" if bound.examples else "it is all one world"
    raise GroundingError(f"the data has no example {example}: {known}")


def ground(
    source: Source,
    bound: BoundData,
    goals: Sequence[str] | None,
    *,
    share: tuple[int, int] = (0, 1),
    world: int | None = None,
    progress: bool = False,
    prover: Way = "auto",
) -> Grounded:
    """Prove the goals, or else the labelled atoms, in one world or in all. The options are Model.ground's."""
    require(one_of(get_args(Way)), GroundingError, prover=prover)
    require_tables(source.program, bound.missing, labelled=goals is None)

    def by_goals(why: str, *, impatient: bool = False) -> Grounded:
        proofs = Prover(source, bound, goals, share=share, world=world, impatient=impatient).run(
            progress=progress
        )
        found = collect(source.program, bound, proofs, labelled=goals is None)
        if source.program.has_probabilities:
            from pyneuro.grounding.linking import with_circuits  # other models need not wait for OxiDD

            found = with_circuits(source, found, proofs)
        return replace(found, report=replace(found.report, why_by_goals=why))

    if prover == "goals" or source.program.has_probabilities:
        return by_goals("")
    if prover == "auto" and bound.fact_count < FEWEST_FACTS_FOR_SETS:
        with suppress(GaveUp):
            return by_goals("", impatient=True)
    from pyneuro.grounding.sets.ground import ground_sets  # small jobs need not wait for its import

    try:
        return ground_sets(source, bound, goals, Work.of(bound, share, world), progress=progress)
    except Unsuitable as why:
        cause = str(why)
    return by_goals(cause)


def atom_names(
    source: Source,
    bound: BoundData,
    goals: Sequence[str] | None,
    *,
    share: tuple[int, int],
    world: int | None,
) -> dict[int, str]:
    """The names of the atoms that `ground` numbers. They cost more than the proofs, so this proves again."""

    def world_names() -> list[Any]:
        return engine.call("pyneuro_prover:atom_names(Names)")["Names"]

    prover = Prover(source, bound, goals, share=share, world=world, after_world=world_names)
    proofs = prover.run(progress=False)
    return {
        atom + first: text
        for thread, first in zip(proofs, first_atoms(proofs), strict=False)
        for names in thread.notes
        for atom, text in names
    }
