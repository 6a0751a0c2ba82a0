"""What a worker keeps from one task for the next. It saves time, and changes no result."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Value = TypeVar("Value")


class Memo(threading.local):
    """Holds values for one scope at a time, separately for each thread."""

    def __init__(self) -> None:
        self.enter(None)

    def enter(self, scope: Hashable) -> None:
        """Forget everything, unless the scope is the present one."""
        if scope is None or scope != self.scope:
            self.scope: Hashable = scope
            self._values: dict[Hashable, Any] = {}

    def once(self, key: Hashable, make: Callable[[], Value]) -> Value:
        if key not in self._values:
            self._values[key] = make()
        return self._values[key]


OF_SPLIT, OF_CELL = Memo(), Memo()


def forget() -> None:
    """Let go of this thread's patients."""
    OF_SPLIT.enter(None)
    OF_CELL.enter(None)
