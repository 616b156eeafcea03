"""Which labelled atoms train a model, which stop the training, and which measure the result."""

import hashlib
import logging
from dataclasses import dataclass

import numpy as np

from pyneuro.arrays import Array
from pyneuro.errors import TrainingError
from pyneuro.model.model import Model
from pyneuro.model.query_set import QuerySet
from pyneuro.model.trained_labels import FITTED, UNSEEN
from pyneuro.training.settings import Settings

# With fewer labels than these, holding some out costs more than it tells.
FEWEST_FOR_TEST = 30
FEWEST_FOR_VALIDATION = 50
VALIDATION_FRACTION = 0.1
REGRESSION_STRATA = 5
NOTHING = np.empty(0, dtype=np.int64)

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, eq=False)
class Split:
    """Sorted positions in a graph's queries. Only `train` is never empty."""

    train: Array
    valid: Array
    test: Array
    digest: str | None = None  # of the parts, if earlier training has made them other than usual


def declared_part(graph: QuerySet, part: str | int) -> Array:
    if graph.parts is None:
        return NOTHING
    return np.flatnonzero([found == part for found in graph.parts])


def declared_folds(graph: QuerySet) -> list[int]:
    parts = set() if graph.parts is None else set(graph.parts)
    folds = sorted(part for part in parts if not isinstance(part, str))
    if folds and len(folds) < len(parts):
        raise TrainingError("the declared splits mix numbered folds with train, valid and test: use one kind")
    return folds


class Splitter:
    """Splits one graph: as the model declares, or else by seed and stratified."""

    def __init__(self, model: Model, graph: QuerySet, settings: Settings) -> None:
        self._model = model
        self._graph = graph
        self._settings = settings
        self._rows = np.arange(len(graph))
        self._strata = _strata(model, graph)
        self._units = _units(graph)

    def single(self) -> Split:
        """No label that the model was trained on is held out."""
        usual = self._single(np.full(len(self._rows), UNSEEN))
        if not (trained := self._model.trained_labels()):
            return usual
        split = self._single(trained.roles(self._graph.marks))
        if np.array_equal(split.test, usual.test) and np.array_equal(split.valid, usual.valid):
            return usual
        _log.warning(
            "The weights were trained on some of these labels before. Only the others are held out:"
            " %d for the test and %d for validation.",
            len(split.test),
            len(split.valid),
        )
        digest = hashlib.sha256(repr([split.valid.tolist(), split.test.tolist()]).encode()).hexdigest()
        return Split(split.train, split.valid, split.test, digest)

    def _single(self, roles: Array) -> Split:
        may_test, may_validate = roles == UNSEEN, roles != FITTED
        if self._graph.parts is None:
            test = self._sample(self._rows, self._settings.holdout, FEWEST_FOR_TEST, may_test)
            return self._around(test, self._rows, may_validate)
        train, valid, test = (declared_part(self._graph, part) for part in ("train", "valid", "test"))
        if not len(train):
            raise TrainingError("the declared splits assign no labelled atom to train")
        valid, test = valid[may_validate[valid]], test[may_test[test]]
        return Split(train, valid, test) if len(valid) else self._around(test, train, may_validate)

    def everything(self) -> Split:
        return self._around(NOTHING, self._rows)

    def folds(self, count: int | None) -> list[Split]:
        """The declared folds, or else `count` stratified ones (by default ten)."""
        if self._graph.parts is not None:
            return [self._around(declared_part(self._graph, k), self._rows) for k in self._declared(count)]
        count = 10 if count is None else count
        places = self._places(self._rows)
        most = int(places.max()) + 1
        if not 2 <= count <= most:
            raise TrainingError(
                f"cannot make {count} folds: there must be at least 2, and this data can fill at most {most}"
            )
        return [self._around(self._rows[places % count == fold], self._rows) for fold in range(count)]

    def _declared(self, count: int | None) -> list[int]:
        folds = declared_folds(self._graph)
        if not folds:
            raise TrainingError(
                "the model declares train, valid and test parts, which folds would mix: "
                "remove its splits directive, or skip the graph's masks, to cross-validate"
            )
        if len(folds) == 1:
            raise TrainingError(f"the declared splits put every atom in fold {folds[0]}: declare at least 2")
        if count not in (None, len(folds)):
            raise TrainingError(f"{count} folds were asked for, but the model declares {len(folds)}")
        return folds

    def _around(self, test: Array, rows: Array, allowed: Array | None = None) -> Split:
        """Of the rows outside the test, some `allowed` ones validate and the rest train."""
        rows = np.setdiff1d(rows, test)
        fraction = 0.0 if self._settings.patience == 0 else VALIDATION_FRACTION
        valid = self._sample(rows, fraction, FEWEST_FOR_VALIDATION, allowed)
        return Split(np.setdiff1d(rows, valid), valid, test)

    def _sample(self, rows: Array, fraction: float, fewest: int, allowed: Array | None) -> Array:
        """A fraction of the rows; of the `allowed` ones as many, as far as they go."""
        if len(rows) < fewest:
            return NOTHING
        usual = self._spaced(rows, fraction)
        if allowed is None or allowed[usual].all():
            return usual
        rows = rows[allowed[rows]]
        return self._spaced(rows, min(len(usual) / len(rows), 1.0)) if len(rows) else NOTHING

    def _spaced(self, rows: Array, fraction: float) -> Array:
        """Evenly spaced places take the same fraction of each stratum."""
        places = self._places(rows)
        return rows[np.floor((places + 1) * fraction + 0.5) > np.floor(places * fraction + 0.5)]

    def _places(self, rows: Array) -> Array:
        """For each row, its unit's place in a queue that is sorted by stratum and shuffled within each."""
        _, first, unit_of_row = np.unique(self._units[rows], return_index=True, return_inverse=True)
        shuffled = np.random.default_rng(self._settings.seed).permutation(len(first))
        queue = np.lexsort((shuffled, self._strata[rows[first]]))
        return np.argsort(queue)[unit_of_row]


def _strata(model: Model, graph: QuerySet) -> Array:
    """[queries] one number for each output and class, or each output and quantile of a numeric label."""
    strata = np.zeros(len(graph), dtype=np.int64)
    for key, labels in graph.labels.items():
        if not len(labels):
            continue
        output, columns = model.program.outputs[key], np.asarray(labels).reshape(len(labels), -1)
        values = columns[:, 0]
        if output.task == "regression":
            values = _quantiles(values)
        elif output.names:
            values = _rarest_classes(columns)
        strata[graph.rows(key)] = strata.max() + 1 + np.rint(values).astype(np.int64)
    return strata


def _quantiles(values: Array) -> Array:
    """From 0. Missing values come after the last."""
    known = np.sort(values[~np.isnan(values)])
    return np.where(
        np.isnan(values),
        REGRESSION_STRATA,
        known.searchsorted(values) * REGRESSION_STRATA // max(len(known), 1),
    )


def _rarest_classes(labels: Array) -> Array:
    """[atoms] for several binary labels: of each atom's pairs of a label and its class, the rarest one."""
    has = np.concatenate([labels == 0, labels == 1], axis=1)
    return has[:, np.argsort(has.sum(0), kind="stable")].argmax(1)


def _units(graph: QuerySet) -> Array:
    """[queries] what stays on one side of a split: a whole world, if there are enough of them to split."""
    worlds: dict[str | None, int] = {}
    units = np.array([worlds.setdefault(example, len(worlds)) for example in graph.examples])
    return units if len(worlds) >= FEWEST_FOR_TEST else np.arange(len(graph))
