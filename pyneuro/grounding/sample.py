"""Cut a forest down to some queries' proofs, with at most so many groundings of a rule for each atom."""

import numpy as np

from pyneuro.arrays import Array, distinct, owners_of, ranges, renumber
from pyneuro.ir.forest import ABSENT, Forest, Groundings, Tensors
from pyneuro.ir.program import Program


def sample_forest(
    program: Program, forest: Forest, roots: Array, most: int, random: np.random.Generator
) -> tuple[Forest, Array]:
    """The sampled forest, and the roots' numbers in it. Each atom is sampled once, however many read it."""
    size = forest.atom_count
    seen = np.zeros(size, bool)
    taken: list[list[Array]] = [[] for _ in program.rules]
    levels = [distinct(roots[roots != ABSENT], size)]
    while len(frontier := levels[-1]):
        seen[frontier] = True
        below = [np.zeros(0, np.int64)]
        for rule, groundings, own in zip(program.rules, forest.rules, taken, strict=True):
            own.append(_choose(*groundings.spans(frontier), most, random))
            below += [
                column[own[-1]]
                for slot, column in zip(rule.slots, groundings.columns, strict=True)
                if slot.key in program.predicates
            ]
        children = np.concatenate(below)
        levels.append(distinct(children[(children != ABSENT) & ~seen[children]], size))
    atoms = np.sort(np.concatenate(levels))
    rows = [np.sort(np.concatenate([np.zeros(0, np.int64), *own])) for own in taken]

    # Keep only the input rows that are read, or compiling would cost as much as the whole table.
    tables = {**forest.inputs, "": forest.numbers}
    read: dict[str, list[Array]] = {key: [np.zeros(0, np.int64)] for key in tables}
    for rule, groundings, own_rows in zip(program.rules, forest.rules, rows, strict=True):
        for slot, column in zip(rule.slots, groundings.columns, strict=True):
            if slot.kind != "weight" and slot.key in tables:
                read[slot.key].append(column[own_rows])
    cells = {key: np.concatenate(columns) for key, columns in read.items()}
    kept = {key: distinct(own[own != ABSENT], len(tables[key])) for key, own in cells.items()}

    def moved(column: Array, key: str | None) -> Array:
        among, total = (kept[key], len(tables[key])) if key in tables else (atoms, size)
        present = column != ABSENT
        result = np.full(len(column), ABSENT)
        result[present] = renumber(column[present], among, total)
        return result

    rules = []
    for rule, groundings, own_rows in zip(program.rules, forest.rules, rows, strict=True):
        heads = groundings.heads[own_rows]
        columns = tuple(
            column[own_rows] if slot.kind == "weight" else moved(column[own_rows], slot.key)
            for slot, column in zip(rule.slots, groundings.columns, strict=True)
        )
        before = groundings.spans(heads)[1]
        scales = before / np.minimum(before, most)
        if groundings.scales is not None:
            scales *= groundings.scales[own_rows]
        rules.append(Groundings(moved(heads, None), columns, scales))
    inputs = {key: values[kept[key]] for key, values in forest.inputs.items()}
    tensors = {key: Tensors(own.parts, own.rows[kept[key]]) for key, own in forest.tensors.items()}
    sampled = Forest(len(atoms), tuple(rules), inputs, forest.numbers[kept[""]], forest.members, tensors)
    return sampled, moved(roots, None)


def _choose(starts: Array, sizes: Array, most: int, random: np.random.Generator) -> Array:
    """All of each short span, and `most` rows of each long one, without replacement."""
    long = sizes > most
    if not long.any():
        return ranges(starts, sizes)[0]
    whole, _ = ranges(starts[~long], sizes[~long])
    rows, offsets = ranges(starts[long], sizes[long])
    owners = owners_of(offsets)
    shuffled = rows[np.argsort(owners + random.random(len(rows)) / 2)]
    return np.concatenate([whole, shuffled[np.arange(len(rows)) - offsets[owners] < most]])
