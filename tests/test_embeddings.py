"""DistMult and ComplEx, filtered rankings and products, against torch."""

import random
from pathlib import Path

import numpy as np
import pytest
import torch

import pyneuro
from pyneuro import Data, Model
from pyneuro.model.products import ProductBatch
from pyneuro.training.ranking_batches import RankingBatches
from pyneuro.training.settings import Settings
from pyneuro.training.trainer import ranked_queries

TEXT = (Path(__file__).parent.parent / "examples" / "links" / "distmult.pl").read_text()
ENTITIES = 40


def graph():
    """Relation r leads from a group of eight to the next but r."""
    draw = random.Random(0)
    facts = [
        (x, r, y)
        for x in range(ENTITIES)
        for r in range(2)
        for y in range(ENTITIES)
        if (x + r + 1 - y) % 5 == 0
    ]
    draw.shuffle(facts)
    parts = {"train": facts[:500], "valid": facts[500:560], "test": facts[560:]}
    return parts, Data.join(*(Data.from_columns(name, *np.array(own).T) for name, own in parts.items()))


def model_of(template, more=""):
    text = TEXT.replace(":- distmult(embedded, 128).", f":- {template}(embedded, 8).")
    return Model.from_text(text + more)


def scores(model, template, step, source):
    weights = model.weights
    entities = torch.stack([weights[f"embedded_entity({k})"] for k in range(ENTITIES)])
    if template == "distmult":
        return entities @ (entities[source] * weights[f"embedded_relation({step})"])
    entities = torch.complex(*entities.chunk(2, 1))
    relation = torch.complex(weights[f"embedded_real({step})"], weights[f"embedded_imaginary({step})"])
    return (entities.conj() @ (entities[source] * relation)).real


# A second rule keeps the ranking from being a product.
@pytest.mark.parametrize(
    ("template", "more"), [("distmult", ""), ("complex", ""), ("complex", "link(_, _, _) <= 0.")]
)
def test_scores_and_filtered_ranks_agree_with_torch(template, more):
    (parts, data), model = graph(), model_of(template, more)
    result = pyneuro.train(model, data, epochs=12, lr=0.05)
    true, ranks = {fact for own in parts.values() for fact in own}, []
    for x, r, y in parts["test"]:
        for step, source, end in ((r, x, y), (f"inverse({r})", y, x)):
            own = scores(model, template, step, source).tolist()
            rivals = [own[e] for e in range(ENTITIES) if ((x, r, e) if step == r else (e, r, y)) not in true]
            ranks.append(1 + sum(each > own[end] for each in rivals))
    assert result.count == len(ranks)
    assert result.metrics["mrr"] == pytest.approx(np.mean(1 / np.array(ranks)), abs=1e-6)
    assert result.metrics["hits@1"] == pytest.approx(np.mean(np.array(ranks) == 1))
    assert result.metrics["mrr"] > (0.9 if template == "complex" else result.baseline["mrr"])
    best = pyneuro.rank(model, data, "link(inverse(1), 3, _)", 3)
    expected = scores(model, template, "inverse(1)", 3).topk(3)
    assert best.items.tolist() == expected.indices.tolist()
    np.testing.assert_allclose(best.scores, expected.values.detach(), atol=1e-5)


def test_ties_take_their_mean_rank():
    model = Model.from_text(TEXT.replace("link(R, X, Y) <= embedded(R, X, Y).", "link(_, _, _) <= 0."))
    # Of the 40 entities, 8 are true ends.
    assert pyneuro.evaluate(model, graph()[1]).metrics["mrr"] == pytest.approx(1 / (1 + 32 / 2))


def test_a_batch_of_a_product_has_the_loss_of_a_softmax_over_all_the_items():
    (parts, data), model = graph(), model_of("distmult").eval()
    queries = ranked_queries(model, data)
    training = queries.select([part == "train" for part in queries.parts])
    model.weights.fix_usage(training.usage())
    [batch] = next(iter(RankingBatches(training, Settings(batch_size=10**6), None)))
    assert isinstance(batch, ProductBatch)
    asked = [each for x, r, y in parts["train"] for each in ((r, x, y), (f"inverse({r})", y, x))]
    logits = torch.stack([scores(model, "distmult", step, source) for step, source, _ in asked])
    expected = torch.nn.functional.cross_entropy(logits, torch.tensor([end for *_, end in asked]))
    torch.testing.assert_close(batch.loss(model), expected)
