"""Marks for a circuit, whose nodes differ with the order of its choices and with what was compiled beside it.

Its value does not. So a probability is known by its value, with each learnt chance drawn from its own hash.
"""

import math

import numpy as np

from pyneuro.arrays import Array, mixed
from pyneuro.ir.forest import Forest
from pyneuro.ir.program import CIRCUIT, Program

_DIGITS = 5  # of a logarithm that count


def circuit_hashes(program: Program, forest: Forest, key: str, atoms: Array, hashes: Array) -> Array:
    """For atoms of a circuit or a probability, from all the `hashes`. A circuit's are their logarithms."""
    logs = np.full(len(atoms), -np.inf)
    for number in program.predicates[key].rules:
        if (selection := forest.rules[number].select(atoms)) is None:
            continue
        first = program.rules[number].slots[0]
        cells = [column[selection.rows] for column in forest.rules[number].columns]
        if first.kind == "number":
            terms = forest.numbers[cells[0]]
        elif first.key != CIRCUIT:
            count = math.prod(program.predicates[first.key].shape) + 1
            drawn = mixed(hashes[cells[0], None] + np.arange(count, dtype=np.uint64)) + 1.0
            terms = np.log(drawn[np.arange(len(drawn)), forest.numbers[cells[1]].astype(int)] / drawn.sum(1))
        else:
            read = [hashes[each].view(np.float64) for each in cells]
            terms = np.sum(read, 0) if key == CIRCUIT or len(read) == 1 else read[0] - np.logaddexp(*read)
        np.logaddexp.at(logs, selection.heads[selection.owners], terms)
    return (logs if key == CIRCUIT else logs.round(_DIGITS) + 0.0).view(np.uint64)
