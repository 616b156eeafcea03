"""The arguments that the commands share, and the model that they name."""

from __future__ import annotations

import functools
import gc
import importlib
import sys
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pyneuro.console.loading import ONLY_TRAIN_AND_TEST, load_data, load_weights
from pyneuro.console.printing import note
from pyneuro.errors import DataError, ModelError, WeightsError
from pyneuro.files import is_tensor_file, read_text

if TYPE_CHECKING:
    from pyneuro.data import Data
    from pyneuro.model.graph import Graph
    from pyneuro.model.model import Model

Command = Callable[..., None]


class _File(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if "://" in str(value):  # click would repeat it, password and all
            self.fail("this is a URL, and a file is needed here.", param, ctx)
        return super().convert(value, param, ctx)


EXISTING_FILE = _File(exists=True, dir_okay=False, path_type=Path)

goals_option = click.option(
    "-q", "--query", "goals", metavar="GOAL", multiple=True, required=True, help="May be repeated."
)
network_option = click.option(
    "--network",
    "networks",
    metavar="NAME=FILE.py:OBJECT",
    multiple=True,
    help="A torch module, or a class or function that makes one, for a declared network. May be repeated.",
)
untrained_option = click.option(
    "--untrained", is_flag=True, help="Do without --weights, even if they are random."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print only JSON on standard output.")
device_option = click.option("--device", default="cpu", help="Where to compute, such as cuda or cuda:1.")
progress_option = click.option(
    "--progress/--no-progress", default=True, help="Show progress bars on standard error."
)
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**63 - 1), default=0, help="Seeds everything that is random."
)


def model_command(run: Command) -> click.Command:
    """A command with the arguments MODEL and DATA. `run` takes its `Inputs`, and then its other options."""

    @click.command()
    @click.argument("model_path", metavar="MODEL", type=EXISTING_FILE)
    @click.argument("data_paths", metavar="[DATA]...", nargs=-1)
    @functools.wraps(run)
    def command(**given: Any) -> None:
        read = {field.name: given.pop(field.name) for field in fields(Inputs) if field.name in given}
        run(Inputs(**read), **given)

    return command


def computing_options(command: Command) -> Command:
    return seed_option(device_option(progress_option(json_option(command))))


def weights_options(command: Command) -> Command:
    reuse = click.option(
        "--reuse-weights", "reuse", is_flag=True, help="Take those that fit, though the rules have changed."
    )
    return click.option("--weights", type=EXISTING_FILE, help="A file that `train` wrote.")(reuse(command))


def import_engine() -> None:
    """Importing torch makes many objects that never die. Not scanning them saves a good part of a second."""
    if "torch" not in sys.modules:
        gc.disable()
        importlib.import_module("pyneuro.model.model")
        gc.freeze()
        gc.enable()


@dataclass(frozen=True, slots=True)
class Inputs:
    """What a command reads. The fields are named as click passes them."""

    model_path: Path
    data_paths: tuple[str, ...]
    weights: Path | None = None
    reuse: bool = False
    seed: int = 0
    networks: tuple[str, ...] = ()

    def files(self) -> list[str | Path | None]:
        return [self.model_path, *self.data_paths, self.weights]

    def model(self, added: str = "") -> Model:
        """`added` is read after the file's own text."""
        from pyneuro.cli.networks import given_networks
        from pyneuro.language.source import Source
        from pyneuro.model.model import Model

        if is_tensor_file(path := self.model_path):
            raise ModelError(f"{path}: this is not a model file, and {ONLY_TRAIN_AND_TEST}")
        source = Source(str(path), read_text(path, ModelError) + added)
        return Model(source, self.seed, given_networks(self.networks, self.seed))

    def data(self) -> Data | None:
        return load_data(self.data_paths)

    def labelled(self) -> tuple[Model, Data | Graph | None]:
        """A saved grounding may be the data. If it stands for the model too, Prolog never starts."""
        from pyneuro.cli.networks import given_networks
        from pyneuro.model.model import Model

        saved = [path for path in (str(self.model_path), *self.data_paths) if is_tensor_file(path)]
        if saved and not self.data_paths:
            graph, networks = _load_grounding(saved[0]), given_networks(self.networks, self.seed)
            return Model.from_graph(graph, self.seed, networks, fix_members=False), graph
        if saved and (len(self.data_paths) > 1 or is_tensor_file(self.model_path)):
            raise DataError(f"{saved[0]}: a saved grounding must be the only DATA")
        divert_prolog_output()
        return self.model(), _load_grounding(saved[0]) if saved else self.data()

    def load_weights(self, model: Model) -> None:
        load_weights(model, self.weights, reuse=self.reuse)

    def require_weights(self, model: Model, *, untrained: bool) -> None:
        """For a command whose result would pass for that of a trained model."""
        from pyneuro.runtime.untrained import starts_at_random

        if self.weights is not None:
            self.load_weights(model)
        elif not untrained and (starts_at_random(model.program) or list(model.networks.parameters())):
            raise WeightsError(
                "the weights are untrained: give --weights with the file that train wrote,"
                " or --untrained if their first values are meant"
            )


def _load_grounding(path: str) -> Graph:
    from pyneuro.data.binding.bound import remarks
    from pyneuro.model.graph import Graph

    graph = Graph.load(path)
    for remark in remarks(graph.report.null_rows):
        note(remark)
    return graph


def divert_prolog_output() -> None:
    """Until the command ends, what a model's own clauses print goes to standard error."""
    from pyneuro.bridge import engine

    goal = "stream_property(_S, file_no(N)), set_stream(_S, alias(user_output)), set_output(_S)"
    engine.call(goal, N=2)
    click.get_current_context().call_on_close(lambda: engine.call(goal, N=1))
