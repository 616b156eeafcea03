"""python -m benchmarks.fuzz FOLDER [READER...] [--cases N] [--seconds S] [--seed N]

Each kind of fault is printed once, and its file is kept in FOLDER. After a crash or a hang, the file that
caused it is the newest one there. The exit status is 0 only if there was no fault.
"""

import argparse
import faulthandler
import re
import resource
import shutil
import sys
import time
import traceback
from collections import Counter
from pathlib import Path
from random import Random

from benchmarks.fuzz import data, models, tensors
from benchmarks.fuzz.target import Target
from pyneuro import PyneuroError

READERS: dict[str, type[Target]] = {
    "model": models.Models,
    "facts": data.Facts,
    "csv": data.Csv,
    "parquet": data.Parquet,
    "sqlite": data.Sqlite,
    "weights": tensors.Weights,
    "grounding": tensors.Groundings,
}
MEMORY = 2 << 30  # bytes, beyond those in use at the start
PATIENCE = 120  # seconds for one file


def cap_memory() -> None:
    in_use = int(re.findall(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())[0]) << 10
    resource.setrlimit(resource.RLIMIT_DATA, (in_use + MEMORY, in_use + MEMORY))


def outcome(target: Target) -> tuple[str, str]:
    """`read`, `refused`, or else what tells this fault from others; and the message."""
    try:
        target.read()
    except Exception as error:
        message = str(error)
        if not isinstance(error, PyneuroError):
            frame = traceback.extract_tb(error.__traceback__)[-1]
            return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}", message
        if type(error) is PyneuroError or not re.search(target.place, message):
            return f"unclear {type(error).__name__} ({re.sub(r'[^a-z ]+', '', message)[:40]})", message
        return "refused", message
    return "read", ""


def fuzz(name: str, folder: Path, cases: int, seconds: float, seed: int) -> Counter[str]:
    target, counts, end = READERS[name](folder), Counter[str](), time.monotonic() + seconds
    for case in range(cases):
        if time.monotonic() > end:
            break
        target.path.write_bytes(target.spoiled(Random(f"{name} {seed} {case}")))
        faulthandler.dump_traceback_later(PATIENCE, exit=True)
        kind, message = outcome(target)
        counts[kind] += 1
        if kind not in ("read", "refused") and counts[kind] == 1:
            kept = shutil.copy(target.path, folder / f"{seed}-{case}-{target.file}")
            print(f"{kept}: {kind}: {message[:300]!a}", flush=True)
    faulthandler.cancel_dump_traceback_later()
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("readers", nargs="*", default=list(READERS), help=", ".join(READERS))
    parser.add_argument("--cases", type=int, default=sys.maxsize, help="files for each reader")
    parser.add_argument("--seconds", type=float, default=120, help="for each reader")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    faulthandler.enable()
    cap_memory()
    faults = 0
    for name in options.readers:
        counts = fuzz(name, options.folder, options.cases, options.seconds, options.seed)
        wrong = counts.total() - counts["read"] - counts["refused"]
        print(f"{name}: {counts['read']} read, {counts['refused']} refused, {wrong} faults", flush=True)
        faults += wrong
    sys.exit(faults > 0)


if __name__ == "__main__":
    main()
