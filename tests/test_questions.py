"""`init --for --predict --within`: its labels against SQL's, its cut-offs, and that it cannot see ahead."""

import logging
import re
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest
from user_support import refusal, succeeds, values

import pyneuro
from pyneuro import Data, DataError, Model, sql
from pyneuro.model.best import rank
from pyneuro.scaffold import candidates, first_model, problem, question_labels
from pyneuro.scaffold.cutoffs import find_grid

START, DAY = pd.Timestamp("2024-01-01"), 86400
ODD = "it's). :- halt. %\\"


def shop(customers=30, orders=1500, seed=0):
    """Some customers come much more often than others, and each has a favourite product."""
    random = np.random.default_rng(seed)
    rates = random.exponential(1, customers) ** 2
    owners = random.choice(customers, orders, p=rates / rates.sum())
    bought = random.integers(orders, size=2 * orders)
    favourites = (owners[bought] * 7) % 40
    return {
        "customers": pd.DataFrame({"id": range(customers), "region": random.choice(["n", "s"], customers)}),
        "products": pd.DataFrame({"id": range(40), "kind": random.choice(["food", "toy"], 40)}),
        "orders": pd.DataFrame(
            {
                "id": range(orders),
                "customer_id": owners,
                "placed": START + pd.to_timedelta(random.integers(200, size=orders), "D"),
                "status": random.choice(["late", "fine", ODD, None], orders),
                "amount": np.where(
                    random.random(orders) < 0.1, np.nan, random.integers(400, size=orders) / 4
                ),
                "is_gift": random.random(orders) < 0.3,
            }
        ),
        "lines": pd.DataFrame(
            {
                "order_id": bought,
                "product_id": np.where(random.random(2 * orders) < 0.4, favourites, bought % 40),
                "quantity": random.integers(1, 5, 2 * orders),
            }
        ),
    }


def asked(tables, predict, for_="customers", within="14d", **options):
    return first_model(
        Data.from_tables(tables), for_=for_, predict=predict, within=within, width=2, **options
    )


def labels(text, tables, **options):
    """Each labelled atom's arguments, and its label."""
    model = Model.from_text(text)
    answers = model.predict(graph := model.ground(Data.from_tables(tables), **options))
    frame = answers.to_frame().filter(regex="^arg")
    return dict(zip(frame.itertuples(index=False, name=None), answers.labels(), strict=True)), graph


def connected(tables):
    database = duckdb.connect(config={"threads": 1})
    for name, frame in tables.items():
        database.from_df(frame).create(name)
    return closing(database)


def by_sql(tables, rows, answer, times, horizon=14 * DAY):
    """`rows` has who, t and x. The labels of everyone who has an earlier row."""
    with connected(tables) as database:
        found = database.execute(f"""
            WITH rows AS ({rows}), cutoffs AS (SELECT unnest({sorted(times)}) AS now)
            SELECT who, now,
                (SELECT {answer} FROM rows WHERE who = asked.who AND t >= now AND t < now + {horizon})
            FROM (SELECT DISTINCT who, now FROM rows, cutoffs WHERE t < now) asked""").fetchall()
    return {(who, now): float(label) for who, now, label in found if label is not None}


ORDERS = "SELECT customer_id AS who, epoch(placed) AS t, * FROM orders"
LINES = f"SELECT *, FROM lines JOIN ({ORDERS}) o ON o.id = order_id JOIN products p ON p.id = product_id"


@pytest.mark.parametrize(
    ("predict", "rows", "answer"),
    [
        ("count(orders) = 0", ORDERS, "count(*) = 0"),
        ("COUNT(Orders.amount)", ORDERS, "count(amount)"),
        ("sum(orders.amount)", ORDERS, "coalesce(sum(amount), 0)"),
        ("avg(orders.amount) <= 50.5", ORDERS, "avg(amount) <= 50.5"),
        ("min(orders.amount where is_gift = true)", ORDERS, "min(amount) FILTER (is_gift)"),
        ("max(orders.amount where status is null)", ORDERS, "max(amount) FILTER (status IS NULL)"),
        (
            "count(orders where status in (late, 'it''s). :- halt. %\\') and amount > 20) >= 2",
            ORDERS,
            "count(*) FILTER (status <> 'fine' AND amount > 20) >= 2",
        ),
        (
            "sum(lines.quantity where products.kind != 'toy' and status is not null)",
            LINES,
            "coalesce(sum(quantity) FILTER (kind = 'food' AND status IS NOT NULL), 0)",
        ),
        ("count(distinct lines.product_id)", LINES, "count(DISTINCT product_id)"),
    ],
)
def test_the_labels_are_those_of_sql(predict, rows, answer, monkeypatch, caplog):
    tables, askings, ask = shop(), [], problem.ask
    monkeypatch.setattr(
        problem, "ask", lambda *given, **named: askings.append(ask(*given, **named)) or askings[0]
    )
    found, graph = labels(asked(tables, predict), tables, prover="sets")
    assert found == pytest.approx(by_sql(tables, rows, answer, {now for _, now in found}), abs=1e-4)
    assert len(found) > 200 and "Singleton" not in caplog.text
    assert set(graph.report.ways) == {"sets"}

    target = askings[0].target  # the labels on which the inputs were chosen
    columns = [np.array(each.values)[each.codes].tolist() for each in target.table.columns.values()]
    assert dict(zip(zip(*columns, strict=True), target.column.numbers(), strict=True)) == pytest.approx(found)


def transfers():
    random = np.random.default_rng(1)
    names = np.array([f"acc-{k}" for k in range(25)])
    rows = {"sender": random.choice(names, 900), "receiver": random.choice([*names, None], 900)}
    return {
        "accounts": pd.DataFrame({"name": names}),
        "transfers": pd.DataFrame({**rows, "day": random.integers(100, size=900)}),
    }


def test_a_row_counts_once_through_either_key_where_times_are_numbers(caplog):
    tables = transfers()
    found, _ = labels(asked(tables, "count(transfers)", "accounts", 5), tables)
    rows = "SELECT name AS who, day AS t FROM transfers JOIN accounts ON name = sender OR name = receiver"
    assert found == by_sql(tables, rows, "count(*)", {now for _, now in found}, 5)
    assert "For one alone: --for transfers.sender" in caplog.text


def test_numbers_that_plainly_count_days_or_seconds_may_be_asked_in_days():
    tables = transfers()
    assert "horizon(7)." in asked(tables, "count(transfers)", "accounts", "1w")
    tables["transfers"]["timestamp"] = 1_700_000_000 + DAY * tables["transfers"].pop("day")
    assert f"horizon({7 * DAY})." in asked(tables, "count(transfers)", "accounts", "1w")
    tables["transfers"]["timestamp"] %= 1000
    with pytest.raises(DataError, match="a number in the unit of the time columns"):
        asked(tables, "count(transfers)", "accounts", "1w")


@pytest.mark.parametrize("listed", [25, 23, 0])
def test_the_entity_may_be_a_column_whose_table_is_whole_partial_or_missing(listed, monkeypatch):
    tables = transfers()
    tables["accounts"] = tables["accounts"][:listed]
    tables = {name: frame for name, frame in tables.items() if len(frame)}
    text = asked(tables, "count(transfers) > 1", "transfers.sender", 2.5)
    found, _ = labels(text, tables)
    rows = "SELECT sender AS who, day AS t FROM transfers"
    assert found == by_sql(tables, rows, "count(*) > 1", {now for _, now in found}, 2.5)

    monkeypatch.setattr(question_labels, "MOST_LABELS", 100)
    sample, _ = labels(asked(tables, "count(transfers) > 1", "senders", 2.5), tables)
    assert 70 < len(sample) < 130 and len({who for who, _ in sample}) > 20
    assert sample.items() <= by_sql(tables, rows, "count(*) > 1", {now for _, now in sample}, 2.5).items()


def test_windows_lie_inside_the_data_and_keep_the_parts_apart():
    random = np.random.default_rng(0)
    for _ in range(60):
        span, entities = random.uniform(10, 3000), int(10 ** random.uniform(0, 6))
        horizon = random.choice([span / random.uniform(4, 200), max(1, span // random.uniform(4, 40))])
        times = np.append(random.uniform(0, span, 2000), 1e9)  # one stray time
        grid = find_grid(times, lambda _, size=entities: size, horizon, 60_000, dates=False)
        train, valid, test = grid.parts.values()
        assert times.min() < train[0] and test[-1] + horizon <= span
        assert train[-1] + horizon <= valid[0] + 1e-6 and valid[-1] + horizon <= test[0] + 1e-6
        assert len(train) >= len(test) >= 1


def with_later_rows_changed(tables, now):
    orders, lines = tables["orders"].copy(), tables["lines"].copy()
    is_later = orders.placed >= pd.Timestamp(now, unit="s")
    orders.loc[is_later, ["customer_id", "amount", "status"]] = 3, 999.0, "late"
    lines.loc[is_later[lines.order_id].to_numpy(), ["product_id", "quantity"]] = 5, 9
    return {**tables, "orders": orders, "lines": lines}


@pytest.mark.parametrize("predict", ["count(orders where status = late) > 0", "sum(lines.quantity)"])
def test_a_score_reads_only_earlier_rows_and_is_the_same_in_sql(predict):
    tables = shop()
    model = Model.from_text(asked(tables, predict)).double()
    pyneuro.train(model, Data.from_tables(tables), epochs=2)
    name, now = next(iter(model.program.outputs)).split("/")[0], int(START.timestamp()) + 101 * DAY

    def scores(tables, now):
        return values(model, Data.from_tables(tables), f"{name}(Customer, {now})")

    before, changed = scores(tables, now), with_later_rows_changed(tables, now)
    assert len(before) == 30 and scores(changed, now) == pytest.approx(before, abs=1e-12)
    assert scores(changed, now + DAY) != pytest.approx(scores(tables, now + DAY), abs=1e-6)

    with connected(changed) as database:
        sql.run(sql.export(model, Data.load(database), only=[name]), database)
        database.execute(f"INSERT INTO pyneuro_{name}_queries SELECT id, {now} FROM customers")
        rows = database.execute(f"SELECT * FROM pyneuro_{name}").fetchall()
    assert {f"{name}({who},{now})": score for who, _, score in rows} == pytest.approx(before, abs=1e-5)


def test_a_ranking_proposes_own_and_popular_items_from_earlier_rows_alone(monkeypatch):
    monkeypatch.setattr(candidates, "SHORTLISTS", [candidates.Shortlist(own=3, popular=2, periods=1)])
    tables, now = shop(), int(START.timestamp()) + 101 * DAY
    model = Model.from_text(asked(tables, "lines.product_id")).double()
    metrics = pyneuro.train(model, Data.from_tables(tables), epochs=5).metrics
    assert metrics["mrr"] > 0.6 and 0 < metrics["candidate_recall"] < 1

    def scores(tables):
        best = rank(model, Data.from_tables(tables), [range(30), [now] * 30])
        return {(who, row.item): row.value for who, row in zip(best.arguments[0], best, strict=True)}

    found = scores(tables)
    assert scores(with_later_rows_changed(tables, now)) == pytest.approx(found, abs=1e-12)
    with connected(tables) as database:
        expected = database.execute(f"""
            WITH rows AS (SELECT * FROM ({LINES}) WHERE t < {now})
            (SELECT who, product_id FROM rows GROUP BY who, product_id QUALIFY
                row_number() OVER (PARTITION BY who ORDER BY count(*) DESC, max(t) DESC, product_id) <= 3)
            UNION SELECT id, product_id FROM customers,
                (SELECT product_id FROM rows WHERE t >= {now - 14 * DAY}
                GROUP BY product_id ORDER BY count(*) DESC, product_id LIMIT 2)""").fetchall()
        assert set(found) == set(expected)
        sql.run(sql.export(model, Data.load(database), only=["next_product"]), database)
        rows = database.execute(
            "SELECT id, product_id, epoch(as_of), score FROM pyneuro_next_product_predictions"
        ).fetchall()
    now = int(rows[0][2])
    found = {
        pair: score for pair, score in scores(tables).items() if pair[0] in set(tables["orders"].customer_id)
    }
    assert {(who, item): score for who, item, _, score in rows} == pytest.approx(found, abs=1e-5)


def test_where_no_item_comes_twice_only_popular_ones_are_proposed():
    random = np.random.default_rng(0)
    pairs = {"user_id": random.integers(100, size=4000), "film_id": random.geometric(0.01, 4000)}
    ratings = pd.DataFrame(pairs).drop_duplicates()
    ratings["day"] = random.integers(200, size=len(ratings))
    text = asked({"ratings": ratings}, "ratings.film_id", "users", 10)
    assert "are ranked: the 70 that all have had" in text


def test_the_command_learns_who_stays_away(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shop").mkdir()
    for name, frame in shop().items():
        frame.to_csv(f"shop/{name}.csv", index=False)
    said = succeeds("init shop --for customers --within 14d --predict", "count(orders) = 0").stderr
    assert "known: orders.placed." in said and "--known-after" not in said
    assert pyneuro.train(Model("model.pl"), Data.load("shop"), epochs=8).metrics["roc_auc"] > 0.85
    assert "lacks --for and --within" in refusal("init shop --force --predict count(orders)")
    assert "--target does not go with --for" in refusal("init shop --force --target orders.status --for x")
    assert "say what to predict" in refusal("init shop --force")


def test_times_are_inferred_and_what_may_tell_the_future_is_left_out(caplog):
    tables, months = shop(), pd.date_range(START, periods=7, freq="MS")
    orders, customers = tables["orders"], tables["customers"]
    orders["shipped_at"] = orders.placed + pd.Timedelta("3D")
    customers["birth_date"] = START - pd.to_timedelta(9000 + customers.id, "D")
    customers["signup_date"] = START + pd.to_timedelta(customers.id, "D")
    customers["closed_at"] = START + pd.to_timedelta(100 + customers.id, "D")
    panel = pd.merge(customers.id.rename("customer_id"), pd.Series(months, name="month"), how="cross")
    tables["totals"] = panel.assign(spent=range(len(panel)))
    tables["churn"] = panel[:40].assign(left=[True, False] * 20, split=["train", "test"] * 20)
    tables["offers"] = pd.DataFrame({"customer_id": [1, 1, 2], "week": [1, 2, 3]})
    with caplog.at_level(logging.WARNING):
        text = asked(tables, "count(orders) = 0")
    assert re.search(r"known: customers\.signup_date, orders\.placed\.", caplog.text)
    assert set(re.findall(r"Left out (\w+), as", caplog.text)) == {"totals", "churn", "offers"}
    code = re.sub("%.*", "", text)
    assert (
        "signup_date_age" in code
        and "birth_date" in code
        and not re.search("closed_at|shipped_at|totals|churn|offers", code)
    )
    found, _ = labels(text, tables)
    first = min(now for _, now in found)
    assert {who for who, now in found if now == first} == set(range(int(first - START.timestamp()) // DAY))


def test_those_without_an_earlier_row_of_a_rare_kind_are_asked_too():
    tables = shop()
    tables["refunds"] = tables["orders"].query("customer_id < 9")[["customer_id", "placed"]]
    found, _ = labels(asked(tables, "count(refunds) > 0"), tables)
    assert max(who for who, _ in found) > 20


def test_it_stops_where_the_time_is_ambiguous():
    tables = shop()
    tables["orders"]["created"] = tables["orders"].placed
    with pytest.raises(DataError, match=r"not plain.*--time orders\.placed or --time orders\.created"):
        asked(tables, "sum(lines.quantity)")
    tables["calls"] = tables["orders"][["customer_id", "placed", "created"]]
    with pytest.raises(DataError, match=r"--time calls\.created"):
        asked(tables, "sum(lines.quantity)", time="orders.placed")


@pytest.mark.parametrize(
    ("predict", "options", "message"),
    [
        ("median(orders.amount)", {}, r"expected one of count, sum, mean, min, max\n.*\n  \^"),
        ("count(orders", {}, r"expected where, or \)"),
        ("count(orders) = many", {}, "expected a number"),
        ("count(orders where status = late or amount > 1)", {}, r"column in \(a, b\)"),
        ("count(orders where status = 'late)", {}, "text in quotes"),
        ("", {}, "expected a table"),
        ("count(order)", {}, "Did you mean orders"),
        ("sum(orders)", {}, r"write orders\.COLUMN"),
        ("sum(orders.status)", {}, "sum needs numbers"),
        ("orders.amount", {}, r"Ask for sum\(orders.amount\)"),
        ("orders.customer_id", {}, "nothing to rank"),
        ("count(orders where statu = late)", {}, r"Did you mean status\?"),
        ("count(orders where status = Late)", {}, r"Did you mean 'late'\?"),
        ("count(orders where status > late)", {}, "compare it by ="),
        ("count(orders where amount = late)", {}, "needs a number"),
        ("count(orders where amount > 1000)", {}, "no row of orders counts"),
        ("count(orders) >= 0", {}, "always true"),
        ("count(products)", {}, "no key leads from products to customers. These tables lead there: orders"),
        ("count(orders)", {"for_": "custmers"}, "Did you mean customers"),
        ("count(lines)", {"for_": "orders"}, "no time but that of their row in orders"),
        ("count(orders)", {"within": "90d"}, "from 2024-01-01 to 2024-07-18, which is too short"),
        ("count(orders)", {"within": "14"}, "--within is a number and one of the units"),
        ("count(orders)", {"within": "0d"}, "cannot be 0d"),
        ("count(orders)", {"known_after": "1d"}, "--known-after does not go with"),
    ],
)
def test_a_bad_question_is_refused(predict, options, message):
    with pytest.raises(DataError, match=message):
        asked(shop(), predict, **options)
