"""`clauses` on public ILP problems: `python -m benchmarks.discovery.clauses [--seeds N] [--only ...]`.

It needs PYNEURO_DATA. The written file is measured on examples that discovery did not see.
"""

import argparse
import os
import random
import re
import statistics
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

import pyneuro
from pyneuro import Data

BY_FIFTH = (
    *("zendo1", "zendo2", "noisy-zendo2-10", "trains1", "trains3"),
    *("iggp-buttons-next", "iggp-rps-next-score", "imdb3"),
)
BY_FOLDS = {
    "amine": ["ilp/alzheimers/amine.pl"],
    "toxic": ["ilp/alzheimers/toxic.pl"],
    "carcinogenesis": ["ilp/carcinogenesis"],
    "mutagenesis": [
        f"mutagenesis/prolog/{name}.pl"
        for name in ("atom_bond", "examples", "ind1", "inda", "logp", "lumo", "ring_struct")
    ],
}


def fifth(data: Data, seed: int) -> tuple[Data, Data]:
    [labels] = [each for each in data.relations if each.values is not None]
    is_test = np.random.default_rng(seed).permutation(len(labels)) % 5 == 0
    others = [each for each in data.relations if each is not labels]
    train, test = (replace(data, relations=[*others, labels.take(own)]) for own in (~is_test, is_test))
    return train, test


def folds(data: Data) -> Iterator[tuple[Data, Data]]:
    [examples] = [each for each in data.relations if each.key == "example/3"]
    others = [each for each in data.relations if each is not examples]
    for fold in np.unique(examples.columns[2]):
        is_test = examples.columns[2] == fold
        yield tuple(replace(data, relations=[*others, examples.take(own)]) for own in (~is_test, is_test))


def dropped(seed: int) -> Data:
    """New examples of dropk. The negative ones drop another number of items."""
    draw, lines = random.Random(seed), []
    for _ in range(500):
        items = [draw.randint(0, 99) for _ in range(draw.randint(2, 40))]
        count, other = draw.sample(range(1, len(items) + 1), 2)
        lines += [
            f"1 :: f({items}, {count}, {items[count:]}).",
            f"0 :: f({items}, {count}, {items[other:]}).",
        ]
    return Data.from_text("\n".join(lines))


def splits(name: str, seed: int) -> Iterator[tuple[Data, Data]]:
    root = Path(os.environ["PYNEURO_DATA"])
    if name == "dropk":
        yield Data.load(root / "ilp/synthesis-dropk"), dropped(seed)
    elif name in BY_FOLDS:
        yield from folds(Data.load(*(root / each for each in BY_FOLDS[name])))
    else:
        yield fifth(Data.load(root / "ilp" / name), seed)


def run(train: Data, test: Data, seed: int) -> tuple[float, int, int, float]:
    start = time.perf_counter()
    found = pyneuro.discover("clauses", train, seed=seed)
    seconds = time.perf_counter() - start
    literals = sum(len(re.findall(r"\w\(", rule.text)) for rule in found.rules)
    return pyneuro.evaluate(found.model(), test).metrics["accuracy"], len(found.rules), literals, seconds


def main() -> None:
    names = [*BY_FIFTH, "dropk", *BY_FOLDS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="TASK")
    given = parser.parse_args()
    print("| Task | Accuracy | Clauses | Literals | Seconds |\n|---|---|---|---|---|")
    for name in given.only:
        runs = [run(*split, seed) for seed in range(given.seeds) for split in splits(name, seed)]
        accuracy, clauses, literals, seconds = map(statistics.mean, zip(*runs, strict=True))
        print(f"| {name} | {accuracy:.3f} | {clauses:.1f} | {literals:.1f} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
