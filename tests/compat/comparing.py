"""Makes a call on NumPy and on its drop-in, and requires the same outcome."""

import warnings

import numpy as np

from cyops import compat
from cyops._core.compat.routes import ROUTES
from tests.inputs import describe


def assert_same(got, want, note):
    assert type(got) is type(want), note
    if isinstance(want, tuple | list):
        for pair in zip(got, want, strict=True):
            assert_same(*pair, note)
        return
    assert getattr(got, "tag", None) == getattr(want, "tag", None), note
    got, want = np.asarray(got), np.asarray(want)
    assert (got.shape, got.dtype) == (want.shape, want.dtype), note
    np.testing.assert_array_equal(got, want, note)


def outcome(function, *args, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            return function(*args, **options), {each.category for each in caught}
        except Exception as error:
            return type(error), None


def check(name, *args, on_kernels=True, routes=ROUTES, **options):
    """However small the input, the route is tried. With `on_kernels`, it must take the call."""
    want, warned = outcome(getattr(np, name), *args, **options)
    got, ours = outcome(routes[name].ours, *args, **options)
    note = describe(name, *args, **options)
    if isinstance(got, str):
        assert not on_kernels or warned is None, f"{got}: {note}"
        got, ours = outcome(getattr(compat, name), *args, **options)
    if warned is None or ours is None:
        assert got is want, note
    else:
        assert_same(got, want, note)
        assert ours == warned, note


def reason_for(name, *args, **options):
    """Why the call is handed to NumPy, or None."""
    found = ROUTES[name].attempt(args, options)
    return found if isinstance(found, str) else None
