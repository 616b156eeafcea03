"""Types for the columns that no bias describes. Columns that share their values are of one type."""

from collections.abc import Hashable, Mapping
from typing import TypeVar

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pyneuro.arrays import Array
from pyneuro.discovery.clauses.symbols import Symbols

Slot = TypeVar("Slot", bound=Hashable)

_SHARED = 0.5  # of the smaller column's values


def inferred_types(
    columns: Mapping[Slot, Array], stated: Mapping[Slot, str], symbols: Symbols
) -> dict[Slot, str]:
    """A column gets the `stated` type of any that it is joined with."""
    slots = list(columns)
    if all(slot in stated for slot in slots):
        return {}
    values = [np.unique(columns[slot]) for slot in slots]
    sizes = np.array([len(each) for each in values])
    owners = np.arange(len(slots)).repeat(sizes)
    has = sparse.csr_array(
        (np.ones(len(owners)), (owners, np.concatenate(values))), (len(slots), len(symbols))
    )
    shared = (has @ has.T).toarray()
    np.fill_diagonal(shared, 0)
    is_joined = shared >= np.maximum(_SHARED * np.minimum.outer(sizes, sizes), 1)
    for k, own in enumerate(values):
        if len(own) and not np.isnan(symbols.numbers[own]).any():
            is_joined[k] = is_joined[:, k] = False
    for k, own in enumerate(values):
        if len(own) and all(type(symbols.cells[each]) is int for each in own[:100].tolist()):
            is_joined[k] |= _nearest(k, shared[k], sizes, len(columns[slots[k]]))
    lists = [k for k, own in enumerate(values) if len(own) and str(symbols.cells[own[0]]).startswith("('[")]
    is_joined[np.ix_(lists, lists)] = True
    groups = connected_components(is_joined, directed=False)[1].tolist()
    names = {group: stated[slot] for slot, group in zip(slots, groups, strict=True) if slot in stated}
    return {slot: names.get(group, f"type {group}") for slot, group in zip(slots, groups, strict=True)}


def _nearest(column: int, shared: Array, sizes: Array, rows: int) -> Array:
    """A mask of the integer columns that this one goes with.

    Overlap is not enough, since small counts lie among any ids.
    """
    size = sizes[column]
    likeness = shared / (sizes + size - shared) * (shared >= _SHARED * size) * (sizes >= size)
    is_measure = rows >= 3 * size
    likeness[is_measure & (sizes > 4 * size)] = 0
    return np.asarray((likeness > 0) & (likeness >= 0.9 * likeness.max()))
