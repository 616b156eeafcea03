from __future__ import annotations

import itertools
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pyneuro.cli import loading
from pyneuro.cli.networks import network_option
from pyneuro.cli.printing import note, print_result
from pyneuro.cli.writing import NEW_FILE, require_writable
from pyneuro.errors import WeightsError

if TYPE_CHECKING:
    from pyneuro import Model


@click.command()
@loading.model_argument
@loading.data_argument
@network_option
@click.option("--out", type=NEW_FILE, help="Where to write the weights.")
@click.option(
    "--checkpoint",
    type=NEW_FILE,
    help="Keep the run's state in this file, and resume from it if it exists.",
)
@click.option(
    "--plot",
    type=NEW_FILE,
    help="Draw the losses in a .png, .svg or .pdf file.",
)
@click.option("--epochs", type=int, help="The most passes over the data.  [default: 200]")
@click.option("--lr", type=float, help="Adam's learning rate.  [default: 0.01]")
@click.option("--weight-decay", type=float, help="L2 penalty.  [default: 0]")
@click.option("--batch-size", type=int, help="Labels in a step.  [default: all up to 1024, else 128]")
@click.option("--patience", type=int, help="Epochs to wait for progress; 0 never stops early.  [default: 30]")
@click.option("--holdout", type=float, help="The share of the labels kept for the test.  [default: 0.2]")
@click.option("--folds", type=int, help="Cross-validate over this many folds.")
@click.option("--sample", type=int, metavar="K", help="In a step, keep K groundings of a rule for each atom.")
@loading.seed_option
@loading.device_option
@loading.progress_option
@loading.json_option
def train(
    model_path: Path,
    data_paths: tuple[str, ...],
    out: Path | None,
    plot: Path | None,
    folds: int | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Train MODEL on the labels in DATA, and measure it on held-out ones.

    DATA may be a file that `ground` wrote, and such a file may stand for both MODEL and DATA.
    Without --out, the weights go to a new file in the current folder, named after the model.
    Cross-validation writes weights only with --out: those of one more run, on all the data.
    Ctrl-C stops, and writes the best weights so far. With --checkpoint, the same command then resumes.
    """
    from pyneuro import distributed, training
    from pyneuro.display.plot import require_plotting, save_plot
    from pyneuro.runtime.devices import find_device
    from pyneuro.training.settings import Settings
    from pyneuro.training.splits import declared_folds
    from pyneuro.training.trainer import shared_graph

    options = {name: value for name, value in given.items() if value is not None}
    settings = Settings(**options)
    find_device(given["device"])
    leads = distributed.rank() == 0  # under torchrun, the others neither print nor write
    if out and settings.checkpoint and os.path.realpath(out) == os.path.realpath(settings.checkpoint):
        raise WeightsError(f"cannot write the weights to {out}: it is the checkpoint")
    if plot and os.path.realpath(plot) in map(os.path.realpath, filter(None, (out, settings.checkpoint))):
        raise WeightsError(f"cannot write the plot to {plot}: it would replace the weights")
    inputs = [model_path, *map(Path, data_paths)]
    if leads and out is not None:
        require_writable(out, "the weights", inputs)
    if leads and plot is not None:
        require_plotting(plot)
        require_writable(plot, "the plot", inputs)
    model, data = loading.load_labelled(model_path, data_paths, settings.seed)
    graph = shared_graph(model, data, progress=settings.progress)
    if out is None and (folds is not None or declared_folds(graph)):
        result = training.cross_validate(model, graph, folds=folds, **options)
    else:
        if leads and out is None:
            require_writable(_free_name(model_path), "the weights", inputs=[])
        try:
            result = training.train(model, graph, folds=folds, **options)
        except training.TrainingInterrupted as interruption:
            if leads:
                _save(model, out or _free_name(model_path), interruption.epoch)
            raise
        try:
            if leads:
                _save(model, out or _free_name(model_path), result.best_epoch)
        except WeightsError:
            print_result(result, as_json)
            raise
    if leads:
        print_result(result, as_json)
    if leads and plot is not None:
        save_plot(result, plot)


def _save(model: Model, path: Path, epoch: int | None) -> None:
    try:
        model.save(path)
    except WeightsError as error:
        if rescued := _save_elsewhere(model, path.name):
            raise WeightsError(f"{error}. The weights of epoch {epoch} are in {rescued} instead") from None
        raise
    note(f"Wrote the weights of epoch {epoch} to {path}.")


def _save_elsewhere(model: Model, name: str) -> Path | None:
    """Another disk may have room, and training cannot be had again for nothing."""
    for parent in (None, Path.cwd(), Path.home()):  # None is the folder for temporary files
        with suppress(OSError):
            folder = Path(tempfile.mkdtemp(prefix="pyneuro-", dir=parent))
            with suppress(WeightsError):
                model.save(folder / name)
                return folder / name
            folder.rmdir()
    return None


def _free_name(model_path: Path) -> Path:
    suffixes = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    names = (Path(f"{model_path.stem}{suffix}.safetensors") for suffix in suffixes)
    return next(name for name in names if not os.path.lexists(name))
