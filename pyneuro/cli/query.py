import click

from pyneuro.cli import arguments
from pyneuro.console.printing import note, note_missing_members, print_json
from pyneuro.explain.text import in_world, of_missing_quotes, of_value


@arguments.model_command
@arguments.network_option
@arguments.goals_option
@arguments.weights_options
@click.option("--dtype", type=click.Choice(["float32", "float64"]), default="float32", help="The precision.")
@arguments.computing_options
def query(
    inputs: arguments.Inputs, goals: tuple[str, ...], dtype: str, device: str, progress: bool, as_json: bool
) -> None:
    """Print each answer of each GOAL with its value."""
    from pyneuro.bridge import engine

    arguments.divert_prolog_output()
    engine.warm_up("driver", "grounding/prover")
    arguments.import_engine()
    from pyneuro.grounding.binding import bind_data
    from pyneuro.language.goal_dates import GoalDates
    from pyneuro.runtime.devices import find_device

    model = inputs.model().to(find_device(device))
    if dtype == "float64":
        model.double()  # before loading, which would round the file's values
    inputs.load_weights(model)
    bound = bind_data(model.source, inputs.data(), model.provenance.column_types)
    graph = model.ground(bound, queries=list(goals), progress=progress, fix_members=False)
    note_missing_members(model.missing_members(graph))
    atoms = graph.queries if as_json else GoalDates(model.source, bound).with_dates(graph.queries)
    for atom, answer in zip(atoms, model.predict(graph), strict=True):
        if as_json:
            world = {} if answer.example is None else {"example": answer.example}
            print_json({"query": atom, "value": answer.value, **world})
            continue
        outcome = "has no proof" if answer.value is None else f"= {of_value(answer.value)}"
        remark = "" if answer.proved or answer.value is None else " (no proof)"
        click.echo(f"{in_world(atom, answer.example)} {outcome}{remark}")
    for goal in goals:  # last, where a long list of answers cannot hide it
        if hint := of_missing_quotes(goal, graph.queries):
            note(hint)
