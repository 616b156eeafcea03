"""Which epoch to keep: the trainer's rule beside others, on the same training runs.

    python -m benchmarks.stopping [--seeds FIRST LAST] [--only NAME...] [--also NAME MODEL DATA]

Each run goes through all the default epochs, and each rule then picks one from the training and validation
losses alone. The table has the mean test score of the picked epochs: AUC, accuracy or R².
"""

import argparse
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from sklearn import datasets as bundled

import pyneuro
from pyneuro import Data, Graph, Model, datasets
from pyneuro.training.feeds import epochs_of
from pyneuro.training.metrics import Scored, label_losses, measure, score_labels
from pyneuro.training.schedule import MOST_EPOCHS, MOST_PATIENCE
from pyneuro.training.settings import Settings
from pyneuro.training.splits import Splitter
from pyneuro.training.stopping import EarlyStopping

ROOT = Path(__file__).parent.parent
SCORES = ("roc_auc", "accuracy", "r2")  # the first that a task has
ROWS = """
:- input(x/1, [{inputs}]). :- standardize(x/1). :- output(y/1, {task}).
:- weight(w, [16,{inputs}]). :- weight(b, [16]). :- weight(v, [{outputs},16]). :- weight(c, [{outputs}]).
h(I) <= w * x(I), b.
y(I) <= v * h(I), c.
"""
MOLECULES = """
:- input(x/1, [{inputs}]). :- input(edge/2). :- output(y/0, binary). :- weight(v, [1,16]). :- weight(c, []).
:- sage(h1, x, edge, {inputs}, 16). :- sage(h2, h1, edge, 16, 16).
y <= v * mean(h2(_)), c.
"""

Task = tuple[Model, Data]


@dataclass(frozen=True)
class Run:
    train_losses: list[float]
    valid_losses: list[np.ndarray]  # for each epoch, of each label
    tests: list[dict[str, Scored]]

    def test_score(self, model: Model, epoch: int) -> float:
        metrics = measure(model, self.tests[epoch])
        return next(metrics[name] for name in SCORES if name in metrics)


def rows(x: np.ndarray, y: np.ndarray, task: str, outputs: int = 1) -> Task:
    names = np.arange(len(x))
    data = Data.from_columns("x", names, values=x) + Data.from_columns("y", names, values=y)
    return Model.from_text(ROWS.format(inputs=x.shape[1], task=task, outputs=outputs)), data


def noisy(count: int) -> Task:
    """Five of thirty features matter, and a fifth of the labels are wrong."""
    x, y = bundled.make_classification(count, 30, n_informative=5, flip_y=0.4, random_state=0)
    return rows(x, y, "binary")


def diabetes() -> Task:
    x, y = bundled.load_diabetes(return_X_y=True)
    return rows(x, (y - 150) / 75, "regression")


def molecules(name: str) -> Task:
    return Model.from_text(MOLECULES.format(inputs=datasets.arrays(name).x.shape[1])), datasets.load(name)


def example(path: str, data: Data) -> Task:
    return Model(ROOT / "examples" / path), data


TASKS: dict[str, Callable[[], Task]] = {
    "trains": lambda: example("trains/trains.pl", Data.load(ROOT / "examples/trains/data.pl")),
    "mutagenesis": lambda: example("mutagenesis/atoms.pl", datasets.load("mutagenesis")),
    "MUTAG": lambda: molecules("MUTAG"),
    "wine": lambda: rows(*bundled.load_wine(return_X_y=True), "classes([0,1,2])", 3),
    "diabetes": diabetes,
    "cancer": lambda: rows(*bundled.load_breast_cancer(return_X_y=True), "binary"),
    "noisy-300": lambda: noisy(300),
    "noisy-1200": lambda: noisy(1200),
    "PROTEINS": lambda: molecules("PROTEINS"),
    "digits": lambda: rows(*bundled.load_digits(return_X_y=True), f"classes({list(range(10))})", 10),
    "noisy-5000": lambda: noisy(5000),
    "cora": lambda: example("cora/gcn.pl", datasets.load("cora")),
    "NCI1": lambda: molecules("NCI1"),
}


def run(model: Model, graph: Graph, seed: int) -> Run:
    settings = Settings(seed=seed)
    model.reset(seed)
    split = Splitter(model, graph, settings).single()
    train, valid, test = (graph.select(part) for part in (split.train, split.valid, split.test))
    torch.manual_seed(seed)
    model.weights.fix(train)
    optimizer = torch.optim.Adam(model.parameters(), lr=settings.lr)
    done = Run([], [], [])
    for batches in itertools.islice(epochs_of(train, settings), MOST_EPOCHS):
        total = 0.0
        for batch in batches:
            optimizer.zero_grad()
            loss = model.train().loss(batch)
            loss.backward()
            optimizer.step()
            total += loss.item() * len(batch)
        done.train_losses.append(total / len(train))
        done.valid_losses.append(label_losses(score_labels(model, valid)))
        done.tests.append(score_labels(model, test))
    return done


def trainers_choice(done: Run) -> int:
    stopping, kept = EarlyStopping(MOST_PATIENCE), 0
    for epoch, (train_loss, losses) in enumerate(zip(done.train_losses, done.valid_losses, strict=True)):
        if stopping.exhausted:
            break
        if stopping.accepts(train_loss, losses.mean(), len(losses)):
            kept = epoch
    return kept


def lowest_loss(done: Run) -> int:
    """The usual rule, with the same patience."""
    means, kept = [losses.mean() for losses in done.valid_losses], 0
    for epoch, mean in enumerate(means):
        if epoch - kept > MOST_PATIENCE:
            break
        if mean < means[kept]:
            kept = epoch
    return kept


RULES: dict[str, Callable[[Run], int]] = {
    "the trainer": trainers_choice,
    "lowest loss": lowest_loss,
    "last epoch": lambda done: len(done.train_losses) - 1,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(100, 109))
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--also", nargs=3, action="append", default=[], metavar=("NAME", "MODEL", "DATA"))
    given = parser.parse_args()
    torch.set_num_threads(1)
    own = {name: lambda m=model, d=data: (Model(m), pyneuro.Data.load(d)) for name, model, data in given.also}
    print(f"| Data | Validation labels | {' | '.join(RULES)} |\n{'|---' * (len(RULES) + 2)}|")
    for name, make in (TASKS | own).items():
        if given.only is None or name in given.only:
            model, data = make()
            graph = model.ground(data, fix_members=False)
            done = [run(model, graph, seed) for seed in range(given.seeds[0], given.seeds[1] + 1)]
            scores = [np.mean([one.test_score(model, rule(one)) for one in done]) for rule in RULES.values()]
            cells = [name, len(done[0].valid_losses[0]), *(f"{score:.3f}" for score in scores)]
            print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
