"""The labels that a model's weights were trained on, and how they are recognised in other data.

One label proves little: another file may reuse its name, or hold an equal example by chance. So each test
asks whether a whole set of pairs agrees better than chance. docs/held-out.md says this for users.
"""

import math
from collections.abc import Iterator

import numpy as np

from pyneuro.arrays import Array, groups_of, mixed, ranges, starts_of_runs
from pyneuro.model.marks import NO_WITNESS

UNSEEN, VALIDATED, FITTED = 0, 1, 2  # what training did with a label

# A label is kept only mixed with what its proof reads, so a weight file does not tell it to whoever knows
# the atom's name.
RECORD = np.dtype(
    [
        ("name", "<u8"),
        ("proof", "<u8"),
        ("source", "<u4"),
        ("rules", "<u2"),
        ("proof_and_label", "u1"),
        ("witness_and_label", "u1"),
        ("role", "u1"),
    ]
)
_MOST_WAITING = 1 << 16  # labels that are added before the repeats among them are dropped


class TrainedLabels:
    def __init__(self, records: Array | None = None) -> None:
        self._records = np.zeros(0, RECORD) if records is None else records
        self._waiting: list[Array] = []
        self._waiting_count = 0

    def __bool__(self) -> bool:
        return bool(len(self._records) or self._waiting_count)

    def add(self, marks: Array, role: int) -> None:
        records = np.zeros(len(marks), RECORD)
        for field in ("name", "proof", "source", "rules"):
            records[field] = marks[field]
        records["proof_and_label"] = _blend(marks["proof"], marks["label"])
        records["witness_and_label"] = _blend(marks["witness"], marks["label"])
        records["witness_and_label"][marks["witness"] == NO_WITNESS] = 0
        records["role"] = role
        self._waiting.append(records)
        self._waiting_count += len(records)
        if self._waiting_count > max(len(self._records), _MOST_WAITING):
            self.records()

    def records(self) -> Array:
        """A RECORD for each label, sorted by name."""
        if self._waiting:
            every = np.concatenate([self._records, *self._waiting])
            rest = mixed(every["proof"]) + every["source"]
            order = np.lexsort((FITTED - every["role"], rest, every["name"]))
            self._records = every[order[starts_of_runs(every["name"][order]) | starts_of_runs(rest[order])]]
            self._waiting, self._waiting_count = [], 0
        return self._records

    def roles(self, marks: Array) -> Array:
        """UNSEEN, VALIDATED or FITTED, for each mark."""
        records, roles = self.records(), np.zeros(len(marks), np.uint8)
        for own, theirs in _namesakes(marks, records):
            if _is_same_data(marks[own], records[theirs]):
                np.maximum.at(roles, own, records["role"][theirs])
        others = np.flatnonzero((roles == UNSEEN) & (marks["proof"] != 0))
        roles[others] = _roles_of_copies(marks[others], records)
        return roles


def _namesakes(marks: Array, records: Array) -> Iterator[tuple[Array, Array]]:
    """The positions of marks and records that share a name, for each pair of their sources."""
    names = np.ascontiguousarray(records["name"])
    for _, rows in groups_of(marks["source"].astype(np.int64)):
        rows = rows[np.argsort(marks["name"][rows])]  # an order that says nothing of the labels
        starts = names.searchsorted(marks["name"][rows], "left")
        counts = names.searchsorted(marks["name"][rows], "right") - starts
        own, theirs = np.repeat(rows, counts), ranges(starts, counts)[0]
        sources = records["source"][theirs].astype(np.int64) << 16 | records["rules"][theirs]
        for _, pairs in groups_of(sources):
            yield own[pairs], theirs[pairs]


def _is_same_data(marks: Array, records: Array) -> bool:
    """Whether these pairs of namesakes are the same examples, though the data may have changed since."""
    if marks["source"][0] == records["source"][0] and marks["rules"][0] != records["rules"][0]:
        return True  # all the names and labels are the same, and other rules give other proofs
    same = marks["proof"] == records["proof"]
    by_label = np.argsort(marks["label"], kind="stable")  # so that chance is measured within each class
    by_chance = (np.roll(marks["proof"][by_label], 1) == records["proof"][by_label]).sum()
    if (same.mean() >= 0.9 or _is_beyond_chance(same.sum(), by_chance)) and _labels_agree(
        marks["proof"][same], marks["label"][same], records["proof_and_label"][same], fraction=0.5
    ):
        return True
    # When a database has grown, every proof may differ, but many still read the same rare values.
    known = marks["witness"] != NO_WITNESS
    return bool(known.any()) and _labels_agree(
        marks["witness"][known], marks["label"][known], records["witness_and_label"][known], fraction=0.25
    )


def _roles_of_copies(marks: Array, records: Array) -> Array:
    """The roles of examples that were trained on under other names, as in a shuffled list of graphs."""
    roles = np.zeros(len(marks), np.uint8)
    if not (len(marks) and len(records)):
        return roles
    records = records[np.lexsort((FITTED - records["role"], records["name"], records["proof"]))]
    records = records[starts_of_runs(records["proof"]) | starts_of_runs(records["name"])]
    proofs, first, counts = np.unique(records["proof"], return_index=True, return_counts=True)
    at = proofs.searchsorted(marks["proof"]).clip(max=len(proofs) - 1)
    met = proofs[at] == marks["proof"]
    met_once = met & (counts[at] == 1)
    # By Good and Turing's estimate, this many new examples equal one that training met once.
    by_chance = len(marks) * 2 * (counts == 2).sum() / len(records)
    stored = records["proof_and_label"][first[at[met_once]]]
    if _is_beyond_chance(len(np.unique(at[met_once])), by_chance) and _labels_agree(
        marks["proof"][met_once], marks["label"][met_once], stored, fraction=0.5
    ):
        roles[met] = np.maximum.reduceat(records["role"], first)[at[met]]
    return roles


def _is_beyond_chance(found: float, by_chance: float) -> bool:
    """By three standard errors of the difference of two counts."""
    return bool(found - by_chance > 3 * math.sqrt(found + by_chance))


def _labels_agree(keys: Array, labels: Array, stored: Array, *, fraction: float) -> bool:
    """Whether over a `fraction` of the blends are as stored, and far more than with a neighbour's label."""
    own, neighbours = _blend(keys, labels) == stored, _blend(keys, np.roll(labels, 1)) == stored
    return bool(own.mean() > fraction and 3 * (neighbours & ~own).sum() <= (own & ~neighbours).sum())


def _blend(keys: Array, labels: Array) -> Array:
    """From 1 to 255."""
    return (mixed(mixed(keys) + labels) % np.uint64(255) + np.uint64(1)).astype(np.uint8)
