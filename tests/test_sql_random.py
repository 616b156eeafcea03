"""Seeded random programs give torch's scores on all four databases. PYNEURO_SQL_SEEDS=N tries more."""

# ruff: noqa: F811 (fixtures are imported)

import os

import numpy as np
import pytest
from reference import Expected, Features, generate, model_text, open_queries
from sql_support import database, sqlite  # noqa: F401

import pyneuro
from pyneuro import Model
from pyneuro.errors import ExportError
from pyneuro.language.bodies import Bodies
from pyneuro.sql import sums

# SQL has one world, and no recursion as deep as the data.
EXPORTABLE = Features(worlds=False, recursion=False)
# MariaDB takes seconds to make the views of a larger program.
COUNTS = {"sqlite": 12, "duckdb": 6, "postgres": 8, "mysql": 3}
MORE = int(os.environ.get("PYNEURO_SQL_SEEDS", "0"))
CASES = [(name, seed) for name, n in COUNTS.items() for seed in range(MORE or n)]
TYPES = {"size": ["TEXT", "INTEGER"]}


def deployed(program, shuffle, database):
    """The model, with its layers' numbers in its file and all other facts in tables."""
    sources = ""
    for name, (arity, shape) in program.inputs.items():
        if name not in ("layer", "level", "place"):
            size = 0 if shape is None else int(np.prod(shape))
            types = TYPES.get(name, ["TEXT"] * arity) + ["DOUBLE"] * size
            rows = [
                (*atom.args, *np.ravel(1.0 if value is None else value).tolist()[:size])
                for atom, value in program.facts.items()
                if atom.name == name
            ]
            database.table(name, ", ".join(f"c{n} {kind}" for n, kind in enumerate(types)), rows + rows[:1])
            columns = [f"c{n}" for n in range(len(types))]
            arguments, values = ", ".join(columns[:arity]), ", ".join(columns[arity:])
            sources += f":- source({name}/{arity}, {name}, [{arguments}], [value([{values}]), distinct]).\n"
    text = model_text(program, shuffle) + "layer(1, 0). layer(2, 1).\n" + sources
    print(text)  # pytest shows it on failure
    model = pyneuro.Model.from_text(text).double().eval()
    Expected(program).set_families(model, model.ground(database.data, queries=open_queries(program)))
    return model


@pytest.mark.parametrize(("database", "seed"), CASES, indirect=["database"])
def test_random_program(seed, database):
    program = generate(seed, EXPORTABLE)
    assert database.check(deployed(program, seed, database)) == len(Expected(program).scores)


@pytest.mark.parametrize(
    ("database", "seed"),
    [(name, seed) for name in ("duckdb", "postgres") for seed in range(20, 20 + (MORE or 4))],
    indirect=["database"],
)
def test_rules_summed_by_joins(seed, database, monkeypatch):
    """Only wide layers are, so here all count as wide."""
    monkeypatch.setattr(sums, "FEWEST_NUMBERS", 0)
    program = generate(seed, EXPORTABLE)
    assert database.check(deployed(program, seed, database)) == len(Expected(program).scores)


@pytest.mark.parametrize("seed", range(12, 20))
def test_steps_in_the_planned_order_prove_the_same(seed, sqlite, monkeypatch):
    """The exporter seldom asks for that order, so here it gets no other."""
    rules = Bodies.rules
    monkeypatch.setattr(Bodies, "rules", lambda self, key, mode, order=None: rules(self, key, mode))
    program = generate(seed, EXPORTABLE)
    assert sqlite.check(deployed(program, seed, sqlite)) == len(Expected(program).scores)


def test_recursion_over_the_data_is_refused(sqlite):
    programs = (generate(seed, Features.only("recursion")) for seed in range(100))
    program = next(
        each
        for each in programs
        if any(
            "next" in str(p.rules) and f"'{p.name}'" in str([r.values for r in p.rules])
            for p in each.predicates
        )
    )
    with pytest.raises(ExportError, match=r"<model>:\d+: cannot export to SQL: the recursion of h\d/\d"):
        sqlite.check(deployed(program, 0, sqlite))


@pytest.mark.parametrize("database", ["duckdb", "postgres"], indirect=True)
def test_a_wide_sum_of_rules_may_take_several_steps_after_its_joins(database):
    database.table("a", "k INTEGER, v DOUBLE", [[1, 0.5], [2, 9.0]])
    database.table("b", "k INTEGER, v DOUBLE", [[2, -9.0], [3, 0.25]])
    model = """
        :- input(a/1, []).  :- source(a/1, a, [k], [value(v)]).
        :- input(b/1, []).  :- source(b/1, b, [k], [value(v)]).
        :- weight(u, [100]).  :- weight(w, [100]).
        h(K) <= u * max(-6, min(6, a(K))).
        h(K) <= w * max(-6, min(6, b(K)))."""
    assert database.check(Model.from_text(model).double(), ["h/1"]) == 3
