from pathlib import Path

import click

from pyneuro.cli import loading


@click.command()
@loading.model_argument
@loading.data_argument
@click.option(
    "--dialect",
    type=click.Choice(["postgres", "mysql", "sqlite", "duckdb"]),
    help="The database to write for. By default, that of DATA.",
)
@loading.weights_options
@loading.untrained_option
@click.option("--only", multiple=True, metavar="NAME", help="Make a view of this predicate only. May repeat.")
@click.option("--prefix", default="pyneuro", help="Starts each view's name, and names PostgreSQL's schema.")
@click.option(
    "--run", "running", is_flag=True, help="Run the script on DATA's database instead of printing it."
)
def sql(
    model_path: Path,
    data_paths: tuple[str, ...],
    dialect: str | None,
    weights: Path | None,
    reuse: bool,
    untrained: bool,
    only: tuple[str, ...],
    prefix: str,
    running: bool,
) -> None:
    """Print a script that makes the model's predicates views of DATA's tables."""
    from pyneuro import Data
    from pyneuro.sql import export, run

    loading.divert_prolog_output()
    model, data = loading.load_model(model_path), loading.load_data(data_paths) or Data()
    loading.require_weights(model, weights, reuse=reuse, untrained=untrained or not running)
    script = export(model, data, dialect, only=only, prefix=prefix)
    if running:
        run(script, data)
    else:
        click.echo(script.encode(), nl=False)  # UTF-8 in any locale
