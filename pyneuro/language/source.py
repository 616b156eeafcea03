"""A model's text, and the Prolog module that it is loaded into."""

import itertools
import logging
import weakref
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any

from pyneuro.bridge import engine
from pyneuro.data import Data
from pyneuro.data.binding.slips import check_model_facts
from pyneuro.data.prolog import collect, file_and_text
from pyneuro.errors import DataError, ModelError
from pyneuro.language.arguments import Links
from pyneuro.language.bodies import Bodies
from pyneuro.language.build import build_program
from pyneuro.language.functions.registry import vocabulary

_log = logging.getLogger("pyneuro")
_numbers = itertools.count()
# The garbage collector may run anywhere, inside Prolog too, so it only notes a module for the next load.
_dropped: list[str] = []


def _watched(job: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Run a model's directives where they can neither end the process nor run for ever."""

    def confined() -> dict[str, Any]:
        engine.call("pyneuro_threads:prepare_thread")
        return job()

    return engine.in_threads([confined], "pyneuro_limits:check_directive")[0]


class Source:
    def __init__(self, file: str, text: str, said: frozenset[Hashable] = frozenset()) -> None:
        """`said` has the remarks that the user has had already, from this model in another process."""
        self._said = set(said)
        self.file = file
        self.text = text
        self.module = f"pyneuro_model_{next(_numbers)}"
        engine.consult("driver")
        weakref.finalize(self, _dropped.append, self.module)
        try:
            answer = _watched(self._load)
        except DataError as error:  # a bad fact in the model's own file
            raise ModelError(str(error)) from None
        finally:  # a misspelt variable may be the cause of an error, too
            for warning in engine.call("pyneuro_singletons:singleton_warnings(M, Ws)", M=self.module)["Ws"]:
                self.remark(f"Warning: {warning}")
        self.bodies = Bodies(self.module)
        self.program = build_program(answer["Program"])
        self.facts = Data.join(*(Data(*collect(name, [relations])) for name, relations in answer["Facts"]))
        check_model_facts(self.program, self.facts.counts())

    @cached_property
    def links(self) -> Links:
        return Links(self.module)

    def remark(self, text: str, about: Hashable = None) -> None:
        """Tell the user, unless this model has said the same about the same thing."""
        if (text, about) not in self._said:
            self._said.add((text, about))
            _log.warning("%s", text)

    def _load(self) -> dict[str, Any]:
        while _dropped:
            try:
                module = _dropped.pop()
            except IndexError:  # another thread took it
                break
            engine.call("pyneuro_loader:unload_model(M)", M=module)
        return engine.call(
            "pyneuro_driver:load_model(M, File, Text, Functions, Program, Facts)",
            M=self.module,
            Functions=vocabulary(),
            **file_and_text(self.file, self.text),
        )

    def expanded(self) -> str:
        """The model as one file, with its templates and includes written out."""
        engine.consult("language/listing")
        goal = "pyneuro_listing:expanded_text(M, File, Text, Expanded)"
        module = f"pyneuro_model_{next(_numbers)}"
        return _watched(lambda: engine.call(goal, M=module, **file_and_text(self.file, self.text)))[
            "Expanded"
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, (self.file, self.text, frozenset(self._said))

    def __deepcopy__(self, memo: object) -> "Source":
        return self
