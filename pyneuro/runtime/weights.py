"""A model's parameters, by the names in its file. A family is one stacked parameter."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from pyneuro.arrays import is_identity
from pyneuro.errors import WeightsError
from pyneuro.ir.program import Input, Member, Shape, Weight
from pyneuro.language.functions.aggregators import standardize
from pyneuro.language.functions.registry import run_function
from pyneuro.runtime.initial import first_value, is_written
from pyneuro.runtime.kernels import Place
from pyneuro.runtime.usage import HasUsage, Usage

MEMBERS = "#members"  # ends the key, in a state dict, of a family's member names: JSON as bytes


def parameter_name(weight: Weight) -> str:
    """To torch, a dot means a submodule."""
    return weight.name.replace("%", "%25").replace(".", "%2E")


def decode_members(encoded: Tensor) -> list[str]:
    names = json.loads(bytes(encoded.cpu().to(torch.uint8).numpy()))
    if not (
        isinstance(names, list) and all(isinstance(n, str) for n in names) and len(set(names)) == len(names)
    ):
        raise ValueError("not a list of distinct names")
    return names


class Weights(nn.Module):
    """Inputs' statistics are held in double precision, whatever the float type of the other weights."""

    def __init__(
        self, declarations: Sequence[Weight], seed: int, inputs: Mapping[str, Input] | None = None
    ) -> None:
        super().__init__()
        standardized = {key: each.statistics for key, each in (inputs or {}).items() if each.statistics}
        self._statistics = {member.declaration for own in standardized.values() for member in own}
        self.declarations = declarations
        self._names = [parameter_name(weight) for weight in declarations]
        self._numbers = {weight.name: number for number, weight in enumerate(declarations)}
        self._families = [number for number, weight in enumerate(declarations) if weight.family]
        self._open = [f"the members of {declarations[number].name}" for number in self._families]
        self._open += [f"the statistics of {key}" for key in standardized]
        for name, weight in zip(self._names, declarations, strict=True):
            # Not register_parameter, which refuses a weight named like an attribute, such as `type`.
            self._parameters[name] = nn.Parameter(torch.empty(0), requires_grad=weight.trainable)
        self.register_buffer("_like", torch.empty(0), persistent=False)
        self.reset(seed)

    def reset(self, seed: int) -> None:
        self.seed = seed
        self._rows: dict[int, dict[str, int]] | None = None  # for each family, its members' rows
        self.version = object()  # changes with the members, and so tells a graph to look them up again
        for number, weight in enumerate(self.declarations):
            value = first_value(weight, weight.name, seed)
            self._replace(number, torch.from_numpy(value[None][:0] if weight.family else value))

    @property
    def place(self) -> Place:
        like: Tensor = self._buffers["_like"]  # type: ignore[assignment]
        return Place(like.device, like.dtype)

    @property
    def fixed(self) -> bool:
        """Whether every family knows its members, and every standardised input its statistics."""
        return self._rows is not None or not self._open

    def require_fixed(self) -> None:
        if not self.fixed:
            raise WeightsError(
                f"{self._open[0]} are not known yet: ground labelled data or load weights first"
            )

    def fix(self, graph: HasUsage) -> None:
        """Take families' members, and standardised inputs' statistics, from the graph's proofs."""
        self.fix_usage(graph.usage())

    def fix_usage(self, usage: Usage) -> None:
        """Members that the model has already keep their values."""
        for (mean, scale), moments in usage.moments.items():
            self._replace(mean.declaration, torch.tensor(moments.mean))
            self._replace(scale.declaration, torch.tensor(moments.scale))
        names: dict[int, set[str]] = {number: set() for number in self._families}
        for member in usage.members:
            names.get(member.declaration, set()).add(member.name)
        known = self._rows or {}
        self._rows = {}
        for number, own in names.items():
            weight, ordered = self.declarations[number], sorted(own)
            values = np.array([first_value(weight, name, self.seed) for name in ordered])
            stacked = self.place.floats(values.reshape(len(ordered), *weight.shape))
            for row, name in enumerate(ordered):
                if name in known.get(number, ()):
                    stacked[row] = self._parameter(number).detach()[known[number][name]]
            self._set_members(number, ordered, stacked)

    def _set_members(self, number: int, names: Sequence[str], values: Tensor) -> None:
        self._rows = {**(self._rows or {}), number: {name: row for row, name in enumerate(names)}}
        self.version = object()
        self._replace(number, values)

    def _parameter(self, number: int) -> nn.Parameter:
        parameter = self._parameters[self._names[number]]
        assert parameter is not None
        return parameter

    def _replace(self, number: int, values: Tensor) -> None:
        # The Parameter stays the same object, so that an optimiser which holds it goes on working.
        parameter = self._parameter(number)
        place = self.place.double if number in self._statistics else self.place
        fresh = nn.Parameter(values.to(place.device, place.dtype, copy=True), parameter.requires_grad)
        if parameter.shape == fresh.shape:
            parameter.data, parameter.grad = fresh.data, None
        else:
            # An old graph may still hold the parameter's gradient node, which remembers its shape.
            parameter.data, parameter.grad = fresh.new_empty(0, dtype=torch.complex64), None
            parameter.data = fresh.data

    def _keep_statistic(self, number: int, values: Tensor) -> None:
        """Never narrowed. Files that hold single precision are standardised in it, as they were trained."""
        dtype = torch.float64 if torch.float64 in (values.dtype, self.place.dtype) else torch.float32
        values = values.detach().to(self.place.double.device, dtype, copy=True)
        self._parameters[self._names[number]] = nn.Parameter(values, requires_grad=False)

    def standardize(self, values: Tensor, statistics: Sequence[Member]) -> Tensor:
        """`values` are at `place.double`, and the result is at `place`."""
        mean, scale = (self._parameter(member.declaration)[None] for member in statistics)
        place = self.place
        return standardize(run_function, values.to(mean.dtype), mean, scale).to(place.device, place.dtype)

    def members(self, family: str) -> list[str]:
        """The names of a family's members, in the order of its rows."""
        self.require_fixed()
        families = {self.declarations[number].name: rows for number, rows in (self._rows or {}).items()}
        if family not in families:
            raise KeyError(f"no family is named {family}; there are {', '.join(families) or 'none'}")
        return list(families[family])

    def __getitem__(self, name: str) -> Tensor:
        """A weight or a whole family, as a Parameter; or a family's member, as a view of its row."""
        if name in self._numbers:
            if self.declarations[self._numbers[name]].family:
                self.require_fixed()
            return self._parameter(self._numbers[name])
        for number, rows in (self._rows or {}).items():
            if name in rows:
                family = self._parameter(number)
                view = family[rows[name]]
                if family.grad is not None:
                    view.grad = family.grad[rows[name]]
                return view
        self.require_fixed()
        raise KeyError(f"no weight is named {name}; there are {', '.join(self)}")

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)

    def __contains__(self, name: object) -> bool:
        return name in self._numbers or any(name in rows for rows in (self._rows or {}).values())

    def keys(self) -> list[str]:
        return list(self)

    def items(self) -> list[tuple[str, Tensor]]:
        return [(name, self[name]) for name in self]

    def is_missing(self, member: Member) -> bool:
        if member.declaration < 0:
            return True
        rows = (self._rows or {}).get(member.declaration)
        return rows is not None and member.name not in rows

    def reader(self, members: Sequence[Member], shape: Shape, place: Place) -> Callable[[], Tensor]:
        """A function that gives these members' values as one tensor. A missing member reads as zeros."""
        homes, rows = self._homes(members)
        pieces = {home: self._piece(home, shape, place) for home in dict.fromkeys(homes)}
        reads, sizes = zip(*pieces.values(), strict=True)
        starts = dict(zip(pieces, accumulate(sizes, initial=0), strict=False))
        index = np.array([starts[home] for home in homes]) + np.array(rows)
        table = reads[0] if len(reads) == 1 else lambda: torch.cat([read() for read in reads])
        if is_identity(index, sum(sizes)):
            return table
        wanted = place.index(index)
        return lambda: table().index_select(0, wanted)

    def parameter_of(self, member: Member) -> tuple[str, int | None] | None:
        """The key of the parameter that holds it as it is read, and its row if that is a family."""
        home, row = self._home(member)
        if not isinstance(home, int) or home in self._statistics:
            return None
        return self._names[home], row if self.declarations[home].family else None

    def parameter_reader(self, key: str) -> Callable[[], Any]:
        """It looks the parameter up at each call, as torch.func may have replaced it."""
        return partial(self._parameters.__getitem__, key)

    def _homes(self, members: Sequence[Member]) -> tuple[Sequence[int | Member | None], Sequence[Any]]:
        """Each one's home and row. Thousands of one family are common, and then the home is listed once."""
        family = members[0].declaration
        known = (self._rows or {}).get(family, {})
        rows = [known.get(member.name) for member in members if member.declaration == family]
        if len(rows) == len(members) and None not in rows:
            return [family], rows
        homes, own_rows = zip(*map(self._home, members), strict=True)
        return homes, own_rows

    def _home(self, member: Member) -> tuple[int | Member | None, int]:
        """Its declaration and row. Until members are fixed, it is its own piece; a missing one has None."""
        if self.is_missing(member):
            return None, 0
        if not self.declarations[member.declaration].family:
            return member.declaration, 0
        if self._rows is None:
            return member, 0
        return member.declaration, self._rows[member.declaration][member.name]

    def _piece(
        self, piece: int | Member | None, shape: Shape, place: Place
    ) -> tuple[Callable[[], Tensor], int]:
        if isinstance(piece, int):
            parameters, name = self._parameters, self._names[piece]
            if self.declarations[piece].family:
                return lambda: parameters[name], len(self._parameter(piece))  # type: ignore[return-value]
            if piece in self._statistics:
                return lambda: self._parameter(piece).to(place.device, place.dtype).unsqueeze(0), 1
            return lambda: parameters[name].unsqueeze(0), 1  # type: ignore[union-attr]
        value = np.zeros(shape)
        if piece is not None:
            value = first_value(self.declarations[piece.declaration], piece.name, self.seed)
        constant = place.floats(value[None])
        return lambda: constant, 1

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        before = self.place.dtype
        statistics = {number: self._parameter(number) for number in self._statistics}
        self._parameters.update({self._names[number]: None for number in statistics})  # hidden from `fn`
        try:
            super()._apply(fn, recurse)
        finally:
            for number, values in statistics.items():
                self._keep_statistic(number, values)
        if self.place.dtype == torch.float64 and before != torch.float64:
            # A written 0.1 that training has not moved becomes 0.1, not single precision's nearest number.
            for number, weight in enumerate(self.declarations):
                if is_written(weight) and number not in statistics:
                    exact = self.place.floats(first_value(weight, weight.name, self.seed)[None])[0]
                    now = self._parameter(number).data
                    now.copy_(torch.where(now == exact.to(before), exact, now))
        return self

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        for number, rows in (self._rows or {}).items():
            encoded = np.frombuffer(json.dumps(list(rows)).encode(), np.uint8).copy()
            destination[prefix + self._names[number] + MEMBERS] = torch.from_numpy(encoded)

    def _load_from_state_dict(self, state_dict: Mapping[str, Tensor], prefix: str, *rest: Any) -> None:
        state = dict(state_dict)
        if not self._families and any(prefix + name in state for name in self._names):
            self._rows = {}  # the statistics come with the other weights
        for number in self._statistics:
            given = state.get(prefix + self._names[number])
            if isinstance(given, Tensor) and given.shape == self.declarations[number].shape:
                self._keep_statistic(number, given)
        for number in self._families:
            key = prefix + self._names[number]
            if key + MEMBERS in state:
                names = decode_members(state.pop(key + MEMBERS))
                self._set_members(number, names, torch.zeros(len(names), *self.declarations[number].shape))
        for number in self._families:
            if self._rows is not None and number not in self._rows:
                self._set_members(number, [], self._parameter(number).detach())
        super()._load_from_state_dict(state, prefix, *rest)
