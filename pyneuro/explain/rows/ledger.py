"""Shares, booked to rows in bulk. Only the largest are put into words."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

import numpy as np

from pyneuro.arrays import Array
from pyneuro.explain.results import Part, Rows
from pyneuro.ties import ranked

Group = tuple[Hashable, int]  # a family, and an id in it


@dataclass(frozen=True, slots=True, eq=False)
class Entries:
    """Shares that are of one kind, such as those of one column. Both functions take a position among them."""

    table: str
    family: Hashable  # entries with the same family and id are of the same rows
    ids: Array
    shares: Array
    rows: Callable[[int], Rows]
    part: Callable[[int], Part]
    is_one_part: bool = False  # whether the entries of one id all have the same


def largest(book: list[Entries], steps: int) -> tuple[tuple[Rows, ...], dict[str, float]]:
    """The rows with the largest shares, with about `steps` parts in all; and each table's other shares."""
    chosen = _chosen(book, -(-steps // 2))
    found: dict[Group, Rows] = {}
    parts: dict[Group, dict[Part, float]] = defaultdict(lambda: defaultdict(float))
    others: dict[str, float] = defaultdict(float)
    for entries in book:
        is_chosen = np.isin(entries.ids, np.array(chosen[entries.family], np.int64))
        if entries.shares[~is_chosen].any():
            others[entries.table] += float(entries.shares[~is_chosen].sum())
        for number in np.unique(entries.ids[is_chosen]).tolist():
            group, own = (entries.family, number), (entries.ids == number).nonzero()[0]
            if group not in found:
                found[group] = entries.rows(int(own[0]))
            for same in [own] if entries.is_one_part else own[:, None]:
                parts[group][entries.part(int(same[0]))] += float(entries.shares[same].sum())
    sizes = sorted((abs(share) for own in parts.values() for share in own.values()), reverse=True)
    least = sizes[steps - 1] if len(sizes) > steps else 0.0
    rows = [_with_parts(own, parts[group], least) for group, own in found.items()]
    rows = ranked(rows, lambda each: abs(each.share), lambda each: each.text, max(sizes, default=0.0))
    return tuple(rows), dict(others)


def _chosen(book: list[Entries], count: int) -> dict[Hashable, list[int]]:
    """By the sizes of their parts, so that two large ones which cancel are not lost."""
    by_family: dict[Hashable, list[tuple[Array, Array]]] = defaultdict(list)
    for entries in book:
        ids, places = np.unique(entries.ids, return_inverse=True)
        by_family[entries.family].append((ids, np.abs(np.bincount(places, entries.shares))))
    candidates = []
    for family, pieces in by_family.items():
        ids, places = np.unique(np.concatenate([own for own, _ in pieces]), return_inverse=True)
        sizes = np.bincount(places, np.concatenate([own for _, own in pieces]))
        best = np.argsort(-sizes, kind="stable")[:count]
        candidates += [(size, family, number) for size, number in zip(sizes[best], ids[best], strict=True)]
    chosen: dict[Hashable, list[int]] = defaultdict(list)
    for size, family, number in sorted(candidates, key=lambda each: -each[0])[:count]:
        if size:
            chosen[family].append(number)
    return chosen


def _with_parts(rows: Rows, shares: dict[Part, float], least: float) -> Rows:
    """Parts that are smaller than `least` are joined, but for the first."""
    every = [replace(part, share=share) for part, share in shares.items()]
    every = ranked(
        every, lambda each: abs(each.share), lambda each: each.text, max(map(abs, shares.values()))
    )
    count = max(sum(abs(each.share) >= least for each in every), 1)
    if len(cut := every[count:]) > 1:
        every[count:] = [Part(f"{len(cut):,} more", share=sum(each.share for each in cut))]
    return replace(rows, share=sum(shares.values()), parts=tuple(every))
