"""Compile every extension for other platforms with zig, into build/cross. It needs micromamba."""

import argparse
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from setuptools import Extension

import setup

PYTHON = "3.12"
BUILD = Path("build/cross")
ZIG = [sys.executable, "-m", "ziglang", "cc"]


class Target(NamedTuple):
    zig: str
    conda: str  # whose Python has the headers
    wheel: str  # whose NumPy has them


# The oldest systems that cibuildwheel builds for. Windows has one set of headers for both CPUs.
TARGETS = {
    "win-amd64": Target("x86_64-windows-gnu", "win-64", "win_amd64"),
    "win-arm64": Target("aarch64-windows-gnu", "win-64", "win_arm64"),
    "macosx-x86_64": Target("x86_64-macos.10.9", "osx-64", "macosx_14_0_x86_64"),
    "macosx-arm64": Target("aarch64-macos.11.0", "osx-arm64", "macosx_14_0_arm64"),
    "musllinux-x86_64": Target("x86_64-linux-musl", "linux-64", "musllinux_1_2_x86_64"),
    "linux-aarch64": Target("aarch64-linux-gnu.2.28", "linux-aarch64", "manylinux_2_28_aarch64"),
}


def fetch(target: Target) -> tuple[Path, Path]:
    """The folders of the target's Python and of its NumPy."""
    python, numpy = BUILD / "python" / target.conda, BUILD / "numpy" / target.wheel
    if not python.exists():
        create = ["micromamba", "create", "-qy", "--no-deps", "-c", "conda-forge"]
        place = ["--platform", target.conda, "-p", python.resolve()]
        subprocess.run([*create, *place, f"python={PYTHON}"], check=True)
    if not numpy.exists():
        install = [sys.executable, "-m", "pip", "install", "-q", "--only-binary=:all:"]
        place = ["--platform", target.wheel, "--python-version", PYTHON, "--target", numpy]
        subprocess.run([*install, *place, "numpy"], check=True)
    return python, numpy


def build(name: str, python: Path, numpy: Path, extension: Extension) -> None:
    is_windows = name.startswith("win")
    headers = python / ("include" if is_windows else f"include/python{PYTHON}")
    flags = [f"-I{folder}" for folder in (".", headers, numpy / "numpy/_core/include")]
    flags += [f"-D{macro}={value}" for macro, value in extension.define_macros]
    flags += [
        *extension.extra_compile_args,
        "-DNDEBUG",
        "-fwrapv",
        "-fPIC",
        "-Wno-tautological-compare",
    ]
    if "-mavx512f" in flags:  # zig names every feature, so this one no longer follows from it
        flags += ["-mcpu=x86_64_v4"]
    if name == "win-arm64":  # there is no Python of its own to link with
        suffix, linking = ".obj", ["-c"]
    elif is_windows:
        suffix, linking = ".pyd", ["-shared", python / f"libs/python{PYTHON.replace('.', '')}.lib"]
    else:
        suffix, linking = ".so", ["-shared", *["-Wl,-undefined,dynamic_lookup"] * ("mac" in name)]
    out = BUILD / name / (extension.name.replace(".", "/") + suffix)
    out.parent.mkdir(parents=True, exist_ok=True)
    command = [*ZIG, "-target", TARGETS[name].zig, *flags, *extension.sources, *linking, "-o", out]
    subprocess.run(command, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(TARGETS)}; by default all")
    for name in parser.parse_args().names or TARGETS:
        if name not in TARGETS:
            parser.error(f"there is no platform {name}")
        extensions = setup.extensions(name, setup.GNU)
        with ThreadPoolExecutor(setup.JOBS) as pool:
            list(pool.map(partial(build, name, *fetch(TARGETS[name])), extensions))
        print(f"{name}: {len(extensions)} extensions", flush=True)


if __name__ == "__main__":
    main()
