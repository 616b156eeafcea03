from pathlib import Path
from typing import Any

import click

from pyneuro.cli import arguments
from pyneuro.cli.writing import NEW_FILE, Outputs, force_option
from pyneuro.console import rescue
from pyneuro.console.printing import print_result
from pyneuro.errors import WeightsError
from pyneuro.outputs import CHECKPOINT, PLOT, WEIGHTS


@arguments.model_command
@arguments.network_option
@arguments.weights_options
@click.option("--out", type=NEW_FILE, help="Where to write the weights.")
@click.option(
    "--checkpoint", type=NEW_FILE, help="Keep the run's state in this file, and resume from it if it exists."
)
@click.option("--plot", type=NEW_FILE, help="Draw the losses in a .png, .svg or .pdf file.")
@force_option
@click.option("--epochs", type=int, help="The most passes over the data.  [default: 200, or fewer if large]")
@click.option("--lr", type=float, help="Adam's learning rate.  [default: 0.01]")
@click.option("--weight-decay", type=float, help="L2 penalty.  [default: on large embeddings only]")
@click.option("--batch-size", type=int, help="Labels in a step.  [default: all up to 1024, else by the data]")
@click.option(
    "--patience", type=int, help="Epochs to wait for progress; 0 never stops early.  [default: 2 to 30]"
)
@click.option(
    "--average",
    type=int,
    metavar="STEPS",
    help="Average the weights.  [default: 50 over 1024 labels, else 0]",
)
@click.option("--class-weights", metavar="balanced|CLASS=X,...", help="Weigh each label's loss by its class.")
@click.option("--holdout", type=float, help="The share of the labels kept for the test.  [default: 0.2]")
@click.option("--folds", type=int, help="Cross-validate over this many folds.")
@click.option("--sample", type=int, metavar="K", help="In a step, keep K groundings of a rule for each atom.")
@arguments.computing_options
def train(
    inputs: arguments.Inputs, out: Path | None, plot: Path | None, force: bool, as_json: bool, **given: Any
) -> None:
    """Train MODEL on the labels in DATA, and measure it on held-out ones.

    DATA may be a file that `ground` wrote, and such a file may stand for both MODEL and DATA.
    With --weights, the training goes on from those.
    Without --out, the weights go to a new file in the current folder, named after the model.
    Cross-validation writes weights only with --out: those of one more run, on all the data.
    A run that is stopped or fails writes its best weights, beside any earlier file.
    With --checkpoint, the same command then resumes.
    """
    from pyneuro import distributed, training
    from pyneuro.display.plot import require_plotting, save_plot
    from pyneuro.runtime.devices import find_device
    from pyneuro.training.settings import Settings
    from pyneuro.training.splits import declared_folds
    from pyneuro.training.trainer import sharded_graph

    folds = given.pop("folds")
    given["seed"] = inputs.seed
    options = {name: value for name, value in given.items() if value is not None}
    settings = Settings(**options)
    find_device(given["device"])
    leads = distributed.rank() == 0  # under torchrun, the others neither print nor write
    outputs, checkpoint = Outputs(inputs.files(), force=force), given["checkpoint"]
    if leads:
        if plot is not None:
            require_plotting(plot)
        outputs.reserve(checkpoint, CHECKPOINT)
        outputs.reserve(out, WEIGHTS)
        outputs.reserve(plot, PLOT)
    model, data = inputs.labelled()
    if inputs.weights is not None:
        inputs.load_weights(model)
    graph = sharded_graph(model, data, settings)
    if leads and force and checkpoint and CHECKPOINT.would_destroy(checkpoint):
        outputs.write(checkpoint, CHECKPOINT, b"")  # an empty one starts afresh

    named = out or Path(f"{inputs.model_path.stem}.safetensors")
    if out is None and (folds is not None or declared_folds(graph)):
        result = training.cross_validate(model, graph, folds=folds, **options)
    elif not leads:
        result = training.train(model, graph, folds=folds, **options)
    else:
        if out is None:
            outputs.reserve(rescue.beside(named), WEIGHTS)
        with rescue.kept_on_failure(model, named):
            result = training.train(model, graph, folds=folds, **options)
        try:
            rescue.save(model, out or rescue.beside(named), force=force)
        except WeightsError:
            print_result(result, as_json)
            raise
    if leads:
        print_result(result, as_json)
    if leads and plot is not None:
        save_plot(result, plot, force=force)
