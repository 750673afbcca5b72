import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests import laws
from tests.migration.rows import CHANCES, IDS, normal, rows_of

covers = rows_of({"jax": jax, "jnp": jnp}, lambda name, array: jnp.asarray(array))


@covers("x.at")
def test_at(row):
    row = row.on(x=normal(5, 3), i=IDS, v=normal(6, 3))
    for names in "add", ("multiply", "mul"), ("divide", "div"), "min", "max", ("set", "update"):
        row.swap("add", names).agree()
    assert (row.refuses(IndexError, i=IDS - 5) == row.theirs()).all()
    assert (row.refuses(IndexError, i=IDS + 5) == normal(5, 3)).all()


@covers("jax.ops.segment_sum")
def test_segments(row):
    row = row.on(v=normal(6, 3), i=IDS - 1, n=3)
    for op in "sum", "prod", "min", "max":
        row.swap("sum", op).agree()
    assert row.agree(v=np.ones(6, "i1")).dtype == "i8"


@covers("jnp.bincount")
def test_bincount(row):
    for n in 3, 9:
        row.agree(x=IDS, n=n)
    assert row.refuses(ValueError, x=np.array([-1]), n=2).tolist() == [1, 0]


@covers("jax.nn.one_hot")
@pytest.mark.filterwarnings("ignore:jax.nn.one_hot input should be integer")
def test_one_hot(row):
    assert row.agree(i=IDS - 1, n=3).dtype == "f4"
    assert row.swap("n)", "n, dtype=jnp.int8)").agree(i=IDS, n=5).dtype == "i1"
    row.refuses(TypeError, i=IDS * 1.0, n=5)


@covers("jax.random.categorical")
def test_categorical(row):
    row = row.on(key=jax.random.key(0), seed=0, logits=np.tile(laws.log(CHANCES), (20_000, 1)))
    for drawn in row.ours(), row.theirs():
        laws.assert_law(drawn, CHANCES)
    for odd in np.nan, -np.inf:
        assert row.refuses(ValueError, logits=np.full(2, odd)) == 0
