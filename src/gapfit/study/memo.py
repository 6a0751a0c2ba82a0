"""What a worker keeps from one task for the next. It saves time, and changes no result."""

import atexit
import threading
from collections.abc import Hashable

from gapfit.model.memo import Memo


class Scoped(Memo, threading.local):
    """Holds values for one scope at a time, separately for each thread."""

    scope: Hashable = None

    def enter(self, scope: Hashable) -> None:
        """Forget everything, unless the scope is the present one."""
        if scope is None or scope != self.scope:
            self.scope = scope
            self._made.clear()


OF_SPLIT, OF_CELL = Scoped(), Scoped()


def forget() -> None:
    """Let go of this thread's patients."""
    OF_SPLIT.enter(None)
    OF_CELL.enter(None)


# A booster that outlives XGBoost's own module prints a traceback as it goes.
atexit.register(forget)
