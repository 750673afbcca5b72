"""The directions of the imports, which docs/architecture.md gives, and other rules of layout."""

import collections
import re
import subprocess
import sys

import pytest

import cyops
import cyops.dask
from tests.processes import ROOT, output_of

PACKAGE = ROOT / "cyops"
SOURCES = sorted(p for p in PACKAGE.rglob("*") if p.suffix in (".py", ".pyx", ".pxd"))
pytestmark = pytest.mark.skipif(not SOURCES, reason="needs a checkout")


def builds_on():
    page = (ROOT / "docs/architecture.md").read_text()
    rows = re.findall(r"^\| `(\w+)/` \|.*\| ([\w, ]*) \|$", page, re.M)
    return {family: {family, "base", *others.split(", ")} for family, others in rows}


def forbidden_imports(path, text):
    layer, family = path.parts[:2]
    layers = {"_core": ["_core", "_loops"], "_loops": ["_loops"]}[layer]
    imported = re.findall(r"^ *(?:from|c?import) cyops\b\.?(\w*)\.?(\w*)", text, re.M)
    imported = [(a, b) for a, b in imported if a != "_types"]  # only type checkers import it
    return [(a, b) for a, b in imported if a not in layers or b not in builds_on()[family]]


def test_a_family_imports_only_what_it_builds_on():
    paths = [source.relative_to(PACKAGE) for source in SOURCES]
    inner = [path for path in paths if path.parts[0][1:] in ("core", "loops") and path.parts[2:]]
    assert {path.parts[1] for path in inner} == set(builds_on())
    for path in inner:
        assert not forbidden_imports(path, (PACKAGE / path).read_text()), path


@pytest.mark.parametrize("line", ["from cyops._core.scatter.ext cimport a", "import cyops.compat"])
def test_a_planted_import_is_found(line):
    assert forbidden_imports((PACKAGE / "_core/base/a.pyx").relative_to(PACKAGE), line)


def test_no_folder_holds_more_than_sixteen_parts():
    modules = {source.with_suffix("") for source in SOURCES if source.stem != "__init__"}
    assert max(collections.Counter(module.parent for module in modules).values()) <= 16


def test_a_type_or_a_constant_is_defined_once():
    homes = collections.defaultdict(set)
    for source in SOURCES:
        text = source.read_text()
        names = re.findall(r"^cdef (?:struct|class|enum) (\w+)", text, re.M)
        for members in re.findall(r"^cdef enum.*:\n((?:    .*\n)+)", text, re.M):
            names += re.findall(r"^    (\w+)", members, re.M)
        for name in names:
            homes[name].add(source.with_suffix(""))
    assert not {name: places for name, places in homes.items() if len(places) > 1}


@pytest.mark.parametrize(
    ("name", "families"),
    [
        ("categorical", {"rng", "categorical"}),
        ("one_hot", {"one_hot"}),
        ("bincount", {"scatter", "bincount"}),
    ],
)
def test_a_function_loads_only_its_own_families(name, families):
    loaded = output_of(f"import sys, cyops; cyops.{name}; print(*sys.modules)")
    assert set(re.findall(r"cyops\._(?:core|loops)\.(\w+)\.", loaded)) == {"base", *families}


@pytest.mark.parametrize("module", [cyops, cyops.compat, cyops.dask])
def test_public_names_belong_to_their_public_module(module):
    items = [getattr(module, name) for name in module.__all__]
    assert {item.__module__ for item in items if callable(item)} == {module.__name__}


@pytest.mark.slow
@pytest.mark.parametrize("path", [
    source.parent / name for source in SOURCES if source.name == "kernels.pyx"
    for name in re.findall('include "(.*)"', source.read_text())
], ids=lambda path: path.stem)  # fmt: skip
def test_each_file_of_loops_names_what_it_needs(path, tmp_path):
    command = [
        "-m",
        "cython",
        "-3",
        "-X",
        "cdivision=True",
        "-I",
        ROOT,
        "-o",
        tmp_path / "a.c",
        path,
    ]
    assert subprocess.run([sys.executable, *command]).returncode == 0
