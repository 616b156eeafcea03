"""Numbers that single precision cannot tell apart are standardised before they are rounded."""

import numpy as np
import pytest
import torch

import pyneuro
from pyneuro import Data, Graph, Model
from tests.user_support import LINE, run_sql, save, select, succeeds, values

pytestmark = pytest.mark.usefixtures("empty_folder")

RULES = LINE.replace("weight(w, [])", "weight(w, [], [init(1)])") + ":- standardize(x/1).\n"
SPREAD = [-(1.5**0.5), 0, 1.5**0.5]  # any three numbers at equal steps, standardised
TIMES = 1_709_287_200 + 20.0 * np.arange(3)


def labelled(numbers):
    labels = Data.from_columns("y", range(3), values=np.array(SPREAD))
    return Data.from_columns("x", range(3), values=numbers) + labels


def test_timestamps_are_standardised_before_they_are_rounded():
    save("msgs.csv", "id,sent\n1,2024-03-01 10:00:00\n2,2024-03-01 10:00:20\n3,2024-03-01 10:00:40\n")
    source = ":- source(x/1, msgs, [id], [value(sent)]). -1 :: y(1). 0 :: y(2). 1 :: y(3)."
    model = Model.from_text(RULES + source)
    pyneuro.train(model, Data.load("msgs.csv"), epochs=1)
    assert list(values(model, Data.load("msgs.csv"), "x(I)").values()) == pytest.approx(SPREAD)


@pytest.mark.parametrize("first", [16_777_217, 1e15, -1e15])
def test_ids_that_differ_by_one(first):
    model = Model.from_text(RULES)
    assert model(model.ground(labelled(first + np.arange(3)))).tolist() == pytest.approx(SPREAD)


def test_each_component_of_a_vector_and_one_that_varies_only_by_rounding():
    model = Model.from_text(
        ":- input(x/1, [3]). :- standardize(x/1). :- output(y/1, regression). y(A) <= total(x(A))."
    )
    data = labelled(np.stack([TIMES, [0.3, 0.1 + 0.2, 0.3], [1, 2, 3]], 1))
    model.ground(data)
    found = list(values(model, data, "x(I)").values())
    np.testing.assert_allclose(found, np.stack([SPREAD, np.zeros(3), SPREAD], 1), atol=1e-6)


def test_through_saved_weights_groundings_batches_and_explanations():
    model = Model.from_text(RULES)
    model.ground(labelled(TIMES)).save("g.graph")
    model.save("w.safetensors")
    other, graph = Model.from_text(RULES), Graph.load("g.graph")
    other.load("w.safetensors")
    assert other(graph.select([2, 0])).tolist() == pytest.approx([SPREAD[2], SPREAD[0]])
    (fact,) = other.why(labelled(TIMES), "y(2)").facts
    assert fact.influence == pytest.approx(SPREAD[2])


def test_tensors_and_their_replacements():
    model, times = Model.from_text(RULES), torch.tensor(TIMES, requires_grad=True)
    graph = model.ground(labelled(times))
    model(graph).sum().backward()
    assert times.grad.tolist() == pytest.approx([SPREAD[2] / 20] * 3)
    assert model(graph, inputs={"x": times.flip(0).long()}).tolist() == pytest.approx(SPREAD[::-1])


def test_a_change_of_float_type_keeps_the_statistics():
    model = Model.from_text(RULES + "mean <= mean_of(x/1). :- activation(mean/0, identity).")
    graph = model.ground(labelled(TIMES))
    for dtype in (torch.float16, torch.bfloat16, torch.float64, torch.float32):
        expected = torch.tensor(SPREAD, dtype=dtype)
        torch.testing.assert_close(model.to(dtype)(graph), expected)
    assert model(model.ground(queries="mean")).tolist() == [np.float32(TIMES[1])]


def test_statistics_saved_in_single_precision_give_the_scores_that_they_gave():
    model = Model.from_text(RULES)
    graph = model.ground(labelled(TIMES))
    state = {name: tensor.float() for name, tensor in model.state_dict().items()}
    model.load_state_dict(state)
    expected = (torch.tensor(TIMES).float() - state["weights.mean_of(x/1)"]) * state["weights.scale_of(x/1)"]
    assert torch.equal(model(graph), expected)
    model.reset()
    assert model(model.ground(labelled(TIMES))).tolist() == pytest.approx(SPREAD)


def test_in_sql():
    save("m.pl", RULES + ":- source(x/1, t, [id], [value(at)]). -1.2247 :: y(1). 0 :: y(2). 1.2247 :: y(3).")
    run_sql("s.sqlite", "CREATE TABLE t (id INT, at INT);")
    run_sql("s.sqlite", "INSERT INTO t VALUES (1, 1709287200), (2, 1709287220), (3, 1709287240);")
    succeeds("train m.pl s.sqlite --epochs 1 --lr 1e-9 --holdout 0 --patience 0 --out w.safetensors")
    succeeds("sql m.pl s.sqlite --weights w.safetensors --run")
    assert [value for (value,) in select("s.sqlite", "SELECT value FROM pyneuro_y ORDER BY 1")] == (
        pytest.approx(SPREAD)
    )
