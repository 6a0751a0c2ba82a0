"""Making a thing once, however often it is asked for."""

from collections.abc import Callable, Hashable
from time import thread_time
from typing import Any, TypeVar

Value = TypeVar("Value")


class Memo:
    def __init__(self) -> None:
        self._made: dict[Hashable, tuple[Any, float]] = {}
        self._seconds_saved = 0.0

    def once(self, key: Hashable, make: Callable[[], Value]) -> Value:
        if key in self._made:
            self._seconds_saved += self._made[key][1]
        else:
            start = thread_time()
            self._made[key] = make(), thread_time() - start
        return self._made[key][0]

    def clock(self) -> float:
        """This thread's CPU seconds, as if everything had been made anew each time."""
        return thread_time() + self._seconds_saved
