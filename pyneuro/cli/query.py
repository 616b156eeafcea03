from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import click

from pyneuro.cli import arguments
from pyneuro.console.printing import note, note_missing_members, print_json
from pyneuro.explain.text import in_world, of_missing_quotes, of_value
from pyneuro.ir.program import DIRECT_PROBABILITY

if TYPE_CHECKING:
    from pyneuro.data.binding.bound import BoundData
    from pyneuro.model.model import Model


@arguments.model_command
@arguments.network_option
@click.option(
    "-q",
    "--query",
    "goals",
    metavar="GOAL",
    multiple=True,
    help="May be repeated.  [default: the model's query/1]",
)
@click.option(
    "--best-proofs",
    type=click.IntRange(1),
    metavar="K",
    help="Give lower bounds on probabilities, from K proofs.",
)
@click.option(
    "--top", type=click.IntRange(1), metavar="K", help="How many items a ranking gives.  [default: its own]"
)
@arguments.weights_options
@click.option(
    "--dtype",
    type=click.Choice(["float32", "float64"]),
    help="The precision.  [default: float32; for probabilities, float64]",
)
@arguments.computing_options
def query(
    inputs: arguments.Inputs,
    goals: tuple[str, ...],
    top: int | None,
    best_proofs: int | None,
    dtype: str | None,
    device: str,
    progress: bool,
    as_json: bool,
) -> None:
    """Print each answer of each GOAL with its value.

    A goal of a ranking that leaves the ranked argument open gives the best candidates. In a model with
    probabilistic clauses, any other goal gives its probability.
    """
    from pyneuro.bridge import engine

    arguments.divert_prolog_output()
    engine.warm_up("driver", "grounding/prover")
    arguments.import_engine()
    from pyneuro.grounding.binding import bind_data
    from pyneuro.runtime.devices import find_device

    model = inputs.model(f"\n:- best_proofs({best_proofs}).\n" if best_proofs else "").to(find_device(device))
    if not goals and not model.program.has_probabilities:
        raise click.UsageError("Missing option '-q' / '--query'.")
    goals = goals or ("query(_)",)
    if top is not None and not model.program.ranked:
        raise click.UsageError("--top is for a model whose output is a ranking.")
    if dtype == "float64" or (dtype is None and model.program.has_probabilities and device != "mps"):
        model.double()  # before loading, which would round the file's values
    inputs.load_weights(model)
    bound = bind_data(model.source, inputs.data(), model.provenance.column_types)
    if not model.program.ranked:
        _print_answers(model, bound, goals, progress=progress, as_json=as_json)
        return
    from pyneuro.grounding.ranking import asks_for_items

    for is_ranked, run in groupby(goals, lambda goal: asks_for_items(model.source, bound, goal)):
        if not is_ranked:
            _print_answers(model, bound, list(run), progress=progress, as_json=as_json)
            continue
        for goal in run:
            _print_best(model, bound, goal, top, progress=progress, as_json=as_json)


def _print_best(
    model: Model, bound: BoundData, goal: str, top: int | None, *, progress: bool, as_json: bool
) -> None:
    from pyneuro.language.goal_dates import GoalDates
    from pyneuro.model.best import rank

    best = rank(model, bound, goal, top, progress=progress)
    note_missing_members(best.missing_members)
    rows = list(best)
    atoms = [row.query for row in rows]
    atoms = atoms if as_json else GoalDates(model.source, bound).with_dates(atoms)
    width = len(str(best.ranks.max(initial=1)))
    for atom, row in zip(atoms, rows, strict=True):
        if as_json:
            world = {} if row.example is None else {"example": row.example}
            print_json({"query": atom, "value": row.value, "rank": row.rank, **world})
        else:
            click.echo(f"{row.rank:{width}}. {in_world(atom, row.example)} = {of_value(row.value)}")
    if not rows:
        note(f"{goal} has no candidate with a proof.")


def _print_answers(
    model: Model, bound: BoundData, goals: Sequence[str], *, progress: bool, as_json: bool
) -> None:
    from pyneuro.language.goal_dates import GoalDates

    graph = model.ground(bound, queries=list(goals), progress=progress, fix_members=False)
    note_missing_members(model.missing_members(graph))
    atoms = graph.queries if as_json else GoalDates(model.source, bound).with_dates(graph.queries)
    for atom, key, answer in zip(atoms, graph.predicates, model.predict(graph), strict=True):
        is_bound = key == DIRECT_PROBABILITY and model.program.best_proofs is not None
        if as_json:
            world = {} if answer.example is None else {"example": answer.example}
            print_json(
                {"query": atom, "value": answer.value, **world, **({"bound": "lower"} if is_bound else {})}
            )
            continue
        outcome = "has no proof" if answer.value is None else f"= {of_value(answer.value)}"
        if key == DIRECT_PROBABILITY:
            outcome = f"{'>=' if is_bound else '='} {answer.value:.8g}"
        remark = "" if answer.proved or answer.value is None else " (no proof)"
        click.echo(f"{in_world(atom, answer.example)} {outcome}{remark}")
    for goal in goals:  # last, where a long list of answers cannot hide it
        if hint := of_missing_quotes(goal, graph.queries):
            note(hint)
