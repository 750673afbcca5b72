"""What the examples share: Python's own reference as a text, and a clock."""

import re
import time
from collections.abc import Callable
from pydoc_data.topics import topics
from typing import TypeVar

import numpy as np

Result = TypeVar("Result")


def read_words() -> tuple[np.ndarray, np.ndarray]:
    """The vocabulary, most frequent word first, and the text as positions in it."""
    text = re.findall("[a-z]+", " ".join(topics.values()).lower())
    vocabulary, words, counts = np.unique(text, return_inverse=True, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    return vocabulary[order], np.argsort(order)[words]


def side_by_side(
    plain: Callable[[], Result], ours: Callable[[], Result], rounds: int = 3, rival: str = "NumPy"
) -> tuple[Result, Result]:
    """Print the best time of each, and give their results."""
    results, seconds = {}, {plain: np.inf, ours: np.inf}
    for job in [plain, ours] * rounds:
        start = time.perf_counter()
        results[job] = job()
        seconds[job] = min(seconds[job], time.perf_counter() - start)
    slow, fast = 1e3 * seconds[plain], 1e3 * seconds[ours]
    print(f"{rival} {slow:.2f} ms, cyops {fast:.2f} ms: {slow / fast:.1f} times the speed")
    return results[plain], results[ours]
