"""Types for the columns that no bias describes. Columns that share their values are of one type."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pyneuro.arrays import Array
from pyneuro.discovery.clauses.symbols import Symbols

Slot = TypeVar("Slot", bound=Hashable)

_SHARED = 0.5  # of the smaller column's values
_ENOUGH, _FEW_SYMBOLS = 5, 100  # shared names that are no accident; among so few, one is enough
_ALIKE = 0.9  # of the values of either


def inferred_types(
    columns: Mapping[Slot, Array], stated: Mapping[Slot, str], symbols: Symbols
) -> tuple[dict[Slot, str], set[Slot]]:
    """A column gets the `stated` type of any that it is joined with.

    Also the columns of integers that may be amounts which only happen to lie among others.
    """
    slots = list(columns)
    if all(slot in stated for slot in slots):
        return {}, set()
    values = [np.unique(columns[slot]) for slot in slots]
    sizes, shared = _overlaps(values, len(symbols))
    is_number = np.array([len(own) and not np.isnan(symbols.numbers[own]).any() for own in values], bool)
    is_integer = is_number & [
        all(type(symbols.cells[k]) is int for k in own[:100].tolist()) for own in values
    ]
    is_list = np.array([len(own) and str(symbols.cells[own[0]]).startswith("('[") for own in values], bool)
    needed = (_SHARED * np.minimum.outer(sizes, sizes)).clip(1, _ENOUGH if len(symbols) > _FEW_SYMBOLS else 1)
    is_joined = (shared >= needed) & np.outer(~is_number, ~is_number)
    is_joined |= (shared >= _ALIKE * np.maximum.outer(sizes, sizes)) & np.outer(is_integer, is_integer)
    count, sure = connected_components(is_joined | np.outer(is_list, is_list), directed=False)

    members = [(sure == group).nonzero()[0] for group in range(count)]
    rows = np.array([len(columns[slot]) for slot in slots])
    is_repeating = rows >= 1.2 * sizes
    sizes, shared = _overlaps(
        [np.unique(np.concatenate([values[k] for k in own])) for own in members], len(symbols)
    )
    is_near = np.zeros((count, count), bool)
    for group, own in enumerate(members):
        if is_integer[own[0]]:
            is_near[group] = _nearest(group, shared[group], sizes, rows[own].max())
    groups = connected_components(is_near, directed=False)[1][sure].tolist()
    names = {group: stated[slot] for slot, group in zip(slots, groups, strict=True) if slot in stated}
    types = {slot: names.get(group, f"type {group}") for slot, group in zip(slots, groups, strict=True)}
    is_lone = np.bincount(sure)[sure] == 1
    return types, {slots[k] for k in (is_integer & is_lone & is_repeating).nonzero()[0]} - stated.keys()


def _overlaps(values: Sequence[Array], symbols: int) -> tuple[Array, Array]:
    """The size of each set of values, and what it shares with each other one."""
    sizes = np.array([len(each) for each in values])
    owners = np.arange(len(values)).repeat(sizes)
    has = sparse.csr_array((np.ones(len(owners)), (owners, np.concatenate(values))), (len(values), symbols))
    shared = (has @ has.T).toarray()
    np.fill_diagonal(shared, 0)
    return sizes, shared


def _nearest(column: int, shared: Array, sizes: Array, rows: int) -> Array:
    """A mask of the integer columns that this one goes with.

    Overlap is not enough, since small counts lie among any ids.
    """
    size = sizes[column]
    likeness = shared / (sizes + size - shared) * (shared >= _SHARED * size) * (sizes >= size)
    is_measure = rows >= 3 * size
    likeness[is_measure & (sizes > 4 * size)] = 0
    return np.asarray((likeness > 0) & (likeness >= 0.9 * likeness.max()))
