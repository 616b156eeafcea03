"""A column is read with the type that it had in training."""

import json

import pandas as pd
import pytest
from user_support import save_table

from pyneuro import Data, Model, tables
from pyneuro.data.binding.bound import bind
from pyneuro.errors import DataError

pytestmark = pytest.mark.usefixtures("empty_folder")

BY_NAME = ":- input(t/2).\n"
QUERIED = BY_NAME + ':- source(t/2, sql("SELECT id, v FROM t"), [id, v]).\n'


def read(model, trained_on, scored):
    """The cells of the column v at scoring."""
    program = Model.from_text(model).program
    save_table("old/t.csv", "id,v", enumerate(trained_on))
    save_table("new/t.csv", "id,v", enumerate(scored))
    types = json.loads(json.dumps(bind(program, Data.load("old")).column_types))
    [facts] = bind(program, Data.load("new"), types).facts.values()
    return facts.columns[-1].tolist() if facts.values is None else facts.values.tolist()


@pytest.mark.parametrize("model", [BY_NAME, QUERIED])
@pytest.mark.parametrize(
    ("trained_on", "scored", "wanted"),
    [
        (["1", "X"], ["1", "2"], ["1", "2"]),
        (["1.50", "X"], ["1.50", "2"], ["1.50", "2"]),
        (["True", "Unknown"], ["True", "False"], ["True", "False"]),
        (["2024-01-31", "never"], ["2024-01-31"], ["2024-01-31"]),
        (["1.5", "2"], ["1", "2"], [1.0, 2.0]),
        (["1", "2"], ["1.0", "2.0"], [1, 2]),
        (["true", "false"], ["1", "0"], ["true", "false"]),
    ],
)
def test_the_cells_are_the_terms_that_training_saw(model, trained_on, scored, wanted):
    assert repr(read(model, trained_on, scored)) == repr(wanted)


@pytest.mark.parametrize("model", [BY_NAME, QUERIED])
@pytest.mark.parametrize(
    ("trained_on", "scored", "kind"),
    [(["1", "2"], ["1", "X"], "integer"), (["1"], ["1.5"], "integer"), (["1.5"], ["2024-01-31"], "float")],
)
def test_cells_of_another_type_are_refused(model, trained_on, scored, kind):
    with pytest.raises(DataError, match=f"trained with column v as {kind}"):
        read(model, trained_on, scored)


def test_a_declared_type_and_a_value_may_have_fractions_later():
    assert read(BY_NAME + ":- source(t/2, t, [id, v:float]).", ["1"], ["1.5"]) == [1.5]
    for table in ("t", 'sql("SELECT * FROM t")'):
        assert read(f":- input(x/1, []). :- source(x/1, {table}, [id], [value(v)]).", ["1"], ["1.5"]) == [1.5]


def test_a_query_compares_as_it_did_in_training():
    model = BY_NAME + """:- source(t/2, sql("SELECT * FROM t WHERE v <> 'X'"), [id, v])."""
    assert read(model, ["1", "X"], ["1", "2"]) == ["1", "2"]


def test_the_export_resolves_the_same_types():
    save_table("t.csv", "id,v", [(1, 2)])
    sources = tables.resolve(
        Model.from_text(BY_NAME).program, Data.load("t.csv"), {"t/2": [["id", "integer"], ["v", "text"]]}
    )
    assert [(c.type, c.stored) for c in sources["t/2"].columns] == [
        ("integer", "integer"),
        ("text", "integer"),
    ]


@pytest.mark.parametrize("model", [BY_NAME, QUERIED])
def test_a_column_that_was_empty_in_training_has_no_type_yet(model):
    assert read(model, [], ["1", "2"]) == [1, 2]


def test_declared_text_keeps_its_spelling():
    model = BY_NAME + ":- source(t/2, t, [id, v:text])."
    assert read(model, ["True", "Unknown"], ["True", "False"]) == ["True", "False"]


def frame_facts(trained_on, scored):
    program = Model.from_text(BY_NAME).program
    old, new = (Data.from_tables({"t": pd.DataFrame(columns)}) for columns in (trained_on, scored))
    facts = bind(program, new, bind(program, old).column_types).facts["t/2"]
    return [column.tolist() for column in facts.columns]


def test_floats_do_not_pass_for_the_text_of_training():
    with pytest.raises(DataError, match="column v as text, but here it is float"):
        frame_facts({"id": [1, 2], "v": ["1", "X"]}, {"id": [3], "v": [1.0]})


def test_columns_that_are_taken_by_position_are_found_where_they_moved():
    trained_on = {"age": [30], "spend": [5]}
    assert frame_facts(trained_on, {"Spend": [7], "age": [40]}) == [[40], [7]]
    assert frame_facts(trained_on, {"years": [40], "paid": [7]}) == [[40], [7]]
    with pytest.raises(DataError, match="has the columns paid, age, but t/2 was trained with age, spend"):
        frame_facts(trained_on, {"paid": [7], "age": [40]})
