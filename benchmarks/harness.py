"""Running a contest: gapfit first, then each peer, whose result is kept for the next run."""

import inspect
import math
import pickle
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

import joblib

from benchmarks.sides import Call, Command, Measured

TARGET = 2
STORE = Path.home() / ".cache/gapfit-benchmarks"
LIBRARIES = ("numpy", "pandas", "scipy", "scikit-learn", "statsmodels", "pyarrow")


@dataclass(frozen=True)
class Harness:
    seed: int
    limit: float | None
    """CPU seconds after which a peer is stopped, if it has also taken well over `TARGET` times as long as gapfit."""
    fresh: bool = False
    clock: str = "wall"
    """That of commands. Everything else is timed by CPU."""

    def run(self, contest, case):
        """A row for each peer. `fastest` marks the one that counts."""
        case = replace(case, seed=self.seed)
        inputs, warm_up = contest.prepare(case), _warm_up(contest.prepare, case.warm_up)
        ours = _side(contest.ours).measure(inputs, None, warm_up)
        limit, rows = self.limit and max(self.limit, 1.25 * TARGET * ours.cpu), []
        for label, peer in contest.peers.items():
            key = joblib.hash([case, *map(_source, (peer, contest.prepare)), _side(peer).version(), _versions()])
            # A command's wall time is of use only if the machine was quiet.
            key += self.clock * isinstance(peer, Command)
            # A quick call costs little to repeat, and is then timed under the same load as gapfit's.
            theirs = self._kept(key, limit, 0.2 * callable(peer), partial(_side(peer).measure, inputs, limit, warm_up))
            if limit and theirs.status == "ok":
                # The allowance is for a first call, which is slower than the repeats.
                limit = min(limit, 1.2 * theirs.cpu + 1)
            rows.append(self._row(contest, inputs, ours, theirs) | {"table": str(case), "peer": label})
        rows = rows or [self._row(contest, inputs, ours, Measured("none")) | {"table": str(case), "peer": "none"}]
        fastest = min(rows, key=lambda row: (math.isnan(row["peer_seconds"]), row["peer_seconds"]))
        return [row | {"fastest": row is fastest} for row in rows]

    def _kept(self, key, limit, shortest, measure):
        path = STORE / f"{key}.pickle"
        if path.exists() and not self.fresh:
            kept = pickle.loads(path.read_bytes())
            if (kept.status == "ok" and kept.cpu > shortest) or (limit and kept.cpu >= 0.85 * limit):
                return kept
        found = measure()
        if found.status in ("ok", "stopped"):
            STORE.mkdir(parents=True, exist_ok=True)
            path.write_bytes(pickle.dumps(found))
        return found

    def _row(self, contest, inputs, ours, theirs):
        clock = "cpu" if math.isnan(ours.wall) else self.clock
        seconds = getattr(ours, clock), getattr(theirs, clock)
        scores = [contest.score.of(inputs, side.answer) if side.status == "ok" else math.nan for side in (ours, theirs)]
        return {
            "operation": contest.name,
            "ratio": seconds[1] / seconds[0],
            "clock": clock,
            "seconds": seconds[0],
            "peer_seconds": seconds[1],
            "score_name": contest.score.name,
            "score": scores[0],
            "peer_score": scores[1],
            "falls_short": not math.isnan(scores[1]) and contest.score.falls_short(*scores),
            "megabytes": ours.megabytes,
            "peer_megabytes": theirs.megabytes,
            "status": ours.status,
            "peer_status": theirs.status,
            "seed": self.seed,
        }


def _side(side):
    return Call(side) if callable(side) else side


@cache
def _warm_up(prepare, case):
    return partial(prepare, case)


@cache
def _versions():
    import xgboost

    return [xgboost.__version__, *map(version, LIBRARIES)]


def _source(thing):
    """Text that changes with a side's settings, its code, and the code of the benchmarks' functions that it calls."""
    thing = inspect.unwrap(thing)
    if isinstance(thing, partial):
        return [_source(part) for part in (thing.func, *thing.args, *thing.keywords.values())]
    if is_dataclass(thing) and not isinstance(thing, type):
        return [_source(getattr(thing, field.name)) for field in fields(thing)]
    if isinstance(thing, Path) and thing.is_file():
        return thing.read_text()
    if not inspect.isfunction(thing):
        return repr(thing)
    if not thing.__module__.startswith("benchmarks"):
        return thing.__qualname__
    text = inspect.getsource(thing)
    called = [each for name, each in thing.__globals__.items() if f"{name}(" in text and callable(each)]
    held = [cell.cell_contents for cell in thing.__closure__ or ()]
    return [text, *(_source(each) for each in called + held if inspect.unwrap(each) is not thing)]
