"""Run a job in a process of its own, which can be stopped. A call into OxiDD cannot be."""

import os
import pickle
import signal
import threading
import warnings
from collections.abc import Callable
from typing import NoReturn, TypeVar

T = TypeVar("T")

_STACK = 1 << 30  # OxiDD recurses once for each variable


def confined(job: Callable[[], T | None], cpu_seconds: float) -> T | None:
    """The job's result, or None if it runs out of time or memory. It must use neither Prolog nor torch."""
    reading, writing = os.pipe()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about other threads
        child = os.fork()
    if child == 0:
        _serve(job, cpu_seconds, writing)
    os.close(writing)
    try:
        with open(reading, "rb") as pipe:  # noqa: PTH123
            result = pickle.load(pipe)
    except (EOFError, pickle.UnpicklingError):
        return None
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
    if isinstance(result, Exception):
        raise result
    return result


def _serve(job: Callable[[], object], cpu_seconds: float, writing: int) -> NoReturn:
    def run() -> None:
        try:
            result = job()
        except Exception as error:
            result = error
        with open(writing, "wb") as pipe:
            pickle.dump(result, pipe, pickle.HIGHEST_PROTOCOL)

    try:
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
        threading.stack_size(_STACK)
        (thread := threading.Thread(target=run)).start()
        thread.join()
    finally:
        os._exit(0)
