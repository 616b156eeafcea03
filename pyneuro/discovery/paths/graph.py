"""The facts to learn from, in numbers. The table `test` is never opened."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pyneuro.arrays import Array, distinct_rows
from pyneuro.data import Data
from pyneuro.data.binding.catalog import Catalog
from pyneuro.errors import DataError
from pyneuro.grounding.path_rules.edges import Edges, in_both_directions
from pyneuro.grounding.path_rules.wording import Wording
from pyneuro.prolog_text import constant
from pyneuro.tables import read

_SPARED, _MOST_SPARED, _FEWEST_TO_SPARE = (
    0.1,
    5000,
    100,
)  # of the training facts, if there are no validation facts
_LEAST_SHARE = 0.05


@dataclass(frozen=True, slots=True, eq=False)
class Graph:
    edges: Edges
    wording: Wording
    training: Array  # [facts, 3] head, relation and tail. They are the edges
    validation: Array

    def lessons(self, random: np.random.Generator) -> Array:
        """[queries, 3] source, step and end, in random order: training facts that are like the missing ones.

        In some graphs no missing link joins two entities that a fact joins already. Rules that rest on such
        a fact would then be right in training, and never afterwards.
        """
        directed, nodes = in_both_directions(self.training), self.edges.nodes
        pairs = sparse.csr_array((np.ones(len(directed)), (directed[:, 0], directed[:, 2])), (nodes, nodes))
        is_joined = pairs[directed[:, 0], directed[:, 2]] > 1
        if len(self.validation):
            missing = pairs[self.validation[:, 0], self.validation[:, 2]] > 0
            if 2 * (missing.sum() + 1) < is_joined.mean() * len(missing):
                share = max(_odds(missing) / _odds(is_joined), _LEAST_SHARE)
                directed = directed[~is_joined | (random.random(len(directed)) < share)]
        return random.permutation(directed)


def _odds(mask: Array) -> float:
    return float((mask.sum() + 1) / ((~mask).sum() + 1))


def read_graph(data: Data, random: np.random.Generator) -> Graph:
    train, valid = _triples(data, "train"), _triples(data, "valid")
    if not train:
        raise DataError(
            "paths needs a folder with train.txt, and perhaps valid.txt, in which each line has a head,"
            " a relation and a tail with tabs between; or tables of those names with such columns"
        )
    relations = {name: k for k, name in enumerate(dict.fromkeys(row[1] for row in train))}
    valid = [row for row in valid if row[1] in relations]
    entities = {
        name: k for k, name in enumerate(dict.fromkeys(name for row in train + valid for name in row[::2]))
    }
    rows = np.array([(entities[head], relations[name], entities[tail]) for head, name, tail in train + valid])
    firsts = random.permutation(distinct_rows(list(rows.T))[0])
    training, validation = rows[firsts[firsts < len(train)]], rows[firsts[firsts >= len(train)]]
    if not len(validation) and len(training) >= _FEWEST_TO_SPARE:
        validation, training = np.split(training, [min(int(_SPARED * len(training)), _MOST_SPARED)])
    edges = Edges(training, len(entities), len(relations))
    return Graph(
        edges,
        Wording(edges, list(map(constant, relations)), list(map(constant, entities))),
        training,
        validation,
    )


def _triples(data: Data, name: str) -> list[tuple[object, ...]]:
    columns = [each.columns for each in data.relations if each.key == f"{name}/3" and each.values is None]
    with Catalog(data.tables) as catalog:
        titles = list(catalog.table(name).declared) if name in catalog.names() else []
    if titles:
        if len(titles) != 3:
            raise DataError(
                f"the table {name} needs a head, a relation and a tail, and has {', '.join(titles)}"
            )
        cells = read(data, name, titles).values()
        is_whole = ~np.any([each.null for each in cells], axis=0)
        columns.append(tuple(each.values[is_whole] for each in cells))
    return [row for own in columns for row in zip(*(column.tolist() for column in own), strict=True)]
