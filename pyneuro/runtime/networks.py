"""The torch modules that a model's rules call as functions."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from pyneuro.errors import ModelError
from pyneuro.ir.program import SCALARS, Network, shape_text
from pyneuro.language.functions.definition import same_rows


class Networks(nn.Module):
    def __init__(self, declared: Mapping[str, Network], given: Mapping[str, nn.Module]) -> None:
        super().__init__()
        for name, module in given.items():
            if name not in declared:
                known = ", ".join(declared) or "none"
                raise ModelError(f"the model declares no network {name}; it declares {known}")
            if not isinstance(module, nn.Module):
                raise ModelError(f"{declared[name].where}: the network {name} is not a torch.nn.Module")
            self._modules[name] = module
        self.declared = declared
        self._first = copy.deepcopy(self.state_dict())

    def reset(self) -> None:
        """Back to the values that the modules came with, so that no fold starts from another's training."""
        lazy = (nn.parameter.UninitializedParameter, nn.parameter.UninitializedBuffer)
        for name, tensor in self._first.items():
            if isinstance(tensor, lazy):
                raise ModelError(
                    f"cannot reset the lazy weight {name}: run the network once before giving it"
                )
        self.load_state_dict(self._first)

    def have_first_values(self) -> bool:
        return all(
            not nn.parameter.is_lazy(self._first[name]) and torch.equal(now, self._first[name].to(now))
            for name, now in self.named_parameters()
        )

    def require_all(self) -> None:
        for name in self.declared:
            self[name]

    def __getitem__(self, name: str) -> nn.Module:
        module = self._modules.get(name)
        if module is None:
            raise ModelError(
                f"{self.declared[name].where}: the network {name} was not given: pass"
                f' networks={{"{name}": module}} to Model, or --network {name}=FILE.py:NAME'
            )
        return module

    def forward(self, name: str, *arguments: Tensor) -> Tensor:
        declared, batch = self.declared[name], same_rows(arguments)
        network, rows = self[name], len(batch[0])
        torch.clear_autocast_cache()  # or a whole training under autocast would use the first step's weights
        try:
            with _running_statistics(network) if rows == 1 else nullcontext():
                result = network(*batch)
        except RuntimeError as error:
            shapes = " and ".join(shape_text(tuple(each.shape[1:])) for each in batch)
            raise ModelError(f"{declared.where}: the network {name} failed on {shapes}: {error}") from error
        allowed = SCALARS if declared.shape in SCALARS else (declared.shape,)
        if not isinstance(result, Tensor) or result.shape not in [(rows, *shape) for shape in allowed]:
            found = shape_text(tuple(result.shape)) if isinstance(result, Tensor) else type(result).__name__
            raise ModelError(
                f"{declared.where}: shape mismatch: for a batch of {rows}, the network {name} should give"
                f" {shape_text((rows, *declared.shape))}, but gave {found}"
            )
        return result.reshape(rows, *declared.shape)


@contextmanager
def _running_statistics(network: nn.Module) -> Iterator[None]:
    """A batch norm that gets one value for each channel normalises it as in evaluation mode.

    However large the batch, a rare predicate or the top of a recursion may have a single atom.
    """

    def choose_mode(norm: nn.Module, arguments: tuple[Tensor, ...]) -> None:
        norm.train(arguments[0].numel() > arguments[0].shape[1])

    with ExitStack() as afterwards:
        for module in network.modules():
            if isinstance(module, _BatchNorm) and module.training:
                afterwards.callback(module.train)
                afterwards.callback(module.register_forward_pre_hook(choose_mode).remove)
        yield
