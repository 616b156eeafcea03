"""`words(Column)` and `split(Column, Separator)` in a source, in Python and in each database."""

import random

import pandas as pd
import pytest
from sql_support import DIALECTS, connected
from user_support import values

from pyneuro import Data, Model, ModelError
from pyneuro.data.tables.pieces import FOLDING

MODEL = """
    :- input(word/2).      :- source(word/2, notes, [id, words(body)], [sparse]).
    :- input(item/2, []).  :- source(item/2, notes, [rowid, split(body, ',')], [value(id), sparse]).
    has_word(Note, Word) <= sum(1), word(Note, Word).
    has_item(Item) <= sum(item(_, Item))."""


def notes(*bodies):
    return Data.from_tables({"notes": pd.DataFrame({"id": range(1, len(bodies) + 1), "body": bodies})})


def test_words_are_lowered_and_come_once():
    found = values(
        MODEL, notes("The cat, the CAT's hat: 7!", None, "", "ÉTÉ—Москва 東京。"), "has_word(N, W)"
    )
    expected = ["1,the", "1,cat", "1,s", "1,hat", "1,'7'", "4,été", "4,москва", "4,東京"]
    assert found == {f"has_word({each})": 1 for each in expected}


def test_items_keep_their_case_and_lose_the_marks_around_them():
    found = values(MODEL, notes("Sci-Fi, it's,,it's", '["Sci-Fi", "b c"]', "{it's}", "[]"), "has_item(I)")
    assert found == {"has_item('Sci-Fi')": 3, "has_item('it\\'s')": 4, "has_item('b c')": 2}


def test_a_column_of_numbers_is_cut_as_text():
    assert values(MODEL, notes(12, 7), "has_item(I)") == {"has_item('12')": 1, "has_item('7')": 2}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_databases_cut_text_as_python_does(dialect, request):
    rng, marks = random.Random(0), "".join(FOLDING)
    bodies = [
        None,
        "",
        ",",
        r"a\,b\\,\u002c",
        "İß ǅ 😀Σ",
        *(marks[k : k + 20] for k in range(0, len(marks), 20)),
    ]
    bodies += ["".join(rng.choices("aAéÉж,, \t\n\"'[]{}\\/%_😀", k=12)) for _ in range(30)]
    with connected(dialect, request) as database:
        database.table("notes", "id INTEGER PRIMARY KEY, body TEXT", list(enumerate(bodies)))
        assert database.check(Model.from_text(MODEL)) > 100


@pytest.mark.parametrize("column", ["split(body, ab)", "split(body, '\"')", "split(body, 1)", "words(_)"])
def test_a_wrong_separator_is_refused(column):
    with pytest.raises(ModelError, match="cannot read"):
        Model.from_text(f":- input(item/1).  :- source(item/1, notes, [{column}]).")
