"""Neural theorem proving (Rocktäschel and Riedel, 2017): rules that complete a knowledge graph."""

from dataclasses import replace
from typing import Any

import numpy as np

from pyneuro.data import Data
from pyneuro.discovery.budget import UNLIMITED, Budget
from pyneuro.discovery.links import Links, model_scorer
from pyneuro.discovery.ntp.training import Settings, Trained, fit
from pyneuro.discovery.result import Discovered, Score
from pyneuro.options import between, require

__all__ = ["Settings", "Trained", "discover", "fit"]

_FEWEST_FACTS, _MOST_HELD_OUT, _MOST_MEASURED = 200, 0.03, 2000


def discover(
    data: Data,
    *,
    seed: int = 0,
    known: str | None = None,
    progress: bool = False,
    budget: Budget = UNLIMITED,
    holdout: float = 0.2,
    min_confidence: float = 0.05,
    **settings: Any,
) -> Discovered:
    """Find rules that derive the binary facts of `data` from each other. It needs no labels."""
    require(between(0, 1), min_confidence=min_confidence)
    options, links = Settings(**settings), Links.of(data)
    facts = np.random.default_rng(seed).permutation(links.facts)
    count = int(min(holdout, _MOST_HELD_OUT) * len(facts)) if len(facts) >= _FEWEST_FACTS else 0
    shown = replace(links, facts=np.unique(facts[count:], axis=0))
    found = fit(shown, options, seed=seed, known=known, progress=progress, budget=budget).discovered(
        min_confidence
    )
    scorer = model_scorer(found.model(), data, links)
    held_out, training = (
        Score(int((scorer(own) > 0.5).sum()), len(own)) if len(own) else None
        for own in (facts[:count][:_MOST_MEASURED], facts[count:][:_MOST_MEASURED])
    )
    remark = "A label is a fact, and is right if the rules give it a score above 0.5."
    return replace(found, training=training, held_out=held_out, remarks=[remark])
