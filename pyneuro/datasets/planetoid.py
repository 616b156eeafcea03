"""Read the Planetoid files, which are Python 2 pickles, without letting them name any code."""

import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pyneuro.arrays import Array
from pyneuro.datasets.graphs import Graphs, distinct_edges
from pyneuro.errors import DataError

VALIDATION_NODES = 500


class _Inert:
    """Stands in for a pickled class, and only keeps what it is given."""

    def __init__(self, *arguments: object) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


_STAND_INS = {
    ("scipy.sparse.csr", "csr_matrix"): _Inert,
    ("numpy.core.multiarray", "_reconstruct"): _Inert,
    ("numpy", "ndarray"): _Inert,
    ("numpy", "dtype"): _Inert,
    ("__builtin__", "list"): _Inert,
    ("collections", "defaultdict"): lambda _: {},
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _STAND_INS:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is not data")
        return _STAND_INS[module, name]


def unpickle(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            return _Unpickler(file, encoding="latin1").load()
    except (pickle.UnpicklingError, EOFError) as error:
        raise DataError(f"{path}: {error}") from None


def _array(pickled: _Inert) -> Array:
    _, shape, dtype, fortran, raw = pickled.state
    flat = np.frombuffer(raw.encode("latin1"), dtype.state[1] + dtype.arguments[0])
    return flat.reshape(shape, order="F" if fortran else "C")


def _dense(pickled: _Inert) -> Array:
    offsets, columns, values = (_array(pickled.state[part]) for part in ("indptr", "indices", "data"))
    dense = np.zeros(pickled.state["_shape"], np.float32)
    dense[np.repeat(np.arange(len(dense)), np.diff(offsets)), columns] = values
    return dense


def read_planetoid(paths: Sequence[Path]) -> Graphs:
    """From the files allx, ally, tx, ty, y, graph and test.index."""
    allx, ally, tx, ty, train_y, neighbours = map(unpickle, paths[:-1])
    test = np.loadtxt(paths[-1], np.int64)
    order = test.argsort()  # the test nodes come last, but are stored shuffled
    x = np.concatenate([_dense(allx), _dense(tx)[order]])
    y = np.concatenate([_array(ally), _array(ty)[order]]).argmax(1)
    pairs = np.array([(node, other) for node, others in neighbours.items() for other in others], np.int64)
    train = len(_array(train_y))
    split = {"train": np.arange(train), "valid": train + np.arange(VALIDATION_NODES), "test": test[order]}
    return Graphs(x, distinct_edges(pairs[:, 0], pairs[:, 1], len(x)), y, split=split)
