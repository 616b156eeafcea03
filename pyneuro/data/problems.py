"""The learning problems of Popper, Aleph, Progol and GILPS, as facts, labels and a Bias."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pyneuro.bridge import engine
from pyneuro.data.bias import Bias, Clause, Mode, read_popper_bias
from pyneuro.data.paths import POPPER_FILES
from pyneuro.data.prolog import collect, file_and_text
from pyneuro.data.relation import Relation
from pyneuro.errors import DataError
from pyneuro.files import read_text

_SECTIONS = {".f": "positive", ".n": "negative"}
_MODE = re.compile(r"^[ \t]*:-\s*(modeh|modeb|mode|read_all)\(", re.MULTILINE)
_PROGOL_END = re.compile(r"^([ \t]*:-.*?)\?[ \t]*(%.*)?$", re.MULTILINE)


def has_modes(text: str) -> bool:
    return ":-" in text and bool(_MODE.search(text))


def is_popper_file(path: Path) -> bool:
    """Its examples alone are plain facts."""
    return (
        path.name in ("bk.pl", "bias.pl") and sum(path.with_name(name).is_file() for name in POPPER_FILES) > 1
    )


class ProblemReader:
    def __init__(self) -> None:
        self.bias, self.files = Bias(), list[Path]()
        self._relations: list[Relation] = []
        self._denied: list[Relation] = []
        self._undirected: list[Mode] = []
        self._determinations: list[tuple[str, str]] = []

    def read(self, path: Path, section: str = "background") -> None:
        """With the files that it loads. Aleph's NAME.b comes with NAME.f and NAME.n."""
        if any(path.exists() and path.samefile(each) for each in self.files):
            return
        text = read_text(path, DataError)
        self.files.append(path)
        if path.name == "bias.pl" and not has_modes(text):
            self.bias = replace(read_popper_bias(text), clauses=self.bias.clauses, skipped=self.bias.skipped)
            return
        self.read_text(str(path), text, _SECTIONS.get(path.suffix, section))
        for suffix in _SECTIONS if path.suffix == ".b" else ():
            if path.with_suffix(suffix).exists():
                self.read(path.with_suffix(suffix))

    def read_text(self, file: str, text: str, section: str = "background") -> None:
        engine.consult("language/problems")
        goal = "pyneuro_problems:read_problem(File, Text, Section, Relations, Denied, Notes)"
        given = file_and_text(file, _PROGOL_END.sub(r"\1.", text) if "?" in text else text)
        found = engine.in_thread(lambda: engine.call(goal, **given, Section=section))
        self._relations += collect(file, [found["Relations"]]).relations
        self._denied += collect(file, [found["Denied"]]).relations
        for kind, line, *fields in found["Notes"]:
            self._note(kind, fields, Path(file), f"{file}:{line}")

    def _note(self, kind: str, fields: list[Any], path: Path, where: str) -> None:
        match kind, fields:
            case "clause", [name, arity, text, names]:
                self.bias.clauses.append(Clause(f"{name}/{arity}", text, names, where))
            case "kept", [text, names]:
                self.bias.clauses.append(Clause("", text, names, where))
            case "mode", [side, name, arguments]:
                mode = Mode(
                    name, tuple(role for role, _ in arguments), tuple(type_ for _, type_ in arguments)
                )
                {"modeh": self.bias.heads, "modeb": self.bias.bodies}.get(side, self._undirected).append(mode)
            case "determination", [head, body]:
                self._determinations.append((head, body))
            case "load" | "read_all", [name]:
                endings = (".b",) if kind == "read_all" else (".pl", "")
                paths = [each for ending in endings if (each := path.parent / f"{name}{ending}").is_file()]
                if not paths:
                    raise DataError(
                        f"{where}: this loads {name}, and there is no file {path.parent / name}{endings[0]}"
                    )
                self.read(paths[0])
            case _:
                self.bias.skipped.append(f"{where}: {fields[0]}")

    def relations(self) -> list[Relation]:
        """Once every file is read. In Progol's form, a head's facts are its positive examples."""
        bias, learnt = self.bias, {head for head, _ in self._determinations}
        bias.heads += [mode for mode in self._undirected if mode.name in learnt]
        bias.bodies += self._undirected
        if learnt:
            used = {body for _, body in self._determinations}
            bias.bodies = [mode for mode in bias.bodies if mode.name in used]
        bias.has_recursion |= bool({mode.name for mode in bias.heads} & {mode.name for mode in bias.bodies})
        heads = {f"{mode.name}/{len(mode.roles)}" for mode in bias.heads}
        denied = [each for each in self._denied if each.key in heads]
        places = tuple(f"{each.where(row)}: " for each in denied for row in range(len(each)))
        bias.skipped = [each for each in bias.skipped if not each.startswith(places)]
        labelled = {each.key for each in self._relations if each.values is not None}
        stated = {each.key for each in denied} - labelled
        return [
            *(
                replace(each, values=np.ones(len(each), object)) if each.key in stated else each
                for each in self._relations
            ),
            *denied,
        ]
