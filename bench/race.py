"""Lets the contenders take turns on a workload, each library in its own long-lived process."""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from . import worker
from .case import Case
from .results import Row, Timing
from .worker import Contender
from .workloads import Workload

# A peer this many times slower than the best cannot win; it stops once it has had these seconds.
HOPELESS, PATIENCE = 2.5, 0.1
# Noise decides a race this close, whoever leads, so it gets so many times the rounds.
CLOSE, EXTENDED = 1.5, 4


class Race(ExitStack):
    """The libraries' processes. Those that cannot be imported are left out."""

    def __init__(self, libraries: list[str]) -> None:
        super().__init__()
        spawn = multiprocessing.get_context("spawn")
        self._pools = {n: self.enter_context(ProcessPoolExecutor(1, spawn)) for n in libraries}
        self.versions: dict[str, str] = {}
        started = {name: pool.submit(worker.start, name) for name, pool in self._pools.items()}
        for name, version in started.items():
            try:
                self.versions[name] = version.result()
            except ImportError as error:
                print(f"{name} is left out: {error}", file=sys.stderr)
                self._pools.pop(name).shutdown()

    def run(self, workload: Workload, rounds: int) -> Row:
        errors = self._prepare(workload)
        best = {contender: float("inf") for contender, error in errors.items() if error is None}
        for done in range(EXTENDED * rounds):
            if done == rounds and not _is_close(best):
                break
            for contender in _still_in(best, done):
                turn = self._pools[contender.library].submit(worker.take_turn, contender)
                best[contender] = min(best[contender], turn.result())
        timings = [Timing(*contender, seconds) for contender, seconds in best.items()]
        failures = [f"{c.library} ({c.spelling}): {error}" for c, error in errors.items() if error]
        return Row(workload.name, timings, failures)

    def _prepare(self, workload: Workload) -> dict[Contender, str | None]:
        with TemporaryDirectory() as name:
            folder = Path(name)
            Case.build(workload).save(folder)
            jobs = [pool.submit(worker.prepare, lib, folder) for lib, pool in self._pools.items()]
            return {contender: error for job in jobs for contender, error in job.result().items()}


def _is_close(best: dict[Contender, float]) -> bool:
    ours = [seconds for c, seconds in best.items() if c.library == "cyops"]
    theirs = [seconds for c, seconds in best.items() if c.library != "cyops"]
    return bool(ours and theirs) and 1 / CLOSE < min(theirs) / min(ours) < CLOSE


def _still_in(best: dict[Contender, float], rounds_done: int) -> list[Contender]:
    if rounds_done == 0:
        return list(best)
    lead = min((seconds for c, seconds in best.items() if c.library != "cyops"), default=0)
    return [
        contender
        for contender, seconds in best.items()
        if contender.library == "cyops"
        or seconds < HOPELESS * lead
        or rounds_done * max(seconds, PATIENCE / 3) < PATIENCE
    ]
