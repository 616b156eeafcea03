"""Join what the threads proved into one forest and one list of queries."""

from collections.abc import Sequence

import numpy as np

from pyneuro.arrays import Array, groups_of, stable_order
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.binding.facts import Facts
from pyneuro.data.binding.masks import masked_parts
from pyneuro.data.binding.values import as_labels, as_values, check_one_value, settle_negatives
from pyneuro.data.relation import objects
from pyneuro.grounding.inputs import with_inputs
from pyneuro.grounding.prover import ComputedAtom, Proofs, ProvedQuery
from pyneuro.grounding.result import GOALS, Grounded, grounded
from pyneuro.ir.forest import ABSENT, Forest, Groundings, Queries
from pyneuro.ir.program import Member, Output, Program, Shape, Slot

_NONE = np.zeros(0, np.int64)
_FEWEST_FACTS_TO_CUT = 2000


def collect(program: Program, bound: BoundData, proofs: list[Proofs], *, labelled: bool) -> Grounded:
    """It takes the rows out of `proofs`, to free their memory."""
    seconds = [sum(each.seconds.get(k, 0.0) for each in proofs) for k in range(len(program.rules))]
    forest = _forest(program, bound, proofs, labelled=labelled)
    return grounded(
        program,
        bound,
        forest,
        _queries(program, bound, proofs, labelled=labelled),
        seconds,
        [GOALS] * len(seconds),
    )


def first_atoms(proofs: Sequence[Proofs]) -> list[int]:
    """Where each thread's atoms start in the forest; the last entry counts them all."""
    return np.cumsum([0, *(thread.atom_count for thread in proofs)]).tolist()


def _shifted(atoms: Array, first: int) -> Array:
    return np.where(atoms == ABSENT, ABSENT, atoms + first) if first else atoms


def _forest(program: Program, data: BoundData, proofs: Sequence[Proofs], *, labelled: bool) -> Forest:
    firsts = first_atoms(proofs)
    computed, computed_rows = _computed_inputs(program, data, proofs, firsts)
    numbers: dict[float, int] = {}
    members: dict[Member, int] = {}
    pieces: list[list[list[Array]]] = [[] for _ in program.rules]

    for thread, first in zip(proofs, firsts, strict=False):
        symbols = np.array(
            [
                members.setdefault(Member(*symbol), len(members))
                if isinstance(symbol, list)
                else numbers.setdefault(symbol, len(numbers))
                for symbol in thread.symbols
            ],
            np.int64,
        )

        def column(cells: Array, slot: Slot, first: int = first, symbols: Array = symbols) -> Array:
            if slot.kind in ("weight", "number"):
                return symbols[cells]
            if slot.key not in program.inputs:
                return _shifted(cells, first)
            return computed_rows[_shifted(cells, first)] if program.inputs[slot.key].computed else cells

        flat = np.concatenate([np.zeros(0, np.int32), *thread.rows])
        thread.rows.clear()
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
    forest = Forest(firsts[-1], tuple(rules), {}, np.array(list(numbers), np.float64), tuple(members))
    # The marks of labels depend on all the values.
    return with_inputs(
        program, data, forest, computed, whole=labelled or data.fact_count < _FEWEST_FACTS_TO_CUT
    )


def _computed_inputs(
    program: Program, data: BoundData, proofs: Sequence[Proofs], firsts: Sequence[int]
) -> tuple[dict[str, Array], Array]:
    """The values of each computed input that was read, and each atom's row in them."""
    computed: dict[str, list[ComputedAtom]] = {}
    for thread, first in zip(proofs, firsts, strict=False):
        for each in thread.computed:
            computed.setdefault(each.key, []).append(each._replace(atom=each.atom + first))
    rows = np.full(firsts[-1] + 1, ABSENT)  # the last is for ABSENT itself
    inputs = {}
    for key, own in computed.items():
        if (shape := program.inputs[key].shape) is not None:
            rows[[each.atom for each in own]] = np.arange(len(own))
            inputs[key] = _one_value_each(own, data.facts.get(key), shape)
    return inputs, rows


def _one_value_each(
    atoms: Sequence[ComputedAtom | ProvedQuery], stored: Facts | None, meaning: Shape | Output
) -> Array:
    """Each atom has one or more sources, which must agree: a stored row, or a computed [value, place]."""
    owners = np.repeat(np.arange(len(atoms)), [len(atom.sources) for atom in atoms])
    flat = [source for atom in atoms for source in atom.sources]
    is_stored = np.array([isinstance(source, int) for source in flat])

    def locate(position: int) -> tuple[str, str]:
        source = flat[position]
        place = stored.locate(source)[0] if stored and is_stored[position] else source[1]
        return place, atoms[owners[position]].text

    made = (~is_stored).nonzero()[0]
    arrays = []
    if stored is not None and stored.value_arrays:
        arrays.append(stored.values_at(np.array([each for each in flat if isinstance(each, int)], np.int64)))
    if len(made):
        cells = objects([flat[position][0] for position in made])
        if isinstance(meaning, Output):
            labels = as_labels(cells, meaning, lambda row: locate(made[row]))
            arrays.append(settle_negatives(labels, meaning, lambda row: locate(made[row])))
        else:
            arrays.append(as_values(cells, meaning, lambda row: locate(made[row])))
    values = np.concatenate(arrays)[np.argsort(np.concatenate([is_stored.nonzero()[0], made]))]

    firsts = np.searchsorted(owners, np.arange(len(atoms)))
    check_one_value(values, np.arange(len(values)), firsts[owners], locate)
    return values[firsts]


def _queries(program: Program, data: BoundData, proofs: Sequence[Proofs], *, labelled: bool) -> Queries:
    queries = [query for thread in proofs for query in thread.queries]
    worlds = np.array([world for thread in proofs for world in thread.worlds], np.int64)
    firsts = np.repeat(first_atoms(proofs)[:-1], [len(thread.queries) for thread in proofs])
    order = stable_order(np.array([query.goal for query in queries], np.int64))  # the worlds stay in order
    queries = [queries[k] for k in order.tolist()]
    keys, texts = [query.key for query in queries], [query.text for query in queries]
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    atoms = np.array([query.atom for query in queries], np.int64)
    labels = {}
    for key in numbers if labelled else ():
        own = [query for query in queries if query.key == key]
        labels[key] = _one_value_each(own, data.facts.get(key), program.outputs[key])
    parts: Sequence[str | int | None] = [query.part for query in queries]
    if labelled and not program.has_splits:
        relations = {key: facts.parts for key, facts in data.facts.items()}
        parts = masked_parts(program, relations, keys, texts, [query.sources for query in queries])
    return Queries(
        texts=objects(texts),
        examples=objects([data.world_name(world) for world in worlds[order].tolist()]),
        keys=tuple(numbers),
        predicates=np.array([numbers[key] for key in keys], np.int64),
        atoms=np.where(atoms == ABSENT, ABSENT, atoms + firsts[order]),
        parts=objects(parts),
        reasons=objects([query.reason for query in queries]),
        labels=labels,
    )
