from pathlib import Path

import click

from pyneuro.cli import arguments
from pyneuro.cli.networks import network_option
from pyneuro.console import loading


@click.command()
@arguments.model_argument
@arguments.data_argument
@network_option
@arguments.weights_options
@arguments.seed_option
def repl(model_path: Path, data_paths: tuple[str, ...], weights: Path | None, reuse: bool, seed: int) -> None:
    """Open a Prolog toplevel in which score(Goal, Value) asks MODEL."""
    arguments.import_engine()
    from pyneuro.repl import Workspace, run

    model = arguments.load_model(model_path, seed)
    loading.load_weights(model, weights, reuse=reuse)
    run(Workspace(model, data_paths))
