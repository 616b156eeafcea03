"""Find equal segments and equal rows. A hash finds the candidates, and a comparison decides.

Of the rows [a, b, a, c], the first of each kind are [0, 1, 3], and the kinds are [0, 1, 0, 2].
"""

import numpy as np

from pyneuro.arrays import Array, distinct_rows, mixed, owners_of


def _candidates(hashes: Array) -> Array:
    """For each hash, the first position that has its leading bits."""
    bits = np.uint64(max(len(hashes) - 1, 1).bit_length() + 1)  # leaves room for stable_order to pack
    first, kinds = distinct_rows([(hashes >> bits).astype(np.int64)])
    return first[kinds]


def _kinds(twins: Array) -> tuple[Array, Array]:
    is_first = twins == np.arange(len(twins))
    return is_first.nonzero()[0], (np.cumsum(is_first) - 1)[twins]


def equal_segments(offsets: Array, index: Array, factors: Array | None) -> tuple[Array, Array]:
    """The first segment of each kind, in order, and each segment's kind. Entries are sorted in a segment."""
    count = len(offsets) - 1
    own = np.arange(count)
    if count <= 1:
        return own, own
    items = index.view(np.uint64)
    if factors is not None:
        items = items + mixed(factors.view(np.uint64))
    totals = np.zeros(len(index) + 1, np.uint64)
    np.cumsum(mixed(items), out=totals[1:])
    twins = _candidates(totals[offsets[1:]] - totals[offsets[:-1]])

    lengths = np.diff(offsets)
    twins = np.where(lengths[twins] == lengths, twins, own)
    owners = owners_of(offsets)
    opposite = np.arange(len(index)) + (offsets[twins] - offsets[:-1])[owners]
    differs = index[opposite] != index
    if factors is not None:
        differs |= factors[opposite] != factors
    twins[owners[differs]] = owners[differs]
    return _kinds(twins)


def equal_rows(values: Array) -> tuple[Array, Array]:
    """As `equal_segments`, for the rows of an array of floats, compared bit for bit."""
    own = np.arange(len(values))
    if len(values) <= 1:
        return own, own
    bits = np.ascontiguousarray(values).reshape(len(values), -1).view(f"u{values.itemsize}")
    salt = mixed(np.arange(bits.shape[1], dtype=np.uint64))
    step = max(1, (1 << 20) // bits.shape[1])
    pieces = [slice(start, start + step) for start in range(0, len(bits), step)]
    twins = _candidates(np.concatenate([mixed(bits[piece] + salt).sum(1) for piece in pieces]))
    same = np.concatenate([(bits[twins[piece]] == bits[piece]).all(1) for piece in pieces])
    return _kinds(np.where(same, twins, own))
