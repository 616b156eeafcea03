"""Labelled images, read from gzipped IDX files."""

import gzip
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data import Data


@dataclass(frozen=True, slots=True, eq=False)
class Images:
    x: Array  # [images, 1, height, width] float32, from 0 (background) to 1
    y: Array  # [images] classes, counted from 0

    def facts(self) -> Data:
        rows = np.arange(len(self.y))
        return Data.from_columns("image", rows, values=self.x) + Data.from_columns("y", rows, values=self.y)


def _read_idx(path: Path) -> Array:
    raw = gzip.decompress(path.read_bytes())
    axes = raw[3]
    shape = np.frombuffer(raw, ">u4", count=axes, offset=4)
    return np.frombuffer(raw, np.uint8, offset=4 + 4 * axes).reshape(shape)


def read_images(paths: Sequence[Path]) -> Images:
    """From the files of pixels and of labels."""
    pixels, labels = map(_read_idx, paths)
    return Images(pixels[:, None].astype(np.float32) / 255, labels.astype(np.int64))
