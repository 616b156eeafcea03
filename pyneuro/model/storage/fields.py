"""Whether what was built from a file's JSON has the types that its dataclasses declare."""

import functools
from collections.abc import Callable
from dataclasses import is_dataclass
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

_fields: Callable[[type], dict[str, Any]] = functools.cache(get_type_hints)


def has_type(value: Any, declared: Any) -> bool:
    kind, parts = get_origin(declared) or declared, get_args(declared)
    if kind is Any:
        return True
    if kind is Literal:
        return value in parts
    if kind in (Union, UnionType):
        return any(has_type(value, part) for part in parts)
    if type(value) is not kind:
        return kind is float and type(value) is int
    if is_dataclass(value):
        return all(has_type(getattr(value, name), field) for name, field in _fields(kind).items())
    if kind is dict:
        return all(has_type(key, parts[0]) and has_type(each, parts[1]) for key, each in value.items())
    if kind in (frozenset, list) or parts[-1:] == (...,):
        return all(has_type(each, parts[0]) for each in value)
    return kind is not tuple or (len(value) == len(parts) and all(map(has_type, value, parts)))
