"""Link prediction: binary facts as numbers, sampled negatives, and the usual measures."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Self

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data import Data
from pyneuro.data.names import hint
from pyneuro.data.relation import COMMON
from pyneuro.errors import DataError
from pyneuro.ir.program import Cell
from pyneuro.model.model import Model
from pyneuro.prolog_text import atom, constant
from pyneuro.tables import read, schema
from pyneuro.training.formulas import average_precision

# From [goals, 3] of relation, subject and object to [goals] scores.
Scorer = Callable[[Array], Array]

_DRAWS = 10  # tries at a corruption that is not itself a fact


@dataclass(frozen=True, slots=True, eq=False)
class Links:
    relations: Sequence[str]
    constants: Sequence[str]  # as Prolog text
    facts: Array  # [facts, 3] relation, subject and object; distinct and sorted

    @classmethod
    def of(cls, data: Data) -> Self:
        """The facts with two arguments and no value, and the tables with two columns."""
        triples = {(name, _text(a), _text(b)) for name, a, b in _binary_facts(data)}
        if not triples:
            found = ", ".join(data.counts()) or "none"
            raise DataError(
                "link prediction needs facts with two arguments and no value, such as parent(ann, bob), "
                f"or tables with two columns. The data's predicates: {found}"
            )
        relations = {name: k for k, name in enumerate(sorted({triple[0] for triple in triples}))}
        constants = {text: k for k, text in enumerate(sorted({c for _, *pair in triples for c in pair}))}
        rows = sorted((relations[name], constants[a], constants[b]) for name, a, b in triples)
        return cls(list(relations), list(constants), np.array(rows))

    def numbered(self, triples: Iterable[tuple[str, Cell, Cell]]) -> Array:
        """Held-out facts, each as a relation's name and two constants, in the numbers of these."""
        relations = {name: k for k, name in enumerate(self.relations)}
        constants = {text: k for k, text in enumerate(self.constants)}
        rows = [
            (_number(relations, name), _number(constants, _text(a)), _number(constants, _text(b)))
            for name, a, b in triples
        ]
        return np.array(rows, np.int64).reshape(-1, 3)

    def keys(self, goals: Array) -> Array:
        """One number for each goal, in the goals' own order of relation, subject and object."""
        size = len(self.constants)
        return (goals[..., 0] * size + goals[..., 1]) * size + goals[..., 2]

    def holds(self, goals: Array) -> Array:
        return np.isin(self.keys(goals), self.keys(self.facts))

    def negatives(self, count: int, random: np.random.Generator) -> Array:
        """Up to `count` for each fact, with its subject or object replaced. None is a fact."""
        source = np.repeat(self.facts, count, axis=0)
        goals, wrong = source.copy(), np.arange(len(source))
        for _ in range(_DRAWS):
            goals[wrong] = source[wrong]
            sides = random.integers(1, 3, len(wrong))
            goals[wrong, sides] = random.integers(len(self.constants), size=len(wrong))
            wrong = wrong[self.holds(goals[wrong])]
        return np.delete(goals, wrong, axis=0)


def _text(cell: Cell) -> str:
    return f"({cell[0]})" if isinstance(cell, tuple) else constant(cell)


def _number(numbers: dict[str, int], name: str) -> int:
    if name not in numbers:
        raise DataError(f"{name} is in no training fact{hint(name, numbers)}")
    return numbers[name]


def _binary_facts(data: Data) -> Iterator[tuple[str, Cell, Cell]]:
    for relation in data.relations:
        if len(relation.columns) == 2 and relation.values is None:
            if len(inside := (relation.worlds != COMMON).nonzero()[0]):
                raise DataError(
                    f"{relation.where(int(inside[0]))}: link prediction takes one world of facts, "
                    "and this one is inside an example"
                )
            yield from zip(repeat(relation.name), *(column.tolist() for column in relation.columns))
    for name, table in schema(data).items():
        if len(table.columns) == 2:
            first, second = read(data, name, [column.name for column in table.columns]).values()
            whole = ~(first.null | second.null)
            yield from zip(repeat(name), first.values[whole].tolist(), second.values[whole].tolist())


def model_scorer(model: Model, data: Data, links: Links) -> Scorer:
    """Scores from a model's `link(Relation, Subject, Object)`, with 0 for a goal without a proof."""

    def score(goals: Array) -> Array:
        names, constants = [atom(name) for name in links.relations], links.constants
        queries = [f"link({names[r]}, {constants[a]}, {constants[b]})" for r, a, b in goals.tolist()]
        answers = model.predict(model.ground(data, queries))
        return np.array([answer.value or 0.0 for answer in answers])

    return score


def _scores(score: Scorer, links: Links, goals: Array) -> Array:
    """As `score`, for goals of any shape, each asked once."""
    flat = goals.reshape(-1, 3)
    _, first, kinds = np.unique(links.keys(flat), return_index=True, return_inverse=True)
    scores = score(flat[first])
    if np.isnan(scores).any():
        raise DataError("a score is NaN, and cannot be ranked")
    return scores[kinds].reshape(goals.shape[:-1])


def ranks(score: Scorer, links: Links, held_out: Array, also_true: Array | None = None) -> Array:
    """[2, held-out facts] each one's rank among the replacements of its subject, and of its object.

    Replacements that are training facts, held out or `also_true` are left out. Ties share their mean rank.
    """
    true = np.concatenate([links.facts, held_out, *([] if also_true is None else [also_true])])
    everyone = np.arange(len(links.constants))
    goals = np.tile(held_out[None, :, None], (2, 1, len(everyone), 1))
    goals[0, :, :, 1] = goals[1, :, :, 2] = everyone
    scores = _scores(score, links, goals)
    own = np.take_along_axis(scores, held_out.T[1:, :, None], axis=2)
    rivals = ~np.isin(links.keys(goals), links.keys(true))
    return 1 + (rivals & (scores > own)).sum(2) + (rivals & (scores == own)).sum(2) / 2


def rank_metrics(found: Array, cuts: Sequence[int] = (1, 3, 10)) -> dict[str, float]:
    return {"mrr": float((1 / found).mean())} | {f"hits@{k}": float((found <= k).mean()) for k in cuts}


def auc_pr(score: Scorer, links: Links, held_out: Array, candidates: Sequence[Cell]) -> float:
    """Average precision over each held-out relation and subject, paired with each candidate object.

    Equal scores pass the threshold together, so their order gains nothing.
    """
    objects = links.numbered((links.relations[0], each, each) for each in candidates)[:, 2]
    goals = np.array([(r, a, b) for r, a in np.unique(held_out[:, :2], axis=0) for b in objects])
    truth = np.isin(links.keys(goals), links.keys(held_out))
    return 1.0 if truth.all() else average_precision(truth, _scores(score, links, goals))
