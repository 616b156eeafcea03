"""Reading users' text files, and writing files so that a crash leaves the old one whole."""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pyneuro.errors import PyneuroError

AnyPath = str | os.PathLike[str]


def cache_folder() -> Path:
    import platformdirs  # slow to import, and most runs need no cache

    return Path(os.environ.get("PYNEURO_CACHE") or platformdirs.user_cache_dir("pyneuro")).expanduser()


def read_text(path: AnyPath, error: type[PyneuroError]) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as cause:
        raise error(f"{path}: cannot read it: {cause.strerror}") from None
    except UnicodeDecodeError as cause:
        line = cause.object.count(b"\n", 0, cause.start) + 1
        raise error(f"{path}:{line}: this is not UTF-8 text: save the file as UTF-8") from None


def is_tensor_file(path: AnyPath) -> bool:
    """A safetensors file starts with the 8-byte length of its JSON header. Text has no zero bytes."""
    try:
        if not Path(path).is_file():  # a pipe can be read only once
            return False
        with Path(path).open("rb") as file:
            return file.read(9)[4:] == b"\0\0\0\0{"
    except OSError:
        return False


def is_special(path: AnyPath) -> bool:
    """A pipe or a device, such as /dev/stdout, which is written to and must never be replaced."""
    return Path(path).exists() and not Path(path).is_file()


def write_atomically(path: AnyPath, content: bytes, error: type[PyneuroError]) -> None:
    with replacing(path, error) as draft:
        draft.write_bytes(content)


@contextmanager
def replacing(path: AnyPath, error: type[PyneuroError]) -> Iterator[Path]:
    """A file to write, which takes the place of `path` if all goes well. A pipe or a device is its own."""
    try:
        if is_special(path):
            yield Path(path)
        else:
            yield from _draft_of(Path(os.path.realpath(path)))
    except OSError as cause:
        raise error(f"{path}: cannot write it: {cause.strerror}") from None


def _draft_of(target: Path) -> Iterator[Path]:
    draft = target.with_name(f".pyneuro-{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():  # no more people may read the draft than the target
                draft.chmod(target.stat().st_mode | stat.S_IWUSR)
            yield draft
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
