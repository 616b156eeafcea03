import click

from pyneuro.cli import arguments
from pyneuro.console.printing import print_json


@arguments.model_command
@arguments.network_option
@arguments.weights_options
@arguments.untrained_option
@click.option("--labels", type=click.IntRange(1), default=2000, help="The most held-out labels to use.")
@click.option("--repeats", type=click.IntRange(1), default=3, help="How often each column is shuffled.")
@arguments.computing_options
def importance(
    inputs: arguments.Inputs,
    untrained: bool,
    labels: int,
    repeats: int,
    device: str,
    progress: bool,
    as_json: bool,
) -> None:
    """Rank the tables and columns of DATA by what shuffling each costs MODEL on held-out labels."""
    arguments.divert_prolog_output()
    arguments.import_engine()
    from pyneuro.explain.importance import importance as rank
    from pyneuro.training.trainer import move

    model = inputs.model()
    inputs.require_weights(model, untrained=untrained)
    move(model, device)
    found = rank(model, inputs.data(), labels=labels, repeats=repeats, seed=inputs.seed, progress=progress)
    if as_json:
        print_json(found.to_dict())
    else:
        click.echo(found)
