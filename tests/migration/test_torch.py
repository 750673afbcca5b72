import numpy as np
import pytest
import torch

import cyops
from tests import laws
from tests.migration.rows import CHANCES, IDS, normal, rows_of

library = {"torch": torch, "F": torch.nn.functional}
covers = rows_of(library, lambda name, array: torch.from_numpy(array))
ROWS = {"t": normal(5, 3), "i": IDS, "v": normal(6, 3), "d": 0}
COLUMNS = {"t": normal(3, 5), "i": IDS, "v": normal(3, 6), "d": 1}
BAGS = {"i": IDS, "w": normal(5, 3), "starts": np.array([0, 2, 2, 5]), "s": normal(6)}


@pytest.fixture
def torch_scatter():
    library["torch_scatter"] = pytest.importorskip("torch_scatter")


def test_a_scatter_changes_the_tensor():
    tensor = torch.zeros(3)
    cyops.scatter_add(tensor.numpy(), [1, 1], 2)
    assert tensor.tolist() == [0, 4, 0]


@covers("t.index_add_")
def test_index_add(row):
    row.agree(**ROWS, c=2)
    row.agree(**COLUMNS, c=-0.5)
    row.ours(**ROWS | {"v": np.ones(3)}, c=1)
    ids, ones = np.zeros(3000, int), np.ones((3000, 64), "f2")
    half = row.on(t=np.zeros((1, 64), "f2"), i=ids, v=ones, d=0, c=1)
    assert (half.ours()[0, 0], half.theirs()[0, 0]) == (2048, 3000)
    assert cyops.segment_reduce(ones, ids)[0, 0] == 3000


@covers("t.index_put_")
def test_index_put(row):
    row = row.on(t=normal(5, 5), i=IDS, j=IDS[::-1], v=normal(6))
    row.agree()
    row.refuses(IndexError, i=IDS - 5)
    row.adding('mode="wrap"').agree(i=IDS - 5)
    with pytest.raises(IndexError):
        row.theirs(i=IDS + 5)
    assert (row.adding('mode="wrap"').ours(i=IDS + 5) == row.ours()).all()


@covers("t.index_copy_")
def test_index_copy(row):
    row.agree(**COLUMNS | {"i": IDS[:3], "v": normal(3, 3)})
    assert (row.ours(**ROWS)[4] == ROWS["v"][4]).all()


@covers("t.scatter_add_")
@pytest.mark.parametrize("shape", [(4,), (4, 4), (4, 4, 4), (3, 4, 2)])
def test_scatter_add(row, shape):
    ids = np.random.default_rng(0).integers(5, size=shape)
    for d in range(len(shape)):
        row.agree(t=normal(*[5] * len(shape)), i=ids, v=normal(*shape), d=d)


@covers("t.index_reduce")
@pytest.mark.filterwarnings("ignore:index_reduce.. is in beta")
def test_index_reduce(row):
    spread = row.swap(("index_reduce(0, i", ""), ("scatter_reduce(0, i[:, None].expand(6, 3)", ""))
    for names in ("amax", "max"), ("amin", "min"), "prod", "mean":
        row.swap(("amax", "max"), names).agree(**ROWS)
        spread.swap(("amax", "max"), names).agree(**ROWS)
    whole = row.swap(("amax", "max"), "mean").on(t=IDS[:1], i=IDS[:2] * 0, v=np.array([1, 2]))
    assert (whole.ours(), whole.theirs()) == (1.5, 1)


@covers('F.embedding_bag(i, w, starts, mode="sum"')
def test_weighted_bags(row):
    row.agree(**BAGS)


@covers('F.embedding_bag(i, w, starts, mode="mean"')
def test_bags(row):
    for op in "mean", "max":
        row.swap("mean", op).agree(**BAGS)


@covers("torch.bincount")
def test_bincount(row):
    assert row.agree(x=IDS, w=normal(6), n=9).dtype == "f8"
    assert row.agree(x=IDS, w=IDS, n=0).dtype == "i8"


@covers("F.one_hot")
def test_one_hot(row):
    assert row.agree(i=IDS, n=6).dtype == row.theirs(i=IDS, n=6).dtype
    for side, error in (row.ours, IndexError), (row.theirs, RuntimeError):
        with pytest.raises(error):
            side(i=IDS, n=4)


@covers("torch.multinomial")
def test_multinomial(row):
    torch.manual_seed(0)
    row = row.on(p=np.tile(CHANCES, (20_000, 1)), k=2).adding("seed=0")
    for drawn in row.ours(), row.theirs():
        laws.assert_enumerated(drawn, laws.log(CHANCES))
    assert 1 in row.refuses(ValueError, p=CHANCES, k=4)


@covers("torch_scatter.scatter(")
def test_scatter(row, torch_scatter):
    for op in "mean", "sum", "min", "max":
        row.swap("mean", op).agree(**ROWS, n=6)
        row.swap("mean", op).agree(**COLUMNS, n=6)
    coo = row.swap(("scatter(v, i, d", ""), ("segment_coo(v, i", ""))
    coo.agree(**ROWS | {"i": np.sort(IDS)}, n=6)


@covers("torch_scatter.scatter_max")
def test_scatter_max(row, torch_scatter):
    for op in "max", "min":
        row.swap("max", op).agree(**ROWS, n=6)


@covers("torch_scatter.segment_csr")
def test_segment_csr(row, torch_scatter):
    for op in "mean", "sum", "min", "max":
        row.swap("mean", op).agree(v=normal(6, 3), indptr=np.array([0, 2, 2, 6]))


@covers("torch_scatter.scatter_softmax")
def test_scatter_softmax(row, torch_scatter):
    row.agree(**ROWS)
    row.swap(("softmax", ""), ("log_softmax", "")).adding("log=True").agree(**ROWS)
