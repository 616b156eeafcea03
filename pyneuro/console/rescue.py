"""Keep the weights of a run, however it ends."""

from __future__ import annotations

import itertools
import os
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING

import click

from pyneuro.console.printing import note
from pyneuro.errors import PyneuroError, WeightsError

if TYPE_CHECKING:
    from pyneuro.model.model import Model

_ENDING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def kept_on_failure(model: Model, path: Path) -> Iterator[None]:
    """If the run is stopped or fails, write its best weights, but never over a file."""
    received: list[int] = []

    def interrupt(number: int, _: FrameType | None) -> None:
        received.append(number)
        raise KeyboardInterrupt

    try:
        with _handled(_ENDING, interrupt):
            yield
    except BaseException:
        if model.provenance.epoch:
            with _handled([signal.SIGINT, *_ENDING], signal.SIG_IGN):
                try:
                    save(model, beside(path))
                except WeightsError as error:  # the first failure is the one to raise
                    note(str(error))
        if received:
            note(f"Stopped by {signal.Signals(received[0]).name}.")
            click.get_current_context().exit(128 + received[0])
        raise


def save(model: Model, path: Path, *, force: bool = False) -> None:
    """If `path` cannot be written, the error says where the weights went."""
    held = f"weights of epoch {model.provenance.epoch}"
    try:
        model.save(path, force=force)
    except WeightsError as error:
        if rescued := _save_elsewhere(model, path.name):
            raise WeightsError(f"{error}. The {held} are in {rescued} instead") from None
        raise
    note(f"Wrote the {held} to {path}.")


def beside(path: Path) -> Path:
    """`path` if nothing is there to lose; else the first free one of w-2.safetensors, w-3.safetensors, ..."""
    if not os.path.isfile(path) or path.stat().st_size == 0:  # noqa: PTH113 (it never raises)
        return path
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(name for name in numbered if not os.path.lexists(name))


def _save_elsewhere(model: Model, name: str) -> Path | None:
    """Another disk may have room, and training cannot be had again for nothing."""
    for parent in (None, Path.cwd(), Path.home()):  # None is the folder for temporary files
        with suppress(OSError):
            folder = Path(tempfile.mkdtemp(prefix="pyneuro-", dir=parent))
            with suppress(PyneuroError):
                model.save(folder / name)
                return folder / name
            folder.rmdir()
    return None


@contextmanager
def _handled(numbers: list[int], handler: Callable[[int, FrameType | None], None] | int) -> Iterator[None]:
    """A signal that is ignored, as SIGHUP is under nohup, stays so."""
    with ExitStack() as stack:
        for number in numbers if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
