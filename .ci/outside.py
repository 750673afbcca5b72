"""Run other projects' tests under `python` and under `python -m cyops`.

The status is 1 if any test passes without the patch, and not with it.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

# NumPy's own tests of the patched functions, and those of the modules that call them most.
SUITES = {
    "numpy.lib.tests": [
        "test_arraysetops", "test_function_base", "test_histograms", "test_twodim_base",
    ],
    "numpy._core.tests": ["test_overrides", "test_ufunc", "test_numeric"],
    "numpy.ma.tests": ["test_extras"],
    "scipy.stats.tests": ["test_binned_statistic", "test_contingency", "test_crosstab"],
    "scipy.ndimage.tests": ["test_measurements"],
    "scipy.cluster.tests": ["test_vq"],
    "sklearn.metrics.tests": ["test_classification"],
    "sklearn.metrics.cluster.tests": ["test_supervised"],
    "sklearn.preprocessing.tests": ["test_discretization", "test_encoders", "test_label"],
    "sklearn.tests": ["test_discriminant_analysis"],
    "sklearn.utils.tests": ["test_class_weight", "test_encode", "test_multiclass"],
}  # fmt: skip
# Most inputs of tests are so small that NumPy would keep them, so a second run hands none over.
EVERY_SIZE = """
import sys, pytest
from cyops._core.compat.routes import PATCHED
for route in PATCHED.values():
    route.fewest = 0
sys.exit(pytest.main())
"""


def passed(folder: Path, *command: str) -> set[str]:
    modules = [f"{package}.{name}" for package, names in SUITES.items() for name in names]
    options = ["-q", "--tb=no", "-p", "no:cacheprovider", "--junitxml=report.xml", "--pyargs"]
    done = subprocess.run(
        [sys.executable, *command, *options, *modules], cwd=folder, capture_output=True, text=True
    )
    print(*command, "->", done.stdout.splitlines()[-1], flush=True)
    cases = ElementTree.parse(folder / "report.xml").iter("testcase")
    (folder / "report.xml").unlink()  # so that a crash cannot pass for the run before it
    return {f"{case.get('classname')}::{case.get('name')}" for case in cases if not len(case)}


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "every_size.py").write_text(EVERY_SIZE)
        plain = passed(folder, "-m", "pytest")
        lost = plain - passed(folder, "-m", "cyops", "-m", "pytest")
        lost |= plain - passed(folder, "-m", "cyops", "every_size.py")
    print(*sorted(lost), f"{len(lost)} of {len(plain)} tests fail only under the patch", sep="\n")
    return int(bool(lost) or not plain)


if __name__ == "__main__":
    sys.exit(main())
