"""Where predictions go, and what they must never replace there."""

import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyneuro.data import Data
from pyneuro.data.binding.catalog import Catalog
from pyneuro.data.data import database_backend
from pyneuro.data.databases.connecting import DatabaseFile, from_connection, from_url
from pyneuro.data.databases.database import Database
from pyneuro.data.names import folded
from pyneuro.data.origins import is_read
from pyneuro.data.paths import is_url, table_format
from pyneuro.errors import DataError
from pyneuro.files import AnyPath, is_special
from pyneuro.ir.program import Program
from pyneuro.predictions import files
from pyneuro.predictions.columns import Columns, row_count
from pyneuro.predictions.databases import PredictionTable

DEFAULT_TABLE = "predictions"


@dataclass(frozen=True, slots=True, eq=False)
class Inputs:
    """What the predictions are made from."""

    program: Program
    data: Data
    files: Sequence[AnyPath]  # besides the data's

    def has_file(self, path: Path) -> bool:
        return is_read(path, [*self.files, *(origin.path for origin in self.data.origins)])

    def has_table(self, name: str) -> bool:
        """Whether an input takes a table of this name, or a query or view that it takes mentions one."""
        sources = self.program.sources
        taken = [key.rpartition("/")[0] for key in self.program.inputs if key not in sources]
        taken += [source.name for source in sources.values() if source.kind == "table"]
        texts = [source.name for source in sources.values() if source.kind == "query"]
        with Catalog(self.data.tables) as catalog:
            read = {folded(each) for each in taken}
            unseen = set(catalog.names())
            while found := {each for each in unseen if folded(each) in read or _is_in(each, texts)}:
                unseen -= found
                texts += [view[0] for view in map(catalog.view_definition, found) if view]
        return folded(name) in read or _is_in(name, texts)

    def has_database(self, database: Database) -> bool:
        """A server may have several addresses, so any of the same kind counts."""
        stores = [each for each in self.data.tables if isinstance(each, Database)]
        return any(
            os.path.realpath(each.path) == os.path.realpath(database.path)
            if isinstance(each, DatabaseFile) and isinstance(database, DatabaseFile)
            else each.session is database.session
            for each in stores
        )


def _is_in(name: str, texts: Sequence[str]) -> bool:
    return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.IGNORECASE) for text in texts)


class Destination:
    """It is checked when it is made, before the work starts, and again when it is written."""

    def __init__(
        self, out: Any, table: str | None, inputs: Inputs, *, force: bool, force_option: str = "force=True"
    ) -> None:
        self._inputs, self._force, self._force_option = inputs, force, force_option
        database = _database(out)
        if database is None and table is not None:
            raise DataError(
                f"{out} is not a database, so it has no tables: name a URL, or a .sqlite or .duckdb file"
            )
        self._place = (
            PredictionTable(database, DEFAULT_TABLE if table is None else table) if database else Path(out)
        )
        self.label = self._place.label if isinstance(self._place, PredictionTable) else str(out)
        self._check()

    def write(self, columns: Columns, *, verbatim: bool = False) -> str:
        """Returns a sentence that says so."""
        self._check()
        if isinstance(self._place, PredictionTable):
            self._place.write(columns)
        else:
            files.write_file(columns, self._place, verbatim=verbatim)
        count = row_count(columns)
        return f"Wrote {count:,} row{'s' * (count != 1)} to {self.label}."

    def _check(self) -> None:
        try:
            if isinstance(self._place, PredictionTable):
                self._check_table(self._place)
            else:
                self._check_file(self._place)
        except OSError as error:
            raise self._refusal(str(error.strerror)) from None

    def _refusal(self, cause: str) -> DataError:
        return DataError(f"cannot write the predictions to {self.label}: {cause}")

    def _check_table(self, table: PredictionTable) -> None:
        if self._inputs.has_database(table.database) and self._inputs.has_table(table.name):
            raise self._refusal("the model reads that table")
        if isinstance(table.database, DatabaseFile) and not table.database.path.exists():
            _require_folder(table.database.path)
        table.require_room(force=self._force, force_option=self._force_option)

    def _check_file(self, path: Path) -> None:
        kind = files.kind_of(path)
        if path.is_dir():
            raise self._refusal("it is a folder")
        if is_special(path):
            return
        # Earlier predictions may lie in a folder of data, as a table that nothing reads.
        if self._inputs.has_file(path) and (
            not kind.is_ours(path) or self._inputs.has_table(table_format(path)[0])
        ):
            raise self._refusal("it would replace one of the files to read")
        _require_folder(path)
        if not self._force:
            kind.require_room(path, self._force_option)


def _require_folder(path: Path) -> None:
    tempfile.TemporaryFile(dir=Path(os.path.realpath(path)).parent).close()


def _database(out: Any) -> Database | None:
    if not isinstance(out, str | os.PathLike):
        return from_connection(out)
    if is_url(out):
        return from_url(os.fspath(out), may_be_new=True)
    path = Path(out)
    backend = database_backend(path) or ("sqlite" if path.suffix.lower() == ".db" else None)
    return DatabaseFile(path, backend, may_be_new=True) if backend else None
