"""The one module that imports Janus.

Goals are constant text with bound inputs, so a user's text is never parsed as part of one. Work that may take
long runs in a thread of its own: the facts and tables go with it, and the caller stays free for Ctrl-C.
"""

import functools
import locale
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from pyneuro.bridge import locate
from pyneuro.bridge.forks import Gate
from pyneuro.errors import DataError, GroundingError, LimitError, ModelError, PyneuroError

T = TypeVar("T")

_ERRORS: dict[str, type[BaseException]] = {
    "model": ModelError,
    "data": DataError,
    "grounding": GroundingError,
    "limit": LimitError,
    "cancelled": KeyboardInterrupt,
}
# Prolog reads and writes nested terms by recursion in C. Only the pages that are used cost memory.
_C_STACK = 256 << 20
_lock = threading.RLock()
_gate = Gate()


@contextmanager
def _alone() -> Iterator[None]:
    """Inside the gate, so that no fork copies the lock while another thread holds it."""
    with _gate.entered(urgent=True), _lock:
        yield


@functools.cache
def _start() -> ModuleType:
    # If swipl started this Python, its Janus is built in, and no second Prolog may start.
    if "_swipl" not in sys.builtin_module_names:
        locate.prepare()
    before = locale.setlocale(locale.LC_ALL)
    import janus_swi

    locale.setlocale(locale.LC_ALL, before)
    # A forked process has no collector thread, and would wait for it for ever.
    janus_swi.query_once("set_prolog_gc_thread(false)")
    _load(janus_swi, "errors")
    return janus_swi


@functools.cache  # each call needs it, and only the first need wait for the lock
def _janus() -> ModuleType:
    with _alone():
        return _start()


def system_text(text: str) -> str:
    """A file's name or an argument. Janus fails on the surrogates for bytes that Python could not decode."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def _load(janus: ModuleType, name: str) -> None:
    file = system_text(str(_library_folder(janus) / "pyneuro" / f"{name}.pl"))
    janus.query_once("load_files(File, [if(not_loaded), imports([]), encoding(utf8)])", {"File": file})
    janus.query_once("pyneuro:ignore_user_predicates")


def _library_folder(janus: ModuleType) -> Path:
    """Where library(pyneuro) was loaded from, if it was: a module cannot be loaded from two copies."""
    loaded = janus.query_once("current_module(pyneuro), module_property(pyneuro, file(File))")
    return Path(loaded["File"]).parent if loaded["truth"] else locate.library_folder()


@functools.cache
def consult(name: str) -> None:
    """Load prolog/pyneuro/NAME.pl, once. The module of FOLDER/FILE is `pyneuro_FILE`."""
    with _alone():
        _load(_janus(), name)


def warm_up(*names: str) -> None:
    """Start to `consult` these in the background, while the caller imports torch."""
    _janus()
    threading.Thread(target=lambda: [consult(name) for name in names]).start()


def call(goal: str, **inputs: object) -> dict[str, Any]:
    """Run a goal that must succeed, and return its variables."""
    janus = _janus()
    try:
        with _gate.entered():
            answer: dict[str, Any] = janus.query_once(f"pyneuro_errors:guarded(({goal}), Thrown)", inputs)
    except janus.PrologError as error:
        # Only the text may leave: the exception holds a pointer into Prolog.
        kind, text = "internal", str(error)
    else:
        if not answer["Thrown"]:
            return answer
        kind, text = answer["Thrown"]
    raise _ERRORS.get(kind, PyneuroError)(text)


class _Worker(threading.Thread):
    def __init__(self, job: Callable[[], Any]) -> None:
        super().__init__(daemon=True)
        self.job = job
        self.result: Any = None
        self.error: BaseException | None = None
        self.engine: int | None = None
        self.finished = threading.Event()

    def run(self) -> None:
        janus = _janus()
        with _gate.entered():
            janus.attach_engine()
        try:
            self.engine = call("thread_self(_Me), thread_property(_Me, id(Id))")["Id"]
            self.result = self.job()
        except BaseException as error:
            self.error = error
        finally:
            with _alone():  # so that no signal reaches the next thread that gets this number
                self.engine = None
            with _gate.entered():
                janus.detach_engine()
            self.finished.set()

    def signal(self, goal: str) -> None:
        with _alone():
            if self.engine is not None:
                call(f"thread_signal(Id, {goal})", Id=self.engine)

    def cancel(self) -> None:
        # Several times, since a user's catch/3 may swallow one. A thread that is blocked, as in sleep/1,
        # is left to find the signals when it wakes.
        for _ in range(10):
            self.signal("throw(pyneuro_cancelled)")
            if self.finished.wait(0.05):
                return


def _follow_chdir() -> None:
    """Prolog remembers the current folder, and after `os.chdir` would include another folder's files."""
    with suppress(OSError, PyneuroError):  # the folder was deleted
        call("working_directory(_, Folder)", Folder=system_text(str(Path.cwd())))


def in_threads(
    jobs: Sequence[Callable[[], T]], signal: str | None = None, waiting: Callable[[], object] = lambda: None
) -> list[T]:
    """Run each job beside the others, with a new Prolog engine.

    A hundred times a second, each job is interrupted to run the goal `signal`, and `waiting` is called.
    """
    workers = [_Worker(job) for job in jobs]
    started = []
    try:
        with _alone():
            _janus()
            _follow_chdir()
            usual = threading.stack_size(_C_STACK)
            try:
                for worker in workers:
                    worker.start()
                    started.append(worker)
            finally:
                threading.stack_size(usual)
        for worker in workers:
            while not worker.finished.wait(0.01):
                waiting()
                for each in workers if signal else ():
                    each.signal(str(signal))
            if worker.error is not None:
                raise worker.error
    finally:
        for worker in started:
            worker.cancel()
    return [worker.result for worker in workers]


def in_thread(job: Callable[[], T]) -> T:
    return in_threads([job])[0]
