"""The registry: every workload, with its inputs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial

from . import frames, inputs

K, M = 1_000, 1_000_000


@dataclass(frozen=True)
class Workload:
    name: str
    about: str
    kind: str  # the function that spells it in each module of `rivals`
    make: Callable[..., inputs.Inputs]  # takes a generator
    reads: float = 0  # bytes that a memory-bound workload must read
    fills: float = 0  # bytes of new result that it must write


# fmt: off
CORE = [
    Workload("scatter/flat-hot", "add 10M float64 into 1,000", "scatter_add",
             partial(inputs.scatter, entries=10 * M, slots=K, dtype="f8"),
             reads=160e6),
    Workload("scatter/flat-cold", "add 10M float32 into 20M", "scatter_add",
             partial(inputs.scatter, entries=10 * M, slots=20 * M),
             reads=200e6),
    Workload("scatter/rows-64", "add 1M x 64 float32 into 100k rows, Zipf", "scatter_add",
             partial(inputs.scatter, entries=M, slots=100 * K, width=64, skew="zipf"),
             reads=285e6),
    Workload("scatter/rows-3", "add 3M x 3 float64 into 200k rows", "scatter_add",
             partial(inputs.scatter, entries=3 * M, slots=200 * K, width=3, dtype="f8"),
             reads=101e6),
    Workload("scatter/max-16", "max of 1M x 16 float32 into 100k rows", "scatter_max",
             partial(inputs.scatter, entries=M, slots=100 * K, width=16),
             reads=78e6),
    Workload("scatter/update-64", "assign 500k distinct rows of 64 float32 into 1M",
             "scatter_update",
             partial(inputs.scatter, entries=500 * K, slots=M, width=64, skew="distinct"),
             reads=260e6),
    Workload("scatter/grid", "add 5M float64 at (y, x) into 1024 x 1024", "scatter_grid",
             partial(inputs.grid, entries=5 * M, side=1024),
             reads=128e6),
    Workload("scatter/graph", "gather, scale and add: 2M edges, 100k nodes x 64 float32",
             "scatter_graph",
             partial(inputs.graph, edges=2 * M, nodes=100 * K, width=64),
             reads=91e6),
    Workload("scatter/mean-16", "mean of 1M x 16 float32 in 10k segments", "segment_mean",
             partial(inputs.segments, entries=M, slots=10 * K, width=16),
             reads=72e6),
    Workload("scatter/tiny", "add 32 float64 into 100", "scatter_add",
             partial(inputs.scatter, entries=32, slots=100, dtype="f8")),

    Workload("bincount/bytes", "30M uint8, bell-shaped, 256 bins", "bincount",
             partial(inputs.counts, entries=30 * M, bins=256, index="u1", skew="bell"),
             reads=30e6),
    Workload("bincount/int64", "10M int64 into 1,000", "bincount",
             partial(inputs.counts, entries=10 * M, bins=K),
             reads=80e6),
    Workload("bincount/runs", "10M sorted int32 into 20", "bincount",
             partial(inputs.counts, entries=10 * M, bins=20, index="i4", skew="sorted"),
             reads=40e6),
    Workload("bincount/wide", "10M int32, Zipf, into 2M", "bincount",
             partial(inputs.counts, entries=10 * M, bins=2 * M, index="i4", skew="zipf"),
             reads=40e6, fills=16e6),
    Workload("bincount/weighted", "10M int32 into 1,000, float64 weights", "bincount",
             partial(inputs.counts, entries=10 * M, bins=K, index="i4", weights="f8"),
             reads=120e6),
    Workload("bincount/per-row", "4096 x 2048 int32, 256 bins a row", "bincount_rows",
             partial(inputs.counts, entries=(4096, 2048), bins=256, index="i4"),
             reads=34e6, fills=8e6),
    Workload("bincount/tiny", "100 into 10", "bincount",
             partial(inputs.counts, entries=100, bins=10)),

    Workload("one_hot/narrow", "2M labels, depth 10, float32", "one_hot",
             partial(inputs.classes, entries=2 * M, depth=10),
             reads=16e6, fills=80e6),
    Workload("one_hot/smooth", "1,024 labels, depth 1,000, on 0.9, off 1e-4", "one_hot_smooth",
             partial(inputs.smoothed, entries=1024, depth=K, on=0.9, off=1e-4)),
    Workload("one_hot/channels", "8 x 512 x 512 labels, depth 21, axis 1", "one_hot",
             partial(inputs.classes, entries=(8, 512, 512), depth=21, axis=1),
             reads=17e6, fills=176e6),
    Workload("one_hot/tiny", "64 labels, depth 10", "one_hot",
             partial(inputs.classes, entries=64, depth=10)),

    Workload("sample/vocab", "64 x 128k float32 logits, one draw a row", "sample_rows",
             partial(inputs.logits, rows=64, classes=128 * K, sd=3),
             reads=33e6),
    Workload("sample/many", "2M draws from one row of 50k logits", "sample_many",
             partial(inputs.logits, classes=50 * K, draws=2 * M)),
    Workload("sample/policy", "200k x 10 logits, one draw a row", "sample_rows",
             partial(inputs.logits, rows=200 * K, classes=10)),
    Workload("sample/top-p", "16 x 128k logits, top-p 0.9", "sample_top_p",
             partial(inputs.logits, rows=16, classes=128 * K, sd=3, p=0.9)),
    Workload("sample/distinct", "1,000 of 1M logits, without replacement", "sample_distinct",
             partial(inputs.logits, classes=M, draws=K)),
    Workload("sample/tiny", "one draw from 10 logits, with a generator", "sample_one",
             partial(inputs.logits, classes=10)),

    Workload("candidates/log-uniform", "8,192 unique of 800k, 512 true classes", "log_uniform",
             partial(inputs.candidates, batch=512, draws=8192, n=800 * K)),
    Workload("candidates/unigram", "100k with repeats from a built table of 200k", "unigram",
             partial(inputs.unigrams, n=200 * K, draws=100 * K)),
    Workload("candidates/hits", "4,096 true classes against 8,192 sampled", "hits",
             partial(inputs.hits, batch=4096, draws=8192, n=800 * K)),
]

SPECIALIST_JOBS = [
    Workload("ragged/graph", "CSR of 2M entries times 100k x 64 float32", "sparse_product",
             partial(inputs.sparse_rows, entries=2 * M, nodes=100 * K, width=64),
             reads=42e6, fills=26e6),
    Workload("ragged/bags", "16k bags of about 40 rows, Zipf, from 1M x 64 float32", "bag_sums",
             partial(inputs.bags, entries=640 * K, segments=16 * K, rows=M, width=64)),
    Workload("ragged/sum", "10M float32 in 1M segments, by offsets", "ragged_sum",
             partial(inputs.ragged, entries=10 * M, segments=M),
             reads=48e6, fills=4e6),
    Workload("ragged/softmax", "4M float32 in 200k segments, by offsets", "ragged_softmax",
             partial(inputs.ragged, entries=4 * M, segments=200 * K),
             reads=18e6, fills=16e6),
    Workload("ragged/sorted", "max of 10M, by sorted int32 ids in runs of 5,000", "sorted_max",
             partial(inputs.groups, entries=10 * M, n=2 * K, skew="sorted", index="i4"),
             reads=120e6),
    Workload("group/stats", "count, mean, std, min and max of 10M in 1,000 groups", "group_stats",
             partial(inputs.groups, entries=10 * M, n=K),
             reads=160e6),
    Workload("group/argmax", "10M in 1,000 groups", "group_argmax",
             partial(inputs.groups, entries=10 * M, n=K),
             reads=160e6),
    Workload("group/median", "10M in 10k groups", "group_median",
             partial(inputs.groups, entries=10 * M, n=10 * K)),
    Workload("group/cumsum", "10M in 1,000 groups", "group_cumsum",
             partial(inputs.groups, entries=10 * M, n=K),
             reads=160e6, fills=80e6),
    Workload("group/climate", "monthly mean of 3,650 x 16,200 float32, 5% NaN", "group_nanmean",
             partial(inputs.daily_grids, days=3650, cells=16_200, missing=0.05),
             reads=237e6),
    Workload("keys/counts", "counts of 10M int64, Zipf over 100k sparse values", "key_counts",
             partial(inputs.sparse_keys, entries=10 * M, n=100 * K, skew="zipf"),
             reads=80e6),
    Workload("keys/many", "codes of 10M int64, from 3M sparse values", "key_codes",
             partial(inputs.sparse_keys, entries=10 * M, n=3 * M),
             reads=80e6, fills=103e6),
    Workload("keys/two", "mean of 10M by a sparse key and a year, 100 values each", "two_key_mean",
             partial(inputs.keyed_years, entries=10 * M, n=100),
             reads=240e6),
    Workload("keys/words", "codes of 3M U15 strings, Zipf over 50k", "key_codes",
             partial(inputs.words, entries=3 * M, n=50 * K, longest=15),
             reads=180e6, fills=24e6),
    Workload("bins/even", "10M into 256 equal bins", "even_bins",
             partial(inputs.measurements, entries=10 * M, n=256),
             reads=80e6),
    Workload("bins/edges", "10M log-normal into 200 uneven bins", "uneven_bins",
             partial(inputs.skewed_measurements, entries=10 * M, n=200),
             reads=80e6),
    Workload("bins/grid", "10M weighted points into 512 x 512", "grid_bins",
             partial(inputs.weighted_points, entries=10 * M, n=512),
             reads=240e6),
    Workload("bins/image", "4096 x 4096 uint16 into 4,096 bins", "image_bins",
             partial(inputs.image, side=4096, bits=12),
             reads=34e6),
    Workload("draw/neighbours", "one weighted draw in each of 200k segments, 4M float32",
             "neighbours", partial(inputs.weighted_edges, entries=4 * M, segments=200 * K),
             reads=18e6),
    Workload("draw/history", "65,536 x 5 negatives of 50k, avoiding histories of about 100",
             "unseen", partial(inputs.histories, users=65_536, length=100, n=50 * K, draws=5),
             reads=53e6),
    Workload("draw/resample", "systematic resampling of 2M particles", "resample",
             partial(inputs.particle_weights, n=2 * M),
             reads=16e6, fills=16e6),
    Workload("draw/replay", "draw 256 of 1M priorities, and set them", "replay",
             partial(inputs.priorities, n=M, draws=256)),
]

group_by = partial(frames.group_by, rows=5 * M)
FRAMES = [
    Workload("frames/string", "pandas: sum of int32 by 100 short strings", "frame_groups",
             partial(group_by, holder="pandas", op="sum", keys=[("short", 100)], dtype="i4")),
    Workload("frames/two-strings", "polars: the same by two such columns", "frame_groups",
             partial(group_by, holder="polars", op="sum", keys=[("short", 100)] * 2, dtype="i4")),
    Workload("frames/many-strings", "polars: mean by 50k strings of 18 bytes", "frame_groups",
             partial(group_by, holder="polars", op="mean", keys=[("long", 50 * K)])),
    Workload("frames/category", "pandas: mean by a Categorical of 50k", "frame_groups",
             partial(group_by, holder="pandas", op="mean", keys=[("category", 50 * K)])),
    Workload("frames/zoned", "pandas: mean by 7,000 hours with a zone", "frame_groups",
             partial(group_by, holder="pandas", op="mean", keys=[("hours", 7 * K)])),
    Workload("frames/nullable", "Arrow, 40 chunks: mean of int32 with 5% nulls, by 1,000 integers",
             "frame_groups",
             partial(group_by, holder="arrow", op="mean", keys=[("integers", K)], dtype="i4",
                     missing=0.05, chunks=40)),
    Workload("frames/six-keys", "pandas: sum by three strings and three integers, most distinct",
             "frame_groups",
             partial(group_by, holder="pandas", op="sum", dtype="i4", keys=[
                 ("short", 100), ("short", 100), ("medium", 50 * K),
                 ("integers", 100), ("integers", 100), ("integers", 50 * K)])),
]

TRAINING = [
    Workload("train/dots", "gather_dot of 1M pairs of rows from 100k x 64", "gather_dot",
             partial(inputs.messages, edges=M, nodes=100 * K, row=(64,)),
             reads=42e6, fills=4e6),
    Workload("train/per-row", "scatter_add of 4096 x 1024 within each row, into zeros",
             "scatter_per_row", partial(inputs.per_row, rows=4096, entries=1024),
             reads=50e6, fills=17e6),
    Workload("train/multi-hot", "4096 x 30 labels into 5,000, binary, as float32", "multi_hot",
             partial(inputs.counts, entries=(4096, 30), bins=5 * K),
             reads=1e6, fills=82e6),
    Workload("train/max-argmax", "both, of 1M x 64 by ids in 50k segments", "max_argmax",
             partial(inputs.segments, entries=M, slots=50 * K, width=64),
             reads=264e6, fills=38e6),
    Workload("train/sum-64", "their sum", "segment_sum",
             partial(inputs.segments, entries=M, slots=50 * K, width=64),
             reads=264e6, fills=13e6),
    Workload("train/sorted-64", "gather, scale and add at 2M sorted indices, 100k x 64",
             "sorted_graph",
             partial(inputs.graph, edges=2 * M, nodes=100 * K, width=64, skew="sorted"),
             reads=91e6),
]

DROP_INS = [
    Workload("compat/unique-rows", "1M x 3 int64, most rows distinct, with the inverse",
             "unique_rows", partial(inputs.dense_keys, entries=(M, 3), n=100 * K)),
    Workload("compat/unique-objects", "1M strings as objects, Zipf over 50k", "unique_objects",
             partial(inputs.words, entries=M, n=50 * K, longest=15)),
    Workload("compat/digitize", "1M log-normal into 50 uneven bins", "digitize",
             partial(inputs.skewed_measurements, entries=M, n=50)),
    Workload("compat/isin", "1M sparse int64 among 10k", "isin",
             partial(inputs.sparse_keys, entries=M, n=200 * K)),
]

DECODING = [
    Workload("decode/plain", "64 x 128k float32 logits, one draw a row", "sample_rows",
             partial(inputs.logits, rows=64, classes=128 * K, sd=3)),
    Workload("decode/mask", "the same, under a mask of bools", "sample_masked",
             partial(inputs.masked_logits, rows=64, classes=128 * K)),
    Workload("decode/packed", "the same, under a mask of bits", "sample_packed",
             partial(inputs.masked_logits, rows=64, classes=128 * K)),
    Workload("decode/top-5", "the five largest log-probabilities of each row", "top_logprobs",
             partial(inputs.logits, rows=64, classes=128 * K, sd=3)),
]

JOBS = [
    Workload("jobs/confusion", "confusion matrix of 8M uint8 pixels, 19 classes, 255 ignored",
             "confusion", partial(inputs.masks, shape=(16, 512, 1024), n=19)),
    Workload("jobs/aggregate", "mean of neighbours: 500k edges, 50k nodes x 32 float32",
             "aggregate", partial(inputs.messages, edges=500 * K, nodes=50 * K, row=(32,))),
    Workload("jobs/attention", "graph attention: 200k edges, 20k nodes, 4 heads x 16",
             "attention",
             partial(inputs.attention, edges=200 * K, nodes=20 * K, heads=4, width=16)),
    Workload("jobs/embedding", "update 8,192 x 6 rows of a 100k x 128 embedding, Zipf",
             "embedding",
             partial(inputs.embedding, words=100 * K, width=128, batch=8192, per_example=6)),
    Workload("jobs/deposit", "500k particles onto a periodic 64 x 64 x 64 grid",
             "deposit", partial(inputs.particles, n=500 * K, side=64)),
    Workload("jobs/assembly", "dense stiffness matrix of 1,000 bricks, 24 x 24 each",
             "assembly", partial(inputs.mesh, side=10)),
    Workload("jobs/col2im", "col2im of a 3 x 3 kernel: 32 images of 16 x 32 x 32",
             "col2im", partial(inputs.columns, batch=32, channels=16, side=32)),
    Workload("jobs/k-means", "256 new centres from 500k x 32 float32 points",
             "centres", partial(inputs.clusters, points=500 * K, width=32, k=256)),
    Workload("jobs/variance", "group-by variance of 5M rows: int8 codes with -1, NaN values",
             "variance", partial(inputs.column, rows=5 * M, n=50)),
]

# Each of these is why a planner has one more method.
METHODS = [
    Workload("methods/labels", "counts of 10M labels from 0 to 99", "key_counts",
             partial(inputs.dense_keys, entries=10 * M, n=100)),
    Workload("methods/sorted-keys", "codes of 2M sorted ids, most of them distinct", "key_codes",
             partial(inputs.dense_keys, entries=2 * M, n=4 * M, skew="sorted")),
    Workload("methods/unique", "sorted counts of 2M int64, most of them distinct", "sorted_counts",
             partial(inputs.sparse_keys, entries=2 * M, n=4 * M)),
    Workload("methods/last-token", "the last row of 512 sequences, 200k x 256 float32 in all",
             "ragged_last", partial(inputs.sequences, entries=200 * K, segments=512, width=256)),
    Workload("methods/bounding-box", "max of 2M x 3 float32 points in 2,000 clouds", "ragged_max",
             partial(inputs.sequences, entries=2 * M, segments=2 * K, width=3)),
    Workload("methods/quarters", "means by quarter of 200k x 12 months", "means_across",
             partial(inputs.across, rows=200 * K, entries=12, n=4)),
    Workload("methods/few-columns", "add 3 columns into 4 of 1M rows", "add_across",
             partial(inputs.across, rows=M, entries=3, n=4)),
    Workload("methods/neighbours", "5 distinct weighted draws in each of 100k segments of 20",
             "distinct_neighbours",
             partial(inputs.weighted_edges, entries=2 * M, segments=100 * K)),
]
# fmt: on

UNSIZED = [
    replace(w, name=f"{w.name}-no-length", make=partial(w.make, sized=False))
    for w in CORE
    if w.name.startswith("bincount/")
]

# The README gives the figures of these, and the chart shows them.
HEADLINES = {
    "Kernels on dense ids, beside the general libraries": CORE,
    "Jobs on offsets, keys and measurements, beside the specialists": SPECIALIST_JOBS,
    "From a frame of 5M rows to the answer, beside the libraries that hold it": FRAMES,
    "In a training step, in float32": TRAINING,
}
GROUPS = {
    **HEADLINES,
    "Drop-ins, beside NumPy": DROP_INS,
    "A step of decoding": DECODING,
    "Counting with no length given": UNSIZED,
    "Whole jobs, beside NumPy": JOBS,
    "Calls that have a method of their own, beside NumPy": METHODS,
}
WORKLOADS = {workload.name: workload for group in GROUPS.values() for workload in group}


def matches(name: str, patterns: list[str] | None) -> bool:
    """Whether any pattern occurs in the name. Patterns take shell wildcards; `$` is the end."""
    return not patterns or any(fnmatchcase(f"{name}$", f"*{pattern}*") for pattern in patterns)
