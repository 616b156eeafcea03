"""Rule discovery: from facts and labels to a model file that a person can read."""

from __future__ import annotations

from dataclasses import asdict, replace
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from pyneuro.discovery.result import Discovered, Rule
from pyneuro.errors import TrainingError
from pyneuro.outputs import signed

if TYPE_CHECKING:
    from pyneuro.data import Data

__all__ = ["METHODS", "Discovered", "Rule", "discover", "options_of"]

METHODS = ("chart", "r5", "ctp", "ntp", "dilp")
_COMMON = ("seed", "known", "progress")
_KINDS = {bool: "true or false", int: "a whole number", float: "a number"}


def discover(
    method: str,
    data: Data,
    *,
    seed: int = 0,
    known: str | None = None,
    progress: bool = False,
    **options: object,
) -> Discovered:
    """Find rules that explain the labels. `known` is the text of a Prolog file of rules to start from."""
    defaults = options_of(method)
    for name, value in options.items():
        if name not in defaults:
            raise TrainingError(f"{method} has no option {name}; it has: {', '.join(defaults)}")
        kind = type(defaults[name])
        fits = type(value) is kind or value is None or (kind is float and type(value) is int)
        if kind in _KINDS and not fits:
            raise TrainingError(f"{method}'s option {name} takes {_KINDS[kind]}, not {value!r}")
    found = _module(method).discover(data, seed=seed, known=known, progress=progress, **options)
    return replace(found, text=signed(found.text))


def options_of(method: str) -> dict[str, object]:
    """A method's own options, with their defaults."""
    module = _module(method)
    defaults = asdict(module.Settings()) if hasattr(module, "Settings") else {}
    defaults |= module.discover.__kwdefaults__
    return {name: value for name, value in defaults.items() if name not in _COMMON}


def _module(method: str) -> ModuleType:
    """It has a function `discover`, whose keywords are the options, and may have `Settings` with more."""
    if method not in METHODS:
        raise TrainingError(f"there is no discovery method {method!r}; there are: {', '.join(METHODS)}")
    return import_module(f"pyneuro.discovery.{method}")
