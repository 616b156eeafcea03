"""How costs grow with the data: CPU seconds at one size, and at ten times that.

python -m benchmarks.growth             every case
python -m benchmarks.growth once hub    only these
"""

import argparse
import itertools
import logging
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import pyneuro
from pyneuro import Data, Model
from pyneuro.repl import Workspace
from pyneuro.scaffold import first_model

Job = Callable[[], object]
Case = Callable[[int], Iterator[tuple[str, float]]]  # for a size: the names and seconds of its jobs

SHOP = """
:- input(order/2). :- input(price/1, []). :- weight(w, []).
spend(C) <= w * price(O), order(O, C).
first_order(C, O) :- order(O, C), !.
first(C) <= first_order(C, O), w * price(O).
"""


def cpu_seconds(job: Job) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def hub(size: int) -> Iterator[tuple[str, float]]:
    """Two epochs of default batches, where every customer reaches every shop through three countries."""
    random = np.random.default_rng(0)

    def table(**columns: object) -> pd.DataFrame:
        return pd.DataFrame({"id": range(size), "country_id": random.integers(3, size=size), **columns})

    countries = pd.DataFrame({"id": range(3), "gdp": [1.0, 2, 3]})
    customers = table(age=random.random(size), y=random.integers(2, size=size))
    data = Data.from_tables(
        {"countries": countries, "customers": customers, "shops": table(size=random.random(size))}
    )
    model = Model.from_text(first_model(data, "customers.y"))
    graph = model.ground(data)
    yield "train", cpu_seconds(lambda: pyneuro.train(model, graph, epochs=2))


def computed(size: int) -> Iterator[tuple[str, float]]:
    """Answers whose argument comes from arithmetic."""
    model = Model.from_text(f"a(X) <= between(1, {size}, X).\nb(Y) <= sum(a(X)), Y is X + 1.")
    yield "ground", cpu_seconds(lambda: model.ground(queries="b(Y)"))


def once(size: int) -> Iterator[tuple[str, float]]:
    """One customer's ten orders among `size`, on data that was used before. Each is the least of six."""
    random, orders, customers = np.random.default_rng(0), np.arange(size), itertools.count()
    buyers, prices = random.permutation(orders) % (size // 10), random.random(size)
    frames = {
        "order": pd.DataFrame({"id": orders, "customer": buyers}),
        "price": pd.DataFrame({"id": orders, "price": prices}),
    }
    model = Model.from_text(SHOP)

    def least(job: Callable[[int], object]) -> float:
        return min(cpu_seconds(lambda: job(next(customers))) for _ in range(6))

    def on_data(name: str, data: Data) -> Iterator[tuple[str, float]]:
        def one_more(customer: int) -> Data:
            return data + Data.from_columns("order", [size - 1], [customer])

        yield f"query/{name}", least(lambda c: model.predict(model.ground(data, f"spend({c})")))
        yield f"why/{name}", least(lambda c: model.why(data, f"spend({c})"))
        yield f"add/{name}", least(lambda c: model.predict(model.ground(one_more(c), f"spend({c})")))

    arrays = Data.from_columns("order", orders, buyers) + Data.from_columns("price", orders, values=prices)
    yield from on_data("arrays", arrays)
    yield "why/cut", least(lambda c: model.why(arrays, f"first({c})"))
    yield "why_not", least(lambda c: model.why_not(arrays, f"spend({-1 - c})"))
    yield from on_data("frames", Data.from_tables(frames))
    with tempfile.TemporaryDirectory() as folder:
        for name, frame in frames.items():
            frame.to_csv(Path(folder, f"{name}.csv"), index=False)
        yield from on_data("csv", Data.load(folder))
        prompt = Workspace(Model.from_text(SHOP), [folder])

        def edit(customer: int) -> None:
            prompt.remove_facts("order", [[prompt.facts("order", [None, customer])[0][0], ""]])
            prompt.add_fact("price", [customer], 2.0, "")
            prompt.score(f"spend({customer})", "")

        yield "prompt/edit", least(edit)


CASES: dict[str, tuple[Case, int]] = {"hub": (hub, 4000), "computed": (computed, 300), "once": (once, 50_000)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - CASES.keys():
        parser.error(f"there is no case {min(unknown)}")
    logging.disable(logging.WARNING)
    print(f"{'job':24}{'size':>9}{'seconds':>10}{'at 10 times':>13}{'ratio':>7}")
    for name in arguments.cases or CASES:
        case, size = CASES[name]
        size = int(size * arguments.scale)
        list(case(size // 10))  # imports and first calls
        for (job, small), (_, large) in zip(list(case(size)), case(10 * size), strict=True):
            print(f"{f'{name}/{job}':24}{size:9,}{small:10.4f}{large:13.4f}{large / small:7.1f}", flush=True)


if __name__ == "__main__":
    main()
