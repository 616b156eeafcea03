"""Whether the tensors of a weight file fit a model."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from pyneuro.errors import WeightsError
from pyneuro.ir.program import Program, Weight, shape_text
from pyneuro.runtime.weights import MEMBERS, decode_members, parameter_name

State = Mapping[str, Tensor]


def fitting_state(
    program: Program, own: State, stored: State, constants: Sequence[Weight], *, reuse: bool
) -> tuple[dict[str, Tensor], list[str]]:
    """The state dict to load, and the names of the tensors that `reuse` leaves as the model has them.

    `own` is the model's present state. `constants` keep their values from it too.
    """
    declared = {_key(weight): weight for weight in program.weights}
    kept = set(map(_key, constants))
    state: dict[str, Tensor] = {}
    afresh = []
    for key in (key for key in own if not key.endswith(MEMBERS)):
        taken = own if key in kept else stored
        try:
            if taken is stored:
                _check_tensor(key, stored, own[key], declared.get(key))
        except WeightsError:
            if not reuse:
                raise
            taken = own
            afresh.append(_name(key))
        state |= {each: taken[each] for each in (key, key + MEMBERS) if each in taken}
    known = own.keys() | {key + MEMBERS for key, weight in declared.items() if weight.family}
    for key in () if reuse else sorted(stored.keys() - known):
        raise WeightsError(f"it has the weight {_name(key)}, which the model does not declare")
    return {key: tensor for key, tensor in state.items() if key in known}, afresh


def _key(weight: Weight) -> str:
    return f"weights.{parameter_name(weight)}"


def _name(key: str) -> str:
    return key.removeprefix("weights.")


def _check_tensor(key: str, stored: State, own: Tensor, weight: Weight | None) -> None:
    """`weight` is None for a tensor of a network."""
    name = _name(key)
    if key not in stored:
        raise WeightsError(f"it has no weight {name}, which the model declares")
    given, shape, skip = stored[key], tuple(own.shape), 0
    if weight is not None and weight.family:
        shape = (_member_count(stored.get(key + MEMBERS), weight), *weight.shape)
        skip = int(given.shape[:1] == shape[:1])  # a message leaves the members' axis out
    if given.shape != shape:
        found, wanted = shape_text(tuple(given.shape[skip:])), shape_text(shape[skip:])
        raise WeightsError(f"its weight {name} has the shape {found}, but the model declares {wanted}")
    _check_numbers(name, given, own.dtype, may_be_infinite=weight is None)


def _member_count(encoded: Tensor | None, weight: Weight) -> int:
    try:
        if encoded is not None and encoded.dtype == torch.uint8:
            return len(decode_members(encoded))
    except (ValueError, RecursionError):
        pass
    raise WeightsError(f"the members of {weight.name} are missing or damaged")


def _check_numbers(name: str, given: Tensor, wanted: torch.dtype, *, may_be_infinite: bool) -> None:
    """A network's tensor may be a mask with infinities."""
    if (given.is_floating_point(), given.is_complex()) != (wanted.is_floating_point, wanted.is_complex):
        raise WeightsError(f"its weight {name} holds {given.dtype}, but the model has {wanted}")
    numbers = given.to(wanted)
    if numbers.isnan().any() or not (may_be_infinite or numbers.isfinite().all()):
        narrowed = given.is_floating_point() and given.double().isfinite().all()
        raise WeightsError(f"its weight {name} is {f'too large for {wanted}' if narrowed else 'not finite'}")
