"""What `%load_ext pyneuro` adds to IPython: cells that hold a model or facts."""

import keyword
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from IPython.core.error import UsageError
from IPython.core.interactiveshell import ExecutionInfo, InteractiveShell
from IPython.core.magic import Magics, cell_magic, magics_class
from IPython.core.magic_arguments import argument, magic_arguments, parse_argstring

from pyneuro.data import Data
from pyneuro.errors import PyneuroError
from pyneuro.language.source import Source
from pyneuro.model.model import Model


@magics_class
class PrologCells(Magics):
    def __init__(self, shell: InteractiveShell) -> None:
        super().__init__(shell)
        self._variables: dict[str, Any] = shell.user_ns
        self._blank_lines = 0
        shell.events.register("pre_run_cell", self._count_blank_lines)

    def _count_blank_lines(self, info: ExecutionInfo) -> None:
        """IPython drops those above a magic, and the editor numbers them."""
        cell = info.raw_cell or ""
        self._blank_lines = cell[: len(cell) - len(cell.lstrip())].count("\n")

    def _as_numbered(self, cell: str) -> str:
        return "\n" * (self._blank_lines + 1) + cell

    @magic_arguments()
    @argument("name", nargs="?", default="model", help="the variable to set; by default, model")
    @argument("--seed", type=int, default=0, help="seeds the first weights")
    @argument("--networks", metavar="VARIABLE", help="a dict of the torch modules that the rules call")
    @cell_magic
    def model(self, line: str, cell: str) -> None:
        """Make a pyneuro.Model of the cell's Prolog."""
        given = parse_argstring(self.model, line)
        _require_variable_name(given.name)
        networks = self._variables.get(given.networks)
        if given.networks is not None and not hasattr(networks, "items"):
            raise UsageError(
                f"--networks takes the name of a dict of modules, and {given.networks} is not one"
            )
        with _without_traceback():
            source = Source(f"<{given.name}>", self._as_numbered(cell))
            self._variables[given.name] = Model(source, given.seed, networks)

    @magic_arguments()
    @argument("name", nargs="?", default="data", help="the variable to set; by default, data")
    @cell_magic
    def data(self, line: str, cell: str) -> None:
        """Make a pyneuro.Data of the cell's facts."""
        name = parse_argstring(self.data, line).name
        _require_variable_name(name)
        with _without_traceback():
            self._variables[name] = Data.from_text(self._as_numbered(cell), f"<{name}>")


def _require_variable_name(name: str) -> None:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise UsageError(f"{name} cannot be the name of a Python variable")


@contextmanager
def _without_traceback() -> Iterator[None]:
    """The mistake is in the cell's Prolog, of which Python's frames say nothing."""
    try:
        yield
    except PyneuroError as error:
        lines = [f"{type(error).__name__}: {error}"]
        error._render_traceback_ = lambda: lines  # type: ignore[attr-defined]
        raise
