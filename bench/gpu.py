"""Time cyops.torch on a GPU, beside PyTorch by default and in its deterministic mode.

Every result is checked. The status is 1 if any was wrong.
"""

import argparse
import sys
import time
import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from .case import Case
from .checks import WrongResultError
from .rivals import Call, with_tensors, with_torch
from .table import format_ratio
from .timing import format_time
from .workloads import CORE, WORKLOADS, Workload, matches

LARGE = [
    workload
    for workload in [*CORE, WORKLOADS["train/dots"]]
    if hasattr(with_tensors, workload.kind) and not workload.name.endswith("/tiny")
]
# Each has its spellings, and whether torch is to be deterministic.
CONTENDERS = {
    "cyops": (with_tensors, False),
    "default": (with_torch, False),
    "deterministic": (with_torch, True),
}
BATCH_SECONDS = 0.01  # the calls of a batch are queued together, as in a training step


def shrunk(size: Any) -> Any:
    """Larger sizes stay no smaller than others, so that the inputs remain valid."""
    if isinstance(size, tuple):
        return tuple(map(shrunk, size))
    return min(size, size.bit_length()) if isinstance(size, int) else size


def tiny(workload: Workload) -> Workload:
    make: Any = workload.make
    sizes = {name: shrunk(value) for name, value in make.keywords.items()}
    return replace(workload, make=partial(make, **sizes))


def seconds_for(call: Call, number: int, device: torch.device) -> float:
    synchronize = torch.get_device_module(device).synchronize
    synchronize()
    start = time.perf_counter()
    for _ in range(number):
        call()
    synchronize()
    return (time.perf_counter() - start) / number


def best_time(call: Call, rounds: int, device: torch.device) -> float:
    first = seconds_for(call, 1, device)
    number = max(int(BATCH_SECONDS / first), 1)
    return min(first, *(seconds_for(call, number, device) for _ in range(rounds)))


def verify(case: Case, call: Call, target: torch.Tensor | None) -> None:
    if target is not None:
        target.copy_(torch.from_numpy(case.inputs["target"]))
    result: Any = call()
    case.verify(lambda: (target if result is None else result).cpu().numpy())


def race(workload: Workload, rounds: int, device: torch.device) -> tuple[dict[str, float], bool]:
    """Each contender's best time, and whether every result was right."""
    case, best, right = Case.build(workload), {}, True
    tensors = {
        name: torch.tensor(value) if isinstance(value, np.ndarray) else value
        for name, value in case.inputs.items()
    }
    for name, (library, deterministic) in CONTENDERS.items():
        torch.use_deterministic_algorithms(deterministic)
        for spelling, call in getattr(library, workload.kind)(**tensors).items():
            try:
                verify(case, call, tensors.get("target"))
                best[name] = min(best.get(name, np.inf), best_time(call, rounds, device))
            except WrongResultError as error:
                print(f"    FAILED {name} ({spelling}): {error}")
                right = False
            except RuntimeError as error:
                if library is with_tensors:
                    raise
                print(f"    {name} refuses {spelling}: {str(error)[:60]}")
    return best, right


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu", description=__doc__)
    add = parser.add_argument
    add("-k", nargs="+", action="extend", metavar="PATTERN", help="part of a name; $ ends it")
    add("--rounds", type=int, default=5, help="default: %(default)s")
    add("--device", type=torch.device, default="cuda", help="default: %(default)s")
    add("--tiny", action="store_true", help="one round on tiny inputs, for Triton's interpreter")
    args = parser.parse_args()
    if args.device.type == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch sees no GPU")
    warnings.filterwarnings("ignore", category=RuntimeWarning, module="triton")
    torch.set_default_device(args.device)
    torch.utils.deterministic.fill_uninitialized_memory = False  # it would only slow the peer
    on_gpu = args.device.type == "cuda"
    print(torch.cuda.get_device_name(args.device) if on_gpu else "No GPU", torch.__version__)
    columns = [*CONTENDERS, "x default", "x deterministic"]
    print(f"{'workload':20}" + "".join(f"{column:>16}" for column in columns))
    status = 0
    for workload in (each for each in LARGE if matches(each.name, args.k)):
        sized, rounds = (tiny(workload), 1) if args.tiny else (workload, args.rounds)
        best, right = race(sized, rounds, args.device)
        ours, *theirs = map(best.get, CONTENDERS)
        cells = [format_time(seconds) for seconds in (ours, *theirs)]
        cells += [format_ratio(ours and seconds and seconds / ours) for seconds in theirs]
        print(f"{workload.name:20}" + "".join(f"{cell:>16}" for cell in cells), flush=True)
        status |= not right
    return status


if __name__ == "__main__":
    sys.exit(main())
