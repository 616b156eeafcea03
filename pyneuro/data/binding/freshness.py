"""Whether tables would give the same rows if they were read again. In doubt, they would not."""

import re
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pyneuro.data.binding.catalog import Catalog
from pyneuro.data.databases.connecting import DatabaseFile
from pyneuro.data.files.store import File
from pyneuro.data.origins import files_with_logs
from pyneuro.data.tables.frames import Frames
from pyneuro.data.tables.table import Store, Table

IsUnchanged = Callable[[], bool]

# Nanoseconds within which a second edit may leave a file's time as it is. Some disks count only seconds.
_FINE_TICK, _COARSE_TICK = 30_000_000, 2_000_000_000
# SQL whose rows may depend on the clock or on chance. SQLite's date() means now if it has no argument.
_VOLATILE = re.compile(
    r"\b(now|today|age|nextval|(get_)?current_\w+|local(time|timestamp)|transaction_timestamp"
    r"|\w*random\w*|rand|uuid\w*|(table)?sample)\b"
    r"|\b(date|time|datetime|julianday|unixepoch|strftime)\s*\(\s*('[^']*'\s*)?\)",
    re.IGNORECASE,
)


def watch_files(store: Store) -> IsUnchanged | None:
    """To be called before they are read. None for any other store, and for a file only just written."""
    if not isinstance(store, File | DatabaseFile):
        return None
    now, stamps = time.time_ns(), _stamps(store.path)
    times = [moment for _, _, _, *own in stamps for moment in own]
    if any(abs(now - moment) < (_FINE_TICK if moment % 10**9 else _COARSE_TICK) for moment in times):
        return None
    return lambda: _stamps(store.path) == stamps


def _stamps(path: Path) -> list[tuple[Path, int, int, int, int]]:
    """A program can set a file's time of modification back, but not its time of change."""
    stamps = []
    for file in files_with_logs(path):
        with suppress(OSError):
            if (status := file.stat()).st_size:
                is_log = file.name.endswith("-wal")  # whose owner SQLite may set even as it reads
                changed = status.st_mtime_ns if is_log else status.st_ctime_ns
                stamps.append((file, status.st_ino, status.st_size, status.st_mtime_ns, changed))
    return stamps


def watch_frames(store: Frames, used: Collection[str]) -> IsUnchanged:
    """It keeps a copy of each frame that was read."""
    frames = [frame for name, frame in store.frames.items() if name in used]
    checks = [
        partial(_same_pandas, frame, frame.copy())
        if hasattr(frame, "iloc")
        else partial(_same_polars, frame, frame[np.arange(len(frame))])  # a clone would share its arrays
        for frame in frames
    ]
    return lambda: all(check() for check in checks)


def _same_polars(frame: Any, kept: Any) -> bool:
    return bool(frame.schema == kept.schema and frame.equals(kept))


def _same_pandas(frame: Any, kept: Any) -> bool:
    if not (frame.columns.identical(kept.columns) and frame.index.identical(kept.index)):
        return False
    return all(
        _same_cells(one, other) for (_, one), (_, other) in zip(frame.items(), kept.items(), strict=True)
    )


def _same_cells(one: Any, other: Any) -> bool:
    """Bit for bit, as pandas takes 1 for 1.0 and True. The bits of an object are its address."""
    if one.dtype != other.dtype:
        return False
    if not isinstance(one.dtype, np.dtype) and getattr(one.dtype, "storage", None) != "python":
        return bool(one.equals(other))
    ours, theirs = np.asarray(one.array), np.asarray(other.array)
    if ours.dtype == object or ours.itemsize > 8:
        return ours.tobytes() == theirs.tobytes()
    return np.array_equal(ours.view(f"u{ours.itemsize}"), theirs.view(f"u{ours.itemsize}"))


def is_volatile(catalog: Catalog, tables: Iterable[Table]) -> bool:
    """Whether a query or view, or a view that it names, reads the clock or draws random numbers."""
    waiting = [found[0] for found in map(catalog.definition, tables) if found]
    unseen = set(catalog.names())
    while waiting:
        if _VOLATILE.search(sql := waiting.pop()):
            return True
        named = {name for name in unseen if name.lower() in sql.lower()}
        unseen -= named
        waiting += [found[0] for found in map(catalog.view_definition, named) if found]
    return False
