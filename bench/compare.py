"""Time this build of cyops and another in turns, on the same workloads."""

import argparse
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

from . import worker
from .case import Case
from .timing import format_time
from .workloads import GROUPS, Workload, matches

HERE = Path(__file__).parent.parent


def use_tree(tree: Path) -> None:
    sys.path.insert(0, str(tree))


def best_times(pools: list[ProcessPoolExecutor], workload: Workload, rounds: int) -> list[float]:
    """One for each build, or none if either gives no right answer."""
    with TemporaryDirectory() as folder:
        Case.build(workload).save(Path(folder))
        checked = [pool.submit(worker.prepare, "cyops", Path(folder)).result() for pool in pools]
    if not all(checked) or any(error for errors in checked for error in errors.values()):
        return []
    contender = next(each for each in checked[0] if not each.one_thread)
    turns = [
        [pool.submit(worker.take_turn, contender).result() for pool in pools] for _ in range(rounds)
    ]
    return [min(times) for times in zip(*turns, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.compare", description=__doc__)
    parser.add_argument("other", type=Path, help="a checkout in which `make build` has run")
    parser.add_argument("-k", action="append", metavar="PATTERN", help="choose workloads by name")
    parser.add_argument("--rounds", type=int, default=9, help="default: %(default)s")
    args = parser.parse_args()
    spawn = multiprocessing.get_context("spawn")
    print(f"{'workload':26}{'other':>10}{'this':>10}{'speedup':>9}")
    with ExitStack() as stack:
        pools = [
            stack.enter_context(ProcessPoolExecutor(1, spawn, use_tree, (tree.resolve(),)))
            for tree in (args.other, HERE)
        ]
        for title, workloads in GROUPS.items():
            speedups = []
            for workload in (each for each in workloads if matches(each.name, args.k)):
                if not (times := best_times(pools, workload, args.rounds)):
                    print(f"{workload.name:26}  one build has no right answer", flush=True)
                    continue
                speedups.append(times[0] / times[1])
                cells = "".join(f"{format_time(seconds):>10}" for seconds in times)
                print(f"{workload.name:26}{cells}{speedups[-1]:9.2f}", flush=True)
            if speedups:
                print(f"{title}: {geometric_mean(speedups):.3f} in the geometric mean\n")


if __name__ == "__main__":
    main()
