"""Files that earlier releases wrote open whole. The expected figures are those that the writer printed."""

import shutil
from pathlib import Path

import pytest
from user_support import succeeds

from pyneuro import Data, Model

STORED = Path(__file__).parent / "stored"
SCORES = [0.7177087068557739, 0.5444524884223938, 0.6894322633743286]


@pytest.fixture(autouse=True)
def stored(empty_folder):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


@pytest.mark.parametrize("version", [1, 2])
def test_weights(version):
    answers = succeeds(
        f"query model.pl data.pl --weights weights-{version}.safetensors -q y(1) -q y(2) -q y(3) --json"
    )
    assert [each["value"] for each in answers.json] == pytest.approx(SCORES, abs=1e-6)


@pytest.mark.parametrize("model", ["", "model.pl"])
def test_a_grounding_of_version_1(model):
    [tested] = succeeds(f"test {model} grounding-1.safetensors --weights weights-1.safetensors --json").json
    assert (tested["count"], tested["loss"]) == (80, pytest.approx(0.46795427718103166, abs=1e-6))


@pytest.mark.parametrize("data", ["data.pl", "grounding-1.safetensors"])
@pytest.mark.parametrize("version", [1, 2])
def test_a_checkpoint(data, version):
    resumed = succeeds(
        f"train model.pl {data} --checkpoint checkpoint-{version}.safetensors --epochs 8 --json"
    )
    assert "after epoch 5" in resumed.stderr
    assert resumed.json[0]["loss"] == pytest.approx(0.44732651170019916, abs=1e-6)


@pytest.mark.parametrize("data", ["data.pl", "grounding-1.safetensors"])
def test_weights_of_version_2_still_know_their_labels(data):
    [tested] = succeeds(f"test model.pl {data} --weights weights-2.safetensors --json").json
    assert (tested["count"], tested["loss"]) == (16, pytest.approx(0.4628437848241166, abs=1e-6))
    model = Model("model.pl")
    marks = model.ground(Data.load("data.pl")).marks
    model.load("weights-2.safetensors")
    records = model.trained_labels().records()
    assert set(records[["name", "proof"]].tolist()) < set(marks[["name", "proof"]].tolist())
