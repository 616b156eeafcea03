"""RelBench's Formula 1 tasks: the untouched `init` model, and the edited ones in examples/f1."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

import pyneuro
from pyneuro import Data, Graph, Model
from pyneuro.datasets import f1
from pyneuro.scaffold import first_model

EXAMPLES = Path(__file__).parent.parent / "examples" / "f1"
VIEWS = ("current", "frozen")

MODELS = ("init", "edited")

# For the edited models, all chosen on the validation part.
SETTINGS = {"batch_size": 512, "lr": 0.003, "epochs": 40}
DECAY = {
    "current": {"dnf": 0.01, "top3": 0.001, "position": 0.3},
    "frozen": {"dnf": 0.001, "top3": 0.001, "position": 0.03},
}


def ground(model: Model, data: Data) -> tuple[Graph, float]:
    start = time.process_time()
    return model.ground(data, fix_members=False), time.process_time() - start


def part(graph: Graph, *names: str) -> Graph:
    return graph.select([name in names for name in graph.parts or ()])


def figure(metrics: dict[str, float]) -> float:
    return metrics["mae"] if "mae" in metrics else 100 * metrics["roc_auc"]


def measure(title: str, graph: Graph, seeds: int, **settings: Any) -> None:
    """Training is given no test label."""
    known, figures = part(graph, "train", "valid"), {"valid": [], "test": []}
    start = time.process_time()
    for seed in range(seeds):
        model = Model.from_graph(graph, seed, fix_members=False)
        figures["valid"].append(figure(pyneuro.train(model, known, seed=seed, **settings).metrics))
        figures["test"].append(figure(pyneuro.evaluate(model, part(graph, "test")).metrics))
    print(f"{title}; training {(time.process_time() - start) / seeds:.0f} s")
    for name, values in figures.items():
        each = ", ".join(f"{value:.2f}" for value in values)
        print(f"  {name:6} {statistics.fmean(values):6.2f}  ({each})", flush=True)


def run(task: str, folder: Path, seeds: int, models: Sequence[str]) -> None:
    label = f1.TASKS[task].label
    for view in VIEWS:
        data = Data.load(f1.write_task(task, folder / view, frozen=view == "frozen"))
        if "init" in models:
            text = first_model(data, f"task.{label}", time=f1.TIMES, splits="task.split")
            graph, seconds = ground(Model.from_text(text), data)
            measure(f"{task}, {view}, init: grounding {seconds:.0f} s", graph, seeds)
        if "edited" in models:
            graph, seconds = ground(Model(EXAMPLES / f"{label}.pl"), data)
            title = f"{task}, {view}, edited: grounding {seconds:.0f} s"
            measure(title, graph, seeds, **SETTINGS, weight_decay=DECAY[view][label])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=f1.TASKS, default=list(f1.TASKS))
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    for task in arguments.tasks:
        with tempfile.TemporaryDirectory() as folder:
            run(task, Path(folder), arguments.seeds, arguments.models)


if __name__ == "__main__":
    main()
