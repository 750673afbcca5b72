"""Builds the Cython extensions. The metadata is in pyproject.toml."""

import gc
import os
import platform
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, setup

# Contraction and fast-math would make the bits depend on the instruction set. Without
# -fno-trapping-math, gcc does not vectorise a select between floats.
GNU_FLAGS = ["-O2", "-g0", "-ffp-contract=off", "-fno-trapping-math", "-fno-math-errno"]
GNU_FLAGS += ["-Wno-unused-function"]
MSVC_FLAGS = ["/O2", "/fp:precise", "/std:c11", "/experimental:c11atomics"]
AVX2_FLAGS = ["-mavx2", "-mbmi", "-mbmi2"]
AVX512_FLAGS = [*AVX2_FLAGS, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl"]

GNU = sys.platform != "win32"
# The loops count on inlining to turn a width or a size into a constant.
LOOP_FLAGS = ["-O3", "-DCYTHON_INLINE=inline __attribute__((always_inline))"] if GNU else []
JOBS = os.cpu_count() or 1
SANITIZERS = os.environ.get("CYOPS_SANITIZE")


def extension(name: str, source: str, flags: list[str]) -> Extension:
    # Python's own flags make signed overflow wrap, which would hide it from UBSan.
    sanitize = [f"-fsanitize={SANITIZERS}", "-O1", "-g1", "-fno-wrapv"] if SANITIZERS else []
    return Extension(
        name,
        [source],
        include_dirs=[".", np.get_include()],
        depends=[header.as_posix() for header in Path("cyops/_loops").rglob("*.h")],
        define_macros=[
            ("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION"),
            ("NPY_TARGET_VERSION", "NPY_2_0_API_VERSION"),
        ],
        extra_compile_args=(GNU_FLAGS if GNU else MSVC_FLAGS) + flags + sanitize,
        extra_link_args=sanitize,
    )


def module(path: str, flags: list[str]) -> Extension:
    return extension(f"cyops.{path.replace('/', '.')}", f"cyops/{path}.pyx", flags)


def for_each_instruction_set(kernels: Extension) -> Iterator[Extension]:
    """Cython takes long over the kernels, so each build is a renamed copy of one translation."""
    instruction_sets: dict[str, list[str]] = {"baseline": []}
    if GNU and sysconfig.get_platform().endswith("x86_64") and platform.machine() == "x86_64":
        instruction_sets |= {"avx2": AVX2_FLAGS, "avx512": AVX512_FLAGS}
    translated, package = kernels.sources[0], kernels.name.removesuffix(".kernels")
    for isa, flags in instruction_sets.items():
        source = shutil.copy2(translated, Path(translated).with_stem(isa).as_posix())
        renamed = f"-DPyInit_kernels=PyInit_{isa}"
        yield extension(f"{package}.{isa}", source, [*LOOP_FLAGS, *flags, renamed])


if __name__ == "__main__":
    gc.disable()  # Cython spends over a quarter of its time collecting, and frees little
    core = sorted(f"{path.parent.name}/{path.stem}" for path in Path("cyops/_core").rglob("*.pyx"))
    kernels, segment_kernels, *others = cythonize(
        [
            module("_loops/kernels", LOOP_FLAGS),
            module("_loops/segment/kernels", LOOP_FLAGS),
            module("_loops/scatter/direct", LOOP_FLAGS),
            module("_loops/base/table", []),
            module("_loops/segment/table", []),
            *(module(f"_core/{name}", []) for name in core),
        ],
        build_dir="build/cython",
        nthreads=JOBS,
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "binding": False,
            "freethreading_compatible": True,
        },
    )
    builds = [*for_each_instruction_set(kernels), *for_each_instruction_set(segment_kernels)]
    setup(
        ext_modules=[*builds, *others],
        options={"build_ext": {"parallel": JOBS}},
    )
