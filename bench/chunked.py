"""Means of a daily series in Dask chunks, beside flox: the time and the peak of memory."""

import argparse
import time
import tracemalloc
from collections.abc import Callable

import dask.array as da
import flox
import numpy as np

import cyops.dask

from .checks import check_equal
from .inputs import Array
from .timing import format_time

CELLS, CHUNK_DAYS = 7200, 30
JOBS = {f"{m} months to their means": np.arange(30 * m) // 30 for m in (60, 120, 240)}
JOBS["10 years to the mean of each day of the year"] = np.arange(3650) % 365


def peak_of(call: Callable[[], Array]) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def race(ids: Array, rounds: int) -> list[str]:
    """Each call builds its graph and computes it, on Dask's threads."""
    values, n = np.random.default_rng(0).standard_normal((len(ids), CELLS), "f4"), ids.max() + 1
    # Each chunk is a copy, as if it were read from a file.
    series = da.from_array(values, (CHUNK_DAYS, CELLS), name=False).map_blocks(np.copy)
    groups = {"func": "mean", "expected_groups": np.arange(n)}
    calls = [
        lambda: flox.groupby_reduce(series.T, ids, **groups)[0].compute().T,
        lambda: cyops.dask.segment_reduce(series, ids, n, "mean").compute(),
    ]
    expected, best = np.stack([values[ids == k].mean(0) for k in range(n)]), [np.inf, np.inf]
    for turn in [0, 1] * rounds:
        start = time.perf_counter()
        result = calls[turn]()
        best[turn] = min(best[turn], time.perf_counter() - start)
        check_equal(result, expected)
    peaks = [f"{peak_of(call) / 1e6:.0f} MB" for call in calls]
    return [
        f"{values.nbytes / 1e6:.0f} MB",
        *map(format_time, best),
        f"{best[0] / best[1]:.1f}",
        *peaks,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.chunked", description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="default: %(default)s")
    args = parser.parse_args()
    print("| job | data | flox | cyops.dask | ratio | flox's peak | cyops's peak |")
    print("| --- |" + " --: |" * 6)
    for name, ids in JOBS.items():
        print("|", " | ".join([name, *race(ids, args.rounds)]), "|", flush=True)


if __name__ == "__main__":
    main()
