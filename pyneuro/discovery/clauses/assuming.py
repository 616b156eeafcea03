"""Negative examples for a problem with next to none, whose best rule would otherwise be "everything"."""

import math

import numpy as np

from pyneuro.arrays import distinct_rows
from pyneuro.discovery.clauses.knowledge import Examples
from pyneuro.discovery.clauses.language import Language

_FEW_NEGATIVES = 2
_DRAWS_AN_EXAMPLE, _DRAWS = 3, (1000, 6000)


def with_assumed_negatives(examples: Examples, language: Language, random: np.random.Generator) -> Examples:
    """Random atoms of the head's types follow the examples. Most such atoms are false for most relations."""
    negatives, arity = int((~examples.labels).sum()), len(examples.columns)
    if not arity or negatives > (min(_FEW_NEGATIVES, len(examples) // 4) if arity > 1 else 0):
        return examples
    count = int(np.clip(_DRAWS_AN_EXAMPLE * len(examples), *_DRAWS))
    values = [np.unique(np.concatenate(language.columns[type_])) for type_ in language.head]
    count = min(count, 10 * math.prod(map(len, values)))
    columns = [
        np.append(own, random.choice(each, count)) for own, each in zip(examples.columns, values, strict=True)
    ]
    worlds = (
        None if examples.worlds is None else np.append(examples.worlds, random.choice(examples.worlds, count))
    )
    firsts = np.sort(distinct_rows(columns if worlds is None else [worlds, *columns])[0])
    return Examples(columns, worlds, np.pad(examples.labels, (0, count))).take(firsts)
