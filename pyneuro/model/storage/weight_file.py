"""Weight files: a model's state dict in safetensors, with what it was trained for and on.

docs/weights.md gives the format. Version 1 has only the state dict and the outputs' tasks.
"""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pyneuro import outputs
from pyneuro.errors import WeightsError
from pyneuro.files import AnyPath
from pyneuro.ir.program import ColumnTypes, Output, Program, Weight, cell_text
from pyneuro.language.definitions import changed, definitions, inits
from pyneuro.model.provenance import Provenance, TypicalLabel
from pyneuro.model.storage.fields import has_type
from pyneuro.model.storage.fit import State, fitting_state
from pyneuro.model.storage.tensor_file import Format
from pyneuro.model.trained_labels import FITTED, RECORD, TrainedLabels

WEIGHTS = Format("pyneuro-weights", 2, outputs.WEIGHTS, needs_checksum=False)
TRAINED_ON = "trained_on"  # the tensor of the labels' records
REUSE = "If that is meant, give --reuse-weights, load(path, reuse=True) or load_weights(File, [reuse(true)])"

_log = logging.getLogger(__name__)


def _tasks(program: Program) -> dict[str, str]:
    return {key: _task_text(output) for key, output in program.outputs.items()}


def _task_text(output: Output) -> str:
    names = output.classes or output.names
    return f"{output.kind}([{','.join(map(cell_text, names))}])" if names else output.task


def write_weights(
    path: AnyPath, program: Program, own: State, provenance: Provenance, *, force: bool
) -> None:
    state = {key: tensor.detach().cpu().clone().contiguous() for key, tensor in own.items()}
    if len(records := provenance.labels.records()):
        state[TRAINED_ON] = torch.from_numpy(records.view(np.uint8).reshape(len(records), -1))
    trained = sorted(provenance.outputs & program.outputs.keys())
    WEIGHTS.write(
        path,
        state,
        force=force,
        outputs=_tasks(program),
        trained=trained,
        definitions=definitions(program, trained),
        inits=inits(program),
        column_types=provenance.column_types,
        typical_labels=provenance.typical_labels,
    )


def read_weights(path: AnyPath, program: Program, own: State, *, reuse: bool) -> tuple[State, Provenance]:
    """What to load in place of `own`, the model's present state, if the file fits."""
    about, state = WEIGHTS.read(path)
    try:
        stored = _entry(about, "definitions", dict[str, str])
        labels = _trained_labels(state.pop(TRAINED_ON, None))
        provenance = Provenance(labels, set(_entry(about, "trained", list[str])), _column_types(about))
        provenance.typical_labels = _typical_labels(program, about)
        constants = _new_constants(program, _entry(about, "inits", dict[str, str]))
        state, afresh = fitting_state(program, own, state, constants, reuse=reuse)
        if not reuse:
            _require_tasks(program, about.get("outputs"))
            _require_definitions(program, stored)
    except WeightsError as error:
        raise WeightsError(f"{path}: {error}") from None
    if afresh:
        _log.warning("%s has no values that fit these, so they keep their own: %s", path, ", ".join(afresh))
    return state, provenance


def _entry(about: Mapping[str, Any], name: str, declared: Any) -> Any:
    """One that the file lacks is empty."""
    if not has_type(value := about.get(name, declared()), declared):
        raise WeightsError(f"this file is damaged: its entry {name} has the wrong type")
    return value


def _new_constants(program: Program, stored_inits: Mapping[str, str]) -> list[Weight]:
    """The fixed weights that were added or given another init since the file was written."""
    statistics = {member.name for each in program.inputs.values() for member in each.statistics}
    edited = {name for name, digest in inits(program).items() if stored_inits.get(name) != digest}
    fixed = [weight for weight in program.weights if not weight.trainable and weight.name not in statistics]
    return [weight for weight in fixed if weight.name in edited] if stored_inits else []


def _column_types(about: Mapping[str, Any]) -> ColumnTypes:
    types: ColumnTypes = _entry(about, "column_types", ColumnTypes)
    if any(len(column) != 2 for columns in types.values() for column in columns):
        raise WeightsError("this file is damaged: a column is not a name and a type")
    return types


def _typical_labels(program: Program, about: Mapping[str, Any]) -> dict[str, TypicalLabel]:
    """Those of the outputs whose task has not changed."""
    stored = _entry(about, "typical_labels", dict[str, TypicalLabel])
    tasks, trained_for = _tasks(program), _entry(about, "outputs", dict[str, str]) if stored else {}
    return {key: own for key, own in stored.items() if key in tasks and trained_for.get(key) == tasks[key]}


def _trained_labels(stored: Tensor | None) -> TrainedLabels:
    if stored is None:
        return TrainedLabels()
    if stored.dtype == torch.uint8 and stored.shape[1:] == (RECORD.itemsize,):
        records = stored.numpy().reshape(-1).view(RECORD)
        if (records["role"] <= FITTED).all() and (records["name"][1:] >= records["name"][:-1]).all():
            return TrainedLabels(records)
    raise WeightsError("this file is damaged: its record of trained labels cannot be read")


def _require_tasks(program: Program, trained_for: object) -> None:
    for key, task in _tasks(program).items():
        if isinstance(trained_for, dict) and trained_for.get(key, task) != task:
            raise WeightsError(f"{key} was trained as {trained_for[key]}, but the model declares {task}")


def _require_definitions(program: Program, stored: Mapping[str, str]) -> None:
    if names := changed(program, stored):
        listed = ", ".join(names[:5]) + (", ..." if len(names) > 5 else "")
        raise WeightsError(f"since these weights were trained, the model has changed: {listed}. {REUSE}")
    if stored and not stored.keys() & program.predicates.keys():
        raise WeightsError(f"these weights were trained for rules that the model does not have. {REUSE}")
