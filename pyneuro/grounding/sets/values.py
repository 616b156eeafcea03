"""The values of computed inputs, and labels: those that facts store, and those that clauses compute."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.binding.facts import Facts
from pyneuro.data.binding.values import are_known, as_entries, as_labels, as_values, differ, settle_negatives
from pyneuro.data.relation import objects
from pyneuro.errors import DataError
from pyneuro.grounding.sets.frame import ORIGIN, Frame, Goals, slot_column
from pyneuro.grounding.sets.running import Runner
from pyneuro.grounding.sets.unsuitable import Unsuitable
from pyneuro.ir.program import Output, Shape
from pyneuro.ir.steps import Body, Mode, Scan
from pyneuro.ir.terms import Compound, Constant, Term, Variable

NOT_STORED = -1
_STORED_ROW = slot_column(0)


@dataclass(frozen=True, slots=True, eq=False)
class Valued:
    atoms: Frame  # ORIGIN, and the open arguments under their positions
    values: Array
    stored_rows: Array  # where each one's value is among the stored ones, or NOT_STORED


def atom_term(key: str) -> Term:
    """With a variable for each argument, numbered by its position."""
    name, _, arity = key.rpartition("/")
    return Compound(name, tuple(map(Variable, range(int(arity))))) if int(arity) else Constant("text", name)


def stored_body(key: str, arity: int) -> Body:
    """As if it were a clause."""
    head = tuple(map(Variable, range(arity)))
    return Body("", head, (Scan(key, head, 0),), ())


def valued_atoms(
    runner: Runner,
    key: str,
    mode: Mode,
    given: Goals,
    clauses: Sequence[Body],
    stored: Facts | None,
    meaning: Shape | Output,
) -> Valued:
    """The atoms that have a value. All the values of one must agree."""
    names = [ORIGIN, *(position for position, is_given in enumerate(mode) if not is_given), _STORED_ROW]
    frames, arrays, computed = [], [], []
    for frame, _ in runner.answers(stored_body(key, len(mode)), mode, given, [_STORED_ROW]):
        assert stored is not None
        frames.append(frame)
        arrays.append(stored.values_at(frame.columns[_STORED_ROW]))
    try:
        for clause in clauses:
            for frame, bindings in runner.answers(clause, mode, given, reads_slots=True):
                frames.append(frame.adding(_STORED_ROW, np.full(len(frame), NOT_STORED)))
                computed.append(_computed(runner, clause.slots[0], bindings, meaning))
        if computed:
            made = np.concatenate(computed)
            arrays.append(settle_negatives(made, meaning, _nowhere) if isinstance(meaning, Output) else made)
    except DataError as error:
        raise Unsuitable(f"a value of {key} is wrong") from error
    every = Frame.joined(frames, names)
    values = np.concatenate(arrays) if arrays else np.zeros(0)
    atoms, kinds = every.only(names[:-1]).distinct()
    first = np.empty(len(atoms), np.int64)
    first[kinds[::-1]] = np.arange(len(every))[::-1]  # of repeated assignments the last stays
    if len(atoms) < len(every) and differ(values, values[first[kinds]]).any():
        raise Unsuitable(f"an atom of {key} has two values")
    if isinstance(meaning, Output) and meaning.names:
        known = are_known(values[first]).nonzero()[0]
        atoms, first = atoms.take(known), first[known]
    return Valued(atoms, values[first], every.columns[_STORED_ROW][first])


def _nowhere(_: int) -> tuple[str, str]:
    return "", ""


def _computed(runner: Runner, term: Term, bindings: Frame, meaning: Shape | Output) -> Array:
    if isinstance(meaning, Output) and meaning.names and (elements := list_elements(term)):
        columns = [_entries(runner, element, bindings, meaning) for element in elements]
        return as_labels(np.stack(columns, 1), meaning, _nowhere)
    shape = (
        meaning
        if not isinstance(meaning, Output)
        else meaning.shape
        if meaning.task == "regression"
        else None
    )
    if shape is not None and (numbers := _numbers(runner, term, bindings)) is not None:
        return as_values(numbers, shape, _nowhere)
    codes, places = np.unique(runner.unifier.codes(term, bindings), return_inverse=True)
    cells = objects(runner.unifier.calls.value_cells(codes))
    if isinstance(meaning, Output):
        return as_labels(cells, meaning, _nowhere)[places]
    return as_values(cells, meaning, _nowhere)[places]


def _entries(runner: Runner, term: Term, bindings: Frame, output: Output) -> Array:
    """[rows] one of several labels. Only cells that are no numbers are looked at, each once."""
    constants, codes = runner.unifier.constants, runner.unifier.codes(term, bindings)
    entries = constants.numbers(codes).astype(np.float64)
    others = np.isnan(entries)
    own, places = np.unique(codes[others], return_inverse=True)
    entries[others] = as_entries(objects(runner.unifier.calls.value_cells(own)), output)[places]
    return entries


def list_elements(term: Term) -> list[Term]:
    """Those of a list that is written out. Any other term has none."""
    elements = []
    while isinstance(term, Compound) and term.name == "[|]":
        first, term = term.arguments
        elements.append(first)
    return elements if term == Constant("other", "[]") else []


def _numbers(runner: Runner, term: Term, bindings: Frame) -> Array | None:
    """[rows, ...] for a number or a list of them, as in `[X, Y, 1]`; None for anything else."""
    if not isinstance(term, Compound):
        numbers = runner.unifier.constants.numbers(runner.unifier.codes(term, bindings))
        return None if np.isnan(numbers).any() else numbers
    elements = [_numbers(runner, each, bindings) for each in list_elements(term)]
    arrays = [each for each in elements if each is not None]
    is_even = len(arrays) == len(elements) and len({each.shape for each in arrays}) == 1
    return np.stack(arrays, 1) if is_even else None
