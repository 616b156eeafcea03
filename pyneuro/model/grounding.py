"""From a model, data and goals to a compiled graph."""

from collections.abc import Sequence

from pyneuro.compiler.schedule import GroundCycle
from pyneuro.data.binding.bound import BoundData
from pyneuro.errors import GroundingError
from pyneuro.grounding.ground import Way, atom_names, ground
from pyneuro.grounding.result import GOALS
from pyneuro.language.goal_dates import GoalDates
from pyneuro.language.source import Source
from pyneuro.model.graph import Graph

_LISTED = 12  # atoms of a long cycle


def ground_and_compile(
    source: Source,
    bound: BoundData,
    goals: Sequence[str] | None,
    *,
    progress: bool = False,
    merge: bool = True,
    share: tuple[int, int] = (0, 1),
    world: int | None = None,
    prover: Way = "auto",
) -> Graph:
    goals = goals and GoalDates(source, bound).in_seconds(goals)
    grounded = ground(source, bound, goals, share=share, world=world, progress=progress, prover=prover)
    try:
        return Graph.compile(source.program, grounded, merge=merge)
    except GroundCycle as cycle:
        if GOALS not in grounded.report.ways:  # only that prover names its atoms
            return ground_and_compile(source, bound, goals, share=share, world=world, prover="goals")
        names = atom_names(source, bound, goals, share=share, world=world)
        raise _cycle_error(source, names, cycle) from None


def _cycle_error(source: Source, names: dict[int, str], cycle: GroundCycle) -> GroundingError:
    path = [names[atom] for atom in cycle.atoms[:-1] if atom in names]  # most `for`s have no name
    path += path[:1]
    if len(path) > _LISTED:
        path[_LISTED - 2 : -1] = [f"({len(path) - _LISTED + 1:,} more)"]
    return GroundingError(
        f"{source.program.rules[cycle.rule].where}: a ground cycle: {' -> '.join(path)}."
        " An atom's value cannot depend on itself: index the predicate by a layer, or declare it a fixpoint"
    )
