"""Every method stops when it is told to, with rules that work and with their counts."""

import itertools
import signal
import time

import pytest
from clause_problems import CONCEPTS, shelves
from test_path_rules import towns

import pyneuro
from pyneuro import Data
from pyneuro.datasets import ilp
from pyneuro.discovery import METHODS, budget

KINSHIP = "".join(
    f":- example({k}). edge(a, b, {first}). edge(b, c, {second}). {first}_{second} :: relation(a, c).\n"
    for k, (first, second, _) in enumerate(itertools.product("pq", "pq", range(10)))
)
PAIRS = "".join(f"parent(p{k // 2}, p{k}). child(p{k}, p{k // 2}).\n" for k in range(2, 140))


def data_for(method, folder):
    if method == "clauses":
        return Data.load(shelves(folder, 0, CONCEPTS["graded"]))
    if method == "paths":
        towns(folder)
        return Data.load(folder)
    return (
        ilp.task("less_than", 0, 0.1).data()[0]
        if method == "dilp"
        else Data.from_text(PAIRS if method == "ntp" else KINSHIP)
    )


@pytest.mark.parametrize("interrupted", [False, True], ids=["budget", "ctrl-c"])
@pytest.mark.parametrize("method", METHODS)
def test_a_method_that_is_stopped_gives_the_rules_so_far(method, interrupted, tmp_path, monkeypatch):
    """The clock moves by a second whenever it is read."""
    data, ticks = data_for(method, tmp_path / "data"), itertools.count()
    last = {"ctp": 150, "clauses": 200, "paths": 400, "chart": 60, "r5": 6}.get(method, 40)

    def clock():
        now = next(ticks)
        if interrupted and now == last // 2:
            signal.raise_signal(signal.SIGINT)
            time.sleep(0.1)  # for the main thread to hear of it
        return now

    monkeypatch.setattr(budget, "monotonic", clock)
    found = pyneuro.discover(
        method,
        data,
        budget=None if interrupted and method not in ("clauses", "paths") else 10**6 if interrupted else last,
    )
    assert found.remarks[-1].startswith("Interrupted" if interrupted else "The budget cut")
    assert found.rules and all(0 <= rule.support <= rule.cases for rule in found.rules)
    assert 0 < found.training.right <= found.training.count and found.held_out.count > 0
    assert found.model().program.outputs
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_the_confidence_of_ntp_is_its_share_of_right_cases():
    found = pyneuro.discover("ntp", Data.from_text(PAIRS), steps=5)
    assert all(rule.confidence == pytest.approx(rule.support / rule.cases) for rule in found.rules)
