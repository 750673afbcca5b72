"""Write a saved run into the docs: the tables in performance.md, and the chart speed.svg."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from . import chart, table
from .results import Row, Run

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
    if not chart.speedups(run):
        parser.error(f"{args.file} has no workload that both cyops and a peer ran")
    before, _, rest = text.partition(START)
    _, found, after = rest.partition(END)
    if not found:
        parser.error(f"{page} needs {START} and then {END}")
    chart.draw(run, args.docs / "pictures/speed.svg")
    page.write_text(f"{before}{START}\n\n{markdown(run)}\n\n{END}{after}", encoding="utf-8")


if __name__ == "__main__":
    main()
