"""Every function runs in a thread with 64 KiB of stack, and so do the pool's workers."""

import numpy as np
import pytest

import cyops
from cyops._core.base.cyops_pool import tune
from tests import inputs
from tests.calls import bad_calls, digest, good_calls
from tests.conftest import STRATEGIES
from tests.differential.test_differential import run_cases
from tests.processes import output_of, unsanitized

CODE = """if True:
    import os, sys, threading, cyops
    from concurrent.futures import ThreadPoolExecutor
    size = 131072 if sys.version_info >= (3, 14) else 65536  # or it cannot parse
    if sys.platform == "linux":  # on Arm, glibc gives no less than 128 KiB
        size = max(size, os.sysconf("SC_THREAD_STACK_MIN"))
    threading.stack_size(size)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(exec, "from cyops import *; categorical([0]); Xoroshiro128()", {}).result()
        from tests.base.test_small_stack import call_everything
        print(pool.submit(call_everything).result())
"""


def call_everything():
    paths = run_cases(range(120), 1 << 18, cyops.set_num_threads)
    cyops.bincount(np.arange(1 << 17).astype("u1"))
    cyops.categorical(np.zeros(1 << 16, "f2")[::2], top_k=9)
    # The longest chain: a count, by way of a scatter, finds a bad index in strided input.
    late = inputs.strided(np.arange(4999, -2, -1, "i2"))
    failing = [lambda: cyops.bincount(late, None, 10**6, 10**6), *bad_calls().values()]
    for threads, settings in STRATEGIES.values():
        cyops.set_num_threads(threads)
        tune(**settings)
        digest(good_calls(20_000))
        for call in failing:
            with pytest.raises((IndexError, TypeError, ValueError)):
                call()
    return "threads" in paths


@unsanitized
def test_a_stack_of_64_kib_is_enough():
    assert output_of(CODE) == "True"
