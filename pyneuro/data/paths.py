"""What a DATA argument names: a URL, or a file or folder with options, as in `edges.tsv?header=no`."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, fields
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from pyneuro.errors import DataError
from pyneuro.files import AnyPath, is_tensor_file

Format = Literal["csv", "json", "parquet", "xlsx"]

_FORMATS: dict[str, Format] = {
    **dict.fromkeys((".csv", ".tsv", ".csv.gz", ".tsv.gz"), "csv"),
    **dict.fromkeys((".jsonl", ".ndjson", ".jsonl.gz", ".ndjson.gz"), "json"),
    ".parquet": "parquet",
    ".xlsx": "xlsx",
}

_URL = re.compile(r"://|:[^/\\].*@|^\w\w+:.*@|password=")
_NOT_DATA = re.compile(
    r"(readme|licen[cs]e|copying|changelog|notes|makefile|requirements|_success)(\.txt)?|thumbs\.db|desktop\.ini"
    r"|.*\.(md|rst|pdf|docx|html|png|jpe?g|svg|dot|py|ipynb|sh|toml|ya?ml|log|safetensors)",
    re.IGNORECASE,
)
POPPER_FILES = ("bk.pl", "exs.pl", "bias.pl")
_TRIPLE_PARTS = {"train": "train", "test": "test"} | dict.fromkeys(
    ("valid", "validation", "val", "dev"), "valid"
)
_TRIPLE, _LONGEST_TRIPLE = rb"[^\t]+\t[^\t]+\t[^\t]+|[^(),]+\([^(),]+,[^(),]+\)\.", 10_000
_ANSWERS = {"yes": True, "true": True, "no": False, "false": False}
_CHOICES: dict[str, dict[str, Any]] = {
    "header": _ANSWERS,
    "quote": _ANSWERS,
    "delimiter": {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "},
    "decimal": {"point": ".", "comma": ","},
    "dates": {"dmy": "dmy", "mdy": "mdy"},
}
_KINDS = ("integer", "float", "text", "date", "boolean")


@dataclass(frozen=True, slots=True)
class FileOptions:
    """What the user says about a file. None leaves it to the file."""

    header: bool | None = None
    quote: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None  # the mark
    dates: str | None = None  # dmy or mdy
    types: tuple[tuple[str, str], ...] = ()  # columns and their kinds


def file_options(given: dict[str, Any], where: str) -> FileOptions:
    """From the words of a DATA argument, or from the keywords of `Data.load`."""
    known = [field.name for field in fields(FileOptions)]
    options: dict[str, Any] = {}
    for name, value in given.items():
        if name not in known:
            raise DataError(f"{where}: there is no option {name}: the options are {', '.join(known)}")
        if name == "types":
            options[name] = _types(value, where)
            continue
        choices = _CHOICES[name]
        options[name] = choices.get(str(value).lower(), value)
        if options[name] not in (*choices.values(), None):
            raise DataError(f"{where}: {name} must be one of {', '.join(choices)}, not {value!r}")
    return FileOptions(**options)


def _types(given: Any, where: str) -> tuple[tuple[str, str], ...]:
    if isinstance(given, dict):
        types = tuple(given.items())
    else:
        types = tuple(pair.rpartition(":")[::2] for pair in str(given).split(","))
    if not all(name and kind in _KINDS for name, kind in types):
        raise DataError(f"{where}: write types=COLUMN:TYPE,... with each type one of {', '.join(_KINDS)}")
    return types


def is_url(thing: object) -> bool:
    """Also one that is mistyped, since a message about a missing file would repeat its password."""
    text = os.fspath(thing) if isinstance(thing, str | os.PathLike) else ""
    return bool(_URL.search(text)) and not os.path.exists(text)  # noqa: PTH110 (it never raises)


def split_options(argument: AnyPath) -> tuple[Path, dict[str, str]]:
    """A file that has a question mark in its name is taken as it is."""
    path, mark, options = os.fspath(argument).rpartition("?")
    if not (path and mark and "=" in options) or os.path.exists(argument):  # noqa: PTH110
        return Path(argument), {}
    return Path(path), dict(option.partition("=")[::2] for option in options.split("&"))


def plain_path(argument: AnyPath) -> Path | None:
    """The file or folder, without its options. None for a URL."""
    return None if is_url(argument) else split_options(argument)[0]


def files_read(argument: AnyPath) -> list[Path]:
    """Every file that `Data.load` may read for this argument. A URL gives none."""
    path = plain_path(argument)
    if path is None:
        return []
    entries = folder_entries(path) if is_folder(path) else [path]
    parts = (sorted(each.rglob("*.parquet")) if each.is_dir() else [each] for each in entries)
    return list(chain.from_iterable(parts))


def table_format(path: Path) -> tuple[str, Format | None]:
    """The name of a file's table, and the format that its suffix stands for."""
    suffix = next((suffix for suffix in _FORMATS if path.name.lower().endswith(suffix)), None)
    return (path.name[: -len(suffix)], _FORMATS[suffix]) if suffix else (path.name.split(".")[0], None)


def is_folder(path: Path) -> bool:
    """A folder of Parquet parts is one table, not a folder of tables."""
    return os.path.isdir(path) and path.suffix.lower() != ".parquet"  # noqa: PTH112 (it never raises)


def folder_entries(folder: Path) -> list[Path]:
    """The tables and files of facts in a folder."""
    return (
        triple_files(folder) or problem_files(folder) or [path for path in _visible(folder) if _is_read(path)]
    )


def problem_files(folder: Path) -> list[Path]:
    """Those of a Popper problem, which may have others beside it; or of the folder's one Aleph problem."""
    popper = [folder / name for name in POPPER_FILES if (folder / name).is_file()]
    if len(popper) == len(POPPER_FILES):
        return popper
    aleph = [path for path in _visible(folder) if path.suffix == ".b" and path.with_suffix(".f").is_file()]
    if len(aleph) > 1:
        raise DataError(
            f"{folder}: it has several problems: name one of {', '.join(each.name for each in aleph)}"
        )
    return [
        own for path in aleph for suffix in (".b", ".f", ".n") if (own := path.with_suffix(suffix)).is_file()
    ]


def triple_part(path: Path) -> str | None:
    """The part of a knowledge graph that a file of this name holds."""
    return _TRIPLE_PARTS.get(path.stem.lower()) if path.suffix.lower() in (".txt", ".nl") else None


def triple_files(folder: Path) -> list[Path]:
    """Those of a knowledge graph. Beside other data, its train.txt must have three fields a line."""
    visible = _visible(folder)
    files = [path for path in visible if triple_part(path) and path.is_file()]
    training = [path for path in files if triple_part(path) == "train"]
    if not training or any(table_format(path)[1] for path in visible):
        return []
    if any(map(_is_read, visible)):
        with suppress(OSError), training[0].open("rb") as file:
            return files if re.fullmatch(_TRIPLE, file.readline(_LONGEST_TRIPLE).strip()) else []
    return files


def _is_read(path: Path) -> bool:
    return path.suffix.lower() == ".pl" or table_format(path)[1] is not None


def passed_over(folder: Path) -> list[Path]:
    """What is not read with a folder, though it may be data."""
    return [path for path in _visible(folder) if not _is_read(path) and _may_be_data(path)]


def _may_be_data(path: Path) -> bool:
    if path.is_dir():
        return any(map(_is_read, chain(path.glob("*"), path.glob("*/*"))))
    return not (_NOT_DATA.fullmatch(path.name) or is_tensor_file(path))


def _visible(folder: Path) -> list[Path]:
    """Excel keeps a lock file, ~$NAME, beside an open workbook."""
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    except OSError as error:
        raise DataError(f"{folder}: cannot read it: {error.strerror}") from None
