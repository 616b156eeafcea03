"""Progress bars, on standard error."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(shown: bool, **options: Any) -> tqdm:
    # A log file keeps every redraw.
    return tqdm(disable=not shown, mininterval=0.1 if sys.stderr.isatty() else 2.0, **options)
