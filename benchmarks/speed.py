"""Rules beside PyTorch Geometric, LightGBM, ProbLog and neuralogic, and how they scale.

python -m benchmarks.speed                           everything
python -m benchmarks.speed --quick                   the main cells, in CPU seconds; some minutes
python -m benchmarks.speed --only pyg                a part: pyg, tasks, probabilities, edges ...
python -m benchmarks.speed --only NCI1/gin/64 Cora   cells, by their first segments; see --list
python -m benchmarks.speed --only '*/gcn/*/full'
python -m benchmarks.speed --redraw A.json B.json    one table and plot from saved runs
"""

import argparse
import sys
import time
import traceback
from collections.abc import Iterator
from fnmatch import fnmatch
from importlib import import_module
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import report
from benchmarks.measure import Options, Row

QUICK = ["NCI1", "PROTEINS", "random", "NCI1-noisy/*/64", "edges/10000000"]


class Job(NamedTuple):
    """Cells that are measured together, by `run` in a module that is imported only then."""

    part: str
    name: str
    module: str
    arguments: tuple[Any, ...] = ()
    cases: tuple[Any, ...] = ()  # the last segment of each cell

    def cells(self) -> list[str]:
        return [f"{self.name}/{case}" for case in self.cases] or [self.name]


def jobs() -> Iterator[Job]:
    for cell in product(("MUTAG", "NCI1", "PROTEINS", "NCI1-noisy"), ("gcn", "sage", "gin"), (10, 64)):
        yield Job("pyg", "/".join(map(str, cell)), "epochs", cell, ("full", "prebuilt", "reshuffled"))
    for cell in (("Cora", "gcn", 16), ("Cora", "gat", 64)):
        yield Job("pyg", "/".join(map(str, cell)), "epochs", cell, ("train-nodes", "all-nodes"))
    for kind in ("gcn", "sage"):
        yield Job("pyg", f"random/{kind}/64", "epochs", ("random", kind, 64), ("all-nodes",))
    yield Job("tasks", "tasks", "tasks", cases=("churn", "purchases", "flights", "ratings"))
    for kind, sizes in ("directed", (7, 8, 10)), ("undirected", (4, 5)), ("smokers", (10, 12, 14)):
        yield Job("probabilities", kind, "inference", (kind,), sizes)
    yield Job("probabilities", "addition", "addition", cases=("deepproblog", "4", "15", "100"))
    yield Job("startup", "startup", "startup")
    yield Job("mutagenesis", "mutagenesis", "scale", ("mutagenesis",), (10, 100))
    yield Job("neuralogic", "neuralogic", "lifted")
    yield Job("edges", "edges", "scale", ("edges",), (1_000_000, 10_000_000))


def chosen(only: list[str], skip: list[str]) -> Iterator[Job]:
    def matches(job: Job, cell: str, patterns: list[str]) -> bool:
        return any(
            p == job.part or fnmatch(f"{cell.lower()}/", f"{p.lower().rstrip('/')}/*") for p in patterns
        )

    for job in jobs():
        kept = [matches(job, cell, only) and not matches(job, cell, skip) for cell in job.cells()]
        if any(kept):
            yield job._replace(cases=tuple(case for k, case in enumerate(job.cases) if kept[k]))


def measure(selected: list[Job], options: Options, path: Path) -> list[str]:
    """Print and save each row as it comes. Returns the jobs that failed, which do not stop the others."""
    import torch

    torch.set_num_threads(options.threads)
    about = report.conditions(options)
    rows: list[Row] = []
    failed = []
    report.save(path, rows, about)
    print(about, report.HEADER, sep="\n\n", flush=True)
    for job in selected:
        cases = [list(job.cases)] if job.cases else []
        try:
            for row in import_module(f"benchmarks.{job.module}").run(*job.arguments, *cases, options):
                rows.append(row)
                report.save(path, rows, about)
                print(report.line(row), flush=True)
        except Exception:
            traceback.print_exc()
            failed.append(job.name)
    return failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", action="extend", metavar="CELL")
    parser.add_argument("--skip", nargs="+", action="extend", metavar="CELL", default=[])
    parser.add_argument("--list", action="store_true", help="name the chosen cells, and measure nothing")
    parser.add_argument("--threads", type=int, default=1, help="torch threads, on both sides (default 1)")
    parser.add_argument("--seconds", type=float, default=1, help="least time spent timing a cell (default 1)")
    parser.add_argument("--quick", action="store_true", help="the main cells, few rounds, and CPU seconds")
    parser.add_argument("--smoke", action="store_true", help="tiny data, to see that everything runs")
    parser.add_argument("--out", type=Path, default=Path("build/bench"), help="(default build/bench)")
    parser.add_argument("--redraw", nargs="+", type=Path, metavar="JSON")
    given = parser.parse_args()
    for pattern in [*(given.only or []), *given.skip]:
        if not list(chosen([pattern], [])):
            parser.error(f"no cell matches {pattern}; see --list")
    selected = list(chosen(given.only or (QUICK if given.quick else ["*"]), given.skip))
    if given.list:
        print(*(cell for job in selected for cell in job.cells()), sep="\n")
        return
    given.out.mkdir(parents=True, exist_ok=True)
    runs = given.redraw or [given.out / time.strftime("run-%Y%m%d-%H%M%S.json")]
    options = Options(given.threads, given.seconds, given.smoke, given.quick)
    failed = [] if given.redraw else measure(selected, options, runs[0])
    report.draw(runs, given.out)
    print(f"\nThe table, the plot and the figures as JSON are in {given.out}")
    if failed:
        sys.exit(f"These failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
