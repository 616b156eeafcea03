"""Long runs, threads, worker processes, mutated files and a cap on memory."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from torch.utils.data import DataLoader, Dataset

from pyneuro import Data, Model
from pyneuro.bridge import engine

ROOT = Path(__file__).parent.parent
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def chain_model(factor):
    return Model.from_text(f"""
        :- input(next/2).  :- input(x/1, []).
        :- table later/2.
        later(X, Y) :- next(X, Y).
        later(X, Y) :- later(X, Z), next(Z, Y).
        rest(X) <= {factor} * sum(x(Y)), later(X, Y).
        steps(0) <= 0.
        steps(X) <= steps(Y) + 1, next(Y, X).""")


def check_chain(model, factor, length):
    data = Data.from_text("".join(f"next({k}, {k + 1}). {k + 1} :: x({k + 1}).\n" for k in range(length)))
    answers = model.predict(model.ground(data, ["rest(_)", "steps(_)"]))
    expected = {f"rest({k})": factor * sum(range(k + 1, length + 1)) for k in range(length)}
    assert {a.query: a.value for a in answers} == expected | {f"steps({k})": k for k in range(length + 1)}


class Chains(Dataset):
    """Each item grounds the shared model, then loads, grounds and drops one of its own."""

    def __init__(self, count):
        self.model, self.count = chain_model(3), count

    def __len__(self):
        return self.count

    def __getitem__(self, item):
        check_chain(self.model, 3, item + 2)
        check_chain(chain_model(item + 1), item + 1, 4)
        return item


def test_threads_share_a_model_while_they_load_and_drop_others():
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(Chains(18).__getitem__, range(18), timeout=120)) == list(range(18))


@pytest.mark.filterwarnings("ignore:.*(multi-threaded|worker processes in total)")
@pytest.mark.parametrize(("context", "workers"), [("fork", 2), ("spawn", 1)])
def test_loader_workers_ground_after_their_parent_has(context, workers):
    chains = Chains(4)
    chains[0]
    loader = DataLoader(chains, None, num_workers=workers, multiprocessing_context=context, timeout=120)
    assert list(loader) == [0, 1, 2, 3]


@on_linux
def test_cycles_leave_nothing_behind_in_prolog():
    from benchmarks import cycles

    for number in range(5):
        cycles.cycle(number, facts=40)
    cycles.holdings()  # which loads libraries the first time
    before = cycles.holdings()
    for number in range(5, 17):
        cycles.cycle(number, facts=40)
    after = cycles.holdings()
    for name in ("predicates", "modules", "records", "tries", "threads", "streams"):
        assert after[name] <= before[name], name
    # SWI-Prolog keeps a functor and an atom for each predicate that was ever tabled.
    assert after["atoms"] - before["atoms"] < 12 * 20


def test_large_tables_and_tries_go_with_their_grounding():
    model = Model.from_text("g(A, B) <= between(1, 300, A), between(1, 300, B).  h <= {g(_, _)}.")
    tries = "aggregate_all(count, current_trie(_), Count)"
    before = engine.call(f"garbage_collect_atoms, {tries}")["Count"]
    model.ground(queries="h")
    assert engine.call(tries)["Count"] <= before + 1


def test_the_texts_of_files_do_not_pile_up():
    for number in range(12):
        Data.from_text(f"p({number}). %" + " " * 1_234_567)
    goal = (
        "aggregate_all(count, (current_atom(_A), atom_length(_A, _N), between(1234567, 1234600, _N)), Kept)"
    )
    assert engine.call(goal)["Kept"] <= 5


def python(*arguments):
    run = subprocess.run(
        [sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True, timeout=400, check=False
    )
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout.splitlines()


@on_linux
def test_mutated_files_are_read_rightly_or_refused_clearly(tmp_path):
    lines = python("-m", "benchmarks.fuzz", tmp_path, "--cases", "25")
    assert len(lines) == 7
    assert not [line for line in lines if " 0 refused" in line]


UNDER_A_CAP = """
import sys, pyneuro
from benchmarks.fuzz.__main__ import cap_memory
data = pyneuro.Data.from_text("".join(f"n({k}).\\n" for k in range(3000)))
cap_memory()
for rules in sys.argv[1:]:
    try:
        pyneuro.Model.from_text(":- input(n/1).\\n" + rules).ground(data, "h")
    except pyneuro.PyneuroError as error:
        print(error)
"""


@on_linux
def test_what_cannot_fit_is_refused_under_a_cap_on_memory():
    small = ":- limit(memory, 64).  :- limit(inferences, 1000000).  "
    causes = {
        "h <= n(_), n(_), n(_).": "limit(",
        small + "h <= sum(1 for (n(_), n(_), n(_))).": "limit(",
        small + "h <= findall(A-B-C, (n(A), n(B), n(C)), _).": "limit(",
        small + "g(A, B, C) <= n(A), n(B), n(C).  h <= g(_, _, _).": "limit(",
        ":- numlist(1, 100000, L), repeat, assertz(p(L)), fail.": "limit(memory",
        ":- weight(w, [100000,100000]).": "2,147,483,648 numbers",
        ":- weight(w, [40000,40000]).": "needs 32.0 GB",
        ":- weight(w, [40000]).  h <= outer(w, w).": "needs 12.8 GB",
    }
    for message, cause in zip(python("-c", UNDER_A_CAP, *causes), causes.values(), strict=True):
        assert message.startswith("<model>:2: ") and cause in message


@pytest.mark.filterwarnings("ignore:.*(multi-threaded|worker processes in total)")
def test_a_fork_waits_for_a_thread_that_is_grounding():
    chains, done = Chains(2), threading.Event()

    def ground_until_done():
        while not done.is_set():
            chains[20]

    with ThreadPoolExecutor(1) as pool:
        grounding = pool.submit(ground_until_done)
        try:
            for _ in range(6):
                loader = DataLoader(chains, None, num_workers=2, multiprocessing_context="fork", timeout=30)
                assert list(loader) == [0, 1]
        finally:
            done.set()
        grounding.result()
