"""Checks on the methods' options."""

from pyneuro.errors import TrainingError


def require_counts(least: int, **counts: int) -> None:
    for name, value in counts.items():
        if type(value) is not int or value < least:
            raise TrainingError(f"{name} must be a whole number of at least {least}, not {value!r}")
