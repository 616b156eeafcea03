"""Find a function by its name, and let users add their own."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from pyneuro.errors import ModelError
from pyneuro.ir.plan import Apply
from pyneuro.ir.program import Call, Shape
from pyneuro.language.functions import arranging, by_component, chances, vectors
from pyneuro.language.functions.aggregators import AGGREGATORS, COMBINATIONS
from pyneuro.language.functions.definition import Function, Mismatch, NoSql, Trait, need, same_rows

# The runtime calls the user's module in place of `run`. The constants are its name and its shape.
# It counts as random, since its rows may depend on each other, as in batch norm.
_NETWORK = Function(
    "network",
    None,
    lambda *given: given[-1],
    torch.clone,
    NoSql("{constants[0]} is a network in Python"),
    Trait.RANDOM,
    constants=2,
    shape_is_constant=True,
    stands_for="network",
)


def _linear(*given: Any) -> Tensor:
    """Of a matrix, vectors, perhaps a bias, and an activation's name or "". The runtime has a faster form."""
    matrix, rows, *bias, activation = given
    total = run_function("add", run_function("matmul", matrix, rows), *bias)
    return run_function(activation or "identity", total)


_LINEAR = Function(
    "linear",
    None,
    lambda matrix, *_: matrix[:1],
    _linear,
    NoSql("only a plan has {name}"),
    constants=1,
    stands_for="*",
)

BUILT_IN = (
    *by_component.FUNCTIONS,
    *vectors.FUNCTIONS,
    *arranging.FUNCTIONS,
    *chances.FUNCTIONS,
    _NETWORK,
    _LINEAR,
)
_functions = {(function.name, function.arity): function for function in BUILT_IN}
_RESERVED = {*(function.name for function in BUILT_IN), *AGGREGATORS, "attend", "optional"}


def find_function(name: str, arity: int) -> Function:
    function = _functions.get((name, arity)) or _functions.get((name, None))
    if function is None:
        raise Mismatch("is not a known function")
    return function


def function_of(use: Call | Apply) -> Function:
    arguments = use.arguments if isinstance(use, Call) else use.operands
    return find_function(use.function, len(arguments) + len(use.constants))


def run_function(name: str, *tensors: Tensor) -> Tensor:
    return find_function(name, len(tensors)).run(*tensors)


def written_functions() -> list[list[str | int]]:
    """Each name and arity that a rule can use."""
    return [[f.name, "any" if f.arity is None else f.arity] for f in _functions.values() if not f.stands_for]


def vocabulary() -> list[Sequence[str | int]]:
    """What prolog/pyneuro/language/expressions.pl is told of the functions and aggregators."""
    return [
        *written_functions(),
        *([name, "aggregator", each.counts_as] for name, each in AGGREGATORS.items()),
        *([name, "combination"] for name in COMBINATIONS),
    ]


def register_function(name: str, function: Callable[..., Tensor], arity: int | None = None) -> None:
    """Let the models that are loaded from now on call `function` as `name`.

    Each argument has a leading axis of rows. A row of the result must depend on that row of the arguments
    alone, and not on chance: equal rows are computed once. Without `arity`, a rule may give it as many
    arguments as its signature takes.
    """
    if name in _RESERVED:
        raise ModelError(f"cannot register {name}: the language uses that name")

    def shape(*shapes: Shape) -> Shape:
        found = set()
        for rows in (2, 3):  # with one count, a scalar's rows could pass for a vector's components
            try:
                result = function(*(torch.ones(rows, *shape) for shape in shapes))
            except Exception as error:
                raise Mismatch(f"raised {error!r}") from None
            found.add(tuple(result.shape[1:]) if isinstance(result, Tensor) else ())
            by_row = isinstance(result, Tensor) and result.shape[:1] == (rows,) and len(found) == 1
            need(by_row, "must return a tensor, row for row")
        return found.pop()

    arities = _arities(name, function, arity)
    if arities == [None]:  # earlier functions of this name would hide it
        for key in [key for key in _functions if key[0] == name]:
            del _functions[key]
    no_sql = NoSql("{name} is a function in Python")
    for each in arities:
        _functions[name, each] = Function(
            name, each, shape, lambda *given: function(*same_rows(given)), no_sql
        )


def _arities(name: str, function: Callable[..., Tensor], arity: int | None) -> list[int | None]:
    """The numbers of arguments that a rule may give it. None stands for any number."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # torch's built-in functions have none
        return [arity]
    except TypeError:
        raise ModelError(f"cannot register {name}: {function!r} is not a function") from None

    def takes(count: int) -> bool:
        try:
            signature.bind(*range(count))
        except TypeError:
            return False
        return count > 0

    most = len(signature.parameters)
    if arity is None and takes(most + 1):
        return [None]
    if counts := [count for count in (range(most + 1) if arity is None else [arity]) if takes(count)]:
        return list(counts)
    wanted = "one or more positional arguments" if arity is None else f"{arity} positional arguments"
    raise ModelError(f"cannot register {name}: its signature {signature} does not take {wanted}")
