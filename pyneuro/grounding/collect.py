"""Join what the threads proved into one forest and one list of queries."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pyneuro.arrays import Array, groups_of, stable_order
from pyneuro.data.binding.bound import BoundData, Facts
from pyneuro.data.binding.masks import masked_parts
from pyneuro.data.binding.values import as_labels, as_values, settle_negatives, two_values
from pyneuro.data.columns import TensorRelation
from pyneuro.data.relation import objects
from pyneuro.errors import DataError
from pyneuro.grounding.prover import Proofs
from pyneuro.ir.forest import ABSENT, Forest, Groundings, Queries, Tensors
from pyneuro.ir.program import Member, Output, Program, Shape, Slot

_NONE = np.zeros(0, np.int64)


def first_atoms(shares: Sequence[Proofs]) -> list[int]:
    """Where each thread's atoms start in the forest; the last entry counts them all."""
    return np.cumsum([0, *(share.atom_count for share in shares)]).tolist()


def _shifted(atoms: Array, first: int) -> Array:
    return np.where(atoms == ABSENT, ABSENT, atoms + first) if first else atoms


def assemble_forest(program: Program, data: BoundData, shares: Sequence[Proofs]) -> Forest:
    firsts = first_atoms(shares)
    inputs, computed_rows = _inputs(program, data, shares, firsts)
    numbers: dict[float, int] = {}
    members: dict[Member, int] = {}
    pieces: list[list[list[Array]]] = [[] for _ in program.rules]

    for share, first in zip(shares, firsts, strict=False):
        symbols = np.array(
            [
                members.setdefault(Member(*symbol), len(members))
                if isinstance(symbol, list)
                else numbers.setdefault(symbol, len(numbers))
                for symbol in share.symbols
            ],
            np.int64,
        )

        def column(cells: Array, slot: Slot, first: int = first, symbols: Array = symbols) -> Array:
            if slot.kind in ("weight", "number"):
                return symbols[cells]
            if slot.key not in program.inputs:
                return _shifted(cells, first)
            return computed_rows[_shifted(cells, first)] if program.inputs[slot.key].computed else cells

        flat = np.concatenate([np.zeros(0, np.int32), *share.rows])
        share.rows.clear()
        starts = (flat < ABSENT).nonzero()[0]
        for tag, positions in groups_of(flat[starts].astype(np.int64)):
            at = starts[positions]
            heads = flat[at + 1].astype(np.int64)
            order = stable_order(heads)
            at = at[order]
            slots = program.rules[-2 - tag].slots
            columns = [column(flat[at + 2 + k].astype(np.int64), slot) for k, slot in enumerate(slots)]
            pieces[-2 - tag].append([heads[order] + first, *columns])

    rules = []
    for rule, piece in zip(program.rules, pieces, strict=True):
        heads, *columns = (
            map(np.concatenate, zip(*piece, strict=True)) if piece else [_NONE] * (len(rule.slots) + 1)
        )
        rules.append(Groundings(heads, tuple(columns)))
    tensors = {key: own for key in inputs if (own := _tensors(program, key, data.facts.get(key)))}
    return Forest(
        firsts[-1], tuple(rules), inputs, np.array(list(numbers), np.float64), tuple(members), tensors
    )


def _tensors(program: Program, key: str, facts: Facts | None) -> Tensors | None:
    if facts is None or facts.values is None or not any(isinstance(p, TensorRelation) for p in facts.parts):
        return None
    if program.inputs[key].computed:
        raise DataError(f"{program.inputs[key].where}: {key} is computed, so its values cannot be a tensor")
    arrays = np.split(facts.values, np.cumsum([len(part) for part in facts.parts])[:-1])
    parts = tuple(getattr(part, "tensor", array) for part, array in zip(facts.parts, arrays, strict=True))
    return Tensors(parts, np.arange(len(facts.values)))


def _inputs(
    program: Program, data: BoundData, shares: Sequence[Proofs], firsts: Sequence[int]
) -> tuple[dict[str, Array], Array]:
    """Each valued input's array, and for the atoms of computed inputs their rows in it."""
    computed: dict[str, list[tuple[int, str, Any]]] = {}
    for share, first in zip(shares, firsts, strict=False):
        for key, atom, text, sources in share.computed:
            computed.setdefault(key, []).append((atom + first, text, sources))
    rows = np.full(firsts[-1] + 1, ABSENT)  # the last is for ABSENT itself
    inputs = {}
    for key, declared in program.inputs.items():
        stored = data.facts.get(key)
        if declared.shape is None:
            continue
        if key in computed:
            atoms, texts, sources = zip(*computed[key], strict=True)
            rows[list(atoms)] = np.arange(len(atoms))
            inputs[key] = _one_value_each(texts, sources, stored, declared.shape)
        elif stored is not None and stored.values is not None:
            inputs[key] = stored.values
        else:
            inputs[key] = np.zeros((0, *declared.shape))
    return inputs, rows


def _one_value_each(
    texts: Sequence[str], sources: Sequence[Any], stored: Facts | None, meaning: Shape | Output
) -> Array:
    """Each atom has one or more sources, which must agree: a stored row, or a computed [value, place]."""
    owners = np.repeat(np.arange(len(texts)), [len(own) for own in sources])
    flat = [source for own in sources for source in own]
    is_stored = np.array([isinstance(source, int) for source in flat])

    def locate(position: int) -> tuple[str, str]:
        source = flat[position]
        return stored.locate(source)[0] if stored and is_stored[position] else source[1], texts[
            owners[position]
        ]

    made = (~is_stored).nonzero()[0]
    arrays = []
    if stored is not None and stored.values is not None:
        arrays.append(stored.values[[source for source in flat if isinstance(source, int)]])
    if len(made):
        cells = objects([flat[position][0] for position in made])
        if isinstance(meaning, Output):
            labels = as_labels(cells, meaning, lambda row: locate(made[row]))
            arrays.append(settle_negatives(labels, meaning, lambda row: locate(made[row])))
        else:
            arrays.append(as_values(cells, meaning, lambda row: locate(made[row])))
    values = np.concatenate(arrays)[np.argsort(np.concatenate([is_stored.nonzero()[0], made]))]

    firsts = np.searchsorted(owners, np.arange(len(texts)))
    differs = (values != values[firsts[owners]]).reshape(len(values), -1).any(1)
    if differs.any():
        other = int(differs.argmax())
        one = int(firsts[owners[other]])
        raise two_values(
            texts[owners[other]], (locate(one)[0], values[one]), (locate(other)[0], values[other])
        )
    return values[firsts]


def assemble_queries(
    program: Program, data: BoundData, shares: Sequence[Proofs], *, labelled: bool
) -> Queries:
    rows = [
        (*answer, first, world)
        for share, first in zip(shares, first_atoms(shares), strict=False)
        for answer, world in zip(share.answers, share.worlds, strict=True)
    ]
    rows.sort(key=lambda row: row[0])  # goal by goal; within one, the worlds stay in order
    _, keys, texts, ids, sources, parts, reasons, firsts, worlds = (
        zip(*rows, strict=True) if rows else [()] * 9
    )
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    predicates = np.array([numbers[key] for key in keys], np.int64)
    atoms = np.array(ids, np.int64)
    labels = {}
    for key, number in numbers.items() if labelled else ():
        own = (predicates == number).nonzero()[0].tolist()
        labels[key] = _one_value_each(
            [texts[k] for k in own], [sources[k] for k in own], data.facts.get(key), program.outputs[key]
        )
    if labelled and not program.has_splits:
        parts = masked_parts(program, data.facts, keys, texts, sources)
    return Queries(
        texts=objects(texts),
        examples=objects([*data.examples, None])[np.array(worlds, np.int64)],
        keys=tuple(numbers),
        predicates=predicates,
        atoms=np.where(atoms == ABSENT, ABSENT, atoms + np.array(firsts, np.int64)),
        parts=objects(parts),
        reasons=objects(reasons),
        labels=labels,
    )
