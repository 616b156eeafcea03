"""What our files share: safetensors, with a format's name, its version and a checksum as metadata."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from pyneuro.files import AnyPath
from pyneuro.outputs import Kind


def checksum(tensors: Mapping[str, Tensor]) -> str:
    """Safetensors has none, and a flipped bit in an index or a value would still be a valid file."""
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {str(tensor.dtype).removeprefix('torch.')} {list(tensor.shape)}\n".encode())
        if tensor.numel():
            digest.update(tensor.reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()


@dataclass(frozen=True, slots=True)
class Format:
    name: str
    version: int
    kind: Kind
    needs_checksum: bool = True  # if not, a file may lack one

    def write(self, path: AnyPath, tensors: dict[str, Tensor], *, force: bool = False, **more: Any) -> None:
        about = {"format": self.name, "version": self.version, **more, "sha256": checksum(tensors)}
        # One entry, since safetensors writes several in no fixed order.
        self.kind.write(path, safetensors.torch.save(tensors, {"pyneuro": json.dumps(about)}), force=force)

    def read(self, path: AnyPath) -> tuple[dict[str, Any], dict[str, Tensor]]:
        """The description and the tensors, if the file is whole and this release can read it."""
        error = self.kind.error
        try:
            with safetensors.safe_open(path, "pt") as file:
                about = json.loads((file.metadata() or {}).get("pyneuro", "{}"))
                tensors = {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118
        except OSError as cause:
            raise error(f"{path}: cannot read it: {cause}") from None
        except (safetensors.SafetensorError, ValueError, RuntimeError) as cause:
            raise error(f"{path}: this is not a whole {self.name} file: {cause}") from None
        if not isinstance(about, dict) or about.get("format") != self.name:
            raise error(f"{path}: this is not a {self.name} file")
        if not isinstance(version := about.get("version"), int):
            raise error(f"{path}: this is not a {self.name} file: it has no version")
        if version > self.version:
            raise error(f"{path}: its format version is {version}, which needs a newer pyneuro")
        if (self.needs_checksum or "sha256" in about) and about.get("sha256") != checksum(tensors):
            raise error(f"{path}: this file is damaged: its checksum is wrong")
        return about, tensors
