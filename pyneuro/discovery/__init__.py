"""Rule discovery: from facts and labels to a model file that a person can read."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import asdict, replace
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from pyneuro.discovery.budget import Budget
from pyneuro.discovery.result import Discovered, Rule, Score
from pyneuro.errors import TrainingError
from pyneuro.options import POSITIVE, between, require
from pyneuro.outputs import signed

if TYPE_CHECKING:
    from pyneuro.data import Data
    from pyneuro.data.relation import Relation

__all__ = ["METHODS", "Discovered", "Rule", "Score", "discover", "options_of"]

METHODS = ("clauses", "paths", "chart", "r5", "ctp", "ntp", "dilp")
_COMMON = ("seed", "known", "progress", "budget", "holdout")
_KINDS = {bool: "true or false", int: "a whole number", float: "a number"}


def discover(
    method: str,
    data: Data,
    *,
    seed: int = 0,
    known: str | None = None,
    progress: bool = False,
    budget: float | None = None,
    holdout: float = 0.2,
    **options: object,
) -> Discovered:
    """Find rules that explain the labels. `known` is the text of a Prolog file of rules to start from.

    After `budget` seconds, or Ctrl-C, it gives the best rules so far. `holdout` is the most of the labels
    that are kept aside to measure them.
    """
    require(POSITIVE.or_none(), budget=budget)
    require(between(0, 0.5), holdout=holdout)
    module, defaults = _module(method), options_of(method)
    clock = Budget(budget or getattr(module, "BUDGET", math.inf))
    for name, value in options.items():
        if name not in defaults:
            raise TrainingError(f"{method} has no option {name}; it has: {', '.join(defaults)}")
        kind = type(defaults[name])
        fits = type(value) is kind or value is None or (kind is float and type(value) is int)
        if kind in _KINDS and not fits:
            raise TrainingError(f"{method}'s option {name} takes {_KINDS[kind]}, not {value!r}")

    def learn(given: Data, own: Budget, **more: object) -> Discovered:
        run: Callable[..., Discovered] = module.discover
        return run(given, seed=seed, known=known, progress=progress, budget=own, **more, **options)

    def is_label(relation: Relation) -> bool:
        return options.get("target") in (None, relation.name, relation.key)

    with clock.ended_by_interrupt():
        if "holdout" in module.discover.__kwdefaults__:
            found = learn(data, clock, holdout=holdout)
        else:
            from pyneuro.discovery.holding_out import measured

            found = measured(learn, data, is_label, holdout=holdout, seed=seed, budget=clock)
    cause = "Interrupted" if clock.is_interrupted else "The budget cut the search short"
    remarks = [*found.remarks, *[f"{cause}: these are the best rules so far."] * clock.was_reached]
    return replace(found, text=signed(found.text), remarks=remarks)


def options_of(method: str) -> dict[str, object]:
    """A method's own options, with their defaults."""
    module = _module(method)
    defaults = asdict(module.Settings()) if hasattr(module, "Settings") else {}
    defaults |= module.discover.__kwdefaults__
    return {name: value for name, value in defaults.items() if name not in _COMMON}


def _module(method: str) -> ModuleType:
    """It has a function `discover`, whose keywords are the options. If `holdout` is one, it measures itself.

    It may have `Settings` with more options, and a default `BUDGET`.
    """
    if method not in METHODS:
        raise TrainingError(f"there is no discovery method {method!r}; there are: {', '.join(METHODS)}")
    return import_module(f"pyneuro.discovery.{method}")
