"""The keys that `pyneuro init` finds or is given, and that a model can learn through each kind."""

import random
import re

import pytest
from test_init import day, frames, said, scores

import pyneuro
from pyneuro import DataError, Model
from pyneuro.scaffold import first_model
from pyneuro.scaffold.problem import _find_keys, _times
from pyneuro.scaffold.survey import Key, survey


def keys_of(tables, root=None, time=(), given=None):
    """Each key as `child.a,b>parent.x,y`, with a star if the parent is imagined."""
    found, _ = survey(frames(**tables), ())
    _find_keys(found, given or {}, {}, _times(found, list(time), {}), found.get(root))
    return {
        f"{name}.{','.join(key.columns)}>{'*' * (not key.parent.is_stored)}{key.parent.name}."
        + ",".join(key.references)
        for name, table in found.items()
        for key in table.keys
    }


def auc(tables, target, **options):
    data = frames(**tables)
    model = Model.from_text(first_model(data, target, **options))
    return pyneuro.train(model, data, epochs=40, lr=0.01).metrics["roc_auc"]


def sales_office():
    return {
        "offices": [{"officeCode": k + 1, "city": f"town {k}", "floors": k % 3 + 1} for k in range(7)],
        "employees": [
            {"extension": k + 1, "employeeNumber": 1000 + k, "officeCode": k % 7 + 1}
            | {"reportsTo": 1000 + k // 4 if k else None, "coach": 1000 + k % 3}
            for k in range(20)
        ],
        "customers": [
            {"customerNumber": k + 1, "salesRepEmployeeNumber": 1000 + k % 9, "city": f"town {k % 9}"}
            for k in range(30)
        ],
        "orders": [
            {"orderNumber": k + 1, "customerNumber": k % 30 + 1, "shipVia": k % 3 + 1} for k in range(60)
        ],
        "orderdetails": [
            {"orderNumber": k // 3 + 1, "orderLineNumber": k % 3 + 1, "quantity": k % 7 + 1}
            for k in range(180)
        ],
        "returns": [{"orderNumber": k + 1, "orderLineNumber": k % 3 + 1, "quantity": 1} for k in range(20)]
        * 2,
    }


def test_keys_that_are_called_numbers_and_codes():
    assert keys_of(sales_office()) == {
        "employees.officeCode>offices.officeCode",
        "employees.reportsTo>employees.employeeNumber",
        "customers.salesRepEmployeeNumber>employees.employeeNumber",
        "orders.customerNumber>customers.customerNumber",
        "orderdetails.orderNumber>orders.orderNumber",
        "returns.orderNumber>orders.orderNumber",
        "returns.orderNumber,orderLineNumber>orderdetails.orderNumber,orderLineNumber",
    }


def test_small_integers_make_no_keys():
    rng = random.Random(0)

    def counts():
        return {name: rng.randrange(1, 6) for name in ("year", "number", "position", "quantity", "rating")}

    tables = {
        "orders": [{"order_id": k, "order_number": k % 9 + 1} | counts() for k in range(50)],
        "teams": [{"id": k, "late_orders": k % 4} | counts() | {"position": k + 1} for k in range(9)],
        "grades": [counts() for _ in range(30)],
    }
    assert keys_of(tables, "orders") == set()


def test_a_key_of_the_same_name_need_not_be_first_or_named_after_its_table():
    tables = {
        "descriptions": [{"budget": k % 3, "campaign_id": k} for k in range(9)],
        "campaigns": [{"campaign_id": k % 9, "sku": 100 + k % 5} for k in range(40)],
        "articles": [{"id": k, "sku": 100 + k} for k in range(5)],
    }
    assert keys_of(tables) == {"campaigns.campaign_id>descriptions.campaign_id", "campaigns.sku>articles.sku"}


def test_a_few_long_codes_and_a_parent_that_lacks_some_rows():
    tables = {
        "ports": [{"code": f"P{k:02}", "depth": k} for k in range(40)],
        "ships": [{"hull": f"H{k}", "length": k} for k in range(14)],
        "letters": [{"letter": each, "rank": 1} for each in "ABCDE"],
        "trips": [{"origin": f"P0{k % 3}", "hull": f"H{k % 20}", "grade": "AB"[k % 2]} for k in range(60)],
    }
    assert keys_of(tables) == {"trips.origin>ports.code", "trips.hull>ships.hull"}


def test_a_model_learns_through_a_column_that_has_no_parent():
    rng = random.Random(0)
    visits = [{"patient_id": k // 2, "fever": rng.random()} for k in range(600)]
    stays = [
        {"patient_id": k, "ill": visits[2 * k]["fever"] + visits[2 * k + 1]["fever"] + rng.gauss(0, 0.2) > 1}
        for k in range(100, 300)
    ] * 2
    tables = {"stays": stays, "visits": visits}
    assert keys_of(tables) == {f"{name}.patient_id>*patient.patient_id" for name in tables}
    assert auc(tables, "stays.ill") > 0.85


def test_a_model_learns_through_a_key_of_two_columns_inferred_or_given():
    rng = random.Random(0)
    shelves = [{"store_id": k % 15, "item_id": k // 15, "stock": rng.random()} for k in range(300)]
    sales = [
        {"id": k, "store_id": each["store_id"], "item_id": each["item_id"]}
        | {"sold": each["stock"] + rng.gauss(0, 0.15) > 0.5}
        for k, each in enumerate(rng.choices(shelves, k=400))
    ]
    assert auc({"sales": sales, "shelves": shelves}, "sales.sold") > 0.85
    renamed = [
        {"id": s["id"], "what": s["item_id"], "where": s["store_id"], "sold": s["sold"]} for s in sales
    ]
    tables = {"sales": renamed, "shelves": shelves}
    for parent in ("shelves", "shelves.item_id,store_id"):
        assert keys_of(tables, given={"sales.what,where": parent}) == {
            "sales.what,where>shelves.item_id,store_id"
        }
    assert auc(tables, "sales.sold", keys={"sales.what,where": "shelves"}) > 0.85


def test_a_given_key_finds_the_parents_column_by_its_values():
    staff = [{"age": 20 + k % 9, "desk": k, "badge": 500 + k, "reportsTo": 500 + k // 3} for k in range(20)]
    assert keys_of({"staff": staff}, given={"staff.reportsTo": "Staff"}) == {"staff.reportsTo>staff.badge"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"employees.coach": "offices"}, "cannot point to offices, which has no key that holds some"),
        ({"returns.orderNumber,quantity": "orders.orderNumber"}, "must be equally many"),
        ({"returns.orderNumber,quantiti": "orders"}, "Did you mean returns.quantity"),
    ],
)
def test_a_wrong_key_is_refused_with_the_cause(given, message):
    with pytest.raises(DataError, match=re.escape(message)):
        keys_of(sales_office(), given=given)


def test_an_id_without_a_parent_groups_earlier_labels():
    rng = random.Random(0)
    events = [{"user_id": rng.randrange(40), "day": day(k // 4), "price": rng.random()} for k in range(800)]
    events = [each | {"bought": rng.random() < (0.1, 0.9)[each["user_id"] % 2]} for each in events]
    data = frames(events=events)
    text = first_model(data, "events.bought", time="events.day", known_after="1d")
    assert "user_id -> user (which has no table)" in said(text)
    model = Model.from_text(text)
    assert pyneuro.train(model, data, epochs=15).metrics["roc_auc"] > 0.8
    assert len(scores(model, data)) == 800
    assert keys_of({"events": events}, "events") == set()  # without a time there is nothing to group


def test_columns_that_name_series_get_parents_and_amounts_do_not():
    rng = random.Random(0)
    sales = [
        {"stock": rng.randrange(400), "promo": rng.randrange(2), "branch": k % 4, "dept": k // 4 % 3}
        | {"day": day(k // 12)}
        for k in range(240)
    ]
    found = keys_of({"sales": sales}, "sales", ["sales.day"])
    assert found == {"sales.branch>*branch.branch", "sales.dept>*dept.dept"}


def test_irregular_plurals_name_their_keys():
    tables = {name: [{"id": k} for k in range(9)] for name in ("people", "movies", "warehouses")}
    tables["loans"] = [{"person_id": k % 9, "movie_id": k % 4, "warehouse_id": k % 2} for k in range(20)]
    assert {key.partition(">")[2] for key in keys_of(tables)} == {"people.id", "movies.id", "warehouses.id"}


@pytest.mark.parametrize("seed", range(5))
def test_pointers_agree_with_a_search_for_equal_cells(seed):
    rng = random.Random(seed)
    spell = rng.choice([int, float, str])
    pairs = rng.sample([(a * 10 ** (3 * seed), b) for a in range(-3, 4) for b in "xyz"], 15)
    asked = [(rng.choice([None, 99, *(a for a, _ in pairs)]), rng.choice("wxyz")) for _ in range(80)]
    child = [{"a": None if a is None else spell(a), "b": b} for a, b in asked]
    tables, _ = survey(frames(parent=[{"a": a, "b": b} for a, b in pairs], child=child), ())
    key = Key(tables["child"], ("a", "b"), tables["parent"], ("a", "b"), "given")
    assert key.pointers.tolist() == [pairs.index(each) if each in pairs else -1 for each in asked]
