"""Each family of kernels on the words of Python's own reference, checked against plain NumPy."""

import re
from collections.abc import Callable
from pydoc_data.topics import topics
from timeit import repeat
from typing import Any

import numpy as np

import cyops

rng = np.random.default_rng(0)


def race(
    title: str,
    plain: Callable[[], Any],
    ours: Callable[[], Any],
    agree: Callable[[Any, Any], bool] = np.array_equal,
) -> None:
    if not agree(plain(), ours()):
        raise SystemExit(f"{title}: cyops and NumPy disagree")
    slow, fast = (1e3 * min(repeat(call, number=1, repeat=7)) for call in (plain, ours))
    print(f"{title:<48} {slow:8.2f} ms {fast:8.2f} ms {slow / fast:6.1f}x")


def same_law(first: np.ndarray, second: np.ndarray) -> bool:
    """The two-sample Kolmogorov-Smirnov test, at a level of about one in a million."""
    size = max(first.max(), second.max()) + 1
    gap = np.cumsum(np.bincount(first, minlength=size) - np.bincount(second, minlength=size))
    return bool(np.abs(gap).max() < 2.7 * np.sqrt(2 * first.size))


def race_keys_and_segments(text: str, tokens: np.ndarray, words: np.ndarray) -> None:
    race(
        "factorize: number the words",
        lambda: np.unique(tokens, return_inverse=True)[1],
        lambda: cyops.factorize(tokens, sort=True)[0],
    )
    race(
        "value_counts: count them",
        lambda: np.unique(tokens, return_counts=True)[1],
        lambda: cyops.value_counts(tokens, sort=True)[1],
    )

    places, counts = np.linspace(0, 1, words.size), np.bincount(words)
    starts = counts.cumsum() - counts

    def medians() -> np.ndarray:
        ranked = places[np.lexsort((places, words))]
        return (ranked[starts + (counts - 1) // 2] + ranked[starts + counts // 2]) / 2

    race(
        "segment_reduce: each word's median place",
        medians,
        lambda: cyops.segment_reduce(places, words, op="median"),
        np.allclose,
    )

    def occurrences() -> np.ndarray:
        numbers = np.empty_like(words)
        numbers[words.argsort(kind="stable")] = np.arange(words.size) - starts.repeat(counts) + 1
        return numbers

    race(
        "segment_scan: number each word's occurrences",
        occurrences,
        lambda: cyops.segment_scan(words, words, op="count"),
    )

    lines = [len(re.findall("[a-z]+", line)) for line in text.splitlines()]
    offsets, rarity = np.unique(np.cumsum([0, *lines])), -np.log(counts / words.size)[words]

    def softmax() -> np.ndarray:
        firsts, lengths = offsets[:-1], np.diff(offsets)
        weights = np.exp(rarity - np.maximum.reduceat(rarity, firsts).repeat(lengths))
        return weights / np.add.reduceat(weights, firsts).repeat(lengths)

    race(
        "segment_softmax: weigh a line's words by rarity",
        softmax,
        lambda: cyops.segment_softmax(rarity, offsets=offsets),
        np.allclose,
    )

    def one_of_each() -> np.ndarray:
        sums = np.append(0, rarity.cumsum())
        return sums.searchsorted(rng.uniform(sums[offsets[:-1]], sums[offsets[1:]]), "right") - 1

    race(
        "segment_sample: draw a word from each line",
        lambda: words[one_of_each()],
        lambda: words[cyops.segment_sample(offsets, probs=rarity, seed=rng)],
        same_law,
    )
    race(
        "histogram: bin the rarities",
        lambda: np.histogram(rarity, 50)[0],
        lambda: cyops.histogram(rarity, 50)[0],
    )


def main() -> None:
    text = " ".join(topics.values()).lower()
    tokens = np.array(re.findall("[a-z]+", text))
    words, vocabulary = cyops.factorize(tokens, sort=True)
    size, counts = vocabulary.size, np.bincount(words)
    cyops.show_config()
    print(f"\n{words.size:,} words, {size:,} of them distinct\n")
    print(f"{'':<48} {'NumPy':>11} {'cyops':>11}")

    race_keys_and_segments(text, tokens, words)

    following = rng.standard_normal((size, 32), np.float32)[words[1:]]

    def add_at() -> np.ndarray:
        sums = np.zeros((size, 32), np.float32)
        np.add.at(sums, words[:-1], following)
        return sums

    race(
        "scatter: sum the vectors of each word's next",
        add_at,
        lambda: cyops.scatter_add(np.zeros((size, 32), np.float32), words[:-1], following),
    )

    raw = np.frombuffer(text.encode(), np.uint8)
    race("bincount: count the bytes", lambda: np.bincount(raw), lambda: cyops.bincount(raw))

    letters = raw[(raw >= ord("a")) & (raw <= ord("z"))] - ord("a")
    race(
        "one_hot: encode the letters",
        lambda: np.eye(26, dtype=np.float32).take(letters, axis=0),
        lambda: cyops.one_hot(letters, 26),
    )

    pairs = cyops.scatter_add(np.ones((26, 26)), (letters[:-1], letters[1:]), 1)
    logits = np.log(pairs, dtype=np.float32)[letters[:50_000]]
    race(
        "categorical: draw each letter's successor",
        lambda: np.argmax(logits + rng.gumbel(size=logits.shape), axis=1),
        lambda: cyops.categorical(logits, seed=rng),
        same_law,
    )

    sampler = cyops.UnigramSampler(counts, distortion=0.75)
    chances = counts**0.75 / np.sum(counts**0.75)
    race(
        "candidates: five negatives for each word",
        lambda: rng.choice(size, 5 * words.size, p=chances),
        lambda: sampler.draw(5 * words.size, seed=rng),
        same_law,
    )
    print("\nEvery answer matches NumPy's; for the samplers, in distribution.")


if __name__ == "__main__":
    main()
