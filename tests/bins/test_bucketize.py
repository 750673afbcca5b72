"""The bin of each value, exact on every edge and by each way of searching."""

import numpy as np
import pytest

import cyops
from tests import inputs
from tests.bins import oracles
from tests.inputs import exactly, seeded
from tests.oracles import assert_same_bits

pytestmark = pytest.mark.filterwarnings("ignore:invalid value encountered in cast")  # the oracle's
TINY = 5e-324
EDGES = {
    "equal": np.linspace(-3, 7, 101),
    "whole": np.arange(-4, 300, 4),
    "one": np.array([0, 1], "u1"),
    "float32": np.linspace(0, 1, 11, dtype="f4"),
    "factors": np.geomspace(1e-9, 1e30, 90),
    "crowded": np.concatenate(
        [-np.geomspace(1e9, 1e-9, 40), 1 + np.arange(30) * 2.0**-52, [1e300]]
    ),
    "infinite": np.array([-np.inf, -1e308, -TINY, 0, TINY, 0.7, 1e308, np.inf]),
    "all": np.array([-np.inf, np.inf]),
    "subnormal": np.arange(9) * TINY,
    "limits": np.array([-(2.0**64), -(2.0**63), -0.5, 2.0**53, 2.0**63, 2.0**64, 2.0**65]),
    "int64": np.array([-(2**63), -(2**63) + 1, -1, 2**53 + 1, 2**53 + 2, 2**63 - 2, 2**63 - 1]),
    "uint64": np.array([0, 2**63 - 1, 2**63, 2**63 + 1, 2**64 - 2, 2**64 - 1], "u8"),
    "timestamps": 1_700_000_000_000_000_000 + 7 * np.arange(50),
    "fractions": np.linspace(0.1, 0.9, 5),
    "below": np.array([-1e40, -1e30]),
    "above": np.array([1e30, 1e40]),
}
WAYS = {"free": {}, "search": {"direct": False}, "value zones": {"strategy": "value zones"}}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", EDGES)
def test_values_on_and_beside_each_edge(name, way, force, must_take):
    force(**WAYS[way])
    must_take(
        *{"value zones": [way], "search": ["ordinal zones"]}.get(way, ["ordinal zones", "width"])
    )
    edges = EDGES[name]
    for dtype in inputs.REALS:
        values = oracles.around(edges, dtype)
        for right in False, True:
            want = oracles.bucketize(values, edges, right)
            for repeats in 1, 9:  # enough to plan for
                got = cyops.bucketize(np.repeat(values, repeats), edges, right=right)
                assert_same_bits(got, np.repeat(want, repeats), f"{dtype}, {right}")
            assert cyops.bucketize(values[0], edges, right=right) == want[0]


@pytest.mark.parametrize("bins", [1, 2, 6, 254, 70_000])
def test_values_at_any_distance_from_equal_bins(bins, every_setup, must_take):
    must_take("width")
    edges, powers = np.linspace(0.3, 7.7, bins + 1), 1.37 * 2.0 ** np.arange(-80, 1023, 0.25)
    inside = seeded("distance", bins).uniform(0, 8, bins)
    x = np.concatenate([inside, powers, -powers, [np.inf, -np.inf, np.nan, -np.nan]])
    want = np.where((x >= 0.3) & (x <= 7.7), edges.searchsorted(x, "right") - 1, -1)
    for setup in every_setup():
        assert_same_bits(cyops.bucketize(x, edges), want, setup)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "i8", "u8"])
@pytest.mark.parametrize("right", [False, True])
def test_a_lone_value_near_an_edge_of_equal_bins(dtype, right, must_take):
    must_take("width")
    for edges in np.linspace(0, 49, 50), np.linspace(0.1, 1e6, 8), np.linspace(7, 91, 13):
        for value in oracles.around(edges, np.dtype(dtype)):
            x = np.full(128, (edges[0] + edges[1]) / 2).astype(dtype)
            x[77] = value
            assert cyops.bucketize(x, edges, right=right)[77] == oracles.bucketize(
                value, edges, right
            )


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "i8", "u8"])
@pytest.mark.parametrize("share", [0.7, 0.95, 1])
def test_most_values_are_one(dtype, share):
    rng, edges = seeded("common", dtype, share), EDGES["factors"]
    values = oracles.around(edges, np.dtype(dtype))
    for common in values[:: len(values) // 6]:
        x = np.where(rng.random(3333) < share, common, rng.choice(values, 3333))
        assert_same_bits(cyops.bucketize(x, edges), oracles.bucketize(x, edges))


@pytest.mark.parametrize("layout", inputs.LAYOUTS)
def test_layouts(layout, threads):
    x = layout(seeded().standard_normal((50, 70)))
    edges = np.linspace(-2, 2, 9)
    want = oracles.bucketize(np.asarray(x).astype(float), edges)
    assert_same_bits(cyops.bucketize(x, inputs.backwards(edges)), want)


def test_every_instruction_set(every_setup):
    rng = seeded()
    x = rng.standard_normal(3000).round(2)
    for edges in np.linspace(-2, 2, 41), np.sort(rng.standard_normal(300)):
        want = oracles.bucketize(x, edges)
        for setup in every_setup():
            assert_same_bits(cyops.bucketize(x, edges), want, setup)


@pytest.mark.parametrize("right", [False, True])
@pytest.mark.parametrize("kind", "Mm")
def test_times_in_any_two_units(kind, right):
    rng = seeded(kind)
    units = ["D", "W", "h", "7s", "3s", "ms", *(["M", "Y"] if kind == "M" else [])]
    for own in units:
        for other in units:
            edges = np.unique(
                (rng.integers(-2000, 2000, 9) * 86_400)
                .astype(f"{kind}8[s]")
                .astype(f"{kind}8[{other}]")
            )
            x = np.add.outer(edges.astype(f"{kind}8[{own}]"), np.array([-1, 0, 1], f"m8[{own}]"))
            ticks = (each.astype(f"{kind}8[ms]").view(np.int64) for each in (x, edges))
            assert_same_bits(
                cyops.bucketize(x, edges, right=right), oracles.bucketize(*ticks, right)
            )


def test_edges_that_the_unit_of_x_cannot_hold():
    x = np.array([-(2**63), -(2**63) + 1, 0, 2**63 - 1]).view("M8[ns]")
    edges = np.array(["1000", "1500", "1970", "3000", "4000"], "M8[Y]")
    assert cyops.bucketize(x, edges).tolist() == [-1, 1, 2, 2]
    assert cyops.bucketize(x, edges, right=True).tolist() == [-1, 1, 1, 2]
    assert cyops.bucketize(x, edges[:2]).tolist() == [-1] * 4
    assert cyops.bucketize(x, edges[3:]).tolist() == [-1] * 4


@pytest.mark.parametrize(("edges", "kind", "message"), [
    ([1], ValueError, "edges has shape (1,), but must have one axis with at least two edges"),
    (1, ValueError, "edges has shape (), but must have one axis with at least two edges"),
    ([0, 2, 2], ValueError, "edges[2] = 2, but must be above the edge before it, 2"),
    ([-0.0, 0.0], ValueError, "edges[1] = 0.0, but must be above the edge before it, -0.0"),
    ([0, np.nan], ValueError, "edges[1] = nan, but no edge may be missing"),
    ([0, 1j], TypeError, "edges has dtype complex128, but must hold real numbers or times"),
    (np.array([0, 1], "m8[s]"), TypeError, "edges has dtype timedelta64[s], but x has dtype "
     "float64; both must be numbers, datetime64 or timedelta64"),
])  # fmt: skip
def test_bad_edges(edges, kind, message):
    with pytest.raises(kind, match=exactly(message)):
        cyops.bucketize([0.5], edges)


@pytest.mark.parametrize("dtype", ["i8", "u8", "f8"])
@pytest.mark.parametrize("right", [False, True])
def test_a_list_of_edges_that_no_dtype_holds(dtype, right):
    for edges in (
        [-np.inf, 2**60 + 1, 2**60 + 2, np.inf],
        [-1, 2**63 + 1, 2**64 - 1],
        [0.5, 10**400],
    ):
        x = oracles.around(np.array([0, 1, 2**60 + 1, 2**63 + 1, 2**64 - 1], "u8"), np.dtype(dtype))
        want = oracles.bucketize(x, np.array(edges, object), right)
        assert_same_bits(cyops.bucketize(x, edges, right=right), want)
    with pytest.raises(ValueError, match=r"edges\[2\] = 5, but must be a number above"):
        cyops.bucketize(x, [-np.inf, 2**60 + 1, 5])


def test_edges_far_beyond_the_calendar():
    for unit in "DWY":
        edges = np.array([-(2**63) + 1, 2**63 - 1]).view(f"M8[{unit}]")
        for own in "M", "s":
            assert cyops.bucketize(np.array("2020", f"M8[{own}]"), edges) == 0


def test_bad_times():
    with pytest.raises(ValueError, match="no edge may be missing"):
        cyops.bucketize(np.zeros(1, "M8[s]"), np.array(["NaT", "2020"], "M8[s]"))
    with pytest.raises(TypeError, match="months and years have no fixed length"):
        cyops.bucketize(np.zeros(1, "m8[s]"), np.array([0, 1], "m8[M]"))


@pytest.mark.parametrize("dtype", ["f4", "f8", "u2", "i8"])
@pytest.mark.parametrize("stray", [0, 0.2, 0.48, 0.7])
def test_nearly_equal_bins(dtype, stray, every_setup):
    """Each edge strays from its place by up to that share of a bin."""
    rng = seeded("nearly", dtype, stray)
    for width in 1.3, 40:
        edges = np.sort(9 + width * (np.arange(400) + rng.uniform(-stray, stray, 400)))
        x = oracles.around(edges, np.dtype(dtype))
        for right, some in (False, x), (True, x), (False, rng.choice(x, 60)):
            want = oracles.bucketize(some, edges, right)
            for setup in every_setup():
                assert_same_bits(cyops.bucketize(some, edges, right=right), want, setup)
