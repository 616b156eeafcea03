"""∂ILP's twenty tasks, and four of them with wrong labels. A seed makes both the worlds and the starts."""

import argparse
import re
import statistics
import time
from typing import Any

import pyneuro
from pyneuro.datasets import ilp

NOISY = ("predecessor", "less_than", "member", "connectedness")
# These two have the same data, and differ only in the program that is asked for.
TEMPLATES = {
    "even_odd": "target: facts(0), below(1); odd/1: any(1)",
    "even_succ2": "target: facts(0), self(1); succ2/2: facts(1)",
}


def run(name: str, seed: int, options: dict[str, Any], show: bool) -> tuple[float, float]:
    """The held-out accuracy of the file that is written, and the processor seconds that learning took."""
    task, _, noisy = name.partition("+")
    train, test = ilp.task(task, seed, 0.1 if noisy else 0.0).data()
    start = time.process_time()
    found = pyneuro.discover("dilp", train, seed=seed, holdout=0, template=TEMPLATES.get(task), **options)
    seconds = time.process_time() - start
    accuracy = pyneuro.evaluate(found.model(), test).metrics["accuracy"]
    how = " ".join(re.findall(r"'.*' ?, in \d+ restarts|gets \d+ of the \S+", found.text))
    print(f"{name} seed {seed}: {accuracy:.4f} in {seconds:.1f} s, {how} wrong", flush=True)
    for rule in found.rules if show or accuracy < 1 else ():
        print(f"    {rule.text}")
    return accuracy, seconds


def main() -> None:
    names = [*ilp.names(), *(f"{name}+noise" for name in NOISY)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="TASK")
    parser.add_argument("--noise", type=float, default=0.0, help="dilp's option, for the tasks with noise")
    parser.add_argument("--rules", action="store_true", help="print the programs that are right, too")
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.seeds)
    results = {
        name: [run(name, seed, {"noise": given.noise} if "+" in name else {}, given.rules) for seed in seeds]
        for name in given.only
    }
    print("\n| Task | Seeds solved | Held-out accuracy | Seconds |\n|---|---|---|---|")
    for name, runs in results.items():
        accuracies, seconds = zip(*runs, strict=True)
        print(
            f"| {name} | {accuracies.count(1)} of {len(runs)} "
            f"| {statistics.mean(accuracies):.3f} ± {statistics.pstdev(accuracies):.3f} "
            f"| {statistics.mean(seconds):.1f} |"
        )


if __name__ == "__main__":
    main()
