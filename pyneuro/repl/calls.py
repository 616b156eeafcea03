"""Calls that come from Prolog. An exception would reach the prompt with a traceback, so each becomes text."""

import atexit
import signal
import sys
import threading
from collections.abc import Sequence
from typing import Any

from pyneuro.errors import PyneuroError


def answer(target: object, name: str, arguments: Sequence[Any]) -> list[Any]:
    """["result", what the function gave], or ["error", a message]."""
    try:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, signal.default_int_handler)  # inside swipl, nothing else sets it
        return ["result", getattr(target, name)(*arguments)]
    except PyneuroError as error:
        return ["error", str(error)]
    except KeyboardInterrupt:
        return ["error", "Interrupted"]
    except Exception as error:  # such as one from a user's network
        return ["error", f"{type(error).__name__}: {error}"]


def finish() -> None:
    """What Python does as it exits, since halt/1 ends the process without it."""
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
