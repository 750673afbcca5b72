"""Count an array larger than a Dask cluster's memory, beside `dask.array`'s own functions."""

import argparse
import tempfile
import time

import dask.array as da
import numpy as np
from dask.distributed import Client, LocalCluster

import cyops.dask

from .timing import format_time

BINS, WORKERS, WORKER_BYTES, CHUNK = 200, 2, 1 << 30, 1 << 24


def race(client: Client, dtype: str, size: int, rounds: int) -> str:
    width = np.dtype(dtype).itemsize
    labels = da.random.default_rng(0).uniform(0, BINS - 1, size // width, CHUNK).astype(dtype)
    with tempfile.TemporaryDirectory() as folder:
        da.to_npy_stack(folder, labels)
        stored = da.from_npy_stack(folder)
        if dtype.startswith("float"):
            contenders = [each.histogram(stored, BINS, (0, BINS))[0] for each in (da, cyops.dask)]
        else:
            ours = cyops.dask.bincount(stored, minlength=BINS, maxlength=BINS)
            contenders = [da.bincount(stored, minlength=BINS), ours]
        best, counts = [np.inf, np.inf], []
        for turn in [0, 1] * rounds:
            start = time.perf_counter()
            counts.append(contenders[turn].compute(scheduler=client))
            best[turn] = min(best[turn], time.perf_counter() - start)
    if counts[0].sum() != labels.size or not all(np.array_equal(c, counts[0]) for c in counts):
        raise SystemExit("the counts differ")
    theirs, ours = map(format_time, best)
    return f"| {dtype} | {labels.npartitions} | {theirs} | {ours} | {best[0] / best[1]:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.out_of_core", description=__doc__)
    parser.add_argument("--gib", type=int, default=4, help="on disk; default: %(default)s")
    parser.add_argument("--rounds", type=int, default=3, help="default: %(default)s")
    args = parser.parse_args()
    cluster = LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        memory_limit=WORKER_BYTES,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    )
    with cluster, Client(cluster) as client:
        print("| values | chunks | dask.array | cyops.dask | ratio |\n| --- |" + " --: |" * 4)
        for dtype in "uint8", "int32", "int64", "float32", "float64":
            print(race(client, dtype, args.gib << 30, args.rounds), flush=True)


if __name__ == "__main__":
    main()
