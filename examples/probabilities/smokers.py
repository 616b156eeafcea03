"""Sample groups of smokers, hide a part of what is true of them, and learn the probabilities back."""

from pathlib import Path

import click
import numpy as np

import pyneuro

TRUTH = {"stress": 0.3, "influence": 0.2, "asthma": 0.4}
PEOPLE, OBSERVED = 4, 0.6
FRIENDS = [(0, 1), (1, 0), (1, 2), (2, 1), (2, 3), (3, 2), (3, 1), (1, 3)]


def group(name: int, random: np.random.Generator) -> str:
    stress = random.random(PEOPLE) < TRUTH["stress"]
    swayed = [pair for pair in FRIENDS if random.random() < TRUTH["influence"]]
    smokes = stress.copy()
    for _ in range(PEOPLE):
        for person, friend in swayed:
            smokes[person] |= smokes[friend]
    asthma = smokes & (random.random(PEOPLE) < TRUTH["asthma"])
    lines = [f":- example({name}).", "1 :: seen."]
    for predicate, truths in {"stress": stress, "smokes": smokes, "asthma": asthma}.items():
        for person in np.flatnonzero(random.random(PEOPLE) < OBSERVED):
            atom = f"{predicate}({person})"
            lines.append(f"observed({atom})." if truths[person] else f"observed(\\+ {atom}).")
    return "\n".join(lines)


def learnt(groups: int, seed: int) -> dict[str, float]:
    random = np.random.default_rng(seed)
    common = [*(f"person({k})." for k in range(PEOPLE)), *(f"friend({a}, {b})." for a, b in FRIENDS)]
    data = pyneuro.Data.from_text("\n".join([*common, *(group(name, random) for name in range(groups))]))
    model = pyneuro.Model(Path(__file__).parent / "smokers.pl")
    pyneuro.train(model, data, holdout=0, patience=0, lr=0.1, epochs=100, batch_size=groups, seed=seed)
    return {cause: model(model.ground(queries=f"chance({cause})")).item() for cause in TRUTH}


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--groups", type=click.IntRange(10), default=2000)
@click.option("--seed", type=click.IntRange(0), default=0)
def main(groups: int, seed: int) -> None:
    for cause, value in learnt(groups, seed).items():
        print(f"{cause}: {value:.3f}, in truth {TRUTH[cause]}")


if __name__ == "__main__":
    main()
