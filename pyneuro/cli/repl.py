from typing import Any

import click

from pyneuro.cli import arguments
from pyneuro.cli.networks import network_option


@click.command()
@arguments.model_argument
@arguments.data_argument
@network_option
@arguments.weights_options
@arguments.seed_option
def repl(**given: Any) -> None:
    """Open a Prolog toplevel in which score(Goal, Value) asks MODEL."""
    inputs = arguments.Inputs(**given)
    arguments.import_engine()
    from pyneuro.repl import Workspace, run

    model = inputs.model()
    inputs.load_weights(model)
    run(Workspace(model, inputs.data_paths))
