from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from pyneuro.cli import arguments
from pyneuro.cli.networks import network_option
from pyneuro.console.printing import note, note_missing_members, print_json
from pyneuro.explain.text import in_world, of_missing_quotes, of_value

if TYPE_CHECKING:
    from pyneuro.model.answers import Answer


@click.command()
@arguments.model_argument
@arguments.data_argument
@network_option
@arguments.goals_option
@arguments.weights_options
@click.option("--dtype", type=click.Choice(["float32", "float64"]), default="float32", help="The precision.")
@arguments.seed_option
@arguments.device_option
@arguments.progress_option
@arguments.json_option
def query(
    goals: tuple[str, ...], dtype: str, device: str, progress: bool, as_json: bool, **given: Any
) -> None:
    """Print each answer of each GOAL with its value."""
    from pyneuro.bridge import engine

    inputs = arguments.Inputs(**given)
    arguments.divert_prolog_output()
    engine.warm_up("driver", "grounding/prover")
    arguments.import_engine()
    from pyneuro.runtime.devices import find_device

    model = inputs.model().to(find_device(device))
    if dtype == "float64":
        model.double()  # before loading, which would round the file's values
    inputs.load_weights(model)
    graph = model.ground(inputs.data(), queries=list(goals), progress=progress, fix_members=False)
    note_missing_members(model.missing_members(graph))
    for answer in model.predict(graph):
        if as_json:
            world = {} if answer.example is None else {"example": answer.example}
            print_json({"query": answer.query, "value": answer.value, **world})
        else:
            click.echo(_describe(answer))
    for goal in goals:  # last, where a long list of answers cannot hide it
        if hint := of_missing_quotes(goal, graph.queries):
            note(hint)


def _describe(answer: Answer) -> str:
    query = in_world(answer.query, answer.example)
    if answer.value is None:
        return f"{query} has no proof"
    return f"{query} = {of_value(answer.value)}" + ("" if answer.proved else " (no proof)")
