"""Count each thread's instructions under callgrind, to see work fall on more threads than cores."""

import argparse
import os
import pickle
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import cyops
from cyops._core.base.cyops_pool import tune

from .rivals import with_cyops
from .workloads import CORE, matches

THREADS = (1, 8, 32)
SMALL = ("tiny", "log-uniform", "hits")  # too short to be shared
CALLGRIND = ["valgrind", "-q", "--tool=callgrind", "--separate-threads=yes", "--fair-sched=yes"]
CALLGRIND += ["--dump-before=getppid"]  # this ends a part of the calling thread's profile only


def dump_every_thread() -> None:
    control = subprocess.Popen(
        ["callgrind_control", "--dump", str(os.getpid())],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
    )
    while control.poll() is None:  # valgrind answers only while its program runs
        pass


def call_between_marks(path: Path) -> None:
    kind, inputs = pickle.loads(path.read_bytes())
    (call,) = getattr(with_cyops, kind)(**inputs).values()
    tune(round_robin=True)
    for threads in THREADS:
        cyops.set_num_threads(threads)
        call()  # starts the workers
        dump_every_thread()
        os.getppid()
        call()
        os.getppid()
        dump_every_thread()


def counts_of(folder: Path, turn: int) -> list[int]:
    """Of a turn's four parts, the third has the caller's work and the fourth the workers'."""
    caller = folder / f"profile.{4 * turn + 3}-01"
    workers = [p for p in folder.glob(f"profile.{4 * turn + 4}-*") if not p.name.endswith("-01")]
    texts = (path.read_text() for path in [caller, *workers])
    return [int(total) for text in texts for total in re.findall(r"^totals: (\d+)", text, re.M)]


def measure(kind: str, inputs: object) -> list[str]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "case").write_bytes(pickle.dumps((kind, inputs)))
        child = [sys.executable, "-m", "bench.scaling", "--case", f"{folder}/case"]
        subprocess.run(
            [*CALLGRIND, f"--callgrind-out-file={folder}/profile", *child],
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            check=True,
        )
        parts = [counts_of(folder, turn) for turn in range(len(THREADS))]
    return [f"{max(p) / 1e6:.2f} ({sum(n > max(p) / 10 for n in p)})" for p in parts]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.scaling", description=__doc__)
    parser.add_argument("-k", nargs="+", action="extend", metavar="PATTERN", help="part of a name")
    parser.add_argument("--case", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.case:
        return call_between_marks(args.case)
    print("| workload |", *(f"{threads} |" for threads in THREADS))
    print("| --- |" + " --: |" * len(THREADS))
    for workload in CORE:
        if matches(workload.name, args.k) and not workload.name.endswith(SMALL):
            cells = measure(workload.kind, workload.make(np.random.default_rng(0)))
            print(f"| {workload.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
