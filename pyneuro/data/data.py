"""`Data`: facts that belong to no model yet."""

import logging
import os
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pyneuro.data import paths
from pyneuro.data.bias import Bias
from pyneuro.data.columns import read_columns
from pyneuro.data.memory import Memory
from pyneuro.data.origins import Origin, local_path
from pyneuro.data.paths import FileOptions, is_url
from pyneuro.data.problems import ProblemReader, has_modes, is_popper_file
from pyneuro.data.prolog import read_facts
from pyneuro.data.relation import Examples, Reading, Relation, join_readings
from pyneuro.errors import DataError
from pyneuro.files import read_text

if TYPE_CHECKING:
    from pyneuro.data.tables.table import Store

_DATABASE_SUFFIXES = {".sqlite": "sqlite", ".sqlite3": "sqlite", ".duckdb": "duckdb"}
_UNREAD = re.compile(r".*\.(json|xls[mb]?|ods|feather|arrow|orc|avro|xml|gz|bz2|xz|zst|zip)", re.IGNORECASE)
_FORMATS = (
    "Tables are .csv, .tsv and .jsonl files, also as .gz, and .parquet and .xlsx files. Name a database or"
    " an inner folder by itself, and other text as in edges.txt?delimiter=tab"
)
_log = logging.getLogger(__name__)

Names = str | Collection[str]


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Data:
    """Facts and labels, in one world or in many small ones. Join two with `+`."""

    relations: Sequence[Relation] = ()
    examples: Sequence[str] = ()  # the worlds' names, as `writeq` prints them
    tables: Sequence["Store"] = ()  # the files, frames and databases that hold tables, all unread
    origins: Sequence[Origin] = ()  # the files and folders that were loaded
    biases: Sequence[Bias] = ()  # what learning problems have beside facts. Only discovery reads them
    memory: Memory = field(default_factory=Memory, init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "examples", Examples.of(self.examples))

    @staticmethod
    def load(*things: Any, **options: Any) -> "Data":
        """Take files of facts or tables, folders of them, and databases by file, URL or connection.

        Nothing in them is run. Tables are read when a model is grounded, as it says which columns it needs.
        `options` say how files of tables are written: header, quote, delimiter, decimal, dates and types.
        A path may have its own, as in "edges.tsv?header=no&quote=no".
        """
        paths.file_options(options, "Data.load")
        named = [paths.plain_path(thing) for thing in things if isinstance(thing, str | os.PathLike)]
        alone = {os.path.realpath(path) for path in named if path}
        local = [local_path(thing) for thing in things if isinstance(thing, str | os.PathLike)]
        stamped = Data(origins=[Origin.of(path) for path in local if path])  # before anything is read
        return Data.join(stamped, *(part for thing in things for part in _parts(thing, options, alone)))

    @staticmethod
    def from_tables(frames: Mapping[str, Any]) -> "Data":
        """Take pandas or polars frames as tables, under the names given."""
        from pyneuro.data.tables.frames import Frames

        return Data(tables=[Frames(frames)])

    @staticmethod
    def from_text(text: str, name: str = "<data>") -> "Data":
        """Read facts as a data file holds them. Messages call the text `name`."""
        return Data(*read_facts(name, text))

    @staticmethod
    def from_columns(name: str, *columns: Any, values: Any = None, examples: Any = None) -> "Data":
        """Facts of one predicate, from an array or list for each argument.

        `values` has each fact's value or label, and `examples` the name of its world.
        """
        return Data(*read_columns(name, columns, values, examples))

    @staticmethod
    def from_frame(
        name: str,
        frame: Any,
        columns: Sequence[str] | None = None,
        *,
        value: str | Sequence[str] | None = None,
        example: str | None = None,
    ) -> "Data":
        """Facts of one predicate from a pandas or polars frame. Several `value` columns make a vector."""
        valued = [value] if isinstance(value, str) else list(value or ())
        known = list(frame.columns)
        taken = [title for title in known if title not in (*valued, example)] if columns is None else columns
        for title in (*taken, *valued, *([] if example is None else [example])):
            if known.count(title) != 1:
                raise DataError(f"the frame for {name} needs one column {title}, and has {known}")
        values = None if value is None else frame[value if isinstance(value, str) else valued].to_numpy()
        examples = None if example is None else frame[example].to_numpy()
        read = read_columns(name, [frame[title].to_numpy() for title in taken], values, examples, taken)
        return Data([replace(each, origin="frame") for each in read.relations], read.examples)

    @staticmethod
    def from_pyg(
        graphs: Any, *, examples: Any = None, skip: Names = (), tensors: Names = (), split: int | None = None
    ) -> "Data":
        """Facts from PyG's `Data` or `HeteroData`; or from a `Batch`, list or data set, a world for each.

        `examples` names the worlds, `skip` has attributes to leave out, and `tensors` those whose values
        will be replaced. `split` picks a column of masks that hold several splits.
        """
        from pyneuro.data.graphs.pyg import read_pyg

        return Data(*read_pyg(graphs, examples, _names(skip), _names(tensors), split))

    @staticmethod
    def from_networkx(graphs: Any, *, examples: Any = None, skip: Names = (), tensors: Names = ()) -> "Data":
        """Facts from a networkx graph, or from a list of them. The options are those of `from_pyg`."""
        from pyneuro.data.graphs.networkx_graphs import read_networkx

        return Data(*read_networkx(graphs, examples, _names(skip), _names(tensors)))

    @staticmethod
    def from_graph_dicts(
        graphs: Any, *, examples: Any = None, skip: Names = (), tensors: Names = ()
    ) -> "Data":
        """Facts from a dict of nodes, edges, senders, receivers and globals, a list of them, or a batch."""
        from pyneuro.data.graphs.graph_dicts import read_graph_dicts

        return Data(*read_graph_dicts(graphs, examples, _names(skip), _names(tensors)))

    @staticmethod
    def join(*parts: "Data") -> "Data":
        """All the facts together. Examples with the same name are one world."""
        facts = join_readings(Reading(part.relations, part.examples) for part in parts)
        tables = dict.fromkeys(store for part in parts for store in part.tables)
        origins = dict.fromkeys(origin for part in parts for origin in part.origins)
        joined = Data(*facts, list(tables), list(origins), [bias for part in parts for bias in part.biases])
        # Such a part holds most of the facts, or may. A smaller one must not keep the others alive.
        size = sum(map(len, joined.relations))
        for part in parts:
            if part.tables or (not tables and 2 * sum(map(len, part.relations)) > size):
                joined.memory.join_family(part.memory)
                break
        return joined

    def __add__(self, other: "Data") -> "Data":
        return Data.join(self, other)

    def origins_now(self) -> tuple[Origin, ...]:
        """Facts are read when they are loaded, and tables when they are grounded."""
        return tuple(origin.with_tables_as_now() if self.tables else origin for origin in self.origins)

    def has_connection(self) -> bool:
        """Whether a table is in a database that was not given as a file."""
        if not self.tables:
            return False
        from pyneuro.data.databases.connecting import Borrowed, Server

        return any(isinstance(store, Borrowed | Server) for store in self.tables)

    def counts(self) -> dict[str, int]:
        """How many facts each predicate has, repeats included. Tables have none until they are read."""
        counts: Counter[str] = Counter()
        for relation in self.relations:
            counts[relation.key] += len(relation)
        return dict(counts)

    def __repr__(self) -> str:
        listed = [f"{key}: {count:,}" for key, count in self.counts().items()]
        listed += [store.label for store in self.tables]
        return f"Data({', '.join([f'{len(self.examples):,} examples'] * bool(self.examples) + listed)})"


def _names(given: Names) -> Collection[str]:
    return [given] if isinstance(given, str) else given


def _parts(thing: Any, keywords: dict[str, Any], alone: Collection[str]) -> list[Data]:
    """A file that is also given `alone`, perhaps with options, is not read again with its folder."""
    if isinstance(thing, Data):
        return [thing]
    if is_url(thing) or not isinstance(thing, str | os.PathLike):
        from pyneuro.data.databases.connecting import from_connection, from_url

        return [Data(tables=[from_url(os.fspath(thing)) if is_url(thing) else from_connection(thing)])]
    path, own = paths.split_options(thing)
    options = paths.file_options(keywords | own, str(path))
    if not paths.is_folder(path):
        return [_from_file(path, options, has_own_options=bool(own))]
    if options.types:
        raise DataError(f"{path}: types belong to one file: name it beside the folder, as FILE?types=...")
    if triples := paths.triple_files(path):
        from pyneuro.data.triples import TripleFile

        return [Data(tables=[TripleFile(each) for each in triples if os.path.realpath(each) not in alone])]
    if problem := paths.problem_files(path):
        return [_from_problem(problem)]
    entries = paths.folder_entries(path)
    others = ", ".join(each.name for each in paths.passed_over(path) if os.path.realpath(each) not in alone)
    if not entries:
        found = f". It has {others}" * bool(others)
        raise DataError(f"{path}: this folder has no .pl files and no tables{found}. {_FORMATS}")
    if others:
        _log.warning("%s: not read with this folder: %s. %s", path, others, _FORMATS)
    return _folder_parts(path, [each for each in entries if os.path.realpath(each) not in alone], options)


def _folder_parts(folder: Path, entries: Sequence[Path], options: FileOptions) -> list[Data]:
    """A file with modes is a whole problem, and loads those files that it needs."""
    programs = [each for each in entries if each.suffix.lower() == ".pl"]
    texts = {each: read_text(each, DataError) for each in programs if not database_backend(each)}
    mains = [each for each, text in texts.items() if has_modes(text)]
    if len(mains) > 1:
        raise DataError(
            f"{folder}: it has several problems: name one of {', '.join(each.name for each in mains)}"
        )
    parts = [_from_problem(mains)] if mains else []
    loaded = {origin.path for part in parts for origin in part.origins}
    rest = [each for each in entries if os.path.abspath(each) not in loaded]  # noqa: PTH100 (as an Origin has it)
    return parts + [
        _from_program(each, texts[each]) if each in texts else _from_file(each, options) for each in rest
    ]


def _from_program(path: Path, text: str) -> Data:
    return (
        _from_problem([path]) if has_modes(text) or is_popper_file(path) else Data.from_text(text, str(path))
    )


def _from_problem(files: Sequence[Path]) -> Data:
    reader = ProblemReader()
    for path in files:
        reader.read(path, "examples" if path.name == "exs.pl" else "background")
    return Data(reader.relations(), origins=list(map(Origin.of, reader.files)), biases=[reader.bias])


def _from_file(path: Path, options: FileOptions, *, has_own_options: bool = False) -> Data:
    is_table = paths.table_format(path)[1] is not None
    if not is_table and (backend := database_backend(path)):
        from pyneuro.data.databases.connecting import DatabaseFile

        if has_own_options:
            raise DataError(f"{path}: a database takes no options")
        return Data(tables=[DatabaseFile(path, backend)])
    if path.suffix.lower() == ".pl" and has_own_options:
        raise DataError(f"{path}: a file of facts takes no options")
    is_said = has_own_options or (options != FileOptions() and path.suffix.lower() != ".pl")
    if (is_table or is_said) and os.path.exists(path):  # noqa: PTH110 (it never raises)
        from pyneuro.data.files.store import File

        if not (path.is_file() or path.is_dir()):
            raise DataError(
                f"{path}: a table is read more than once, so it cannot be a pipe: save it to a file"
            )
        return Data(tables=[File(path, options)])
    if _UNREAD.fullmatch(path.name) and not is_table:
        raise DataError(f"{path}: this kind of file is not read. {_FORMATS}")
    if not path.exists() and (aleph := Path(f"{path}.b")).is_file():  # as Aleph's read_all takes it
        path = aleph
    return _from_problem([path]) if path.suffix == ".b" else _from_program(path, read_text(path, DataError))


def database_backend(path: Path) -> str | None:
    """A database file may have any name, and says what it is."""
    with suppress(OSError):
        if path.is_file():  # a pipe can be read only once
            with path.open("rb") as file:
                start = file.read(16)
            if start == b"SQLite format 3\0":
                return "sqlite"
            if start[8:12] == b"DUCK" and b"\0" in start:
                return "duckdb"
    return _DATABASE_SUFFIXES.get(path.suffix.lower())
