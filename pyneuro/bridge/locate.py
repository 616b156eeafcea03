"""Choose one SWI-Prolog and make it the one that Janus starts.

Left alone, Janus loads the library that it was linked to but takes Prolog's home from the first `swipl` on
PATH, and a home of another version aborts the process.
"""

import codecs
import contextlib
import ctypes
import functools
import importlib.util
import locale
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pyneuro.errors import PrologMissing

OLDEST = (9, 1, 12)

INSTALL = """\
In a checkout of pyneuro, run `make setup`. Otherwise install SWI-Prolog in one of these ways:
  conda-forge:         micromamba create -p ~/swipl -c conda-forge swi-prolog=9.2.9
  Debian 13 or later:  sudo apt install swi-prolog-nox
  macOS:               brew install swi-prolog
and then build Janus against it:"""


@dataclass(frozen=True, slots=True)
class Prolog:
    """An installation of SWI-Prolog."""

    executable: Path
    version: tuple[int, int, int]
    home: Path
    library: Path  # libswipl


class _Unusable(Exception):
    """Why one executable will not do."""


@functools.cache
def prepare() -> Prolog:
    """Set this process up for `import janus_swi`, or raise `PrologMissing` with what to install."""
    extension = _janus_extension()
    prolog = _choose(extension)
    if not extension:
        raise PrologMissing(f"janus-swi is not installed. Run:\n{janus_commands(str(prolog.executable))}")
    try:
        # Once loaded, this library answers Janus's request for libswipl, wherever Janus was built.
        ctypes.CDLL(str(prolog.library), mode=ctypes.RTLD_GLOBAL)
    except OSError as error:
        raise _missing([f"{prolog.executable}: its library does not load: {error}"]) from None
    os.environ["SWI_HOME_DIR"] = str(prolog.home)
    _leave_ascii_locale()
    return prolog


def _leave_ascii_locale() -> None:
    """In the C locale, Prolog can neither name nor read a file with accents.

    Python makes the same change by itself (PEP 538), but not under LC_ALL=C.
    """
    if codecs.lookup(locale.getencoding()).name != "ascii":
        return
    with contextlib.suppress(locale.Error):
        locale.setlocale(locale.LC_CTYPE, "C.UTF-8")
        # Prolog takes its locale from the environment when it starts.
        os.environ["LC_ALL" if os.environ.get("LC_ALL") else "LC_CTYPE"] = "C.UTF-8"


def find() -> Prolog:
    """The Prolog that `prepare` would load."""
    return _choose(_janus_extension())


def janus_commands(executable: str) -> str:
    """How to build Janus. Later setuptools refuse its metadata, and GCC 15's default dialect its source."""
    return (
        "  pip install 'setuptools>=77.0.3,<81'\n"
        f"  SWIPL={shlex.quote(executable)} CFLAGS='-O2 -std=gnu17' \\\n"
        "    pip install --force-reinstall --no-cache-dir --no-build-isolation janus-swi"
    )


def library_folder() -> Path:
    """The folder of pyneuro's Prolog sources: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    shipped = package / "prolog"
    return shipped if shipped.is_dir() else package.parent / "prolog"


def _choose(extension: bytes) -> Prolog:
    refusals = []
    linked = re.search(rb"libswipl\.(?:so\.)?(\d+)", extension)
    for executable in _candidates(extension):
        try:
            prolog = _read(executable) or _ask(executable)
            if linked and (major := int(linked[1])) != prolog.version[0]:
                version = dotted(prolog.version)
                raise _Unusable(f"is version {version}, but janus-swi was built for version {major}")
            return prolog
        except _Unusable as reason:
            refusals.append(f"{executable}: {reason}")
    raise _missing(list(dict.fromkeys(refusals)))


def _candidates(extension: bytes) -> Iterator[Path]:
    """Executables, best first."""
    # Janus's run path is HOME/lib/ARCH of the Prolog that it was built against.
    for home, arch in re.findall(rb"[\0:](/[^\0:]+)/lib/([^\0:/]+)(?=[\0:])", extension):
        built_against = Path(os.fsdecode(home), "bin", os.fsdecode(arch), "swipl")
        if os.access(built_against, os.X_OK):
            yield built_against
    if named := os.environ.get("SWIPL"):
        yield Path(shutil.which(named) or named)
        return  # another Prolog in place of the one asked for would be a surprise
    # `make setup` links its choice into the environment's bin/, which need not be on PATH.
    for folder in (f"{sys.prefix}/bin", *os.get_exec_path()):
        if found := shutil.which("swipl", path=folder):
            yield Path(found)


def _read(executable: Path) -> Prolog | None:
    """Describe HOME/bin/ARCH/swipl from the files around it, which saves the 40 ms of starting it."""
    real = executable.resolve()
    home = real.parent.parent.parent
    library = home / "lib" / real.parent.name / "libswipl.so"
    try:
        header = (home / "include" / "SWI-Prolog.h").read_bytes()
    except OSError:
        return None
    number = re.search(rb"#define PLVERSION (\d+)", header)
    if not (number and library.is_file() and real.is_file()):
        return None
    return Prolog(executable.absolute(), _version(int(number[1])), home, library)


def _ask(executable: Path) -> Prolog:
    # swipl takes its home from either variable, even when that is another version's.
    environment = {name: text for name, text in os.environ.items() if name not in ("SWI_HOME_DIR", "SWIPL")}
    try:
        dump = subprocess.run(
            [executable, "--dump-runtime-variables"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment,
            timeout=30,
            check=True,
        ).stdout
    except OSError as error:
        raise _Unusable(f"cannot be run: {error.strerror}") from None
    except subprocess.SubprocessError:
        raise _Unusable("does not answer --dump-runtime-variables") from None
    variables = dict(re.findall(r'^(\w+)="(.*)";', os.fsdecode(dump), re.MULTILINE))
    if not variables.get("PLVERSION", "").isdigit() or "PLBASE" not in variables:
        raise _Unusable("is not SWI-Prolog")
    version = _version(int(variables["PLVERSION"]))
    if not variables.get("PLLIBSWIPL"):
        raise _Unusable("was built without a shared library")
    return Prolog(executable.absolute(), version, Path(variables["PLBASE"]), Path(variables["PLLIBSWIPL"]))


def _version(number: int) -> tuple[int, int, int]:
    version = (number // 10000, number // 100 % 100, number % 100)
    if version < OLDEST:
        raise _Unusable(f"version {dotted(version)} is too old")
    return version


def _janus_extension() -> bytes:
    """The contents of Janus's compiled module, without importing it; empty if it is not installed."""
    spec = importlib.util.find_spec("janus_swi")
    for folder in (spec and spec.submodule_search_locations) or ():
        for path in Path(folder).glob("_swipl.*"):
            return path.read_bytes()
    return b""


def _missing(refusals: list[str]) -> PrologMissing:
    lines = [f"pyneuro needs SWI-Prolog {dotted(OLDEST)} or later, and found none that it can use."]
    lines += [f"  {refusal}" for refusal in refusals]
    return PrologMissing("\n".join([*lines, INSTALL, janus_commands("/path/to/swipl")]))


def dotted(version: tuple[int, int, int]) -> str:
    return ".".join(map(str, version))
