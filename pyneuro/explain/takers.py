"""Which parts of a call take its share, judged by how it is written."""

from collections.abc import Collection

from pyneuro.ir.program import Aggregate, Attend, Call, Expression, Member, Number, Read, Rule, parts
from pyneuro.language.functions.registry import function_of

# How near an expression is to the data, from the farthest.
_ATTENTION, _CONSTANT, _WEIGHT, _FAMILY, _NUMBER, _ATOM = range(6)


def only_datum(call: Call, rule: Rule, inputs: Collection[str]) -> Read | None:
    """The number or fact in a formula that has nothing else but constants, such as `(Age - 40) / 10`."""
    others = {part for part in parts(call) if not isinstance(part, Call | Number)}
    has_weights = any(isinstance(part, Call) and part.function == "network" for part in parts(call))
    if len(others) == 1 and not has_weights and isinstance(read := others.pop(), Read):
        slot = rule.slots[read.slot]
        if slot.kind == "number" or (slot.kind == "atom" and slot.key in inputs):
            return read
    return None


def floored_log(call: Call, rule: Rule, inputs: Collection[str]) -> tuple[Expression, float] | None:
    """The parts of `log(A + 1e-30)`. It is one function of A, or else the constant would take the credit."""
    if call.function != "log" or only_datum(call, rule, inputs):
        return None
    match call.arguments[0]:
        case Call("+", (inner, Number(floor)) | (Number(floor), inner)) if floor > 0:
            return inner, floor
    return None


def moving_arguments(call: Call, rule: Rule) -> list[int]:
    """The arguments that take the function's share: in a product, the factor that is nearer to the data."""
    function = function_of(call)
    if function.index_range:
        return [0]
    if not (function.is_product or call.function == "/"):
        return list(range(len(call.arguments)))
    left, right = (_nearness(argument, rule) for argument in call.arguments)
    if call.function == "/":
        return [1] if left < _NUMBER <= right else [0]
    return [0, 1] if left == right >= _NUMBER else [0] if left > right else [1]


def _nearness(expression: Expression, rule: Rule) -> int:
    match expression:
        case Attend():
            return _ATTENTION
        case Number():
            return _CONSTANT
        case Member():
            return _WEIGHT
        case Read(slot):
            return {"weight": _FAMILY, "number": _NUMBER}.get(rule.slots[slot].kind, _ATOM)
        case Aggregate(_, inner):
            return max(_nearness(inner, rule), _NUMBER)  # even sum(1) counts the data
    return max(_nearness(argument, rule) for argument in expression.arguments)
