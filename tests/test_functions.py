"""Walk the table of functions: each one's shape rule, traits, torch form and SQL form must agree."""

# ruff: noqa: F811 (fixtures are imported)

import itertools
import math

import numpy as np
import pytest
import torch
from reference.functions import AGGREGATORS as REFERENCE
from sql_support import database  # noqa: F401

from pyneuro import Data, Model
from pyneuro.explain.multipliers import TensorGroups
from pyneuro.language.functions import aggregators, registry
from pyneuro.language.functions.definition import Function, Mismatch, NoSql, Trait, broadcast
from pyneuro.sql.dialects import DIALECTS, real
from pyneuro.sql.refusals import Refusal
from pyneuro.sql.scalars import Scalar
from pyneuro.sql.tensors import Tensors, each

SHAPES = [(), (1,), (3,), (2, 3), (3, 2)]
CONSTANTS = {0: [()], 1: [(0.5,), (3,), ((3, 2),)], 2: [(1, 3)]}
# The functions that no rule names check nothing, so they are given what the compiler would give.
GIVEN = {
    "spread": [([()], ((3, 2),))],
    "matmul": [([(2, 3), (3,)], ()), ([(2, 3), (3, 2)], ())],
    "linear": [([(2, 3), (3,), (2,)], ("relu",))],
    "network": [([(3,)], ("net", (3,)))],
    "log outcomes": [([()], ("model.pl:1",)), ([(3,)], ("model.pl:1",))],
    "log outcomes of sigmoid": [([()], ()), ([(1,)], ())],
    "log outcomes of softmax": [([(3,)], ())],
    "log chance": [([()], ())],
    "log odds": [([(), ()], ("model.pl:1",))],
}
every_function = pytest.mark.parametrize("function", registry.BUILT_IN, ids=lambda f: f"{f.name}/{f.arity}")


def calls(function):
    """Random arguments of two rows, with constants, for each mix of shapes that the function accepts."""
    random, found = torch.Generator().manual_seed(0), []
    mixes = GIVEN.get(function.name) or itertools.product(
        itertools.product(SHAPES, repeat=(function.arity or 2) - function.constants),
        CONSTANTS[function.constants],
    )
    for shapes, constants in mixes:
        try:
            shape = function.shape(*shapes, *constants)
        except Mismatch:
            continue
        tensors = [torch.randn(2, *each, generator=random, dtype=torch.float64) for each in shapes]
        if function.index_range:
            size = function.index_range(*shapes, *constants)
            tensors[-1] = torch.randint(size, tensors[-1].shape, generator=random).double()
        if function.name == "log outcomes":  # probabilities that add up to less than 1
            tensors[0] = tensors[0].sigmoid() / 3
        found.append((tensors, constants, shape))
    assert found
    return found


def close(actual, expected):
    torch.testing.assert_close(actual, expected, equal_nan=True, atol=1e-6, rtol=1e-6)


def sql_text(number):
    return (
        number.template.format(*map(sql_text, number.arguments))
        if isinstance(number, Scalar)
        else real(number)
    )


def test_each_sql_form_agrees_with_torch_or_says_why_there_is_none(database):
    sql = Tensors(DIALECTS[database.dialect])
    for function in registry.BUILT_IN:
        assert function.sql is not None or Trait.ARRANGES in function.traits, function.name
        for tensors, constants, shape in calls(function)[::-2]:
            columns = [
                each(lambda x: Scalar(sql.dialect.cast(real(x), "float")), t[0].numpy()) for t in tensors
            ]
            if isinstance(function.sql, NoSql):
                with pytest.raises(Refusal, match="prob" if function.stands_for == "prob" else function.name):
                    sql.call(function.name, columns, constants)
                continue
            result = sql.call(function.name, columns, constants)
            (row,) = database.rows(f"SELECT {', '.join(map(sql_text, result.flat))}")
            found = np.array([math.nan if cell is None else cell for cell in row], float).reshape(shape)
            np.testing.assert_allclose(
                found, function.run(*tensors, *constants)[0], atol=1e-6, err_msg=function.name
            )


@every_function
def test_the_shape_rule_and_the_traits_hold(function):
    for tensors, constants, shape in calls(function):
        if function.name == "network":  # its torch form is the user's module
            assert shape == constants[-1]
            continue

        def run(*given, constants=constants):
            return function.run(*given, *constants)

        result, (first, *others) = run(*tensors), tensors
        assert result.shape == (2, *shape)
        if Trait.HOMOGENEOUS in function.traits:
            close(run(3 * first, *(others if function.index_range else [3 * x for x in others])), 3 * result)
        if Trait.MULTILINEAR in function.traits:
            for k, x in enumerate(tensors):
                before, after = tensors[:k], tensors[k + 1 :]
                close(run(*before, x + x.sin(), *after), result + run(*before, x.sin(), *after))
        if Trait.ARRANGES in function.traits:
            close(run(*(x.sin() for x in tensors)), result.sin())
        if Trait.BY_COMPONENT in function.traits:
            close(run(*(x.reshape(2, -1)[:, -1] for x in tensors)), result.reshape(2, -1)[:, -1])
        if function.in_place:
            close(function.in_place(first.clone()), result)


@pytest.mark.parametrize("name", aggregators.AGGREGATORS)
def test_an_aggregator_agrees_with_the_reference_and_counts_repeats_as_it_says(name):
    def of(rows):
        return aggregators.aggregate(TensorGroups(torch.zeros(len(rows), dtype=torch.int64), 1), name, rows)[
            0
        ]

    rows = torch.randn(4, 3, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    close(of(rows), REFERENCE[name](rows))
    minds_all, minds_one = (not of(torch.cat([rows, more])).allclose(of(rows)) for more in (rows, rows[:1]))
    assert aggregators.AGGREGATORS[name].counts_as == (
        "sum" if minds_all else "mean" if minds_one else "none"
    )


def test_one_definition_is_enough_to_run_explain_and_export(monkeypatch, database):
    def value_range(groups, value):
        return groups("-", groups.reduce("max", value), groups.reduce("min", value))

    cube = Function("cube", 1, broadcast, lambda x: x**3, "({0} * {0} * {0})", Trait.BY_COMPONENT)
    monkeypatch.setitem(registry._functions, ("cube", 1), cube)
    monkeypatch.setitem(aggregators.AGGREGATORS, "range", aggregators.Composite("none", value_range))
    model = Model.from_text(":- input(x/1, []).  :- output(y/0, regression).  y <= range(cube(x(A))).")
    data = Data.from_text("2 :: x(a).  3 :: x(b).")
    assert model(model.ground(data, queries=["y"])).tolist() == [19]
    assert {each.fact: each.influence for each in model.why(data, "y").facts} == {"x(b)": 27, "x(a)": -8}
    database.table("x", "id TEXT, value DOUBLE", [("a", 2), ("b", 3)])
    database.deploy(model)
    assert database.view("y/0") == {(): [19]}
