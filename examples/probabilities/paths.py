"""Learn which roads are open, from whether journeys got through. Wet ground closes a road."""

from itertools import combinations
from pathlib import Path

import click
import numpy as np

import pyneuro

TOWNS, ROADS, JOURNEYS = 7, 10, 4


def region(name: int, random: np.random.Generator) -> tuple[str, dict[str, bool]]:
    """Its facts and labels, and whether each road is really open."""
    ground = random.normal(size=(TOWNS, 3)).round(2)
    chain = [(town, town + 1) for town in range(TOWNS - 1)]
    others = [pair for pair in combinations(range(TOWNS), 2) if pair not in chain]
    roads = chain + [others[k] for k in random.permutation(len(others))[: ROADS - len(chain)]]
    is_open = {(a, b): bool(ground[a, 0] + ground[b, 0] < 0) for a, b in roads}
    joined = np.eye(TOWNS)
    for (a, b), value in is_open.items():
        joined[a, b] = joined[b, a] = value
    joined = np.linalg.matrix_power(joined, TOWNS) > 0
    lines = [f":- example({name}).", *(f"road({a}, {b})." for a, b in roads)]
    lines += [f"{row.tolist()} :: ground({town})." for town, row in enumerate(ground)]
    journeys = random.permutation(list(combinations(range(TOWNS), 2)))[:JOURNEYS]
    lines += [f"{int(joined[a, b])} :: reachable({a}, {b})." for a, b in journeys]
    return "\n".join(lines), {f"{name} open_road({a},{b})": value for (a, b), value in is_open.items()}


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--regions", type=click.IntRange(10), default=150)
@click.option("--epochs", type=click.IntRange(1), default=150)
@click.option("--seed", type=click.IntRange(0), default=0)
def main(regions: int, epochs: int, seed: int) -> None:
    random = np.random.default_rng(seed)
    model = pyneuro.Model(Path(__file__).parent / "paths.pl", seed)
    data = pyneuro.Data.from_text("\n".join(region(name, random)[0] for name in range(regions)))
    pyneuro.train(model, data, epochs=epochs, lr=0.03, seed=seed)

    texts, truths = zip(*(region(name, random) for name in range(50)), strict=True)
    truth = {road: value for each in truths for road, value in each.items()}
    answers = model.predict(model.ground(pyneuro.Data.from_text("\n".join(texts)), "open_road(A, B)"))
    right = [(each.value > 0.5) == truth[f"{each.example} {each.query}"] for each in answers]
    print(f"Accuracy on {len(right)} roads of new regions: {np.mean(right):.3f}")


if __name__ == "__main__":
    main()
