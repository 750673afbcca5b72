"""The limits that Linux's control groups, and so a container, set on this process."""

from __future__ import annotations

import math
import os


def _read(path: str) -> str:
    """A group's name may be any bytes, which `open` takes back as they are decoded here."""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


class ControlGroups:
    def __init__(self, root: str = "/sys/fs/cgroup", membership: str = "/proc/self/cgroup") -> None:
        self._root = root
        self._memberships = [line.split(":", 2) for line in _read(membership).split("\n")]

    def _folders(self, controller: str) -> set[str]:
        """This process's groups and those above them, under version 2 and version 1."""
        folders = {self._root, f"{self._root}/{controller}"}
        for _, controllers, path in (fields for fields in self._memberships if len(fields) == 3):
            if controllers and controller not in controllers.split(","):
                continue
            mount = f"{self._root}/{controller}" if controllers else self._root
            # A container may see the path from the host's root, with only its own part mounted.
            names = path.split("/")[1:]
            while names and not os.path.isdir("/".join([mount, *names])):
                del names[0]
            folders.update("/".join([mount, *names[: n + 1]]) for n in range(len(names)))
        return folders

    def cpus(self) -> float:
        """The tightest quota."""
        cpus = math.inf
        for folder in self._folders("cpu"):
            quota = _read(f"{folder}/cpu.max").split() or [
                _read(f"{folder}/cpu.cfs_{part}_us").strip() for part in ("quota", "period")
            ]
            if len(quota) == 2 and all(word.isdecimal() and int(word) for word in quota):
                cpus = min(cpus, int(quota[0]) / int(quota[1]))
        return cpus

    def memory(self) -> float:
        """The tightest limit, in bytes."""
        limits = [
            (_read(f"{folder}/memory.max") or _read(f"{folder}/memory.limit_in_bytes")).strip()
            for folder in self._folders("memory")
        ]
        return min((int(limit) for limit in limits if limit.isdecimal()), default=math.inf)
