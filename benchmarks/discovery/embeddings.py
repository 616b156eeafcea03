"""An epoch of DistMult beside hand-written torch: `python -m benchmarks.discovery.embeddings FOLDER`.

Both sides have the same batches, shared negatives, dropout and fused Adam. Torch is also timed as it is
mostly written, with 32 negatives for each query.
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

import pyneuro
from pyneuro.data.triples import read_triples
from pyneuro.training.trainer import ranked_queries

MODEL = Path(__file__).parents[2] / "examples" / "links" / "distmult.pl"
SIZE, BATCH, SHARED, OWN, DROPOUT, EPOCHS = 128, 992, 1024, 32, 0.3, 3


def by_hand(folder: Path, *, shared: bool) -> float:
    heads, relations, tails = np.array(read_triples(folder / "train.txt")).T
    names, ends = np.unique([heads, tails], return_inverse=True)
    kinds, steps = np.unique(relations, return_inverse=True)
    ends = ends.reshape(2, -1)
    facts = torch.from_numpy(
        np.block([[ends[0], ends[1]], [steps, steps + len(kinds)], [ends[1], ends[0]]]).T
    )
    entity, relation = torch.nn.Embedding(len(names), SIZE), torch.nn.Embedding(2 * len(kinds), SIZE)
    torch.nn.init.normal_(entity.weight, std=0.1)
    optimizer = torch.optim.Adam([entity.weight, relation.weight], 0.01, fused=True)
    start = time.process_time()
    for _ in range(EPOCHS):
        for batch in facts[torch.randperm(len(facts))].split(BATCH):
            drawn = torch.randint(len(names), (SHARED,) if shared else (len(batch) * OWN,))
            source, end, others = entity(torch.cat([batch[:, 0], batch[:, 2], drawn])).split(
                [len(batch), len(batch), len(drawn)]
            )
            asked = F.dropout(source * relation(batch[:, 1]), DROPOUT)
            rivals = (
                asked @ others.T
                if shared
                else (others.view(len(batch), OWN, SIZE) @ asked[:, :, None])[..., 0]
            )
            logits = torch.cat([(asked * end).sum(1, keepdim=True), rivals], 1)
            optimizer.zero_grad()
            F.cross_entropy(logits, torch.zeros(len(batch), dtype=torch.int64)).backward()
            optimizer.step()
    return (time.process_time() - start) / EPOCHS


def ours(folder: Path) -> float:
    """What more epochs add to a run."""
    seconds = []
    for epochs in (1, 1 + EPOCHS):
        model = pyneuro.Model(MODEL)
        queries, start = ranked_queries(model, pyneuro.Data.load(folder)), time.process_time()
        pyneuro.train(model, queries, epochs=epochs, patience=epochs)
        seconds.append(time.process_time() - start)
    return (seconds[1] - seconds[0]) / EPOCHS


def main() -> None:
    folder = Path(sys.argv[1])
    torch.set_num_threads(1)
    print(f"An epoch: ours {ours(folder):.1f} s", flush=True)
    print(f"torch: {by_hand(folder, shared=True):.1f} s")
    print(f"torch with each query's own negatives: {by_hand(folder, shared=False):.1f} s")
    for template in ("distmult", "complex"):
        size = SIZE if template == "distmult" else SIZE // 2
        model = pyneuro.Model.from_text(
            MODEL.read_text().replace(f"distmult(embedded, {SIZE})", f"{template}(embedded, {size})")
        )
        result = pyneuro.train(model, pyneuro.Data.load(folder))
        start = time.process_time()
        pyneuro.evaluate(model, pyneuro.Data.load(folder))
        seconds = time.process_time() - start
        print(f"{template}: mrr {result.metrics['mrr']:.3f} in {len(result.history)} epochs")
        print(f"Loading and ranking: {seconds:.1f} s", flush=True)


if __name__ == "__main__":
    main()
