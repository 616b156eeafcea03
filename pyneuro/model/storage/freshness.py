"""What a saved grounding keeps of its data's files, by which it notices that they have changed."""

import logging
import os
from collections.abc import Mapping
from dataclasses import astuple, replace
from typing import Any

from pyneuro.data.origins import Origin, Stamp
from pyneuro.errors import DataError
from pyneuro.files import AnyPath
from pyneuro.grounding.result import Report

_log = logging.getLogger(__name__)


def describe_origin(origin: Origin, grounding: AnyPath) -> dict[str, Any]:
    try:
        relative = os.path.relpath(origin.path, _folder(grounding))
    except ValueError:  # on another drive
        relative = origin.path
    files = list(map(astuple, origin.with_digests().files))
    return {"path": origin.path, "relative": relative, "files": files}


def read_origin(entry: Mapping[str, Any], grounding: AnyPath) -> Origin:
    """The data may have moved with the grounding, or have stayed behind."""
    origin = Origin(entry["path"], tuple(Stamp(*stamp) for stamp in entry["files"]))
    beside = os.path.normpath(os.path.join(_folder(grounding), entry["relative"]))  # noqa: PTH118
    return replace(origin, path=beside) if os.path.exists(beside) else origin  # noqa: PTH110


def require_unchanged(report: Report, grounding: AnyPath) -> None:
    if report.from_connection:  # the file has no password, and loading it must not open a connection
        _log.warning("%s holds a database's rows as they were when it was saved.", grounding)
    for origin in report.origins:
        if change := origin.change():
            raise DataError(
                f"{grounding}: {change} since this grounding was saved: ground the data again."
                " For a grounding that outlives its data, ground with --snapshot (in Python snapshot=True)"
            )


def _folder(file: AnyPath) -> str:
    return os.path.dirname(os.path.abspath(file))  # noqa: PTH100, PTH120
