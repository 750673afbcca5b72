"""The README's chart: a bar for each kind of work, and a dot for each of its workloads."""

from pathlib import Path
from statistics import geometric_mean

import matplotlib
from matplotlib.figure import Figure

from .results import Run
from .workloads import HEADLINES

BAR, AHEAD, BEHIND = "#b5d6ee", "#1d5f8c", "#c8403a"
KINDS = {
    "scatter": ("scatter/",),
    "bincount": ("bincount/",),
    "one_hot": ("one_hot/",),
    "sampling": ("sample/", "candidates/", "draw/"),
    "group-bys on ids and offsets": ("group/", "ragged/"),
    "keys to ids and counts": ("keys/",),
    "histograms": ("bins/",),
    "group-bys on data frames": ("frames/",),
    "ops of a training step": ("train/",),
}


def speedups(run: Run) -> dict[str, list[float]]:
    rows = [row for title, rows in run.groups().items() if title in HEADLINES for row in rows]
    found = {
        kind: [ratio for row in rows if row.name.startswith(prefixes) and (ratio := row.speedup())]
        for kind, prefixes in KINDS.items()
    }
    return {kind: ratios for kind, ratios in found.items() if ratios}


def draw(run: Run, path: Path) -> None:
    kinds = speedups(run)
    figure = Figure(figsize=(8, 1.3 + 0.32 * len(kinds)), layout="constrained")
    axes = figure.subplots()
    for place, ratios in enumerate(kinds.values()):
        axes.barh(place, geometric_mean(ratios) - 1, left=1, color=BAR)
        colours = [AHEAD if ratio >= 1 else BEHIND for ratio in ratios]
        axes.scatter(ratios, [place] * len(ratios), 14, colours, zorder=2)
    labels = [f"{kind}:  {geometric_mean(ratios):.1f}x" for kind, ratios in kinds.items()]
    axes.set_yticks(range(len(kinds)), labels)
    axes.invert_yaxis()
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    ticks = [tick for tick in (0.2, 0.5, 1, 2, 5, 10, 20, 50, 100) if low < tick < high]
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.minorticks_off()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(left=False)
    axes.set_xlabel("A dot is one workload, and a bar their geometric mean.")
    figure.suptitle(f"Speed of cyops over the fastest other library\n{run.cpu}, {run.cores} cores")
    # Text as text keeps the file small; a fixed salt and no date keep its diffs small.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "cyops"}):
        figure.savefig(path, metadata={"Date": None})
