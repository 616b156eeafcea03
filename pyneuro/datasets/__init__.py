"""Public data sets by name, read from the folder in PYNEURO_DATA or else downloaded once and cached."""

from pathlib import Path

from pyneuro.data import Data
from pyneuro.datasets import generated
from pyneuro.datasets.catalogue import CATALOGUE, Dataset
from pyneuro.datasets.fetch import fetch
from pyneuro.datasets.generated_relations import generated_world
from pyneuro.datasets.graphs import Fold, Graphs
from pyneuro.datasets.idx import Images, read_images
from pyneuro.datasets.planetoid import read_planetoid
from pyneuro.datasets.relations import RelationTask, read_clutrr, read_graphlog
from pyneuro.datasets.triples import Triples, read_countries, read_triples
from pyneuro.datasets.tu import read_folds, read_tu
from pyneuro.errors import DataError

__all__ = [
    "Dataset",
    "Fold",
    "Graphs",
    "Images",
    "RelationTask",
    "Triples",
    "arrays",
    "files",
    "folds",
    "generated",
    "generated_world",
    "images",
    "info",
    "load",
    "names",
    "relation_task",
    "triples",
]

_GRAPH_READERS = {"tu": read_tu, "planetoid": read_planetoid}
_TRIPLE_READERS = {"triples": read_triples, "countries": read_countries}
_RELATION_READERS = {"clutrr": read_clutrr, "graphlog": read_graphlog}


def names() -> list[str]:
    """The names of the data sets. Any letter case will do."""
    return sorted(CATALOGUE, key=str.casefold)


def info(name: str) -> Dataset:
    """A set's origin, checksums, credit and licence."""
    for known, dataset in CATALOGUE.items():
        if known.casefold() == name.casefold():
            return dataset
    raise DataError(f"there is no data set {name!r}; there are: {', '.join(names())}")


def files(name: str) -> list[Path]:
    """The paths of a set's files, downloaded if need be."""
    return fetch(info(name))


def load(name: str) -> Data:
    """A set's facts, ready for `Model.ground`."""
    if info(name).format in _RELATION_READERS:
        return relation_task(name).train
    if info(name).format == "idx":
        return images(name).facts()
    if info(name).format in _TRIPLE_READERS:
        return triples(name).facts()
    return arrays(name).facts() if info(name).format in _GRAPH_READERS else Data.load(*files(name))


def arrays(name: str) -> Graphs:
    """A set of graphs as numpy arrays, for other libraries."""
    if info(name).format == "idx":
        raise DataError(f"{name} is made of images, not of graphs: use images({name!r})")
    read = _GRAPH_READERS.get(info(name).format)
    if read is None:
        parts = "tables" if info(name).format == "tables" else "Prolog facts"
        raise DataError(f"{name} is made of {parts}, not of arrays: use load({name!r})")
    return read(files(name))


def images(name: str) -> Images:
    """A set of images as numpy arrays."""
    if info(name).format != "idx":
        raise DataError(f"{name} is not made of images: use load({name!r})")
    return read_images(files(name))


def triples(name: str) -> Triples:
    """A link-prediction set's training, validation and test facts."""
    read = _TRIPLE_READERS.get(info(name).format)
    if read is None:
        raise DataError(f"{name} is not a link-prediction set: use load({name!r})")
    return read(files(name))


def folds(name: str) -> list[Fold]:
    """The published cross-validation folds of a set of graphs."""
    published = info(name).folds
    if published is None:
        having = ", ".join(known for known in names() if CATALOGUE[known].folds)
        raise DataError(f"{name} has no separate list of folds; these sets have one: {having}")
    return read_folds(*fetch(published))


def relation_task(name: str) -> RelationTask:
    """The training, validation and test worlds of CLUTRR or GraphLog."""
    read = _RELATION_READERS.get(info(name).format)
    if read is None:
        having = ", ".join(known for known in names() if CATALOGUE[known].format in _RELATION_READERS)
        raise DataError(f"{name} is not a relation-prediction task; these sets are: {having}")
    return read(files(name))
