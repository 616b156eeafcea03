"""What `init` makes of the past: summaries at several scales, earlier labels, pairs and ages."""

import re

import numpy as np
import pandas as pd
import pytest
from user_support import values

import pyneuro
from pyneuro import Data, DataError, Model
from pyneuro.scaffold import first_model, summaries
from pyneuro.scaffold.timing import duration

START, DAY = pd.Timestamp("2024-01-01"), 86400


def days(numbers):
    return START + pd.to_timedelta(numbers, "D")


def seconds(times):
    return (times - pd.Timestamp(0)) // pd.Timedelta("1s")


def fitted(text, tables, **settings):
    model = Model.from_text(text)
    return model, pyneuro.train(model, Data.from_tables(tables), **settings).metrics


def scores(model, tables, goal):
    return pd.Series(values(model, Data.from_tables(tables), goal))


def visits(count=1500):
    """Each user has a mood, which shows only in their earlier labels."""
    random = np.random.default_rng(0)
    user, mood = random.integers(40, size=count), random.normal(size=40)
    happy = 2 * mood[user] + random.normal(size=count) > 0
    rows = {"id": range(count), "user_id": user, "at": days(np.sort(random.integers(400, size=count)) / 4)}
    return {"visits": pd.DataFrame(rows | {"price": random.random(count), "happy": happy})}


def shop(seed=0):
    """A label says whether the customer spent much in the week before. `noise` tells nothing."""
    random = np.random.default_rng(seed)
    orders = pd.DataFrame({"customer_id": random.integers(30, size=4000)})
    orders["day"], orders["amount"] = days(random.integers(300, size=4000)), random.normal(20, 5, 4000)
    task = pd.DataFrame([(k, day) for day in days(range(30, 300, 7)) for k in range(30)])
    task.columns = ["customer_id", "day"]
    task["spent"] = [before(orders, row, 7).amount.sum() > 60 for row in task.itertuples()]
    return {"customers": pd.DataFrame({"id": range(30)}), "orders": orders, "task": task}


def before(orders, row, window):
    own = orders[(orders.customer_id == row.customer_id) & (orders.day < row.day)]
    return own[own.day >= row.day - pd.Timedelta(days=window)]


@pytest.fixture(scope="module")
def shop_tables():
    return shop()


def shop_model(tables, **options):
    return first_model(
        Data.from_tables(tables), "task.spent", time=["task.day", "orders.day"], known="orders", **options
    )


@pytest.mark.parametrize(("delay", "hours"), [("0s", 0), ("12h", 12), ("3d", 72)])
def test_no_score_changes_with_a_label_that_is_not_yet_known(delay, hours):
    tables = visits(600)
    rows = tables["visits"]
    text = first_model(Data.from_tables(tables), "visits.happy", time="visits.at", known_after=delay)
    model = fitted(text, tables, epochs=1)[0].double()
    old = scores(model, tables, "happy(V)")[[f"happy({k})" for k in rows.id]].to_numpy()
    for moment in rows["at"].iloc[[150, 400]]:
        flipped = {"visits": rows.assign(happy=rows.happy ^ (rows["at"] >= moment))}
        new = scores(model, flipped, "happy(V)")[[f"happy({k})" for k in rows.id]].to_numpy()
        first_changed = rows["at"][np.abs(new - old) > 1e-12].min()
        assert first_changed > moment
        assert hours <= (first_changed - moment) / pd.Timedelta("1h") <= hours + 24


def test_earlier_labels_are_read_only_with_known_after(caplog):
    tables = visits()
    data = Data.from_tables(tables)
    without = first_model(data, "visits.happy", time="visits.at")
    assert "--known-after DELAY" in caplog.text and "earlier_outcomes" not in without
    with_labels = first_model(data, "visits.happy", time="visits.at", known_after="1d")
    assert "Earlier labels with the same user_id, once they are 1d old" in with_labels
    assert fitted(with_labels, tables, epochs=15)[1]["roc_auc"] > 0.85


def test_a_summary_holds_what_pandas_finds(shop_tables, monkeypatch):
    monkeypatch.setattr(summaries, "FEWEST_KEPT", 500)
    text, orders = shop_model(shop_tables), shop_tables["orders"]
    names = re.search(r"(?s)\n\[([^\]]*)\] :: customer_orders\(", text)[1].split(", ")
    centre, unit = map(float, re.search(r"is \(Amount - ([\d.]+)\) / ([\d.]+)", text).groups())
    probe = text.replace(":- standardize(customer_orders/3).", "") + (
        ":- activation(probe/3, identity).  probe(C, Now, Span) <= customer_orders(C, Now, Span)."
    )
    model, data = Model.from_text(probe).double(), Data.from_tables(shop_tables)
    for row in shop_tables["task"].sample(8, random_state=0).itertuples():
        every = before(orders, row, 1000)
        spans = {"past_7d": before(orders, row, 7), "past_28d": before(orders, row, 28), "ever": every}
        spans["last_1"] = every[every.day == every.day.max()]
        for span, own in spans.items():
            (found,) = values(model, data, f"probe({row.customer_id}, {seconds(row.day)}, {span})").values()
            found = dict(zip(names, found, strict=True))
            assert found["Rows"] == pytest.approx(np.log1p(len(own)))
            mean = ((own.amount - centre) / unit).sum() / (len(own) + 1)
            assert found["AmountMean"] == pytest.approx(mean)


def test_it_finds_the_window_that_matters_and_leaves_out_noise(shop_tables, monkeypatch):
    monkeypatch.setattr(summaries, "FEWEST_KEPT", 0)
    random = np.random.default_rng(1)
    calls = shop_tables["orders"].assign(
        customer_id=random.integers(30, size=4000), length=random.random(4000)
    )
    tables = shop_tables | {"calls": calls.drop(columns="amount")}
    times = ["task.day", "orders.day", "calls.day"]
    text = first_model(Data.from_tables(tables), "task.spent", time=times, known="orders")
    assert "past_7d" in text and "adds too little on the training labels: calls" in text
    assert fitted(text, tables, epochs=30)[1]["roc_auc"] > 0.95


def test_a_pair_has_a_history_of_its_own():
    random = np.random.default_rng(0)
    likes = random.random((15, 12)) < 0.3
    who, what = random.integers(15, size=1500), random.integers(12, size=1500)
    sales = pd.DataFrame({"home_id": who, "item_id": what, "day": days(random.integers(90, size=1500))})
    task = pd.DataFrame([(h, i, day) for day in days([50, 60, 70, 80]) for h in range(15) for i in range(12)])
    task.columns = ["home_id", "item_id", "day"]
    task["buys"] = likes[task.home_id, task.item_id] ^ (random.random(len(task)) < 0.1)
    tables = {"sales": sales[likes[who, what]], "task": task}
    text = first_model(Data.from_tables(tables), "task.buys", time=["task.day", "sales.day"])
    assert "Earlier rows of sales with the same home_id and item_id.\n" in text
    assert "Earlier rows of sales with the same item_id. Many labels share them" in text
    assert fitted(text, tables, epochs=20)[1]["roc_auc"] > 0.8


def test_a_busy_parent_is_read():
    """Two airports have all the rows, and a flight is late while its airport has had a bad day."""
    random = np.random.default_rng(0)
    hour, port = np.sort(random.integers(24 * 200, size=20_000)), random.integers(2, size=20_000)
    late = random.random((2, 41))[port, hour // 120] + random.normal(0, 0.2, 20_000) > 0.5
    flights = pd.DataFrame({"id": range(20_000), "port_id": port, "at": days(hour / 24), "late": late})
    tables = {"flights": flights, "ports": pd.DataFrame({"id": [0, 1]})}
    text = first_model(Data.from_tables(tables), "flights.late", time="flights.at", known_after="1h")
    assert "Earlier labels with the same port_id" in text
    assert fitted(text, tables, epochs=2)[1]["roc_auc"] > 0.78


def test_records_that_end_early_are_read_as_stale_in_training_too(shop_tables, caplog):
    orders, task = shop_tables["orders"], shop_tables["task"]
    part = np.select([task.day < days(220), task.day < days(240)], ["train", "valid"], "test")
    tables = shop_tables | {"task": task.assign(part=part)}
    assert "Known is" not in shop_model(tables, splits="task.part")
    stale = shop_model(tables | {"orders": orders[orders.day < days(240)]}, splits="task.part")
    reads = re.search(r"Since is floor\(Now\) - \d+,\s+Known is .*\.", stale)[0]
    probe = Model.from_text(f":- activation(known/1, identity). known(Now) <= Known, {reads}").double()
    end = seconds(orders.day[orders.day < days(240)].max()) + 1
    lags = {}
    for now in seconds(task.day.drop_duplicates()):
        lags[now] = now - values(probe, None, f"known({now})")[f"known({now})"]
    assert all(lag == now - end for now, lag in lags.items() if now > end)
    assert len({lag for now, lag in lags.items() if now < end}) > 5
    assert min(lags.values()) >= 0
    assert max(lags.values()) <= max(lags) - end + DAY
    assert "The records end up to" in caplog.text


@pytest.mark.parametrize("direction", [-1, 1])
def test_a_date_is_read_as_its_distance_from_the_prediction(direction):
    random = np.random.default_rng(0)
    day, gap = np.sort(random.integers(3000, size=600)), random.integers(1, 60, size=600)
    rows = pd.DataFrame({"id": range(600), "day": days(day), "other": days(day + direction * gap)})
    tables = {"stays": rows.assign(gone=gap + random.normal(0, 10, 600) > 30)}
    options = {"time": "stays.day", "known": ["stays.other"] * (direction > 0)}
    text = first_model(Data.from_tables(tables), "stays.gone", **options)
    assert "The time since other" in text
    assert fitted(text, tables, epochs=20)[1]["roc_auc"] > 0.85


@pytest.mark.parametrize(
    ("text", "length"),
    [("8h", 8 * 3600), ("2 weeks", 14 * DAY), ("1.5D", 1.5 * DAY), ("30min", 1800), ("0", 0), ("0s", 0)],
)
def test_a_delay_may_be_spelt_in_several_ways(text, length):
    assert duration(text, "--known-after", dates=True) == length


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "visits.at", "known_after": "8"}, "one of the units w, d, h, min, s"),
        ({"time": "visits.at", "known_after": "3m"}, "one of the units"),
        ({"time": "visits.at", "known_after": "-1d"}, "one of the units"),
        ({"time": "visits.id", "timeless": "visits", "known_after": "8h"}, "in the unit of the time columns"),
        ({"known_after": "8h"}, "give its --time"),
    ],
)
def test_a_delay_that_cannot_be_read_is_refused(options, message):
    with pytest.raises(DataError, match=message):
        first_model(Data.from_tables(visits(100)), "visits.happy", **options)
