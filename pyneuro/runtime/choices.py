"""Which of two kernels is the faster on this machine.

They round differently, and a seed must give the same bits in every process. So the first measurement is
kept in a file, and decides from then on.
"""

import os
import platform
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from pyneuro.files import cache_folder

_MARGIN = 1.3  # by which the other kernel must win
_ROUNDS = 9


def prefers_other(name: str, usual: Callable[[], object], other: Callable[[], object]) -> bool:
    """False where no file can be written."""
    machine = platform.machine(), torch.backends.cpu.get_cpu_capability(), torch.__version__, np.__version__
    path = cache_folder() / "kernels" / "-".join((name, *machine))
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            _write_once(path, b"other" if _is_clearly_faster(other, usual) else b"usual")
        return path.read_bytes() == b"other"
    except OSError:
        return False


def _is_clearly_faster(one: Callable[[], object], other: Callable[[], object]) -> bool:
    ones, others = zip(*((_seconds(one), _seconds(other)) for _ in range(_ROUNDS)), strict=True)
    return bool(_MARGIN * min(ones) < min(others))


def _seconds(kernel: Callable[[], object]) -> float:
    start = time.perf_counter()
    kernel()
    return time.perf_counter() - start


def _write_once(path: Path, content: bytes) -> None:
    """Of several processes, the first to finish writes it."""
    with TemporaryDirectory(dir=path.parent) as folder, suppress(FileExistsError):
        draft = Path(folder) / path.name
        draft.write_bytes(content)
        os.link(draft, path)
