"""Run a Python program with NumPy's slow calls on the kernels of cyops."""

from __future__ import annotations

import argparse
import atexit
import builtins
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader, SourcelessFileLoader
from types import ModuleType

from cyops._patching import Patch
from cyops._recording import Log

_USAGE = "python -m cyops [--report | --compare] (script.py | -m module) [arguments]"


def _parse(words: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """Our options, and the program's own `sys.argv`, which argparse must not see."""
    parser = argparse.ArgumentParser("python -m cyops", _USAGE, __doc__, allow_abbrev=False)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--report", action="store_true", help="at exit, list the calls and where they ran")
    add("--compare", action="store_true", help="also time NumPy's own calls, and check the results")
    own = next(
        (k for k, word in enumerate(words) if word[:2] == "-m" or word[:1] != "-"), len(words)
    )
    options, program = (
        parser.parse_args([word for word in words[:own] if word != "--"]),
        words[own:],
    )
    if program and program[0].startswith("-m") and program[0] != "-m":
        program[:1] = ["-m", program[0][2:]]
    if program in ([], ["-m"]):
        parser.error("a script or a module is required")
    if program[0] != "-m" and not os.path.exists(program[0]):
        parser.error(f"can't open file {program[0]!r}: No such file or directory")
    return options, program


def _print_report(patch: Patch, process: int) -> None:
    if os.getpid() == process:  # a forked child would repeat its parent's calls
        print(patch.report(), file=sys.stderr or sys.__stderr__)


def _run(program: list[str]) -> None:
    """`runpy`'s public functions would take `__main__` away before the exit handlers run."""
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main)["__builtins__"] = builtins
    if sys.version_info < (3, 14):
        main.__annotations__ = {}
    run_module = runpy._run_module_as_main  # type: ignore[attr-defined]
    if program[0] == "-m":
        sys.argv[:] = ["-m", *program[2:]]
        return run_module(program[1])  # type: ignore[no-any-return]
    sys.argv[:] = program
    path = os.path.join(os.getcwd(), program[0])
    if not sys.flags.safe_path:
        del sys.path[0]
    if pkgutil.get_importer(path):  # a folder or a zip file
        sys.path.insert(0, path)
        return run_module("__main__", False)  # type: ignore[no-any-return]
    if not sys.flags.safe_path:
        sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    compiled = path.endswith(".pyc")
    loader = (SourcelessFileLoader if compiled else SourceFileLoader)("__main__", path)
    vars(main).update(__file__=path, __cached__=None, __loader__=loader)
    source = loader.get_data(path)
    code = (
        loader.get_code("__main__")
        if compiled
        else compile(source, path, "exec", dont_inherit=True)
    )
    exec(code or "", vars(main))


def main() -> None:
    options, program = _parse(sys.argv[1:])
    records = options.report or options.compare
    patch = Patch(Log(options.compare) if records else None)
    if records:
        atexit.register(_print_report, patch, os.getpid())
    try:
        _run(program)
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals is globals():  # `python` would not show ours
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        sys.exit(1)


if __name__ == "__main__":
    main()
