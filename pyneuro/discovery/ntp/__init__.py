"""Neural theorem proving (Rocktäschel and Riedel, 2017): rules that complete a knowledge graph."""

from typing import Any

from pyneuro.data import Data
from pyneuro.discovery.ntp.training import Settings, Trained, fit
from pyneuro.discovery.result import Discovered
from pyneuro.options import between, require

__all__ = ["Settings", "Trained", "discover", "fit"]


def discover(
    data: Data,
    *,
    seed: int = 0,
    known: str | None = None,
    progress: bool = False,
    min_confidence: float = 0.05,
    **settings: Any,
) -> Discovered:
    """Find rules that derive the binary facts of `data` from each other. It needs no labels."""
    require(between(0, 1), min_confidence=min_confidence)
    trained = fit(data, Settings(**settings), seed=seed, known=known, progress=progress)
    return trained.discovered(min_confidence)
