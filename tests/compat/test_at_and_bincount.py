"""`cyops.compat` against the NumPy calls that it replaces."""

import contextlib
import itertools
import warnings

import numpy as np
import pytest

from cyops import compat
from tests import inputs
from tests.inputs import any_layout, chance, pick, seeded
from tests.oracles import assert_same_bits

NAMES = ["add", "subtract", "multiply", "divide", "minimum", "maximum"]
ALL = slice(None)


@contextlib.contextmanager
def quietly():
    """NumPy warns of overflows and lossy casts, so a call that is handed over does too."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def check_at(name, start, index, b, layout=inputs.contiguous):
    got, want = layout(start), layout(start)
    # NumPy reads past the end of 1-D values that it should broadcast over a 2-D index.
    spread = np.broadcast_to(b, start[index].shape) if np.ndim(b) else b
    with quietly():
        try:
            getattr(np, name).at(want, index, spread)
        except OverflowError:  # from NumPy 2.6 on, for a Python integer that does not fit
            with pytest.raises(OverflowError):
                getattr(compat, name).at(got, index, b)
        else:
            assert getattr(compat, name).at(got, index, b) is None
    note = inputs.describe(name, got, index, b)
    assert_same_bits(got, want, note, zero_sign=name not in ("minimum", "maximum"))


def signed(rng, shape, n):
    dtype = pick(rng, [np.int64, *inputs.INTEGERS])
    low = -n if np.dtype(dtype).kind == "i" else 0
    return any_layout(rng, np.asarray(rng.integers(low, n, shape)).astype(dtype))


def index_forms(rng):
    """Return indices of every form for a (5, 6, 7) array, the kernels' forms first."""
    shape = inputs.entry_shape(rng)
    i, j, k = (signed(rng, shape, n) for n in (5, 6, 7))
    thin = signed(rng, inputs.shrunk(rng, shape), 6)
    return [
        i,
        (i,),
        (i, j),
        (i, j, k),
        (i, thin, k),
        (ALL, j),
        (ALL, ALL, k),
        (ALL, j, k),
        (ALL, thin, k),
        (i, ALL),
        (i, j, ALL),
        (ALL, j, ALL),
        (i, -2),
        (3, j, k),
        (ALL, 2, k),
        -1,
        np.uint8(2),
        (1, 2, -3),
        [0, -1, 0],
        [[0, 1], [1, 1]],
        ([1, 1], [2, 2]),
        [],
        ((1, 1), (2, 2)),
        range(3),
        np.ix_([0, 0], [1, -1]),
        (..., k),
        (i, ...),
        (..., j, k),
        (i, ALL, k),
        (i, ..., k),
        (2, ALL, k),
        (slice(1, 4), j),
        (i, slice(None, None, -2)),
        (None, i),
        (i, None, j),
        (ALL, j, ..., k),
        (None, i, slice(5, 0, -2), k),
        (slice(0), j),
        (..., 1, slice(2, 4)),
        ALL,
        (ALL, ALL),
        ...,
        (),
        True,
        [True, False, True, True, False],
        rng.random((5, 6)) < 0.5,
        (ALL, rng.random(6) < 0.5),
        inputs.as_pandas(np.array([1, 1])),
    ]


@pytest.mark.parametrize("name", NAMES)
def test_every_index_form(name, threads):
    rng = seeded("forms", name)
    for dtype in ["f8", "f4", "i4", "f8"]:
        start = inputs.values(rng, (5, 6, 7), dtype, True)
        for index in index_forms(rng):
            shape = start[index].shape
            b = inputs.values(rng, pick(rng, [shape, inputs.shrunk(rng, shape)]), "f8", True)
            b = any_layout(rng, np.asarray(b * 3).astype(pick(rng, [dtype, "f8"])))
            layout = pick(rng, [inputs.contiguous, pick(rng, inputs.WRITABLE_LAYOUTS)])
            check_at(name, start, index, pick(rng, [b, b, 1.1]), layout)


@pytest.mark.may_miss("columns", "planes")
def test_flat_targets_and_block_edges(strategy):
    rng = seeded("flat")
    for shape in [(), (1,), (4, 3), (2, 3, 4), *((size,) for size in inputs.BLOCK_EDGES)]:
        for name in NAMES:
            start = inputs.values(rng, 50, pick(rng, ["f4", "f8"]), True, 0.1)
            b = inputs.values(rng, pick(rng, [shape, shape[-1:], ()]), "f8", True, 0.001)
            check_at(name, start, signed(rng, shape, 50), b)


@pytest.mark.parametrize("name", NAMES)
def test_every_pair_of_dtypes(name):
    rng, factors = seeded("pairs", name), name in ("multiply", "divide")
    for dtype, source in itertools.product(inputs.NUMBERS, repeat=2):
        if name == "subtract" and dtype == source == inputs.BOOL:
            continue
        row = pick(rng, [(), (3,)])
        start = inputs.values(rng, (9, *row), dtype, factors, 0.05)
        b = inputs.values(rng, (12, *row), source, factors, 0.05 * chance(rng, 0.5))
        check_at(name, start, signed(rng, 12, 9), b)


@pytest.mark.parametrize("name", NAMES)
def test_python_scalars_have_the_dtype_that_numpy_gives_them(name):
    rng = seeded("scalars", name)
    scalars = [1, -3, 300, 2**24 + 1, 2**63, 0.1, -2.7, 1e39, np.nan, np.float32(0.1), np.int8(3)]
    for dtype, scalar in itertools.product(inputs.NUMBERS, scalars):
        check_at(name, inputs.values(rng, 9, dtype), signed(rng, 12, 9), scalar)


def test_examples():
    a = np.zeros(4)
    compat.add.at(a, [-2, 2, -4], [1.0, 2.0, 5.0])
    assert a.tolist() == [5, 0, 3, 0]
    compat.add.at(a, np.array([[0, 1], [2, 3]]), np.array([1.0, 2.0]))
    assert a.tolist() == [6, 2, 4, 2]
    a = np.zeros(2, int)
    compat.add.at(a, [0, 0, 1], [0.9, 0.9, -1.5])
    assert a.tolist() == [0, -1]
    check_at("add", np.ones(1, "f4"), [0], 2.0**-24 + 2.0**-50)
    check_at("add", np.zeros(3), np.uint64([2**64 - 1]), 1)
    check_at("add", np.zeros(()), (), 1)


def test_other_dtypes_and_subclasses():
    check_at("add", np.zeros(2, "M8[s]"), [1, 1], np.timedelta64(1, "m"))
    check_at("add", np.ones(2), [1, 1], np.array([1, 2], object))
    check_at("add", np.ones(2), [1, 1], np.ma.array([1.0, 2.0]))
    for a in (np.zeros(2, object), np.zeros(2, np.longdouble), np.ma.zeros(2)):
        compat.add.at(a, [1, 1], 2)
        assert a.tolist() == [0, 4]


def test_array_ufunc_overrides_are_honoured():
    class Override(np.ndarray):
        def __array_ufunc__(self, ufunc, method, *args):
            return ufunc, method

    for position in range(3):
        args = [np.zeros(2), np.array([0]), np.ones(1)]
        args[position] = args[position].view(Override)
        assert compat.add.at(*args) == np.add.at(*args) == (np.add, "at")


def test_a_target_that_overlaps_itself():
    cells = np.zeros(4)
    compat.add.at(np.lib.stride_tricks.as_strided(cells, (3, 2), (8, 8)), np.arange(3), 1)
    assert cells.tolist() == [1, 2, 2, 1]


def test_overlapping_inputs(any_tuning):
    start = seeded("overlap").permutation(700)
    for call in (lambda a: (a, start, a), lambda a: (a, a, start), lambda a: (a, a[::-1], a)):
        got, want = start.copy(), start.copy()
        compat.add.at(*call(got))
        np.add.at(*call(want))
        assert_same_bits(got, want)


@pytest.mark.parametrize("size", [3, 5000])
def test_common_forms_run_on_the_kernels(size):
    """NumPy would warn of these overflows, and the suite turns warnings into errors."""
    i = np.full(size, -1)
    forms = [i, i.astype("i1"), i[:, None], (i, i), (i[:, None], i[:2]), (ALL, i), (ALL, i, i)]
    forms += [(..., i), (slice(1, None), i), (i, slice(None, None, -1), i), inputs.as_pandas(i)]
    for index, dtype in itertools.product(forms, ["f4", "f8"]):
        a = np.ones((2, 2, 2), dtype)
        for b in (1e308, np.full(a[index].shape, 1e308)):
            for ufunc in (compat.add, compat.subtract, compat.multiply):
                a[...] = 1
                ufunc.at(a, index, b)
                assert np.isinf(a[-1, -1, -1])
        compat.divide.at(np.ones_like(a), index, 0.0)


@pytest.mark.parametrize("size", [3, 5000])
def test_errstate_can_still_raise(size):
    with np.errstate(over="raise"), pytest.raises(FloatingPointError):
        compat.add.at(np.zeros(1), np.zeros(size, int), np.full(size, 1e308))


@pytest.mark.parametrize(
    ("error", "name", "dtype", "args"),
    [
        (IndexError, "add", "f8", ([0, 3], 1)),
        (IndexError, "add", "f8", (np.array([0, -4]), 1.0)),
        (IndexError, "add", "f8", (np.r_[np.zeros(9000, int), 3], 1.0)),
        (IndexError, "add", "f8", (np.array([-(2**63)]), 1.0)),
        (IndexError, "add", "f8", (([0, 0], [0, 2]), 1)),
        (IndexError, "add", "f8", ((ALL, np.array([-3])), 1)),
        (IndexError, "add", "f8", (([0], [0], [0]), 1)),
        (IndexError, "add", "f8", ((ALL, ALL, np.array([0])), 1)),
        (IndexError, "add", "f8", ((np.array([0, 1]), np.array([0, 1, 1])), 1)),
        (IndexError, "add", "f8", ((7, np.zeros(0, int)), 1)),
        (IndexError, "add", "f8", (np.array([0.0]), 1)),
        (IndexError, "add", "f8", (np.zeros(0), 1)),
        (IndexError, "add", "f8", ([True, False], 1)),
        (ValueError, "add", "f8", (np.array([0, 1]), np.ones(3))),
        (ValueError, "add", "f8", (np.array([0, 1]), np.ones((2, 2, 2)))),
        (ValueError, "add", "f8", ([0],)),
        (TypeError, "add", "f8", ()),
        (TypeError, "add", "f8", ([0], "a")),
        (TypeError, "subtract", "?", (np.array([0]), True)),
    ],
)
def test_at_raises_what_numpy_raises(error, name, dtype, args):
    for module in (np, compat):
        a = np.ones((3, 2), dtype)
        with pytest.raises(error):
            getattr(module, name).at(a, *args)
        assert (a == 1).all()


def test_the_target_is_an_array():
    for module in (np, compat):
        with pytest.raises(TypeError):
            module.add.at([0, 0], [0], 1)


@pytest.mark.parametrize("index", [np.array([0]), [0], ALL, [True, False]])
def test_a_read_only_target_is_refused(index):
    for dtype in ["f8", "i4", "m8[s]"]:
        a = inputs.read_only(np.zeros(2, dtype))
        with pytest.raises(ValueError, match="read-only"):
            compat.add.at(a, index, 1)
        assert not a.any()


@pytest.mark.parametrize("name", NAMES)
def test_everything_else_is_numpys(name):
    ours, theirs, x = getattr(compat, name), getattr(np, name), np.array([3.0, 2.0, 5.0])
    assert_same_bits(ours(x, 2, dtype="f4"), theirs(x, 2, dtype="f4"))
    assert_same_bits(ours.outer(x, x), theirs.outer(x, x))
    assert ours.reduce(x) == theirs.reduce(x)
    for attribute in ["__name__", "nin", "identity", "types"]:
        assert getattr(ours, attribute) == getattr(theirs, attribute)
    assert not hasattr(ours, "no_such_attribute")


@pytest.mark.may_miss("columns", "planes")
def test_bincount_on_random_calls(strategy):
    rng = seeded("bincount")
    weight_dtypes = [t for t in inputs.REALS if t != inputs.BFLOAT16]
    for size in [0, 1, 5, 100, *inputs.BLOCK_EDGES, 60_000] * 3:
        n, dtype = pick(rng, [2, 100, 3000]), pick(rng, [inputs.BOOL, *inputs.INTEGERS[:-1]])
        x = any_layout(rng, inputs.indices(rng, size, n, dtype, pick(rng, inputs.PATTERNS)))
        minlength = pick(rng, [0, 0, n // 2, n + 7])
        others = inputs.values(rng, size, pick(rng, weight_dtypes), specials=0.001)
        for weights in (None, rng.normal(size=size), any_layout(rng, others)):
            with quietly():
                want = np.bincount(x, weights, minlength)
            note = inputs.describe(x, weights, minlength)
            assert_same_bits(compat.bincount(x, weights, minlength), want, note)


@pytest.mark.parametrize(
    ("x", "options"),
    [
        ([], {}),
        ([], {"weights": []}),
        (np.zeros(0, int), {"weights": np.zeros(0), "minlength": 2}),
        ([0, 0, 0, 0], {"weights": [1e16, 1, -1e16, 1]}),
        ([0, 0], {"weights": [2**62, 1]}),
        ([0], {"weights": [-0.0]}),
        ((True, False), {"minlength": np.uint8(3)}),
        (inputs.as_pandas(np.array([2, 2])), {"weights": inputs.as_pandas(np.ones(2))}),
        (np.ma.array([1, 2], mask=[0, 1]), {}),
    ],
)
def test_bincount_examples(x, options):
    assert_same_bits(compat.bincount(x, **options), np.bincount(x, **options))


@pytest.mark.parametrize(
    ("error", "x", "options"),
    [
        (ValueError, np.array([0, -1]), {}),
        (ValueError, np.r_[np.zeros(9000, int), -1], {"minlength": 4}),
        (ValueError, np.array([[0]]), {}),
        (ValueError, np.array(0), {}),
        (ValueError, np.array([0]), {"minlength": -1}),
        (ValueError, np.array([0, 1]), {"weights": np.ones(1)}),
        (ValueError, np.array([0, 1]), {"weights": 1.0}),
        (ValueError, np.array([2**62]), {}),
        (TypeError, np.array([0.0]), {}),
        (TypeError, np.array([0]), {"minlength": 2.0}),
        (TypeError, np.array([0]), {"weights": np.array([1j])}),
        (TypeError, np.array([0]), {"maxlength": 2}),
        (MemoryError, np.array([2**55]), {}),
    ],
)
def test_bincount_raises_what_numpy_raises(error, x, options):
    for module in (np, compat):
        with pytest.raises(error):
            module.bincount(x, **options)


def test_bincount_takes_x_by_position_only():
    with pytest.raises(TypeError):
        compat.bincount(x=[0])


@pytest.mark.parametrize("layout", [inputs.contiguous, inputs.swapped, inputs.as_list])
@pytest.mark.parametrize("weights", [None, [1.0, 1.0]])
def test_a_length_that_overflows(layout, weights):
    # Not compared with NumPy, which writes out of bounds here.
    with pytest.raises(ValueError, match=r"length|large|big"):
        compat.bincount(layout(np.array([0, 2**63 - 1])), weights)


@pytest.mark.parametrize("operands", [(), (None,), (1, 2)])
def test_a_missing_operand_raises_as_in_numpy(operands):
    with pytest.raises((TypeError, ValueError)) as want:
        np.add.at(np.zeros(2), [0], *operands)
    with pytest.raises(want.type):
        compat.add.at(np.zeros(2), [0], *operands)


def test_each_change_of_errstate_is_seen():
    def overflow():
        compat.add.at(np.zeros(1), np.zeros(3, int), np.full(3, 1e308))

    with np.errstate(all="ignore"):
        for _ in range(2):
            overflow()
            with np.errstate(over="raise"), pytest.raises(FloatingPointError):
                overflow()
        np.seterr(over="raise")
        with pytest.raises(FloatingPointError):
            overflow()
