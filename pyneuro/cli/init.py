from pathlib import Path
from typing import Any

import click

from pyneuro.cli.writing import Outputs, force_option
from pyneuro.console.printing import note
from pyneuro.outputs import FIRST_MODEL

COLUMN, PART = "TABLE.COLUMN", "TABLE[.COLUMN]"


@click.command()
@click.argument("data_paths", metavar="DATA...", nargs=-1, required=True)
@click.option(
    "--target", metavar=COLUMN, multiple=True, help="The column to predict, or several binary ones."
)
@click.option("--for", "for_", metavar=PART, help="Instead of --target: whom a question is about.")
@click.option("--predict", metavar="QUESTION", help="The question, as in 'count(orders) = 0'.")
@click.option("--within", metavar="HORIZON", help="How far the question looks ahead, as in 14d.")
@click.option("--time", metavar=COLUMN, multiple=True, help="A column that dates its table's rows.")
@click.option("--splits", metavar=COLUMN, help="The column that says train, valid or test, or a fold.")
@click.option(
    "--task", type=click.Choice(["binary", "classes", "regression"]), help="[default: from the target]"
)
@click.option(
    "--positive", metavar="VALUE", help="The class 1 of a binary target. [default: the one it names]"
)
@click.option("--key", "keys", metavar=f"{COLUMN}=TABLE", multiple=True, help="A foreign key to add.")
@click.option("--ignore", metavar=PART, multiple=True, help="Leave this out.")
@click.option("--known", metavar=PART, multiple=True, help="It tells the target, but is known in time.")
@click.option("--timeless", metavar=PART, multiple=True, help="These dates do not date their rows.")
@click.option("--known-after", metavar="DELAY", help="Read earlier labels once they are this old, as in 8h.")
@click.option("--layers", type=click.IntRange(0), default=3, help="The most keys that a message travels.")
@click.option("--width", type=click.IntRange(1), default=16, help="The size of a row's vector.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    default="model.pl",
    help="The file to write, or - for standard output.",
)
@force_option
def init(data_paths: tuple[str, ...], keys: tuple[str, ...], out: Path, force: bool, **options: Any) -> None:
    """Write a first model that predicts a column of the tables in DATA, or answers a question about them.

    \b
    pyneuro init DATA --target customers.churned
    pyneuro init DATA --for customers --within 30d --predict 'count(orders) = 0'
    Other questions: 'sum(orders.amount)', also mean, min and max
                     "count(orders where status = 'late') > 0"
                     'orders.product_id', which ranks the products

    --target, --time, --key, --ignore, --known and --timeless may be repeated.
    """
    for key in keys:
        if "=" not in key:
            raise click.BadParameter(f"write it as {COLUMN}=TABLE, not {key}", param_hint="--key")
    printed = str(out) == "-"
    outputs = Outputs(data_paths, force=force)
    outputs.reserve(None if printed else out, FIRST_MODEL)
    from pyneuro.data import Data
    from pyneuro.scaffold import first_model

    text = first_model(Data.load(*data_paths), keys=dict(key.split("=", 1) for key in keys), **options)
    if printed:
        click.echo(text, nl=False)
        return
    outputs.write(out, FIRST_MODEL, text.encode())
    note(f"Wrote {out}. Read what it inferred, then run: pyneuro train {out} DATA")
