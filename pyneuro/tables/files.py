"""CSV and Parquet files, read by DuckDB, and data frames."""

import glob
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from pyneuro.errors import DataError
from pyneuro.files import read_text
from pyneuro.tables import duck
from pyneuro.tables.convert import declared_kind
from pyneuro.tables.layout import BLANK, find_layout, line_of
from pyneuro.tables.table import CHUNK, Chunk, ForeignKey, Reader, Store, Table, fetch_chunks

_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)
_SPARE = 16  # empty cells that a row may have beyond the header's


class _Named(Reader):
    def __init__(self, makers: Mapping[str, Callable[[], Table]]) -> None:
        self.makers = makers

    def names(self) -> Sequence[str]:
        return list(self.makers)

    def table(self, name: str) -> Table:
        return self.makers[name]()


class File(Store):
    def __init__(self, path: Path) -> None:
        self.label, self.path = str(path), path.absolute()

    @contextmanager
    def open(self) -> Iterator[Reader]:
        make = _Parquet if self.path.suffix.lower() == ".parquet" else _Csv
        yield _Named({self.path.stem: lambda: make(self.path, self.label)})


def _positions(names: Sequence[str], label: str) -> dict[str, int]:
    positions: dict[str, int] = {}
    for position, name in enumerate(names):
        if positions.setdefault(name, position) != position:
            raise DataError(f"{label}: two columns are named {name}")
    return positions


class _Csv(Table):
    def __init__(self, path: Path, label: str) -> None:
        # Messages spell the path as the user did, while that still leads to the file.
        self.path = Path(label) if Path(label).absolute() == path else path
        self.layout = layout = find_layout(self.path)
        self.style = layout.style
        line, _, header = layout.header
        last = max(k for k, name in enumerate(header) if name)
        names = [name or f"column{k + 1}" for k, name in enumerate(header[: last + 1])]
        self.positions = _positions(names, f"{label}:{line}")
        kinds = map(declared_kind, layout.types or [""] * len(names))
        super().__init__(path.stem, label, dict(zip(names, kinds, strict=False)))
        keys = list(zip(names, layout.keys, strict=False))
        self.primary_key = tuple(name for name, (primary, _, _) in keys if primary)
        self.foreign_keys = tuple(ForeignKey((name,), t, (c,)) for name, (_, t, c) in keys if t and c)

    def where(self, row: int) -> str:
        line = line_of(self.path, self.layout, row)
        return super().where(row) if line is None else f"{self.label}:{line}"

    def _select(self, columns: Sequence[str]) -> str:
        """The columns, then the row's first cell and its fault. Only a cell that is not there is NULL."""
        width = len(self.positions)
        cells = [f"c{k}" for k in range(max(width, len(self.layout.header[2])) + _SPARE)]

        def trimmed(*parts: str) -> str:
            return f"trim(concat({', '.join(parts)}), {duck.literal(BLANK)})"

        taken = [trimmed(cells[self.positions[column]]) for column in columns]
        nulled = ", ".join(rf"CASE WHEN {cell} NOT IN ('', '\N', 'NULL') THEN {cell} END" for cell in taken)
        repeats = " AND ".join(f"{trimmed(cells[k])} = {duck.literal(n)}" for n, k in self.positions.items())
        return f"""
            SELECT {nulled}, c0,
                CASE WHEN {cells[width - 1]} IS NULL
                         THEN 'has fewer cells than the {width} of the header, or a quote that is not closed'
                     WHEN {trimmed(*cells[width:])} <> '' THEN 'has more cells than the {width} of the header'
                     WHEN {width > 1} AND {repeats} THEN 'repeats the header' END
            FROM read_csv(
                ?, columns = {{{", ".join(f"'{cell}': 'VARCHAR'" for cell in cells)}}},
                delim = {duck.literal(self.layout.delimiter)}, quote = '"', escape = '"', header = false,
                auto_detect = false, null_padding = true, nullstr = '\x01', parallel = false)
            WHERE {trimmed(*cells)} <> ''
        """

    @contextmanager
    def _body(self) -> Iterator[str]:
        """A copy of the lines below the header, as DuckDB refuses a file with two kinds of line end."""
        with tempfile.TemporaryDirectory(prefix="pyneuro") as folder:
            copy = Path(folder) / "rows.csv"
            try:
                with self.path.open(encoding="utf-8-sig") as file, copy.open("w", encoding="utf-8") as out:
                    out.writelines(islice(file, self.layout.skipped, None))
            except (OSError, UnicodeDecodeError) as error:
                read_text(self.path, DataError)  # which words the file's own faults, with their line
                raise DataError(f"{self.label}: cannot make a working copy in {folder}: {error}") from None
            yield glob.escape(str(copy))

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        done, last = 0, ""
        with self._body() as body, duck.scratch(self._explain) as connection:
            for *chunk, firsts, faults in fetch_chunks(connection.execute(self._select(columns), [body])):
                if any(faults):
                    row = next(row for row, fault in enumerate(faults) if fault)
                    raise DataError(f"{self.where(done + row)}: this row {faults[row]}")
                done, last = done + len(faults), firsts[-1]
                yield chunk
        if len(self.positions) > 1 and _TOTAL.fullmatch((last or "").strip()):
            raise DataError(
                f"{self.where(done - 1)}: this looks like a total: remove it, or move a real row up"
            )

    def _explain(self, message: str) -> str:
        line = re.search(r"CSV Error on Line: (\d+)", message)
        causes = {
            "unterminated quote": "a quote is not closed, or text follows it",
            "Expected Number of Columns": "this row has more cells than the header",
            "state machine reached an invalid state": "a quote is out of place",
        }
        cause = next((cause for sign, cause in causes.items() if sign in message), duck.cause(message))
        return f"{self.label}{f':{int(line[1]) + self.layout.skipped}' if line else ''}: {cause}"


class _Parquet(Table):
    def __init__(self, path: Path, label: str) -> None:
        files = glob.escape(str(path)) + "/**/*.parquet" * path.is_dir()
        self.scan = f"read_parquet({duck.literal(files)}, hive_partitioning = {path.is_dir()})"
        self.label = label
        with duck.scratch(self._explain) as connection:
            self.types = duck.describe(connection, self.scan)
        super().__init__(path.stem, label, {name: duck.kind(type_) for name, type_ in self.types.items()})

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        taken = ", ".join(duck.readable(column, self.types[column]) for column in columns)
        with duck.scratch(self._explain) as connection:
            yield from fetch_chunks(connection.execute(f"SELECT {taken} FROM {self.scan}"))

    def _explain(self, message: str) -> str:
        return f"{self.label}: cannot read it as Parquet: {duck.cause(message)}"


class Frames(Store):
    def __init__(self, frames: Mapping[str, Any]) -> None:
        for name, frame in frames.items():
            if not isinstance(name, str) or type(frame).__name__ == "Series" or not hasattr(frame, "dtypes"):
                raise DataError(f"the table {name} needs a name and a data frame, not {type(frame).__name__}")
        self.frames = dict(frames)
        self.label = f"the frames {', '.join(frames)}"

    @contextmanager
    def open(self) -> Iterator[Reader]:
        yield _Named({name: partial(_Frame, name, frame) for name, frame in self.frames.items()})


class _Frame(Table):
    def __init__(self, name: str, frame: Any) -> None:
        self.is_pandas = hasattr(frame, "iloc")
        if self.is_pandas:
            levels = [
                level for level in frame.index.names if level is not None and level not in frame.columns
            ]
            frame = frame.reset_index(levels) if levels else frame
        self.frame = frame
        self.positions = _positions(list(map(str, frame.columns)), f"the frame {name}")
        if not self.positions:
            raise DataError(f"the frame {name} has no columns")
        super().__init__(name, f"the frame {name}", dict.fromkeys(self.positions))

    def where(self, row: int) -> str:
        return f"{self.label}, row {row}"  # as the frame counts

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        for start in range(0, len(self.frame), CHUNK):
            yield [self._cells(self.positions[column], slice(start, start + CHUNK)) for column in columns]

    def _cells(self, position: int, rows: slice) -> list[Any]:
        if not self.is_pandas:
            return self.frame.to_series(position)[rows].to_list()
        series = self.frame.iloc[rows, position]
        return [
            None if null else cell.item() if isinstance(cell, np.generic) else cell
            for cell, null in zip(series.tolist(), series.isna().tolist(), strict=True)
        ]
