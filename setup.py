"""Builds the Cython extensions. The metadata is in pyproject.toml."""

import gc
import os
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, setup


class Flags(NamedTuple):
    always: list[str]
    loops: list[str]  # they count on inlining to turn a width or a size into a constant
    instruction_sets: dict[str, list[str]]  # probe.h must ask for all that these allow


# Contraction and fast-math would make the bits depend on the instruction set. Without
# -fno-trapping-math, gcc does not vectorise a select between floats.
FLOAT_RULES = ["-ffp-contract=off", "-fno-trapping-math", "-fno-math-errno"]
AVX2 = ["-mavx2", "-mbmi", "-mbmi2", "-mpopcnt", "-mf16c"]
GNU = Flags(
    ["-O2", "-g0", *FLOAT_RULES, "-Wno-unused-function"],
    ["-O3", "-DCYTHON_INLINE=inline __attribute__((always_inline))"],
    {"avx2": AVX2, "avx512": [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl"]},
)
MSVC = Flags(
    ["/O2", "/fp:precise", "/std:c11", "/experimental:c11atomics"],
    ["/DCYTHON_INLINE=__forceinline"],
    {"avx2": ["/arch:AVX2"], "avx512": ["/arch:AVX512"]},
)
JOBS = os.cpu_count() or 1
SANITIZERS = os.environ.get("CYOPS_SANITIZE")
DEBUG = bool(os.environ.get("CYOPS_DEBUG"))


def extension(name: str, source: str, flags: list[str]) -> Extension:
    # Python's own flags make signed overflow wrap, which would hide it from UBSan.
    sanitize = [f"-fsanitize={SANITIZERS}", "-O1", "-g1", "-fno-wrapv"] if SANITIZERS else []
    checks = ["-O1", "-g", "-UNDEBUG"] if DEBUG else ["-UNDEBUG"] if SANITIZERS else []
    return Extension(
        name,
        [source],
        include_dirs=[".", np.get_include()],
        depends=[header.as_posix() for header in Path("cyops/_loops").rglob("*.h")],
        define_macros=[
            ("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION"),
            ("NPY_TARGET_VERSION", "NPY_2_0_API_VERSION"),
        ],
        extra_compile_args=flags + sanitize + checks,
        extra_link_args=sanitize,
    )


def instruction_sets(platform: str, flags: Flags) -> dict[str, list[str]]:
    """The builds of the kernels for a platform, as sysconfig names it."""
    if platform.endswith("universal2"):  # the Arm half of each wider build is never loaded
        return {"baseline": []} | {
            isa: [word for flag in own for word in ("-Xarch_x86_64", flag)]
            for isa, own in flags.instruction_sets.items()
        }
    is_x86 = platform.endswith(("x86_64", "amd64"))
    return {"baseline": []} | (flags.instruction_sets if is_x86 else {})


def translate() -> dict[str, str]:
    """The C file of each module."""
    gc.disable()  # Cython spends over a quarter of its time collecting, and frees little
    loops = ["kernels", "segment/kernels", "scatter/direct", "base/table"]
    paths = [Path(f"cyops/_loops/{name}.pyx") for name in loops]
    paths += sorted(Path("cyops/_core").glob("*/ext.pyx"))
    paths += [Path("cyops/_core/base/cyops_pool.pyx"), Path("cyops/_core/rng/generator.pyx")]
    modules = cythonize(
        [extension(".".join(path.with_suffix("").parts), path.as_posix(), []) for path in paths],
        build_dir="build/cython",
        nthreads=JOBS,
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "emit_code_comments": False,
            "binding": False,
            "freethreading_compatible": True,
        },
    )
    return {module.name: module.sources[0] for module in modules}


def extensions(platform: str, flags: Flags) -> list[Extension]:
    found = []
    for name, source in translate().items():
        package, _, module = name.rpartition(".")
        own = flags.always + (flags.loops if module in ("kernels", "direct") else [])
        if module != "kernels":
            found.append(extension(name, source, own))
            continue
        # Cython takes long over the kernels, so each build is a renamed copy of one translation.
        for isa, wider in instruction_sets(platform, flags).items():
            copy = shutil.copy2(source, Path(source).with_stem(isa).as_posix())
            renamed = f"-DPyInit_kernels=PyInit_{isa}"
            found.append(extension(f"{package}.{isa}", copy, [*own, *wider, renamed]))
    return found


if __name__ == "__main__":
    setup(
        ext_modules=extensions(sysconfig.get_platform(), MSVC if sys.platform == "win32" else GNU),
        options={"build_ext": {"parallel": JOBS}},
    )
