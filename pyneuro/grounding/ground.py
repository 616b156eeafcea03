"""The way into grounding: bind the data once, then prove any goals on it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal, get_args

from pyneuro.bridge import engine
from pyneuro.data import Data
from pyneuro.data.binding.bound import BoundData, bind, remarks
from pyneuro.data.binding.slips import require_tables
from pyneuro.errors import GroundingError
from pyneuro.grounding.collect import collect, first_atoms
from pyneuro.grounding.prover import GaveUp, Prover
from pyneuro.grounding.result import Grounded
from pyneuro.grounding.sets.ground import facts_behind, ground_sets
from pyneuro.grounding.sets.unsuitable import Unsuitable
from pyneuro.grounding.work import Work
from pyneuro.ir.program import ColumnTypes
from pyneuro.language.equal_rows import check_equal_rows
from pyneuro.language.source import Source
from pyneuro.options import one_of, require

Way = Literal["auto", "sets", "goals"]

# With fewer, Prolog has mostly finished before the steps for sets have been worked out.
FEWEST_FACTS_FOR_SETS = 2000


def bind_data(source: Source, data: Data | None, column_types: ColumnTypes | None = None) -> BoundData:
    """The model's own facts and the data, read and checked: ready for any number of groundings."""
    bound = bind(source.program, source.facts + (data or Data()), column_types)
    if bound.table_columns:
        from pyneuro.language.joins import check_joins  # only tables need its imports

        check_joins(source.module, bound)
    repeats = check_equal_rows(source.module, source.program, bound.facts)
    # A stream reads the same shards in each epoch, so remarks are told apart by the data's columns and sizes.
    about = (*bound.table_columns.values(), *(len(facts.rows) for facts in bound.facts.values()))
    for text in (*repeats, *remarks(bound.null_rows)):
        source.remark(text, about)
    return bound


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
        return replace(found, report=replace(found.report, why_by_goals=why))

    if prover == "goals":
        return by_goals("")
    if prover == "auto" and bound.fact_count < FEWEST_FACTS_FOR_SETS:
        with suppress(GaveUp):
            return by_goals("", impatient=True)
    try:
        return ground_sets(source, bound, goals, Work.of(bound, share, world), progress=progress)
    except Unsuitable as why:
        cause = str(why)
    return by_goals(cause)


def near_goal(source: Source, bound: BoundData, goal: str, world: int | None) -> BoundData:
    """The same data for this goal's proofs, but without most of the facts that they do not read."""
    if bound.fact_count >= FEWEST_FACTS_FOR_SETS:
        with suppress(Unsuitable):
            return facts_behind(source, bound, goal, world)
    return bound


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
