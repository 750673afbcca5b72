"""A run in words and cells, shared by the terminal and the report."""

from statistics import geometric_mean

from .results import Row, Run
from .rivals import LIBRARIES
from .timing import format_time

# Each column's heading and its format in the terminal.
COLUMNS = {
    "workload": "<28",
    "cyops, 1": ">8",
    "cyops, all": ">10",
    "NumPy": ">8",
    "fastest peer": ">22",
    "x NumPy": ">7",
    "x peer": ">6",
    "memory, 1 / all": ">15",
}


def cells(run: Run, row: Row) -> list[str]:
    peer = row.peer
    one, every = row.share(run.one_thread, one_thread=True), row.share(run.all_threads)
    return [
        row.name,
        format_time(row.seconds("cyops", one_thread=True)),
        format_time(row.seconds("cyops")),
        format_time(row.seconds("numpy")),
        f"{LIBRARIES[peer.library]} {format_time(peer.seconds)}" if peer else "-",
        format_ratio(row.speedup("numpy")),
        format_ratio(row.speedup()),
        f"{one:.0%} / {every:.0%}" if one and every else "-",
    ]


def format_ratio(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.{2 if ratio < 10 else 1}f}"


def describe(run: Run) -> list[str]:
    """The hardware, the versions and the bandwidth, a sentence each."""
    versions = ", ".join(f"{LIBRARIES[name]} {version}" for name, version in run.versions.items())
    one, every = run.one_thread, run.all_threads
    return [
        f"{run.cpu}, {run.cores} cores; best time of each in {run.rounds} rounds or more.",
        f"Python {run.python}, {versions}.",
        f"Memory is read at {one.read / 1e9:.1f} GB/s on one thread and {every.read / 1e9:.1f} on "
        f"all; a new array is filled at {one.fill / 1e9:.1f} and {every.fill / 1e9:.1f} GB/s.",
    ]


def summarise(rows: list[Row]) -> list[str]:
    """The geometric means, and every loss."""
    lines = []
    for over, label in (None, "the fastest peer"), ("numpy", "NumPy"):
        if over is None and all(row.speedup() == row.speedup("numpy") for row in rows):
            continue
        if ratios := [ratio for row in rows if (ratio := row.speedup(over))]:
            mean = format_ratio(geometric_mean(ratios))
            lines.append(f"Geometric mean of {len(ratios)}: {mean} times the speed of {label}.")
    if losses := [f"{row.name} ({s:.2f})" for row in rows if (s := row.speedup()) and s < 1]:
        lines.append(f"Slower than the fastest peer: {', '.join(losses)}.")
    return lines
