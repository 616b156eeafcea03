"""What `pyneuro query` takes beyond importing torch."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from benchmarks.measure import Options, Row, race

TRAINS = Path(__file__).parent.parent / "examples" / "trains"


def _python(*arguments: str | Path) -> Callable[[], object]:
    return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def run(options: Options) -> Iterator[Row]:
    query = _python("-m", "pyneuro", "query", TRAINS / "trains.pl", TRAINS / "data.pl", "-q", "eastbound(T)")
    times = race(query, {"torch": _python("-c", "import torch")}, options)
    ours, torch = (median(times[name][1:]) for name in ("ours", "torch"))
    yield Row("startup/query", "s", ours - torch, note=f"{ours:.2f} s, less {torch:.2f} s for `import torch`")
