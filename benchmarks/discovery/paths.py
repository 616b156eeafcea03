"""`paths` on knowledge graphs: `python -m benchmarks.discovery.paths FOLDER... [--seeds N]`."""

import argparse
import statistics
import time
from pathlib import Path

import pyneuro

METRICS = ("mrr", "hits@1", "hits@3", "hits@10")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--budget", type=float)
    given = parser.parse_args()
    print(f"| Graph | {' | '.join(METRICS)} | Seconds to discover | To test |\n|{'---|' * 7}")
    for folder in given.folders:
        runs = []
        for seed in range(given.seeds):
            data, start = pyneuro.Data.load(folder), time.perf_counter()
            found = pyneuro.discover("paths", data, seed=seed, budget=given.budget)
            between = time.perf_counter()
            metrics = pyneuro.evaluate(found.model(), data).metrics
            runs.append(
                [*(metrics[name] for name in METRICS), between - start, time.perf_counter() - between]
            )
        *means, discovering, testing = map(statistics.mean, zip(*runs, strict=True))
        figures = " | ".join(f"{each:.3f}" for each in means)
        print(f"| {folder.name} | {figures} | {discovering:.0f} | {testing:.0f} |", flush=True)


if __name__ == "__main__":
    main()
