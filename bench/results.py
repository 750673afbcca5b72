"""The numbers of a run, the ratios drawn from them, and their JSON form."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from .machine import Bandwidth
from .workloads import GROUPS, WORKLOADS, Workload


@dataclass(frozen=True)
class Timing:
    library: str
    spelling: str
    one_thread: bool
    seconds: float


@dataclass(frozen=True)
class Row:
    name: str
    timings: list[Timing]
    failures: list[str]

    @property
    def workload(self) -> Workload:
        return WORKLOADS[self.name]

    @property
    def peer(self) -> Timing | None:
        """The fastest contender other than cyops."""
        peers = [t for t in self.timings if t.library != "cyops"]
        return min(peers, key=lambda t: t.seconds, default=None)

    def seconds(self, library: str, one_thread: bool = False) -> float | None:
        times = [
            t.seconds for t in self.timings if (t.library, t.one_thread) == (library, one_thread)
        ]
        return min(times, default=None)

    def speedup(self, over: str | None = None) -> float | None:
        """A library's time, by default the fastest peer's, divided by ours on all threads."""
        theirs = self.seconds(over) if over else self.peer and self.peer.seconds
        ours = self.seconds("cyops")
        return theirs / ours if theirs and ours else None

    def share(self, bandwidth: Bandwidth, one_thread: bool = False) -> float | None:
        """The time that moving the workload's bytes alone would take, as a share of ours."""
        floor = self.workload.reads / bandwidth.read + self.workload.fills / bandwidth.fill
        ours = self.seconds("cyops", one_thread)
        return floor / ours if floor and ours else None


@dataclass(frozen=True)
class Run:
    cpu: str
    cores: int
    python: str
    versions: dict[str, str]
    rounds: int
    one_thread: Bandwidth
    all_threads: Bandwidth
    rows: list[Row] = field(default_factory=list)

    def groups(self) -> dict[str, list[Row]]:
        found = {title: [r for r in self.rows if r.workload in g] for title, g in GROUPS.items()}
        return {title: rows for title, rows in found.items() if rows}

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        data = json.loads(path.read_text())
        for key in "one_thread", "all_threads":
            data[key] = Bandwidth(**data[key])
        data["rows"] = [
            Row(row["name"], [Timing(**timing) for timing in row["timings"]], row["failures"])
            for row in data["rows"]
        ]
        return cls(**data)
