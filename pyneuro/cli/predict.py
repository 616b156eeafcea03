import sys

import click

from pyneuro.cli import arguments
from pyneuro.cli.writing import force_option
from pyneuro.console.printing import note, note_missing_members


@arguments.model_command
@arguments.network_option
@arguments.weights_options
@arguments.untrained_option
@click.option(
    "--out",
    metavar="FILE|URL",
    help="A .csv or .parquet file, or a database by its file or URL. By default, CSV on standard output.",
)
@click.option("--table", metavar="NAME", help="The table to write in that database.  [default: predictions]")
@click.option("--all", "all_rows", is_flag=True, help="Score every row, also those that have a label.")
@click.option("--at", metavar="DATE", help="Score every entity at this time.")
@click.option("--top", type=click.IntRange(1), metavar="K", help="For a ranking, the items of each query.")
@click.option("--output", metavar="NAME", help="The output to score, if the model has several.")
@click.option("--verbatim", is_flag=True, help="In CSV, leave text as it is even if it looks like a formula.")
@force_option
@arguments.seed_option
@arguments.device_option
@arguments.progress_option
def predict(
    inputs: arguments.Inputs,
    untrained: bool,
    out: str | None,
    table: str | None,
    all_rows: bool,
    at: str | None,
    top: int | None,
    output: str | None,
    verbatim: bool,
    force: bool,
    device: str,
    progress: bool,
) -> None:
    """Write the scores of the rows of DATA that have no label, under their own keys."""
    from pyneuro.bridge import engine

    if table is not None and out in (None, "-"):
        raise click.UsageError("--table needs --out with a database.")
    arguments.divert_prolog_output()
    engine.warm_up("driver", "grounding/calls")
    arguments.import_engine()
    from pyneuro import predictions
    from pyneuro.data import Data
    from pyneuro.predictions.destination import Destination, Inputs
    from pyneuro.predictions.files import write_stream
    from pyneuro.runtime.devices import find_device

    model, data = inputs.model().to(find_device(device)), inputs.data() or Data()
    inputs.require_weights(model, untrained=untrained)
    destination = None
    if out not in (None, "-"):
        read = Inputs(model.program, data, [file for file in inputs.files() if file])
        destination = Destination(out, table, read, force=force, force_option="--force")
    found = predictions.predict(
        model, data, at=at, all_rows=all_rows, top=top, output=output, untrained=untrained, progress=progress
    )
    note_missing_members(found.missing_members)
    if destination is None:
        write_stream(found.columns, sys.stdout.buffer, verbatim=verbatim)
    else:
        note(destination.write(found.columns, verbatim=verbatim))
