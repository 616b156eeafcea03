"""Scores for a model's rows as a table, under the user's own column names and types."""

import logging
from datetime import date

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data import Data
from pyneuro.errors import DataError, ModelError, WeightsError
from pyneuro.ir.program import Program
from pyneuro.language.goal_dates import GoalDates
from pyneuro.model.model import Model
from pyneuro.predictions.columns import with_distinct_names
from pyneuro.predictions.destination import Inputs
from pyneuro.predictions.naming import Named
from pyneuro.predictions.ranking import ranked_columns
from pyneuro.predictions.result import Predictions, score_columns
from pyneuro.predictions.rows import all_rows_of, rows_without_label
from pyneuro.predictions.rows_at import rows_at
from pyneuro.predictions.scoring import goal_texts, score_atoms
from pyneuro.predictions.subject import Rows, Subject
from pyneuro.runtime.untrained import are_random

__all__ = ["Predictions", "predict"]

_log = logging.getLogger(__name__)


def predict(
    model: Model,
    data: Data | None = None,
    *,
    at: str | float | date | np.datetime64 | None = None,
    all_rows: bool = False,
    top: int | None = None,
    output: str | None = None,
    untrained: bool = False,
    progress: bool = False,
) -> Predictions:
    """Score the rows that have no label; or `all_rows`; or each entity `at` a time.

    A ranking gives each query's `top` items. `output` picks one of several outputs. With `untrained`,
    random weights will do.
    """
    if not isinstance(data, Data | None):
        raise DataError(
            f"predict takes a Data, not {type(data).__name__}: see Data.load and Data.from_tables"
        )
    if at is not None and all_rows:
        raise DataError("score either all the rows, or each entity at a date, and not both")
    key, data = _output_key(model.program, output), data or Data()
    if not untrained and are_random(model.program, model.weights):
        raise WeightsError("the weights are untrained: train or load them, or set the option untrained")
    ranking = model.program.outputs[key].ranking
    if top is not None and ranking is None:
        raise ModelError(f"only a ranking has best items, and {key} is none: leave out --top")
    subject = Subject(model, data, key)
    if at is not None:
        rows = rows_at(subject, at)
    else:
        rows = all_rows_of(subject) if all_rows else rows_without_label(subject)
    if ranking:
        named, proved, missing = ranked_columns(model, rows, ranking.argument, top, progress=progress)
        _remark(model, rows, "Queries without a candidate that has a proof, whose row is empty", ~proved)
    else:
        named, proved, missing = _scored_columns(model, rows, progress=progress)
    inputs = Inputs(model.program, data, [model.source.file])
    return Predictions(with_distinct_names(named), int((~proved).sum()), missing, inputs)


def _output_key(program: Program, name: str | None) -> str:
    keys = [key for key in program.outputs if name in (None, key, key.rpartition("/")[0])]
    if len(keys) == 1:
        return keys[0]
    if not program.outputs:
        raise ModelError(
            "the model has no output to predict: declare one, as in :- output(Name/Arity, binary)."
        )
    cause = "the model has several outputs" if keys else f"the model has no output {name}"
    raise ModelError(f"{cause}: choose from {', '.join(keys or program.outputs)} with --output")


def _scored_columns(model: Model, rows: Rows, *, progress: bool) -> tuple[list[Named], Array, list[str]]:
    """Also a mask of the rows that have a proof, and the missing members."""
    output, scores = (
        model.program.outputs[rows.atoms.key],
        score_atoms(model, rows.bound, rows.atoms, progress=progress),
    )
    given = "empty" if output.unproved is None else "the declared one"
    _remark(model, rows, f"Rows without a proof, whose score is {given}", ~scores.proved)
    is_finite = np.isfinite(scores.values.reshape(len(rows.atoms), -1)).all(1)
    _remark(model, rows, "Rows whose score is not finite", scores.proved & ~is_finite)
    keys = rows.keys or rows.naming.of_atoms(rows.atoms)
    return keys + score_columns(output, scores.values), scores.proved, scores.missing_members


def _remark(model: Model, rows: Rows, what: str, mask: Array) -> None:
    if count := int(mask.sum()):
        first = goal_texts(rows.atoms.take(mask.nonzero()[0][:1]))
        [shown] = GoalDates(model.source, rows.bound).with_dates(first)
        _log.warning("%s: %s of %s. The first is %s.", what, f"{count:,}", f"{len(mask):,}", shown)
