"""What was learnt, applied to any number of examples. One that raises an error is not covered."""

from collections.abc import Sequence

import numpy as np

from pyneuro.arrays import Array
from pyneuro.discovery.clauses.bindings import Bindings
from pyneuro.discovery.clauses.boosting import Weighted
from pyneuro.discovery.clauses.features import Feature
from pyneuro.discovery.clauses.knowledge import Examples, Knowledge
from pyneuro.discovery.clauses.lengths import Program
from pyneuro.discovery.clauses.literals import Body, Clause
from pyneuro.discovery.clauses.predicates import Unusable
from pyneuro.discovery.clauses.proving import Target, facts_of, is_recursive, proved_by

_AT_ONCE = 20_000  # examples


class Applier:
    def __init__(self, knowledge: Knowledge) -> None:
        self.task, self.symbols = knowledge.task, knowledge.symbols
        self.target = Target(knowledge.task.target, in_worlds=knowledge.worlds > 0)

    def values(self, what: Feature | Sequence[Body], examples: Examples) -> Array:
        """[examples] those of a feature, or 1 where a recursive program holds."""
        if len(examples) <= _AT_ONCE:
            try:
                if isinstance(what, Feature):
                    return what.values(Bindings.of(examples, self.symbols).after(what.body), len(examples))
                return proved_by(what, self.target, facts_of(examples))
            except Unusable:
                if len(examples) == 1:
                    return np.zeros(1)
        return np.concatenate(
            [self.values(what, examples.take(half)) for half in np.array_split(range(len(examples)), 2)]
        )

    def proved(self, bodies: Sequence[Body], examples: Examples) -> Array:
        """[examples] a mask."""
        if any(map(is_recursive, bodies)):
            return self.values(bodies, examples) > 0
        each = (self.values(Feature(Clause(body)), examples) for body in bodies)
        return np.asarray(sum(each, np.zeros(len(examples))) > 0)

    def are_right(self, learnt: Program | Weighted, examples: Examples) -> Array:
        if isinstance(learnt, Program):
            return np.asarray(self.proved(learnt.bodies, examples) == examples.labels)
        logits = np.full(len(examples), learnt.weights[0])
        for feature, weight in zip(learnt.features, learnt.weights[1:], strict=True):
            logits += weight * self.values(feature, examples)
        return np.asarray((logits > 0) == examples.labels)
