"""A generated relation-prediction task, whose true rules are known."""

import functools
import itertools
import random

from pyneuro.datasets.relations import RelationTask, World, as_facts
from pyneuro.errors import DataError

_TRIES = 1000


def generated_world(
    seed: int = 0, *, relations: int = 12, noise: float = 0.1, train: int = 5000, test: int = 200
) -> RelationTask:
    """Each relation is the head of two random rules, and a story is a label expanded by them.

    Only chains whose bracketings give a single answer are kept. Training chains have 2 or 3 edges, and a
    fraction `noise` of them a wrong label. Each length from 6 to 12 has `test` chains, rightly labelled.
    """
    if relations < 3:
        raise DataError(f"a generated world needs at least 3 relations, not {relations}")
    draw = random.Random(seed)
    names = [f"r{k}" for k in range(relations)]
    pairs = draw.sample(list(itertools.product(names, names)), 2 * relations)
    heads = dict(zip(pairs, names * 2, strict=True))
    bodies = {name: [pair for pair in pairs if heads[pair] == name] for name in names}

    @functools.cache
    def answers(chain: tuple[str, ...]) -> frozenset[str]:
        if len(chain) == 1:
            return frozenset(chain)
        splits = ((answers(chain[:k]), answers(chain[k:])) for k in range(1, len(chain)))
        return frozenset(heads[pair] for two in splits for pair in itertools.product(*two) if pair in heads)

    def story(length: int, wrong: bool = False) -> World:
        for _ in range(_TRIES):
            label = draw.choice(names)
            chain = [label]
            while len(chain) < length:
                k = draw.randrange(len(chain))
                chain[k : k + 1] = draw.choice(bodies[chain[k]])
            if len(answers(tuple(chain))) == 1:
                given = draw.choice([name for name in names if name != label]) if wrong else label
                return [(k, k + 1, name) for k, name in enumerate(chain)], (0, length, given)
        raise DataError(f"the rules of seed {seed} give almost no chain of {length} a single answer")

    return RelationTask(
        as_facts([story(2 + k % 2, draw.random() < noise) for k in range(train)]),
        None,
        {length: as_facts([story(length) for _ in range(test)]) for length in range(6, 13)},
        tuple((*pair, head) for pair, head in heads.items()),
    )
