"""Find equal segments and equal rows. A hash finds the candidates, and a comparison decides.

Of the rows [a, b, a, c], the first of each kind are [0, 1, 3], and the kinds are [0, 1, 0, 2].
"""

import numpy as np

from pyneuro.arrays import Array, mixed, ranges

_LONG = 6  # entries of an average segment, from which a look at the ends may save hashing them all
_CHUNK = 1 << 16  # numbers compared at a time, which stay in the processor's cache


def _candidates(hashes: Array) -> Array:
    """For each hash, the first position that has it."""
    count = len(hashes)
    bits = count.bit_length() + 1
    twins, waiting = np.empty(count, np.int64), np.arange(count)
    keys = own = hashes
    # A hash table: the first to claim a slot settles all its equals, and the others try new slots.
    while len(waiting):
        keys = (keys + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        slots = (keys >> np.uint64(64 - bits)).view(np.int64)
        table = np.full(1 << bits, count)
        np.minimum.at(table, slots, waiting)
        twins[waiting] = first = table[slots]
        rest = (hashes[first] != own).nonzero()[0]
        waiting, keys, own, bits = waiting[rest], keys[rest], own[rest], len(rest).bit_length() + 1
    return twins


def _kinds(twins: Array) -> tuple[Array, Array]:
    first = (twins == np.arange(len(twins))).nonzero()[0]
    numbers = np.empty(len(twins), np.int64)
    numbers[first] = np.arange(len(first))
    return first, numbers[twins]


def _outlines(offsets: Array, index: Array) -> int:
    """How many segments differ in their length or their ends. There are at least that many kinds."""
    lengths = np.diff(offsets)
    hashes = lengths.view(np.uint64)
    for ends in (offsets[:-1], offsets[1:] - 1):
        hashes = mixed(hashes) + (index.take(ends, mode="clip") * (lengths > 0)).view(np.uint64)
    return int(np.count_nonzero(_candidates(hashes) == np.arange(len(hashes))))


def equal_segments(
    offsets: Array, index: Array, factors: Array | None, size: int, most_kinds: float
) -> tuple[Array, Array] | None:
    """The first segment of each kind, in order, and each segment's kind. None if there are too many kinds.

    Entries are sorted in a segment, and below `size`.
    """
    count = len(offsets) - 1
    if count <= 1 or (len(index) > _LONG * count and _outlines(offsets, index) > most_kinds):
        return None
    items = (
        mixed(np.arange(size, dtype=np.uint64))[index] if size < len(index) else mixed(index.view(np.uint64))
    )
    if factors is not None:
        bits = factors.view(np.uint64)
        items *= bits ^ (bits >> np.uint64(32))  # a round number's low bits are all zero
    totals = np.zeros(len(index) + 1, np.uint64)
    items.cumsum(out=totals[1:])
    twins = _candidates(np.diff(totals[offsets]))
    del items, totals

    lengths, own = np.diff(offsets), np.arange(count)
    twins = np.where(lengths[twins] == lengths, twins, own)
    copies = (twins != own).nonzero()[0]
    if count - len(copies) > most_kinds:
        return None
    opposite = ranges(offsets[twins], lengths)[0]
    differs = index[opposite] != index
    if factors is not None:
        differs |= factors[opposite] != factors
    unequal = offsets.searchsorted(differs.nonzero()[0], "right") - 1
    twins[unequal] = unequal
    return _kinds(twins)


def equal_rows(values: Array) -> tuple[Array, Array]:
    """The first row of each kind, and each row's kind, for an array of floats, compared bit for bit."""
    own = np.arange(len(values))
    if len(values) <= 1:
        return own, own
    # Words of 32 bits, since a product would push most of a wider one's out.
    words = np.ascontiguousarray(values).reshape(len(values), -1).view(f"u{min(values.itemsize, 4)}")
    salt = mixed(np.arange(words.shape[1], dtype=np.uint64))
    twins = _candidates(np.einsum("ij,j->i", words, salt))
    copies = (twins != own).nonzero()[0]
    step = max(1, _CHUNK // words.shape[1])
    for start in range(0, len(copies), step):
        rows = copies[start : start + step]
        if (differs := words.take(twins[rows], 0) != words.take(rows, 0)).any():
            unequal = rows[differs.any(1)]
            twins[unequal] = unequal
    return _kinds(twins)
