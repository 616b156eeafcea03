"""The errors of a translation."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyneuro.errors import ExportError


class Refusal(ExportError):
    """Something has no exact translation."""

    def __init__(self, cause: str, where: str | None = None) -> None:
        super().__init__(cause if where is None else f"{where}: cannot export to SQL: {cause}")
        self.cause, self.where = cause, where


class NeedsArguments(Refusal):
    """A refusal that may go away if the caller gives more arguments."""


@contextmanager
def located(where: str) -> Iterator[None]:
    """A refusal gets the place of the innermost rule or clause."""
    try:
        yield
    except Refusal as refusal:
        raise (refusal if refusal.where else type(refusal)(refusal.cause, where)) from None
