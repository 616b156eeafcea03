"""Which examples are held out."""

import numpy as np

from pyneuro.arrays import Array
from pyneuro.bridge import engine
from pyneuro.discovery.clauses.knowledge import Knowledge
from pyneuro.discovery.parts import FEWEST_LABELS, held_out_rows
from pyneuro.errors import DataError


def held_out_examples(
    knowledge: Knowledge, share: float, fold: int | None, random: np.random.Generator
) -> Array:
    """A mask: those of the fold; the latest, if they have times; or else a share of each class."""
    task, examples = knowledge.task, knowledge.examples
    if fold is not None:
        return _in_fold(knowledge, fold)
    if task.times is None or len(examples) < FEWEST_LABELS or not share:
        return held_out_rows(examples.labels.astype(np.int64), share, random)
    found = knowledge.stored(task.times).answers(
        tuple(range(task.target.arity)), examples.columns, len(examples)
    )
    times = knowledge.symbols.numbers[found.columns[0][found.rows()[1]]]
    return np.asarray(times > np.quantile(times, 1 - share))


def _in_fold(knowledge: Knowledge, fold: int) -> Array:
    task, examples = knowledge.task, knowledge.examples
    listed = [each.columns for each in task.data.relations if each.key == "example/3"]
    atoms = [
        atom
        for own, _, folds in listed
        for atom, its in zip(own.tolist(), folds.tolist(), strict=True)
        if its == fold
    ]
    goal = "pyneuro_trying:cell_arguments(Cells, Name, Rows)"
    engine.consult("discovery/trying")
    rows = engine.call(goal, Cells=atoms, Name=task.target.name)["Rows"]
    own = {tuple(knowledge.symbols.of_cells(row).tolist()) for row in rows}
    is_held = np.array(
        [each in own for each in zip(*(column.tolist() for column in examples.columns), strict=True)]
    )
    if not is_held.any() or len(set(examples.labels[~is_held].tolist())) < 2:
        raise DataError(
            f"fold {fold} must have some examples and not all. Each is example(Atom, Label, {fold})"
        )
    return is_held
