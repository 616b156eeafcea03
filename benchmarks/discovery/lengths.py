"""Run a method on the relation-prediction sets, and score its written file on each test length."""

import argparse
import statistics
import time
from collections.abc import Mapping, Sequence
from typing import Any

import pyneuro
from pyneuro import datasets
from pyneuro.discovery import Discovered
from pyneuro.discovery.stories import read_known, read_stories
from pyneuro.discovery.tally import Numbering, audit

# The longest training story: test sets up to it say nothing about longer reasoning.
TRAINED_ON = {"CLUTRR-23": 3, "CLUTRR-234": 4}
SETS = (*TRAINED_ON, "generated", "GraphLog-17", "GraphLog-32", "GraphLog-re_0")


def main(method: str, variants: Mapping[str, Mapping[str, Any]]) -> None:
    """`variants` names sets of options. The first is the default."""
    parser = argparse.ArgumentParser(description=f"Accuracy of the rules that {method} writes.")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--variants", nargs="+", choices=list(variants), default=list(variants)[:1])
    arguments = parser.parse_args()
    for name in arguments.only:
        task = None if name == "generated" else datasets.relation_task(name)
        for variant in arguments.variants:
            runs = []
            for seed in range(arguments.seeds):
                runs.append(
                    _run(method, name, task or datasets.generated_world(seed), seed, variants[variant])
                )
                report(f"{name} {variant} seed {seed}", runs[-1:])
            report(f"{name} {variant}, {len(runs)} seeds", runs)


def report(title: str, runs: Sequence[Mapping[str, float]]) -> None:
    def figure(key: str) -> str:
        values = [run[key] for run in runs]
        spread = f" ± {statistics.pstdev(values):.3f}" if len(runs) > 1 else ""
        return f"{key} {statistics.mean(values):.3f}{spread}"

    print(f"{title}:", ", ".join(map(figure, runs[0])), flush=True)


def _run(
    method: str, name: str, task: datasets.RelationTask, seed: int, options: Mapping[str, Any]
) -> dict[str, float]:
    start = time.process_time()
    found = pyneuro.discover(method, task.train, seed=seed, holdout=0, **options)
    seconds = time.process_time() - start
    model = found.model()
    figures = {
        f"length {part}" if isinstance(part, int) else "accuracy": pyneuro.evaluate(model, data).metrics[
            "accuracy"
        ]
        for part, data in task.tests.items()
        if not isinstance(part, int) or part > TRAINED_ON.get(name, 0)
    }
    if len(figures) > 1:
        figures["mean"] = statistics.mean(figures.values())
    if task.rules:
        figures |= _recovery(found, task)
    return {**figures, "rules": len(found.rules), "CPU seconds": seconds}


def _recovery(found: Discovered, task: datasets.RelationTask) -> dict[str, float]:
    """A true rule occurs in training if the true rules derive some training label with its help."""
    stories = read_stories(task.train)
    numbering = Numbering(stories, "".join(f"rule('{head}', ['{a}', '{b}']).\n" for a, b, head in task.rules))
    used = audit(numbering.known, numbering.problems(stories))
    occurring = {tuple(numbering.names[k] for k in rule) for rule in used}
    recovered = occurring & set(read_known(found.text))
    return {"true rules in training": len(occurring), "of them found": len(recovered) / len(occurring)}
