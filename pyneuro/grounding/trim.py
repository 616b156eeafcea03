"""Drop what a selected graph shares with the graph that it came from, and does not need."""

import sys
from dataclasses import replace

import numpy as np

from pyneuro.grounding.sample import sample_forest
from pyneuro.ir.forest import Forest, Queries
from pyneuro.ir.program import Program


def trim_forest(program: Program, forest: Forest, asked: Queries) -> tuple[Forest, Queries]:
    # A sample without a bound is everything that the queries reach.
    cut, atoms = sample_forest(program, forest, asked.atoms, sys.maxsize, np.random.default_rng(0))
    return cut, replace(asked, atoms=atoms)
