"""The sheets of an Excel workbook. Their cells are spelt out, and then read as those of a CSV file are."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime, time
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from pyneuro.data.files import streams
from pyneuro.data.files.delimited import Grid
from pyneuro.data.files.layout import LOOKED_AT, Record
from pyneuro.data.paths import FileOptions
from pyneuro.data.tables.table import Chunk
from pyneuro.data.tables.text import BLANK, Texts, matches
from pyneuro.errors import DataError

_AS_CSV = "save its sheets as CSV"
_UNNAMED = re.compile(r"(sheet|tabelle|feuil|hoja|foglio|planilha|blad|list|arkusz) ?1?", re.IGNORECASE)


class Workbook(ExitStack):
    def __init__(self, path: Path, label: str) -> None:
        super().__init__()
        self.path, self.label = path, label
        self._book = cache(self._open)

    @contextmanager
    def _worded(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):  # about styles and extensions that it drops
                yield
        except DataError:
            raise
        except ImportError:
            raise DataError(f"{self.label}: reading it needs pip install 'pyneuro-logic[xlsx]'") from None
        except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
            raise DataError(f"{self.label}: cannot read it as an Excel workbook: {error}") from None

    def _open(self, *, data_only: bool) -> Any:
        """With `data_only` a formula's cell holds its result, and otherwise the formula."""
        import openpyxl

        with zipfile.ZipFile(self.path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        streams.check_unpacked(self.path, size, _AS_CSV)
        book = openpyxl.load_workbook(self.path, read_only=True, data_only=data_only, keep_links=False)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs write wrong ones
        return self.enter_context(closing(book))

    def titles(self, name: str) -> dict[str, str]:
        """Each table's sheet. An empty sheet is none, and a lone Sheet1 takes the workbook's `name`."""
        with self._worded():
            sheets = self._book(data_only=False).worksheets
            titles = [each.title for each in sheets if any(set(row) - {None} for row in each.values)]
        if not titles:
            raise DataError(f"{self.label}: all its sheets are empty")
        return {name if len(titles) == 1 and _UNNAMED.fullmatch(title) else title: title for title in titles}

    def rows(self, title: str) -> dict[int, list[Any]]:
        """The values of the rows that have any, by the rows' numbers."""
        with self._worded():
            rows = self._cells(self._book(data_only=False)[title])
            formulas = [(k, c.column - 1) for k, row in rows.items() for c in row if c.data_type == "f"]
            if formulas:
                rows = self._cells(self._book(data_only=True)[title])
            for cell in (rows[number][position] for number, position in formulas):
                if cell.value is None and cell.data_type == "n":
                    raise DataError(
                        f"{self.label}, sheet {title}: the formula in {cell.coordinate} has no saved"
                        " result: open the workbook in a spreadsheet program, and save it"
                    )
            values = {k: list(map(_value, row)) for k, row in rows.items()}
        return {k: row for k, row in values.items() if any(cell != "" for cell in row)}

    def _cells(self, sheet: Any) -> dict[int, Any]:
        """The gaps between cells take no room in the file, but 8 bytes each here."""
        rows, width = {}, 0
        for number, row in enumerate(sheet.rows, 1):
            if row:
                rows[number], width = row, max(width, len(row))
                streams.check_unpacked(self.path, 8 * width * len(rows), _AS_CSV)
        return rows


def _value(cell: Any) -> Any:
    """Text is a str, with "" for an empty cell."""
    value = cell.value
    if type(value) is int and re.fullmatch("00+", cell.number_format):  # a postcode, shown as 00501
        return str(value).zfill(len(cell.number_format))
    if isinstance(value, datetime) and value.time() == time():
        return value.date()
    return "" if value is None else value.strip(BLANK) if isinstance(value, str) else value


def _spelt(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class Sheet(Grid):
    def __init__(self, name: str, label: str, rows: dict[int, list[Any]], options: FileOptions) -> None:
        used = {k for row in rows.values() for k, cell in enumerate(row) if cell != ""}
        span = range(min(used, default=0), max(used, default=0) + 1)
        self.rows = {number: [row[k] if k < len(row) else "" for k in span] for number, row in rows.items()}
        super().__init__(name, label, list(islice(self._records(0), LOOKED_AT)), options)

    def _records(self, skipped: int) -> Iterator[Record]:
        return (Record(k, k, list(map(_spelt, row))) for k, row in self.rows.items() if k > skipped)

    def records(self) -> Iterator[Record]:
        return self._records(self.layout.skipped)

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        body = [row for number, row in self.rows.items() if number > self.layout.skipped]
        [chunk] = super().chunks(columns)
        for column, texts in zip(columns, chunk, strict=True):
            assert isinstance(texts, Texts)
            # Sheets often hold numbers as text. A column of text such as 1.10 would lose by that reading.
            is_text = all(isinstance(row[self.positions[column]], str) for row in body)
            texts.is_quoted = is_text and bool(texts.first(matches(r"\d+\.\d+0")))
        yield chunk
