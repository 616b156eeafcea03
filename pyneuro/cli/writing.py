"""Where the commands write."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

import click

from pyneuro.errors import PyneuroError
from pyneuro.files import AnyPath, is_special
from pyneuro.outputs import Kind

NEW_FILE = click.Path(dir_okay=False, path_type=Path)

force_option = click.option("--force", is_flag=True, help="Replace an existing file of any kind.")


class Outputs:
    """The files that one command writes. Each is checked before the work starts, and again at its end."""

    def __init__(self, inputs: Iterable[AnyPath | None], *, force: bool) -> None:
        self._inputs = [each for each in inputs if each is not None]
        self._force = force
        self._reserved: dict[str, Kind] = {}  # by real path

    def reserve(self, path: Path | None, kind: Kind) -> None:
        """Even --force replaces no input, and no other output."""
        if path is None:
            return
        real, cannot = os.path.realpath(path), f"cannot write {kind.name} to {path}"
        try:
            if is_special(path):
                return
            if (other := self._reserved.setdefault(real, kind)) is not kind:
                raise PyneuroError(f"{cannot}: it is {other.name}, which it would replace")
            if path.exists() and self._is_read(path):
                raise PyneuroError(f"{cannot}: it would replace one of the files to read")
            tempfile.TemporaryFile(dir=Path(real).parent).close()
        except OSError as error:
            raise PyneuroError(f"{cannot}: {error.strerror}") from None
        self.require_room(path, kind)

    def require_room(self, path: Path, kind: Kind) -> None:
        if not self._force:
            kind.require_room(path, "--force")

    def write(self, path: Path, kind: Kind, content: bytes) -> None:
        self.require_room(path, kind)
        kind.write(path, content, force=True)

    def _is_read(self, path: Path) -> bool:
        from pyneuro.data.origins import is_read

        return is_read(path, self._inputs)
