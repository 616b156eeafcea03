"""A training step of MNIST addition, with 32 sums: beside DeepProbLog, and beside a carry chain in torch."""

import runpy
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count, cycle
from pathlib import Path
from statistics import median

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.measure import Options, Row, cpu_seconds, timed
from pyneuro import Model, datasets
from pyneuro.arrays import Array

EXAMPLES = Path(__file__).parent.parent / "examples" / "probabilities"
EXAMPLE = runpy.run_path(str(EXAMPLES / "addition.py"))
BATCH, MOST_SUMS, STEPS = 32, 640, 7
DEEPPROBLOG = """
nn(cnn, [X], Y, [0,1,2,3,4,5,6,7,8,9]) :: digit(X, Y).
number([], Number, Number).
number([Image|Images], Before, Number) :-
    digit(Image, Digit), Next is 10 * Before + Digit, number(Images, Next, Number).
addition(As, Bs, Sum) :- number(As, 0, A), number(Bs, 0, B), Sum is A + B.
"""
Step = Callable[[], float]  # gives the loss before its update


def network() -> nn.Module:
    torch.manual_seed(0)
    return EXAMPLE["lenet"]()


def updating(losses: Iterator[Tensor], module: nn.Module) -> Step:
    optimizer = torch.optim.Adam(module.parameters(), lr=0.001)

    def step() -> float:
        optimizer.zero_grad()
        (loss := next(losses)).backward()
        optimizer.step()
        return loss.item()

    return step


def ours(rules: str, mnist: datasets.Images, pairs: Array) -> Step:
    """Each step cuts its batch anew."""
    model = Model(EXAMPLES / rules, networks={"cnn": network()})
    graph = model.ground(EXAMPLE["sums"](mnist, pairs))
    names = [f"addition({a.tolist()},{b.tolist()},".replace(" ", "") for a, b in pairs]
    rows = {query[: query.rindex(",") + 1]: row for row, query in enumerate(graph.queries)}
    batches = np.array([rows[name] for name in names]).reshape(-1, BATCH)
    return updating((model.loss(graph.select(batch)) for batch in cycle(batches)), model)


def carry_chain(mnist: datasets.Images, pairs: Array) -> Step:
    """The chance of each column's total, and a recursion over the carry. It is rescaled at each column."""
    cnn, images, digits = network(), torch.as_tensor(mnist.x), pairs.shape[2]
    totals = (torch.arange(10)[:, None] + torch.arange(10)).flatten()
    written = [
        [int(each) for each in reversed(f"{EXAMPLE['total'](mnist, pair):0{digits + 1}}")] for pair in pairs
    ]

    def loss(start: int) -> Tensor:
        batch, wanted = (
            pairs[start : start + BATCH, :, ::-1].copy(),
            torch.tensor(written[start : start + BATCH]),
        )
        chances = cnn(images[batch.ravel()]).softmax(1).view(BATCH, 2, digits, 10)
        products = (chances[:, 0, :, :, None] * chances[:, 1, :, None, :]).flatten(2)
        columns = products.new_zeros(BATCH, digits, 21).index_add(2, totals + 1, products)
        needed = wanted[:, :digits, None] + torch.tensor([1, 11, 0, 10])  # by the carry in, and then out
        moves = columns.gather(2, needed).view(BATCH, digits, 2, 2)
        carry, logs = torch.eye(2)[:1].expand(BATCH, 1, 2), torch.zeros(BATCH)
        for move in moves.unbind(1):
            carry = carry @ move
            scale = carry.sum((1, 2))
            carry, logs = carry / scale[:, None, None], logs + scale.log()
        return -(logs + carry[torch.arange(BATCH), 0, wanted[:, -1]].log()).mean()

    return updating(map(loss, cycle(range(0, len(pairs), BATCH))), cnn)


def deepproblog(mnist: datasets.Images, pairs: Array) -> Step:
    """With its cache of circuits, which are all made before the timing."""
    from deepproblog.engines import ExactEngine
    from deepproblog.model import Model as Theirs
    from deepproblog.network import Network
    from deepproblog.query import Query
    from problog.logic import Constant, Term, list2term

    cnn, images = nn.Sequential(network(), nn.Softmax(1)), torch.as_tensor(mnist.x)
    model = Theirs(DEEPPROBLOG, [Network(cnn, "cnn", batching=True)], load=False)
    model.set_engine(ExactEngine(model), cache=True)
    model.add_tensor_source("mnist", {(Constant(k),): images[k] for k in pairs.ravel().tolist()})

    def query(pair: Array) -> Query:
        places = [[Term(f"p{side}_{k}") for k in range(pair.shape[1])] for side in (0, 1)]
        tensors = (Term("tensor", Term("mnist", Constant(k))) for k in pair.ravel().tolist())
        goal = Term("addition", *map(list2term, places), Constant(EXAMPLE["total"](mnist, pair)))
        return Query(goal, dict(zip(chain(*places), tensors, strict=True)))

    queries = [query(pair) for pair in pairs[:BATCH]]

    def loss(_: int) -> Tensor:
        return -torch.stack([next(iter(each.result.values())) for each in model.solve(queries)]).log().mean()

    return updating(map(loss, count()), cnn)


def run(cases: Sequence[str], options: Options) -> Iterator[Row]:
    mnist = datasets.images("mnist")
    for case in cases:
        peer, digits = (deepproblog, 2) if case == "deepproblog" else (carry_chain, int(case))
        sums = BATCH if options.smoke else min(MOST_SUMS, len(mnist.y) // (2 * digits)) // BATCH * BATCH
        pairs = np.arange(sums * 2 * digits).reshape(sums, 2, digits)
        rules = "addition.pl" if peer is deepproblog else "carries.pl"
        step, setup = timed(ours, rules, mnist, pairs, clock=cpu_seconds)
        steps = step, peer(mnist, pairs)
        firsts = [timed(each, clock=cpu_seconds) for each in steps]
        assert np.isclose(firsts[0][0], firsts[1][0], rtol=1e-3), firsts
        times = np.array([[timed(each, clock=cpu_seconds)[1] for each in steps] for _ in range(STEPS)])
        note = f"CPU; we ground 32 sums in {setup * BATCH / sums:.2f} s, once"
        note += f"; its first step took {firsts[1][1]:.2f} s"
        yield Row(f"addition/{case}", "ms", *(1000 * median(each) for each in times.T), note)
