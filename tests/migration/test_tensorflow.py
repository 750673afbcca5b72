import numpy as np
import pytest
import tensorflow as tf

import cyops
from tests import laws
from tests.migration.rows import CHANCES, IDS, assert_agree, normal, rows_of

covers = rows_of(
    {"tf": tf}, lambda name, array: tf.Variable(array) if name == "ref" else tf.constant(array)
)
nan, inf = np.nan, np.inf
SEGMENTS = {"v": normal(6, 3), "i": np.array([4, 0, -1, 4, 2, 0]), "n": 5}
SORTED = {"v": normal(6, 3), "i": np.sort(IDS)}
TRUE = np.array([[3], [0], [3]])


def test_numpy_gives_a_copy_and_dtypes_must_be_converted():
    for held in tf.zeros(3), tf.Variable(tf.zeros(3)):
        cyops.scatter_add(held.numpy(), [0], 1)
        assert not held.numpy().any()
    with pytest.raises(TypeError):
        cyops.one_hot([0], 2, dtype=tf.int32)
    assert cyops.one_hot([0], 2, dtype=tf.int32.as_numpy_dtype).dtype == "i4"


@covers("tf.compat.v1.scatter_add")
def test_scatters(row):
    row = row.on(ref=normal(5, 3), i=IDS, v=normal(6, 3))
    for op in "add", "sub", "mul", "div", "min", "max", "update":
        row.swap("add", op).agree()
    with pytest.raises(IndexError):
        row.ours(i=IDS + 1)
    row.swap("add", "div").refuses(TypeError, ref=np.ones(5, int), v=IDS + 1)
    for op in "min", "max":
        missing = row.swap("add", op).on(ref=np.ones(5), v=np.full(6, nan))
        assert np.isnan(missing.ours()[0])
        assert missing.theirs()[0] == 1


@covers("tf.tensor_scatter_nd_add")
def test_scatter_nd(row):
    row.agree(t=normal(5, 5, 2), i=np.stack([IDS, IDS[::-1]], -1), v=normal(6, 2))
    row.agree(t=normal(5, 2), i=IDS.reshape(2, 3, 1), v=normal(2, 3, 2))


@covers("tf.math.unsorted_segment_sum")
def test_unsorted_sums(row):
    for op in "sum", "prod":
        row.swap("sum", op).agree(**SEGMENTS)
    below = row.on(**SEGMENTS | {"i": IDS - 2})
    below.refuses(IndexError)
    below.adding('mode="drop"').agree()
    assert row.ours(**SEGMENTS | {"v": np.ones(6, "i1")}).dtype == "i8"


@covers("tf.math.unsorted_segment_max")
def test_unsorted_extremes(row):
    least = row.swap("max", "min").swap(("", "dtype.min"), ("", "dtype.max"))
    for values in normal(6, 3), IDS.astype("i4"):
        row.agree(**SEGMENTS | {"v": values})
        least.agree(**SEGMENTS | {"v": values})
    assert row.swap(("", "v.dtype.min"), ("", "None")).ours(**SEGMENTS)[1, 0] == -inf


@covers("tf.math.unsorted_segment_mean")
def test_unsorted_mean(row):
    row.agree(**SEGMENTS)
    row.agree(**SEGMENTS | {"v": np.arange(6)})


@covers("tf.math.segment_max")
def test_sorted_segments(row):
    for op in "max", "min", "sum", "mean":
        row.swap("max", op).agree(**SORTED)
    whole = row.swap("max", "mean").on(v=np.array([1, 2]), i=np.array([0, 0]))
    assert (whole.ours(), whole.theirs()) == (1.5, 1)


@covers("tf.math.segment_prod")
def test_sorted_product(row):
    assert row.agree(**SORTED)[1, 0] == 1


@covers("tf.math.bincount")
def test_bincount(row):
    row = row.on(x=IDS.astype("i4").reshape(2, 3), w=None, n=9)
    assert (row.agree().dtype, row.theirs().dtype) == ("i8", "i4")
    assert row.agree(w=normal(2, 3)).dtype == "f8"
    along = row.swap("n)", "n, axis=0)")
    assert (along.ours().shape, along.theirs().shape) == ((9, 3), (9,))


@covers("tf.one_hot")
def test_one_hot(row):
    assert row.agree(i=IDS - 1, n=3).dtype == "f4"
    ragged = tf.ragged.constant([[0, 2], [1]])
    with pytest.raises((TypeError, ValueError)):
        row.ours(i=ragged, n=3)
    ours = ragged.with_flat_values(row.ours(i=ragged.flat_values, n=3))
    assert ours.to_list() == tf.one_hot(ragged, 3).to_list()


@covers("tf.random.categorical")
def test_categorical(row):
    tf.random.set_seed(0)
    row = row.on(logits=laws.log(CHANCES)[None], k=20_000)
    older = row.swap(("random.categorical", ""), ("compat.v1.multinomial", ""))
    seeded = row.swap("k)", "k, seed=1)")
    for drawn in seeded.ours(), row.theirs(), older.theirs():
        laws.assert_law(drawn, CHANCES)
    assert (seeded.ours() == seeded.ours()).all()
    assert (seeded.theirs() != seeded.theirs()).any()
    for odd in nan, inf:
        assert (row.refuses(ValueError, logits=np.array([[odd, 0]])) == 1).all()
    assert (row.refuses(ValueError, logits=np.full((1, 2), -inf)) == 2).all()


@covers("tf.random.log_uniform_candidate_sampler")
def test_candidate_samplers(row):
    tf.random.set_seed(0)
    row = row.on(true=TRUE, k=20_000, unique=False, n=4).swap("n)", "n, seed=1)")
    fixed = row.swap("log_uniform", "fixed_unigram").swap("seed", "unigrams=[5, 0, 2, 3], seed")
    for sampler, law in [
        (row, laws.log_uniform(4)),
        (row.swap("log_uniform", "uniform"), np.full(4, 0.25)),
        (fixed, CHANCES),
    ]:
        ours, theirs = sampler.ours(), sampler.theirs()
        laws.assert_law(ours[0], law)
        laws.assert_law(theirs[0], law)
        assert_agree(ours[1], theirs[1])
        assert (ours[0] == sampler.ours()[0]).all()
    flat = fixed.swap("seed", "distortion=0, seed")
    assert 1 in flat.theirs()[0] and 1 not in flat.ours()[0]
    for side in row.ours, row.theirs:
        assert sorted(side(k=4, unique=True)[0]) == [0, 1, 2, 3]


@covers("tf.random.learned_unigram")
def test_learned_unigram(row):
    row = row.on(true=TRUE, k=50, unique=False, n=4)
    assert_agree(row.ours()[1], row.theirs()[1])
    theirs = tf.function(lambda: tf.random.learned_unigram_candidate_sampler(TRUE, 1, 50, False, 4))
    sampler = cyops.LearnedUnigramSampler(4)
    for _ in range(3):
        assert_agree(sampler.sample(TRUE, 50, unique=False)[1], theirs()[1].numpy())
        sampler.update(TRUE)


@covers("tf.nn.compute_accidental_hits")
def test_accidental_hits(row):
    row.agree(true=TRUE, sampled=np.array([1, 3, 0]))
    repeated = row.on(true=TRUE[:1], sampled=np.array([3, 1, 3]))
    assert (repeated.ours()[1].tolist(), repeated.theirs()[1].tolist()) == ([0, 2], [2])
