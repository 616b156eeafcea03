"""The kinds of file that pyneuro writes, and the one rule for replacing a file.

An existing file is replaced only if it is of the kind being written, and pyneuro wrote it.
"""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import safetensors

from pyneuro.errors import DataError, ModelError, PyneuroError, TrainingError, WeightsError
from pyneuro.files import AnyPath, write_atomically

MARK = "Written by pyneuro"  # in the metadata of each page and picture
_HEADER_BYTES = 1024
_LARGEST_PLOT = 1 << 26
_IMAGE_STARTS = (b"\x89PNG", b"\xff\xd8", b"RIFF", b"%PDF", b"<?xml")
_SIGNATURE = "% Written by pyneuro discover, which replaces this file only while it is unedited: "


@dataclass(frozen=True, slots=True)
class Kind:
    name: str
    replaceable: str | None  # what `is_ours` accepts, in words
    is_ours: Callable[[Path], bool]
    error: type[PyneuroError] = PyneuroError

    def would_destroy(self, path: AnyPath) -> bool:
        """Writing loses nothing in an empty file, a pipe or a device."""
        file = Path(path)
        try:
            return file.is_file() and file.stat().st_size > 0 and not self.is_ours(file)
        except OSError as cause:
            raise self.error(f"cannot write {self.name} to {path}: {cause.strerror or cause}") from None

    def require_room(self, path: AnyPath, force_option: str = "force=True") -> None:
        if self.would_destroy(path):
            other = f"it would replace something other than {self.replaceable}"
            raise self.error(
                f"cannot write {self.name} to {path}: {other if self.replaceable else 'it exists'}."
                f" Choose another name, or give {force_option}"
            )

    def write(self, path: AnyPath, content: bytes, *, force: bool = False) -> None:
        if not force:
            self.require_room(path)
        write_atomically(path, content, self.error)


def signed(rules: str) -> str:
    """Discovered rules with a last line that shows whether someone has edited them."""
    return f"{rules}{_SIGNATURE}{hashlib.sha256(rules.encode()).hexdigest()[:16]}\n"


def _is_signed(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _HEADER_BYTES))
        if _SIGNATURE.encode() not in file.read():  # without reading all of a large file
            return False
    text = path.read_text(encoding="utf-8", errors="replace")
    return text == signed(text.rpartition(_SIGNATURE)[0])


def _has_format(name: str) -> Callable[[Path], bool]:
    def has_format(path: Path) -> bool:
        try:
            with safetensors.safe_open(path, "numpy") as file:
                return bool(json.loads((file.metadata() or {})["pyneuro"])["format"] == name)
        except (safetensors.SafetensorError, LookupError, TypeError, ValueError, RecursionError):
            return False

    return has_format


def _is_marked(starts: tuple[bytes, ...], within: int = _HEADER_BYTES) -> Callable[[Path], bool]:
    def is_marked(path: Path) -> bool:
        with path.open("rb") as file:
            content = file.read(within)
        return content.startswith(starts) and MARK.encode() in content

    return is_marked


WEIGHTS = Kind("the weights", "weights that pyneuro wrote", _has_format("pyneuro-weights"), WeightsError)
GROUNDING = Kind("the grounding", "a saved grounding", _has_format("pyneuro-grounding"), DataError)
CHECKPOINT = Kind("the checkpoint", "a checkpoint", _has_format("pyneuro-checkpoint"), TrainingError)
PAGE = Kind("the page", "a page that pyneuro wrote", _is_marked((b"<!DOCTYPE html>",)))
DIAGRAM = Kind("the picture", "a Graphviz file that pyneuro wrote", _is_marked((b"digraph",)))
PLOT = Kind("the plot", "a plot that pyneuro drew", _is_marked(_IMAGE_STARTS, _LARGEST_PLOT))
RULES = Kind("the rules", "discovered rules that nobody has edited", _is_signed, ModelError)
# These are made to be edited, so one that exists is always the user's.
FIRST_MODEL = Kind("the model", None, lambda _: False, ModelError)
FACTS = Kind("the facts", None, lambda _: False, DataError)
