"""Hold the costs from which cyops chooses its thread counts against the clock, on one thread."""

from statistics import geometric_mean

import numpy as np

import cyops
from cyops._core.base.cyops_pool import trace

from .rivals import with_cyops
from .timing import best_time, format_time
from .workloads import CORE, JOBS


def main() -> None:
    cyops.set_num_threads(1)
    ratios = []
    for workload in CORE + JOBS:
        if not workload.name.endswith("tiny"):
            inputs = workload.make(np.random.default_rng(0))
            (call,) = getattr(with_cyops, workload.kind)(**inputs).values()
            seconds = min(best_time(call) for _ in range(5))
            trace()
            call()
            estimate = trace()[1] / 1e9
            ratios.append(seconds / estimate)
            times = f"{format_time(seconds):>10} for {format_time(estimate):>8}"
            print(f"{workload.name:24}{times}{ratios[-1]:7.2f}", flush=True)
    mean = geometric_mean(ratios)
    print(f"Time over estimate: {min(ratios):.2f} to {max(ratios):.2f}, geometric mean {mean:.2f}.")


if __name__ == "__main__":
    main()
