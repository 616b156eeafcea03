"""Train a CNN on the sums of long numbers alone, and test it on single digits."""

from pathlib import Path

import click
import numpy as np
import torch
from torch import nn

import pyneuro
from pyneuro import datasets
from pyneuro.arrays import Array

HELD_OUT = 2000
IMAGES_A_BATCH = 64


def lenet() -> nn.Module:
    """DeepProbLog's."""
    return nn.Sequential(
        *(nn.Conv2d(1, 6, 5), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(6, 16, 5), nn.MaxPool2d(2), nn.ReLU(), nn.Flatten()),
        *(nn.Linear(16 * 4 * 4, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10)),
    )


def total(mnist: datasets.Images, pair: Array) -> int:
    return sum(int("".join(map(str, mnist.y[number]))) for number in pair)


def pictures(mnist: datasets.Images, images: Array) -> pyneuro.Data:
    return pyneuro.Data.from_columns("image", images, values=mnist.x[images])


def sums(mnist: datasets.Images, pairs: Array) -> pyneuro.Data:
    """`pairs` is [sums, 2, digits] images."""
    labels = (
        f"1 :: addition({each[0].tolist()}, {each[1].tolist()}, {total(mnist, each)})." for each in pairs
    )
    return pictures(mnist, pairs.ravel()) + pyneuro.Data.from_text("\n".join(labels))


def accuracy(rules: str, digits: int, count: int, epochs: int, seed: int) -> float:
    """Each of `count` images is in one sum. The weights are those of the last epoch."""
    mnist = datasets.images("mnist")
    test, rest = np.split(np.random.default_rng(0).permutation(len(mnist.y)), [HELD_OUT])
    torch.manual_seed(seed)
    model = pyneuro.Model(Path(__file__).parent / rules, networks={"cnn": lenet()})
    graph = model.ground(sums(mnist, rest[: count - count % (2 * digits)].reshape(-1, 2, digits)))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.002)
    for _ in range(epochs):
        for batch in graph.batches(max(1, IMAGES_A_BATCH // (2 * digits))):
            optimizer.zero_grad()
            model.loss(batch).backward()
            optimizer.step()
    readings = model(model.ground(pictures(mnist, test), [f"reading({image})" for image in test]))
    return float(np.mean(readings.argmax(1).numpy() == mnist.y[test]))


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--rules", type=click.Choice(["carries.pl", "addition.pl"]), default="carries.pl")
@click.option("--digits", type=click.IntRange(1, 1000), default=4, help="Of each number.")
@click.option("--images", type=click.IntRange(2000, 8000), default=8000)
@click.option("--epochs", type=click.IntRange(1), default=15)
@click.option("--seed", type=click.IntRange(0), default=0)
def main(rules: str, digits: int, images: int, epochs: int, seed: int) -> None:
    print(f"Accuracy on {HELD_OUT} held-out digits: {accuracy(rules, digits, images, epochs, seed):.3f}")


if __name__ == "__main__":
    main()
