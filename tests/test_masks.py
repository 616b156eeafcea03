"""PyG's masks are the splits, with no declaration."""

import pytest
import torch

import pyneuro
from pyneuro import Data, Graph, Model, Stream
from pyneuro.errors import DataError, TrainingError

pyg = pytest.importorskip("torch_geometric.data")
pytestmark = pytest.mark.usefixtures("empty_folder")

NODES = torch.arange(10)
MASKS = {"train_mask": NODES < 2, "val_mask": NODES == 2, "test_mask": NODES > 3}
PARTS = ["train"] * 2 + ["valid"] + ["test"] * 6
X = torch.ones(10, 1)


def model_of(label="y", more=""):
    return Model.from_text(f":- output({label}/1, binary). :- weight(w, []). {label}(_) <= w. {more}")


def test_training_and_a_saved_grounding_follow_the_masks():
    data = Data.from_pyg(pyg.Data(x=X, y=NODES % 2, **MASKS))
    result = pyneuro.train(model_of(), data, epochs=1)
    assert (result.part, result.count) == ("test", 6)
    model_of().ground(data).save("g.graph")
    assert Graph.load("g.graph").parts == PARTS


def test_masks_split_whichever_attribute_is_the_output():
    graph = model_of("topic").ground(Data.from_pyg(pyg.Data(x=X, topic=NODES % 2, **MASKS)))
    assert graph.parts == PARTS and "topic(3)" not in graph.queries
    edges = pyg.Data(num_nodes=11, edge_index=torch.stack([NODES, NODES + 1]), edge_y=NODES % 2, **MASKS)
    assert model_of("edge_y").ground(Data.from_pyg(edges)).parts == PARTS


def test_masks_of_several_columns_graphs_and_types():
    both = {key: torch.stack([mask.flip(0), mask], 1) for key, mask in MASKS.items()}
    graphs = [pyg.Data(x=X, y=NODES % 2, **both)] * 2
    assert model_of().ground(Data.from_pyg(graphs, split=1)).parts == PARTS * 2
    hetero = pyg.HeteroData(paper={"x": X, "y": NODES % 2, **MASKS}, author={"x": X, "y": NODES % 2})
    assert model_of("paper_y").ground(Data.from_pyg(hetero)).parts == PARTS
    assert model_of("author_y").ground(Data.from_pyg(hetero)).parts is None
    with pytest.raises(DataError, match=r"give author_y\(0\) no part"):
        model_of("paper_y", ":- output(author_y/1, binary). author_y(_) <= w.").ground(Data.from_pyg(hetero))


def test_the_splits_of_the_model_win():
    data = Data.from_pyg(pyg.Data(x=X, y=NODES % 2, **MASKS))
    assert model_of(more=":- splits(part/2). part(_, train).").ground(data).parts == ["train"] * 9


def test_labels_that_are_copied_out_of_reach_of_the_masks_are_refused():
    model = model_of(more=":- input(topic/2). L :: y(N) :- topic(N, L).")
    with pytest.raises(DataError, match="copied from topic/2"):
        model.ground(Data.from_pyg(pyg.Data(x=X, topic=NODES % 2, **MASKS)))


def test_a_stream_follows_the_masks():
    model, shards = model_of(), [lambda: Data.from_pyg(pyg.Data(x=X, y=NODES % 2, **MASKS))]
    stream = Stream(model, shards)
    assert [len(batch) for batch in stream] == [2]
    with pytest.raises(TrainingError, match="the validation stream gives the training part"):
        pyneuro.train(model, stream, valid=Stream(model, shards), epochs=1)
