"""Structured dtypes whose items have gaps: padding, or the fields that a view leaves out."""

import tracemalloc

import numpy as np
import pytest

import cyops

INNER = np.dtype([("x", "i2"), ("y", "i2"), ("z", "?")])
WHOLE = np.dtype([("a", "i1"), ("b", "f8"), ("c", "f4", (2,)), ("d", INNER)])


def records(*shape):
    return np.full((*shape, WHOLE.itemsize), 1, "u1").view(WHOLE)[..., 0]


@pytest.mark.parametrize("fields", [["a", "c"], ["b"], ["d", "a"]])
@pytest.mark.parametrize("axis", [0, 1])
def test_one_hot_writes_only_the_fields_of_out(fields, axis):
    got = records(2000, 2) if axis else records(2, 2000)
    want, labels = got.copy(), np.arange(2000) % 2
    on, off = (np.full((), value, got[fields].dtype) for value in (5, 0))
    cyops.one_hot(labels, 2, on, off, axis, out=got[fields])
    want[fields] = np.where(cyops.one_hot(labels, 2, axis=axis, dtype=bool), 5, 0)
    assert got.tobytes() == want.tobytes()


def test_scatter_update_writes_only_the_fields_of_the_target():
    got, want = records(5), records(5)
    got["a"] = want["a"] = [4, 3, 2, 1, 0]
    view = got[["a", "c"]]
    with pytest.raises(IndexError):
        cyops.scatter_update(view, [0, 5], view[:2])
    cyops.scatter_update(view, got["a"], view)  # both are read before the first field is written
    cyops.scatter_update(got["d"][["x", "z"]], [1], (9, False))
    want["a"], want["d"][1] = [0, 1, 2, 3, 4], (9, 257, False)
    assert got.tobytes() == want.tobytes()


def test_a_padded_target_is_not_copied():
    target = np.zeros(1_000_000, np.dtype("i1,f8", align=True))
    tracemalloc.start()
    cyops.scatter_update(target, [7], (1, 2.5))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert target[7].item() == (1, 2.5)
    assert peak < target.nbytes / 20
