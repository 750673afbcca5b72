"""The samplers. Their laws are for the tests to check."""

from functools import partial
from math import prod

import numpy as np

import cyops

from ..inputs import Array, Rng, arrange, labels
from .recipes import EITHER, FLOATS, LAYOUTS, RARELY, K, M, Size, Trial, need, recipe, shape_of

OPTIONS = {
    "temperature": 0.7, "top_k": 40, "top_p": 0.9, "min_p": 0.05, "replace": False,
    "return_logprobs": True, "method": "systematic",
}  # fmt: skip


def some_logits(rng: Rng, rows: int | None, classes: int, dtype: str, layout: str) -> Array:
    return arrange((2 * rng.standard_normal(shape_of(rows, classes))).astype(dtype), layout)


def filtered(scores: Array, option: str | None) -> Array:
    """The softmax's numerators, with those that a filter drops set to 0."""
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    if option == "top_k" and weights.shape[-1] > 40:
        weights *= weights >= np.partition(weights, -40)[..., -40, None]
    elif option == "top_p":
        ranked = np.sort(weights)
        sums = ranked.cumsum(-1)
        weights *= weights >= np.take_along_axis(
            ranked, (sums < 0.1 * sums[..., -1:]).sum(-1, keepdims=True), -1
        )
    elif option == "min_p":
        weights *= weights >= 0.05
    return weights


def by_running_sum(rng: Rng, weights: Array, draws: int | None, systematic: bool) -> Array:
    sums = weights.cumsum(-1)
    shape = (*sums.shape[:-1], draws or 1)
    points = (
        (np.arange(draws or 1) + rng.random((*shape[:-1], 1))) / shape[-1]
        if systematic
        else rng.random(shape)
    )
    if sums.ndim == 1:
        return sums.searchsorted(points * sums[-1])
    if draws is None:
        return (sums < points * sums[:, -1:]).sum(-1, keepdims=True)
    rows = np.arange(len(sums))[:, None]
    found = (sums / sums[:, -1:] + rows).ravel().searchsorted(points + rows)
    return found - rows * sums.shape[-1]


def by_keys(rng: Rng, weights: Array, draws: int) -> Array:
    keys = rng.standard_exponential(weights.shape) / weights
    if 2 * draws > keys.shape[-1]:
        return keys.argsort()[..., :draws]
    best = keys.argpartition(draws)[..., :draws]
    return np.take_along_axis(best, np.take_along_axis(keys, best, -1).argsort(), -1)


@recipe(
    14, rows=Size(M, 0.25), classes=Size(M), draws=Size(M, 0.5), dtype=FLOATS, layout=LAYOUTS,
    option=[None] * 3 + [*OPTIONS, "replace", "probs", "greedy", "temperatures", "mask"],
)  # fmt: skip
def categorical(
    rng: Rng, rows: int | None, classes: int, draws: int | None, dtype: str, layout: str,
    option: str | None,
) -> Trial:  # fmt: skip
    result, logits = (
        shape_of(rows, draws, most=2 * M),
        some_logits(rng, rows, classes, dtype, layout),
    )
    need(option not in ("replace", "method") or draws)
    need(option != "replace" or (draws or 0) <= classes)
    need(option != "greedy" or not draws)
    heat, mask = rng.uniform(0.5, 2, logits.shape[:-1]).astype("f4"), rng.random(logits.shape) < 0.5
    mask[..., 0], probs, column = True, np.exp(logits / 2), heat[..., None]
    options = {"logits": logits} | {
        "probs": {"logits": None, "probs": probs}, "greedy": {"temperature": 0},
        "temperatures": {"temperature": heat}, "mask": {"mask": mask},
    }.get(str(option), {option: OPTIONS[option]} if option in OPTIONS else {})  # fmt: skip

    def numpys() -> object:
        scores = probs if option == "probs" else logits
        scores = scores.astype("f4") if dtype == "f2" else scores
        if option in ("temperature", "temperatures"):
            scores = scores / (0.7 if option == "temperature" else column)
        elif option == "mask":
            scores = np.where(mask, scores, -np.inf)
        weights = scores if option == "probs" else filtered(scores, option)
        if option == "replace":
            return by_keys(rng, weights, draws or 1)
        drawn = by_running_sum(rng, weights, draws, option == "method")
        if option != "return_logprobs":
            return drawn.reshape(result)
        chances = np.take_along_axis(weights, drawn.clip(0, classes - 1), -1) / weights.sum(
            -1, keepdims=True
        )
        return drawn.reshape(result), np.log(chances).reshape(result)

    ours = partial(cyops.categorical, num_samples=draws, seed=rng, **options)
    theirs = partial(np.argmax, logits, axis=-1) if option == "greedy" else numpys
    return Trial(ours, [theirs], logits.size + prod(result), random=option != "greedy")


@recipe(2, rows=Size(M, 0.2), classes=Size(M), k=Size(10 * K), dtype=FLOATS[:-1], layout=LAYOUTS)
def top_logprobs(
    rng: Rng, rows: int | None, classes: int, k: int, dtype: str, layout: str
) -> Trial:
    need(k <= classes)
    logits = some_logits(rng, rows, classes, dtype, layout)

    def numpys() -> Array:
        best = logits.argpartition(-k)[..., -k:]
        best = np.take_along_axis(best, np.take_along_axis(logits, best, -1).argsort(), -1)
        top = np.take_along_axis(logits, best[..., ::-1], -1)
        return top - top[..., :1] - np.log(np.exp(logits - top[..., :1]).sum(-1, keepdims=True))

    return Trial(
        lambda: cyops.top_logprobs(logits, k).logprobs, [numpys], logits.size + (rows or 1) * k
    )


@recipe(
    7, law=["uniform", "log-uniform", "unigram", "learned", "priority"], n=Size(2 * M),
    draws=Size(2 * M), part=[None] * 6 + [0.1, 0.5, 1],
    call=["draw", "draw", "unique", "unique", "exclude", "sample", "probability", "change"],
)  # fmt: skip
def candidates(rng: Rng, law: str, n: int, draws: int, part: float | None, call: str) -> Trial:
    draws = draws if part is None else max(int(part * n), 1)
    need(call not in ("unique", "sample") or draws <= n)
    need(call != "change" or law in ("learned", "priority"))
    need(call != "exclude" or n > 1)
    weights = np.log1p(1 / np.arange(1, n + 1))
    if law in ("uniform", "log-uniform"):
        sampler = (cyops.UniformSampler if law == "uniform" else cyops.LogUniformSampler)(n)
    elif law == "learned":
        sampler = cyops.LearnedUnigramSampler(n)
    else:
        sampler = (cyops.UnigramSampler if law == "unigram" else cyops.PrioritySampler)(weights)
    chances, ids, amounts = (
        sampler.probability(np.arange(n)),
        labels(rng, draws, n),
        rng.random(draws),
    )
    sums = chances.cumsum()

    def repeating(size: int = draws) -> Array:
        if law == "uniform":
            return rng.integers(n, size=size)
        if law == "log-uniform":
            return np.expm1(rng.random(size) * np.log1p(n)).astype(int)
        return (sums if law == "unigram" else chances.cumsum()).searchsorted(rng.random(size))

    def avoiding() -> Array:
        drawn, again = repeating(), np.arange(draws)
        while len(again := again[drawn[again] == ids[again]]):
            drawn[again] = repeating(len(again))
        return drawn

    distinct = [partial(by_keys, rng, chances, draws)]
    if law == "uniform" or draws < n // 4:
        distinct.append(partial(rng.choice, n, draws, False, None if law == "uniform" else chances))
    match call:
        case "draw":
            return Trial(partial(sampler.draw, draws, seed=rng), [repeating], draws, True)
        case "unique":
            return Trial(partial(sampler.draw, draws, unique=True, seed=rng), distinct, draws, True)
        case "exclude":
            ours = partial(sampler.draw, (draws, 1), exclude=ids[:, None], seed=rng)
            return Trial(ours, [lambda: avoiding()[:, None]], draws, True)
        case "sample":
            true = ids[:64, None]

            def with_counts(pick) -> tuple[Array, ...]:
                drawn = pick()
                return drawn, *(-np.expm1(draws * np.log1p(-chances[c])) for c in (true, drawn))

            ours = partial(sampler.sample, true, draws, seed=rng)
            return Trial(ours, [partial(with_counts, pick) for pick in distinct], draws, True)
        case "probability":
            return Trial(
                partial(sampler.probability, ids), [lambda: chances[ids] / sums[-1]], draws
            )

    def change() -> None:
        if law == "learned":
            np.add.at(weights, ids, amounts)
        else:
            weights[ids] = amounts
        weights.cumsum(out=sums)

    ours = partial(sampler.update if law == "learned" else sampler.set, ids, amounts)
    return Trial(ours, [change], draws, True)


@recipe(1, batch=Size(100 * K), draws=Size(100 * K), n=Size(4 * M))
def accidental_hits(rng: Rng, batch: int, draws: int, n: int) -> Trial:
    need(draws <= n)
    true, sampled = labels(rng, (batch, 1), n), labels(rng, draws, n, "distinct")

    def by_search() -> tuple[Array, Array]:
        order = sampled.argsort()
        found = order[sampled.searchsorted(true[:, 0], sorter=order) % draws]
        rows = np.flatnonzero(sampled[found] == true[:, 0])
        return rows, found[rows]

    numpys = [by_search] + [lambda: np.nonzero(true == sampled)] * (batch * draws < M)
    return Trial(lambda: cyops.compute_accidental_hits(true, sampled)[:2], numpys, batch + draws)


@recipe(
    4, entries=Size(2 * M), segments=Size(M), draws=Size(10 * K, 0.5), rows=Size(M, 0.6),
    weighted=EITHER, distinct=RARELY,
)  # fmt: skip
def segment_sample(
    rng: Rng, entries: int, segments: int, draws: int | None, rows: int | None, weighted: bool,
    distinct: bool,
) -> Trial:  # fmt: skip
    need(segments <= entries and (not distinct or (draws and rows is None)))
    result = shape_of(rows or segments, draws, most=2 * M)
    offsets = np.r_[0, np.sort(labels(rng, segments - 1, entries + 1)), entries]
    probs, chosen = (
        rng.random(entries) if weighted else None,
        labels(rng, rows, segments) if rows else None,
    )
    read = entries * (rows or segments) // segments * weighted
    need(read <= 8 * M)

    def numpys() -> Array:
        starts, ends = (
            (offsets[:-1], offsets[1:])
            if chosen is None
            else (offsets[chosen], offsets[chosen + 1])
        )
        if draws:
            starts, ends = starts[:, None], ends[:, None]
        if distinct:
            keys = rng.random(entries) if probs is None else rng.random(entries) ** (1 / probs)
            order = (np.arange(segments).repeat(np.diff(offsets)) - keys).argsort()
            places = starts + np.arange(draws or 1)
            return np.where(places < ends, order.take(places, mode="clip"), -1)
        if probs is None:
            drawn = starts + (rng.random(result) * (ends - starts)).astype(int)
        else:
            sums = np.concatenate([[0], probs.cumsum()])
            drawn = (
                sums.searchsorted(sums[starts] + rng.random(result) * (sums[ends] - sums[starts]))
                - 1
            )
        return np.where(starts < ends, drawn, -1)

    options = {"probs": probs, "rows": chosen, "replace": not distinct, "seed": rng}
    ours = partial(cyops.segment_sample, offsets, draws, **options)
    return Trial(ours, [numpys], prod(result) + read, random=True)


@recipe(1, draws=Size(2 * M), method=["random", "standard_normal", "standard_exponential"])
def generator(rng: Rng, draws: int, method: str) -> Trial:
    ours = np.random.Generator(cyops.Xoroshiro128(0))
    return Trial(
        partial(getattr(ours, method), draws), [partial(getattr(rng, method), draws)], draws, True
    )
