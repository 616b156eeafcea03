"""Weight files: a model's state dict in safetensors, with a version and the outputs' meanings as metadata."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from pyneuro.errors import WeightsError
from pyneuro.files import AnyPath
from pyneuro.language.program import Program, cell_text, shape_text
from pyneuro.runtime.weights import MEMBERS, decode_members, parameter_name
from pyneuro.storage.tensor_file import Format

if TYPE_CHECKING:
    from pyneuro.model import Model

WEIGHTS = Format("pyneuro-weights", 1, WeightsError, needs_checksum=False)


def _tasks(program: Program) -> dict[str, str]:
    return {
        key: f"classes([{','.join(map(cell_text, output.classes))}])" if output.classes else output.task
        for key, output in program.outputs.items()
    }


def save_weights(model: "Model", path: AnyPath) -> None:
    model.weights.require_fixed()
    model.networks.require_all()
    state = {key: tensor.detach().cpu().clone().contiguous() for key, tensor in model.state_dict().items()}
    for key, parameter in model.named_parameters():
        if parameter.requires_grad and not parameter.isfinite().all():
            name = key.removeprefix("weights.")
            raise WeightsError(f"{path}: it was not written, since the weight {name} is not finite")
    WEIGHTS.write(path, state, outputs=_tasks(model.program))


def load_weights(model: "Model", path: AnyPath) -> None:
    """Nothing changes unless everything fits."""
    model.networks.require_all()
    about, state = WEIGHTS.read(path)
    try:
        _check_fit(model, state)
        trained_for = about.get("outputs")
        for key, task in _tasks(model.program).items():
            if isinstance(trained_for, dict) and trained_for.get(key, task) != task:
                raise WeightsError(f"{key} was trained as {trained_for[key]}, but the model declares {task}")
    except WeightsError as error:
        raise WeightsError(f"{path}: {error}") from None
    model.load_state_dict(state)


def _members(encoded: Tensor) -> list[str]:
    if encoded.dtype != torch.uint8:
        raise ValueError("not bytes")
    return decode_members(encoded)


def _check_fit(model: "Model", state: Mapping[str, Tensor]) -> None:
    own = {key: tensor for key, tensor in model.state_dict().items() if not key.endswith(MEMBERS)}
    shapes = {key: tuple(tensor.shape) for key, tensor in own.items()}
    lists = set()
    for weight in model.program.weights:
        key = f"weights.{parameter_name(weight)}"
        if weight.family and key in state:
            lists.add(key + MEMBERS)
            try:
                shapes[key] = (len(_members(state[key + MEMBERS])), *weight.shape)
            except (KeyError, ValueError, RecursionError):
                raise WeightsError(f"the members of {weight.name} are missing or damaged") from None
    for key, shape in shapes.items():
        name = key.removeprefix("weights.")
        if key not in state:
            raise WeightsError(f"it has no weight {name}, which the model declares")
        if state[key].shape != shape:
            skip = int(key + MEMBERS in lists and state[key].shape[:1] == shape[:1])
            found, declared = shape_text(tuple(state[key].shape[skip:])), shape_text(shape[skip:])
            raise WeightsError(f"its weight {name} has the shape {found}, but the model declares {declared}")
        _check_numbers(name, state[key], own[key].dtype, may_be_infinite=not key.startswith("weights."))
    for key in sorted(state.keys() - shapes.keys() - lists):
        raise WeightsError(
            f"it has the weight {key.removeprefix('weights.')}, which the model does not declare"
        )


def _check_numbers(name: str, given: Tensor, wanted: torch.dtype, *, may_be_infinite: bool) -> None:
    """A network's tensor may be a mask with infinities."""
    if (given.is_floating_point(), given.is_complex()) != (wanted.is_floating_point, wanted.is_complex):
        raise WeightsError(f"its weight {name} holds {given.dtype}, but the model has {wanted}")
    numbers = given.to(wanted)
    if numbers.isnan().any() or not (may_be_infinite or numbers.isfinite().all()):
        narrowed = given.is_floating_point() and given.double().isfinite().all()
        raise WeightsError(f"its weight {name} is {f'too large for {wanted}' if narrowed else 'not finite'}")
