"""What kernels need to work under torch.func and forward mode. It rests on some of torch's internals."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd import forward_ad


def is_transforming() -> bool:
    """Whether a tensor may carry a tangent or a hidden batch axis, which `requires_grad` does not tell."""
    return torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0


def is_plain_call(tensors: Iterable[Tensor]) -> bool:
    """Whether these are plain tensors in single precision, and nothing traces, casts or transforms them."""
    if torch.compiler.is_compiling() or torch._C._get_tracing_state() or torch._C._len_torch_dispatch_stack():
        return False
    if is_transforming() or torch.is_autocast_enabled("cpu"):
        return False
    return all(type(each) in (Tensor, nn.Parameter) and each.dtype is torch.float32 for each in tensors)


def is_batched_gradient(tensor: Tensor) -> bool:
    """From the older vmap of torch.autograd, behind `vectorize=True` and `is_grads_batched=True`."""
    return torch._C._functorch.is_legacy_batchedtensor(tensor)


@contextmanager
def outside_transforms() -> Iterator[None]:
    """For making tensors that are cached, and so outlive the call's transforms and its inference mode."""
    with torch._C._DisableFuncTorch(), torch.inference_mode(False):
        yield


@contextmanager
def tracking_outer_tangents() -> Iterator[None]:
    """For a Function's `jvp`, in which torch turns forward mode off: jacfwd of jacfwd would give zeros."""
    with forward_ad._set_fwd_grad_enabled(True):
        yield


def pullback(function: Callable[..., Tensor], *arguments: Tensor) -> Callable[[Tensor], tuple[Tensor, ...]]:
    """The function's transposed Jacobians, times a vector. Where gradients are on, it has them too."""
    if is_transforming():
        return torch.func.vjp(function, *arguments)[1]
    # Plain autograd lets the fast kernels run.
    with torch.enable_grad():
        own = [t.view_as(t) if t.requires_grad else t.detach().requires_grad_() for t in arguments]
        result = function(*own)

    def pull(vector: Tensor) -> tuple[Tensor, ...]:
        if not result.requires_grad:
            return tuple(map(torch.zeros_like, own))
        again = torch.is_grad_enabled()  # the gradient will itself be differentiated
        return torch.autograd.grad(
            result, own, vector, retain_graph=True, create_graph=again, materialize_grads=True
        )

    return pull


def pushforward(function: Callable[..., Tensor], *arguments: Tensor) -> Callable[..., Tensor]:
    """The function's Jacobians times a vector each, added up. It is the transpose of the pullback.

    Unlike torch.func.jvp, this works inside forward mode.
    """
    result, pull, *_ = torch.func.vjp(function, *arguments)
    push: Any = torch.func.vjp(pull, torch.zeros_like(result))[1]
    return lambda *vectors: push(vectors)[0]
