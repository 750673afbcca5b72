"""Look for cliffs among random calls. The status is 1 if any gave a wrong result.

A call is flagged if it takes over 15% longer than NumPy's spelling, than on one thread, or than on
a narrower instruction set; or if an element costs 3 times as much as in a neighbouring shape.
"""

import argparse
import sys
from statistics import geometric_mean
from typing import Any

import numpy as np

from ..checks import WrongResultError
from ..timing import format_time
from . import dense, draws, judging, keys, segments  # noqa: F401 (they enter their recipes)
from .recipes import RECIPES, Trial, UnfitError


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.sweep", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=0, help="default: %(default)s")
    add("--calls", type=int, default=1000, help="default: %(default)s")
    add("--only", type=int, nargs="+", metavar="NUMBER", help="repeat these calls of the seed")
    add("-k", nargs="+", choices=RECIPES, default=list(RECIPES), help="draw from these recipes")
    add("--quick", action="store_true", help="skip the neighbours and the instruction sets")
    add("-v", "--verbose", action="store_true", help="list the calls that are not flagged too")
    return parser.parse_args()


def draw_call(rng: np.random.Generator, names: list[str]) -> tuple[str, dict[str, Any], Trial]:
    name = str(rng.choice(np.repeat(names, [RECIPES[name].share for name in names])))
    while True:
        choices = RECIPES[name].draw(rng)
        try:
            return name, choices, RECIPES[name].build(rng, **choices)
        except UnfitError:
            continue


def main() -> int:
    args, ratios, flagged, wrong = parse_arguments(), [], 0, 0
    np.seterr(all="ignore")  # NumPy's spellings divide by the counts of empty segments
    for number in args.only or range(args.calls):
        rng = np.random.default_rng([args.seed, number])
        name, choices, trial = draw_call(rng, args.k)
        call = " ".join([name, *(f"{axis}={value}" for axis, value in choices.items() if value)])
        beside = {} if args.quick else judging.neighbours(name, choices, rng)
        try:
            ours, numpy, flags = judging.judge(
                trial, beside, [] if args.quick else judging.NARROWER
            )
        except WrongResultError as error:
            print(f"{number:5} WRONG: {error}: {call}", flush=True)
            wrong += 1
            continue
        ratios.append(numpy / ours)
        flagged += bool(flags)
        if flags or args.verbose:
            times = f"{format_time(ours):>8} {numpy / ours:6.2f}x"
            print(f"{number:5} {times}  {call}", *flags, sep="; ", flush=True)
    slower = sum(ratio * judging.MARGIN < 1 for ratio in ratios)
    print(
        f"Of {len(ratios)} calls, {flagged} are flagged, and {slower} are over 15% slower than "
        f"NumPy. The speed beside NumPy's is at least {min(ratios, default=1):.2f}, and "
        f"{geometric_mean(ratios or [1]):.1f} in the geometric mean."
    )
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
