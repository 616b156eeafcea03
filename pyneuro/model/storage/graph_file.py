"""The file of a saved grounding, whose format docs/scale.md gives.

It holds the proofs and not the plan, which changes between releases.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from pyneuro import outputs
from pyneuro.arrays import Array
from pyneuro.data.relation import objects
from pyneuro.errors import DataError, ModelError
from pyneuro.files import AnyPath
from pyneuro.grounding.result import Grounded, Report
from pyneuro.ir.forest import Forest, Groundings, Queries
from pyneuro.ir.program import Member, Program
from pyneuro.language.build import build_program
from pyneuro.model.storage.checks import check_grounding
from pyneuro.model.storage.freshness import describe_origin, read_origin, require_unchanged
from pyneuro.model.storage.tensor_file import Format

GROUNDING = Format("pyneuro-grounding", 1, outputs.GROUNDING)

_QUERY_LISTS = ("texts", "examples", "parts", "reasons")


def write_grounding(path: AnyPath, program: Program, grounded: Grounded, *, force: bool = False) -> None:
    forest, asked, report = grounded.forest, grounded.queries, grounded.report
    contents = {
        "program": program.description,
        "atoms": forest.atom_count,
        "members": [[member.name, member.declaration] for member in forest.members],
        "queries": {"keys": asked.keys, **{name: getattr(asked, name).tolist() for name in _QUERY_LISTS}},
        "report": asdict(report) | {"origins": [describe_origin(each, path) for each in report.origins]},
    }
    arrays = {
        # Not metadata, which is limited to 100 MB.
        "contents": np.frombuffer(json.dumps(contents).encode(), np.uint8),
        "numbers": forest.numbers,
        "queries.predicates": asked.predicates,
        "queries.atoms": asked.atoms,
        **{f"inputs.{key}": values for key, values in forest.inputs.items()},
        **{f"labels.{key}": labels for key, labels in asked.labels.items()},
    }
    for number, groundings in enumerate(forest.rules):
        arrays[f"rules.{number}.heads"] = groundings.heads
        arrays |= {f"rules.{number}.{slot}": column for slot, column in enumerate(groundings.columns)}
        if groundings.scales is not None:
            arrays[f"rules.{number}.scales"] = groundings.scales
    GROUNDING.write(path, {name: _tensor(array) for name, array in arrays.items()}, force=force)


def _tensor(array: Array) -> torch.Tensor:
    if array.dtype.kind == "i" and array.max(initial=0) < 1 << 31:
        array = array.astype(np.int32)
    return torch.from_numpy(np.require(array, requirements=("C", "W")))


def read_grounding(path: AnyPath) -> tuple[Program, Grounded]:
    _, tensors = GROUNDING.read(path)
    try:
        arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
        del tensors
        arrays = {name: a.astype(np.int64) if a.dtype.kind == "i" else a for name, a in arrays.items()}
        program, grounded = _parse(json.loads(arrays["contents"].tobytes()), arrays, path)
        check_grounding(program, grounded)
    except ModelError as error:  # such as a function that this process has not registered
        raise ModelError(f"{path}: {error}") from None
    except KeyError as error:
        raise DataError(f"{path}: this saved grounding is damaged: it lacks {error}") from None
    except (ValueError, TypeError, IndexError, AttributeError, RecursionError, ArithmeticError) as error:
        raise DataError(f"{path}: this saved grounding is damaged: {error}") from None
    require_unchanged(grounded.report, path)
    return program, grounded


def _parse(contents: Any, arrays: Mapping[str, Array], path: AnyPath) -> tuple[Program, Grounded]:
    program = build_program(contents["program"])
    rules = tuple(
        Groundings(
            arrays[f"rules.{number}.heads"],
            tuple(arrays[f"rules.{number}.{slot}"] for slot in range(len(rule.slots))),
            arrays.get(f"rules.{number}.scales"),
        )
        for number, rule in enumerate(program.rules)
    )
    inputs = {key: arrays[f"inputs.{key}"] for key, each in program.inputs.items() if each.shape is not None}
    members = tuple(Member(name, declaration) for name, declaration in contents["members"])
    queries, report = contents["queries"], contents["report"]
    asked = Queries(
        keys=tuple(queries["keys"]),
        predicates=arrays["queries.predicates"],
        atoms=arrays["queries.atoms"],
        labels={key: arrays[f"labels.{key}"] for key in queries["keys"] if f"labels.{key}" in arrays},
        **{name: objects(queries[name]) for name in _QUERY_LISTS},
    )
    return program, Grounded(
        Forest(contents["atoms"], rules, inputs, arrays["numbers"], members),
        asked,
        Report(
            dict(report["facts"]),
            dict(report["passed_over"]),
            tuple(map(int, report["groundings"])),
            tuple(map(float, report["seconds"])),
            dict(report["repeated"]),
            dict(report["null_rows"]),
            tuple(report["unread_tables"]),
            # The first release did not write these.
            dict(report.get("column_types", {})),
            tuple(read_origin(entry, path) for entry in report.get("origins", ())),
            report.get("from_connection", False),
        ),
    )
