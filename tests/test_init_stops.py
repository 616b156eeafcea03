"""Where `pyneuro init` stops: at a column that gives the target away, and at dates without a time."""

import re
import shlex
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from user_support import refusal, succeeds

from pyneuro import Data, DataError
from pyneuro.scaffold import first_model, leaks

ROWS = 400
START = pd.Timestamp("2024-01-01")


def draw(seed=0):
    return np.random.default_rng(seed)


def labels(kind, count=ROWS):
    rng = draw(1)
    return {
        "binary": rng.integers(2, size=count),
        "rare": (rng.permutation(count) < 0.015 * count).astype(int),
        "classes": rng.choice(4, count, p=[0.5, 0.3, 0.17, 0.03]),
        "amount": rng.lognormal(3, 1, count),
        "claim": rng.lognormal(3, 1, count) * (rng.random(count) < 0.3),
    }[kind]


def people(y, **columns):
    return pd.DataFrame({"id": range(len(y)), "age": draw(2).integers(18, 80, len(y)), "y": y, **columns})


def named(target="people.y", options=None, **tables):
    """What the message tells the user to leave out."""
    try:
        first_model(Data.from_tables(tables), target, **options or {})
    except DataError as error:
        if "--ignore" not in str(error):
            raise
        return re.findall(r"--ignore (\S+)", str(error))
    return []


def noise(y):
    return draw(3).random(len(y))


def only_where(mask, values):
    return pd.Series(values).where(mask)


def flipped(y, every):
    return np.where(np.arange(len(y)) % every == 0, 1 - y, y)


GIVEAWAYS = {
    "a copy": ("binary", lambda y: y),
    "a recoding": ("binary", lambda y: np.array(["open", "closed"])[y]),
    "a copy with slips": ("binary", lambda y: flipped(y, 50)),
    "a date that is filled": ("binary", lambda y: only_where(y == 1, START + pd.to_timedelta(noise(y), "D"))),
    "a cell that is empty": ("binary", lambda y: only_where(y == 0, noise(y))),
    "free text that is filled": ("binary", lambda y: only_where(y == 1, noise(y).astype(str))),
    "a cell that is often filled": ("binary", lambda y: only_where((y == 1) & (noise(y) < 0.7), noise(y))),
    "a recoding with empty cells": ("binary", lambda y: only_where(noise(y) < 0.5, np.array(["a", "b"])[y])),
    "a threshold": ("binary", lambda y: y + noise(y)),
    "a range": ("binary", lambda y: noise(y) + np.where(y, 1, 2 * (np.arange(len(y)) % 2))),
    "an amount or zero": ("binary", lambda y: flipped(y, 25) * noise(y)),
    "some of many categories": ("binary", lambda y: [f"s{k % 4 * 2 + each}" for k, each in enumerate(y)]),
    "some of many codes": ("binary", lambda y: np.arange(len(y)) % 4 * 2 + y),
    "a rare flag": ("rare", lambda y: y == 1),
    "a rare cell": ("rare", lambda y: only_where(y == 1, noise(y))),
    "a rare threshold": ("rare", lambda y: y + noise(y)),
    "ranges for classes": ("classes", lambda y: np.array([2, 0, 3, 1])[y] + noise(y)),
    "a cell of one rare class": ("classes", lambda y: only_where(y == 3, noise(y))),
    "a category of one class": (
        "classes",
        lambda y: np.where(y == 2, "c", np.where(noise(y) < 0.5, "a", "b")),
    ),
    "a rescaling": ("amount", lambda y: (7 - 1.2 * y).round(2)),
    "a logarithm": ("amount", np.log),
    "a copy with wrong cells": ("amount", lambda y: np.where(noise(y) < 0.03, 0, y)),
    "a copy with empty cells": ("amount", lambda y: only_where(noise(y) < 0.8, y)),
    "bands": ("amount", lambda y: np.array(["low", "mid", "high"])[np.digitize(y, [10, 40])]),
    "a cell that is filled unless it is zero": ("claim", lambda y: only_where(y > 0, noise(y))),
}


@pytest.mark.parametrize(("kind", "make"), GIVEAWAYS.values(), ids=GIVEAWAYS)
def test_a_column_that_gives_the_target_away_is_named_wherever_it_is(kind, make):
    y = labels(kind)
    hint, ids = make(y), np.arange(ROWS)
    assert named(people=people(y, hint=hint)) == ["people.hint"]
    accounts = pd.DataFrame({"id": ids, "hint": hint, "level": noise(y)[::-1]})
    assert named(people=people(y, account_id=ids), accounts=accounts) == ["accounts.hint"]
    orders = pd.DataFrame({"id": range(2 * ROWS), "people_id": np.tile(ids, 2)})
    lines = pd.concat([accounts.drop(columns="id")] * 2, ignore_index=True).assign(order_id=orders.id)
    assert named(people=people(y), orders=orders, lines=lines) == ["lines.hint"]


def children(counts, **columns):
    owners = np.repeat(np.arange(len(counts)), counts)
    return pd.DataFrame({"people_id": owners, "amount": draw(4).random(len(owners)), **columns})


@pytest.mark.parametrize(
    ("kind", "counts"),
    [
        ("binary", lambda y: y),
        ("binary", lambda y: y * (noise(y) < 0.7)),
        ("rare", lambda y: 2 * y),
        ("classes", lambda y: y == 1),
        ("binary", lambda y: 1 + 3 * y + np.arange(ROWS) % 3),
        ("claim", lambda y: y > 0),
    ],
)
def test_child_rows_give_it_away_by_being_there_or_by_their_number(kind, counts):
    y = labels(kind)
    tables = {"people": people(y), "refunds": children(counts(y).astype(int))}
    assert named(**tables) == ["refunds"]
    assert (
        named(options={"known": "refunds"}, **tables) == named(options={"ignore": "refunds"}, **tables) == []
    )


def test_one_child_row_among_many_or_their_sum_gives_it_away():
    y, rows = labels("binary"), children(np.full(ROWS, 4))
    last = (rows.index % 4 == 3) & (y[rows.people_id] == 1)
    kinds = np.where(last, draw().choice(["quit", "fired"], len(rows)), draw().choice(["a", "b"], len(rows)))
    events = rows.assign(kind=kinds, fee=rows.amount + last, closed=only_where(last, rows.amount))
    assert named(people=people(y), events=events) == ["events.kind", "events.fee", "events.closed"]
    assert named(people=people(rows.groupby("people_id").amount.sum()), lines=rows) == ["lines.amount"]


def test_a_key_gives_it_away_by_being_empty():
    y = labels("binary")
    reasons = pd.DataFrame({"id": range(5), "weight": range(5)})
    table = people(y, reason_id=only_where(y == 1, np.arange(ROWS) % 5))
    assert named(people=table, reasons=reasons) == ["people.reason_id"]


def test_a_rare_class_is_judged_by_its_true_share_in_a_sample(monkeypatch):
    monkeypatch.setattr(leaks, "MOST_LABELS", 200)
    y = labels("rare", 4000)
    suspect = (y == 1) | (noise(y) < 0.03)  # nearly always right, yet most of its alarms are false
    assert named(people=people(y, suspect=suspect, blocked=y == 1)) == ["people.blocked"]


@pytest.mark.parametrize("kind", ["binary", "rare", "classes", "amount", "claim"])
@pytest.mark.parametrize("count", [12, 40, ROWS])
def test_ids_noise_and_strong_columns_raise_no_alarm(kind, count):
    y, rng = np.sort(labels(kind, count)), draw(count)
    y[-1] = max(y[-1], 1)
    columns = {f"x{k}": only_where(rng.random(count) < 0.8, rng.normal(size=count)) for k in range(10)}
    columns |= {f"c{k}": rng.integers(2 + 10 * k, size=count).astype(str) for k in range(5)}
    columns |= {"ticket_id": range(count), "name": [f"n{k}" for k in range(count)]}
    columns["strong"] = np.where(np.arange(count) % 5 == 2, y[::-1], y) + rng.normal(0, 0.2, count)
    assert named(people=people(y, **columns), visits=children(rng.integers(4, size=count))) == []


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer])
def test_classic_data_raises_no_alarm(load):
    assert named("t.target", t=load(as_frame=True).frame) == []


def test_a_close_fit_and_a_tiny_perfect_one_raise_no_alarm_but_a_tiny_copy_does():
    size = draw().normal(size=ROWS)
    assert named(people=people(size + draw(5).normal(0, 0.1, ROWS), size=size)) == []
    y = np.arange(12) % 2
    assert named(people=people(y, size=y + noise(y), twin=y)) == ["people.twin"]


def save(**tables):
    with closing(sqlite3.connect("db.sqlite")) as database:  # where dates are text
        for name, frame in tables.items():
            frame.to_sql(name, database, index=False)


def test_the_command_names_every_leak_and_options_that_settle_them(empty_folder):
    y = labels("binary")
    save(people=people(y, **{"cancelled at": only_where(y == 1, ["2024-03-01"] * ROWS)}), refunds=children(y))
    command = "init db.sqlite --target people.y --out -"
    *_, leave_out, keep = refusal(command).splitlines()
    assert leave_out.endswith(": --ignore 'people.cancelled at' --ignore refunds")
    without, kept = (succeeds(command, *shlex.split(line.split(": ")[1])) for line in (leave_out, keep))
    assert "Left out of people: 'cancelled at' (ignored)." in without.stderr
    assert "refunds" not in without.stdout and "down(refunds_people_id" in kept.stdout


def shop(day=lambda number: START + pd.to_timedelta(number, "D")):
    """Only those who stay have orders after the prediction."""
    y, ids = labels("binary"), np.arange(ROWS)
    orders = children(3 + 2 * (1 - y)).assign(id=lambda rows: rows.index)
    orders["day"] = day(orders.groupby("people_id").cumcount() * 60)
    task = pd.DataFrame({"people_id": ids, "asof": day(150 + ids % 28), "y": y})
    return {"people": people(y).drop(columns="y"), "task": task, "orders": orders}


def stops(tables, *times, **options):
    return named("task.y", {"time": ["task.asof", *times], **options}, **tables)


def test_a_dated_table_without_a_time_is_named_with_options_that_settle_it(empty_folder):
    save(**shop())
    command = "init db.sqlite --target task.y --time task.asof --out -"
    options = re.findall(r": (--.*)", refusal(command))
    assert options == ["--time orders.day", "--timeless orders.day", "--ignore orders"]
    assert "Earlier rows of orders" in succeeds(f"{command} --time orders.day").stdout
    assert "orders" not in succeeds(f"{command} --ignore orders").stdout
    assert "--time orders.day" in refusal(f"{command} --ignore orders.day")  # the later rows would stay
    assert "the number of its rows" in refusal(f"{command} --timeless orders.day")


def test_dates_may_be_numbers_and_durations_are_no_dates():
    tables = shop(day=lambda number: number)
    tables["people"]["wait_time"] = 0.5 + noise(tables["people"])
    assert stops(tables) == ["orders"] and stops(tables, "orders.day") == []


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("timestamp", lambda days: days.astype("int64")),
        ("day", lambda days: days.dt.strftime("%Y%m%d").astype(int)),
        ("month", lambda days: days.dt.strftime("%Y-%m")),
        ("year", lambda days: days.dt.year),
        ("placed", lambda days: days.dt.strftime("%d/%m/%y").where(days.index > 0, "unknown")),
    ],
)
def test_dates_are_noticed_however_they_are_written(name, written):
    tables = shop()
    tables["orders"][name] = written(tables["orders"].pop("day"))
    with pytest.raises(DataError, match=f"--timeless orders.{name}"):
        first_model(Data.from_tables(tables), "task.y", time="task.asof")


def test_a_time_that_is_inherited_does_not_cover_a_tables_own_dates():
    tables = shop()
    returns = pd.DataFrame({"order_id": np.arange(600) // 2, "sent": START + pd.Timedelta(days=300)})
    assert stops(tables | {"returns": returns}, "orders.day") == ["returns"]
    assert stops(tables | {"returns": returns}, "orders.day", timeless="returns") == []


def test_rows_that_a_table_out_of_reach_would_date_are_not_read():
    tables = shop()
    tables["lines"] = tables["orders"][["people_id", "amount"]].assign(order_id=tables["orders"].id)
    tables["orders"] = tables["orders"][["id", "day"]]
    assert "orders" in stops(tables, layers=2)
    assert stops(tables, "orders.day", layers=2) == []


def test_a_date_that_is_looked_up_stops_only_if_it_is_after_a_prediction(caplog):
    tables = shop()
    tables["people"]["born"] = START - pd.to_timedelta(tables["people"].age * 365, "D")
    assert stops(tables, "orders.day") == []
    assert re.search("Taken as timeless.*: people.born", caplog.text)
    tables["people"]["due"] = START + pd.to_timedelta(tables["people"].age * 3, "D")
    assert stops(tables, "orders.day") == ["people.due"]
    for option in ("ignore", "timeless"):
        assert stops(tables, "orders.day", **{option: "people.due"}) == []


def test_only_rows_before_the_prediction_can_give_it_away():
    tables, y = shop(), labels("binary")
    for days, expected in ((140, ["notices"]), (200, [])):
        notices = children(y, day=START + pd.Timedelta(days=days))
        assert stops(tables | {"notices": notices}, "orders.day", "notices.day") == expected
    orders = tables["orders"]
    latest = orders.day == START + pd.Timedelta(days=120)
    orders["state"] = np.array(["on", "off"])[np.where(latest, y[orders.people_id], orders.index % 2)]
    assert stops(tables, "orders.day") == ["orders.state"]
