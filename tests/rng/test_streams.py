"""Seeds, and the independence of the streams that the samplers derive from them."""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cyops
from cyops import LogUniformSampler, UniformSampler, UnigramSampler, Xoroshiro128, categorical
from tests import inputs
from tests.candidates.test_draw import KINDS, make
from tests.laws import assert_independent, assert_uniform, log_uniform

BIT_GENERATORS = [np.random.PCG64, np.random.MT19937, np.random.Philox, Xoroshiro128]
WIDE = UniformSampler(2**53)
EVEN = np.full(8, 1 / 8)
# Each returns enough randomness that two streams never agree by chance.
CALLS = {
    "categorical": lambda seed: categorical(np.zeros((40, 9)), seed=seed),
    "no replacement": lambda seed: categorical(np.zeros(40), 40, seed=seed, replace=False),
    "draw": lambda seed: WIDE.draw(4, seed=seed),
    "sample": lambda seed: LogUniformSampler(10**6).sample([0], 30, seed=seed)[0],
    "function": lambda seed: cyops.uniform_candidate_sampler([[0]], 1, 9, True, 10**6, seed)[0],
}


@pytest.fixture(params=CALLS)
def call(request):
    return lambda seed: tuple(CALLS[request.param](seed).tolist())


def test_ints_and_seed_sequences_repeat(call):
    sequence = np.random.SeedSequence(9)
    seeds = [0, 1, 2**32, 2**63, 2**64, 2**64 + 1, 2**200, sequence, *sequence.spawn(2)]
    results = [call(seed) for seed in seeds]
    assert results == [call(seed) for seed in seeds]
    assert len(set(results)) == len(seeds)
    assert call(np.uint8(1)) == call(1) and call(np.uint64(2**63)) == call(2**63)
    assert call(np.random.SeedSequence(9)) == call(sequence)


def test_no_seed_is_fresh_whatever_numpy_is_seeded_with(call):
    before, results = np.random.get_state(), set()
    for _ in range(3):
        np.random.seed(0)
        results.add(call(None))
    assert len(results) == 3
    assert np.random.random() == np.random.RandomState(0).random_sample()
    np.random.set_state(before)


@pytest.mark.parametrize("build", BIT_GENERATORS)
def test_a_generator_advances_and_its_state_repeats_the_call(call, build):
    bits = build(1)
    state = bits.state
    results = [call(bits), call(bits)]
    assert results[0] != results[1]
    bits.state = state
    assert [call(np.random.Generator(bits)), call(bits)] == results


@pytest.mark.parametrize("build", BIT_GENERATORS)
def test_a_generator_gives_only_a_few_words(build):
    bits = build(2)
    categorical(np.zeros((300, 5)), 100, seed=bits)
    WIDE.draw(30_000, seed=bits)
    assert bits.random_raw() in build(2).random_raw(64)[2:]


def test_bad_seeds(call):
    for seed in -1, np.int8(-1), -(2**70):
        with pytest.raises(ValueError, match="seed"):
            call(seed)
    for seed in 1.0, "1", b"1", np.float64([1.5]), object():
        with pytest.raises(TypeError, match="seed"):
            call(seed)


def test_a_random_state_is_advanced_as_its_bit_generator_is(call):
    legacy, bits = np.random.RandomState(np.random.MT19937(5)), np.random.MT19937(5)
    first = call(legacy)
    assert np.array_equal(first, call(bits))
    assert not np.array_equal(first, call(legacy))


def test_another_librarys_generator_is_named_in_full():
    foreign = type("Generator", (), {"__module__": "torch._C"})()
    with pytest.raises(TypeError, match=r"not torch\._C\.Generator; .*default_rng"):
        categorical([0, 1], seed=foreign)


def test_an_array_of_seeds_draws_as_a_list_does():
    logits, seeds = np.zeros((3, 99)), np.uint64([7, 2**63, 0])
    want = categorical(logits, 9, seed=seeds.tolist())
    for layout in inputs.backwards, inputs.as_pandas:
        assert np.array_equal(categorical(logits, 9, seed=layout(seeds)), want)
    for bad in [1, 2], [1, 2, -3], [[1, 2, 3]]:
        with pytest.raises(ValueError, match="seed"):
            categorical(logits, seed=np.array(bad))


def test_only_categorical_takes_a_list_of_seeds():
    with pytest.raises(TypeError, match="seed"):
        WIDE.draw((2, 3), seed=[1, 2])


@pytest.mark.parametrize(
    ("shape", "seeds", "error"),
    [
        ((3, 4), [1, 2], ValueError),
        ((3, 4), [1, 2, 3, 4], ValueError),
        ((4,), [1], ValueError),
        ((2, 1, 4), [1, 2], ValueError),
        ((2, 4), [1, -2], ValueError),
        ((2, 4), [1, 2.0], TypeError),
        ((2, 4), [1, [2]], TypeError),
    ],
)
def test_bad_lists_of_seeds(shape, seeds, error):
    with pytest.raises(error, match="seed"):
        categorical(np.zeros(shape), seed=seeds)


@pytest.mark.parametrize("classes", [20, 700, 70_000])
@pytest.mark.parametrize(("k", "replace"), [(None, True), (9, True), (3000, True), (3, False)])
@pytest.mark.parametrize("filtering", [False, True])
def test_a_row_with_its_own_seed_ignores_the_batch(classes, k, replace, filtering):
    batch = 4 if classes > 1000 else 70
    logits = np.random.default_rng(3).normal(size=(batch, classes)).astype(np.float32)
    filters = {"top_k": [classes, 5, classes], "temperature": [1, 1, 0.5], "top_p": [1, 1, 1, 0.9]}

    def run(rows):
        own = {name: np.resize(v, batch)[rows] for name, v in filters.items() if filtering}
        return categorical(logits[rows], k, seed=rows, replace=replace, return_logprobs=True, **own)

    whole = run(list(range(batch)))
    for rows in [0], [1], [batch - 1], [3, 2, 2, 0]:
        np.testing.assert_equal(run(rows), tuple(part[rows] for part in whole))


def test_a_list_holds_any_kind_of_seed():
    def run():
        shared = np.random.default_rng(4)
        seeds = [7, 7, np.random.SeedSequence(5), Xoroshiro128(6), shared, shared, None]
        return categorical(np.zeros((7, 9)), 40, seed=seeds)

    first, second = run(), run()
    assert (first == second).all(1).tolist() == [True] * 6 + [False]
    assert np.array_equal(first[0], first[1]) and len(np.unique(first, axis=0)) == 6


def assert_same_everywhere(every_setup, run):
    expected = None
    for label in every_setup():
        result = [part.tobytes() for part in run()]
        expected = expected or result
        assert result == expected, label


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((5001, 7), {}),
        ((1001, 32), {"num_samples": 3, "temperature": 0.7}),
        ((37, 1500), {"num_samples": 2}),
        ((37, 1500), {"num_samples": 2, "seed": list(range(37))}),
        ((150_001,), {"num_samples": 5}),
        ((9, 20_001), {}),
        ((3, 100), {"num_samples": 20_001}),
        ((20_001,), {"num_samples": 50_001}),
        ((37, 1500), {"top_k": 40, "top_p": 0.9}),
        ((5, 9001), {"num_samples": 9, "top_p": 0.95, "min_p": 1e-4}),
        ((100_001,), {"num_samples": 9, "top_k": 30_000, "top_p": 0.95}),
        ((301, 50), {"num_samples": 50, "replace": False}),
        ((100_001,), {"num_samples": 300, "replace": False}),
    ],
    ids=lambda value: str(value)[:40],
)
@pytest.mark.parametrize(
    ("kind", "dtype"), [("logits", np.float32), ("logits", np.float64), ("probs", np.float16)]
)
def test_categorical_is_the_same_everywhere(every_setup, shape, options, kind, dtype):
    values = np.random.default_rng(5).gamma(2, size=shape).astype(dtype)
    given = {kind: values, "seed": 5, "return_logprobs": True, **options}
    assert_same_everywhere(every_setup, lambda: categorical(**given))


@pytest.mark.parametrize("kind", [*KINDS, "huge", "skewed"])
def test_candidates_are_the_same_everywhere(every_setup, kind):
    def run():
        if kind == "huge":
            sampler = LogUniformSampler(2**53)
        elif kind == "skewed":
            sampler = UnigramSampler(0.5 ** np.arange(1000), 0.75)
        else:
            sampler = make(kind, 1000)[0]
        yield sampler.probability(np.arange(1000))
        yield sampler.draw(30_001, seed=6)
        yield sampler.draw((301, 9), exclude=np.arange(301) % 5, seed=6)
        yield sampler.draw((101, 70), unique=True, seed=6)
        yield from sampler.sample(np.arange(1000), 750, seed=6)
        yield from sampler.sample(np.arange(1000), 9001, unique=False, seed=6)

    assert_same_everywhere(every_setup, run)


def in_a_child(function):
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(function()))
    with receiver:
        with sender:
            child.start()
        try:
            assert receiver.poll(120), "the child hangs"
            return receiver.recv()
        finally:
            child.kill()
            child.join()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")  # other libraries' threads
class TestFork:
    def test_no_seed_differs_in_each_child(self, call):
        call(None)
        results = [in_a_child(lambda: call(None)) for _ in range(2)]
        assert len({*results, call(None)}) == 3

    def test_a_threaded_call_finishes_in_the_child(self, threads):
        def run():
            return categorical(np.zeros((200, 3000)), seed=7), WIDE.draw(100_000, seed=7)

        expected = run()
        np.testing.assert_equal(in_a_child(run), expected)


@pytest.mark.parametrize("build", [np.random.default_rng, Xoroshiro128, lambda _: None])
def test_threads_that_share_a_generator_get_different_streams(build):
    def work(seed):
        return [WIDE.draw(5000, seed=seed)[:2].tobytes() for _ in range(100)]

    with ThreadPoolExecutor(4) as pool:
        results = set().union(*pool.map(work, [build(8)] * 4))
    assert len(results) == 400
    if (alone := build(8)) is not None:
        assert results == set().union(*map(work, [alone] * 4))


def assert_no_pattern(draws, law=EVEN):
    """Neighbours, and draws a lane, a tile or a block apart, are independent."""
    draws = draws.ravel()
    for lag in 1, 2, 3, 4, 8, 16, 31, 32, 33, 64, 128, 256, 512, 1024, 2048, 4096, 8192:
        pairs = draws[: len(draws) // (2 * lag) * 2 * lag].reshape(-1, 2, lag)
        assert_independent(pairs[:, 0], pairs[:, 1], law)
    # A stretch that comes back at any other distance repeats its 32-draw windows.
    windows = np.zeros(len(draws) - 32, np.uint64)
    for start in range(32):
        windows = windows * np.uint64(11) + draws[start : start - 32].astype(np.uint64)
    assert np.diff(np.sort(windows)).all(), "a stretch repeats"


def test_pattern_check_sees_a_repeated_lane_or_block():
    lanes, blocks = UniformSampler(8).draw((2, 2**17), seed=9)
    lanes[1::32] = lanes[::32]
    blocks[70_001:70_513] = blocks[:512]
    for draws in lanes, blocks:
        with pytest.raises(AssertionError):
            assert_no_pattern(draws)


@pytest.mark.parametrize("shape", [(1, 2**17), (32, 4096), (2**12, 32), (2**17, 1)], ids=str)
def test_lanes_blocks_and_rows_of_categorical_are_independent(method, shape):
    row = np.full(8 if method == "alias" else 520, -np.inf, "f4")  # rejection needs two blocks
    places = np.linspace(0, len(row) - 1, 8).astype(int)
    row[places] = 0
    drawn = categorical(np.broadcast_to(row, (shape[0], len(row))), shape[1], seed=10)
    assert_no_pattern(np.searchsorted(places, drawn))


@pytest.mark.parametrize(
    "options", [{}, {"num_samples": 2}, {"top_k": 8}, {"replace": False}], ids=str
)
@pytest.mark.parametrize("classes", [9, 40])
def test_rows_with_few_draws_are_independent(options, classes):
    logits = np.full((2**16, classes), -np.inf, np.float32)
    logits[:, :8] = 0
    assert_no_pattern(categorical(logits, seed=11, **options))


def test_keys_of_one_long_row_are_independent():
    order = categorical(np.zeros(2**17), 2**17, replace=False, seed=12)
    assert_no_pattern(np.argsort(order) >> 14)


@pytest.mark.parametrize("kind", KINDS)
def test_lanes_blocks_and_rows_of_candidates_are_independent(kind):
    sampler, law = make(kind, 10)
    assert_no_pattern(sampler.draw(2**17, seed=13), law)
    assert_no_pattern(sampler.draw((2**15, 4), exclude=np.full(2**15, -1), seed=13), law)
    assert_no_pattern(sampler.draw((2**16, 2), unique=True, seed=13)[:, 0], law)


def test_every_lane_is_uniform_in_high_and_low_bits():
    draws = WIDE.draw((2**13, 32), seed=14)
    for lane in draws.T:
        assert_uniform((lane >> 50) * 4 + lane % 4, 32)


def test_no_word_is_handed_out_twice():
    rng = np.random.default_rng(15)
    seeds = [0, 1, 2, 3, rng, rng, None, None]
    draws = np.concatenate([WIDE.draw((25, 5000), seed=seed) for seed in seeds], axis=None)
    # A million 53-bit ids hold one repeat by chance in 20,000 runs, and two all but never.
    assert np.count_nonzero(np.diff(np.sort(draws)) == 0) <= 1


@pytest.mark.parametrize("source", ["counting", "spawned", "generator"])
def test_successive_calls_and_seeds_are_independent(source):
    def seeds():
        if source == "spawned":
            return np.random.SeedSequence(16).spawn(2**13)
        return list(range(2**14)) if source == "counting" else [Xoroshiro128(16)] * 2**14

    sampler, logits = LogUniformSampler(8), np.zeros(8)
    for draws, law in [
        ([sampler.draw(2, seed=seed) for seed in seeds()], log_uniform(8)),
        ([categorical(logits, 2, seed=seed) for seed in seeds()], EVEN),
        (categorical(np.zeros((len(seeds()), 8)), 2, seed=seeds()), EVEN),
    ]:
        assert_no_pattern(np.asarray(draws), law)
        assert_no_pattern(np.asarray(draws).T, law)
