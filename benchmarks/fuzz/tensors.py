"""Weight files and saved groundings."""

import json
from pathlib import Path
from random import Random

import numpy as np
import safetensors.torch
import torch

from benchmarks.fuzz import mutations
from benchmarks.fuzz.models import run, small_data
from benchmarks.fuzz.target import Target
from pyneuro import Graph, Model, PyneuroError
from pyneuro.model.storage.tensor_file import checksum

TYPES = [
    *[torch.float64, torch.float16, torch.bfloat16, torch.float8_e4m3fn, torch.complex64, torch.bool],
    *[torch.uint8, torch.int8, torch.int32, torch.int64, torch.uint32, torch.uint64],
]


def _spoiled_tensor(random: Random, tensor: torch.Tensor) -> torch.Tensor:
    flat = tensor.flatten().clone()
    match random.randrange(5):
        case 0:
            return tensor.to(random.choice(TYPES))
        case 1:
            return random.choice(
                [flat[:0], flat[1:], flat.repeat(2), tensor[None], flat.sum(dtype=flat.dtype)]
            )
        case 2 if tensor.is_floating_point():
            return torch.full(tensor.shape, random.choice([np.nan, np.inf, 1e300, -1.0]), dtype=torch.float64)
    if len(flat):
        flat[random.randrange(len(flat))] = random.choice([0, 1, 2, 3, 100])
    return flat.reshape(tensor.shape)


def _spoiled_json(random: Random, encoded: torch.Tensor) -> torch.Tensor:
    text = json.dumps(mutations.by_json(random, json.loads(bytes(encoded.numpy())), ["@"]))
    return torch.tensor(list(text.replace('"@"', "[" * 3000 + "]" * 3000).encode()), dtype=torch.uint8)


class _TensorFile(Target):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.model = Model(Path(__file__).with_name("forms.pl"))
        self.graph = self.model.ground(small_data(self.model.program))

    def remember(self) -> None:
        self.content = self.path.read_bytes()
        with safetensors.safe_open(self.path, "pt") as file:
            self.about = json.loads(file.metadata()["pyneuro"])

    def tensors(self, random: Random, encoded: str) -> dict[str, torch.Tensor]:
        """With one spoiled. The one named `encoded` holds JSON."""
        tensors = safetensors.torch.load(self.content)
        name = random.choice(sorted(tensors))
        match random.randrange(10):
            case 0:
                del tensors[name]
            case 1:
                tensors[name + "0"] = tensors[name].clone()
            case 2 | 3 | 4 | 5:
                tensors[encoded] = _spoiled_json(random, tensors[encoded])
            case _:
                tensors[name] = _spoiled_tensor(random, tensors[name])
        return tensors


class Weights(_TensorFile):
    file = place = "weights.safetensors"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.model.save(self.path)
        self.remember()

    def spoiled(self, random: Random) -> bytes:
        if random.random() < 0.5:
            return random.choice([mutations.by_bytes, mutations.by_header])(random, self.content)
        members = next(name for name in self.model.state_dict() if name.endswith("#members"))
        unchecked = {name: entry for name, entry in self.about.items() if name != "sha256"}
        return safetensors.torch.save(self.tensors(random, members), {"pyneuro": json.dumps(unchecked)})

    def read(self) -> None:
        before = {name: tensor.clone() for name, tensor in self.model.state_dict().items()}
        try:
            self.model.load(self.path)
        except PyneuroError:
            torch.testing.assert_close(dict(self.model.state_dict()), before, rtol=0, atol=0)
            raise
        given = safetensors.torch.load_file(self.path)
        for name, parameter in self.model.named_parameters():
            assert given[name].is_floating_point(), f"{name} was read from {given[name].dtype}"
            assert parameter.isfinite().all() and parameter.equal(given[name].float()), name


class Groundings(_TensorFile):
    file = place = "grounding.safetensors"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.graph.save(self.path)
        self.remember()
        self.forged = False

    def spoiled(self, random: Random) -> bytes:
        self.forged = random.random() < 0.8
        if not self.forged:
            return random.choice([mutations.by_bytes, mutations.by_header])(random, self.content)
        # With a checksum that fits, as a file from a faulty writer has.
        tensors, about = self.tensors(random, "contents"), self.about
        if not {tensor.dtype for tensor in tensors.values()} & {torch.bfloat16, torch.float8_e4m3fn}:
            about = about | {"sha256": checksum(tensors)}
        return safetensors.torch.save(tensors, {"pyneuro": json.dumps(about)})

    def read(self) -> None:
        graph = Graph.load(self.path)
        if not self.forged:
            assert self.model.predict(graph) == self.model.predict(self.graph)
        try:
            run(Model.from_graph(graph), graph)
        except PyneuroError:  # the file is read, and such errors speak of its rules
            return
