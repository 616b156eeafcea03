"""`write_predictions` at the prompt."""

import os
from collections.abc import Mapping
from typing import Any

from pyneuro.console.printing import note, note_missing_members
from pyneuro.data import Data
from pyneuro.model.model import Model
from pyneuro.predictions import predict
from pyneuro.predictions.destination import Destination, Inputs


def write_predictions(model: Model, data: Data, out: str, given: Mapping[str, Any]) -> None:
    options = dict(given)
    table, force, verbatim = (
        options.pop("table", None),
        options.pop("force", False),
        options.pop("verbatim", False),
    )
    destination = Destination(
        os.path.expanduser(out),  # noqa: PTH111 (it may be a URL)
        table,
        Inputs(model.program, data, [model.source.file]),
        force=force,
        force_option="the option force(true)",
    )
    found = predict(model, data, all_rows=options.pop("all", False), progress=True, **options)
    note_missing_members(found.missing_members)
    note(destination.write(found.columns, verbatim=verbatim))
