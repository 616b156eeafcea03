"""Fixtures that every test file may use."""

import os
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest


@pytest.fixture(scope="session")
def data_folder() -> Path:
    if not os.environ.get("PYNEURO_DATA"):
        pytest.skip("set PYNEURO_DATA to the folder of public data sets")
    return Path(os.environ["PYNEURO_DATA"])


def _fresh_database(variable: str, server: str, driver: str, dropping: str = "") -> Iterator[str]:
    if not os.environ.get(variable):
        pytest.skip(
            f"set {variable} to a {server} server's URL, or use: sh scripts/databases.sh run make test"
        )
    import sqlalchemy

    url = sqlalchemy.make_url(os.environ[variable])
    name = f"pyneuro_test_{uuid.uuid4().hex}"
    engine = sqlalchemy.create_engine(
        url.set(drivername=driver), isolation_level="AUTOCOMMIT", poolclass=sqlalchemy.NullPool
    )
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        yield url.set(drivername=driver, database=name).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {name}{dropping}")


@pytest.fixture
def postgres_url() -> Iterator[str]:
    """The URL, with its driver, of an empty PostgreSQL database that lasts for one test."""
    yield from _fresh_database("PYNEURO_POSTGRES", "PostgreSQL", "postgresql+psycopg", " WITH (FORCE)")


@pytest.fixture
def mysql_url() -> Iterator[str]:
    """The same for MariaDB, where a transaction that the test leaves open blocks the clean-up."""
    yield from _fresh_database("PYNEURO_MYSQL", "MariaDB", "mysql+pymysql")


@pytest.fixture
def write(tmp_path: Path) -> Callable[[str, str], Path]:
    """`write(name, text)` makes a file in the test's own folder and returns its path."""

    def write_file(name: str, text: str) -> Path:
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return write_file


@pytest.fixture
def build() -> Callable[..., Any]:
    """`build(rules)` is a float64 model of that text, which need not load the library itself."""
    import pyneuro  # not at the top: tests of the set-up must run where Prolog does not start

    def build_model(rules: str, seed: int = 0) -> pyneuro.Model:
        return pyneuro.Model.from_text(":- use_module(library(pyneuro)).\n" + rules, seed=seed).double()

    return build_model


@pytest.fixture
def ask(build: Callable[..., Any]) -> Callable[..., dict[Any, Any]]:
    """`ask(rules or model, goal, ..., data=text)` gives each answer's value, None where it has no proof.

    The keys are printed atoms, in the order of the answers; with worlds, (world, atom).
    """
    import pyneuro

    def answers(model: Any, *goals: str, data: str | None = None) -> dict[Any, Any]:
        model = build(model) if isinstance(model, str) else model
        graph = model.ground(None if data is None else pyneuro.Data.from_text(data), queries=list(goals))
        return {
            answer.query if answer.example is None else (answer.example, answer.query): answer.value
            for answer in model.predict(graph)
        }

    return answers


@pytest.fixture
def empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """The test runs in a folder of its own."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
