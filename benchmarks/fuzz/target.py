"""What the fuzzer needs to know of a reader."""

from abc import ABC, abstractmethod
from pathlib import Path
from random import Random
from typing import ClassVar


class Target(ABC):
    file: ClassVar[str]  # the name of the spoiled file
    place: ClassVar[str]  # a pattern for where a refusal must say that the fault is

    def __init__(self, folder: Path) -> None:
        self.path = folder / self.file

    @abstractmethod
    def spoiled(self, random: Random) -> bytes: ...

    @abstractmethod
    def read(self) -> None:
        """Use the file as far as it goes. Raise AssertionError if the answer is wrong."""
