"""`init` for several binary columns of one table."""

import numpy as np
import pandas
import pytest

import pyneuro
from pyneuro import Data, Model
from pyneuro.errors import DataError
from pyneuro.scaffold import first_model

TARGETS = ["patients.fever", "patients.Test Result", "patients.stage"]
COUNT = 400


def clinic():
    """Each label has its own cause. That of the last is in the history, and its values are -1 and 1."""
    random = np.random.default_rng(0)
    heat, dose, day = *random.normal(size=(2, COUNT)), random.integers(100, 300, COUNT)
    owners = random.integers(0, COUNT, 4 * COUNT)
    visits = pandas.DataFrame({"patient_id": owners, "day": random.integers(0, 100, len(owners))})
    causes = np.stack([heat, dose, (np.bincount(owners, minlength=COUNT) - 4) / 2], 1)
    labels = (causes + 0.7 * random.normal(size=causes.shape) > 0).astype(float)
    labels[random.random(labels.shape) < 0.3] = np.nan
    patients = pandas.DataFrame({"patient_id": range(COUNT), "day": day, "heat": heat, "dose": dose})
    patients["fever"] = pandas.Series(labels[:, 0]).astype("Int64")
    patients["Test Result"] = pandas.Series(labels[:, 1]).map({0: "negative", 1: "positive"})
    patients["stage"] = pandas.Series(2 * labels[:, 2] - 1).astype("Int64")
    return {"patients": patients, "visits": visits}, labels


@pytest.mark.parametrize("time", [[], ["patients.day", "visits.day"]])
def test_it_learns_each_column_from_the_rows_that_have_it(time):
    tables, labels = clinic()
    data, known = Data.from_tables(tables), ~np.isnan(labels).all(1)
    model = Model.from_text(first_model(data, TARGETS, time=time))
    [found] = model.ground(data, fix_members=False).labels.values()
    np.testing.assert_array_equal(found, labels[known])
    result = pyneuro.train(model, data, epochs=40)
    assert list(result.labels) == ["fever", "Test Result", "stage"]
    assert all(label.metrics["roc_auc"] > 0.7 for label in result.labels.values())
    assert pyneuro.predict(model, data).to_frame()["patient_id"].tolist() == np.flatnonzero(~known).tolist()


def test_a_column_that_gives_any_target_away_stops_it():
    tables, labels = clinic()
    tables["patients"]["drug"] = np.where(labels[:, 1] == 1, "given", "withheld")
    with pytest.raises(DataError, match=r"patients\.drug .*\(for patients\.Test Result\)"):
        first_model(Data.from_tables(tables), TARGETS)


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        ("patients.heat", {}, "must all be binary, and the task of patients.heat is regression"),
        ("visits.day", {}, "columns of one table"),
        ("patients.stage", {"known_after": 0, "time": "patients.day"}, "takes one target"),
    ],
)
def test_refusals(other, options, message):
    with pytest.raises(DataError, match=message):
        first_model(Data.from_tables(clinic()[0]), ["patients.fever", other], **options)
