"""What the programs share. None of them knows of cyops."""

import hashlib
import time
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike


def measure(job: Callable[[], Iterable[ArrayLike]]) -> None:
    """Print the job's seconds, and a digest of the bits of its results."""
    start = time.perf_counter()
    results = job()
    seconds, digest = time.perf_counter() - start, hashlib.sha256()
    for result in results:
        digest.update(np.asarray(result).tobytes())
    print(seconds, digest.hexdigest()[:16])
