"""Conditional theorem provers (Minervini et al., 2020): a learnt module makes the rules for each goal."""

import math
from collections.abc import Sequence
from dataclasses import replace

from pyneuro.data import Data
from pyneuro.discovery.budget import UNLIMITED, Budget
from pyneuro.discovery.ctp.prover import SELECT_MODULES, ConditionalProver
from pyneuro.discovery.result import Discovered
from pyneuro.discovery.stories import Limits
from pyneuro.discovery.tally import Numbering, Problem, audit, read_for_training
from pyneuro.errors import DataError, TrainingError
from pyneuro.options import POSITIVE, Allowed, one_of, require, whole
from pyneuro.progress import progress_bar

KNOWN_COUNT = 25  # a known rule teaches the select module as much as this many stories
MOST_GOALS = 20_000  # at the deepest step


def discover(
    data: Data,
    *,
    seed: int = 0,
    known: str | None = None,
    progress: bool = False,
    budget: Budget = UNLIMITED,
    select: str = "linear",
    rules: int = 8,
    depth: int = 2,
    size: int = 32,
    epochs: int = 100,
    lr: float = 0.02,
    threshold: float = 0.3,
    paths: int = 16,
    longest: int = 24,
    slack: int = 8,
    train_slack: int = 0,
) -> Discovered:
    """Train the prover, then keep the made rules that unify with real relations by `threshold` or more."""
    require(one_of(SELECT_MODULES), select=select)
    require(whole(1), rules=rules, depth=depth, size=size, epochs=epochs)
    require(POSITIVE, lr=lr)
    require(Allowed("above 0 and at most 1", lambda value: 0 < value <= 1), threshold=threshold)
    if depth * math.log(2 * rules) > math.log(MOST_GOALS):
        raise TrainingError(
            f"{rules} rules at depth {depth} make over {MOST_GOALS:,} goals, since each "
            "step multiplies them by twice the rules: lower rules or depth"
        )
    stories = read_for_training(data, Limits(paths, longest, slack), train_slack)
    numbering = Numbering(stories, known)
    problems = numbering.problems(stories)
    lessons = _within(problems, depth)
    lessons += [Problem(((first, second),), {head: KNOWN_COUNT}) for first, second, head in numbering.known]
    prover = ConditionalProver(len(numbering.names), select, rules, depth, size, seed)
    with progress_bar(progress, total=epochs, desc="ctp", unit="epoch") as bar:
        for loss in prover.fit(lessons, epochs, lr):
            bar.set_postfix_str(f"loss {loss:.3f}", refresh=False)
            bar.update()
            if budget.is_over:
                break
    scores = prover.decode()
    records = audit([rule for rule, score in scores.items() if score >= threshold], problems, numbering.known)
    if not records:
        raise TrainingError(
            f"ctp made no rule that unifies with real relations by {threshold} and explains a label: "
            "raise the option epochs, or lower threshold"
        )
    for rule in records.keys() - numbering.known:
        # Training magnifies rounding, so that a third decimal would differ between processors.
        records[rule] = replace(records[rule], confidence=max(round(scores[rule], 2), 0.01))
    return numbering.write("ctp", records)


def _within(problems: Sequence[Problem], depth: int) -> list[Problem]:
    """The problems with only the chains that take a rule, and that a proof of this depth can cover."""
    kept = [
        Problem(chains, problem.labels)
        for problem in problems
        if (chains := tuple(chain for chain in problem.chains if 2 <= len(chain) <= 2**depth))
    ]
    if not kept:
        raise DataError(
            f"ctp needs labelled pairs that are 2 to {2**depth} edges apart, and the data has none. "
            "Each step of the option depth doubles the longest"
        )
    return kept
