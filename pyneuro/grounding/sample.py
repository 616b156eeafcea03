"""Cut a forest down to some queries' proofs, with at most so many groundings of a rule for each atom.

The time follows what is kept, however large the forest, its families or one atom's groundings are.
"""

import sys

import numpy as np

from pyneuro.arrays import Array, distinct, owners_of, ranges, renumber
from pyneuro.ir.forest import ABSENT, Forest, Groundings, Tensors
from pyneuro.ir.program import CIRCUIT, Program, Rule, Slot

_NONE = np.zeros(0, np.int64)
ATOMS, MEMBERS, NUMBERS = "atom", "weight", "number"  # the tables of a forest, besides its inputs
_SHORT_SPAN = 256  # up to this many groundings, shuffling them all costs little


def sample_forest(
    program: Program, forest: Forest, roots: Array, most: int, random: np.random.Generator
) -> tuple[Forest, Array]:
    """The sampled forest, and the roots' numbers in it. Each atom is sampled once, however many read it."""
    rows = _sampled_rows(program, forest, roots, most, random)
    sizes = table_sizes(forest)
    cells: dict[str, list[Array]] = {table: [] for table in sizes}
    cells[ATOMS].append(roots)
    for rule, groundings, own in zip(program.rules, forest.rules, rows, strict=True):
        cells[ATOMS].append(groundings.heads[own])
        for slot, column in zip(rule.slots, groundings.columns, strict=True):
            cells[table_of(program, slot)].append(column[own])

    # The renumbered columns are taken in the order that they were listed above.
    kept, moved = {}, {}
    for table, columns in cells.items():
        kept[table], renumbered = _compacted(columns, sizes[table])
        moved[table] = iter(renumbered)
    new_roots, rules = next(moved[ATOMS]), []
    for rule, groundings, own in zip(program.rules, forest.rules, rows, strict=True):
        heads = next(moved[ATOMS])
        new_columns = tuple(next(moved[table_of(program, slot)]) for slot in rule.slots)
        rules.append(Groundings(heads, new_columns, _scales(groundings, own, _most_of(rule, most))))

    inputs = {key: values.take(kept[key], 0) for key, values in forest.inputs.items()}
    tensors = {key: Tensors(own.parts, own.rows[kept[key]]) for key, own in forest.tensors.items()}
    members = tuple(forest.members[number] for number in kept[MEMBERS].tolist())
    numbers = forest.numbers[kept[NUMBERS]]
    return Forest(len(kept[ATOMS]), tuple(rules), inputs, numbers, members, tensors), new_roots


def _most_of(rule: Rule, most: int) -> int:
    """A circuit is never sampled."""
    return sys.maxsize if rule.head == CIRCUIT else most


def table_sizes(forest: Forest) -> dict[str, int]:
    sizes = {ATOMS: forest.atom_count, MEMBERS: len(forest.members), NUMBERS: len(forest.numbers)}
    return sizes | {key: len(values) for key, values in forest.inputs.items()}


def table_of(program: Program, slot: Slot) -> str:
    """What the slot's column points into."""
    if slot.kind in (MEMBERS, NUMBERS):
        return slot.kind
    return ATOMS if slot.key in program.predicates else slot.key


def _sampled_rows(
    program: Program, forest: Forest, roots: Array, most: int, random: np.random.Generator
) -> list[Array]:
    """For each rule, the groundings that are kept, in order."""
    seen = np.zeros(forest.atom_count + 1, bool)
    seen[ABSENT] = True
    taken: list[list[Array]] = [[_NONE] for _ in program.rules]
    wanted = roots
    while len(frontier := distinct(wanted[~seen[wanted]], forest.atom_count)):
        seen[frontier] = True
        below = [_NONE]
        for rule, groundings, own in zip(program.rules, forest.rules, taken, strict=True):
            if len(atoms := groundings.within(frontier)):
                own.append(choose(*groundings.spans(atoms), _most_of(rule, most), random))
                below += [
                    column[own[-1]]
                    for slot, column in zip(rule.slots, groundings.columns, strict=True)
                    if slot.key in program.predicates
                ]
        wanted = np.concatenate(below)
    return [np.sort(np.concatenate(own)) for own in taken]


def _compacted(columns: list[Array], size: int) -> tuple[Array, list[Array]]:
    """The rows of a table that the columns read, and the columns as positions among those."""
    if not columns:
        return _NONE, []
    shifted = np.concatenate([[ABSENT], *columns]) - ABSENT  # ABSENT is now 0, and stays first
    kept = distinct(shifted, size + 1)
    moved = renumber(shifted, kept, size + 1)[1:] + ABSENT
    return kept[1:] + ABSENT, np.split(moved, np.cumsum([len(column) for column in columns[:-1]], dtype=int))


def _scales(groundings: Groundings, rows: Array, most: int) -> Array | None:
    earlier = None if groundings.scales is None else groundings.scales[rows]
    if (
        most >= len(groundings.heads)
        or (before := groundings.spans(groundings.heads[rows])[1]).max(initial=0) <= most
    ):
        return earlier
    scales = before / np.minimum(before, most)
    return scales if earlier is None else scales * earlier


def choose(starts: Array, sizes: Array, most: int, random: np.random.Generator) -> Array:
    """All of each short span, and `most` rows of each long one, without replacement."""
    long = sizes > most
    if not long.any():
        return ranges(starts, sizes)[0]
    vast = sizes > max(_SHORT_SPAN, 8 * most)
    chosen = [ranges(starts[~long], sizes[~long])[0]]
    chosen.append((starts[long & ~vast, None] + _shuffled(sizes[long & ~vast], most, random)).ravel())
    if vast.any():
        chosen.append((starts[vast, None] + _few_of_many(sizes[vast], most, random)).ravel())
    return np.concatenate(chosen)


def _shuffled(sizes: Array, count: int, random: np.random.Generator) -> Array:
    """For each size, the first `count` of the numbers below it, in the order of random keys."""
    places, offsets = ranges(np.zeros(len(sizes), np.int64), sizes)
    place_bits = int(sizes.max(initial=0)).bit_length()
    key_bits = min(53, 63 - place_bits - len(sizes).bit_length())
    # One sort of numbers that each hold a span, a key and a place is several times faster than an argsort.
    packed = owners_of(offsets) << key_bits
    packed |= (random.random(len(places)) * 2.0**key_bits).astype(np.int64)
    packed <<= place_bits
    packed |= places
    packed.sort()
    return packed[offsets[:-1, None] + np.arange(count)] & ((1 << place_bits) - 1)


def _few_of_many(sizes: Array, count: int, random: np.random.Generator) -> Array:
    """For each size, `count` distinct numbers below it. A number that comes twice is drawn again."""
    drawn = random.integers(sizes[:, None], size=(len(sizes), count))
    while True:
        drawn.sort(axis=1)
        spans, places = (drawn[:, 1:] == drawn[:, :-1]).nonzero()
        if len(spans) == 0:
            return drawn
        drawn[spans, places] = random.integers(sizes[spans])
