"""Several forests of one grounding as one, in which they share no atom."""

from collections.abc import Sequence

import numpy as np

from pyneuro.arrays import Array, offsets_of
from pyneuro.grounding.sample import ATOMS, MEMBERS, table_of, table_sizes
from pyneuro.ir.forest import ABSENT, Forest, Groundings, Tensors
from pyneuro.ir.program import Program


def union(program: Program, forests: Sequence[Forest], roots: Sequence[Array]) -> tuple[Forest, Array]:
    """The forest, and all the roots' numbers in it."""
    sizes = [table_sizes(forest) for forest in forests]
    starts = {table: offsets_of(np.array([own[table] for own in sizes])) for table in sizes[0]}
    named = [member for forest in forests for member in forest.members]
    members = {member: number for number, member in enumerate(dict.fromkeys(named))}
    member_numbers = np.array([members[member] for member in named], np.int64)

    def joined(table: str, columns: Sequence[Array]) -> Array:
        cells = np.concatenate(columns)
        moved = cells + starts[table][:-1].repeat([len(column) for column in columns])
        moved[cells == ABSENT] = ABSENT
        return member_numbers[moved] if table == MEMBERS else moved

    rules = []
    for number, rule in enumerate(program.rules):
        parts = [forest.rules[number] for forest in forests]
        columns = tuple(
            joined(table_of(program, slot), [part.columns[position] for part in parts])
            for position, slot in enumerate(rule.slots)
        )
        rules.append(Groundings(joined(ATOMS, [part.heads for part in parts]), columns, _scales(parts)))
    inputs = {key: np.concatenate([forest.inputs[key] for forest in forests]) for key in forests[0].inputs}
    tensors = {
        key: Tensors(own.parts, np.concatenate([forest.tensors[key].rows for forest in forests]))
        for key, own in forests[0].tensors.items()
    }
    numbers = np.concatenate([forest.numbers for forest in forests])
    whole = Forest(int(starts[ATOMS][-1]), tuple(rules), inputs, numbers, tuple(members), tensors)
    return whole, joined(ATOMS, roots)


def _scales(parts: Sequence[Groundings]) -> Array | None:
    if all(part.scales is None for part in parts):
        return None
    return np.concatenate(
        [np.ones(len(part.heads)) if part.scales is None else part.scales for part in parts]
    )
