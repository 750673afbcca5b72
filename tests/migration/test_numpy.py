import numpy as np
import pytest

from cyops import compat
from tests import laws
from tests.migration.rows import CHANCES, IDS, normal, rows_of

covers = rows_of({})
SCATTER = {"a": normal(5, 3), "i": IDS, "v": normal(6, 3)}


@covers("np.add.at", "compat")
def test_compat_at(row):
    for op in "add", "subtract", "multiply", "divide", "minimum", "maximum":
        row.swap("add", op).agree(**SCATTER | {"i": IDS - 5})
    with pytest.raises(ValueError, match="read-only"):
        compat.add.at(np.broadcast_to(0.0, 5), IDS, 1)
    overflow = {"a": np.full(5, 1e308), "i": IDS, "v": 1e308}
    with pytest.warns(RuntimeWarning):
        row.theirs(**overflow)
    assert row.ours(**overflow)[0] == np.inf


@covers("np.bincount", "compat")
def test_compat_bincount(row):
    row.agree(x=IDS, w=normal(6), n=9)
    with pytest.raises(ValueError):
        row.ours(x=np.array([2**63 - 1]), w=None, n=0)


@covers("np.histogram")
def test_compat_histograms(row):
    row.agree(x=normal(99), n=7, w=normal(99))
    row.swap("histogram", "histogramdd").agree(x=normal(99, 2), n=3, w=normal(99))
    row.swap("histogram(x", "histogram2d(x, x * x").agree(x=normal(99), n=3, w=normal(99))
    uneven = row.on(x=np.array([0.5, 1.5]), n=[0, 1, 2], w=np.array([1e20, 1]))
    assert (uneven.ours()[0][1], uneven.theirs()[0][1]) == (1, 0)


@covers("np.unique")
def test_compat_unique(row):
    for flag in "counts", "index", "inverse":
        row.swap("counts", flag).agree(x=normal(99).round())
    assert len(row.ours(x=np.array(["a\0b", "a\0c"] * 5000, "T"))[0]) == 2


@covers("np.add.at", "scatter_add")
def test_add_at(row):
    row = row.on(**SCATTER)
    row.agree()
    row.refuses(IndexError, i=IDS - 5)
    row.adding('mode="wrap"').agree(i=IDS - 5)
    assert (row.adding('mode="wrap"').ours(i=IDS + 5) == row.ours()).all()
    row.refuses(TypeError, i=np.ones(5, bool), v=1)
    row.refuses(TypeError, a=np.zeros((5, 3), int))
    scalar = row.on(a=np.ones(1, "f4"), i=[0], v=2.0**-24 * (1 + 2.0**-26))
    assert scalar.ours() == 1
    assert (scalar.theirs() > 1) == (np.lib.NumpyVersion(np.__version__) < "2.6.0.dev0")


@covers("a[i] +=")
def test_add_in_place(row):
    row.agree(**SCATTER | {"i": IDS[:3], "v": normal(3, 3)})
    repeats = row.on(a=np.zeros(5), i=IDS, v=1)
    assert (repeats.ours()[4], repeats.theirs()[4]) == (3, 1)


@covers("a[i] =")
def test_assignment(row):
    row.agree(**SCATTER)
    row.refuses(ValueError, a=np.zeros(5, "u1"), i=IDS, v=IDS * 100)


@covers("np.bincount", "bincount")
def test_bincount(row):
    row.agree(x=IDS, w=normal(6), n=9)
    assert row.ours(x=IDS.reshape(2, 3), w=None, n=0).tolist() == [2, 0, 1, 0, 3]
    large = row.on(x=[0], w=[2**53 + 1], n=0)
    assert (large.ours().item(), large.theirs().item()) == (2**53 + 1, 2**53)


@covers("np.add.reduceat")
def test_reduceat(row):
    row = row.on(v=normal(9, 2), starts=[1, 2, 6])
    for names in ("add", "sum"), ("multiply", "prod"), ("minimum", "min"), ("maximum", "max"):
        row.swap(("add", "sum"), names).agree()
    assert not row.ours(starts=[2, 2])[0].any()
    assert (row.theirs(starts=[2, 2])[0] == normal(9, 2)[2]).all()
    row.refuses(ValueError, starts=[3, 1])


@covers("np.eye")
def test_eye(row):
    assert row.agree(i=IDS, n=5).dtype == "f4"
    assert not row.ours(i=[-1, 5], n=5).any()


@covers("rng.choice")
def test_choice(row):
    row = row.on(rng=np.random.default_rng(0), n=4, k=20_000, p=CHANCES)
    for drawn in row.ours(), row.theirs(), row.ours(p=CHANCES * 7):
        laws.assert_law(drawn, CHANCES)
    assert row.ours(p=np.ones((3, 4)), k=2).shape == (3, 2)
