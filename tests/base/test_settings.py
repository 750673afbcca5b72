"""The thread count, the instruction set, and what importing cyops does."""

import sysconfig

import pytest

import cyops
from cyops import _settings
from tests.processes import ROOT, linux_only, output_of, python

THREADS = "import cyops; print(cyops.get_num_threads())"


def test_set_num_threads(force):
    force(5)
    assert cyops.get_num_threads() == 5
    for bad, error in (0, ValueError), (-1, ValueError), (2.0, TypeError), ([2], ValueError):
        with pytest.raises(error, match="n must be"):
            cyops.set_num_threads(bad)
    assert cyops.get_num_threads() == 5
    force(10**30)
    assert cyops.get_num_threads() == 256


def test_the_environment_sets_the_threads():
    assert output_of(THREADS, CYOPS_NUM_THREADS="7", OMP_NUM_THREADS="3") == "7"
    assert output_of(THREADS, OMP_NUM_THREADS="5,2") == "5"
    assert output_of(THREADS, OMP_NUM_THREADS="many") == output_of(THREADS)


@pytest.mark.parametrize(
    ("name", "value"),
    [("CYOPS_NUM_THREADS", "0"), ("CYOPS_NUM_THREADS", "2.5"), ("CYOPS_ISA", "sse9")],
)
def test_a_malformed_setting_fails_the_import(name, value):
    message = python("-c", "import cyops", **{name: value}).stderr.splitlines()[-1]
    assert message.startswith(f"ValueError: {name} must be")
    assert value in message


@linux_only
def test_affinity_limits_the_threads():
    pin = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    assert output_of(f"{pin}; {THREADS}") == "1"


@pytest.mark.parametrize("cap", ["baseline", "avx2", "avx512"])
def test_the_instruction_set_is_capped(cap):
    usable = _settings.usable_instruction_sets()
    shown = output_of("import cyops; cyops.show_config()", CYOPS_ISA=cap, CYOPS_NUM_THREADS="3")
    assert f"cyops {cyops.__version__}" in shown
    assert f"instruction set: {cap if cap in usable else usable[-1]} (built: baseline" in shown
    assert shown.endswith("threads: 3")


@pytest.mark.parametrize("imports", ["cyops, threadpoolctl", "threadpoolctl, cyops"])
def test_threadpoolctl_governs_the_pool(imports):
    code = f"""if True:
        import {imports}
        with threadpoolctl.threadpool_limits(2):
            print(cyops.get_num_threads())
        with threadpoolctl.threadpool_limits(1, user_api="blas"):
            print(cyops.get_num_threads())
    """
    assert output_of(code, CYOPS_NUM_THREADS="6").split() == ["2", "6"]


def test_numpy_is_the_only_dependency():
    code = """if True:
        import sys, numpy
        sys.modules["threadpoolctl"] = None
        before = set(sys.modules)
        import cyops
        added = {name.partition(".")[0] for name in set(sys.modules) - before}
        print(*[name for name in added - sys.stdlib_module_names if "cython" not in name])
    """
    assert output_of(code) == "cyops"


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs no GIL")
def test_the_import_leaves_the_gil_off():
    assert output_of("import sys; from cyops import *; print(sys._is_gil_enabled())") == "False"


def test_the_version_is_the_packaged_one():
    assert f'version = "{cyops.__version__}"' in (ROOT / "pyproject.toml").read_text()
