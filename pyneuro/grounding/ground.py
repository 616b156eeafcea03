"""The way into grounding: bind the data once, then prove any goals on it."""

from collections.abc import Sequence
from typing import Any

from pyneuro.bridge import engine
from pyneuro.data import Data
from pyneuro.data.binding.bound import BoundData, bind, remarks
from pyneuro.grounding.collect import collect, first_atoms
from pyneuro.grounding.prover import Prover
from pyneuro.grounding.result import Grounded
from pyneuro.ir.program import ColumnTypes
from pyneuro.language.equal_rows import check_equal_rows
from pyneuro.language.source import Source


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
) -> Grounded:
    """Prove the goals, or else the labelled atoms, in one world or in all. `share` is as in Model.ground."""
    proofs = Prover(source, bound, goals, share=share, world=world).run(progress=progress)
    return collect(source.program, bound, proofs, labelled=goals is None)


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
