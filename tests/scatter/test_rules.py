"""The scatters' promises, each on an input small enough to check by eye."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy import inf, nan

import cyops
from tests import inputs, oracles
from tests.oracles import assert_same_bits

OPS = ["add", "sub", "mul", "div", "min", "max", "update"]


def check(got, want):
    assert_same_bits(got, np.array(want, got.dtype))


def test_repeats_accumulate_in_input_order(any_tuning):
    check(cyops.scatter_add(np.zeros(3), [2, 0, 2], [1.0, 4.0, 8.0]), [4, 0, 9])
    check(cyops.scatter_update(np.zeros(2), [1, 1, 1], [4.0, 5.0, 6.0]), [0, 6])
    check(cyops.scatter_add(np.zeros(1), [0, 0, 0, 0], [1e16, 1, -1e16, 1]), [1])


def test_every_step_is_rounded_to_the_target(any_tuning):
    check(cyops.scatter_add(np.zeros(1, "f2"), np.zeros(3000, int), 1), [2048])
    check(cyops.scatter_add(np.zeros(1, inputs.BFLOAT16), np.zeros(3000, int), 1), [256])
    check(cyops.scatter_add(np.array([2**24 - 2], "f4"), [0] * 9, 1), [2**24])


def test_arrays_promote_but_python_scalars_are_converted_first(any_tuning):
    # As a float32 this is half a unit in the last place of 1, a tie that rounds down.
    step = 2.0**-24 + 2.0**-50
    check(cyops.scatter_add(np.ones(1, "f4"), [0], step), [1])
    for typed in ([step], np.array(step), np.float64(step)):
        check(cyops.scatter_add(np.ones(1, "f4"), [0], typed), [1 + 2.0**-23])


def test_float64_updates_round_straight_to_float16(any_tuning):
    check(cyops.scatter_add(np.ones(1, "f2"), [0], [2.0**-11 + 2.0**-40]), [1 + 2.0**-10])


def test_integers_wrap(any_tuning):
    check(cyops.scatter_add(np.array([250], "u1"), [0, 0], np.array([300, -1])), [37])
    check(cyops.scatter_sub(np.array([-128], "i1"), [0], 1), [127])
    check(cyops.scatter_mul(np.array([65535], "u2"), [0], 65535), [1])
    check(cyops.scatter_add(np.zeros(1, "u1"), np.zeros(1000, "u1"), 1), [1000 % 256])
    check(cyops.scatter_add(np.array([2**62 + 1]), [0], np.array([2], "u8")), [2**62 + 3])
    check(cyops.scatter_max(np.zeros(1, "u8"), [0], 2**64 - 1), [2**64 - 1])


def test_bool_ops_are_logical(any_tuning):
    old, new = np.array([False, False, True, True]), [False, True] * 4
    for op, want in [("add", "0111"), ("max", "0111"), ("mul", "0001"), ("min", "0001")]:
        got = getattr(cyops, f"scatter_{op}")(old.copy(), [0, 1, 2, 3] * 2, new)
        check(got, [digit == "1" for digit in want])


@pytest.mark.parametrize("op", ["min", "max"])
def test_min_and_max_keep_ties_and_spread_nan(op, any_tuning):
    scatter, loser = getattr(cyops, f"scatter_{op}"), inf if op == "min" else -inf
    for dtype in inputs.FLOATS:
        for row in [(), (37,)]:

            def spread(column, row=row, dtype=dtype):
                return np.multiply.outer(column, np.ones(row)).astype(dtype)

            target = spread([0.0, -0.0, nan, 1.0, loser, loser])
            indices = [4, 5, 3] + [0, 1, 2, 3, 4, 5] * 300
            updates = spread([-0.0, 0.0, nan] + [-0.0, 0.0, -loser, -loser, 0.0, -0.0] * 300)
            got = scatter(target, indices, updates)
            assert_same_bits(got, spread([0.0, -0.0, nan, nan, -0.0, 0.0]))


def test_untouched_and_skipped_slots_keep_their_bits(any_tuning):
    got = cyops.scatter_add(np.full(3, -0.0), [1, 7, 0], [-0.0, nan, nan], mode="drop", ignore=0)
    check(got, [-0.0, -0.0, -0.0])


def test_no_floating_point_errors_and_subnormals_survive(any_tuning):
    with np.errstate(all="raise"):
        check(cyops.scatter_div(np.array([1.0, 0.0]), [0, 1], 0.0), [inf, nan])
        check(cyops.scatter_add(np.zeros(1, "f4"), [0], np.array([1e300])), [inf])
        check(cyops.scatter_add(np.zeros(1), [0], [1e300], scale=1e300), [inf])
        check(cyops.scatter_add(np.array([5e-324]), [0], [5e-324]), [1e-323])
    assert (np.array([5e-324]) * 2).view("u8")[0] == 2


def test_complex_division_does_not_overflow_on_the_way():
    for dtype, big in [("c8", 1e30), ("c16", 1e200)]:
        z = np.array([big + big * 1j], dtype)
        oracles.assert_close(cyops.scatter_div(z * 2, [0], z), np.array([2], dtype), rtol=1e-6)


@pytest.mark.parametrize(
    ("options", "want"),
    [
        ({"mode": "drop"}, [0, 4, 0]),
        ({"mode": "clip"}, [3, 4, 8]),
        ({"mode": "wrap"}, [8, 6, 1]),
        ({"mode": "wrap", "ignore": -1}, [8, 6, 0]),
        ({"mode": "clip", "ignore": 1}, [3, 0, 8]),
        ({"mode": "wrap", "ignore": 2}, [8, 6, 1]),
    ],
)
def test_modes(options, want, any_tuning):
    check(cyops.scatter_add(np.zeros(3), [-1, -5, 1, 3], [1, 2, 4, 8], **options), want)


def test_ignore_compares_values_not_bits():
    for dtype, index, ignore in [("u1", 255, -1), ("i1", -1, 255), ("u8", 2**64 - 1, -1)]:
        indices = np.array([index], dtype)
        got = cyops.scatter_add(np.zeros(1), indices, 1, mode="clip", ignore=ignore)
        check(got, [1])


def test_narrow_indices_do_not_wrap(any_tuning):
    got = cyops.scatter_add(np.zeros((20, 20), int), (np.uint8([19]), np.uint8([7])), 1)
    assert got[19, 7] == got.sum() == 1
    got = cyops.scatter_add(np.zeros((128, 300), int), np.int8([127]), 1)
    assert got[127].sum() == got.sum() == 300


def test_long_and_long_long_are_alike():
    for a in "lqLQ":
        for b in "lqLQ":
            check(cyops.scatter_add(np.zeros(2, a), np.ones(2, b), np.ones(2, b)), [0, 2])


def test_an_ignored_coordinate_hides_a_bad_one(any_tuning):
    got = cyops.scatter_add(np.zeros((2, 2)), ([255, 1], [99, 0]), 1, ignore=(255, None))
    check(got, [[0, 0], [1, 0]])
    got = cyops.scatter_add(np.zeros((2, 2)), ([99, 1], [255, 0]), 1, ignore=(None, 255))
    check(got, [[0, 0], [1, 0]])


def test_a_list_is_one_array_and_a_tuple_is_coordinates():
    check(cyops.scatter_add(np.zeros((2, 2)), [0, 1], 1), [[1, 1], [1, 1]])
    check(cyops.scatter_add(np.zeros((2, 2)), (0, 1), 1), [[0, 1], [0, 0]])


def test_skipped_entries_may_gather_from_anywhere(any_tuning):
    gather = [2**62, 1, -(2**62)]
    got = cyops.scatter_add(np.zeros(2), [9, 1, 0], [3, 5], gather=gather, mode="drop", ignore=0)
    check(got, [0, 5])
    check(cyops.scatter_add(np.zeros(2), [-1], np.zeros(0), gather=[0], ignore=-1), [0, 0])


@pytest.mark.parametrize("dtype", ["i2", "u4", "i8", "f2", "f4", "f8", "c8"])
def test_a_product_of_integers_wraps_no_sooner_than_the_target(dtype):
    for scale in 2, np.uint8(2), np.uint8([2]):
        check(cyops.scatter_add(np.zeros(1, dtype), [0], np.uint8([200]), scale=scale), [400])
    check(cyops.scatter_add(np.zeros(1, "u1"), [0], np.uint8([200]), scale=2), [144])
    check(cyops.scatter_sub(np.zeros(1), [0], np.int64([2**62]), scale=4), [-(2.0**64)])
    check(cyops.scatter_add(np.zeros(1), [0], [2**53 + 1], scale=3), [float(3 * 2**53 + 3)])


def test_scale_multiplies_in_numpys_result_dtype(any_tuning):
    check(cyops.scatter_add(np.zeros(1), [0], np.float16([6e4]), scale=np.float16([2])), [inf])
    x = np.float32([3])
    check(cyops.scatter_add(np.zeros(1), [0], x, scale=0.1), x * 0.1)
    check(cyops.scatter_add(np.zeros(1), [0], x, scale=np.float64(0.1)), [3 * 0.1])
    check(cyops.scatter_sub(np.zeros(2), [1, 1], 2, scale=[0.25, 4]), [0, -8.5])


@pytest.mark.parametrize("op", OPS)
def test_empty_calls_do_nothing(op, any_tuning):
    scatter = getattr(cyops, f"scatter_{op}")
    for mode in inputs.MODES:
        check(scatter(np.ones(2), [], [], mode=mode), [1, 1])
        check(scatter(np.ones((1, 1)), ([], []), 5, mode=mode), [[1]])
        check(scatter(np.ones(2), np.zeros((3, 0), int), 5, mode=mode), [1, 1])
        check(scatter(np.ones(0), [], 5, mode=mode), [])
        check(scatter(np.ones((2, 0)), [1, 0], 5, mode=mode), [[], []])
    check(scatter(np.ones(0), [0, -1], 5, mode="drop"), [])
    check(scatter(np.ones(0), [4], 5, mode="wrap", ignore=4), [])


@pytest.mark.parametrize("op", ["add", "mul", "min", "update"])
def test_overlapping_inputs_act_as_copies(op, any_tuning):
    n = 700
    start = inputs.seeded("overlap").permutation(n)
    calls = [
        lambda t: (t, start, t),
        lambda t: (t, t, start),
        lambda t: (t, t[::-1], t),
        lambda t: (t[1:], np.arange(n - 1), t[:-1]),
        lambda t: (t, start, t[start[0], ...]),
        lambda t: (t.reshape(-1, 7), np.arange(100), t[:7]),
        lambda t: (t.reshape(-1, 1), (t, 0), start),
        lambda t: (t, start, t.view("u1")[:n]),
    ]
    for k, call in enumerate(calls):
        target, indices, updates = call(start.copy())
        want = oracles.scatter(op, target, indices, updates)
        assert_same_bits(getattr(cyops, f"scatter_{op}")(target, indices, updates), want, k)


@pytest.mark.parametrize("name", ["gather", "scale"])
def test_gather_and_scale_may_overlap_the_target(name, any_tuning):
    target, indices = inputs.seeded(name).permutation(700), np.arange(700)[::-1]
    want = oracles.scatter("add", target, indices, indices, **{name: target})
    assert_same_bits(cyops.scatter_add(target, indices, indices, **{name: target}), want)


def test_a_view_is_written_without_its_surroundings(any_tuning):
    base = np.zeros((4, 6))
    cyops.scatter_add(base[1:3, 1::2], [0, 1, 1], 1)
    check(base, [[0] * 6, [0, 1] * 3, [0, 2] * 3, [0] * 6])


def test_odd_strides_that_share_no_memory_are_accepted(any_tuning):
    check(cyops.scatter_add(np.zeros(2)[None], [0], 1), [[1, 1]])
    interleaved = np.lib.stride_tricks.as_strided(np.zeros(8), (3, 2), (16, 24))
    check(cyops.scatter_add(interleaved, [2, 0], [1, 2]), [[1, 2], [0, 0], [1, 2]])
    records = np.zeros(3, [("tag", "u1"), ("x", "f8")])
    cyops.scatter_add(records["x"], [2, 2], 1.5)
    assert records.tolist() == [(0, 0), (0, 0), (0, 3)]


def test_strings_that_fit_are_padded():
    check(cyops.scatter_update(np.array(["abc", "def"]), [1], "x"), ["abc", "x"])
    check(cyops.scatter_update(np.array([b"abc"]), [0], np.array([b"xy"], "S9")), [b"xy"])


def test_memory_maps(tmp_path):
    np.save(tmp_path / "indices.npy", [2, 0, 2])
    target = np.memmap(tmp_path / "target", "f8", "w+", shape=3)
    assert cyops.scatter_add(target, np.load(tmp_path / "indices.npy", mmap_mode="r"), 1) is target
    target.flush()
    check(np.fromfile(tmp_path / "target"), [1, 0, 2])


def test_the_highest_rank():
    target = np.zeros((2,) + (1,) * 62 + (2,))
    check(cyops.scatter_add(target, [1, 1], 1).ravel(), [0, 0, 2, 2])


def test_offsets_past_32_bits():
    # Pages that are never touched cost no memory.
    target = np.zeros((2**16, 2**15 + 1), np.uint8)
    cyops.scatter_add(target, (np.uint16([2**16 - 1]), np.uint16([2**15])), 1)
    cyops.scatter_add(target, np.int32([2**16 - 1]), 2)
    cyops.scatter_add(target.ravel(), np.uint32([target.size - 1]), 4)
    check(target[-1, -2:], [2, 7])


def test_calls_from_many_python_threads(threads):
    def work(seed):
        indices = inputs.indices(inputs.seeded(seed), 50_000, 100)
        got = cyops.scatter_add(np.zeros(100, np.int64), indices, 1)
        check(got, np.bincount(indices, minlength=100))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(16)))


@pytest.mark.parametrize(("dtype", "step"), [("f2", 2**-10), (inputs.BFLOAT16, 2**-7)])
def test_float64_is_rounded_once_into_a_half(dtype, step, any_tuning):
    past_the_tie = np.array([step / 2 + 2**-40])
    assert cyops.scatter_add(np.ones(1, dtype), [0], past_the_tie).tolist() == [1 + step]
    assert cyops.scatter_update(np.ones(1, dtype), [0], 1 + past_the_tie).tolist() == [1 + step]


@pytest.mark.parametrize("op", ["add", "sub", "mul", "min", "max", "update"])
@pytest.mark.parametrize(
    ("dtype", "updates"),
    [
        ("u1", [300]),
        ("u1", (-1,)),
        ("u1", np.int64(300)),
        ("i8", [2**63]),
        ("i8", [2**70]),
        ("i1", range(200, 201)),
        ("f2", [70_000]),
        ("f4", np.float64(1e300)),
        ("c8", [1e300j]),
    ],
    ids=str,
)
def test_a_list_or_a_scalar_must_fit_the_target(op, dtype, updates):
    target = np.ones(1, dtype)
    with pytest.raises(TypeError if op in ("min", "max") and dtype == "c8" else ValueError):
        getattr(cyops, f"scatter_{op}")(target, [0], updates)
    assert target == 1


@pytest.mark.parametrize("dtype", ["f2", inputs.BFLOAT16, "f4", "c8"], ids=str)
@pytest.mark.parametrize("count", [1, 50_000])
def test_an_update_never_makes_a_finite_value_infinite(dtype, count):
    target, updates = np.ones(3, dtype), np.full(count, inf)
    check(cyops.scatter_update(target.copy(), np.zeros(count, int), updates), [inf, 1, 1])
    updates[-1] = -1e39
    with pytest.raises(ValueError, match=r"updates holds -1e\+39, which does not fit"):
        cyops.scatter_update(target, np.zeros(count, int), updates)
    assert (target == 1).all()
