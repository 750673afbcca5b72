"""Compiles each specialisation that the tests have launched, with no device, and reads its PTX.

python -m tests.torch.compiling LAUNCHES
"""

import importlib
import json
import multiprocessing
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

from cyops.torch._gpu import launching

TARGETS = [80, 90]
# Fused, flushed or approximate arithmetic, a division that is not rounded, and float atomics.
INEXACT = re.compile(
    r"\bfma\.|\bmad\.[\w.]*f\d\d|\.ftz\b|\.approx\b|\bdiv\.full|\b(atom|red)\.\S*f\d\d"
)


class Driver:
    """All that `warmup` asks of a device."""

    def __init__(self, capability):
        self.capability = capability

    def get_current_device(self):
        return self.capability

    def get_current_stream(self, device):
        return 0

    def get_current_target(self):
        return GPUTarget("cuda", self.capability, 32)


@triton.jit
def planted(x):
    tl.atomic_add(x, tl.exp(tl.load(x)) * tl.load(x + 1) + 1)


def inexact_in(function, arguments, constants):
    found = set()
    for capability in TARGETS:
        triton.runtime.driver.set_active(Driver(capability))
        built = function.warmup(*arguments, grid=(1,), **constants)
        assert built.asm["cubin"] and f".target sm_{capability}" in built.asm["ptx"]
        found |= {match.group() for match in INEXACT.finditer(built.asm["ptx"])}
    return found


def compile_launch(line):
    module, name, kinds, values = json.loads(line)
    arguments = [torch.empty(1, dtype=getattr(torch, k)) if type(k) is str else k for k in kinds]
    constants = {k: tl.dtype(*v) if type(v) is list else v for k, v in values.items()}
    function = getattr(importlib.import_module(module), name)
    return name, inexact_in(function, arguments, constants | launching.OPTIONS)


def main():
    lines = sorted(set(Path(sys.argv[1]).read_text().splitlines()))
    sources = "".join(path.read_text() for path in Path(launching.__file__).parent.glob("*.py"))
    assert len(inexact_in(planted, [torch.empty(2)], {})) >= 3, "the search is blind"
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        results = list(pool.map(compile_launch, lines, chunksize=4))
    assert {name for name, _ in results} == set(re.findall(r"@kernel\ndef (\w+)", sources))
    for line, (_, found) in zip(lines, results, strict=True):
        assert not found, f"{found} in {line}"
    print(f"{len(lines)} specialisations compile for sm_80 and sm_90, in IEEE arithmetic alone")


if __name__ == "__main__":
    main()
