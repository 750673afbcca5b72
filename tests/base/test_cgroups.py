"""A container's limits, on files laid out as Linux lays them out."""

import os
from math import inf

import pytest

from cyops._cgroups import ControlGroups
from tests.processes import linux_only, output_of

pytestmark = linux_only
ODD = b"caf\xe9 au:lait".decode(errors="surrogateescape")
QUOTA, PERIOD = "cpu.cfs_quota_us", "cpu.cfs_period_us"


def groups(folder, membership, files):
    for name, text in (files | {"membership": membership}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(os.fsencode(f"{text}\n"))
    return ControlGroups(str(folder), str(folder / "membership"))


@pytest.mark.parametrize(
    ("membership", "files", "cpus"),
    [
        ("0::/", {"cpu.max": "max 100000"}, inf),
        ("0::/a/b", {"a/cpu.max": "150000 100000", "a/b/cpu.max": "400000 100000"}, 1.5),
        (f"0::/{ODD}", {f"{ODD}/cpu.max": "2 1"}, 2),
        ("3:cpu,cpuacct:/a", {f"cpu/a/{QUOTA}": 6, f"cpu/a/{PERIOD}": 2}, 3),
        ("3:cpu:/", {f"cpu/{QUOTA}": -1, f"cpu/{PERIOD}": 2}, inf),
        ("3:cpu:/docker/1f", {f"cpu/{QUOTA}": 8, f"cpu/{PERIOD}": 2}, 4),
        ("4:pids:/b\n3:cpu:/docker/1f/a", {f"cpu/a/{QUOTA}": 2, f"cpu/a/{PERIOD}": 2}, 1),
        ("nonsense", {"cpu.max": "5 0"}, inf),
    ],
)
def test_cpu_quotas(membership, files, cpus, tmp_path):
    assert groups(tmp_path, membership, files).cpus() == cpus


@pytest.mark.parametrize(
    ("membership", "files", "limit"),
    [
        ("0::/", {"memory.max": "max"}, inf),
        (f"0::/a/{ODD}", {"a/memory.max": 5, f"a/{ODD}/memory.max": "max"}, 5),
        ("7:memory:/docker/1f/a", {"memory/a/memory.limit_in_bytes": 9}, 9),
    ],
)
def test_memory_limits(membership, files, limit, tmp_path):
    assert groups(tmp_path, membership, files).memory() == limit


def test_a_result_above_the_memory_limit_is_refused():
    code = """if True:
        import builtins, io
        real = open
        def fake(path, *more, **options):
            limited = str(path).endswith("memory.max")
            return io.BytesIO(b"1073741824") if limited else real(path, *more, **options)
        builtins.open = fake
        import cyops
        try:
            cyops.bincount([2**28])
        except MemoryError as error:
            print(error)
    """
    assert "control group has 1.0 GiB: x holds 268435456" in output_of(code)
