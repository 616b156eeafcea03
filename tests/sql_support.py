"""An empty database of each kind, and the comparison of its views with torch."""

import sqlite3
from contextlib import closing, contextmanager

import duckdb
import numpy as np
import pytest
import sqlalchemy
from sqlglot import exp

import pyneuro
from pyneuro import sql

DIALECTS = ["sqlite", "duckdb", "postgres", "mysql"]


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def rows(self, statement, *parameters):
        cursor = self.connection if self.dialect == "duckdb" else self.connection.cursor()
        cursor.execute(statement, *([parameters] if parameters else []))
        return [tuple(row) for row in cursor.fetchall()] if cursor.description else []

    def quoted(self, name):
        return exp.to_identifier(name, quoted=True).sql(self.dialect)

    def table(self, name, columns, rows):
        """`columns` is SQL, in which TEXT and DOUBLE will do for all databases."""
        columns = columns.replace("TEXT", "VARCHAR(80)").replace("DOUBLE", "DOUBLE PRECISION")
        self.rows(f"CREATE TABLE {self.quoted(name)} ({columns})")
        self.insert(name, rows)

    def insert(self, name, rows):
        if rows:
            mark = "?" if self.dialect in ("sqlite", "duckdb") else "%s"
            table = self.quoted(name) if mark == "?" else self.quoted(name).replace("%", "%%")
            values = ", ".join(f"({', '.join([mark] * len(row))})" for row in rows)
            self.rows(f"INSERT INTO {table} VALUES {values}", *(cell for row in rows for cell in row))

    @property
    def data(self):
        return pyneuro.Data.load(self.connection)

    def deploy(self, model, **options):
        sql.run(sql.export(model, self.data, **options), self.connection)

    def view(self, key):
        name, arity = key.rsplit("/", 1)
        return by_arguments(self.rows(f"SELECT * FROM {self.quoted('pyneuro_' + name)}"), int(arity))

    def function(self, key, *arguments):
        name = self.quoted(key.rsplit("/", 1)[0]).replace("%", "%%" if arguments else "%")
        marks = ", ".join(["%s"] * len(arguments))
        return by_arguments(self.rows(f"SELECT * FROM pyneuro.{name}({marks})", *arguments), len(arguments))

    def many(self, key, atoms):
        name, arity = key.rsplit("/", 1)
        signature = "SELECT ARRAY(SELECT UNNEST(proargtypes)::regtype::text) FROM pg_proc WHERE proname = %s"
        ((types,),) = self.rows(signature, f"{name}_many")
        arrays = ", ".join(f"%s::{kind}" for kind in types)
        columns = map(list, zip(*atoms, strict=True))
        return by_arguments(self.rows(f"SELECT * FROM pyneuro.{name}_many({arrays})", *columns), int(arity))

    def check(self, model, keys=None, **options):
        """Deploys the model, compares its views with torch, and returns how many atoms they have."""
        keys = keys or [key for key, each in model.program.predicates.items() if not each.hidden]
        expected = torch_scores(model, self.data, keys)
        self.deploy(model, **options)
        for key in keys:
            found = self.view(key)
            assert_same(found, expected[key], key)
            if self.dialect == "postgres":
                for arguments in list(found)[:1]:
                    assert_same(self.function(key, *arguments), {arguments: found[arguments]}, key)
                if key in model.program.outputs and found and () not in found:
                    some = dict(list(found.items())[::2])
                    assert_same(self.many(key, some), some, key)
        return sum(map(len, expected.values()))


def by_arguments(rows, arity):
    found = {tuple(row[:arity]): list(row[arity:]) for row in rows}
    assert len(found) == len(rows), "an atom has two rows"
    return found


def torch_scores(model, data, keys):
    from pyneuro.sql.prolog import parsed
    from pyneuro.sql.terms import arguments_of

    goals = []
    for key in keys:
        name, arity = key.rsplit("/", 1)
        quoted = "'" + name.replace("\\", "\\\\").replace("'", "\\'") + "'"
        goals.append(f"{quoted}({', '.join('_' * int(arity))})" if int(arity) else quoted)
    graph = model.ground(data, queries=goals)
    if not model.weights.fixed:
        model.weights.fix(graph)
    answers = model.predict(graph)
    atoms = parsed([answer.query for answer in answers])
    return {
        key: {
            tuple(each.value for each in arguments_of(atoms[row])): np.ravel(answers[row].value).tolist()
            for row in graph.rows(key).tolist()
            if answers[row].proved
        }
        for key in keys
    }


def assert_same(found, expected, what=""):
    assert found.keys() == expected.keys(), what
    for arguments, values in found.items():
        assert values == pytest.approx(expected[arguments], abs=1e-5, rel=1e-7), f"{what} {arguments}"


@contextmanager
def connected(dialect, request):
    if dialect == "sqlite":
        connection = sqlite3.connect(":memory:", isolation_level=None)
    elif dialect == "duckdb":
        connection = duckdb.connect(config={"threads": 1})
    else:
        url = request.getfixturevalue(f"{dialect}_url")
        engine = sqlalchemy.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sqlalchemy.NullPool)
        with closing(engine.raw_connection()) as pooled:
            yield Database(dialect, pooled.dbapi_connection)
        return
    with closing(connection):
        yield Database(dialect, connection)


@pytest.fixture(params=DIALECTS)
def database(request):
    with connected(request.param, request) as found:
        yield found


@pytest.fixture
def sqlite(request):
    with connected("sqlite", request) as found:
        yield found


@pytest.fixture
def postgres(request):
    with connected("postgres", request) as found:
        yield found
