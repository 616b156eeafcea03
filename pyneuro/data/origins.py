"""The files that data was loaded from, and whether they have changed since."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from pyneuro.data.paths import files_read, is_url, plain_path
from pyneuro.errors import DataError
from pyneuro.files import AnyPath

_ALWAYS_READ = 1 << 22  # bytes; a larger file counts as unchanged while its size and time are


@dataclass(frozen=True, slots=True)
class Stamp:
    name: str  # from the folder that holds the origin
    size: int
    modified: int  # nanoseconds
    sha256: str = field(default="", compare=False)  # added when a grounding is saved


@dataclass(frozen=True, slots=True)
class Origin:
    """A file or a folder of data, as it was when it was read."""

    path: str
    files: tuple[Stamp, ...]

    @staticmethod
    def of(path: AnyPath) -> "Origin":
        whole = Path(os.path.abspath(path))  # noqa: PTH100 (it keeps links, and drops "..")
        stamps = []
        for file in files_with_logs(whole):
            with suppress(OSError):
                if file.is_file() and (status := file.stat()).st_size:
                    name = Path(os.path.relpath(file, whole.parent)).as_posix()
                    stamps.append(Stamp(name, status.st_size, status.st_mtime_ns))
        return Origin(str(whole), tuple(stamps))

    def with_tables_as_now(self) -> "Origin":
        now = {stamp.name: stamp for stamp in Origin.of(self.path).files}
        facts = [stamp for stamp in self.files if stamp.name.lower().endswith(".pl")]
        is_folder = os.path.isdir(self.path)  # noqa: PTH112
        names = [stamp.name for stamp in self.files] if is_folder else list(now)
        tables = [now[name] for name in names if name in now and not name.lower().endswith(".pl")]
        return replace(self, files=(*facts, *tables))

    def with_digests(self) -> "Origin":
        """A file that has changed since it was read gets none, and so matches nothing."""
        now = Origin.of(self.path).files
        files = (replace(s, sha256=self._digest(s)) if s in now and not s.sha256 else s for s in self.files)
        return replace(self, files=tuple(files))

    def change(self) -> str | None:
        """What has changed, in words. Data that is no longer here has not."""
        now = {stamp.name: stamp for stamp in Origin.of(self.path).files}
        then = {stamp.name: stamp for stamp in self.files}
        if not any(self._file(name).exists() for name in then):
            return None
        for name in sorted(then | now):
            if name not in then:
                return f"{self._file(name)} is new"
            if name not in now:
                return f"{self._file(name)} is gone or empty"
            if not self._is_same(then[name], now[name]):
                return f"{self._file(name)} has changed"
        return None

    def _is_same(self, then: Stamp, now: Stamp) -> bool:
        if then.size != now.size:
            return False
        return (now.size > _ALWAYS_READ and then.modified == now.modified) or then.sha256 == self._digest(now)

    def _file(self, name: str) -> Path:
        return Path(self.path).parent / name

    def _digest(self, stamp: Stamp) -> str:
        try:
            with self._file(stamp.name).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise DataError(f"{self._file(stamp.name)}: cannot read it: {error.strerror}") from None


def files_with_logs(path: Path) -> list[Path]:
    """SQLite and DuckDB keep recent changes in a log beside the database, and not beside a link to it."""
    real = Path(os.path.realpath(path)) if path.is_symlink() else path
    return [*files_read(path), Path(f"{real}-wal"), Path(f"{real}.wal")]


def local_path(argument: AnyPath) -> Path | None:
    """The file or folder that a DATA argument names; None for a database server."""
    if not is_url(argument):
        return plain_path(argument)
    from pyneuro.data.databases.connecting import DatabaseFile, from_url

    database = from_url(os.fspath(argument))
    return database.path if isinstance(database, DatabaseFile) else None


def is_read(path: Path, arguments: Iterable[AnyPath]) -> bool:
    """Whether this is one of the files that are read for these arguments."""
    files = (file for given in filter(None, map(local_path, arguments)) for file in files_read(given))
    return path.exists() and any(file.exists() and path.samefile(file) for file in files)
