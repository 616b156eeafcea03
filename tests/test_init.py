"""`pyneuro init`: what it infers, that its models train, and that they cannot see later rows."""

import random
import re
import sqlite3
from contextlib import closing
from datetime import date, timedelta

import pandas as pd
import pytest
import test_docs
import torch
from click.testing import CliRunner
from user_support import mostly, save, save_table, succeeds, values

import pyneuro
from pyneuro import Data, DataError, Model, sql
from pyneuro.cli import main
from pyneuro.prolog_text import constant
from pyneuro.scaffold import first_model, summaries

NOW = "2021-01-01"
TIMES = ["trips.day", "reviews.day", "repairs.day", "churn.day"]


@pytest.fixture
def every_history(monkeypatch):
    """On so few labels, only the nearest would be kept."""
    monkeypatch.setattr(summaries, "FEWEST_KEPT", 200)


def day(number):
    return str(date(2020, 1, 1) + timedelta(days=number))


def frames(**tables):
    """Each table is a list of dicts."""
    return Data.from_tables({name: pd.DataFrame(rows) for name, rows in tables.items()})


def scores(model, data):
    graph = model.ground(data)
    return {answer.query: answer.value for answer in model.predict(graph)}


def trained(text, data):
    model = Model.from_text(text).double()
    pyneuro.train(model, data, epochs=2)
    return model


def said(text):
    """The comments, unwrapped."""
    return " ".join(" ".join(re.findall(r"^%(.*)", text, re.M)).split())


def shop(count=120):
    """A customer is loyal if the products in their orders are mostly dear: that is two keys away."""
    rng = random.Random(0)
    products = [{"id": k, "price": rng.random(), "blurb": f"the product number {k}"} for k in range(30)]
    customers, orders = [], []
    for k in range(count):
        bought = rng.sample(products, 3)
        orders += [{"customerId": k, "product_id": p["id"], "paid_by": rng.choice("ab")} for p in bought]
        spent = sum(product["price"] for product in bought)
        customers.append(
            {"customer_id": k, "age": rng.randrange(18, 80), "session_id": rng.randrange(1000, 1010)}
            | {"loyal": "Y" if spent > 1.7 else "N", "value": 50000 + 900 * spent, "tier": "abcd"[int(spent)]}
        )
    return {"customers": customers, "orders": orders, "products": products}


def rentals(rng, days=range(0, 500, 6)):
    """Own times, inherited ones, two timed parents, a pointer to a later row, and a self-reference."""
    trips, legs, reviews, repairs, claims = [], [], [], [], []
    for number in days:
        trip = {"trip_id": number, "user_id": rng.randrange(8), "car_id": rng.randrange(3)}
        trips.append(trip | {"day": day(number), "fare": rng.random(), "parent_id": rng.choice(days)})
        legs += [
            {"leg_id": 2 * number + k, "trip_id": number, "km": rng.choice([None, 1, 7])} for k in (0, 1)
        ]
        repairs.append(
            {"repair_id": number, "car_id": rng.randrange(3), "day": day(number), "cost": rng.random()}
        )
        reviews.append({"trip_id": number, "day": day(number + rng.randrange(90)), "stars": rng.randrange(5)})
        claim = {"claim_id": number, "trip_id": number, "repair_id": rng.choice(days)}
        claims.append(claim | {"amount": rng.random()})
    return {
        "users": [{"user_id": k, "age": rng.random()} for k in range(8)],
        "cars": [{"car_id": k, "seats": k} for k in range(3)],
        "churn": [
            {"user_id": k, "day": when, "left": rng.randrange(2), "part": part}
            for k in range(8)
            for when, part in ((day(200), "train"), (day(300), "val"), (NOW, "test"))
        ],
    } | {"trips": trips, "legs": legs, "reviews": reviews, "repairs": repairs, "claims": claims}


def time_of(name, row):
    if name in ("churn", "users", "cars"):
        return ""
    if "day" in row:
        return row["day"]
    return day(max(row["trip_id"], row.get("repair_id", 0)))


def disturbed(tables, rng, chosen):
    """Change the rows whose time is `chosen`, delete some of them, and add copies of others."""
    changed = {}
    for name, rows in tables.items():
        changed[name] = [row for row in rows if not chosen(time_of(name, row))]
        for row in (dict(row) for row in rows if chosen(time_of(name, row))):
            for column in row.keys() & {"fare", "km", "stars", "cost", "amount"}:
                row[column] = rng.randrange(100)
            for column in row.keys() & {"user_id", "car_id"}:
                row[column] = rng.randrange(3)
            changed[name] += [row] * (rng.random() < 0.7)
            if (own := f"{name[:-1]}_id") in row:
                changed[name].append(row | {own: row[own] + 10_000})
    return changed


@pytest.mark.parametrize(
    ("target", "task", "metric", "least"),
    [
        ("loyal", "binary", "roc_auc", 0.9),
        ("value", "regression", "r2", 0.7),
        ("tier", "classes", "accuracy", 0.75),
    ],
)
def test_it_learns_what_is_two_keys_away(target, task, metric, least):
    data = frames(**shop(300))
    others = [f"customers.{name}" for name in ("loyal", "value", "tier") if name != target]
    text = first_model(data, f"customers.{target}", ignore=others)
    assert f"output({target}/1, {task}" in text
    assert pyneuro.train(Model.from_text(text), data, epochs=50).metrics[metric] > least


def test_it_says_what_it_inferred_and_left_out(caplog):
    tables = shop()
    for row in tables["customers"]:
        row |= {"country": "nl"}
    data = frames(**tables, notes=[{"words": "hello"}])
    text = said(first_model(data, "customers.loyal", ignore=["customers.tier", "customers.value"]))
    assert "Inferred: customerId -> customers; product_id -> products." in text
    assert "loyal (the target)" in text
    for note in ("session_id (id)", "value, tier (ignored)", "blurb (free text)", "country (constant)"):
        assert note in text and note in caplog.text
    for note in (
        "Class 1 is customers.loyal = 'Y', not 'N'",
        "Not used, as no message comes from them: notes",
    ):
        assert note in text and note in caplog.text


def test_ids_texts_and_labels_change_no_score():
    tables = shop(40)
    data = frames(**tables)
    model = trained(first_model(data, "customers.loyal", known="customers.value", layers=4), data)
    before = scores(model, data)
    for row in tables["customers"]:
        row |= {"loyal": "YN"[row["loyal"] == "Y"], "session_id": 7}
    for row in tables["products"]:
        row["blurb"] = "new"
    assert scores(model, frames(**tables)) == before
    assert len(set(before.values())) == 40


@pytest.mark.parametrize("layers", [3, 5])
def test_later_rows_change_no_score(layers, every_history):
    rng = random.Random(layers)
    tables = rentals(rng)
    data = frames(**tables)
    text = first_model(data, "churn.left", time=TIMES, splits="churn.part", layers=layers, width=4)
    assert layers < 5 or "Not used" not in text
    model = trained(text, data)
    before = scores(model, data)
    assert any(row["day"] == NOW for row in tables["trips"])  # the same moment is not earlier
    later = frames(**disturbed(tables, rng, lambda time: time >= NOW))
    assert scores(model, later) == pytest.approx(before, abs=1e-12)

    # Each prediction has its own horizon: rows between two of them reach only the second.
    between = frames(**disturbed(tables, rng, lambda time: time >= day(300)))
    after = scores(model, between)
    moved = {query.split(",")[1] for query in before if abs(after[query] - before[query]) > 1e-12}
    assert moved == {"1609459200)"}


@pytest.mark.parametrize(("target", "row"), [("trips.fare", 300), ("legs.km", 600), ("claims.amount", 300)])
def test_later_rows_change_no_score_of_an_event(target, row, every_history):
    rng = random.Random(1)
    tables = rentals(rng)
    del tables["churn"]
    for leg in tables["legs"]:
        leg["km"] = rng.random()
    next(claim for claim in tables["claims"] if claim["claim_id"] == 300)["repair_id"] = 294
    data = frames(**tables)
    model = trained(first_model(data, target, time=TIMES[:3], layers=4, width=4), data)
    query = f"{target.split('.')[1]}({row})"

    def score(chosen):
        changed = disturbed(tables, rng, chosen)
        name = target.split(".")[0]
        for own, number in (("trips", 300), (name, row)):  # the predicted row, and the one that dates it
            key = f"{own[:-1]}_id"
            changed[own] = [r for r in changed[own] if r[key] != number]
            changed[own] += [r for r in tables[own] if r[key] == number]
        return model.predict(model.ground(frames(**changed), query))[0].value

    before = score(lambda time: False)
    assert score(lambda time: time >= day(300)) == pytest.approx(before, abs=1e-12)
    assert score(lambda time: day(250) < time < day(290)) != pytest.approx(before, abs=1e-12)


def test_an_early_row_cannot_show_a_later_one_that_it_points_to(every_history):
    tables = rentals(random.Random(0))
    for trip in tables["trips"]:  # nearly all point back, which is tested once for all predictions
        trip["parent_id"] = 498 if trip["trip_id"] == 360 else max(trip["trip_id"] - 6, 0)
    data = frames(**tables)
    text = first_model(data, "churn.left", time=TIMES, width=4)
    assert "TripTime =< Then" in text
    tables["trips"][-1]["fare"] = 50
    for rules, safe in ((text, True), (text.replace("TripTime =< Then", "TripTime > 0"), False)):
        model = trained(rules, data)
        assert (scores(model, frames(**tables)) == pytest.approx(scores(model, data), abs=1e-12)) == safe


def test_without_splits_the_test_part_is_the_latest():
    data = frames(**rentals(random.Random(0)))
    graph = Model.from_text(first_model(data, "trips.fare", time=TIMES, width=2)).ground(data)
    parts = sorted((int(query[5:-1]), part) for query, part in zip(graph.queries, graph.parts, strict=True))
    assert [part for _, part in parts] == ["train"] * 59 + ["valid"] * 12 + ["test"] * 13


ODD = [
    "table",
    "Order Items",
    "sum",
    "größe",
    "2nd",
    "it's",
    'a"b',
    "a.b",
    "is",
    "Now",
    "日本",
    "a\nb",
    "bias",
]
ODD += ["order_items", "%", "row", "0", "time", "select", "back\\slash", "label", "part", "numbers", "mod"]


def random_database(path, rng):
    """Tables with one, two or no key columns, which point to themselves and twice to others, with NULLs."""
    quoted = {name: '"{}"'.format(name.replace('"', '""')) for name in ODD}
    made, times = [], []
    with closing(sqlite3.connect(path)) as database, database:
        for table in rng.sample(ODD, 4):
            names = iter(rng.sample(ODD, len(ODD)))
            columns = {
                next(names): ("INTEGER", [k // 5**p % 5 if p else k for k in range(24)]) for p in (0, 1)
            }
            primary = list(columns)[: rng.randrange(3) if made else rng.randrange(1, 3)]
            made.append((table, primary, columns))
            rules = [f"PRIMARY KEY ({', '.join(quoted[name] for name in primary)})"] if primary else []
            parents = [each for each in made if each[1]]
            for parent, key, cells in [made[0], rng.choice(parents), rng.choice(parents)]:
                rows = rng.choices([*range(24), *[None] * rng.choice([0, 6])], k=24)
                own = [next(names) for _ in key]
                for ours, theirs in zip(own, key, strict=True):
                    columns[ours] = ("INTEGER", [None if r is None else cells[theirs][1][r] for r in rows])
                ends = [", ".join(quoted[name] for name in each) for each in (own, key)]
                rules.append(f"FOREIGN KEY ({ends[0]}) REFERENCES {quoted[parent]} ({ends[1]})")
            columns[next(names)] = ("REAL", [rng.choice([None, rng.random()]) for _ in range(24)])
            columns[next(names)] = ("TEXT", rng.choices([*ODD[:6], *[None] * rng.randrange(2)], k=24))
            columns[time := next(names)] = ("DATE", [day(rng.randrange(99)) for _ in range(24)])
            columns[target := next(names)] = ("TEXT", rng.choices(rng.sample(ODD, rng.choice([2, 3])), k=24))
            times.append(f"{table}.{time}")
            listed = [f"{quoted[name]} {kind}" for name, (kind, _) in columns.items()]
            database.execute(f"CREATE TABLE {quoted[table]} ({', '.join(listed + rules)})")
            rows = zip(*(cells for _, cells in columns.values()), strict=True)
            database.executemany(
                f"INSERT INTO {quoted[table]} VALUES ({', '.join('?' * len(columns))})", rows
            )
    return f"{table}.{target}", [times[-1], *rng.sample(times[:-1], rng.randrange(3))]


@pytest.mark.parametrize("seed", range(6))
def test_any_schema_gives_a_model_that_trains(tmp_path, seed, capfd, caplog):
    target, times = random_database(tmp_path / "odd.db", random.Random(seed))
    data = Data.load(f"sqlite:///{tmp_path / 'odd.db'}")
    tables = list(pyneuro.tables.schema(data))
    text = first_model(data, target, time=times if seed % 2 else (), timeless=tables, layers=2, width=3)
    model = trained(text, data)
    graph = model.ground(data)
    assert len(graph) == 24 and torch.isfinite(model(graph)).all()
    assert "Inferred: key" in text or "Inferred" not in text
    assert capfd.readouterr().err == ""
    assert "ingleton" not in caplog.text


def test_times_may_be_numbers_and_unlabelled_rows_are_scored():
    farms = [{"id": k, "late_harvests": k % 3} for k in range(4)]
    harvests = [
        {"id": k, "farm_id": k % 4, "year": 2000 + k // 4, "rain": k % 7, "good": k % 2 if k < 36 else None}
        for k in range(40)
    ]
    data = frames(farms=farms, harvests=harvests) + Data.from_tables({"empty": pd.DataFrame({"farm_id": []})})
    text = first_model(data, "harvests.good", time="harvests.year")
    assert "Earlier rows of harvests with the same farm_id" in text and "late_harvests ->" not in text
    model = trained(text, data)
    assert len(model.ground(data)) == 36
    assert 0 < model(model.ground(data, "good(39)")).item() < 1


def test_a_tables_own_key_does_not_point_to_a_shorter_name():
    results = [{"result_id": k, "laps": k, "score": k % 5 / 2} for k in range(20)]
    data = frames(results=results, team_results=[{"team_result_id": k, "points": k} for k in range(9)])
    assert "Not used, as no message comes from them: team_results" in first_model(data, "results.score")


def test_keys_are_inferred_from_names_and_values():
    teams = [{"code": f"t{k}", "budget": k} for k in range(6)]
    people = [
        {"id": k, "manager_id": k // 3 or None, "plays_for": f"t{k % 6}", "shop_id": k % 4} for k in range(30)
    ]
    games = [
        {"home_team": f"t{k % 6}", "away_team": f"t{k % 2}", "referee": k % 30, "won": k % 7 < 3}
        for k in range(60)
    ]
    data = frames(teams=teams, people=people, games=games)
    text = first_model(data, "games.won")
    assert "Inferred: home_team -> teams; away_team -> teams." in said(text)
    assert "Inferred: key id; manager_id -> people; plays_for -> teams. Not inputs: shop_id (id)" in said(
        text
    )
    assert "[rowid" in text and len(Model.from_text(text).ground(data)) == 60  # equal rows stay apart
    assert "up(games_referee" not in text
    assert "up(games_referee" in first_model(data, "games.won", keys={"games.referee": "people"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "left"}, "there is no left. Did you mean churn.left?"),
        ({"target": "users.age", "time": TIMES}, "the rows of users have no time"),
        ({"time": "churn.left"}, "churn.left cannot be a time: it is the target"),
        ({"time": "churn.part"}, "churn.part holds text"),
        ({"time": ["churn.day", "cars.seats"]}, "dates and numbers cannot be compared"),
        ({"time": ["trips.day", "trips.fare"]}, "a table has one time"),
        ({"splits": "trips.day"}, "another column of the target's table"),
        ({"splits": "churn.day"}, "a part is train, valid, test"),
        ({"target": "trips.fare", "task": "binary"}, "it is not binary"),
        ({"target": "churn.part", "task": "regression"}, "regression needs numbers"),
        ({"positive": "gone"}, "a value of churn.left, which has"),
        ({"target": "trips.fare", "positive": 1}, "only a binary target has a positive class"),
        ({"known": "trips.fair"}, "there is no trips.fair. Did you mean trips.fare"),
        ({"keys": {"churn.user_id": "trips.car_id"}}, "must be different in every row"),
        ({"ignore": ["churn.user_id", "churn.day", "churn.part"]}, "nothing to predict churn.left from"),
    ],
)
def test_mistakes_are_refused_with_the_cause(options, message):
    data = frames(**rentals(random.Random(0), range(0, 400, 40)))
    with pytest.raises(DataError, match=re.escape(message)):
        first_model(data, **{"target": "churn.left", **options})


def test_the_command_overwrites_nothing_unasked(tmp_path, monkeypatch):
    (tmp_path / "shop").mkdir()
    for name, rows in shop(40).items():
        pd.DataFrame(rows).to_csv(tmp_path / "shop" / f"{name}.csv", index=False)
    monkeypatch.chdir(tmp_path)
    command, path = ["init", "shop", "--target", "customers.loyal"], tmp_path / "model.pl"
    command += ["--ignore", "customers.value"]
    run = CliRunner().invoke
    assert run(main, command).exit_code == 0
    written = path.read_text()
    path.write_text("mine")
    refused = run(main, command)
    assert refused.exit_code == 2 and "--force" in refused.output
    assert run(main, [*command, "--out", "-"]).stdout == written and path.read_text() == "mine"
    assert run(main, [*command, "--force"]).exit_code == 0 and path.read_text() == written
    assert run(main, ["train", "model.pl", "shop", "--epochs", "1", "--no-progress"]).exit_code == 0


def test_mutagenesis_beats_the_majority_class_from_atoms_and_bonds(data_folder):
    data = Data.load(data_folder / "mutagenesis" / "csv")
    expert = [f"molecule.{name}" for name in ("ind1", "inda", "logp", "lumo")]
    text = first_model(data, "molecule.mutagenic", ignore=expert)
    assert "down(bond_atom1_id, 2)" in text and "up(bond_atom2_id, 1)" in text
    result = pyneuro.cross_validate(Model.from_text(text), data, folds=2, epochs=40)
    assert result.count == 188 and result.metrics["accuracy"] > 0.72  # the majority is 0.66


def test_the_model_gives_the_same_scores_as_sql():
    with closing(sqlite3.connect(":memory:")) as database:
        for name, rows in rentals(random.Random(0)).items():
            pd.DataFrame(rows).to_sql(name, database, index=False)
        data = Data.load(database)
        model = trained(first_model(data, "churn.left", time=TIMES, width=2), data)
        sql.run(sql.export(model, data, only=["left"]), database)
        found = [value for *_, value in database.execute("SELECT * FROM pyneuro_left")]
        assert sorted(found) == pytest.approx(sorted(scores(model, data).values()))


@pytest.mark.parametrize(
    ("target", "positive", "negative"),
    [
        ("pay.fraud", "fraud", "legit"),
        ("pay.isFraud", "FRAUDULENT", "OK"),
        ("pay.fraud", "fraud", "not_fraud"),
        ("pay.fraud", "Fraud", "no fraud"),
        ("pay.fraud", "bad", "nonfraud"),
        ("pay.not_fraud", "clean", "fraud"),
        ("pay.verdict", "fraud", "non-fraud"),
        ("pay.churn", "churned", "stayed"),
        ("pay.approval", "Approved", "Rejected"),
        ("pay.status", "active", "inactive"),
        ("pay.unpaid", "open", "paid"),
        ("pay.no_show", "No-Show", "Show"),
        ("pay.no_show", "Yes", "no"),
        ("pay.late", "TRUE", "unknown"),
        ("pay.claim", "filed", "none"),
        ("churn.label", "churned", "loyal"),
    ],
)
def test_class_1_is_the_value_that_the_target_names(target, positive, negative):
    table, column = target.split(".")
    data = frames(**{table: [{"id": k, "x": k, column: (positive, negative)[k % 2]} for k in range(6)]})
    for option, expected in ((None, positive), (negative.swapcase(), negative)):
        text = first_model(data, target, positive=option)
        assert f"Class 1 is {target} = {constant(expected)}," in said(text)


def test_init_scores_the_class_that_the_target_names(empty_folder):
    rows = [(k, 900 * (k % 3 == 1) + k % 50, ["legit", "fraud"][mostly(k % 3 == 1, k)]) for k in range(200)]
    save_table("db/pay.csv", "id,amount,fraud", rows)
    for options, name in (("", "fraud"), ("--positive legit --force", "legit")):
        assert f"Class 1 is pay.fraud = {name}" in succeeds(f"init db --target pay.fraud {options}").stderr
        model = Model("model.pl")
        pyneuro.train(model, Data.load("db"), epochs=20)
        assert (values(model, Data.load("db"), "fraud(1)")["fraud(1)"] > 0.5) == (name == "fraud")


def test_a_new_row_with_an_empty_cell_is_scored_from_its_other_cells(empty_folder):
    rng = random.Random(0)
    spends = [rng.randrange(100) for _ in range(200)]
    rows = [(k, rng.randrange(20, 70), spend, mostly(spend > 50, k)) for k, spend in enumerate(spends)]
    save_table("old/customers.csv", "id,age,spend,left", rows)
    save("new/customers.csv", "id,age,spend,left\n901,30,95,\n902,,95,\n903,,3,\n")
    succeeds("init old --target customers.left")
    succeeds("train model.pl old --epochs 30 --out w.safetensors")
    answers = succeeds("query model.pl new --weights w.safetensors -q left(C) --json").json
    assert [answer["value"] > 0.5 for answer in answers] == [True, True, False]


def test_a_column_keeps_the_type_that_it_had_in_training(empty_folder):
    rows = [(k, "12X"[k % 3], ["007", "08"][k % 2], k % 5, mostly(k % 3 == 0, k)) for k in range(90)]
    save_table("old/items.csv", "id,grade,bin,size,sold", rows)
    save("new/items.csv", "id,grade,bin,size,sold\n0,1,007,0,\n1,2,08,1,\n2,1,007,0.001,\n")
    text = first_model(Data.load("old"), "items.sold")
    assert "grade:text" in text and "bin:text" in text and "size:float" in text
    model = trained(text, Data.load("old"))
    old, new = (values(model, Data.load(folder), "sold(I)") for folder in ("old", "new"))
    assert list(new.values()) == pytest.approx([old["sold(0)"], old["sold(1)"], old["sold(0)"]], abs=1e-3)


def test_held_out_rows_do_not_shape_the_model():
    tables = shop(60)
    for row in tables["customers"]:
        row["part"] = "train" if row["customer_id"] < 40 else "test"
    for row in tables["orders"]:
        row["discount"] = row["product_id"] / 30

    def text():
        options = {"splits": "customers.part", "known": ["customers", "products"], "layers": 2}
        return first_model(frames(**tables), "customers.value", **options)

    before = text()
    for row in tables["customers"][40:]:
        row |= {"age": None, "value": 1e6 + row["age"], "tier": f"tier {row['customer_id']}"}
    for row in tables["orders"][120:]:
        row |= {"discount": 500.0, "paid_by": f"card {row['product_id']} of {row['customerId']}"}
    assert text() == before


def test_the_manual_runs_as_shown(tmp_path, monkeypatch):
    test_docs.test_the_examples_run_as_shown("docs/init.md", tmp_path, monkeypatch)
    assert (tmp_path / "model.safetensors").exists()


def test_a_small_tables_text_is_a_category_if_it_repeats_and_many_rows_point_to_it():
    drugs = [{"id": k, "family": "abc"[k // 2], "name": f"drug {k}", "price": k % 2} for k in range(6)]
    doses = [{"id": k, "drug_id": k % 6, "harm": "Y" if k % 6 < 2 else "N"} for k in range(90)]
    data = frames(drugs=drugs, doses=doses)
    text = first_model(data, "doses.harm", known="drugs")
    assert "Not inputs: name (free text)." in text
    assert pyneuro.train(Model.from_text(text), data, epochs=30).metrics["accuracy"] == 1
