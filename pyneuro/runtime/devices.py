"""A device by its name, if this machine has it."""

import os

import torch

from pyneuro.errors import DeviceError


def find_device(name: str | torch.device) -> torch.device:
    """Under torchrun, plain `cuda` is the GPU of this process."""
    try:
        device = torch.device(name)
    except RuntimeError:
        raise DeviceError(f"there is no device {name}: name one such as cpu, cuda or cuda:1") from None
    if device.type == "cuda":
        if device.index is None and "LOCAL_RANK" in os.environ:
            device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        if (device.index or 0) >= (count := torch.cuda.device_count()):
            cause = f"finds {count} GPUs" if torch.backends.cuda.is_built() else "was built without CUDA"
            raise DeviceError(f"the device {device} is not available: this torch {cause}")
    try:
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError):  # each backend has its own way to be absent
        raise DeviceError(f"the device {device} is not available: this torch cannot compute on it") from None
    return device


def generators_of(device: torch.device) -> dict[str, torch.Generator]:
    """What dropout and networks draw from on this device, by the type of device."""
    gpus = {"cuda": torch.cuda.default_generators[device.index]} if device.type == "cuda" else {}
    return {"cpu": torch.default_generator, **gpus}
