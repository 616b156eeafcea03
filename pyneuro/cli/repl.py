from pathlib import Path

import click

from pyneuro.cli import loading
from pyneuro.cli.networks import network_option


@click.command()
@loading.model_argument
@loading.data_argument
@network_option
@loading.weights_options
@loading.seed_option
def repl(model_path: Path, data_paths: tuple[str, ...], weights: Path | None, reuse: bool, seed: int) -> None:
    """Open a Prolog toplevel in which score(Goal, Value) asks MODEL."""
    loading.import_engine()
    from pyneuro.repl import Workspace, run

    model = loading.load_model(model_path, seed)
    loading.load_weights(model, weights, reuse=reuse)
    run(Workspace(model, data_paths))
