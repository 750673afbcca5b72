"""Gets columns from pandas and polars. Neither is imported: whoever holds a column has done so."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from cyops._core.base.errors import about_item
from cyops._core.columns import arrow
from cyops._core.columns.column import Dictionary, Primitive
from cyops._core.columns.ext import lie_within

if TYPE_CHECKING:
    from cyops._core.columns.column import Box, Column, Named
    from cyops._types import Array


def _timestamps(zone: Any) -> Box:
    def box(instants: Array) -> Array:
        index = sys.modules["pandas"].DatetimeIndex(instants)
        return np.array(index.tz_localize("UTC").tz_convert(zone).astype(object))

    return box


def _from_arrow(value: Any, name: str) -> Column:
    column = arrow.read(value, name)
    if isinstance(column, list):
        raise TypeError(f"{name} has type struct, which is read only as an Arrow frame of its own")
    return column


def _from_categorical(array: Any, name: str) -> Dictionary:
    codes, categories = array.codes, _from_pandas(array.categories, name)
    if isinstance(categories, Dictionary):
        categories = Primitive.of(np.asarray(array.categories))
    (size,) = categories.shape
    if not lie_within(codes, -1, size):  # pandas can be told not to check them
        at = int(np.argmax((codes < -1) | (codes >= size)))
        raise about_item(ValueError, name, (at,), f"has the code {codes[at]}, of {size} categories")
    return Dictionary(codes, categories, True, [size] if array.ordered else None)


def _from_pandas(value: Any, name: str) -> Column:
    pandas = sys.modules["pandas"]
    kinds, dtype = pandas.arrays, value.dtype
    if isinstance(dtype, np.dtype):
        return Primitive.of(np.asarray(value))
    array = getattr(value, "array", value)
    if isinstance(array, kinds.ArrowExtensionArray):
        column = _from_arrow(array.__arrow_array__(), name)
        if isinstance(column, Primitive) and column.zoned:
            column.box = _timestamps(dtype.pyarrow_dtype.tz)
        return column
    if isinstance(array, pandas.Categorical):
        return _from_categorical(array, name)
    if isinstance(dtype, pandas.DatetimeTZDtype):
        instants = array.to_numpy(f"M8[{dtype.unit}]")
        return Primitive.of(instants, zoned=True, box=_timestamps(dtype.tz))
    if isinstance(array, kinds.IntegerArray | kinds.FloatingArray | kinds.BooleanArray):
        zero = dtype.numpy_dtype.type(0)
        return Primitive.of(array.to_numpy(dtype.numpy_dtype, na_value=zero), array.isna())
    if isinstance(array, kinds.NumpyExtensionArray):
        return Primitive.of(np.asarray(array))
    if isinstance(array, kinds.SparseArray) and dtype.subtype.kind not in "biu":
        return Primitive.of(np.asarray(array))
    if isinstance(array, kinds.SparseArray):  # NumPy would get floats if the fill is NaN
        values = np.asarray(array.fillna(dtype.subtype.type(0)), dtype.subtype)
        return Primitive.of(values, np.asarray(array.isna()))
    # Periods, intervals and other libraries' types can at least be keys.
    codes, distinct = array.factorize()
    objects = np.fromiter(distinct, object, len(distinct))
    return Dictionary(codes, Primitive.of(objects, type=str(dtype)), True)


def _is_pandas(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(
        value, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray
    )


def _is_polars_objects(value: Any) -> bool:
    """polars exports their addresses, as bytes that nothing tells from others."""
    polars = sys.modules.get("polars")
    return polars is not None and isinstance(value, polars.Series) and value.dtype == polars.Object


def _is_frame_of(library: str, value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get(library), "DataFrame", ()))


def _within_frame(value: Any, name: str) -> Column:
    if _is_pandas(value):
        return _from_pandas(value, name)
    return (
        Primitive.of(np.asarray(value)) if _is_polars_objects(value) else _from_arrow(value, name)
    )


def as_one_array(value: Any) -> Array | None:
    """A pandas frame of one NumPy dtype is often a matrix already. None for anything else."""
    if not _is_frame_of("pandas", value):
        return None
    dtypes = set(value.dtypes)
    return np.asarray(value) if len(dtypes) <= 1 and all(map(_is_numpys, dtypes)) else None


def _is_numpys(dtype: object) -> bool:
    return isinstance(dtype, np.dtype)


def read(value: Any, name: str) -> Column | Named:
    if _is_pandas(value) and hasattr(type(value), "levels"):  # a MultiIndex
        items = [(k, value.get_level_values(k)) for k in range(value.nlevels)]
    elif _is_frame_of("pandas", value):
        items = list(value.items())
    elif _is_frame_of("polars", value):
        items = [(series.name, series) for series in value.get_columns()]
    elif _is_pandas(value) or _is_polars_objects(value):
        return _within_frame(value, name)
    else:
        return arrow.read(value, name)
    names = [f"{name}[{label!r}]" for label, _ in items]
    return [(own, _within_frame(item, own)) for own, (_, item) in zip(names, items, strict=True)]
