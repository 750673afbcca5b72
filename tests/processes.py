"""Runs code in a fresh interpreter, where it may do what would harm pytest."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SETTINGS = ("CYOPS_NUM_THREADS", "OMP_NUM_THREADS", "CYOPS_TRACE")
DEADLINE = 600  # only a hang takes this long

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
unsanitized = pytest.mark.skipif(
    "CYOPS_SANITIZE" in os.environ, reason="a sanitizer has its own use for address space"
)


def python(*arguments, **variables):
    environment = {key: value for key, value in os.environ.items() if key not in SETTINGS}
    return subprocess.run(
        [sys.executable, *arguments],
        env=environment | variables,
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=DEADLINE,
    )


def output_of(code, **variables):
    done = python("-c", code, **variables)
    assert (done.returncode, done.stderr) == (0, ""), f"exit {done.returncode}: {done.stderr}"
    return done.stdout.strip()


def apart(function, *arguments, prelude="", **variables):
    """Call a module's function in its own process, and give the repr of what it returns."""
    call = f"{function.__name__}(*{arguments!r})"
    code = f"{prelude}\nfrom {function.__module__} import *\nprint(repr({call}))"
    return output_of(code, **variables)
