"""Hashes by which a labelled atom is known again, in another process or from another file of the same data.

Weight files hold them, so they must stay as they are between releases. None depends on the order of facts.
"""

import hashlib
from collections.abc import Callable, Iterable
from functools import cache
from itertools import groupby, pairwise

import numpy as np

from pyneuro.arrays import Array, mixed, take_rising
from pyneuro.compiler.schedule import Block, schedule
from pyneuro.ir.forest import Forest, Queries
from pyneuro.ir.program import CIRCUIT, Member, Number, Program, Rule, parts
from pyneuro.model.circuit_marks import circuit_hashes

MARK = np.dtype(
    [
        ("name", "<u8"),  # of the atom and its world
        ("label", "<u8"),
        ("proof", "<u8"),  # of all the values and weights in the proof; 0 without one
        ("witness", "<u8"),  # the least hash of a value that the proof reads and the data has only once
        ("source", "<u4"),  # of all the names and labels that were grounded together
        ("rules", "<u2"),
    ]
)
NO_WITNESS = np.uint64(np.iinfo(np.uint64).max)

_MOST_ROUNDS = 12  # how deep a recursion is followed
_CHUNK = 1 << 20  # numbers hashed at a time


class Marks:
    """The marks of some of a grounding's queries. They are computed when first wanted, and once for all."""

    def __init__(self, whole: Callable[[], Array] | Array, rows: Array | None = None) -> None:
        self._whole = cache(whole) if callable(whole) and rows is None else whole
        self._rows = rows

    def array(self) -> Array:
        whole = self._whole() if callable(self._whole) else self._whole
        return whole if self._rows is None else whole[self._rows]

    def at(self, rows: Array) -> "Marks":
        return Marks(self._whole, rows if self._rows is None else self._rows[rows])

    def __reduce__(self) -> tuple[type["Marks"], tuple[Array]]:
        return Marks, (self.array(),)


def marks_of(program: Program, forest: Forest, asked: Queries) -> Array:
    """A MARK for each query."""
    marks = _named(program, asked.examples, asked.texts)
    for key, labels in asked.labels.items():
        marks["label"][asked.predicates == asked.keys.index(key)] = row_hashes(labels, key)
    proofs, witnesses = _atom_hashes(program, forest, asked.atoms)
    marks["proof"], marks["witness"] = proofs[asked.atoms], witnesses[asked.atoms]
    return with_one_source(marks)


def query_marks(program: Program, examples: Array, texts: Array, labels: Array) -> Array:
    """For the queries of a ranking. Which atoms are proved varies, so a query's name stands for its proof."""
    marks = _named(program, examples, texts)
    marks["label"], marks["proof"], marks["witness"] = labels, mixed(marks["name"]), NO_WITNESS
    return with_one_source(marks)


def _named(program: Program, examples: Array, texts: Array) -> Array:
    marks = np.zeros(len(texts), MARK)
    names = zip(examples.tolist(), texts.tolist(), strict=True)
    marks["name"] = text_hashes(f"{world or ''}\n{text}" for world, text in names)
    marks["rules"] = int(text_hashes([program.fingerprint])[0]) >> 48
    return marks


def with_one_source(marks: Array) -> Array:
    marks["source"] = int(mixed(marks["name"] + marks["label"]).sum()) >> 32
    return marks


def _atom_hashes(program: Program, forest: Forest, roots: Array) -> tuple[Array, Array]:
    """The proof hash and witness of each atom that the roots need.

    The last entry of every table here is for ABSENT.
    """
    proofs = np.zeros(forest.atom_count + 1, np.uint64)
    witnesses = np.full(forest.atom_count + 1, NO_WITNESS)
    members = text_hashes(member.name for member in forest.members)
    leaves = {key: _with_witnesses(row_hashes(values, key)) for key, values in forest.inputs.items()}
    leaves["number"] = _with_witnesses(row_hashes(forest.numbers, "number"))
    leaves["weight"] = members, np.full(len(members), NO_WITNESS)

    def hash_atoms(key: str, atoms: Array) -> bool:
        """Whether a hash changed."""
        sums = np.zeros(len(atoms), np.uint64)
        for number in program.predicates[key].rules:
            rule, groundings = program.rules[number], forest.rules[number]
            if (selection := groundings.select(atoms)) is None:
                continue
            hashes = np.full(len(selection.rows), _rule_hash(rule))
            least = np.full(len(selection.rows), NO_WITNESS)
            for slot, column in zip(rule.slots, groundings.columns, strict=True):
                table = leaves.get(slot.kind) or leaves.get(slot.key) or (proofs, witnesses)
                cells = take_rising(column, selection.rows)
                hashes += table[0][cells]
                hashes = mixed(hashes)
                if slot.kind != "weight":
                    np.minimum(least, table[1][cells], out=least)
            np.minimum.at(witnesses, take_rising(groundings.heads, selection.rows), least)
            np.add.at(sums, selection.heads[selection.owners], hashes)
        if program.role_of(key) in ("circuit", "probability"):
            sums = circuit_hashes(program, forest, key, atoms, proofs)
        before, proofs[atoms] = proofs[atoms], sums
        return not np.array_equal(before, sums)

    group_of = {key: group for group in program.groups for key in group}
    for group, together in groupby(schedule(program, forest, roots), lambda block: group_of[block.key]):
        blocks = list(together)
        if (CIRCUIT in group or _rounds(group, blocks) <= _MOST_ROUNDS) and not any(
            program.predicates[k].fixpoint for k in group
        ):
            for block in blocks:  # in this order, one pass gives what the rounds come to
                hash_atoms(block.key, block.atoms)
            continue
        pieces = {key: [block.atoms for block in blocks if block.key == key] for key in group}
        atoms = {key: np.sort(np.concatenate(own)) for key, own in pieces.items() if own}
        for _ in range(_MOST_ROUNDS):
            if not sum(hash_atoms(key, own) for key, own in atoms.items()):
                break
    return proofs, witnesses


def _rounds(group: tuple[str, ...], blocks: list[Block]) -> int:
    """How often the blocks go round the group's predicates."""
    turns = [group.index(block.key) for block in blocks]
    return 1 + sum(later <= earlier for earlier, later in pairwise(turns))


def _rule_hash(rule: Rule) -> np.uint64:
    """Of the weights and numbers that are written in the rule."""
    inside = [part for value in rule.values for part in parts(value)]
    written = [part.name for part in inside if isinstance(part, Member)]
    written += [repr(float(part.value)) for part in inside if isinstance(part, Number)]
    return np.uint64(text_hashes([" ".join(written)])[0])


def _with_witnesses(hashes: Array) -> tuple[Array, Array]:
    _, kinds, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    witnesses = np.where(counts[kinds] == 1, hashes, NO_WITNESS)
    return np.append(hashes, np.uint64(0)), np.append(witnesses, NO_WITNESS)


def text_hashes(texts: Iterable[str]) -> Array:
    digests = (hashlib.blake2s(text.encode(errors="surrogatepass"), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8")


def row_hashes(values: Array, key: str) -> Array:
    """Rounded to single precision, so that a tensor and a CSV file of the same numbers agree."""
    width = values.size // max(len(values), 1)
    factors = mixed(np.arange(width, dtype=np.uint64)) | np.uint64(1)
    hashes = np.empty(len(values), np.uint64)
    step = max(_CHUNK // max(width, 1), 1)
    for start in range(0, len(values), step):
        with np.errstate(over="ignore"):
            rounded = values[start : start + step].astype(np.float32).reshape(-1, width)
        hashes[start : start + step] = rounded.view(np.uint32).astype(np.uint64) @ factors
    return mixed(hashes + text_hashes([key]))
