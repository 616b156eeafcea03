"""Data files. Where a plain reader has an opinion of a spoiled file, the answers must agree with it."""

import re
import sqlite3
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from random import Random
from typing import Any

import duckdb
import numpy as np

from benchmarks.fuzz import mutations
from benchmarks.fuzz.models import ODD_TERMS, run
from benchmarks.fuzz.target import Target
from pyneuro import Data, Model

ROWS = [(k, k * 1.5, f"2020-01-{k + 12}", "ab"[k % 2], k % 2) for k in range(1, 7)]
COLUMNS = ["id", "size", "day", "name", "label"]
RULES = """
:- input(size/1, []).   :- source(size/1, item, [id], [value(size)]).
:- input(item/3).       :- source(item/3, item, [id, day:date, name]).
:- input(shown/2).      :- source(shown/2, item, [day:text, size:text]).
:- input(label/2).      :- source(label/2, item, [id, label]).
:- input(v/1, [2]).
:- output(good/1, binary, [unproved(0.5)]).
:- output(kind/1, classes([a, b]), [unproved(a)]).
:- weight(w(_), []).
L :: good(X) :- label(X, L).
good(X) <= w(Name) * size(X), Day / 1.0e9, item(X, Day, Name).
kind(X) <= v(X).
"""
ODD_CELLS = [
    *["", " ", "NA", "nan", "inf", "-inf", "1e999", "1e-999", "9" * 30, "9" * 400, "9" * 5000, "-0", "007"],
    *["1,5", '"1,5"', '"', '""', '"a\nb"', "true", "é", "٣", "²", "\0", "\x01", "\ufeff", "0x10", "1_000"],
    *["0000-01-01", "9999-12-31T23:59:59-23:00", "2020-13-45", "01/02/2020", "2020-01-01 25:61", "int", "id"],
]
ODD_SQL = [
    *["NULL", "''", "'a'", "'1.5'", "0", "-1", "0.5", "1e300", "9e999", "9223372036854775807", "TRUE"],
    *["'2020-01-01'", "'0000-00-00'", "'infinity'", "'nan'", "'-inf'", "'1" + "0" * 5000 + "'", "'é'"],
]
Sizes = Sequence[Sequence[Any]] | None  # each row's id and size


class _DataFile(Target):
    place = r"item\.\w+|rules\.pl:\d+"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        (folder / "rules.pl").write_text(RULES)
        self.model = Model(folder / "rules.pl").double()

    @abstractmethod
    def sizes(self) -> Sizes: ...

    def read(self) -> None:
        data = Data.load(self.path)
        answers = self.model.predict(self.model.ground(data, "size(_)"))
        rows = self.sizes()
        if rows and all(type(key) is int and type(size) is float and size == size for key, size in rows):
            found = {answer.query: answer.value for answer in answers}
            assert found == {f"size({key})": size for key, size in rows}, (found, rows)
        assert all(np.isfinite(answer.value) for answer in answers if answer.proved)
        self.model.reset()
        run(self.model, self.model.ground(data))


class Facts(_DataFile):
    file, place = "item.pl", r"(item|rules)\.pl:\d+"
    SIZES = "".join(f"{size} :: size({key}).\n" for key, size, *_ in ROWS)
    OTHERS = (
        ":- dynamic item/3.\nitem(1, 5, a).\nitem(2, 6.5, f('b c', [1, \"s\"])).\nlabel(1, yes).\n"
        "0 :: good(2).\n[1, 2.5] :: v(1).\nb :: kind(1).\n"
    )

    def spoiled(self, random: Random) -> bytes:
        text = self.SIZES + self.OTHERS + ":- example(one).\n1r2 :: size(9).\n" * (random.random() < 0.3)
        match random.randrange(4):
            case 0:
                return mutations.by_bytes(random, text.encode())
            case 1:
                return mutations.by_tokens(random, text, ODD_TERMS).encode()
        return mutations.by_terms(random, text, ODD_TERMS).encode()

    def sizes(self) -> Sizes:
        lines = self.path.read_text("utf-8").removesuffix(self.OTHERS).splitlines()
        found = [re.fullmatch(r"(\d+\.\d+) :: size\((\d{1,9})\)\.", line, re.ASCII) for line in lines]
        return [(int(each[2]), float(each[1])) for each in found if each] if all(found) else None


class Csv(_DataFile):
    file = "item.csv"

    def spoiled(self, random: Random) -> bytes:
        rows = [list(map(str, row)) for row in [COLUMNS, *ROWS]]
        how = random.randrange(5)
        column, cell = random.randrange(len(COLUMNS)), random.choice(ODD_CELLS)
        for row in rows[1:] if how == 0 else random.sample(rows, 1) if how == 1 else ():
            row[column] = cell
        text = "".join(",".join(row) + "\n" for row in rows)
        if how == 2:
            text = mutations.by_tokens(random, text, ODD_CELLS)
        return mutations.by_bytes(random, text.encode()) if how > 2 else text.encode()

    def sizes(self) -> Sizes:
        header, *lines = self.path.read_text("utf-8").removesuffix("\n").split("\n")
        found = [re.fullmatch(r'([1-9]\d{0,9}),(\d+\.\d+)(,[^,"]*){3}', line, re.ASCII) for line in lines]
        plain = header == ",".join(COLUMNS) and all(found)
        return [(int(each[1]), float(each[2])) for each in found if each] if plain else None


class _Typed(_DataFile):
    """A file that has a schema: one column gets an odd type and odd cells, or else bytes are spoiled."""

    TYPES: Sequence[str]

    @abstractmethod
    def write(self, types: Sequence[str], rows: Sequence[Sequence[str]]) -> None: ...

    def spoiled(self, random: Random) -> bytes:
        types = ["INTEGER", "DOUBLE", "DATE", "TEXT", "INTEGER"]
        rows = [list(map(repr, row)) for row in ROWS]
        structured = random.random() < 0.5
        if structured:
            column, cell = random.randrange(len(COLUMNS)), random.choice(ODD_SQL)
            types[column] = random.choice([types[column], random.choice(self.TYPES)])
            for row in random.sample(rows, random.choice([1, len(rows)])):
                row[column] = cell
        self.path.unlink(missing_ok=True)
        self.write(types, rows)
        return self.path.read_bytes() if structured else mutations.by_bytes(random, self.path.read_bytes())


class Parquet(_Typed):
    file = "item.parquet"
    TYPES = (
        *[
            "BOOLEAN",
            "UBIGINT",
            "HUGEINT",
            "FLOAT",
            "DOUBLE",
            "DECIMAL(38,2)",
            "TEXT",
            "BLOB",
            "DATE",
            "TIME",
        ],
        *["TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMP_NS", "INTERVAL", "UUID", "INTEGER[]"],
    )

    def write(self, types: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        selects = [
            ", ".join(
                f"TRY_CAST(({c})::TEXT AS {t}) AS {n}" for c, t, n in zip(row, types, COLUMNS, strict=True)
            )
            for row in rows
        ]
        query = " UNION ALL ".join(f"SELECT {select}" for select in selects).replace("9e999", "'inf'")
        duckdb.sql(query).write_parquet(str(self.path), compression="uncompressed")

    def sizes(self) -> Sizes:
        with suppress(duckdb.Error, ValueError), duckdb.connect() as connection:
            return connection.execute("SELECT id, size FROM read_parquet(?)", [str(self.path)]).fetchall()
        return None


class Sqlite(_Typed):
    file = "item.sqlite"
    TYPES = ("", "BOOLEAN", "INTEGER", "REAL", "NUMERIC", "TEXT", "BLOB", "DATE", "TIMESTAMP")

    def write(self, types: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        columns = ", ".join(map("{} {}".format, COLUMNS, types))
        values = ", ".join(f"({', '.join(row)})" for row in rows).replace("'é'", "x'ff'")
        with closing(sqlite3.connect(self.path)) as connection:
            connection.executescript(
                f"PRAGMA page_size = 512; PRAGMA synchronous = OFF;"
                f" CREATE TABLE item({columns}); INSERT INTO item VALUES {values}"
            )

    def sizes(self) -> Sizes:
        with suppress(sqlite3.Error, ValueError), closing(sqlite3.connect(self.path)) as connection:
            return connection.execute("SELECT id, size FROM item").fetchall()
        return None
