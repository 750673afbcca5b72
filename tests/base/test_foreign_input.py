"""Input from other libraries: nothing of it is lost, and the advice in an error works."""

import sys
import types
from collections import deque

import ml_dtypes
import numpy as np
import pytest
from scipy import sparse

import cyops
from tests import inputs
from tests.oracles import assert_same_bits

READERS = [
    lambda x: cyops.scatter_add(np.zeros((2, 2)), [0, 1], x),
    lambda x: cyops.bincount(x),
    lambda x: cyops.segment_reduce(x, [0, 0]),
    lambda x: cyops.one_hot(x, 2),
    lambda x: cyops.categorical(x, seed=0),
    lambda x: cyops.UniformSampler(2).probability(x),
]
PLAIN = np.array([[0, 1], [1, 1]])


class Variable:
    """As a netCDF variable does, it gives a masked array even if nothing is masked."""

    def __init__(self, mask, dtype=int):
        self.masked = np.ma.array(PLAIN.astype(dtype), mask=mask)

    def __array__(self, dtype=None, copy=None):
        return self.masked


@pytest.mark.parametrize("read", READERS)
def test_a_mask_is_never_lost(read):
    hiding = Variable([[0, 0], [0, 1]])
    for value in hiding, list(hiding.masked), deque(hiding.masked), [hiding], hiding.masked:
        with pytest.raises(TypeError, match="masked array"):
            read(value)
    assert_same_bits(read(Variable(False)), read(PLAIN))


@pytest.mark.parametrize("dtype", ["m8[s]", "i4,f4", "U1"])
def test_nor_is_that_of_values_which_are_only_moved(dtype):
    target, hiding = np.zeros((2, 2), dtype), Variable([[0, 0], [0, 1]], dtype)
    for value in hiding, list(hiding.masked):
        with pytest.raises(TypeError, match="masked array"):
            cyops.scatter_update(target, [0, 1], value)
    with pytest.raises(TypeError, match=r"pass its \.data"):
        cyops.scatter_update(hiding.masked, [0], target[0])
    assert_same_bits(cyops.scatter_update(target, [0, 1], Variable(0, dtype)), PLAIN.astype(dtype))


@pytest.mark.parametrize("error", [BufferError, TypeError])
@pytest.mark.parametrize("read", READERS)
def test_an_array_that_cannot_name_its_device(read, error):
    class Sharded(inputs.Tensor):
        def __dlpack_device__(self):
            raise error

    assert_same_bits(read(Sharded(PLAIN)), read(PLAIN))


@pytest.mark.parametrize("read", READERS)
def test_while_another_thread_imports_masked_arrays(read, monkeypatch):
    for name in "numpy.ma", "numpy.ma.core":
        monkeypatch.setitem(sys.modules, name, types.ModuleType(name))
    assert_same_bits(read(inputs.Tensor(PLAIN)), read(PLAIN))


def test_only_a_tensor_is_sent_to_cyops_torch():
    tensor = type("Tensor", (), {"__module__": "torch"})
    with pytest.raises(TypeError, match=r"use cyops\.torch"):
        cyops.scatter_add(type("Parameter", (tensor,), {})(), [0], 1)
    for target in sparse.csr_array(PLAIN), inputs.Tensor(PLAIN), [0.0]:
        with pytest.raises(TypeError, match="pass a dense NumPy array"):
            cyops.scatter_add(target, [0], 1)


def stores(dtype):
    """Each way in which a caller's value becomes an element of the dtype."""
    record = np.dtype([("a", dtype)])
    return [
        lambda v: cyops.scatter_update(np.zeros(1, dtype), [0], v),
        lambda v: cyops.scatter_update(np.zeros(1, dtype), [0], [v]),
        lambda v: cyops.scatter_update(np.zeros(1, dtype), [0], np.array([v])),
        lambda v: cyops.scatter_update(np.zeros(1, record), [0], (v,))["a"],
        lambda v: cyops.one_hot([0], 1, v, 1, dtype=dtype)[0],
    ]


@pytest.mark.parametrize(
    ("name", "kept", "lost"),
    [
        ("int4", {7: 7, -8: -8, True: 1}, [100, 8, -9]),
        ("uint2", {3: 3}, [4, -1]),
        ("float8_e4m3fn", {464.0: 448, 0.1: 0.1015625, np.nan: np.nan}, [1000.0, 1000, np.inf]),
        ("float8_e5m2", {np.inf: np.inf, 3: 3}, [1e6]),
        ("float4_e2m1fn", {6.5: 6, -0.4: -0.5}, [7.0, -100.0, np.nan, np.inf]),
    ],
)
def test_no_value_is_lost_in_a_small_format(name, kept, lost):
    for store in stores(getattr(ml_dtypes, name)):
        for value, want in kept.items():
            np.testing.assert_equal(store(value).astype(float), [want])
        for value in lost:
            with pytest.raises(ValueError, match="does not fit"):
                store(value)
        with pytest.raises(TypeError):
            store(1.5 if "int" in name else 1j)
