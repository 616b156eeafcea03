"""`clauses`: learn any predicate from examples, as a Prolog program or else as weighted clauses."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pyneuro.arrays import Array
from pyneuro.bridge import engine
from pyneuro.data import Data
from pyneuro.discovery.budget import UNLIMITED, Budget
from pyneuro.discovery.clauses.assuming import with_assumed_negatives
from pyneuro.discovery.clauses.knowledge import Knowledge
from pyneuro.discovery.clauses.learning import Learner
from pyneuro.discovery.clauses.lengths import Program
from pyneuro.discovery.clauses.modes import find_language, offered_keys
from pyneuro.discovery.clauses.parts import held_out_examples
from pyneuro.discovery.clauses.task import Task, task_of_facts
from pyneuro.discovery.clauses.writing import WeightedFile, crisp_file
from pyneuro.discovery.result import LEARNT_AGAIN, Discovered, Score
from pyneuro.errors import DataError, TrainingError
from pyneuro.options import between, one_of, require
from pyneuro.progress import progress_bar

BUDGET = 60
_SEARCH_SHARE = 0.85  # of the budget. The rest is for training and writing
_EPOCHS, _RATE = 40, 0.002


@dataclass(frozen=True, slots=True)
class Settings:
    """docs/discovery-clauses.md explains them. Those from `positive` on are for tables."""

    target: str | None = None
    form: str = "auto"
    longest: int = 12
    fold: int | None = None
    positive: object = None
    time: str = ""
    key: str = ""
    ignore: str = ""
    trusted: str = ""
    timeless: str = ""

    def __post_init__(self) -> None:
        require(one_of(("auto", "crisp", "weighted")), form=self.form)
        require(between(1, 50), longest=self.longest)


def discover(
    data: Data,
    *,
    seed: int = 0,
    known: str | None = None,
    progress: bool = False,
    budget: Budget = UNLIMITED,
    holdout: float = 0.2,
    **options: Any,
) -> Discovered:
    settings = Settings(**options)
    if data.tables:
        from pyneuro.discovery.clauses.table_task import hints_of, task_of_tables

        hints = hints_of(settings.time, settings.key, settings.ignore, settings.trusted, settings.timeless)
        task = task_of_tables(data, settings.target, settings.positive, hints, known)
    else:
        task = task_of_facts(data, settings.target, known)
    with progress_bar(progress, desc="clauses", unit=" rounds", leave=False) as bar:
        # The background's facts and tables belong to the thread that runs it.
        found, file = engine.in_thread(lambda: _search(task, settings, holdout, seed, budget, bar.update))
    return found if file is None or budget.is_over else _trained(found, file, task, seed)


def _search(
    task: Task, settings: Settings, holdout: float, seed: int, budget: Budget, tick: Callable[[], object]
) -> tuple[Discovered, WeightedFile | None]:
    """Also the file's writer, if it has weights that the trainer may go on with."""
    knowledge = Knowledge(task, offered_keys(task))
    language, form, remarks = find_language(knowledge), settings.form, list(task.remarks)
    random, given = np.random.default_rng(seed), len(knowledge.examples)
    if form != "weighted" and not task.data.tables:
        knowledge.examples = with_assumed_negatives(knowledge.examples, language, random)
    examples = knowledge.examples
    if examples.labels.all():
        raise DataError(
            f"{task.target} has no negative examples: add some, each as 0 :: {task.target.pattern}"
        )
    if len(examples) > given:
        form, holdout = "crisp", 0
        remarks.append(
            f"For want of negative examples, {len(examples) - given:,} other atoms were taken to be false."
        )
    learner = Learner(knowledge, language, form, settings.longest, seed, tick)
    is_training = ~held_out_examples(knowledge, holdout, settings.fold, random)
    clock, may_use_more = budget.part(_SEARCH_SHARE), not is_training.all() and settings.fold is None
    learnt = learner.learn(is_training, clock.part(0.6) if may_use_more else clock)
    is_right = learner.applier.are_right(learnt, examples)
    held_out = _score(is_right[~is_training])
    if may_use_more and not (isinstance(learnt, Program) and is_right.all()) and not clock.is_over:
        everything = np.ones(len(examples), bool)
        again = learner.learn(everything, clock)
        is_right_now = learner.applier.are_right(again, examples)
        if clock.left or is_right_now.sum() >= is_right.sum():  # or it was cut short, and is worse
            learnt, is_right, is_training, remarks = again, is_right_now, everything, [*remarks, LEARNT_AGAIN]
    if not (learnt.clauses if isinstance(learnt, Program) else learnt.features):
        remedy = "a larger --budget" if budget.was_reached else "more background, or known rules"
        raise TrainingError(
            f"no clause that was tried explains the labels of {task.target} better than none. Give {remedy}"
        )

    trained, file = examples.take(is_training), None
    if isinstance(learnt, Program):
        rules, text = crisp_file(learner.applier, learnt.bodies, trained)
    else:
        file = WeightedFile(learner.applier, learnt, trained)
        rules, text = file.written(learnt.weights)
    found = Discovered(
        "clauses", rules, text, _score(is_right[:given][is_training[:given]]), held_out, remarks
    )
    return found, file if is_training.all() else None


def _score(is_right: Array) -> Score | None:
    return Score(int(is_right.sum()), len(is_right)) if len(is_right) else None


def _trained(found: Discovered, file: WeightedFile, task: Task, seed: int) -> Discovered:
    """The search weighed a window of the examples. The trainer goes on from there, with all of them."""
    from pyneuro.training import train

    model, count = found.model(), len(file.labels)
    options = {"epochs": _EPOCHS, "lr": _RATE, "weight_decay": file.penalty / count, "seed": seed}
    result = train(model, task.data, folds=None, valid=None, holdout=0, patience=0, **options)
    rules, text = file.written(np.array([model.weights[name].item() for name in file.names]))
    return replace(
        found, rules=rules, text=text, training=Score(round(result.metrics["accuracy"] * count), count)
    )
