"""Seeded random probabilistic programs, and their probabilities by visiting every world."""

import random
from dataclasses import dataclass
from itertools import product

import torch

DOMAIN = (0, 1)
# By stratum. A clause may use its own stratum, and negate a lower one.
PREDICATES = [[("a", 1), ("e", 2), ("f", 0)], [("p", 1), ("q", 2), ("g", 0)], [("r", 1), ("h", 0)]]
MOST_WORLDS = 1500


@dataclass(frozen=True)
class Clause:
    heads: tuple  # atoms: a name and its arguments
    chances: tuple  # empty, or for each head a number or the position of a weight
    positive: tuple
    negative: tuple

    @property
    def variables(self):
        atoms = (*self.heads, *self.positive, *self.negative)
        return sorted({each for _, *arguments in atoms for each in arguments if isinstance(each, str)})

    def instances(self):
        for cells in product(DOMAIN, repeat=len(self.variables)):
            given = dict(zip(self.variables, cells, strict=True))

            def ground(atoms, given=given):
                return tuple((name, *(given.get(each, each) for each in rest)) for name, *rest in atoms)

            yield Clause(ground(self.heads), self.chances, ground(self.positive), ground(self.negative))

    def __str__(self):
        written = [f"w({each}) :: " if isinstance(each, int) else f"{each} :: " for each in self.chances] or [
            ""
        ]
        head = " ; ".join(chance + atom_text(atom) for chance, atom in zip(written, self.heads, strict=True))
        body = [*map(atom_text, self.positive), *(f"member({each}, [0, 1])" for each in self.variables)]
        body += [f"not({atom_text(each)})" for each in self.negative]
        return f"{head} :- {', '.join(body) or 'true'}."


def atom_text(atom):
    name, *arguments = atom
    return f"{name}({','.join(map(str, arguments))})" if arguments else name


class Program:
    def __init__(self, seed):
        draw, self.weights, self.strata, worlds = random.Random(seed), [], [], 1
        for level, own in enumerate(PREDICATES):
            lower = [each for stratum in PREDICATES[:level] for each in stratum]

            def atom(choices):
                name, arity = draw.choice(choices)
                return (name, *draw.choices(["X", "Y", *DOMAIN], k=arity))

            self.strata.append([])
            for head in own + draw.choices(own, k=3):
                heads = (atom([head]), *(atom(own) for _ in range(draw.choice([0, 0, 0, 1, 2]))))
                positive = tuple(
                    atom(own + lower * 2) for _ in range(draw.randint(bool(level), 2 * bool(level)))
                )
                negative = tuple(atom(lower) for _ in range(bool(lower) and draw.random() < 0.4))
                clause = Clause(heads, (), positive, negative)
                more = (len(heads) + 1) ** 2 ** len(clause.variables)
                if worlds * more <= MOST_WORLDS ** ((level + 4) / 6) and draw.random() < 0.9 - 0.4 * bool(
                    level
                ):
                    chances = tuple(self._chance(draw, len(heads)) for _ in heads)
                    clause, worlds = Clause(heads, chances, positive, negative), worlds * more
                elif not level and self.strata[0]:
                    clause = Clause(heads[:1], (), self.strata[0][0].heads[:1], ())
                else:
                    clause = Clause(heads[:1], (), positive, negative)
                self.strata[-1].append(clause)
        self.atoms = [
            (name, *cells)
            for own in PREDICATES
            for name, arity in own
            for cells in product(DOMAIN, repeat=arity)
        ]

    def _chance(self, draw, heads):
        value = round(draw.uniform(0.1, 0.95) / heads, 3)
        if draw.random() < 0.4:
            return value
        self.weights.append(value)
        return len(self.weights) - 1

    def text(self):
        lines = [f":- weight(w({k}), [], [init({value})])." for k, value in enumerate(self.weights)]
        return "\n".join(
            [*lines, *(str(clause) for stratum in self.strata for clause in stratum), "0.5 :: unused.\n"]
        )

    def worlds(self, weights):
        """Each one's probability, and its true atoms."""
        strata = [[each for clause in stratum for each in clause.instances()] for stratum in self.strata]
        choices = [each for stratum in strata for each in stratum if each.chances]
        tables = []
        for clause in choices:
            own = [
                weights[each] if isinstance(each, int) else weights.new_tensor(each)
                for each in clause.chances
            ]
            tables.append(torch.stack([*own, 1 - sum(own)]))
        chances = weights.new_ones(1)
        for table in tables:
            chances = (chances[:, None] * table).flatten()
        picks = product(*(range(len(table)) for table in tables))
        return chances, [
            _true_atoms(strata, dict(zip(map(id, choices), each, strict=True))) for each in picks
        ]


def _true_atoms(strata, picked):
    true = set()
    for stratum in strata:
        size = -1
        while size < len(true):
            size = len(true)
            for clause in stratum:
                if true.issuperset(clause.positive) and true.isdisjoint(clause.negative):
                    position = picked.get(id(clause), 0)
                    true.update(clause.heads[position : position + 1])
    return true
