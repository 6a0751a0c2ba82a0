"""Random streams named after their job, so that order and worker count change nothing."""

import hashlib
import secrets
from typing import Any

from gapfit.errors import InputError


def derive_seed(seed: int, *names: object) -> int:
    """A 63-bit seed for the stream called `names` under `seed`."""
    digest = hashlib.blake2b("/".join(map(str, (seed, *names))).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1


def resolve_seed(random_state: object) -> int:
    """The seed that a scikit-learn style `random_state` stands for; None gives a fresh one."""
    from sklearn.utils import check_random_state

    if random_state is None:
        return secrets.randbits(63)
    try:
        return int(check_random_state(random_state).randint(2**31 - 1))
    except ValueError:
        raise InputError(f"The seed cannot be {random_state!r}. Give a whole number from 0 to 4,294,967,295.") from None


def seeded_clone(estimator: Any, seed: int) -> Any:
    """A fresh copy of a scikit-learn estimator, with `seed` wherever it had no `random_state`."""
    from sklearn.base import clone

    settings = estimator.get_params(deep=True)
    unset = [name for name, value in settings.items() if name.endswith("random_state") and value is None]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed % 2**31))
