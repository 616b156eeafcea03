"""Run searches in threads of their own, while the caller checks their limits and shows their progress."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from pyneuro.bridge import engine
from pyneuro.errors import LimitError
from pyneuro.ir.program import Program
from pyneuro.progress import progress_bar

T = TypeVar("T")

_LOOK = "pyneuro_watch:look"


def watched(jobs: Sequence[Callable[[], T]], groundings: Callable[[], int], *, progress: bool) -> list[T]:
    engine.consult("grounding/prover")
    if not progress:
        return engine.in_threads(jobs, _LOOK)
    style = {"unit": " groundings", "unit_scale": True, "delay": 1, "leave": False}
    with progress_bar(progress, desc="grounding", **style) as bar:
        return engine.in_threads(jobs, _LOOK, lambda: bar.update(groundings() - bar.n))


def too_many_groundings(program: Program, counts: ArrayLike, most: int, join: int = 0) -> LimitError:
    """`counts` has each rule's, and `join` is the size of a join that was not built."""
    rule = program.rules[int(np.argmax(counts))]
    size = f" It would join {join:,} rows." if join else ""
    return LimitError(
        f"{rule.where}: the search passed the limit on groundings, {most}, and this rule of {rule.head}"
        f" has the most.{size} If that is meant, raise it: :- limit(groundings, N)."
    )
