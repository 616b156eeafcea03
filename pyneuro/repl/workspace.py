"""The model, facts and weights behind a prompt. Prolog calls the public methods, with plain arguments.

A method builds what is new beside what is there, and takes it only at its end: an error, or Ctrl-C, loses
nothing. A world is named as `writeq` prints its id, and the common facts by the empty text.
"""

import copy
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pyneuro.console import loading, rescue
from pyneuro.console.printing import note, note_missing_members, print_result
from pyneuro.data import Data
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.binding.slips import require_tables
from pyneuro.data.origins import is_read
from pyneuro.data.paths import is_url
from pyneuro.data.relation import COMMON
from pyneuro.display.rule_text import spaced
from pyneuro.errors import DataError, ModelError, PyneuroError
from pyneuro.files import read_text
from pyneuro.grounding.binding import bind_data
from pyneuro.grounding.ranking import asks_for_items
from pyneuro.grounding.sets.fetching import FactFetcher
from pyneuro.ir.program import Cell, Member
from pyneuro.language.equal_rows import check_equal_rows
from pyneuro.language.goal_dates import GoalDates
from pyneuro.language.source import Source
from pyneuro.model.best import rank
from pyneuro.model.model import Model
from pyneuro.outputs import WEIGHTS
from pyneuro.repl.facts import EditedFacts
from pyneuro.repl.weights import Carried, carry_over, make_room
from pyneuro.runtime.untrained import members
from pyneuro.ties import ranked

# A goal at the prompt may backtrack into a model that has been replaced, so its module must stay.
_sources: list[Source] = []


@dataclass(frozen=True, slots=True)
class _State:
    model: Model
    written: Data  # the facts in the model's file
    loaded: Mapping[str, Data]  # by real path, or URL
    facts: EditedFacts
    unsaved: bool = False  # the weights were trained here, and are in no file

    def unedited(self) -> Data:
        return Data.join(self.written, *self.loaded.values())


class Workspace:
    def __init__(self, model: Model, data: Sequence[str] = ()) -> None:
        self._path = Path(model.source.file).absolute()
        self._networks = copy.deepcopy(dict(model.networks.named_children()))  # with their first values
        self._warned_of: Model | None = None
        self._is_edited = False  # rules were added or removed since the file was read
        self._fetchers: dict[int, FactFetcher] = {}  # by Prolog's thread
        _sources.append(model.source)
        facts = EditedFacts(model.program)
        self._state = _with_facts(_State(model, _take_facts(model.source), _load(data), facts))

    def module(self) -> str:
        return self._state.model.module

    def is_model(self, path: str) -> bool:
        return os.path.realpath(path) == os.path.realpath(self._path)

    def unsaved(self) -> bool:
        return self._state.unsaved

    def needs_warning(self) -> bool:
        """Whether leaving would lose weights; only once for the same ones."""
        warned, self._warned_of = self._warned_of, self._state.model
        return self._state.unsaved and warned is not self._state.model

    def worlds(self) -> list[str]:
        return list(self._state.facts.examples)

    def has_world(self, name: str) -> bool:
        return name in self._state.facts.examples

    def has_worlds(self) -> bool:
        return bool(self._state.facts.examples)

    def _bound(self) -> BoundData:
        """Tables may be loaded one by one, but nothing is computed while an input lacks its own."""
        facts, source = self._state.facts, self._state.model.source
        require_tables(source.program, facts.bound.missing, labelled=False)
        try:
            check_equal_rows(source.module, source.program, facts.bound.facts)
        except DataError:  # perhaps for rows that are removed, which a copy does not have
            return bind_data(source, facts.data())
        return facts.bound

    def score(self, goal: str, world: str) -> list[list[Any]]:
        """[atom, value, world] for all the answers that have a value, from one run of the model."""
        return self._scores(self._state.model, goal, world)

    def probabilities(self, goal: str, world: str) -> list[list[Any]]:
        return self._scores(self._precise(), goal, world)

    def most_probable(self, evidence: str, world: str) -> list[Any]:
        from pyneuro.explain.probabilities import most_probable

        found = most_probable(self._precise(), self._bound(), evidence, example=world or None)
        return [list(found.facts), found.probability]

    def _precise(self) -> Model:
        return copy.deepcopy(self._state.model).double()

    def _scores(self, model: Model, goal: str, world: str) -> list[list[Any]]:
        bound, example = self._bound(), world if self.has_world(world) else None
        if asks_for_items(model.source, bound, goal):
            best = rank(model, bound, goal, sys.maxsize, example=example, progress=True)
            note_missing_members(best.missing_members)
            return [[each.query, each.value, each.example or ""] for each in best]
        graph = model.ground(bound, [goal], example=example, progress=True, fix_members=False)
        note_missing_members(model.missing_members(graph))
        answers = (answer for answer in model.predict(graph) if answer.value is not None)
        return [[each.query, each.value, each.example or ""] for each in answers]

    def ranks(self, values: list[float]) -> list[int]:
        """The values' places, counted from 1, the highest first."""
        return ranked(range(1, len(values) + 1), lambda place: values[place - 1], lambda place: place)

    def why(self, goal: str, world: str, options: Mapping[str, Any]) -> str:
        return str(self._state.model.why(self._bound(), goal, example=world or None, **options))

    def why_not(self, goal: str, world: str) -> str:
        return str(self._state.model.why_not(self._bound(), goal, example=world or None))

    def importance(self, options: Mapping[str, Any]) -> str:
        from pyneuro.explain.importance import importance

        return str(importance(self._state.model, self._bound(), progress=True, **options))

    def seconds(self, key: str, position: int, text: str) -> int | float | None:
        """A date's, if that argument holds dates."""
        dates, argument = GoalDates(self._state.model.source, self._state.facts.bound), (key, position)
        return dates.seconds(argument, text) if dates.holds_dates(argument) else None

    def write_predictions(self, out: str, options: Mapping[str, Any]) -> None:
        from pyneuro.repl.predicting import write_predictions

        state = self._state
        data = state.unedited()
        if state.facts.edit_count and data.tables:
            raise DataError("predictions are made from the tables, without the edits: call reset_facts first")
        write_predictions(state.model, state.facts.data() if state.facts.edit_count else data, out, options)

    def discover(self, method: str, out: str, options: Sequence[Sequence[Any]]) -> None:
        from pyneuro.repl.discovering import discover

        state = self._state
        data = state.unedited()
        if state.facts.edit_count:  # the edits cover only what the model declares
            edited, declared = state.facts.data(), {*state.model.program.inputs, *state.model.program.outputs}
            others = [each for each in data.relations if each.key not in declared]
            data = replace(data, relations=others, tables=()) + edited
        discover(method, data, out, options, [*state.loaded])

    def rule_texts(self, key: str) -> list[str]:
        program = self._state.model.program
        return [spaced(program.rules[number].text) for number in program.predicates[key].rules]

    def show_facts(self, world: str, thread: int) -> None:
        """Let ordinary goals in the calling thread see a world's facts."""
        bound = self._state.facts.bound
        fetcher = self._fetchers[thread] = FactFetcher(self.module(), bound)
        fetcher.defer(bound.facts, COMMON)
        if world in bound.examples:
            fetcher.defer(bound.facts, bound.examples.index(world))

    def facts(self, name: str, pattern: Sequence[Cell | None]) -> list[list[Any]]:
        return list(self._state.facts.matching(name, pattern))

    def add_fact(self, name: str, cells: Sequence[Cell], value: Any, world: str) -> None:
        facts = self._state.facts.adding(name, cells, value, world)
        self._state = replace(self._state, facts=facts)

    def remove_facts(self, name: str, facts: Sequence[Sequence[Any]]) -> None:
        self._state = replace(self._state, facts=self._state.facts.removing(name, facts))

    def reset_facts(self) -> None:
        self._state = replace(self._state, facts=replace(self._state.facts, removed={}, typed={}))

    def load_data(self, paths: Sequence[str]) -> None:
        self._state = _with_facts(replace(self._state, loaded={**self._state.loaded, **_load(paths)}))
        data = self._state.facts.data()
        counts = [f"{count:,} of {key}" for key, count in data.counts().items()]
        note(
            f"Facts: {', '.join(counts) or 'none'}"
            + f", in {len(data.examples):,} worlds" * bool(data.examples)
        )

    def model_text(self) -> str:
        return self._state.model.source.text

    def edit_model(self, text: str) -> None:
        self._note_changes(*self._replace_model(text))
        self._is_edited = True

    def reload_model(self) -> None:
        old, carried = self._replace_model(read_text(self._file(), ModelError))
        note(f"Reloaded {self._file()}" + ", without the rules' edits at the prompt" * self._is_edited + ".")
        self._is_edited = False
        for title, names in ("Kept", carried.kept), ("Afresh", carried.afresh), ("Dropped", carried.dropped):
            if names:
                note(f"{title}: {', '.join(names)}")
        self._note_changes(old, carried)

    def _file(self) -> str:
        given = self._state.model.source.file
        return given if self.is_model(given) else str(self._path)

    def _replace_model(self, text: str) -> tuple[Model, Carried]:
        old, source = self._state.model, Source(self._file(), text)
        networks = {name: each for name, each in self._networks.items() if name in source.program.networks}
        model = Model(source, old.weights.seed, copy.deepcopy(networks))
        carried = carry_over(old, model)
        state = _with_facts(replace(self._state, model=model, written=_take_facts(source)))
        _sources.append(source)
        self._state = state
        return old, carried

    def _note_changes(self, old: Model, carried: Carried) -> None:
        model = self._state.model
        if carried.changed:
            note(f"Changed since the weights were trained, so train again: {', '.join(carried.changed)}")
        for key, output in model.program.outputs.items():
            before = old.program.outputs.get(key, output)
            if (before.task, before.classes, before.names) != (output.task, output.classes, output.names):
                model.provenance.typical_labels.pop(key, None)
                note(f"The task of {key} has changed, so its scores mean nothing until you train again.")

    def weight_names(self) -> list[str]:
        model = self._state.model
        if not model.weights.fixed and any(weight.family for weight in model.program.weights):
            note("The families have no members until you train or load weights.")
        return [member.name for member in members(model.weights)]

    def weight(self, name: str, declaration: int) -> Any:
        """What a score would read; None for a member that the model does not have."""
        weights, member = self._state.model.weights, Member(name, declaration)
        if weights.is_missing(member):
            return None
        read = weights.reader([member], weights.declarations[declaration].shape, weights.place.double)
        return read()[0].tolist()

    def train(self, options: dict[str, Any]) -> None:
        from pyneuro.training import TrainingInterrupted, train
        from pyneuro.training.settings import Settings
        from pyneuro.training.splits import Splitter, declared_folds
        from pyneuro.training.trainer import sharded_graph

        model = copy.deepcopy(self._state.model)
        model.provenance.epoch = 0
        model.provenance.adopt_types(self._state.facts.read.column_types)
        options = {"seed": model.weights.seed, "progress": True, **options}
        folds = options.pop("folds", None)
        if "checkpoint" in options:
            options["checkpoint"] = Path(options["checkpoint"]).expanduser()
        settings = Settings(**options)
        require_tables(model.program, self._state.facts.bound.missing, labelled=True)
        graph: Any = sharded_graph(model, self._state.facts.data(), settings)
        graph.require_proofs()
        once = folds is None and not declared_folds(graph)
        if once:
            make_room(model, graph.select(Splitter(model, graph, settings).single().train))
        try:
            result = train(model, graph, folds=folds, **options)
        except TrainingInterrupted as interruption:
            if not once:  # the weights of one fold are not the model's
                raise
            self._state = replace(self._state, model=model, unsaved=True)
            raise PyneuroError(f"Interrupted: {interruption}") from None
        except Exception:
            if once and model.provenance.epoch:
                self._keep_failed(model)
            raise
        self._state = replace(self._state, model=model, unsaved=True)
        note(f"The model holds the weights of epoch {result.best_epoch}.")
        print_result(result, as_json=False)

    def _keep_failed(self, model: Model) -> None:
        """The best weights of a failed run never take the place of others that are in no file."""
        if self._state.unsaved:
            rescue.save(model, rescue.beside(Path(f"{self._path.stem}.safetensors")))
        else:
            self._state = replace(self._state, model=model, unsaved=True)
            note(f"The model holds the weights of epoch {model.provenance.epoch}.")

    def save_weights(self, path: str, force: bool) -> None:
        file = Path(path).expanduser()
        if not force:
            WEIGHTS.require_room(file, "the options [force(true)]")
        if is_read(file, [self._path, *self._state.loaded]):
            raise PyneuroError(
                f"cannot write the weights to {path}: it would replace one of the files to read"
            )
        self._state.model.save(file, force=force)
        self._state = replace(self._state, unsaved=False)

    def load_weights(self, path: str, reuse: bool) -> None:
        model = copy.deepcopy(self._state.model)
        model.load(Path(path).expanduser(), reuse=reuse)
        state = replace(self._state, model=model, unsaved=False)
        trained, as_read = model.provenance.column_types, state.facts.read.column_types
        is_read_so = all(trained.get(key, found) == found for key, found in as_read.items())
        self._state = state if is_read_so else _with_facts(state)

    def reset_weights(self) -> None:
        model = copy.deepcopy(self._state.model)
        model.reset()
        self._state = replace(self._state, model=model, unsaved=False)


def _load(paths: Sequence[str]) -> dict[str, Data]:
    places = (path if is_url(path) else os.path.expanduser(path) for path in paths)  # noqa: PTH111
    return {
        place if is_url(place) else os.path.realpath(place): loading.load_data([place]) or Data()
        for place in places
    }


def _take_facts(source: Source) -> Data:
    """A grounding would add the file's own facts to any data. Taken out, they can be edited like the rest."""
    written, source.facts = source.facts, Data()
    return written


def _with_facts(state: _State) -> _State:
    """Read the tables that the model needs, once, and lay the edits over all the facts."""
    source = state.model.source
    data = state.unedited()
    # The copy remembers no earlier binding, so the facts are all in one layer.
    bound = bind_data(source, replace(data), state.model.provenance.column_types)
    facts = replace(state.facts, program=source.program, read=bound)
    if facts.edit_count:
        try:
            bind_data(source, facts.data())
        except DataError as error:
            raise DataError(f"{error}. To forget the facts that you added, call reset_facts.") from None
        note(f"Facts that stay added or removed, until reset_facts: {facts.edit_count:,}")
    if bound.passed_over:
        note(f"Passed over, as the model does not declare them: {', '.join(bound.passed_over)}")
    return replace(state, facts=facts)
