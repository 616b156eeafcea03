"""The libraries of the extra `notebook`, which may be missing."""

from importlib import import_module
from types import ModuleType

from pyneuro.errors import PyneuroError


def require(name: str, purpose: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        raise PyneuroError(f"{purpose} needs {name} ({error}): pip install {name}") from None
