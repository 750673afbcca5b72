"""Write a saved run into the docs: the tables in performance.md, and the chart speed.svg."""

import argparse
from collections.abc import Iterable
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from . import table
from .results import Row, Run
from .workloads import CORE, DECODING_TITLE, JOBS_TITLE

COLOURS = {"target met": "#2a7fb8", "ahead, target missed": "#e5a33d", "slower": "#c8403a"}


def markdown(run: Run, groups: dict[str, list[Row]]) -> str:
    blocks = [bullets(table.describe(run))]
    for title, rows in groups.items():
        blocks += [f"### {title}", bullets(table.summarise(rows)), markdown_table(run, rows)]
    rows = [row for group in groups.values() for row in group]
    if failures := [f"{row.name}: {failure}" for row in rows for failure in row.failures]:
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


def outcome(ratio: float, target: float) -> str:
    return "slower" if ratio < 1 else "ahead, target missed" if ratio < target else "target met"


def draw_chart(run: Run, path: Path) -> None:
    bars = [
        (row.name, ratio, target)
        for row in run.rows
        if row.workload in CORE and (ratio := row.speedup()) and (target := row.workload.target)
    ]
    names, ratios, targets = zip(*bars, strict=True)
    figure = Figure(figsize=(8, 1.4 + 0.22 * len(bars)), layout="constrained")
    axes = figure.subplots()
    axes.scatter(targets, names, marker="|", color="black", label="target", zorder=3)
    for label, colour in COLOURS.items():
        if chosen := {name: r - 1 for name, r, target in bars if outcome(r, target) == label}:
            axes.barh(list(chosen), list(chosen.values()), left=1, color=colour, label=label)
    for name, ratio, target in bars:
        axes.text(1.05 * max(ratio, target), name, table.format_ratio(ratio), va="center", size=8)
    low, high = 0.9 * min(1, *ratios), 1.4 * max(*ratios, *targets)
    ticks = [tick for tick in (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200) if low < tick < high]
    axes.set(xscale="log", xlim=(low, high), ylim=(len(bars) - 0.4, -0.6))
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.minorticks_off()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(f"Speed of cyops over the fastest peer ({run.cpu}, {run.cores} cores)", size=10)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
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
    groups = run.groups()
    jobs = {title: groups.pop(title) for title in (JOBS_TITLE, DECODING_TITLE) if title in groups}
    if not any(row.speedup() for row in run.rows if row.workload in CORE):
        groups = {}
    if not (groups or jobs):
        parser.error(f"{args.file} has no workload that both cyops and a peer ran")
    for mark, chosen in ("table", groups), ("jobs", jobs):
        start, end = f"<!-- {mark}:start -->", f"<!-- {mark}:end -->"
        before, _, rest = text.partition(start)
        _, found, after = rest.partition(end)
        if not found:
            parser.error(f"{page} needs {start} and then {end}")
        if chosen:
            text = f"{before}{start}\n\n{markdown(run, chosen)}\n\n{end}{after}"
    if groups:
        draw_chart(run, args.docs / "speed.svg")
    page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
