"""Data is bound once. What is reused must equal a fresh binding, and must not be stale."""

import copy
import gc
import multiprocessing
import os
import pickle
import random
import sqlite3
import weakref
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import torch

from pyneuro import Data, DataError, GroundingError, Model
from pyneuro.data.binding import edits, facts, freshness, layers, table_facts
from pyneuro.data.files import delimited
from pyneuro.grounding import facts as loading
from pyneuro.grounding import ground
from pyneuro.grounding.binding import bind_data
from pyneuro.grounding.sets import fetching, index
from pyneuro.language import joins
from pyneuro.repl import Workspace

SHOP = """:- input(order/2). :- input(price/1, []).
spend(C) <= sum(price(O)), order(O, C).
first_order(C, O) :- order(O, C), !.
first(C) <= first_order(C, O), price(O).
"""
GRAPH = """:- input(e/2). :- input(x/1, []). :- input(on/0). :- output(z/1, binary).
first(A, B) :- e(A, B), !.
y(A) <= sum(x(B)), e(A, B), \\+ e(B, A).
y(A) <= first(A, B), 100 * x(B).
y(A) <= 1000 * x(A), on.
z(A) <= x(A).
"""
NODES = ["0", "1", "1.0", "a", "'B b'", "f(x)", "7"]


def score(model, data, goal="spend(1)", **options):
    return model.predict(model.ground(data, goal, **options))[0].value


def shop_frames(size=3000):
    orders = np.arange(size)
    return {
        "order": pd.DataFrame({"id": orders, "customer": orders % (size // 3)}),
        "price": pd.DataFrame({"id": orders, "price": np.ones(size)}),
    }


def shop(size=3000):
    frames = shop_frames(size)
    return Data.from_frame("order", frames["order"]) + Data.from_frame(
        "price", frames["price"], value="price"
    )


@pytest.fixture
def work(monkeypatch):
    """Counts the rows that are read, bound, indexed, compared or asserted."""
    counts = Counter()

    def count(owner, name, size):
        real = getattr(owner, name)

        def counting(*arguments):
            result = real(*arguments)
            counts[name] += size(result, *arguments)
            return result

        monkeypatch.setattr(owner, name, counting)

    count(table_facts, "table_facts", lambda read, *_: sum(map(len, read.facts.relations)))
    count(facts, "find_repeats", lambda _, columns, worlds: len(worlds))
    count(facts.Facts, "_as_one_layer", lambda layer, _: len(layer.rows))
    count(index.Index, "__init__", lambda _, self, columns, rows: rows)
    count(joins._Values, "_cells", lambda cells, *_: len(cells))
    count(delimited.Csv, "records", lambda *_: 1000)
    count(loading, "has_terms", lambda _, lists: sum(map(len, lists)))
    count(fetching, "everything", lambda *_: 1000)
    count(loading.FactLoader, "_send", lambda _, self, action, sent: sum(len(c) for r in sent for c in r[2]))
    return counts


@pytest.fixture
def all_is_large(monkeypatch):
    monkeypatch.setattr(edits, "FEWEST_ROWS_TO_EDIT", 0)
    monkeypatch.setattr(edits, "_LARGEST_EDIT", 10)
    monkeypatch.setattr(ground, "FEWEST_FACTS_FOR_SETS", 0)


@pytest.fixture
def no_clock_tick(monkeypatch):
    monkeypatch.setattr(freshness, "_FINE_TICK", 0)
    monkeypatch.setattr(freshness, "_COARSE_TICK", 0)


def csv_folder(folder, frames):
    for name, frame in frames.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    return folder


@pytest.mark.parametrize("kind", ["arrays", "frames", "csv", "text ids"])
def test_later_questions_do_no_work_on_all_the_data(work, no_clock_tick, tmp_path, kind):
    frames, name = shop_frames(), str
    if kind == "text ids":
        frames, name = (
            {key: own.assign(id="o" + own["id"].astype(str)) for key, own in frames.items()},
            "o{}".format,
        )
    data = Data.load(csv_folder(tmp_path, frames)) if kind == "csv" else Data.from_tables(frames)
    model, data = Model.from_text(SHOP), shop() if kind == "arrays" else data

    def ask(customer):
        assert score(model, data, f"spend({customer})") == 3
        assert len(model.why(data, f"spend({customer})").facts) == 6
        assert len(model.why(data, f"first({customer})").facts) == 2
        assert "fails" in str(model.why_not(data, f"spend({-customer})"))
        more = Data.from_text(f"order({name(5000)}, {customer}). 4 :: price({name(5000)}).")
        assert score(model, data + more, f"spend({customer})") == 7
        assert len(model.why(more + data, f"spend({customer})").facts) == 8

    ask(999)
    assert work.total() > 6000
    work.clear()
    ask(5)
    assert work.total() < 200, work


def test_data_that_is_only_ever_used_with_more_is_bound_twice(work):
    model, data = Model.from_text(SHOP), shop()
    for customer in range(4):
        work.clear()
        assert score(model, data + Data.from_text(f"order(9, {customer})."), f"spend({customer})") == 4
        assert (work.total() > 3000) == (customer < 2)


def test_edits_at_the_prompt_do_no_work_on_all_the_data(work, tmp_path):
    prompt = Workspace(Model.from_text(SHOP), [str(csv_folder(tmp_path, shop_frames()))])

    def edit(customer):
        [(cells, _, world), *_] = prompt.facts("order", [None, customer])
        prompt.remove_facts("order", [[cells, world]])
        prompt.add_fact("price", [customer + 1000], 5, "")
        assert prompt.score(f"spend({customer})", "") == [[f"spend({customer})", 6, ""]]
        assert "add_fact:" in prompt.why(f"first({customer})", "", {})
        assert "fails" in prompt.why_not("spend(nobody)", "")

    edit(999)
    work.clear()
    edit(5)
    assert work.total() < 200, work


def test_a_search_that_reads_most_facts_gets_them_all_and_in_order(work):
    rules = SHOP + "top(O) <= findall(X, (order(X, _), price(X)), Xs), last(Xs, O), length(Xs, N), N."
    model = Model.from_text(rules)
    data = shop() + Data.from_text(":- example(w). order(-1, 0). price(-1).")
    for prover in ("goals", "sets"):
        work.clear()
        [answer] = model.predict(model.ground(data, "top(O)", prover=prover))
        assert (answer.query, answer.value) == ("top(-1)", 3001) and work["everything"]


def test_a_lowered_limit_on_inferences_is_not_spent_on_loading():
    model = Model.from_text(SHOP + ":- limit(inferences, 9000).\nall <= between(1, 100, O), sum(price(O)).")
    assert score(model, shop(30_000), "all") == 100


def random_fact(draw, worlds):
    a, b = draw.choice(NODES), draw.choice(NODES)
    value = NODES.index(a) + (draw.random() < 0.03)
    label = draw.choice(["0", "-1"] if draw.random() < 0.1 else ["0"]) if NODES.index(a) % 2 else "1"
    fact = draw.choice([f"e({a}, {b})"] * 4 + [f"{value} :: x({a})"] * 3 + [f"{label} :: z({a})", "on"])
    return draw.choice(worlds), fact


def text_of(some):
    ordered = sorted(some, key=lambda each: each[0])
    return "".join(f":- example({world}).\n" * bool(world) + f"{fact}.\n" for world, fact in ordered)


def outcome(model, data, **options):
    """Everything that can be asked, or the refusal."""
    try:
        graphs = [model.ground(data, goal, fix_members=False, **options) for goal in ("y(A)", None)]
    except DataError as error:
        return str(error)
    answers = [(a.query, a.example, a.value) for graph in graphs for a in model.predict(graph)]
    report, labels = graphs[0].report, {key: own.tolist() for key, own in graphs[1].labels.items()}
    proved = [each for each in answers if each[2] is not None][:1]
    explained = [model.why(data, goal, example=world).to_dict() for goal, world, _ in proved]
    return answers, labels, report.facts, report.repeated, explained


@pytest.mark.parametrize("seed", range(12))
def test_more_facts_give_what_a_fresh_binding_does(all_is_large, monkeypatch, seed):
    draw, model, fresh = random.Random(seed), Model.from_text(GRAPH), Model.from_text(GRAPH)
    worlds = [""] if seed % 3 == 0 else ["", "u", "u", "v", "v"]

    def some(count, name):
        return Data.from_text(text_of([random_fact(draw, worlds) for _ in range(count)]), name)

    while isinstance(outcome(model, data := some(20, "base")), str):
        pass
    for step in range(6):
        more = some(draw.randint(1, 3), f"more{step}")
        changed = more + data if draw.random() < 0.3 else data + more
        with monkeypatch.context() as patch:
            patch.setattr(fetching, "FEWEST_FACTS_TO_FETCH", 0)
            found = outcome(model, changed)
        assert found == outcome(fresh, copy.deepcopy(changed), prover="goals")
        if not isinstance(found, str) and draw.random() < 0.5:
            data = changed


@pytest.mark.parametrize("seed", range(12))
def test_edits_at_the_prompt_give_what_a_fresh_binding_does(all_is_large, monkeypatch, tmp_path, seed):
    draw, fresh = random.Random(seed), Model.from_text(GRAPH)
    worlds, cells = [""] if seed % 3 == 0 else ["", "u", "v"], [0, 1, 1.0, "a", ("f(x)",)]
    written = dict(zip(["0", "1", "1.0", "a", "f(x)"], cells, strict=True))

    def some_fact():
        name = draw.choice("eex")
        return draw.choice(worlds), name, tuple(draw.choice(list(written)) for _ in range(1 + (name == "e")))

    def text(some):
        lines = [
            (w, f"{value} :: " * bool(value) + f"{name}({', '.join(own)})") for (w, name, own), value in some
        ]
        return text_of(lines) + "".join(f":- example({world}).\n" for world in worlds[1:])

    present = [(fact, 2 if fact[1] == "x" else None) for fact in (some_fact() for _ in range(25))]
    (tmp_path / "data.pl").write_text(text(present))
    prompt, present = (
        Workspace(Model.from_text(GRAPH), [str(tmp_path / "data.pl")]),
        sorted(present, key=lambda each: each[0][0]),
    )
    for _ in range(10):
        is_added = draw.random() < 0.5
        world, name, own = fact = some_fact() if is_added else draw.choice(present)[0]
        value = draw.choice([2, 2, 3]) if name == "x" else None
        after = [each for each in present if each[0] != fact] + [(fact, value)] * is_added
        try:
            graph = fresh.ground(Data.from_text(text(after)), "x(A)", prover="goals")
        except DataError:
            with pytest.raises(DataError, match="two values"):
                prompt.add_fact(name, [written[each] for each in own], value, world)
            continue
        if is_added:
            prompt.add_fact(name, [written[each] for each in own], value, world)
        else:
            prompt.remove_facts(name, [[[written[each] for each in own], world]])
        present = after
        for goal in ("x(A)", "y(A)"):
            expected = fresh.predict(fresh.ground(prompt._state.facts.data(), goal, prover="goals"))
            expected = fresh.predict(graph) if goal == "x(A)" else expected
            with monkeypatch.context() as patch:
                patch.setattr(fetching, "FEWEST_FACTS_TO_FETCH", 0)
                found = prompt.score(goal, "")
            wanted = [[a.query, a.value, a.example or ""] for a in expected if a.value is not None]
            assert sorted(found) == sorted(wanted)
        listed = {(world, repr(list(own))) for own, _, world in prompt.facts("e", [None, None])}
        assert listed == {
            (w, repr([written[c] for c in own])) for (w, name, own), _ in present if name == "e"
        }


@pytest.mark.parametrize("seed", range(10))
def test_repeats_among_many_rows_are_those_of_a_dict(seed):
    draw = np.random.default_rng(seed)
    size, top = 3000, int(draw.choice([30, 300, 1 << 62]))
    pools = [draw.integers(-top, top, size), draw.integers(9, size=size) / 2, np.array([1, 1.0, "a"], object)]
    columns = [draw.choice(pool, size) for pool in pools[: 1 + seed % 3]]
    worlds = draw.integers(-(seed % 2), 4, size)
    atoms = list(map(repr, zip(*(column.tolist() for column in columns), strict=True)))
    common = {atom for atom, world in zip(atoms, worlds, strict=True) if world < 0}
    firsts = {}
    for row, (atom, world) in enumerate(zip(atoms, worlds.tolist(), strict=True)):
        firsts.setdefault((atom, -1 if atom in common else world), row)
    _, own_worlds, rows = layers.find_repeats(columns, worlds).without(columns, worlds)
    assert rows.tolist() == list(firsts.values()) and own_worlds.tolist() == [world for _, world in firsts]


def test_a_tensor_keeps_its_gradient_beside_more_facts():
    model, prices = Model.from_text(SHOP), torch.ones(3000, requires_grad=True)
    data = Data.from_frame("order", shop_frames()["order"]) + Data.from_columns(
        "price", range(3000), values=prices
    )
    assert score(model, data) == 3
    more = Data.from_text("order(-1, 1). 4 :: price(-1).")
    for whole, rows in (data + more, [1, 1001, 2001, 3000]), (more + data, [0, 2, 1002, 2002]):
        graph, given = model.ground(whole, "spend(1)"), torch.ones(3001, requires_grad=True)
        assert model(graph).item() == 7
        model(graph, inputs={"price": given}).sum().backward()
        assert given.grad.nonzero().flatten().tolist() == rows


def test_arrays_that_were_given_may_change_afterwards():
    orders, prices = np.array([1, 2]), np.array([1.0, 2.0])
    data = Data.from_columns("order", orders, [1, 1]) + Data.from_columns("price", orders, values=prices)
    model = Model.from_text(SHOP)
    assert score(model, data) == 3
    orders[:], prices[:] = 7, 9
    assert score(model, data) == score(Model.from_text(SHOP), data) == 3


@pytest.mark.parametrize("tick", [0, freshness._FINE_TICK * 1000])
def test_a_file_is_read_again_after_an_edit_that_keeps_its_size_and_time(monkeypatch, tmp_path, tick):
    monkeypatch.setattr(freshness, "_FINE_TICK", tick)
    model, data = Model.from_text(SHOP), Data.load(csv_folder(tmp_path, shop_frames(6)))
    file = tmp_path / "price.csv"
    before = file.stat()
    if tick:  # a clock that has not moved
        stamps = {path: freshness._stamps(path) for path in tmp_path.iterdir()}
        monkeypatch.setattr(freshness, "_stamps", stamps.get)
    assert score(model, data) == 3
    file.write_text(file.read_text().replace("1.0", "2.0"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert score(model, data) == 6


def test_a_database_is_read_again_after_a_commit_to_its_log(work, no_clock_tick, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.sqlite")) as database:
        database.execute("PRAGMA journal_mode = WAL")
        for name, frame in shop_frames(6).items():
            frame.to_sql(name, database, index=False)
        (tmp_path / "link.sqlite").symlink_to(tmp_path / "shop.sqlite")
        model = Model.from_text(SHOP)
        every = [Data.load(each) for each in (tmp_path / "shop.sqlite", tmp_path / "link.sqlite", database)]
        for price in (2, 3):
            database.execute("UPDATE price SET price = ?", [price])
            database.commit()
            assert [score(model, data) for data in every] == [3 * price] * 3
        work.clear()
        assert [score(model, data) for data in every] == [9] * 3 and work["table_facts"] == 12


def test_a_view_that_draws_random_numbers_is_always_read(no_clock_tick, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.sqlite")) as database:
        database.executescript("""CREATE TABLE "order"(id int, customer int);
            INSERT INTO "order" VALUES (1, 1);
            CREATE VIEW dice AS SELECT random() % 1000000 AS thrown;
            CREATE VIEW price AS SELECT 1 AS id, thrown FROM dice""")
    model, data = Model.from_text(SHOP), Data.load(tmp_path / "shop.sqlite")
    assert len({score(model, data) for _ in range(3)}) > 1


def test_a_frame_is_read_again_after_any_change():
    frames, prices = shop_frames(6), np.ones(6)
    frames["price"] = pd.DataFrame({"id": np.arange(6), "price": prices}, copy=False)
    model, data = Model.from_text(SHOP), Data.from_tables(frames)
    assert score(model, data) == 3
    prices[1] = 2
    assert score(model, data) == 4
    frames["order"].loc[0, "customer"] = 1
    assert score(model, data) == 5
    frames["order"]["customer"] = frames["order"]["customer"].astype(float)
    assert score(model, data) is None
    frames["order"]["more"] = 0
    with pytest.raises(DataError, match="takes 2 columns"):
        score(model, data)


def test_a_polars_frame_is_read_again_after_a_change():
    polars = pytest.importorskip("polars")
    prices = np.ones(2)
    price = polars.DataFrame({"id": [1, 2], "price": prices})
    model, data = Model.from_text(SHOP), Data.from_tables({"price": price}) + Data.from_text("order(1, 1).")
    assert score(model, data) == 1
    prices[0] = 3
    assert score(model, data) == price["price"][0]
    price[0, "price"] = 5
    assert score(model, data) == 5


def test_other_trained_types_read_the_tables_again(work):
    model, data = Model.from_text(SHOP), Data.from_tables(shop_frames(6))
    model.provenance.column_types = model.ground(data, "spend(1)").column_types
    assert score(model, data) == 3 and work["table_facts"] == 12
    model.provenance.column_types = {"order/2": [["id", "integer"], ["customer", "text"]]}
    assert (score(model, data), score(model, data, "spend('1')")) == (None, 3)
    model.reset()
    assert score(model, data) == 3


def test_more_facts_are_refused_as_in_a_fresh_binding():
    model = Model.from_text(SHOP + ":- input(vip/1).\ngift(C) <= spend(C), vip(C), order(_, C).")
    data = Data.from_tables(shop_frames())
    assert score(model, data + Data.from_text("vip(1)."), "gift(1)") is not None
    for more, refusal in {
        "vip('1').": "would match nothing",
        "vip(1). 2 :: price(1).": "two values",
        "vip(1). ordre(1, 2).": "slip",
        "": "vip/1 gets no facts",
    }.items():
        for _ in range(2):
            with pytest.raises(DataError, match=refusal):
                score(model, data + Data.from_text(more), "gift(1)")
    twice = Data.from_columns("order", [1, 1], [1, 1]) + Data.from_columns("price", [1, 1], values=[1, 1])
    with pytest.raises(DataError, match="would count the two as one"):
        score(model, data + Data.from_text("vip(1).") + twice)


def test_one_world_is_asked_by_its_name():
    model, data = (
        Model.from_text(SHOP),
        Data.from_columns("price", [1, 1], values=[2, 3], examples=["a", "B b"]),
    )
    [answer] = model.predict(model.ground(data, "price(1)", example="B b"))
    assert (answer.example, answer.value) == ("'B b'", 3)
    with pytest.raises(GroundingError, match="no example c"):
        model.ground(data, "price(1)", example="c")


@pytest.mark.parametrize("dropped", ["model", "data"])
def test_the_binding_goes_with_the_model_or_the_data(dropped):
    held = {"model": Model.from_text(SHOP), "data": shop()}
    held["model"].why(held["data"], "first(1)")
    layer = weakref.ref(bind_data(held["model"].source, held["data"]).facts["order/2"].layers[0])
    gc.collect()
    assert layer() is not None
    del held[dropped]
    gc.collect()
    assert layer() is None


def test_copies_threads_and_forks_give_the_same_answers():
    model, data = Model.from_text(SHOP + "half(C, H) <= order(O, C), H is O / 7.0, H."), shop()
    size = len(pickle.dumps(data))

    def total(customer):
        return sum(each.value for each in model.predict(model.ground(data, f"half({customer}, H)")))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(total, range(20))) == pytest.approx([(3 * c + 3000) / 7 for c in range(20)])
    assert len(pickle.dumps(data)) == size
    for copied in copy.deepcopy((model, data)), pickle.loads(pickle.dumps((model, data))):
        assert score(*copied) == 3
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(len(model.why(data, "first(1)").facts))
    )
    child.start()
    child.join(60)
    assert child.exitcode == 2
