"""From a model, data and goals to a compiled graph."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from pyneuro.bridge import engine
from pyneuro.compiler.schedule import GroundCycle
from pyneuro.data import Data
from pyneuro.data.binding.bound import BoundData, bind
from pyneuro.errors import GroundingError
from pyneuro.grounding.checks import check_binding
from pyneuro.grounding.collect import assemble_forest, assemble_queries, first_atoms
from pyneuro.grounding.prover import Proofs, Prover
from pyneuro.ir.forest import Report
from pyneuro.ir.program import ColumnTypes, Program
from pyneuro.language.shapes import check_memory
from pyneuro.language.source import Source
from pyneuro.model.graph import Graph

_LISTED = 12  # atoms of a long cycle


def bind_data(source: Source, data: Data | None, column_types: ColumnTypes | None = None) -> BoundData:
    """The model's own facts and the data, read and checked: ready for any number of groundings."""
    bound = bind(source.program, source.facts + (data or Data()), column_types)
    check_binding(source, bound)
    return bound


def ground(
    source: Source,
    bound: BoundData,
    goals: Sequence[str] | None,
    *,
    progress: bool = False,
    merge: bool = True,
    share: tuple[int, int] = (0, 1),
    world: int | None = None,
) -> Graph:
    shares = Prover(source, bound, goals, share=share, world=world).run(progress=progress)
    try:
        return compiled(source.program, bound, shares, labelled=goals is None, merge=merge)
    except GroundCycle as cycle:
        names = _atom_names(Prover(source, bound, goals, share=share, world=world, after_world=_world_names))
        raise _cycle_error(source, names, cycle) from None


def compiled(
    program: Program, bound: BoundData, shares: list[Proofs], *, labelled: bool, merge: bool
) -> Graph:
    """It empties `shares`, to free their memory before compiling."""
    forest = assemble_forest(program, bound, shares)
    for number, count in Counter(member.declaration for member in forest.members).items():
        if number >= 0:
            check_memory((count, *program.weights[number].shape), program.weights[number].where)
    asked = assemble_queries(program, bound, shares, labelled=labelled)
    seconds = [sum(each.seconds.get(rule, 0.0) for each in shares) for rule in range(len(program.rules))]
    shares.clear()
    report = Report(
        {key: len(facts.rows) for key, facts in bound.facts.items()},
        bound.passed_over,
        tuple(len(groundings.heads) for groundings in forest.rules),
        tuple(seconds),
        bound.repeated,
        bound.null_rows,
        bound.unread_tables,
        bound.column_types,
    )
    return Graph.compile(program, forest, asked, report, merge=merge)


def _world_names() -> list[Any]:
    return engine.call("pyneuro_prover:atom_names(Names)")["Names"]


def _atom_names(prover: Prover) -> dict[int, str]:
    """Names cost more than the proofs do, so they are fetched, by proving again, only when someone looks."""
    shares = prover.run(progress=False)
    return {
        atom + first: text
        for each, first in zip(shares, first_atoms(shares), strict=False)
        for names in each.notes
        for atom, text in names
    }


def _cycle_error(source: Source, names: dict[int, str], cycle: GroundCycle) -> GroundingError:
    path = [names[atom] for atom in cycle.atoms[:-1] if atom in names]  # most `for`s have no name
    path += path[:1]
    if len(path) > _LISTED:
        path[_LISTED - 2 : -1] = [f"({len(path) - _LISTED + 1:,} more)"]
    return GroundingError(
        f"{source.program.rules[cycle.rule].where}: a ground cycle: {' -> '.join(path)}."
        " An atom's value cannot depend on itself: index the predicate by a layer, or declare it a fixpoint"
    )
