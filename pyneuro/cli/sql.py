import click

from pyneuro.cli import arguments


@arguments.model_command
@click.option(
    "--dialect",
    type=click.Choice(["postgres", "mysql", "sqlite", "duckdb"]),
    help="The database to write for. By default, that of DATA.",
)
@arguments.weights_options
@arguments.untrained_option
@click.option("--only", multiple=True, metavar="NAME", help="Make a view of this predicate only. May repeat.")
@click.option("--prefix", default="pyneuro", help="Starts each view's name, and names PostgreSQL's schema.")
@click.option("--queries", is_flag=True, help="Score only the rows that you insert in PREFIX_NAME_queries.")
@click.option(
    "--run", "running", is_flag=True, help="Run the script on DATA's database instead of printing it."
)
def sql(
    inputs: arguments.Inputs,
    dialect: str | None,
    untrained: bool,
    only: tuple[str, ...],
    prefix: str,
    queries: bool,
    running: bool,
) -> None:
    """Print a script that makes the model's predicates views of DATA's tables."""
    from pyneuro.data import Data
    from pyneuro.sql import export, run

    arguments.divert_prolog_output()
    model, data = inputs.model(), inputs.data() or Data()
    inputs.require_weights(model, untrained=untrained or not running)
    script = export(model, data, dialect, only=only, prefix=prefix, queries=queries)
    if running:
        run(script, data)
    else:
        click.echo(script.encode(), nl=False)  # UTF-8 in any locale
