"""The Python side of the Prolog toplevel: it answers what prolog/pyneuro/repl.pl asks."""

from collections.abc import Sequence
from pathlib import Path

from pyneuro.bridge import engine
from pyneuro.console.loading import load_weights
from pyneuro.model.model import Model
from pyneuro.repl.workspace import Workspace

__all__ = ["Workspace", "open_workspace", "run"]


def run(workspace: Workspace) -> None:
    """Run SWI-Prolog's toplevel over a workspace. Leaving it ends the process."""
    engine.consult("repl/consulting")
    engine.call("pyneuro_repl:attach_workspace(Workspace), pyneuro_repl:toplevel", Workspace=workspace)


def open_workspace(model: str, data: Sequence[str], weights: str | None) -> Workspace:
    """For a model file that swipl itself was asked to load."""
    loaded = Model(model)
    load_weights(loaded, None if weights is None else Path(weights), reuse=False)
    return Workspace(loaded, data)
