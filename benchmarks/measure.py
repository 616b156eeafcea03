"""Clocks, peak memory, and the rows that they fill."""

import multiprocessing
import re
import resource
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
FEWEST_ROUNDS, QUICK_ROUNDS, MOST_ROUNDS = 5, 3, 200
RUN_EPOCHS = 50  # the length of a whole training run
OUT_OF_THE_RACE = 1.3  # times the fastest of its side


@dataclass(frozen=True, slots=True)
class Options:
    threads: int
    seconds: float  # spent on timing a cell, unless its fewest rounds take longer
    smoke: bool  # tiny data, only to see that everything runs
    quick: bool = False  # fewer rounds, CPU seconds, and torch.compile in few cells

    @property
    def clock(self) -> Callable[[], float]:
        return cpu_seconds if self.quick else time.perf_counter


@dataclass(frozen=True, slots=True)
class Row:
    cell: str  # its first segment names the data set or the part
    unit: str
    ours: float
    theirs: float | None = None
    note: str = ""
    setup: float | None = None  # our seconds before the first epoch
    overtake: int | None = None  # the epoch by which our total time is the lower
    run_ratio: float | None = None  # their least time over ours, for set-up and RUN_EPOCHS epochs


def cpu_seconds() -> float:
    """Of this process and its finished children, such as torch.compile's C++ compiler."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timed(
    function: Callable[..., T], *arguments: Any, clock: Callable[[], float] = time.perf_counter
) -> tuple[T, float]:
    start = clock()
    return function(*arguments), clock() - start


def race(
    ours: Callable[[], Any], theirs: Mapping[str, Callable[[], Any]], options: Options
) -> dict[str, list[float]]:
    """Each runner's times, of which the first is a warm-up. Taking turns, all meet the same noise."""
    runners = {"ours": ours, **theirs}
    times: dict[str, list[float]] = {name: [] for name in runners}
    fewest = QUICK_ROUNDS if options.quick else FEWEST_ROUNDS
    end = time.perf_counter() + options.seconds
    for done in range(MOST_ROUNDS + 1):
        if done > fewest and time.perf_counter() > end:
            break
        for name, runner in runners.items():
            times[name].append(timed(runner, clock=options.clock)[1])
        if done >= (1 if options.quick else 2) and theirs:
            bound = OUT_OF_THE_RACE * min(min(times[name]) for name in theirs)
            runners = {name: own for name, own in runners.items() if own is ours or min(times[name]) <= bound}
    return times


def peak_megabytes() -> float:
    status = Path("/proc/self/status")
    if status.exists():  # on Linux, getrusage would count the parent's peak too
        return int(re.findall(r"VmHWM:\s*(\d+)", status.read_text())[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024**2


def in_own_process(function: Callable[..., T], *arguments: Any) -> T:
    """So that the peak memory is this function's alone."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
