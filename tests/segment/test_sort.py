import numpy as np
import pytest
from scipy import sparse

import cyops
from tests import inputs
from tests.inputs import any_layout, exactly, pick, seeded
from tests.oracles import assert_same_bits, resolve


def check(ids, n, **options):
    slots = resolve(ids, n, **options)
    order = np.argsort(slots, kind="stable")[np.sum(slots < 0) :]
    got = cyops.segment_sort(ids, n, **options)
    assert_same_bits(got[0], order)
    assert_same_bits(got[1], slots[order].searchsorted(np.arange(n + 1)))


def test_random_calls(threads):
    rng = seeded("sort")
    for _ in range(150):
        n, mode = pick(rng, [1, 2, 100, 5000]), pick(rng, inputs.MODES)
        ids, ignore = inputs.labels(rng, pick(rng, [0, 1, 50, *inputs.BLOCK_EDGES]), n, mode)
        ids = np.sort(ids) if rng.random() < 0.3 else ids
        check(any_layout(rng, ids, inputs.ARRAY_LAYOUTS), n, mode=mode, ignore=ignore)


def test_more_segments_than_the_cache_holds(threads):
    check(seeded("wide").integers(200_000, size=500_000), 200_000)


def test_an_edge_list_becomes_csr():
    rng = seeded("edges")
    (rows, columns), data = rng.integers(50, size=(2, 900)), rng.random(900)
    order, offsets = cyops.segment_sort(rows, 50)
    got = sparse.csr_array((data[order], columns[order], offsets), shape=(50, 50))
    np.testing.assert_allclose(got.toarray(), sparse.coo_array((data, (rows, columns))).toarray())


@pytest.mark.parametrize(
    ("ids", "order", "offsets"), [([], [], [0]), ([True, False], [1, 0], [0, 1, 2])]
)
def test_the_default_length(ids, order, offsets):
    assert [part.tolist() for part in cyops.segment_sort(ids)] == [order, offsets]


@pytest.mark.parametrize(
    ("error", "match", "args"),
    [
        (IndexError, exactly("segment_ids[1] = 2 is not in [0, 2)"), ([0, 2], 2)),
        (IndexError, exactly("segment_ids[0] = 0 is not in [0, 0)"), ([0], 0)),
        (ValueError, "must have one axis", ([[0]],)),
        (TypeError, "must hold integers", ([0.5],)),
        (MemoryError, str(2**50), ([2**50],)),
        *((error, f"num_segments.*{words}", ([0], n)) for n, error, words in inputs.BAD_SIZES),
    ],
)
def test_bad_arguments(error, match, args):
    with pytest.raises(error, match=match):
        cyops.segment_sort(*args)
