"""Each example checks its own answer against NumPy or pandas, and fails if they differ."""

import pytest

from tests.processes import ROOT, python

LAST_WORDS = {
    "demo": "Every answer matches NumPy's",
    "digits": "their cluster's most common digit",
    "flight_delays": "minutes late on average",
    "flight_times": "flights are in the picture",
    "generate_text": "\nthe ",
    "message_passing": "closest to Cosette: Valjean, Marius",
    "word_vectors": "near 'method':",
}


def test_every_example_is_listed():
    others = {"common", "graph_attention"}  # that one runs in tests/torch
    assert {path.stem for path in (ROOT / "examples").glob("*.py")} == {*LAST_WORDS, *others}


@pytest.mark.parametrize("name", LAST_WORDS)
def test_example(name, tmp_path):
    picture = [tmp_path / "a.png"] if name == "flight_times" else []
    done = python(f"examples/{name}.py", *picture, PYTHONPATH=str(ROOT), OPENBLAS_NUM_THREADS="1")
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in picture)
    assert (done.returncode, done.stderr) == (0, "")
    assert LAST_WORDS[name] in done.stdout
    assert " ms" in done.stdout
