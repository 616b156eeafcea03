"""When a search must stop: at the end of its seconds, or at Ctrl-C."""

import math
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic


class OutOfTime(Exception):
    """Ends a piece of work whose result is of no use until it is whole."""


class Budget:
    def __init__(self, seconds: float = math.inf, whole: "Budget | None" = None) -> None:
        self._end, self._whole = monotonic() + seconds, whole or self
        self._is_interrupted = False
        self.was_reached = False  # by the whole budget or a part of it

    @property
    def is_interrupted(self) -> bool:
        return self._whole._is_interrupted

    @property
    def left(self) -> float:
        return 0.0 if self.is_interrupted else max(0.0, self._end - monotonic())

    @property
    def is_over(self) -> bool:
        """Ask only while there is work left, since a yes is reported."""
        return self.note_cut(not self.left)

    def note_cut(self, is_cut: bool) -> bool:
        """Say whether work is left out for want of time."""
        self._whole.was_reached |= is_cut
        return is_cut

    def check(self) -> None:
        if self.is_over:
            raise OutOfTime

    def part(self, share: float) -> "Budget":
        """A share of the time that is left."""
        return Budget(self.left * share, self._whole)

    @contextmanager
    def ended_by_interrupt(self) -> Iterator[None]:
        """Meanwhile, the first Ctrl-C only ends the budget. A second one acts as usual."""
        usual = signal.getsignal(signal.SIGINT)
        if threading.current_thread() is not threading.main_thread() or not callable(usual):
            yield
            return

        def end(*_: object) -> None:
            self._is_interrupted = True
            signal.signal(signal.SIGINT, usual)

        signal.signal(signal.SIGINT, end)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, usual)


UNLIMITED = Budget()
