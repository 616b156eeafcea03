"""Bring a data set's files to disk: from the user's own folder, or by a cached download."""

import hashlib
import os
from pathlib import Path

from pyneuro.datasets.catalogue import Dataset
from pyneuro.errors import DataError
from pyneuro.files import cache_folder


def fetch(dataset: Dataset) -> list[Path]:
    """The paths of the set's files, each checked against its checksum."""
    if root := os.environ.get("PYNEURO_DATA"):
        folder = Path(root).expanduser() / dataset.folder
        return [_checked(folder / name, dataset) for name in dataset.checksums]
    return [_downloaded(name, dataset) for name in dataset.checksums]


def _checked(path: Path, dataset: Dataset) -> Path:
    remedy = f"Put {dataset.origin}/{path.name} there, or unset PYNEURO_DATA to have it downloaded."
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}. {remedy}") from None
    if digest != dataset.checksums[path.name]:
        raise DataError(f"{path}: its checksum is not the published file's. {remedy}")
    return path


def _downloaded(name: str, dataset: Dataset) -> Path:
    import pooch  # slow to import, and most runs download nothing

    cache = cache_folder()
    url = f"{dataset.origin}/{name}"
    try:
        path = pooch.retrieve(
            url, known_hash=f"sha256:{dataset.checksums[name]}", fname=name, path=cache / dataset.folder
        )
    except (OSError, ValueError) as error:  # network errors are OSErrors; a wrong checksum is a ValueError
        raise DataError(
            f"cannot download {url}: {error}\n"
            f"To use your own copy, set PYNEURO_DATA to a folder that holds {dataset.folder}/{name}."
        ) from error
    return Path(path)
