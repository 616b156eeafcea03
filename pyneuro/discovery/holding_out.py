"""Measure a method on labels that it has not seen, and then let it learn from those too."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data import Data
from pyneuro.data.relation import Relation, codes, join_columns
from pyneuro.discovery.budget import Budget
from pyneuro.discovery.parts import held_out_rows
from pyneuro.discovery.result import LEARNT_AGAIN, Discovered, Score
from pyneuro.training.trainer import evaluate

MANY_LABELS, MOST_HELD_OUT = 2000, 200  # of many, a few are held out for good
_MOST_MEASURED = 2000


def measured(
    learn: Callable[[Data, Budget], Discovered],
    data: Data,
    is_label: Callable[[Relation], bool],
    *,
    holdout: float,
    seed: int,
    budget: Budget,
) -> Discovered:
    labels = [each for each in data.relations if each.values is not None and is_label(each)]
    classes = codes(
        join_columns([np.array(list(map(str, each.values)), object) for each in labels] or [np.zeros(0)])
    )
    random, has_many = np.random.default_rng(seed), len(classes) >= MANY_LABELS
    is_held = held_out_rows(
        classes, min(holdout, MOST_HELD_OUT / len(classes)) if has_many else holdout, random
    )

    def only(mask: Array) -> Data:
        masks = dict(zip(labels, np.split(mask, np.cumsum(list(map(len, labels)))), strict=False))
        return replace(
            data, relations=[each.take(masks[each]) if each in masks else each for each in data.relations]
        )

    def score(found: Discovered, mask: Array) -> Score:
        sample = np.isin(np.arange(len(mask)), random.permutation(mask.nonzero()[0])[:_MOST_MEASURED])
        model, given = found.model(), only(sample)
        read = [
            each for each in given.relations if each.key in (*model.program.inputs, *model.program.outputs)
        ]
        result = evaluate(model, replace(given, relations=read))
        return Score(round(result.metrics["accuracy"] * result.count), result.count)

    if not is_held.any():
        found = learn(data, budget)
        return replace(found, training=score(found, ~is_held))
    found = learn(only(~is_held), budget if has_many else budget.part(0.45))
    held_out = score(found, is_held)
    if has_many or held_out.right == held_out.count or budget.is_over:
        return replace(found, training=score(found, ~is_held), held_out=held_out)
    again = learn(data, budget)
    if budget.is_interrupted:
        return replace(found, training=score(found, ~is_held), held_out=held_out)
    return replace(
        again,
        training=score(again, np.ones_like(is_held)),
        held_out=held_out,
        remarks=[*again.remarks, LEARNT_AGAIN],
    )
