"""The cases in conformance/: whole programs, with the values and gradients that they must give."""

import json
from pathlib import Path

import pytest
import torch

import pyneuro

FOLDER = Path(__file__).parent / "conformance"


@pytest.fixture(params=sorted(path.stem for path in FOLDER.glob("*.pl")))
def case(request):
    path = FOLDER / f"{request.param}.pl"
    return pyneuro.Model(path).double(), json.loads(path.with_suffix(".json").read_text())["queries"]


def flat(numbers):
    return torch.as_tensor(numbers, dtype=torch.float64).flatten()


def assert_agree(found, expected, what):
    torch.testing.assert_close(flat(found), flat(expected), rtol=0, atol=1e-8, msg=lambda m: f"{what}: {m}")


@pytest.mark.parametrize("merge", [True, False])
def test_values(case, merge):
    model, queries = case
    answers = model.predict(model.ground(queries=[query["query"] for query in queries], merge=merge))
    for answer, query in zip(answers, queries, strict=True):
        assert answer.proved == (query["value"] is not None), query["query"]
        if answer.proved:
            assert_agree(answer.value, query["value"], query["query"])


def test_each_query_alone_with_its_gradients(case):
    model, queries = case
    for query in queries:
        value = model(model.ground(queries=[query["query"]]))
        if query["value"] is None:
            assert value.isnan().all()
            continue
        assert_agree(value, query["value"], query["query"])
        if "gradients" not in query:
            continue
        model.zero_grad()
        loss = (value.flatten() - flat(query["target"])).square().mean()
        if loss.requires_grad:
            loss.backward()
        for name, expected in query["gradients"].items():
            weight = model.weights[name]
            found = torch.zeros_like(weight) if weight.grad is None else weight.grad
            assert_agree(found, expected, f"gradient of {query['query']} by {name}")
