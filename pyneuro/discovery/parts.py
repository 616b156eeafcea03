"""The labels that are kept aside to measure discovered rules."""

import numpy as np

from pyneuro.arrays import Array, groups_of

FEWEST_LABELS = 30


def held_out_rows(classes: Array, share: float, random: np.random.Generator) -> Array:
    """A mask of that share of each class, rounded down."""
    is_held = np.zeros(len(classes), bool)
    for _, rows in groups_of(classes) if len(classes) >= FEWEST_LABELS else ():
        is_held[random.permutation(rows)[: int(share * len(rows))]] = True
    return is_held
