"""`python -m cyops` runs a program as `python` does."""

import os
import py_compile
import re

import pytest

from tests.processes import ROOT, python

SELF_PORTRAIT = """
import atexit, pickle, sys
class Own: pass
print(sys.argv, sys.path[:2], __name__, __file__, __package__, __spec__ and __spec__.name)
print(type(__loader__), type(__builtins__), sorted(globals()))
atexit.register(lambda: print(pickle.loads(pickle.dumps(Own)), sys.modules["__main__"].Own))
sys.exit(3)
"""
PROGRAM = """
import numpy as np
print(np.unique(np.arange(90_000).reshape(-1, 3) % 6, axis=0).tolist())
np.unique([1])
"""


def assert_as_under_python(*arguments, flags=(), **variables):
    plain, ours = (python(*flags, *own, *arguments, **variables) for own in ([], ["-m", "cyops"]))
    assert (ours.returncode, ours.stdout, ours.stderr) == (
        plain.returncode,
        plain.stdout,
        plain.stderr,
    )
    return plain


@pytest.mark.parametrize("form", ["script", "safe path", "compiled", "folder", "module"])
def test_what_the_program_sees(form, tmp_path):
    (tmp_path / "tool").mkdir()
    script = tmp_path / "tool/__main__.py"
    script.write_text(SELF_PORTRAIT)
    program = {
        "compiled": [py_compile.compile(script, tmp_path / "tool.pyc")],
        "folder": [script.parent],
        "module": ["-m", "tool"],
    }.get(form, [script])
    flags = ["-P"] * (form == "safe path")
    path = os.pathsep.join([str(tmp_path), str(ROOT)])
    done = assert_as_under_python(*program, "--report", "-m", "-h", flags=flags, PYTHONPATH=path)
    assert done.returncode == 3


@pytest.mark.parametrize("source", ["def f():\n    1 / 0\nf()", "1 +", "exit('stopped')"])
def test_how_it_fails(source, tmp_path):
    (tmp_path / "a.py").write_text(source)
    assert assert_as_under_python(tmp_path / "a.py").returncode == 1


@pytest.mark.parametrize("option", ["--report", "--compare"])
def test_the_report(option, tmp_path):
    (tmp_path / "a.py").write_text(PROGRAM + "raise SystemExit(4)")
    done = python("-m", "cyops", option, tmp_path / "a.py")
    assert (done.returncode, done.stdout) == (4, "[[0, 1, 2], [3, 4, 5]]\n")
    assert re.search(r"1  unique +a\.py:3 +kernels\n", done.stderr)
    assert re.search(r"1  unique +a\.py:4 +NumPy: the input is small\n", done.stderr)
    assert ("NumPy alone" in done.stderr) == (option == "--compare")


@pytest.mark.parametrize("words", [[], ["-m"], ["--fast", "a.py"], ["no-such-file.py"]])
def test_a_bad_command(words):
    done = python("-m", "cyops", *words)
    assert done.returncode == 2
    assert "usage: python -m cyops" in done.stderr
