"""Prints reference.md from the docstrings. `make reference` saves it, and `make docs` checks it."""

import inspect
import textwrap
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from numpydoc.docscrape import NumpyDocString, Parameter

import cyops
import cyops.dask
import cyops.torch
from cyops import compat

INTRODUCTION = """\
<!-- `make reference` writes this page from the docstrings. Change those instead. -->

# Reference

The examples start from these imports.

```pycon
>>> import numpy as np
>>> from cyops import *

```"""

TOPICS = {
    "Scatter": "scatter_add scatter_sub scatter_mul scatter_div scatter_min scatter_max "
    "scatter_update",
    "Counts and encodings": "bincount one_hot gather_dot",
    "Keys and bins": "factorize value_counts bucketize histogram",
    "Segments": "segment_reduce segment_scan segment_softmax segment_sort",
    "Sampling": "categorical top_logprobs TopLogprobs segment_sample Xoroshiro128",
    "Candidate samplers": "CandidateSampler UniformSampler LogUniformSampler UnigramSampler "
    "LearnedUnigramSampler PrioritySampler Candidates all_candidate_sampler "
    "uniform_candidate_sampler log_uniform_candidate_sampler fixed_unigram_candidate_sampler "
    "compute_accidental_hits AccidentalHits",
    "Settings": "get_num_threads set_num_threads show_config",
}
MODULES = compat, cyops.torch, cyops.dask
WIDTH = 88  # of a signature's lines


def signature(name: str, item: Any) -> str:
    """Without the annotations, which the docstring gives in fewer words."""
    given = inspect.signature(item)
    plain = [p.replace(annotation=p.empty) for p in given.parameters.values() if p.name != "self"]
    text = str(inspect.Signature(plain)).replace("<class 'numpy.int64'>", "np.int64")
    lines = textwrap.fill(name + text, WIDTH, subsequent_indent="    ", break_on_hyphens=False)
    return f"```text\n{lines}\n```"


def bullet(parameter: Parameter) -> str:
    head = f"**{parameter.name}**" if parameter.name else parameter.type
    if parameter.name and parameter.type:
        head += f" ({parameter.type})"
    text = textwrap.indent("\n".join(parameter.desc), "  ").strip()
    return f"- {head}: {text}" if text else f"- {head}"


def session(lines: list[str]) -> str:
    return "\n".join(["```pycon", *lines, "", "```"])


def prose(item: Any) -> Iterator[str]:
    parts = NumpyDocString(inspect.getdoc(item))
    for paragraph in "\n".join([*parts["Summary"], "", *parts["Extended Summary"]]).split("\n\n"):
        yield session(paragraph.splitlines()) if paragraph.startswith(">>>") else paragraph.rstrip()
    for section in "Parameters", "Returns", "Raises":
        if parts[section]:
            yield f"{section}:"
            yield "\n".join(map(bullet, parts[section]))
    if parts["Examples"]:
        yield session(parts["Examples"])


def entry(name: str, item: Any, level: int = 3) -> Iterator[str]:
    yield f"{'#' * level} {name}"
    if callable(item) and item not in (cyops.CandidateSampler, compat.Patch):  # no user calls these
        yield signature(name, item)
    yield from prose(item)
    if isinstance(item, type) and not issubclass(item, tuple):
        for member in vars(item):
            if not member.startswith("_"):
                yield from entry(f"{name}.{member}", getattr(item, member), level + 1)


def entries_of(module: ModuleType) -> dict[str, Any]:
    prefix = "compat" if module is compat else module.__name__
    items = {f"{prefix}.{name}": getattr(module, name) for name in module.__all__}
    return {name: item for name, item in items.items() if not hasattr(item, "at")}


def link(heading: str, text: str) -> str:
    return f"[{text}](#{heading.lower().replace('.', '').replace(' ', '-')})"


def blocks() -> Iterator[str]:
    topics = {title: names.split() for title, names in TOPICS.items()}
    listed = {name for names in topics.values() for name in names}
    if missing := set(cyops.__all__) - listed - {"__version__", "compat"}:
        raise SystemExit(f"TOPICS lacks {', '.join(sorted(missing))}")
    yield INTRODUCTION
    contents = [
        f"- {title}: {', '.join(link(name, name) for name in names)}"
        for title, names in topics.items()
    ]
    contents.append(f"- Modules: {', '.join(link(m.__name__, m.__name__) for m in MODULES)}")
    yield "\n".join(contents)
    for title, names in topics.items():
        yield f"## {title}"
        for name in names:
            yield from entry(name, getattr(cyops, name))
    for module in MODULES:
        yield f"## {module.__name__}"
        yield from prose(module)
        for name, item in entries_of(module).items():
            yield from entry(name, item)


if __name__ == "__main__":
    print("\n\n".join(filter(None, blocks())))
