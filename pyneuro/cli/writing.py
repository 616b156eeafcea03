"""Where the commands write."""

import os
import tempfile
from pathlib import Path

import click

from pyneuro.errors import PyneuroError
from pyneuro.files import TABLE_SUFFIXES, is_special

NEW_FILE = click.Path(dir_okay=False, path_type=Path)


def require_writable(path: Path, what: str, inputs: list[Path], *, is_model: bool = False) -> None:
    """Fail now, not after an hour of work."""
    try:
        if path.exists() and any(given.exists() and path.samefile(given) for given in inputs):
            raise PyneuroError(f"cannot write {what} to {path}: it is one of the files to read")
        # A model's includes, and the files in a folder of data, are read too.
        if path.exists() and path.suffix.lower() in TABLE_SUFFIXES + (() if is_model else (".pl",)):
            raise PyneuroError(f"cannot write {what} to {path}: it would replace a model or data")
        if not is_special(path):
            tempfile.TemporaryFile(dir=Path(os.path.realpath(path)).parent).close()
    except OSError as error:
        raise PyneuroError(f"cannot write {what} to {path}: {error.strerror}") from error
