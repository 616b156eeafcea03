"""Labels that the weights were trained on are never a test, and nothing is taken from the test part."""

import numpy as np
import pytest
import torch
from user_support import LINE, save, succeeds

import pyneuro
from pyneuro import Data, Graph, Model, Stream

pytestmark = pytest.mark.usefixtures("empty_folder")

MEMORY = ":- input(item/1). :- output(y/1, binary). :- weight(own(_), []).\ny(A) <= own(A), item(A).\n"
ROWS = ":- input(x/1, []). :- output(y/1, binary). :- weight(w, []).\ny(A) <= w * x(A).\n"
ORDERS = """:- input(order/2, []). :- output(y/1, binary). :- weight(w, []).
all <= mean(order(_, _)).
y(C) <= w * sum(order(C, _)), all.
"""


def coins(seed, count=200):
    return np.random.default_rng(seed).integers(2, size=count)


def rows(x, y, names=None):
    names = np.arange(len(y)) if names is None else names
    return Data.from_columns("x", names, values=x) + Data.from_columns("y", names, values=y)


def items(labels):
    return Data.from_columns("item", range(200)) + Data.from_columns("y", range(200), values=labels)


def trained(text, data, **options):
    model = Model.from_text(text)
    pyneuro.train(model, data, **{"epochs": 1, **options})
    model.save("w")
    model = Model.from_text(text)
    model.load("w")
    return model


def measured(model, data):
    result = pyneuro.evaluate(model, data)
    return result.part, result.count


def test_test_measures_what_train_held_out():
    (
        save("m.pl", MEMORY),
        save("d.pl", "".join(f"item({i}). {y} :: y({i}).\n" for i, y in enumerate(coins(3)))),
    )
    [held_out] = succeeds("train m.pl d.pl --patience 0 --epochs 20 --out w --json").json
    succeeds("ground m.pl d.pl --out g")
    for given in ("m.pl d.pl", "m.pl g", "g"):
        tested = succeeds(f"test {given} --weights w --json")
        assert tested.json == [held_out] and "Left out 160" in tested.stderr
    [every] = succeeds("test m.pl d.pl --weights w --all --json").json
    assert (every["part"], every["count"]) == ("all", 200) and every["accuracy"] > held_out["accuracy"]


@pytest.mark.parametrize("seed", range(3))
def test_the_same_data_is_known_in_other_forms(seed):
    random = np.random.default_rng(seed)
    x, y, order = random.normal(size=300), coins(seed, 300), random.permutation(200)
    model = trained(ROWS, rows(x[:200], y[:200]))
    edited = np.where(np.arange(200) < 100, x[:200], x[:200] + 1)
    mended = y[:200] ^ (np.arange(200) % 20 == 0)
    assert measured(model, rows(x[order], y[order], names=order)) == ("test", 40)
    assert measured(model, rows(x[order], y[order], names=np.arange(200))) == ("test", 40)
    assert measured(model, rows(x[:200].astype(np.float32), y[:200])) == ("test", 40)
    assert measured(model, rows(edited, y[:200])) == ("test", 40)
    assert measured(model, rows(x[:200], mended)) == ("test", 40)
    assert measured(model, rows(x, y)) == ("test", 140)
    assert measured(trained(ROWS, rows(x[:9], y[:9])), rows(x[:2], y[:2])) == ("train", 2)


def test_a_database_that_has_grown_is_known_though_every_proof_has_changed():
    amounts = np.random.default_rng(0).normal(size=1000)

    def shop(orders):
        sold = Data.from_columns("order", np.arange(orders) % 200, range(orders), values=amounts[:orders])
        return sold + Data.from_columns("y", range(200), values=coins(0))

    model = trained(ORDERS, shop(800))
    assert measured(model, shop(1000)) == ("test", 40)


@pytest.mark.parametrize("seed", range(5))
def test_another_file_that_reuses_the_names_is_new_data(seed):
    random = np.random.default_rng(seed)
    alternating, rare = np.arange(200) % 2, lambda: random.random(200) < 0.05
    for make in (
        lambda: rows(random.normal(size=200), random.integers(2, size=200)),
        lambda: rows(random.normal(size=200), alternating),
        lambda: rows(random.integers(4, size=200), alternating),
        lambda: rows(x := random.integers(100, size=200), x > 50),
        lambda: rows(np.arange(200), rare()),
    ):
        assert measured(trained(ROWS, make()), make()) == ("all", 200)
    assert measured(trained(MEMORY, items(coins(seed))), items(coins(seed + 10))) == ("all", 200)


def test_a_second_training_holds_out_only_what_the_first_did(caplog):
    model, data = Model.from_text(ROWS), rows(np.random.default_rng(0).normal(size=200), coins(0))
    graph = model.ground(data)
    first = pyneuro.train(model, graph, epochs=1)
    held_out = model.trained_labels().roles(graph.marks)
    assert pyneuro.train(model, graph, epochs=1).count == first.count == 40 and not caplog.text
    again = pyneuro.train(model, data, epochs=1, seed=1)
    assert (model.trained_labels().roles(graph.marks) == held_out).all() and "40 for the test" in caplog.text
    assert again.metrics == pyneuro.evaluate(model, graph.select(held_out == 0)).metrics
    pyneuro.train(model, data, epochs=1, holdout=0, patience=0)
    assert pyneuro.train(model, data, epochs=1).part == "train"
    model.reset()
    assert pyneuro.train(model, data, epochs=1, seed=1).count == 40


def test_a_declared_test_part_loses_what_was_trained_on():
    text, data = ROWS + ":- splits(part/2).", rows(np.arange(100.0), coins(0, 100))

    def split_at(first_test):
        parts = (f"part(y({i}), {'test' if i >= first_test else 'train'})." for i in range(100))
        return data + Data.from_text("\n".join(parts))

    model = trained(text, split_at(80))
    assert measured(model, split_at(50)) == ("test", 20)
    assert pyneuro.train(model, split_at(50), epochs=1).count == 20


def test_other_rules_do_not_hide_what_was_trained_on():
    data = rows(np.arange(200) % 3, coins(0))
    trained(ROWS, data)
    model = Model.from_text(ROWS.replace("w * x(A)", "w * x(A) + 1"))
    model.load("w", reuse=True)
    assert measured(model, data) == ("test", 40)


def test_an_own_loop_and_a_stream_are_recorded():
    data = rows(np.arange(100.0), coins(0, 100))
    model = Model.from_text(ROWS)
    graph = model.ground(data)
    model.loss(graph).backward()
    assert measured(model, graph) == ("all", 100)  # no weight has moved
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for batch in graph.select(range(70)).batches(16, shuffle=True, sample=1):
        model.loss(batch).backward(), optimizer.step()
    model.loss(graph)
    assert measured(model, data) == measured(model, Stream(model, [lambda: data], 16)) == ("test", 30)

    model.reset()
    graph.select(range(50)).save("first")
    pyneuro.train(model, Stream(model, ["first"], 16), valid=graph.select(range(50, 60)), epochs=2)
    assert measured(model, data) == ("test", 40) and measured(model, Graph.load("first")) == ("train", 50)


def test_cross_validation_then_trains_on_everything():
    data = rows(np.arange(60.0), coins(0, 60))
    assert measured(trained(ROWS, data, folds=2), data) == ("train", 60)


@pytest.mark.parametrize("route", ["ground", "from_graph"])
def test_a_grounded_graph_trains_as_its_data_does(route):
    text = ":- standardize(x/1). :- weight(own(_), []). " + LINE.replace("w * x(A)", "w * x(A), own(A)")
    data = rows(np.arange(40.0) ** 3, np.arange(40.0))
    plain, model = Model.from_text(text), Model.from_text(text)
    graph = model.ground(data)
    model = model if route == "ground" else Model.from_graph(graph)
    assert pyneuro.train(model, graph, epochs=2).metrics == pyneuro.train(plain, data, epochs=2).metrics
    assert model.weights["mean_of(x/1)"].item() == plain.weights["mean_of(x/1)"].item()


def test_statistics_that_were_set_by_hand_stay():
    model = Model.from_text(":- standardize(x/1). " + LINE)
    graph = model.ground(rows(np.arange(40.0), np.arange(40.0)))
    model.weights["mean_of(x/1)"].data.fill_(7)
    pyneuro.train(model, graph, epochs=1)
    assert model.weights["mean_of(x/1)"].item() == 7


def test_batch_norm_never_meets_a_batch_of_one():
    text = """:- input(x/1, [2]). :- network(bn/1, [2]). :- output(y/1, binary). :- weight(w, [2]).
    y(I) <= dot(w, bn(x(I)))."""
    model = Model.from_text(text, networks={"bn": torch.nn.BatchNorm1d(2)})
    data = rows(np.random.default_rng(0).random((33, 2)), np.arange(33) % 2)
    assert list(map(len, model.ground(data).batches(8))) == [8, 8, 8, 9]
    assert len(pyneuro.train(model, data, epochs=2, batch_size=8, holdout=0, patience=0).history) == 2
