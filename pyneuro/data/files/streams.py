"""The text of a file that may be compressed, within limits on its size."""

import glob
import gzip
import io
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pyneuro.errors import DataError

LONGEST_LINE = 2_000_000  # bytes
ALWAYS_UNPACKED = 256 << 20  # bytes
MOST_GROWTH = 100  # times the packed size, for more than that
_BLOCK = 1 << 16
_NOT_UTF8 = "this is not UTF-8 text: save the file as UTF-8"


def check_unpacked(path: Path, size: int, remedy: str) -> None:
    if size > ALWAYS_UNPACKED and size > MOST_GROWTH * path.stat().st_size:
        raise DataError(
            f"{path}: it unpacks to more than {ALWAYS_UNPACKED >> 20} MB and more than {MOST_GROWTH} times"
            f" its size: if that is meant, {remedy}"
        )


def blocks(path: Path, skipped: int = 0) -> Iterator[str]:
    """Runs of whole lines, below the first `skipped`. Every kind of line end becomes a line feed."""
    is_packed, size = path.suffix.lower() == ".gz", 0
    opened = gzip.open if is_packed else open
    try:
        with opened(path, "rt", encoding="utf-8-sig") as file:
            for _ in range(skipped):
                file.readline()
            while block := file.read(_BLOCK):
                if not (size or skipped) and "\0" in block.partition("\n")[0]:  # as UTF-16 has
                    raise DataError(f"{path}:1: {_NOT_UTF8}")
                rest = file.readline(LONGEST_LINE)
                if len(rest) == LONGEST_LINE:
                    raise DataError(f"{path}: it has a line of more than {LONGEST_LINE:,} bytes")
                size += len(block) + len(rest)
                check_unpacked(path, size * is_packed, "unpack it first")
                yield block + rest
    except UnicodeDecodeError:
        with opened(path, "rb") as raw:
            line = next(k for k, each in enumerate(raw, 1) if each.decode(errors="ignore").encode() != each)
        raise DataError(f"{path}:{line}: {_NOT_UTF8}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"{path}: cannot read it: {getattr(error, 'strerror', None) or error}") from None


def lines(path: Path, skipped: int = 0) -> Iterator[str]:
    return (line for block in blocks(path, skipped) for line in io.StringIO(block))


@contextmanager
def working_copy(texts: Iterable[str], label: str) -> Iterator[str]:
    """A temporary file of these texts, named as DuckDB needs, which takes a name for a pattern."""
    with tempfile.TemporaryDirectory(prefix="pyneuro") as folder:
        copy = Path(folder) / "rows"
        try:
            with copy.open("w", encoding="utf-8", newline="") as file:
                file.writelines(texts)
        except OSError as error:
            raise DataError(f"{label}: cannot make a working copy in {folder}: {error}") from None
        yield glob.escape(str(copy))
