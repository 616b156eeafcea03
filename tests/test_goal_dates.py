"""Goals take dates as the tables spell them, and people read dates in the answers."""

import json
import sqlite3
from datetime import UTC, datetime

import pandas
import pytest
from click.testing import CliRunner
from repl_support import PYNEURO_REPL, Prompt

import pyneuro
from pyneuro.cli import main

RULES = """:- use_module(library(pyneuro)).
:- input(visit/3).  :- source(visit/3, visits, [shop, batch:text, day]).
seen(Shop, Day) <= visit(Shop, _, Day).
before(Shop, Now) <= sum(1), visit(Shop, _, Then), Then < Now.
made(Batch) <= visit(_, Batch, _).
"""
ISO = "2017-11-01", "2017-11-20 08:30:00", "2017-01-11"
FIRST, SECOND = (int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()) for text in ISO[:2])


@pytest.fixture
def shops(empty_folder, write):
    def make(days=ISO):
        write("m.pl", RULES)
        rows = [f"{shop},2020-01-0{shop},{day}\n" for shop, day in zip((1, 1, 2), days, strict=True)]
        write("visits.csv", "shop,batch,day\n" + "".join(rows))

    return make


def answers(goal, data="visits.csv"):
    model = pyneuro.Model("m.pl")
    return {a.query: a.value for a in model.predict(model.ground(pyneuro.Data.load(data), goal))}


def run(*arguments):
    return CliRunner().invoke(
        main, [arguments[0], "m.pl", "visits.csv", *arguments[1:]], catch_exceptions=False
    )


@pytest.mark.parametrize(
    "day", ["'2017-11-01'", "2017-11-01", '"2017-11-01"', "'1 Nov 2017'", "'2017-11-01T01:00+01:00'", FIRST]
)
def test_a_date_is_its_seconds(shops, day):
    shops()
    assert answers(f"seen(S, {day})") == {f"seen(1,{FIRST})": 1}


def test_a_time_from_the_caller_is_a_date_if_rules_compare_it_with_one(shops):
    shops()
    assert answers("before(1, '2017-11-20 08:30')") == {f"before(1,{SECOND})": 1}
    assert answers("before(1, '2017-11-20 08:31')") == {f"before(1,{SECOND + 60})": 2}


@pytest.mark.parametrize(
    ("days", "options", "shop"),
    [
        (("01/11/2017", "20/11/2017", "11/01/2017"), "", 1),
        (("11/01/2017", "11/20/2017", "01/11/2017"), "", 2),
        (("01/11/2017", "02/11/2017", "11/01/2017"), "?dates=mdy", 1),
    ],
)
def test_the_column_says_whether_the_day_comes_first(shops, days, options, shop):
    shops(days)
    for day in "'01/11/2017'", "01/11/2017":
        [(atom, value)] = answers(f"seen(S, {day})", f"visits.csv{options}").items()
        assert atom.startswith(f"seen({shop},") and value == 1


def test_so_does_a_column_of_a_database(shops):
    shops()
    rows = pandas.DataFrame({"shop": [1, 2], "batch": "a", "day": ["11/01/2017", "11/20/2017"]})
    connection = sqlite3.connect(":memory:")
    rows.to_sql("visits", connection, dtype={"day": "DATE"})
    assert answers("seen(S, '11/01/2017')", connection) == {f"seen(1,{FIRST})": 1}


@pytest.mark.parametrize(
    ("day", "cause"),
    [
        ("'01/11/2017'", "could have the day or the month first"),
        ("2017-02-30", "is a date that does not exist"),
        ("'November 2017'", "is not a date"),
    ],
)
def test_a_doubtful_date_is_refused(shops, day, cause):
    shops()
    with pytest.raises(pyneuro.GroundingError, match=f"argument 2 of seen/2 holds dates, and .* {cause}"):
        answers(f"seen(1, {day})")


def test_text_that_looks_like_a_date_stays_text(shops):
    shops()
    assert answers("made('2020-01-01')") == {"made('2020-01-01')": 1}


def test_people_read_dates_and_programs_seconds(shops):
    shops()
    printed = run("query", "-q", "seen(1, D)").stdout
    assert printed == "seen(1,'2017-11-01') = 1\nseen(1,'2017-11-20 08:30:00') = 1\n"
    assert (
        json.loads(run("query", "-q", "seen(1, 2017-11-01)", "--json").stdout)["query"] == f"seen(1,{FIRST})"
    )


def test_check_and_explain_take_dates(shops):
    shops()
    assert "Proved 1 of 1 goals" in run("check", "-q", "seen(1, 2017-11-01)").stdout
    for shop, proved in (1, True), (2, False):
        assert (
            json.loads(run("explain", "-q", f"seen({shop}, 2017-11-01)", "--json").stdout)["proved"] == proved
        )


def test_the_prompt_takes_dates(shops, empty_folder):
    shops(("01/11/2017", "20/11/2017", "11/01/2017"))
    prompt = Prompt([*PYNEURO_REPL, "m.pl", "visits.csv"], empty_folder)
    for day in "2017-11-01", "'2017-11-01'", "'01/11/2017'":
        assert prompt.answers("S", f"score(seen(S, {day}), _)") == ["1"]
    assert "Shares of its value" in prompt.do("why(seen(_, 2017-11-01))")
    assert "has no proof" in prompt.do("why_not(seen(2, 2017-11-01))")
    prompt.do("add_fact(visit(3, '2020-01-03', 2017-11-01)), remove_fact(visit(1, _, '01/11/2017'))")
    assert prompt.answers("S-B", "visit(S, B, '2017-11-01')") == ["3-'2020-01-03'"]
    prompt.close()
