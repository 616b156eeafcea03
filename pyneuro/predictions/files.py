"""Write the predictions as CSV or Parquet."""

import csv
import hashlib
import io
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pyneuro.data.paths import table_format
from pyneuro.data.relation import objects
from pyneuro.data.tables import duck
from pyneuro.errors import DataError
from pyneuro.files import cache_folder, is_special, replacing
from pyneuro.outputs import MARK, Kind
from pyneuro.predictions.columns import Column, Columns, are_days
from pyneuro.predictions.staging import DUCKDB_TYPES, insert_into_duckdb

_log = logging.getLogger(__name__)

# A spreadsheet runs a cell that starts like this, unless it is only a number or a sign.
_FORMULA = re.compile(r"'*\s*(?![-+]?[\d.]*\Z)[-+=@\t\r]")
_SPREADSHEET_DIGITS = 15


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _record_of(path: Path) -> Path:
    """CSV has no place for a mark, so the cache folder keeps a digest of each file that was written."""
    return cache_folder() / "predictions" / hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()


def _is_our_csv(path: Path) -> bool:
    return _record_of(path).is_file() and _record_of(path).read_bytes() == _digest(path).encode()


def _is_our_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 8))
        length, end = int.from_bytes(file.read(4), "little"), file.read(4)  # of its metadata
        file.seek(max(0, path.stat().st_size - 8 - length))
        return end == b"PAR1" and f"{MARK} predict".encode() in file.read()


CSV = Kind("the predictions", "predictions that pyneuro wrote and nobody has edited", _is_our_csv, DataError)
PARQUET = Kind("the predictions", "predictions that pyneuro wrote", _is_our_parquet, DataError)


def kind_of(path: Path) -> Kind:
    format_ = table_format(path)[1]
    if format_ in ("json", "xlsx") or path.suffix.lower() in (".json", ".xls"):
        raise DataError(
            f"cannot write the predictions to {path}: name a .csv, .tsv or .parquet file, or a database"
        )
    return PARQUET if format_ == "parquet" else CSV


def write_file(columns: Columns, path: Path, *, verbatim: bool) -> None:
    def write(draft: Path) -> None:
        with duck.worded(lambda cause: f"{path}: cannot write it: {cause.replace(str(draft), str(path))}"):
            if kind_of(path) is PARQUET:
                _copy(columns, draft, f"FORMAT parquet, KV_METADATA {{pyneuro: '{MARK} predict'}}")
            else:
                _write_csv(columns, draft, path.name.lower(), verbatim=verbatim)

    if is_special(path):
        with replacing(path, DataError) as device, device.open("wb") as stream:
            _send(write, stream)
        return
    with replacing(path, DataError) as draft:
        write(draft)
    if kind_of(path) is CSV:
        with suppress(OSError):  # without the record, replacing the file will need force
            _record_of(path).parent.mkdir(parents=True, exist_ok=True)
            _record_of(path).write_bytes(_digest(path).encode())


def write_stream(columns: Columns, stream: BinaryIO, *, verbatim: bool) -> None:
    with duck.worded(lambda cause: f"cannot write the predictions: {cause}"):
        _send(lambda draft: _write_csv(columns, draft, "", verbatim=verbatim), stream)


def _send(write: Callable[[Path], None], stream: BinaryIO) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write(draft := Path(folder, "predictions"))
        with draft.open("rb") as file:
            shutil.copyfileobj(file, stream)
    stream.flush()


def _write_csv(columns: Columns, draft: Path, name: str, *, verbatim: bool) -> None:
    columns = {
        title: _for_csv(column) for title, column in (columns if verbatim else _disarmed(columns)).items()
    }
    delimiter, header = "\t" if name.removesuffix(".gz").endswith(".tsv") else ",", io.StringIO()
    csv.writer(header, delimiter=delimiter, lineterminator="\n").writerow(columns)  # DuckDB would quote some
    options = [
        f"FORMAT csv, DELIMITER '{delimiter}', COMPRESSION {'gzip' if name.endswith('.gz') else 'none'}",
        f"HEADER false, PREFIX {duck.literal(header.getvalue())}, SUFFIX '\n'",
    ]
    if texts := [duck.quoted(title) for title, column in columns.items() if _is_quoted(column)]:
        options.append(f"FORCE_QUOTE ({', '.join(texts)})")
    _copy(columns, draft, ", ".join(options))


def _for_csv(column: Column) -> Column:
    return replace(column, type="date") if column.type == "timestamp" and are_days(column.values) else column


def _is_quoted(column: Column) -> bool:
    """Quotes are all that CSV has to say that 007 or a long id is not a quantity."""
    is_long = column.type == "integer" and np.abs(column.values).max(initial=0) >= 10**_SPREADSHEET_DIGITS
    return is_long or column.type in ("text", "decimal")


def _disarmed(columns: Columns) -> Columns:
    """With an apostrophe before each text that a spreadsheet would run."""
    changed, count = {}, 0
    for title, column in columns.items():
        cells = column.values.tolist() if column.type == "text" else []
        if formulas := set(filter(_FORMULA.match, set(cells))):
            count += sum(cell in formulas for cell in cells)
            column = replace(
                column, values=objects([f"'{cell}" if cell in formulas else cell for cell in cells])
            )
        changed[f"'{title}" if _FORMULA.match(title) else title] = column
    if count:
        _log.warning(
            "Cells that a spreadsheet would run as formulas, and that now start with an apostrophe: %s."
            " For a program, give --verbatim, or write Parquet or a table.",
            f"{count:,}",
        )
    return changed


def _copy(columns: Columns, draft: Path, options: str) -> None:
    def sql_type(column: Column) -> str:
        # As a double, a score of 0.1 would be written 0.10000000149.
        return "FLOAT" if column.values.dtype == np.float32 else DUCKDB_TYPES[column.type]

    with closing(duck.scratch()) as connection:
        listed = ", ".join(f"{duck.quoted(title)} {sql_type(column)}" for title, column in columns.items())
        connection.execute("SET TimeZone = 'UTC'")
        connection.execute(f"CREATE TABLE predictions ({listed})")
        insert_into_duckdb(connection, "predictions", columns)
        connection.execute(f"COPY predictions TO {duck.literal(str(draft))} ({options}, USE_TMP_FILE false)")
