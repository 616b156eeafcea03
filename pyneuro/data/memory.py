"""What models have made of some data."""

from typing import Any
from weakref import WeakKeyDictionary


class Memory:
    """It is keyed by model, so an entry goes with either. A pickle or a deep copy starts empty."""

    def __init__(self) -> None:
        self._own: WeakKeyDictionary[object, Any] = WeakKeyDictionary()
        self._family: WeakKeyDictionary[object, Any] = WeakKeyDictionary()

    def join_family(self, other: "Memory") -> None:
        """For data that is mostly the other's. Each can then start from what was last made of any of them."""
        self._family = other._family

    def recall(self, model: object) -> Any:
        return self._own.get(model) or self._family.get(model)

    def keep(self, model: object, made: object) -> None:
        self._own[model] = self._family[model] = made

    def __reduce__(self) -> tuple[type["Memory"], tuple[()]]:
        return Memory, ()
