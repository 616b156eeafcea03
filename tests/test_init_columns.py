"""What `pyneuro init` reads: words, lists, large categories, ids, dates and skewed numbers."""

import logging
import re

import numpy as np
import pandas as pd
import pytest
import test_docs
from sql_support import DIALECTS, connected
from test_init import scores

import pyneuro
from pyneuro import Data, DataError, Model
from pyneuro.scaffold import first_model

ROWS = 1200
GENRES = ["Action", "Comedy", "Drama", "Sci-Fi", "Film Noir", "War", "Children's", "Ужасы"]


def texts(rng, rows=ROWS):
    """Each has one of 20 words of praise or of blame, among 200 others."""
    mood = rng.integers(2, size=rows)
    telling = [f"{('Öde', 'Très')[each]}{rng.integers(10)}!" for each in mood]
    return [f"w{rng.integers(200)}, {word} w{rng.integers(200)}" for word in telling], 2 * mood - 1


def lists(rng, rows=ROWS):
    has = rng.random((rows, len(GENRES))) < 0.4
    return ["|".join(np.array(GENRES)[row]) or None for row in has], has @ np.tile([1, -1], 4)


def zones(rng, rows=ROWS):
    zone = rng.integers(rows // 10, size=rows)
    return [f"z{each}" for each in zone], zone % 2 * 2 - 1


def ids(rng, rows=ROWS):
    user = rng.integers(60, size=rows)
    return user, user % 2 * 2 - 1


def moments(rng, rows=ROWS):
    return pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(3 * 365 * 24, size=rows), "h")


def nights(rng, rows=ROWS):
    return (when := moments(rng, rows)), np.where(when.hour < 10, 1, -1)


def weekends(rng, rows=ROWS):
    return (when := moments(rng, rows)).astype(str), np.where(when.day_of_week >= 5, 1, -1)


def summers(rng, rows=ROWS):
    return (when := moments(rng, rows)), np.where(when.month.isin([5, 6, 7, 8]), 1, -1)


def amounts(rng, rows=ROWS):
    logs = rng.normal(size=rows)
    return np.where(rng.random(rows) < 0.02 * (rows != ROWS), np.nan, np.exp(4 * logs)), 2 * logs


KINDS = {"body": texts, "genres": lists, "zone": zones, "user_id": ids, "price": amounts}
KINDS |= {"called": nights, "sent": weekends, "built": summers}


def labelled(rng, effect, **columns):
    noisy = effect + rng.normal(size=len(effect)) * 0.7
    parts = rng.choice(["train", "valid", "test"], len(effect), p=[0.7, 0.1, 0.2])
    return pd.DataFrame({"id": range(len(effect)), **columns, "y": noisy > 0, "part": parts})


def written(tables, **options):
    return first_model(Data.from_tables(tables), "t.y", **{"splits": "t.part", **options})


def auc(tables, **options):
    model = Model.from_text(written(tables, **options))
    return pyneuro.train(model, Data.from_tables(tables), epochs=15, batch_size=128).metrics["roc_auc"]


@pytest.mark.parametrize("name", KINDS)
def test_a_model_learns_from_each_kind_of_column(name):
    cells, effect = KINDS[name](rng := np.random.default_rng(0))
    assert auc({"t": labelled(rng, effect, **{name: cells})}) > 0.84


def test_it_learns_from_the_hour_of_the_prediction():
    when, effect = nights(rng := np.random.default_rng(0))
    assert auc({"t": labelled(rng, effect, at=when)}, time="t.at", splits=None) > 0.84


def test_it_learns_from_the_words_of_a_parent_and_of_children():
    body, effect = texts(rng := np.random.default_rng(0))
    notes = pd.DataFrame({"t_id": range(ROWS), "body": body})
    assert auc({"t": labelled(rng, effect), "notes": pd.concat([notes, notes.assign(body="x y")])}) > 0.84
    books, book = pd.DataFrame({"id": range(ROWS), "title": body}), rng.integers(ROWS, size=ROWS)
    assert auc({"t": labelled(rng, effect[book], book_id=book), "books": books}) > 0.84


def test_it_learns_from_the_ids_of_parents_without_columns():
    (user, effect), item = ids(rng := np.random.default_rng(0)), rng.integers(30, size=ROWS)
    tables = {"users": pd.DataFrame({"id": range(60)}), "items": pd.DataFrame({"id": range(30)})}
    assert (
        auc(tables | {"t": labelled(rng, effect + item % 3 - 1, user_id=user, item_id=item)}, layers=1) > 0.87
    )


@pytest.mark.parametrize("seed", range(3))
def test_columns_of_noise_are_left_out_with_a_remark(seed, caplog):
    rng, signal = np.random.default_rng(seed), np.random.default_rng(9).normal(size=ROWS)
    noise = {name: KINDS[name](rng)[0] for name in ("body", "zone", "user_id", "called")}
    with caplog.at_level(logging.WARNING):
        text = written({"t": labelled(rng, signal, x=signal, **noise)})
    assert "vector(" not in text and " mod " not in text
    assert "add too little on the training labels: t.body, t.zone, t.user_id." in caplog.text


def everything(rng, rows):
    made = {name: make(rng, rows) for name, make in KINDS.items()}
    effect = sum(each for _, each in made.values())
    return labelled(rng, effect - effect.mean(), **{name: cells for name, (cells, _) in made.items()})


@pytest.fixture(scope="module")
def full():
    frame = everything(np.random.default_rng(0), 3000)
    text = written({"t": frame}, width=2)
    model = Model.from_text(text).double()
    pyneuro.train(model, Data.from_tables({"t": frame}), epochs=2)
    return frame, text, model


def test_held_out_rows_do_not_shape_the_words_or_the_scales(full):
    frame, text, _ = full
    other = everything(np.random.default_rng(1), 3000).assign(part=frame.part, price=frame.price * 100)
    other["body"] += " unheard"
    assert written({"t": frame.where(frame.part == "train", other)}, width=2) == text


def new_rows(frame):
    """The first has every cell, and each of the next lacks one. The last two have an outlier."""
    first = frame.dropna().iloc[0][list(KINDS)].to_dict()
    first |= {name: pd.Timestamp(first[name]).to_pydatetime() for name in ("called", "sent", "built")}
    rows = [
        first,
        *(first | {name: None} for name in KINDS),
        first | {"price": 1e50},
        first | {"price": 1e100},
    ]
    return [[number, *row.values()] for number, row in enumerate(rows)]


def test_rows_with_empty_cells_and_outliers_are_scored(full):
    frame, _, model = full
    data = Data.from_tables({"t": pd.DataFrame(new_rows(frame), columns=["id", *KINDS])})
    found = [model(model.ground(data, f"y({row})")).item() for row in range(len(KINDS) + 3)]
    assert all(0 < each < 1 for each in found) and len(set(found)) == len(KINDS) + 2
    assert found[-1] == found[-2]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_sql_gives_the_same_scores(full, dialect, request):
    frame, _, model = full
    date = "DATETIME" if dialect == "mysql" else "TIMESTAMP"
    columns = "id INTEGER, body TEXT, genres TEXT, zone TEXT, user_id INTEGER, price DOUBLE"
    rows = [[str(cell) if hasattr(cell, "hour") else cell for cell in row] for row in new_rows(frame)]
    with connected(dialect, request) as database:
        database.table("t", f"{columns}, called {date}, sent {date}, built {date}", rows)
        assert database.check(model, ["y/1"], only=["y"]) == len(rows)


def test_rare_words_share_the_absence_of_a_vector():
    body, effect = texts(rng := np.random.default_rng(0))
    frame = labelled(rng, effect, body=[f"{text} once{k}" for k, text in enumerate(body)])
    text, data = written({"t": frame}), Data.from_tables({"t": frame})
    assert "t_body_common('très3')" in text and "once" not in text
    pyneuro.train(model := Model.from_text(text), data, epochs=2)
    assert scores(model, Data.from_tables({"t": frame.assign(body=body)})) == pytest.approx(
        scores(model, data)
    )


@pytest.mark.parametrize(
    ("name", "leak", "cause"),
    [
        ("body", lambda cells, y: np.where(y, cells + " Refunded.", cells), "the word 'refunded'"),
        ("genres", lambda cells, y: np.where(y, cells, cells.fillna("War") + "|Kept"), "the item 'Kept'"),
        ("zone", lambda cells, y: np.where(y, cells.str[:3] + "a", cells.str[:3] + "b"), "its value"),
        ("called", lambda cells, y: cells.dt.floor("D") + pd.to_timedelta(y * 9, "h"), "its hour"),
    ],
)
def test_a_word_an_item_a_value_or_an_hour_may_give_the_target_away(name, leak, cause):
    frame = everything(np.random.default_rng(0), 3000).fillna({"genres": "Drama"})
    frame[name] = leak(frame[name], frame.y)
    with pytest.raises(DataError, match=re.escape(f"t.{name} tells it by {cause}")):
        written({"t": frame})
    assert name in written({"t": frame}, known=f"t.{name}")


def test_a_word_may_give_a_number_away():
    rng = np.random.default_rng(0)
    spent = np.where(rng.random(ROWS) < 0.4, 0, rng.random(ROWS))
    body = [text + " cancelled" * bool(each == 0) for text, each in zip(texts(rng)[0], spent, strict=True)]
    with pytest.raises(DataError, match="tells it by the word 'cancelled'"):
        written({"t": labelled(rng, spent, body=body).assign(y=spent)})


def test_an_id_whose_rows_all_repeat_one_label_is_no_input():
    user, effect = ids(rng := np.random.default_rng(0))
    assert "vector(" not in written(
        {"t": labelled(rng, effect, user_id=user, x=rng.random(ROWS)).assign(y=effect > 0)}
    )


@pytest.mark.parametrize("dialect", DIALECTS)
def test_sql_scores_the_ids_of_a_parent_that_has_no_table(dialect, request):
    user, effect = ids(rng := np.random.default_rng(0))
    frame = labelled(rng, effect, user_id=user)[:300]
    with connected(dialect, request) as database:
        rows = [[int(k), int(user), int(y)] for k, user, y in frame[["id", "user_id", "y"]].to_numpy()]
        database.table("t", "id INTEGER, user_id INTEGER, y INTEGER", rows)
        database.table("calls", "user_id INTEGER, cost DOUBLE", [[k % 40, rng.random()] for k in range(90)])
        text = first_model(database.data, "t.y", layers=2, width=2)
        assert "vector(user_ids" in text
        pyneuro.train(model := Model.from_text(text).double(), database.data, epochs=2)
        database.insert("t", [[300, 999, None], [301, None, None]])
        assert database.check(model, ["y/1"], only=["y"]) == 302


def test_a_question_learns_from_the_weekday_of_its_cut_off():
    rng, days = np.random.default_rng(0), pd.date_range("2022-01-01", periods=300)
    visits = [(k, day + pd.Timedelta(hours=12)) for k in range(30) for day in days]
    visits = [each for each in visits if rng.random() < (0.2, 0.8)[each[1].day_of_week >= 5]]
    tables = {
        "guests": pd.DataFrame({"id": range(30)}),
        "visits": pd.DataFrame(visits, columns=["guest_id", "at"]),
    }
    data = Data.from_tables(tables)
    text = first_model(data, for_="guests", predict="count(visits) = 0", within="1d", time="visits.at")
    assert "Weekday is floor(Now / 86400) mod 7" in text
    assert pyneuro.train(Model.from_text(text), data, epochs=10).metrics["roc_auc"] > 0.7


def test_the_manual_runs_as_shown(tmp_path, monkeypatch):
    test_docs.test_the_examples_run_as_shown("docs/columns.md", tmp_path, monkeypatch)
