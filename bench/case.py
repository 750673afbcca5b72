"""A workload made concrete: its inputs, its right answer, and each library's calls on them."""

import pickle
from pathlib import Path
from typing import Self

import numpy as np

from . import checks, rivals
from .inputs import Array, Inputs
from .rivals import Call, Spellings
from .workloads import Workload


class Case:
    def __init__(self, kind: str, inputs: Inputs, expected: Array | None = None) -> None:
        self.kind = kind
        self.inputs = inputs
        self._start = inputs["target"].copy() if "target" in inputs else None
        self.expected = self._solve() if expected is None else expected

    @classmethod
    def build(cls, workload: Workload) -> Self:
        return cls(workload.kind, workload.make(np.random.default_rng(0)))

    def spellings(self, library: str) -> Spellings:
        """The library's ways to do this work, if it has any."""
        calls = self._calls(library)
        return {name: call for name, call in calls.items() if name != rivals.ONLY_A_CHECK}

    def _calls(self, library: str) -> Spellings:
        module = rivals.load(library)
        if not hasattr(module, self.kind):
            return {}
        convert = getattr(module, "convert", np.asarray)
        native = {k: convert(v) if isinstance(v, np.ndarray) else v for k, v in self.inputs.items()}
        return getattr(module, self.kind)(**native)

    def verify(self, call: Call) -> None:
        """Make the call once, which also compiles it, and raise if its result is wrong."""
        result = self._result(call)
        if self.kind in checks.RULES:
            checks.RULES[self.kind](result, **self.inputs)
        elif self.kind in checks.LAWS:
            per_row = self.inputs.get("draws", 1)
            checks.check_draws(result, self.expected, per_row, self.kind in checks.DISTINCT)
        else:
            checks.check_equal(result, self.expected)
        self.rewind()

    def rewind(self) -> None:
        """Undo what calls have done to the target."""
        if self._start is not None:
            self.inputs["target"][...] = self._start

    def save(self, folder: Path) -> None:
        """Write the case for other processes, which is quicker than each building its own."""
        arrays = {k: v for k, v in self.inputs.items() if isinstance(v, np.ndarray)}
        others = {k: v for k, v in self.inputs.items() if k not in arrays}
        for name, array in {**arrays, "expected": self.expected}.items():
            np.save(folder / name, array)
        (folder / "case").write_bytes(pickle.dumps((self.kind, list(arrays), others)))

    @classmethod
    def load(cls, folder: Path) -> Self:
        kind, names, others = pickle.loads((folder / "case").read_bytes())
        # Inputs are read, not mapped, to get the huge pages that a user's arrays have.
        arrays = {name: np.load(folder / f"{name}.npy") for name in names}
        return cls(kind, arrays | others, np.load(folder / "expected.npy", mmap_mode="r"))

    def _solve(self) -> Array:
        if self.kind in checks.RULES:
            return np.zeros(1)
        if self.kind in checks.LAWS:
            return checks.mid_quantiles(checks.LAWS[self.kind](**self.inputs))
        plainest, *_ = self._calls("numpy").values()
        expected = self._result(plainest).copy()
        self.rewind()
        return expected

    def _result(self, call: Call) -> Array:
        result = call()
        in_order = checks.IN_ORDER.get(self.kind, np.asarray)
        return self.inputs["target"] if result is None else in_order(result)
