"""Write a saved run into the docs: the tables in performance.md, and the chart speed.svg."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from statistics import geometric_mean

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from . import table
from .results import Row, Run
from .workloads import HEADLINES

AHEAD, BEHIND = "#2a7fb8", "#c8403a"
START, END = "<!-- tables:start -->", "<!-- tables:end -->"


def markdown(run: Run) -> str:
    blocks = [bullets(table.describe(run))]
    for title, rows in run.groups().items():
        blocks += [f"### {title}", bullets(table.summarise(rows)), markdown_table(run, rows)]
    if failures := [f"{row.name}: {failure}" for row in run.rows for failure in row.failures]:
        blocks += ["### Contenders that failed their check", bullets(failures)]
    return "\n\n".join(filter(None, blocks))


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def markdown_table(run: Run, rows: list[Row]) -> str:
    first, *others = table.COLUMNS
    lines = [[first, "input", *others], ["---", "---", *["--:"] * len(others)]]
    for row in rows:
        name, *cells = table.cells(run, row)
        lines.append([name, row.workload.about, *cells])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def draw_bars(axes: Axes, title: str, ratios: dict[str, float]) -> None:
    colours = [AHEAD if ratio >= 1 else BEHIND for ratio in ratios.values()]
    axes.barh(list(ratios), [ratio - 1 for ratio in ratios.values()], left=1, color=colours)
    for name, ratio in ratios.items():
        axes.text(1.05 * max(ratio, 1), name, table.format_ratio(ratio), va="center", size=8)
    low, high = 0.9 * min(1, *ratios.values()), 1.6 * max(1, *ratios.values())
    ticks = [tick for tick in (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200) if low < tick < high]
    axes.set(xscale="log", xlim=(low, high), ylim=(len(ratios) - 0.4, -0.6))
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.minorticks_off()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    mean = table.format_ratio(geometric_mean(ratios.values()))
    axes.set_title(title.replace(", beside", ",\nbeside") + f": {mean}x in the mean", size=10)


def draw_chart(run: Run, panels: dict[str, dict[str, float]], path: Path) -> None:
    figure = Figure(figsize=(11, 1.6 + 0.21 * max(map(len, panels.values()))), layout="constrained")
    for axes, title in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        draw_bars(axes, title, panels[title])
    figure.suptitle(f"Speed of cyops over the fastest peer ({run.cpu}, {run.cores} cores)")
    # Text as text keeps the file small; a fixed salt and no date keep its diffs small.
    style = {"svg.fonttype": "none", "svg.hashsalt": "cyops"}
    with matplotlib.rc_context(style):
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.report", description=__doc__)
    parser.add_argument("file", type=Path, help="written by python -m bench --json")
    parser.add_argument("--docs", type=Path, default=Path("docs"), help="default: %(default)s")
    args = parser.parse_args()
    page = args.docs / "performance.md"
    try:
        run, text = Run.load(args.file), page.read_text(encoding="utf-8")
    except OSError as error:
        parser.error(str(error))
    panels = {
        title: ratios
        for title, rows in run.groups().items()
        if title in HEADLINES and (ratios := {r.name: s for r in rows if (s := r.speedup())})
    }
    if not panels:
        parser.error(f"{args.file} has no workload that both cyops and a peer ran")
    before, _, rest = text.partition(START)
    _, found, after = rest.partition(END)
    if not found:
        parser.error(f"{page} needs {START} and then {END}")
    draw_chart(run, panels, args.docs / "speed.svg")
    page.write_text(f"{before}{START}\n\n{markdown(run)}\n\n{END}{after}", encoding="utf-8")


if __name__ == "__main__":
    main()
