"""The torch modules that the option --network names, for the networks that a model declares."""

import importlib
import runpy
from collections.abc import Sequence

import torch
from torch import nn

from pyneuro.errors import ModelError


def given_networks(given: Sequence[str], seed: int) -> dict[str, nn.Module]:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return dict(map(_network, given))


def _network(given: str) -> tuple[str, nn.Module]:
    name, _, target = given.partition("=")
    place, _, attribute = target.rpartition(":")
    if not (name and place and attribute):
        raise ModelError(f"cannot read --network {given}: write NAME=FILE.py:OBJECT or NAME=MODULE:OBJECT")
    try:
        names = runpy.run_path(place) if place.endswith(".py") else vars(importlib.import_module(place))
        if attribute not in names:
            raise ModelError(f"--network {given}: {place} has no {attribute}")
        found = names[attribute]
        return name, found if isinstance(found, nn.Module) else found()
    except (OSError, ImportError, SyntaxError, TypeError) as error:
        raise ModelError(f"--network {given}: {error}") from error
