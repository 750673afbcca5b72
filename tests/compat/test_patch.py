"""`compat.patch`: the program cannot tell, and the report says what ran where."""

import inspect
import pickle
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy import bincount, unique

from cyops import compat
from cyops._core.compat import routes
from cyops._patching import Patch
from cyops._recording import Log
from tests.compat.comparing import assert_same
from tests.inputs import seeded
from tests.processes import output_of, posix_only

IDS = seeded("patch").integers(100, size=30_000)
X = seeded("values").random(30_000)
EARLY_AT = np.add.at
NAMES = [name for name in routes.PATCHED if name != "at"]


def add_at(at=EARLY_AT, indices=IDS, values=X):
    target = np.zeros(100)
    at(target, indices, values)
    return target


CALLS = {
    "add.at": add_at,
    "maximum.at": lambda: add_at(np.maximum.at),
    "bincount": lambda: bincount(IDS, minlength=200, weights=X),
    "digitize": lambda: np.digitize(X, [0.9, 0.5, 0.5]),
    "histogram": lambda: np.histogram(X, weights=X),
    "histogram2d": lambda: np.histogram2d(X, IDS),
    "histogramdd": lambda: np.histogramdd([X, IDS], density=True),
    "isin": lambda: np.isin(element=X, test_elements=X[:99]),
    "searchsorted": lambda: np.searchsorted([0.1, 0.5], X, side="right"),
    "unique": lambda: unique(IDS.reshape(-1, 2), axis=0, return_counts=True),
    **{name: lambda name=name: getattr(np, name)(IDS) for name in NAMES if "unique_" in name},
}


def rows_of(patch):
    return [re.split(r"\s{2,}", line.strip()) for line in patch.report().splitlines()[2:]]


@pytest.mark.parametrize("name", CALLS)
def test_each_function_runs_on_the_kernels_with_numpys_result(name):
    want = CALLS[name]()
    with compat.patch():
        assert_same(CALLS[name](), want, name)
    with compat.patch(record=True) as patch:
        assert_same(CALLS[name](), want, name)
    ((_, calls, function, site, ran),) = rows_of(patch)
    assert (calls, function, ran) == ("1", name, "kernels")
    assert re.search(r"test_patch\.py:\d+$", site)


def test_the_drop_ins_work_under_a_patch():
    with compat.patch():
        assert compat.unique([2, 1, 2]).tolist() == [1, 2]
        assert compat.bincount(np.array([1], "u8").astype(object).tolist()).tolist() == [0, 1]
        assert add_at(compat.add.at, np.arange(100) < 2, 1).sum() == 2
        with pytest.raises(IndexError, match="index 100 is out of bounds for axis 0"):
            add_at(compat.add.at, IDS + 1)


def looks():
    functions = [getattr(np, name) for name in NAMES]
    written = [each for each in functions if each is not np.bincount]
    return (
        functions,
        [pickle.loads(pickle.dumps(each)) for each in [*functions, np.add.at]],
        [(inspect.signature(each), each.__doc__, inspect.getsource(each)) for each in written],
        dict(vars(np.add)) if hasattr(np.add, "__dict__") else None,
    )


def test_the_functions_look_as_they_did():
    before, code = looks(), np.unique.__wrapped__.__code__
    with compat.patch():
        assert looks() == before
    assert looks() == before
    assert np.unique.__wrapped__.__code__ is code


@pytest.mark.parametrize("call", [
    lambda: np.bincount(IDS - 1), lambda: np.bincount(X), lambda: np.bincount(IDS, size=3),
    lambda: np.add.at(np.zeros(3), IDS, 1), lambda: np.add.at(np.zeros(100), IDS, X[:5]),
    lambda: np.add.at(np.zeros((2, 3, 4)), (0, slice(2), IDS), 1), lambda: np.add.at(),
    lambda: np.exp.at(X, IDS, 1), lambda: np.unique(X, axis=1), lambda: np.unique(X, what=1),
    lambda: np.digitize(X, [1, 3, 2]), lambda: np.histogram(X, -1),
])  # fmt: skip
def test_errors_have_numpys_words(call):
    with pytest.raises((TypeError, ValueError, IndexError)) as want:
        call()
    with Patch(Log(True)), pytest.raises(want.type, match=re.escape(str(want.value))):
        call()


def test_a_warning_of_numpys_names_the_caller():
    with compat.patch(), pytest.warns(RuntimeWarning) as caught:
        np.log.at(np.zeros(1), [0])
    assert caught[0].filename == __file__


@pytest.mark.parametrize("slots", [100, 10**5])
@pytest.mark.parametrize(("ufunc", "dtype"), [(np.multiply, "f4"), (np.add, "f2")])
def test_an_overflow_still_warns(ufunc, dtype, slots):
    def call(factor):
        target = np.ones((2, slots), dtype)
        ufunc.at(target, (..., IDS), np.array(factor, dtype))
        return target

    with np.errstate(over="ignore"):
        want = call(1.001), call(999)
    with compat.patch(record=True) as patch:
        assert_same(call(1.001), want[0], "finite")
        assert rows_of(patch)[0][-1] == "kernels"
        with pytest.warns(RuntimeWarning, match="overflow"):
            assert_same(call(999), want[1], "infinite")


def test_patches_nest_and_end_in_any_order():
    code = np.isin.__wrapped__.__code__
    first, second = compat.patch(record=True), compat.patch(record=True)
    np.bincount(IDS)
    first.undo()
    first.undo()
    np.bincount(IDS)
    second.undo()
    np.bincount(IDS)
    assert [len(rows_of(patch)) for patch in (first, second)] == [1, 2]
    assert np.isin.__wrapped__.__code__ is code


def test_the_report_gives_reasons_and_the_longest_first():
    with compat.patch(record=True) as patch:
        for _ in range(3):
            np.unique([1, 2])
        np.unique(np.tile(X, 9).astype(object))
    assert patch.report().startswith("cyops: 4 calls took")
    assert [(row[1], row[-1]) for row in rows_of(patch)] == [
        ("1", "NumPy: the dtypes are not covered"),
        ("3", "NumPy: the input is small"),
    ]


def test_a_comparison_marks_a_planted_fault(monkeypatch):
    wrong = routes.Route(lambda x, bins, right=False: np.zeros(len(x), int))
    monkeypatch.setitem(routes.PATCHED, "digitize", wrong)
    monkeypatch.setitem(routes.PATCHED, "at", routes.Route(lambda *args: None))
    with Patch(Log(compares=True)) as patch:
        for call in CALLS.values():
            call()
    differing = {row[3] for row in rows_of(patch) if "DIFFERS in 1 call" in row[-1]}
    assert differing == {"digitize", "add.at", "maximum.at"}


def test_a_function_with_an_unknown_option_is_left_alone(monkeypatch):
    monkeypatch.setitem(routes.PATCHED, "digitize", routes.Route(lambda x, bins: 0))
    with compat.patch() as patch:
        assert np.digitize(X, [0]).all()
    assert "np.digitize is left alone" in patch.report()


def test_columns_of_pandas():
    indices, values = pd.Series(IDS), pd.Series(X)
    moved = values.set_axis(values.index[::-1])  # pandas joins it to the indices by its labels
    want = add_at(), add_at(EARLY_AT, indices, moved)
    with compat.patch(record=True) as patch:
        assert_same(add_at(EARLY_AT, indices, values), want[0], "columns")
    assert rows_of(patch)[0][-1] == "kernels"
    assert_same(add_at(compat.add.at, indices, moved), want[1], "moved")


@pytest.mark.racy
def test_threads_call_while_patches_come_and_go():
    want, done = {name: call() for name, call in CALLS.items()}, threading.Event()

    def toggle():
        while not done.wait(0.001):
            with compat.patch(record=True):
                done.wait(0.001)

    with ThreadPoolExecutor(5) as pool:
        toggling = pool.submit(toggle)
        try:
            for name, got in pool.map(lambda name: (name, CALLS[name]()), [*CALLS] * 5):
                assert_same(got, want[name], name)
        finally:
            done.set()
        toggling.result()
        with compat.patch(record=True) as patch:
            list(pool.map(np.bincount, [IDS] * 40))
    assert rows_of(patch)[0][1] == "40"


LIBRARIES = """
import astropy.units as u, dask.array as da, numba

def use_them():
    x = np.arange(9000) % 7
    counts, edges = np.histogram(x * u.km, [0, 1500, 9000] * u.m)
    assert counts.tolist() == [2572, 6428] and edges.unit == u.km
    assert np.unique(x * u.m).unit == u.m and np.isin(x * u.km, [1000] * u.m).sum() == 1286
    assert np.digitize(x * u.km, [1500] * u.m).sum() == 6428
    assert np.bincount(x, x * u.m).unit == u.m
    lengths = np.zeros(7) * u.m
    np.add.at(lengths, x, 1 * u.km)
    assert lengths[0] == 1286 * u.km
    for lazy in np.unique(da.from_array(x)), np.bincount(da.from_array(x)):
        assert isinstance(lazy, da.Array) and len(lazy.compute()) == 7

    @numba.njit
    def compiled(x):
        return np.bincount(x)[0] + np.unique(x)[1] + np.searchsorted(x[:7], 2)

    assert compiled(x) == 1289
"""


@pytest.mark.parametrize("early", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_astropy_dask_and_numba_imported_before_and_after(early):
    patch = "from cyops import compat; patch = compat.patch()"
    steps = [LIBRARIES, "use_them()", patch] if early else [patch, LIBRARIES]
    code = "\n".join(
        ["import numpy as np", *steps, "use_them(); patch.undo(); use_them(); print(1)"]
    )
    assert output_of(code) == "1"


@posix_only
def test_which_workers_it_reaches():
    code = """
import multiprocessing
from cyops import compat
compat.patch()
probe = "'call' in __import__('numpy').unique.__wrapped__.__code__.co_names"
for method, initializer in ("fork", None), ("spawn", None), ("spawn", compat.patch):
    with multiprocessing.get_context(method).Pool(1, initializer) as pool:
        print(pool.apply(eval, [probe]))
"""
    assert output_of(code, OPENBLAS_NUM_THREADS="1").split() == ["True", "False", "True"]
