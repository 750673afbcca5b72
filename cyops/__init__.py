"""Fast, exact scatter, bincount, one_hot and sampling kernels for NumPy arrays."""

import importlib
from typing import TYPE_CHECKING, Any

from cyops._settings import __version__, get_num_threads, set_num_threads, show_config

if TYPE_CHECKING:
    from cyops import compat
    from cyops._candidates import (
        AccidentalHits,
        all_candidate_sampler,
        compute_accidental_hits,
        fixed_unigram_candidate_sampler,
        log_uniform_candidate_sampler,
        uniform_candidate_sampler,
    )
    from cyops._core.bincount.ext import bincount
    from cyops._core.bins.ext import bucketize, histogram
    from cyops._core.categorical.ext import categorical
    from cyops._core.dots.ext import gather_dot
    from cyops._core.keys.ext import factorize, value_counts
    from cyops._core.one_hot.ext import one_hot
    from cyops._core.ragged.ext import segment_sample
    from cyops._core.scatter.ext import (
        scatter_add,
        scatter_div,
        scatter_max,
        scatter_min,
        scatter_mul,
        scatter_sub,
        scatter_update,
    )
    from cyops._core.segment.ext import segment_reduce, segment_scan, segment_softmax, segment_sort
    from cyops._generator import Xoroshiro128
    from cyops._logprobs import TopLogprobs, top_logprobs
    from cyops._samplers import (
        Candidates,
        CandidateSampler,
        LearnedUnigramSampler,
        LogUniformSampler,
        PrioritySampler,
        UniformSampler,
        UnigramSampler,
    )
else:
    # Each loads on first use, which keeps the import short.
    _HOMES = {
        "_candidates": [
            "AccidentalHits", "all_candidate_sampler", "compute_accidental_hits",
            "fixed_unigram_candidate_sampler", "log_uniform_candidate_sampler",
            "uniform_candidate_sampler",
        ],
        "_core.bincount.ext": ["bincount"],
        "_core.bins.ext": ["bucketize", "histogram"],
        "_core.categorical.ext": ["categorical"],
        "_core.dots.ext": ["gather_dot"],
        "_core.keys.ext": ["factorize", "value_counts"],
        "_core.one_hot.ext": ["one_hot"],
        "_core.ragged.ext": ["segment_sample"],
        "_core.scatter.ext": [
            "scatter_add", "scatter_div", "scatter_max", "scatter_min", "scatter_mul",
            "scatter_sub", "scatter_update",
        ],
        "_core.segment.ext": ["segment_reduce", "segment_scan", "segment_softmax", "segment_sort"],
        "_generator": ["Xoroshiro128"],
        "_logprobs": ["TopLogprobs", "top_logprobs"],
        "_samplers": [
            "Candidates", "CandidateSampler", "LearnedUnigramSampler", "LogUniformSampler",
            "PrioritySampler", "UniformSampler", "UnigramSampler",
        ],
    }  # fmt: skip

    def __getattr__(name: str) -> Any:
        if name == "compat":
            return importlib.import_module("cyops.compat")
        for home, names in _HOMES.items():
            if name in names:
                found = getattr(importlib.import_module(f"cyops.{home}"), name)
                found.__module__ = __name__  # for pickles, which must outlive the layout
                return globals().setdefault(name, found)
        raise AttributeError(f"module 'cyops' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted(__all__)


__all__ = [
    "AccidentalHits",
    "CandidateSampler",
    "Candidates",
    "LearnedUnigramSampler",
    "LogUniformSampler",
    "PrioritySampler",
    "TopLogprobs",
    "UniformSampler",
    "UnigramSampler",
    "Xoroshiro128",
    "__version__",
    "all_candidate_sampler",
    "bincount",
    "bucketize",
    "categorical",
    "compat",
    "compute_accidental_hits",
    "factorize",
    "fixed_unigram_candidate_sampler",
    "gather_dot",
    "get_num_threads",
    "histogram",
    "log_uniform_candidate_sampler",
    "one_hot",
    "scatter_add",
    "scatter_div",
    "scatter_max",
    "scatter_min",
    "scatter_mul",
    "scatter_sub",
    "scatter_update",
    "segment_reduce",
    "segment_sample",
    "segment_scan",
    "segment_softmax",
    "segment_sort",
    "set_num_threads",
    "show_config",
    "top_logprobs",
    "uniform_candidate_sampler",
    "value_counts",
]
