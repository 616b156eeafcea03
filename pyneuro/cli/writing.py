"""Where the commands write."""

import os
import tempfile
from pathlib import Path

from pyneuro.errors import PyneuroError
from pyneuro.files import is_special


def require_writable(path: Path, what: str, inputs: list[Path]) -> None:
    """Fail now, not after an hour of work."""
    try:
        if path.exists() and any(given.exists() and path.samefile(given) for given in inputs):
            raise PyneuroError(f"cannot write {what} to {path}: it is one of the files to read")
        if not is_special(path):
            tempfile.TemporaryFile(dir=Path(os.path.realpath(path)).parent).close()
    except OSError as error:
        raise PyneuroError(f"cannot write {what} to {path}: {error.strerror}") from error
