"""Time the programs in this folder under `python` and under `python -m cyops`, in turns.

The status is 1 if any result differs by a bit.
"""

import argparse
import ast
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean

from ..timing import format_time
from ..workloads import matches

PROGRAMS = [
    path for path in sorted(Path(__file__).parent.glob("[a-z]*.py")) if path.stem != "clock"
]


def run(program: Path, *prefix: str) -> tuple[float, str]:
    seconds, digest = subprocess.check_output([sys.executable, *prefix, program], text=True).split()
    return float(seconds), digest


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.programs", description=__doc__)
    parser.add_argument("-k", action="append", metavar="PATTERN", help="choose programs by name")
    parser.add_argument("--rounds", type=int, default=3, help="default: %(default)s")
    args, ratios, status = parser.parse_args(), [], 0
    print("| program | `python` | `python -m cyops` | ratio |\n| --- | --: | --: | --: |")
    for program in (each for each in PROGRAMS if matches(each.stem, args.k)):
        turns = [(run(program), run(program, "-m", "cyops")) for _ in range(args.rounds)]
        plain, patched = (min(side)[0] for side in zip(*turns, strict=True))
        same = len({digest for turn in turns for _, digest in turn}) == 1
        ratios.append(plain / patched)
        about = ast.get_docstring(ast.parse(program.read_text()))
        ratio = f"{ratios[-1]:.2f}" if same else "DIFFERS"
        print(f"| {about} | {format_time(plain)} | {format_time(patched)} | {ratio} |", flush=True)
        status |= not same
    print(f"| geometric mean | | | {geometric_mean(ratios):.2f} |")
    return status


if __name__ == "__main__":
    sys.exit(main())
