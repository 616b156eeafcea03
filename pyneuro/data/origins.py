"""The files behind a DATA argument."""

import os
from collections.abc import Iterable
from pathlib import Path

from pyneuro.data.paths import files_read, is_url
from pyneuro.files import AnyPath


def local_files(argument: AnyPath) -> list[Path]:
    """The files of this machine that are read for a path or a database URL."""
    if not is_url(argument):
        return files_read(argument)
    from pyneuro.tables.connecting import DatabaseFile, from_url

    database = from_url(os.fspath(argument))
    return [database.path] if isinstance(database, DatabaseFile) else []


def is_read(path: Path, arguments: Iterable[AnyPath]) -> bool:
    files = (file for argument in arguments for file in local_files(argument))
    return path.exists() and any(file.exists() and path.samefile(file) for file in files)
