"""Drop what a selected graph shares with the graph that it came from, and does not need."""

import sys
from dataclasses import replace

import numpy as np

from pyneuro.grounding.sample import sample_forest
from pyneuro.ir.forest import Forest, Groundings, Queries
from pyneuro.ir.program import Program

_NONE = np.zeros(0, np.int64)


def trim_forest(program: Program, forest: Forest, asked: Queries) -> tuple[Forest, Queries]:
    # A sample without a bound is everything that the queries reach.
    cut, atoms = sample_forest(program, forest, asked.atoms, sys.maxsize, np.random.default_rng(0))
    slots = [
        list(zip(r.slots, g.columns, strict=True)) for r, g in zip(program.rules, cut.rules, strict=True)
    ]
    named = [column for own in slots for slot, column in own if slot.kind == "weight"]
    used = np.unique(np.concatenate([_NONE, *named]))
    rules = tuple(
        Groundings(
            after.heads,
            tuple(used.searchsorted(column) if slot.kind == "weight" else column for slot, column in own),
            None if before.scales is None else after.scales,
        )
        for before, after, own in zip(forest.rules, cut.rules, slots, strict=True)
    )
    members = tuple(forest.members[k] for k in used.tolist())
    return replace(cut, rules=rules, members=members), replace(asked, atoms=atoms)
