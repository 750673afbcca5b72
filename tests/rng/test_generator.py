"""Xoroshiro128, against known answers and a twin in plain Python."""

import copy
import pickle

import numpy as np
import pytest

from cyops import Xoroshiro128
from tests.laws import assert_law, assert_uniform

MASK = 2**64 - 1
JUMP = 0x0992CCAF6A6FCA05 << 64 | 0x2BD7A6A6E99C2DDC


def rotl(word, bits):
    return (word << bits | word >> 64 - bits) & MASK


def step(s0, s1):
    s1 ^= s0
    return rotl(s0, 49) ^ s1 ^ (s1 << 21 & MASK), rotl(s1, 28)


def outputs(state, count):
    words = []
    for _ in range(count):
        words.append(rotl(sum(state) & MASK, 17) + state[0] & MASK)
        state = step(*state)
    return words


def jump(state):
    total = 0, 0
    for bit in range(128):
        if JUMP >> bit & 1:
            total = total[0] ^ state[0], total[1] ^ state[1]
        state = step(*state)
    return total


def state_dict(words):
    state = {"s": np.array(words, np.uint64)}
    return {"bit_generator": "Xoroshiro128", "state": state, "has_uint32": 0, "uinteger": 0}


def at(words):
    generator = Xoroshiro128(0)
    generator.state = state_dict(words)
    return generator


def words_of(generator):
    return tuple(generator.state["state"]["s"].tolist())


def test_known_answers():
    expected = [393217, 669327710093319, 1732421326133921491, 11394790081659126983]
    assert at((1, 2)).random_raw(4).tolist() == outputs((1, 2), 4) == expected
    expected = 0x77B2EAD123DDE4BB, 0xF60F09E0665F8D42
    assert words_of(at((1, 2)).jumped()) == jump((1, 2)) == expected
    expected = [0xE3B2BD0D0C2EF3E4, 0xC9FC7072FD5C0DBE, 0xDC6B9E9903F60B3A]
    assert Xoroshiro128(42).random_raw(3).tolist() == expected


@pytest.mark.parametrize("words", [(1, 0), (0, 1), (MASK, MASK), (2**63, 12345)])
def test_stream_matches_the_twin(words):
    generator = at(words)
    drawn = [generator.random_raw(), *generator.random_raw((9, 111)).ravel().tolist()]
    assert drawn == outputs(words, 1000)


@pytest.mark.parametrize("seed", [0, 1, np.uint8(7), 2**64, 2**200 + 5])
def test_state_comes_from_the_seed_sequence(seed):
    sequence = np.random.SeedSequence(seed)
    for generator in Xoroshiro128(seed), Xoroshiro128(seed=sequence):
        np.testing.assert_equal(generator.state, state_dict(sequence.generate_state(2, np.uint64)))
        assert generator.state["state"]["s"].dtype == np.uint64
        assert generator.seed_seq.entropy == seed


def test_no_seed_is_fresh():
    assert words_of(Xoroshiro128()) != words_of(Xoroshiro128(None))


@pytest.mark.parametrize(("seed", "error"), [(-1, ValueError), (1.5, TypeError), ("1", TypeError)])
def test_bad_seeds(seed, error):
    with pytest.raises(error):
        Xoroshiro128(seed)


@pytest.mark.parametrize("jumps", [0, 1, 2, 5, 37])
def test_jumped_is_a_new_generator(jumps):
    generator = Xoroshiro128(3)
    start = expected = words_of(generator)
    for _ in range(jumps):
        expected = jump(expected)
    jumped = generator.jumped(jumps)
    assert type(jumped) is Xoroshiro128 and words_of(jumped) == expected
    jumped.random_raw()
    assert words_of(generator) == start


def test_huge_jumps_end_and_add_up():
    generator = Xoroshiro128(3)
    in_two = generator.jumped(2**40).jumped(2**40 + 1)
    assert words_of(in_two) == words_of(generator.jumped(2**41 + 1))


@pytest.mark.parametrize(("jumps", "error"), [(-1, ValueError), (1.5, TypeError)])
def test_bad_jumps(jumps, error):
    with pytest.raises(error):
        Xoroshiro128(3).jumped(jumps)


def test_spawn_follows_the_seed_sequence():
    parent = Xoroshiro128(4)
    children = [*parent.spawn(2), np.random.Generator(parent).spawn(1)[0].bit_generator]
    for child, sequence in zip(children, np.random.SeedSequence(4).spawn(3), strict=True):
        assert type(child) is Xoroshiro128
        assert words_of(child) == words_of(Xoroshiro128(sequence))


def test_drives_numpy_distributions():
    assert isinstance(Xoroshiro128(7), np.random.BitGenerator)
    rng = np.random.Generator(Xoroshiro128(7))
    words = outputs(words_of(rng.bit_generator), 20)
    assert rng.integers(2**64, size=10, dtype=np.uint64).tolist() == words[:10]
    assert rng.random(10).tolist() == [(word >> 11) / 2**53 for word in words[10:]]
    pairs = rng.integers(8, size=(50_000, 2), dtype=np.uint32)  # the two halves of a word
    assert_uniform(pairs @ [8, 1], 64)
    assert_uniform(rng.random(50_000, np.float32) * 16, 16)
    bands = np.digitize(rng.normal(size=50_000), [-1, 0, 1])
    assert_law(bands, [0.158655, 0.341345, 0.341345, 0.158655])


def test_state_holds_the_spare_half_word():
    rng = np.random.Generator(Xoroshiro128(5))
    rng.random(dtype=np.float32)
    state = rng.bit_generator.state
    assert state["has_uint32"] == 1 and rng.bit_generator.jumped().state["has_uint32"] == 0
    expected = rng.random(4, np.float32)
    other = np.random.Generator(Xoroshiro128(6))
    other.bit_generator.state = state
    assert np.array_equal(other.random(4, np.float32), expected)


def test_state_is_a_copy():
    generator = at((1, 2))
    generator.state["state"]["s"][:] = 9
    assert words_of(generator) == (1, 2)


@pytest.mark.parametrize(
    ("state", "error"),
    [
        (state_dict((0, 0)), ValueError),
        (state_dict((1, 2, 3)), ValueError),
        (state_dict((1,)), ValueError),
        ({**state_dict((3, 4)), "bit_generator": "PCG64"}, ValueError),
        ((3, 4), TypeError),
    ],
)
def test_a_bad_state_is_refused_and_changes_nothing(state, error):
    generator = at((1, 2))
    with pytest.raises(error):
        generator.state = state
    assert words_of(generator) == (1, 2)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_pickles_with_its_seed_sequence(clone):
    generator = Xoroshiro128(8)
    rng = np.random.Generator(generator)
    rng.random(3, np.float32)
    generator.spawn(2)
    twin, twin_rng = clone(generator), clone(rng)
    np.testing.assert_equal(twin.state, generator.state)
    assert words_of(twin.spawn(1)[0]) == words_of(generator.spawn(1)[0])
    assert np.array_equal(twin_rng.random(5, np.float32), rng.random(5, np.float32))


def test_jumped_generators_spawn_children_of_their_own():
    def first_words():
        bits = Xoroshiro128(7)
        parents = [bits.jumped(1), bits.jumped(2), bits.jumped().jumped(2), bits]
        return [child.random_raw() for parent in parents for child in parent.spawn(2)]

    assert len(set(first_words())) == 8
    assert first_words() == first_words()
