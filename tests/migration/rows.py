"""Reads the rows of docs/migration.md, so that a test runs the very code that a user would copy."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import pytest

import cyops
from cyops import compat
from tests.processes import ROOT

PAGE = (ROOT / "docs/migration.md").read_text(encoding="utf-8")
OURS = {name: getattr(cyops, name) for name in cyops.__all__} | {"np": np, "compat": compat}
CELLS = re.findall(r"^\| `(.+?)`.* \| `(.+?)`.* \| .* \|$", PAGE, re.MULTILINE)
COVERED = set()


def run(code, names):
    """The code's value, or the array `a` if it has none."""
    try:
        expression = compile(code, "migration.md", "eval")
    except SyntaxError:
        exec(code, names)
        return names["a"]
    value = eval(expression, names)
    return names["a"] if value is None else value


def plain(result):
    return tuple(map(plain, result)) if isinstance(result, tuple | list) else np.asarray(result)


def assert_agree(ours, theirs):
    if isinstance(ours, tuple):
        for mine, other in zip(ours, theirs, strict=True):
            assert_agree(mine, other)
    else:
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-6)


@dataclass(frozen=True)
class Row:
    """Each side gets its own copy of the arrays, as tensors of the library."""

    their_code: str
    our_code: str
    library: dict
    convert: object
    given: dict = field(default_factory=dict)

    def on(self, **given):
        return replace(self, given=self.given | given)

    def swap(self, old, new):
        """A sibling of the call. Each is a word, or a pair of their word and ours."""
        olds, news = ((word, word) if isinstance(word, str) else word for word in (old, new))
        assert olds[0] in self.their_code and olds[1] in self.our_code
        return replace(
            self,
            their_code=self.their_code.replace(olds[0], news[0]),
            our_code=self.our_code.replace(olds[1], news[1]),
        )

    def adding(self, argument):
        """With one more argument on our side."""
        return replace(self, our_code=f"{self.our_code[:-1]}, {argument})")

    def _run(self, code, given):
        names = OURS | self.library
        for name, value in (self.given | given).items():
            is_array = isinstance(value, np.ndarray)
            names[name] = self.convert(name, value.copy()) if is_array else value
        # Some rows use names that the page's text defines, as in "Here `c = ...`".
        for definition, name in re.findall(r"Here `(([a-z]+).+?)`", PAGE):
            if name not in names and re.search(rf"\b{name}\b", code):
                exec(definition, names)
        return plain(run(code, names))

    def theirs(self, **given):
        return self._run(self.their_code, given)

    def ours(self, **given):
        return self._run(self.our_code, given)

    def agree(self, **given):
        ours = self.ours(**given)
        assert_agree(ours, self.theirs(**given))
        return ours

    def refuses(self, error, **given):
        """Gives what the library returns, where cyops raises."""
        with pytest.raises(error):
            self.ours(**given)
        return self.theirs(**given)


def rows_of(library, convert=lambda name, array: array):
    """A decorator that hands a test the row whose two sides start with the given words."""

    def covers(theirs, ours=""):
        [cells] = [c for c in CELLS if c[0].startswith(theirs) and c[1].startswith(ours)]
        COVERED.add(cells)
        return pytest.mark.parametrize("row", [Row(*cells, library, convert)], ids=[theirs])

    return covers


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype("f4")


IDS = np.array([4, 0, 2, 4, 4, 0])  # of 5 slots, two of which stay empty
CHANCES = np.array([0.5, 0, 0.2, 0.3])
