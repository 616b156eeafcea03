"""Masks as words of 64 bits, in which one operation serves 64 tests."""

from collections.abc import Sequence

import numpy as np

from pyneuro.arrays import Array


def packed(masks: Array) -> Array:
    """[rows, count] booleans as [rows, words]."""
    padded = np.zeros((len(masks), -(-masks.shape[1] // 64) * 64), bool)
    padded[:, : masks.shape[1]] = masks
    return np.packbits(padded, axis=1).view(np.uint64)


def unpacked(words: Array, count: int) -> Array:
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=1, count=count).view(bool)


def words_of(masks: Sequence[Array], rows: int) -> Array:
    """[words, rows] for a mask of the rows from each test. It is `packed`, transposed and faster."""
    octets = np.zeros((-(-len(masks) // 8), rows), np.uint8)
    for k, mask in enumerate(masks):
        octets[k // 8] |= mask.view(np.uint8) * np.uint8(128 >> k % 8)
    words = np.zeros((-(-len(masks) // 64), rows), np.uint64)
    for k, own in enumerate(octets):
        words[k // 8].view(np.uint8)[k % 8 :: 8] = own
    return words
