"""The values that a forest holds of its inputs. A few queries must not pay for all the data."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pyneuro.arrays import Array, distinct
from pyneuro.data.binding.bound import BoundData
from pyneuro.grounding.result import tensors_of
from pyneuro.ir.forest import ABSENT, Forest, Groundings, Tensors
from pyneuro.ir.program import Program


def with_inputs(
    program: Program, data: BoundData, forest: Forest, computed: Mapping[str, Array], *, whole: bool = False
) -> Forest:
    """The forest's slots hold rows of `computed`, or else of the stored values.

    Unless they are wanted `whole`, values of which few are read are cut down to those.
    """
    readers: dict[str, list[tuple[int, int]]] = {}  # the rules and slots
    for number, rule in enumerate(program.rules):
        for position, slot in enumerate(rule.slots):
            readers.setdefault(slot.key, []).append((number, position))
    columns = [list(groundings.columns) for groundings in forest.rules]
    inputs, tensors = {}, {}
    for key, declared in program.inputs.items():
        if declared.shape is None:
            continue
        stored = None if key in computed else data.facts.get(key)
        values = computed.get(key, np.zeros((0, *declared.shape)))
        count = stored.row_count if stored else len(values)
        own = [columns[number][position] for number, position in readers.get(key, ())]
        kept = None
        if not whole and 4 * sum(map(len, own)) < count:
            read = np.concatenate([np.zeros(0, np.int64), *own])
            kept = distinct(read[read != ABSENT], count)
            for (number, position), column in zip(readers.get(key, ()), own, strict=True):
                columns[number][position] = np.where(column == ABSENT, ABSENT, kept.searchsorted(column))
            inputs[key] = stored.values_at(kept) if stored else values[kept]
        else:
            inputs[key] = every if stored and (every := stored.values) is not None else values
        if parts := tensors_of(program, key, data.facts.get(key)):
            tensors[key] = Tensors(parts, np.arange(count) if kept is None else kept)
    rules = tuple(Groundings(own.heads, tuple(new)) for own, new in zip(forest.rules, columns, strict=True))
    return replace(forest, rules=rules, inputs=inputs, tensors=tensors)
