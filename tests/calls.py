"""One repeatable call of each family, and one that fails, for the tests of the process."""

import numpy as np

import cyops
from cyops import compat


def good_calls(n):
    """Calls with about `n` entries, each of which returns one array."""
    rng = np.random.default_rng(0)
    ids, values = rng.integers(n // 4, size=n), rng.random((n, 16), "f4")
    small, sampler = ids % 9, cyops.UnigramSampler(values[:, 0])
    words = small.astype("U3")

    def learned():
        learner = cyops.LearnedUnigramSampler(n)
        learner.update(ids)
        return learner.draw(n, seed=1)

    def priority():
        buffer = cyops.PrioritySampler(values[:, 0])
        buffer.set(ids, values[:, 1])
        return buffer.draw(n, seed=1)

    def add_at():
        target = np.zeros(n)
        compat.add.at(target, ids, 1.5)
        return target

    return {
        "scatter": lambda: cyops.scatter_add(np.zeros((n // 4, 16), "f4"), ids, values),
        "tuple": lambda: cyops.scatter_max(np.zeros((9, 9)), (small, small[::-1]), values[:, 0]),
        "bincount": lambda: cyops.bincount(ids),
        "weighted": lambda: cyops.bincount(small, values[:, 1], dtype="f4"),
        "variance": lambda: cyops.segment_reduce(values, small, 9, "var", fill_value=0),
        "softmax": lambda: cyops.segment_softmax(values, ids),
        "offsets": lambda: cyops.segment_reduce(values, offsets=[1, 3, n], op="std", gather=ids),
        "several": lambda: np.stack(cyops.segment_reduce(values, ids, op=("median", "last"))),
        "scan": lambda: cyops.segment_scan(values, ids),
        "sort": lambda: cyops.segment_sort(ids)[0],
        "factorize": lambda: cyops.factorize((ids, words), sort=True)[0],
        "categories": lambda: cyops.factorize(words.astype(object), categories=["3", "1"])[0],
        "value_counts": lambda: cyops.value_counts(words.astype("T"), values[:, 0])[1],
        "histogram": lambda: cyops.histogram((values[:, 0], ids), 7, weights=values[:, 1])[0],
        "bucketize": lambda: cyops.bucketize(values, [0.1, 0.2, 0.7]),
        "dots": lambda: cyops.gather_dot(values, ids, values, small),
        "one_hot": lambda: cyops.one_hot(small, 9, 0.9, 0.1),
        "categorical": lambda: cyops.categorical(values, seed=1),
        "filtered": lambda: cyops.categorical(values.ravel(), 5, seed=1, top_p=0.5, replace=False),
        "unique": lambda: sampler.draw((n // 4, 4), unique=True, exclude=ids[: n // 4], seed=1),
        "sample": lambda: sampler.sample(ids, n // 2, seed=1).true_expected_count,
        "learned": learned,
        "priority": priority,
        "history": lambda: sampler.draw((2, n), exclude=ids, offsets=[0, 1, 9], seed=1),
        "masked": lambda: cyops.categorical(
            values, 9, seed=1, mask=values[0] < 2, method="stratified"
        ),
        "likeliest": lambda: cyops.top_logprobs(values, 3).logprobs,
        "neighbours": lambda: cyops.segment_sample([0, 9, n], 2, probs=values[:, 0], seed=1),
        "fan-out": lambda: cyops.segment_sample(
            [0, 9, n], 5, rows=small % 2, replace=False, seed=1
        ),
        "hits": lambda: cyops.compute_accidental_hits(ids, ids[:99]).ids,
        "compat": add_at,
    }


def bad_calls():
    ids, values, sampler = np.array([0, 9]), np.array([np.nan, 1]), cyops.UnigramSampler([1, 0])
    return {
        "scatter": lambda: cyops.scatter_add(np.zeros(3), ids, values),
        "dtype": lambda: cyops.scatter_add(ids, ids, values),
        "bincount": lambda: cyops.bincount(-ids),
        "segment": lambda: cyops.segment_reduce(values, ids, 3, "mean"),
        "offsets": lambda: cyops.segment_reduce(values, offsets=ids),
        "weights": lambda: cyops.segment_reduce(values, ids, weights=values),
        "unhashable": lambda: cyops.factorize(np.array([1, []], object)),
        "edges": lambda: cyops.histogram(values, ids[::-1]),
        "one_hot": lambda: cyops.one_hot(ids, 3, mode="raise"),
        "categorical": lambda: cyops.categorical(values, top_k=1, seed=1),
        "rows": lambda: cyops.segment_sample([0, 1], rows=ids),
        "probs": lambda: cyops.segment_sample([0, 2], probs=values),
        "exclude": lambda: sampler.draw(2, exclude=0, seed=1),
        "sample": lambda: sampler.sample(ids, 1, seed=1),
    }


def digest(calls):
    return [call().tobytes() for call in calls.values()]
