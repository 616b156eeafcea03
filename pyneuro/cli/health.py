"""What `pyneuro doctor` looks at. It must run when torch or Prolog cannot, so each is imported late."""

import multiprocessing
import platform
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import closing
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from pyneuro.bridge import locate
from pyneuro.errors import PrologMissing, PyneuroError

Details = dict[str, str]

_DISTRIBUTION = "pyneuro-logic"
_FOR_DEVELOPERS = ("dev", "bench")
_REINSTALL = "Install pyneuro again, with: pip install --force-reinstall --no-deps WHEEL_OR_CHECKOUT"

# The weight must come to 2, since a is 1 + 2 away from c, and b is 2 away.
_MODEL = """:- use_module(library(pyneuro)).
:- input(road/2, []).  :- output(fare/1, regression).  :- weight(rate, [], [init(0)]).
far(X) <= road(X, c).
far(X) <= road(X, Y), far(Y).
fare(X) <= rate * far(X).
"""
_DATA = "1 :: road(a, b).  2 :: road(b, c).  6 :: fare(a).  4 :: fare(b)."


class Finding(NamedTuple):
    facts: Details
    problem: str | None = None  # with what to do about it


def examine() -> Iterator[tuple[str, Finding]]:
    """Each part's finding. A part that needs a broken one is left out."""
    yield "python", Finding({"version": platform.python_version(), "executable": sys.executable})
    yield "pyneuro", _pyneuro()
    yield "prolog", (prolog := _prolog())
    sound = prolog.problem is None
    with closing(_Apart()) as apart:
        if sound:
            rebuild = f"Build it with:\n{locate.janus_commands(prolog.facts['executable'])}"
            yield "janus", (janus := apart.run(_janus, rebuild))
            sound = janus.problem is None
        yield "torch", (torch := apart.run(_torch, "Install it with: pip install --force-reinstall torch"))
        yield "packages", (packages := _packages())
        if sound and torch.problem is None and packages.problem is None:
            yield "self-check", apart.run(_self_check, _REINSTALL)


class _Apart:
    """Runs checks in another process, since a library that was built for something else may abort it."""

    def __init__(self) -> None:
        self._pool = _new_pool()

    def close(self) -> None:
        self._pool.shutdown()

    def run(self, check: Callable[[], Details], remedy: str) -> Finding:
        try:
            return Finding(self._pool.submit(check).result())
        except BrokenExecutor:
            self._pool = _new_pool()
            return Finding({}, f"It crashes the process. {remedy}")
        except PrologMissing as error:  # which has its own remedy
            return Finding({}, str(error))
        except Exception as error:
            return Finding({}, f"{type(error).__name__}: {error}\n{remedy}")


def _new_pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def _pyneuro() -> Finding:
    library = locate.library_folder()
    facts = {
        "version": _version(_DISTRIBUTION) or "not installed",
        "package": str(Path(__file__).parents[1]),
        "library": str(library),
    }
    whole = (library / "pyneuro.pl").is_file()
    return Finding(facts, None if whole else f"Its Prolog files are missing. {_REINSTALL}")


def _prolog() -> Finding:
    try:
        prolog = locate.find()
    except PrologMissing as error:
        return Finding({}, str(error))
    paths = {"executable": prolog.executable, "home": prolog.home, "library": prolog.library}
    return Finding({"version": locate.dotted(prolog.version), **{name: str(p) for name, p in paths.items()}})


def _janus() -> Details:
    from pyneuro.bridge import engine

    engine.call("true")
    package = Path(str(sys.modules["janus_swi"].__file__)).parent
    return {"version": _version("janus-swi") or "unknown", "package": str(package)}


def _torch() -> Details:
    import torch

    devices = [f"cuda:{n} ({torch.cuda.get_device_name(n)})" for n in range(torch.cuda.device_count())]
    devices += ["mps"] if torch.backends.mps.is_available() else []
    return {
        "version": str(torch.__version__),
        "package": str(Path(torch.__file__).parent),
        "devices": ", ".join(["cpu", *devices]),
        "threads": str(torch.get_num_threads()),
    }


def _packages() -> Finding:
    """The other requirements, and the extras, which may be absent."""
    declared = metadata.requires(_DISTRIBUTION) if _version(_DISTRIBUTION) else None
    absent: dict[str, list[str]] = {"required": []}
    for line in declared or ():
        requirement, _, marker = line.partition(";")
        name = re.split(r"[^\w.-]", requirement)[0]
        extra = found[1] if (found := re.search(r"extra == .([\w-]+)", marker)) else "required"
        if extra not in _FOR_DEVELOPERS and name not in ("torch", "janus-swi"):
            absent.setdefault(extra, []).extend([] if _version(name) else [requirement.strip()])
    required = absent.pop("required")
    facts = {
        extra: f"optional: pip install {shlex.join(names)}" if names else "installed"
        for extra, names in absent.items()
    }
    facts["dot"] = shutil.which("dot") or "optional, to draw DOT files: install Graphviz"
    return Finding(facts, f"Some are missing: pip install {shlex.join(required)}" if required else None)


def _self_check() -> Details:
    from pyneuro.data import Data
    from pyneuro.model.model import Model
    from pyneuro.training import train

    model = Model.from_text(_MODEL)
    train(model, Data.from_text(_DATA), epochs=150, lr=0.1)
    if not abs((rate := model.weights["rate"].item()) - 2) < 0.01:
        raise PyneuroError(f"a weight that should come to 2 came to {rate:g}")
    return {"result": f"proved a recursive model, and trained its weight to {rate:.2f}, as it should"}


def _version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None
