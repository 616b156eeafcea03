"""Four tasks on real databases: untouched `init` with default training, beside LightGBM on aggregates."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

import pandas as pd

import pyneuro
from benchmarks.measure import Options, Row, cpu_seconds, timed
from benchmarks.tasks import peer
from benchmarks.tasks.catalogue import TASKS, Task
from benchmarks.tasks.tables import task_folder
from pyneuro import Data, Model

SEEDS = 3


def trained(task: Task, folder: Path, seed: int, epochs: int | None) -> Model:
    """The data is read twice, as by the commands `init` and `train`."""
    model = Model.from_text(task.model_text(Data.load(folder)), seed=seed)
    pyneuro.train(model, Data.load(folder), seed=seed, epochs=epochs)
    return model


def scored_test_part(folder: Path, model: Model) -> pd.DataFrame:
    """The owner of a row is its first argument."""
    graph = model.ground(Data.load(folder), fix_members=False)
    graph = graph.select([part == "test" for part in graph.parts or ()])
    (labels,) = graph.labels.values()
    owners = [query.partition(",")[0] for query in graph.queries]
    return pd.DataFrame({"owner": owners, "y": labels.ravel(), "score": model(graph).detach().ravel()})


def run(names: Sequence[str], options: Options) -> Iterator[Row]:
    logging.getLogger("pyneuro").setLevel(logging.ERROR)
    for name in names:
        task, folder, figures, seconds = TASKS[name], task_folder(name), [], []
        for seed in range(1 if options.smoke or options.quick else SEEDS):
            model, spent = timed(trained, task, folder, seed, 1 if options.smoke else None, clock=cpu_seconds)
            figures.append(task.measure(scored_test_part(folder, model)))
            seconds.append(spent)
        rows, theirs = timed(peer.scored_test_part, name, folder, clock=cpu_seconds)
        each = ", ".join(f"{figure:.4f}" for figure in figures)
        note = f"CPU; {task.metric} {fmean(figures):.4f} ({each}), LightGBM {task.measure(rows):.4f}"
        yield Row(f"tasks/{name}", "s", fmean(seconds), theirs, note)
