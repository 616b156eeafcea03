"""A fork waits until no other thread is inside Prolog, whose locks the child would find held for ever."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_PATIENCE = 120  # seconds, after which a fork goes ahead: a toplevel never leaves Prolog


class Gate:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._inside: list[int] = []  # threads, once for each call
        self._forks = 0
        os.register_at_fork(before=self._close, after_in_parent=self._open, after_in_child=self._renew)

    @contextmanager
    def entered(self, *, urgent: bool = False) -> Iterator[None]:
        """Only an urgent call passes a waiting fork: one that the calls inside may be waiting for."""
        me = threading.get_ident()
        with self._changed:
            self._changed.wait_for(lambda: not self._forks or urgent or me in self._inside)
            self._inside.append(me)
        try:
            yield
        finally:
            with self._changed:
                self._inside.remove(me)
                self._changed.notify_all()

    def _close(self) -> None:
        self._changed.acquire()
        self._forks += 1
        self._changed.wait_for(lambda: set(self._inside) <= {threading.get_ident()}, _PATIENCE)

    def _open(self) -> None:
        self._forks -= 1
        self._changed.notify_all()
        self._changed.release()

    def _renew(self) -> None:
        self._changed, self._forks = threading.Condition(), 0
        self._inside = [thread for thread in self._inside if thread == threading.get_ident()]
