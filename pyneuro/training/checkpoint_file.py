"""The file of a checkpoint, whose format docs/commands.md gives."""

import json
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from pyneuro import outputs
from pyneuro.errors import TrainingError
from pyneuro.files import AnyPath
from pyneuro.model.storage.tensor_file import Format
from pyneuro.training.state import Epoch, SavedRun, under
from pyneuro.training.stopping import EarlyStopping

CHECKPOINT = Format("pyneuro-checkpoint", 2, outputs.CHECKPOINT)


def write_checkpoint(path: AnyPath, made_for: Mapping[str, Any], runs: Mapping[str, SavedRun]) -> None:
    contents = {"made_for": made_for, "runs": [_describe(title, run) for title, run in runs.items()]}
    tensors = {"contents": torch.frombuffer(bytearray(json.dumps(contents).encode()), dtype=torch.uint8)}
    for number, run in enumerate(runs.values()):
        # Copies, since safetensors refuses two names for one tensor.
        tensors |= {
            f"{number}.{name}": t.to("cpu", copy=True).contiguous() for name, t in run.tensors.items()
        }
    CHECKPOINT.write(path, tensors)


def _describe(title: str, run: SavedRun) -> dict[str, Any]:
    return {
        "title": title,
        "history": [[epoch.train_loss, epoch.valid_loss] for epoch in run.history],
        "best_epoch": run.best_epoch,
        "stream_epoch": run.stream_epoch,
        "averaged_steps": run.averaged_steps,
        "waited": run.stopping.waited,
        # Text, as these start at infinity, which JSON cannot hold.
        "lowest": [repr(run.stopping.lowest_train), repr(run.stopping.lowest_valid)],
    }


def read_checkpoint(path: AnyPath) -> tuple[dict[str, Any], dict[str, SavedRun]]:
    """What it was made for, and its runs by their titles."""
    _, tensors = CHECKPOINT.read(path)
    try:
        contents = json.loads(tensors["contents"].numpy().tobytes())
        made_for = dict(contents["made_for"])
        return made_for, {
            run["title"]: _run(run, f"{number}.", tensors) for number, run in enumerate(contents["runs"])
        }
    except (KeyError, ValueError, TypeError, RecursionError) as error:
        raise TrainingError(f"{path}: this checkpoint is damaged: {error!r}") from None


def _run(run: Mapping[str, Any], prefix: str, tensors: Mapping[str, Tensor]) -> SavedRun:
    own = under(prefix, tensors)
    own.pop("losses_at_lowest", None)  # only version 1 has it
    train, valid = map(float, run["lowest"])
    return SavedRun(
        tuple(Epoch(number, *losses) for number, losses in enumerate(run["history"], start=1)),
        run["best_epoch"],
        EarlyStopping(0, run["waited"], train, valid),  # its patience is in the schedule
        run["stream_epoch"],
        int(run.get("averaged_steps", 0)),
        own,
    )
