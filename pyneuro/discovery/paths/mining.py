"""The rules of every step. A quick round gives each some, and shows what the full round can afford."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
from tqdm import tqdm

from pyneuro.arrays import Array, groups_of
from pyneuro.cores import core_count, each_in_threads
from pyneuro.discovery.budget import Budget, OutOfTime
from pyneuro.discovery.paths.sampling import Sampler
from pyneuro.discovery.paths.weighing import weighed_rules
from pyneuro.grounding.path_rules.edges import Asked, Edges
from pyneuro.grounding.path_rules.evidence import PathRule
from pyneuro.grounding.path_rules.walks import Path

_FACTS, _FACTS_A_STEP = 700_000, (1000, 12_000)
_QUICK_SHARE, _QUICK_FACTS = 1 / 25, 30
_PATHS = (100, 3000)  # of a step, which gets one for every three facts
_SAMPLED_FACTS = 300  # at least
_WORK = 30_000  # for one query, in nodes reached


def usual_longest(edges: Edges) -> int:
    """Paths stop saying anything once they reach most of the graph."""
    degree = edges.totals.mean()
    return 2 if degree > edges.nodes / 4 > 2 else 6 if degree < 8 else 4 if degree < 16 else 3


class Miner:
    def __init__(self, edges: Edges, longest: int, known: Mapping[int, Sequence[Path]], seed: int) -> None:
        self._edges, self._sampler, self._known, self._seed = edges, Sampler(edges, longest), known, seed
        # Until a step has been learnt, it offers its most usual ends.
        self.rules = {step: [PathRule((), 0.0, 1.0, 0, 0, has=step ^ 1)] for step in range(edges.steps)}

    def run(self, lessons: Array, budget: Budget, bar: tqdm) -> None:
        most = int(np.clip(_FACTS // self._edges.steps, *_FACTS_A_STEP))
        facts = {step: lessons[rows[:most]][:, ::2] for step, rows in groups_of(lessons[:, 1])}
        facts |= {step: np.zeros((0, 2), np.int64) for step in self._known.keys() - facts.keys()}
        steps = sorted(facts, key=lambda step: -len(facts[step]))
        quick = {
            step: min(len(facts[step]), max(_QUICK_FACTS, int(_QUICK_SHARE * len(facts[step]))))
            for step in steps
        }
        waiting = {step: len(facts[step]) for step in steps if len(facts[step]) > quick[step]}
        bar.reset(sum(quick.values()) + sum(waiting.values()))
        spent = [[0.0, 0.0], [0.0, 0.0]]  # seconds and facts, in each round

        def learn(step: int, count: int, round_: int) -> None:
            started = time.monotonic()
            with suppress(OutOfTime):
                self.rules[step] = self._learn(step, facts[step][:count], budget)
                spent[round_] = [spent[round_][0] + time.monotonic() - started, spent[round_][1] + count]

        def learn_quickly(step: int) -> None:
            learn(step, quick[step], 0)
            bar.update(quick[step])

        def learn_fully(step: int) -> None:
            seconds, done = spent[1] if spent[1][1] else spent[0]
            affordable = budget.left * core_count() * done / max(seconds, 1e-9)
            count = int(len(facts[step]) * min(1, affordable / sum(list(waiting.values()))))
            budget.note_cut(count < len(facts[step]))
            if count > quick[step]:
                learn(step, count, 1)
            bar.update(waiting.pop(step))

        each_in_threads(learn_quickly, steps)
        each_in_threads(learn_fully, list(waiting))

    def _learn(self, step: int, facts: Array, budget: Budget) -> list[PathRule]:
        budget.check()
        random, known = np.random.default_rng([self._seed, step]), self._known.get(step, ())
        if not len(facts):
            return self.rules[step] + [PathRule(path, 1.0, 0.0, 0, 0) for path in known]
        sampled = facts[: max(_SAMPLED_FACTS, len(facts) // 2)]
        paths = self._sampler.paths(step, sampled, int(np.clip(len(facts) // 3, *_PATHS)), _WORK, random)
        paths = list(dict.fromkeys([*known, *paths]))
        return weighed_rules(self._edges, Asked(step, *facts.T), paths, len(known), random, budget)
