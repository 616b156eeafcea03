"""Relation-prediction sets: CLUTRR and GraphLog. Only the edges, the queried pair and its label are read."""

import ast
import csv
import functools
import io
import json
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pyneuro.data import Data

Edge = tuple[int, int, str]  # from, to, relation
World = tuple[Sequence[Edge], Edge]  # the edges, and the queried pair with its label


@dataclass(frozen=True, slots=True, eq=False)
class RelationTask:
    """Worlds of `edge/3`, each with one label on `relation/2`."""

    train: Data
    valid: Data | None
    tests: Mapping[int | str, Data]  # by the length of the story, or else one named "all"
    rules: tuple[tuple[str, str, str], ...] = ()  # the true (first, second, head), to score a learner by


def as_facts(worlds: Sequence[World]) -> Data:
    edges = [(*edge, k) for k, (own, _) in enumerate(worlds, 1) for edge in own]
    *columns, examples = zip(*edges, strict=True)
    sources, targets, labels = zip(*(query for _, query in worlds), strict=True)
    numbers = range(1, len(worlds) + 1)
    labelled = Data.from_columns("relation", sources, targets, values=labels, examples=numbers)
    return Data.from_columns("edge", *columns, examples=examples) + labelled


def read_clutrr(paths: Sequence[Path]) -> RelationTask:
    parts = {}
    with zipfile.ZipFile(paths[0]) as archive:
        for name in archive.namelist():
            if found := re.fullmatch(r".*_train\.csv|1\.(\d+)_test\.csv", name):
                with io.TextIOWrapper(archive.open(name), encoding="utf-8", newline="") as file:
                    parts[int(found[1] or 0)] = as_facts(_clutrr_worlds(csv.DictReader(file)))
    train = parts.pop(0)
    return RelationTask(train, None, {length: parts[length] for length in sorted(parts)})


def _clutrr_worlds(rows: Iterable[Mapping[str, str]]) -> list[World]:
    literal = functools.cache(ast.literal_eval)  # few cells are distinct
    worlds: list[World] = []
    for row in rows:
        pairs = zip(literal(row["story_edges"]), literal(row["edge_types"]), strict=True)
        source, target = literal(row["query_edge"])
        worlds.append(([(a, b, name) for (a, b), name in pairs], (source, target, row["target"])))
    return worlds


def read_graphlog(paths: Sequence[Path]) -> RelationTask:
    texts = {path.stem: path.read_text(encoding="utf-8") for path in paths}

    def part(name: str) -> Data:
        graphs = map(json.loads, texts[name].splitlines())
        return as_facts([(graph["edges"], graph["query"]) for graph in graphs])

    listed = json.loads(texts["config"])["rules"]
    rules = [(*rule["body"], rule["head"]) for rule in listed if isinstance(rule["body"], list)]
    return RelationTask(part("train"), part("valid"), {"all": part("test")}, tuple(rules))
